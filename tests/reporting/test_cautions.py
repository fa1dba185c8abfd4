"""A caution goes wherever the verdict does."""

import re

import docx
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from pytest import approx

import agreement as ag
from agreement.core import meaning
from agreement.reporting.document import Badge, Figure, plain, spans, texts_of
from agreement.reporting.figures.style import TONES
from tests.reporting.pages import (
    all_text,
    blocks,
    column,
    headlines,
    note,
    shows,
    sources,
    table_of,
    table_with,
    text_of,
    texts,
)
from tests.reporting.studies import SHAPES, Rater, simulated, table


@pytest.fixture(scope="module")
def few_cases():
    """A good judge, passed on too few cases."""
    rows = table(judges={"good": Rater(noise=0.3)}, n_cases=8, items_per_case=40)
    ratings = ag.rater_matrix(rows.assign(arm=np.where(rows["item"].str[-1] < "5", "a", "b")), scale="0..5")
    comparison = ag.compare_judge(ratings, "good")
    assert (comparison.verdict, [found.code for found in comparison.cautions]) == (
        "non-inferior",
        ["few-cases"],
    )
    return ag.report(ratings, by="arm"), comparison


@pytest.mark.parametrize("ending", ["html", "md", "tex", "docx"])
def test_a_caution_is_in_full_on_the_first_screen_and_named_in_the_draft(few_cases, ending, tmp_path):
    few_cases[0].save(path := tmp_path / f"report.{ending}")
    if ending == "docx":
        said = "\n".join(paragraph.text for paragraph in docx.Document(path).paragraphs)
    else:
        said = path.read_text(encoding="utf-8")
    (first,) = re.finditer(re.escape(few_cases[1].cautions[0].text[:25]), said)
    assert first.start() < said.index("Panel:")
    assert meaning("few-cases") in said.partition("Supplement")[2].partition("Supplementary methods")[0]


def test_a_caution_reaches_the_terminal_the_tables_and_the_json(few_cases):
    report, comparison = few_cases
    assert repr(report).splitlines()[2] == f"  Caution: {comparison.cautions[0]}"
    assert comparison.cautions[0].advice
    assert comparison.cautions[0].advice not in text_of(report, "Results")
    for caption in ("with physicians, and bias", "The same comparison by arm"):
        assert meaning("few-cases") in plain(column(table_of(report, caption), "Verdict"))
    stored = report.to_dict()["analyses"]["all"]["comparisons"]["good"]
    assert (stored["caution_codes"], stored["p_value"]) == (["few-cases"], approx(comparison.p_value))
    assert "p < 0.001 for non-inferiority" in text_of(report, "Results")


def test_only_a_pass_with_no_caution_is_green(few_cases):
    clean = ag.report(simulated({"good": Rater(noise=0.4)}, n_cases=100))
    for report, is_green in [(few_cases[0], False), (clean, True)]:
        own = [*report._renderer.document.opening, *report._renderer.document.main[0].blocks]
        badges = [span for block in own for span in spans(texts_of(block)) if isinstance(span, Badge)]
        assert any(badge.tone == "good" for badge in badges) == is_green
        axes = blocks(report, Figure)[0].draw().axes[1]
        assert (to_hex(axes.texts[0].get_color()) == to_hex(TONES["good"])) == is_green
        assert axes.texts[0].get_text() == "non-inferior"


def test_many_cautions_are_named_first_and_given_in_full_later():
    judges = {f"j{index}": Rater(bias=0.8 + index / 7) for index in range(9)}
    report = ag.report(simulated(judges))
    assert [
        "too high" in plain(finding.detail) and not finding.cautions for finding in headlines(report)
    ] == [True] * 9
    said = text_of(report, "Judges against physicians")
    for one in report._results.comparisons:
        assert "biased" in [note.code for note in one.cautions]
        assert all(said.count(note.text) == said.count(note.advice) == 1 for note in one.cautions)


def test_a_caution_names_its_task():
    lenient, fair = (table(judges={"j": Rater(bias=bias)}, n_cases=60) for bias in (1, 0))
    rows = pd.concat([lenient.assign(criterion="diagnosis"), fair.assign(criterion="plan")])
    report = ag.report(ag.rater_matrix(rows, scale="0..5"))
    (finding,), (caution,) = headlines(report), report._results.of_judge("j")["diagnosis"].cautions
    assert re.search(rf"diagnosis\W+{re.escape(caution.text)}", plain(finding.cautions))
    assert len(finding.cautions) == 1


def test_the_versions_of_a_judge_have_their_own_cautions():
    before, after = table_of(ag.report(SHAPES["recalibrated"]()), "on held-out cases").rows
    assert "bias" in plain(before[-1])
    assert "bias" not in plain(after[-1])


def test_leaving_a_physician_out_is_the_same_in_the_table_by_the_setting_and_by_hand():
    rows = table(physicians=4, n_cases=40)
    ratings, theirs = ag.rater_matrix(rows, scale="0..5"), rows["rater"] == "P2"
    by_hand = ag.compare_judge(ag.rater_matrix(rows[~theirs], scale="0..5"), "good")
    stored = ag.report(ratings, primary="good").to_dict()["analyses"]["all"]["judges"]["good"]["without_each"]
    assert sorted(stored) == ["P1", "P2", "P3", "P4"]
    assert stored["P2"]["verdict"] == by_hand.verdict
    assert stored["P2"]["difference"]["low"] == approx(by_hand.difference.low)
    report = ag.report(ratings, primary="good", leave_out="P2")
    assert report.to_frame().loc[("all", "good"), "difference_low"] == approx(by_hand.difference.low)
    counted = note(report._results.notes, "raters-left-out")
    assert re.search(f"{theirs.sum()} .* P2", counted)
    assert counted in repr(report)
    assert counted in text_of(report, "Methods")


@pytest.mark.parametrize(
    ("names", "complaint"), [("P22", "Did you mean 'P2'"), (["P1", "P2", "P3", "good", "noisy"], "no scores")]
)
def test_leaving_out_nobody_known_or_everybody_is_refused(names, complaint):
    with pytest.raises(ag.RatingsError, match=complaint):
        ag.report(simulated(), leave_out=names)


def test_the_table_without_each_physician_is_capped():
    shown, whole = (
        table_with(ag.report(simulated({"j": Rater()}, physicians=size)), "without_each") for size in (20, 5)
    )
    assert len(shown.rows) == 12
    assert ["Not every" in plain(table.note) for table in (shown, whole)] == [True, False]


def test_an_outlying_physician_is_not_blamed_on_the_kappa_paradox():
    generator = np.random.default_rng(0)
    truth = generator.random(600) < 0.1
    scores = {name: truth ^ (generator.random(600) < 0.02) for name in ("A", "C", "gpt")}
    rows = pd.DataFrame(scores | {"B": generator.random(600) < 0.1}).astype(int).rename_axis("item")
    ratings = ag.rater_matrix(rows.reset_index(), raters=["A", "B", "C", "gpt"], judges=["gpt"])
    assert "kappa paradox" in " ".join(ag.cohen_kappa(ratings).notes)
    said = all_text(ag.report(ratings))
    assert note(ag.compare_judge(ratings, "gpt").cautions, "outlying-physician").text in said
    assert "paradox" not in said


@pytest.mark.parametrize(
    ("clusters", "layout"), [("crossed", "crossed with cases"), ("nested", "holding whole cases")]
)
def test_the_cluster_is_named(clusters, layout):
    report = ag.report(simulated(n_clusters=4, clusters=clusters))
    assert shows(texts(report, "Who rated what"), "cluster/n_clusters")
    assert layout in text_of(report, "Who rated what")
    assert "cameron2011" in sources(texts(report, "Methods"))
    stored = report.to_dict()["analyses"]["all"]["design"]["cluster"]
    assert (stored["name"], stored["n_clusters"], stored["layout"]) == ("cluster", 4, layout)


def test_the_draft_claims_no_allowance_for_a_single_cluster():
    methods = text_of(ag.report(simulated(n_clusters=1)), "Methods")
    assert "clustering" not in methods
    assert "least squares" in methods


def test_a_judge_whose_every_call_failed_is_said_to_have():
    rows = table(judges={"down": Rater()})
    failed = rows["rater"] == "down"
    rows = rows.assign(score=rows["score"].mask(failed), reason=np.where(failed, "call failed", ""))
    ratings = ag.rater_matrix(rows, scale="0..5")
    comparison, report = ag.compare_judge(ratings, "down"), ag.report(ratings)
    assert [note.code for note in comparison.notes] == ["all-failed"]
    for said in (comparison.cite(), repr(report), all_text(report)):
        assert comparison.notes[0].text in said
        assert not re.search("doubly graded item|second physician", said)


def test_advice_that_names_a_flag_is_in_the_terminal_and_not_on_the_page(tmp_path):
    rows = table(judges={"gpt-4o": Rater()}).drop(columns=["case", "role"])
    wide = rows.pivot(index="item", columns="rater", values="score")
    ag.rater_matrix(wide.set_axis(["Ann", "Raj", "Mei", "gpt-4o"], axis=1)).save(tmp_path / "ratings.nc")
    report = ag.report(ag.read_ratings(tmp_path / "ratings.nc"))
    assert "--raters" in repr(report)
    for finding in ("hold scores too: Ann, Raj, Mei.", "each item is its own case.", "No scale was declared"):
        assert finding in all_text(report)
    assert not re.search(r"--\w|\w=", all_text(report))
