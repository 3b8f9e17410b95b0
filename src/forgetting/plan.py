"""Settings → specs. Planning imports no torch and writes no result."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from forgetting import catalog, recipes
from forgetting.config import Settings, validate
from forgetting.data.builtin import BUILTIN
from forgetting.digests import digest
from forgetting.errors import NotApplicable, UserError
from forgetting.recipes import Recipe
from forgetting.references import code_digest, resolve
from forgetting.specs import (
    Code,
    Corruption,
    Data,
    Holdout,
    Recordings,
    Run,
    Scores,
    Subset,
    Survey,
    Vectors,
    Weights,
)

Runs = tuple[Run, ...]
MAX_PRESENTATIONS = 500_000_000
TRAINING_CODE = (
    "forgetting.training.job",
    *(f"forgetting.training.{name}" for name in ("loop", "batches", "optimizer", "recorder")),
)


class Plan:
    """A pure function of the settings and of `facts`: digests of code, and surveys of data.

    Facts are looked up once and kept. Jobs get them in a file, and so plan just what the workflow
    planned.
    """

    def __init__(self, settings: Settings, facts: dict[str, Any] | None = None) -> None:
        self.settings = settings
        self.facts = {} if facts is None else facts
        self.seeds = sorted(settings.seeds)

    def _fact(self, function: str, *arguments: Any) -> Any:
        key = f"{function} {digest(arguments)}"
        if key not in self.facts:
            self.facts[key] = resolve(function)(*arguments)
        return self.facts[key]

    def code(self, *references: str) -> Code:
        key = " ".join(references)
        if key not in self.facts:
            self.facts[key] = code_digest(*references)
        return Code(references, self.facts[key])

    def other(self, preset: str) -> "Plan":
        """The plan of another config, in the same workflow."""
        config = self._fact("forgetting.config:read_preset", preset)
        return Plan(validate({**config, "data_root": self.settings.data_root}), self.facts)

    @cached_property
    def data(self) -> Data:
        settings = self.settings
        source = "mnist" if settings.dataset == "permuted_mnist" else settings.dataset
        builtin = source in BUILTIN
        module = "forgetting.data.builtin" if builtin else "forgetting.data.own"
        keys = {"max_train", "max_test", "columns", "image_size"}
        options = settings.model_dump(include=keys, exclude_defaults=True)
        facts = self._fact(f"{module}:survey", source, options)
        for key in options:
            if key.startswith("max_") != builtin:
                whose = "your own data" if builtin else "the built-in datasets"
                raise UserError(f"Bad config: {key} applies only to {whose}.")
        survey = Survey(**{**facts, "shape": tuple(facts["shape"])})
        name = re.sub(r"[^A-Za-z0-9_]+", "_", Path(source).resolve().stem).strip("_")[:40]
        return Data(
            name=source if builtin else name or "dataset",
            source=source,
            survey=survey,
            content=survey.content,
            options=options,
            code=self.code(f"{module}:prepare"),
        )

    @cached_property
    def vectors(self) -> Vectors | None:
        training, survey = self.settings.training.chosen, self.data.survey
        arguments = self.settings.encoder, survey.kind, survey.photos, training
        found = self._fact("forgetting.data.encoders:choose", *arguments)
        if found is None:
            return None
        if self.settings.dataset == "permuted_mnist":
            raise UserError("Bad config: permuted_mnist cannot go through an encoder.")
        weights = Weights(**found, code=self.code("forgetting.data.encoders:download"))
        return Vectors(
            data=self.data, weights=weights, code=self.code("forgetting.data.encode:encode")
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the network's inputs. An encoder's width is not known yet; this one is typical."""
        return (512,) if self.vectors else self.data.survey.shape

    def complete(self, chosen: dict[str, Any]) -> Recipe:
        survey = self.data.survey
        return recipes.complete(chosen, self.shape, survey.num_train, survey.mirrored)

    @cached_property
    def recipe(self) -> Recipe:
        return self.complete(self.settings.training.chosen)

    @cached_property
    def retraining_recipe(self) -> Recipe:
        return self.complete(self.settings.training.chosen | self.settings.removal.training.chosen)

    @cached_property
    def holdout(self) -> Holdout | None:
        if self.data.survey.num_test:
            return None
        return Holdout(self.settings.holdout_percent, self.settings.data_seed)

    def runs(
        self,
        recipe: Recipe | None = None,
        seeds: Iterable[int] = (),
        subset: Callable[[int], Subset] | None = None,
        noise: dict[str, float] | None = None,
        **fields: Any,
    ) -> Runs:
        """One run per seed."""
        if self.settings.runs:
            raise NotApplicable("it needs training, and the setting `runs` supplies recorded runs")
        recipe = recipe or self.recipe
        if fields.get("record") and recipe.epochs * self.data.survey.num_train > MAX_PRESENTATIONS:
            raise UserError(
                f"A run can record {MAX_PRESENTATIONS:,} presentations (examples × epochs) at "
                "most. Lower training.epochs."
            )
        permute, corruption = self.settings.dataset == "permuted_mnist", None
        if permute or noise:
            corruption = Corruption(self.settings.data_seed, permute, **(noise or {}))
        builder, is_own = recipes.builder(recipe.model), recipe.model not in recipes.MODELS
        module = builder.partition(":")[0]
        code = (*TRAINING_CODE, fields.get("driver", Run.driver), *([] if is_own else [module]))
        return tuple(
            Run(
                seed=seed,
                data=self.data,
                vectors=self.vectors,
                recipe=recipe,
                corruption=corruption,
                subset=subset(seed) if subset else None,
                code=self.code(*code),
                own_code=self.code(builder, module) if is_own else None,
                **fields,
            )
            for seed in seeds or self.seeds
        )

    @cached_property
    def scoring(self) -> Runs:
        """The runs that rank examples for removal. They never see a held-out example."""
        return self.runs(record=True, holdout=self.holdout)

    @cached_property
    def observed(self) -> Runs | tuple[Recordings]:
        """The runs that describe every example. Without a test set, they feed no accuracy."""
        if not self.settings.runs:
            return self.runs(record=True)
        found = self._fact("forgetting.recordings:survey", self.settings.runs)
        code = self.code("forgetting.recordings:histories")
        return (Recordings(files=tuple(found["files"]), content=found["content"], code=code),)

    @property
    def columns(self) -> dict[str, str]:
        return catalog.COLUMNS | self.settings.scores

    def scores(
        self, runs: Runs | tuple[Recordings], columns: Iterable[str] = catalog.COUNTS
    ) -> Scores:
        functions = {name: (self.columns | catalog.AUDIT_COLUMNS)[name] for name in columns}
        own = [functions[name] for name in functions if name in self.settings.scores]
        ours = [function for function in functions.values() if function not in own]
        return Scores(
            runs=runs,
            columns=functions,
            code=self.code("forgetting.scoring:score", *ours),
            own_code=self.code(*own) if own else None,
        )

    def subset(
        self,
        title: str,
        function: str,
        arguments: dict[str, Any],
        scores: Scores | None,
        strategy: catalog.Strategy | None = None,
    ) -> Callable[[int], Subset]:
        """A subset for any seed, drawn by `function`."""
        selector = [strategy.selector.function] if strategy else []
        code = self.code("forgetting.subsets:select", function, *selector)
        return lambda seed: Subset(
            title=title,
            seed=seed,
            data=self.data,
            holdout=None if self.settings.runs else self.holdout,
            scores=scores,
            strategy=strategy,
            function=function,
            arguments=arguments,
            code=code,
        )

    def pruned(
        self, name: str, percent: float, ranking: Runs | None = None
    ) -> Callable[[int], Subset]:
        strategy = catalog.strategy(name, self.settings.scores)
        scores = None
        if strategy.columns or self.settings.runs:  # only recorded runs say which ids they saw
            runs = ranking or (self.observed if self.settings.runs else self.scoring)
            counts_do = set(strategy.columns) <= set(catalog.COUNTS)
            scores = self.scores(runs, catalog.COUNTS if counts_do else strategy.columns)
        function = "forgetting.subsets:prune"
        return self.subset(
            f"{name}-{percent:g}", function, {"percent": float(percent)}, scores, strategy
        )

    def retrained(self, subset: Callable[[int], Subset], recipe: Recipe | None = None) -> Runs:
        full_steps = self.settings.removal.budget == "steps"
        recipe = recipe or self.retraining_recipe
        return self.runs(recipe, subset=subset, holdout=self.holdout, full_steps=full_steps)

    @cached_property
    def removal(self) -> dict[tuple[str, float], Runs]:
        """The removal curve's runs, by strategy and percentage."""
        recipe, removal = self.retraining_recipe, self.settings.removal
        runs = {
            ("none", 0.0): self.runs(recipe, holdout=self.holdout, record=recipe == self.recipe)
        }
        for name in removal.strategies:
            for percent in sorted(filter(None, removal.percentages)):
                runs[name, percent] = self.retrained(self.pruned(name, percent))
        return runs
