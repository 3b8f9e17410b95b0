"""Typed, validated settings and their defaults."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from forgetting.config import catalog
from forgetting.config.recipes import MODELS
from forgetting.core import home
from forgetting.core.errors import UserError, unknown

REFERENCE = r"[A-Za-z_][\w.]*:[A-Za-z_]\w*"
# These say where and how jobs run, and change no result.
MACHINE_KEYS = {"data_root", "device", "jobs_per_gpu", "checkpoint_seconds"}
RUNTIME_KEYS = {*MACHINE_KEYS, "output"}


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"needs a number, not {str(value).lower()}")
    return value


def _not_a_fraction(percent: float) -> float:
    if 0 < percent < 1:
        raise ValueError(
            f"needs a percentage of at least 1; for {percent:.0%}, write {100 * percent:g}"
        )
    return percent


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return [value] if isinstance(value, int | float) else value


def _no_count(value: Any) -> Any:
    """A number alone may be meant as a seed or as a count, and only for 1 is that the same."""
    if re.fullmatch(r"\d+", text := str(value).strip()) and text != "1":
        several = (
            f"[{','.join(map(str, range(1, int(text) + 1)))}]" if 0 < int(text) <= 10 else "[1,2,3]"
        )
        raise ValueError(
            f"is {text} a seed or a number of seeds? List them: seeds={several} for several, or "
            f"seeds=[{text}] for that one"
        )
    return value


def _one_or_several(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"'{name}' is no text encoding; try utf-8, cp1252 or utf-16") from None
    return name


def _plain_folder(name: str) -> str:
    if set(name) & set("{}<>"):
        raise ValueError(
            "Snakemake gives { } < and > a meaning, so the folder's name may have none"
        )
    return str(home.shortest(name))


def _count_or_auto(value: Any, check: ValidatorFunctionWrapHandler) -> Any:
    try:
        return check(value)
    except ValidationError:
        raise ValueError(f"needs auto or a whole number from 1, not {value}") from None


def _distinct(values: list[Any]) -> list[Any]:
    for value in values:
        if values.count(value) > 1:
            raise ValueError(f"{value} is repeated")
    return values


Number = BeforeValidator(_not_a_switch)
Listed = BeforeValidator(_as_list), AfterValidator(_distinct)
Count = Annotated[int, Field(ge=1), Number]
Pixels = Annotated[int, Field(ge=0), Number]
Seed = Annotated[int, Field(ge=0, lt=2**32), Number]
Percent = Annotated[float, Field(gt=0, lt=100), Number, AfterValidator(_not_a_fraction)]
Positive = Annotated[float, Field(gt=0), Number]
Share = Annotated[float, Field(ge=0, lt=1), Number]
Percentages = Annotated[
    list[Annotated[float, Field(ge=0, lt=100), Number, AfterValidator(_not_a_fraction)]], *Listed
]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError(
                f"needs keys and values, as in {{{next(iter(cls.model_fields))}: ...}}"
            )
        for key in given:
            if ":" in str(key):
                raise ValueError(f"'{key}' needs a space after the colon")
            if key not in cls.model_fields:
                raise ValueError(unknown("key", str(key), _keys_below(cls), cls.model_fields))
        return {key: value for key, value in given.items() if value not in (None, "null", "")}


def _keys_below(section: type[Section]) -> list[str]:
    """A section's keys, then its subsections', for the hint after a misplaced key."""
    keys = list(section.model_fields)
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section) and section is Settings:
            keys += [f"{name}.{key}" for key in type(field.default).model_fields]
    return keys


class Training(Section):
    """What is unset comes from the model's default recipe."""

    model: str | None = None
    epochs: Count | None = None
    batch_size: Count | None = None
    optimizer: Literal["sgd", "adam"] | None = None
    lr: Positive | None = None
    momentum: Share | None = None
    nesterov: bool | None = None
    weight_decay: Annotated[float, Field(ge=0), Number] | None = None
    schedule: Literal["constant", "step", "one_cycle"] | None = None
    augment: bool | None = None
    crop: Pixels | None = None
    flip: bool | None = None
    cutout: Pixels | None = None
    dropout: Share | None = None
    precision: Literal["auto", "float32", "bfloat16"] | None = None

    @field_validator("model")
    @classmethod
    def _known_model(cls, name: str) -> str:
        if name not in ("auto", *MODELS) and not re.fullmatch(REFERENCE, name):
            raise ValueError(unknown("model", name, ["auto", *MODELS, "module:function"]))
        return name

    @property
    def chosen(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class Removal(Section):
    percentages: Annotated[Percentages, Field(min_length=1)] | None = None
    strategies: Annotated[list[str], *Listed, Field(min_length=1)] = [
        "least_forgotten",
        "random",
        "auto",
    ]
    budget: Literal["epochs", "steps"] = "epochs"
    metric: Literal["last", "best"] = "last"
    tolerance: Positive = 1.0
    folds: Annotated[int, Field(ge=1, le=20), Number] | None = None
    estimator: str = "auto"
    training: Training = Training()

    @field_validator("estimator")
    @classmethod
    def _known_estimator(cls, name: str) -> str:
        if name not in (known := ("auto", "none", "trees")) and not re.fullmatch(REFERENCE, name):
            raise ValueError(unknown("estimator", name, [*known, "module:function"]))
        return name


class Noise(Section):
    label_percent: Percent = 20.0
    pixel_sigmas: Annotated[list[Positive], *Listed] = [0.5, 1.0, 2.0, 10.0]
    pixel_percent: Annotated[float, Field(gt=0, le=100), Number] = 100.0


class Study(Section):
    gallery_size: Count = 5
    stability_runs: Annotated[int, Field(ge=2), Number] | None = None
    window_percent: Percent = 10.0
    windows: Annotated[int, Field(ge=2), Number] = 10
    partition_percent: Annotated[float, Field(gt=0, le=50), Number] = 10.0
    phases: Annotated[int, Field(ge=2), Number] = 4
    phase_epochs: Count | None = None
    small: Training = Training()
    large: Training = Training()
    transfer_percentages: Percentages = [30.0]
    datasets: Annotated[list[str], *Listed] = []


class Columns(Section):
    """Names of a table's columns, where they cannot be guessed."""

    label: str | None = None
    path: str | None = None
    text: Annotated[list[str], BeforeValidator(_one_or_several)] = []
    name: str | None = None
    group: str | None = None  # for files, a regular expression on the path will do
    time: str | None = None
    ignore: Annotated[list[str], *Listed] = []


class Settings(Section):
    dataset: str = "fashion_sample"
    data_root: str = "data"
    output: Annotated[str, AfterValidator(_plain_folder)] = "results"
    columns: Columns = Columns()
    task: Literal["auto", "classification"] = "auto"
    outcome: bool | None = None
    encoding: Annotated[str, AfterValidator(_known_encoding)] = "utf-8"
    header: bool | None = None
    image_size: Annotated[int, Field(ge=8, le=512), Number] | None = None
    max_train: Annotated[int, Field(ge=10), Number] | None = None
    max_test: Annotated[int, Field(ge=10), Number] | None = None
    holdout_percent: Annotated[float, Field(gt=0, le=50), Number] = 20.0
    encoder: str | None = None
    pred_probs: str | None = None
    embeddings: str | None = None
    corrections: str | None = None
    runs: Annotated[list[str], *Listed] = []
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    jobs_per_gpu: Annotated[Count | Literal["auto"], WrapValidator(_count_or_auto)] = "auto"
    checkpoint_seconds: Positive = 30.0
    data_seed: Seed = 0
    seeds: Annotated[list[Seed], *Listed, BeforeValidator(_no_count), Field(min_length=1)] = [
        1,
        2,
        3,
    ]
    scores: dict[str, str] = {}
    training: Training = Training()
    removal: Removal = Removal()
    noise: Noise = Noise()
    study: Study = Study()

    @property
    def files(self) -> list[str]:
        """The data, and those of the user's files that go with it."""
        return [*filter(None, (self.dataset, self.corrections, self.pred_probs, self.embeddings))]

    @model_validator(mode="after")
    def _known_scores(self) -> Self:
        taken = {*catalog.COLUMNS, *catalog.AUDIT_COLUMNS, *catalog.NAMED, "id", "name", "label"}
        for name, reference in self.scores.items():
            if name in taken or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
                raise ValueError(f"scores: '{name}' is taken, or is not in lower_case")
            if not re.fullmatch(REFERENCE, reference):
                raise ValueError(f"scores.{name}: needs module:function, not '{reference}'")
        if self.corrections and self.runs:
            raise ValueError("corrections: recorded `runs` cannot be trained again with them")
        if self.runs and (self.pred_probs or self.embeddings):
            raise ValueError("runs: recorded runs take neither pred_probs nor embeddings")
        if self.encoder and self.embeddings:
            raise ValueError("embeddings: they take the place of an `encoder`, so leave that unset")
        for name in self.removal.strategies:
            try:
                catalog.strategy(name, self.scores)
            except UserError as error:
                raise ValueError(f"removal.strategies: {error}") from error
        return self


def validate(config: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(config)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            place = ".".join(part for part in problem["loc"] if isinstance(part, str))
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "too_short":
                message = "must not be empty"
            elif problem["type"] != "value_error":
                message = f"{message.removeprefix('Input ')}, not {problem['input']}"
            problems.append(f"{place}: {message}" if place else message)
        raise UserError("Bad config: " + "\n  and ".join(problems)) from None
