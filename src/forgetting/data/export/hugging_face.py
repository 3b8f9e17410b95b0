"""What a Hugging Face dataset says about its tables, kept true after they are edited."""

import json
import re
from pathlib import Path

from forgetting.core.digests import digest
from forgetting.data.export import Edits
from forgetting.data.sources.table import files


def update(source: Path, edits: dict[str, Edits], copy: Path) -> None:
    """`edits` are of the tables in the folder `source`, which has been written to `copy`."""
    for split, paths in files.find(source).items():
        tables = (path.relative_to(source).as_posix() for path in paths)
        edited = {table: edits[table] for table in tables if table in edits}
        for state in {(copy / table).with_name("state.json") for table in edited}:
            _renew_fingerprint(state, repr(edited))
        if dropped := sum(len(found.dropped) for found in edited.values()):
            _recount(copy / "README.md", split, dropped)


def _renew_fingerprint(state: Path, change: str) -> None:
    """`map` keeps its results under this, and would otherwise return those of the old data."""
    if state.is_file() and '"_fingerprint"' in (text := state.read_text(errors="replace")):
        old = json.loads(text)["_fingerprint"]
        state.chmod(0o644)
        state.write_text(text.replace(old, digest([old, change])))


def _recount(card: Path, split: str, dropped: int) -> None:
    """`load_dataset` refuses a split that is not as long as the dataset's card says."""
    count = rf"(- name: {re.escape(split)}\s+(?:num_bytes: [\d.]+\s+)?num_examples: )(\d+)".encode()
    if card.is_file() and len(re.findall(count, text := card.read_bytes())) == 1:
        card.chmod(0o644)
        card.write_bytes(re.sub(count, lambda m: m[1] + b"%d" % (int(m[2]) - dropped), text))
