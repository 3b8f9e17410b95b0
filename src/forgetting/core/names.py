"""Names of columns, as people write them."""

import re


def in_words(name: str) -> str:
    """`order date` for OrderDate and for order_date."""
    return " ".join(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)).lower()
