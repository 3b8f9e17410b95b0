"""The `select` step: scores → the ids that a run trains on."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from forgetting import store
from forgetting.catalog import Strategy
from forgetting.data.dataset import load_examples
from forgetting.errors import UserError
from forgetting.randomness import stream
from forgetting.references import resolve
from forgetting.scoring import load_scores
from forgetting.specs import Subset

log = logging.getLogger(__name__)


@dataclass
class Pool:
    """The candidates, shuffled, so that a stable sort breaks ties at random."""

    labels: np.ndarray
    columns: dict[str, np.ndarray]
    rng: Generator
    strategy: Strategy | None = None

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
    strategy, count = pool.strategy, len(pool.labels)
    assert strategy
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
    selector, kept = resolve(strategy.selector.function), []
    offered = pool.columns | {"labels": pool.labels}
    for group, quota in zip(groups, quotas, strict=True):
        if quota:
            further = {name: offered[name][group] for name in strategy.selector.needs}
            kept.append(group[selector(hardness[group], quota, pool.rng, **further)])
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


def choose(spec: Subset) -> np.ndarray:
    columns: dict[str, np.ndarray] = {}
    if spec.scores:
        table = load_scores(spec.scores)
        ids, labels, seen = table.ids, table.labels, table["presentations"] > 0
        columns = {name: table[name] for name in spec.scores.columns}
    else:
        examples = load_examples(spec.data)
        ids = examples.split(spec.holdout)[0]
        labels, seen = examples.labels[ids], np.ones(len(ids), bool)
    rng = stream(spec.seed, "subset")
    order = rng.permutation(np.flatnonzero(seen))
    pool = Pool(labels[order], {name: columns[name][order] for name in columns}, rng, spec.strategy)
    chosen = ids[order[resolve(spec.function)(pool, **spec.arguments)]]
    # Nothing is known of an example that was never seen, so it stays.
    return np.concatenate([chosen, ids[~seen]])


def select(spec: Subset) -> None:
    store.save(spec.path, {"ids": choose(spec)})
