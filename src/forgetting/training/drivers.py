"""Experiments with a second network, or with phases, around the same loop."""

import copy

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from forgetting.training.batches import Batch
from forgetting.training.loop import Trainer
from forgetting.training.optimizer import Optimizer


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
        F.cross_entropy(self.forward(self.model, batch.inputs), batch.labels).backward()
        for real, clone in zip(self.model.parameters(), self.clone.parameters(), strict=True):
            if real.grad is not None:
                order = torch.randperm(real.numel(), device=real.device)
                clone.grad = torch.empty_like(clone).copy_(real.grad.take(order).view(real.shape))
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
