"""Examples that are bad in themselves, against what is usual in their dataset. The worst first."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from forgetting.analysis.quality.usual import out_of_range, too_low
from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import BY_A_FITTED_BAR, Cards, Check, Findings, Sentence
from forgetting.data.dataset import load_inputs

Scores = Iterator[tuple[str, np.ndarray]]  # of a problem, for each usable example
LISTED = 0.5  # the least score in the table; above 1 it is flagged
CERTAIN = 10.0  # the score of what is no matter of degree
MOST_OFFLINE, MAX_NAMED = 500, 6
BLANK = 6  # of 255, between an image's darkest and lightest parts
CLIPPED = 0.01  # of a clip's samples
ADVICE = "Each is unusual for this data in the way that it says. Remove those that are of no use."


def _of_images(found: dict[str, np.ndarray], labels: np.ndarray) -> Scores:
    contrast, highlights = found["contrast"] + 1, found["highlights"] + 1
    blank = np.minimum(BLANK / contrast, np.median(contrast) / contrast / 4)
    yield "blank", blank
    yield "dark", too_low(highlights, labels, 2) * (blank <= 1)
    pale = too_low(260 - found["brightness"], labels, 3)
    faint = too_low(contrast / highlights, labels, 2)
    yield "washed-out", np.maximum(pale, faint) * (blank <= 1)
    width, height = found["width"], found["height"]
    tiny = too_low(np.sqrt(width * height), labels, 3)
    yield "tiny", tiny
    yield "blurry", too_low(found["sharpness"], labels, 2) * (blank <= 1) * (tiny <= 1)
    squareness = np.minimum(width / height, height / width)
    yield "odd shape", too_low(squareness, labels, 2)


def _of_sounds(found: dict[str, np.ndarray], labels: np.ndarray) -> Scores:
    silent = too_low(found["loudness"] + 1e-6, labels, 10)
    yield "silent", silent
    usual = np.median(found["clipping"])
    yield "clipped", found["clipping"] / max(CLIPPED, 5 * usual) * (silent <= 1)


def _of_texts(found: dict[str, np.ndarray], labels: np.ndarray) -> Scores:
    yield "empty", CERTAIN * (1 - found["has_content"])
    gibberish = too_low(1 / found["surprise"], labels, 1.5) * found["has_content"]
    yield "garbled", np.maximum(CERTAIN * found["is_miscoded"], gibberish)


def _of_cells(evidence: Evidence, usable: np.ndarray) -> Scores:
    assert evidence.data
    inputs, features = load_inputs(evidence.data), evidence.examples.features
    for index in range(inputs.shape[1]):
        column, name = features[index] if features else (str(index + 1),) * 2
        if name in (column, f"{column}: day"):  # a number or a date
            yield f"out of range: {column}", out_of_range(inputs[:, index][usable])


def _scores(evidence: Evidence, usable: np.ndarray) -> Scores:
    kind, labels = evidence.examples.kind, evidence.examples.labels[usable]
    if evidence.measures:
        found = {name: values[usable] for name, values in evidence.properties.items()}
        yield from {"image": _of_images, "audio": _of_sounds, "text": _of_texts}[kind](
            found, labels
        )
    if kind in ("table", "text"):
        yield from _of_cells(evidence, usable)


def table(evidence: Evidence) -> pd.DataFrame:
    """A row for each problem of an example."""
    examples = evidence.examples
    usable = np.flatnonzero(examples.usable)
    parts = [pd.DataFrame({"problem": "", "score": np.zeros(0)})]
    for problem, scores in _scores(evidence, usable):
        if (is_listed := scores >= LISTED).any():
            part = {"problem": problem, "score": scores[is_listed]}
            parts.append(pd.DataFrame(part, usable[is_listed]))
    if examples.kind == "text":  # those with no text at all were left out
        left_out = np.flatnonzero(~examples.usable & ~evidence.reviewed)
        empty = [position for position in left_out if not examples.items[position].strip()]
        parts.append(pd.DataFrame({"problem": "empty", "score": CERTAIN}, np.array(empty, int)))
    found = pd.concat(parts).sort_values("score", ascending=False, kind="stable")
    return evidence.rows.iloc[found.index][["split", "id", "name", "label"]].assign(
        problem=found["problem"].to_numpy(),
        score=found["score"].to_numpy(),
        flagged=(found["score"].to_numpy() > 1) & ~evidence.reviewed[found.index],
    )


def _with_values(evidence: Evidence, problems: pd.Series) -> pd.Series:
    """A card shows only a row's first cells, so the reason has the number that is out of range."""
    assert evidence.data
    inputs, features = load_inputs(evidence.data), evidence.examples.features
    indices = {f"out of range: {name}": index for index, (_, name) in enumerate(features)}
    described = [
        f"{problem} is {inputs[position, indices[problem]]:.7g}" if problem in indices else problem
        for position, problem in problems.items()
    ]
    return pd.Series(described, problems.index, object)


def find(evidence: Evidence) -> Findings:
    rows = evidence.table(table)
    rows = rows[rows["flagged"]]
    count, problems = rows.index.nunique(), rows["problem"].value_counts()
    if not count:
        return Findings({"low_quality": 0})
    named = [f"{problem} ({n:,})" for problem, n in problems.head(MAX_NAMED).items()]
    more = ["and others"] * (len(problems) > MAX_NAMED)
    counted = f"Examples of low quality: {count:,}"
    headline, links = f"{counted}; {', '.join(named + more)}", {counted: "list=quality"}
    shown = rows["problem"][evidence.examples.usable[rows.index]]
    detail = "Remove those that are of no use."
    if len(shown) < len(rows):
        detail = (
            "Those with no text at all are left out already, and tables/quality.csv names them."
        )
    sentence = Sentence("finding", headline, detail, links if len(shown) else {})
    reasons = _with_values(evidence, shown).groupby(level=0, sort=False).agg("; ".join)
    listed, bulk = reasons.to_frame("reason"), ("keep", "remove")
    cards = Cards("quality", "Low quality", ADVICE, listed, bulk, slice(MOST_OFFLINE))
    return Findings({"low_quality": count}, [sentence], [cards])


COUNTS = {"low_quality": "examples of low quality"}
CHECK = Check(
    "quality", ("data",), find, table, tuple(COUNTS), COUNTS, BY_A_FITTED_BAR, uses=("measures",)
)
