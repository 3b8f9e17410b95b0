"""What a source holds, before anything is decoded."""

import functools
import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from forgetting.core.errors import UserError

MAX_EXAMPLES = 5_000_000
MAX_LEFT_OUT = 0.05
PLACES_SHOWN = 20
AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff", ".opus")
_AUDIO_STARTS = (b"fLaC", b"OggS", b"ID3", b"FORM", b"\xff\xfb", b"\xff\xf3")


@dataclass
class Listing:
    """The training examples, then the test examples."""

    kind: str  # image, vector, text or audio
    names: list[str]
    labels: list[str]
    num_train: int
    items: list[str] = field(default_factory=list)  # texts, or paths from the source's folder
    embedded: list[bytes | None] = field(default_factory=list)  # files that a table holds itself
    arrays: list[np.ndarray] = field(default_factory=list)  # features or pixels, in any blocks
    features: list[tuple[str, str]] = field(default_factory=list)  # each one's column and name
    label_column: str = ""
    places: list[str] = field(default_factory=list)  # where users find examples, if not by name
    whereabouts: list[str] = field(default_factory=list)  # or here, if they never saw that file
    names_files: bool = False  # in a column of a table
    label_cells: dict[str, list[int | str]] = field(default_factory=dict)  # as in Examples
    left_out: dict[str, list[int]] = field(default_factory=dict)  # ids, by what is wrong
    notes: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)  # of reading, that only some sources need

    @property
    def has_files(self) -> bool:
        return self.kind in ("image", "audio") and bool(self.items)

    def file(self, base: Path, index: int) -> Path | io.BytesIO:
        content = self.embedded[index] if self.embedded else None
        return io.BytesIO(content) if content else base / self.items[index]

    @property
    def unusable(self) -> set[int]:
        return {index for ids in self.left_out.values() for index in ids}

    def leave_out(self, why: str, ids: Iterable[int]) -> None:
        known = self.unusable
        if new := [index for index in ids if index not in known]:
            self.left_out.setdefault(why, []).extend(new)

    def drop_test_split(self, why: str) -> None:
        count = self.num_train
        self.notes.append(f"The test split ({len(self.names) - count:,} examples) {why}.")
        self.names, self.labels, self.items = (
            self.names[:count],
            self.labels[:count],
            self.items[:count],
        )
        self.embedded, self.places = self.embedded[:count], self.places[:count]
        self.arrays = [array[:count] for array in self.arrays[:1]]
        kept = {why: [i for i in ids if i < count] for why, ids in self.left_out.items()}
        self.left_out = {why: ids for why, ids in kept.items() if ids}
        self.methods.append("read.splits")

    def problems(self, limit: int | None = PLACES_SHOWN) -> list[str]:
        """A line for each kind."""
        places, lines = self.whereabouts or self.places or self.names, []
        for why, ids in self.left_out.items():
            shown = [places[index] for index in ids[:limit]]
            more = [f"and {len(ids) - len(shown):,} more"] if len(shown) < len(ids) else []
            lines.append(f"{why} ({len(ids):,}): {'; '.join(shown + more)}")
        return lines

    @property
    def has_too_many_problems(self) -> bool:
        return len(self.unusable) > MAX_LEFT_OUT * len(self.names)


def check_size(count: int) -> None:
    if count > MAX_EXAMPLES:
        raise UserError(f"The data has more than {MAX_EXAMPLES:,} examples, which is the limit.")


@functools.cache
def media_suffixes() -> tuple[str, ...]:
    from PIL import Image

    formats = Image.registered_extensions()
    return (*AUDIO_SUFFIXES, *(suffix for suffix in formats if formats[suffix] in Image.OPEN))


def media_kind(paths: list[str], embedded: Iterable[bytes | None] = ()) -> str:
    by_name = sum(path.lower().endswith(AUDIO_SUFFIXES) for path in paths)
    contents = filter(None, embedded)
    by_content = sum(c.startswith(_AUDIO_STARTS) or c[8:12] == b"WAVE" for c in contents)
    return "audio" if 2 * max(by_name, by_content) > len(paths) else "image"
