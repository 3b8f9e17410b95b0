"""Tables, as people really save them."""

import csv
import io
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from conftest import build, prepared, save, study_of
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from forgetting.core.errors import UserError
from forgetting.data.examples import BETWEEN_TEXTS
from forgetting.data.sources import survey
from forgetting.data.sources.table import delimited, files, sheets
from forgetting.workflow import arguments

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
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1300", "1.300"),
    "units": re.sub(r"(\d),(7|30)\n", r"\1 mm,\2\n", CLEAN),
    "totals": CLEAN + "Total,7.25,1410,\n",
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
        (CLEAN.replace("height", "target"), "Which column is the label: 'target', 'label'"),
        (CLEAN.replace("1300", '"1,300"'), "Is the comma.*'height' .1,300"),
        (CLEAN.replace("40,7", "40,NA"), "no label .1.: t.csv, row 4"),
        (CLEAN.replace("50,30", "50,30,9"), "beyond the named columns .1.: t.csv, row 5"),
        (CLEAN.replace("1300", '"1300'), "quote left open"),
        ("a,b,label\n1,2,Cat\n1,3,cat\n2,2,dog\n", "differ only in case"),
        (CLEAN.encode("utf-16"), "encoding=utf-16"),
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
    ("name", "write"),
    [
        ("t.parquet", pd.DataFrame.to_parquet),
        ("t.feather", pd.DataFrame.to_feather),
        ("t.json", lambda table, path: table.to_json(path, orient="records")),
        ("t.json", pd.DataFrame.to_json),
        ("t.json", lambda table, path: table.to_json(path, orient="records", lines=True)),
        ("t.jsonl.gz", lambda table, path: table.to_json(path, orient="records", lines=True)),
        *(
            (f"t.csv.{end}", lambda table, path: table.to_csv(path, index=False))
            for end in ("gz", "bz2", "xz", "zip")
        ),
        ("t.txt", lambda table, path: table.to_csv(path, index=False, sep="|")),
        ("t.data", lambda table, path: table.to_string(path, index=False)),
    ],
)
def test_every_format_gives_the_same_result(name, write):
    write(pd.read_csv(io.StringIO(CLEAN)), name)
    examples, inputs, labels = prepared(name)
    assert inputs.tolist() == [[1.5, 20], [2.25, 1300], [-0.5, 40], [4, 50]]
    assert labels == ["7", "30", "7", "30"] and examples.names == list("1234")


@given(
    st.lists(st.lists(st.text('ab,"\n', max_size=3), min_size=3, max_size=3), max_size=12),
    st.integers(1, 30),
)
def test_rows_are_those_of_the_csv_module_wherever_a_block_ends(rows, block):
    rows, file = [["x", "y", "z"]] * 3 + rows, io.StringIO(newline="")
    csv.writer(file).writerows(rows)
    file.seek(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", block)
        grid = sheets._grid(Path(), delimited.read_rows(file))
    assert [column.to_pylist() for column in grid] == [
        [row[i].strip() for row in rows] for i in range(3)
    ]


@pytest.fixture
def voyage():
    rng, count = np.random.default_rng(0), 200
    table = {
        "PassengerId": np.arange(1, count + 1),
        "class": rng.integers(1, 4, count),
        "booking": [f"B-{number:05}" for number in rng.permutation(90_000)[:count]],
        "role": rng.choice(["guest", "crew"], count),
        "age": np.where(rng.random(count) < 0.2, np.nan, rng.integers(1, 80, count)),
        "port": rng.choice(["North", "South", None], count),
        "insured": rng.random(count) < 0.5,
        "rebooked": rng.integers(0, 2, count),
    }
    return pd.DataFrame(table)


def named_features(examples, inputs):
    return pd.DataFrame(inputs, columns=[name for _, name in examples.features])


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_categories_blanks_and_booleans_are_features_and_ids_are_not(voyage, name):
    (voyage.to_csv if name == "t.csv" else voyage.to_parquet)(name, index=False)
    examples, inputs, labels = prepared(name, columns={"label": "rebooked"})
    features = named_features(examples, inputs)
    assert {column for column, _ in examples.features} == {
        "class",
        "role",
        "age",
        "port",
        "insured",
    }
    assert (
        labels == voyage["rebooked"].astype(str).tolist()
        and examples.table.label_column == "rebooked"
    )
    expected = {
        "role is crew": voyage["role"] == "crew",
        "port is blank": voyage["port"].isna(),
        "age": voyage["age"].fillna(voyage["age"].median()),
        "age is blank": voyage["age"].isna(),
        "insured": voyage["insured"],
    }
    for feature, values in expected.items():
        assert features[feature].tolist() == values.tolist()


def test_spellings_of_a_category_are_one_feature():
    examples, inputs, _ = prepared(
        with_labels(["x", "y", "y"], port=["North", "North", "north.", "South"] * 15)
    )
    assert named_features(examples, inputs).sum()[1:].to_dict() == {
        "port is North": 45,
        "port is South": 15,
    }


def test_numbers_and_names_of_rows_are_no_features_and_the_likely_label_is_asked_about_first():
    rng = np.random.default_rng(0)
    table = {
        "Attrition": rng.choice(["+", "-"], 60),
        "EmployeeNumber": rng.permutation(900)[:60],
        "Full Name": [f"{first}{last}" for first in "ABCDEF" for last in "abcdefghij"],
        "Income": rng.permutation(9000)[:60],
        "Level": rng.integers(1, 4, 60),
    }
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"column": ["Level"], "means": ["rank"]}).to_excel(book, sheet_name="About")
        pd.DataFrame(table).to_excel(book, sheet_name="Data", index=False)
    with pytest.raises(UserError, match="the label: 'Attrition', 'Level'"):
        prepared("t.xlsx")
    examples = prepared("t.xlsx", columns={"label": "Attrition"})[0]
    assert [column for column, _ in examples.features] == ["Income", "Level"]


def test_features_do_not_depend_on_the_labels(voyage):
    voyage.to_csv("a.csv", index=False)
    voyage.assign(rebooked=voyage["rebooked"].to_numpy()[::-1]).to_csv("b.csv", index=False)
    first, second = (
        prepared(name, columns={"label": "rebooked"})[1] for name in ("a.csv", "b.csv")
    )
    assert (first == second).all()


def test_one_error_names_every_problem_column_and_its_setting_works(voyage):
    voyage.insert(2, "it's, {odd}: $(x)", "1,250")
    voyage.insert(2, "fee", "3,500")
    voyage.insert(2, "booked", "03/04/2024")
    voyage.to_csv("t.csv", index=False)
    with pytest.raises(UserError) as error:
        prepared("t.csv")
    label, date, comma, paste = str(error.value).splitlines()
    assert label == "Which column is the label: 'rebooked', 'class'?"
    assert "'booked'" in date and "'fee'" in comma and "{odd}" in comma
    setting = arguments.config([], shlex.split(paste.partition("amend it: ")[2]))["columns"]
    assert prepared("t.csv", columns=setting)[0].table.label_column == "rebooked"


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%b %d, %Y", "%Y-%m-%dT%H:%M:%SZ"]
)
def test_a_churn_table_needs_no_setting(form):
    months = np.random.default_rng(0).integers(0, 30, 100)
    table = {
        "customerID": [f"{number:04}-QX" for number in range(100)],
        "Joined": (pd.Timestamp("2020-01-01") + pd.to_timedelta(30 * months, "D")).strftime(form),
        "Paperless": ["Yes", "No"] * 50,
        "Charges": [f"${41.5 * m:,.2f}" if m else " " for m in months],
        "Churn": np.where(months < 9, "Yes", "No"),
    }
    pd.DataFrame(table).to_csv("t.csv", index=False)
    examples, inputs, labels = prepared("t.csv")
    features = named_features(examples, inputs)
    assert labels == table["Churn"].tolist() and examples.names == table["customerID"]
    assert (features["Joined: day"] == 30 * months).all()
    assert (features["Charges"] == 41.5 * months)[months > 0].all()
    assert (features["Charges is blank"] == (months == 0)).all()


def test_without_a_header_the_first_row_is_data():
    rows = [
        f"{20 + 2 * i}, {['?', 'Retail', 'Public'][i % 3]}, {['>50K', '<=50K'][i % 2]}"
        for i in range(30)
    ]
    Path("t.data").write_text("\n".join(["18, , >50K", *rows]))
    examples, inputs, _ = prepared("t.data")
    assert inputs[:, 0].tolist() == list(range(18, 80, 2)) and examples.table.label_column == "3"
    assert examples.classes == ["<=50K", ">50K"]
    assert prepared("t.data", header=True, columns={"label": ">50K"})[0].splits["train"] == 29


def test_a_header_that_is_in_doubt_is_asked_about():
    Path("t.csv").write_text("2019,2020,kind\n" + "1.5,2,a\n3,4.5,b\n" * 5)
    with pytest.raises(UserError, match="header=true"):
        prepared("t.csv")
    assert prepared("t.csv", header=True)[0].splits["train"] == 10


def listing_of(name, **options):
    return survey.list_source(name, options)


def test_a_title_and_a_body_or_a_pair_are_both_read():
    rows = [
        (1 + i % 2, f"Title number {i} here", f"A body, with story {i} in it") for i in range(30)
    ]
    pd.DataFrame(rows).to_csv("news.csv", index=False, header=False, quoting=csv.QUOTE_ALL)
    pairs = pd.DataFrame(rows, columns=["label", "sentence_A", "sentence_B"])
    pairs.rename_axis("pair_ID").to_csv("pairs.txt", sep="\t")
    for name in ("news.csv", "pairs.txt"):
        listing = listing_of(name)
        assert listing.items == [title + BETWEEN_TEXTS + body for _, title, body in rows]
        assert listing.labels == ["1", "2"] * 15 and not listing.features
    assert listing_of("pairs.txt", columns={"text": ["sentence_B"]}).items[0] == rows[0][2]


def test_spilled_rows_are_named_and_any_encoding_gives_the_same():
    rows = [f"{'ab'[i % 2]},Message {i} costs £5 at the café,," for i in range(60)]
    rows[7] = "b,An unquoted comma, split this one,"
    for encoding in ("utf-8", "cp1252", "utf-16"):
        Path(f"{encoding}.csv").write_text("\n".join(["v1,v2,,", *rows]), encoding)
    with pytest.raises(UserError, match="encoding=cp1252"):
        listing_of("cp1252.csv")
    expected = listing_of("utf-8.csv")
    assert expected.problems() == ["a cell lies beyond the named columns (1): utf-8.csv, row 9"]
    for encoding in ("cp1252", "utf-16"):
        listing = listing_of(f"{encoding}.csv", encoding=encoding)
        assert (listing.items, listing.left_out) == (expected.items, expected.left_out)


def test_rows_that_are_left_out_keep_the_ids_of_the_rest():
    x = np.random.default_rng(0).normal(size=200)
    labels = np.where(x > 0, "up", "down")
    labels[[3, 150]] = ""
    pd.DataFrame({"x": x, "label": labels}).to_csv("t.csv", index=False)
    config = {"dataset": "t.csv", "seeds": [1], "removal": {"percentages": [50]}}
    build(
        config,
        "report.html",
        "subsets/auto-50.csv",
        "tables/removal_runs.csv",
        "tables/examples.csv",
    )
    examples = pd.read_csv("results/tables/examples.csv")
    assert examples["label"].fillna("").tolist() == labels.tolist()
    assert examples.query("presentations == 0")["id"].tolist() == [3, 150]
    assert not {3, 150} & set(pd.read_csv("results/subsets/auto-50.csv")["id"])
    assert "t.csv, row 5; t.csv, row 152" in Path("results/report.html").read_text()


def with_labels(labels, **more):
    values = np.random.default_rng(0).random(60)
    pd.DataFrame({"a": values, **more, "label": np.resize(labels, 60)}).to_csv("t.csv", index=False)
    return "t.csv"


def test_labels_are_never_merged_in_silence():
    notes = ["1", "10", "100", "1,000", "10,000"]
    assert sorted(prepared(with_labels(notes))[0].classes) == sorted(notes)
    examples = prepared(with_labels(["7", "7.0", "8"]))[0]
    assert examples.classes == ["7", "8"] and "7 and 7.0" in examples.notes[-1]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["250", "250.0", "250.00", "401"], "250 and 250.0 and 250.00"),
        (["3", "4", "3,4"], "several labels per example, such as '3,4'"),
        (["a|b", "a|c", "b|c", "a|b|c"], "several labels per example"),
        (["['a']", "['a', 'b']", "['b']"], "several labels per example"),
        (np.arange(60) / 7, "continuous"),
        (np.arange(25) / 4, "continuous"),
    ],
)
def test_labels_that_are_no_classes_are_refused_as_such(labels, message):
    with pytest.raises(UserError, match=message):
        prepared(with_labels(labels))


def test_a_numeric_column_is_no_text_whatever_its_name_and_a_copy_of_the_label_is_named():
    examples, inputs, _ = prepared(
        with_labels(["x", "y"], content=np.arange(60) / 7, code=[5, 9] * 30)
    )
    assert [column for column, _ in examples.features] == ["a", "content"] and inputs.shape == (
        60,
        2,
    )
    assert "copy the label" in examples.notes[0] and "'code'" in examples.notes[0]


def hugging_face_table(files_column, labels):
    features = {"label": {"names": ["cat", "dog"], "_type": "ClassLabel"}}
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    cells = [{"bytes": content, "path": None} for content in files_column]
    return pa.table({"media": cells, "label": labels}, metadata=about)


@pytest.mark.parametrize(
    "layout", ["data/{}-00000-of-00001.parquet", "{}/data-00000-of-00001.arrow"]
)
def test_a_hugging_face_dataset_with_images_inside(layout):
    def png(value):
        Image.new("L", (8, 8), value).save(buffer := io.BytesIO(), "png")
        return buffer.getvalue()

    for split, labels in {"train": [1, 0, 1], "validation": [0], "test": [-1, -1]}.items():
        path, table = (
            Path("d", layout.format(split)),
            hugging_face_table(map(png, range(len(labels))), labels),
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".parquet":
            pq.write_table(table, path)
        else:
            with pa.ipc.new_stream(path, table.schema) as stream:
                stream.write(table)
    examples, inputs, labels = prepared("d")
    assert labels == ["dog", "cat", "dog", "cat"] and examples.splits["train"] == 3
    assert inputs[:, 0, 0, 0].tolist() == [0, 1, 2, 0] and "test" in examples.notes[0]


def test_sound_inside_a_table_is_known_by_its_content():
    soundfile.write(buffer := io.BytesIO(), np.zeros(800), 8000, format="WAV")
    pq.write_table(hugging_face_table([buffer.getvalue()] * 2, [0, 1]), "t.parquet")
    assert survey.survey("t.parquet", {}).kind == "audio"


def test_a_table_is_parsed_once(monkeypatch):
    calls, read_rows = [], delimited.read_rows
    monkeypatch.setattr(delimited, "read_rows", lambda file: calls.append(file) or read_rows(file))
    assert prepared(with_labels(["x", "y"]))[1].shape == (60, 1)
    assert len(calls) == 1 and not list(Path(".snakemake").rglob("listing*"))


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_a_table_past_the_limit_is_refused(name, monkeypatch):
    pd.DataFrame({"a": [1.25] * 500, "label": ["x", "y"] * 250}).to_csv(name, index=False)
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(UserError, match="the limit for a table"):
        study_of(dataset=name)
