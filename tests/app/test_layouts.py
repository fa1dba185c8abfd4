"""Each file's layout, and what stays when files come and go."""

import numpy as np
import pandas as pd
import pytest

import agreement as ag
from agreement.app import view
from agreement.app.patterns import PatternDraft
from agreement.app.routes import perform
from agreement.app.workspace import Workspace, answer_key
from agreement.study import Plan, read_study, study_text

IDS = [f"n{index}" for index in range(24)]


def scores(seed):
    quality = np.random.default_rng(0).integers(1, 6, 24)
    return np.clip(quality + np.random.default_rng(seed + 1).integers(-1, 2, 24), 1, 5)


@pytest.fixture
def tab(tmp_path):
    return Workspace(tmp_path)


def add(tab, name, **columns):
    pd.DataFrame(columns).to_csv(tab.place_for(name, 0), index=False)
    tab.add(name)


def add_workbook(tab, name, **sheets):
    with pd.ExcelWriter(tab.place_for(name, 0), engine="xlsxwriter") as book:
        for title, columns in sheets.items():
            pd.DataFrame(columns).to_excel(book, sheet_name=title, index=False)
    tab.add(name)


def reply(tab, words):
    answers = (answer for fault in tab.faults() for answer in fault.answers)
    perform(tab, "answer", answer_key(next(answer for answer in answers if answer.reply == words)))


def read(tab):
    """Return the ratings, having seen that the page shows and that its study file reads the same."""
    reading = tab.reading()
    assert reading.faults == ()
    view.current_step(tab)
    study = tab.paths[0].with_name("study.toml")
    study.write_text(study_text(tab.names, tab.keywords(), Plan(), reading.ratings, False))
    assert read_study(study).inputs.ratings == reading.ratings
    return reading.ratings


def test_raters_keep_their_names_and_roles_as_files_come_and_go(tab):
    for seed, name in enumerate(["ann", "raj", "bot"]):
        add(tab, f"{name}_ratings.csv", item=IDS, score=scores(seed))
    perform(tab, "role", "bot", "judge")
    add(tab, "mei.csv", item=IDS, score=scores(3))
    assert (set(read(tab).panel), read(tab).judges) == ({"ann", "raj", "mei"}, ("bot",))
    add(tab, "bot_ratings.csv", item=IDS, score=scores(4))
    for name in ("mei.csv", "raj_ratings.csv"):
        tab.remove(name)
    assert (read(tab).panel, read(tab).judges) == (("ann",), ("bot",))


def test_a_rater_who_is_renamed_keeps_their_role(tab):
    add(tab, "a.csv", item=IDS, score=scores(0))
    add(tab, "export (2).csv", item=IDS, score=scores(1))
    perform(tab, "role", "export (2)", "judge")
    perform(tab, "show", "", "export (2).csv")
    perform(tab, "rater_name", "", "Our model")
    assert (read(tab).panel, read(tab).judges) == (("a",), ("Our model",))


def test_an_answer_reaches_a_new_file_only_if_it_has_the_same_columns(tab):
    add(tab, "ann.csv", note=IDS, Accuracy=scores(0), Safety=scores(1), Minutes=scores(2))
    for header, job in {"note": "item", "Accuracy": "criteria", "Safety": "criteria", "Minutes": ""}.items():
        perform(tab, "job", header, job)
    add(tab, "raj.csv", note=IDS, Accuracy=scores(3), Safety=scores(4), Minutes=scores(5))
    add(tab, "long.csv", item=IDS * 2, rater="bot", criterion=np.repeat(["Accuracy", "Safety"], 24), score=3)
    ratings = read(tab)
    assert (set(ratings.raters), ratings.criteria) == ({"ann", "raj", "bot"}, ("Accuracy", "Safety"))
    assert len(ratings.to_frame()) == 3 * 2 * 24


def test_a_change_goes_to_files_with_the_same_columns_unless_they_are_set_apart(tab):
    for name in ("ann", "raj"):
        add(tab, f"{name}.csv", item=IDS, score=1, second=scores(0), third=scores(1))
    perform(tab, "job", "second", "score")
    perform(tab, "show", "", "ann.csv")
    perform(tab, "together", "", "")
    perform(tab, "job", "third", "score")
    perform(tab, "job", "second", "")
    found = read(tab).tensor().sel(item=IDS)
    assert (list(found.sel(rater="ann")), list(found.sel(rater="raj"))) == (list(scores(1)), list(scores(0)))
    perform(tab, "undo")
    perform(tab, "undo")
    assert ag.percent_agreement(read(tab)).value == 1


def test_sheets_with_other_columns_have_layouts_of_their_own(tab):
    add_workbook(
        tab,
        "grades.xlsx",
        Ann={"item": IDS, "score": scores(0)},
        Raj={"item": IDS, "score": scores(2), "corrected": scores(0)},
    )
    perform(tab, "layout", "sheet", "*")
    perform(tab, "show", "", tab.reading().tables[1].origin)
    perform(tab, "job", "corrected", "score")
    assert (read(tab).panel, ag.percent_agreement(read(tab)).value) == (("Ann", "Raj"), 1)


def test_saying_that_a_name_is_a_physician_s_does_not_settle_the_next_one(tab):
    for seed, name in enumerate(["ann", "claude"]):
        add(tab, f"{name}.csv", item=IDS, score=scores(seed))
    reply(tab, "No, all are on the panel")
    add(tab, "raj.csv", item=IDS, score=scores(2))
    assert read(tab).panel == ("ann", "claude", "raj")
    add(tab, "gemma.csv", item=IDS, score=scores(3))
    assert [fault.code for fault in tab.faults()] == ["llm-on-panel"]
    perform(tab, "role", "gemma", "judge")
    assert (read(tab).panel, read(tab).judges) == (("ann", "claude", "raj"), ("gemma",))


def test_rows_are_filtered_and_cells_replaced_under_a_column_s_new_name(tab):
    marks = np.where(scores(0) > 3, "x", "")
    add(tab, "grades.csv", item=IDS, wave=["main"] * 20 + ["pilot"] * 4, dr_ann=marks, dr_raj=marks)
    for header in ("dr_ann", "dr_raj"):
        perform(tab, "job", header, "raters")
    perform(tab, "filter", "", "wave")
    perform(tab, "layout", "recode", "x is 1")
    assert tab.refused
    perform(tab, "layout", "recode", "x -> 1; (blank) -> 0")
    perform(tab, "rename", "dr_raj", "Raj")
    ratings = read(tab)
    assert (ratings.panel, len(ratings.items), tab.refused) == (("dr_ann", "Raj"), 20, [])
    assert ratings.to_frame()["score"].sum() == 2 * (scores(0)[:20] > 3).sum()


def test_ids_are_split_by_marking_one(tab):
    ids = [f"img{index // 2}__{('border', 'colour')[index % 2]}" for index in range(24)]
    add(tab, "grades.csv", id=ids, dr_ann=scores(0), dr_raj=scores(1))
    perform(tab, "job", "id", "split")
    for piece, name in enumerate(["item", "item", "criterion"]):
        perform(tab, "mark", str(piece), name)
    assert (read(tab).criteria, read(tab).items[:2]) == (("border", "colour"), ("img0", "img1"))


def test_a_column_that_fits_the_pattern_can_be_left_out_and_brought_back(tab):
    headers = [f"{rater}_{criterion}" for rater in ("ann", "raj") for criterion in ("tone", "facts", "sum")]
    add(tab, "grades.csv", item=IDS, **{header: scores(seed) for seed, header in enumerate(headers)})
    perform(tab, "layout", "columns", "{rater}_{criterion}")
    for header in ("ann_sum", "raj_sum"):
        perform(tab, "job", header, "")
    assert read(tab).criteria == ("tone", "facts")
    assert tab.editor().text_of("ignore") == "ann_sum,raj_sum"
    perform(tab, "layout", "ignore", "")
    assert read(tab).criteria == ("tone", "facts", "sum")


@pytest.mark.parametrize(
    ("example", "marks", "pattern"),
    [
        ("Rater1Item2", "rater rater - criterion", "{rater}Item{criterion}"),
        ("Rater1Item2", "rater rater criterion criterion", "{rater}Item{criterion}"),
        ("dr_ann_accuracy", "rater rater criterion", "dr_{rater}_{criterion}"),
        ("Ann: bedside manner (1-5)", "rater criterion criterion * *", "{rater}: {criterion} (*)"),
        ("Müller {t2}", "rater - run", "{rater} {{t{run}}}"),
        ("a_b", "- -", ""),
        ("a_b_c", "rater run rater", None),
    ],
)
def test_a_pattern_splits_its_example_as_marked(example, marks, pattern):
    marked = {index: name.strip("-") for index, name in enumerate(marks.split())}
    assert PatternDraft(example, example, False, marked).pattern() == pattern
