"""Make one file of a plan. Every rule calls this, and it runs without Snakemake too."""

import argparse
import json
import logging
from pathlib import Path
from typing import Any

from forgetting import experiments, stamp, store, targets
from forgetting.config import Settings, validate
from forgetting.errors import UserError
from forgetting.plan import Plan
from forgetting.references import code_digest, resolve
from forgetting.specs import Data, Run, Scores, Spec, Subset, Vectors, Weights

log = logging.getLogger("forgetting")


def make_spec(spec: Spec, settings: Settings, threads: int = 1, device: str | None = None) -> None:
    """Make a file whose inputs exist. Each step imports only what it needs."""
    for code in filter(None, (spec.code, getattr(spec, "own_code", None))):
        if code_digest(*code.references) != code.digest:
            raise UserError("The code changed while the workflow ran. Run the same command again.")
    if isinstance(spec, Data):
        resolve(spec.code.references[0])(spec, Path(settings.data_root).expanduser(), threads)
    elif isinstance(spec, Scores | Subset | Weights):
        resolve(spec.code.references[0])(spec)
    elif isinstance(spec, Run | Vectors):
        from forgetting.training import devices

        step = "training.step:train" if isinstance(spec, Run) else "data.encode:encode"
        with devices.claim(device or settings.device, settings.jobs_per_gpu, threads) as claimed:
            resolve(f"forgetting.{step}")(spec, claimed, settings.checkpoint_seconds)


def make_specs(plan: Plan, *specs: Spec) -> None:
    """Make those of the specs, and of all that they need, that are not finished."""
    for spec in targets.specs(plan, specs, pending_only=True):
        make_spec(spec, plan.settings)


def render(plan: Plan, target: Path) -> bytes:
    """The content of a file with a fixed name."""
    name = target.stem
    if target.suffix == ".html":
        return resolve(f"forgetting.figures.pages:{name}")(plan).encode()
    if target == targets.SORTED:
        return resolve("forgetting.tables.ranking:sorted_pickle")(**experiments.counts(plan))
    from forgetting.tables import csv

    if target.parent.name == "subsets":
        needs = experiments.subset(plan, *targets.parse_subset(target))
        return csv.encode(resolve("forgetting.tables.examples:subset_file")(**needs))
    entry = experiments.TABLES[name]
    if target.suffix == ".csv":
        return csv.encode(
            resolve(f"forgetting.tables.{entry.topic}:{name}")(plan, **entry.needs(plan))
        )
    from forgetting.figures import style

    draw = resolve(f"forgetting.figures.{entry.topic}:{name}")
    return style.png(draw(csv.read(targets.table(name)), plan))


def make(planned: dict[str, Any], path: Path, threads: int, device: str | None) -> None:
    if path == stamp.STAMP:
        return stamp.stamp(planned)
    plan = Plan(validate(planned["settings"]), planned["facts"])
    if path in targets.ALL or path.parent.name == "subsets":
        content = render(plan, path)
        stamp.require_current(planned)
        with store.atomic(path) as file:
            file.write(content)
        return None
    for target in targets.everything(plan):
        for spec in targets.specs(plan, targets.applicable(plan, [target])):
            if spec.path == path:
                return make_spec(spec, plan.settings, threads, device)
    raise UserError(f"{path} is not in the plan.")


def _start_logging(output: Path, path: Path | None) -> None:
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.INFO)
    title = (
        output.name
        if len(output.parts) < 4
        else f"{output.parent.name.rsplit('-', 3)[0]} {output.stem}"
    )
    terminal.setFormatter(logging.Formatter(f"{title}: %(message)s"))
    log.setLevel(logging.DEBUG)
    log.addHandler(terminal)
    logging.raiseExceptions = False  # a full disk must not bury the error that reports it
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        log.addHandler(logging.FileHandler(path, encoding="utf-8"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device")
    parser.add_argument("--log", type=Path)
    arguments = parser.parse_args()
    try:
        _start_logging(arguments.output, arguments.log)
        make(
            json.loads(arguments.plan.read_bytes()),
            arguments.output,
            arguments.threads,
            arguments.device,
        )
    except UserError as error:
        log.error("ERROR: %s", error)
    except KeyboardInterrupt:
        return 130
    except Exception:
        log.exception("ERROR")
    else:
        return 0
    return 1
