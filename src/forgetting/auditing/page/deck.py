"""Examples as the page's scripts take them: entries of lists, and the cards that show them.

Names and labels are spelled as in an exported review, where none can pass for a formula.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from forgetting.auditing.evidence import Evidence
from forgetting.auditing.neighbours import SHOWN
from forgetting.auditing.page.cells import Cells
from forgetting.auditing.page.comparing import Comparer
from forgetting.auditing.page.media import Media
from forgetting.config.specs import Data
from forgetting.core import csv
from forgetting.core.names import printable
from forgetting.data.dataset import load_inputs
from forgetting.data.examples import BETWEEN_TEXTS, NO_LABEL
from forgetting.steps.correct import Decision

MAX_CELLS = 100
Card = dict[str, Any]


def as_cells(labels: Iterable[str]) -> list[str]:
    codes, names = pd.factorize(np.asarray(labels, object))
    return np.array([*map(csv.safe, names)], object)[codes].tolist()


class Deck:
    def __init__(self, evidence: Evidence, source: Data | None) -> None:
        self.evidence, self.rows = evidence, evidence.rows
        self.kind, self.media, self.cells = "", None, None
        if source and evidence.data:
            self.examples = examples = evidence.examples
            self.classes = [*map(printable, examples.classes)]
            self.kind = examples.kind
            self.rows = self.rows.assign(label=examples.label_names(examples.given_labels))
            if self.kind in ("image", "audio"):
                self.media = Media(source, evidence.data, examples)
            else:
                self.cells = Cells(source, examples, load_inputs(evidence.data))

    def keys(self, positions: Any) -> list[str]:
        splits, ids = (self.rows[name].iloc[positions].tolist() for name in ("split", "id"))
        return [f"{split}:{number}" for split, number in zip(splits, ids, strict=True)]

    def entries(self, rows: pd.DataFrame) -> dict[str, list[Any]]:
        """By column, which is far shorter."""
        found = {"key": self.keys(rows.index)}
        found["name"] = [*map(csv.safe, self.rows["name"].iloc[rows.index].tolist())]
        found["label"] = as_cells(self.rows["label"].iloc[rows.index])
        for name, values in rows.items():
            if name == "suggested_label":
                found[name] = as_cells(values)
            elif values.dtype.kind == "f":
                found[name] = values.astype(float).fillna(0).round(6).tolist()
            else:
                found[name] = values.tolist()
        return found

    def review_rows(self, decided: dict[int, Decision]) -> list[list[str]]:
        """With the columns of `corrections`, but for the mark of the data."""
        rows, labels = self.rows.iloc[list(decided)], [d.label for d in decided.values()]
        new = np.array(labels, int)
        is_kept = new == self.examples.given_labels[rows.index]
        columns = [
            rows["id"].astype(str).tolist(),
            [*map(csv.safe, rows["name"].tolist())],
            as_cells(rows["label"]),
            as_cells(self.examples.label_names(new)),
            rows["split"].tolist(),
            np.select([new == NO_LABEL, is_kept], ["remove", "keep"], "relabel").tolist(),
            ["yes" * decision.is_bulk for decision in decided.values()],
        ]
        return [list(row) for row in zip(*columns, strict=True)]

    def contents(self, positions: list[int]) -> dict[int, Card]:
        """The texts and cells. Images and clips are for the caller to link or embed."""
        cards: dict[int, Card] = {position: {} for position in positions}
        if self.cells:
            columns = np.arange(len(self.cells.columns))[:MAX_CELLS]
            rows = self.cells.at(columns, np.array(positions, int)[:, None]).tolist()
            for card, row in zip(cards.values(), rows, strict=True):
                card["cells"] = row
        if self.kind == "text":
            for position, card in cards.items():
                card["texts"] = self.examples.items[position].split(BETWEEN_TEXTS)
        return cards

    @cached_property
    def _comparer(self) -> Comparer:
        assert self.cells
        return Comparer(self.cells, self.examples.given_labels, self.classes)

    def cards(self, positions: list[int], suggestions: pd.Series) -> dict[int, Card]:
        """Those with a suggestion get its reason, and their nearest examples get cards too."""
        nearest = {p: self.evidence.nearest(p)[:SHOWN] for p in suggestions.index}
        others = list(dict.fromkeys(other for found in nearest.values() for other in found))
        has_content = self.kind in ("image", "audio", "text")
        cards = self.contents(list(dict.fromkeys(positions + others * has_content)))
        entries = self.entries(pd.DataFrame(index=pd.Index(others, int)))
        named = pd.DataFrame(entries, others, dtype=object).to_dict("index")
        for position, found in nearest.items():
            cards[position]["nearest"] = [named[other] for other in found]
        if self.kind == "table":
            for position, comparison in self._comparer.compare(suggestions, nearest).items():
                cards[position]["comparison"] = comparison
        return cards

    def by_key(self, cards: dict[int, Card]) -> dict[str, Card]:
        return dict(zip(self.keys(list(cards)), cards.values(), strict=True))
