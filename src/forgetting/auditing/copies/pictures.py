"""Copies of images: resized, recompressed, retouched, cropped, mirrored, rotated or watermarked."""

import functools
from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy.fft import dctn

from forgetting.analysis import neighbours
from forgetting.analysis.copies import alignment, differences
from forgetting.analysis.copies.groups import Match, distinct_pairs
from forgetting.analysis.nearest import Neighbours, nearest, unit
from forgetting.core.threads import blocks, each
from forgetting.data.sources import images

FINEST = 256  # the side at which a pair is last compared
SMALLEST = 8  # the side under which only exact copies can be told
FREQUENCIES = 8  # each way
PROMISING = 0.85  # the correlation that a start needs
STAGES = {16: 0.9, 32: 0.93}  # sides, and the correlation that a pair must reach at each
CLOSE = 0.5  # of the distance to the last neighbour
CORNERS, SHARED_CORNERS = 10, 4  # in a picture, and in the part that its copy shows
UNMOVED = 0.03  # of half the side
TRIED = 2  # of each image's candidates, besides its nearest neighbour
IMAGES_PER_TASK = 64

Start = tuple[float, np.ndarray, int, int]  # the correlation, the warp, and from and to which image
Opened = tuple[Image.Image, int]  # an image, perhaps reduced, and the pixels in its file


def _signatures(sketches: np.ndarray) -> np.ndarray:
    """The strengths of the low frequencies. Mirroring and quarter turns do not change these."""
    strengths = np.abs(dctn(sketches, axes=(1, 2), norm="ortho")[:, :FREQUENCIES, :FREQUENCIES])
    strengths *= np.hypot(*np.indices(strengths.shape[1:]))
    rows, columns = np.triu_indices(FREQUENCIES)
    a, b = strengths[:, rows, columns], strengths[:, columns, rows]
    return unit(np.hstack([a + b, np.abs(a - b)]))


def _is_plain(whole: Image.Image, pixels: np.ndarray, found: differences.Likeness) -> bool:
    """Whether the two share too little to show that they are one picture."""
    needed = SHARED_CORNERS if found.marked == "neither" else CORNERS
    in_all = differences.corners(alignment.shrunk(whole, min(FINEST // 4, *whole.size)))
    return in_all < CORNERS or differences.corners(pixels, found.is_shared) < needed


class Pictures:
    """Pairs are aligned as thumbnails. Only those that fit are opened at a larger size."""

    def __init__(
        self,
        inputs: np.ndarray,
        ids: np.ndarray,
        open_large: Callable[[int], Opened] | None,
        threads: int,
    ) -> None:
        self.inputs, self.ids, self.threads = inputs, ids, threads
        self.open_large, self.large = open_large, functools.lru_cache(64)(self._large)
        self.sketches = np.stack([alignment.sketch(self._small(i)) for i in range(len(ids))])
        self.signatures = np.vstack([_signatures(some) for some in blocks(self.sketches, 4096)])
        self.turned = nearest(self.signatures, threads)

    def _prepared(self, index: int) -> Image.Image:
        return Image.fromarray(images.viewable(self.inputs[self.ids[index]]))

    def _small(self, index: int) -> Image.Image:
        return self._prepared(index).convert("F")

    def _large(self, index: int) -> Opened:
        if not self.open_large:
            return self._small(index), 0
        image, pixels = self.open_large(int(self.ids[index]))
        size = [min(side, 2 * FINEST) for side in image.size]  # which is enough for any crop
        return image.convert("F").resize(size, Image.Resampling.BILINEAR), pixels

    def _starts(self, index: int, others: list[int]) -> list[Start]:
        found = alignment.best_starts(self.sketches[index], self.sketches[others])
        return [(*start, index, other) for start, other in zip(found, others, strict=True)]

    def _verify(self, start: Start) -> Match | None:
        _, warp, whole, part = start
        small = self._small(whole), self._small(part)
        if min(small[0].size) < SMALLEST:
            return None
        for side, needed in STAGES.items():
            fit, warp = alignment.refined(*small, warp, side)
            if fit < needed:
                return None
        (original, original_pixels), (copy, copy_pixels) = self.large(whole), self.large(part)
        finest = int(min(FINEST, *copy.size, *(alignment.spans(warp) * original.size)))
        finest = max(finest, min(STAGES))
        # Most second pictures already differ at a size that costs little.
        sides = [side for side in (FINEST // 4, FINEST // 2) if side < 0.8 * finest] + [finest]
        for side in sides:
            if side < FINEST:
                warp = alignment.refined(original, copy, warp, side)[1]
            pixels, is_inside = alignment.warped(original, warp, side)
            found = differences.likeness(pixels, alignment.shrunk(copy, side), is_inside)
            if not found:
                return None
            is_plain = side == sides[0] and _is_plain(small[0], pixels, found)
            if is_plain and not (found.marked == "neither" and self._are_twins(whole, part, warp)):
                return None
        if not found or not self._colours_agree(whole, part, warp, found.is_shared):
            return None
        is_window = abs(np.linalg.det(warp)) < 0.95
        is_part_worse = is_window or (copy_pixels, whole) < (original_pixels, part)
        if found.marked != "neither":
            is_part_worse = found.marked == "second"
        better, worse = (whole, part) if is_part_worse else (part, whole)
        return Match(better, worse, found.similarity, found.marked != "neither")

    def _are_twins(self, whole: int, part: int, warp: np.ndarray) -> bool:
        """For pictures as plain as a digit, which fit each other by chance if they may be moved."""
        distance = np.linalg.norm(self.signatures[whole] - self.signatures[part])
        usual = self.turned.distances[[whole, part]].max(axis=1, initial=0).min()
        return distance <= neighbours.CLOSE * usual and np.abs(warp - warp.round()).max() < UNMOVED

    def _colours_agree(
        self, whole: int, part: int, warp: np.ndarray, is_shared: np.ndarray
    ) -> bool:
        side = min(STAGES)
        first = [alignment.warped(band, warp, side)[0] for band in self._prepared(whole).split()]
        second = [alignment.shrunk(band, side) for band in self._prepared(part).split()]
        is_kept = alignment.shrunk(Image.fromarray(np.float32(is_shared)), side) > 0.9
        pixels = [np.dstack(bands)[is_kept] for bands in (first, second)]
        return not is_kept.any() or differences.colours_agree(*pixels)

    def compare(self, first: int, second: int) -> Match | None:
        starts = self._starts(first, [second]) + self._starts(second, [first])
        best = max(starts, key=lambda start: start[0])
        return self._verify(best) if best[0] >= PROMISING else None

    def _best_starts(self, pairs: np.ndarray) -> dict[tuple[int, int], Start]:
        """Of the promising pairs. Either image may be a part of the other."""
        others: dict[int, list[int]] = {}
        for first, second in distinct_pairs(pairs):
            others.setdefault(first, []).append(second)
            others.setdefault(second, []).append(first)

        def promising(indices: np.ndarray) -> list[Start]:
            starts = (self._starts(index, others[index]) for index in indices.tolist())
            return [start for some in starts for start in some if start[0] >= PROMISING]

        found = each(
            promising, blocks(np.array(sorted(others), int), IMAGES_PER_TASK), self.threads
        )
        ascending = sorted((start for some in found for start in some), key=lambda s: s[0])
        return {(min(start[2:]), max(start[2:])): start for start in ascending}

    def matches(self, found: Neighbours, is_thorough: bool) -> list[Match]:
        """Unless it `is_thorough`, only pairs that are unusually close are candidates."""
        if is_thorough:
            near = np.hstack([found.positions, self.turned.positions[:, :1]])
            pairs = np.stack([np.arange(len(near)).repeat(near.shape[1]), near.ravel()])
        else:
            pairs = np.hstack(
                [neighbours.close_pairs(near, CLOSE) for near in (found, self.turned)]
            )
        starts = self._best_starts(pairs)
        tries, chosen = np.zeros(len(self.ids), int), []
        for (a, b), start in sorted(starts.items(), key=lambda item: -item[1][0]):
            is_nearest = found.positions[a, 0] == b or found.positions[b, 0] == a
            if is_nearest or min(tries[a], tries[b]) < TRIED:
                chosen.append(start)
            tries[[a, b]] += 1
        chosen.sort(key=lambda start: start[2:])  # so that an opened image serves several pairs
        return [match for match in each(self._verify, chosen, self.threads) if match]
