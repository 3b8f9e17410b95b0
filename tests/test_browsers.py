"""From the audit through the served review to the cleaned data, in Chromium and in Firefox.

Selenium drives them here, as Playwright needs a Firefox of its own.
"""

import os
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest
from browsing import HOSTILE, command, folder_with_a_stray, noisy_table, serving
from conftest import require
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

pytestmark = pytest.mark.xdist_group("browser")


def program(*names):
    require(found := next(filter(None, map(shutil.which, names)), None), names[0])
    return found


@pytest.fixture(scope="module", params=["Chromium", "Firefox"])
def driver(request):
    """Given both programs, Selenium downloads nothing."""
    if request.param == "Firefox":
        options, start = webdriver.FirefoxOptions(), webdriver.Firefox
        options.binary_location = program("firefox-esr", "firefox")
        service = webdriver.FirefoxService(program("geckodriver"))
    else:
        options, start = webdriver.ChromeOptions(), webdriver.Chrome
        options.binary_location = program("chromium", "google-chrome")
        service = webdriver.ChromeService(program("chromedriver"))
        for flag in ["--disable-background-networking", *["--no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument(flag)
    options.add_argument("--headless")
    with start(options, service) as driver:
        driver.set_window_size(1280, 900)
        yield driver


def find(driver, selector):
    wait = WebDriverWait(driver, 60, poll_frequency=0.02)
    return wait.until(lambda _: driver.find_element("css selector", selector))


def press(driver, keys, until):
    ActionChains(driver).send_keys(keys).perform()
    return find(driver, until)


def open_flags(driver, address):
    driver.get(address)
    find(driver, '#steps a[href="#list=flagged"]').click()
    find(driver, "#cards[aria-busy=false] .current")
    return driver.find_elements("css selector", ".card")


def write(driver):
    find(driver, '#tabs a[href="#list=finish"]').click()
    find(driver, "#finish:not([hidden]) #write").click()
    return Path(find(driver, "#written code").text)


def test_a_table(driver):
    _, right = noisy_table()
    given = Path("t.csv").read_bytes()
    with command("t.csv", "--config", "outcome=false") as (process, address):
        cards = open_flags(driver, address)
        kept, removed, chosen = (int(card.get_attribute("data-key")[6:]) for card in cards[:3])
        press(driver, "kxrul", until="#picker[open]")
        press(driver, right["label"][chosen] + Keys.ENTER, until="[data-decision=relabel]")
        find(driver, "#bulk button").click()
        find(driver, "#question[open] button:last-child").click()
        find(driver, ".card:last-child[data-decision=relabel]")
        folder = write(driver)
        process.send_signal(signal.SIGINT)
        assert "--corrections t-corrections.csv --to t-cleaned-2" in process.communicate()[0]
    right.loc[kept, "label"] = pd.read_csv("t.csv")["label"][kept]
    assert folder == Path("t-cleaned").resolve() and Path("t.csv").read_bytes() == given
    expected = right.drop(index=removed).reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv(folder / "t.csv"), expected)


def test_a_folder(driver, fashion):
    config, stray = folder_with_a_stray(fashion)
    shutil.copy(Path("d", HOSTILE[8], "1.png"), Path("d", HOSTILE[8], "copy.png"))
    with serving(config) as address:
        assert "<script>.png" in open_flags(driver, address)[0].text
        image = press(driver, "c", until="#large[open] .example img[src^=files]")
        WebDriverWait(driver, 60, 0.02).until(lambda _: image.get_property("naturalWidth") == 28)
        press(driver, "r" + Keys.ESCAPE, until="#large:not([open])")
        find(driver, '#tabs a[href="#list=duplicates"]').click()
        find(driver, "#cards[aria-busy=false] .members .current")
        press(driver, "o", until="[data-decision=remove]")
        first, second = write(driver), write(driver)
    assert [len(list((first / name).iterdir())) for name in HOSTILE.values()] == [60, 60, 60]
    assert (first / HOSTILE[7] / "<script>.png").read_bytes() == stray
    assert (first.name, second.name) == ("d-cleaned", "d-cleaned-2")
