"""The names that splits go by. One is trained on, one tested on, and any others only audited."""

import re
from collections.abc import Iterable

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


def choose[Split](found: dict[str, Split], notes: list[str] | None = None) -> dict[str, Split]:
    """From things by lower-case name: `train`, any `test`, and the others by a plain name."""
    training = next(name for name in TRAIN_NAMES if name in found)
    testing = for_testing(found)
    ours = {training: "train"} | dict.fromkeys(testing[:1], "test")
    if notes is not None and testing and not testing[0].startswith("test"):
        notes.append(f"'{testing[0]}' serves as the test split.")
    order = dict.fromkeys([training, *testing, *sorted(found)])
    return {ours.get(name) or re.sub(r"\W+", "_", name): found[name] for name in order}


def methods(found: Iterable[str]) -> list[str]:
    """A test split with an unusual name is read by a method of its own, so others keep theirs."""
    return ["read.splits"] if set(for_testing(found)[:1]) - {*USUAL_TEST_NAMES} else []
