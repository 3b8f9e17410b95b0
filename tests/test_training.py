import copy
import os
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from conftest import TINY, finish, read, study_of, trainer_for
from torchvision.transforms.v2 import functional as vision

from forgetting.config import paths, recipes
from forgetting.config.presets import merge
from forgetting.config.specs import Corruption
from forgetting.core import references
from forgetting.core.errors import UserError
from forgetting.data.corruption import corrupt_inputs, flip_labels
from forgetting.training import checkpoint
from forgetting.training.batches import Source, boundaries, crop_and_flip, cut_out, moments
from forgetting.training.optimizer import Optimizer, learning_rate
from forgetting.workflow.here import make_here

CPU = torch.device("cpu")
RECIPE = recipes.MODELS["cnn"].recipe


def tiny(**changes):
    return study_of(**merge(TINY, changes))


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
    study = tiny(training={"lr": 1e-30, "dropout": 0})
    (run,) = study.plan.runs(
        "noisy", record=True, noise={"label_percent": 30}, subsets=study.plan.pruned("random", 40)
    )
    trainer = trainer_for(study, run)
    make_here(study, [run])
    result = read(run)
    ids, flipped, labels = result["ids"], result["flipped"], fashion["y_train"][:300].astype(int)
    assert ids.tolist() == sorted(read(run.inputs["subset"][0])["ids"]) and len(ids) == 180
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
    study = tiny(removal={"budget": budget})
    trainer = trainer_for(study, study.plan.retrained(study.plan.pruned("random", 70))[0])
    assert sum(1 for _ in trainer.steps()) == steps


def _runs(kind):
    training = {"model": kind, "augment": True, "flip": True, "cutout": 6, "dropout": 0.3}
    if kind in ("cnn", "convnet"):
        study = tiny(training=training | {"optimizer": "adam" if kind == "cnn" else "sgd"})
        return study, study.plan.scoring[0]
    study = tiny()
    if kind == "held_out":
        return study, study.plan.audit.inputs["runs"][0]
    if kind == "chance":
        return study, study.plan.runs("chance", record=True, driver="chance")[0]
    return study, study.job(paths.table("continual_learning")).sources[2]


@pytest.mark.parametrize("kind", ["cnn", "convnet", "chance", "continual", "held_out"])
def test_a_resumed_run_equals_an_uninterrupted_one_bit_for_bit(kind):
    study, run = _runs(kind)
    expected, path = finish(trainer := trainer_for(study, run)), Path("checkpoint.pt")
    total = trainer.total_steps
    for stop in (2, total // 3, total):  # within an epoch, at the end of one, and at the very end
        trainer = trainer_for(study, run)
        with pytest.raises(SystemExit):
            for _ in checkpoint.resumable_steps(trainer, path, "run", 1e9):
                if trainer.position.step == stop - 1:
                    os.kill(os.getpid(), signal.SIGTERM)
    trainer = trainer_for(study, run)
    assert list(checkpoint.resumable_steps(trainer, path, "run", 1e9)) == []
    np.testing.assert_equal(trainer.results(), expected)


@pytest.mark.parametrize("fault", ["foreign", "truncated", "one bit"])
def test_an_unsound_checkpoint_is_never_resumed(fault):
    study, path = tiny(), Path("checkpoint.pt")
    trainer = trainer_for(study, study.plan.scoring[0])
    next(checkpoint.resumable_steps(trainer, path, "other" if fault == "foreign" else "run", 0))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= fault == "one bit"
    path.write_bytes(content[:500] if fault == "truncated" else content)
    trainer = trainer_for(study, study.plan.scoring[0])
    checkpoint.restore(path, "run", trainer)
    assert trainer.position.step == 0


def test_a_finished_run_leaves_no_checkpoint_and_seeds_differ():
    study = tiny(
        checkpoint_seconds=1e-9, seeds=[1, 2], training={"precision": "bfloat16", "model": "cnn"}
    )
    make_here(study, study.plan.scoring)
    first, second = (read(run) for run in study.plan.scoring)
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
    Path("my_network.py").write_text(NETWORK)
    study = tiny(training={"model": "my_network:Net", "lr": 0.01})
    assert finish(trainer_for(study, study.plan.scoring[0]))["test_accuracy"][-1] > 50
    wrong = tiny(training={"model": "my_network:too_wide"})
    with pytest.raises(UserError, match=r"logits of shape \(batch, 10\)"):
        make_here(wrong, wrong.plan.scoring)
    Path("my_network.py").write_text(NETWORK.replace("1, 2, 5", "1, 3, 5"))
    references._find.cache_clear()
    assert (
        tiny(training={"model": "my_network:Net", "lr": 0.01}).plan.scoring[0].path
        != study.plan.scoring[0].path
    )
    with pytest.raises(UserError, match="code changed while"):
        make_here(study, study.plan.scoring)


@pytest.mark.parametrize(
    ("count", "shape", "last"),
    [
        (899, (7,), 131),
        (928, (7,), 32),
        (3, (7,), 3),
        (2050, (28, 28, 1), 66),
        (2064, (28, 28, 1), 16),
    ],
)
def test_no_step_is_taken_on_a_few_examples(count, shape, last):
    edges = boundaries(count, recipes.complete({}, shape, count, mirrored=False))
    assert (edges[0], edges[-1], edges[-1] - edges[-2]) == (0, count, last)


@pytest.mark.parametrize("count", [83, 103, 121, 160])
def test_only_image_runs_that_would_end_in_a_short_batch_get_new_names(count, fashion):
    np.savez("d.npz", x=fashion["x_train"][:count], y=fashion["y_train"][:count] % 3)
    training = {"model": "linear", "epochs": 1, "batch_size": 16}
    study = study_of(
        dataset="d.npz", seeds=[1], training=training, removal={"strategies": "random"}
    )
    plan, is_short = study.plan, []
    for job in [*plan.audit.inputs["runs"], *(runs[0] for runs in plan.removal.values())]:
        parts = [replace(job, spec=replace(job.spec, folds=(fold,))) for fold in job.spec.folds]
        trainers = [trainer_for(study, part) for part in parts or [job]]
        sizes = [len(trainer.train_ids) for trainer in trainers]
        for trainer, size in zip(trainers, sizes, strict=True):
            assert np.diff(boundaries(size, trainer.recipe)).min() >= 4
        is_short.append(any(size > 16 and size % 16 in (2, 3) for size in [*sizes, count]))
        assert (job.spec.recipe.least_batch != 2) == is_short[-1]
    assert any(is_short)


def test_many_vectors_get_larger_batches_unless_the_size_is_chosen():
    sizes = [recipes.complete({}, (7,), n, False).batch_size for n in (64_000, 64_001, 10**6)]
    assert sizes == [128, 256, 1024]
    assert recipes.complete({"batch_size": 32}, (7,), 10**6, False).batch_size == 32
    assert recipes.complete({}, (28, 28, 1), 10**6, False).batch_size == 64
