"""What each table is made from.

A function here returns specs by name; the table's function takes the plan and those names.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from forgetting import catalog, recipes
from forgetting.errors import NotApplicable
from forgetting.plan import Plan
from forgetting.specs import Data

Needs = dict[str, Any]
DRIVERS = "forgetting.training.drivers"


def _data(plan: Plan) -> Data | None:
    """For names and thumbnails. Recorded runs need no dataset, and are not of the default."""
    return None if plan.settings.runs and plan.settings.dataset == "fashion_sample" else plan.data


def counts(plan: Plan) -> Needs:
    return {"scores": plan.scores(plan.observed)}


def all_scores(plan: Plan) -> Needs:
    return {"scores": plan.scores(plan.observed, plan.columns)}


def examples(plan: Plan) -> Needs:
    return all_scores(plan) | {"data": _data(plan)}


def label_issues(plan: Plan) -> Needs:
    return {"scores": plan.scores(plan.observed, catalog.AUDIT_COLUMNS), "data": _data(plan)}


def subset(plan: Plan, strategy: str, percent: float) -> Needs:
    return {"subset": plan.pruned(strategy, percent)(plan.settings.seeds[0]), "data": _data(plan)}


def removal_runs(plan: Plan) -> Needs:
    return {"runs": plan.removal, "data": plan.data}


def removal_curve(plan: Plan) -> Needs:
    return removal_runs(plan) | {"scores": plan.scores(plan.scoring)}


def recommendation(plan: Plan) -> Needs:
    if len(plan.seeds) < 2:
        raise NotApplicable("a bound over seeds needs at least two `seeds`")
    return removal_runs(plan)


def example_gallery(plan: Plan) -> Needs:
    if _data(plan) is None or plan.data.survey.kind != "image":
        raise NotApplicable("it needs a `dataset` of images")
    return examples(plan)


def seed_stability(plan: Plan) -> Needs:
    if plan.settings.runs:
        if len(plan.observed[0].outputs) < 2:
            raise NotApplicable("it needs at least two `runs`")
        return counts(plan)
    wanted = plan.settings.study.stability_runs or 2 * len(plan.seeds)
    seeds = [*plan.seeds, *range(max(plan.seeds) + 1, max(plan.seeds) + wanted)][:wanted]
    return {"scores": plan.scores(plan.runs(seeds=seeds, record=True))}


def chance_forgetting(plan: Plan) -> Needs:
    chance = plan.runs(record=True, driver=f"{DRIVERS}:ChanceTrainer")
    return counts(plan) | {"chance": plan.scores(chance)}


def flipped_labels(plan: Plan) -> Needs:
    noise = {"label_percent": plan.settings.noise.label_percent}
    return {"runs": plan.runs(record=True, noise=noise), "data": plan.data}


def noisy_labels(plan: Plan) -> Needs:
    runs = flipped_labels(plan)["runs"]
    return counts(plan) | {"noisy": plan.scores(runs), "run": runs[0]}


def noisy_pixels(plan: Plan) -> Needs:
    noise = plan.settings.noise
    runs = {
        sigma: plan.runs(
            record=True, noise={"pixel_sigma": sigma, "pixel_percent": noise.pixel_percent}
        )
        for sigma in sorted(noise.pixel_sigmas)
    }
    if not runs:
        raise NotApplicable("noise.pixel_sigmas is empty")
    return counts(plan) | {"noisy": {sigma: plan.scores(runs[sigma]) for sigma in runs}}


def removal_window(plan: Plan) -> Needs:
    study, scores = plan.settings.study, plan.scores(plan.scoring)
    windows = []
    for index in range(study.windows):
        arguments = {"percent": study.window_percent, "position": index / (study.windows - 1)}
        function = "forgetting.subsets:without_window"
        windows.append(plan.retrained(plan.subset("window", function, arguments, scores)))
    random = plan.retrained(plan.pruned("random", study.window_percent))
    return {"windows": windows, "random": random, "scores": scores}


def continual_learning(plan: Plan) -> Needs:
    study, recipe = plan.settings.study, plan.recipe
    # A constant rate, so that phases are alike. A cycle's peak is too high to stay at.
    lr = recipe.lr / 4 if recipe.schedule == "one_cycle" else recipe.lr
    epochs = study.phases * (study.phase_epochs or min(20, recipe.epochs))
    recipe, runs = replace(recipe, epochs=epochs, schedule="constant", lr=lr), {}
    for first in ("random", "never", "ever"):
        arguments = {"percent": study.partition_percent, "first": first}
        function, scores = "forgetting.subsets:partitions", plan.scores(plan.scoring)
        runs[first] = plan.runs(
            recipe,
            subset=plan.subset(f"{first}_first", function, arguments, scores),
            holdout=plan.holdout,
            driver=f"{DRIVERS}:ContinualTrainer",
            phases=study.phases,
        )
    return {"runs": runs}


def epoch_stability(plan: Plan) -> Needs:
    return {"runs": plan.observed}


def transfer_recipes(plan: Plan) -> tuple[recipes.Recipe, recipes.Recipe, recipes.Recipe]:
    """The small model's scoring recipe, and the large one's for scoring and for retraining."""
    study, own = plan.settings.study, plan.settings.training.chosen
    small, large = study.small.chosen, study.large.chosen
    if not small and not large:  # the config's model is one of the two
        partner = {"cnn": "convnet", "convnet": "cnn", "mlp": "linear", "linear": "mlp"}
        other = partner.get(plan.recipe.model, recipes.auto_model(plan.shape))
        is_smaller = recipes.cost(other) < recipes.cost(plan.recipe.model)
        small, large = ({"model": other}, {}) if is_smaller else ({}, {"model": other})
    retraining = large or own | plan.settings.removal.training.chosen
    return plan.complete(small or own), plan.complete(large or own), plan.complete(retraining)


def architecture_transfer(plan: Plan) -> Needs:
    small, large, recipe = transfer_recipes(plan)
    rankings = {
        name: plan.runs(scoring, record=True, holdout=plan.holdout)
        for name, scoring in [("small", small), ("large", large)]
    }
    runs = {("none", 0.0): plan.runs(recipe, holdout=plan.holdout, record=recipe == large)}
    for percent in sorted(filter(None, plan.settings.study.transfer_percentages)):
        runs["random", percent] = plan.retrained(plan.pruned("random", percent), recipe)
        for name, ranking in rankings.items():
            kept = plan.pruned("least_forgotten", percent, ranking)
            runs[name, percent] = plan.retrained(kept, recipe)
    scores = {name: plan.scores(ranking) for name, ranking in rankings.items()}
    return {"runs": runs, "data": plan.data, **scores}


def dataset_comparison(plan: Plan) -> Needs:
    plans = {name: plan.other(name) for name in plan.settings.study.datasets} or {
        plan.data.name: plan
    }
    return {"curves": {name: removal_curve(other) for name, other in plans.items()}}


@dataclass(frozen=True)
class Table:
    needs: Callable[[Plan], Needs]
    topic: str  # the module, in tables/ and in figures/, that has a function of this table's name
    has_figure: bool = True


TABLES = {
    "examples": Table(examples, "examples", has_figure=False),
    "label_issues": Table(label_issues, "examples", has_figure=False),
    "example_gallery": Table(example_gallery, "examples"),
    "data_map": Table(all_scores, "examples"),
    "forgetting_histogram": Table(counts, "distributions"),
    "first_learning": Table(all_scores, "distributions"),
    "chance_forgetting": Table(chance_forgetting, "distributions"),
    "flipped_labels": Table(flipped_labels, "distributions", has_figure=False),
    "noisy_labels": Table(noisy_labels, "distributions"),
    "noisy_pixels": Table(noisy_pixels, "distributions"),
    "seed_stability": Table(seed_stability, "stability"),
    "epoch_stability": Table(epoch_stability, "stability"),
    "score_agreement": Table(all_scores, "stability"),
    "removal_runs": Table(removal_runs, "removal", has_figure=False),
    "removal_curve": Table(removal_curve, "removal"),
    "recommendation": Table(recommendation, "removal", has_figure=False),
    "removal_window": Table(removal_window, "removal"),
    "continual_learning": Table(continual_learning, "removal"),
    "architecture_transfer": Table(architecture_transfer, "removal"),
    "dataset_comparison": Table(dataset_comparison, "removal"),
}
