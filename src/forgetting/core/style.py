"""The look that all figures share."""

import io
import itertools
import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:  # planning and tables import the experiments too, and Matplotlib is slow to load
    Axes = Figure = Any

# Okabe and Ito's colour-blind-safe palette.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK, SKY, GREY, BLACK = "#CC79A7", "#56B4E9", "#777777", "#222222"
PALETTE = (BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY, BLACK)
_STRATEGY_COLOURS = {
    "none": BLACK,
    "least_forgotten": BLUE,
    "random": ORANGE,
    "auto": GREEN,
    "most_forgotten": RED,
    "ccs": PINK,
    "dual": SKY,
}
_FURTHER_COLOURS = ("#332288", "#882255", "#999933", "#44AA99", "#AA4499")  # Tol's
_SETTINGS: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "axes.titlesize": 10,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "text.parse_math": False,  # users' class names may hold $
}


def strategy_colours(names: Iterable[str]) -> dict[str, str]:
    further = sorted(set(names) - set(_STRATEGY_COLOURS))
    return _STRATEGY_COLOURS | dict(zip(further, itertools.cycle(_FURTHER_COLOURS)))


def applied() -> AbstractContextManager[Any]:
    """Figures are drawn within this, which leaves a caller's own style alone."""
    import matplotlib.style

    return matplotlib.style.context(["default", _SETTINGS])


def panels(
    title: str, subtitle: str, columns: int = 1, rows: int = 1, **options: Any
) -> tuple[Figure, Any]:
    import matplotlib.figure

    size = options.pop("size", (7.2 if columns == 1 else 4.8 * columns, 0.8 + 3.8 * rows))
    figure = matplotlib.figure.Figure(figsize=size, layout="constrained")
    line = 0.25 / size[1]
    figure.get_layout_engine().set(rect=(0, 0, 1, 1 - 2.4 * line))  # type: ignore[union-attr, call-arg]
    figure.text(0.012, 1 - 1.1 * line, title, fontsize=13, fontweight="bold")
    figure.text(0.012, 1 - 2.0 * line, subtitle, fontsize=9, color=GREY)
    return figure, figure.subplots(rows, columns, **options)


def band(
    axes: Axes, x: Any, rows: pd.DataFrame, colour: str, label: str, marker: str = "o"
) -> None:
    """The mean over seeds, and their range."""
    axes.plot(x, rows["accuracy"], color=colour, label=label, marker=marker, markersize=4)
    axes.fill_between(x, rows["low"], rows["high"], color=colour, alpha=0.18, linewidth=0)


def level(axes: Axes, row: pd.Series, colour: str, label: str) -> None:
    axes.axhline(row["accuracy"], color=colour, linestyle="--", linewidth=1, label=label)
    axes.axhspan(row["low"], row["high"], color=colour, alpha=0.1, linewidth=0)


def groups_of(table: pd.DataFrame, column: str = "group") -> dict[Any, pd.DataFrame]:
    return {name: rows for name, rows in table.groupby(column, sort=False)}  # noqa: C416 (dict() takes it for a mapping)


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    return buffer.getvalue()
