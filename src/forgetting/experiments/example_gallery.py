"""For each class, examples with the lowest and with the highest forgetting counts."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.core.errors import NotApplicable
from forgetting.core.style import Figure, groups_of, panels
from forgetting.data.dataset import Prepared, load_examples, load_inputs
from forgetting.data.sources.images import viewable
from forgetting.experiments.parts.subtitles import describe
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores
from forgetting.steps.identities import identities

MAX_CLASSES = 20


def needs(plan: Plan) -> Needs:
    if plan.data_if_any is None or plan.survey.kind != "image":
        raise NotApplicable("it needs a `dataset` of images")
    return {"scores": plan.counts, "data": plan.data, "size": plan.settings.study.gallery_size}


def table(scores: Path, data: Prepared, size: int) -> pd.DataFrame:
    found, classes = load_scores(scores), load_examples(data).classes
    seen = identities(data, found).assign(forgetting_count=found["forgetting_count"])
    seen = seen.dropna(subset="forgetting_count").astype({"forgetting_count": int})
    ranked = seen.sample(frac=1, random_state=0).sort_values("forgetting_count", kind="stable")
    least = ranked.groupby("label").head(size).assign(group="least forgotten")
    most = ranked.groupby("label").tail(size)[::-1].assign(group="most forgotten")
    gallery = pd.concat([least, most]).sort_values(
        "label", key=lambda labels: labels.map(classes.index), kind="stable"
    )
    return gallery[["group", "id", "name", "label", "forgetting_count"]]


def figure_needs(plan: Plan) -> Needs:
    return {"subtitle": describe(plan), "data": plan.data}


def figure(table: pd.DataFrame, subtitle: str, data: Prepared) -> Figure:
    classes, size = table["label"].unique(), table.value_counts(["group", "label"]).max()
    shown, inputs = classes[:MAX_CLASSES], load_inputs(data)
    if len(shown) < len(classes):
        subtitle += f" · the first {len(shown)} classes"
    figure, both = panels(
        "Unforgettable and most forgotten examples",
        f"{subtitle} · numbers are forgetting counts",
        columns=2,
        size=(max(7.2, 1.3 + 1.3 * size), 1.1 + 0.65 * len(shown)),
        sharey=True,
    )
    for axes, (group, rows) in zip(both, groups_of(table).items(), strict=True):
        for y, label in enumerate(shown):
            examples = rows[rows["label"] == label]
            for x, (index, count) in enumerate(
                zip(examples["id"], examples["forgetting_count"], strict=True)
            ):
                axes.imshow(viewable(inputs[index]), extent=(x, x + 0.95, y + 0.95, y))
                box = {"facecolor": "white", "linewidth": 0, "pad": 1}
                axes.text(x + 0.04, y + 0.04, str(count), fontsize=7, va="top", bbox=box)
        axes.set(
            title=group.capitalize(),
            xlim=(0, size),
            ylim=(len(shown), 0),
            xticks=[],
            frame_on=False,
        )
        axes.set_yticks(np.arange(len(shown)) + 0.5, [label[:20] for label in shown])
        axes.tick_params(length=0)
    return figure
