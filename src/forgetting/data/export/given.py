"""All the files that a dataset consists of, whether or not they are trained on."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from forgetting.config.specs import Data
from forgetting.core import home
from forgetting.core.digests import digest, file_digests
from forgetting.core.errors import UserError
from forgetting.data.sources import survey
from forgetting.data.sources.builtin import BUILTIN
from forgetting.data.sources.sidecars import sidecars
from forgetting.data.sources.table import files as tables


def _below(folder: Path, prefix: str, passed_over: set[Path]) -> Iterator[str]:
    """Hidden files count too. The name of an empty folder ends in a slash."""
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    if prefix and not entries:
        yield prefix
    for entry in entries:
        if entry.is_dir():
            inner = Path(entry.path)
            if inner.resolve() not in passed_over and not (inner / "pyvenv.cfg").exists():
                yield from _below(inner, f"{prefix}{entry.name}/", passed_over | {folder.resolve()})
        elif entry.is_file() or entry.is_symlink():
            yield prefix + entry.name


def named_files(base: Path, table: str, options: dict[str, Any]) -> Iterator[tuple[int, Any, str]]:
    """The row's number, the column and the file, for each cell that names one that exists."""
    from forgetting.data.sources.table import listing, sheets  # slow to import

    try:
        sheet = sheets.read_sheet(base / table, options, [])
    except UserError:  # a further table may be anything, and is then only copied
        return
    starts = listing.folders_of(table)
    for column in sheet.columns:
        if column.may_name_files or column.name == options.get("columns", {}).get("path"):
            for row, cell in zip(sheet.rows.tolist(), column.paths, strict=True):
                name = listing.locate(cell, base, starts)
                if name and not Path(name).is_absolute() and os.path.isfile(base / name):  # noqa: PTH113 (as in `locate`)
                    yield row, column, name


def named_by_rows(spec: Data) -> dict[tuple[str, int], list[str]]:
    """By table and row, in every split."""
    found: dict[tuple[str, int], list[str]] = {}
    if spec.survey.names_files:
        base = survey.base_folder(spec.source)
        for paths in tables.find(Path(spec.source).expanduser()).values():
            for table in (path.relative_to(base).as_posix() for path in paths):
                for row, _, name in named_files(base, table, spec.options):
                    found.setdefault((table, row), []).append(name)
    return found


def names(spec: Data, by_rows: dict[tuple[str, int], list[str]]) -> list[str]:
    """From the source's folder. Rows may name files outside it."""
    source, base = Path(spec.source).expanduser(), survey.base_folder(spec.source)
    ours = {home.results().resolve(), Path(".snakemake").resolve()}
    found = list(_below(source, "", ours)) if source.is_dir() else [source.name]
    named = {name for row in by_rows.values() for name in row} - set(found)
    beside = [
        os.path.normpath(Path(folder, entry.name))
        for folder in {Path(name).parent for name in named}
        for entry in os.scandir(base / folder)
        if entry.is_file()
    ]
    owned = (file for owner, files in sidecars(beside).items() if owner in named for file in files)
    return sorted({*found, *named, *owned})


def content(spec: Data) -> str:
    """A digest of all that an export copies."""
    if spec.source in BUILTIN:
        return spec.survey.content
    return digest(file_digests(survey.base_folder(spec.source), names(spec, named_by_rows(spec))))
