"""Later scores of difficulty. Arrays are (presentations, examples); p is exp(−loss).

The published windows are for 200 epochs. They hold from 60 presentations up, and shrink below.
"""

import numpy as np


def confidence(loss: np.ndarray) -> np.ndarray:
    """Mean p (Swayamdipta et al. 2020). High is easy."""
    return np.exp(-loss).mean(axis=0, dtype=float)


def early_confidence(loss: np.ndarray) -> np.ndarray:
    """The same over the first ten presentations, before a long run has memorised. High is easy."""
    return confidence(loss[:10])


def variability(loss: np.ndarray) -> np.ndarray:
    """The standard deviation of p (Swayamdipta et al. 2020). High is ambiguous."""
    return np.expm1(-loss).std(axis=0, dtype=float)


def correctness(correct: np.ndarray) -> np.ndarray:
    """The share of correct presentations. High is easy."""
    return correct.mean(axis=0)


def aum(margin: np.ndarray) -> np.ndarray:
    """The area under the margin (Pleiss et al. 2020). High is easy; low is suspect."""
    return margin.mean(axis=0, dtype=float)


def probability_margin(loss: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """Mean p less that of the strongest rival (Zheng et al. 2023). High is easy."""
    return (np.exp(-loss) - np.exp(-loss - margin)).mean(axis=0, dtype=float)


def el2n(error_norm: np.ndarray) -> np.ndarray:
    """‖softmax − one-hot‖ a tenth of the way in (Paul et al. 2021). High is hard."""
    # The first presentation says more about the shuffle than about the example.
    return error_norm[min(len(error_norm), max(2, len(error_norm) // 10)) - 1]


def _window(presentations: int) -> int:
    return min(presentations, max(2, min(10, presentations // 4)))


def _sliding_error(loss: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of 1 − p in each window."""
    error = -np.expm1(-loss).astype(float)
    sums = np.zeros((2, len(error) + 1, error.shape[1]))
    for index, row in enumerate(error):  # several times faster than cumsum along this axis
        sums[0, index + 1] = sums[0, index] + row
        sums[1, index + 1] = sums[1, index] + row * row
    mean, square = (sums[:, window:] - sums[:, :-window]) / window
    return mean, np.sqrt(np.maximum(square - mean**2, 0))


def dyn_unc(loss: np.ndarray) -> np.ndarray:
    """The mean deviation of p over sliding windows (He et al. 2023). High is worth keeping."""
    return _sliding_error(loss, _window(len(loss)))[1].mean(axis=0)


def dual(loss: np.ndarray) -> np.ndarray:
    """(1 − mean p) × std p over early windows (Cho et al. 2025). High is worth keeping."""
    window = _window(len(loss))
    mean, deviation = _sliding_error(loss[: max(window, min(30, len(loss) // 2))], window)
    return (mean * deviation).mean(axis=0)
