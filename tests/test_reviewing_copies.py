"""Groups of duplicates on the page."""

import numpy as np
import pandas as pd
import pytest
from browsing import card, click, decided, export, in_bulk, press, rows, shown, tab, visit
from conftest import build

pytestmark = pytest.mark.xdist_group("browser")
ALL_BUT_ONE = "Remove all but one of each group"


def audited(page, **arrays):
    np.savez("d.npz", **arrays)
    build(config := {"dataset": "d.npz", "outcome": False}, "report.html")
    visit(page, "list=duplicates")
    return config


def removed(page):
    export(page)
    found = rows("corrections.csv")
    return sorted((row["split"], int(row["id"])) for row in found if row["decision"] == "remove")


def test_a_conflict_and_the_last_copy_are_left_to_the_reviewer(page):
    x = np.random.default_rng(0).normal(size=(300, 3))
    x[:, 0] += 3 * np.sign(x[:, 0])
    x[[0, 2], 0] = 4.5  # deep in their class
    ids = np.array([*range(300), 0, 1, 1, 2])
    is_wrong = (np.arange(304) == 0) | (ids == 2)
    audited(page, x=x[ids], y=((x[ids, 0] > 0) ^ is_wrong) * 1)
    assert shown(page) == [0, 300, 1, 301, 302, 2, 303]
    tops = [page.locator(card(number)).bounding_box()["y"] for number in (1, 301, 302)]
    assert len(set(tops)) == 1  # side by side

    tab(page, "flagged")
    assert {2, 303} <= set(shown(page))
    assert "2 duplicates, whose groups would have no copy left" in in_bulk(page, "Remove all")
    assert not {2, 303} & decided(page).keys()
    click(page, "Undo"), tab(page, "duplicates")
    in_bulk(page, ALL_BUT_ONE)
    assert "nothing here to remove" in in_bulk(page, ALL_BUT_ONE)
    assert decided(page) == dict.fromkeys([301, 302, 303], "remove")
    assert page.inner_text("#progress") == "2 of 3 groups decided."
    click(page, "Remove", card(1))
    assert "the last copy" in page.inner_text("#question")
    press(page, "Enter")
    assert 1 not in decided(page)

    click(page, "Keep this one", card(302))
    assert decided(page) == dict.fromkeys([1, 301, 303], "remove")
    click(page, "Conflicts")
    assert shown(page) == [0, 300]
    press(page, "n", "o")
    assert decided(page) == {0: "remove", 300: "keep"}


def test_keeping_a_label_does_not_settle_its_group(page):
    x = np.random.default_rng(0).normal(size=(100, 3))[[*range(100), 0, 1]]
    audited(page, x=x, y=(x[:, 0] > 0) * 1)
    press(page, *"kk")  # both of the first group, which are no copies after all
    for number in (1, 101):
        visit(page, f"list=doubtful&find={number}")
        click(page, "Keep", card(number))
    assert "One of 2 duplicates" in page.inner_text(card(101))
    tab(page, "duplicates")
    assert page.inner_text("#progress") == "1 of 2 groups decided."
    assert "corrected the label of 1" in in_bulk(page, ALL_BUT_ONE)
    assert decided(page) == {0: "keep", 100: "keep", 1: "keep", 101: "remove"}


def test_a_leak_loses_its_training_copy_and_not_the_held_out_one(page):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 40))
    x[360:] = x[:40] + rng.normal(0, 0.01, (40, 40))
    audited(page, x=x, y=np.arange(400) // 20 % 2)
    copies = pd.read_csv("results/tables/duplicates.csv")
    leaks = copies[copies.groupby("group")["leak"].transform("any")]
    assert set(leaks["id"][leaks["leak"]] < 40) == {False, True}  # in either order of rows
    click(page, "Leaks")
    assert shown(page) == leaks["id"].tolist()
    in_bulk(page, ALL_BUT_ONE)
    assert decided(page) == dict.fromkeys(leaks["id"][~leaks["leak"]], "remove")


def test_a_test_split_that_copies_the_training_data_goes_and_the_training_data_stays(page):
    x = np.random.default_rng(0).normal(size=(100, 3))
    y = (x[:, 0] > 0) * 1
    config = audited(page, x_train=x, y_train=y, x_test=x, y_test=y)
    in_bulk(page, ALL_BUT_ONE)
    assert removed(page) == [("test", n) for n in range(100)]
    build(config | {"corrections": "corrections.csv"}, "report.html")
    assert pd.read_csv("results/tables/duplicates.csv").empty


def test_copies_of_a_removed_original_are_not_taken_for_copies_of_each_other(page):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(140, 40))
    x[1:3] = x[0] + np.outer([1, -1], rng.normal(0, 0.2, 40))
    y = np.arange(140) // 50 % 2
    audited(page, x_train=x[:100], y_train=y[:100], x_test=x[100:], y_test=y[100:])
    in_bulk(page, ALL_BUT_ONE)
    assert removed(page) == [("train", 1), ("train", 2)]
    click(page, "Undo"), click(page, "Remove", card(0))
    in_bulk(page, ALL_BUT_ONE)
    assert removed(page) == [("train", 0)]
