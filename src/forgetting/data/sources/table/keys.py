"""The columns that say, or may say, which rows belong together and when each was made."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from forgetting.core.errors import UserError, unknown
from forgetting.core.names import in_words
from forgetting.data.sources.listing import UNUSED, Key, key_of_groups
from forgetting.data.sources.table import values
from forgetting.data.sources.table.column import Column, find

_UNITS = (
    "patient|subject|subj|participant|person|speaker|user|customer|client|author|writer|session|"
    "recording|video|device|household|family|site|hospital|school|group"
)
_ID = rf"\b(id|uuid)$|^id\b|^({_UNITS})( ?(id|no|nr|num|number|code|name))?$"
_DATE = r"\b(timestamp|datetime|date)$"
_TIME = r"\b(time|year|month|week|day|period|step)$"
_YEAR_LAST = r"[0-3]?\d[0-3]\d(19|20)\d\d"
LEADING = 3  # columns, among which an id of another name is looked for


def _groups(column: Column, is_named: bool) -> Key:
    """`P1` is `p1`, and `2` is `2.0`. A row with a blank cell is a group of its own."""
    spellings, codes = column.distinct
    forms = (re.sub(r"^(\d+)\.0+$", r"\1", text).casefold() for text in spellings)
    same = key_of_groups(column.name, forms)
    names = [spellings[first] for first in np.unique(same.units, return_index=True)[1]]
    is_blank = np.array([text in values.MISSING for text in same.values])[same.units[codes]]
    units = np.where(is_blank, len(names) + np.arange(len(codes)), same.units[codes])
    return Key(column.name, units, values=names, is_named=is_named)


def _moments(column: Column) -> Key:
    """A row with a blank cell stays beside the row before it."""
    if column.kind == "number":
        times = pd.Series(column.numbers()[0])
    else:
        spellings, codes = column.distinct
        read = values.serial_dates if column.holds_serial_dates else values.dates
        times = pd.Series(read(spellings)[codes] if column.kind == "date" else column.texts)
        times = times.mask(times.isin([""]))
    units = pd.factorize(times.ffill().bfill(), sort=True)[0]
    return Key(column.name, units, is_time=True)


def _given_moments(column: Column) -> Key:
    sorts_as_text = all(re.match(r"\d{4}[-_ /]?[QW]?\d", cell) for cell in column.sample)
    if column.kind not in ("number", "date") and not (column.kind == "word" and sorts_as_text):
        raise UserError(f"columns.time: '{column.name}' must hold dates or numbers.")
    if all(re.fullmatch(_YEAR_LAST, cell) for cell in column.sample):
        raise UserError(
            f"columns.time: '{column.name}' ({column.sample[0]}) may hold dates with the year "
            "last, which do not sort as numbers. Save dates as 2024-12-31."
        )
    try:
        return _moments(column)
    except values.Ambiguous as error:
        raise UserError(
            f"columns.time: '{column.name}' ({error.args[1]}): {error.args[0]}."
        ) from None


def _noticed(column: Column, is_leading: bool) -> Key | None:
    name = in_words(column.name).strip()
    if column.kind == "date" or (column.kind == "number" and re.search(_DATE, name)):
        return _moments(column)
    if column.kind == "number" and re.search(_TIME, name):
        key = _moments(column)  # unless the rows follow it, it may be a duration or a car's year
        return key if (np.diff(key.units) >= 0).all() else None
    is_named = bool(re.search(_ID, name))
    if column.kind == "number" and (is_named or is_leading):
        is_whole = all(re.fullmatch(r"\d+(\.0+)?", cell) for cell in column.sample)
        return _groups(column, is_named) if is_whole else None
    return _groups(column, is_named) if column.kind == "word" else None


def _given(column: Column, role: str, label: list[Column]) -> Key:
    if column in label or column.kind in ("vector", "other") or column.holds_files:
        why = "the label" if column in label else "blank, or holds lists or files"
        raise UserError(f"Bad config: columns.{role}: '{column.name}' is {why}.")
    key = _groups(column, is_named=True) if role == "group" else _given_moments(column)
    return key._replace(is_given=True)


def keys_of(
    columns: list[Column], label: list[Column], setting: dict[str, Any], has_files: bool
) -> Iterator[Key]:
    """Those that the setting names, and unless it has a group all that could be.

    `label` includes the columns that copy it.
    """
    for role in ("group", "time"):
        if (name := setting.get(role)) and (column := find(columns, name)):
            yield _given(column, role, label)
        elif name not in (None, UNUSED) and not (role == "group" and has_files):  # or a pattern
            choices = [column.name for column in columns]
            raise UserError(f"Bad config: columns: {unknown('column', name, choices)}")
    for place, column in enumerate([] if "group" in setting else columns):
        with contextlib.suppress(values.Ambiguous):  # it is asked about if it is a feature
            if column not in label and (key := _noticed(column, place < LEADING)):
                yield key
