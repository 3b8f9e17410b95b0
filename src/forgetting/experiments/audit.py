"""The jobs behind the audit's tables and pages."""

from dataclasses import replace
from pathlib import Path

from forgetting.auditing.checks import TABLES
from forgetting.auditing.findings import Check
from forgetting.config import paths
from forgetting.config.jobs import in_order
from forgetting.config.pasting import command
from forgetting.core.digests import digest
from forgetting.core.errors import NotApplicable
from forgetting.data.encoders import defaults
from forgetting.data.sources import copies
from forgetting.experiments import correction_gain
from forgetting.experiments.parts.subtitles import describe_audit
from forgetting.experiments.plan import Needs, Plan

EXPORTED = "corrections.csv"  # as the page names its download
FIGURES = ("forgetting_histogram", "data_map")
# For a check that does not apply.
LACKING = {
    "data": "a `dataset`",
    "neighbours": "a `dataset`",
    "can_be_corrected": "a `dataset` to train on, and not recorded `runs`",
    "has_test_verdicts": "a test split, and held-out runs",
    "has_further_verdicts": "a split besides the training and test splits, and held-out runs",
}


def _why_encoder(plan: Plan) -> str | None:
    """Only for texts is there a choice of default."""
    if plan.survey.kind != "text" or plan.settings.embeddings:
        return None
    return defaults.reason(plan.settings.encoder, plan.survey)


def _evidence(plan: Plan) -> Needs:
    """What becomes an Evidence."""
    is_recorded = bool(plan.settings.runs)
    return {
        "data": plan.data_if_any,
        "vectors": None if is_recorded else plan.vectors,
        "audit": plan.reviewed_audit,
        "neighbours": plan.neighbours,
        "measures": plan.measures,
        "recorded": plan.audit.inputs["scores"][0] if is_recorded else None,
        "gain": paths.table("correction_gain") if correction_gain.applies(plan) else None,
        "holdout": plan.holdout if plan.data_if_any and not is_recorded else None,
        "folding": plan.survey.folding if plan.data_if_any else None,
        "why_encoder": None if is_recorded else _why_encoder(plan),
        "can_be_corrected": not is_recorded,
        "has_pred_probs": bool(plan.settings.pred_probs),
        "has_test_verdicts": plan.has_held_out_scores and plan.survey.num_test > 0,
        "has_further_verdicts": plan.has_held_out_scores and plan.survey.num_further > 0,
    }


def table_needs(plan: Plan, check: Check) -> Needs:
    evidence = _evidence(plan)
    if lacking := [LACKING.get(name, name) for name in check.needs if not evidence[name]]:
        raise NotApplicable(f"it needs {lacking[0]}")
    names = ("data", "recorded", *check.needs, *check.uses)
    return {"evidence": {name: evidence[name] for name in names}}


def summary_needs(plan: Plan) -> Needs:
    return {"evidence": _evidence(plan)}


def _review_key(plan: Plan) -> str:
    """What a browser keeps the review under. What moves no example leaves it alone."""
    if not plan.data_if_any:
        return digest(plan.observed[0].key[:2])
    options = dict(plan.given.spec.options)
    columns = {k: v for k, v in options.pop("columns", {}).items() if k not in ("group", "time")}
    spec = replace(plan.given.spec, options=options | ({"columns": columns} if columns else {}))
    return digest(replace(plan.given, spec=spec, content=plan.survey.content).key[:2])


def _title(plan: Plan) -> str:
    if not plan.data_if_any:
        return "your recorded runs"
    if copies.is_copy(plan.settings.dataset):
        return "your data"
    return Path(plan.settings.dataset).resolve().name


def commands(plan: Plan) -> dict[str, str]:
    """The next steps. Data that was in memory has none."""
    settings = plan.settings
    if not plan.data_if_any or any(map(copies.is_copy, settings.files)):
        return {}
    given = settings.model_copy(update={"corrections": None})
    trained = given.model_copy(update={"runs": []})
    reviewed = trained.model_copy(update={"corrections": EXPORTED})
    earlier = ["--corrections", settings.corrections] if settings.corrections else []
    found = {
        "review": command("review", given, *earlier),
        "export": command("export", trained, "--corrections", EXPORTED, "--to", "cleaned"),
    }
    if not settings.runs:
        found |= {"audit": command("audit", reviewed), "prune": command("prune", settings)}
    return found


def report_needs(plan: Plan) -> Needs:
    data, evidence = plan.data_if_any, _evidence(plan)
    tables = [name for name, check in TABLES.items() if check.applies(evidence)]
    # Forgetting is shown where it costs no further run.
    used = {job.path for job in in_order([plan.audit])}
    has_runs = bool(plan.settings.runs) or all(run.path in used for run in plan.observed)
    report = {
        "evidence": evidence,
        "summary": paths.page("summary"),
        "tables": [paths.table(name) for name in ["examples"] * has_runs + tables],
        "figures": [paths.figure(name) for name in FIGURES if has_runs],
        "dynamics": plan.all_scores if has_runs else None,
        "source": data.spec if data else None,
        "key": _review_key(plan),
        "title": _title(plan),
        "subtitle": describe_audit(plan, has_runs).removeprefix(f"{plan.name} · "),
        "commands": commands(plan),
    }
    return {"report": report}
