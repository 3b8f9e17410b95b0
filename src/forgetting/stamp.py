"""Which config the files with fixed names show, and moving them aside for another."""

import itertools
import json
import logging
from pathlib import Path
from typing import Any

from forgetting import store
from forgetting.config import RUNTIME_KEYS, Settings
from forgetting.errors import UserError
from forgetting.specs import RESULTS

log = logging.getLogger(__name__)
STAMP = RESULTS / ".stamp"
# Snakemake deletes a stale stamp before its job starts, so the old config's name is kept here.
SHOWN = RESULTS / "config.json"
FIXED_NAMES = ("tables", "figures", "subsets", "forgetting", "report.html", "pruning.html")


def _shown() -> dict[str, Any]:
    try:
        return json.loads(SHOWN.read_bytes())
    except (OSError, ValueError):
        return {}


def _shown_name() -> str:
    return _shown().get("name", "unknown")


def shows(settings: Settings) -> bool:
    """Whether the last results, if there are any, were made with these settings."""
    shown = _shown().get("settings")
    return not shown or all(
        shown.get(key) == value for key, value in settings.model_dump(exclude=RUNTIME_KEYS).items()
    )


def is_current(planned: dict[str, Any]) -> bool:
    stamped = STAMP.exists() and STAMP.read_text() == planned["stamp"]
    return stamped and _shown_name() == planned["name"]


def require_current(planned: dict[str, Any]) -> None:
    """Stops a job that outlived its workflow from writing over the results of another config."""
    if _shown_name() != planned["name"]:
        raise UserError(f"{RESULTS} now shows another config, so this job's output is dropped.")


def stamp(planned: dict[str, Any]) -> None:
    shown = _shown_name()
    left = [path for name in FIXED_NAMES if (path := RESULTS / name).exists()]
    if shown != planned["name"] and left:
        names = (f"{shown}-{n}" if n > 1 else shown for n in itertools.count(1))
        folder: Path = next(f for name in names if not (f := RESULTS / "previous" / name).exists())
        folder.mkdir(parents=True)
        for path in [*left, *filter(Path.exists, [SHOWN])]:
            path.rename(folder / path.name)
        log.info("Moved the tables and figures of the last config to %s.", folder)
    store.write_text(
        SHOWN, json.dumps({key: planned[key] for key in ("format", "name", "settings")}, indent=2)
    )
    store.write_text(STAMP, planned["stamp"])
