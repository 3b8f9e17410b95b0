"""Which of a workbook's formulas depend on edited cells, so that their stored values are stale."""

import collections
import re
from typing import NamedTuple

from openpyxl.utils import range_boundaries

from forgetting.data.export.cell_references import LAST_ROW, ranges_in


class Formula(NamedTuple):
    sheet: str
    row: int
    column: int
    text: str


class _Edited:
    def __init__(self) -> None:
        self.columns: dict[str, dict[int, set[int]]] = collections.defaultdict(dict)  # by row

    def add(self, sheet: str, row: int, columns: set[int]) -> None:
        self.columns[sheet].setdefault(row, set()).update(columns)

    def touches(self, sheet: str, reference: str) -> bool:
        left, top, right, bottom = range_boundaries(reference.replace("$", ""))
        rows, span = self.columns[sheet], range(top or 1, (bottom or LAST_ROW) + 1)
        inside = (
            row for row in (span if len(span) < len(rows) else rows) if row in span and row in rows
        )
        return any(not c or (left or 1) <= c <= (right or c) for row in inside for c in rows[row])


def stale(
    formulas: list[Formula], names: dict[str, str], sheet: str, cells: dict[int, set[int]]
) -> set[Formula]:
    """`cells` are the edited columns of each row of the sheet, with 0 for all of a row."""
    edited = _Edited()
    found: set[Formula] = set()
    for row, columns in cells.items():
        edited.add(sheet, row, columns)

    def is_stale(formula: Formula) -> bool:
        text = re.sub(r"[\w.]+", lambda word: names.get(word[0], word[0]), formula.text)
        if "[" in text and (
            "#This Row" not in text or formula.row in edited.columns[formula.sheet]
        ):
            return True  # it names a table's columns, which are not followed
        return any(edited.touches(name or formula.sheet, span) for name, span in ranges_in(text))

    before = -1
    while len(found) > before:  # a formula may use another's result
        before = len(found)
        for formula in formulas:
            if formula not in found and is_stale(formula):
                found.add(formula)
                edited.add(formula.sheet, formula.row, {formula.column})
    return found
