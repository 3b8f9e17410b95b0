"""What the checks found, for programs. The terminal and the pages take their sentences from it."""

import json
import logging
from dataclasses import asdict
from typing import Any

from forgetting.auditing.checks import CHECKS
from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import KINDS, Findings
from forgetting.core import progress

log = logging.getLogger(__name__)
Summary = dict[str, Any]


def run_checks(evidence: Evidence) -> list[Findings]:
    return [
        check.find(evidence)
        if check.applies(vars(evidence))
        else Findings(dict.fromkeys(check.counts))
        for check in CHECKS
        if check.find
    ]


def headlines(summary: Summary, *kinds: str) -> list[str]:
    return [found["headline"] for found in summary["sentences"] if found["kind"] in kinds]


def for_terminal(summary: Summary) -> list[str]:
    return headlines(summary, "warning", "evidence", "finding", "caveat")


def page(evidence: Evidence) -> bytes:
    summary: Summary = {"format": 1}
    sentences = []
    for findings in run_checks(evidence):
        summary |= findings.counts
        sentences += findings.sentences
    summary["sentences"] = [asdict(s) for s in sorted(sentences, key=lambda s: KINDS.index(s.kind))]
    summary["notes"] = headlines(summary, "warning", "caveat", "note")
    if not progress.is_answering():  # or the command prints them with its findings
        for warning in headlines(summary, "warning", "caveat"):
            log.warning(warning)
    return json.dumps(summary, indent=2).encode()
