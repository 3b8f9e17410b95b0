"""Deciding on the page, by mouse and keys, which the offline and the served page do alike."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from browsing import (
    NAMES,
    card,
    choose,
    click,
    decided,
    decisions_in,
    export,
    fits_a_phone,
    in_bulk,
    load,
    press,
    ready,
    serving,
    settle,
    shown,
    tab,
    visit,
)

pytestmark = pytest.mark.xdist_group("browser")
in_both = pytest.mark.parametrize("review", ["offline", "served"], indirect=True)


@pytest.fixture
def table(audited):
    return audited[2]


@pytest.fixture
def review(request, audited, page):
    """It opens the flags, and gives a function that returns the decisions as they are saved."""
    shutil.copytree(audited[0], ".", dirs_exist_ok=True)
    if getattr(request, "param", "offline") == "offline":
        visit(page, "list=flagged")
        yield lambda: export(page)
    else:
        with serving(audited[1]) as address:
            visit(page, "list=flagged", address)
            yield lambda: decisions_in("t-corrections.csv")
            page.goto("about:blank")


def third_class(table, number):
    return next(name for name in NAMES if name not in table.loc[number, ["label", "given"]].values)


def test_the_first_screen_names_the_data_and_links_each_count(page, review):
    visit(page)
    assert page.inner_text("h1") == "Audit of t.csv"
    steps = page.locator("#steps a").all_inner_texts()
    assert steps[0] == "spot check" and steps[-1] == "Write the cleaned data"
    assert page.locator("#steps").bounding_box()["y"] < 250
    count = int(re.fullmatch(r"Flagged labels: (\d+) of 900", steps[1])[1])
    page.locator("#steps a").nth(1).click()
    ready(page)
    assert page.inner_text("#progress") == f"0 of {count} decided."
    page.go_back()
    of_class = page.locator("#classes tr", has_text="=dune").locator("a")
    count = of_class.inner_text()
    of_class.click()
    ready(page)
    assert page.inner_text("#progress") == f"0 of {count} decided."
    assert set(page.locator(".given").all_inner_texts()) == {"=dune"}


@in_both
def test_a_flag_in_a_table_has_its_deciding_columns_first(page, review, table):
    column_of = dict(zip(NAMES, table.columns, strict=False))
    for number in shown(page)[:5]:
        row, here = table.loc[number], page.locator(card(number))
        lines = [line.split("\t") for line in here.locator("tbody tr").all_inner_texts()]
        assert {line[0]: line[1] for line in lines} == row.iloc[:5].astype(str).to_dict()
        deciding = here.locator(".deciding th").all_inner_texts()
        assert set(deciding) == {column_of[row["label"]], column_of[row["given"]]}
        assert [line[0] for line in lines[:2]] == deciding
        usual = table[table["given"] == row["label"]][lines[0][0]].median()
        assert float(lines[0][2]) == pytest.approx(usual, abs=0.1)
        assert here.locator("[data-action=relabel]").inner_text() == f"Relabel as {row['label']}"
        near = table[(table[deciding] == [float(line[4]) for line in lines[:2]]).all(axis=1)].iloc[
            0
        ]
        assert near["label"] == row["label"] and near.name != number
        assert here.locator("thead th").nth(4).inner_text() == f"Near row\n{near['given']}"


@in_both
def test_a_chosen_class_stays_whatever_is_pressed_twice(page, review, table):
    first, second, third = shown(page)[:3]
    click(page, "Choose a class", card(first))
    page.get_by_role("option", name=(chosen := third_class(table, first))).dblclick()
    settle(page)
    click(page, "Relabel as", card(first)), click(page, "Relabel as", card(first))
    page.dblclick(f"{card(second)} [data-action=remove]")
    click(page, "Keep", card(third)), click(page, "Keep", card(third))
    assert review() == {first: chosen, second: "remove", third: "keep"}
    click(page, "Take back", card(second))
    assert review() == {first: chosen, third: "keep"}


def test_only_enter_chooses_a_class(page, review, table):
    first, second = shown(page)[:2]
    press(page, "l", "Enter", "ArrowDown", "ArrowDown", "Escape", "c")
    assert decided(page) == {} and page.is_visible("#large")
    press(page, "Escape", "l", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp")
    highlighted = page.inner_text("[aria-selected=true]")
    assert highlighted == page.get_by_role("option").all_inner_texts()[1]
    press(page, "Enter", "l")
    choose(page, (chosen := third_class(table, second))[:3])
    is_same = highlighted == table["given"][first]
    assert review() == {first: "keep" if is_same else highlighted, second: chosen}


@in_both
def test_undo_returns_to_the_example_even_from_another_page(page, review):
    ids = shown(page)
    press(page, *"kux")
    assert decided(page) == {ids[0]: "remove"}
    page.click(card(ids[-1]), position={"x": 3, "y": 3})
    press(page, "k")
    assert page.input_value("#page") == "2"
    press(page, "u")
    assert shown(page) == ids
    press(page, "x")
    assert review() == dict.fromkeys([ids[0], ids[-1]], "remove")


def test_the_keys_pass_over_what_is_decided_and_stop_at_the_end(page, review):
    page.fill("#find", "row 1")
    press(page, "Enter")
    first, second, *others = shown(page)
    click(page, "Remove", card(second))
    press(page, "p", *"k" * (len(others) + 1), "x")
    assert decided(page) == dict.fromkeys([first, *others], "keep") | {second: "remove"}


def test_a_held_key_decides_once_and_none_decides_off_screen(page, review):
    ids = shown(page)
    for _ in range(3):
        page.keyboard.down("x")
    page.keyboard.up("x")
    page.evaluate("scrollTo(0, 3000)")
    press(page, "x")
    assert decided(page) == {ids[0]: "remove"} and page.evaluate("scrollY") < 1000


def test_the_keys_work_after_each_filter_and_in_compare(page, review):
    click(page, "Filter by class")
    choose(page, "coast")
    press(page, "k")
    click(page, "Undecided")
    press(page, "x")
    first, second = shown(page)[1:3]
    press(page, "c", "r")
    assert page.get_attribute("#large .card", "data-key") == f"train:{second}"
    press(page, "Escape")
    page.fill("#find", f"row {second + 2}")
    press(page, "Enter", "k")
    assert list(review().values()) == ["keep", "remove", "beach", "keep"]
    assert first in review()


def test_undecided_follows_undo_and_a_pair_filter_shows(page, review):
    first = shown(page)[0]
    press(page, "k")
    click(page, "Undecided")
    assert first not in shown(page)
    click(page, "Undo")
    assert first in shown(page) and "undecided" in page.url
    pair = page.locator("#pairs button").first
    given, suggested, count = re.fullmatch(r"(.*) → (.*): (\d+)", pair.inner_text()).groups()
    pair.click()
    ready(page)
    assert page.inner_text("#progress") == f"0 of {count} decided."
    assert page.locator("#filters [aria-pressed=true]").all_inner_texts() == [
        f"Class: {given} ✕",
        f"Suggested: {suggested} ✕",
        "Undecided ✕",
    ]


@in_both
def test_a_reload_keeps_the_place_and_a_bulk_action_can_be_undone_after_it(page, review):
    assert page.locator("#bulk button").first.bounding_box()["y"] < 300
    click(page, "Remove all")
    press(page, "Enter")  # which cancels
    click(page, "Next")
    press(page, *"kk")
    ids, question = shown(page), in_bulk(page, "Remove all")
    assert f"Remove {len(review()) - 2} examples" in question
    page.reload()
    ready(page)
    assert shown(page) == ids and shown(page, ".current") == [ids[2]]
    click(page, "Undo")
    assert review() == dict.fromkeys(ids[:2], "keep")
    in_bulk(page, "Keep all")
    page.evaluate("addEventListener('pagehide', () => sessionStorage.clear())")
    page.reload()
    ready(page)
    in_bulk(page, "Take back")
    assert review() == dict.fromkeys(ids[:2], "keep")


@in_both
def test_an_older_file_replaces_nothing_unasked_and_a_bad_one_nothing(page, review, table):
    first, second = shown(page)[:2]
    press(page, "x")
    old = pd.DataFrame({"id": [first, second], "label": table["given"][[first, second]].values})
    old.assign(decision="keep").to_csv("old.csv", index=False)
    assert "For 1 example, the file decides otherwise" in load(page, "old.csv")
    click(page, "Keep this review's")
    assert review() == {first: "remove", second: "keep"}
    for number in (900, -1, "x"):
        old.assign(decision="remove", id=[first, number]).to_csv("bad.csv", index=False)
        assert "the train split has no such id" in load(page, "bad.csv")
    load(page, "old.csv")
    click(page, "Use the file's")
    assert review() == dict.fromkeys([first, second], "keep")


def test_the_spot_check_hides_the_models_view(page, review):
    tab(page, "spot_check")
    sample = pd.read_csv("results/tables/spot_check.csv")["id"][:20].tolist()
    assert shown(page) == sample and min(sample) < 90
    page.click(f"{card(min(sample))} [data-action=compare]")
    for text in (page.inner_text("#large"), page.inner_text("#cards"), page.inner_text("#bar")):
        assert not re.search("Relabel as|likely|Usual for|expects|nearest", text)
    assert page.is_hidden("#bulk")


def test_a_phone_is_told_of_hidden_columns_and_breaks_no_word(page, review):
    for name in ("spot_check", "outliers", "finish", "flagged"):
        tab(page, name)
        assert fits_a_phone(page)
    settle(page)
    hints = """all => all.map((box) => [box.scrollWidth > box.clientWidth,
        getComputedStyle(box, "::before").content.includes("Scroll")])"""
    assert set(map(tuple, page.eval_on_selector_all("#cards .scrolls", hints))) == {(True, True)}
    broken = """() => {
        const texts = document.createTreeWalker(cards, NodeFilter.SHOW_TEXT), found = [];
        while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/[a-z]+/gi)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) found.push(word[0]);
        }
        return found;
    }"""
    assert page.evaluate(broken) == [] and Path("results/report.html").stat().st_size < 2e6
