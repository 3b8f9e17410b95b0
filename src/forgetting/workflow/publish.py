"""The steps that run an experiment's own code: its table, its figure or its page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, validate_call

from forgetting import experiments
from forgetting.core import csv, style


def _with_paths(needs: Any, sources: list[Path]) -> Any:
    if isinstance(needs, list):
        return [_with_paths(part, sources) for part in needs]
    if not isinstance(needs, dict):
        return needs
    if "$input" not in needs:
        return {name: _with_paths(part, sources) for name, part in needs.items()}
    files = [sources[place] for place in needs["$input"]]
    return files[0] if len(files) == 1 else files


def _call(function: Callable[..., Any], needs: Any, sources: list[Path], **more: Any) -> Any:
    typed = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)
    return typed(**_with_paths(needs, sources), **more)


def table(spec: dict[str, Any], sources: list[Path]) -> bytes:
    return csv.encode(_call(experiments.load(spec["name"]).table, spec["needs"], sources))


def plot(spec: dict[str, Any], table: Path, sources: list[Path]) -> bytes:
    draw = experiments.load(spec["name"]).figure
    return style.png(_call(draw, spec["needs"], sources, table=csv.read(table)))


def page(spec: dict[str, Any], sources: list[Path]) -> bytes:
    return _call(experiments.load(spec["name"]).page, spec["needs"], sources)
