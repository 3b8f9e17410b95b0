"""Strays that are planted in real sets, beside cleanlab's Datalab on the same vectors.

Give pairs of a set and the set that its strays come from. Each stray gets a label at random.
"""

import argparse
from pathlib import Path

import numpy as np
from planting import datalab, folder_for, our_table, rows_of, write
from sklearn.metrics import average_precision_score

SHARE, FEWEST = 0.02, 5


def plant(data, strays, rng):
    rows, others = rows_of(data), rows_of(strays)
    examples = [(str(number), *row) for number, row in enumerate(rows)]
    for number in rng.permutation(len(others))[: max(FEWEST, int(SHARE * len(rows)))]:
        examples.append((f"stray-{number}", others[number][0], rows[rng.integers(len(rows))][1]))
    return write("strays", examples)


def report(who, is_stray, scores, flagged):
    found, false = (is_stray & flagged).sum(), (~is_stray & flagged).sum()
    precision = average_precision_score(is_stray, scores)
    print(f"  {who}: {found} of {is_stray.sum()}, {false} false; average precision {precision:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=lambda path: Path(path).resolve(), nargs="+")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    for data, strays in zip(arguments.sets[::2], arguments.sets[1::2], strict=True):
        print(f"{data.stem}, with strays from {strays.stem}", flush=True)
        with folder_for(data):
            planted = plant(data, strays, np.random.default_rng(0))
            ours = our_table(planted, "outliers").sort_values("id")
            is_stray = ours["name"].str.startswith("stray").to_numpy()
            report("ours", is_stray, ours["outlier_score"], ours["flagged"].to_numpy())
            if not arguments.no_peers:
                theirs = datalab(planted, "outlier")[1]
                flagged = theirs["is_outlier_issue"].to_numpy()
                report("Datalab", is_stray, -theirs["outlier_score"], flagged)
