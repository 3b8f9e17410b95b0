"""What a page found, in a few lines for a terminal."""

from typing import Any

from forgetting.config import paths

Summary = dict[str, Any]
ACCURACY = (
    "Accuracy on unseen examples: {accuracy:.1f}%, by cross-validation on the {examples:,} "
    "training examples; guessing gets {guessing_accuracy:.1f}%"
)
LABELS = (
    "Wrong labels: an estimated {wrong_low:,} to {wrong_high:,} of {examples:,}; "
    "{flagged:,} are flagged"
)
COPIES = (
    "Groups of duplicates: {duplicate_groups:,}; with conflicting labels: {conflicting_groups:,}. "
    "Outliers: {outliers:,}"
)
LEAKED = "Test or held-out examples with a copy in training, and so an easy score: {leaked:,}"
CUT = "Inputs too long for the encoder, and judged by their start alone: {cut_short:,}"
GAIN = (
    "On the {test_examples:,} of {all_test_examples:,} test examples that the review left alone, "
    "the accuracy was {before:.1f}% before the corrections and {after:.1f}% after; the gain is "
    "from {gain_low:+.1f} to {gain_high:+.1f}. On all of them, it was {before_on_all:.1f}% before"
)
SAFE = (
    "{percent:g}% can be removed with {strategy}. On other test examples that lost {loss:z.2f} "
    "points of accuracy and {balanced_loss:z.2f} of balanced accuracy, and at most "
    "{loss_bound:.2f} and {balanced_loss_bound:.2f}.\nThe examples to keep: {subset}"
)
TOO_FEW = (
    "Test examples of the class {smallest_class} that can confirm: {smallest_class_examples:,}; "
    "a removal.tolerance of {tolerance:g} needs at least {needed_per_class:,}"
)
UNSAFE = "No removal is shown to be safe. At {assessed_percent:g}%: {verdict}; see the page"


def _evidence(summary: Summary) -> list[str]:
    lines = [] if summary["learned"] else [summary["notes"][0]]
    if summary["label_column"]:
        lines.append(f"Label column: {summary['label_column']}")
    if summary["accuracy"] is not None:
        lines.append(ACCURACY.format(**summary))
    if summary["leaked"]:
        lines.append(LEAKED.format(**summary))
    if summary["cut_short"]:
        lines.append(CUT.format(**summary))
    return lines + summary["leaks"]


def of_audit(summary: Summary) -> list[str]:
    lines = _evidence(summary)
    if summary["learned"]:
        lines.append(LABELS.format(**summary))
        lines += summary["notes"][:1] if summary["may_be_outcomes"] else []
    if summary["duplicate_groups"] is not None:
        lines.append(COPIES.format(**summary))
    if summary["correction_gain"]:
        lines.append(GAIN.format(**summary["correction_gain"]))
    return lines


def of_pruning(summary: Summary) -> list[str]:
    from forgetting.core import csv  # pandas is slow to load, and an audit does without

    lines, best = _evidence(summary), csv.read(paths.table("recommendation")).iloc[0]
    if summary["learned"]:
        if best["smallest_class_examples"] < best["needed_per_class"]:
            lines.append(TOO_FEW.format(**best))
        lines.append((SAFE if best["percent"] else UNSAFE).format(**best))
    return lines
