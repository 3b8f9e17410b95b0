"""Finished runs that a config does not use, and why."""

import collections
import functools
import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from forgetting.specs import Key, Run, Spec, Subset


def is_ours(path: Path) -> bool:
    """Whether a file is named as specs name theirs, and so is not something that a user left."""
    digests = r"-[0-9a-f]{8}" * len(Key._fields)
    name = r"(\.pkl|/(seed\d+\.(pkl|pt)|(examples|encoding|\d+)\.pkl|inputs\.npy))"
    return bool(re.search(f"{digests}{name}$", path.as_posix()))


def _split(folder: Path) -> tuple[str, list[str]]:
    title, *digests = folder.name.rsplit("-", len(Key._fields))
    return title, digests


@functools.cache
def _by_title(parent: Path) -> dict[str, list[Path]]:
    folders = collections.defaultdict(list)
    for folder in parent.glob("*-*-*-*"):
        folders[_split(folder)[0]].append(folder)
    return folders


def relatives(spec: Run | Subset) -> Iterator[tuple[list[str], Path]]:
    """Finished files of the same title and seed, each with the parts of its name that differ."""
    title, digests = _split(spec.path.parent)
    for folder in _by_title(spec.path.parents[1]).get(title, []):
        if (path := folder / spec.path.name).exists():
            pairs = zip(Key._fields, digests, _split(folder)[1], strict=True)
            yield [part for part, ours, theirs in pairs if ours != theirs], path


def explain(pending: Iterable[Spec], in_use: Container[Path]) -> Iterator[str]:
    """For each run that looks like a finished one, why it is trained again."""
    for run in pending:
        if isinstance(run, Run) and (found := [r for r in relatives(run) if r[1] not in in_use]):
            # The nearest relative, and of those the latest, is what the user last saw.
            changed, _ = min(found, key=lambda pair: (len(pair[0]), -pair[1].stat().st_mtime))
            what = " and ".join(f"the {part}" for part in changed)
            hint = " `forgetting adopt` would use them anyway." if changed == ["code"] else ""
            yield f"Earlier runs are kept but not reused: {what} changed.{hint}"
