"""Our loop, an epoch at a time, and timing it in turn with others."""

import itertools
import time
from dataclasses import replace

import numpy as np
import torch

from forgetting.config import recipes
from forgetting.config.specs import Run
from forgetting.training.batches import Source, boundaries, moments
from forgetting.training.devices import hardware
from forgetting.training.graphs import GraphTrainer
from forgetting.training.loop import Trainer
from forgetting.training.pace import choose_pace
from forgetting.training.recorder import Recorder
from forgetting.training.setup import build_model


class OurLoop:
    def __init__(self, recipe, train, test, device="cpu", epochs=None, record=True, seed=1, **pace):
        """`pace` overrides what a job would choose."""
        inputs, labels = (np.concatenate(pair) for pair in zip(train, test, strict=True))
        train_ids, test_ids = np.split(np.arange(len(labels)), [len(train[1])])
        source = Source(
            inputs, labels.astype(int), *moments(inputs, train_ids), torch.device(device)
        )
        sample = next(source.in_order(train_ids, 2)).inputs
        model = build_model(
            recipes.model(recipe.model).builder, sample, int(labels.max()) + 1, recipe.dropout
        )
        self.batches = len(boundaries(len(train_ids), recipe)) - 1
        total, recorder = (
            self.batches * (epochs or recipe.epochs),
            Recorder(len(train_ids)) if record else None,
        )
        where = recipes.model(recipe.model), hardware(source.device)
        usual = choose_pace(Run(seed, recipe), *where, inputs.shape[1:], total, source.is_streamed)
        pace = replace(usual, **pace)
        self.trainer = (GraphTrainer if pace.graph else Trainer)(
            model, recipe, source, train_ids, test_ids, total, seed, pace, recorder
        )
        self.steps = self.trainer.steps()

    def epoch(self):
        """An epoch's updates, with the evaluation of the epoch before."""
        for _ in itertools.islice(self.steps, self.batches):
            pass


def median_seconds(tasks, rounds, wait=lambda: None):
    """In turns, so that drift in the machine's speed hits all alike, after a round to warm up."""
    times = {name: [] for name in tasks}
    for _ in range(rounds + 1):
        for name, task in tasks.items():
            started = time.perf_counter()
            task()
            wait()
            times[name].append(time.perf_counter() - started)
    return {name: float(np.median(seconds[1:])) for name, seconds in times.items()}


def random_data(count, shape, classes=10):
    """Training and test pairs, 6 to 1 as in MNIST, with something to learn."""
    rng = np.random.default_rng(0)
    labels = rng.integers(0, classes, count + count // 6)
    inputs = rng.integers(0, 60, (classes, *shape), np.uint8)[labels]
    inputs += rng.integers(0, 190, inputs.shape, np.uint8)
    inputs = inputs if len(shape) == 3 else inputs.astype(np.float32)
    return (inputs[:count], labels[:count]), (inputs[count:], labels[count:])
