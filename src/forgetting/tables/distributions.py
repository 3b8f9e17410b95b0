"""How forgetting events are distributed, in clean and in corrupted data."""

import numpy as np
import pandas as pd

from forgetting import store
from forgetting.analysis.correlation import spearman
from forgetting.data.corruption import noisy_ids
from forgetting.data.dataset import load_examples
from forgetting.plan import Plan
from forgetting.scoring import ScoreTable, load_scores
from forgetting.specs import Data, Run, Scores
from forgetting.tables.examples import identities

NEVER = "never learned"


def unforgettable_percent(scores: ScoreTable) -> float:
    counts = scores["forgetting_count"]
    return 100 * float(np.mean(counts[counts >= 0] == 0))


def _distribution(
    values: np.ndarray, never: np.ndarray, column: str, start: int = 0
) -> pd.DataFrame:
    """Of (runs, examples) values. `examples` is the mean over runs."""
    learned = values[~never & ~np.isnan(values)].astype(int)
    counts = np.append(np.bincount(learned, minlength=start + 1)[start:], never.sum())
    return pd.DataFrame(
        {
            column: [*range(start, start + len(counts) - 1), NEVER],
            "examples": counts / len(values),
            "percent": 100 * counts / max(1, counts.sum()),
        }
    )


def histogram(scores: ScoreTable, ids: np.ndarray | None = None) -> pd.DataFrame:
    """Of events per run."""
    chosen = slice(None) if ids is None else np.isin(scores.ids, ids)
    counts, never = (
        scores.per_run[name][:, chosen] for name in ("forgetting_count", "never_learned")
    )
    return _distribution(counts, never == 1, "events")


def stack(groups: dict[str, pd.DataFrame], column: str = "group") -> pd.DataFrame:
    return pd.concat(groups, names=[column]).reset_index(level=0).reset_index(drop=True)


def forgetting_histogram(plan: Plan, scores: Scores) -> pd.DataFrame:
    table = load_scores(scores)
    return histogram(table).assign(unforgettable_percent=unforgettable_percent(table))


def first_learning(plan: Plan, scores: Scores) -> pd.DataFrame:
    table = load_scores(scores)
    counts, first, never = (
        table["forgetting_count"],
        table.per_run["first_learned"],
        table.per_run["never_learned"],
    )
    groups = {
        name: _distribution(first[:, chosen], never[:, chosen] == 1, "first_learned", start=1)
        for name, chosen in [("unforgettable", counts == 0), ("forgettable", counts > 0)]
    }
    return stack(groups).assign(
        spearman_first_learned=spearman(counts, table["first_learned"]),
        spearman_margin=spearman(counts, table["misclassification_margin"]),
    )


def chance_forgetting(plan: Plan, scores: Scores, chance: Scores) -> pd.DataFrame:
    return stack(
        {"real": histogram(load_scores(scores)), "by chance": histogram(load_scores(chance))}
    )


def flipped_labels(plan: Plan, runs: tuple[Run, ...], data: Data) -> pd.DataFrame:
    flipped = store.read_pickle(runs[0].path)["flipped"]
    classes = np.array(load_examples(data).classes, object)
    table = identities(data).iloc[flipped["ids"]][["id", "name"]]
    return table.assign(old_label=classes[flipped["old"]], new_label=classes[flipped["new"]])


def noisy_labels(plan: Plan, scores: Scores, noisy: Scores, run: Run) -> pd.DataFrame:
    before, after = load_scores(scores), load_scores(noisy)
    flipped = store.read_pickle(run.path)["flipped"]["ids"]
    groups = {
        "untouched": histogram(after, np.setdiff1d(after.ids, flipped)),
        "flipped": histogram(after, flipped),
        "before flipping": histogram(before, flipped),
    }
    return stack(groups)


def noisy_pixels(plan: Plan, scores: Scores, noisy: dict[float, Scores]) -> pd.DataFrame:
    clean, run = load_scores(scores), next(iter(noisy.values())).runs[0]
    assert isinstance(run, Run) and run.corruption
    ids = noisy_ids(clean.ids, run.corruption)  # the same at every level
    tables = {0.0: clean} | {sigma: load_scores(spec) for sigma, spec in noisy.items()}
    return stack({f"{sigma:g}": histogram(table, ids) for sigma, table in tables.items()}, "sigma")
