"""`forgetting review`: its guards, its file and what it learns."""

import io
import os
import re
import shutil
import signal
import socket
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from browsing import (
    card,
    choose,
    click,
    command,
    decided,
    decisions_in,
    noisy_table,
    press,
    serving,
    settle,
    shown,
    tab,
    visit,
)
from conftest import build, save, scene
from PIL import Image

from forgetting.core.errors import UserError
from forgetting.workflow.reviewing import Review, serve

pytestmark = pytest.mark.xdist_group("browser")
FILE = Path("t-corrections.csv")


class Client:
    def __init__(self, config):
        review = Review(config, None, "1")
        self.http, self.start = review.app.test_client(), f"/{review.token}/"

    def get(self, address="", **headers):
        return self.http.get(self.start + address, headers=headers)

    def post(self, address, content, **headers):
        return self.http.post(self.start + address, json=content, headers=headers)

    def remove(self, number, **headers):
        label = pd.read_csv("t.csv")["label"][number]
        row = {"id": number, "label": label, "decision": "remove"}
        return self.post("decisions", {"rows": [row], "cleared": []}, **headers)


@pytest.fixture
def config(audited):
    shutil.copytree(audited[0], ".", dirs_exist_ok=True)
    return audited[1]


def test_it_answers_only_to_its_token_host_and_origin(config):
    client = Client(config)
    for address in ("/", "/decisions", f"{client.start[:-2]}/decisions", "/é/", "/static/x"):
        assert client.http.get(address).status_code == 403
    for host in ("example.test", "localhost.example.test", "127.0.0.1.example.test:80"):
        assert client.get(Host=host).status_code == 403
    for origin in ("http://example.test", "null", "http://localhost:1"):
        assert client.remove(3, Origin=origin).status_code == 403
    assert not FILE.exists() and Client(config).start != client.start
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.remove(3, **tunnel).status_code == 200 and decisions_in(FILE) == {3: "remove"}
    for address in ("tables/..%2F..%2Ft.csv", "tables/config.json", "files/train:0", "t.csv"):
        assert client.get(address).status_code == 404
    assert (
        client.get("tables/outliers.csv").data == Path("results/tables/outliers.csv").read_bytes()
    )


def test_files_are_served_whole_and_only_by_id():
    for number in range(24):
        Path(f"d/{number % 2}").mkdir(parents=True, exist_ok=True)
        scene(number, (900, 100)).save(f"d/{number % 2}/{number:02}.{'jpg' if number else 'tiff'}")
    training = {"model": "linear", "epochs": 1}
    client = Client({"dataset": "d", "encoder": "none", "seeds": [1], "training": training})
    (shown,) = (
        client.post("cards", {"keys": ["train:0"], "withReasons": False}).json["cards"].values()
    )
    whole = client.get(shown["original"])
    assert (whole.data, whole.mimetype) == (Path("d/0/00.tiff").read_bytes(), "image/tiff")
    assert Image.open(io.BytesIO(client.get(shown["preview"]).data)).size == (640, 71)
    for key in ("train:24", "train:-1", "test:0", "0/00.tiff", "train:..%2F0"):
        assert client.get(f"files/{key}").status_code == 404
    assert len(client.get("doubtful").json["entries"]["key"]) == 24


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names are always Unicode")
def test_names_that_are_not_unicode_are_reviewed_and_keep_their_bytes():
    classes = [os.fsdecode(b"caf\xe9"), "tea"]
    for number in range(24):
        save(Path("d", classes[number % 2], os.fsdecode(b"\xff%d.png" % number)), 10 * number)
    config = {"dataset": "d", "seeds": [1], "training": {"model": "linear", "epochs": 1}}
    entries = Client(config).get("doubtful").json["entries"]
    key, name = next(p for p in zip(entries["key"], entries["name"], strict=True) if "tea/" in p[1])
    row = {"id": key[6:], "name": name, "label": "tea", "corrected_label": "caf\\udce9"}
    assert Client(config).post("decisions", {"rows": [row], "cleared": []}).status_code == 200
    folder = Path(Client(config).post("cleaned", {}).json["folder"])
    assert [len(list((folder / name).glob("\udcff*"))) for name in classes] == [13, 11]


def test_a_review_of_files_goes_on_after_a_file_was_added():
    for number in range(24):
        save(f"d/{number % 2}/{number:02}.png", 10 * number)
    config = {"dataset": "d", "seeds": [1], "training": {"model": "linear", "epochs": 1}}
    row = {"id": 11, "name": "0/22.png", "label": "0", "decision": "remove"}
    Client(config).post("decisions", {"rows": [row], "cleared": []})
    save("d/0/00a.png", 255)
    folder = Path(Client(config).post("cleaned", {}).json["folder"])
    left_out = {
        path.name for path in Path("d/0").iterdir() if not (folder / "0" / path.name).exists()
    }
    assert left_out == {"22.png"} and decisions_in("d-corrections.csv") == {12: "remove"}


def test_a_decision_that_does_not_fit_changes_nothing(config):
    client = Client(config)
    client.remove(3)
    for row in ({"id": 900}, {"id": 4, "label": "no class"}, {"id": 4, "split": "test"}):
        answer = client.post(
            "decisions", {"rows": [row | {"decision": "keep"}], "cleared": ["train:3"]}
        )
        assert answer.status_code == 409 and decisions_in(FILE) == {3: "remove"}


def test_a_spreadsheets_changes_and_a_second_reviews_are_kept(config):
    client, second = Client(config), Client(config)
    client.remove(1), second.remove(2), client.remove(3)
    assert list(decisions_in(FILE)) == [1, 2, 3] and not list(Path().glob("*before*"))
    pd.read_csv(FILE).drop(index=0).assign(note="mine").to_csv(FILE, index=False, sep=";")
    edited = FILE.read_bytes()
    client.remove(4), client.remove(5)
    assert list(decisions_in(FILE)) == [2, 3, 4, 5]
    assert [path.read_bytes() for path in Path().glob("*before*")] == [edited]
    FILE.write_text("half a file")
    assert client.remove(6).status_code == 409 and FILE.read_text() == "half a file"
    FILE.unlink()
    client.remove(6)
    assert list(decisions_in(FILE)) == [2, 3, 4, 5, 6]


def test_what_cannot_work_is_refused_before_the_audit():
    config = noisy_table()[0]
    Path("full").mkdir(), Path("full/mine").touch()
    for file, why in [
        ("review.xlsx", "saved as CSV"),
        ("t.csv", "change the data"),
        ("no/r.csv", "missing"),
    ]:
        with pytest.raises(UserError, match=why):
            serve(config | {"corrections": file}, None, 0, "1")
    with pytest.raises(UserError, match="never overwrites"):
        serve(config, Path("full"), 0, "1")
    with socket.create_server(("127.0.0.1", 0)) as ours, pytest.raises(UserError, match="--port"):
        serve(config, None, ours.getsockname()[1], "1")
    assert not Path("results").exists()


def test_decisions_survive_a_kill_and_a_lost_one_is_not_shown(page, config):
    with command("t.csv", "--config", "outcome=false") as (process, address):
        visit(page, "list=flagged", address)
        press(page, *"kx")
        before = decided(page)
        process.send_signal(signal.SIGKILL), process.wait()
        press(page, "k")
        assert decided(page) == before == decisions_in(FILE) and len(before) == 2
        assert "not saved" in page.inner_text("#message")
    with serving(config) as address:
        visit(page, "list=decided", address)
        assert decided(page) == before
        tab(page, "finish"), page.click("#write"), page.wait_for_selector("#written code")
        tab(page, "decided"), press(page, "k"), tab(page, "finish")
        assert "write it again" in page.inner_text("#written")


def test_the_spot_check_gives_the_audits_range_and_every_example_is_there(page, config, audited):
    with serving(config) as address:
        visit(page, "list=spot_check", address)
        for number in (sample := shown(page)):
            press(page, "l" if number < 90 else "k")
            if number < 90:
                choose(page, audited[2]["label"][number])
        page.get_by_text("Probably left").wait_for()
        found, *ends = map(int, re.findall(r"\d+", page.inner_text("#errors"))[:3])
        assert found == sum(number < 90 for number in sample)
        assert ends[0] <= 90 - found <= ends[1]
        visit(page, "list=doubtful&find=899", address)
        assert 899 in shown(page)
    build(config | {"corrections": str(FILE)}, "summary.json")
    assert "still wrong: {} to {},".format(*ends) in Path("results/summary.json").read_text()


def test_the_order_learns_and_nothing_on_screen_moves(page):
    """A whole cluster has the wrong label, which the model has learned."""
    rng = np.random.default_rng(0)
    cluster = np.arange(600) % 6
    x = rng.normal(size=(600, 6)) + 6 * np.eye(6)[cluster]
    np.savez("d.npz", x=x, y=np.where(cluster == 5, 0, cluster % 2))
    with serving({"dataset": "d.npz", "outcome": False}) as address:
        visit(page, "list=spot_check", address)
        assert int(page.inner_text('[href="#list=flagged"] small')) < 10
        sample = shown(page)
        press(page, *("r" if number % 6 == 5 else "k" for number in sample))
        tab(page, "flagged")
        page.wait_for_function("() => cards.children.length === 20")
        ids = shown(page)
        assert np.mean(np.array(ids) % 6 == 5) > 0.9
        places = "[...cards.children].map((card) => card.offsetTop)"
        before = page.evaluate(places)
        for number in ids[:6]:
            with page.expect_response("**/lessons"):
                click(page, "Keep", card(number))
        assert shown(page) == ids and page.evaluate(places) == before


def test_the_keys_work_after_a_clip_was_played(page):
    for number in range(24):
        Path(f"d/{number % 2}").mkdir(parents=True, exist_ok=True)
        tone = np.sin(np.arange(16_000) * (0.1 + number % 2 + number / 200)) / 2
        soundfile.write(f"d/{number % 2}/{number}.wav", tone, 8000)
    np.save("vectors.npy", np.random.default_rng(0).normal(size=(24, 4)))
    with serving({"dataset": "d", "embeddings": "vectors.npy"}) as address:
        visit(page, "list=spot_check", address)
        second, third = shown(page)[1:3]
        page.click(f"{card(second)} audio", position={"x": 22, "y": 27})
        page.wait_for_function(
            "() => [...document.querySelectorAll('audio')].some((a) => a.currentTime > 0)"
        )
        press(page, "x", " ")
        settle(page)
        assert decided(page) == {second: "remove"}
        assert page.eval_on_selector_all("audio", "all => all.findIndex((a) => !a.paused)") == 2
        assert shown(page, ".current") == [third]
