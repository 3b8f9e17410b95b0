"""The roles of a table's columns: as the settings say, or else where there is no doubt."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import yaml

from forgetting.core.errors import UserError, unknown
from forgetting.data.sources.table.column import Column, plain

_SURE_LABELS = ("label", "labels", "target")
_USUAL_LABELS = ("intent", "species", "sentiment", "diagnosis", "churn", "survived", "outcome")
_OFTEN_FEATURES = ("class", "class_name", "category", "y")  # as a ticket's class is
_USUAL_TEXTS = (
    "text",
    "sentence",
    "question",
    "review",
    "content",
    "message",
    "utterance",
    "query",
)
_ROW_NAMES = ("name", "id", "idx", "index", "", "unnamed:_0", "_index_level_0_")
SHOWN = 12


def listed(names: list[str]) -> str:
    more = f" and {len(names) - SHOWN} more" if len(names) > SHOWN else ""
    return ", ".join(f"'{name}'" for name in names[:SHOWN]) + more


@dataclass
class Questions:
    """What only the user can settle, gathered for one error that ends in the setting to paste."""

    setting: dict[str, Any]
    lines: list[str] = field(default_factory=list)

    def choose(self, role: str, among: list[Column]) -> Column:
        names = [column.name for column in among]
        self.lines.append(f"Which column is the {role}: {listed(names)}?")
        self.setting[role] = int(names[0]) if re.fullmatch(r"[1-9]\d*", names[0]) else names[0]
        return among[0]

    def ignore(self, question: str, cells: dict[str, str]) -> None:
        shown = ", ".join(f"'{name}' ({cell})" for name, cell in cells.items())
        self.lines.append(f"{question}, or ignore {shown}.")
        self.setting["ignore"] = [*self.setting.get("ignore", []), *cells]

    def ask(self) -> None:
        if self.lines:
            flow = yaml.safe_dump(
                self.setting,
                default_flow_style=True,
                allow_unicode=True,
                sort_keys=False,
                width=10**9,
            )
            paste = shlex.quote(f"columns={flow.strip()}")
            raise UserError("\n".join([*self.lines, f"Add this to --config, or amend it: {paste}"]))


@dataclass
class Roles:
    label: Column
    file: Column | None
    texts: list[Column]
    name: Column | None
    split: Column | None
    features: list[Column]


def _identifies_rows(column: Column) -> bool:
    """Row numbers and ids often follow the order of the classes, so they are never features."""
    name = plain(column.name)
    if name in _ROW_NAMES:
        return True
    if column.kind not in ("number", "word") or len(set(column.sample)) < 0.9 * len(column.sample):
        return False
    if re.search(r"[ _-](id|ID)$|[a-z](Id|ID)$", column.name):
        return True
    if column.kind == "word":  # codes
        has_digit = all(re.fullmatch(r"\S*\d\S*|[A-Z_]+", cell) for cell in column.sample)
        return has_digit and len(column.sample) >= 20
    if not all(cell.isdecimal() for cell in column.sample):
        return False
    values = column.numbers()[0]
    is_running = len(values) >= 20 and np.ptp(values) < len(values)
    return (name.endswith("id") or is_running) and len(np.unique(values)) == len(values)


def _is_named_as_label(column: Column) -> bool:
    names = (*_SURE_LABELS, *_USUAL_LABELS, *_OFTEN_FEATURES)
    return column.holds_classes or plain(column.name) in names


def _label_candidates(free: list[Column], has_header: bool, has_items: bool) -> list[Column]:
    """One column, where that is certain. Otherwise those to ask about, the likeliest first."""
    names = {column: plain(column.name) for column in free}
    sure = [column for column in free if names[column] in _SURE_LABELS]
    named = [column for column in free if _is_named_as_label(column) and column not in sure]
    if "x" in names.values():
        named = [column for column in named if names[column] != "y"]
    if len(sure) == 1 or (has_items and len(free) == 1):
        return sure or [*free]
    first, last = free[0], free[-1]
    if named := sure + named:
        is_rival = last.could_be_classes and (last.kind == "word" or len(set(last.sample)) == 2)
        is_in_doubt = names[named[0]] in _OFTEN_FEATURES and is_rival and not has_items
        return list(dict.fromkeys([last, *named])) if is_in_doubt else named
    possible = [column for column in reversed(free) if column.could_be_classes]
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


def _recodes(column: Column, label: Column) -> bool:
    """Whether it is the label under other names, as a class's number beside its name."""
    if (
        column.kind not in ("number", "word", "prose")
        or len(set(column.sample)) > 2 * len(set(label.sample)) + 2
    ):
        return False
    (texts, codes), (classes, labels) = column.distinct, label.distinct
    return (
        len(texts)
        == len(classes)
        == len(np.unique(codes * len(classes) + labels))
        <= len(codes) / 5
    )


def assign_roles(
    columns: list[Column], has_header: bool, questions: Questions, notes: list[str]
) -> Roles:
    by_name = {plain(column.name): column for column in columns}
    given: dict[str, list[Column]] = {}
    for role, names in questions.setting.items():
        for name in [names] if isinstance(names, str) else names:
            if plain(name) not in by_name:
                raise UserError(f"Bad config: columns: {unknown('column', plain(name), by_name)}")
            given.setdefault(role, []).append(by_name[plain(name)])
    free = [column for column in columns if not any(column in named for named in given.values())]

    def take(found: list[Column], note: str = "") -> list[Column]:
        free[:] = [column for column in free if column not in found]
        if note and (names := [column.name for column in found if column.name]):
            notes.append(note.format(listed(names)))
        return found

    def take_one(role: str, found: list[Column]) -> Column | None:
        found = given.get(role, found)
        if len(found) > 1:
            found = [questions.choose(role, found)]
        return next(iter(take(found)), None)

    split = take_one("split", [column for column in free if plain(column.name) == "split"])
    files = [] if "text" in given else [column for column in free if column.kind == "file"]
    file = take_one("path", [c for c in files if c.cells.type.num_fields] or files)
    others = [column for column in free if not _is_named_as_label(column)]
    ids = take(
        [c for c in others if _identifies_rows(c)],
        "These identify rows, and are not trained on: {}.",
    )
    unused = take([c for c in others if c in free and c.kind in ("file", "other")])
    texts = take(
        [
            c
            for c in others
            if c in free
            and (c.kind == "prose" or (c.kind == "word" and plain(c.name) in _USUAL_TEXTS))
        ]
    )
    if file or "text" in given:
        unused, texts = unused + texts, given.get("text", [])
    if "label" not in given and not free:
        raise UserError("No column of the table holds classes. Name one with columns.label.")
    label = take_one(
        "label",
        [] if "label" in given else _label_candidates(free, has_header, bool(file or texts)),
    )
    assert label
    if not (file or texts) and len(free) == 1 and free[0].kind == "word" and free[0].is_varied:
        texts = take(free[:])
    unused += take([column for column in free if file or column.kind in ("file", "other")])
    if label.kind != "other" and len(copies := [c for c in free if _recodes(c, label)]) < len(
        free + texts
    ):
        take(
            copies, "These copy the label, and would give it away, so they are not trained on: {}."
        )
    take(unused, "These columns are not used: {}.")
    if not (file or texts or free):
        raise UserError("The table has no column of files, texts or features.")
    name = next(iter(given.get("name", [])), None) or (
        file if file and not file.cells.type.num_fields else None
    )
    return Roles(
        label, file, texts, name or next((c for c in ids if c.kind != "other"), None), split, free
    )
