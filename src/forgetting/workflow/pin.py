"""Pin the code of every method to its version: `python -m forgetting.workflow.pin`.

If a change alters a method's results beyond rounding, first raise its version in versions.json.
"""

import json
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

from forgetting.config import specs, versions
from forgetting.steps import methods


def current() -> dict[str, Any]:
    """What versions.json should hold. A default, once pinned, stays."""
    pinned = versions.pins()
    return {
        "methods": {
            name: {"version": pinned["methods"].get(name, {}).get("version", 1), "digest": digest}
            for name, digest in methods.digests(*methods.METHODS).items()
        },
        "defaults": {
            f"{spec.__name__}.{item.name}": item.default
            for spec in vars(specs).values()
            if isinstance(spec, type) and is_dataclass(spec)
            if spec not in (specs.Survey, specs.Machine)
            for item in fields(spec)
            if item.default is not MISSING
        }
        | pinned["defaults"],
    }


if __name__ == "__main__":
    versions.PINS.write_text(json.dumps(current(), indent=2, sort_keys=True) + "\n")
