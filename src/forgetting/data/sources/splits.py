"""The names that splits go by, and which of them are trained and tested on."""

import re
from collections.abc import Iterable
from typing import TypeVar

Split = TypeVar("Split")
TRAIN_NAMES = ("train", "training")
USUAL_TEST_NAMES = ("test", "testing", "val", "valid", "validation", "dev")
TEST_NAMES = (*USUAL_TEST_NAMES, "eval", "evaluation")
_NAME = re.compile(rf"(?<![a-z0-9])({'|'.join(TRAIN_NAMES + TEST_NAMES)})(_\w+)?(?![a-z0-9])")


def name_in(path: str) -> str:
    """The split that a path names, such as test or test_matched. Empty if it names none."""
    match = _NAME.search(path.lower())
    return match[0] if match else ""


def for_testing(names: Iterable[str]) -> list[str]:
    """Those that could be the test split, in the order of preference."""

    def rank(name: str) -> tuple[bool, int, str]:
        return "_" in name, TEST_NAMES.index(name.partition("_")[0]), name

    return sorted((name for name in names if name.partition("_")[0] in TEST_NAMES), key=rank)


def choose(found: dict[str, Split], notes: list[str]) -> dict[str, Split]:
    """Of things by lower-case name, the one to train on, and then the one to test on, if any."""
    used = [name for name in TRAIN_NAMES if name in found][:1] + for_testing(found)[:1]
    notes += [
        f"'{name}' is not used: it is neither the training nor the test split."
        for name in found
        if name not in used
    ]
    return {name: found[name] for name in used}


def methods(used: Iterable[str]) -> list[str]:
    """Splits with unusual names are read by a method of their own, so that others keep theirs."""
    return ["read.splits"] if set(used) - {*TRAIN_NAMES, *USUAL_TEST_NAMES} else []
