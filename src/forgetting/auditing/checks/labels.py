"""Which labels are wrong. Each table has every example of a split, the most suspect first."""

from urllib.parse import quote

import numpy as np
import pandas as pd

from forgetting.auditing.checks import columns, probabilities
from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import BY_A_FITTED_BAR, Cards, Check, Findings, Sentence
from forgetting.data.examples import BETWEEN_TEXTS
from forgetting.steps.verdicts import Judged, Verdicts

FURTHER = 500  # unflagged examples on the offline page, or as many as are flagged
PER_CLASS = 3  # and of each class, so that filtering by one shows something
MAX_CLASSES = 300
MAX_NAMED = 10
WEAK = 80  # percent of accuracy, below which the flags come with a caveat
NOT_AS_ERRORS = "Pruning does not treat the flags as errors, and they have no bulk actions."
ABOUT_FLAGS = "The labels that are likeliest to be wrong come first. Keep those that are right."
ABOUT_OTHERS = (
    "These are not flagged, and the most doubtful come first. Go on while you find errors."
)
OUTCOMES = Sentence(
    "caveat",
    "The label is taken for an outcome, which is partly chance, so few examples are flagged, and "
    "each may be a surprise and not a mistake. If people assigned it, add --config outcome=false.",
    NOT_AS_ERRORS,
)
MAY_BE_OUTCOMES = Sentence(
    "caveat",
    "If the label is an outcome, such as churn, a flagged row may be a surprise and not a mistake: "
    "add --config outcome=true. If people assigned it, add --config outcome=false.",
    NOT_AS_ERRORS,
)


def _suggestions(evidence: Evidence, rivals: np.ndarray) -> np.ndarray:
    if not evidence.scores:
        return evidence.examples.label_names(rivals)
    # The user's loop numbers the classes in its own way.
    names = dict(zip(evidence.scores.labels.tolist(), evidence.rows["label"], strict=False))
    return np.array([names.get(r, str(r)) if r >= 0 else "" for r in rivals.tolist()], object)


def _ranked(evidence: Evidence, span: slice, judged: Judged) -> pd.DataFrame:
    issues = evidence.rows.iloc[span][["id", "name", "label"]].assign(
        suggested_label=_suggestions(evidence, judged.rival),
        suspicion=judged.suspicion,
        flagged=judged.flagged,
        wrong_probability=judged.wrong_probability,
    )
    if evidence.data and evidence.examples.kind == "text":
        texts = evidence.examples.items[span]
        issues["text"] = [text.replace(BETWEEN_TEXTS, "\n\n") for text in texts]
    issues = issues.sort_values("suspicion", ascending=False, kind="stable")
    if evidence.data and evidence.examples.review:
        issues["reviewed"] = evidence.reviewed[issues.index]
        issues = issues.sort_values("reviewed", kind="stable")
    return issues


def of_training_split(evidence: Evidence) -> pd.DataFrame:
    judged = evidence.verdicts.train
    return _ranked(evidence, slice(len(judged.flagged)), judged)


def _of_other_split(evidence: Evidence, split: str) -> pd.DataFrame:
    examples = evidence.examples
    # There are no verdicts if all its examples are left out, or were removed in a review.
    judged = evidence.verdicts.splits.get(split) or Judged.of_none(examples.splits[split])
    return _ranked(evidence, examples.span(split), judged)


def of_test_split(evidence: Evidence) -> pd.DataFrame:
    return _of_other_split(evidence, "test")


def of_further_splits(evidence: Evidence) -> pd.DataFrame:
    further = [name for name in evidence.examples.splits if name not in ("train", "test")]
    tables = {name: _of_other_split(evidence, name) for name in further}
    return pd.concat(tables, names=["split"]).reset_index(level="split")


def of_every_split(evidence: Evidence) -> pd.DataFrame:
    tables = [of_training_split]
    tables += [of_test_split] * evidence.has_test_verdicts
    tables += [of_further_splits] * evidence.has_further_verdicts
    return pd.concat(map(evidence.table, tables))


def open_to_review(evidence: Evidence) -> pd.DataFrame:
    issues = evidence.table(of_every_split)
    return issues[issues["suspicion"].notna() & ~evidence.reviewed[issues.index]]


def first_of_each_class(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby("label").head(PER_CLASS).head(PER_CLASS * MAX_CLASSES)


def cards(evidence: Evidence) -> list[Cards]:
    issues = evidence.table(open_to_review)
    flagged, others = issues[issues["flagged"]], issues[~issues["flagged"]]
    offline = others.index.isin(first_of_each_class(others).index)
    offline[: max(FURTHER, len(flagged))] = True
    shown = ["suggested_label", "wrong_probability"]
    # An outcome's surprises are not mistakes, so each needs a look of its own.
    bulk = () if evidence.verdicts.may_be_outcomes else ("relabel", "keep", "remove")
    return [
        Cards("flagged", "Flagged labels", ABOUT_FLAGS, flagged[shown], bulk),
        Cards("doubtful", "Other labels", ABOUT_OTHERS, others[shown], offline=offline),
    ]


def _flags(total: int, flags: dict[str, int], verdicts: Verdicts) -> Sentence:
    detail = "Those are the labels that are likeliest to be wrong."
    if verdicts.corrected:
        detail = "The model doubts those, or they are like examples that you corrected."
    if not any(flags.values()):
        detail = "No label stands out from the model's own mistakes, so look at the most doubtful."
    elif not verdicts.may_be_outcomes:
        detail += " Some will only be hard or ambiguous, so look before you change them."
    detail += " Errors that are consistent are learned, so the model cannot see them."
    counts = {"train": f"Flagged labels: {flags['train']:,} of {total:,}"}
    counts |= {name: f"{count:,} in the {name} split" for name, count in [*flags.items()][1:]}
    only = "&split={}" if len(flags) > 1 else ""
    links = {
        words: f"list=flagged{only.format(quote(name))}"
        for name, words in counts.items()
        if flags[name]
    }
    headline = ", and ".join(counts.values())
    return Sentence("finding", headline, detail, links or {counts["train"]: "list=doubtful"})


def _weakness(verdicts: Verdicts) -> list[Sentence]:
    accuracy = verdicts.accuracies["accuracy"] if verdicts.accuracies else 100
    if accuracy >= WEAK or verdicts.checked or not verdicts.train.flagged.any():
        return []
    headline = (
        f"The model disagrees with {100 - accuracy:.0f}% of the labels, and cannot tell which "
        "of the two is wrong. Clean labels may get as many flags, so review before you change any."
    )
    return [Sentence("caveat", headline)]


def _left(verdicts: Verdicts) -> list[Sentence]:
    train, corrected = verdicts.train, f"Corrected one by one: {verdicts.corrected:,}"
    if verdicts.checked:
        headline = (
            f"{corrected}; still wrong: {train.wrong_low:,} to {train.wrong_high:,}, with 90% "
            f"confidence, by a spot check of {verdicts.checked}"
        )
        if verdicts.unseen:
            headline += f". It is wider because {verdicts.unseen} were not checked one by one"
        return [Sentence("finding", headline, "The range assumes that your decisions are right.")]
    if verdicts.learned and train.flagged.any():
        expected = train.wrong_probability[train.flagged].sum()
        corrected += f"; the model expects about {expected:,.0f} more among the flags, and cannot "
        corrected += "count the others"
    learned = "The other labels are now ranked with your decisions in mind." * verdicts.learned
    return [Sentence("finding", corrected, learned)] if verdicts.corrected else []


def _misspelt(evidence: Evidence) -> list[Sentence]:
    if not evidence.verdicts.misspelt:
        return []
    still_open = set(evidence.table(open_to_review)["label"])
    pairs = [f"'{a}' for '{b}'" for a, b in evidence.verdicts.misspelt.items() if a in still_open]
    headline = f"Tiny classes that look misspelt, and are flagged: {', '.join(pairs[:MAX_NAMED])}"
    more = f", and {len(pairs) - MAX_NAMED:,} more" * (len(pairs) > MAX_NAMED)
    return [Sentence("finding", headline + more)] if pairs else []


def find(evidence: Evidence) -> Findings:
    verdicts = evidence.verdicts
    total = int(np.isfinite(verdicts.train.suspicion).sum())
    is_given_away = evidence.data and evidence.table(columns.telling)["is_code"].any()
    can_be_counted = not (is_given_away or probabilities.seem_trained_on(evidence))
    flags = {name: int(judged.flagged.sum()) for name, judged in verdicts.splits.items()}
    counts = {
        "flagged": flags["train"],
        "wrong_low": verdicts.train.wrong_low,
        "wrong_high": verdicts.train.wrong_high if can_be_counted or verdicts.checked else total,
        "test_flagged": flags.get("test"),
        "may_be_outcomes": verdicts.may_be_outcomes,
    }
    sentences = [_flags(total, flags, verdicts)] if verdicts.learned else []
    sentences += _misspelt(evidence) + _left(verdicts) + _weakness(verdicts)
    if verdicts.learned and verdicts.may_be_outcomes:
        sentences.append(OUTCOMES if verdicts.is_outcome else MAY_BE_OUTCOMES)
    return Findings(counts, sentences, cards(evidence))


CHECK = Check(
    "label_issues",
    ("audit",),
    find,
    of_training_split,
    watched={"flagged": "flagged labels"},
    dispersion=BY_A_FITTED_BAR,
)
OF_TEST_SPLIT = Check("test_label_issues", ("audit", "has_test_verdicts"), table=of_test_split)
OF_FURTHER_SPLITS = Check(
    "other_label_issues", ("audit", "has_further_verdicts"), table=of_further_splits
)
