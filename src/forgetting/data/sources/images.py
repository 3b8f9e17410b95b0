"""Image files of any size and mode → arrays of one shape."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from forgetting.core.digests import with_progress

MAX_SIDE = 64
MIN_PHOTO_SIDE = 32
_DEEP_MODES = ("I", "I;16", "I;16L", "I;16B", "I;16N", "F")
_GREY_MODES = ("1", "L", "LA", *_DEEP_MODES)
_WHITES = (1, 255, 1023, 4095, 16383, 65535)  # sensors seldom fill 16 bits
_BACKDROP = (128, 128, 128, 255)  # shows both black and white drawings that are on transparency


def describe(files: Sequence[Path], size: int | None) -> dict[str, Any]:
    """The shape to give these images, from their headers."""
    sizes, grey, brightest = [], True, 0.0
    for file in with_progress(files, "Measuring"):
        try:
            with Image.open(file) as image:
                sizes.append(image.size)
                grey &= image.mode in _GREY_MODES
                if image.mode in _DEEP_MODES:
                    brightest = max(brightest, float(np.nanmax(np.asarray(image))))
        except Exception:  # decoding reports it, with all the others
            continue
    sizes = sizes or [(MAX_SIDE, MAX_SIDE)]
    side = int(statistics.median(min(pair) for pair in sizes))
    width = height = size or min(MAX_SIDE, side)
    if not size and len(set(sizes)) == 1 and max(sizes[0]) <= MAX_SIDE:
        width, height = sizes[0]
    return {
        "shape": (height, width, 1 if grey else 3),
        "side": side,
        "photos": not grey and side >= MIN_PHOTO_SIDE,
        "white": next((white for white in _WHITES if brightest <= white), brightest),
    }


def open_image(file: Path, white: float, at_least: int) -> Image.Image:
    """Upright, opaque and 8 bits deep. A large JPEG is decoded at a fraction of its size."""
    with Image.open(file) as opened:
        opened.draft(None, (at_least, at_least))
        image = ImageOps.exif_transpose(opened)
    if image.mode in _DEEP_MODES:
        levels = np.nan_to_num(np.asarray(image, np.float32)) * (255 / white)
        return Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(
            Image.new("RGBA", image.size, _BACKDROP), image.convert("RGBA")
        )
    return image


def decode(file: Path, shape: tuple[int, ...], white: float) -> np.ndarray:
    height, width, channels = shape
    image = open_image(file, white, 2 * max(height, width)).convert("L" if channels == 1 else "RGB")
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC)).reshape(shape)


def viewable(inputs: np.ndarray) -> np.ndarray:
    """Prepared images as 8-bit RGB."""
    if inputs.dtype != np.uint8 and inputs.size:
        inputs = ((inputs - inputs.min()) * (255 / (np.ptp(inputs) or 1))).astype(np.uint8)
    middle = inputs.shape[-1] // 2
    return inputs[..., [0, 1, 2] if inputs.shape[-1] in (3, 4) else [middle] * 3]
