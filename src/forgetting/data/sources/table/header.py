"""Where a table starts below its titles, and whether its first row names the columns."""

import collections
import re

from forgetting.data.sources.table.values import MISSING, NUMBER

Row = list[str]


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def first_row(rows: list[Row]) -> int:
    """Title rows come before it, and fill fewer cells than the rows of data do."""
    widths = [_filled(row) for row in rows]
    usual = collections.Counter(width for width in widths if width > 1).most_common(1)
    for index, row in enumerate(rows):
        # One name may be blank, as pandas leaves that of its index.
        if widths[index] > 1 and widths[index] + (not row[0].strip()) >= usual[0][0]:
            return index
    return 0


def is_footer(row: Row) -> bool:
    is_total = bool(re.fullmatch(r"(?i)(grand )?(totals?|sum):?", row[0]))
    return is_total or (_filled(row) == 1 and bool(row[0]))


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell))


def is_header(first: Row, rest: list[Row]) -> bool | None:
    """By how each of its cells fits the column below. None where the columns disagree."""
    if [cell for cell in first if cell] == [str(i) for i in range(_filled(first))] and first[2:]:
        return True  # as pandas numbers columns that have no names
    fits = stands_out = 0
    rest = [row for row in rest if row != first]  # joined files repeat their header
    for index, cell in enumerate(first):
        below = [row[index] for row in rest if row[index].lower() not in MISSING]
        if cell.lower() in MISSING or not below:
            continue
        are_numbers = sum(map(_is_number, below)) > 0.9 * len(below)
        if are_numbers and not _is_number(cell):
            return True
        if are_numbers or cell in below:
            fits += 1
        elif min(collections.Counter(below).values()) > 1:  # no other value is on its own
            stands_out += 1
    return None if fits and stands_out else not fits
