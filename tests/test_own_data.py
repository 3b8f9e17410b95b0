"""The user's data, as it really comes."""

import re
from pathlib import Path

import imagecodecs
import numpy as np
import pandas as pd
import pytest
from conftest import build, files, prepared, read, save, study_of
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from forgetting.config.settings import validate
from forgetting.config.specs import Holdout
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.data.dataset import load_examples
from forgetting.data.examples import stratified_holdout
from forgetting.data.sources import images, listing
from forgetting.experiments.plan import Plan


def test_class_folders_with_clutter_and_splits():
    names = ["train/ねこ/a b.PNG", "train/ねこ/deep/er/c.JPG", "train/10/x.bmp", "val/10/y.png"]
    for index, file in enumerate(names):
        save(f"d/unzipped/{file}", 50 * index, size=(20 + index, 30))
    for clutter in [
        "unzipped/train/.DS_Store",
        "__MACOSX/train/._a.png",
        "unzipped/train/10/Thumbs.db",
        "README.txt",
    ]:
        Path("d", clutter).parent.mkdir(parents=True, exist_ok=True)
        Path("d", clutter).write_text("x")
    examples, inputs, labels = prepared("d")
    assert labels == ["10", "ねこ", "ねこ", "10"] and examples.splits["train"] == 3
    assert examples.names[1] == "unzipped/train/ねこ/a b.PNG" and "README.txt" in examples.notes[0]
    assert inputs.shape == (4, 21, 21, 3) and inputs.mean(axis=(1, 2, 3)).tolist() == [
        100,
        0,
        50,
        150,
    ]


def test_every_mode_gives_the_same_pixels():
    for mode, suffix in [
        ("L", "png"),
        ("RGBA", "png"),
        ("P", "gif"),
        ("CMYK", "tif"),
        ("LA", "png"),
    ]:
        save(f"d/a/{mode}.{suffix}", 102, mode=mode)
    Path("d/b").mkdir()
    Image.fromarray(np.full((12, 12), 102 * 257, np.uint16)).save("d/b/deep.png")
    assert np.unique(prepared("d")[1]).tolist() == [102]


def test_exif_rotation_and_transparency():
    upright = np.zeros((8, 8), np.uint8)
    upright[0, :3] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save("turned.png", exif=exif)
    assert (images.decode(Path("turned.png"), (8, 8, 1), None)[..., 0] == upright).all()
    Image.fromarray(np.dstack([0 * upright] * 3 + [upright])).save("ink.png")
    assert len(np.unique(images.decode(Path("ink.png"), (8, 8, 1), None))) == 2


def test_nested_folders_come_in_the_order_of_image_folder():
    import torchvision

    for index, name in enumerate(
        ["a/2021/jan", "a/2021 copy", "a/2021-extra", "a/2021", "a", "a b", "b"]
    ):
        save(f"d/{name}/{index}.png")
    expected = [
        path.removeprefix("d/") for path, _ in torchvision.datasets.ImageFolder("d").samples
    ]
    assert prepared("d")[0].names == expected


@pytest.mark.parametrize("suffix", ["avif", "jp2", "tga", "pcx"])
def test_a_list_may_name_any_format_that_pillow_opens(suffix):
    for index in range(4):
        save(f"{index}.{suffix}", 60 * index)
    Path("t.csv").write_text("path,label\n" + "".join(f"{i}.{suffix},{i % 2}\n" for i in range(4)))
    assert prepared("t.csv")[1].mean(axis=(1, 2, 3)) == pytest.approx([0, 60, 120, 180], abs=2)


@pytest.mark.parametrize(
    ("suffix", "kind", "channels", "values"),
    [
        ("tif", np.int32, (), [-1000, -600, 0]),
        ("tif", np.int16, (), [-1000, -600, 0]),
        ("tif", np.float32, (), [0, 0.004, 0.01]),
        ("png", np.uint16, (3,), [0, 409, 1023]),
        ("tif", np.uint16, (3,), [0, 1638, 4095]),
    ],
)
def test_signed_and_deep_pixels_keep_their_range(suffix, kind, channels, values):
    for name, value in zip("abc", values, strict=True):
        Path("d", name).mkdir(parents=True)
        imagecodecs.imwrite(f"d/{name}/0.{suffix}", np.full((12, 12, *channels), value, kind))
    assert prepared("d")[1].mean(axis=(1, 2, 3)).tolist() == [0, 102, 255]


def test_further_pages_and_a_few_broken_files_are_named():
    for index in range(40):
        save(f"d/{index % 2}/{index:02}.png", index)
    save("d/1/pages.tif", save_all=True, append_images=[Image.new("RGB", (12, 12))])
    Path("d/0/02.png").write_text("not an image")
    examples, inputs, _ = prepared("d")
    assert "several pages or frames, of which the first is used: 1." in examples.notes[0]
    assert "0/02.png" in examples.notes[1] and np.flatnonzero(examples.labels < 0).tolist() == [1]
    assert inputs[2].mean() == 4 and examples.names[2] == "0/04.png"


def test_all_problems_come_in_one_error():
    for name in "abcd":
        save(f"{name}.png")
    Path("b.png").write_bytes(Path("b.png").read_bytes()[:45])
    Path("t.csv").write_text("file,label\na.png,x\nb.png,y\nc.png,\nmissing.png,x\nd.png,y\n")
    with pytest.raises(UserError) as error:
        prepared("t.csv")
    assert re.search(
        r"3 of 5 .*no label \(1\): t.csv, row 4.*damaged.*row 3.*no such file.*row 5",
        str(error.value),
        re.S,
    )
    assert not list(Path("results").rglob("*.npy"))


def test_any_change_to_a_nested_file_renames_the_data_and_going_back_restores_it():
    def name():
        return Plan(validate({"dataset": "d"})).data.path

    save("d/a/1.png")
    save("d/b/x/y/1.png", 1)
    first = name()
    save("d/b/x/y/1.png", 2)
    edited = name()
    save("d/b/x/y/2.png")
    assert len({first, edited, name()}) == 3
    Path("d/b/x/y/2.png").unlink()
    save("d/b/x/y/1.png", 1)
    assert name() == first


@pytest.mark.parametrize(
    "keys",
    [
        ("x_train", "y_train", "x_test", "y_test"),
        ("train_images", "train_labels", "val_images", "val_labels"),
    ],
)
def test_keras_and_medmnist_arrays(fashion, keys):
    x, y = fashion["x_train"][:90], fashion["y_train"][:90, None] * 3
    np.savez("d.npz", **dict(zip(keys, (x[:70], y[:70], x[70:], y[70:]), strict=True)))
    examples, inputs, labels = prepared("d.npz")
    assert (inputs[..., 0] == x).all() and labels == y.ravel().astype(str).tolist()
    assert examples.splits["train"] == 70


def test_past_the_limit_is_refused_while_planning(monkeypatch):
    monkeypatch.setattr(listing, "MAX_EXAMPLES", 2)
    for name in ("a/1", "a/2", "b/1"):
        save(f"d/{name}.png")
    with pytest.raises(UserError, match="which is the limit"):
        study_of(dataset="d")


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 60)), min_size=2, max_size=80),
    st.integers(0, 9),
)
def test_holding_out_keeps_duplicates_together_and_every_class_in_training(pairs, seed):
    labels, groups = np.array(pairs).T
    held = stratified_holdout(labels, groups, Holdout(50, seed))
    assert not set(groups[held]) & set(groups[~held]) and set(labels[~held]) == set(labels)


def test_held_out_examples_are_audited_but_reach_no_accuracy(fashion):
    x, y = fashion["x_train"][:400].copy(), fashion["y_train"][:400].copy()
    x[300:], y[300:] = x[:100], y[:100]
    y[200:202] = 10  # a class of two
    np.savez("d.npz", x=x, y=y)
    config = {"dataset": "d.npz", "seeds": [1], "training": {"model": "linear", "epochs": 4}}
    config["removal"] = {"percentages": [50], "strategies": ["auto"]}
    tables = [f"tables/{name}.csv" for name in ("removal_runs", "label_issues", "examples")]
    plan = build(config, *tables, "subsets/auto-50.csv")
    assert len(pd.read_csv("results/subsets/auto-50.csv")) == 200
    held = load_examples(files(plan.data)).split(plan.holdout)[1]
    assert np.bincount(y[held], minlength=11) == pytest.approx(np.bincount(y) / 5, abs=1.5)
    assert {i % 300 for i in held}.isdisjoint(i % 300 for i in set(range(400)) - set(held))
    assert set(store.read_pickle(plan.scoring[0].path)["ids"]) == set(range(400)) - set(held)
    trained_on = read(plan.pruned("auto", 50)[0])["ids"]
    assert set(trained_on).isdisjoint(held) and 10 in y[trained_on]
    assert pd.read_csv("results/tables/label_issues.csv")["suspicion"].count() == 400
    assert not len(store.read_pickle(plan.observed[0].path)["test_accuracy"])


def test_a_failed_download_says_where_to_put_the_files(monkeypatch):
    import torchvision

    def offline(self):
        raise OSError("no network")

    for loader, place in [
        ("MNIST", "data/MNIST/raw/"),
        ("CIFAR100", "cifar-100-python.tar.gz and put it in data/"),
    ]:
        monkeypatch.setattr(getattr(torchvision.datasets, loader), "download", offline)
        with pytest.raises(UserError, match=place):
            prepared(loader.lower())
