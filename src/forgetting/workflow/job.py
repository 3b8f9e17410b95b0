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
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from forgetting.core import home, process, progress
from forgetting.core.errors import UserError
from forgetting.core.references import code_digest, resolve
from forgetting.steps import STEPS, methods
from forgetting.steps.call import INPUTS, Call
from forgetting.workflow import ownership, stamp

log = logging.getLogger("forgetting")
Files = dict[str, list[Path]]  # by the name of the input, or `output`


def _require_planned_code(told: dict[str, Any]) -> None:
    references, own_digest = told["own_code"] or ((), code_digest())
    planned = told["methods"]
    if methods.digests(*planned) != planned or code_digest(*references) != own_digest:
        raise UserError("The code changed while the workflow ran. Run the same command again.")


def _call(function: Any, told: dict[str, Any], files: Files, threads: int) -> Call[Any]:
    inputs = {
        name: paths if len(paths) > 1 or INPUTS[name].default is not None else paths[0]
        for name, paths in files.items()
        if name in INPUTS and paths
    }
    machine = told.get("machine", {}) | {"threads": min(threads, process.cores())}
    given = {"spec": told["spec"], "inputs": inputs, "outputs": files["output"], "machine": machine}
    return TypeAdapter(typing.get_type_hints(function)["call"]).validate_python(given)


def run(step: str, told: dict[str, Any], files: Files, threads: int) -> None:
    _require_planned_code(told)
    function = resolve(f"forgetting.{STEPS[step].function}")
    call = _call(function, told, files, threads)
    if step == "export":
        with ownership.writing_folder(call.output, given=call.spec.given) as folder:
            function(replace(call, outputs=[folder]))
            stamp.require_shown(told["shown"])
    elif (content := function(call)) is not None:
        stamp.require_shown(told["shown"])
        ownership.write(call.output, content)


def _each_seed(told: dict[str, Any], files: Files) -> Iterator[tuple[dict[str, Any], Files]]:
    """A job of several seeds has an output, and any subset, for each. They share all else."""
    if "seeds" not in told:
        yield told, files
    for index, seed in enumerate(told.get("seeds", ())):
        own = {name: files[name][index : index + 1] for name in ("subset", "output")}
        yield told | {"spec": told["spec"] | {"seed": seed}}, files | own


class _Terminal(logging.StreamHandler):
    """Shows every notice, and how far the job has come now and then."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter(f"{title}: %(message)s"))
        self.shown = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == progress.log.name:
            if time.monotonic() - self.shown < progress.SECONDS_BETWEEN_LINES:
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


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=STEPS)
    parser.add_argument("told", type=json.loads, metavar="SPEC")
    for name in [*INPUTS, "output"]:
        parser.add_argument(f"--{name}", nargs="*", type=Path, default=[])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--log", type=Path)
    return parser.parse_args(words)


def main() -> int:
    arguments = _parse(sys.argv[1:])
    files = {name: getattr(arguments, name) for name in [*INPUTS, "output"]}
    if STEPS[arguments.step].runs_network:
        process.reuse_freed_memory()
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # a full disk must not bury the error that reports it
    if not (arguments.log and os.environ.get(progress.QUIET)):
        log.addHandler(_Terminal(progress.title(arguments.output[0])))
    try:
        if arguments.log:
            arguments.log.parent.mkdir(parents=True, exist_ok=True)
            log.addHandler(logging.FileHandler(arguments.log, encoding="utf-8", errors="replace"))
        with home.using(arguments.told["output"]):
            for told, of_seed in _each_seed(arguments.told, files):
                run(arguments.step, told, of_seed, arguments.threads)
    except UserError as error:
        return _fail(str(error), arguments.log)
    except KeyboardInterrupt:
        return 130
    except Exception:
        return _fail(traceback.format_exc(), arguments.log)
    return 0
