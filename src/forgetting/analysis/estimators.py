"""Models with scikit-learn's interface, which the pruning advice retrains in place of a network."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from forgetting.core.errors import UserError
from forgetting.core.references import resolve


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
def _blamed(reference: str) -> Iterator[None]:
    """A user's estimator can raise anything."""
    try:
        yield
    except Exception as error:
        raise UserError(f"removal.estimator: {reference} failed: {error}") from error


def seeded(reference: str, seed: int) -> Any:
    """A new estimator, with the seed as each `random_state` in it."""
    from sklearn.base import is_classifier

    with _blamed(reference):
        model = resolve(reference)()
        getattr(model, "_validate_params", dict)()  # which `fit` would do, much later
    if not (hasattr(model, "__sklearn_tags__") and is_classifier(model)):
        raise UserError(
            f"removal.estimator: {reference} must return a scikit-learn classifier, not "
            f"{type(model).__name__}."
        )
    states = [key for key in model.get_params() if key.endswith("random_state")]
    return model.set_params(**dict.fromkeys(states, seed))


def fit_and_predict(
    model: Any, reference: str, x: np.ndarray, y: np.ndarray, tested: np.ndarray
) -> tuple[np.ndarray, float]:
    """The predictions, and the seconds that the fit took on one core."""
    with threadpool_limits(1), _blamed(reference):
        started = time.monotonic()
        model.fit(x, y)
        seconds = time.monotonic() - started
        return np.ravel(model.predict(tested)), seconds
