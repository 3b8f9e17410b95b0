"""An export holds everything that it was given, but for what the review changed."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import build, prepared, save
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.worksheet.table import Table

from forgetting.core.errors import UserError
from forgetting.data.export.cell_references import Deletion

CLEANED = Path("results/datasets/cleaned")
CLASSES = ["cat", "dog", 'a "café"; bird']
TABLE = pd.DataFrame(
    {
        "id": [f"{i:03}x" for i in range(45)],
        "a": np.random.default_rng(0).normal(size=45).round(3),
        "remark": ["a; b\nc", "é", "", "", "é"] * 9,
        "split": ["train", "test", "train", "val", "train"] * 9,
        "code": [7, 8, 9] * 15,  # a copy of the label
        "label": CLASSES * 15,
    }
)
IGNORED = {"columns": {"ignore": ["remark"]}}


def export(source, decisions=(), **config):
    """`decisions` map examples' positions to their new labels, or to None for removal."""
    examples, _, labels = prepared(source, **config)
    rows, first_test = [], examples.splits["train"]
    for index, new in dict(decisions).items():
        split, number = ("train", index) if index < first_test else ("test", index - first_test)
        rows.append((number, labels[index], new, split, "relabel" if new else "remove"))
    columns = ["id", "label", "corrected_label", "split", "decision"]
    pd.DataFrame(rows, columns=columns).to_csv("review.csv", index=False)
    build({"dataset": str(source), "corrections": "review.csv"} | config, "datasets/cleaned")


def contents(folder):
    paths = Path(folder).rglob("*")
    return {p.relative_to(folder).as_posix(): p.is_file() and p.read_bytes() for p in paths}


def files(folder):
    return {name: content for name, content in contents(folder).items() if content is not False}


def reviews(count, classes):
    """An empty one, and then seeded ones of any size."""
    rng = np.random.default_rng(0)
    yield {}
    yield {0: None, 1: None, count - 1: None}
    for size in (3, count // 2):
        chosen = rng.choice(count, size, replace=False).tolist()
        yield {index: [None, *classes][rng.integers(len(classes) + 1)] for index in chosen}


def write_json(**options):
    return lambda table, path: table.to_json(path, **options)


def from_json(**options):
    return lambda path: pd.read_json(path, precise_float=True, **options)


def write_arrow(new, string):
    def write(table, path):
        table = pa.Table.from_pandas(table)
        schema = pa.schema(
            f.with_type(string) if "string" in str(f.type) else f for f in table.schema
        )
        with new(path, schema) as file:
            file.write_table(table.cast(schema), max_chunksize=20)

    return write


def from_text(**options):
    return lambda path: pd.read_csv(path, keep_default_na=False, **options)


FORMATS = {
    "t.csv": (
        lambda t, p: t.to_csv(p, index=False, sep=";", encoding="utf-8-sig"),
        from_text(sep=";"),
    ),
    "t.tsv.gz": (lambda t, p: t.to_csv(p, index=False, sep="\t"), from_text(sep="\t")),
    **{
        f"t.csv.{end}": (lambda t, p: t.to_csv(p, index=False), from_text())
        for end in ("zip", "bz2", "xz")
    },
    "t.xlsx": (
        lambda t, p: t.to_excel(p, index=False, startrow=2, startcol=1),
        lambda p: pd.read_excel(p, skiprows=2, keep_default_na=False).iloc[:, 1:],
    ),
    "records.json": (write_json(orient="records", indent=2), from_json()),
    "columns.json": (write_json(), from_json()),
    "wrapped.json": (write_json(orient="table", index=False), from_json(orient="table")),
    "lists.json": (lambda t, p: Path(p).write_text(json.dumps(t.to_dict("list"))), from_json()),
    "t.jsonl": (write_json(orient="records", lines=True), from_json(lines=True)),
    "t.parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "t.feather": (pd.DataFrame.to_feather, pd.read_feather),
    "views.arrow": (write_arrow(pa.ipc.new_file, pa.string_view()), pd.read_feather),
    "stream.arrow": (
        write_arrow(pa.ipc.new_stream, pa.string()),
        lambda p: pa.ipc.open_stream(p).read_pandas(),
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_review_changes_just_its_rows_of_a_table(name):
    write, read = FORMATS[name]
    write(TABLE, name)
    source = Path(name).read_bytes()
    rows = [*TABLE.query("split == 'train'").index, *TABLE.query("split == 'test'").index]
    for review in reviews(len(rows), CLASSES):
        export(name, review, **IGNORED)
        expected = read(name)
        for index, label in review.items():
            if label:
                expected.loc[rows[index], ["label", "code"]] = label, 7 + CLASSES.index(label)
            else:
                expected = expected.drop(index=rows[index])
        found = read(str(CLEANED / name))
        pd.testing.assert_frame_equal(*(t.reset_index(drop=True) for t in (found, expected)))
        assert review or files(CLEANED) == {name: source}
    assert Path(name).read_bytes() == source


@pytest.mark.parametrize("save_arrays", [np.savez, np.savez_compressed])
def test_a_review_changes_just_its_rows_of_arrays(save_arrays):
    rng, given = np.random.default_rng(0), {"version": 3, "classes": np.array(["a", "b", "c"])}
    for split in ("train", "test", "val"):
        y = np.arange(30) % 3
        given |= {f"x_{split}": rng.normal(size=(30, 2)), f"y_{split}": np.eye(3, dtype="u1")[y]}
        given |= {f"{split}_weights": rng.random(30), f"names_{split}": given["classes"][y]}
    save_arrays("d.npz", **given)
    for review in reviews(60, ["0", "1", "2"]):
        export("d.npz", review)
        expected = {key: np.copy(array) for key, array in given.items()}
        for index, label in sorted(review.items(), reverse=True):
            split, row = ("train", "test")[index // 30], index % 30
            if label:
                expected[f"y_{split}"][row] = np.eye(3)[int(label)]
                expected[f"names_{split}"][row] = "abc"[int(label)]
            else:
                expected |= {k: np.delete(a, row, 0) for k, a in expected.items() if split in k}
        found = np.load(CLEANED / "d.npz")
        assert list(found) == list(given)
        for key, array in expected.items():
            np.testing.assert_array_equal(found[key], array, strict=True)
    assert found.zip.filelist[0].compress_type == np.load("d.npz").zip.filelist[0].compress_type


def test_a_review_changes_just_its_files_and_their_sidecars():
    for index in range(24):
        name = f"d/{('train', 'test', 'val')[index // 8]}/{'ab'[index // 4 % 2]}/{index % 4:02}"
        save(f"{name}.png", index)
        Path(f"{name}.json").write_text(str(index)), Path(f"{name}.png.txt").write_text(str(index))
    for name in ("LICENSE", ".gitattributes", "classes.csv", "train/.hidden"):
        Path("d", name).write_text("a,b\n")
    Path("d/docs").mkdir()
    given = files("d")
    for review in reviews(16, ["a", "b"]):
        export("d", review)
        found = files(CLEANED)
        assert review or contents(CLEANED) == contents("d")
        places = {int(found[name]): name for name in found if name.endswith(".json")}
        assert places.keys() == {i for i in range(24) if review.get(i, True)}
        for index, place in places.items():
            split, label = ("train", "test", "val")[index // 8], "ab"[index // 4 % 2]
            assert place.startswith(f"{split}/{review.get(index, label)}/")
            for suffix in (".png", ".png.txt"):
                original = given[f"{split}/{label}/{index % 4:02}{suffix}"]
                assert found[place.replace(".json", suffix)] == original
        assert len(found) == 3 * len(places) + 4


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ({"weights": np.ones(30)}, "as long as train and as test"),
        ({"weights": np.ones(60)}, "the splits together"),
        ({"fold_idx": np.arange(12)}, "numbers of rows"),
        ({"train_paths": np.array([None] * 30)}, "pickled objects"),
    ],
)
def test_an_array_that_cannot_be_kept_true_is_asked_about(side, message):
    x, y = np.random.default_rng(0).random((30, 2)), np.arange(30) % 2
    np.savez("d.npz", x_train=x, y_train=y, x_test=-x, y_test=y, **side)
    with pytest.raises(UserError, match=message):
        export("d.npz", {3: None})
    assert not CLEANED.exists()
    export("d.npz", {3: "0"})
    np.testing.assert_equal(
        *(np.load(p, allow_pickle=True)[next(iter(side))] for p in ("d.npz", CLEANED / "d.npz"))
    )


@pytest.mark.parametrize("name", ["t.parquet", "t.feather"])
@pytest.mark.parametrize("index", [pd.RangeIndex(1000, 1090, 2, name="key"), pd.RangeIndex(5, 50)])
def test_the_index_and_the_order_of_categories_stay(name, index):
    kind = pd.CategoricalDtype([*CLASSES[::-1], "fox"], ordered=True)
    table = TABLE[["a", "label"]].astype({"label": kind}).set_index(index)
    write, read = FORMATS[name]
    write(table, name)
    export(name, {0: None, 1: "cat"})
    table.iloc[1, 1] = "cat"
    pd.testing.assert_frame_equal(read(CLEANED / name), table.iloc[1:])


@pytest.mark.parametrize("mark", [",", ", ", ";", "\t", "  ", "|"])
def test_a_text_table_differs_only_in_the_cells_that_were_corrected(mark):
    remark = '"a, ""b""\n| c"' if mark.strip(" ") else "remark"

    def text(labels):
        rows = [(f"{TABLE['a'][i]:.5f}", remark, label) for i, label in labels.items()]
        return "".join(mark.join(row) + "\r\n" for row in [("a", '"remark"', "label"), *rows])

    labels = dict(enumerate(['"up"', '"down"', "flat", "flat"] * 10))
    Path("t.csv").write_bytes(text(labels).encode())
    export("t.csv", {0: "flat", 2: "up", 3: None}, **IGNORED)
    labels |= {0: '"flat"', 2: "up"}
    del labels[3]
    assert (CLEANED / "t.csv").read_bytes() == text(labels).encode()


@pytest.mark.parametrize(
    ("start", "between", "end"),
    [("\ufeff", "\r\n", "\r\n"), ('{"classes": [1, 2], "data": [\n ', ",\n ", '\n], "v": 1.10}')],
)
def test_json_keeps_its_other_keys_and_its_spelling(start, between, end):
    def text(labels):
        row = '{{"a":0.1234567890123456789{0}, "b" : 1E{0},"c":"\\u00e9\\/","label": {1}}}'
        return start + between.join(row.format(*pair) for pair in labels.items()) + end

    labels = dict(enumerate([1, 2] * 4))
    Path("t.json").write_bytes(text(labels).encode())
    export("t.json", {0: None, 2: "2", 7: None})
    del labels[0], labels[7]
    assert (CLEANED / "t.json").read_bytes() == text(labels | {2: 2}).encode()


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    about, sheet = book.active, book.create_sheet("My data")
    sheet.append(["code", "share", "label", "double"])
    for row in range(2, 42):
        sheet.append([row, row / 100, "ab"[row % 2], f"=2*B{row}"])
        sheet.cell(row, 1).number_format, sheet.cell(row, 2).number_format = "00000", "0%"
    sheet.add_table(Table(displayName="Rows", ref="A1:D41"))
    for row in (3, 9):
        sheet.cell(row, 1).comment = Comment(f"of {row}", "")
        sheet.cell(row, 2).hyperlink = f"#A{row}"
    about["A1"], about["A2"] = "=SUM('My data'!$B$2:$B$41)+B41", "='My data'!A30&\"A30\""
    (chart := BarChart()).add_data(Reference(sheet, 2, 2, 2, 41))
    about.add_chart(chart)
    return book


def test_a_workbook_keeps_its_sheets_formats_formulas_notes_and_charts(book):
    book.save("t.xlsx")
    export("t.xlsx", {1: None, 2: "b"}, columns={"label": "label", "ignore": ["double"]})
    about, sheet = openpyxl.load_workbook(CLEANED / "t.xlsx")
    assert [cell.value for cell in sheet[3]] == [4, 0.04, "b", "=2*B3"] and sheet.max_row == 40
    assert [cell.number_format for cell in sheet[40][:2]] == ["00000", "0%"]
    assert {c.row: c.comment.text for c in sheet["A"] if c.comment} == {8: "of 9"}
    assert [cell.row for cell in sheet["B"] if cell.hyperlink] == [8]
    assert sheet.tables["Rows"].ref == "A1:D40"
    assert about["A1"].value == "=SUM('My data'!$B$2:$B$40)+B41"
    assert about["A2"].value == "='My data'!A29&\"A30\""
    assert b"$B$2:$B$40" in zipfile.ZipFile(CLEANED / "t.xlsx").read("xl/charts/chart1.xml")


def test_a_formula_that_needs_a_removed_row_is_named(book):
    book.save("t.xlsx")
    with pytest.raises(UserError, match="The formula ='My data'!A30"):
        export("t.xlsx", {28: None}, columns={"label": "label", "ignore": ["double"]})


@given(st.sets(st.integers(1, 12), min_size=1), st.integers(1, 12), st.integers(0, 5))
def test_a_range_covers_the_same_rows_after_a_deletion(gone, first, more):
    left = [row for row in range(1, 20) if row not in gone]
    rows = [place for place, row in enumerate(left, start=1) if first <= row <= first + more]
    expected = f"$A{rows[0]}:B${rows[-1]}" if rows else None
    assert Deletion("", gone).of_range(f"$A{first}:B${first + more}") == expected


def listing(folder, names, start="images/"):
    for index, name in enumerate(names):
        save(f"d/images/{name}.png", index)
    Path(folder).parent.mkdir(exist_ok=True)
    rows = "".join(f"{start}{name}.png,{'ab'[i % 2]}\n" for i, name in enumerate(names))
    Path(folder).write_text("file,label\n" + rows)


def test_tables_of_paths_bring_every_file_that_a_row_names():
    listing("d/train.csv", "abcd"), listing("d/test.csv", "ef"), listing("d/val.csv", "gb")
    Path("d/images/a.json").write_text("{}")
    export("d", {0: None, 1: None, 4: None})
    gone = {"images/a.png", "images/a.json", "images/e.png"}  # val.csv still names b.png
    assert files(CLEANED).keys() == files("d").keys() - gone


def test_a_table_whose_paths_lead_out_of_its_folder_still_finds_them():
    listing("d/lists/t.csv", "abcd", start="../images/")
    save("d/images/unnamed.png"), Path("d/images/a.json").write_text("{}")
    export("d/lists/t.csv", {1: None})
    assert sorted(files(CLEANED)) == [
        *(f"images/{n}" for n in ("a.json", "a.png", "c.png", "d.png")),
        "lists/t.csv",
    ]
    shutil.copytree(CLEANED, "copy")
    assert prepared("copy/lists/t.csv")[2] == ["a", "a", "b"]


def test_a_table_that_lists_class_folders_follows_them_and_other_lists_are_named(caplog):
    names = [f"{'ab'[i % 2]}/{i}.png" for i in range(6)]
    for index, name in enumerate(names):
        save(f"d/{name}", index)
    table = pd.DataFrame({"path": names, "kind": [name[0] for name in names], "n": range(6)})
    table.to_csv("d/index.csv", index=False), Path("d/credits.txt").write_text("\n".join(names))
    export("d", {0: None, 1: "b"})  # a/0.png and a/2.png
    table.loc[2, ["path", "kind"]] = "b/2.png", "b"
    pd.testing.assert_frame_equal(
        pd.read_csv(CLEANED / "index.csv"), table[1:].reset_index(drop=True)
    )
    assert "copied as they are: credits.txt." in caplog.text


def test_a_hugging_face_dataset_keeps_every_split_and_describes_its_new_rows():
    features = {"label": {"names": ["down", "up"], "_type": "ClassLabel"}}
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table({"a": TABLE["a"][:4], "label": [0, 1, 0, 1]}, metadata=about)
    for split in ("train", "test", "unsupervised"):
        Path("d", split).mkdir(parents=True)
        pq.write_table(table, f"d/{split}/data-00000-of-00001.parquet")
        Path("d", split, "state.json").write_text('{"_fingerprint": "0a1b"}')
    card = "splits:\n- name: train\n  num_bytes: 9\n  num_examples: {}\n- name: test"
    Path("d/README.md").write_text(card.format(4))
    export("d", {0: "up", 3: None})
    changed = {name for name, content in files("d").items() if files(CLEANED)[name] != content}
    assert changed == {"README.md", "train/state.json", "train/data-00000-of-00001.parquet"}
    train = pq.read_table(CLEANED / "train/data-00000-of-00001.parquet")
    assert train["label"].to_pylist() == [1, 1, 0] and b"huggingface" in train.schema.metadata
    assert (CLEANED / "README.md").read_text() == card.format(3)


def test_a_built_in_set_becomes_arrays(fashion):
    export("fashion_sample", {0: None}, max_train=20, max_test=10)
    found = np.load(CLEANED / "fashion_sample.npz")
    assert (found["x_train"][..., 0] == fashion["x_train"][1:20]).all() and len(
        found["y_test"]
    ) == 10
    assert list(files(CLEANED)) == ["fashion_sample.npz"]


@pytest.mark.parametrize("columns", [{}, {"ignore": ["code"]}])
def test_a_table_of_paths_keeps_its_other_files_and_its_copy_of_the_label_true(columns):
    for index in range(12):
        save(f"img/{index}.png", index), Path(f"{index}.json").write_text("{}")
    rows = [(f"img/{i}.png", f"{i}.json", "ab"[i % 2], i % 2) for i in range(12)]
    pd.DataFrame(rows, columns=["file", "boxes", "label", "code"]).to_csv("t.csv", index=False)
    export("t.csv", {0: "b", 1: None}, columns=columns)
    cleaned = pd.read_csv(CLEANED / "t.csv")
    assert cleaned["code"].tolist() == [1, *(i % 2 for i in range(2, 12))]
    assert files(CLEANED).keys() == {"t.csv", *cleaned["file"], *cleaned["boxes"]}


def test_a_sidecar_with_any_ending_is_no_example():
    for index in range(4):
        save(f"d/{index % 2}/{index}.png", index), Path(f"d/{index % 2}/{index}.xmp").touch()
    export("d", {0: "1"})
    assert {"1/0.png", "1/0.xmp"} < files(CLEANED).keys() and len(files(CLEANED)) == 8


def test_only_the_stored_values_of_formulas_that_depend_on_a_change_go(book, caplog):
    about, sheet = book
    about["A3"], about["A4"], about["A5"] = "=A1/2", "=1+1", "=COUNTA('My data'!C:C)"
    sheet["D6"] = '=IF(C6="a",1,0)'
    book.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("t.xlsx", "w") as computed:
        for name in plain.namelist():
            computed.writestr(
                name, re.sub(rb"</f><v\s*(/>|></v>)", b"</f><v>7</v>", plain.read(name))
            )
    export("t.xlsx", {1: None, 2: "b", 4: "b"}, columns={"label": "label", "ignore": ["double"]})
    about, sheet = openpyxl.load_workbook(CLEANED / "t.xlsx", data_only=True)
    assert [cell.value for cell in about["A"]] == [None, 7, None, 7, None]
    assert [cell.row for cell in sheet["D"] if cell.value is None] == [5]
    assert "4 formulas depend on what changed" in caplog.text
