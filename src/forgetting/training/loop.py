"""The one training loop."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from forgetting.config.recipes import Recipe
from forgetting.core.errors import UserError
from forgetting.core.randomness import stream
from forgetting.training.batches import Batch, Source
from forgetting.training.optimizer import Optimizer, learning_rate
from forgetting.training.pace import Pace
from forgetting.training.recorder import Recorder
from forgetting.training.task import Classification


@dataclass
class Position:
    """How far a run has come, and what it has measured."""

    step: int = 0
    epoch: int = 0
    batch: int = 0  # within the epoch
    accuracies: dict[str, list[float]] = field(default_factory=dict)


@dataclass
class Trainer:
    model: nn.Module
    recipe: Recipe
    source: Source
    train_ids: np.ndarray
    test_ids: np.ndarray
    total_steps: int
    seed: int
    pace: Pace
    recorder: Recorder | None = None
    phases: int = 0
    left_out: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # listed, never seen
    task: Classification = field(default_factory=Classification)

    def __post_init__(self) -> None:
        self.optimizer = Optimizer(self.model, self.recipe)
        self.position = Position()
        self.test_correct = np.zeros(0, bool)

    def steps(self) -> Iterator[None]:
        """Train to the end, pausing after each update, where the state can be saved."""
        position = self.position
        while not self.finished:
            self.model.train()
            rng = stream(self.seed, "epoch", position.epoch)
            for draw in self.source.epoch(self.epoch_ids(), self.recipe, rng)[position.batch :]:
                if position.step == self.total_steps:
                    break
                lr = learning_rate(self.recipe, position.step, self.total_steps)
                batch, logits = self.update(draw, lr)
                if self.recorder:
                    self.recorder.record(batch.ids, logits, batch.labels)
                position.step += 1
                position.batch += 1
                yield
            self.check_finite()
            self.evaluate()
            position.epoch += 1
            position.batch = 0

    @property
    def finished(self) -> bool:
        return self.position.step == self.total_steps and not self.position.batch

    def epoch_ids(self) -> np.ndarray:
        return self.train_ids

    def update(self, draw: Tensor, lr: float | Tensor) -> tuple[Batch, Tensor]:
        """One step. Returns its batch, and the logits from before the update.

        They are detached, as a CUDA graph cannot be captured while an earlier step's autograd
        nodes are alive (pytorch PR 180090).
        """
        batch = self.source.batch(draw, self.recipe)
        logits = self.forward(self.model, batch.inputs)
        self.task.loss(logits, batch.labels).backward()
        self.optimizer.step(lr)
        return batch, logits.detach()

    def forward(self, model: nn.Module, inputs: Tensor) -> Tensor:
        mixed = self.pace.precision == "bfloat16"
        with (
            torch.autocast(inputs.device.type, torch.bfloat16)
            if mixed
            else contextlib.nullcontext()
        ):
            return model(inputs).float()

    def check_finite(self) -> None:
        if not torch.stack([p.detach().sum() for p in self.model.parameters()]).isfinite().all():
            raise UserError(
                f"Training diverged in epoch {self.position.epoch + 1}: the weights are no longer "
                f"finite. Lower the learning rate (lr is {self.recipe.lr:g})."
            )

    def evaluate(self) -> None:
        if len(self.test_ids):
            self.test_correct = self.measure("test_accuracy", self.test_ids)

    @torch.inference_mode()
    def logits(self, ids: np.ndarray) -> Iterator[tuple[Batch, Tensor]]:
        self.model.eval()
        for batch in self.source.in_order(ids, self.pace.evaluation_batch):
            yield batch, self.forward(self.model, batch.inputs)

    def measure(self, name: str, ids: np.ndarray) -> np.ndarray:
        """Whether each example is classified right. The accuracy is kept under `name`."""
        hits = [self.task.is_correct(logits, batch.labels) for batch, logits in self.logits(ids)]
        correct = torch.cat(hits).cpu()
        self.position.accuracies.setdefault(name, []).append(self.task.score(correct))
        return correct.numpy()

    def tensors(self) -> list[Tensor]:
        """All that training changes in place."""
        moments = [tensor for group in self.optimizer.state for tensor in group]
        return [*self.model.parameters(), *self.model.buffers(), *moments]

    def results(self) -> dict[str, Any]:
        accuracies = {"test_accuracy": [], **self.position.accuracies}
        listed = np.union1d(self.train_ids, self.left_out)
        return {
            **{name: np.array(values) for name, values in accuracies.items()},
            "test_correct": self.test_correct,
            "steps": self.total_steps,
            "num_trained": len(self.train_ids),
            **(self.recorder.history(listed) if self.recorder else {}),
        }
