"""Targets, settings and profiles, from the words of a command."""

import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

import yaml

from forgetting.config import BUNDLE
from forgetting.config.presets import find_preset, merge, read_preset
from forgetting.core.errors import UserError

SNAKEMAKE = [sys.executable, "-P", "-m", "forgetting.workflow.quick_snakemake"]
ALIASES = {"-C": "--config", "--configfiles": "--configfile"}
CLUSTER_EXTRA = "pip install 'forgetting[cluster]' (in a checkout: pip install '.[cluster]')"


def _packaged_profile(name: str) -> str:
    profile = BUNDLE / "profiles" / name
    if Path(name).exists() or not profile.is_dir():
        return name
    if name != "default" and not importlib.util.find_spec(
        f"snakemake_executor_plugin_{name.replace('-', '_')}"
    ):
        raise UserError(f"The profile {name} needs an extra: {CLUSTER_EXTRA}")
    return str(profile)


def _nested(setting: str) -> str:
    """training.epochs=3 as training={epochs: 3}, which is the only form that Snakemake takes."""
    key, equals, value = setting.partition("=")
    top, *inner = key.split(".") if equals else [key]
    if inner and value and not value.startswith(("[", "{", '"', "'")):
        value = json.dumps(value)  # or a comma in it would start another key
    return top + equals + "".join(f"{{{name}: " for name in inner) + value + "}" * len(inner)


def for_snakemake(given: list[str]) -> list[str]:
    """Presets and profiles may be given by name, and targets may follow the config."""
    arguments, late_targets, option = [], [], ""
    # Snakemake would heed only the last --config, so all are gathered in one.
    gathered: dict[str, list[str]] = {"--configfile": [], "--config": []}
    for word in given:
        word = word.rstrip("/") if word.startswith("results/datasets/") else word
        if word.startswith("-"):
            option, equals, word = word.partition("=") if word.startswith("--") else (word, "", "")
            option = ALIASES.get(option, option)
            if option not in (*gathered, "--profile", "--label", "--output"):
                arguments.append(option + equals + word)
                continue
            if not equals:
                continue
        is_target = word in ("all", "study") or (
            word.startswith("results/") and "=" not in word and not word.endswith(".yaml")
        )
        if option in gathered and is_target:
            late_targets.append(word)
        elif option in gathered:
            gathered[option].append(
                _nested(word) if option == "--config" else str(find_preset(word))
            )
        elif option == "--label":
            gathered["--config"].append(f"columns={json.dumps({'label': word})}")
            option = ""
        elif option == "--output":
            gathered["--config"].append(f"output={json.dumps(word)}")
            option = ""
        elif option == "--profile":
            arguments += [option, _packaged_profile(word)]
            option = ""
        else:
            arguments.append(word)
    for option, words in gathered.items():
        arguments += [option, *words] if words else []
    logger = [] if "--logger" in arguments else ["--logger", "forgetting"]
    return [*late_targets, *arguments, *logger, "--snakefile", str(BUNDLE / "Snakefile")]


def config(files: list[str], settings: list[str]) -> dict[str, Any]:
    """From the words after --configfile and after --config."""
    merged = read_preset(str(BUNDLE / "config" / "config.yaml"))
    for name in files:
        merged = merge(merged, read_preset(name))
    for setting in settings:
        key, equals, value = _nested(setting).partition("=")
        if not equals:
            raise UserError(f"--config takes KEY=VALUE, not {setting}. Put targets first.")
        try:
            merged = merge(merged, {key: yaml.load(value, yaml.BaseLoader)})
        except yaml.YAMLError as error:
            raise UserError(f"--config {setting}: {error}") from error
    return merged


def with_options(settings: dict[str, Any], label: Any, output: Any) -> dict[str, Any]:
    """`--label` and `--output` are short for settings."""
    settings = settings if output is None else settings | {"output": str(output)}
    return settings if label is None else merge(settings, {"columns": {"label": str(label)}})
