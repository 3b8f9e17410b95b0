"""A table's file, in any format → its columns."""

import collections
import contextlib
import json
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forgetting.core.errors import UserError
from forgetting.data.sources.listing import check_size
from forgetting.data.sources.table import columnar, delimited, files, header
from forgetting.data.sources.table.column import Column

HEADER_SAMPLE = 2000  # rows


@dataclass
class Sheet:
    columns: list[Column]
    rows: np.ndarray  # the numbers that a spreadsheet shows
    has_header: bool = True
    spilled: set[int] = field(default_factory=set)  # rows with a cell beyond the named columns


def _too_large(path: Path) -> UserError:
    limit = files.MAX_BYTES // 10**9
    return UserError(f"{path} is over {limit} GB, the limit for a table. Save it as Parquet.")


def _grid(path: Path, blocks: Iterable[pa.ListArray]) -> list[pa.ChunkedArray]:
    """Rows of any length → columns of trimmed cells."""
    chunks: list[list[pa.Array]] = []
    count = size = 0
    for block in blocks:
        cells = pc.utf8_trim_whitespace(block.flatten())
        offsets = block.offsets.to_numpy()
        starts, widths = offsets[:-1], np.diff(offsets)
        size += cells.nbytes - 3 * len(cells)  # a cell has four bytes here, and a mark in the file
        check_size(count + len(block))
        if size > files.MAX_BYTES:
            raise _too_large(path)
        # Past its usual width, a few columns are enough to show that a row has spilled.
        width = min(widths.max(initial=0), 2 * int(np.median(widths)) + 10)
        chunks += [[pa.repeat("", count)] for _ in range(width - len(chunks))]
        for index, column in enumerate(chunks):
            column.append(cells.take(pa.array(starts + index, mask=widths <= index)).fill_null(""))
        count += len(block)
    return [pa.chunked_array(column) for column in chunks]


def _rows_like(grid: list[pa.ChunkedArray], row: list[str]) -> np.ndarray:
    found = np.flatnonzero(pc.equal(grid[0], row[0]).to_numpy())
    for column, cell in zip(grid[1:], row[1:], strict=True):
        if len(found):
            found = found[pc.equal(column.take(found), cell).to_numpy()]
    return found


def _without(cells: pa.ChunkedArray, keep: np.ndarray) -> pa.ChunkedArray:
    first = int(keep.argmax())
    return cells[first:] if keep[first:].all() else cells.filter(keep)  # a slice is no copy


def _from_grid(
    path: Path, grid: list[pa.ChunkedArray], has_header: bool | None, notes: list[str]
) -> Sheet:
    positions = [i for i, column in enumerate(grid) if pc.any(pc.not_equal(column, "")).as_py()]
    grid[:] = [grid[position] for position in positions]
    if len(grid) < 2:
        return Sheet([], np.zeros(0, int))
    keep = np.ones(len(grid[0]), bool)
    keep[_rows_like(grid, [""] * len(grid))] = False
    filled = np.flatnonzero(keep)
    # The first rows, and then some from all over: a file may be sorted by its label.
    wanted = max(100, HEADER_SAMPLE // max(1, len(grid) // 20))
    sampled = np.union1d(filled[:50], filled[:: max(1, len(filled) // wanted)])
    sample = [list(row) for row in zip(*(c.take(sampled).to_pylist() for c in grid), strict=True)]
    start = header.first_row(sample[:50])
    if has_header is None:
        has_header = header.is_header(sample[start], sample[start + 1 :])
    if has_header is None:
        raise UserError(
            f"Does row {sampled[start] + 1} of {path} name the columns "
            f"({', '.join(sample[start][:5])})? Say so with --config header=true, or header=false."
        )
    while not has_header and start and sum(map(bool, sample[start - 1])) > len(grid) / 2:
        start -= 1  # a row of data with a blank, and no title
    keep[: sampled[start]] = False
    if start:
        notes.append(f"{path.name}: the {sampled[start]} rows above the table are not used.")
    last = [column[filled[-1]].as_py() for column in grid]
    if header.is_footer(last):
        keep[filled[-1]] = False
        notes.append(f"{path.name}: row {filled[-1] + 1}, below the table, is not used.")
    names = [str(number) for number in range(1, len(grid) + 1)]
    if has_header:
        names = sample[start]
        keep[_rows_like(grid, names)] = False  # joined files repeat their header
    else:
        notes.append(f"{path.name} has no header, so its columns are named 1, 2 and so on.")
        usual = np.median([max(i for i, cell in enumerate(row) if cell) for row in sample])
        is_rare = [np.mean([bool(row[i]) for row in sample]) < 0.05 for i in range(len(grid))]
        names = ["" if i > usual and is_rare[i] else name for i, name in enumerate(names)]
    sheet = Sheet([], np.flatnonzero(keep) + 1, has_header)
    for index, name in enumerate(names):
        cells = _without(grid.pop(0), keep)
        if name or not index:
            sheet.columns.append(Column(name, cells, position=positions[index]))
        else:
            sheet.spilled.update(sheet.rows[pc.not_equal(cells, "").to_numpy()].tolist())
    return sheet


def read_workbook(path: Path) -> dict[str, pd.DataFrame]:
    # openpyxl warns of what it would lose if it wrote the workbook, which it never does.
    with files.open_bytes(path) as file, warnings.catch_warnings(action="ignore"):
        return pd.read_excel(file, sheet_name=None, header=None, dtype=str, keep_default_na=False)


def main_sheet(path: Path, sheets: dict[str, pd.DataFrame]) -> str:
    """Of a workbook. Others may describe the data, if they have a tenth of its cells at most."""
    sizes = {name: sheet.size for name, sheet in sheets.items() if min(sheet.shape) > 1}
    main = max(sheets, key=lambda name: sizes.get(name, 0))
    if any(10 * size > sizes[main] for name, size in sizes.items() if name != main):
        raise UserError(
            f"{path} has several sheets with tables ({', '.join(sizes)}). Save the one to use as "
            "a file of its own."
        )
    return main


def _workbook(path: Path, notes: list[str]) -> Iterator[pa.ListArray]:
    name = main_sheet(path, sheets := read_workbook(path))
    if sum(not sheet.empty for sheet in sheets.values()) > 1:
        notes.append(f"Of {path.name}, only the sheet '{name}' is used.")
    if not sheets[name].empty:
        yield pa.array(sheets[name].fillna("").to_numpy().tolist(), delimited.ROWS)


def key_of_records(document: dict[str, Any]) -> str | None:
    """Where an object holds its one list of records, if it does."""
    keys = [key for key, part in document.items() if isinstance(part, list) and part]
    of_records = [key for key in keys if isinstance(document[key][0], dict)]
    lengths = [len(document[key]) for key in keys]  # lists of one length are columns
    is_one = len(of_records) == 1 and lengths.count(len(document[of_records[0]])) == 1
    return of_records[0] if is_one else None


def is_one_record(document: Any) -> bool:
    """As a file of JSON Lines with one line is."""
    return isinstance(document, dict) and not any(
        isinstance(p, list | dict) for p in document.values()
    )


def json_records(file: IO[str]) -> dict[int, Any]:
    """By line, or by place in the file's one list."""
    text = file.read(files.MAX_BYTES + 1).removeprefix("\ufeff")
    with contextlib.suppress(json.JSONDecodeError):  # several lines are no single document
        if not is_one_record(whole := json.loads(text)):
            if isinstance(whole, dict):
                key = key_of_records(whole)
                whole = (
                    pd.DataFrame(whole, dtype=object).to_dict("records")
                    if key is None
                    else whole[key]
                )
            return dict(enumerate(whole, start=1))
    records = {}
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            if line.strip():
                records[number] = json.loads(line)
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number} is not a JSON object") from error
    return records


def _from_json(file: IO[str]) -> Sheet:
    records = json_records(file)
    if strange := [number for number, record in records.items() if not isinstance(record, dict)]:
        raise ValueError(f"row {strange[0]} is not a JSON object")
    columns = []
    for name in dict.fromkeys(key for record in records.values() for key in record):
        cells = [record.get(name) for record in records.values()]
        with contextlib.suppress(
            pa.ArrowException, OverflowError
        ):  # of several types: then they are text
            if any(isinstance(cell, list | dict) for cell in cells):
                columns.append(Column(name, pa.chunked_array([cells])))
                continue
        texts = ["" if cell is None else str(cell) for cell in cells]
        columns.append(Column(name, pa.chunked_array([texts], pa.string())))
    return Sheet(columns, np.array(list(records)))


def _read(path: Path, options: dict[str, Any], notes: list[str]) -> Sheet:
    suffix = files.suffix(path)
    if suffix in files.COLUMNAR:
        columns = columnar.read(path)
        return Sheet(columns, np.arange(len(columns[0].cells)) + 1)
    if path.stat().st_size > files.MAX_BYTES:
        raise _too_large(path)
    if suffix == ".xlsx":
        return _from_grid(path, _grid(path, _workbook(path, notes)), options.get("header"), notes)
    encoding = options.get("encoding", "utf-8")
    with files.open_text(path, encoding, options.get("errors")) as file:
        if suffix in (".json", ".jsonl"):
            return _from_json(file)
        grid = _grid(path, delimited.read_rows(file))
    return _from_grid(path, grid, options.get("header"), notes)


def read_sheet(
    path: Path, options: dict[str, Any], notes: list[str], may_be_empty: bool = False
) -> Sheet:
    try:
        sheet = _read(path, options, notes)
    except UnicodeError as error:
        raise UserError(
            f"{path} is not {options.get('encoding', 'UTF-8')} text. Name its encoding, such as "
            "--config encoding=cp1252 for a file from Excel on Windows, or encoding=utf-16."
        ) from error
    except UserError:
        raise
    except Exception as error:  # a damaged archive or workbook can raise nearly anything
        raise UserError(f"Cannot read {path}: {error}") from error
    if not (len(sheet.rows) or may_be_empty) or len(sheet.columns) < 2:
        raise UserError(
            f"{path} needs rows of at least two columns, separated by commas, semicolons, tabs, "
            "bars or spaces."
        )
    names = collections.Counter(column.name for column in sheet.columns)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise UserError(
            f"{path} has several columns named {', '.join(repeated[:10])}. Name each column once."
        )
    return sheet
