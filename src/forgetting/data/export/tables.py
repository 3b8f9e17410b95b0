"""Tables, with all their columns. Only the cells of changed labels differ from the source's."""

import csv
import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from forgetting.data.dataset import Examples
from forgetting.data.export import Changes
from forgetting.data.sources.table import columnar, delimited, files, sheets
from forgetting.data.sources.table.column import plain

Rows = Iterator[tuple[int, Any]]  # by the numbers that examples are named by; lists or dicts
Table = tuple[Callable[[], Rows], Callable[[Iterable[Any], Path], None]]  # read, and write


class _Line(list[str]):
    """A row's cells, and its text, in which only a cell that is set changes."""

    def __init__(self, cells: list[str], text: str, dialect: dict[str, Any]) -> None:
        super().__init__(cells)
        self.text, self.dialect = text, dialect

    def __setitem__(self, place: Any, value: Any) -> None:
        mark, is_bare = self.dialect["delimiter"], self.dialect["quoting"] == csv.QUOTE_NONE
        quoted = "" if is_bare else '(?:"(?:[^"]|"")*")?'
        cells = re.finditer(f" *({quoted}[^{mark}\\r\\n]*)[{mark}]?", self.text)
        start, end = next(itertools.islice(cells, place, None)).span(1)
        cell = str(value)
        if not is_bare and (self.text.startswith('"', start) or set(cell) & set(f'{mark}"\r\n')):
            cell = '"{}"'.format(cell.replace('"', '""'))
        self.text = self.text[:start] + cell + self.text[end:]


def _delimited(path: Path, encoding: str) -> Table:
    with files.open_text(path, encoding) as file:
        start = list(itertools.islice(file, delimited.SAMPLE_LINES))
    mark = "\ufeff" * start[0].startswith("\ufeff")
    dialect = delimited.dialect_of([start[0].removeprefix(mark), *start[1:]])

    def read() -> Rows:
        with files.open_text(path, encoding) as file:
            file.read(len(mark))
            lines, texts = itertools.tee(file)
            reader, done = csv.reader(lines, skipinitialspace=True, **dialect), 0
            for number, cells in enumerate(reader, start=1):
                text = "".join(itertools.islice(texts, reader.line_num - done))
                done = reader.line_num
                yield number, _Line(cells, text, dialect)

    def write(rows: Iterable[_Line], target: Path) -> None:
        with files.open_text(target, encoding, "wb") as file:
            file.write(mark)
            file.writelines(row.text for row in rows)

    return read, write


def _json(path: Path, encoding: str) -> Table:
    with files.open_text(path, encoding) as file:
        records, is_lines = sheets.json_records(file)

    def write(rows: Iterable[dict[str, Any]], target: Path) -> None:
        with files.open_text(target, "utf-8", "wb") as file:
            for document in rows if is_lines else [list(rows)]:
                file.write(json.dumps(document, ensure_ascii=False) + "\n")

    return lambda: iter(records.items()), write


def _workbook(path: Path, encoding: str) -> Table:
    import openpyxl

    with files.open_bytes(path) as file:
        book = openpyxl.load_workbook(io.BytesIO(file.read()), data_only=True)

    def shape(sheet: Any) -> tuple[int, int]:
        """Of its values. Formatting alone makes a sheet look larger."""
        filled = [cell for row in sheet.iter_rows() for cell in row if cell.value is not None]
        return max((c.row for c in filled), default=0), max((c.column for c in filled), default=0)

    sheet = book[sheets.main_sheet(path, {sheet.title: shape(sheet) for sheet in book.worksheets})]

    def write(rows: Iterable[list[Any]], target: Path) -> None:
        result = openpyxl.Workbook()
        page = result.worksheets[0]
        page.title = sheet.title
        for row in rows:
            page.append(row)
        for cell in itertools.chain.from_iterable(page.iter_rows()):
            if cell.data_type == "f":  # it was text, and must not become a formula
                cell.data_type = "s"
        with files.open_bytes(target, "wb") as file:
            result.save(buffer := io.BytesIO())
            file.write(buffer.getvalue())

    return lambda: enumerate(map(list, sheet.iter_rows(values_only=True)), start=1), write


def _columnar(path: Path, names: list[str]) -> Table:
    """Its rows here are only a place and the label's cells, so that no other is converted."""
    table = columnar.read_table(path)
    names = [name for name in table.column_names if plain(name) in map(plain, names)]

    def read() -> Rows:
        rows = enumerate(table.select(names).to_pylist())
        return ((index + 1, row | {None: index}) for index, row in rows)

    def write(rows: Iterable[dict[Any, Any]], target: Path) -> None:
        kept = list(rows)
        result = table.take(pa.array([row[None] for row in kept], pa.int64()))
        for name in names:
            place, field = table.column_names.index(name), table.field(name)
            result = result.set_column(
                place, field, pa.array([row[name] for row in kept], field.type)
            )
        columnar.write_like(path, result, target)

    return read, write


def _open(path: Path, encoding: str, label_columns: list[str]) -> Table:
    suffix = files.suffix(path)
    if suffix in files.COLUMNAR:
        return _columnar(path, label_columns)
    return {".json": _json, ".jsonl": _json, ".xlsx": _workbook}.get(suffix, _delimited)(
        path, encoding
    )


def write_tables(
    base: Path, encoding: str, examples: Examples, changes: Changes, output: Path
) -> list[str]:
    """Returns the files that it has written again."""

    def place(index: int) -> tuple[str, int]:
        file, _, row = examples.places[index].rpartition(", row ")
        return file, int(row)

    dropped = set(map(place, changes.dropped))
    donors = {place(index): place(donor) for index, donor in changes.donors.items()}
    keys, wanted = examples.label_cells, set(donors.values())
    labels: dict[tuple[str, int], list[Any]] = {}
    names = [key for cells in keys.values() for key in cells if isinstance(key, str)]
    for file in {file for file, _ in wanted}:
        for number, row in _open(base / file, encoding, names)[0]():
            if (file, number) in wanted:
                labels[file, number] = [row[key] for key in keys[file]]

    def changed(file: str, rows: Rows) -> Iterator[Any]:
        for number, row in rows:
            if donor := donors.get((file, number)):
                for key, value in zip(keys[file], labels[donor], strict=True):
                    row[key] = value
            if (file, number) not in dropped:
                yield row

    for file in keys:
        read, write = _open(base / file, encoding, names)
        target = output / files.writable_name(base, file)
        target.parent.mkdir(parents=True, exist_ok=True)
        write(changed(file, read()), target)
    return list(keys)
