"""What a step is given."""

from dataclasses import dataclass, field, fields
from pathlib import Path

from forgetting.config.specs import Machine
from forgetting.data.dataset import Prepared


@dataclass(frozen=True)
class Inputs:
    """The files of earlier jobs, under the names that the plan and the rules use."""

    data: Prepared | None = None
    vectors: Prepared | None = None
    runs: list[Path] = field(default_factory=list)
    shallow: Path | None = None
    scores: Path | None = None
    audit: Path | None = None
    subset: Path | None = None
    table: Path | None = None
    sources: list[Path] = field(default_factory=list)


INPUTS = {item.name: item for item in fields(Inputs)}


@dataclass(frozen=True)
class Call[Spec]:
    spec: Spec
    inputs: Inputs
    outputs: list[Path]
    machine: Machine

    @property
    def output(self) -> Path:
        return self.outputs[0]

    @property
    def data(self) -> Prepared:
        """For a step that cannot do without."""
        assert self.inputs.data
        return self.inputs.data
