"""Scores → the ids that a run trains on."""

import copy
import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from forgetting.config.catalog import SELECTORS, Selector, Strategy
from forgetting.config.specs import Subset
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.core.randomness import stream
from forgetting.core.threads import single_threaded_products
from forgetting.data.dataset import Prepared, load_examples, load_inputs
from forgetting.data.points import as_points
from forgetting.steps.aggregate import load_scores
from forgetting.steps.call import Call, Inputs
from forgetting.steps.verdicts import load_verdicts

log = logging.getLogger(__name__)
MAX_VALUES = 100_000_000  # of the points, as this step runs on a cluster's login node


@dataclass
class Pool:
    """The candidates, shuffled, so that a stable sort breaks ties at random."""

    labels: np.ndarray
    columns: dict[str, np.ndarray]
    rng: Generator
    strategy: Strategy | None = None
    selector: Selector | None = None

    def share(self, percent: float) -> int:
        return round(len(self.labels) * percent / 100)


def _equal_quotas(sizes: np.ndarray, keep: int) -> np.ndarray:
    """As even as the classes' sizes allow."""
    quotas = np.zeros_like(sizes)
    for done, label in enumerate(np.argsort(sizes, kind="stable")):
        quotas[label] = min(sizes[label], keep // (len(sizes) - done))
        keep -= quotas[label]
    return quotas


def _keep_every_class(kept: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Swap one example of each emptied class in, for one of the class that has most."""
    emptied = np.setdiff1d(labels, labels[kept])
    if len(emptied):
        log.warning(
            "Classes that would have been emptied, and keep one example each: %d.", len(emptied)
        )
    for label in emptied:
        counts = np.bincount(labels[kept], minlength=1)
        if counts.max() > 1:
            kept = np.delete(kept, np.argmax(labels[kept] == counts.argmax()))
        kept = np.append(kept, np.argmax(labels == label))
    return kept


def prune(pool: Pool, percent: float) -> np.ndarray:
    strategy, selector, count = pool.strategy, pool.selector, len(pool.labels)
    assert strategy and selector
    for name in strategy.columns:
        if not np.isfinite(pool.columns[name]).all():
            raise UserError(f"This strategy needs the score {name}, which some examples lack.")
    hardness = strategy.sign * pool.columns[strategy.score] if strategy.score else np.zeros(count)
    keep = max(1, count - pool.share(percent))
    groups, quotas = [np.arange(count)], np.array([keep])
    if strategy.balanced:
        if pool.labels.min() < 0:
            raise UserError("A balanced strategy needs labels, and these runs recorded none.")
        sizes = np.bincount(pool.labels)
        groups = np.split(np.argsort(pool.labels, kind="stable"), np.cumsum(sizes)[:-1])
        quotas = _equal_quotas(sizes, keep)
    kept = []
    offered = pool.columns | {"labels": pool.labels}
    for group, quota in zip(groups, quotas, strict=True):
        if quota:
            further = {name: offered[name][group] for name in selector.needs}
            kept.append(group[selector.function(hardness[group], quota, pool.rng, **further)])
    return _keep_every_class(np.concatenate(kept), pool.labels.clip(0))


def without_window(pool: Pool, percent: float, position: float) -> np.ndarray:
    """All but a block of neighbours in the ranking; `position` slides it from 0 to 1."""
    order, width = np.argsort(pool.columns["forgetting_count"], kind="stable"), pool.share(percent)
    start = round(position * (len(order) - width))
    return np.delete(order, slice(start, start + width))


def partitions(pool: Pool, percent: float, first: str) -> np.ndarray:
    """Two equal partitions, one after the other: `random`, or `never` and `ever` forgotten."""
    size, counts = max(2, pool.share(percent)), pool.columns["forgetting_count"]
    if first == "random":
        return np.arange(2 * min(size, len(counts) // 2))
    never, ever = np.flatnonzero(counts == 0), np.flatnonzero(counts > 0)
    if min(len(never), len(ever)) < 2:  # as after very short runs: split at the median instead
        log.warning("Nearly all or no examples were forgotten; splitting at the median count.")
        never, ever = map(np.sort, np.array_split(np.argsort(counts, kind="stable"), 2))
    size = min(size, len(never), len(ever))
    return np.concatenate([never[:size], ever[:size]][:: 1 if first == "never" else -1])


DRAWS: dict[str, Callable[..., np.ndarray]] = {
    "prune": prune,
    "without_window": without_window,
    "partitions": partitions,
}


def _points(
    inputs: Prepared | None, ids: np.ndarray, scores: dict[str, np.ndarray], strategy: Strategy
) -> np.ndarray:
    """What the network sees of each example. With recorded runs alone, its scores stand in."""
    if not inputs:
        columns = np.column_stack([scores[name] for name in strategy.columns])
        return (columns - columns.mean(axis=0)).astype(np.float32)
    return as_points(load_inputs(inputs), ids, False, MAX_VALUES)


class Candidates(NamedTuple):
    pool: Pool
    ids: np.ndarray  # in the pool's order
    kept_anyway: np.ndarray

    def draw(self, how: Callable[..., np.ndarray], **arguments: Any) -> np.ndarray:
        """Each draw starts from the same random state."""
        chosen = how(replace(self.pool, rng=copy.deepcopy(self.pool.rng)), **arguments)
        return np.concatenate([self.ids[chosen], self.kept_anyway])


def candidates(spec: Subset, inputs: Inputs, selector: Selector | None) -> Candidates:
    scores, audit, data = inputs.scores, inputs.audit, inputs.data
    if scores:
        table = load_scores(scores)
        ids, labels, seen = table.ids, table.labels, table["presentations"] > 0
        columns = {name: table[name] for name in table.per_run}
        if data and spec.keep_unseen:
            from forgetting.steps.identities import identities  # every job would pay for pandas

            identities(data, table)  # refuses recorded runs of another dataset
    else:
        assert data
        examples = load_examples(data)
        ids = examples.split(spec.holdout)[0]
        labels, seen, columns = examples.labels[ids], np.ones(len(ids), bool), {}
    if audit:
        verdicts = load_verdicts(audit)
        # Dropping an outcome's surprises would teach a model that they never happen.
        flagged = verdicts.train.flagged[ids] & (not verdicts.may_be_outcomes)
        columns |= {"suspicion": verdicts.train.suspicion[ids], "flagged": flagged}
    elif spec.strategy and spec.strategy.needs_audit:  # the plan knew that they may be outcomes
        columns |= {"suspicion": np.zeros(len(ids)), "flagged": np.zeros(len(ids), bool)}
    rng = stream(spec.seed, "subset")
    order = rng.permutation(np.flatnonzero(seen))
    shuffled = {name: values[order] for name, values in columns.items()}
    if spec.strategy and spec.strategy.needs_points:
        shuffled["points"] = _points(inputs.vectors or data, ids[order], shuffled, spec.strategy)
    pool = Pool(labels[order], shuffled, rng, spec.strategy, selector)
    return Candidates(pool, ids[order], ids[~seen] if spec.keep_unseen else ids[:0])


def choose(
    spec: Subset, inputs: Inputs, draw: Callable[..., np.ndarray], selector: Selector | None
) -> np.ndarray:
    return candidates(spec, inputs, selector).draw(draw, **spec.arguments)


def select(call: Call[Subset]) -> None:
    spec = call.spec
    selector = SELECTORS[spec.strategy.selector] if spec.strategy else None
    with single_threaded_products():  # so that a subset never depends on the number of cores
        ids = choose(spec, call.inputs, DRAWS[spec.draw], selector)
    store.save(call.output, {"ids": ids})


def load_subset(path: Path) -> np.ndarray:
    return store.read_pickle(path)["ids"]


def ids_digest(ids: np.ndarray) -> str:
    return hashlib.sha256(ids.astype("<i8").tobytes()).hexdigest()[:16]


def subset_digest(path: Path) -> str:
    return ids_digest(load_subset(path))


def was_trained_on(run: dict[str, object], subset: Path) -> bool:
    """A subset can come out differently once a run that it was ranked by is trained again."""
    return run.get("subset_digest") in (None, subset_digest(subset))
