"""Tables in any format. One that a review does not touch is copied."""

import collections
from pathlib import Path
from types import ModuleType

from forgetting.data.examples import Table
from forgetting.data.export import Changes, Edits
from forgetting.data.sources.table import files


def format_of(path: Path) -> ModuleType:
    """A module that can `read` cells, and `write` the table with edits. Each is slow to import."""
    suffix = files.suffix(path)
    if suffix in files.COLUMNAR:
        from forgetting.data.export import columnar as module
    elif suffix == ".xlsx":
        from forgetting.data.export import workbook as module  # type: ignore[no-redef]
    elif suffix in (".json", ".jsonl"):
        from forgetting.data.export import json_text as module  # type: ignore[no-redef]
    else:
        from forgetting.data.export import delimited as module  # type: ignore[no-redef]
    return module


def edits_of(base: Path, encoding: str, rows: Table, changes: Changes) -> dict[str, Edits]:
    """By the table's name. A copy of the label, such as its number, changes with it."""
    edits: dict[str, Edits] = collections.defaultdict(Edits)
    for table, row in map(rows.place, changes.dropped):
        edits[table].dropped.add(row)
    donors: dict[str, set[int]] = collections.defaultdict(set)
    for table, row in map(rows.place, changes.donors.values()):
        donors[table].add(row)
    labels = {
        table: format_of(base / table).read(
            base / table, encoding, numbers, rows.label_cells[table]
        )
        for table, numbers in donors.items()
    }
    for index, donor in changes.donors.items():
        (table, row), (donors_table, donors_row) = rows.place(index), rows.place(donor)
        cells = zip(rows.label_cells[table], labels[donors_table][donors_row], strict=True)
        edits[table].cells[row] = dict(cells)
    return dict(edits)
