"""Bad examples, and properties that give a class away."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from conftest import build, files, scene
from PIL import Image, ImageFilter

import forgetting
from forgetting.analysis.quality.shortcuts import telling_stretches
from forgetting.analysis.quality.usual import out_of_range
from forgetting.auditing import measure
from forgetting.auditing.checks import shortcuts
from forgetting.auditing.evidence import Evidence

NO_GROUPS = {"columns": {"group": "none"}}
WORDS = "the a my cat dog bird sat ran slept on under near mat tree house today again quietly"


def flagged(dataset, **config):
    build({"dataset": dataset} | NO_GROUPS | config, "tables/quality.csv")
    rows = pd.read_csv("results/tables/quality.csv").query("flagged")
    return sorted(zip(rows["id"], rows["problem"], strict=True))


def shortcuts_of(dataset):
    plan = build({"dataset": dataset} | NO_GROUPS, "tables/quality.csv")
    return shortcuts.find(Evidence(files(plan.data), measures=files(plan.measures)))


def save_photos(images, suffixes=(".jpg", ".jpg")):
    for number, image in enumerate(images):
        (folder := Path("photos", str(label := 2 * number // len(images)))).mkdir(
            parents=True, exist_ok=True
        )
        image.save(folder / f"{number:03}{suffixes[label]}")


def darkened(image, factor=0.2):
    return image.point(lambda value: value * factor)


def sentences(count, length=8):
    rng = np.random.default_rng(length)
    return [
        " ".join(rng.choice(WORDS.split(), rng.integers(length, length + 5))) for _ in range(count)
    ]


def test_each_problem_of_a_photo_is_named_and_unchanged_files_are_not_measured_again(monkeypatch):
    spoil = {
        "blank": lambda image: Image.new("RGB", image.size, "grey"),
        "dark": darkened,
        "washed-out": lambda image: image.point(lambda value: 200 + value / 5),
        "blurry": lambda image: image.filter(ImageFilter.GaussianBlur(3)),
        "tiny": lambda image: image.resize((28, 21), Image.Resampling.NEAREST),
        "odd shape": lambda image: image.crop((0, 0, 200, 40)),
    }
    photos = [scene(seed) for seed in range(40)]
    photos[:6] = [change(image) for change, image in zip(spoil.values(), photos, strict=False)]
    save_photos(photos)
    assert flagged("photos") == list(enumerate(spoil))

    measured, of_image = [], measure._of_image
    monkeypatch.setattr(measure, "_of_image", lambda *given: measured.append(1) or of_image(*given))
    scene(1).save("photos/0/001.jpg")
    assert len(flagged("photos")) == 5 and len(measured) == 1


@pytest.mark.parametrize("scale", [1, 1 / 255])
def test_images_are_dark_only_beside_the_others_of_their_set(fashion, scale):
    x, y = fashion["x_train"][:300].copy(), fashion["y_train"][:300]
    np.savez("dim.npz", x=x // 6 * scale, y=y)
    x[7] //= 6
    np.savez("one.npz", x=x * scale, y=y)
    assert (7, "dark") in flagged("one.npz") and len(flagged("dim.npz")) <= 1


def test_silent_and_clipped_sound():
    rng, time = np.random.default_rng(0), np.arange(4000) / 8000
    for number in range(30):
        clip = np.sin(2000 * time * rng.uniform(1, 2)) * np.hanning(4000) * rng.uniform(0.2, 0.9)
        clip = {0: clip * 0, 1: clip / 300, 2: (clip * 20).clip(-1, 1)}.get(number, clip)
        (folder := Path("clips", str(number // 15))).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{number:02}.wav", clip, 8000)
    assert flagged("clips") == [(0, "silent"), (1, "silent"), (2, "clipped")]


def test_empty_and_garbled_texts():
    bad = ["", "?!", "[deleted]", "the cat’s mat".encode().decode("cp1252"), "xq9$kj@zv1w&pf^qjz~x"]
    texts = [*bad, "my cat sat quietly near the tree house again 🙂", *sentences(200)]
    pd.DataFrame({"text": texts, "label": np.arange(206) % 2}).to_csv("t.csv", index=False)
    assert flagged("t.csv") == list(enumerate(["empty"] * 3 + ["garbled"] * 2))


def test_a_cell_far_out_of_range_names_its_column_and_a_long_tail_is_no_fault():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 1000),
            "income": rng.lognormal(10, 1.2, 1000),
            "gains": rng.lognormal(5, 1, 1000) * (rng.random(1000) < 0.1),
            "town": rng.choice(["a", "b", "rare"], 1000, p=[0.6, 0.397, 0.003]),
            "label": np.arange(1000) % 2,
        },
        index=np.arange(1000) + 5000,
    )
    table.loc[[5003, 5004], "age"] = 420, -999
    table.loc[5004, "income"] = 1e12
    found = forgetting.audit(table)
    rows = found.quality.query("flagged")
    assert sorted(zip(rows.index, rows["problem"], strict=True)) == [
        (5003, "out of range: age"),
        (5004, "out of range: age"),
        (5004, "out of range: income"),
    ]
    assert "Examples of low quality: 2; out of range: age (2)" in repr(found)
    assert "out of range: income is 1e+12; out of range: age is -999" in found.report.read_text()
    assert len(found.corrected(rows.assign(decision="remove"))) == 998


def test_a_darkened_class_is_a_shortcut_and_not_a_heap_of_dark_images():
    x = np.stack([scene(seed, (16, 16)) for seed in range(150)])
    np.savez("fair.npz", x=x, y=(y := np.arange(150) % 5))
    assert shortcuts_of("fair.npz").counts == {"shortcuts": []}
    x[y == 3] //= 3
    np.savez("d.npz", x=x, y=y)
    training = {"model": "linear", "epochs": 2}
    build({"dataset": "d.npz", "seeds": [1], "training": training}, "summary.json")
    summary = json.loads(Path("results/summary.json").read_text())
    assert summary["shortcuts"] == [
        {"property": "brightness", "label": "3", "balanced_accuracy": 100}
    ]
    assert summary["low_quality"] == 0 and "alone tells the class '3'" in str(summary["notes"])


def test_file_type_size_and_length_are_shortcuts():
    def named(dataset):
        return [sentence.headline for sentence in shortcuts_of(dataset).sentences]

    photos = [scene(seed, (24, 24)) for seed in range(60)]
    save_photos(photos, (".png", ".bmp"))
    assert "the file type alone" in named("photos")[0]
    Path("photos").rename("earlier")
    save_photos(photos[:30] + [photo.crop((0, 0, 20, 24)) for photo in photos[30:]])
    assert (
        "width alone tells the class '0'. It is at least 24 pixels for 100%" in named("photos")[0]
    )
    texts = {"text": sentences(40, 4) + sentences(40, 12), "label": np.arange(80) // 40}
    pd.DataFrame(texts).to_csv("t.csv", index=False)
    assert len(found := named("t.csv")) == 1 and "the text length alone" in found[0]


def test_small_classes_have_no_shortcut_by_chance():
    values = np.random.default_rng(0).random(6000)
    assert telling_stretches(values, np.arange(6000) % 1500) == []


@pytest.mark.parametrize(("code", "count"), [(-999, 3), (-999, 150), (9999, 150), (-1, 5)])
def test_a_code_for_unknown_is_out_of_range_however_common(code, count):
    ages = np.random.default_rng(0).integers(18, 90, 1000).astype(np.float32)
    assert (out_of_range(ages) <= 1).all() and (out_of_range(ages - 22) <= 1).all()
    ages[:count] = code
    assert np.flatnonzero(out_of_range(ages) > 1).tolist() == list(range(count))
