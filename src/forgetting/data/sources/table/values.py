"""Numbers and dates, as people really write them."""

import re
import warnings

import numpy as np
import pandas as pd

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "."}
_DIGITS = r"(\d+([.,\s'’]\d+)*[.,]?|[.,]\d+)(e[+-]?\d+)?"
NUMBER = rf"(?i)[+−-]?[$€£¥]?\s?[+−-]?({_DIGITS}|inf|infinity)\s?[%$€£¥]?|true|false"
WITH_UNIT = rf"[+-]?{_DIGITS}\s?(?P<unit>[^\W\d_]{{1,6}}|°[CF]?)"
_DAY_AND_MONTH = r"(\d\d?)[/.-](\d\d?)[/.-]\d\d(?:\d\d)?"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_SPELLED = rf"(?:[a-z]+,? )?(?:\d\d?[ -]{_MONTH}|{_MONTH}\.? \d\d?),?[ -]\d\d(?:\d\d)?"
DATE = (
    rf"(?i)(?:\d{{4}}[/-]\d\d?[/-]\d\d?|{_DAY_AND_MONTH}|{_SPELLED})(?:[ T,]+\d\d?:\d\d.{{0,20}})?"
)


class Ambiguous(Exception):
    """Its arguments are the question, and a cell that raises it."""


def shows_decimal_comma(cells: list[str]) -> bool:
    return bool(re.search(r"\d,(\d\d?|\d{4,})(?![\d,])", " ".join(cells)))


def numbers(spellings: list[str], has_decimal_comma: bool) -> np.ndarray:
    """NaN where a cell is no number. A comma may be the decimal mark."""
    text = pd.Series(spellings, dtype=object).str.normalize("NFKC").str.lower()
    text = text.replace({"true": "1", "false": "0"}).str.replace("−", "-")
    text = text.str.replace(r"[$€£¥%]|(?<=\d)[\s'’](?=\d{3})", "", regex=True).str.strip()
    # Where a cell reads either way, as 1,234 does, the rest of its column decides, or else a
    # decimal comma in another column.
    point = text.str.fullmatch(r"[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?(e[+-]?\d+)?")
    comma = text.str.fullmatch(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d+)?(e[+-]?\d+)?")
    is_known = ~text.isin(MISSING)
    only_point, only_comma = (point & ~comma & is_known).any(), (comma & ~point).any()
    only_comma |= has_decimal_comma and not only_point
    unclear = text[text.str.contains(",") & (point | comma)]
    if only_point == only_comma and len(unclear):
        raise Ambiguous(
            "Is the comma a decimal mark? Save one kind of decimal mark and no thousands mark",
            unclear.iloc[0],
        )
    if only_comma:
        text = text.str.replace(".", "").str.replace(",", ".")
    return pd.to_numeric(text.str.replace(",", "").where(point | comma), errors="coerce").to_numpy(
        float
    )


def is_serial_date(cell: str) -> bool:
    """Whether a spreadsheet could mean a day from 1927 to 2063 by it."""
    return bool(re.fullmatch(r"[1-5]\d{4}([.,]\d+)?", cell))


def serial_dates(spellings: list[str]) -> pd.DatetimeIndex:
    days = [float(cell.replace(",", ".")) if is_serial_date(cell) else np.nan for cell in spellings]
    return pd.to_datetime(days, unit="D", origin="1899-12-30").round("s")


def dates(spellings: list[str]) -> pd.DatetimeIndex:
    """NaT where a cell is no date."""
    parts = [(int(m[1]), int(m[2]), m[0]) for s in spellings if (m := re.match(_DAY_AND_MONTH, s))]
    day_first = any(first > 12 for first, _, _ in parts)
    month_first = any(second > 12 for _, second, _ in parts)
    if day_first == month_first and (unclear := [cell for a, b, cell in parts if a != b]):
        raise Ambiguous("Is the day first, or the month? Save dates as 2024-12-31", unclear[0])
    known = [cell if re.fullmatch(DATE, cell) else None for cell in spellings]
    with warnings.catch_warnings(action="ignore"):  # of time zones that it does not know
        return pd.to_datetime(known, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
