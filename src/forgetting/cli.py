"""The `forgetting` command."""

import argparse
import importlib.util
import os
import shlex
import sys
from pathlib import Path
from typing import Any

import yaml

from forgetting import housekeeping, resources, stamp, targets
from forgetting.config import BUNDLE, find_preset, merge, read_preset
from forgetting.errors import UserError
from forgetting.wiring import Wiring

CLUSTER_EXTRA = "pip install 'forgetting[cluster]' (in a checkout: pip install '.[cluster]')"
COMMANDS = {
    "run": "run Snakemake on the packaged workflow, in this folder; takes Snakemake's arguments",
    "status": "show the runs done and to do, with an estimate of time and disk",
    "clean": "list the runs that this config does not use; with --delete, delete them",
    "adopt": "keep using runs that were made by earlier code",
    "steps": "print the commands that make the targets, for a machine without Snakemake",
}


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
    return top + equals + "".join(f"{{{name}: " for name in inner) + value + "}" * len(inner)


def snakemake_arguments(given: list[str]) -> list[str]:
    """Presets and profiles may be given by name, and targets may follow the config."""
    arguments, late_targets, option = [], [], ""
    for word in given:
        if word.startswith("-"):
            option, equals, word = word.partition("=") if word.startswith("--") else (word, "", "")
            if not equals or option not in ("--profile", "--configfile", "--configfiles"):
                arguments.append(option + equals + word)
                continue
            arguments.append(option)
        is_target = word in targets.GROUPS or (
            word.startswith("results/") and "=" not in word and not word.endswith(".yaml")
        )
        if option in ("--config", "-C", "--configfile", "--configfiles") and is_target:
            late_targets.append(word)
        elif option in ("--configfile", "--configfiles"):
            arguments.append(str(find_preset(word)))
        elif option == "--profile":
            arguments.append(_packaged_profile(word))
            option = ""
        else:
            arguments.append(_nested(word) if option in ("--config", "-C") else word)
    return [*late_targets, *arguments, "--snakefile", str(BUNDLE / "Snakefile")]


def _wiring(arguments: argparse.Namespace) -> Wiring:
    config: dict[str, Any] = read_preset(str(BUNDLE / "config" / "config.yaml"))
    for name in arguments.configfile:
        config = merge(config, read_preset(name))
    for setting in arguments.config:
        key, equals, value = _nested(setting).partition("=")
        if not equals:
            raise UserError(f"--config takes KEY=VALUE, not {setting}. Put targets first.")
        try:
            config = merge(config, {key: yaml.load(value, yaml.BaseLoader)})
        except yaml.YAMLError as error:
            raise UserError(f"--config {setting}: {error}") from error
    return Wiring(config, arguments.targets or ["all"])


def _steps(wiring: Wiring) -> str:
    def line(path: Path) -> str:
        threads = (
            resources.threads(wiring.specs[path], bool(wiring.gpus)) if path in wiring.specs else 1
        )
        return f"{wiring.command()()} {shlex.quote(str(path))} --threads {threads}"

    return "\n".join(["set -e", *map(line, wiring.order())])


def _answer(arguments: argparse.Namespace) -> str:
    wiring = _wiring(arguments)
    if arguments.command == "status":
        return housekeeping.status(wiring)
    if arguments.command == "steps":
        return _steps(wiring)
    if arguments.command == "adopt":
        return f"Adopted {housekeeping.adopt(wiring)} runs that earlier code made."
    files = housekeeping.unused(wiring)
    summary = housekeeping.describe(files)
    if not arguments.delete:
        advice = "Runs of your other configs are among them. Add --delete to delete them."
        return "\n".join(
            [*map(str, files), f"Not used by this config: {summary}. {advice * bool(files)}"]
        )
    if any(Path(".snakemake/locks").glob("*")):
        raise UserError(
            "A workflow is running here, or was killed and needs --unlock. Nothing was deleted."
        )
    if not stamp.shows(wiring.settings):
        raise UserError(
            f"{stamp.SHOWN} is of another config, whose runs this would delete. Give that config's "
            "--configfile and --config, or first build something with this one. Nothing was "
            "deleted."
        )
    housekeeping.delete(files)
    return f"Deleted {summary}."


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="forgetting", description="Learn about a dataset by watching a network train on it."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("targets", nargs="*", help="files under results/, all or study")
        command.add_argument("--configfile", nargs="+", default=[], metavar="FILE_OR_PRESET")
        command.add_argument("--config", nargs="+", default=[], metavar="KEY=VALUE")
        if name == "clean":
            command.add_argument("--delete", action="store_true")
    try:
        if sys.argv[1:2] == ["run"]:
            os.execv(
                sys.executable,
                [sys.executable, "-P", "-m", "snakemake", *snakemake_arguments(sys.argv[2:])],
            )
        print(_answer(parser.parse_args()))
    except UserError as error:
        sys.exit(str(error))
