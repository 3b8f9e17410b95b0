"""Which column is the label, and which others are only copies of it."""

import re

import numpy as np

from forgetting.data.sources.table.column import Column, plain

_HINTS = "label|target|class|churn|attrition|outcome|result|default|fraud|status"
_SURE_LABELS = ("label", "labels", "target")
_USUAL_LABELS = ("intent", "species", "sentiment", "diagnosis", "churn", "survived", "outcome")
_OFTEN_FEATURES = ("class", "class_name", "category", "y")  # as a ticket's class is


def is_named_as_label(column: Column) -> bool:
    names = (*_SURE_LABELS, *_USUAL_LABELS, *_OFTEN_FEATURES)
    return column.holds_classes or plain(column.name) in names


def _unlikeliness(column: Column) -> tuple[bool, bool]:
    return not re.search(_HINTS, plain(column.name)), len(set(column.sample)) > 2


def candidates(free: list[Column], has_header: bool, has_items: bool) -> list[Column]:
    """One column, where that is certain. Otherwise those to ask about, the likeliest first."""
    names = {column: plain(column.name) for column in free}
    sure = [column for column in free if names[column] in _SURE_LABELS]
    named = [column for column in free if is_named_as_label(column) and column not in sure]
    if "x" in names.values():
        named = [column for column in named if names[column] != "y"]
    if len(sure) == 1 or (has_items and len(free) == 1):
        return sure or [*free]
    first, last = free[0], free[-1]
    if named := sure + named:
        is_rival = last.could_be_classes and (last.kind == "word" or len(set(last.sample)) == 2)
        is_in_doubt = names[named[0]] in _OFTEN_FEATURES and is_rival and not has_items
        return list(dict.fromkeys([last, *named])) if is_in_doubt else named
    possible = sorted((c for c in reversed(free) if c.could_be_classes), key=_unlikeliness)
    words = [column for column in free if column.kind == "word"]
    if has_header:  # the one column of words, at an end
        fits_last = words == [last]
        if words == [first] and first in possible and last not in possible:
            return words
    else:  # by custom the last column, unless the first would do as well
        fits_last = first not in possible or (last in words and first not in words)
    if last in possible and fits_last:
        return [last]
    if len(possible) > 1 or (has_items and possible):
        return possible
    return list(dict.fromkeys([*possible, *reversed(free)]))


def is_copy(column: Column, label: Column) -> bool:
    """Whether it is the label under other names, as a class's number beside its name."""
    if {column.kind, label.kind} - {"number", "word", "prose"}:
        return False
    if len(set(column.sample)) > 2 * len(set(label.sample)) + 2:  # spares a look at every cell
        return False
    (texts, codes), (classes, labels) = column.distinct, label.distinct
    pairs = len(np.unique(codes * len(classes) + labels))
    return len(texts) == len(classes) == pairs <= len(codes) / 5
