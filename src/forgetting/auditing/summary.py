"""What the checks found, for programs. The terminal and the pages take their sentences from it."""

import json
import logging
from typing import Any

from forgetting.auditing.checks import CHECKS
from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import KINDS, Findings, Sentence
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


def in_order(found: list[Findings]) -> list[Sentence]:
    sentences = [sentence for findings in found for sentence in findings.sentences]
    return sorted(sentences, key=lambda sentence: KINDS.index(sentence.kind))


def headlines(summary: Summary, *kinds: str) -> list[str]:
    return [found["headline"] for found in summary["sentences"] if found["kind"] in kinds]


def for_terminal(summary: Summary) -> list[str]:
    return headlines(summary, "warning", "evidence", "finding", "caveat")


def page(evidence: Evidence) -> bytes:
    summary: Summary = {"format": 1}
    for findings in (found := run_checks(evidence)):
        summary |= findings.counts
    summary["sentences"] = [
        {"kind": s.kind, "headline": s.headline, "detail": s.detail} for s in in_order(found)
    ]
    summary["notes"] = headlines(summary, "warning", "caveat", "note")
    if not progress.is_answering():  # or the command prints them with its findings
        for warning in headlines(summary, "warning", "caveat"):
            log.warning(warning)
    return json.dumps(summary, indent=2).encode()
