"""Properties of texts."""

import re
import unicodedata

import numpy as np

PROPERTIES = ("length", "has_content", "is_miscoded", "surprise")
READ = 300  # characters of each text, for its surprise
BUCKETS, TEXTS_AT_ONCE = 1 << 20, 10_000
PLACEHOLDERS = {"nan", "null", "n/a", "#n/a", "#name?", "#value!", "[deleted]", "[removed]"}
_LOST = re.compile("[\ufffd\x00-\x08\x0e-\x1a]")


def _has_content(text: str) -> bool:
    """A letter, a digit, or a symbol such as an emoji."""
    has_sign = any(sign.isalnum() or unicodedata.category(sign) == "So" for sign in text)
    return has_sign and text.strip().lower() not in PLACEHOLDERS


def _is_miscoded(text: str) -> bool:
    if _LOST.search(text):
        return True
    if text.isascii():
        return False
    from ftfy.badness import is_bad  # only texts need it

    return is_bad(text)


def _pairs(texts: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each character: its text, and buckets for the one before and for the two together."""
    parts = [" " + re.sub(r"\d", "0", text[:READ].lower()) for text in texts]
    signs = np.frombuffer("".join(parts).encode("utf-32-le", "replace"), "<u4").astype(np.int64)
    owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return owners[:-1], signs[:-1] % BUCKETS, (signs[:-1] * 40_503 + signs[1:]) % BUCKETS


def _surprise(texts: list[str]) -> np.ndarray:
    """In bits per character, to a model of which character follows which in these texts.

    It is drawn towards the mean for a short text, in which one rare pair would weigh much.
    """
    _, firsts, pairs = _pairs(texts[:: 1 + len(texts) // TEXTS_AT_ONCE])
    of_first, of_pair = (np.bincount(found, minlength=BUCKETS) for found in (firsts, pairs))
    totals, sizes = [], []
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        owners, firsts, pairs = _pairs(some := texts[start : start + TEXTS_AT_ONCE])
        bits = np.log2((of_first[firsts] + 100) / np.maximum(of_pair[pairs] - 1, 0.1))
        totals.append(np.bincount(owners, bits, len(some)))
        sizes.append(np.bincount(owners, minlength=len(some)))
    total, size = np.concatenate(totals), np.concatenate(sizes)
    return (total + 10 * total.sum() / max(1, size.sum())) / (size + 10)


def properties(texts: list[str]) -> np.ndarray:
    """A row of PROPERTIES for each."""
    each = [(len(text), _has_content(text), _is_miscoded(text)) for text in texts]
    return np.column_stack([each, _surprise(texts)])
