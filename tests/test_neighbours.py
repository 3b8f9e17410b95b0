"""Duplicates and outliers."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.spatial
from conftest import build, run
from PIL import Image

from forgetting.analysis import nearest


def groups():
    table = pd.read_csv("results/tables/duplicates.csv")
    return [list(zip(rows["split"], rows["id"], strict=True)) for _, rows in table.groupby("group")]


@pytest.mark.parametrize("max_exact", [10_000, 100])
def test_nearest_neighbours_match_a_tree(max_exact, monkeypatch):
    monkeypatch.setattr(nearest, "MAX_EXACT", max_exact)
    points = np.random.default_rng(0).normal(size=(8000, 3)).astype(np.float32)
    distances, positions = scipy.spatial.KDTree(points).query(points, range(2, 12))
    found = nearest.nearest(points)
    assert (found.positions == positions).mean() > 0.97
    assert np.median(np.abs(found.distances - distances)) < 1e-4


@pytest.mark.parametrize("count", [1, 2, 11, 12, 300, 1013])
def test_the_exact_search_misses_no_neighbour_among_ties(count):
    points = np.random.default_rng(0).integers(0, 3, (count, 6)).astype(np.float32)
    distances = scipy.spatial.distance.cdist(points, points)
    found = nearest.nearest(points)
    np.testing.assert_allclose(found.distances, np.sort(distances)[:, 1:11], atol=1e-5)
    np.testing.assert_allclose(found.distances, np.take_along_axis(distances, found.positions, 1))
    assert all(len({own, *row}) == len(row) + 1 for own, row in enumerate(found.positions))


def test_cells_may_be_empty_or_smaller_than_a_neighbourhood(monkeypatch):
    monkeypatch.setattr(nearest, "MAX_EXACT", 10)
    points = np.vstack([np.zeros((30, 2)), np.random.default_rng(0).normal(size=(20, 2))])
    found = nearest.nearest(points.astype(np.float32))
    assert np.isfinite(found.distances).all() and (found.distances[:30] < 1e-3).all()


def test_the_search_loads_no_openmp_runtime():
    """On macOS, a second one beside torch's crashes the process."""
    script = (
        "import forgetting.auditing.neighbours, threadpoolctl; "
        "print([pool['user_api'] for pool in threadpoolctl.threadpool_info()])"
    )
    assert "openmp" not in run([sys.executable, "-c", script])


def test_a_crowded_cell_far_from_the_origin_keeps_its_small_distances(monkeypatch):
    monkeypatch.setattr(nearest, "MAX_EXACT", 100)
    monkeypatch.setattr(nearest, "DISTANCES_AT_ONCE", 500)
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(size=(3000, 3)), rng.normal(50, 0.01, (300, 3))]).astype("f4")
    distances, _ = scipy.spatial.KDTree(points).query(points[-300:], range(2, 12))
    assert np.median(np.abs(nearest.nearest(points).distances[-300:] / distances - 1)) < 0.01


def test_copies_of_images_within_and_across_splits_and_strays(fashion):
    x, y = fashion["x_train"][:500].copy(), fashion["y_train"][:500].copy()

    def resaved(image):
        Image.fromarray(image).resize((70, 70)).save("copy.jpg", quality=70)
        return Image.open("copy.jpg").resize((28, 28))

    x[[10, 20, 450]] = x[0], resaved(x[1]), resaved(x[2])
    y[[10, 20, 450]] = y[0], (y[1] + 1) % 10, y[2]
    x[30] = 255 - x[30]
    np.savez("d.npz", x_train=x[:400], y_train=y[:400], x_test=x[400:], y_test=y[400:])
    training = {"model": "linear", "epochs": 2}
    removal = {"percentages": [50], "strategies": ["random"], "folds": 1}
    build(
        {"dataset": "d.npz", "seeds": [1, 2], "training": training, "removal": removal},
        "pruning.html",
        "tables/outliers.csv",
    )
    conflict, leak, exact = (
        [("train", 1), ("train", 20)],
        [("train", 2), ("test", 50)],
        [("train", 0), ("train", 10)],
    )
    assert groups() == [conflict, leak, exact]
    outliers = pd.read_csv("results/tables/outliers.csv")
    assert (outliers["id"][0], outliers["flagged"][0], len(outliers)) == (30, True, 500)
    summary = json.loads(Path("results/summary.json").read_text())
    assert [summary[key] for key in ("duplicate_groups", "conflicting_groups", "leaked")] == [
        3,
        1,
        1,
    ]
    assert "with a copy in training: 1." in Path("results/pruning.html").read_text()


def test_strays_are_flagged_although_they_are_each_others_neighbours():
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    spread = 1 / np.arange(1, 65) ** 0.5
    x = (rng.normal(size=(600, 64)) + rng.normal(size=(3, 64))[y]) * spread
    x[:12] = rng.normal(size=64) * 2 * spread[::-1] + rng.normal(size=(12, 64)) * spread / 2
    np.savez("d.npz", x=x, y=y)
    build({"dataset": "d.npz", "columns": {"group": "none"}}, "tables/outliers.csv")
    flagged = pd.read_csv("results/tables/outliers.csv").query("flagged")["id"]
    assert set(range(12)) <= set(flagged) and len(flagged) <= 24


def test_rows_that_recur_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    coarse = pd.DataFrame(
        {name: rng.choice(list("abcd"), 3000, p=[0.6, 0.2, 0.1, 0.1]) for name in "uvwxy"}
    )
    coarse["v"] = coarse["v"].where(rng.random(3000) < 0.3, coarse["u"])
    coarse.assign(label=rng.integers(0, 2, 3000)).to_csv("t.csv", index=False)
    build({"dataset": "t.csv"}, "tables/duplicates.csv")
    assert coarse.duplicated().sum() > 2000 and groups() == []

    fine = coarse.assign(
        price=rng.random(3000).round(5), weight=rng.random(3000), label=rng.integers(0, 2, 3000)
    )
    pd.concat([fine, fine[:20]]).to_csv("t.csv", index=False)
    build({"dataset": "t.csv"}, "tables/duplicates.csv")
    assert groups() == [[("train", i), ("train", 3000 + i)] for i in range(20)]
