"""Errors that are shown as a message, with no traceback."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Something that the user can put right. The message says what, and how."""


class Shown(UserError):
    """The workflow has stopped, and has already shown why."""


class NotApplicable(UserError):
    """An output that this config cannot have."""


def unknown(what: str, name: str, choices: Iterable[str], listed: Iterable[str] = ()) -> str:
    """Suggests the nearest of `choices`, or else shows `listed` (by default, all of them)."""
    choices = list(choices)
    misplaced = [choice for choice in choices if choice.endswith(f".{name}")]
    if nearest := misplaced or difflib.get_close_matches(name, choices, n=1):
        return f"unknown {what} '{name}'; did you mean '{nearest[0]}'?"
    return f"unknown {what} '{name}'; choose from {', '.join(listed or choices)}"
