"""Bad examples that are planted in real sets, beside CleanVision for images.

Every flag on one of the set's own examples counts as false, although some of those are bad too.
"""

import argparse
import collections
import string
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter
from planting import cleanvision, folder_for, our_table, rows_of, write

PER_KIND = 5
ISSUES = ["low_information", "dark", "light", "blurry", "odd_size", "odd_aspect_ratio"]


def blank(image, rng):
    noise = rng.normal(0, rng.choice([0, 1]), np.shape(image))
    return Image.fromarray(np.uint8((rng.choice([0, 128, 255]) + noise).clip(0, 255)))


def washed_out(image, rng):
    if rng.random() < 0.5:
        return ImageEnhance.Brightness(image).enhance(rng.uniform(3, 6))
    return Image.blend(image, Image.new(image.mode, image.size, "white"), rng.uniform(0.65, 0.9))


def blurry(image, rng):
    radius = max(1, min(image.size) * rng.uniform(0.006, 0.025))
    return image.filter(ImageFilter.GaussianBlur(radius))


def tiny(image, rng):
    scale = rng.uniform(0.05, 0.2)
    return image.resize([max(4, round(side * scale)) for side in image.size])


def odd_shape(image, rng):
    return image.resize((max(image.size), round(min(image.size) / rng.uniform(3, 6))))


def gibberish(text, rng):
    signs = string.ascii_lowercase + "    " if rng.random() < 0.5 else string.printable[:94]
    return "".join(rng.choice(list(signs), len(text)))


OF_IMAGES = {
    "blank": blank,
    "dark": lambda image, rng: ImageEnhance.Brightness(image).enhance(rng.uniform(0.08, 0.35)),
    "washed_out": washed_out,
    "blurry": blurry,
    "tiny": tiny,
    "odd_shape": odd_shape,
}
OF_TEXTS = {
    "empty": lambda text, rng: str(rng.choice(["...", "?", "-", "[deleted]", "N/A"])),
    "miscoded": lambda text, rng: f"“{text}”".encode().decode("cp1252", "ignore"),
    "gibberish": gibberish,
}


def plant(data, rng):
    """Examples are named NUMBER, and those that were spoiled NUMBER-KIND."""
    rows, kinds = rows_of(data), OF_IMAGES if data.is_dir() else OF_TEXTS
    examples = [(str(number), *row) for number, row in enumerate(rows)]
    for kind, number in zip([*kinds] * PER_KIND, 1 + rng.permutation(len(rows) - 1), strict=False):
        item, label = rows[number]
        if data.is_dir():
            item = Image.open(item)
            item = item if item.mode == "L" else item.convert("RGB")
        examples[number] = f"{number}-{kind}", kinds[kind](item, rng), label
    return write("quality", examples)


def ours(planted):
    return set(our_table(planted, "quality").query("flagged")["name"])


def peer(planted):
    issues = cleanvision(planted, ISSUES).issues
    is_flagged = issues[[f"is_{issue}_issue" for issue in ISSUES]].any(axis=1)
    return {Path(file).stem for file in issues.index[is_flagged]}


def report(who, flagged, kinds):
    found = collections.Counter(name.partition("-")[2] for name in flagged)
    false, planted = found.pop("", 0), PER_KIND * len(kinds)
    f1 = 2 * found.total() / (len(flagged) + planted)
    by_kind = ", ".join(f"{kind} {found[kind]}" for kind in kinds)
    print(f"  {who}: F1 {f1:.2f}; {found.total()} of {planted} ({by_kind}); {false} false")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=lambda path: Path(path).resolve(), nargs="+")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    for data in arguments.sets:
        print(data.stem, flush=True)
        with folder_for(data):
            planted = plant(data, np.random.default_rng(0))
            for find in [ours, peer] if data.is_dir() and not arguments.no_peers else [ours]:
                report(find.__name__, find(planted), OF_IMAGES if data.is_dir() else OF_TEXTS)
