"""The `forgetting` command."""

import argparse
import gc
import json
import os
import sys
from pathlib import Path
from typing import Any

from forgetting.config import paths
from forgetting.core import home
from forgetting.core.errors import Shown, UserError
from forgetting.workflow import arguments as given

RUN_HELP = """\
usage: forgetting run [TARGET ...] --cores N [OPTION ...]

Make the targets in ./results, training only what is missing.

targets:
  results/report.html                  which labels are wrong
  results/pruning.html                 how much can be dropped
  results/subsets/auto-30.csv          what to keep after dropping 30%
  results/datasets/cleaned             the data with your corrections; or auto-30, pruned too
  results/figures/removal_curve.png    or any other figure or table
  all, study                           the main figures (the default); every experiment

options:
  --cores N                    how many cores to use, or all
  --config KEY=VALUE ...       settings, such as dataset=path/to/data or training.epochs=20
  --label COLUMN               the label of a table
  --output DIR                 another folder for the results; targets then start with it
  --configfile FILE_OR_PRESET  settings from a file, or a preset such as mnist or cifar10
  --profile slurm              submit the runs to a cluster; or cluster-generic, or a folder
  --dry-run                    show what would run

Any other option goes to Snakemake: see `snakemake --help`."""
ANSWERS = {  # by command: what it is for, and its page
    "audit": ("find wrong labels, duplicates and outliers", "report"),
    "prune": ("measure how much of the data can be dropped", "pruning"),
}
COMMANDS = {
    "review": "audit, then serve the page, saving each decision at once",
    "export": "write a corrected or pruned copy of the data",
    "run": "make results in this folder, with a progress bar",
    "status": "show the runs done and to do, with an estimate of time and disk",
    "clean": "list the files that this config does not use; with --delete, delete them",
    "adopt": "keep using runs that were made by other code",
    "steps": "print the commands that make the targets, for a machine without Snakemake",
}
WORSE = 3  # the exit status
MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="forgetting", description="Learn about a dataset by watching a network train on it."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in ({name: pair[0] for name, pair in ANSWERS.items()} | COMMANDS).items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in (*ANSWERS, "review", "export"):
            command.add_argument("data", help="a table, a folder, an .npz file or a built-in set")
            command.add_argument("--cores", "-c", metavar="N", help="the default is all")
        else:
            command.add_argument("targets", nargs="*", help="files under results/, all or study")
        command.add_argument("--label", metavar="COLUMN")
        command.add_argument("--output", metavar="DIR", help="where results go; by default results")
        command.add_argument("--configfile", **MANY, metavar="FILE_OR_PRESET")
        command.add_argument("--config", **MANY, metavar="KEY=VALUE")
        if name == "audit":
            about = f"an earlier summary.json; exit with {WORSE} if the data got worse"
            command.add_argument("--baseline", type=Path, metavar="FILE", help=about)
        if name == "review":
            command.add_argument("--corrections", metavar="FILE", help="where decisions are saved")
            command.add_argument("--to", type=Path, metavar="DIR", help="for the cleaned data")
            command.add_argument("--port", type=int, default=0, help="by default, any free one")
        if name == "export":
            command.add_argument("--corrections", metavar="FILE", help="a review")
            command.add_argument("--subset", metavar="NAME", help="prune it too, as with auto-30")
            command.add_argument(
                "--to", type=Path, required=True, metavar="DIR", help="a new folder"
            )
        if name == "clean":
            command.add_argument("--delete", action="store_true")
    return parser


def _settings(arguments: argparse.Namespace) -> dict[str, Any]:
    settings = given.config(arguments.configfile, arguments.config)
    if "data" in arguments:
        settings["dataset"] = str(Path(arguments.data))
    if getattr(arguments, "corrections", None):
        settings["corrections"] = arguments.corrections
    return given.with_options(settings, arguments.label, arguments.output)


def _findings(arguments: argparse.Namespace) -> None:
    from forgetting.auditing import baseline, summary
    from forgetting.experiments import audit, pruning
    from forgetting.experiments.search import Search
    from forgetting.workflow import making
    from forgetting.workflow.study import open_study

    # First, as it may be the summary that this audit replaces.
    before = baseline.read(arguments.baseline) if getattr(arguments, "baseline", None) else None
    with making.turn(settings := _settings(arguments)):
        study, page = open_study(settings), paths.page(ANSWERS[arguments.command][1])
        wanted = study.job(page)
        if arguments.command == "prune":
            Search(study.plan).check_estimator()
        making.make(study, [wanted], arguments.cores)
        found = json.loads(paths.page("summary").read_bytes())
        if arguments.command == "audit":
            print(*summary.for_terminal(found), sep="\n")
            print(f"To correct the data, run: {audit.commands(study.plan)['review']}")
        else:
            making.make(study, [*map(study.job, pruning.advised())], arguments.cores)
            print(*pruning.for_terminal(found, study.plan), sep="\n")
        print(f"Open {page.resolve()}")
    if before and (worse := baseline.what_got_worse(before, found)):
        print(f"Worse than the baseline: {'; '.join(worse)}.")
        sys.exit(WORSE)
    if before:
        print("No worse than the baseline.")


def _review(arguments: argparse.Namespace) -> None:
    from forgetting.workflow import reviewing

    reviewing.serve(_settings(arguments), arguments.to, arguments.port, arguments.cores)


def _export(arguments: argparse.Namespace) -> None:
    from forgetting.workflow import exporting, making
    from forgetting.workflow.study import open_study

    settings = _settings(arguments)
    if not (settings.get("corrections") or arguments.subset):
        raise UserError("Give the review with --corrections FILE, a --subset, or both.")
    with making.turn(settings):
        exporting.export_to(open_study(settings), arguments.subset, arguments.to, arguments.cores)
    print(f"Wrote {arguments.to.expanduser().resolve()}")


def _answer(arguments: argparse.Namespace) -> str:
    # `run` does without these, which take a moment to load.
    from forgetting.workflow import commands, housekeeping, status
    from forgetting.workflow.study import open_study, output_of

    settings, targets = _settings(arguments), arguments.targets or ["all"]
    with home.using(output_of(settings)):
        study = open_study(settings)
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
            arguments = _parser().parse_args()
            if arguments.command in ANSWERS:
                _findings(arguments)
            elif arguments.command == "review":
                _review(arguments)
            elif arguments.command == "export":
                _export(arguments)
            else:
                print(_answer(arguments))
        elif {"-h", "--help"} & set(words):
            print(RUN_HELP)
        else:
            os.execv(sys.executable, [*given.SNAKEMAKE, *given.for_snakemake(words)])
    except Shown:
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except UserError as error:
        sys.exit(str(error))


def program() -> None:
    """`main`, in a process of its own."""
    gc.set_threshold(200_000)  # imports make many objects, and no garbage
    try:
        main()
    finally:
        if "triton" not in sys.modules:  # which would report them as leaks
            gc.freeze()  # or Python would collect them all as it exits
