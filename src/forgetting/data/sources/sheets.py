"""CSV, TSV, xlsx and JSON Lines files → cells, as people really save them."""

import collections
import csv
import itertools
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.core.errors import UserError

MAX_BYTES = 10**9
_SAMPLE_ROWS = 50


def plain(name: object) -> str:
    """A column's name, whatever its case and spacing."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _header_row(rows: list[list[str]]) -> int:
    """Title rows come before it, and fill fewer cells than the rows of data do."""
    widths = [_filled(row) for row in rows]
    usual = collections.Counter(width for width in widths if width > 1).most_common(1)
    # One name may be blank, as pandas leaves that of its index.
    wide = (
        i
        for i, row in enumerate(rows)
        if widths[i] > 1 and widths[i] + (not row[0].strip()) >= usual[0][0]
    )
    return next(wide, 0)


def _delimited(path: Path) -> pd.DataFrame:
    csv.field_size_limit(MAX_BYTES)
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(itertools.islice(file, 10 * _SAMPLE_ROWS))
        samples = {mark: list(csv.reader(lines, delimiter=mark)) for mark in "\t;,|"}

        def agreement(mark: str) -> float:
            """The share of rows that are as wide as the header; commas also occur inside cells."""
            rows = [row for row in samples[mark] if _filled(row)]
            rows = rows[_header_row(rows) :]
            return round(sum(len(row) == len(rows[0]) > 1 for row in rows) / (len(rows) or 1), 1)

        mark = max(samples, key=agreement)
        file.seek(0)
        # A quote in a TSV file is often just a character of the text.
        bare = (
            mark == "\t"
            and len({line.count("\t") for line in lines if "\t" in line}) == 1
            and any(re.search(r'(^|\t)"(?!(?:[^"\t]|"")*"(\t|\r?$))', line) for line in lines)
        )
        reader = csv.reader(
            file,
            delimiter=mark,
            strict=True,
            skipinitialspace=True,
            quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL,
        )
        try:
            rows = list(reader)
        except csv.Error as error:
            raise UserError(
                f"{path}, line {reader.line_num}: {error}. Is a quote left open?"
            ) from error
    width = max(map(len, rows), default=0)
    return pd.DataFrame([row + [""] * (width - len(row)) for row in rows], dtype=object)


def _workbook(path: Path) -> pd.DataFrame:
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False)
    tables = {name: sheet for name, sheet in sheets.items() if min(sheet.shape) > 1}
    if len(tables) > 1:
        raise UserError(
            f"{path} has several sheets with tables ({', '.join(tables)}). Save the one to use as "
            "a file of its own."
        )
    return next(iter(tables.values()), pd.DataFrame())


def _json_lines(path: Path) -> pd.DataFrame:
    records = {}
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file):
            try:
                if line.strip():
                    records[number] = {
                        key: "" if value is None else str(value)
                        for key, value in json.loads(line).items()
                    }
            except (json.JSONDecodeError, AttributeError) as error:
                raise UserError(f"{path}, line {number + 1}: not a JSON object.") from error
    return pd.DataFrame(list(records.values()), index=list(records), dtype=object)


def read_sheet(path: Path) -> pd.DataFrame:
    """Text cells under their header, indexed by the row numbers that a spreadsheet shows."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(
            f"{path} is over {MAX_BYTES // 10**9} GB, the limit for a table. Save features as .npz."
        )
    suffix = path.suffix.lower()
    try:
        cells = {".xlsx": _workbook, ".jsonl": _json_lines}.get(suffix, _delimited)(path).fillna("")
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path} is not UTF-8 text. Save it as 'CSV UTF-8', or as .xlsx."
        ) from error
    except UserError:
        raise
    except Exception as error:  # a damaged workbook can raise nearly anything
        raise UserError(f"Cannot read {path}: {error}") from error
    cells.index += 1
    cells = cells.astype(object).map(str.strip)
    filled = cells != ""
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    if suffix != ".jsonl" and len(cells):
        header = _header_row(cells.head(_SAMPLE_ROWS).to_numpy().tolist())
        cells = cells.iloc[header + 1 :].set_axis(cells.iloc[header].tolist(), axis=1)
        cells = cells[(cells != cells.columns).any(axis=1)]  # joined files repeat their header
    if len(cells) < 2 or len(cells.columns) < 2:
        raise UserError(
            f"{path} needs a header, and rows of at least two columns, separated by commas, "
            "semicolons or tabs."
        )
    names = [plain(name) for name in cells.columns]
    if "" in names[1:]:
        column = names.index("", 1)
        row = cells.index[(cells.iloc[:, column] != "").argmax()]
        raise UserError(
            f"{path}, row {row}: a cell lies in a column with no name. Is a separator in the text "
            "not quoted?"
        )
    if repeated := [name for name, count in collections.Counter(names).items() if count > 1]:
        raise UserError(
            f"{path} has several columns named '{repeated[0]}'. Its first row must name each "
            "column once."
        )
    return cells.set_axis(names, axis=1)


def numbers(cells: pd.DataFrame) -> np.ndarray:
    """As floats, with NaN where a cell is no number. A comma may be the decimal mark."""
    values = np.empty(cells.shape, np.float32)
    for index, name in enumerate(cells.columns):
        try:
            values[:, index] = cells[name].to_numpy().astype(np.float64)
        except ValueError:
            values[:, index] = _spelled_numbers(name, cells[name])
    return values


def _spelled_numbers(name: str, column: pd.Series) -> pd.Series:
    text = column.str.lower().replace({"true": "1", "false": "0"}).str.replace("−", "-")
    text = text.str.replace(r"(?<=\d)[\s'’](?=\d{3})", "", regex=True)
    # Where a cell reads either way, as 1,234 does, the rest of its column decides.
    point = text.str.fullmatch(r"[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d+)?(e[+-]?\d+)?")
    comma = text.str.fullmatch(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d+)?(e[+-]?\d+)?")
    only_point, only_comma = (point & ~comma).any(), (comma & ~point).any()
    unclear = text[text.str.contains(",") & (point | comma)]
    if only_point == only_comma and len(unclear):
        raise UserError(
            f"Column '{name}', row {unclear.index[0][-1]}: is the comma in '{unclear.iloc[0]}' a "
            "decimal mark? Save the numbers with one kind of decimal mark and no thousands mark."
        )
    text = (
        text.str.replace(".", "").str.replace(",", ".") if only_comma else text.str.replace(",", "")
    )
    return pd.to_numeric(text.where(point | comma), errors="coerce")
