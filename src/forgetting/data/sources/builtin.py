"""The datasets that are known by name."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from forgetting.config.specs import Data, Survey
from forgetting.core.digests import files_digest
from forgetting.core.errors import UserError
from forgetting.data.dataset import Prepared, save_examples, write_inputs
from forgetting.data.examples import Examples

SAMPLE = Path(__file__).parents[1] / "fashion_sample" / "arrays.npz"
FASHION_CLASSES = [
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
]


@dataclass(frozen=True)
class Builtin:
    survey: Survey
    loader: str = ""  # torchvision's class
    classes: list[str] | None = None
    checksum: str = ""  # torchvision checks CIFAR's files whenever it loads them, but not MNIST's


_GREY = Survey("image", (28, 28, 1), 60_000, 10_000, 10)
_CIFAR = Survey("image", (32, 32, 3), 50_000, 10_000, 10, mirrored=True)
BUILTIN = {
    "fashion_sample": Builtin(
        replace(_GREY, num_train=10_000, num_test=5_000), "", FASHION_CLASSES
    ),
    "mnist": Builtin(_GREY, "MNIST", list("0123456789"), "06b0d1f124c4e5fa"),
    "fashion_mnist": Builtin(_GREY, "FashionMNIST", FASHION_CLASSES, "ca3ab2a37f845e1b"),
    "cifar10": Builtin(_CIFAR, "CIFAR10"),
    "cifar100": Builtin(replace(_CIFAR, num_classes=100), "CIFAR100"),
}


def survey(source: str, options: dict[str, Any]) -> Survey:
    builtin = BUILTIN[source]
    content = builtin.loader or files_digest(SAMPLE.parent, [SAMPLE.name])
    return replace(
        builtin.survey,
        num_train=min(builtin.survey.num_train, options.get("max_train", np.inf)),
        num_test=min(builtin.survey.num_test, options.get("max_test", np.inf)),
        content=content,
        files=content,
    )


def _from_torchvision(builtin: Builtin, root: Path) -> tuple[list[np.ndarray], list[str]]:
    import torchvision

    loader = getattr(torchvision.datasets, builtin.loader)
    if builtin.checksum:
        place = root / builtin.loader / "raw"
        files = ", ".join(name for name, _ in loader.resources)
        remedy = f"Get {files} from {loader.mirrors[0]} and unzip them into {place}/."
    else:
        remedy = f"Get {loader.url} and put it in {root}/."
    try:
        parts = [loader(root, train=train, download=True) for train in (True, False)]
    except Exception as error:  # the network, the archive and the disk each fail in their own way
        raise UserError(f"Cannot download or read {builtin.loader}: {error}\n{remedy}") from error
    arrays = [np.asarray(array, np.uint8) for part in parts for array in (part.data, part.targets)]
    if builtin.checksum:
        found = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()
        if not found.startswith(builtin.checksum):
            raise UserError(f"The files in {place} are not the official ones. {remedy}")
    return arrays, builtin.classes or parts[0].classes


def prepare(builtin: Builtin, spec: Data, output: Prepared, data_root: Path) -> None:
    if builtin.loader:
        arrays, classes = _from_torchvision(builtin, data_root)
    else:
        with np.load(SAMPLE) as sample:
            arrays = [sample[key] for key in ("x_train", "y_train", "x_test", "y_test")]
        classes = FASHION_CLASSES
    sizes = spec.survey.num_train, spec.survey.num_test
    images = (
        x[:size].reshape(size, *spec.survey.shape)
        for x, size in zip(arrays[::2], sizes, strict=True)
    )
    write_inputs(output, sum(sizes), images)
    labels = np.concatenate([arrays[1][: sizes[0]], arrays[3][: sizes[1]]]).astype(np.int64)
    names = [
        f"{part}/{i}"
        for part, size in zip(("train", "test"), sizes, strict=True)
        for i in range(size)
    ]
    splits = {"train": sizes[0], "test": sizes[1]}
    save_examples(output.about, Examples("image", splits, labels, list(classes), names))
