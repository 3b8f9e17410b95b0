"""From a command to its answer on one's own data, beside peers.py. Each side has every core."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import FORGETTING, timed
from PIL import Image, ImageOps
from sklearn.datasets import make_classification

PEER = [sys.executable, str(Path(__file__).with_name("peers.py").resolve())]


def side_by_side(title, ours, theirs, folder):
    (seconds, memory), (peer, _) = timed(ours, folder), timed(theirs, folder)
    print(f"{title}: {seconds:.1f} s, {memory:.1f} GB; peer {peer:.1f} s, {peer / seconds:.2f}×")


def audit(title, source, folder):
    side_by_side(
        f"audit of {title}", [*FORGETTING, "audit", source], [*PEER, "audit", source], folder
    )


def tables():
    for rows in (1_000, 50_000, 500_000):
        x, y = make_classification(rows, 20, n_informative=10, n_classes=3, random_state=0)
        with tempfile.TemporaryDirectory() as folder:
            pd.DataFrame(x.round(4)).add_prefix("x").assign(label=y).to_csv(
                f"{folder}/t.csv", index=False
            )
            audit(f"{rows:,} rows", "t.csv", folder)


def encoding(source, folder):
    """The command of the steps up to the vectors."""
    command = [*FORGETTING, "steps", "results/summary.json", "--config", f"dataset={source}"]
    lines = subprocess.check_output(command, cwd=folder, text=True).splitlines()
    last = next(index for index, line in enumerate(lines) if "launch.py encode" in line)
    return ["sh", "-c", "\n".join(lines[: last + 1])]


def change_a_hundredth(source):
    if source.is_dir():
        for file in sorted(source.glob("*/*"))[::100]:
            ImageOps.mirror(Image.open(file)).save(file)
    else:
        table = pd.read_csv(source)
        table.loc[::100, "text"] += " (edited)"
        table.to_csv(source, index=False)


def encoded(given):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "photos" if given.is_dir() else "texts.csv")
        (shutil.copytree if given.is_dir() else shutil.copy)(given, source)
        audit(given.name, source, folder)
        shutil.rmtree(Path(folder, "results"))
        side_by_side("  encoding", encoding(source, folder), [*PEER, "encode", source], folder)
        change_a_hundredth(source)
        print(f"  after 1% changed: {timed(encoding(source, folder), folder)[0]:.1f} s")
