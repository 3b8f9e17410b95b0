"""How long a reviewer waits in Chromium, on a made-up table with a tenth of its labels flipped."""

import argparse
import contextlib
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import FORGETTING, timed
from playwright.sync_api import sync_playwright

DECISIONS, PAUSE = 120, 300  # milliseconds between keys, which is a very quick reviewer's
# From each key to the frame that shows its decision, to "Saved", and to a new page's first frame.
STOPWATCH = """() => {
    window.times = { shown: [], saved: [], "new page": [] };
    const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const until = async (isSo) => { while (!isSo()) await new Promise((r) => setTimeout(r, 1)); };
    addEventListener("keydown", async ({ timeStamp }) => {
        const card = cards.querySelector(".current");
        const note = (name) => times[name].push(performance.now() - timeStamp);
        await frame();
        if (card.dataset.decision) note("shown");
        if (saved.textContent) until(() => saved.textContent === "Saved").then(() => note("saved"));
        if (card.nextSibling) return;
        await until(() => !card.isConnected).then(frame);
        note("new page");
    }, true);
}"""
READY = "#cards[aria-busy=false] .current"


def write_table(path, count):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 10, count)
    numbers = rng.normal(size=(count, 30)) + rng.normal(size=(10, 30))[truth]
    labels = np.where(rng.random(count) < 0.1, (truth + rng.integers(1, 10, count)) % 10, truth)
    table = pd.DataFrame(numbers.round(3)).add_prefix("x")
    table.assign(site=rng.choice([*"abc"], count), label=labels).to_csv(path, index=False)


def decide(page, title, address):
    page.goto("about:blank")
    started = time.perf_counter()
    page.goto(address)
    page.wait_for_selector(READY, timeout=0)
    print(f"{title}: opens in {time.perf_counter() - started:.1f} s")
    page.evaluate(STOPWATCH)
    for number in range(DECISIONS):
        page.keyboard.press("k" if "doubtful" in address or number % 10 == 0 else "r")
        page.wait_for_timeout(PAUSE)
        page.wait_for_selector(READY, timeout=0)
    for name, times in page.evaluate("times").items():
        if times:
            middle, most = np.median(times), max(times)
            print(f"  {name}: median {middle:.0f} ms, at most {most:.0f}, of {len(times)}")


@contextlib.contextmanager
def served(words, folder):
    started, command = time.perf_counter(), [*FORGETTING, "review", *words]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        address = next(line for line in server.stdout if "http" in line).split()[-1]
        print(f"The server starts in {time.perf_counter() - started:.1f} s")
        try:
            yield address
        finally:
            server.terminate()


def main(count, folder):
    write_table(Path(folder, "t.csv"), count)
    words = ["t.csv", "--config", "outcome=false"]
    print(f"The audit takes {timed([*FORGETTING, 'audit', *words], folder)[0]:.1f} s")
    with sync_playwright() as playwright, served(words, folder) as address:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        decide(page, "Offline", f"{Path(folder, 'results/report.html').as_uri()}#list=flagged")
        decide(page, "Served", f"{address}#list=flagged")
        page.click("#bulk button")
        page.click("#question button:last-child")
        page.get_by_text("Saved", exact=True).wait_for()
        so_far = page.inner_text('[href="#list=decided"] small')
        decide(page, f"The other labels, after {so_far} decisions", f"{address}#list=doubtful")
        page.click('#tabs [href="#list=finish"]')
        started = time.perf_counter()
        page.click("#write")
        page.wait_for_selector("#written code", timeout=0)
        print(f"The cleaned data is written in {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().examples, scratch)
