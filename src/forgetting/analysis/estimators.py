"""Models with scikit-learn's interface, which the pruning advice retrains in place of a network."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

from forgetting.core.errors import UserError
from forgetting.core.references import resolve
from forgetting.core.threads import single_threaded_products


def boosted_trees() -> Any:
    """Stopping early would leave a random tenth out, and add its noise to every comparison."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # slow to import

    return HistGradientBoostingClassifier(
        learning_rate=0.2,
        max_iter=50,
        max_bins=127,
        max_features=0.5,
        l2_regularization=1.0,
        early_stopping=False,
    )


@contextlib.contextmanager
def blamed(reference: str) -> Iterator[None]:
    """A user's estimator can raise anything."""
    try:
        yield
    except Exception as error:
        raise UserError(f"removal.estimator: {reference} failed: {error}") from error


def seeded(reference: str, seed: int) -> Any:
    """A new estimator, with the seed as each `random_state` in it."""
    from sklearn.base import is_classifier

    with blamed(reference):
        model = resolve(reference)()
        getattr(model, "_validate_params", dict)()  # which `fit` would do, much later
    if not (hasattr(model, "__sklearn_tags__") and is_classifier(model)):
        raise UserError(
            f"removal.estimator: {reference} must return a scikit-learn classifier, not "
            f"{type(model).__name__}."
        )
    states = [key for key in model.get_params() if key.endswith("random_state")]
    return model.set_params(**dict.fromkeys(states, seed))


@contextlib.contextmanager
def in_threads() -> Iterator[None]:
    """scikit-learn resets the process's warning filters as it fits, which threads get wrong."""
    with single_threaded_products(), warnings.catch_warnings(record=True):
        yield
