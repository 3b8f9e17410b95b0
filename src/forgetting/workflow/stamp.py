"""Which config the files with fixed names show, and moving them aside for another."""

import json
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forgetting.config import paths
from forgetting.core import home, store
from forgetting.core.errors import UserError
from forgetting.core.home import results
from forgetting.steps.call import Call
from forgetting.workflow import ownership

log = logging.getLogger(__name__)
LAYOUT = 3  # the format of results/; see upgrade.py


@dataclass(frozen=True)
class Stamp:
    name: str  # of the settings, the data and the methods
    content: str  # of those, and of the code that tabulates and draws
    settings: dict[str, Any]


def refuse_if_moved(source: str) -> None:
    """A config's input must not lie where that config's own results go."""
    path = Path(source).expanduser().resolve()
    if any(path.is_relative_to(made.resolve()) for made in ownership.recorded(results())):
        raise UserError(
            f"{source} is among the results, which are moved aside when the config changes. "
            f"Copy it out of {results()}/, and use the copy."
        )


def shown(folder: Path) -> dict[str, Any] | None:
    """Its config.json, if that is ours. The stamp would not do, as Snakemake deletes it."""
    try:
        about = json.loads((folder / paths.CONFIG).read_bytes())
    except (OSError, ValueError):
        return None
    is_ours = isinstance(about, dict) and about.keys() == {"format", "name", "settings"}
    return about if is_ours and re.fullmatch(r"\w+-[0-9a-f]{10}", str(about["name"])) else None


def shown_name() -> str:
    return (shown(results()) or {}).get("name", "unknown")


def request(name: str, is_current: bool) -> Path:
    """An input whose time alone tells Snakemake whether a file is stale."""
    path = home.cache() / f"request-{name}"
    store.write_text(path, "" if is_current else os.urandom(8).hex())  # or its checksum excuses it
    if is_current:
        os.utime(path, (0, 0))
    return path


def is_current(spec: Stamp) -> bool:
    return (
        paths.stamp().exists()
        and paths.stamp().read_text() == spec.content
        and shown_name() == spec.name
    )


def require_shown(name: str) -> None:
    """Stops a job that outlived its workflow from writing over the results of another config."""
    if shown_name() != name:
        raise UserError(f"{results()} now shows another config, so this job's output is dropped.")


def stamp(call: Call[Stamp]) -> None:
    spec = call.spec
    name, left = shown_name(), ownership.recorded(results())
    if name != spec.name and left:
        folder = ownership.new_folder(name)
        for path in left:
            ownership.move(path, folder)
        if paths.shown().exists():
            paths.shown().rename(folder / paths.CONFIG)
        log.warning("Moved the results of the last config to %s.", folder)
    about = {"format": LAYOUT, "name": spec.name, "settings": spec.settings}
    store.write_text(paths.shown(), json.dumps(about, indent=2))
    store.write_text(paths.stamp(), spec.content)
