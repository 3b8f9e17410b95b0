"""Images and clips in a form that a browser can show."""

import base64
import io
import os
import urllib.parse
from pathlib import Path

import numpy as np
from PIL import Image

from forgetting.config.specs import Data
from forgetting.core import home
from forgetting.data.dataset import Prepared, load_inputs
from forgetting.data.examples import Examples
from forgetting.data.sources import audio, images
from forgetting.data.sources.own import files_of

# An offline page holds about this many pixels, shared among its photos.
PIXELS = 40_000_000
SMALLEST_SIDE, LARGEST_SIDE = 96, 640
MAX_EMBEDDED = {"image": 20_000, "audio": 500}  # the rest are shown from their own files
CLIP_SECONDS, CLIP_RATE = 10, 16_000
Content = tuple[str, bytes]  # after its media type


def uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


class Media:
    def __init__(self, source: Data, data: Prepared, examples: Examples) -> None:
        self.survey, self.kind, self.inputs = source.survey, examples.kind, load_inputs(data)
        self.has_files, self.file = bool(examples.items), files_of(source, examples)

    def _picture(self, position: int, side: int) -> Content:
        if min(self.survey.side, side) > images.MAX_SIDE:
            image = images.open_image(self.file(position), self.survey.levels, side)
        else:
            image = Image.fromarray(images.viewable(self.inputs[position]))
        image = image.convert("RGB")
        image.thumbnail((side, side))
        kind = "jpeg" if max(self.survey.side, *image.size) > images.MAX_SIDE else "png"
        image.save(buffer := io.BytesIO(), kind)
        return f"image/{kind}", buffer.getvalue()

    def _clip(self, position: int) -> Content:
        import soundfile

        clip = audio.resampled(self.file(position), CLIP_RATE, CLIP_SECONDS)
        soundfile.write(buffer := io.BytesIO(), clip.clip(-1, 1), CLIP_RATE, format="MP3")
        return "audio/mpeg", buffer.getvalue()

    def preview(self, position: int, side: int = LARGEST_SIDE) -> Content:
        return self._picture(position, side) if self.kind == "image" else self._clip(position)

    def _link(self, position: int) -> dict[str, str]:
        if not self.has_files or not isinstance(file := self.file(position), Path):
            return {}
        path = os.fsencode(os.path.relpath(file.resolve(), home.results().resolve()))
        return dict.fromkeys(("original", "preview"), "./" + urllib.parse.quote(path))

    def embedded(self, listed: list[int], nearest: list[int]) -> dict[int, dict[str, str]]:
        """For an offline page. The `nearest` are shown small, so their files are not decoded."""
        side = int(np.clip(np.sqrt(PIXELS / max(1, len(listed))), SMALLEST_SIDE, LARGEST_SIDE))
        sides = dict.fromkeys(listed, side) | dict.fromkeys(nearest, images.MAX_SIDE)
        shown = {position: self._link(position) for position in sides}
        for number, (position, found) in enumerate(shown.items()):
            if number < MAX_EMBEDDED[self.kind] or not found:
                found["preview"] = uri(*self.preview(position, sides[position]))
        return shown
