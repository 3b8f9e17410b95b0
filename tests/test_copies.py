"""What is a copy, and what only looks like one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import build, scene
from PIL import Image, ImageDraw, ImageEnhance

from forgetting.analysis.copies.groups import Match, around_originals


def duplicates(dataset, **config):
    build({"dataset": dataset, "columns": {"group": "none"}} | config, "tables/duplicates.csv")
    return pd.read_csv("results/tables/duplicates.csv")


def groups(dataset, by="id", **config):
    return [rows[by].tolist() for _, rows in duplicates(dataset, **config).groupby("group")]


def written_on(image, text="© stock photo", place=(40, 60)):
    image = image.copy()
    ImageDraw.Draw(image).text(place, text, "white", font_size=16)
    return image


def copy_groups_of(images, vectors=None):
    """The groups among these, by their numbers, when saved as files."""
    for number, image in enumerate(images):
        Path(f"photos/{number * 2 // len(images)}").mkdir(parents=True, exist_ok=True)
        image.save(f"photos/{number * 2 // len(images)}/{number:03}.jpg", quality=80)
    if vectors is None:
        return groups("photos", encoder="none")
    np.save("vectors.npy", vectors)
    return groups("photos", embeddings="vectors.npy")


def test_edited_copies_are_found_among_the_vectors_neighbours_and_the_original_comes_first():
    edits = [
        lambda image: image.resize((100, 75)),
        lambda image: image.crop((50, 10, 190, 110)),
        lambda image: image.crop((10, 20, 150, 140)).transpose(Image.Transpose.FLIP_LEFT_RIGHT),
        lambda image: image.resize((160, 120)).rotate(90, expand=True),
        lambda image: image.rotate(13, Image.Resampling.BICUBIC).crop((20, 15, 180, 135)),
        lambda image: ImageEnhance.Brightness(image.resize((120, 90))).enhance(0.6).convert("L"),
        written_on,
    ]
    originals = [scene(seed) for seed in range(30)]
    copies = [edit(image) for edit, image in zip(edits, originals, strict=False)]
    vectors = np.random.default_rng(0).normal(size=(30, 32))
    # The last ones are other pictures that the encoder takes for the same.
    vectors[-7:] = vectors[:7]
    found = copy_groups_of(copies + originals, np.vstack([vectors[:7], vectors]))
    assert sorted(found) == [[number + 7, number] for number in range(7)]


def test_a_second_picture_of_the_same_scene_is_no_copy():
    def with_ball(x):
        ImageDraw.Draw(frame := scene(0)).ellipse((x, 60, x + 14, 74), "white", "black", 3)
        return frame

    recoloured = Image.merge("RGB", scene(1).split()[::-1])
    others = [scene(seed) for seed in range(1, 12)]
    assert copy_groups_of([*map(with_ball, (40, 46, 120)), recoloured, *others]) == []


def test_plain_shapes_are_no_crops_of_each_other():
    def disc(x, y, radius):
        ImageDraw.Draw(image := Image.new("RGB", (96, 96), "navy")).circle((x, y), radius, "white")
        return image

    discs = [disc(x, y, radius) for x in (40, 52) for y in (36, 46) for radius in (14, 19, 25, 32)]
    assert copy_groups_of([*discs, discs[2].resize((80, 80))]) == [[2, 16]]


def test_forms_that_were_filled_in_are_not_all_copies_of_the_blank_one():
    filled = [written_on(scene(0), name) for name in ("Ada Lovelace", "Boole", "Curie", "Dirac")]
    found = copy_groups_of([scene(0), *filled, *(scene(seed) for seed in range(1, 12))])
    assert sum(map(len, found)) <= 2


def test_different_pages_of_text_are_no_copies():
    rng = np.random.default_rng(0)

    def page(lines):
        pen = ImageDraw.Draw(image := Image.new("L", (425, 550), 255))
        pen.text((30, 20), "LETTER", 0, font_size=16)
        for line in range(lines):
            pen.text((30, 55 + 11 * line), "".join(rng.choice(list("etaoinshrd  "), 80)), 0)
        return image

    pages = [page(lines) for lines in [3, 4, 12, 30] * 5]
    forms = [pages[2].copy() for _ in range(4)]  # which differ in one number
    for form in forms:
        ImageDraw.Draw(form).text((200, 400), f"No. {rng.integers(10_000, 99_999)}", 0)
    found = copy_groups_of([*pages[3:], pages[6].resize((340, 440)), *forms])
    assert found == [[3, 17]]


def test_the_two_ends_of_a_fade_are_no_copies():
    first, last, *others = (np.asarray(scene(seed, (28, 28)).convert("L")) for seed in range(200))
    fade = [first * (1 - share) + last * share for share in np.linspace(0, 1, 30)]
    np.savez("fade.npz", x=np.uint8([*fade, *others]), y=np.arange(228) % 2)
    found = groups("fade.npz")
    assert found and all(abs(member - group[0]) <= 6 for group in found for member in group)


def test_every_member_is_a_copy_of_its_groups_original():
    def compare(a, b):
        return Match(a, b, 0.99) if abs(a - b) <= 2 else None

    originals, similarity = around_originals(21, [compare(n, n + 1) for n in range(19)], compare)
    assert (
        np.abs(originals - np.arange(21)).max() == 2 and (originals[originals] == originals).all()
    )
    assert np.isnan(similarity[20]) and not np.isnan(similarity[:19]).any()


def test_drifting_embeddings_form_no_chain_in_any_format():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 40)).astype("f4"), np.arange(200) % 2
    x[:8] = x[0] + np.arange(8)[:, None] * rng.normal(0, 0.15, 40)
    np.savez("v.npz", x=x, y=y)
    pd.DataFrame({"id": np.arange(200) + 7, "vector": list(x), "label": y}).to_parquet("v.parquet")
    found = groups("v.npz")
    assert len(found) > 1 and all(abs(member - g[0]) <= 2 for g in found for member in g)
    assert groups("v.parquet") == found


def customers(count):
    rng = np.random.default_rng(0)
    plan = rng.choice(12, count, p=(shares := 0.6 ** np.arange(12)) / shares.sum())
    table = pd.DataFrame({"customer_id": [f"C{number:04}" for number in range(count)]})
    table = table.assign(plan=[f"plan {n}" for n in plan], price=9.5 + 5 * plan, quota=2**plan)
    return table.assign(
        region=rng.choice(list("NESW"), count),
        age=rng.integers(18, 80, count),
        label=rng.integers(0, 2, count),
    )


@pytest.mark.parametrize("left_out", [[], ["age"], ["age", "region"]])
def test_customers_with_the_same_plan_are_copies_only_with_the_same_id(left_out):
    table = customers(600).drop(columns=left_out)
    pd.concat([table, table[:2]]).to_csv("t.csv", index=False)
    assert sorted(groups("t.csv")) == [[0, 600], [1, 601]]


def test_rows_that_agree_in_rare_values_are_copies_under_another_id():
    rng = np.random.default_rng(1)
    table = customers(600).assign(**{name: rng.random(600) for name in ("spent", "calls", "data")})
    pd.concat([table, table[:3].assign(customer_id=list("XYZ"))]).to_csv("t.csv", index=False)
    assert groups("t.csv") == [[0, 600], [1, 601], [2, 602]]


@pytest.mark.parametrize("has_test_split", [True, False])
def test_leaks_and_conflicts_are_marked_as_they_are_counted(has_test_split):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 40)), np.arange(200) % 2
    x[160:] = x[:40] + rng.normal(0, 0.01, (40, 40))
    y[160] = 1
    splits = {"x_train": x[:180], "y_train": y[:180], "x_test": x[180:], "y_test": y[180:]}
    np.savez("d.npz", **(splits if has_test_split else {"x": x, "y": y}))
    build({"dataset": "d.npz", "seeds": [1], "columns": {"group": "none"}}, "report.html")
    table = pd.read_csv("results/tables/duplicates.csv")
    summary = json.loads(Path("results/summary.json").read_text())
    assert table["id"][table["conflict"]].tolist() == [0, 160]
    assert table["leak"].sum() == summary["leaked"] > 0
    assert not has_test_split or table["leak"].equals(table["split"] == "test")


@pytest.mark.parametrize("shape", [(1, 9, 1), (2, 2, 3), (9, 40, 5)])
@pytest.mark.parametrize("distinct", [2, 30])
def test_images_of_any_shape_and_sets_with_few_distinct_ones(shape, distinct):
    x = np.random.default_rng(0).normal(size=(distinct, *shape)).astype("f4")
    np.savez("d.npz", x=x[np.arange(60) % distinct], y=np.arange(60) // 30)
    assert len(duplicates("d.npz")) == 60
    build({"dataset": "d.npz", "columns": {"group": "none"}}, "tables/quality.csv")
    assert np.isfinite(pd.read_csv("results/tables/quality.csv")["score"].astype(float)).all()
