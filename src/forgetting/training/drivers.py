"""Experiments with a second network, with phases or with a held-out fold, around the same loop."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from forgetting.training.batches import Batch
from forgetting.training.loop import Trainer
from forgetting.training.optimizer import Optimizer

FADING = 0.5  # per epoch; a convolutional network's early epochs would spoil a plain mean


class ChanceTrainer(Trainer):
    """Records a clone that takes the real network's gradients, shuffled within each tensor."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.clone = copy.deepcopy(self.model)
        self.clone_optimizer = Optimizer(self.clone, self.recipe)

    def update(self, draw: Tensor, lr: float | Tensor) -> tuple[Batch, Tensor]:
        batch = self.source.batch(draw, self.recipe)
        with torch.no_grad():
            logits = self.forward(self.clone, batch.inputs)
        self.task.loss(self.forward(self.model, batch.inputs), batch.labels).backward()
        for real, clone in zip(self.model.parameters(), self.clone.parameters(), strict=True):
            if real.grad is not None:
                order = torch.randperm(real.numel(), device=real.device)
                shuffled = real.grad.flatten().index_select(0, order)  # MPS has no `take`
                clone.grad = torch.empty_like(clone).copy_(shuffled.view(real.shape))
        self.optimizer.step(lr)
        self.clone_optimizer.step(lr)
        return batch, logits

    def tensors(self) -> list[Tensor]:
        moments = [tensor for group in self.clone_optimizer.state for tensor in group]
        return [*super().tensors(), *self.clone.parameters(), *self.clone.buffers(), *moments]


class ContinualTrainer(Trainer):
    """Trains on the two halves of its ids in turn, and tracks the accuracy on both."""

    def epoch_ids(self) -> np.ndarray:
        phase = self.position.epoch * self.phases // self.recipe.epochs
        return np.split(self.train_ids, 2)[phase % 2]

    def evaluate(self) -> None:
        for name, ids in zip(("first", "second"), np.split(self.train_ids, 2), strict=True):
            self.measure(f"{name}_accuracy", ids)


@dataclass
class HeldOutTrainer(Trainer):
    """Keeps a fading mean of its logits, from the epoch where that fitted the held-out fold best.

    The first `held` of its test ids are that fold. The labels of the others have no say.
    """

    held: int = 0
    classes: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.total, self.best = torch.zeros(2, len(self.test_ids), self.classes)
        self.best_loss = torch.tensor(torch.inf)
        self.labels = self.source.labels.cpu()[self.test_ids[: self.held]]

    def evaluate(self) -> None:
        if not self.held:  # as with fewer examples than folds
            return
        latest = torch.cat([logits.cpu() for _, logits in self.logits(self.test_ids)])
        self.total.mul_(FADING).add_(latest)
        mean = self.total / sum(FADING**age for age in range(self.position.epoch + 1))
        loss = self.task.loss(mean[: self.held], self.labels)
        if loss < self.best_loss:
            self.best.copy_(mean)
            self.best_loss.copy_(loss)

    def tensors(self) -> list[Tensor]:
        return [*super().tensors(), self.total, self.best, self.best_loss]

    def results(self) -> dict[str, Any]:
        rows = slice(None if self.held else 0)
        return {"ids": self.test_ids[rows], "logits": self.best[rows].numpy().copy()}
