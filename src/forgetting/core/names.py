"""Names of columns and of files, as people write them."""

import re


def in_words(name: str) -> str:
    """`order date` for OrderDate and for order_date."""
    return " ".join(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)).lower()


def printable(name: str) -> str:
    """A file's name need not be valid Unicode, which tables and pages must be."""
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()
