"""Forgetting of examples with fixed Gaussian noise on their inputs, at each level of noise."""

from pathlib import Path

import pandas as pd

from forgetting.config.specs import Corruption
from forgetting.core.errors import NotApplicable
from forgetting.core.style import BLACK, BLUE, GREEN, ORANGE, RED, SKY, Figure, groups_of, panels
from forgetting.data.corruption import noisy_ids
from forgetting.experiments.parts.histograms import (
    draw_bars,
    histogram,
    stack,
)
from forgetting.experiments.parts.subtitles import describe
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores


def needs(plan: Plan) -> Needs:
    settings, noisy = plan.settings.noise, {}
    if not settings.pixel_sigmas:
        raise NotApplicable("noise.pixel_sigmas is empty")
    for sigma in sorted(settings.pixel_sigmas):
        noise = {"pixel_sigma": sigma, "pixel_percent": settings.pixel_percent}
        runs = plan.runs("noisy", f"pixels{sigma:g}", record=True, noise=noise)
        noisy[f"{sigma:g}"] = plan.scores(runs)
    return {"scores": {"0": plan.counts} | noisy, "corruption": runs[0].spec.corruption}


def table(scores: dict[str, Path], corruption: Corruption) -> pd.DataFrame:
    found = {sigma: load_scores(path) for sigma, path in scores.items()}
    ids = noisy_ids(found["0"].ids, corruption)  # the same at every level
    return stack({sigma: histogram(found[sigma], ids) for sigma in found}, "sigma")


def figure_needs(plan: Plan) -> Needs:
    return {"subtitle": describe(plan), "percent": plan.settings.noise.pixel_percent}


def figure(table: pd.DataFrame, subtitle: str, percent: float) -> Figure:
    title = f"Forgetting with Gaussian noise on {percent:g}% of examples"
    figure, axes = panels(title, f"{subtitle} · σ in standard deviations of the data")
    groups = {f"σ = {sigma:g}": rows for sigma, rows in groups_of(table, "sigma").items()}
    draw_bars(axes, groups, colours=(BLACK, BLUE, GREEN, ORANGE, RED, SKY) * len(groups))
    return figure
