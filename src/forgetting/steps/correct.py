"""Prepared examples and a review → the same examples with its decisions applied."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from forgetting.config.specs import Data
from forgetting.core import store
from forgetting.core.digests import file_digests
from forgetting.core.errors import UserError, unknown
from forgetting.data.dataset import Examples, Prepared, load_examples

COLUMNS = ("id", "name", "label", "corrected_label", "split", "decision", "data")
DECISIONS = ("relabel", "keep", "remove")
PROBLEMS_SHOWN = 10
Row = dict[str, str]


def content(file: str) -> str:
    path = Path(file).expanduser()
    if not path.is_file():
        raise UserError(f"Bad config: corrections: there is no file {file}.")
    return file_digests(path.parent, [path.name])[path.name]


def mark_of(spec: Data) -> str:
    """Ties a review to the data that it was made on. A spreadsheet takes it for no number."""
    return f"#{spec.survey.content[:8]}"


def _rows(path: Path) -> dict[int, Row]:
    """By their numbers in a spreadsheet, which may have saved the file again."""
    from forgetting.data.sources.table.column import plain  # slow to import
    from forgetting.data.sources.table.sheets import read_sheet

    sheet = read_sheet(path, {"header": True}, [])
    columns = {plain(column.name): column.texts for column in sheet.columns}
    if missing := [name for name in COLUMNS[:4] if name not in columns]:
        raise UserError(
            f"{path} needs the columns {', '.join(COLUMNS[:4])}; it lacks {missing[0]}."
        )
    return {
        number: {name: columns[name][index] if name in columns else "" for name in COLUMNS}
        for index, number in enumerate(sheet.rows.tolist())
    }


def _spellings(cell: str) -> list[str]:
    """An export puts an apostrophe before what a spreadsheet would run."""
    return [cell.removeprefix("'"), cell]


def _is_named(cell: str, name: str) -> bool:
    row = re.search(r", row \d+$", name)  # which stays when its file is renamed
    return name.strip() in _spellings(cell) or bool(row and cell.endswith(row[0]))


def _position(row: Row, examples: Examples, mark: str) -> int:
    splits = {
        "train": range(examples.num_train),
        "test": range(examples.num_train, len(examples.labels)),
    }
    if (split := row["split"].lower() or "train") not in splits:
        raise ValueError(unknown("split", split, splits))
    if not row["id"].isdecimal() or int(row["id"]) >= len(splits[split]):
        raise ValueError(f"the {split} split has no id '{row['id']}'")
    position = splits[split][int(row["id"])]
    name, label = examples.names[position], [*examples.classes, ""][examples.labels[position]]
    if not _is_named(row["name"], name) or label not in _spellings(row["label"]):
        raise ValueError(
            f"id {row['id']} is '{name}' with the label '{label}', not '{row['name']}' with "
            f"'{row['label']}'"
        )
    if row["data"] not in ("", mark) and name[-1:].isdigit():
        raise ValueError(
            f"the data has changed since the review, so '{name}' may be another example now. "
            "If none has moved, delete the column `data`"
        )
    if not label:
        raise ValueError(f"'{name}' is left out of the data, so only the data itself can mend it")
    return position


def _new_label(row: Row, old: int, classes: dict[str, int]) -> int:
    decision = row["decision"].lower() or "relabel"
    if decision not in DECISIONS:
        raise ValueError(unknown("decision", decision, DECISIONS))
    if decision == "remove":
        return -1
    found = [classes[name] for name in _spellings(row["corrected_label"]) if name in classes]
    if decision == "keep":
        if found[:1] not in ([], [old]):
            raise ValueError("it says keep, but has another corrected_label")
        return old
    if not found:
        raise ValueError(unknown("corrected_label", row["corrected_label"], classes))
    return found[0]


def apply(rows: dict[int, Row], examples: Examples, file: str, mark: str) -> Examples:
    classes = {name: number for number, name in enumerate(examples.classes)}
    decided: dict[int, int] = {}
    problems = []
    for number, row in rows.items():
        try:
            position = _position(row, examples, mark)
            label = _new_label(row, examples.labels[position], classes)
            if decided.setdefault(position, label) != label:
                raise ValueError("an earlier row decides otherwise for this example")
        except ValueError as error:
            problems.append(f"row {number}: {error}")
    if problems:
        first = f"{len(problems):,} rows of {file} do not fit the data, so none is applied:"
        raise UserError("\n  ".join([first, *problems[:PROBLEMS_SHOWN]]))
    labels = examples.labels.copy()
    labels[list(decided)] = list(decided.values())
    return replace(
        examples, labels=labels, given=examples.labels, reviewed=np.array(sorted(decided))
    )


def correct(spec: Data, data: Prepared, output: Path) -> None:
    assert spec.corrections
    if content(spec.corrections[0]) != spec.corrections[1]:
        raise UserError("The corrections changed while the workflow ran. Run it again.")
    file = spec.corrections[0]
    rows = _rows(Path(file).expanduser())
    store.save(output, vars(apply(rows, load_examples(data), file, mark_of(spec))))
