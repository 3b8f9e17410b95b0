"""JSON and JSON Lines. The text is cut and patched, so no number or key is spelled anew."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from forgetting.data.export import Edits, Key
from forgetting.data.sources.table import files, sheets

Patch = tuple[int, int, str]  # from where to where, and the new text
_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[\s,:\ufeff]*")


class _Member(NamedTuple):
    """Of an object or a list."""

    key: Key
    start: int  # of its key, if it has one
    value_start: int
    end: int


def _skip(text: str, position: int) -> int:
    return _BETWEEN.match(text, position).end()  # type: ignore[union-attr]


def _members(text: str, opening: int) -> list[_Member]:
    """Of the object or list that opens there."""
    found: list[_Member] = []
    end = opening + 1
    while text[start := _skip(text, end)] not in "]}":
        key, value_start = len(found), start
        if text[opening] == "{":
            key, end = _DECODER.raw_decode(text, start)
            value_start = _skip(text, end)
        end = _DECODER.raw_decode(text, value_start)[1]
        found.append(_Member(key, start, value_start, end))
    return found


def _cuts(members: list[_Member], gone: set[Key]) -> list[Patch]:
    """A member goes with the comma after it, or else the one before it."""
    last_kept = max((i for i, member in enumerate(members) if member.key not in gone), default=-1)
    cuts = [
        (member.start, members[index + 1].start, "")
        for index, member in enumerate(members[: max(last_kept, 0)])
        if member.key in gone
    ]
    if last_kept < len(members) - 1:
        start = members[last_kept].end if last_kept >= 0 else members[0].start
        cuts.append((start, members[-1].end, ""))
    return cuts


def _set(text: str, members: list[_Member], values: dict[Key, Any]) -> list[Patch]:
    return [
        (m.value_start, m.end, json.dumps(values[m.key], ensure_ascii=text.isascii()))
        for m in members
        if m.key in values
    ]


def _of_lines(text: str, edits: Edits) -> list[Patch]:
    patches, start = [], int(text.startswith("\ufeff"))
    for number, line in enumerate(text[start:].split("\n"), start=1):
        if number in edits.dropped:
            patches.append((start, start + len(line) + 1, ""))
        elif number in edits.cells:
            patches += _set(text, _members(text, _skip(text, start)), edits.cells[number])
        start += len(line) + 1
    return patches


def _of_records(text: str, opening: int, edits: Edits) -> list[Patch]:
    records = _members(text, opening)
    patches = _cuts(records, {number - 1 for number in edits.dropped})
    for number, values in edits.cells.items():
        patches += _set(text, _members(text, records[number - 1].start), values)
    return patches


def _of_columns(text: str, columns: list[_Member], index: list[Key], edits: Edits) -> list[Patch]:
    """Each column is a list, or an object whose keys are the `index`."""
    patches = []
    for column in columns:
        if text[column.value_start] in "[{":
            keys = range(len(index)) if text[column.value_start] == "[" else index
            cells = _members(text, column.value_start)
            values = {
                keys[n - 1]: row[column.key] for n, row in edits.cells.items() if column.key in row
            }
            patches += _cuts(cells, {keys[n - 1] for n in edits.dropped}) + _set(
                text, cells, values
            )
    return patches


def _patches(text: str, edits: Edits) -> list[Patch]:
    opening = _skip(text, 0)
    whole, end = _DECODER.raw_decode(text, opening)
    if text[end:].strip() or sheets.is_one_record(whole):
        return _of_lines(text, edits)
    if isinstance(whole, list):
        return _of_records(text, opening, edits)
    members = _members(text, opening)
    if (key := sheets.key_of_records(whole)) is not None:
        return _of_records(text, next(m.value_start for m in members if m.key == key), edits)
    return _of_columns(text, members, pd.DataFrame(whole, dtype=object).index.tolist(), edits)


def read(path: Path, encoding: str, rows: set[int], keys: list[Key]) -> dict[int, list[Any]]:
    with files.open_text(path, encoding) as file:
        records = sheets.json_records(file)
    return {number: [records[number].get(key) for key in keys] for number in rows}


def write(path: Path, encoding: str, edits: Edits, target: Path) -> None:
    with files.open_text(path, encoding) as file:
        text = file.read()
    with files.rewrite_text(path, encoding, target) as copy:
        done = 0
        for start, end, new in sorted(_patches(text, edits)):
            copy.write(text[done:start] + new)
            done = end
        copy.write(text[done:])
