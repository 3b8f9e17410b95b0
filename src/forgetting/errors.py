"""Errors that are shown as a message, with no traceback."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Something that the user can put right. The message says what, and how."""


class NotApplicable(UserError):
    """An output that this config cannot have."""


def unknown(what: str, name: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    misplaced = [choice for choice in choices if choice.endswith(f".{name}")]
    nearest = misplaced or difflib.get_close_matches(name, choices, n=1)
    top = [choice for choice in choices if choice.partition(".")[0] not in set(choices) - {choice}]
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(top)}"
    return f"unknown {what} '{name}'; {hint}"
