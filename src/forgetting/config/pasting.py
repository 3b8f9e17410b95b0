"""The command that a page or the terminal gives as the next step."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

from forgetting.config.settings import MACHINE_KEYS, Settings


def _assignments(settings: dict[str, Any], section: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _assignments(value, f"{section}{key}.")
        elif isinstance(value, str) and re.fullmatch(r"\w[\w./-]*", value):
            yield f"{section}{key}={value}"
        else:
            yield f"{section}{key}={json.dumps(value, ensure_ascii=False)}"


def _option(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]


def command(verb: str, settings: Settings, *options: str) -> str:
    """`forgetting VERB DATA`, with the settings that are not the defaults."""
    chosen = settings.model_dump(exclude_defaults=True, exclude=MACHINE_KEYS - {"data_root"})
    data = chosen.pop("dataset", settings.dataset)
    words = ["forgetting", verb, f"./{data}" if data.startswith("-") else data, *options]
    if label := chosen.get("columns", {}).pop("label", None):
        words += _option("--label", label)
    if output := chosen.pop("output", None):
        words += _option("--output", output)
    if assignments := list(_assignments(chosen)):
        words += ["--config", *assignments]
    return shlex.join(words)
