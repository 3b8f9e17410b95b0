import sys

import pytest
from conftest import ROOT, run

from forgetting.config import paths
from forgetting.config.presets import read_preset
from forgetting.config.settings import validate
from forgetting.core.errors import UserError
from forgetting.experiments.plan import Plan
from forgetting.workflow.arguments import config, for_snakemake
from forgetting.workflow.study import Study


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"seed": [1]}, "did you mean 'seeds'"),
        ({"epochs": 3}, "did you mean 'training.epochs'"),
        ({"removal": {"percentages": [100]}}, "removal.percentages: should be less than 100"),
        ({"removal": {"percentages": [0.3]}}, "for 30%, write 30"),
        ({"seeds": [1, "1"]}, "seeds: 1 is repeated"),
        ({"seeds": 2}, r"seeds=\[1,2] for several, or seeds=\[2]"),
        ({"seeds": "42"}, "a seed or a number of seeds"),
        ({"training": {"model": "resnet-18"}}, "did you mean 'resnet18'"),
        ({"training": {"cutout": True}}, "needs a number"),
        ({"training": "cnn"}, "needs keys and values"),
        ({"removal": {"strategies": ["least_forgoten"]}}, "did you mean 'least_forgotten'"),
        ({"dataset": "cifar"}, "did you mean 'cifar10'"),
        ({"image_size": 32}, "only to your own data"),
        ({"training": {"model": "nowhere:net"}}, "no module 'nowhere'"),
        ({"training": {"epochs": 10**6}}, "presentations"),
    ],
)
def test_bad_config_names_its_cause(config, message):
    with pytest.raises(UserError, match=message) as error:
        Study(config).wanted(["all"])
    assert len(str(error.value).splitlines()) == 1


@pytest.mark.parametrize(
    ("target", "config", "message"),
    [
        ("figures/removal_curv.png", {}, "did you mean 'results/figures/removal_curve.png'"),
        ("subsets/auto-100.csv", {}, "less than 100"),
        ("pruning.html", {"seeds": [1]}, "at least two"),
    ],
)
def test_a_target_that_cannot_be_made_says_why(target, config, message):
    with pytest.raises(UserError, match=message):
        Study(config).wanted([f"results/{target}"])


def test_strings_and_spellings_name_the_same_runs():
    typed = {
        "seeds": ["2", "1"],
        "training": {"weight_decay": "5e-4", "nesterov": "true", "model": "cnn"},
        "noise": None,
    }
    assert Study(typed).files == Study({"seeds": [1, 2]}).files


def test_the_shipped_config_is_the_default():
    assert validate(read_preset("config")) == validate({})


@pytest.mark.parametrize("preset", sorted(path.stem for path in ROOT.glob("config/*.yaml")))
def test_presets_plan_the_whole_study(preset):
    study = Study(read_preset(preset))
    runs = [job for job in study.jobs if job.step == "train"]
    assert len({paths.checkpoint(run.path) for run in runs}) == len(runs) > 20
    assert not study.problems


def test_the_papers_recipes():
    plan = Plan(validate(read_preset("cifar10")))
    scoring, retraining = vars(plan.recipe), vars(plan.retraining_recipe)
    expected = {"epochs": 200, "lr": 0.1, "nesterov": True, "crop": 4, "flip": True, "cutout": 0}
    assert scoring.items() >= expected.items() and retraining == scoring | {"cutout": 16}


def test_planning_imports_neither_torch_nor_matplotlib():
    script = """
import sys
from forgetting.workflow.wiring import Wiring
Wiring({"dataset": "cifar10"}, True)
print("torch" in sys.modules, "matplotlib" in sys.modules)
"""
    assert run([sys.executable, "-c", script]).split() == ["False", "False"]


def test_run_takes_names_and_late_targets():
    words = for_snakemake(
        ["--profile=slurm", "--configfile", "mnist", "study", "--config", "a.b.c=results/x"]
    )
    assert words[:-4] == [
        "study",
        "--profile",
        str(ROOT / "profiles/slurm"),
        "--configfile",
        str(ROOT / "config/mnist.yaml"),
        "--config",
        'a={b: {c: "results/x"}}',
    ]


def test_a_dotted_setting_takes_a_list_with_commas_or_any_text():
    words = ["removal.percentages=20,40", "columns.ignore=[a, b]", "columns.label=a: #b", "seeds=1"]
    settings = validate(config([], words))
    assert settings.removal.percentages == [20, 40] and settings.seeds == [1]
    assert (settings.columns.ignore, settings.columns.label) == (["a", "b"], "a: #b")


def test_run_heeds_every_config_option():
    words = for_snakemake(["-C", "a=1", "--label", "b, c", "-n", "--config=d=2", "--config", "e=3"])
    assert words[:-4] == ["-n", "--config", "a=1", 'columns={"label": "b, c"}', "d=2", "e=3"]
