"""CPU speed, against baselines that run side by side. Run it on an idle machine.

The parts on --data need cleanlab[datalab] and sentence-transformers.
"""

import argparse
import multiprocessing
import os
import pickle
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import encoding
import numpy as np
import peers
import torch
import waiting
from common import FORGETTING, timed
from epochs import OurLoop, median_seconds, random_data
from plain import PlainLoop, ResearchLoop, plain_model

from forgetting import Recorder, forgetting_count
from forgetting.analysis.correlation import pearson
from forgetting.config.recipes import MODELS
from forgetting.config.settings import Removal
from forgetting.core import store
from forgetting.core.process import reuse_freed_memory
from forgetting.data.sources.builtin import SAMPLE
from forgetting.experiments.plan import CURVE_PERCENTAGES
from forgetting.training.devices import hardware

CASES = [  # model, examples, shape, batch size
    ("cnn", 60_000, (28, 28, 1), 64),
    ("cnn", 6_000, (32, 32, 3), 128),
    ("cnn", 3_000, (48, 40, 1), 17),
    ("cnn", 1_500, (64, 64, 3), 256),
    ("convnet", 3_000, (32, 32, 3), 128),
    ("convnet", 1_000, (56, 48, 1), 50),
    ("resnet18", 256, (32, 32, 3), 128),
    ("mlp", 30_000, (384,), 128),
    ("mlp", 50_000, (20,), 32),
]


def fashion(repeat=1):
    with np.load(SAMPLE) as arrays:
        train = (
            np.tile(arrays["x_train"], (repeat, 1, 1))[..., None],
            np.tile(arrays["y_train"], repeat),
        )
        return train, (arrays["x_test"][..., None], arrays["y_test"])


def start_loop(kind, precision, model, count, shape, batch_size):
    global loop
    torch.set_num_threads(1)
    if kind is OurLoop:
        reuse_freed_memory()  # as our jobs do; it affects the whole process
    recipe = replace(MODELS[model].recipe, batch_size=batch_size, precision=precision)
    loop = kind(replace(recipe, flip=recipe.crop > 0), *random_data(count, shape))


def next_epoch():
    loop.epoch()


def epochs():
    spawn = multiprocessing.get_context("spawn")
    has_bfloat16 = hardware(torch.device("cpu")).bfloat16
    with spawn.Pool(1) as ours, spawn.Pool(1) as plain:
        for case in CASES:
            is_mixed = has_bfloat16 and MODELS[case[0]].batch_norm
            for precision in ["float32", "bfloat16"][: 1 + is_mixed]:
                ours.apply(start_loop, (OurLoop, precision, *case))
                plain.apply(start_loop, (PlainLoop, "float32", *case))
                tasks = {
                    "ours": lambda: ours.apply(next_epoch),
                    "plain": lambda: plain.apply(next_epoch),
                }
                took = median_seconds(tasks, 3)
                print(
                    "{}, {:,} × {}, batch {},".format(*case),
                    f"{precision}: {took['ours']:.2f} s, plain {took['plain']:.2f} s,",
                    f"{took['plain'] / took['ours']:.2f}×",
                )


def recording():
    recipe, data = MODELS["cnn"].recipe, fashion()
    loops = {record: OurLoop(recipe, *data, epochs=21, record=record) for record in (True, False)}
    took = median_seconds({name: loop.epoch for name, loop in loops.items()}, 20)
    started = time.perf_counter()
    loops[True].trainer.recorder.history()
    total = took[True] + (time.perf_counter() - started) / 21
    print(f"recording, with its final sort: {total / took[False] - 1:+.1%}")
    took = median_seconds(
        {"ours": OurLoop(recipe, *data).epoch, "research": ResearchLoop(recipe, *data).epoch}, 2
    )
    print(
        f"a DataLoader loop with per-example bookkeeping: {took['research'] / took['ours']:.1f}× "
        "our time"
    )


def plain_run(keep):
    torch.set_num_threads(1)
    (x, y), test = fashion()
    loop = PlainLoop(MODELS["cnn"].recipe, (x[:keep], y[:keep]), test)
    return [loop.epoch() for _ in range(loop.recipe.epochs)]


def job():
    cores, removal = len(os.sched_getaffinity(0)), Removal()
    sizes = [100 * (100 - int(percent)) for percent in CURVE_PERCENTAGES] * len(removal.strategies)
    folds = [8_000] * 5  # that `auto` needs
    keeps, started = sorted([10_000, *sizes] * 3 + folds, reverse=True), time.perf_counter()
    with multiprocessing.get_context("spawn").Pool(cores) as pool:
        pool.map(plain_run, keeps, 1)
    plain, figure = time.perf_counter() - started, "results/figures/removal_curve.png"
    with tempfile.TemporaryDirectory() as folder:
        command = [*FORGETTING, "run", figure, "--cores", str(cores)]
        ours, _ = timed(["env", f"NUMBA_CACHE_DIR={folder}/numba", *command], folder)
        print(
            f"the default job, {len(keeps)} runs on {cores} cores: {ours:.0f} s, plain {plain:.0f} "
            f"s, {plain / ours:.2f}×"
        )
        Path(folder, figure).unlink()
        print(f"a re-plot: {timed(command, folder)[0]:.1f} s")
        dry_run = [*FORGETTING, "run", "study", "-n", "--configfile", "cifar10"]
        print(f"a dry run of the CIFAR-10 study: {timed(dry_run, folder)[0]:.1f} s")


def write_runs(folder, examples, presentations, runs=5):
    rng = np.random.default_rng(0)
    margin = rng.standard_normal((presentations, examples), np.float32) + rng.normal(
        3, 2, examples
    ).astype("f4")
    loss = np.logaddexp(0, -margin)
    arrays = {
        "correct": margin > 0,
        "loss": loss,
        "margin": margin,
        "error_norm": loss,
        "rival": np.ones(margin.shape, "i2"),
    }
    about = {
        "ids": np.arange(examples),
        "labels": np.zeros(examples, int),
        "presentations": np.full(examples, presentations),
    }
    store.save(Path(folder, "runs/0.pkl"), arrays | about)
    for run in range(1, runs):
        os.link(Path(folder, "runs/0.pkl"), Path(folder, f"runs/{run}.pkl"))
    return arrays


def score(folder, target):
    """The steps behind a target, each in a process of its own, as Snakemake starts them."""
    script = subprocess.check_output(
        [*FORGETTING, "steps", target, "--config", "runs=runs"], cwd=folder, text=True
    )
    return timed(["sh", "-c", script], folder)


def naive_sort(path, runs=5):
    counts = {}
    for _ in range(runs):
        for index, (_, correct, _) in pickle.loads(path.read_bytes()).items():
            events = np.count_nonzero(np.diff(correct) == -1) if any(correct) else len(correct)
            counts[index] = counts.get(index, 0) + events
    return sorted(counts, key=counts.get)


def scoring():
    with tempfile.TemporaryDirectory() as folder:
        arrays, lists = write_runs(folder, 50_000, 200), Path(folder, "lists.pkl")
        columns = (arrays[name].T.tolist() for name in ("loss", "correct", "margin"))
        lists.write_bytes(
            pickle.dumps(
                {
                    i: [a, list(map(int, b)), c]
                    for i, (a, b, c) in enumerate(zip(*columns, strict=True))
                }
            )
        )
        started = time.perf_counter()
        naive_sort(lists)
        naive, (ours, _) = (
            time.perf_counter() - started,
            score(folder, "results/forgetting/sorted.pkl"),
        )
        print(
            f"sorting 5 × 200 × 50,000: {ours:.2f} s, from lists per example {naive:.1f} s, "
            f"{naive / ours:.0f}×"
        )


def scale():
    for examples in (320_000, 1_280_000):
        with tempfile.TemporaryDirectory() as folder:
            write_runs(folder, examples, 90)
            for target in ("forgetting/sorted.pkl", "report.html"):
                seconds, memory = score(folder, f"results/{target}")
                print(f"{target} from 5 × 90 × {examples:,}: {seconds:.1f} s, {memory:.1f} GB")


def agreement():
    recipe, (train, test), counts = MODELS["cnn"].recipe, fashion(), {}
    for kind in ("kernel", "torch"):
        results = []
        for seed in (1, 2, 3):
            torch.manual_seed(seed)
            trainer = OurLoop(recipe, train, test, seed=seed).trainer
            if kind == "torch":
                torch.manual_seed(seed + 10)
                model = plain_model("cnn", (1, 28, 28), 10).to(memory_format=torch.channels_last)
                trainer = replace(trainer, model=model, seed=seed + 10, recorder=Recorder(10_000))
            for _ in trainer.steps():
                pass
            results.append(trainer.results())
        counts[kind] = [forgetting_count(result["correct"]) for result in results]
        accuracies = ", ".join(f"{result['test_accuracy'][-1]:.2f}" for result in results)
        print(
            f"{kind}: accuracy {accuracies}; mean count "
            f"{', '.join(f'{c.mean():.3f}' for c in counts[kind])}"
        )
    for first, second in [("kernel", "kernel"), ("torch", "torch"), ("kernel", "torch")]:
        mean = np.mean([pearson(a, b) for a in counts[first] for b in counts[second] if a is not b])
        print(f"correlation of counts between seeds, {first} and {second}: {mean:.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scale, epochs, recording, job, scoring, agreement)}
    parser = argparse.ArgumentParser(description=__doc__)
    about = "CSV files with the column label, and text if they are texts; or class folders"
    parser.add_argument("--data", nargs="+", type=Path, default=[], help=about)
    parser.add_argument("--release", type=Path, help="the src/ of another version, to audit with")
    parser.add_argument("--only", nargs="+", choices=[*parts, "audits", "encoding"])
    arguments = parser.parse_args()
    parts["audits"] = lambda: [waiting.audits(data, arguments.release) for data in arguments.data]
    encoded = [data for data in arguments.data if not peers.is_table(data)]
    parts["encoding"] = lambda: [encoding.encoded(data) for data in encoded]
    torch.set_num_threads(1)
    print("Native bfloat16:", hardware(torch.device("cpu")).bfloat16)
    for name in arguments.only or parts:
        parts[name]()
