"""Finished files that differ from a job's own only in their key."""

import re
from collections.abc import Container, Iterator
from pathlib import Path

from forgetting.config.jobs import Job, Key
from forgetting.steps import runs_network

KEY = "-".join(["([0-9a-f]{8})"] * len(Key._fields))


def _keys(job: Job) -> Iterator[Key]:
    for folder in job.place.parent.glob(f"{job.place.name}-*"):
        if match := re.fullmatch(f"{re.escape(job.place.name)}-{KEY}", folder.name):
            key = Key(*match.groups())
            if all(path.exists() for path in job.outputs_with(key)):
                yield key


def _age(job: Job, key: Key) -> float:
    return -job.outputs_with(key)[0].stat().st_mtime


def adoptable(job: Job) -> list[list[Path]]:
    """The files that other code made for an expensive job that is still to do, the latest first."""
    if not runs_network(job) or job.finished:
        return []
    keys = [key for key in _keys(job) if key._replace(code=job.key.code) == job.key]
    return [job.outputs_with(key) for key in sorted(keys, key=lambda key: _age(job, key))]


def why_not_reused(job: Job, in_use: Container[Path]) -> str:
    """For a run that looks like a finished one, why it is trained again."""
    if job.step != "train" or job.finished:
        return ""

    def changed(key: Key) -> list[str]:
        return [part for part in Key._fields if getattr(key, part) != getattr(job.key, part)]

    keys = [key for key in _keys(job) if job.outputs_with(key)[0] not in in_use]
    if not keys:
        return ""
    # The nearest relative, and of those the latest, is what the user last saw.
    parts = changed(min(keys, key=lambda key: (len(changed(key)), _age(job, key))))
    parts = ["data"] if "data" in parts else parts  # other data may need other settings and code
    what = " and ".join(f"the {part}" for part in parts)
    hint = " `forgetting adopt` would use them anyway." if parts == ["code"] else ""
    return f"Earlier runs are kept but not reused: {what} changed.{hint}"
