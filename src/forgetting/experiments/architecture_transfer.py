"""How far a small and a large model agree on what to remove.

Beside that, how the large one does on each one's choice.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.analysis.correlation import spearman
from forgetting.config import recipes
from forgetting.config.recipes import Recipe
from forgetting.core.randomness import stream
from forgetting.core.style import BLACK, BLUE, ORANGE, SKY, Figure, groups_of, panels
from forgetting.experiments.parts.curves import (
    REMOVED,
    Curve,
    curve,
    draw_curves,
)
from forgetting.experiments.parts.histograms import stack
from forgetting.experiments.parts.subtitles import describe_retraining
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores

PARTNERS = {"cnn": "convnet", "convnet": "cnn", "mlp": "linear", "linear": "mlp"}


def _recipes(plan: Plan) -> tuple[Recipe, Recipe, Recipe]:
    """The small model's scoring recipe, and the large one's for scoring and for retraining."""
    study, own = plan.settings.study, plan.settings.training.chosen
    small, large = study.small.chosen, study.large.chosen
    if not small and not large:  # the config's model is one of the two
        other = PARTNERS.get(plan.recipe.model, recipes.auto_model(plan.shape))
        is_smaller = recipes.model(other).cost < recipes.model(plan.recipe.model).cost
        small, large = ({"model": other}, {}) if is_smaller else ({}, {"model": other})
    retraining = large or own | plan.settings.removal.training.chosen
    return plan.complete(small or own), plan.complete(large or own), plan.complete(retraining)


def needs(plan: Plan) -> Needs:
    small, large, retraining = _recipes(plan)
    rankings = {
        name: plan.runs("scoring", recipe=recipe, record=True, holdout=plan.holdout)
        for name, recipe in [("small", small), ("large", large)]
    }
    runs = {("none", 0.0): plan.baseline(retraining, large)}
    for percent in sorted(filter(None, plan.settings.study.transfer_percentages)):
        runs["random", percent] = plan.retrained(plan.pruned("random", percent), retraining)
        for name, ranking in rankings.items():
            kept = plan.pruned("least_forgotten", percent, ranking)
            runs[name, percent] = plan.retrained(kept, retraining)
    return {"runs": curve(plan, runs), "scores": [plan.scores(r) for r in rankings.values()]}


def _places(counts: np.ndarray, seed: int) -> np.ndarray:
    """Each example's place in the ranking, with ties at random."""
    return np.argsort(np.lexsort((stream(seed, "ties").random(len(counts)), counts)))


def table(runs: Curve, scores: list[Path]) -> pd.DataFrame:
    """Two parts: the large model's removal curves, and the two rankings against each other."""
    small, large = (load_scores(path)["forgetting_count"] for path in scores)
    later_place = np.maximum(_places(small, 0), _places(large, 1))
    percents = np.arange(5, 100, 5)
    sizes = np.maximum(1, percents * len(small) // 100)
    shared = [100 * np.sum(later_place < size) / size for size in sizes]
    overlap = pd.DataFrame({"percent": percents, "shared_percent": shared})
    parts = stack({"pruning": runs.summary(), "overlap": overlap}, "part")
    return parts.assign(spearman=spearman(small, large))


def figure_needs(plan: Plan) -> Needs:
    small, large, retraining = _recipes(plan)
    subtitle = describe_retraining(plan, retraining)
    return {"subtitle": subtitle, "small": small.model, "large": large.model}


def figure(table: pd.DataFrame, subtitle: str, small: str, large: str) -> Figure:
    title = f"Pruning for {large} with the ranking of {small}"
    figure, (left, right) = panels(title, subtitle, columns=2)
    parts = groups_of(table, "part")
    overlap = parts["overlap"]
    left.plot(
        overlap["percent"],
        overlap["shared_percent"],
        "o-",
        markersize=4,
        color=BLACK,
        label="the two rankings",
    )
    left.plot([0, 100], [0, 100], "--", color=ORANGE, label="by chance")
    left.set(
        title=f"Spearman correlation of the counts: {table['spearman'].iloc[0]:.2f}",
        xlabel=REMOVED,
        ylabel="Removed by both rankings (% of removed)",
    )
    looks = {
        "small": (SKY, f"least forgotten by {small}"),
        "large": (BLUE, f"least forgotten by {large}"),
    }
    draw_curves(right, parts["pruning"], looks | {"random": (ORANGE, "random")})
    left.legend()
    right.legend()
    return figure
