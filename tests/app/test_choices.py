import re
from dataclasses import fields

import pytest

import agreement as ag
from agreement.app import view, wording
from agreement.app.routes import perform
from agreement.app.workspace import Workspace, answer_key
from agreement.readers import ReadingOptions
from agreement.study import Plan, study_text

LONG = "item,rater,kind,rating,second\n" + "".join(
    f"i{n // 3},r{n % 3},{'llm' if n % 3 == 2 else 'human'},{n % 5},{n % 4}\n" for n in range(30)
)


@pytest.fixture
def tab(tmp_path):
    tab = Workspace(tmp_path)
    tab.place_for("grades.csv", 0).write_text(LONG)
    tab.add("grades.csv")
    tab.choices.declined.add("direction")
    return tab


def test_every_reading_option_has_a_label():
    assert {option.name for option in fields(ReadingOptions)} <= set(wording.LABELS)


def test_a_job_for_one_column_moves_to_the_column_that_is_given_it(tab):
    perform(tab, "job", "second", "score")
    assert tab.reading().columns["score"] == ["second"]
    perform(tab, "job", "second", "")
    assert tab.reading().columns["score"] == ["rating"]


def test_a_column_that_is_read_against_the_choice_made_stops_the_way(tab):
    perform(tab, "job", "rating", "")
    tab.go("plan")
    assert tab.step == "files"
    assert re.search("'rating'.*Score", tab.faults()[0].problem)
    tab.answer(answer_key(tab.faults()[0].answers[0]))
    assert tab.reading().columns["score"] == ["second"]


def test_a_role_against_the_file_s_own_is_asked_about(tab):
    tab.choices.roles["r2"] = "panel"
    [question] = tab.faults()
    tab.answer(answer_key(question.answers[0]))
    assert tab.reading().ratings.panel == ("r0", "r1", "r2")


def test_choices_about_what_is_no_longer_there_are_set_aside(tab):
    perform(tab, "job", "gone", "case")
    tab.choices.roles["gone"] = "judge"
    tab.choices.set_named("judge_scale", "gone", "0..9")
    assert tab.keywords() == {}


@pytest.mark.parametrize(
    ("roles", "asked", "not_asked"),
    [
        ({}, "margin", "primary"),
        ({"r1": "out"}, "target", "margin"),
        ({"r0": "reference", "r1": "out"}, "target", "margin"),
        ({"r2": "out"}, "model", "target"),
        ({"r0": "out", "r1": "out"}, "model", "target"),
    ],
)
def test_only_a_setting_that_can_decide_a_verdict_is_asked_for(tab, roles, asked, not_asked):
    tab.choices.roles = roles
    tab.go("plan")
    page = view.current_step(tab)
    assert f'id="setting:{asked}"' in page
    assert f'id="setting:{not_asked}"' not in page


def amendment(tab):
    """Return what a report would now own up to, and count that report as seen."""
    first, now = tab.first_seen(tab.form().plan(tab.settings))
    tab._seen.append(now)
    return first and now.amendment_since(first).replace(" after a report had been seen", "")


def test_a_target_that_was_set_after_a_report_is_owned_up_to(tab):
    tab.choices.roles["r1"] = "out"
    tab.settings["margin"] = "0.1"  # typed before that physician was left out
    assert (amendment(tab), amendment(tab)) == (None, "")
    tab.settings["target"] = "0.6"
    assert amendment(tab) == "The target was set."
    tab.go("plan")
    assert "You have seen a report with no target." in view.current_step(tab)


def replace_file(tab, keep):
    tab.paths[0].write_text("".join(filter(keep, LONG.splitlines(keepends=True))))
    tab.add("grades.csv")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda tab: perform(tab, "role", "r1", "out"), "1 physician was removed."),
        (
            lambda tab: perform(tab, "role", "r1", "reference"),
            "1 physician was removed. 1 reference rater was added.",
        ),
        (lambda tab: perform(tab, "where", "rater", "r0; r2"), "1 physician was removed."),
        (lambda tab: replace_file(tab, lambda line: ",r1," not in line), "1 physician was removed."),
        (lambda tab: perform(tab, "job", "second", "score"), "Scores were changed, added or left out."),
        (
            lambda tab: replace_file(tab, lambda line: "i3," not in line),
            "The number of cases changed from 10. Scores were changed, added or left out.",
        ),
        (lambda tab: perform(tab, "rename", "r1", "Ann"), ""),
    ],
)
def test_the_ratings_count_however_they_were_changed(tab, change, said):
    tab.settings |= {"margin": "0.1", "target": "0.5"}
    amendment(tab)
    change(tab)
    assert amendment(tab).replace("The margin was dropped, from 0.1,. ", "") == said


def test_an_amendment_reaches_the_first_screen_and_the_methods(tab):
    said = "The margin was changed from 0.1 after a report had been seen."
    study = tab.paths[0].with_name("study.toml")
    study.write_text(
        study_text(tab.names, {}, Plan(margin=0.3, amendment=said), tab.reading().ratings, False)
    )
    ag.report(study).save(study.with_suffix(".md"))
    opening, drafts = study.with_suffix(".md").read_text(encoding="utf-8").split("Drafts for a manuscript", 1)
    assert said in opening
    assert said in drafts
