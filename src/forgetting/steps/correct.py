"""Prepared examples and a review → the same examples with its decisions applied."""

import collections
import contextlib
import logging
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from forgetting.config.specs import Data
from forgetting.core.digests import file_digests
from forgetting.core.errors import UserError, unknown
from forgetting.core.names import printable
from forgetting.data.dataset import load_examples, save_examples
from forgetting.data.examples import NO_LABEL, Examples, Review
from forgetting.data.sources import copies
from forgetting.steps.call import Call

log = logging.getLogger(__name__)
COLUMNS = ("id", "name", "label", "corrected_label", "split", "decision", "bulk", "data")
DECISIONS = ("relabel", "keep", "remove")
PROBLEMS_SHOWN = 10
SAVE_AGAIN = "If a spreadsheet saved it, save it again as 'CSV UTF-8'."
Row = dict[str, str]


class Decision(NamedTuple):
    label: int  # NO_LABEL removes the example
    is_bulk: bool


def content(file: str, setting: str = "corrections") -> str:
    path = Path(file).expanduser()
    if not path.is_file():
        raise UserError(f"Bad config: {setting}: there is no file {file}.")
    return file_digests(path.parent, [path.name])[path.name]


def mark_of(spec: Data) -> str:
    """Ties a review to the data that it was made on. A spreadsheet takes it for no number."""
    return f"#{spec.survey.content[:8]}"


def read_review(path: Path) -> dict[int, Row]:
    """The rows by their numbers in a spreadsheet. One that decides nothing is left out."""
    from forgetting.data.sources.table.column import plain  # slow to import
    from forgetting.data.sources.table.sheets import read_sheet

    sheet = read_sheet(path, {"header": True, "errors": "backslashreplace"}, [], may_be_empty=True)
    columns = {plain(c.name): c.texts for c in sheet.columns if plain(c.name) in COLUMNS}
    if not ({"id", "label"} <= columns.keys() and {"corrected_label", "decision"} & columns.keys()):
        raise UserError(
            "A review needs the columns id, label and either corrected_label or decision."
            + ("" if copies.is_copy(str(path)) else f" {path} lacks some. {SAVE_AGAIN}")
        )
    rows = {
        number: {name: columns[name][index] if name in columns else "" for name in COLUMNS}
        for index, number in enumerate(sheet.rows.tolist())
    }
    return {n: row for n, row in rows.items() if row["corrected_label"] or row["decision"]}


def _spellings(cell: str) -> list[str]:
    """An export puts an apostrophe before what a spreadsheet would run."""
    return [cell.removeprefix("'"), cell]


def _could_be(cell: str, text: str) -> bool:
    """Whether Excel could have made this cell of the text, by opening and saving a review."""
    in_its_encoding = text.encode("cp1252", "replace").decode(errors="backslashreplace")
    misread = text.encode(errors="replace").decode("cp1252", "replace")
    if {printable(text).strip(), in_its_encoding, misread} & {*_spellings(cell)}:
        return True
    if text.lower() in ("true", "false"):
        return cell.lower() == text.lower()
    with contextlib.suppress(ValueError):  # 007 becomes 7, and a long number 1.23457E+14
        rounding = 1e-5 if "E" in cell else 0
        return math.isclose(float(cell.replace(",", ".")), float(text), rel_tol=rounding)
    return False


def _is_named(cell: str, position: int, examples: Examples) -> bool:
    name = examples.names[position]
    # A row's number stays when its file is renamed.
    row = re.search(r", row \d+$", examples.table.places[position] if examples.table else name)
    return _could_be(cell, name) or bool(row and cell.endswith(row[0]))


def _ids_by_name(examples: Examples) -> dict[tuple[str, str], str]:
    """By split and name, but for names that recur or that may only count the examples."""
    ids = collections.defaultdict(list)
    for split in examples.splits:
        for number, name in enumerate(examples.names[examples.span(split)]):
            if not name[-1:].isdigit():
                ids[split, printable(name)].append(number)
    return {key: str(found[0]) for key, found in ids.items() if len(found) == 1}


def _position(row: Row, examples: Examples, mark: str) -> tuple[int, int]:
    """And the label that the reviewer saw, from before or after an earlier review."""
    if (split := row["split"].lower() or "train") not in examples.splits:
        raise ValueError(unknown("split", split, examples.splits))
    if not row["id"].isdecimal() or int(row["id"]) >= examples.splits[split]:
        raise ValueError(f"the {split} split has no id '{row['id']}'")
    position = examples.span(split).start + int(row["id"])
    name, given = examples.names[position], examples.given_labels[position]
    if given == NO_LABEL:
        raise ValueError(f"'{name}' is left out of the data, so only the data itself can mend it")
    labels = [label for label in (examples.labels[position], given) if label != NO_LABEL]
    seen = [label for label in labels if _could_be(row["label"], examples.classes[label])]
    if not seen or (row["name"] and not _is_named(row["name"], position, examples)):
        raise ValueError(
            f"id {row['id']} is '{name}' with the label '{examples.classes[labels[0]]}', not "
            f"'{row['name'] or name}' with '{row['label']}'"
        )
    if row["data"] not in ("", mark) and (name[-1:].isdigit() or not row["name"]):
        raise ValueError(
            f"the data has changed since the review, so '{name}' may be another example now. "
            "If none has moved, delete the column `data`"
        )
    return position, seen[0]


def classes_meant(cell: str, classes: dict[str, int]) -> list[int]:
    exact = [classes[name] for name in _spellings(cell) if name in classes]
    return exact[:1] or [number for name, number in classes.items() if _could_be(cell, name)]


def _new_label(row: Row, old: int, classes: dict[str, int]) -> int:
    decision, cell = row["decision"].lower() or "relabel", row["corrected_label"]
    if decision not in DECISIONS:
        raise ValueError(unknown("decision", decision, DECISIONS))
    if decision == "remove":
        return NO_LABEL
    found = classes_meant(cell, classes)
    if decision == "keep":
        if found and old not in found:
            raise ValueError("it says keep, but has another corrected_label")
        return old
    if not found:
        raise ValueError(unknown("corrected_label", cell, classes))
    if len(found) > 1:
        raise ValueError(f"'{cell}' could be any of {len(found)} classes; write out which")
    return found[0]


def decisions(
    rows: dict[int, Row], examples: Examples, file: str, mark: str
) -> dict[int, Decision]:
    """By position."""
    classes = {name: number for number, name in enumerate(examples.classes)}
    decided: dict[int, Decision] = {}
    problems = []
    has_changed = any(row["data"] not in ("", mark) for row in rows.values())
    ids = _ids_by_name(examples) if has_changed else {}  # a new file moves ids, but not names
    for number, row in rows.items():
        try:
            named = row["split"].lower() or "train", row["name"].removeprefix("'")
            position, seen = _position(row | {"id": ids.get(named, row["id"])}, examples, mark)
            is_bulk = row["bulk"].lower() not in ("", "no", "false", "0")
            decision = Decision(_new_label(row, seen, classes), is_bulk)
            if decided.get(position, decision).label != decision.label:
                raise ValueError("an earlier row decides otherwise for this example")
            decided[position] = decision
        except ValueError as error:
            problems.append(f"row {number}: {error}")
    if problems:
        first = f"{len(problems):,} rows of {file} do not fit the data, so none is applied:"
        if len(problems) == 1:
            first = f"A row of {file} does not fit the data, so none is applied:"
        advice = [SAVE_AGAIN] if any("\\x" in problem for problem in problems) else []
        raise UserError("\n  ".join([first, *problems[:PROBLEMS_SHOWN], *advice]))
    return decided


def with_decisions(examples: Examples, decided: dict[int, Decision]) -> Examples:
    labels, positions = examples.labels.copy(), np.array(list(decided), int)
    labels[positions] = [decision.label for decision in decided.values()]
    is_bulk = np.array([decision.is_bulk for decision in decided.values()], bool)
    earlier = np.setdiff1d(examples.review.in_bulk, positions) if examples.review else positions[:0]
    reviewed = np.union1d(np.flatnonzero(examples.reviewed), positions)
    review = Review(examples.given_labels, reviewed, np.union1d(earlier, positions[is_bulk]))
    return replace(examples, labels=labels, review=review)


def apply(rows: dict[int, Row], examples: Examples, file: str, mark: str) -> Examples:
    corrected = with_decisions(examples, decisions(rows, examples, file, mark))
    if not corrected.usable[corrected.span("train")].any():
        raise UserError(f"{file} removes every training example, so it is not applied.")
    return corrected


def correct(call: Call[Data]) -> None:
    assert call.spec.corrections
    file, planned = call.spec.corrections
    if content(file) != planned:
        raise UserError("The corrections changed while the workflow ran. Run it again.")
    rows, name = (
        read_review(Path(file).expanduser()),
        "the review" if copies.is_copy(file) else file,
    )
    examples = apply(rows, load_examples(call.data), name, mark_of(call.spec))
    if emptied := examples.emptied_classes(np.zeros(0, int)):
        examples.notes.append(f"The review leaves no training example of: {', '.join(emptied)}.")
        log.warning(examples.notes[-1])
    save_examples(call.output, examples)
