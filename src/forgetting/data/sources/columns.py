"""The roles of a table's columns: as the settings say, or else where only one column fits."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from forgetting.core.errors import UserError, unknown
from forgetting.data.sources.listing import AUDIO_SUFFIXES, IMAGE_SUFFIXES
from forgetting.data.sources.sheets import plain

_USUAL_NAMES = {
    "label": "label labels class category target intent class_name species sentiment diagnosis",
    "text": "text sentence question review content message utterance query",
    "split": "split",
}
_ROW_NAMES = ("name", "id", "index", "", "unnamed:_0")
_NUMBER = r"(?i)[-+−\d.,\s'’]+(e[+-]?\d+)?|true|false"
_SAMPLE = 200


@dataclass
class Roles:
    label: str
    path: str | None
    text: str | None
    name: str | None
    split: str | None
    features: list[str]


def _identifies_rows(name: str, column: pd.Series) -> bool:
    """Row numbers and ids often follow the order of the classes, so they are never features."""
    if name in _ROW_NAMES:
        return True
    is_whole = column.iloc[:_SAMPLE].str.fullmatch(r"\d{1,15}").all()
    if not (is_whole or name.endswith("_id")) or not column.is_unique:
        return False
    values = pd.to_numeric(column, errors="coerce")
    return name.endswith("id") or (len(column) >= 20 and values.max() - values.min() < len(column))


def _unclear(role: str, among: list[str]) -> UserError:
    return UserError(
        f"Which column is the {role}: {', '.join(among[:12])}? The first row must name the "
        f"columns. Choose one with --config 'columns={{{role}: NAME}}'."
    )


class _Chooser:
    def __init__(self, cells: pd.DataFrame, settings: dict[str, Any], notes: list[str]) -> None:
        self.cells, self.notes = cells, notes
        self.sample = cells.iloc[:: max(1, len(cells) // _SAMPLE)]
        self.given = {role: plain(name) for role, name in settings.items() if role != "ignore"}
        named = [*self.given.values(), *map(plain, settings.get("ignore", []))]
        for name in named:
            if name not in cells:
                raise UserError(f"Bad config: columns: {unknown('column', name, cells.columns)}")
        self.free = [name for name in cells if name not in named]

    def take(self, role: str, candidates: list[str]) -> str | None:
        if role in self.given:
            return self.given[role]
        fitting = [n for n in self.free if n in _USUAL_NAMES.get(role, "").split()] or candidates
        if len(fitting) > 1:
            raise _unclear(role, fitting)
        self.free = [name for name in self.free if name not in fitting]
        return next(iter(fitting), None)

    def mostly(self, test: Callable[[pd.Series], pd.Series]) -> list[str]:
        filled = {name: self.sample[name][self.sample[name] != ""] for name in self.free}
        return [name for name, cells in filled.items() if 2 * test(cells).sum() > len(cells)]

    def of_words(self) -> list[str]:
        return self.mostly(lambda cells: ~cells.str.fullmatch(_NUMBER))

    def label(self, has_item: bool) -> str:
        if (label := self.take("label", [])) is not None:
            return label
        # Among features, words in the middle are more likely a category than the label.
        at_an_end = set(self.free[:1] + self.free[-1:]) if len(self.free) > 2 else set()
        words = [name for name in self.of_words() if name in at_an_end]
        called_y = ["y"] if "y" in self.free and "x" not in self.free else []
        label = self.take("label", self.free if has_item else called_y or words)
        if label is None:
            raise _unclear("label", self.free or list(self.cells.columns))
        has_decimals = any(re.fullmatch(r"_?\d+[.,]\d+", name) for name in self.cells)
        if has_decimals or label in map(plain, self.cells[label].unique()):
            raise UserError(
                f"The first row must name the columns, but '{label}' looks like a label. Add a "
                "header, or if it is one, name the label with columns.label."
            )
        self.notes.append(
            f"The column '{label}' is taken as the label; columns.label changes that."
        )
        return label


def assign_roles(cells: pd.DataFrame, settings: dict[str, Any], notes: list[str]) -> Roles:
    if all(name.replace(".", "").lstrip("_").isdigit() for name in cells.columns):
        raise UserError("The first row must name the columns; it holds only numbers.")
    chooser, suffixes = _Chooser(cells, settings, notes), tuple(IMAGE_SUFFIXES | AUDIO_SUFFIXES)
    split = chooser.take("split", [])
    files = chooser.mostly(lambda cells: cells.str.lower().str.endswith(suffixes))
    path = None if "text" in chooser.given else chooser.take("path", files)
    text = None if path else chooser.take("text", [])
    identifiers = [name for name in chooser.free if _identifies_rows(name, cells[name])]
    chooser.free = [name for name in chooser.free if name not in identifiers]
    notes += [f"The column '{n}' identifies rows, and is not trained on." for n in identifiers if n]
    label = chooser.label(has_item=bool(path or text))
    if not path and not text and len(chooser.free) == 1:
        text = chooser.take("text", chooser.of_words())

    if path or text:
        if chooser.free:
            notes.append(f"These columns are not used: {', '.join(chooser.free)}.")
    elif words := chooser.of_words():
        raise UserError(
            f"The column '{words[0]}' is not numeric. Leave it out with --config "
            f"'columns={{ignore: [{words[0]}]}}', or name it as columns.text or columns.path."
        )
    elif not chooser.free:
        raise UserError("The table has no column of paths, texts or features.")
    name = chooser.given.get("name", path or next(iter(identifiers), None))
    return Roles(label, path, text, name, split, chooser.free)
