"""Class folders and arrays."""

import shutil
from pathlib import Path

import numpy as np

from forgetting.data.dataset import Examples
from forgetting.data.export import Changes
from forgetting.data.sources import folders
from forgetting.data.sources.arrays import split_keys


def copy(source: Path, target: Path) -> None:
    """No link, through which an edit would reach the original."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target)


def class_folders(root: Path, examples: Examples, changes: Changes, output: Path) -> None:
    names, files = examples.names, folders.walk(root)
    targets: dict[str, str | None] = {file: file for file in files}
    targets |= dict.fromkeys(names[index] for index in changes.dropped)
    taken = {file.casefold() for file in files}
    depth = folders.class_depth(root)
    for index, donor in changes.donors.items():
        parts = names[index].split("/")
        parts[depth] = names[donor].split("/")[depth]
        path = Path(*parts)
        while path.as_posix().casefold() in taken:  # classes often number their files alike
            path = path.with_stem(f"{path.stem}-{index}")
        taken.add(path.as_posix().casefold())
        targets[names[index]] = path.as_posix()
    for file, target in targets.items():
        if target:
            copy(root / file, output / target)


def arrays(content: dict[str, np.ndarray], changes: Changes, output: Path) -> None:
    """An array that is as long as one split, and as no other, loses the same rows."""
    splits = split_keys(list(content), [])
    labels = [content[y_key] for _, y_key in splits]
    sizes = [len(y) for y in labels]
    everything = np.concatenate(labels)
    everything[list(changes.donors)] = everything[list(changes.donors.values())]
    keep = ~np.isin(np.arange(len(everything)), changes.dropped)
    result, start = dict(content), 0
    for (x_key, y_key), size in zip(splits, sizes, strict=True):
        rows = slice(start, start := start + size)
        alike = [
            key for key in content if sizes.count(size) == 1 and content[key].shape[:1] == (size,)
        ]
        result |= {key: content[key][keep[rows]] for key in {x_key, *alike}}
        result[y_key] = everything[rows][keep[rows]]
    np.savez(output, allow_pickle=False, **result)
