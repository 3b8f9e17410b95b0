"""Copies that are planted in real sets, beside peers that each get their own best input.

CleanVision gets the image files, SemHash the texts, and cleanlab's Datalab our encoder's vectors.
"""

import argparse
import collections
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageEnhance, ImageFont
from planting import cleanvision, datalab, folder_for, our_table, quiet, rows_of, write

PER_KIND = 12


def resized(image, rng):
    scale, quality = [(0.5, 90), (1, 30), (0.75, 60), (1.5, 75)][rng.integers(4)]
    image = image.resize([round(side * scale) for side in image.size])
    image.info["quality"] = quality
    return image


def cropped(image, rng):
    size = rng.uniform(0.6, 0.95, 2) * image.size
    corner = rng.random(2) * (image.size - size)
    return image.crop([*corner.round(), *(corner + size).round()])


def tilted(image, rng):
    angle = rng.uniform(3, 20) * rng.choice([-1, 1])
    return image.rotate(angle, Image.Resampling.BICUBIC, expand=rng.random() < 0.5)


def watermarked(image, rng):
    """A line of text, half or wholly opaque, anywhere."""
    layer = Image.new("RGBA", image.size)
    font = ImageFont.load_default(max(6, min(image.size) * rng.uniform(0.06, 0.12)))
    shade = 255 * int(np.mean(image) < 170)
    ink = (shade, shade, shade, int(rng.choice([128, 255])))
    place = rng.uniform((0.3, 0.1), (0.7, 0.9)) * image.size
    ImageDraw.Draw(layer).text(tuple(place), "© stock photo", ink, font, anchor="mm")
    return Image.alpha_composite(image.convert("RGBA"), layer).convert(image.mode)


def mistyped(text, rng):
    place = rng.integers(len(text))
    return text[:place] + text[place + 1 :]


OF_IMAGES = {
    "resized": resized,
    "brightened": lambda image, rng: ImageEnhance.Brightness(image).enhance(rng.uniform(0.7, 1.2)),
    "cropped": cropped,
    "mirrored": lambda image, rng: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "turned": lambda image, rng: image.rotate(90 * rng.integers(1, 4), expand=True),
    "tilted": tilted,
    "watermarked": watermarked,
}
OF_TEXTS = {
    "recased": lambda text, rng: text.upper() if rng.random() < 0.5 else text.title(),
    "punctuated": lambda text, rng: f"{text.rstrip('.?!')}!!",
    "cut": lambda text, rng: text[: round(len(text) * rng.uniform(0.9, 0.99))],
    "mistyped": mistyped,
}


def plant(data, rng):
    """Examples are named NUMBER, and their copies NUMBER-KIND."""
    rows, kinds = rows_of(data), OF_IMAGES if data.is_dir() else OF_TEXTS
    examples = [(str(number), *row) for number, row in enumerate(rows)]
    for kind, number in zip([*kinds] * PER_KIND, rng.permutation(len(rows)), strict=False):
        item, label = rows[number]
        if data.is_dir():
            item = Image.open(item)
            item = item if item.mode == "L" else item.convert("RGB")
        examples.append((f"{number}-{kind}", kinds[kind](item, rng), label))
    return write("copies", examples)


def ours(planted):
    return [set(names) for _, names in our_table(planted, "duplicates").groupby("group")["name"]]


def by_datalab(planted):
    names, issues = datalab(planted, "near_duplicate")
    sets = enumerate(issues["near_duplicate_sets"])
    return {frozenset(names[i] for i in [own, *others]) for own, others in sets if len(others)}


def by_cleanvision(planted):
    lab = cleanvision(planted, issues := ["exact_duplicates", "near_duplicates"])
    sets = [files for issue in issues for files in lab.info[issue]["sets"]]
    return {frozenset(Path(file).stem for file in files) for files in sets}


def by_semhash(planted):
    from semhash import SemHash
    from sentence_transformers import SentenceTransformer

    records = pd.read_csv(planted, dtype=str)[["name", "text"]].to_dict("records")
    with quiet():
        model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
        found = SemHash.from_records(records, ["text"], model=model).self_deduplicate()
    return [
        {kept.record["name"], *(record["name"] for record, _ in kept.duplicates)}
        for kept in found.selected_with_duplicates
        if kept.duplicates
    ]


def report(who, groups, kinds):
    """The groups that join two of the set's own examples are listed, to be looked at."""
    copies = {n for group in groups for n in group if "-" in n and n.split("-")[0] in group}
    found = collections.Counter(name.split("-")[1] for name in copies)
    others = [sorted(group) for group in groups if len({n.split("-")[0] for n in group}) > 1]
    by_kind = ", ".join(f"{kind} {found[kind]}" for kind in kinds)
    print(f"  {who}: {found.total()} of {PER_KIND * len(kinds)} copies ({by_kind})")
    print(f"    {len(others)} of {len(groups)} groups were not planted: {others[:20]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=lambda path: Path(path).resolve(), nargs="+")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    for data in arguments.sets:
        print(data.stem, flush=True)
        with folder_for(data):
            planted = plant(data, np.random.default_rng(0))
            peers = [by_datalab, by_cleanvision if data.is_dir() else by_semhash]
            for find in [ours] if arguments.no_peers else [ours, *peers]:
                report(find.__name__, find(planted), OF_IMAGES if data.is_dir() else OF_TEXTS)
