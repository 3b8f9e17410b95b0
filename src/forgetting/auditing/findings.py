"""What a check is, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from forgetting.auditing.evidence import Evidence

# In the order in which they are shown. A warning or evidence bears on the pruning advice too, and
# a note is left off the terminal.
Kind = Literal["warning", "evidence", "finding", "caveat", "note"]
KINDS = get_args(Kind)
BY_A_FITTED_BAR = 3  # the dispersion of a count, if what counts is itself fitted to the data


@dataclass(frozen=True)
class Sentence:
    kind: Kind
    headline: str  # for the terminal and the page
    detail: str = ""  # for the page
    links: dict[str, str] = field(default_factory=dict)  # from words of the headline, to lists

    @property
    def pieces(self) -> list[tuple[str, str]]:
        """The headline as a sentence, with the link of each piece that has one."""
        pieces, rest = [], self.headline.removesuffix(".")
        for words, place in self.links.items():
            before, _, rest = rest.partition(words)
            pieces += [(before, ""), (words, place)]
        return [*pieces, (f"{rest}.", "")]


@dataclass(frozen=True)
class Cards:
    """A list of examples to review."""

    name: str
    title: str
    advice: str
    # By position. A card shows the `reason`, and offers the `suggested_label`. A row that is
    # `is_extra` is not counted, and no bulk action takes it.
    rows: pd.DataFrame
    bulk: tuple[str, ...] = ()  # the decisions that may be made for all at once
    offline: slice | np.ndarray = slice(None)  # the rows that the offline page has room for

    @property
    def count(self) -> int:
        """As the findings give it."""
        if "group" in self.rows:
            return self.rows["group"].nunique()
        return len(self.rows) - (int(self.rows["is_extra"].sum()) if "is_extra" in self.rows else 0)


@dataclass(frozen=True)
class Findings:
    counts: dict[str, Any] = field(default_factory=dict)  # keys of summary.json
    sentences: list[Sentence] = field(default_factory=list)
    cards: list[Cards] = field(default_factory=list)


@dataclass(frozen=True)
class Check:
    name: str  # of its table, too
    needs: tuple[str, ...]  # the fields of Evidence without which it does not apply
    find: Callable[[Evidence], Findings] | None = None
    table: Callable[[Evidence], pd.DataFrame] | None = None
    counts: tuple[str, ...] = ()  # which are null in summary.json where it does not apply
    watched: dict[str, str] = field(default_factory=dict)  # counts that --baseline compares
    dispersion: float = 1  # their variance between samples of the same data, over a binomial's
    uses: tuple[str, ...] = ()  # further fields that its table goes by, where they are set

    def applies(self, evidence: dict[str, Any]) -> bool:
        return all(evidence[name] for name in self.needs)
