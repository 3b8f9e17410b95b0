"""Bringing a results/ of an earlier release to today's format, once.

Format 1 had other names for its expensive files. Format 2 kept no record of which files we made.
"""

import json
import re
from pathlib import Path

from forgetting.config.paths import DATASETS, PREVIOUS, RESULTS, SHOWN, STAMP
from forgetting.core import store
from forgetting.core.digests import content_digest
from forgetting.core.errors import UserError
from forgetting.workflow import ownership, stamp, targets


def _record_files(root: Path) -> None:
    """Those with our names. An export may have been edited, so none of its files counts as ours."""

    def named(folder: str, pattern: str) -> list[Path]:
        return [path for path in root.glob(f"{folder}/*") if re.fullmatch(pattern, path.name)]

    files = [root / path.relative_to(RESULTS) for path in targets.ALL]
    for path in filter(Path.is_file, files + named("subsets", rf"{targets.SUBSET_NAME}\.csv")):
        ownership.record(root, path, digest=content_digest(path))
    for path in named(DATASETS.name, rf"cleaned|{targets.SUBSET_NAME}"):
        ownership.record(root, path, files={})


def to_current_format() -> None:
    """It refuses a results/ that something else keeps its config.json in."""
    if not (about := stamp.shown(RESULTS)):
        if SHOWN.exists():
            raise ownership.foreign(SHOWN)
        is_stamped = STAMP.is_file() and re.fullmatch(b"[0-9a-f]{10}", STAMP.read_bytes())
        if is_stamped and not (RESULTS / ownership.RECORDS).exists():  # its config.json is lost
            _record_files(RESULTS)
    elif about["format"] > stamp.LAYOUT:
        raise UserError(f"{RESULTS}/ was made by a newer release of forgetting. Upgrade to use it.")
    elif about["format"] < stamp.LAYOUT:
        # Without a config.json of ours, a folder may hold a user's files that a release moved.
        for root in [RESULTS, *filter(stamp.shown, PREVIOUS.glob("*"))]:
            _record_files(root)
        store.write_text(SHOWN, json.dumps(about | {"format": stamp.LAYOUT}, indent=2))
