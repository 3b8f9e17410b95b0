"""Properties of clips."""

import numpy as np

PROPERTIES = ("loudness", "clipping")
FRAME_SECONDS = 0.05
AT_PEAK = 0.995


def properties(samples: np.ndarray, rate: int) -> tuple[float, float]:
    """The deviation of the loudest frame, and the share of samples that stay at the peak."""
    width = min(len(samples), max(1, round(FRAME_SECONDS * rate)))
    frames = samples[: len(samples) // width * width].reshape(-1, width)
    is_at_peak = np.abs(samples) > AT_PEAK * np.abs(samples).max()
    return float(frames.std(axis=1).max()), float(
        (is_at_peak[1:] & is_at_peak[:-1]).sum() / len(samples)
    )
