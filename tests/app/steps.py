"""What a person does in the web app."""

import json
import subprocess

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.app.conftest import COMMAND


def wide_file(path, raters=("Ann", "Raj", "Helper"), n=30):
    """Simulated scores from 1 to 5, a column for each rater."""
    rng = np.random.default_rng(0)
    quality = rng.integers(1, 6, n)
    scores = {name: np.clip(quality + rng.integers(-1, 2, n), 1, 5) for name in raters}
    ids = {"item": [f"n{row}" for row in range(n)], "patient": [f"p{row // 2}" for row in range(n)]}
    pd.DataFrame(ids | scores).to_csv(path, index=False)
    return path


def settled(page):
    expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")


def add(page, *paths):
    page.set_input_files("#files", paths)
    settled(page)


def press(page, name):
    page.get_by_role("button", name=name).click()
    settled(page)


def role(page, rater, name):
    return page.get_by_role("radiogroup", name=f"Role of {rater}", exact=True).get_by_label(name)


def job(page, header):
    return page.get_by_label(f"What the column {header} holds", exact=True)


def go_on(page):
    """Say that a high score is better, if that is still asked, and continue."""
    settled(page)
    if page.get_by_role("button", name="Better", exact=True).count():
        press(page, "Better")
    press(page, "continue")


def make_report(page, margin="0.15", *, model=False):
    go_on(page)
    page.get_by_label("Margin").fill(margin)
    page.get_by_label("Add the rater model").set_checked(model)
    press(page, "Make the report")


def download(page, name, folder):
    with page.expect_download(timeout=60_000) as started:
        page.get_by_role("button", name=name).click(timeout=60_000)
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def repeated_results(page, folder):
    """Return the web app's results, having seen that its study file gives the same at the command line."""
    study = download(page, "Study file", folder)
    results = json.loads(download(page, "All the numbers", folder).read_text())
    subprocess.run([*COMMAND, "report", study, "--out", folder / "again.json"], check=True)
    assert json.loads((folder / "again.json").read_text()) == results
    return results
