import copy
import os
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from conftest import TINY, finish
from torchvision.transforms.v2 import functional as vision

from forgetting import experiments, recipes, store
from forgetting.config import merge, validate
from forgetting.data.corruption import corrupt_inputs, flip_labels
from forgetting.errors import UserError
from forgetting.plan import Plan
from forgetting.specs import Corruption
from forgetting.steps import make_specs
from forgetting.training import checkpoint
from forgetting.training.batches import Source, crop_and_flip, cut_out, moments
from forgetting.training.job import set_up
from forgetting.training.optimizer import Optimizer, learning_rate

CPU = torch.device("cpu")
RECIPE = recipes.MODELS["cnn"].recipe


def plan_for(**changes):
    return Plan(validate(merge(TINY, changes)))


def trainer_for(plan, run):
    make_specs(plan, *run.inputs)
    return set_up(run, recipes.builder(run.recipe.model), CPU)[0]


def test_crop_and_flip_match_torchvision():
    torch.manual_seed(0)
    images = torch.randint(1, 255, (20, 7, 9, 3), dtype=torch.uint8)
    shifts, flips = torch.randint(0, 5, (20, 2)), torch.rand(20) < 0.5
    for image, ours, (top, left), flip in zip(
        images, crop_and_flip(images, 2, shifts, flips), shifts.tolist(), flips, strict=True
    ):
        expected = vision.crop(vision.pad(image.permute(2, 0, 1), 2), top, left, 7, 9)
        assert torch.equal(
            ours.permute(2, 0, 1), vision.horizontal_flip(expected) if flip else expected
        )


def test_cutout_is_clipped_at_the_edges():
    expected = torch.ones(2, 8, 8, 3)
    expected[0, 0:2, 5:8] = expected[1, 2:6, 1:5] = 0
    assert torch.equal(cut_out(torch.ones(2, 8, 8, 3), 4, torch.tensor([[0, 7], [4, 3]])), expected)


def test_an_epoch_has_each_id_once_with_its_own_augmentation():
    inputs = np.tile(np.arange(64, dtype=np.uint8).reshape(1, 8, 8, 1), (200, 1, 1, 1))
    ids = np.arange(3, 132)
    source = Source(inputs, np.arange(200) * 2, *moments(inputs, ids), CPU)
    recipe = replace(RECIPE, crop=2, flip=True)
    batches = [source.batch(d, recipe) for d in source.epoch(ids, recipe, np.random.default_rng(0))]
    assert [len(batch.ids) for batch in batches] == [64, 65]
    assert sorted(torch.cat([batch.ids for batch in batches]).tolist()) == ids.tolist()
    assert torch.equal(batches[0].labels, batches[0].ids * 2)
    assert len(batches[0].inputs.unique(dim=0)) > 25


@pytest.mark.parametrize("shape", [(500, 6, 5, 3), (500, 4)])
def test_moments_come_from_the_given_ids_only(shape):
    inputs = np.random.default_rng(0).normal(1e4, 3, shape).astype(np.float32)
    inputs[400:] = 0
    values = inputs[:400].reshape(-1, shape[-1]).astype(float)
    np.testing.assert_allclose(
        moments(inputs, np.arange(400)), (values.mean(0), values.std(0)), rtol=1e-5
    )


@pytest.mark.parametrize(
    ("changes", "reference"),
    [
        ({}, lambda p: torch.optim.SGD(p, 0.05, 0.9, nesterov=True, weight_decay=5e-4)),
        (
            {"momentum": 0.0, "nesterov": False},
            lambda p: torch.optim.SGD(p, 0.05, weight_decay=5e-4),
        ),
        ({"optimizer": "adam"}, lambda p: torch.optim.Adam(p, 0.05, weight_decay=5e-4)),
    ],
)
def test_optimizers_match_torchs(changes, reference):
    torch.manual_seed(0)
    ours = torch.nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
    theirs = copy.deepcopy(ours)
    optimizer, expected = (
        Optimizer(ours, replace(RECIPE, **changes)),
        reference(theirs.parameters()),
    )
    for inputs in torch.randn(5, 2, 3, 6, 6):
        expected.zero_grad()
        for model in (ours, theirs):
            model(inputs).square().mean().backward()
        optimizer.step(0.05)
        expected.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_schedules():
    paper = recipes.MODELS["resnet18"].recipe
    rates = [
        learning_rate(paper, step, 200 * 391)
        for step in (60 * 391 - 1, 60 * 391, 120 * 391, 160 * 391)
    ]
    assert rates == pytest.approx([0.1, 0.02, 0.004, 0.0008])
    cycle = [learning_rate(RECIPE, step, 1000) for step in (0, 100, 200, 600, 999)]
    assert cycle == pytest.approx([0, 0.025, 0.05, 0.025, 0], abs=2e-4)


def test_ids_stay_right_through_shuffling_subsets_and_noise(fashion):
    """A network that cannot move gives each example the same loss as it gets on its own."""
    plan = plan_for(training={"lr": 1e-30, "dropout": 0})
    (run,) = plan.runs(record=True, noise={"label_percent": 30}, subset=plan.pruned("random", 40))
    trainer = trainer_for(plan, run)
    make_specs(plan, run)
    result = store.read_pickle(run.path)
    ids, flipped, labels = result["ids"], result["flipped"], fashion["y_train"][:300].astype(int)
    assert ids.tolist() == sorted(store.read_pickle(run.subset.path)["ids"]) and len(ids) == 180
    assert len(flipped["ids"]) == 90 and (flipped["old"] == labels[flipped["ids"]]).all()
    labels[flipped["ids"]] = flipped["new"]
    assert (result["labels"] == labels[ids]).all() and (result["presentations"] == 3).all()
    images = torch.tensor(fashion["x_train"][:300]).float()
    logits = trainer.model((images - images.mean()) / images.std())[ids].detach()
    losses = F.cross_entropy(logits, torch.tensor(labels[ids]), reduction="none")
    np.testing.assert_allclose(result["loss"], losses.expand(3, -1), atol=1e-4)


def test_flipped_labels_move_uniformly_to_other_classes():
    flipped = flip_labels(np.ones(9000, int), np.arange(9000), 4, Corruption(0, label_percent=50))
    assert np.bincount(flipped["new"]) == pytest.approx([1500, 0, 1500, 1500], abs=100)


def test_pixel_corruption(fashion):
    images, ids = fashion["x_train"][:100, ..., None], np.arange(80)
    permuted = corrupt_inputs(images, ids, np.ones(1), Corruption(0, permute=True))
    columns = [sorted(map(bytes, array.reshape(100, -1).T)) for array in (images, permuted)]
    assert columns[0] == columns[1] and (permuted != images).any()
    noise = (
        corrupt_inputs(
            images, ids, np.array([90.0]), Corruption(0, pixel_sigma=10, pixel_percent=25)
        )
        - images
    )
    touched = noise.any(axis=(1, 2, 3))
    assert touched[:80].sum() == touched.sum() == 20 and noise[touched].std() == pytest.approx(
        900, rel=0.03
    )


@pytest.mark.parametrize(("budget", "steps"), [("epochs", 3 * 3), ("steps", 3 * 10)])
def test_budgets(budget, steps):
    plan = plan_for(removal={"budget": budget})
    trainer = trainer_for(plan, plan.retrained(plan.pruned("random", 70))[0])
    assert sum(1 for _ in trainer.steps()) == steps


def _runs(kind):
    training = {"model": kind, "augment": True, "flip": True, "cutout": 6, "dropout": 0.3}
    if kind in ("cnn", "convnet"):
        plan = plan_for(training=training | {"optimizer": "adam" if kind == "cnn" else "sgd"})
        return plan, plan.scoring[0]
    plan = plan_for()
    if kind == "chance":
        return plan, experiments.chance_forgetting(plan)["chance"].runs[0]
    return plan, experiments.continual_learning(plan)["runs"]["never"][0]


@pytest.mark.parametrize("kind", ["cnn", "convnet", "chance", "continual"])
def test_a_resumed_run_equals_an_uninterrupted_one_bit_for_bit(kind):
    plan, run = _runs(kind)
    expected, path = finish(trainer := trainer_for(plan, run)), Path("checkpoint.pt")
    total = trainer.total_steps
    for stop in (2, total // 3, total):  # within an epoch, at the end of one, and at the very end
        trainer = trainer_for(plan, run)
        with pytest.raises(SystemExit):
            for _ in checkpoint.resumable_steps(trainer, path, "run", 1e9):
                if trainer.position.step == stop - 1:
                    os.kill(os.getpid(), signal.SIGTERM)
    trainer = trainer_for(plan, run)
    assert list(checkpoint.resumable_steps(trainer, path, "run", 1e9)) == []
    np.testing.assert_equal(trainer.results(), expected)


@pytest.mark.parametrize("fault", ["foreign", "truncated", "one bit"])
def test_an_unsound_checkpoint_is_never_resumed(fault):
    plan, path = plan_for(), Path("checkpoint.pt")
    trainer = trainer_for(plan, plan.scoring[0])
    next(checkpoint.resumable_steps(trainer, path, "other" if fault == "foreign" else "run", 0))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= fault == "one bit"
    path.write_bytes(content[:500] if fault == "truncated" else content)
    trainer = trainer_for(plan, plan.scoring[0])
    checkpoint.restore(path, "run", trainer)
    assert trainer.position.step == 0


def test_a_finished_run_leaves_no_checkpoint_and_seeds_differ():
    plan = plan_for(
        checkpoint_seconds=1e-9, seeds=[1, 2], training={"precision": "bfloat16", "model": "cnn"}
    )
    make_specs(plan, *plan.scoring)
    first, second = (store.read_pickle(run.path) for run in plan.scoring)
    assert not list(Path("results").glob("checkpoints/**/*.pt"))
    assert first["loss"].dtype == np.float32 and (first["loss"] != second["loss"]).any()


NETWORK = """
import torch
class Net(torch.nn.Module):
    def __init__(self, num_classes):
        super().__init__()
        self.conv, self.head = torch.nn.Conv2d(1, 2, 5), torch.nn.LazyLinear(num_classes)
    def forward(self, x):
        return self.head(self.conv(x).view(len(x), -1))
def too_wide(num_classes):
    return Net(num_classes + 1)
"""


def test_the_users_own_network():
    from forgetting import references

    Path("my_network.py").write_text(NETWORK)
    plan = plan_for(training={"model": "my_network:Net", "lr": 0.01})
    assert finish(trainer_for(plan, plan.scoring[0]))["test_accuracy"][-1] > 50
    wrong = plan_for(training={"model": "my_network:too_wide"})
    with pytest.raises(UserError, match=r"logits of shape \(batch, 10\)"):
        make_specs(wrong, *wrong.scoring)
    Path("my_network.py").write_text(NETWORK.replace("1, 2, 5", "1, 3, 5"))
    references._find.cache_clear()
    assert Plan(plan.settings).scoring[0].path != plan.scoring[0].path
    with pytest.raises(UserError, match="code changed while"):
        make_specs(plan, *plan.scoring)
