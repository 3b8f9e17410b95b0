"""What the tests of the review share."""

import contextlib
import csv
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

REPORT = "results/report.html"
NAMES = ["beach", "coast", "a forest with a rather long name", "=dune"]
HOSTILE = {1: "=1+1", 7: "<img src=x onerror=alert(1)>", 8: '$a$, "b"'}


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def decisions_in(path):
    """By id, the new label as a spreadsheet shows it, or else the decision."""
    return {
        int(row["id"]): row["corrected_label"].removeprefix("'")
        if row["decision"] == "relabel"
        else row["decision"]
        for row in rows(path)
    }


def noisy_table(name="t.csv", seed=0):
    """The config, and the table with its right labels. The first 90 are wrong in the file."""
    rng = np.random.default_rng(seed)
    truth, names = rng.integers(0, 4, 900), np.array(NAMES)
    numbers = rng.normal(size=(900, 4)) + 8 * np.eye(4)[truth]
    table = pd.DataFrame(numbers, columns=["w", "long name", "y", "z"]).round(3)
    table = table.assign(port=rng.choice(["North", "South"], 900), label=names[truth])
    table.assign(label=names[(truth + (np.arange(900) < 90)) % 4]).to_csv(name, index=False)
    return {"dataset": name, "outcome": False}, table


def folder_with_a_stray(fashion):
    """The config, and the stray's content."""
    for label, name in HOSTILE.items():
        Path("d", name).mkdir(parents=True)
        for index, image in enumerate(fashion["x_train"][fashion["y_train"] == label][:60]):
            Image.fromarray(image).save(Path("d", name, f"{index}.png"))
    stray = Path("d", HOSTILE[7], "0.png").rename("d/=1+1/<script>.png")
    training = {"model": "linear", "epochs": 8}
    return {"dataset": "d", "seeds": [1], "training": training}, stray.read_bytes()


@contextlib.contextmanager
def serving(config):
    """In this process, which is quicker than the command. It yields the address."""
    from werkzeug.serving import make_server  # every test imports this module, and few need these

    from forgetting.workflow.reviewing import Review

    review = Review(config, None, "1")
    server = make_server("127.0.0.1", 0, review.app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}/{review.token}/"
    finally:
        server.shutdown()


@contextlib.contextmanager
def command(*words):
    """`forgetting review`. It yields the process and the address that it printed."""
    line = [sys.executable, "-m", "forgetting", "review", *words]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(said for said in process.stdout if "http" in said).split()[-1]
        finally:
            process.kill()


def ready(page):
    page.wait_for_function(
        """() => document.getElementById("cards").ariaBusy === "false"
            && document.getElementById("saved").textContent !== "Saving…"
            && (new URLSearchParams(location.hash.slice(1)).get("list") ?? "") === (
                new URLSearchParams(document.querySelector("[aria-current=true]").hash.slice(1))
                    .get("list") ?? "")""",
        polling=10,
    )


def visit(page, place="", address=None):
    page.goto("about:blank")
    page.goto(f"{address or Path(REPORT).resolve().as_uri()}#{place}")
    ready(page)


def tab(page, name):
    page.click(f'#tabs a[href="#list={name}"]')
    ready(page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def settle(page):
    """A dialog's answer arrives a frame after it closes."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    ready(page)


def click(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name).first.click()
    settle(page)


def card(number, split="train"):
    return f'#cards [data-key="{split}:{number}"]'


def choose(page, name):
    page.keyboard.type(name)
    press(page, "Enter")


def in_bulk(page, name):
    """Returns the question that it answered."""
    click(page, name, "#bulk")
    question = page.inner_text("#question p")
    page.locator("#question button").last.click()
    settle(page)
    return question


def shown(page, selector=".card"):
    keys = page.eval_on_selector_all(f"#cards {selector}", "all => all.map(c => c.dataset.key)")
    return [int(key.partition(":")[2]) for key in keys]


def decided(page):
    return {
        number: decision
        for decision in ("keep", "relabel", "remove")
        for number in shown(page, f"[data-decision={decision}]")
    }


def export(page):
    """It leaves the page where it was."""
    place = page.url
    tab(page, "finish")
    with page.expect_download() as download:
        page.click("#export")
    download.value.save_as("corrections.csv")
    page.goto(place)
    ready(page)
    return decisions_in("corrections.csv")


def load(page, path):
    """Returns what the page says."""
    tab(page, "finish")
    page.set_input_files("#import", path)
    page.wait_for_selector("#loaded:not(:empty), #question[open]")
    return page.inner_text("#question p" if page.is_visible("#question") else "#loaded")


def fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth") <= 390
