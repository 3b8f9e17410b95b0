"""The expensive files, each named by what determines it.

A name ends in three digests: of the settings, of the data's content and of the code. Each covers
the files that this one is made from too.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from forgetting.catalog import Strategy
from forgetting.digests import digest
from forgetting.recipes import Recipe

RESULTS = Path("results")
DATA, CODE, UNNAMED = {"part": "data"}, {"part": "code"}, {"part": None}


class Key(NamedTuple):
    settings: str
    data: str
    code: str


@dataclass(frozen=True)
class Code:
    references: tuple[str, ...]
    digest: str


@dataclass(frozen=True)
class Survey:
    """What planning needs to know of a source before it is prepared."""

    kind: str  # image, vector, text or audio
    shape: tuple[int, ...]  # as prepared: (height, width, channels), (features,) or (0,)
    num_train: int
    num_test: int
    content: str = ""
    mirrored: bool = False  # a left-right flip keeps labels right
    side: int = 0  # the usual shorter side of the image files, before they are resized
    photos: bool = False
    white: float = 255  # the value of white in images deeper than 8 bits


@dataclass(frozen=True, kw_only=True)
class Spec:
    code: Code = field(metadata=CODE)

    @property
    def path(self) -> Path:
        raise NotImplementedError

    @property
    def outputs(self) -> list[Path]:
        return [self.path]

    @property
    def finished(self) -> bool:
        return all(path.exists() for path in self.outputs)

    @cached_property
    def inputs(self) -> list["Spec"]:
        return list(specs_in([getattr(self, item.name) for item in fields(self)]))

    @cached_property
    def key(self) -> Key:
        parts: dict[str, dict[str, Any]] = {part: {} for part in Key._fields}
        for item in fields(self):
            value, part = getattr(self, item.name), item.metadata.get("part", "settings")
            if part is None or value == item.default:  # so a new setting renames no old file
                continue
            if sources := list(specs_in(value)):
                for name, described in parts.items():
                    described[item.name] = sorted({getattr(source.key, name) for source in sources})
                if isinstance(value, tuple):
                    parts["settings"]["seeds"] = [getattr(run, "seed", None) for run in value]
            else:
                parts[part][item.name] = value.digest if part == "code" else _plain(value)
        return Key(*map(digest, parts.values()))

    def named(self, title: str) -> str:
        return "-".join([title, *(part[:8] for part in self.key)])


def _plain(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value


def specs_in(value: Any) -> Iterator[Spec]:
    """The specs in any nest of dicts, lists and tuples."""
    if isinstance(value, Spec):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from specs_in(item)


@dataclass(frozen=True, kw_only=True)
class Data(Spec):
    """Arrays that every job memory-maps."""

    name: str = field(metadata=UNNAMED)
    source: str = field(metadata=UNNAMED)  # a built-in set, or the user's path
    survey: Survey = field(metadata=UNNAMED)
    content: str = field(metadata=DATA)
    options: dict[str, Any]

    @cached_property
    def path(self) -> Path:
        return RESULTS / "data" / self.named(self.name) / "examples.pkl"

    @property
    def outputs(self) -> list[Path]:
        return [self.path, self.path.with_name("inputs.npy")]


@dataclass(frozen=True, kw_only=True)
class Weights(Spec):
    """A note that an encoder's files are on this file system."""

    encoder: str
    revision: str = field(metadata=DATA)

    @cached_property
    def path(self) -> Path:
        return RESULTS / "encoders" / f"{self.named('weights')}.pkl"


@dataclass(frozen=True, kw_only=True)
class Vectors(Spec):
    """Each example as a pretrained encoder sees it."""

    data: Data
    weights: Weights

    @cached_property
    def path(self) -> Path:
        return RESULTS / "vectors" / self.named(self.data.name) / "encoding.pkl"

    @property
    def checkpoint(self) -> Path:
        return RESULTS / "checkpoints" / self.path.parent.name

    @property
    def outputs(self) -> list[Path]:
        return [self.path, self.path.with_name("inputs.npy")]


@dataclass(frozen=True)
class Holdout:
    percent: float
    seed: int


@dataclass(frozen=True)
class Corruption:
    seed: int
    permute: bool = False
    label_percent: float = 0.0
    pixel_sigma: float = 0.0
    pixel_percent: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Recordings(Spec):
    """Runs that the user recorded. They exist already, and no step makes them."""

    files: tuple[str, ...] = field(metadata=UNNAMED)
    content: str = field(metadata=DATA)

    @property
    def path(self) -> Path:
        return Path(self.files[0])

    @property
    def outputs(self) -> list[Path]:
        return [Path(file) for file in self.files]


@dataclass(frozen=True, kw_only=True)
class Scores(Spec):
    """Statistics per example, from each of several runs."""

    runs: "tuple[Run, ...] | tuple[Recordings]"
    columns: dict[str, str]  # name → function
    own_code: Code | None = None

    @cached_property
    def path(self) -> Path:
        title = next(iter(self.columns)) if len(self.columns) < 4 else "all"
        return RESULTS / "scores" / f"{self.named(title)}.pkl"


@dataclass(frozen=True, kw_only=True)
class Subset(Spec):
    """The ids that a run trains on. Each seed breaks ties and draws in its own way."""

    title: str = field(metadata=UNNAMED)
    seed: int = field(metadata=UNNAMED)
    data: Data
    holdout: Holdout | None = None
    scores: Scores | None = None
    strategy: Strategy | None = None
    function: str
    arguments: dict[str, Any]

    @cached_property
    def path(self) -> Path:
        return (
            RESULTS
            / "selections"
            / self.data.name
            / self.named(self.title)
            / f"seed{self.seed}.pkl"
        )


@dataclass(frozen=True, kw_only=True)
class Run(Spec):
    seed: int = field(metadata=UNNAMED)
    data: Data
    recipe: Recipe
    vectors: Vectors | None = None
    holdout: Holdout | None = None  # None: train on the whole training set as it was given
    corruption: Corruption | None = None
    subset: Subset | None = None
    full_steps: bool = False  # as many updates as on the full data, however small the subset
    record: bool = False
    driver: str = "forgetting.training.loop:Trainer"
    phases: int = 0
    own_code: Code | None = None  # the user's network

    @cached_property
    def path(self) -> Path:
        corruption = self.corruption or Corruption(0)
        words = [
            self.recipe.model.rpartition(":")[2],
            "permuted" if corruption.permute else "",
            f"labels{corruption.label_percent:g}" if corruption.label_percent else "",
            f"pixels{corruption.pixel_sigma:g}" if corruption.pixel_sigma else "",
            self.driver.rpartition(":")[2].removesuffix("Trainer").lower(),
            "held_out" if self.holdout and not self.subset else "",
            self.subset.title if self.subset else "scoring" if self.record else "none",
        ]
        folder = self.named("-".join(filter(None, words)))
        return RESULTS / "runs" / self.data.name / folder / f"seed{self.seed}.pkl"

    @property
    def checkpoint(self) -> Path:
        return RESULTS / "checkpoints" / self.path.relative_to(RESULTS / "runs").with_suffix(".pt")
