"""Text with separators. Every character stays, but for the rows and cells that are edited."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from forgetting.data.export import Edits, Key
from forgetting.data.sources.table import delimited, files

BYTE_ORDER_MARK = "\ufeff"


def _form(path: Path, encoding: str) -> tuple[str, dict[str, Any]]:
    """The byte order mark, if there is one, and the dialect."""
    with files.open_text(path, encoding) as file:
        first, *rest = itertools.islice(file, delimited.SAMPLE_LINES)
    mark = BYTE_ORDER_MARK if first.startswith(BYTE_ORDER_MARK) else ""
    return mark, delimited.dialect_of([first.removeprefix(mark), *rest])


def _rows(file: IO[str], dialect: dict[str, Any]) -> Iterator[tuple[int, list[str], str]]:
    """Each row's number, cells and text."""
    csv.field_size_limit(files.MAX_BYTES)
    lines, texts = itertools.tee(file)
    reader, done = csv.reader(lines, skipinitialspace=True, **dialect), 0
    for number, cells in enumerate(reader, start=1):
        yield number, cells, "".join(itertools.islice(texts, reader.line_num - done))
        done = reader.line_num


def _with_cell(text: str, position: Any, value: str, dialect: dict[str, Any]) -> str:
    separator, is_bare = dialect["delimiter"], dialect["quoting"] == csv.QUOTE_NONE
    quoted = "" if is_bare else '(?:"(?:[^"]|"")*")?'
    cells = re.finditer(f" *({quoted}[^{separator}\\r\\n]*)[{separator}]?", text)
    start, end = next(itertools.islice(cells, position, None)).span(1)
    if not is_bare and (text.startswith('"', start) or set(value) & set(f'{separator}"\r\n')):
        value = '"{}"'.format(value.replace('"', '""'))
    return text[:start] + value + text[end:]


def read(path: Path, encoding: str, rows: set[int], keys: list[Key]) -> dict[int, list[Any]]:
    mark, dialect = _form(path, encoding)
    with files.open_text(path, encoding) as file:
        file.read(len(mark))
        found = itertools.islice(_rows(file, dialect), max(rows))
        return {n: [cells[int(key)] for key in keys] for n, cells, _ in found if n in rows}


def write(path: Path, encoding: str, edits: Edits, target: Path) -> None:
    mark, dialect = _form(path, encoding)
    with (
        files.open_text(path, encoding) as source,
        files.rewrite_text(path, encoding, target) as copy,
    ):
        copy.write(source.read(len(mark)))
        for number, _, text in _rows(source, dialect):
            for position, value in edits.cells.get(number, {}).items():
                text = _with_cell(text, position, str(value), dialect)
            if number not in edits.dropped:
                copy.write(text)
