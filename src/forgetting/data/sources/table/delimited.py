"""Text with separators → rows of cells."""

import collections
import csv
import itertools
import re
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from forgetting.data.sources.table.files import MAX_BYTES
from forgetting.data.sources.table.header import first_row

ROWS = pa.list_(pa.string())
BLOCK = 1 << 24  # characters
SAMPLE_LINES = 500


def _agreement(lines: list[str], mark: str) -> tuple[float, bool]:
    """The share of rows that are as wide as the first; commas also occur inside cells.

    It also says whether all rows are, with none taken for a title.
    """
    rows = csv.reader(lines, delimiter=mark, skipinitialspace=True)
    filled = [row for row in rows if any(map(str.strip, row))]
    widths = [len(row) for row in filled[first_row(filled) :]]
    agreeing = sum(width == widths[0] > 1 for width in widths)
    return round(agreeing / max(1, len(widths)), 1), agreeing == len(filled)


def dialect_of(lines: list[str]) -> dict[str, Any]:
    agreements = {mark: _agreement(lines, mark) for mark in "\t;,|"}
    mark = max(agreements, key=agreements.__getitem__)
    if agreements[mark][0] < 0.5:
        widths = collections.Counter(len(line.split()) for line in lines if line.strip())
        mark = " " if widths and widths.most_common(1)[0][1] >= 0.9 * widths.total() else mark
    # A quote in a TSV file is often just a character of the text.
    is_bare = (
        mark == "\t"
        and len({line.count("\t") for line in lines if "\t" in line}) == 1
        and any(re.search(r'(^|\t)"(?!(?:[^"\t]|"")*"(\t|\r?$))', line) for line in lines)
    )
    return {"delimiter": mark, "quoting": csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL}


def read_rows(file: IO[str]) -> Iterator[pa.ListArray]:
    """A block of rows at a time. Blank lines are rows too, as in a spreadsheet."""
    csv.field_size_limit(MAX_BYTES)
    lines, done = file.readlines(BLOCK), 0
    lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]
    dialect = dialect_of(lines[:SAMPLE_LINES])
    while lines:
        if dialect["delimiter"] != " " and not any('"' in line for line in lines):
            # With no quote to heed, Arrow gives the same cells several times as fast.
            yield pc.split_pattern(pa.array(lines), dialect["delimiter"])
            done += len(lines)
        else:
            # A quoted cell may run on past the block.
            source = itertools.chain(lines, iter(file.readline, ""))
            reader, rows = csv.reader(source, strict=True, skipinitialspace=True, **dialect), []
            try:
                while reader.line_num < len(lines):
                    first_line = done + reader.line_num + 1
                    rows.append(next(reader))
            except csv.Error as error:
                raise ValueError(f"line {first_line}: {error}. Is a quote left open?") from error
            yield pa.array(rows, ROWS)
            done += reader.line_num
        lines = file.readlines(BLOCK)
