"""Runs recorded elsewhere: files of `Recorder`, and the authors' *stats_dict.pkl."""

import glob
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from forgetting.analysis.history import assemble, merge
from forgetting.core import store
from forgetting.core.digests import files_digest
from forgetting.core.errors import UserError

MAX_RELABELLED = 0.25  # a loop may correct some labels as it goes
MAX_NOT_FINITE = 0.01  # half precision overflows now and then
_EXPECTED = "`runs` takes files of Recorder.save, or the authors' *stats_dict.pkl."


def find(pattern: str) -> list[Path]:
    """The files of a path, folder or glob, with those that other ranks wrote beside them."""
    path = Path(pattern).expanduser()
    if path.is_dir():
        files = [file for file in path.rglob("*.pkl") if not file.name.startswith(".")]
    else:
        files = [path] if path.exists() else [*map(Path, glob.glob(str(path), recursive=True))]  # noqa: PTH207
    if not files:
        raise UserError(f"runs: no file matches {pattern}.")
    siblings = (f.parent.glob(f"{glob.escape(f.stem)}.rank[0-9]*{f.suffix}") for f in files)
    return sorted({*files, *itertools.chain(*siblings)})


def survey(patterns: list[str]) -> tuple[list[str], str]:
    """The files, and a digest of them."""
    files = sorted(
        {os.path.relpath(file.resolve()) for pattern in patterns for file in find(pattern)}
    )
    return files, files_digest(Path(), files)


def _from_authors(stats: dict[Any, Any]) -> dict[str, Any]:
    """Their file maps each id to lists of loss, correctness and margin. It has no labels."""
    ids = sorted(key for key in stats if not isinstance(key, str))
    log = {
        name: np.fromiter(itertools.chain.from_iterable(stats[i][column] for i in ids), dtype)
        for column, (name, dtype) in enumerate([("loss", "f4"), ("correct", "?"), ("margin", "f4")])
    }
    log["ids"] = np.repeat(ids, [len(stats[i][1]) for i in ids])
    log["labels"] = np.full(len(log["ids"]), -1, np.int8)
    return assemble(np.arange(ids[-1] + 1), log)


def _read(path: Path) -> dict[str, Any]:
    content = store.read_pickle(path, _EXPECTED)
    if "correct" not in content:
        try:
            content = _from_authors(content)
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"{path} holds no training dynamics. {_EXPECTED}") from error
    counts = content["presentations"]
    if content.get("relabelled", 0) > MAX_RELABELLED * np.count_nonzero(counts):
        raise UserError(
            f"In {path}, {content['relabelled']:,} ids came with more than one label. An id must "
            "be the example's index in the dataset, not its place in the shuffled epoch."
        )
    if np.count_nonzero(np.isfinite(content["margin"])) < (1 - MAX_NOT_FINITE) * counts.sum():
        raise UserError(
            f"Many logits in {path} were NaN or infinite, so that run diverged. Leave it out."
        )
    return content | {"file": str(path)}


def histories(files: list[Path]) -> Iterator[dict[str, Any]]:
    """Each run once. Files of ranks are matched up in the order of their names, and merged."""
    shards: dict[int, list[list[Path]]] = {}
    for path in sorted(files, key=lambda file: re.sub(r"\.rank\d+", "", str(file))):
        run = _read(path)
        if (size := run.get("world_size", 1)) > 1:
            shards.setdefault(size, [[] for _ in range(size)])[run["rank"]].append(path)
        else:
            yield run
        del run
    for size, ranks in shards.items():
        counts = [len(paths) for paths in ranks]
        if min(counts) != max(counts):
            raise UserError(
                f"{max(ranks, key=len)[-1]} is one of {size} ranks, and a file of rank "
                f"{counts.index(min(counts))} is missing. Every rank must call Recorder.save."
            )
        for paths in zip(*ranks, strict=True):
            yield merge([_read(path) for path in paths]) | {"file": str(paths[0])}


def load_run(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The arrays of one recorded run, from its file, or from a glob of its ranks' files."""
    runs = list(histories(find(os.fspath(path))))
    if len(runs) > 1:
        raise UserError(f"{path} holds {len(runs)} runs; load_run reads one.")
    return runs[0]
