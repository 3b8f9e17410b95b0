"""The `forgetting` command."""

import argparse
import os
import sys

from forgetting.core.errors import UserError
from forgetting.workflow import arguments as given

RUN_HELP = """\
usage: forgetting run [TARGET ...] --cores N [OPTION ...]

Make the targets in ./results, training only what is missing.

targets:
  results/report.html                  which labels are wrong
  results/pruning.html                 how much can be dropped
  results/subsets/auto-30.csv          what to keep after dropping 30%
  results/figures/removal_curve.png    or any other figure or table
  all, study                           the main figures (the default); every experiment

options:
  --cores N                    how many cores to use, or all
  --config KEY=VALUE ...       settings, such as dataset=path/to/data or training.epochs=20
  --configfile FILE_OR_PRESET  settings from a file, or a preset such as mnist or cifar10
  --profile slurm              submit the runs to a cluster; or cluster-generic, or a folder
  --dry-run                    show what would run

Any other option goes to Snakemake: see `snakemake --help`."""
COMMANDS = {
    "run": "make results in this folder, with a progress bar",
    "status": "show the runs done and to do, with an estimate of time and disk",
    "clean": "list the files that this config does not use; with --delete, delete them",
    "adopt": "keep using runs that were made by other code",
    "steps": "print the commands that make the targets, for a machine without Snakemake",
}


def _parser() -> argparse.ArgumentParser:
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
    return parser


def _answer(arguments: argparse.Namespace) -> str:
    # `run` does without these, which take a moment to load.
    from forgetting.workflow import commands, housekeeping, status
    from forgetting.workflow.study import Study

    study = Study(given.config(arguments.configfile, arguments.config))
    targets = arguments.targets or ["all"]
    if arguments.command == "status":
        return status.status(study, targets)
    if arguments.command == "steps":
        return commands.script(study, study.wanted(targets))
    if arguments.command == "adopt":
        return f"Adopted {housekeeping.adopt(study)} runs that other code made."
    if arguments.delete:
        return f"Deleted {housekeeping.delete_unused(study)}."
    return housekeeping.listing(study)


def main() -> None:
    command, words = sys.argv[1:2], sys.argv[2:]
    try:
        if command != ["run"]:
            print(_answer(_parser().parse_args()))
        elif {"-h", "--help"} & set(words):
            print(RUN_HELP)
        else:
            python = [sys.executable, "-P", "-m", "snakemake"]
            os.execv(sys.executable, [*python, *given.for_snakemake(words)])
    except UserError as error:
        sys.exit(str(error))
