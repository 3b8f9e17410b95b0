"""The jobs behind the pruning advice: which model is retrained, on which folds, and on what."""

from dataclasses import replace
from functools import cached_property

from forgetting.analysis import estimators
from forgetting.analysis.labels.boosting import MAX_COLUMNS
from forgetting.config.jobs import Job
from forgetting.config.specs import Holdout, Retraining
from forgetting.core.errors import NotApplicable, UserError
from forgetting.experiments.plan import Jobs, Plan
from forgetting.steps import cost, job
from forgetting.steps.methods import CODE, digests

PERCENTAGES = [float(percent) for percent in range(10, 100, 10)]
ENOUGH_TO_TEST = 10_000  # examples, from which cross-validation is not worth its time
FOLDS, IMAGE_FOLDS = 5, 3  # each fold of images trains five further networks for its audit
SHORT_SECONDS = 60  # up to which all percentages share a job
TREES = CODE["estimator.trees"]


class Search:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.removal = plan, plan.settings.removal
        if plan.settings.runs:
            raise NotApplicable("it needs training, and the setting `runs` supplies recorded runs")
        if len(plan.seeds) < 2:
            raise NotApplicable("a bound over seeds needs at least two `seeds`")
        self.percentages = sorted(filter(None, self.removal.percentages or PERCENTAGES))
        if not self.percentages:
            raise NotApplicable("it needs `removal.percentages` above 0")
        strategies = self.removal.strategies
        self.strategy = "auto" if "auto" in strategies else strategies[0]

    @property
    def _is_table(self) -> bool:
        plan = self.plan
        return plan.survey.kind == "vector" and not plan.vectors and plan.shape[0] <= MAX_COLUMNS

    @cached_property
    def estimator(self) -> str:
        """As module:function. It is empty where a network is retrained."""
        name = self.removal.estimator
        if name == "auto":
            has_network = self.plan.settings.training.chosen or self.removal.training.chosen
            suits = self._is_table and self.plan.judges_by_trees and not has_network
            return TREES if suits else ""
        if name != "none" and len(self.plan.shape) > 1:
            raise UserError("removal.estimator needs vectors. Give these images an `encoder`.")
        return {"none": "", "trees": TREES}.get(name, name)

    def check_estimator(self) -> None:
        """So that a mistake in the user's own shows before any training."""
        if self.estimator not in ("", TREES):
            estimators.seeded(self.estimator, 0)

    @property
    def model(self) -> str:
        """For people."""
        if self.estimator == TREES:
            return "boosted trees"
        return self.estimator or self.plan.retraining_recipe.model

    @cached_property
    def folds(self) -> int:
        """1 stands for the test split, or the held-out part, alone."""
        survey = self.plan.survey
        tested = survey.num_test or survey.num_train * self.plan.settings.holdout_percent / 100
        usual = IMAGE_FOLDS if len(self.plan.shape) > 1 else FOLDS
        return self.removal.folds or (1 if tested >= ENOUGH_TO_TEST else usual)

    @cached_property
    def plans(self) -> list[Plan]:
        """Each fold has scoring runs and an audit of its own, which never see what it tests."""
        if self.folds == 1:
            return [self.plan]
        seed = self.plan.settings.data_seed
        folds = (Holdout(100 / self.folds, seed, self.folds, fold) for fold in range(self.folds))
        return [self.plan.of_fold(holdout) for holdout in folds]

    def _job(self, plan: Plan, seed: int, percentages: list[float], first: Jobs) -> Job:
        """The selection and the run of the removal curve serve as patterns."""
        subset = plan.pruned(self.strategy, self.percentages[0])[0]
        inputs = subset.inputs | {"data": (plan.data,), "runs": first}
        inputs["vectors"] = (plan.vectors,) if plan.vectors else ()
        outcome = plan.settings.outcome
        if outcome or (outcome is None and self._is_table):
            inputs["audit"] = ()  # `auto` would not heed its flags
        spec = Retraining(
            seed,
            replace(subset.spec, seed=seed, arguments={}),
            tuple(percentages),
            self.removal.tolerance if first else 0.0,
        )
        part = f"{self.strategy}-fold{plan.holdout.fold + 1}" if plan.holdout else self.strategy
        if len(percentages) == 1:
            part += f"-{percentages[0]:g}"
        if self.estimator:
            step, name = "fit_estimator", f"fitted/{self.estimator.partition(':')[2]}"
            spec = replace(spec, estimator=self.estimator)
            is_own = self.estimator != TREES
            methods = digests(step, "scaling", *["estimator.trees"] * (not is_own))
            own_code = self.plan.own_code(self.estimator) if is_own else None
        else:
            run = plan.retrained((subset,))[0]
            step, name = "retrain_network", f"searched/{run.spec.recipe.model.rpartition(':')[2]}"
            spec = replace(spec, run=replace(run.spec, seed=seed, recipe=plan.retraining_recipe))
            methods, own_code = run.methods | digests(step), run.own_code
        methods |= subset.methods
        return job(step, f"{plan.folder}/{name}-{part}", spec, methods, "", own_code, **inputs)

    @cached_property
    def jobs(self) -> Jobs:
        """The first seed's, and then those of the other seeds, which read them."""
        everything, (seed, *others) = [0.0, *self.percentages], self.plan.seeds
        is_short = cost(self._job(self.plans[0], seed, everything, ())).seconds <= SHORT_SECONDS
        shares = [everything] if is_short else [[percent] for percent in everything]

        def of_seed(seed: int, first: Jobs) -> list[Job]:
            return [self._job(plan, seed, share, first) for plan in self.plans for share in shares]

        first = tuple(of_seed(seed, ()))
        return (*first, *(later for other in others for later in of_seed(other, first)))
