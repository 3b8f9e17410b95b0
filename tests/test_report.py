"""The offline page, in a real browser."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsing import (
    HOSTILE,
    card,
    choose,
    click,
    decided,
    export,
    fits_a_phone,
    folder_with_a_stray,
    in_bulk,
    load,
    noisy_table,
    press,
    ready,
    rows,
    shown,
    tab,
    visit,
)
from conftest import build
from hypothesis import given
from hypothesis import strategies as st

from forgetting.core import csv as tables
from forgetting.core import store
from forgetting.core.errors import UserError

pytestmark = pytest.mark.xdist_group("browser")


@given(st.lists(st.text("=+-@'\t\r\n \",1a", max_size=4), min_size=1, max_size=5))
def test_any_text_survives_a_table_and_is_no_formula(names):
    Path("t.csv").write_bytes(tables.encode(pd.DataFrame({"id": 0, "name": names})))
    assert tables.read(Path("t.csv"))["name"].tolist() == names
    for row in rows("t.csv"):
        assert not row["name"].lstrip().startswith(("=", "+", "@", "-")) or float(row["name"]) <= 0


def test_from_the_audit_of_a_folder_to_a_cleaned_one(page, fashion):
    config, stray = folder_with_a_stray(fashion)
    build(config, "report.html", "figures/example_gallery.png")
    worst = rows("results/tables/label_issues.csv")[0]
    assert [worst[name] for name in ("name", "label", "flagged")] == [
        "'=1+1/<script>.png",
        "'=1+1",
        "True",
    ]

    visit(page)
    assert not re.search(r"\b(columns?|rows?|cells?)\b", page.inner_text("#overview"), re.I)
    tab(page, "flagged")
    first = page.locator(".card").first
    assert first.locator(".name").inner_text() == "=1+1/<script>.png"
    assert first.locator(".like-suggestion").all_inner_texts() == [HOSTILE[7]] * 4
    first.locator("img").first.click()
    page.wait_for_selector("#large .example img[src$='%3Cscript%3E.png']")
    assert page.locator("#large .typical img").count() == 6
    page.wait_for_function(
        "() => [...large.querySelectorAll('img')].every((i) => i.naturalWidth > 0)"
    )
    press(page, "r", "Escape")
    tab(page, "doubtful")
    click(page, "Filter by class")
    choose(page, HOSTILE[8])
    assert set(page.locator(".card .given").all_inner_texts()) == {HOSTILE[8]}
    moved, removed = page.locator(".card .name").all_inner_texts()[:2]
    press(page, "l")
    choose(page, "=")
    press(page, "x")
    assert list(export(page).values()) == [HOSTILE[7], "=1+1", "remove"]
    assert rows("corrections.csv")[1]["corrected_label"] == "'=1+1" and fits_a_phone(page)

    build(config | {"corrections": "corrections.csv"}, "datasets/cleaned")
    cleaned = Path("results/datasets/cleaned")
    assert [len(list((cleaned / name).iterdir())) for name in HOSTILE.values()] == [61, 60, 58]
    assert (cleaned / HOSTILE[7] / "<script>.png").read_bytes() == stray
    assert not (cleaned / removed).exists()
    assert Path("d", moved).read_bytes() in map(Path.read_bytes, (cleaned / "=1+1").iterdir())


def test_from_the_audit_of_a_table_to_a_cleaned_one_in_two_rounds(page):
    config, right = noisy_table()
    reviewed, given = config | {"corrections": "corrections.csv"}, pd.read_csv("t.csv")["label"]
    build(config, "report.html")
    visit(page, "list=spot_check")
    sample = shown(page)
    for number in sample:
        press(page, "l" if number < 90 else "k")
        if number < 90:
            choose(page, right["label"][number])
    tab(page, "flagged")
    kept, removed = [number for number in shown(page) if number not in sample][:2]
    click(page, "Keep", card(kept)), click(page, "Remove", card(removed))
    in_bulk(page, "Relabel all as suggested")
    exported = export(page)
    by_hand = {int(row["id"]) for row in rows("corrections.csv") if not row["bulk"]}
    assert by_hand == {*sample, kept, removed}
    tab(page, "finish")
    assert page.locator("#finish .command").all_inner_texts() == [
        "forgetting export t.csv --corrections corrections.csv --to cleaned --config outcome=false",
        "forgetting audit t.csv --config outcome=false corrections=corrections.csv",
    ]

    build(reviewed, "report.html", "datasets/cleaned")
    expected = right.assign(label=right["label"].where(right.index != kept, given))
    cleaned = pd.read_csv("results/datasets/cleaned/t.csv")
    pd.testing.assert_frame_equal(cleaned, expected.drop(index=removed).reset_index(drop=True))
    visit(page, "list=doubtful")
    assert "still wrong: 0 to " in page.text_content("#overview")
    assert not exported.keys() & shown(page) and export(page) == exported

    # An applied decision can be seen, changed and taken back.
    visit(page, f"list=decided&find=row {kept + 2}")
    assert decided(page)[kept] == "keep" and page.inner_text(f"{card(kept)} dd") == str(
        right["w"][kept]
    )
    click(page, "Remove", card(kept))
    visit(page, f"list=decided&find=row {removed + 2}")
    click(page, "Take back", card(removed))
    page.reload()
    ready(page)
    del exported[removed]
    assert export(page) == exported | {kept: "remove"}

    # What was changed in the file since is newer than the browser's.
    edited = pd.read_csv("corrections.csv", keep_default_na=False)
    edited.loc[edited["id"] == kept, ["decision", "corrected_label"]] = (
        "relabel",
        right["label"][kept],
    )
    edited.to_csv("corrections.csv", index=False)
    build(reviewed, "report.html")
    visit(page, "list=decided")
    assert export(page) == exported | {kept: right["label"][kept]}


def test_a_review_survives_back_and_is_for_its_dataset_alone(page):
    build(noisy_table()[0], "report.html")
    visit(page, "list=flagged")
    press(page, *"nnx")
    chosen = decided(page)
    Path("other.html").write_text("elsewhere")
    page.goto(Path("other.html").resolve().as_uri())
    page.go_back()
    ready(page)
    assert decided(page) == export(page) == chosen

    build(noisy_table("u.csv", seed=1)[0], "report.html")
    visit(page)
    assert "does not fit this data" in load(page, "corrections.csv") and page.is_disabled("#export")


def test_a_review_that_excel_saved_again_loads(page):
    config, _ = noisy_table()
    table = pd.read_csv("t.csv").replace({"label": {"beach": "café", "coast": "07"}})
    table.assign(id=[f"{i:04}" for i in range(900)]).to_csv("t.csv", index=False)
    build(config, "report.html")
    visit(page, "list=flagged")
    in_bulk(page, "Relabel all as suggested")
    export(page)
    before = rows("corrections.csv")
    saved = pd.read_csv("corrections.csv").replace("07", "7")  # its names are numbers now
    saved.to_csv("excel.csv", index=False, encoding="cp1252")
    click(page, "Undo")
    assert load(page, "excel.csv") == f"Loaded {len(before)} decisions."
    export(page)
    assert rows("corrections.csv") == before


def test_all_of_5000_flags_and_as_many_others_can_be_reached(page):
    rng, labels = np.random.default_rng(0), np.arange(50_000) % 2
    margin = np.where(np.arange(50_000) < 5000, -6, 6) + rng.normal(0, 0.3, (3, 50_000))
    margin[:2, :300] = margin[0, 300:500] = 1
    arrays = {"correct": margin > 0, "margin": margin, "loss": np.logaddexp(0, -margin)}
    arrays |= {"rival": np.tile(1 - labels, (3, 1)), "presentations": np.full(50_000, 3)}
    store.save(Path("run.pkl"), arrays | {"ids": np.arange(50_000), "labels": labels})
    margin[:, :1000] = -6
    arrays |= {"correct": margin > 0, "loss": np.logaddexp(0, -margin)}
    store.save(Path("run2.pkl"), arrays | {"ids": np.arange(50_000), "labels": labels})
    build({"runs": "run*.pkl"}, "report.html")
    visit(page, "list=flagged")
    every = """async () => {
        const ids = [];
        const drawn = async () => { while (cards.ariaBusy === 'true') await null; };
        for (let last; last !== page.value; next.click(), await drawn()) {
            last = page.value;
            ids.push(...[...cards.children].map((card) => Number(card.dataset.key.slice(6))));
        }
        return ids;
    }"""
    assert sorted(page.evaluate(every)) == list(range(5000))
    assert page.evaluate("document.all.length") < 2000
    in_bulk(page, "Relabel all as suggested")
    page.reload()
    ready(page)
    assert page.inner_text("#progress") == "5,000 of 5,000 decided." and len(export(page)) == 5000
    tab(page, "doubtful")
    page.fill("#page", "999")
    press(page, "Enter")
    assert page.inner_text("#pages") == "250" and "other 40,000" in page.inner_text("#end")

    # The text counts as the figure does, which a phone shows at a size that can be read.
    visit(page)
    drawn = pd.read_csv("results/tables/forgetting_histogram.csv")["examples"].iloc[-1]
    assert drawn == 4750 and "a run never learned 4,750." in page.inner_text("#overview")
    assert fits_a_phone(page)
    scale = page.eval_on_selector(".figure", "(figure) => figure.width / figure.naturalWidth")
    assert scale * 9 * 130 / 72 > 11  # pixels, of the smallest text


def test_a_review_is_refused_once_its_rows_may_have_moved(page):
    table = pd.DataFrame(
        {"a": np.linspace(0, 1, 300).round(4) ** 2, "label": np.repeat([*"xy"], 150)}
    )
    table.to_csv("t.csv", index=False)
    config = {"dataset": "t.csv", "seeds": [1]}
    build(config, "report.html")
    visit(page, "list=doubtful&class=x")
    press(page, "x")
    export(page)
    table.drop(index=0).assign(label=table["label"].shift(1)).to_csv("t.csv", index=False)
    with pytest.raises(UserError, match="the data has changed"):
        build(config | {"corrections": "corrections.csv"}, "datasets/cleaned")
    build(config, "report.html")
    visit(page)
    assert "the data has changed" in load(page, "corrections.csv")

    pd.read_csv("corrections.csv").drop(columns="data").to_csv("corrections.csv", index=False)
    build(config | {"corrections": "corrections.csv"}, "datasets/cleaned")
    assert len(pd.read_csv("results/datasets/cleaned/t.csv")) == 298


def test_only_counted_outliers_are_removed_in_bulk_and_a_bad_cell_is_shown(page):
    x = np.random.default_rng(0).random((200, 2))
    x[7, 1] = 500
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "label": x[:, 0] > 0.5}).to_csv("t.csv", index=False)
    build({"dataset": "t.csv"}, "report.html")
    visit(page, "list=quality")
    assert page.locator(".reason").all_inner_texts() == ["out of range: b is 500"]
    tab(page, "outliers")
    in_bulk(page, "Remove all")
    flagged = pd.read_csv("results/tables/outliers.csv").query("flagged")["id"]
    assert 7 in decided(page) and sorted(decided(page)) == sorted(flagged) and len(flagged) < 20
    assert page.inner_text("[aria-current=true]") == f"Outliers {len(flagged)}"


@pytest.mark.parametrize("outcome", [None, True, False])
def test_flags_that_may_be_surprises_have_no_bulk_actions(page, outcome):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 600)
    x, wrong = rng.normal(size=(600, 3)) + 6 * truth[:, None], rng.random(600) < 0.05
    np.savez("d.npz", x=x, y=truth ^ wrong)
    build({"dataset": "d.npz", "outcome": outcome}, "report.html")
    visit(page, "list=flagged")
    assert page.get_by_text("Relabel all as suggested").is_visible() == (outcome is False)
    assert ("or a surprise" in page.locator(".reason").first.inner_text()) == (outcome is not False)
