"""What each step is told to do. A spec holds nothing about the files that its job reads.

A field goes into the name of the job's files unless it is UNNAMED or has its default. So give a
new field the default that describes the files made without it.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from forgetting.config.catalog import Strategy
from forgetting.config.recipes import Recipe

UNNAMED = {"named": False}
# What goes together where no column says so. These read as "folds by …".
STAND_INS = ORDER, NAMES, NEAR_COPIES = (
    "the examples' order",
    "the start of each name",
    "near-copies",
)


@dataclass(frozen=True)
class Folding:
    """What keeps examples together in the folds and in the held-out part."""

    kind: Literal["group", "time"]
    by: str  # a column, or one of the STAND_INS
    # The accuracy of a quick model on random folds and on these, if a trial chose them.
    random: float | None = None
    grouped: float | None = None
    is_given: bool = False  # by the settings
    groups: str = ""  # that stay whole within folds by time
    example: str = ""  # of a group, where `by` does not show what one is

    @property
    def title(self) -> str:
        by, groups = (name if name in STAND_INS else f"'{name}'" for name in (self.by, self.groups))
        by += f" (such as '{self.example}')" if self.example else ""
        return f"{by}, with whole groups by {groups}" if self.groups else by

    @property
    def drop(self) -> float:
        return (self.random or 0) - (self.grouped or 0)


@dataclass(frozen=True)
class Survey:
    """What planning needs to know of a source before it is prepared."""

    kind: str  # image, vector, text or audio
    shape: tuple[int, ...]  # as prepared: (height, width, channels), (features,) or (0,)
    num_train: int
    num_test: int
    num_classes: int
    content: str = ""  # a digest that stays when the dataset's own file or folder is renamed
    files: str = ""  # one that includes the file's name
    num_further: int = 0  # examples in splits that are neither trained nor tested on
    further: str = ""  # a digest of those, which `content` may leave out so that reviews stay valid
    mirrored: bool = False  # a left-right flip keeps labels right
    side: int = 0  # the usual shorter side of the image files, before they are resized
    photos: bool = False
    levels: tuple[float, float] | None = None  # black and white, in images deeper than 8 bits
    # Of a sample of the texts: each language's ISO 639 code and count, the commonest first.
    languages: tuple[tuple[str, int], ...] = ()
    text_bytes: int = 0  # of all the texts, in UTF-8
    longest_text: int = 0  # in bytes too
    names_files: bool = False  # in a column of a table
    notes: tuple[str, ...] = ()
    folding: Folding | None = None
    # Of the usable training images: each size that a class has, and how many have it.
    class_sizes: tuple[tuple[int, int], ...] = ()
    methods: tuple[str, ...] = ()  # of reading, that only some sources need

    @property
    def count(self) -> int:
        return self.num_train + self.num_test + self.num_further


@dataclass(frozen=True)
class Data:
    source: str = field(metadata=UNNAMED)  # a built-in set, or the user's path
    survey: Survey = field(metadata=UNNAMED)
    options: dict[str, Any]
    corrections: tuple[str, str] | None = field(default=None, metadata=UNNAMED)  # file, digest


@dataclass(frozen=True)
class Supplied:
    """The user's own probabilities or vectors."""

    file: str = field(metadata=UNNAMED)
    data: Data = field(metadata=UNNAMED)


@dataclass(frozen=True)
class Weights:
    encoder: str = field(metadata=UNNAMED)
    revision: str = field(metadata=UNNAMED)


@dataclass(frozen=True)
class Vectors:
    data: Data = field(metadata=UNNAMED)
    weights: Weights = field(metadata=UNNAMED)


@dataclass(frozen=True)
class Holdout:
    percent: float
    seed: int
    folds: int = 0  # with any, what is held out is one fold of a cross-validation
    fold: int = 0


@dataclass(frozen=True)
class Corruption:
    seed: int
    permute: bool = False
    label_percent: float = 0.0
    pixel_sigma: float = 0.0
    pixel_percent: float = 0.0


@dataclass(frozen=True)
class Run:
    seed: int = field(metadata=UNNAMED)
    recipe: Recipe
    holdout: Holdout | None = None  # None: train on the whole training set as it was given
    corruption: Corruption | None = None
    full_steps: bool = False  # as many updates as on the full data, however small the subset
    record: bool = False
    driver: str = "plain"  # or chance, continual or held_out
    phases: int = 0
    folds: tuple[int, ...] = ()  # to hold out, one after the other
    fold_seed: int = 0


@dataclass(frozen=True)
class Scores:
    columns: tuple[str, ...]
    seeds: tuple[int, ...] = ()  # none for runs that the user recorded
    own: dict[str, str] | None = None  # those of the columns that are the user's: module:function


@dataclass(frozen=True)
class Judging:
    data_seed: int = 0
    holdout: Holdout | None = None
    outcome: bool | None = None  # whether the label is one; None: a table's may be


@dataclass(frozen=True)
class Subset:
    """Each seed breaks ties and draws in its own way."""

    seed: int = field(metadata=UNNAMED)
    draw: str  # prune, without_window or partitions
    arguments: dict[str, Any]
    strategy: Strategy | None = None
    holdout: Holdout | None = None
    keep_unseen: bool = False  # nothing is known of an example that recorded runs never saw


@dataclass(frozen=True)
class Retraining:
    """Of one seed and fold, for the pruning advice. It has a `run` or an `estimator`."""

    seed: int = field(metadata=UNNAMED)
    subset: Subset  # but for its percentage
    percentages: tuple[float, ...]  # with 0 for all the data
    tolerance: float  # by which a later seed picks among them
    run: Run | None = None
    estimator: str = ""


@dataclass(frozen=True)
class Machine:
    """Where and how a job runs. None of it changes a result."""

    data_root: str = "data"
    device: str = "auto"
    jobs_per_gpu: int | Literal["auto"] = "auto"
    checkpoint_seconds: float = 30.0
    threads: int = 1
