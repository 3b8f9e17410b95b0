"""The report, in a real browser."""

import csv
import itertools
import shutil
from pathlib import Path

import pandas as pd
from conftest import build, require
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import sync_playwright

from forgetting.core import csv as tables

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


def test_the_report_filters_sorts_and_exports(fashion):
    browser_path = shutil.which("chromium") or shutil.which("google-chrome")
    require(browser_path, "Chromium")
    for label, name in CLASSES.items():
        Path("d", name).mkdir(parents=True)
        for index, image in enumerate(fashion["x_train"][fashion["y_train"] == label][:60]):
            Image.fromarray(image).save(Path("d", name, f"{index}.png"))
    Path("d", CLASSES[7], "0.png").rename("d/=1+1/<script>.png")
    build(
        {"dataset": "d", "seeds": [1], "training": {"model": "linear", "epochs": 8}},
        "report.html",
        "figures/example_gallery.png",
    )
    worst = rows("results/tables/label_issues.csv")[0]
    assert (worst["name"], worst["label"], worst["flagged"]) == (
        "'=1+1/<script>.png",
        "'=1+1",
        "True",
    )

    with sync_playwright() as playwright:
        page, events = playwright.chromium.launch(executable_path=browser_path).new_page(), []
        for event in ("dialog", "pageerror", "request"):
            page.on(event, lambda item: events.append(getattr(item, "url", item)))
        page.goto(address := Path("results/report.html").resolve().as_uri())
        assert "are flagged" in page.inner_text(".findings")
        assert page.locator(".card .name").first.inner_text() == "=1+1/<script>.png"
        assert page.eval_on_selector_all("img", "images => images.every(i => i.naturalWidth > 0)")
        page.locator(".card input").first.check()

        page.select_option("#sort", "label")
        given = page.locator(".card .given").all_inner_texts()
        assert sum(a != b for a, b in itertools.pairwise(given)) == 2
        page.select_option("#class", label=CLASSES[8])
        assert set(page.locator(".card .given").all_inner_texts()) == {CLASSES[8]}
        page.locator(".card select").first.focus()
        page.locator(".card select").first.select_option("=1+1")
        with page.expect_download() as download:
            page.click("#export")
        corrections = [
            (row["label"], row["corrected_label"]) for row in rows(download.value.path())
        ]
    assert corrections == [("'=1+1", CLASSES[7]), (CLASSES[8], "'=1+1")]
    assert events == [address]
