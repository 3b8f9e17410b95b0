"""Probabilities, vectors and reviews that a caller has in memory, as files for their settings."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forgetting.api.given import Given, HuggingFace, is_reordered
from forgetting.core.errors import UserError
from forgetting.data.sources import copies
from forgetting.steps.correct import COLUMNS


def _aligned(values: Any, source: Given) -> Any:
    """A DataFrame's rows go by its index, unless that only counts them."""
    if not isinstance(values, pd.DataFrame) or source.index is None:
        return values
    only_counts = isinstance(values.index, pd.RangeIndex) and values.index.step > 0
    if only_counts or not is_reordered(values.index, source.index):
        return values
    return values.loc[source.index]


def _array(setting: str, values: Any) -> Path:
    if hasattr(values, "detach"):  # a tensor, on any device and in any precision
        values = values.detach().cpu().float()
    try:
        array = np.asarray(values.tolist() if isinstance(values, pd.Series) else values, np.float32)
    except (TypeError, ValueError) as error:
        raise UserError(f"{setting} needs a row of numbers per example: {error}") from error
    return copies.keep(f"{setting}.npy", lambda path: np.save(path, array))


def _class_names(source: Given) -> list[list[str]]:
    """A model numbers a Hugging Face dataset's classes as the dataset does, not as they sort."""
    if not isinstance(source, HuggingFace):
        return []
    dataset = source.dataset
    features = (next(iter(dataset.values())) if isinstance(dataset, dict) else dataset).features
    named = {name: kind.names for name, kind in features.items() if hasattr(kind, "names")}
    return [
        names
        for name, names in named.items()
        if len(named) == 1 or name == (source.label or "label")
    ]


def _probabilities(values: Any, source: Given) -> Path:
    if not isinstance(values, pd.DataFrame) or isinstance(values.columns, pd.RangeIndex):
        path, named = _array("pred_probs", values), _class_names(source)
        if not named or np.shape(values)[1:] != (len(named[0]),):
            return path
        values = pd.DataFrame(np.load(path), columns=named[0])
    table = values.rename(columns=str)
    return copies.keep("pred_probs.parquet", lambda path: table.to_parquet(path, index=False))


def review_file(decisions: Any) -> Path:
    if isinstance(decisions, str | os.PathLike):
        return Path(decisions).expanduser()
    if not isinstance(decisions, pd.DataFrame):
        raise UserError(f"A review is a file or a DataFrame, not {type(decisions).__name__}.")
    cells = decisions[[name for name in COLUMNS if name in decisions]].astype(object)
    table = cells.where(cells.notna(), "").astype(str)
    if "id" in table:
        table["id"] = table["id"].str.removesuffix(".0")  # as after a join that left gaps
    return copies.keep("review.parquet", lambda path: table.to_parquet(path, index=False))


def files(source: Given, pred_probs: Any, embeddings: Any, corrections: Any) -> dict[str, str]:
    def is_path(value: Any) -> bool:
        return isinstance(value, str | os.PathLike)

    found = {"corrections": None if corrections is None else review_file(corrections)}
    if pred_probs is not None:
        aligned = _aligned(pred_probs, source)
        found["pred_probs"] = pred_probs if is_path(pred_probs) else _probabilities(aligned, source)
    if embeddings is not None:
        aligned = _aligned(embeddings, source)
        found["embeddings"] = embeddings if is_path(embeddings) else _array("embeddings", aligned)
    return {setting: str(path) for setting, path in found.items() if path}
