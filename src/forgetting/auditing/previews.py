"""Examples and figures in a form that an offline page can hold."""

import base64
import functools
import io
import os
import urllib.parse
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from forgetting.config.specs import Data
from forgetting.core import home
from forgetting.data.dataset import Prepared, load_inputs
from forgetting.data.examples import BETWEEN_TEXTS, Examples
from forgetting.data.sources import audio, images
from forgetting.data.sources.own import files_of
from forgetting.data.sources.survey import base_folder
from forgetting.data.sources.table.column import plain
from forgetting.data.sources.table.sheets import read_sheet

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


class Previews:
    def __init__(self, source: Data, data: Prepared, examples: Examples, count: int) -> None:
        self.survey, self.examples, self.inputs = source.survey, examples, load_inputs(data)
        self.file = files_of(source, examples)
        self.side = int(np.clip(np.sqrt(PIXELS / max(1, count)), *SIDES))
        self.embedded = 0
        base = base_folder(source.source)
        self.sheet = functools.cache(lambda file: read_sheet(base / file, source.options, []))

    def _cells(self, position: int) -> list[tuple[str, str]]:
        """A row as its file has it. A file of plain numbers need not be read again for that."""
        features = self.examples.features
        if all(column == name for column, name in features):
            values = self.inputs[position, :MAX_CELLS]
            names = [name for name, _ in features] or map(str, range(1, len(values) + 1))
            return [(name, f"{value:.7g}") for name, value in zip(names, values, strict=False)]
        assert self.examples.table
        file, number = self.examples.table.place(position)
        sheet, used = self.sheet(file), {plain(column) for column, _ in features}
        row = int(np.searchsorted(sheet.rows, number))
        cells = ((c.name, c.cells[row].as_py()) for c in sheet.columns if plain(c.name) in used)
        return [(name, "" if cell is None else str(cell)[:200]) for name, cell in cells][:MAX_CELLS]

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
            return {"texts": texts, "cells": self._cells(position)}
        if self.examples.items and isinstance(file := self.file(position), Path):
            path = os.fsencode(os.path.relpath(file.resolve(), home.results().resolve()))
            shown["original"] = shown[kind] = "./" + urllib.parse.quote(path)
        self.embedded += 1
        if self.embedded <= MAX_EMBEDDED[kind] or not shown:
            shown[kind] = self._picture(position) if kind == "image" else self._clip(position)
        return shown
