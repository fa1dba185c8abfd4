"""Making a report, going back from it and making another, in Chromium. All scores are simulated."""

import json

import openpyxl
from playwright.sync_api import expect

from tests.app.steps import add, download, go_on, make_report, press
from tests.app.test_layout_pages import N, saved, scores

AMENDED = "after a report had been seen"


def files_of(folder, raters, study=0):
    ids = [f"note{index}" for index in range(N)]
    return [
        saved(folder / f"{name}.csv", item=ids, score=scores(study, seed)) for seed, name in enumerate(raters)
    ]


def amendment(page, folder):
    return json.loads(download(page, "All the numbers", folder).read_text())["amendment"]


def test_a_report_outlasts_going_back_and_only_its_own_study_is_amended(page, tmp_path):
    add(page, *files_of(tmp_path, ["ann", "raj", "mei", "gpt-5"]))
    make_report(page)
    sheet = openpyxl.load_workbook(download(page, "Adjudication worksheet", tmp_path)).active
    assert (sheet["A1"].value, sheet["A2"].value[:4]) == ("item", "note")

    press(page, "Go back")
    press(page, "Remove mei.csv")
    press(page, "See the last report")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("mei")
    press(page, "Go back")
    make_report(page)
    assert amendment(page, tmp_path) == f"1 physician was removed {AMENDED}."

    press(page, "Go back")
    add(page, *files_of(tmp_path, ["ann", "raj", "gpt-5"], study=1))  # they take their namesakes' places
    make_report(page, "0.3")
    assert amendment(page, tmp_path) == ""


def test_more_choices_show_an_invalid_field_and_progress_outlasts_a_failed_poll(page, tmp_path):
    add(page, *files_of(tmp_path, ["ann", "raj", "gpt-5", "llama-3"]))
    go_on(page)
    page.get_by_label("Margin").fill("0.1")
    page.get_by_label("Add the rater model").uncheck()
    page.get_by_text("More choices").click()
    page.get_by_label("Planned looks").fill("30, 60")
    for name in ("gpt-5", "llama-3"):
        page.get_by_role("checkbox", name=name).check()
    page.get_by_label("Target").fill("7")
    page.get_by_text("More choices").click()
    press(page, "Make the report")
    expect(page.get_by_label("Target")).to_be_visible()
    expect(page.get_by_label("Target")).to_be_focused()
    page.get_by_label("Target").fill("")

    page.evaluate(
        """() => {
            const real = fetch;
            window.fetch = (path, request) => {
                if (window.hasFailed || !request?.body?.includes('"look"')) return real(path, request);
                window.hasFailed = true;
                return Promise.reject(new TypeError("lost"));
            };
        }"""
    )
    press(page, "Make the report")
    study = download(page, "Study file", tmp_path).read_text()
    assert page.evaluate("window.hasFailed")
    expect(page.locator("#lost")).to_be_hidden()
    assert "looks" in study
    assert "ensemble" in json.loads(download(page, "All the numbers", tmp_path).read_text())["judges"]
