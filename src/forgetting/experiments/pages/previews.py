"""Examples and figures in a form that an offline page can hold."""

import base64
import io
from pathlib import Path

import numpy as np
from PIL import Image

from forgetting.config.specs import Data
from forgetting.data.dataset import BETWEEN_TEXTS, Examples, Prepared, load_inputs
from forgetting.data.sources import audio, images
from forgetting.data.sources.own import files_of

THUMBNAIL = 144
CLIP_SECONDS, CLIP_RATE = 10, 16_000
TEXT_LENGTH = 1000
FEATURES = 16


def _uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def figure(path: Path) -> str:
    return _uri("image/png", path.read_bytes())


def _row(values: np.ndarray, features: list[tuple[str, str]]) -> str:
    if not features:
        shown = [f"{value:.4g}" for value in values[: FEATURES + 1]]
    else:  # a feature such as "port is North" is shown only where it holds
        shown = [
            name if name.startswith(f"{column} is ") else f"{name} = {value:.6g}"
            for (column, name), value in zip(features, values, strict=True)
            if value or not name.startswith(f"{column} is ")
        ]
    return ", ".join(shown[:FEATURES] + ["…"] * (len(shown) > FEATURES))


def previews(
    source: Data, data: Prepared, examples: Examples, ids: list[int]
) -> list[dict[str, str]]:
    """For each id, one of `image`, `audio` and `text`."""
    inputs, survey, file = load_inputs(data), source.survey, files_of(source, examples)

    def preview(index: int) -> dict[str, str]:
        buffer = io.BytesIO()
        if survey.kind == "text":
            text = examples.items[index].replace(BETWEEN_TEXTS, "\n\n")
            return {"text": text[:TEXT_LENGTH] + "…" * (len(text) > TEXT_LENGTH)}
        if survey.kind == "vector":
            return {"text": _row(inputs[index], examples.features)}
        if survey.kind == "audio":
            import soundfile

            clip = audio.resampled(file(index), CLIP_RATE, CLIP_SECONDS)
            soundfile.write(buffer, clip.clip(-1, 1), CLIP_RATE, format="MP3")
            return {"audio": _uri("audio/mpeg", buffer.getvalue())}
        if survey.side > images.MAX_SIDE:
            image = images.open_image(file(index), survey.levels, THUMBNAIL).convert("RGB")
        else:
            image = Image.fromarray(images.viewable(inputs[index]))
        image.thumbnail((THUMBNAIL, THUMBNAIL))
        kind = "jpeg" if max(image.size) > images.MAX_SIDE else "png"
        image.save(buffer, kind)
        return {"image": _uri(f"image/{kind}", buffer.getvalue())}

    return [preview(index) for index in ids]
