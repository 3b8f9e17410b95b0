"""The steps that make a table, a figure or a page: an experiment's own, or the audit's."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, validate_call

from forgetting import experiments
from forgetting.auditing import checks, summary
from forgetting.auditing.page import report
from forgetting.config.jobs import Job
from forgetting.core import csv, style
from forgetting.experiments import audit, pruning
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.call import Call

TABLES = (*experiments.NAMES, *checks.TABLES)
PAGES: dict[str, tuple[Callable[[Plan], Needs], Callable[..., bytes]]] = {
    "report": (audit.report_needs, report.page),
    "pruning": (pruning.needs, pruning.page),
    "summary": (audit.summary_needs, summary.page),
}


@dataclass(frozen=True)
class Publication:
    name: str
    needs: Needs  # with each file as its place among the job's sources


def table_needs(name: str) -> Callable[[Plan], Needs]:
    if name in checks.TABLES:
        return functools.partial(audit.table_needs, check=checks.TABLES[name])
    return experiments.load(name).needs


def _with_paths(needs: Any, sources: list[Path]) -> Any:
    if isinstance(needs, list):
        return [_with_paths(part, sources) for part in needs]
    if not isinstance(needs, dict):
        return needs
    if "$input" not in needs:
        return {name: _with_paths(part, sources) for name, part in needs.items()}
    files = [sources[place] for place in needs["$input"]]
    return files[0] if len(files) == 1 else files


def _called(function: Any, spec: Publication, sources: list[Path], **more: Any) -> Any:
    typed = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)
    return typed(**_with_paths(spec.needs, sources), **more)


def _make(function: Any, call: Call[Publication], **more: Any) -> Any:
    return _called(function, call.spec, call.inputs.sources, **more)


def with_needs(function: Any, job: Job) -> Any:
    """Call another function with what the job's own would be given."""
    return _called(function, job.spec, [path for source in job.sources for path in source.offered])


def table(call: Call[Publication]) -> bytes:
    owner = checks.TABLES.get(call.spec.name) or experiments.load(call.spec.name)
    return csv.encode(_make(owner.table, call))


def plot(call: Call[Publication]) -> bytes:
    assert call.inputs.table
    draw = experiments.load(call.spec.name).figure
    with style.applied():
        return style.png(_make(draw, call, table=csv.read(call.inputs.table)))


def page(call: Call[Publication]) -> bytes:
    return _make(PAGES[call.spec.name][1], call)
