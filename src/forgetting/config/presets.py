"""Config files, and those of them that ship with the workflow."""

from pathlib import Path
from typing import Any

import yaml

from forgetting.config import BUNDLE
from forgetting.core.errors import UserError, unknown


def merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """As Snakemake merges configs: dicts merge, and all else is replaced."""
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both else value
    return merged


def find_preset(name: str) -> Path:
    """A config file, or the name of one that ships with the workflow."""
    presets = {path.stem: path for path in sorted((BUNDLE / "config").glob("*.yaml"))}
    if Path(name).is_file():
        return Path(name)
    if Path(name).stem in presets and Path(name).parent in (Path(), Path("config")):
        return presets[Path(name).stem]
    raise UserError(unknown("config file or preset", name, presets))


def read_preset(name: str) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(find_preset(name).read_bytes()) or {})
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise UserError(f"{name} is not a YAML file of keys and values: {error}") from error
