"""Commands that repeat a config, for a user to paste."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

from forgetting.config.presets import merge


def _assignments(settings: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _assignments(value, f"{prefix}{key}.")
        elif isinstance(value, str) and re.fullmatch(r"[\w./]+", value):
            yield f"{prefix}{key}={value}"
        else:
            yield f"{prefix}{key}={json.dumps(value, separators=(',', ':'), ensure_ascii=False)}"


def command(name: str, settings: dict[str, Any], *options: str, **changes: Any) -> str:
    """`forgetting NAME DATA`, with those `settings` that differ from their defaults."""
    settings = merge(settings, changes)
    data = settings.pop("dataset", "fashion_sample")
    words = ["forgetting", name, f"./{data}" if data.startswith("-") else data, *options]
    if assignments := list(_assignments(settings)):
        words += ["--config", *assignments]
    return shlex.join(words)
