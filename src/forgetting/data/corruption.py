"""Damage done on purpose. It depends on `data_seed` alone, so every training seed sees the same."""

import tempfile

import numpy as np

from forgetting.config.specs import Corruption
from forgetting.core.randomness import stream
from forgetting.data.dataset import chunks


def _draw(ids: np.ndarray, percent: float, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.permutation(ids)[: max(1, round(len(ids) * percent / 100))])


def flip_labels(
    labels: np.ndarray, ids: np.ndarray, num_classes: int, corruption: Corruption
) -> dict[str, np.ndarray]:
    """Which of `ids` move to a different class, drawn uniformly, with old and new labels."""
    rng = stream(corruption.seed, "labels")
    flipped = _draw(ids, corruption.label_percent, rng)
    new = (labels[flipped] + rng.integers(1, num_classes, len(flipped))) % num_classes
    return {"ids": flipped, "old": labels[flipped], "new": new}


def noisy_ids(ids: np.ndarray, corruption: Corruption) -> np.ndarray:
    return _draw(ids, corruption.pixel_percent, stream(corruption.seed, "noisy ids"))


def corrupt_inputs(
    inputs: np.ndarray, ids: np.ndarray, deviation: np.ndarray, corruption: Corruption
) -> np.ndarray:
    """Permute the pixels of all images, and add fixed noise, in deviations, to some of `ids`."""
    if corruption.permute:
        pixels = inputs.reshape(len(inputs), -1, inputs.shape[-1])
        order = stream(corruption.seed, "permutation").permutation(pixels.shape[1])
        inputs = pixels.take(order, axis=1).reshape(inputs.shape)
    if not corruption.pixel_sigma:
        return inputs
    with tempfile.TemporaryFile() as file:  # the data may be larger than memory
        noisy = np.memmap(file, np.float32, "w+", shape=inputs.shape)
    for rows in chunks(len(inputs), inputs[0].size):
        noisy[rows] = inputs[rows]
    chosen, rng = noisy_ids(ids, corruption), stream(corruption.seed, "pixels")
    for rows in chunks(len(chosen), inputs[0].size):
        noise = rng.standard_normal((len(chosen[rows]), *inputs.shape[1:]), np.float32)
        noisy[chosen[rows]] += noise * (corruption.pixel_sigma * deviation)
    return noisy
