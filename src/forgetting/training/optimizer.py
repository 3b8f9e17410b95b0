"""SGD and Adam with a schedule.

This calls torch's fused functional updates. Its optimiser classes import the compiler, which
takes longer than a short run.
"""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from forgetting.config.recipes import Recipe

WARM_UP = 0.2
STEP_DOWNS = (0.3, 0.6, 0.8)  # epochs 60, 120 and 160 of 200
STEP_FACTOR = 0.2


def learning_rate(recipe: Recipe, step: int, total_steps: int) -> float:
    done = (step + 0.5) / total_steps
    if recipe.schedule == "one_cycle":
        return recipe.lr * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
    if recipe.schedule == "step":
        return recipe.lr * STEP_FACTOR ** sum(done > share for share in STEP_DOWNS)
    return recipe.lr


class Optimizer:
    def __init__(self, model: nn.Module, recipe: Recipe) -> None:
        self.recipe = recipe
        self.parameters: list[Tensor] = [p for p in model.parameters() if p.requires_grad]
        self.state = [[torch.zeros_like(p) for p in self.parameters]]
        if recipe.optimizer == "adam":
            self.state.append([torch.zeros_like(p) for p in self.parameters])
            self.state.append([torch.zeros((), device=p.device) for p in self.parameters])

    @torch.no_grad()
    def step(self, lr: float | Tensor) -> None:
        """Apply the gradients, and clear them."""
        used = [index for index, p in enumerate(self.parameters) if p.grad is not None]
        parameters, *state = ([group[i] for i in used] for group in (self.parameters, *self.state))
        grads = [p.grad for p in parameters if p.grad is not None]
        recipe = self.recipe
        shared: dict = {
            "lr": lr,
            "weight_decay": recipe.weight_decay,
            "maximize": False,
            "fused": True,
        }
        if recipe.optimizer == "adam":
            means, squares, steps = state
            betas: dict = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
            adam(parameters, grads, means, squares, [], steps, **betas, **shared)
        else:
            momentum: dict = {"momentum": recipe.momentum, "nesterov": recipe.nesterov}
            sgd(parameters, grads, list(state[0]), dampening=0, **momentum, **shared)
        for parameter in parameters:
            parameter.grad = None
