"""Time and memory to read large tables, from the command to the prepared arrays."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import FORGETTING, timed

CASES = {  # rows, columns, and how a number is written
    "10 million numbers, 100 columns": (100_000, 100, "%.6g"),
    "10 million numbers, 10 columns": (1_000_000, 10, "%.6g"),
    "1 GB of decimals": (1_050_000, 100, "%.6g"),
    "1 GB of pixels": (500_000, 784, "pixels"),
    "past the limit": (1_200_000, 100, "%.6g"),
}


def write(path, rows, columns, form):
    """A block of distinct rows, over and over."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(5000, columns))
    if form == "pixels":
        values, form = (100 * values - 60).clip(0, 255), "%d"
    np.savetxt(path, np.column_stack([values, rng.integers(0, 5, 5000)]), form, ",")
    block = path.read_bytes()
    with path.open("wb") as file:
        file.write(",".join([*(f"x{i}" for i in range(columns)), "label\n"]).encode())
        file.writelines([block] * (rows // 5000))


if __name__ == "__main__":
    # `steps` plans, which reads the table; the first two commands that it prints prepare it.
    steps = " ".join([*FORGETTING, "steps results/tables/examples.csv --config dataset=t.csv"])
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "t.csv"), *case)
            subprocess.run("sync")
            seconds, memory = timed(["sh", "-c", f"{steps} | head -n 3 | sh"], folder)
            outcome = "read" if any(Path(folder).rglob("inputs.npy")) else "refused"
            size = path.stat().st_size / 1e9
            print(f"{name} ({size:.2f} GB): {outcome} in {seconds:.1f} s, {memory:.1f} GB")
