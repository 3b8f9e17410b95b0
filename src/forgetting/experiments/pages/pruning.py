"""How much can be dropped."""

import json
from pathlib import Path

from forgetting.config import paths
from forgetting.core import csv
from forgetting.experiments.pages.render import render
from forgetting.experiments.parts.subtitles import describe_retraining
from forgetting.experiments.plan import Needs, Plan


def needs(plan: Plan) -> Needs:
    return {
        "subsets": [paths.subset(name, percent) for name, percent in plan.removal if percent],
        "summary": paths.page("summary"),
        "advice": paths.table("recommendation"),
        "curve": paths.table("removal_curve"),
        "figures": [paths.figure("removal_curve")],
        "subtitle": describe_retraining(plan),
        "metric": plan.settings.removal.metric,
    }


def page(
    subsets: list[Path],
    summary: Path,
    advice: Path,
    curve: Path,
    figures: list[Path],
    subtitle: str,
    metric: str,
) -> bytes:
    """`subsets` are made first because the page points to one of them."""
    return render(
        "pruning.html",
        figures,
        subtitle=subtitle,
        summary=json.loads(summary.read_bytes()),
        advice=csv.read(advice).to_dict("records"),
        curve=csv.read(curve).to_dict("records"),
        metric=metric,
    )
