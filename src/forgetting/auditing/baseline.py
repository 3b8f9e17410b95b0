"""Whether the data got worse since an earlier audit, beyond what chance explains."""

import json
import math
from pathlib import Path

from forgetting.auditing.checks import CHECKS
from forgetting.auditing.summary import Summary
from forgetting.core.errors import UserError

STANDARD_ERRORS = 3  # as several counts are compared


def read(path: Path) -> Summary:
    try:
        summary = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read the baseline {path}: {error}") from error
    if not isinstance(summary, dict) or not {"examples", "learned", "flagged"} <= summary.keys():
        raise UserError(f"{path} is not the summary.json of an audit.")
    return summary


def _has_grown(
    before: float | None, now: float | None, sizes: tuple[int, int], dispersion: float = 1
) -> bool:
    """The one-sided test of two proportions."""
    if before is None or now is None:
        return False
    pooled = min(1, (before + now) / sum(sizes))
    error = math.sqrt(dispersion * pooled * (1 - pooled) * (1 / sizes[0] + 1 / sizes[1]))
    return now / sizes[1] - before / sizes[0] > STANDARD_ERRORS * error


def _errors(summary: Summary) -> float | None:
    accuracy = summary.get("accuracy")
    return None if accuracy is None else summary["examples"] * (1 - accuracy / 100)


def what_got_worse(before: Summary, now: Summary) -> list[str]:
    if not now["learned"]:
        return ["nothing was learned"]
    if not before["learned"]:  # so no label was judged
        before = before | {"flagged": None}
    found, sizes = [], (before["examples"], now["examples"])
    if len(now["leaks"]) > len(before.get("leaks", ())):
        found.append("a further column gives the label away")
    if _has_grown(_errors(before), _errors(now), sizes):
        found.append(f"the accuracy fell from {before['accuracy']:.1f}% to {now['accuracy']:.1f}%")
    for check in CHECKS:
        found += [
            f"{name} rose from {before[key]:,} in {sizes[0]:,} examples to {now[key]:,} in "
            f"{sizes[1]:,}"
            for key, name in check.watched.items()
            if _has_grown(before.get(key), now[key], sizes, check.dispersion)
        ]
    return found
