"""How much can be removed: the page, and the lines on the terminal."""

import json
from pathlib import Path
from typing import Any

from forgetting.auditing.render import render
from forgetting.auditing.summary import Summary, headlines
from forgetting.config import paths
from forgetting.config.settings import Settings
from forgetting.core import csv
from forgetting.experiments.parts.advice import Advice
from forgetting.experiments.parts.subtitles import describe_search
from forgetting.experiments.plan import Needs, Plan
from forgetting.experiments.search import Search

EXPLANATIONS = {
    "auto": "keeps a spread of every class, densest where a network is unsure",
    "random": "drops examples at random",
    "least_forgotten": "drops the examples that were forgotten least often, as the paper does",
    "most_forgotten": "drops the examples that were forgotten most often",
    "ccs": "drops the hardest examples, and keeps an even spread over the difficulty of the rest",
    "dual": "keeps what is hard and uncertain early on, and easier examples as more is removed",
}


def _tables() -> list[Path]:
    return [paths.table("recommendation"), paths.table("removal_loss")]


def needs(plan: Plan) -> Needs:
    search = Search(plan)
    return {
        "tables": _tables(),
        "settings": plan.settings.model_dump(exclude_defaults=True),
        "summary": paths.page("summary"),
        "figure": paths.figure("removal_loss"),
        "linked": paths.page("report"),
        "words": {
            "subtitle": describe_search(search),
            "model": search.model,
            "folds": search.folds,
            "has_test": bool(plan.survey.num_test),
            "explanation": EXPLANATIONS.get(search.strategy, "goes by the score in its name"),
        },
    }


def _advice(summary: Summary, tables: list[Path], settings: Settings, model: str) -> Advice:
    found, losses = map(csv.read, tables)
    return Advice(found.iloc[0], losses.set_index("percent"), settings, summary, model)


def advised() -> list[Path]:
    """The list of what to keep, if a removal is confirmed. No plan can know it beforehand."""
    found = csv.read(paths.table("recommendation")).iloc[0]
    return [paths.subset(found["strategy"], found["percent"])] if found["percent"] else []


def for_terminal(summary: Summary, plan: Plan) -> list[str]:
    lines = headlines(summary, "warning")
    cautions, statements = _advice(
        summary, _tables(), plan.settings, Search(plan).model
    ).statements()
    for said in cautions + statements:
        lines += [said.headline, *(f"  {part}" for part in (said.detail, said.command) if part)]
    return lines + [f"The examples to keep: {path}" for path in advised()]


def page(
    summary: Path,
    tables: list[Path],
    settings: Settings,
    figure: Path,
    linked: Path,
    words: dict[str, Any],
) -> bytes:
    audit = json.loads(summary.read_bytes())
    advice = _advice(audit, tables, settings, words["model"])
    cautions, statements = advice.statements()
    _, *rows = advice.losses.reset_index().to_dict("records")
    return render(
        "pruning.html",
        [figure],
        **words,
        summary=audit,
        cautions=cautions,
        statements=statements,
        found=advice.found.to_dict(),
        is_judged=advice.is_judged,
        rows=rows,
        report=linked.name,
        at_random=advice.prune_again(removal={"strategies": "random"}),
    )
