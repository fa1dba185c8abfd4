"""The web app in Chromium, from files to a report."""

import json
import re
import shutil
import tomllib
from pathlib import Path

import docx
import psutil
from playwright.sync_api import expect
from pytest import approx

from tests.app.conftest import running
from tests.app.steps import (
    add,
    download,
    go_on,
    job,
    make_report,
    press,
    repeated_results,
    role,
    settled,
    wide_file,
)


def test_osce_notes(app, page, reference_data, tmp_path):
    add(page, shutil.copy(reference_data / "osce-notes" / "ratings.csv", tmp_path))
    expect(job(page, "kind")).to_have_value("role")
    expect(role(page, "baseline", "Judge")).to_be_checked()
    expect(page.get_by_role("textbox", name="Scale").first).to_have_value("2..4")
    page.get_by_role("textbox", name="Scale").first.fill("1..4")
    make_report(page)
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("declared margin of 0.15")
    results = repeated_results(page, tmp_path)
    analysis = results["analyses"]["all"]
    assert analysis["design"]["scale"] == "1..4"
    assert analysis["comparisons"]["baseline"]["bias"]["value"] == approx(-0.88, abs=0.005)
    assert (len(results["judges"]), results["guesses"]) == (10, [])
    assert any(
        "baseline" in paragraph.text
        for paragraph in docx.Document(download(page, "Word", tmp_path)).paragraphs
    )
    assert "baseline" in download(page, "Web page", tmp_path).read_text(encoding="utf-8")
    token = app.address.split("/")[-2].encode()
    written = [path for folder in (tmp_path, app.folder) for path in folder.rglob("*") if path.is_file()]
    assert not any(token in path.read_bytes() for path in written)


def test_five_files_with_a_rater_each(page, reference_data, tmp_path):
    add(page, *(shutil.copy(path, tmp_path) for path in (reference_data / "empathy/lend_an_ear").iterdir()))
    role(page, "gpt", "Judge").check()
    expect(page.locator("#notices")).to_contain_text("named like an LLM: claude")
    role(page, "claude", "Judge").check()
    page.get_by_text("A scale for each criterion").click()
    page.get_by_role("group", name="self_oriented").last.get_by_label("A high score is").select_option(
        "worse"
    )
    make_report(page)
    results = repeated_results(page, tmp_path)
    assert (results["judges"], results["n_scores"], len(results["analyses"])) == (["claude", "gpt"], 1500, 6)
    assert results["analyses"]["self_oriented"]["design"]["higher"] == "worse"


def test_a_question_is_asked_in_place_and_all_goes_by_keyboard(page, tmp_path):
    def tab_to(control):
        settled(page)
        for _ in range(60):
            page.keyboard.press("Tab")
            if control.evaluate("one => one === document.activeElement"):
                return
        raise AssertionError(f"Tab never reaches {control}")

    def enter(name):
        tab_to(page.get_by_role("button", name=name))
        page.keyboard.press("Enter")
        settled(page)

    # Chromium hands over file dialogs only a moment after it is asked to, so that comes first.
    with page.expect_file_chooser() as chooser:
        tab_to(page.get_by_label("Choose files"))
        page.keyboard.press("Space")
    chooser.value.set_files(wide_file(tmp_path / "grades.csv"))
    expect(page.locator("#notices")).to_contain_text("what are the columns Ann, Raj, Helper?")
    assert not re.search(r"--|=", page.locator("main").text_content())
    enter("Each is one rater")
    expect(page.locator("#notices")).to_contain_text("is each 'patient' a case?")
    tab_to(job(page, "patient"))
    # Each job on the way is tried, and none may leave a trace.
    for key in ["ArrowDown"] * 7 + ["ArrowUp"] * 5:
        page.keyboard.press(key)
        settled(page)
    expect(job(page, "patient")).to_have_value("case")
    tab_to(role(page, "Helper", "Physician"))
    page.keyboard.press("ArrowRight")
    enter("Better")
    enter("continue")
    enter("Make the report")
    expect(page.get_by_label("Margin")).to_be_focused()  # no result without it
    page.keyboard.type("0.2")
    tab_to(page.get_by_label("Add the rater model"))
    page.keyboard.press("Space")
    enter("Make the report")
    expect(page.get_by_role("heading", name="Your report", exact=True)).to_be_focused()
    with page.expect_download():
        enter("Word document")
    results = repeated_results(page, tmp_path)
    assert (results["panel"], results["judges"], results["n_cases"]) == (["Ann", "Raj"], ["Helper"], 15)
    assert results["choices"]["margin"]["value"] == 0.2


def test_votes(page, reference_data, tmp_path):
    add(page, shutil.copy(reference_data / "preferences" / "llmbar.csv", tmp_path))
    press(page, "They name the systems")
    expect(job(page, "system_b")).to_have_value("pair")
    role(page, "gpt-4", "Judge").check()
    role(page, "gold", "Reference").check()
    go_on(page)
    page.get_by_label("Target").fill("0.5")  # with one reference, no margin could decide
    expect(page.get_by_label("Add the rater model")).to_have_count(0)
    press(page, "Make the report")
    expect(page.get_by_role("status")).to_have_text("The report is complete.")
    comparison = repeated_results(page, tmp_path)["analyses"]["all"]["comparisons"]["gpt-4"]
    assert (comparison["verdict"], comparison["target_verdict"]) == (None, "met")


def test_cancel_ends_the_work_and_keeps_the_report(app, page, tmp_path):
    press(page, "Try a simulated study")
    make_report(page, "0.1", model=True)
    expect(page.get_by_text("The rater model is being added")).to_be_visible()
    workers = psutil.Process(app.process.pid).children(recursive=True)
    press(page, "Cancel")
    assert workers
    assert psutil.wait_procs(workers, timeout=5)[1] == []
    expect(page.get_by_text("Stopped.")).to_be_visible()
    report = page.frame_locator("iframe").locator("body")
    expect(report).to_contain_text("The rater model is not in this report")
    results = json.loads(download(page, "All the numbers", tmp_path).read_text())
    assert results["analyses"]["all"]["comparisons"]["noisy-judge"]["verdict"] == "inferior"
    assert tomllib.loads(download(page, "Study file", tmp_path).read_text())["analysis"]["model"] is False

    press(page, "Go back")
    make_report(page, "0.3")
    expect(report).to_contain_text("The margin was changed from 0.1 after a report had been seen.")


def test_a_bad_file_loses_no_choice_and_names_stay_text(page, tmp_path):
    marked = "<img src=x onerror=alert(1)>\"'"
    add(page, wide_file(tmp_path / "<b>grades.csv", ["Ann", "Raj", marked]))
    press(page, "Each is one rater")
    role(page, marked, "Judge").check()
    (tmp_path / "paper.pdf").write_text("%PDF-1.4")
    add(page, tmp_path / "paper.pdf")
    expect(page.locator("#notices")).to_contain_text("paper.pdf is neither text nor a format")
    press(page, "Remove paper.pdf")
    expect(role(page, marked, "Judge")).to_be_checked()
    expect(page.get_by_role("list", name="Files")).to_contain_text("<b>grades.csv")
    assert page.locator("img").count() == 0


def test_a_failed_report_says_why_and_leads_back(page, tmp_path):
    (tmp_path / "one.csv").write_text("item,rater,score\na,Ann,1\nb,Ann,2\n")
    add(page, tmp_path / "one.csv")
    go_on(page)
    press(page, "Make the report")
    expect(page.locator("main")).to_contain_text("all the scores are from one rater, 'Ann'")
    press(page, "Go back")
    expect(role(page, "Ann", "Physician")).to_be_checked()


def test_two_tabs_share_nothing_and_a_tab_s_files_go_with_it(app, new_tab):
    first, second = new_tab(), new_tab()
    for page, name in ((first, "Ann"), (second, "Bea")):
        page.evaluate(
            """text => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([text], "dropped.csv"));
                dispatchEvent(new DragEvent("drop", {dataTransfer}));
            }""",
            f"item,rater,score\na,{name},1\na,Raj,2\n",
        )
        expect(role(page, name, "Physician")).to_be_checked()
    role(first, "Raj", "Judge").check()
    role(second, "Bea", "Judge").check()
    expect(second.locator("footer")).to_contain_text("1 judge ticked")
    assert "Bea" not in first.content()
    assert len(list(app.folder.rglob("dropped.csv"))) == 2
    first.on("dialog", lambda dialog: dialog.accept())
    first.reload()
    expect(first.get_by_text("Drop one or more files")).to_be_visible()
    first.wait_for_timeout(500)
    assert ["Bea" in Path(path).read_text() for path in app.folder.rglob("dropped.csv")] == [True]


def test_the_browser_is_opened_through_a_private_file_and_not_given_the_token(tmp_path, browser):
    opener = tmp_path / "browser.sh"
    opener.write_text('#!/bin/sh\necho "opened $@"\n')
    opener.chmod(0o700)
    with running(tmp_path, opener) as app:
        _, given = next(line for line in app.process.stdout if line.startswith("opened")).split()
        redirect = Path(given.removeprefix("file://"))
        assert app.address.split("/")[-2] not in given
        assert (redirect.stat().st_mode & 0o777, redirect.parent.stat().st_mode & 0o777) == (0o600, 0o700)
        page = browser.new_page()
        page.goto(given)
        page.wait_for_url(app.address)
        expect(page.locator("#files")).to_be_attached()
        page.close()
        app.stop()
    assert not redirect.exists()


def test_the_finding_is_asked_for_and_raters_codes_stay_outside_the_report(page, tmp_path):
    answers = {"ann@example.org": 12, "raj@example.org": 11, "bot": 4}  # each flags so many of 40
    rows = [
        f"id{n},{name},{'Harm' if n < k else 'No harm'}" for name, k in answers.items() for n in range(40)
    ]
    (tmp_path / "harm.csv").write_text("\n".join(["item,rater,score", *rows]))
    add(page, tmp_path / "harm.csv")
    role(page, "bot", "Judge").check()
    page.get_by_role("button", name="Harm", exact=True).click()
    press(page, "Worse")
    expect(page.get_by_label("The finding is")).to_have_value("Harm")
    make_report(page)
    page.get_by_text("Who the raters’ codes stand for").click()
    expect(page.locator("#codes")).to_contain_text("ann@example.org")
    text = download(page, "All the numbers", tmp_path).read_text()
    assert "example.org" not in text
    assert json.loads(text)["analyses"]["all"]["design"]["higher"] == "worse"
