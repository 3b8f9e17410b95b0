"""Normalised, augmented batches, made a whole batch at a time."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from forgetting.config.recipes import Recipe, least
from forgetting.data.dataset import chunks
from forgetting.training.devices import hardware, memory_format


class Batch(NamedTuple):
    ids: Tensor
    inputs: Tensor
    labels: Tensor


def moments(inputs: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation of each channel or feature, over the given examples."""
    origin = inputs[ids[0]].astype(np.float32)  # a large offset then costs no precision
    origin[:] = origin.reshape(-1, origin.shape[-1])[0]
    total, squares = np.zeros(origin.shape), np.zeros(origin.shape)
    for rows in chunks(len(ids), origin.size, 1 << 17):
        block = inputs[ids[rows]] - origin
        total += block.sum(axis=0)
        squares += np.einsum("i...,i...->...", block, block)
    shift, square, start = (
        array.reshape(-1, origin.shape[-1]).mean(axis=0)
        for array in (total / len(ids), squares / len(ids), origin.astype(float))
    )
    deviation = np.sqrt(np.maximum(square - shift**2, 0))
    return (start + shift).astype(np.float32), np.where(deviation, deviation, 1).astype(np.float32)


def boundaries(count: int, recipe: Recipe) -> list[int]:
    """Where batches start and end."""
    last_start = count - min(least(recipe.batch_size), recipe.batch_size)
    return [*range(0, max(0, last_start) + 1, recipe.batch_size), count]


def crop_and_flip(images: Tensor, padding: int, shifts: Tensor, flips: Tensor) -> Tensor:
    """Pad with black, then cut out each image's own window, mirrored or not."""
    count, height, width, channels = images.shape
    padded = F.pad(images, (0, 0, padding, padding, padding, padding))
    rows, columns, index = (torch.arange(n, device=images.device) for n in (height, width, count))
    rows = rows + shifts[:, :1] + index[:, None] * padded.shape[1]
    columns = torch.where(flips[:, None], width - 1 - columns, columns) + shifts[:, 1:]
    pixels = rows[:, :, None] * padded.shape[2] + columns[:, None, :]
    return padded.view(-1, channels).index_select(0, pixels.reshape(-1)).view(images.shape)


def cut_out(images: Tensor, size: int, centres: Tensor) -> Tensor:
    """Zero a square around each image's own centre, clipped at the edges."""
    rows, columns = (
        torch.arange(images.shape[axis + 1], device=images.device)
        - centres[:, axis, None]
        + size // 2
        for axis in (0, 1)
    )
    hole = ((rows >= 0) & (rows < size))[:, :, None] & ((columns >= 0) & (columns < size))[:, None]
    return images.masked_fill_(hole[..., None], 0)


class Source:
    """Examples resident on the device, or streamed from the memory map if they do not fit."""

    def __init__(
        self,
        inputs: np.ndarray,
        labels: np.ndarray,
        mean: np.ndarray,
        deviation: np.ndarray,
        device: torch.device,
        bounds: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        with warnings.catch_warnings(action="ignore"):  # torch warns of a read-only map
            self.inputs = torch.from_numpy(inputs)
        if device.type != "cpu" and inputs.nbytes < hardware(device).free_bytes // 4:
            self.inputs = self.inputs.to(device)
        self.labels = torch.from_numpy(labels).to(device)
        self.device = device
        self.bounds = [torch.from_numpy(bound).to(device) for bound in bounds or ()]
        # As large as an example, because broadcasting over a few channels is slow on a CPU.
        self.mean, self.scale = (
            torch.from_numpy(array).expand(inputs.shape[1:]).contiguous().to(device)
            for array in (mean, 1 / deviation)
        )

    @property
    def is_streamed(self) -> bool:
        return self.inputs.device.type != self.device.type

    def _gather(self, ids: Tensor) -> Tensor:
        return self.inputs.index_select(0, ids).to(self.device)

    def _normalise(self, inputs: Tensor) -> Tensor:
        inputs = inputs.float().clamp_(*self.bounds) if self.bounds else inputs.float()
        return inputs.sub_(self.mean).mul_(self.scale)

    def _for_network(self, inputs: Tensor) -> Tensor:
        if inputs.ndim != 4:
            return inputs
        return inputs.permute(0, 3, 1, 2).contiguous(memory_format=memory_format(self.device))

    def epoch(self, ids: np.ndarray, recipe: Recipe, rng: np.random.Generator) -> list[Tensor]:
        """Each of `ids` once, as a draw per batch. A draw's rows are: id, shifts, flip, centre."""
        draws = np.zeros((6, len(ids)), np.int64)
        draws[0] = rng.permutation(ids)
        if recipe.crop or recipe.flip or recipe.cutout:
            draws[1:3] = rng.integers(0, 2 * recipe.crop + 1, (len(ids), 2)).T
            draws[3] = (rng.random(len(ids)) < 0.5) & recipe.flip
            draws[4:] = rng.integers(0, self.inputs.shape[1:3], (len(ids), 2)).T
        sizes = np.diff(boundaries(len(ids), recipe)).tolist()
        return list(torch.from_numpy(draws).to(self.inputs.device).split(sizes, dim=1))

    def batch(self, draw: Tensor, recipe: Recipe) -> Batch:
        ids = draw[0]
        inputs, draw = self._gather(ids), draw.to(self.device)
        if recipe.crop or recipe.flip:
            inputs = crop_and_flip(inputs, recipe.crop, draw[1:3].T, draw[3].bool())
        inputs = self._normalise(inputs)
        if recipe.cutout:
            inputs = cut_out(inputs, recipe.cutout, draw[4:].T)
        return Batch(ids, self._for_network(inputs), self.labels.index_select(0, draw[0]))

    def in_order(self, ids: np.ndarray, batch_size: int) -> Iterator[Batch]:
        for batch in torch.from_numpy(ids).to(self.inputs.device).split(batch_size):
            inputs = self._for_network(self._normalise(self._gather(batch)))
            yield Batch(batch, inputs, self.labels[batch])
