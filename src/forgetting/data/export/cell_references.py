"""References to a workbook's cells, after some rows of one sheet are deleted."""

import bisect
import re
from collections.abc import Iterable

_RANGE = re.compile(r"(\$?[A-Z]{0,3}\$?)(\d+)(?::(\$?[A-Z]{0,3}\$?)(\d+))?")
_COLUMN = r"\$?[A-Z]{1,3}"
_CELL = rf"{_COLUMN}\$?\d+"
# A string or a table's column, which is passed over; or a range, perhaps of another sheet.
_IN_FORMULA = re.compile(
    r'"(?:[^"]|"")*"|\[[^][]*](?![\w.]+!)|'
    r"(?<![\w.$])(?P<sheet>'(?:[^']|'')+'!|(?:\[\d+])?[\w.]+!)?"
    rf"(?P<range>{_CELL}(?::{_CELL})?|\$?\d+:\$?\d+|{_COLUMN}:{_COLUMN})(?![\w(!])"
)
LAST_ROW = 1_048_576


def _sheet_of(match: re.Match[str]) -> str:
    sheet = (match["sheet"] or "").removesuffix("!")
    return sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet


def ranges_in(formula: str) -> list[tuple[str, str]]:
    """Each with its sheet, which is empty for the formula's own."""
    return [(_sheet_of(m), m["range"]) for m in _IN_FORMULA.finditer(formula) if m["range"]]


class Deleted(Exception):
    """A formula needs a cell that is gone. The argument is that formula."""


class Deletion:
    def __init__(self, sheet: str, rows: Iterable[int]) -> None:
        self.sheet, self.rows = sheet, sorted(rows)

    def of_range(self, reference: str) -> str | None:
        """Such as B5 or $A$2:$C$9. None if all of its rows are gone."""
        if not (match := _RANGE.fullmatch(reference)):  # whole columns
            return reference
        first, last = int(match[2]), int(match[4] or match[2])
        first -= bisect.bisect_left(self.rows, first)
        last -= bisect.bisect_right(self.rows, last) if last < LAST_ROW else 0
        if last < first:
            return None
        return f"{match[1]}{first}:{match[3]}{last}" if match[4] else f"{match[1]}{first}"

    def of_ranges(self, references: str) -> str:
        return " ".join(filter(None, map(self.of_range, references.split())))

    def of_formula(self, formula: str, on_the_sheet: bool) -> str:
        def moved(match: re.Match[str]) -> str:
            sheet = _sheet_of(match)
            if not match["range"] or not (sheet == self.sheet if sheet else on_the_sheet):
                return match[0]
            if (reference := self.of_range(match["range"])) is None:
                raise Deleted(formula)
            return (match["sheet"] or "") + reference

        return _IN_FORMULA.sub(moved, formula)
