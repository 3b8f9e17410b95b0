"""Prepared images, clips or texts → the properties by which their quality is judged.

A file is decoded once for all of them, and not again when other files change.
"""

import numpy as np
from PIL import Image

from forgetting.analysis.quality import pictures, sounds, texts
from forgetting.config.specs import Data
from forgetting.core import store
from forgetting.core.threads import each
from forgetting.data import earlier
from forgetting.data.dataset import File, Prepared, chunks, load_examples, load_inputs, write_inputs
from forgetting.data.examples import Examples
from forgetting.data.sources import audio, images
from forgetting.data.sources.own import files_of
from forgetting.steps.call import Call

SIDE = 224  # about as large as a network sees an image
SECONDS = 60  # of a clip
PROPERTIES = {
    "image": (*pictures.PROPERTIES, "width", "height"),
    "audio": (*sounds.PROPERTIES, "duration", "sample rate"),
    "text": texts.PROPERTIES,
}


def size_of(file: File) -> tuple[int, int]:
    with Image.open(file) as header:
        return header.size


def _of_image(file: File, levels: tuple[float, float] | None) -> list[float]:
    size = size_of(file)
    image = images.open_image(file, levels, SIDE).convert("RGB")
    if (scale := SIDE / np.sqrt(image.width * image.height)) < 1:
        smaller = [max(1, round(side * scale)) for side in image.size]
        image = image.resize(smaller, Image.Resampling.HAMMING)
    return [*pictures.properties(np.asarray(image, np.float32)[None])[0], *size]


def _of_files(source: Data, examples: Examples, output: Prepared, threads: int) -> np.ndarray:
    file = files_of(source, examples)

    def of_file(index: int) -> list[float]:
        if examples.kind == "image":
            return _of_image(file(index), source.survey.levels)
        samples, rate = audio.decode(file(index), SECONDS)
        return [*sounds.properties(samples, rate), audio.seconds(file(index)), rate]

    values = np.full((len(examples.labels), len(PROPERTIES[examples.kind])), np.nan)
    is_wanted = examples.usable
    if before := earlier.find(output, examples.fingerprints):
        values[before.rows >= 0] = before.inputs[before.rows[before.rows >= 0]]
        is_wanted &= before.rows < 0
    if is_wanted.any():
        values[is_wanted] = each(of_file, np.flatnonzero(is_wanted).tolist(), threads)
    return values


def _of_arrays(inputs: np.ndarray) -> np.ndarray:
    """Values that are not bytes are scaled by the whole set's range, so that dark stays dark."""
    sample = inputs[:: 1 + len(inputs) // 1000]
    low, high = (0, 255) if inputs.dtype == np.uint8 else np.nanquantile(sample, [0, 0.9999])
    channels = [0, 1, 2] if inputs.shape[-1] in (3, 4) else [inputs.shape[-1] // 2] * 3
    found = np.empty((len(inputs), len(PROPERTIES["image"])))
    found[:, -2:] = inputs.shape[2], inputs.shape[1]
    for rows in chunks(len(inputs), inputs[0].size, 1 << 18):
        pixels = (inputs[rows][..., channels].astype(np.float32) - low) * (255 / (high - low or 1))
        found[rows, :-2] = pictures.properties(np.nan_to_num(pixels).clip(0, 255))
    return found


def measure(call: Call[Data]) -> None:
    examples, output = load_examples(call.data), Prepared(*call.outputs)
    if examples.kind == "text":
        values = texts.properties(examples.items)
    elif examples.items:
        values = _of_files(call.spec, examples, output, call.machine.threads)
    else:
        values = _of_arrays(load_inputs(call.data))
    write_inputs(output, len(values), [values.astype(np.float32)])
    about = {"properties": PROPERTIES[examples.kind], "fingerprints": examples.fingerprints}
    store.save(output.about, about)
