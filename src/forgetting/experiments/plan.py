"""Settings → runs, scores and subsets, as jobs. Planning imports no torch and writes no result."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from forgetting.analysis.labels import discriminant, kernel
from forgetting.analysis.labels.boosting import suits_boosting
from forgetting.analysis.labels.folds import FOLDS
from forgetting.config import catalog, recipes
from forgetting.config.jobs import Job, OwnCode
from forgetting.config.recipes import Recipe
from forgetting.config.settings import Settings
from forgetting.config.specs import Corruption, Holdout, Judging, Run, Scores, Subset, Survey
from forgetting.core.errors import NotApplicable, UserError
from forgetting.core.references import code_digest
from forgetting.data.examples import held_out_of
from forgetting.experiments import sources
from forgetting.steps import job
from forgetting.steps.methods import digests

Jobs = tuple[Job, ...]  # one per seed
Needs = dict[str, Any]
MAX_PRESENTATIONS = 500_000_000
MAX_LOGITS = 100_000_000  # examples × classes; beyond it, labels are judged as from recorded runs
CURVE_PERCENTAGES = [20.0, 40.0, 60.0, 80.0]
SMALL_SECONDS = 20  # a fold on one core, up to which starting a job for each would cost too much


def _one(source: Job | None) -> Jobs:
    return (source,) if source else ()


class Plan:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.seeds = sorted(settings.seeds)
        self.folder = sources.folder_name(settings)
        self.own_code = cache(lambda *references: OwnCode(references, code_digest(*references)))

    @cached_property
    def name(self) -> str:
        """Of the dataset, for people."""
        if self.folder != sources.OWN:
            return self.settings.dataset
        stem = Path(self.settings.dataset).resolve().stem
        return re.sub(r"[^A-Za-z0-9_]+", "_", stem).strip("_")[:40] or "dataset"

    @cached_property
    def given(self) -> Job:
        return sources.prepared(self.settings)

    @cached_property
    def data(self) -> Job:
        """With the corrections, if there are any."""
        return sources.corrected(self.settings, self.given)

    @property
    def data_if_any(self) -> Job | None:
        """For names and thumbnails. Recorded runs need no dataset, and are not of the default."""
        is_unset = self.settings.runs and self.settings.dataset == "fashion_sample"
        return None if is_unset else self.data

    @property
    def survey(self) -> Survey:
        return self.data.spec.survey

    @cached_property
    def vectors(self) -> Job | None:
        return sources.encoded(self.settings, self.given)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the network's inputs."""
        return recipes.TYPICAL_VECTOR if self.vectors else self.survey.shape

    def complete(self, chosen: dict[str, Any]) -> Recipe:
        return recipes.complete(chosen, self.shape, self.survey.num_train, self.survey.mirrored)

    @cached_property
    def recipe(self) -> Recipe:
        return self.complete(self.settings.training.chosen)

    @cached_property
    def retraining_recipe(self) -> Recipe:
        return self.complete(self.settings.training.chosen | self.settings.removal.training.chosen)

    @cached_property
    def holdout(self) -> Holdout | None:
        if self.survey.num_test:
            return None
        return Holdout(self.settings.holdout_percent, self.settings.data_seed)

    def of_fold(self, holdout: Holdout) -> "Plan":
        """With the first seed alone, and with no run or audit that sees that fold."""
        plan = Plan(self.settings.model_copy(update={"seeds": self.seeds[:1]}))
        plan.given, plan.data, plan.vectors = self.given, self.data, self.vectors
        plan.holdout, plan.own_code = holdout, self.own_code
        plan.observed = plan.scoring
        return plan

    def _sizes(self, run: Run, subset: Job | None) -> list[int] | None:
        """Of the sets that an image run makes batches of. Reviews and groups make them unknown."""
        if self.settings.corrections or self.survey.folding:
            return None
        classes = self.survey.class_sizes or [(self.survey.num_train, 1)]
        held = (held_out_of(size, run.holdout) * n for size, n in classes) if run.holdout else ()
        count = sum(size * n for size, n in classes) - sum(held)
        if run.folds:
            return [count - len(range(fold, count, FOLDS)) for fold in run.folds]
        if not subset:
            return [count]
        share = round(count * subset.spec.arguments["percent"] / 100)
        return [share if run.phases else count - share, *([count] if run.full_steps else [])]

    def runs(
        self,
        kind: str,
        title: str = "",
        recipe: Recipe | None = None,
        seeds: Sequence[int] = (),
        subsets: Jobs = (),
        noise: dict[str, float] | None = None,
        **fields: Any,
    ) -> Jobs:
        """A run per seed. Its `kind` is its folder, and so picks the rule that trains it."""
        if self.settings.runs:
            raise NotApplicable("it needs training, and the setting `runs` supplies recorded runs")
        recipe = recipe or self.recipe
        if fields.get("record") and recipe.epochs * self.survey.num_train > MAX_PRESENTATIONS:
            raise UserError(
                f"A run can record {MAX_PRESENTATIONS:,} presentations (examples × epochs) at "
                "most. Lower training.epochs."
            )
        permute, corruption = self.settings.dataset == "permuted_mnist", None
        if permute or noise:
            corruption = Corruption(self.settings.data_seed, permute, **(noise or {}))
        methods = digests("train", f"driver.{fields.get('driver', Run.driver)}")
        module, _, model = recipe.model.rpartition(":")
        if not module:
            methods |= digests(f"model.{model}")
        if len(self.shape) == 1:
            methods |= digests("scaling")
        dataset = "permuted_mnist" if permute else self.folder
        sizes = self._sizes(Run(0, recipe, **fields), next(iter(subsets), None))
        recipe = recipes.named_for(recipe, sizes)
        return tuple(
            job(
                "train",
                f"{dataset}/{kind}/{model}-{title}" if title else f"{dataset}/{kind}/{model}",
                Run(seed, recipe, corruption=corruption, **fields),
                methods,
                own_code=self.own_code(recipe.model, module) if module else None,
                data=(self.data,),
                vectors=_one(self.vectors),
                subset=subsets[index : index + 1],
            )
            for index, seed in enumerate(seeds or self.seeds)
        )

    @cached_property
    def scoring(self) -> Jobs:
        """The runs that rank examples for removal. They never see a held-out example."""
        return self.runs("scoring", record=True, holdout=self.holdout)

    @cached_property
    def observed(self) -> Jobs:
        """The runs that describe every example. Without a test set, they feed no accuracy."""
        if self.settings.runs:
            return sources.recorded(self.settings)
        return self.runs("scoring", record=True)

    def scores(self, runs: Jobs, columns: Iterable[str] = catalog.COUNTS) -> Job:
        names = tuple(columns)
        own = {name: self.settings.scores[name] for name in names if name in self.settings.scores}
        seeds = tuple(run.spec.seed for run in runs if run.step)
        return job(
            "aggregate",
            names[0] if len(names) < 4 else "all",
            Scores(names, seeds, own or None),
            digests("aggregate", *(f"score.{name}" for name in names if name not in own)),
            own_code=self.own_code(*own.values()) if own else None,
            runs=runs,
        )

    @property
    def counts(self) -> Job:
        return self.scores(self.observed)

    @property
    def all_scores(self) -> Job:
        return self.scores(self.observed, [*catalog.COLUMNS, *self.settings.scores])

    @property
    def has_held_out_scores(self) -> bool:
        if self.settings.runs or self.settings.pred_probs:
            return bool(self.settings.pred_probs)
        return self.survey.count * self.survey.num_classes <= MAX_LOGITS

    @property
    def judges_by_networks(self) -> bool:
        """Where other models suit, they find no more wrong labels, and take most of the time."""
        count, width = self.survey.num_train, self.shape[0]
        if len(self.shape) > 1 or self.settings.training.chosen:
            return True
        if self.judges_by_trees:
            return False
        return count > kernel.MAX_FITTED or width > discriminant.MAX_COLUMNS

    @property
    def judges_by_trees(self) -> bool:
        survey = self.survey
        return suits_boosting(survey.num_train, self.shape[0], survey.num_classes)

    def _held_out(self) -> Jobs:
        positions = self.survey.num_train * math.prod(self.shape[:2]) * self.recipe.epochs
        is_small = positions / 1e6 * recipes.model(self.recipe.model).cost <= SMALL_SECONDS
        groups = (
            {"folds": range(FOLDS)} if is_small else {f"fold{n + 1}": [n] for n in range(FOLDS)}
        )
        fields: dict[str, Any] = {
            "driver": "held_out",
            "holdout": self.holdout,
            "fold_seed": self.settings.data_seed,
        }
        return tuple(
            self.runs("held_out", title, None, self.seeds[:1], folds=tuple(folds), **fields)[0]
            for title, folds in groups.items()
        )

    def _shallow(self, spec: Judging) -> Job:
        ngrams = ["fit_shallow.ngrams"] if self.survey.kind == "text" else []
        methods, vectors = digests("fit_shallow", *ngrams), _one(self.vectors)
        return job("fit_shallow", self.folder, spec, methods, data=(self.data,), vectors=vectors)

    @cached_property
    def audit(self) -> Job:
        """The verdict on the labels, by models that are trained on them."""
        inputs: dict[str, Jobs] = dict.fromkeys(("runs", "shallow", "scores", "data"), ())
        if self.settings.pred_probs:
            spec, method = Judging(), "judge.held_out"
            supplied = sources.supplied(
                "take_probabilities", "pred_probs", self.settings, self.data
            )
            inputs |= {"shallow": (supplied,), "data": (self.data,)}
        elif self.has_held_out_scores:
            spec, method = Judging(self.settings.data_seed, self.holdout), "judge.held_out"
            runs = self._held_out() if self.judges_by_networks else ()
            inputs |= {"runs": runs, "data": (self.data,)}
            if len(self.shape) == 1:
                inputs["shallow"] = (self._shallow(spec),)
            else:  # without a test split these are further runs, so one must do
                runs = self.scoring[:1] if self.holdout else self.scoring
                inputs["scores"] = (self.scores(runs, ["focused_margin"]),)
        else:
            inputs["scores"] = (self.scores(self.observed, catalog.AUDIT_COLUMNS),)
            inputs["data"] = (self.data,) if self.settings.corrections else ()
            spec, method = Judging(), "judge.dynamics"
        name = "recorded" if self.settings.runs else self.folder
        spec = replace(spec, outcome=self.settings.outcome)
        return job("judge", name, spec, digests(method), "", None, **inputs)

    @cached_property
    def uncorrected(self) -> "Plan":
        return Plan(self.settings.model_copy(update={"corrections": None}))

    @cached_property
    def reviewed_audit(self) -> Job:
        """What the pages show. `auto` takes `audit`, which owes nothing to held-out labels."""
        if not self.settings.corrections:
            return self.audit
        inputs = {"audit": (self.uncorrected.audit,), **self._points}
        return job("learn", self.folder, Judging(), digests("learn"), "", None, **inputs)

    @cached_property
    def _points(self) -> dict[str, Jobs]:
        """With recorded runs nothing is encoded, so texts and sound have none."""
        if not self.data_if_any or (self.settings.runs and self.survey.kind in ("text", "audio")):
            return {}
        return {"data": (self.data,), "vectors": () if self.settings.runs else _one(self.vectors)}

    @cached_property
    def neighbours(self) -> Job | None:
        if not self._points:
            return None
        spec, methods = self.given.spec, digests("neighbours")
        return job("neighbours", self.folder, spec, methods, "", None, **self._points)

    @cached_property
    def measures(self) -> Job | None:
        """Of the data as it was given, so that a review does not repeat the work."""
        if not self.data_if_any or self.survey.kind == "vector":
            return None
        return job("measure", self.folder, self.given.spec, digests("measure"), data=(self.given,))

    def subsets(
        self,
        title: str,
        draw: str,
        scores: Job | None,
        strategy: catalog.Strategy | None = None,
        **arguments: Any,
    ) -> Jobs:
        """A subset per seed, by one of the DRAWS of steps/select.py."""
        selector = [f"selector.{strategy.selector}"] if strategy else []
        holdout = None if self.settings.runs else self.holdout
        inputs = {
            "scores": _one(scores),
            "audit": (self.audit,) if strategy and strategy.needs_audit else (),
            "data": () if scores else (self.data,),
            "vectors": (),
        }
        inputs |= self._points if strategy and strategy.needs_points else {}
        methods, keep_unseen = (
            digests("select", f"draw.{draw}", *selector),
            bool(self.settings.runs),
        )
        specs = (
            Subset(seed, draw, arguments, strategy, holdout, keep_unseen) for seed in self.seeds
        )
        return tuple(job("select", title, spec, methods, "", None, **inputs) for spec in specs)

    def pruned(self, name: str, percent: float, ranking: Jobs = ()) -> Jobs:
        strategy, scores = catalog.strategy(name, self.settings.scores), None
        if strategy.needs_audit and self.settings.pred_probs:
            raise NotApplicable(
                f"{name} would be swayed by pred_probs, which saw the held-out labels"
            )
        if strategy.columns or self.settings.runs:  # only recorded runs say which ids they saw
            runs = ranking or (self.observed if self.settings.runs else self.scoring)
            counts_do = set(strategy.columns) <= set(catalog.COUNTS)
            scores = self.scores(runs, catalog.COUNTS if counts_do else strategy.columns)
        return self.subsets(
            f"{name}-{percent:g}", "prune", scores, strategy, percent=float(percent)
        )

    def offered(self, name: str, percent: float) -> Job:
        """The subset to list or export. It feeds no accuracy, so it is of all training examples."""
        subset = self.pruned(name, percent, self.observed)[0]
        return replace(subset, spec=replace(subset.spec, holdout=None))

    def retrained(self, subsets: Jobs, recipe: Recipe | None = None) -> Jobs:
        return self.runs(
            "retrained",
            subsets[0].place.name,
            recipe or self.retraining_recipe,
            subsets=subsets,
            holdout=self.holdout,
            full_steps=self.settings.removal.budget == "steps",
        )

    def baseline(self, recipe: Recipe, scoring_recipe: Recipe) -> Jobs:
        """Runs with nothing removed. Where the recipes are the same, the scoring runs serve."""
        if recipe == scoring_recipe:
            return self.runs("scoring", recipe=recipe, record=True, holdout=self.holdout)
        return self.runs("retrained", "none", recipe, holdout=self.holdout)

    @cached_property
    def removal(self) -> dict[tuple[str, float], Jobs]:
        """The removal curve's runs, by strategy and percentage."""
        runs = {("none", 0.0): self.baseline(self.retraining_recipe, self.recipe)}
        percentages = self.settings.removal.percentages or CURVE_PERCENTAGES
        for name in self.settings.removal.strategies:
            for percent in sorted(filter(None, percentages)):
                runs[name, percent] = self.retrained(self.pruned(name, percent))
        return runs
