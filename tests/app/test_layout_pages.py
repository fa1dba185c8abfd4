"""From files whose layout must be declared to a report, in Chromium. All scores are simulated."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.metrics import cohen_kappa_score

from tests.app.steps import add, download, job, make_report, press, role, settled

N = 30


def scores(quality_seed, rater_seed):
    quality = np.random.default_rng(quality_seed).integers(1, 6, N)
    slips = np.random.default_rng([quality_seed, rater_seed]).choice([-1, 0, 0, 0, 1], N)
    return np.clip(quality + slips, 1, 5)


def saved(path, **columns):
    table = pd.DataFrame(columns)
    table.to_csv(path, index=False) if path.suffix == ".csv" else table.to_excel(path, index=False)
    return path


def results_of(page, folder):
    assert not re.search(r"--|\w=", page.locator("main").text_content())
    make_report(page)
    return json.loads(download(page, "All the numbers", folder).read_text())


def qwk(judge, physicians):
    """Of the judge with each physician in turn, pooled."""
    together = np.tile(judge, len(physicians)), np.concatenate(physicians)
    return pytest.approx(cohen_kappa_score(*together, weights="quadratic", labels=range(1, 6)))


def test_a_judge_s_file_with_other_headings_in_another_order(page, tmp_path):
    ids = [f"N{index:03}" for index in range(N)]
    for seed, name in enumerate(["dr_ida", "dr_omar"]):
        columns = {"Note ID": ids, "Accuracy": scores(0, seed), "Safety": scores(1, seed)}
        add(page, saved(tmp_path / f"{name}.xlsx", **columns))
    add(page, saved(tmp_path / "gpt.csv", note_id=ids, harmless=scores(1, 9), factual=scores(0, 9)))
    press(page, "factual is Accuracy")
    page.get_by_label("File or sheet to show").select_option("gpt.csv")
    page.get_by_label("Name of harmless in the report").fill("Safety")
    page.keyboard.press("Tab")
    expect(page.locator("footer")).to_contain_text("2 criteria")
    analyses = results_of(page, tmp_path)["analyses"]
    for seed, name in enumerate(["Accuracy", "Safety"]):
        found = analyses[name]["comparisons"]["gpt"]["judge"]["value"]
        assert found == qwk(scores(seed, 9), [scores(seed, 0), scores(seed, 1)])


def test_a_file_with_two_id_columns_is_joined_on_the_one_that_is_chosen(page, tmp_path):
    ids = np.arange(1, N + 1)
    files = [saved(tmp_path / f"dr_{seed}.csv", review_id=ids, score=scores(0, seed)) for seed in range(2)]
    add(page, *files, saved(tmp_path / "gpt.csv", review_id=ids, item_id=ids[::-1], score=scores(0, 9)))
    expect(page.locator("#notices")).to_contain_text("which column joins the files?")
    press(page, "review_id in all")
    page.get_by_label("File or sheet to show").select_option("gpt.csv")
    expect(job(page, "review_id")).to_have_value("item")
    found = results_of(page, tmp_path)["analyses"]["all"]["comparisons"]["gpt"]["judge"]["value"]
    assert found == qwk(scores(0, 9), [scores(0, 0), scores(0, 1)])


def test_a_workbook_for_each_physician_with_a_sheet_for_each_system(page, tmp_path):
    for name in ("dr_ida", "dr_omar"):
        with pd.ExcelWriter(tmp_path / f"{name}.xlsx") as book:
            for seed, system in enumerate(["north", "south"]):
                answers = {f"Q{n}": np.where(scores(2 * seed + n, 0) > 3, "Yes", "No") for n in (1, 2)}
                pd.DataFrame({"case_id": range(N), **answers}).to_excel(book, sheet_name=system, index=False)
    add(page, *tmp_path.glob("*.xlsx"))
    press(page, "Each is one system's responses")
    expect(job(page, "Sheet name")).to_have_value("item")
    expect(job(page, "File name")).to_have_value("rater")
    press(page, "Better")
    press(page, "continue")
    page.get_by_label("Add the rater model").uncheck()
    press(page, "Make the report")
    results = json.loads(download(page, "All the numbers", tmp_path).read_text())
    assert (results["panel"], results["n_scores"], results["n_cases"]) == (["dr_ida", "dr_omar"], 8 * N, N)
    panels = [analysis["panel"] for analysis in results["analyses"].values()]
    assert [panel["coefficients"][panel["main"]]["value"] for panel in panels] == [1, 1]


def test_a_pattern_is_built_from_a_heading_and_a_file_is_added_after_roles_were_set(page, tmp_path):
    columns = {f"Reader{r}Question{q}": scores(q, r) for r in (1, 2, 3) for q in (1, 2)}
    add(page, saved(tmp_path / "grades.csv", Subject=range(N), **columns))
    job(page, "Reader1Question1").select_option("columns")
    for piece, name in enumerate(["rater", "rater", "", "criterion"]):
        page.locator("#pieces select").nth(piece).select_option(name)
        settled(page)
    expect(page.get_by_label("Pattern of the headings")).to_have_value("{rater}Question{criterion}")
    expect(page.locator("tr.names td").nth(6)).to_have_text(re.compile(r"Rater Reader3\s*Criterion 2"))
    role(page, "Reader3", "Judge").check()

    late = {
        "item": [*range(N)] * 2,
        "criterion": np.repeat([1, 2], N),
        "score": np.r_[scores(1, 4), scores(2, 4)],
    }
    add(page, saved(tmp_path / "dr_mei.csv", **late))
    press(page, "These all hold the same ids")
    expect(role(page, "dr_mei", "Physician")).to_be_checked()
    expect(role(page, "Reader3", "Judge")).to_be_checked()
    results = results_of(page, tmp_path)
    assert sorted(results["panel"]) == ["Reader1", "Reader2", "dr_mei"]
    found = results["analyses"]["2"]["comparisons"]["Reader3"]["judge"]["value"]
    assert found == qwk(scores(2, 3), [scores(2, rater) for rater in (1, 2, 4)])
