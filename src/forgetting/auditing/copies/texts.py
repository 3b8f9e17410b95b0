"""Copies of texts: recased, respaced, mistyped or cut short."""

import re

import numpy as np

from forgetting.analysis.copies.groups import Match, distinct_pairs
from forgetting.analysis.nearest import Neighbours
from forgetting.data.sources.labels import folded

COMPARED = 2  # of each text's neighbours
SHARED_LETTERS = 0.88


def plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", folded(text))) or text


def _shared_letters(first: str, second: str) -> float:
    """The share of their runs of three letters that both have."""
    a, b = ({text[i : i + 3] for i in range(max(1, len(text) - 2))} for text in (first, second))
    return len(a & b) / len(a | b)


class Texts:
    """Rows that have other features too must agree in those."""

    def __init__(self, texts: list[str], features: np.ndarray) -> None:
        self.texts, self.features = texts, features

    def compare(self, first: int, second: int) -> Match | None:
        similarity = _shared_letters(self.texts[first], self.texts[second])
        if similarity < SHARED_LETTERS or (self.features[first] != self.features[second]).any():
            return None
        longer, shorter = sorted((first, second), key=lambda index: -len(self.texts[index]))
        digits = [re.sub(r"\D", "", self.texts[index]) for index in (longer, shorter)]
        # With other numbers it is another message from one template.
        return Match(longer, shorter, similarity) if digits[1] in digits[0] else None

    def matches(self, found: Neighbours) -> list[Match]:
        near = found.positions[:, :COMPARED]
        pairs = np.stack([np.arange(len(near)).repeat(near.shape[1]), near.ravel()])
        return [match for pair in distinct_pairs(pairs) if (match := self.compare(*pair))]
