"""Whether two pictures that lie over each other differ by more than copying explains.

Copying may change the tones, and adds a little noise. A watermark adds strokes of one ink, so it
only lightens or only darkens. What moved, or was written differently, does both.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage

SMOOTHING = 1.0  # pixels, which evens out resampling and compression
NOISE, NOISE_SHARE = 5, 0.15  # of 255, and at most that share of the tones' deviation
SLACK = 0.3  # of the contrast with the pixels around, as edges never lie quite over each other
STANDS_OUT, STRICTEST = 5, 0.1  # times the usual difference, and the least share of the allowance
SPECKS = 0.0002  # of the area
LARGEST_MARK = 0.2  # of the area
THICKEST_STROKE = 11  # pixels
ALIKE, ALIKE_IN_COLOUR = 0.98, 0.8  # correlations
GREY = 2  # of 255: colours that vary by less say nothing
CORNER = 0.03  # the least slope in its weaker direction, over the deviation of the tones


class Likeness(NamedTuple):
    similarity: float  # the correlation, outside any watermark
    marked: Literal["neither", "first", "second"]
    is_shared: np.ndarray  # by pixel


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    return float(np.vdot(a, b) / np.sqrt(np.vdot(a, a) * np.vdot(b, b) + 1e-6))


def _with_tones_of(b: np.ndarray, a: np.ndarray, is_inside: np.ndarray) -> np.ndarray:
    """The picture a, after the rising cubic curve that brings most of its pixels to b's."""
    tones = (a - a[is_inside].mean()) / (a[is_inside].std() + 1e-6)
    step = 1 + is_inside.sum() // 2000
    terms, values = np.vander(tones[is_inside][::step], 4), b[is_inside][::step]
    weights = np.ones(len(values))
    for _ in range(5):
        curve = np.linalg.lstsq(terms * weights[:, None], values * weights)[0]
        weights = 1 / np.hypot(1, (terms @ curve - values) / NOISE) ** 2
    levels = np.linspace(tones.min(), tones.max(), 256)
    table = np.maximum.accumulate(np.polyval(curve, levels)).astype(np.float32)
    return table[((tones - levels[0]) * (255 / (np.ptp(levels) + 1e-6))).round().astype(int)]


def _is_watermark(picture: np.ndarray, changes: np.ndarray) -> bool:
    """Thin strokes, or a banner of one tone. Something that entered the scene is neither."""
    width = min(THICKEST_STROKE, len(picture) // 2)
    is_thick = ndimage.minimum_filter(changes > changes.max() / 3, width)
    return not is_thick.any() or picture[is_thick].std() < 1


def _likeness(a: np.ndarray, b: np.ndarray, is_inside: np.ndarray) -> Likeness | None:
    a = _with_tones_of(b, a, is_inside)
    contrasts = [ndimage.morphological_gradient(picture, 3) for picture in (a, b)]
    noise = np.clip(NOISE_SHARE * b[is_inside].std(), 1, NOISE)
    allowed = noise + SLACK * np.minimum(*contrasts)
    # Where nearly all of it agrees far better, as two printouts of a form do, less will show.
    usual = np.quantile((np.abs(b - a) / allowed)[is_inside], 0.98)
    share = np.clip(STANDS_OUT * usual, STRICTEST, 1)
    allowed, specks = allowed * share, SPECKS * share
    lighter, darker = is_inside & (b - a > allowed), is_inside & (a - b > allowed)
    fewer, more = sorted(changed.sum() / is_inside.sum() for changed in (lighter, darker))
    if fewer > specks or more > LARGEST_MARK:
        return None
    marked: Literal["neither", "first", "second"] = "neither"
    if more > specks:
        is_changed = lighter | darker
        is_near = ndimage.maximum_filter(is_changed, 3)
        marked = "first" if contrasts[0][is_near].sum() > contrasts[1][is_near].sum() else "second"
        if not _is_watermark(a if marked == "first" else b, np.abs(b - a) * is_changed):
            return None
        is_inside = is_inside & ~is_near
    similarity = _correlation(a[is_inside], b[is_inside]) if is_inside.any() else 0
    return Likeness(similarity, marked, is_inside) if similarity >= ALIKE else None


def likeness(first: np.ndarray, second: np.ndarray, is_inside: np.ndarray) -> Likeness | None:
    """Of two grey pictures, or None if they show different things."""
    is_inside = ndimage.minimum_filter(is_inside, 5)
    if is_inside.mean() < 0.2:
        return None
    first, second = (ndimage.gaussian_filter(picture, SMOOTHING) for picture in (first, second))
    found = _likeness(first, second, is_inside)
    if found and found.marked == "neither":
        return found
    # Tones that were clipped, or that only a watermark has, can be mapped only one way.
    if other := _likeness(second, first, is_inside):
        swapped = {"first": "second", "second": "first"}.get(other.marked, "neither")
        return other._replace(marked=swapped)  # type: ignore[arg-type]
    return found


def colours_agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Of two lists of RGB pixels. One product in two colours is not a copy, but a grey print is."""
    hues = [pixels - pixels.mean(axis=1, keepdims=True) for pixels in (first, second)]
    if min(hue.std(axis=0).max() for hue in hues) < GREY:
        return True
    return _correlation(*hues) >= ALIKE_IN_COLOUR


def corners(picture: np.ndarray, is_counted: np.ndarray | None = None) -> int:
    """How many there are, by Shi and Tomasi's measure. Any two discs or strokes can be aligned."""
    if is_counted is None:
        is_counted = np.pad(np.ones(np.subtract(picture.shape, 2), bool), 1)
    y, x = np.gradient(picture)
    xx, yy, xy = (ndimage.gaussian_filter(product, SMOOTHING) for product in (x * x, y * y, x * y))
    mean, half_gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    weaker = mean - half_gap
    is_clear = (weaker > (CORNER * picture[is_counted].std()) ** 2) & (weaker > mean / 4)
    return int((is_counted & is_clear & (weaker == ndimage.maximum_filter(weaker, 3))).sum())
