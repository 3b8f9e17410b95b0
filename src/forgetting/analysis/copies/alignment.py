"""Laying one picture over another that it may be a crop, mirror or rotation of.

A picture spans −1 to 1 both ways, whatever its size. A `warp` is the 3 × 3 affine matrix that takes
the copy's (x, y, 1) to the original's. A search among fixed warps gives a start, and the inverse
compositional form of Lucas and Kanade's method (Baker and Matthews, 2004) refines it.
"""

import functools
import itertools

import numpy as np
from PIL import Image
from scipy.sparse import csr_array

SKETCH, SAMPLES = 24, 12  # the sides of the original and of the copy in the search
INNER = 0.85  # of the copy. A rotation leaves its corners empty.
CROPS = (1, 0.9, 0.8, 0.7, 0.6, 0.5)  # of each side
TILTS = (4, 8, 12, 16, 21, 27, 34, 41)  # degrees
STEPS, SETTLED = 8, 0.05  # at most, and in pixels
_QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
TURNS = np.array(
    [np.linalg.matrix_power(_QUARTER_TURN, n) * [x, 1, 1] for x in (1, -1) for n in range(4)], float
)


@functools.cache
def grid(side: int) -> np.ndarray:
    """The (x, y, 1) of each pixel's centre, as columns."""
    y, x = (np.indices((side, side), np.float32).reshape(2, -1) + 0.5) * 2 / side - 1
    return np.stack([x, y, np.ones_like(x)])


def shrunk(picture: Image.Image, side: int) -> np.ndarray:
    return np.asarray(picture.resize((side, side), Image.Resampling.BILINEAR), np.float32)


def spans(warp: np.ndarray) -> np.ndarray:
    """How much of the original's width and height the copy would take up if it were upright."""
    return np.linalg.norm(warp[:2, :2], axis=1)


def _as_fine(original: Image.Image, warp: np.ndarray, side: int) -> Image.Image:
    """With pixels as large as the copy's."""
    size = np.ceil(side / spans(warp).clip(0.25, 4)).astype(int)
    return original.resize(size.tolist(), Image.Resampling.BILINEAR)


def warped(original: Image.Image, warp: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The original as the copy would show it, and where it has anything to show."""
    return _sampled(_as_fine(original, warp, side), warp, side)


def _sampled(original: Image.Image, warp: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    size = np.array(original.size)
    to_pixels = np.array([[1, 0, 1], [0, 1, 1]]) * size[:, None] / 2
    from_pixels = np.array([[2 / side, 0, -1], [0, 2 / side, -1], [0, 0, 1]])
    pixels = original.transform(
        (side, side),
        Image.Transform.AFFINE,
        (to_pixels @ warp @ from_pixels).ravel().tolist(),
        Image.Resampling.BICUBIC,
    )
    # The outermost pixels of either are mixed with whatever lay around the picture.
    x, y = np.abs(warp[:2].astype(np.float32) @ grid(side)).reshape(2, side, side)
    is_inside = (x < 1 - 2 / size[0]) & (y < 1 - 2 / size[1])
    is_inside[[0, -1]] = is_inside[:, [0, -1]] = False
    return np.asarray(pixels, np.float32), is_inside


def _starts() -> np.ndarray:
    """Crops, and rotations of a tall, square or wide picture with and without new corners."""
    windows = [
        (share, middle)
        for share in CROPS
        for middle in np.linspace(share - 1, 1 - share, 1 + round(20 * (1 - share)))
    ]
    found = [
        np.array([[width, 0, x], [0, height, y], [0, 0, 1]])
        for (width, x), (height, y) in itertools.product(windows, repeat=2)
    ]
    angles = np.radians([*TILTS, *np.negative(TILTS)])
    for angle, aspect in itertools.product(angles, (0.45, 0.7, 1, 1.4, 2.2)):
        cos, sin = np.cos(angle), np.sin(angle)
        tilt = np.array([[cos, -sin / aspect, 0], [sin * aspect, cos, 0], [0, 0, 1]])
        around = np.diag([*np.abs(tilt[:2]).sum(axis=1), 1])
        found += [tilt, tilt @ np.diag([0.8, 0.8, 1]), np.linalg.inv(around) @ tilt]
    return np.array(found)


def _sampler(warps: np.ndarray) -> csr_array:
    """Takes a sketch to the samples of every warp in turn, by bilinear interpolation."""
    places = warps[:, :2] @ (grid(SAMPLES) * [[INNER], [INNER], [1]])
    x, y = (((places + 1) * SKETCH - 1) / 2).clip(0, SKETCH - 1.001).swapaxes(0, 1).reshape(2, -1)
    corners = x.astype(int) + SKETCH * y.astype(int) + np.array([[0], [1], [SKETCH], [SKETCH + 1]])
    x, y = x % 1, y % 1
    weights = np.array([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y], np.float32)
    rows = np.tile(np.arange(len(x)), 4)
    return csr_array((weights.ravel(), (rows, corners.ravel())), (len(x), SKETCH**2))


@functools.cache
def _search() -> tuple[np.ndarray, csr_array, csr_array]:
    starts = _starts()
    return starts, _sampler(starts), _sampler(TURNS)


def _views(sampler: csr_array, sketch: np.ndarray) -> np.ndarray:
    """Their products are correlations."""
    views = (sampler @ sketch.ravel()).reshape(-1, SAMPLES**2)
    views -= views.mean(axis=1, keepdims=True)
    return views / np.sqrt(np.einsum("ij,ij->i", views, views) + 1e-6)[:, None]


def sketch(picture: Image.Image) -> np.ndarray:
    return shrunk(picture.resize((SAMPLES + 4,) * 2, Image.Resampling.BILINEAR), SKETCH)


def best_starts(original: np.ndarray, copies: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """For each copy's sketch, the best of the fixed warps, with the correlation that it gives."""
    starts, windows, turns = _search()
    turned = np.concatenate([_views(turns, copy) for copy in copies])
    fits = (turned @ _views(windows, original).T).reshape(len(copies), -1)
    best = (np.divmod(index, len(starts)) for index in fits.argmax(axis=1))
    return [
        (float(fit), starts[start] @ TURNS[turn].T)
        for fit, (turn, start) in zip(fits.max(axis=1), best, strict=True)
    ]


def refined(
    original: Image.Image, copy: Image.Image, warp: np.ndarray, side: int
) -> tuple[float, np.ndarray]:
    """The correlation that is reached, and the warp. Pixels that do not fit count for less."""
    original, target = _as_fine(original, warp, side), shrunk(copy, side)
    slopes = np.stack([slope.ravel() * (side / 2) for slope in np.gradient(target)[::-1]])
    effects = (slopes[:, None] * grid(side)).reshape(6, -1)
    target, fit = target.ravel(), 0.0
    weights = np.ones_like(target)
    for _ in range(STEPS):
        pixels, is_inside = (part.ravel() for part in _sampled(original, warp, side))
        if is_inside.mean() < 0.3:
            return 0, warp
        weights *= is_inside
        weights /= weights.sum() + 1e-12
        a, b = pixels - pixels @ weights, target - target @ weights
        spread_a, spread_b = (np.sqrt(values**2 @ weights + 1e-6) for values in (a, b))
        fit = float((a * b) @ weights / (spread_a * spread_b))
        errors = a * (spread_b / spread_a) - b
        weights = is_inside / (1 + errors**2 / (4 * errors**2 @ weights + 1e-6))
        weighted = effects * weights
        step = np.linalg.lstsq(weighted @ effects.T, weighted @ errors)[0].reshape(2, 3)
        if np.abs(step).max() > 0.5:
            return 0, warp
        warp = warp @ np.linalg.inv(np.eye(3) + np.vstack([step, [0, 0, 0]]))
        if np.abs(step).max() * side / 2 < SETTLED:
            break
    # An image that was not moved can then be compared without being resampled.
    is_unmoved = np.abs(warp - warp.round()).max() * side / 2 < 2 * SETTLED
    return fit, warp.round() if is_unmoved else warp
