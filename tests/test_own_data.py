"""The user's data, as it really comes."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import build, files, read, study_of
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from forgetting.config.settings import validate
from forgetting.config.specs import Holdout
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.data.dataset import load_examples, load_inputs, stratified_holdout
from forgetting.data.sources import images, listing
from forgetting.experiments.plan import Plan
from forgetting.workflow.commands import make_here


def prepared(source, **config):
    study = study_of(dataset=str(source), **config)
    make_here(study, [study.plan.data])
    examples, inputs = load_examples(data := files(study.plan.data)), load_inputs(data)
    return examples, inputs, [examples.classes[label] for label in examples.labels]


def save(path, value=0, size=(12, 12), mode="RGB", **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", size, value).convert(mode).save(path, **options)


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
    assert labels == ["10", "ねこ", "ねこ", "10"] and examples.num_train == 3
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
    assert (images.decode(Path("turned.png"), (8, 8, 1), 255)[..., 0] == upright).all()
    Image.fromarray(np.dstack([0 * upright] * 3 + [upright])).save("ink.png")
    assert len(np.unique(images.decode(Path("ink.png"), (8, 8, 1), 255))) == 2


def test_all_problems_come_in_one_error():
    for name in "abcd":
        save(f"{name}.png")
    Path("b.png").write_bytes(Path("b.png").read_bytes()[:45])
    Path("t.csv").write_text("file,label\na.png,x\nb.png,y\nc.png,\nmissing.png,x\nd.png,y\n")
    with pytest.raises(UserError) as error:
        prepared("t.csv")
    assert re.search(
        r"3 problems.*row 4: no label.*b\.png: cannot.*missing\.png: cannot", str(error.value), re.S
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


CLEAN = "id,width,height,label\n1,1.5,20,7\n2,2.25,1300,30\n3,-0.5,40,7\n4,4,50,30\n"
VARIANTS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title and blank rows": "Measurements, 2026\n,,,\n\n" + CLEAN.replace("3,-", ",,,\n3,-"),
    "spaces and case": CLEAN.replace(",", " , ").replace("label", "Label"),
    "float labels": CLEAN.replace(",7\n", ",7.0\n", 1),
    "pandas index": CLEAN.replace("id,", ","),
    "another id": CLEAN.replace("id,", "Sample ID,"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("variant", [*VARIANTS, "xlsx", "jsonl"])
def test_variants_of_a_table_give_the_same_result(variant):
    path = Path(f"t.{variant}" if variant in ("xlsx", "jsonl") else "t.csv")
    Path("t.csv").write_bytes(VARIANTS.get(variant, CLEAN).encode())
    if variant == "xlsx":
        pd.read_csv("t.csv").to_excel(path, index=False, startrow=2, startcol=1)
    if variant == "jsonl":
        pd.read_csv("t.csv").to_json(path, orient="records", lines=True)
    examples, inputs, labels = prepared(path)
    assert inputs.tolist() == [[1.5, 20], [2.25, 1300], [-0.5, 40], [4, 50]]
    assert labels == ["7", "30", "7", "30"] and examples.names == list("1234")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("label", "kind"), "Which column is the label"),
        (CLEAN.replace("height", "class"), "Which column is the label: class, label"),
        (CLEAN.replace("1300", '"1,300"'), "row 3: is the comma in '1,300'"),
        (CLEAN.replace("1300", ""), "row 3: '' in the column 'height'"),
        (CLEAN.replace("40,7", "40,NA"), "row 4: no label"),
        (CLEAN.replace("50,30", "50,30,9"), "row 5: a cell lies in a column with no name"),
        (CLEAN.replace("1300", '"1300'), "quote left open"),
        (CLEAN.partition("\n")[2], "must name the columns"),
        ("a,b,label\n1,2,Cat\n1,3,cat\n2,2,dog\n", "differ only in case"),
        ("1,2,3,cat\n4,5,6,dog\n7,8,9,cat\n", "must name the columns"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_ambiguous_table_names_the_cause(content, message):
    Path("t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(UserError, match=message):
        prepared("t.csv")


def test_windows_paths_and_named_columns():
    save("set/img/a.png", 10)
    save("set/img/b.png", 20)
    Path("set/t.csv").write_text(
        "where;coarse;fine\nimg\\a.png;x;NA\nC:\\Users\\me\\set\\img\\b.png;x;EU\n"
    )
    _, inputs, labels = prepared("set/t.csv", columns={"label": "Fine"})
    assert inputs[:, 0, 0, 0].tolist() == [10, 20] and labels == ["NA", "EU"]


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
    assert examples.num_train == 70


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
    plan = build(
        config, "tables/removal_runs.csv", "tables/label_issues.csv", "subsets/auto-50.csv"
    )
    subset = pd.read_csv("results/subsets/auto-50.csv")
    held = subset["id"][subset["held_out"]].to_numpy()
    assert np.bincount(y[held], minlength=11) == pytest.approx(np.bincount(y) / 5, abs=1.5)
    assert {i % 300 for i in held}.isdisjoint(i % 300 for i in set(range(400)) - set(held))
    assert set(store.read_pickle(plan.scoring[0].path)["ids"]) == set(range(400)) - set(held)
    trained_on = read(plan.pruned("auto", 50)[0])["ids"]
    assert sorted(trained_on) == subset["id"][~subset["held_out"]].tolist() and 10 in y[trained_on]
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
