"""Deleting what a config does not use, and adopting what other code made."""

import contextlib
import math
import re
import shutil
import time
from pathlib import Path

from forgetting.config import paths
from forgetting.core import home, store
from forgetting.core.errors import UserError
from forgetting.core.home import results
from forgetting.data.sources import copies
from forgetting.steps import STEPS, runs_network, trains
from forgetting.workflow import locks, ownership, relatives, stamp
from forgetting.workflow.study import Study

FOLDERS = sorted({"checkpoints", *filter(None, (step.folder for step in STEPS.values()))})
# Anything else there is something that a user left.
OUR_NAME = rf"-{relatives.KEY}(\.pkl|/(seed[\d.]+pt|(seed\d+|[a-z]+|\d+)\.pkl|inputs\.npy))$"
OUR_PARTIAL = rf"\..+\.[0-9a-f]{{8}}\{store.PARTIAL}"
ABANDONED_SECONDS = 3600  # a partial file that is younger may belong to a running job


def size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6)} MB"


def _kept(study: Study) -> set[Path]:
    kept = set(study.files)
    for job in study.jobs:
        kept.update(path for files in relatives.adoptable(job) for path in files)
        if runs_network(job) and not job.finished:
            kept.update(paths.checkpoints(job.path))
    return {path.resolve() for path in kept}  # `runs` may reach a file by another path


def _previous(study: Study) -> dict[Path, Path]:
    """The files of earlier configs that are as we made them, each with its config's folder."""
    return {
        path: folder
        for folder in [*paths.previous().glob("*"), *paths.pages().glob("*")]
        if folder != paths.pages() / study.name
        for path in ownership.recorded(folder)
        if path.is_file() and ownership.is_unchanged(folder, path)
    }


def _copies(study: Study) -> list[Path]:
    """Of data that was in memory. Its caller has it, and its runs do not need it."""
    in_use = [Path(source).parent for source in study.settings.files if copies.is_copy(source)]
    files = filter(Path.is_file, copies.folder().rglob("*"))
    return sorted(path for path in files if not any(map(path.is_relative_to, in_use)))


def unused(study: Study) -> list[Path]:
    """Files of the workflow's own making that this config neither needs nor could adopt."""
    configs = [
        folder / paths.CONFIG for folder in paths.previous().glob("*") if stamp.shown(folder)
    ]
    kept, found = _kept(study), [*_previous(study), *configs, *_copies(study)]
    for folder in FOLDERS:
        for path in (results() / folder).rglob("*"):
            if re.fullmatch(OUR_PARTIAL, path.name):
                is_unused = time.time() - path.stat().st_mtime > ABANDONED_SECONDS
            else:
                is_ours = re.search(OUR_NAME, path.as_posix())
                is_unused = bool(is_ours) and not {path.resolve(), path.resolve().parent} & kept
            if is_unused:
                found.append(path)
    return sorted(found)


def describe(files: list[Path]) -> str:
    runs = sum(path.is_relative_to(results() / "runs") and path.suffix == ".pkl" for path in files)
    total = size(sum(path.stat().st_size for path in files))
    return f"{runs} run(s) and {len(files) - runs} other file(s), {total}"


def obstacle(study: Study) -> str:
    """Why it is not safe to delete what this config does not use, if it is not."""
    if not locks.is_free() or locks.of_snakemake():
        return "A workflow is running here, or was killed and needs `forgetting run --unlock`."
    if study.problems:
        return f"The runs of one experiment cannot be told from the rest: {study.problems[0]}"
    if stamp.shown_name() != study.name:
        return (
            f"{results()}/ was not last built with these settings, this data and this code, so the "
            "runs behind it could be among those deleted. Give the --configfile, --config and "
            "--label that built it (after `audit DATA` or `prune DATA`, also --config "
            "dataset=DATA), or first build something with this config."
        )
    return ""


def listing(study: Study) -> str:
    files = unused(study)
    lines = [*map(str, files), f"Not used by this config: {describe(files)}."]
    if files:
        advice = "They are of your other configs. Add --delete to delete them."
        lines.append(obstacle(study) or advice)
    return "\n".join(lines)


def delete_unused(study: Study) -> str:
    """Returns what was deleted."""
    why = obstacle(study)
    files = unused(study) if not why else _copies(study) if locks.is_free() else []
    if why and not files:
        raise UserError(f"{why}\nNothing was deleted.")
    summary, previous = describe(files), _previous(study)
    for path in files:
        if path in previous:
            ownership.delete(previous[path], path)
            continue
        path.unlink()
        with contextlib.suppress(OSError):  # stop at the first folder that holds something
            for folder in path.parents:
                if folder.parent in (results(), home.cache()):
                    break
                folder.rmdir()
    return (
        f"only the copies of data from memory: {summary}. {why.removesuffix('.')}"
        if why
        else summary
    )


def adopt(study: Study) -> int:
    """Copy runs and vectors that differ only in their code to the names that this code uses."""
    adopted = 0
    for job in study.jobs:
        for files in relatives.adoptable(job)[:1]:
            for path, output in zip(files, job.outputs, strict=True):
                with path.open("rb") as source, store.atomic(output) as copy:
                    shutil.copyfileobj(source, copy)
            adopted += trains(job)
    return adopted
