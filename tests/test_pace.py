"""The choices of path and precision, for hardware that need not be here."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import TINY, finish, read, study_of, trainer_for

from forgetting.config import recipes
from forgetting.config.presets import merge, read_preset
from forgetting.config.specs import Run
from forgetting.core.errors import UserError
from forgetting.steps import costs
from forgetting.training import batches, setup
from forgetting.training.devices import Hardware, memory_format
from forgetting.training.drivers import ChanceTrainer
from forgetting.training.graphs import CompilingTrainer
from forgetting.training.pace import Pace, choose_pace
from forgetting.workflow import resources
from forgetting.workflow.here import make_here

H200, T4 = Hardware("cuda", True, 140 * 10**9), Hardware("cuda", False, 15 * 10**9)
CIFAR = (32, 32, 3)


def pace(hardware, model, shape=CIFAR, driver="plain", streamed=False, **training):
    recipe = recipes.complete({"model": model, **training}, shape, 50_000, mirrored=True)
    run, steps = Run(1, recipe, driver=driver), recipe.epochs * 50_000 // recipe.batch_size
    return choose_pace(run, recipes.model(model), hardware, shape, steps, streamed)


def tiny(**training):
    return study_of(**merge(TINY, {"training": training}))


def test_plain_runs_of_built_in_models_use_the_graph_on_cuda():
    assert all(pace(T4, model).graph for model in recipes.MODELS)
    eager = [pace(H200, "resnet18", driver=name) for name in ("chance", "continual", "held_out")]
    eager += [pace(H200, "resnet18", streamed=True), pace(H200, "mine:network")]
    eager += [pace(Hardware(kind, False), "resnet18") for kind in ("cpu", "mps")]
    assert not any(found.graph or found.compiles for found in eager)


def test_only_a_long_run_is_compiled():
    assert pace(H200, "resnet18") == Pace("bfloat16", 1000, graph=True, compiles=True)
    assert pace(H200, "resnet9", epochs=200).compiles
    short = pace(H200, "resnet18", epochs=30), pace(H200, "resnet9"), pace(H200, "cnn", epochs=200)
    assert not any(found.compiles for found in short)


def test_evaluation_batches_suit_the_memory():
    sizes = [pace(T4, "convnet", (side, side, 3)).evaluation_batch for side in (16, 64, 224)]
    assert sizes == [1000, 228, 128]
    assert pace(H200, "mine:network").evaluation_batch == 128


@pytest.mark.parametrize("hardware", [H200, Hardware("cpu", True)])
def test_bfloat16_is_for_batch_norm_networks_on_hardware_that_has_it(hardware):
    models = [*recipes.MODELS, "mine:network"]
    mixed = {model for model in models if pace(hardware, model).precision == "bfloat16"}
    assert mixed == {"convnet", "resnet9", "resnet18", "wrn28_10"}
    assert pace(replace(hardware, bfloat16=False), "resnet18").precision == "float32"
    assert pace(hardware, "resnet18", precision="float32").precision == "float32"
    assert pace(T4, "cnn", precision="bfloat16").precision == "bfloat16"


@pytest.mark.parametrize(("has_it", "dtype"), [(True, "bfloat16"), (False, "float32")])
def test_a_run_uses_its_precision_and_records_it(monkeypatch, has_it, dtype):
    monkeypatch.setattr(setup, "hardware", lambda device: Hardware("cpu", has_it))
    study, seen = (
        study_of(max_train=20, max_test=10, training={"model": "convnet", "epochs": 1}),
        set(),
    )
    with torch.nn.modules.module.register_module_forward_hook(
        lambda module, inputs, output: seen.add(output.dtype)
    ):
        make_here(study, study.plan.scoring[:1])
    assert seen == {getattr(torch, dtype)} and read(study.plan.scoring[0])["precision"] == dtype


def test_asking_for_float32_never_gives_a_run_that_may_be_in_bfloat16():
    def names(model):
        choices = ({}, {"precision": "auto"}, {"precision": "float32"})
        return [tiny(model=model, **choice).plan.scoring[0].path for choice in choices]

    unset, auto, float32 = names("convnet")
    assert unset == auto != float32 and len(set(names("cnn"))) == 1


def test_apple_gpus_get_contiguous_inputs_and_weights(monkeypatch):
    for module in (batches, setup):
        monkeypatch.setattr(module, "memory_format", lambda _: memory_format(torch.device("mps")))
    images = np.random.default_rng(0).integers(0, 255, (40, 8, 8, 3), np.uint8)
    np.savez("colour.npz", x=images, y=np.arange(40) % 2)
    study = study_of(
        dataset="colour.npz", encoder="none", training={"model": "convnet", "epochs": 1}
    )
    trainer, seen = trainer_for(study, study.plan.scoring[0]), []
    for layer in trainer.model:
        layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].is_contiguous()))
    finish(trainer)
    assert seen and all(seen)


@pytest.mark.parametrize(("allocated", "stays"), [(0, False), (2000, True)])
def test_data_that_would_crowd_an_apple_gpu_is_streamed(monkeypatch, allocated, stays):
    to = torch.Tensor.to
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, device: to(tensor, "meta"))
    monkeypatch.setattr(torch.mps, "recommended_max_memory", lambda: 5000)
    monkeypatch.setattr(torch.mps, "driver_allocated_memory", lambda: allocated)
    inputs = np.ones((50, 5), np.float32)  # 1,000 bytes
    source = batches.Source(inputs, np.zeros(50, int), inputs[0], inputs[0], torch.device("mps"))
    assert source.inputs.is_cpu == stays and source.labels.is_meta


def test_gradients_are_shuffled_without_an_operator_that_apple_gpus_lack():
    study = tiny(epochs=1)
    trainer = trainer_for(study, study.plan.scoring[0], driver=ChanceTrainer)
    with torch.autograd.profiler.profile() as profile:
        next(trainer.steps())
    operators = {event.name for event in profile.function_events}
    assert "aten::randperm" in operators and "aten::take" not in operators


@pytest.mark.parametrize("has_compiler", [True, False])
def test_compiling_or_failing_to_changes_no_result(monkeypatch, caplog, has_compiler):
    sizes = []

    def compile_(model, dynamic):
        def compiled(inputs):
            sizes.append(len(inputs))
            logits = model(inputs)
            if not has_compiler:
                raise RuntimeError("Failed to find C compiler.\nand a long story")
            return logits

        return compiled

    monkeypatch.setattr(torch, "compile", compile_)
    study = tiny(model="convnet", epochs=1, precision="float32")
    expected = finish(trainer_for(study, study.plan.scoring[0]))
    trainer = trainer_for(study, study.plan.scoring[0], driver=CompilingTrainer)
    trainer.pace = replace(trainer.pace, compiles=True)
    np.testing.assert_equal(finish(trainer), expected)
    assert sizes == [32] * (10 if has_compiler else 1)  # a trial, and the nine full batches
    assert trainer.pace.compiles == has_compiler == ("C compiler" not in caplog.text)


def test_estimates_match_the_epochs_that_were_measured_on_an_h200():
    for preset, epoch in [("cifar10", 1.18), ("cifar10_fast", 0.49), ("cifar10_quick", 0.25)]:
        run = study_of(**read_preset(preset)).plan.scoring[0]
        training = costs.train(run).gpu_seconds - costs.GPU_START_UP_SECONDS
        assert training / run.spec.recipe.epochs == pytest.approx(epoch, rel=0.02)
        assert resources.minutes([run], on_gpu=True) * 60 > 10 * training


def test_resnet9_has_its_recipe():
    recipe = study_of(**read_preset("cifar10_fast")).plan.recipe
    assert (recipe.epochs, recipe.batch_size, recipe.lr) == (24, 512, 0.4)
    assert (recipe.schedule, recipe.crop, recipe.flip, recipe.cutout) == ("one_cycle", 4, True, 8)
    assert tiny(model="resnet9", augment=False).plan.recipe.cutout == 0


@pytest.mark.parametrize("jobs", [0, "many", True])
def test_jobs_per_gpu_is_auto_or_a_count(jobs):
    with pytest.raises(UserError, match="jobs_per_gpu: needs auto or a whole number"):
        study_of(jobs_per_gpu=jobs)
