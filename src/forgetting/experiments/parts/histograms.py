"""Distributions of forgetting events, as tables and as bars."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from forgetting.core.style import GREY, PALETTE, Axes
from forgetting.steps.aggregate import ScoreTable

NEVER = "never learned"


def unforgettable_percent(scores: ScoreTable) -> float:
    counts = scores["forgetting_count"]
    return 100 * float(np.mean(counts[counts >= 0] == 0))


def distribution(
    values: np.ndarray, never: np.ndarray, column: str, start: int = 0
) -> pd.DataFrame:
    """Of (runs, examples) values. `examples` is the mean over runs."""
    learned = values[~never & ~np.isnan(values)].astype(int)
    counts = np.append(np.bincount(learned, minlength=start + 1)[start:], never.sum())
    return pd.DataFrame(
        {
            column: [*range(start, start + len(counts) - 1), NEVER],
            "examples": counts / len(values),
            "percent": 100 * counts / max(1, counts.sum()),
        }
    )


def histogram(scores: ScoreTable, ids: np.ndarray | None = None) -> pd.DataFrame:
    """Of events per run."""
    chosen = slice(None) if ids is None else np.isin(scores.ids, ids)
    counts, never = scores.per_run["forgetting_count"], scores.per_run["never_learned"]
    return distribution(counts[:, chosen], never[:, chosen] == 1, "events")


def stack(groups: dict[str, pd.DataFrame], column: str = "group") -> pd.DataFrame:
    return pd.concat(groups, names=[column]).reset_index(level=0).reset_index(drop=True)


def draw_bars(
    axes: Axes,
    groups: dict[str, pd.DataFrame],
    column: str = "events",
    colours: Iterable[str] = PALETTE,
) -> None:
    """Bars on a log scale, which keeps the tail readable, with the never learned set apart."""
    from matplotlib.ticker import MaxNLocator

    # Each group's last row is the never learned.
    values = [rows[column].iloc[:-1].astype(float).astype(int) for rows in groups.values()]
    first, last = min(v.min() for v in values), max(v.max() for v in values)
    span = last - first + 1
    unit = max(1, span / 14)  # the width of the never learned's slot
    never = last + 0.5 + 1.6 * unit
    for index, (name, rows, x, colour) in enumerate(
        zip(groups, groups.values(), values, colours, strict=False)
    ):
        width, percent = 0.85 / len(groups), rows["percent"].to_numpy()
        offset = (index - (len(groups) - 1) / 2) * width
        if span * len(groups) <= 90 or len(groups) == 1:
            axes.bar(x + offset, percent[:-1], width, color=colour, label=name)
        else:
            axes.plot(
                x, np.where(percent[:-1], percent[:-1], np.nan), ".-", color=colour, label=name
            )
        axes.bar(never + offset * unit, percent[-1], width * unit, color=colour)
    ticks = MaxNLocator(8, integer=True).tick_values(first, max(last, first + 1))
    shown = [int(tick) for tick in ticks if first <= tick <= last and tick % 1 == 0]
    axes.set_xticks([*shown, never], [*map(str, shown), "never\nlearned"])
    axes.axvline(never - unit, color=GREY, linewidth=0.6, linestyle=":")
    smallest = min(
        rows["percent"][rows["percent"] > 0].min()
        for rows in groups.values()
        if rows["percent"].any()
    )
    axes.set(
        yscale="log",
        ylim=(min(smallest / 2, 5), 130),
        ylabel="Examples (%, log scale)",
        xlabel="Forgetting events per run",
    )
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    if len(groups) > 1:
        axes.legend(
            loc="lower left", bbox_to_anchor=(0, 1), ncols=5, borderaxespad=0, columnspacing=1.2
        )
