"""What a source holds, before anything is decoded."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from forgetting.core.errors import UserError

MAX_EXAMPLES = 5_000_000
MAX_CLASSES = 30_000
TRAIN_NAMES = ("train", "training")
TEST_NAMES = ("test", "testing", "val", "valid", "validation", "dev")  # the first found is used
AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff", ".opus"}
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
_MISSING = {"", "nan", "n/a", "#n/a"}
_MISSING_AMONG_NUMBERS = {"na", "null", "none", "?", "-"}  # elsewhere these may well be classes


@dataclass
class Part:
    """The training examples, or the test examples."""

    names: list[str]
    labels: list[str]
    items: Any  # paths from the listing's base, texts, or an array
    places: list[str] | None = None  # where the user finds each example, if not by its name

    def place(self, index: int) -> str:
        return (self.places or self.names)[index]


@dataclass
class Listing:
    kind: str  # image, vector, text or audio
    base: Path
    parts: list[Part]  # train, then test if there is one
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def has_files(self) -> bool:
        return self.kind in ("image", "audio") and isinstance(self.parts[0].items, list)

    @property
    def items(self) -> list[str]:
        return [item for part in self.parts for item in part.items]


def check_size(count: int) -> None:
    if count > MAX_EXAMPLES:
        raise UserError(f"The data has more than {MAX_EXAMPLES:,} examples, which is the limit.")


def choose_splits(found: dict[str, Any], notes: list[str]) -> list[Any]:
    """Of things by lower-case name, the one to train on and the one to test on, if any."""
    train, test = (
        [name for name in names if name in found][:1] for names in (TRAIN_NAMES, TEST_NAMES)
    )
    notes += [
        f"'{name}' is not used: it is neither the training nor the test split."
        for name in found
        if name not in train + test
    ]
    return [found[name] for name in train + test]


def media_kind(paths: list[str]) -> str:
    audio = sum(path[path.rfind(".") :].lower() in AUDIO_SUFFIXES for path in paths)
    return "audio" if 2 * audio > len(paths) else "image"


def _clean_labels(given: set[str]) -> dict[str, str | None]:
    """Each label as it is meant: 1.0 is 1, outer spaces are nothing, and None is missing."""
    clean = {label: " ".join(unicodedata.normalize("NFC", label).split()) for label in given}
    real = {
        text for text in clean.values() if text.lower() not in _MISSING | _MISSING_AMONG_NUMBERS
    }
    numeric = all(re.fullmatch(r"-?\d+([.,]\d+)?", text) for text in real)
    missing = _MISSING | (_MISSING_AMONG_NUMBERS if numeric and real else set())
    return {
        label: None
        if text.lower() in missing
        else re.sub(r"[.,]0+$", "", text)
        if numeric
        else text
        for label, text in clean.items()
    }


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def encode_labels(listing: Listing) -> tuple[np.ndarray, list[str]]:
    """Class indices and names. What is wrong with a label joins the listing's problems."""
    meant = _clean_labels({label for part in listing.parts for label in part.labels})
    train = listing.parts[0].labels
    classes = sorted({name for label in set(train) if (name := meant[label]) is not None})
    if all(re.fullmatch(r"-?\d+", name) for name in classes):
        classes.sort(key=int)
    if len(classes) > min(MAX_CLASSES, max(20, len(train) // 2)):
        raise UserError(
            f"The label has {len(classes):,} different values in {len(train):,} examples, such as "
            f"'{classes[0]}'. Labels must be classes: at most {MAX_CLASSES:,}, with two examples "
            "each on average. For a table, columns.label names the right column."
        )
    spellings: dict[str, str] = {}
    for name in classes:
        if (other := spellings.setdefault(_folded(name), name)) != name and len(name) > 1:
            listing.problems.append(
                f"the labels '{other}' and '{name}' differ only in case or form; rename one"
            )
    index = {name: number for number, name in enumerate(classes)}
    codes = []
    for part in listing.parts:
        for row, label in enumerate(part.labels):
            if (name := meant[label]) not in index:
                why = "no label" if name is None else f"the class '{name}' has no training examples"
                listing.problems.append(f"{part.place(row)}: {why}")
            codes.append(index.get(name or "", 0))
    if len(classes) < 2:
        listing.problems.append(f"there must be at least two classes; found {classes}")
    return np.array(codes, np.int64), classes
