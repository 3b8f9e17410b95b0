"""A command that we print gives back the settings that it was made from."""

import shlex

import pytest

from forgetting import cli
from forgetting.config.pasting import command
from forgetting.config.settings import validate


@pytest.mark.parametrize(
    "config",
    [
        {"dataset": "-t.csv", "columns": {"label": "-y"}},
        {"dataset": "it's $(here).csv", "output": "my results", "outcome": False, "seeds": [4]},
        {
            "dataset": "d",
            "columns": {"label": "é; 😀", "ignore": ["a, b", "#"], "group": r"^(\d+): "},
        },
        {"dataset": "cifar10", "training": {"lr": 1e-5, "model": "a.b:c"}, "encoder": "none"},
        {"dataset": "d", "removal": {"training": {"epochs": 2}}, "corrections": "[old] 1.csv"},
    ],
)
def test_a_pasted_command_has_the_same_settings(config):
    words = shlex.split(command("audit", settings := validate(config)))
    pasted = validate(cli._settings(cli._parser().parse_args(words[1:])))
    assert pasted.model_dump() == settings.model_dump()


def test_defaults_are_left_out():
    settings = validate({"dataset": "t.csv", "seeds": [1, 2, 3], "columns": {"label": "y"}})
    assert command("export", settings, "--to", "x") == "forgetting export t.csv --to x --label y"
