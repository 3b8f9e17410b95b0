"""Starting Snakemake, with targets, settings and profiles as it takes them."""

import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from forgetting.config import BUNDLE
from forgetting.config.presets import find_preset, merge, read_preset
from forgetting.core import progress, store
from forgetting.core.digests import CACHE, digest
from forgetting.core.errors import UserError
from forgetting.workflow import locks

SNAKEMAKE = [sys.executable, "-P", "-m", "forgetting.workflow.quick_snakemake"]
MAX_LINES = 20
ALIASES = {"-C": "--config", "--configfiles": "--configfile"}
CLUSTER_EXTRA = "pip install 'forgetting[cluster]' (in a checkout: pip install '.[cluster]')"


class Failed(UserError):
    """The workflow has stopped, and has shown why."""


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
            if option not in (*gathered, "--profile", "--label"):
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


def with_label(settings: dict[str, Any], label: Any) -> dict[str, Any]:
    return settings if label is None else merge(settings, {"columns": {"label": label}})


def with_data(settings: dict[str, Any], source: Path, label: Any) -> dict[str, Any]:
    return with_label(settings | {"dataset": str(source)}, label)


def _as_json(value: Any) -> Any:
    """Of a setting from Python: a path, NumPy's numbers and arrays, or any other collection."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, Iterable) else str(value)


def _shown_until_done(process: subprocess.Popen[str]) -> list[str]:
    said = [line for line in process.stderr or () if sys.stderr.write(line)]
    process.wait()
    return said


def build(target: Path, settings: dict[str, Any], cores: int | str | None) -> None:
    """Run the workflow, and show what it says. If it fails, raise that."""
    locks.wait()
    if locks.is_locked():
        raise UserError(
            "A workflow that was not started on this host has locked this folder. If it no longer "
            "runs, unlock the folder with `forgetting run --unlock`."
        )
    text = json.dumps(settings, default=_as_json)
    store.write_text(file := CACHE / f"config-{digest(text)}.json", text)
    command = [
        *SNAKEMAKE,
        *for_snakemake([str(target), "--cores", str(cores or "all"), "--configfile", str(file)]),
    ]
    environment = os.environ | {progress.ANSWERS: "1"}
    # A notebook shows only what Python itself writes.
    stderr = None if sys.stderr.isatty() else subprocess.PIPE
    with subprocess.Popen(command, env=environment, stderr=stderr, text=True) as process:
        try:
            said = _shown_until_done(process)
        except KeyboardInterrupt:  # Snakemake got it too, and has runs to save and a lock to free
            _shown_until_done(process)
            print("Stopped. The same command continues.", file=sys.stderr)
            raise
    if process.returncode:
        raise Failed("".join(said[1:][-MAX_LINES:]).strip() or "The workflow failed; see above.")
