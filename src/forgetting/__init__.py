"""Learn about a dataset by watching a network train on it."""

import importlib
from typing import Any

# Imported on first use, so that planning and analysis never load torch.
_PUBLIC = {
    "Recorder": "forgetting.training.recorder",
    "UserError": "forgetting.core.errors",
    "audit": "forgetting.api",
    "first_learned": "forgetting.analysis.statistics",
    "forgetting_count": "forgetting.analysis.statistics",
    "forgetting_events": "forgetting.analysis.statistics",
    "load_run": "forgetting.data.recordings",
    "never_learned": "forgetting.analysis.statistics",
    "presentations_to_learn": "forgetting.analysis.statistics",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'forgetting' has no attribute {name!r}")
    return getattr(importlib.import_module(_PUBLIC[name]), name)
