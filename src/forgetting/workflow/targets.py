"""The files with fixed names, and the job that makes each."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from forgetting import experiments
from forgetting.config import paths
from forgetting.config.jobs import Job
from forgetting.core.errors import NotApplicable, UserError, unknown
from forgetting.data.export import given
from forgetting.experiments.parts.subtitles import describe
from forgetting.experiments.plan import Plan
from forgetting.steps.export import Export
from forgetting.workflow.publish import PAGES, TABLES, Publication, table_needs

FIGURES = experiments.with_figures()
GROUPS = {  # their figures
    "all": ("removal_curve", "forgetting_histogram", "noisy_labels"),
    "study": [name for name in FIGURES if name != "removal_loss"],  # which is `prune`'s
}
SUBSET_NAME = r"(?P<strategy>[a-z0-9_]+)-(?P<percent>\d+(?:\.\d+)?)"


def everything() -> list[Path]:
    """But for subsets and exports, of which there is no end."""
    tables, figures = map(paths.table, TABLES), map(paths.figure, FIGURES)
    return [*tables, *figures, paths.ranking(), *map(paths.page, PAGES)]


def group(name: str) -> list[Path]:
    return [*map(paths.figure, GROUPS[name]), paths.table("examples")]


def subset_job(plan: Plan, target: Path, name: str) -> Job:
    match = re.fullmatch(SUBSET_NAME, name)
    if not match or not 1 <= float(match["percent"]) < 100:
        raise UserError(
            f"{target}: a subset is named STRATEGY-PERCENT, with from 1 to less than 100 removed."
        )
    return plan.offered(match["strategy"], float(match["percent"]))


def _list_subset(plan: Plan, target: Path) -> Job:
    subset = subset_job(plan, target, target.name.removesuffix(".csv"))
    data = (plan.data,) if plan.data_if_any else ()
    inputs = {"subset": (subset,), "scores": subset.inputs["scores"], "data": data}
    return Job(step="list_subset", spec=subset.spec, place=target, inputs=inputs)


def _export(plan: Plan, target: Path) -> Job:
    if not plan.data_if_any or (target.name == "cleaned" and not plan.settings.corrections):
        raise NotApplicable("it needs a `dataset`, and `cleaned` needs `corrections`")
    subset = None if target.name == "cleaned" else subset_job(plan, target, target.name)
    scores = subset.inputs["scores"] if subset and plan.settings.runs else ()
    inputs = {"data": (plan.data,), "subset": (subset,) if subset else (), "scores": scores}
    spec = Export(plan.data.spec, given.content(plan.data.spec))
    return Job(step="export", spec=spec, place=target, inputs=inputs)


def _with_places(needs: Any, files: list[Path], sources: list[Job], find: Callable) -> Any:
    """`needs`, with each job or target in it replaced by its files' places among the inputs."""
    if isinstance(needs, dict):
        return {name: _with_places(part, files, sources, find) for name, part in needs.items()}
    if isinstance(needs, list | tuple):
        return [_with_places(part, files, sources, find) for part in needs]
    if not isinstance(needs, Job | Path):
        return needs
    job = find(needs) if isinstance(needs, Path) else needs
    if job.path not in files:
        files += job.offered
        sources.append(job)
    return {"$input": [files.index(path) for path in job.offered]}


def job_for(plan: Plan, target: Path, find: Callable[[Path], Job]) -> Job:
    """`find` gives the job of another target."""
    if target.parent == paths.subset("", 0).parent:
        return _list_subset(plan, target)
    if target == paths.dataset(target.name):
        return _export(plan, target)
    if target == paths.ranking():
        counts = plan.counts
        return Job(step="sort", spec=counts.spec, place=target, inputs={"scores": (counts,)})
    if target not in everything():
        raise UserError(unknown("target", str(target), map(str, everything())))
    name = target.stem
    inputs: dict[str, tuple[Job, ...]] = {}
    sources: list[Job] = []
    if target == paths.figure(name):
        module = experiments.load(name)
        step, inputs["table"] = "plot", (find(paths.table(name)),)
        has_own = hasattr(module, "figure_needs")
        needs = module.figure_needs(plan) if has_own else {"subtitle": describe(plan)}
        inputs["also"] = tuple(map(find, module.also() if hasattr(module, "also") else ()))
    elif target == paths.page(name):
        step, needs = "page", PAGES[name][0](plan)
    else:
        step, needs = "table", table_needs(name)(plan)
    spec = Publication(name, _with_places(needs, [], sources, find))
    return Job(step=step, spec=spec, place=target, inputs=inputs | {"sources": tuple(sources)})
