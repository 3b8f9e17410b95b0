"""The audit from Python. It runs the same workflow as the command, in ./results."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forgetting.audit.summary import for_terminal
from forgetting.config import paths
from forgetting.core import csv, home
from forgetting.core.errors import UserError
from forgetting.workflow import arguments, making


@dataclass(repr=False)
class Audit:
    issues: pd.DataFrame  # a row per training example, in the order given
    summary: dict[str, Any]
    report: Path

    def __repr__(self) -> str:
        return "\n".join([*for_terminal(self.summary), str(self.report)])


def _kept(name: str, write: Callable[[Path], Any]) -> Path:
    """Data from memory, as files named by their content: the same data trains nothing again."""
    (kept := home.cache() / "inputs").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kept) as scratch:
        write(path := Path(scratch, name))
        content = hashlib.sha256()
        for file in sorted(path.rglob("*.arrow")) if path.is_dir() else [path]:
            with file.open("rb") as opened:
                content.update(hashlib.file_digest(opened, "sha256").digest())
        if not (target := kept / content.hexdigest()[:16] / name).exists():
            target.parent.mkdir(exist_ok=True)
            shutil.move(path, target)
    return target


def _write_table(table: pd.DataFrame, path: Path) -> None:
    table = table.rename(columns=str)
    for name in table.columns[table.dtypes == "object"]:
        if (
            pd.api.types.infer_dtype(table[name]).startswith("mixed")
            and table[name].map(np.ndim).max() == 0
        ):
            table[name] = table[name].map(str, na_action="ignore")  # Parquet takes one type
    table.to_parquet(path, index=False)


def _as_source(data: Any, label: Any) -> tuple[Path, Any, pd.Index | None]:
    """A path for `dataset`, the label's column, and the index that the issues should have."""
    if isinstance(data, str | os.PathLike):
        return Path(data), label, None
    if hasattr(data, "save_to_disk"):
        return _kept("dataset", lambda path: data.save_to_disk(str(path))), label, None
    if isinstance(data, tuple | list) and len(data) == 2:
        x, y = data[0], np.asarray(data[1])
        if len(x) != len(y):
            raise UserError(f"x has {len(x):,} examples, but y has {len(y):,}.")
        if not isinstance(x, pd.DataFrame) and np.asarray(x[:1]).dtype.kind in "buif":
            y = y.astype(str) if y.dtype == object else y
            return (
                _kept("arrays.npz", lambda path: np.savez(path, x=np.asarray(x), y=y)),
                None,
                None,
            )
        data = pd.DataFrame(x).rename(columns={0: "text"} if np.ndim(x[:1]) == 1 else {})
        label = "label" + "_" * max(
            len(str(c)) for c in ["", *data] if not c or str(c).startswith("label")
        )
        data = data.assign(**{label: y})
    if not isinstance(data, pd.DataFrame):
        kinds = "a path, a DataFrame, (x, y) or a Hugging Face dataset"
        raise UserError(f"audit takes {kinds}, not {type(data).__name__}.")
    return _kept("table.parquet", lambda path: _write_table(data, path)), label, data.index


def audit(
    data: Any, label: str | None = None, *, cores: int | None = None, **settings: Any
) -> Audit:
    """Find the wrong labels in a path, a DataFrame, `(x, y)` or a Hugging Face dataset.

    `settings` are those of a config, such as `training={"epochs": 20}`. A later audit in the same
    folder moves this one's report to results/previous/.
    """
    source, label, index = _as_source(data, label)
    config = arguments.with_options(settings | {"dataset": str(source)}, label, None)
    with making.working_on(config) as study:
        making.make(study, [study.job(paths.page("report"))], cores)
    issues = csv.read(paths.table("label_issues")).sort_values("id").reset_index(drop=True)
    if index is not None and len(index) == len(issues):  # not so with a column `split`
        issues.index = index
    summary = json.loads(paths.page("summary").read_bytes())
    return Audit(issues, summary, paths.page("report").resolve())
