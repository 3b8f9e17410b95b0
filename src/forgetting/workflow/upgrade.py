"""Bringing a results/ of an earlier release to today's format, once.

Format 1 had other names for its expensive files. Format 2 kept no record of which files we made.
"""

import json
import re
from pathlib import Path

from forgetting.config import paths
from forgetting.core import store
from forgetting.core.digests import content_digest
from forgetting.core.errors import UserError
from forgetting.core.home import results
from forgetting.workflow import ownership, stamp, targets


def _record_files(root: Path) -> None:
    """Those with our names. An export may have been edited, so none of its files counts as ours."""

    def named(folder: str, pattern: str) -> list[Path]:
        return [path for path in root.glob(f"{folder}/*") if re.fullmatch(pattern, path.name)]

    files = [root / path.relative_to(results()) for path in targets.everything()]
    for path in filter(Path.is_file, files + named("subsets", rf"{targets.SUBSET_NAME}\.csv")):
        ownership.record(root, path, digest=content_digest(path))
    for path in named("datasets", rf"cleaned|{targets.SUBSET_NAME}"):
        ownership.record(root, path, files={})


def require_ours() -> None:
    """Something else may keep its own config.json there."""
    if results().exists() and not results().is_dir():
        raise UserError(
            f"{results()} is a file. Choose another folder for the results with --output."
        )
    if paths.shown().exists() and not stamp.shown(results()):
        raise ownership.foreign(paths.shown())


def to_current_format() -> None:
    require_ours()
    if not (about := stamp.shown(results())):
        is_stamped = paths.stamp().is_file() and re.fullmatch(
            b"[0-9a-f]{10}", paths.stamp().read_bytes()
        )
        if is_stamped and not (results() / ownership.RECORDS).exists():  # its config.json is lost
            _record_files(results())
    elif about["format"] > stamp.LAYOUT:
        raise UserError(
            f"{results()}/ was made by a newer release of forgetting. Upgrade to use it."
        )
    elif about["format"] < stamp.LAYOUT:
        # Without a config.json of ours, a folder may hold a user's files that a release moved.
        for root in [results(), *filter(stamp.shown, paths.previous().glob("*"))]:
            _record_files(root)
        store.write_text(paths.shown(), json.dumps(about | {"format": stamp.LAYOUT}, indent=2))
