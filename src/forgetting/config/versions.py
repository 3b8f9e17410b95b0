"""What keeps the names of files the same from one release to the next.

versions.json pins the digest of each method's code to that method's version. A name holds the
version, so code can be reworded, moved or made faster, and pinned again, without renaming a file.
Code that is not pinned, as after an edit in a checkout, stands for itself.
"""

import functools
import json
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import Any

PINS = Path(__file__).with_name("versions.json")


@functools.cache
def pins() -> dict[str, Any]:
    return json.loads(PINS.read_bytes())


def changes(digests: dict[str, str]) -> set[str]:
    """Those of the methods that are not at version 1, each with its version or else its digest."""
    found = set()
    for method, digest in digests.items():
        pin = pins()["methods"].get(method, {})
        version = pin["version"] if pin.get("digest") == digest else digest
        if version != 1:
            found.add(f"{method} {version}")
    return found


def _goes_into_name(spec: Any, item: Field[Any]) -> bool:
    # Defaults are pinned too, or editing one would give other runs the old runs' names.
    default = pins()["defaults"].get(f"{type(spec).__name__}.{item.name}", item.default)
    value = getattr(spec, item.name)
    is_default = (list(value) if isinstance(value, tuple) else value) == default
    return item.metadata.get("named", True) and not is_default


def named(spec: Any) -> Any:
    """What of a spec goes into a name."""
    if not is_dataclass(spec):
        return spec
    chosen = [item.name for item in fields(spec) if _goes_into_name(spec, item)]
    return {name: named(getattr(spec, name)) for name in chosen}
