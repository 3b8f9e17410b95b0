"""Encoding alone, beside peers.py, and again after a small change."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from common import FORGETTING, PEER, timed
from PIL import Image, ImageOps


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
        ours, _ = timed(encoding(source, folder), folder)
        peer, _ = timed([*PEER, "encode", source], folder)
        print(f"encoding {given.name}: {ours:.1f} s, peer {peer:.1f} s, {peer / ours:.2f}×")
        change_a_hundredth(source)
        print(f"  after 1% changed: {timed(encoding(source, folder), folder)[0]:.1f} s")
