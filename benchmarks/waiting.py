"""From a command to its answer, beside peers.py. Each side starts from nothing, with every core.

Some labels are flipped first, so that the same runs also show how well each side finds them.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from common import FORGETTING, PEER, timed

FLIPPED = 0.05
SECONDS_OF_REPEATS, MOST_REPEATS = 40, 5
PEER_LIMIT = 200  # seconds
NOTEBOOK_ROWS, PROBABILITY_ROWS = 2_000, 50_000  # the largest tables that get those further rows
SECOND_CALL = """
import time, pandas, {module}
for name in ("first.csv", "data.csv"):
    started = time.perf_counter()
    {call}
print(time.perf_counter() - started)
"""
CALLS = {
    "forgetting": "forgetting.audit(pandas.read_csv(name), 'label')",
    "peers": "peers.audit(peers.Path(name))",
}


def flipped(labels, seed):
    rng, (classes, numbers) = np.random.default_rng(seed), np.unique(labels, return_inverse=True)
    shifts = rng.integers(1, len(classes), len(labels)) * (rng.random(len(labels)) < FLIPPED)
    return classes[(numbers + shifts) % len(classes)]


def write(given, source, seed):
    """A copy with flipped labels. It returns which are wrong, in the order that both sides read."""
    if given.is_file():
        table = pd.read_csv(given)
        table.assign(label=(labels := flipped(table["label"], seed))).to_csv(source, index=False)
        return labels != table["label"].to_numpy()
    files, wrong = sorted(given.glob("*/*")), {}
    for number, label in enumerate(flipped([file.parent.name for file in files], seed)):
        (source / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(file := files[number], copy := source / label / f"{number:07}{file.suffix}")
        wrong[copy] = label != file.parent.name
    return np.array([wrong[copy] for copy in sorted(wrong)])


def f1(wrong, flagged):
    return 2 * (wrong & flagged).sum() / (wrong.sum() + flagged.sum())


def ours(source, wrong, words=(), release=None):
    shutil.rmtree(source.with_name("results"), ignore_errors=True)
    shutil.rmtree(source.with_name(".snakemake"), ignore_errors=True)
    command = [*FORGETTING, "audit", source.name, *words]
    took = timed(["env", f"PYTHONPATH={release}", *command] if release else command, source.parent)
    issues = pd.read_csv(source.with_name("results") / "tables/label_issues.csv").sort_values("id")
    return *took, f1(wrong, issues["flagged"].to_numpy())


def theirs(source, wrong, words=()):
    try:
        took = timed([*PEER, "audit", source.name, *words], source.parent, PEER_LIMIT)
    except subprocess.CalledProcessError as error:
        if error.returncode != 124:
            raise
        return PEER_LIMIT, np.nan, np.nan
    return *took, f1(wrong, np.load(source.with_name("flagged.npy")))


def second_call(module, folder):
    shutil.rmtree(folder / "results", ignore_errors=True)
    script = f"import sys; sys.path.append({str(Path(__file__).resolve().parent)!r})"
    script += SECOND_CALL.format(module=module, call=CALLS[module])
    command = [sys.executable, "-c", script]
    printed = subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL)
    return float(printed.splitlines()[-1]), np.nan, np.nan


def side_by_side(title, *sides):
    """They take turns. A side returns its seconds, GB and F1 for a seed of flips."""
    found = []
    while len(found) < MOST_REPEATS and sum(r[0][0] + r[1][0] for r in found) < SECONDS_OF_REPEATS:
        found.append([side(len(found)) for side in sides])
    seconds, memory = np.median(found, axis=0).T[:2]
    scores, over = np.mean(found, axis=0)[:, 2], "over " if seconds[1] == PEER_LIMIT else ""
    line = f"{title}, {len(found)} runs: {seconds[0]:.2f} s, peer {over}{seconds[1]:.2f} s, "
    line += f"{over}{seconds[1] / seconds[0]:.2f}×"
    if np.isfinite(scores[0]):
        line += f"; {memory[0]:.2f} GB; F1 {scores[0]:.3f}, peer {scores[1]:.3f}"
    if len(sides) > 2:
        line += f"; the release: {seconds[2]:.1f} s, F1 {scores[2]:.3f}"
    print(line, flush=True)


def audits(given, release):
    """`release` is the src/ of another version, to compare with that too."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = folder / ("data.csv" if given.is_file() else "photos")

        def fresh(seed):
            shutil.rmtree(folder / "photos", ignore_errors=True)
            return source, write(given, source, seed)

        def with_probabilities(seed):
            wrong, table = fresh(seed)[1], pd.read_csv(source)
            found = peers.held_out_probabilities(peers.features_of(table), table["label"])
            np.save(folder / "p.npy", found)
            return ours(source, wrong, ["--config", "pred_probs=p.npy"])

        sides = [lambda seed: ours(*fresh(seed)), lambda seed: theirs(*fresh(seed))]
        sides += [lambda seed: ours(*fresh(seed), release=release.resolve())] if release else []
        side_by_side(given.name, *sides)
        rows = len(pd.read_csv(given)) if peers.is_table(given) else np.inf
        if rows <= NOTEBOOK_ROWS:
            write(given, folder / "first.csv", MOST_REPEATS)
            calls = (lambda _, module=module: second_call(module, folder) for module in CALLS)
            side_by_side("  as a second call", *calls)
        if rows <= PROBABILITY_ROWS:
            sides = [with_probabilities, lambda seed: theirs(*fresh(seed), ["p.npy"])]
            side_by_side("  with pred_probs", *sides)
