"""Run one step on a spec and its files. Every rule calls this, and it needs no Snakemake."""

import argparse
import contextlib
import json
import logging
import os
import sys
import time
import traceback
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from forgetting.core import progress
from forgetting.core.errors import UserError
from forgetting.core.references import code_digest, resolve
from forgetting.steps import methods
from forgetting.workflow import ownership, stamp

log = logging.getLogger("forgetting")
# Each is imported only by its own jobs. One that returns bytes makes a file with a fixed name.
STEPS = {
    "prepare": "forgetting.steps.prepare:prepare",
    "download": "forgetting.data.encoders.hub:download",
    "correct": "forgetting.steps.correct:correct",
    "encode": "forgetting.steps.encode:encode",
    "train": "forgetting.steps.train:train",
    "aggregate": "forgetting.steps.aggregate:aggregate",
    "fit_shallow": "forgetting.steps.fit_shallow:fit_shallow",
    "judge": "forgetting.steps.judge:judge",
    "neighbours": "forgetting.steps.neighbours:find",
    "select": "forgetting.steps.select:select",
    "sort": "forgetting.steps.sort:sort",
    "list_subset": "forgetting.steps.list_subset:list_subset",
    "export": "forgetting.steps.export:export",
    "stamp": "forgetting.workflow.stamp:stamp",
    "table": "forgetting.workflow.publish:table",
    "plot": "forgetting.workflow.publish:plot",
    "page": "forgetting.workflow.publish:page",
}
FILES = (
    "data",
    "vectors",
    "runs",
    "shallow",
    "scores",
    "audit",
    "subset",
    "table",
    "sources",
    "output",
)
SECONDS_BETWEEN_LINES = 15


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=STEPS)
    parser.add_argument("told", type=json.loads, metavar="SPEC")
    for name in FILES:
        parser.add_argument(f"--{name}", nargs="*", type=Path, default=[])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--log", type=Path)
    return parser.parse_args(words)


def _require_planned_code(told: dict[str, Any]) -> None:
    references, own_digest = told["own_code"] or ((), code_digest())
    planned = told["methods"]
    if methods.digests(*planned) != planned or code_digest(*references) != own_digest:
        raise UserError("The code changed while the workflow ran. Run the same command again.")


def _argument(name: str, kind: Any, arguments: argparse.Namespace) -> Any:
    if name == "spec":
        return arguments.told["spec"]
    if name == "machine":
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return arguments.told["machine"] | {"threads": min(arguments.threads, cores or 1)}
    files = getattr(arguments, name)
    if typing.get_origin(kind) is list or len(files) > 1:
        return files
    return files[0] if files else None


def _call(arguments: argparse.Namespace) -> bytes | None:
    step = resolve(STEPS[arguments.step])
    return step(
        **{
            name: TypeAdapter(kind).validate_python(_argument(name, kind, arguments))
            for name, kind in typing.get_type_hints(step).items()
            if name != "return"
        }
    )


def run(arguments: argparse.Namespace) -> None:
    _require_planned_code(told := arguments.told)
    if arguments.step == "export":
        with ownership.writing_folder(arguments.output[0], given=told["spec"]["given"]) as folder:
            _call(argparse.Namespace(**vars(arguments) | {"output": [folder]}))
            stamp.require_shown(told["shown"])
    elif (content := _call(arguments)) is not None:
        stamp.require_shown(told["shown"])
        ownership.write(arguments.output[0], content)


def _each_seed(arguments: argparse.Namespace) -> Iterator[argparse.Namespace]:
    """A job of several seeds has an output, and any subset, for each. They share all else."""
    if "seeds" not in (told := arguments.told):
        yield arguments
        return
    for index, seed in enumerate(told["seeds"]):
        files = {name: getattr(arguments, name)[index : index + 1] for name in ("subset", "output")}
        own = {"told": told | {"spec": told["spec"] | {"seed": seed}}}
        yield argparse.Namespace(**vars(arguments) | files | own)


class _Terminal(logging.StreamHandler):
    """Shows every notice, and how far the job has come now and then."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter(f"{title}: %(message)s"))
        self.shown = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == progress.log.name:
            if time.monotonic() - self.shown < SECONDS_BETWEEN_LINES:
                return
            self.shown = time.monotonic()
        super().emit(record)


def _fail(message: str, log_file: Path | None) -> int:
    log.error("ERROR: %s", message)
    if log_file and os.environ.get(progress.QUIET):
        with contextlib.suppress(OSError):
            if b"ERROR" in log_file.read_bytes():
                return 1
        print(f"ERROR: {message}", file=sys.stderr)  # as when the disk is full
    return 1


def main() -> int:
    arguments = parse(sys.argv[1:])
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # a full disk must not bury the error that reports it
    if not (arguments.log and os.environ.get(progress.QUIET)):
        log.addHandler(_Terminal(progress.title(arguments.output[0])))
    try:
        if arguments.log:
            arguments.log.parent.mkdir(parents=True, exist_ok=True)
            log.addHandler(logging.FileHandler(arguments.log, encoding="utf-8", errors="replace"))
        for of_seed in _each_seed(arguments):
            run(of_seed)
    except UserError as error:
        return _fail(str(error), arguments.log)
    except KeyboardInterrupt:
        return 130
    except Exception:
        return _fail(traceback.format_exc(), arguments.log)
    return 0
