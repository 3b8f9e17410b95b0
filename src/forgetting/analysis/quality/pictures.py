"""Properties of images."""

import numpy as np

PROPERTIES = ("brightness", "highlights", "contrast", "colourfulness", "sharpness")
EXTREME = 0.002  # of the pixels, which is less than the ink on a nearly empty page
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def _halved(grey: np.ndarray) -> np.ndarray:
    rows = grey[:, :-1:2] + grey[:, 1::2]
    return (rows[:, :, :-1:2] + rows[:, :, 1::2]) / 4


def _edges(grey: np.ndarray) -> np.ndarray:
    """The fourth-power mean of the Laplacian, so that a sharp subject on a soft ground counts."""
    around = grey[:, :-2, 1:-1] + grey[:, 2:, 1:-1] + grey[:, 1:-1, :-2] + grey[:, 1:-1, 2:]
    squares = np.square(4 * grey[:, 1:-1, 1:-1] - around)
    return (np.square(squares).sum(axis=(1, 2)) / max(1, squares[0].size)) ** 0.25


def properties(images: np.ndarray) -> np.ndarray:
    """A row of PROPERTIES for each of (count, height, width, 3) images, with values up to 255."""
    grey = images @ LUMA
    half = _halved(grey) if min(grey.shape[1:]) >= 8 else grey
    tones = np.sort(half.reshape(len(grey), -1))
    skipped = int(EXTREME * tones.shape[1])
    shadows, highlights = tones[:, skipped], tones[:, -1 - skipped]
    colourfulness = np.abs(images[:, ::4, ::4] - grey[:, ::4, ::4, None]).mean(axis=(1, 2, 3))
    # Fine edges over coarse ones, which does not depend on the contrast.
    sharpness = (_edges(grey) + 0.01) / (_edges(_halved(half)) + 0.01)
    return np.column_stack(
        [tones.mean(axis=1), highlights, highlights - shadows, colourfulness.round(2), sharpness]
    )
