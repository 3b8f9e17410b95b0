"""`forgetting export`: the better dataset, in a folder of the user's choice."""

from pathlib import Path

from forgetting.config import paths
from forgetting.config.specs import Machine
from forgetting.data.dataset import Prepared
from forgetting.steps import export
from forgetting.steps.call import Call, Inputs
from forgetting.workflow import making
from forgetting.workflow.study import Study


def export_to(study: Study, subset: str | None, folder: Path, cores: str | None) -> None:
    """The tables and pages under results/ stay as they are."""
    export.require_free(folder, study.settings.dataset)
    job = study.job(paths.dataset(subset or "cleaned"))
    making.make(study, job.sources, cores)
    others = {name: job.inputs[name][0].path for name in ("subset", "scores") if job.inputs[name]}
    inputs = Inputs(Prepared(*study.plan.data.offered), **others)  # type: ignore[arg-type]
    with export.new_folder(folder) as scratch:
        export.export(Call(job.spec, inputs, [scratch], Machine()))
