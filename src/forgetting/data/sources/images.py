"""Image files of any size and mode → arrays of one shape."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFile, ImageOps

from forgetting.config.specs import Survey
from forgetting.core.digests import with_progress
from forgetting.data.dataset import File

MAX_SIDE = 64
MIN_PHOTO_SIDE = 32
_DEEP_MODES = ("I", "I;16", "I;16L", "I;16B", "I;16N", "F")
_GREY_MODES = ("1", "L", "LA", *_DEEP_MODES)
_WHITES = (1, 255, 1023, 4095, 16383, 65535)  # sensors seldom fill 16 bits
_BACKDROP = (128, 128, 128, 255)  # shows both black and white drawings that are on transparency


def _deep_pixels(image: ImageFile.ImageFile, file: File) -> np.ndarray | None:
    """Of an image with more than 8 bits a value. Pillow keeps only the top 8 of deep colour."""
    if image.mode in _DEEP_MODES:
        return np.asarray(image)
    if image.format not in ("PNG", "TIFF") or not any(";16" in str(t[3]) for t in image.tile):
        return None
    import imagecodecs

    content = file.read_bytes() if isinstance(file, Path) else file.getvalue()
    pixels = (imagecodecs.png_decode if image.format == "PNG" else imagecodecs.tiff_decode)(content)
    if pixels.shape[:2] != image.size[::-1]:  # a TIFF file may store a plane per colour
        pixels = np.moveaxis(pixels, 0, -1)
    return pixels[..., :3] if pixels.shape[-1] > 2 else pixels[..., 0]


def _range(darkest: float, brightest: float) -> tuple[float, float]:
    """Black and white. A usual depth is kept if the values fill it, to match 8-bit images."""
    white = next((white for white in _WHITES if brightest <= white), np.inf)
    if darkest >= 0 and brightest > white / 4:
        return 0, white
    return (darkest, brightest) if brightest > darkest else (0, 255)


def describe(files: Sequence[File], size: int | None, notes: list[str]) -> dict[str, Any]:
    """The shape and range to give these images, mostly from their headers."""
    sizes, extremes, grey, with_pages = [], [], True, 0
    for file in with_progress(files, "Measuring"):
        try:
            with Image.open(file) as image:
                sizes.append(image.size)
                grey &= image.mode in _GREY_MODES
                with_pages += image.format != "MPO" and getattr(image, "is_animated", False)
                if (pixels := _deep_pixels(image, file)) is not None:
                    finite = pixels[np.isfinite(pixels)]
                    extremes += [float(finite.min()), float(finite.max())]
        except Exception:  # decoding reports it, with all the others
            continue
    if with_pages:
        notes.append(
            f"Images with several pages or frames, of which the first is used: {with_pages:,}."
        )
    sizes = sizes or [(MAX_SIDE, MAX_SIDE)]
    side = int(statistics.median(min(pair) for pair in sizes))
    width = height = size or min(MAX_SIDE, side)
    if not size and len(set(sizes)) == 1 and max(sizes[0]) <= MAX_SIDE:
        width, height = sizes[0]
    return {
        "shape": (height, width, 1 if grey else 3),
        "side": side,
        "photos": not grey and side >= MIN_PHOTO_SIDE,
        "levels": _range(min(extremes), max(extremes)) if extremes else None,
    }


def is_small(found: Survey) -> bool:
    """Whether the images came as thumbnails."""
    return (found.side or found.shape[0]) <= MAX_SIDE


def open_image(file: File, levels: tuple[float, float] | None, at_least: int) -> Image.Image:
    """Upright, opaque and 8 bits deep. A large JPEG is decoded at a fraction of its size."""
    with Image.open(file) as opened:
        opened.draft(None, (at_least, at_least))
        if levels and (pixels := _deep_pixels(opened, file)) is not None:
            black, white = levels
            scaled = (pixels.astype(np.float32) - black) * (255 / (white - black))
            image = Image.fromarray(np.nan_to_num(scaled).round().clip(0, 255).astype(np.uint8))
            image.getexif().update(opened.getexif())
            return ImageOps.exif_transpose(image)
        image = ImageOps.exif_transpose(opened)
    if image.has_transparency_data:
        image = Image.alpha_composite(
            Image.new("RGBA", image.size, _BACKDROP), image.convert("RGBA")
        )
    return image


def decode(file: File, shape: tuple[int, ...], levels: tuple[float, float] | None) -> np.ndarray:
    height, width, channels = shape
    image = open_image(file, levels, 2 * max(height, width)).convert(
        "L" if channels == 1 else "RGB"
    )
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC)).reshape(shape)


def viewable(inputs: np.ndarray) -> np.ndarray:
    """Prepared images as 8-bit RGB."""
    if inputs.dtype != np.uint8 and inputs.size:
        inputs = ((inputs - inputs.min()) * (255 / (np.ptp(inputs) or 1))).astype(np.uint8)
    middle = inputs.shape[-1] // 2
    return inputs[..., [0, 1, 2] if inputs.shape[-1] in (3, 4) else [middle] * 3]
