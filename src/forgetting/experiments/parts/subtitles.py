"""The line under a title that names the dataset, the model, the seeds and the budget."""

from forgetting.config.recipes import Recipe
from forgetting.experiments.plan import Plan
from forgetting.experiments.search import Search


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _on_vectors(plan: Plan) -> str:
    if plan.settings.embeddings:
        return " on your embeddings"
    return f" on {plan.vectors.spec.weights.encoder.rpartition('/')[2]}" if plan.vectors else ""


def describe(plan: Plan, recipe: Recipe | None = None, seeds: int = 0) -> str:
    if plan.settings.runs:
        return f"recorded runs, from {_plural(len(plan.observed), 'file')}"
    recipe = recipe or plan.recipe
    model = recipe.model + _on_vectors(plan)
    sizes = _plural(recipe.epochs, "epoch"), _plural(seeds or len(plan.seeds), "seed")
    return " · ".join([plan.name, model, *sizes])


def describe_audit(plan: Plan, has_runs: bool) -> str:
    """With the models that judged the labels."""
    if plan.settings.pred_probs:
        return f"{plan.name} · your pred_probs"
    if has_runs:
        return describe(plan)
    if not plan.judges_by_networks:
        first = "gradient boosting" if plan.judges_by_trees else "discriminant analysis"
        return f"{plan.name} · {first} and kernel ridge regression{_on_vectors(plan)}"
    return describe(plan, seeds=1)


def describe_search(search: Search) -> str:
    plan, model = search.plan, search.model + _on_vectors(search.plan)
    sizes = [_plural(len(plan.seeds), "seed"), *[f"{search.folds} folds"] * (search.folds > 1)]
    if not search.estimator:
        sizes.append(f"equal {search.removal.budget}")
    return " · ".join([plan.name, search.strategy, model, *sizes])


def describe_retraining(plan: Plan, recipe: Recipe | None = None) -> str:
    removal, runs = plan.settings.removal, describe(plan, recipe or plan.retraining_recipe)
    if not recipe and plan.recipe.model != plan.retraining_recipe.model:
        runs += f" · ranked by {plan.recipe.model}"
    return f"{runs} · equal {removal.budget} · {removal.metric} epoch"
