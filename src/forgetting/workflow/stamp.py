"""Which config the files with fixed names show, and moving them aside for another."""

import itertools
import json
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forgetting.config.paths import PREVIOUS, RESULTS, SHOWN, STAMP
from forgetting.core import store
from forgetting.core.digests import CACHE
from forgetting.core.errors import UserError

log = logging.getLogger(__name__)
LAYOUT = 2  # of results/; upgrade.py renames the files of 1
FIXED_NAMES = (
    "tables",
    "figures",
    "subsets",
    "datasets",
    "forgetting",
    "report.html",
    "pruning.html",
    "summary.json",
)


@dataclass(frozen=True)
class Stamp:
    name: str  # of the settings, the data and the methods
    content: str  # of those, and of the code that tabulates and draws
    settings: dict[str, Any]


def refuse_if_moved(source: str) -> None:
    """A config's input must not lie where that config's own results go."""
    path = Path(source).expanduser().resolve()
    if any(path.is_relative_to((RESULTS / name).resolve()) for name in FIXED_NAMES):
        raise UserError(
            f"{source} is among the results, which are moved aside when the config changes. "
            f"Copy it out of {RESULTS}/, and use the copy."
        )


def shown_name() -> str:
    """It is kept apart from the stamp, which Snakemake deletes before it is made again."""
    try:
        return json.loads(SHOWN.read_bytes())["name"]
    except (OSError, ValueError, KeyError):
        return "unknown"


def request(spec: Stamp) -> Path:
    """The stamp's input. Its time alone tells Snakemake whether the stamp is stale."""
    path = CACHE / f"request-{spec.content}"
    if STAMP.exists() and STAMP.read_text() == spec.content and shown_name() == spec.name:
        store.write_text(path, "")
        os.utime(path, (0, 0))
    else:
        store.write_text(path, os.urandom(8).hex())  # an equal checksum would excuse it
    return path


def require_shown(name: str) -> None:
    """Stops a job that outlived its workflow from writing over the results of another config."""
    if shown_name() != name:
        raise UserError(f"{RESULTS} now shows another config, so this job's output is dropped.")


def stamp(spec: Stamp) -> None:
    shown = shown_name()
    left = [path for name in FIXED_NAMES if (path := RESULTS / name).exists()]
    if shown != spec.name and left:
        names = (f"{shown}-{n}" if n > 1 else shown for n in itertools.count(1))
        folder = next(PREVIOUS / name for name in names if not (PREVIOUS / name).exists())
        folder.mkdir(parents=True)
        for path in [*left, *filter(Path.exists, [SHOWN])]:
            path.rename(folder / path.name)
        log.warning("Moved the results of the last config to %s.", folder)
    about = {"format": LAYOUT, "name": spec.name, "settings": spec.settings}
    store.write_text(SHOWN, json.dumps(about, indent=2))
    store.write_text(STAMP, spec.content)
