"""Giving the files of a results/ in format 1 today's names, as a config first asks for them.

This works out what format 1 called a job's files. format1.json has the module paths and the
digests of released code that went into those names.
"""

import contextlib
import functools
import json
import os
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from forgetting.config import catalog, paths, versions
from forgetting.config.jobs import FIRST_VERSIONS, Job, Key
from forgetting.core import store
from forgetting.core.digests import digest
from forgetting.core.errors import UserError
from forgetting.core.home import results
from forgetting.steps.select import subset_digest
from forgetting.workflow.relatives import KEY

FORMAT1 = json.loads(Path(__file__).with_name("format1.json").read_bytes())
PLACES = (
    "data/*",
    "vectors/*",
    "scores/*",
    "selections/*/*",
    "runs/*/*",
    "checkpoints/*",
    "checkpoints/*/*",
)


def _run(job: Job) -> tuple[dict[str, Any], str]:
    spec = job.spec
    recipe = {name: getattr(spec.recipe, name) for name in FORMAT1["recipe"]}
    recipe["precision"] = recipe["precision"].replace("auto", "float32")
    settings = versions.named(spec) | {"recipe": recipe | versions.named(spec.recipe)}
    if spec.corruption:
        settings["corruption"] = asdict(spec.corruption)
    if "driver" in settings:
        settings["driver"] = FORMAT1["drivers"].get(spec.driver)
    return settings, f"train {spec.driver} {'own' if job.own_code else spec.recipe.model}"


def _scores(job: Job) -> tuple[dict[str, Any], str]:
    own = job.spec.own or {}
    columns = {name: (FORMAT1["columns"] | own).get(name) for name in job.spec.columns}
    code = " ".join(["aggregate", *sorted(columns.keys() - own.keys())])
    return {"columns": columns, "seeds": job.spec.seeds}, code


def _subset(job: Job) -> tuple[dict[str, Any], str]:
    spec, code = job.spec, f"select {job.spec.draw}"
    settings = {"function": f"forgetting.subsets:{spec.draw}", "arguments": spec.arguments}
    if spec.holdout:
        settings["holdout"] = versions.named(spec.holdout)
    if spec.strategy:
        name = spec.strategy.selector
        selector = {
            "function": FORMAT1["selectors"].get(name),
            "needs": catalog.SELECTORS[name].needs,
        }
        settings["strategy"], code = (
            asdict(spec.strategy) | {"selector": selector},
            f"{code} {name}",
        )
    return settings, code


def _own_parts(job: Job) -> tuple[dict[str, Any], dict[str, Any], str]:
    """The job's settings, its data, and the entry for its code in format1.json."""
    spec = job.spec
    match job.step:
        case "prepare":
            kind = "own" if "read.own" in job.methods else "builtin"
            return {"options": spec.options}, {"content": spec.survey.files}, f"prepare {kind}"
        case "download":
            return {"encoder": spec.encoder}, {"revision": spec.revision}, "download"
        case "train" | "aggregate" | "select":
            settings, code = {"train": _run, "aggregate": _scores, "select": _subset}[job.step](job)
            return (
                settings | ({"own_code": job.own_code._asdict()} if job.own_code else {}),
                {},
                code,
            )
    return {}, {}, job.step


@functools.cache
def _old_digests(job: Job) -> tuple[str, ...]:
    settings, data, code = _own_parts(job)
    parts = settings, data, {"code": FORMAT1["code"].get(code)}
    inputs = dict(job.inputs)
    for scores in inputs.get("scores", ()):  # a subset named its data even if it did not read it
        inputs["data"] = scores.inputs["runs"][0].inputs.get("data", ())
    for name, sources in inputs.items():
        for index, part in enumerate(parts if sources else ()):
            part[name] = sorted({_old_digests(source)[index] for source in sources})
    return tuple(map(digest, parts))


def _named_files() -> dict[tuple[str, str], list[tuple[str, Path]]]:
    """By their settings and data, each with its code."""
    found: dict[tuple[str, str], list[tuple[str, Path]]] = {}
    for place in PLACES:
        for path in results().glob(place):
            if match := re.search(rf"-{KEY}(\.pkl)?$", path.name):
                found.setdefault((match[1], match[2]), []).append((match[3], path))
    return found


def _move(old: Path, new: Path) -> bool:
    if not old.exists() or new.exists():
        return False
    new.parent.mkdir(parents=True, exist_ok=True)
    old.rename(new)
    with contextlib.suppress(OSError):
        old.parent.rmdir()
    return True


def _note_subset(run: Path, subset: Path) -> None:
    """Format 1 did not record what a run was trained on. Its subset's file still says."""
    with contextlib.suppress(UserError):  # whatever reads a damaged file names it
        times = run.stat()
        store.save(run, store.read_pickle(run) | {"subset_digest": subset_digest(subset)})
        os.utime(run, ns=(times.st_atime_ns, times.st_mtime_ns))


def _rename(job: Job, old: Path, key: Key) -> bool:
    outputs = job.outputs_with(key)
    if old.is_relative_to(results() / "checkpoints"):
        saved = paths.checkpoint(outputs[0])
        return _move(old / saved.name if job.step == "train" else old, saved)
    moved = [_move(old if old.suffix == ".pkl" else old / path.name, path) for path in outputs]
    if moved[0] and job.step == "train":
        for subset in job.inputs["subset"]:
            _note_subset(outputs[0], subset.outputs_with(subset.key._replace(code=key.code))[0])
    return moved[0]


def rename_files(jobs: list[Job]) -> None:
    """`jobs` come after their inputs. What edited code made stays apart, for `adopt` to find."""
    named, renamed = _named_files(), 0
    for job in jobs:
        if job.files and not job.finished:
            settings, data, released = (part[:8] for part in _old_digests(job))
            for code, old in named.get((settings, data), ()):
                key = job.key._replace(code=FIRST_VERSIONS if code == released else code)
                renamed += _rename(job, old, key)
    if renamed:
        print(f"Gave {renamed} files of an earlier release their new names.", file=sys.stderr)
