"""The audit from Python. It makes the same files as the command."""

import os
from collections.abc import Iterable
from typing import Any

from forgetting.api import given, supplied
from forgetting.api.result import Audit, result_of
from forgetting.config import paths
from forgetting.core.errors import UserError
from forgetting.workflow import arguments, making
from forgetting.workflow.study import open_study


def _plain(setting: Any) -> Any:
    """Paths as text, and NumPy's numbers and any collection as Python's own."""
    if isinstance(setting, dict):
        return {key: _plain(value) for key, value in setting.items()}
    if isinstance(setting, os.PathLike):
        return os.fspath(setting)
    if hasattr(setting, "tolist"):
        return setting.tolist()
    is_collection = isinstance(setting, Iterable) and not isinstance(setting, str)
    return [_plain(item) for item in setting] if is_collection else setting


def audit(
    data: Any,
    label: str | None = None,
    *,
    pred_probs: Any = None,
    embeddings: Any = None,
    corrections: Any = None,
    output: str | os.PathLike[str] | None = None,
    cores: int | None = None,
    **settings: Any,
) -> Audit:
    """Find the wrong labels, duplicates and outliers in labelled data.

        found = forgetting.audit(table, label="species")
        found.issues.query("flagged")

    `data` is a DataFrame, `(x, y)`, a Hugging Face dataset or a path. `pred_probs` are your own
    model's out-of-fold probabilities, with a row per example and a column per class: in sorted
    order, or in a DataFrame that names them. `embeddings` are your own vectors. `corrections` is a
    review to apply first, as a file or a DataFrame. Files go to `output`, or else to results/.
    `settings` are those of a config, such as `training={"epochs": 20}`.
    """
    source, config = given.of(data, label), arguments.with_options(_plain(settings), None, output)
    with making.turn(config):
        config = arguments.with_options(config, source.label, None)
        files = supplied.files(source, pred_probs, embeddings, corrections)
        config |= {"dataset": str(path := source.keep())} | files
        try:
            study = open_study(config)
            making.make(study, [study.job(paths.page("report"))], cores)
        except UserError as error:
            if not isinstance(source, given.OnDisk):
                error.args = (str(error).replace(str(path), "The data"),)
            raise
        return result_of(study, source)
