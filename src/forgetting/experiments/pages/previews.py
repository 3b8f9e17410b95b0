"""Examples and figures in a form that an offline page can hold."""

import base64
import io
import itertools
import os
import urllib.parse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from forgetting.config.paths import RESULTS
from forgetting.config.specs import Data
from forgetting.data.dataset import BETWEEN_TEXTS, Examples, Prepared, load_inputs
from forgetting.data.sources import audio, images
from forgetting.data.sources.own import files_of

# A page holds about this many pixels, shared among its photos. Their own files give the full size.
PIXELS = 60_000_000
SIDES = (96, 640)
MAX_EMBEDDED = {"image": 20_000, "audio": 500}  # the rest are shown from their own files
CLIP_SECONDS, CLIP_RATE = 10, 16_000
MAX_CELLS = 100


def _uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def figure(path: Path) -> str:
    return _uri("image/png", path.read_bytes())


def _cell(column: str, values: dict[str, float]) -> str:
    """A table's cell, from the features that were made of it."""
    if values.get(f"{column} is blank"):
        return ""
    if column in values:
        return f"{values[column]:.7g}"
    if f"{column}: day" in values:
        return str(pd.Timestamp(float(values[f"{column}: day"]), unit="D").date())
    if f"{column}: 0" in values:
        return ", ".join(f"{value:.3g}" for value in [*values.values()][:3]) + ", …"
    prefix = f"{column} is "
    holding = (name for name, value in values.items() if value and name.startswith(prefix))
    return next(holding, "a rare value").removeprefix(prefix)


def _cells(row: np.ndarray, features: list[tuple[str, str]]) -> list[tuple[str, str]]:
    if not features:
        return [(str(place + 1), f"{value:.4g}") for place, value in enumerate(row[:MAX_CELLS])]
    by_column = itertools.groupby(zip(features, row, strict=True), lambda pair: pair[0][0])
    return [
        (column, _cell(column, {name: value for (_, name), value in parts}))
        for column, parts in itertools.islice(by_column, MAX_CELLS)
    ]


class Previews:
    def __init__(self, source: Data, data: Prepared, examples: Examples, count: int) -> None:
        self.survey, self.examples, self.inputs = source.survey, examples, load_inputs(data)
        self.file = files_of(source, examples)
        self.side = int(np.clip(np.sqrt(PIXELS / max(1, count)), *SIDES))
        self.embedded = 0

    def _picture(self, position: int) -> str:
        if self.survey.side > images.MAX_SIDE:
            image = images.open_image(self.file(position), self.survey.levels, self.side)
        else:
            image = Image.fromarray(images.viewable(self.inputs[position]))
        image = image.convert("RGB")
        image.thumbnail((self.side, self.side))
        kind = "jpeg" if max(image.size) > images.MAX_SIDE else "png"
        image.save(buffer := io.BytesIO(), kind)
        return _uri(f"image/{kind}", buffer.getvalue())

    def _clip(self, position: int) -> str:
        import soundfile

        clip = audio.resampled(self.file(position), CLIP_RATE, CLIP_SECONDS)
        soundfile.write(buffer := io.BytesIO(), clip.clip(-1, 1), CLIP_RATE, format="MP3")
        return _uri("audio/mpeg", buffer.getvalue())

    def of(self, position: int) -> dict[str, Any]:
        """`texts` and `cells`; or `image` or `audio`, with its own file as `original`."""
        kind, shown = self.survey.kind, {}
        if kind in ("text", "vector"):
            texts = self.examples.items[position].split(BETWEEN_TEXTS) if kind == "text" else []
            return {"texts": texts, "cells": _cells(self.inputs[position], self.examples.features)}
        if self.examples.items and isinstance(file := self.file(position), Path):
            path = os.fsencode(os.path.relpath(file.resolve(), RESULTS.resolve()))
            shown["original"] = shown[kind] = "./" + urllib.parse.quote(path)
        self.embedded += 1
        if self.embedded <= MAX_EMBEDDED[kind] or not shown:
            shown[kind] = self._picture(position) if kind == "image" else self._clip(position)
        return shown
