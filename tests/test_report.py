"""The report, in a real browser."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import build, require
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import sync_playwright

from forgetting.core import csv as tables
from forgetting.core import store
from forgetting.core.errors import UserError

pytestmark = pytest.mark.xdist_group("browser")
REPORT = "results/report.html"
CLASSES = {1: "=1+1", 7: "<img src=x onerror=alert(1)>", 8: '$a$, "b"'}


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@given(st.lists(st.text("=+-@'\t\r\n \",1a", max_size=4), min_size=1, max_size=5))
def test_any_text_survives_a_table_and_is_no_formula(names):
    Path("t.csv").write_bytes(tables.encode(pd.DataFrame({"id": 0, "name": names})))
    assert tables.read(Path("t.csv"))["name"].tolist() == names
    for row in rows("t.csv"):
        assert not row["name"].lstrip().startswith(("=", "+", "@", "-")) or float(row["name"]) <= 0


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    require(path, "Chromium")
    with sync_playwright() as playwright:
        # Without its cache, Back builds the page anew and fills in form fields by their order.
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-back-forward-cache"]
        )


@pytest.fixture
def page(browser):
    page, faults = browser.new_context().new_page(), []
    page.on("dialog", faults.append), page.on("pageerror", faults.append)
    page.on(
        "request", lambda request: request.url.startswith("file:") or faults.append(request.url)
    )
    yield page
    page.context.close()
    assert faults == []


def visit(page, path=REPORT):
    page.goto(Path(path).resolve().as_uri())


def export(page):
    with page.expect_download() as download:
        page.click("#export")
    download.value.save_as("corrections.csv")
    return {int(row["id"]): row for row in rows("corrections.csv")}


def decided(page):
    marks = page.eval_on_selector_all(
        ".card", "all => all.map(c => [c.dataset.key, c.dataset.decision])"
    )
    return {int(key.partition(":")[2]): decision for key, decision in marks if decision}


def ids_in_view(page):
    keys = page.eval_on_selector_all(".card", "all => all.map(card => card.dataset.key)")
    return [int(key.partition(":")[2]) for key in keys]


def fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth") <= 390


def noisy_table(name="t.csv", seed=0):
    """The config, and the table with its right labels."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 3, 900)
    table = pd.DataFrame(
        rng.normal(size=(900, 3)) + 8 * np.eye(3)[truth], columns=["x", "long name", "z"]
    ).round(3)
    table["port"], table["label"] = (
        rng.choice(["North", "South"], 900),
        np.array(list("abc"))[truth],
    )
    table.assign(label=np.array(list("abc"))[(truth + (np.arange(900) < 90)) % 3]).to_csv(
        name, index=False
    )
    return {"dataset": name, "seeds": [1], "outcome": False}, table


def test_from_the_audit_of_a_folder_to_a_cleaned_one(page, fashion):
    for label, name in CLASSES.items():
        Path("d", name).mkdir(parents=True)
        for index, image in enumerate(fashion["x_train"][fashion["y_train"] == label][:60]):
            Image.fromarray(image).save(Path("d", name, f"{index}.png"))
    stray = Path("d", CLASSES[7], "0.png").rename("d/=1+1/<script>.png").read_bytes()
    config = {"dataset": "d", "seeds": [1], "training": {"model": "linear", "epochs": 8}}
    build(config, "report.html", "figures/example_gallery.png")
    worst = rows("results/tables/label_issues.csv")[0]
    assert (worst["name"], worst["label"], worst["flagged"]) == (
        "'=1+1/<script>.png",
        "'=1+1",
        "True",
    )

    visit(page)
    assert page.locator(".card .name").first.inner_text() == "=1+1/<script>.png"
    page.locator(".card img").first.click()
    assert page.locator("dialog .typical img").count() == 6
    page.wait_for_function(
        "document.querySelector('#example img').src.endsWith('%3Cscript%3E.png')"
    )
    assert page.eval_on_selector_all("img", "images => images.every(i => i.naturalWidth > 0)")
    page.keyboard.press("Escape")
    page.locator("[data-decide=relabel]").first.click()
    page.select_option("#list", "doubtful")
    page.select_option("#class", CLASSES[8])
    assert set(page.locator(".card .given").all_inner_texts()) == {CLASSES[8]}
    moved, removed = page.locator(".card .name").all_inner_texts()[:2]
    page.locator(".card select").first.focus()
    page.locator(".card select").first.select_option("=1+1")
    page.locator(".card [data-decide=remove]").nth(1).click()
    assert [(row["label"], row["corrected_label"]) for row in export(page).values()] == [
        ("'=1+1", CLASSES[7]),
        (CLASSES[8], "'=1+1"),
        (CLASSES[8], ""),
    ]
    assert fits_a_phone(page)

    build(config | {"corrections": "corrections.csv"}, "datasets/cleaned")
    cleaned = Path("results/datasets/cleaned")
    assert [len(list((cleaned / name).iterdir())) for name in CLASSES.values()] == [61, 60, 58]
    assert (cleaned / CLASSES[7] / "<script>.png").read_bytes() == stray and not (
        cleaned / removed
    ).exists()
    assert Path("d", moved).read_bytes() in [
        path.read_bytes() for path in (cleaned / "=1+1").iterdir()
    ]


def test_the_spot_check_hides_the_models_view_and_gives_a_range(page):
    config, right = noisy_table()
    build(config, "report.html")
    visit(page)
    page.select_option("#list", "spot_check")
    sample = pd.read_csv("results/tables/spot_check.csv")["id"][:40].tolist()
    assert ids_in_view(page)[:40] == sample and min(sample) < 90
    assert page.locator(".card.flagged").count() == 0 and page.locator("#bulk").is_hidden()
    assert set(page.eval_on_selector_all(".card select", "all => all.map(s => s.value)")) == {""}
    for card, number in zip(page.locator(".card").all(), sample, strict=False):
        if number < 90:
            card.locator("select").focus()
            card.locator("select").select_option(right["label"][number])
        else:
            card.locator("[data-decide=keep]").click()
    page.select_option("#list", "flagged")
    page.click("#bulk [data-decide=relabel]")
    exported = export(page)
    assert {number for number, row in exported.items() if not row["bulk"]} == set(sample)
    build(config | {"corrections": "corrections.csv"}, "report.html")
    visit(page)
    assert "still wrong: 0 to " in page.inner_text(".findings")
    assert export(page) == exported


def test_from_the_audit_of_a_table_to_a_cleaned_one_in_two_rounds(page):
    config, right = noisy_table(seed=2)  # in which no label lies near the bar
    build(config, "report.html")
    visit(page)
    kept, removed = ids_in_view(page)[:2]
    cells = page.locator(".card").first.locator("dt, dd").all_inner_texts()
    assert (
        dict(zip(cells[::2], cells[1::2], strict=True))
        == right.iloc[kept, :4].astype(str).to_dict()
    )
    for key in "nkxru":  # the third decision is taken back
        page.keyboard.press(key)
    assert decided(page) == {kept: "keep", removed: "remove"}
    assert page.inner_text("#progress") == "2 of 90 reviewed"
    page.click("#bulk [data-decide=relabel]")
    assert (decided(page)[kept], decided(page)[removed], len(export(page))) == (
        "keep",
        "remove",
        90,
    )

    build(config | {"corrections": "corrections.csv"}, "report.html", "datasets/cleaned")
    right.loc[kept, "label"] = pd.read_csv("t.csv")["label"][kept]
    cleaned = pd.read_csv("results/datasets/cleaned/t.csv")
    pd.testing.assert_frame_equal(cleaned, right.drop(index=removed).reset_index(drop=True))
    page.evaluate("localStorage.clear()")
    visit(page)
    assert pd.read_csv("results/tables/label_issues.csv")["flagged"].sum() < 5
    assert min(ids_in_view(page)) >= 90
    page.locator(".card [data-decide=keep]").first.click()
    assert len(export(page)) == 91
    build(config | {"corrections": "corrections.csv"}, "datasets/cleaned")
    pd.testing.assert_frame_equal(pd.read_csv("results/datasets/cleaned/t.csv"), cleaned)


def test_a_review_survives_back_and_reload_for_its_dataset_alone_and_loads_again(page):
    build(noisy_table()[0], "report.html")
    visit(page)
    pair = page.locator("#pairs button").first
    count = int(pair.inner_text().rpartition(" ")[2])
    page.mouse.wheel(0, 4000)
    page.wait_for_function("scrollY > 2000")
    page.select_option("#class", "b")
    assert 0 <= page.locator(".card").first.bounding_box()["y"] < 300
    pair.click()
    assert len(chosen := ids_in_view(page)) == count < 48
    page.locator(".card [data-decide=remove]").nth(3).click()
    Path("other.html").write_text("elsewhere")
    for leave in (lambda: (visit(page, "other.html"), page.go_back()), page.reload):
        leave()
        assert {i: row["decision"] for i, row in export(page).items()} == {chosen[3]: "remove"}
        assert decided(page).items() <= {chosen[3]: "remove"}.items()

    page.evaluate("localStorage.clear()")
    page.reload()
    assert page.is_disabled("#export")
    page.set_input_files("#import", "corrections.csv")
    page.get_by_text("Loaded 1 decisions").wait_for()
    assert list(export(page)) == [chosen[3]]

    build(noisy_table("u.csv", seed=1)[0], "report.html")
    page.reload()
    page.set_input_files("#import", "corrections.csv")
    page.get_by_text("does not fit this data").wait_for()
    assert page.is_disabled("#export")


def test_a_review_that_excel_saved_again_loads(page):
    config, _ = noisy_table()
    table = pd.read_csv("t.csv").replace({"label": {"a": "café", "b": "07"}})
    table.assign(id=[f"{i:04}" for i in range(900)]).to_csv("t.csv", index=False)
    build(config, "report.html")
    visit(page)
    page.click("#bulk [data-decide=relabel]")
    before = export(page)
    saved = pd.read_csv("corrections.csv").replace("07", "7")  # its names are numbers now
    saved.to_csv("excel.csv", index=False, encoding="cp1252")
    page.click("#undo")
    page.set_input_files("#import", "excel.csv")
    page.get_by_text(f"Loaded {len(before)} decisions").wait_for()
    assert export(page) == before


def test_all_of_5000_flagged_can_be_reached_a_page_at_a_time(page):
    margin = np.where(np.arange(50_000) < 5000, -6, 6) + np.random.default_rng(0).normal(
        0, 0.3, (3, 50_000)
    )
    labels = np.arange(50_000) % 2
    arrays = {
        "correct": margin > 0,
        "margin": margin,
        "loss": np.logaddexp(0, -margin),
        "rival": np.tile(1 - labels, (3, 1)),
    }
    store.save(
        Path("run.pkl"),
        arrays | {"ids": np.arange(50_000), "labels": labels, "presentations": np.full(50_000, 3)},
    )
    build({"runs": "run.pkl"}, "report.html")
    visit(page)
    seen = ids_in_view(page)
    while page.is_enabled("#next"):
        page.evaluate("document.getElementById('next').click()")
        seen += ids_in_view(page)
    assert sorted(seen) == list(range(5000)) and page.evaluate("document.all.length") < 2000
    page.click("#bulk [data-decide=relabel]")
    page.reload()
    assert page.inner_text("#progress") == "5,000 of 5,000 reviewed" and len(export(page)) == 5000


def test_the_pruning_page_says_what_is_saved_and_links_its_lists(page):
    config = noisy_table()[0] | {"seeds": [1, 2], "removal": {"percentages": [50], "tolerance": 20}}
    build(config, "pruning.html")
    visit(page, "results/pruning.html")
    assert "saves 360 examples" in page.inner_text(".findings") and fits_a_phone(page)
    links = page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
    assert len(links) == 4 and all(Path("results", link).exists() for link in links)


def test_a_review_is_refused_once_its_rows_may_have_moved(page):
    table = pd.DataFrame(
        {"a": np.linspace(0, 1, 300).round(4) ** 2, "label": np.repeat([*"xy"], 150)}
    )
    table.to_csv("t.csv", index=False)
    config = {"dataset": "t.csv", "seeds": [1]}
    build(config, "report.html")
    visit(page)
    page.select_option("#list", "doubtful")
    page.select_option("#class", "x")
    page.locator(".card [data-decide=remove]").first.click()
    export(page)
    table.drop(index=0).assign(label=table["label"].shift(1)).to_csv("t.csv", index=False)
    with pytest.raises(UserError, match="the data has changed"):
        build(config | {"corrections": "corrections.csv"}, "datasets/cleaned")
    build(config, "report.html")
    visit(page)
    page.set_input_files("#import", "corrections.csv")
    page.get_by_text("the data has changed").wait_for()

    pd.read_csv("corrections.csv").drop(columns="data").to_csv("corrections.csv", index=False)
    build(config | {"corrections": "corrections.csv"}, "datasets/cleaned")
    assert len(pd.read_csv("results/datasets/cleaned/t.csv")) == 298


def test_bulk_actions_on_duplicates_leave_one_of_each_and_change_no_right_label(page):
    x = np.random.default_rng(0).normal(size=(300, 3))
    x[:, 0] += 3 * np.sign(x[:, 0])
    x[0, 0] = 4.5  # deep in its class
    ids = [*range(300), 0, 1, 1]
    labels = (x[ids, 0] > 0) ^ (np.arange(303) == 0)
    np.savez("d.npz", x=x[ids], y=labels * 1)
    build({"dataset": "d.npz", "seeds": [1]}, "report.html")
    visit(page)
    page.select_option("#list", "duplicates")
    page.click("#bulk [data-decide=relabel]")
    assert decided(page) == {0: "relabel"}
    page.click("#undo")
    page.get_by_text("Remove all but one of each group").click()
    assert decided(page) == dict.fromkeys([301, 302], "remove")  # and no conflict is settled


def test_only_flagged_outliers_are_removed_in_bulk_and_a_bad_cell_is_shown(page):
    x = np.random.default_rng(0).random((200, 2))
    x[7, 1] = 500
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "label": x[:, 0] > 0.5}).to_csv("t.csv", index=False)
    build({"dataset": "t.csv"}, "report.html")
    visit(page)
    page.select_option("#list", "quality")
    assert page.locator(".reason").all_inner_texts() == ["out of range: b is 500"]
    page.select_option("#list", "outliers")
    page.get_by_text("Remove those flagged as outliers").click()
    flagged = pd.read_csv("results/tables/outliers.csv").query("flagged")["id"]
    assert 7 in decided(page) and sorted(decided(page)) == sorted(flagged) and len(flagged) < 24


@pytest.mark.parametrize("outcome", [None, True, False])
def test_flags_that_may_be_surprises_have_no_bulk_actions(page, outcome):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 600)
    x, wrong = rng.normal(size=(600, 3)) + 6 * truth[:, None], rng.random(600) < 0.05
    np.savez("d.npz", x=x, y=truth ^ wrong)
    build({"dataset": "d.npz", "outcome": outcome}, "report.html")
    page.goto(Path(REPORT).resolve().as_uri())
    page.select_option("#list", "flagged")
    assert page.get_by_text("Relabel all as suggested").is_visible() == (outcome is False)
    assert ("or a surprise" in page.locator(".reason").first.inner_text()) == (outcome is not False)


def remove_duplicates_in_bulk(page):
    page.select_option("#list", "duplicates")
    page.get_by_text("Remove all but one of each group").click()
    export(page)
    return [(row["split"], int(row["id"])) for row in rows("corrections.csv")]


def test_a_test_split_that_copies_the_training_data_goes_and_the_training_data_stays(page):
    x = np.random.default_rng(0).normal(size=(100, 3))
    y = (x[:, 0] > 0) * 1
    np.savez("d.npz", x_train=x, y_train=y, x_test=x, y_test=y)
    build(config := {"dataset": "d.npz", "seeds": [1]}, "report.html")
    visit(page)
    assert sorted(remove_duplicates_in_bulk(page)) == [("test", n) for n in range(100)]
    build(config | {"corrections": "corrections.csv"}, "report.html")
    assert pd.read_csv("results/tables/duplicates.csv").empty


def test_copies_of_a_removed_original_are_not_taken_for_copies_of_each_other(page):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 40))
    x[1:3] = x[0] + np.outer([1, -1], rng.normal(0, 0.2, 40))
    np.savez("d.npz", x=x, y=np.arange(100) // 50)
    build({"dataset": "d.npz", "seeds": [1]}, "report.html")
    visit(page)
    assert remove_duplicates_in_bulk(page) == [("train", 1), ("train", 2)]
    page.click("#undo")
    page.click('[data-key="train:0"] [data-decide=remove]')
    assert remove_duplicates_in_bulk(page) == [("train", 0)]
