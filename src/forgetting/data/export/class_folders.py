"""Class folders. A relabelled file moves, and tables that list the files are kept true."""

import collections
import logging
import posixpath
import re
from pathlib import Path
from typing import Any

from forgetting.data.examples import Examples
from forgetting.data.export import Changes, Edits, given
from forgetting.data.export.tables import format_of
from forgetting.data.sources import folders
from forgetting.data.sources.sidecars import stem
from forgetting.data.sources.table import files as tables

log = logging.getLogger(__name__)
Moves = dict[str, str | None]  # by file, where it goes; None for nowhere
MAX_DOCUMENT_BYTES = 50_000_000


def moves(root: Path, files: list[str], examples: Examples, changes: Changes) -> Moves:
    names, depth = examples.names, folders.class_depth(root)
    found: Moves = dict.fromkeys(names[index] for index in changes.dropped)
    taken = {stem(file).casefold() for file in files}  # by stem, or it would get others' sidecars
    for index, donor in changes.donors.items():
        parts = names[index].split("/")
        parts[depth] = names[donor].split("/")[depth]
        start, suffix = posixpath.splitext("/".join(parts))
        while start.casefold() in taken:  # classes often number their files alike
            start += f"-{index}"
        taken.add(start.casefold())
        found[names[index]] = start + suffix
    return found


def _edits_of_listing(root: Path, table: str, options: dict[str, Any], moved: Moves) -> Edits:
    from forgetting.data.sources.table.sheets import read_sheet  # slow to import

    edits, depth = Edits(), folders.class_depth(root)
    named = list(given.named_files(root, table, options))
    if not any(name in moved for _, _, name in named):
        return edits
    sheet = read_sheet(root / table, options, [])
    index = {row: place for place, row in enumerate(sheet.rows.tolist())}
    classes = {row: name.split("/")[depth] for row, _, name in named if name.count("/") > depth}
    label_keys = [
        column.key
        for column in sheet.columns
        if column.kind in ("word", "number")
        for texts in [column.texts]
        if all(texts[index[row]] == label for row, label in classes.items())
    ]
    donors = {label: row for row, label in classes.items()}
    encoding = options.get("encoding", "utf-8")
    labels = format_of(root / table).read(root / table, encoding, {*donors.values()}, label_keys)
    for row, column, name in named:
        if (target := moved.get(name, name)) is None:
            edits.dropped.add(row)
        elif target != name:
            parts = len(re.split(r"[/\\]", str(column.cells[index[row]]).removeprefix("./")))
            start = "/".join(name.split("/")[:-parts])
            label = target.split("/")[depth]
            values = labels[donors[label]] if label in donors else [label] * len(label_keys)
            edits.cells[row] = dict(zip(label_keys, values, strict=True))
            edits.cells[row][column.key] = posixpath.relpath(target, start or ".")
    return edits


def edits_of_listings(
    root: Path, documents: list[str], options: dict[str, Any], moved: Moves
) -> dict[str, Edits]:
    """For each table that names a file that moves. Other documents that do are only reported."""
    edits, stale = {}, []
    names = collections.Counter(map(posixpath.basename, moved))
    for document in documents if moved else ():
        path = root / document
        found = (
            _edits_of_listing(root, document, options, moved) if tables.is_table(path) else Edits()
        )
        if found.dropped or found.cells:
            edits[document] = found
        elif path.is_file() and path.stat().st_size <= MAX_DOCUMENT_BYTES:
            words = re.findall(r"[^\s/\\\"',;<>|]+", path.read_text(errors="replace"))
            stale += [document] if names.keys() & words else []
    if stale:
        log.warning(
            "These name files that were moved or removed, and are copied as they are: %s.",
            ", ".join(stale[:10]),
        )
    return edits
