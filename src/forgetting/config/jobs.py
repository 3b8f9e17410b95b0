"""A job: a step, its spec and the jobs whose files it reads. These determine its files' name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from forgetting.config import versions
from forgetting.core.digests import digest


class Key(NamedTuple):
    """Three digests, each of which covers the job's inputs too."""

    settings: str
    data: str
    code: str

    def __str__(self) -> str:
        return "-".join(self)


class OwnCode(NamedTuple):
    """A user's model or scores. It counts as a setting, so `adopt` never looks past an edit."""

    references: tuple[str, ...]
    digest: str


def key_part(value: Any) -> str:
    return digest(value)[:8]


FIRST_VERSIONS = key_part([])  # the code part, where every method is at version 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """With `files`, it writes them in the folder `place`-KEY. Without, it writes `place` itself."""

    step: str  # empty for a file that the user supplies
    spec: Any = None
    place: Path
    files: tuple[str, ...] = ()
    lent: tuple[Path, ...] = ()  # files of an input, which this job's readers are given too
    inputs: dict[str, tuple["Job", ...]] = field(default_factory=dict)
    content: str = ""  # a digest of the data that enters the workflow here
    methods: dict[str, str] = field(default_factory=dict)  # by name, the digest of their code
    own_code: OwnCode | None = None

    @property
    def sources(self) -> list["Job"]:
        return [job for jobs in self.inputs.values() for job in jobs]

    @cached_property
    def changed_methods(self) -> set[str]:
        return versions.changes(self.methods).union(*(j.changed_methods for j in self.sources))

    @cached_property
    def key(self) -> Key:
        def inherited(part: str) -> dict[str, list[str]]:
            return {
                name: sorted({getattr(job.key, part) for job in jobs})
                for name, jobs in self.inputs.items()
                if jobs
            }

        own_code = self.own_code.digest if self.own_code else ""
        return Key(
            key_part([self.step, versions.named(self.spec), own_code, inherited("settings")]),
            key_part([self.content, inherited("data")]),
            key_part(sorted(self.changed_methods)),
        )

    def outputs_with(self, key: Key) -> list[Path]:
        return [Path(f"{self.place}-{key}", file) for file in self.files]

    @cached_property
    def outputs(self) -> list[Path]:
        return self.outputs_with(self.key) if self.files else [self.place]

    @property
    def offered(self) -> list[Path]:
        return [*self.outputs, *self.lent]

    @property
    def path(self) -> Path:
        return self.outputs[0]

    @property
    def finished(self) -> bool:
        """A file with a fixed name never is: its name does not say what it was made from."""
        return (bool(self.files) or not self.step) and all(path.exists() for path in self.offered)


def in_order(wanted: Iterable[Job], pending_only: bool = False) -> Iterator[Job]:
    """The jobs and all that they need, once each, and each after those whose files it reads."""
    seen: set[Path] = set()

    def walk(jobs: Iterable[Job]) -> Iterator[Job]:
        for job in jobs:
            if job.path not in seen and not (pending_only and job.finished):
                seen.add(job.path)
                yield from walk(job.sources)
                yield job

    return walk(wanted)
