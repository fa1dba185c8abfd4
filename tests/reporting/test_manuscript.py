"""The main table, the main figure and the draft Results hold the public functions' numbers, at any size."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.matrix import parts_of
from agreement.reporting.document import (
    Badge,
    Figure,
    Section,
    Strong,
    Table,
    plain,
    spans,
    texts_of,
    walk,
)
from tests.reporting.pages import (
    blocks,
    text_of,
)
from tests.reporting.studies import Rater, simulated, table

JUDGES = {"fair": Rater(noise=0.4), "high": Rater(bias=0.9, noise=0.3, failure_rate=0.1)}
SIDES = ("judge", "panel", "difference", "bias")


def main(report, kind):
    return [block for block in walk(report._renderer.document.main_text) if isinstance(block, kind)]


def ends(estimate):
    return [estimate.value, estimate.low, estimate.high]


def shows(content, values):
    """Whether the numbers of a text are these values in order, each rounded to the digits that it shows."""
    shown = re.findall(r"[-+]?\d+\.\d+", plain(content))
    return len(shown) == len(values) and all(
        float(number) == round(value, len(number.split(".")[1]))
        for number, value in zip(shown, values, strict=True)
    )


def sentence(paragraph, start):
    return next(one for one in re.split(r"(?<=\.) (?=[A-Z])", paragraph) if one.startswith(start))


@pytest.fixture(scope="module", params=[1, 3, 5])
def study(request):
    """A report, and what `compare_judges` gives by judge and criterion."""
    frames = {f"c{index}": table(judges=JUDGES, rng=index) for index in range(request.param)}
    rows = (
        pd.concat(frame.assign(criterion=name) for name, frame in frames.items())
        if request.param > 1
        else frames["c0"]
    )
    found = {name: ag.compare_judges(ag.rater_matrix(frame, scale="0..5")) for name, frame in frames.items()}
    direct = {judge: {name: own[judge] for name, own in found.items()} for judge in JUDGES}
    return ag.report(ag.rater_matrix(rows, scale="0..5")), direct


def test_the_table_has_a_row_for_each_comparison(study):
    report, direct = study
    (shown,) = main(report, Table)
    rows = [row for row in shown.rows if len(row) > 1]
    for row, comparison in zip(rows, [one for own in direct.values() for one in own.values()], strict=True):
        assert plain(row[1]) == str(comparison.judge.n_items)
        assert shows(row[2:6], [value for side in SIDES for value in ends(getattr(comparison, side))])
        assert shows(row[6], [comparison.bias_limit])
        assert plain(row[7]).startswith(comparison.verdict)
        assert ("(" in plain(row[7])) == bool(comparison.decided_by or comparison.cautions)


def test_the_figure_draws_each_difference_and_bias_against_its_limit(study):
    report, direct = study
    comparisons = [one for own in direct.values() for one in own.values()]
    left, right = main(report, Figure)[0].draw().axes
    for axes, side in [(left, "difference"), (right, "bias")]:
        lines = [segment[:, 0] for segment in axes.collections[0].get_segments()]
        drawn = np.column_stack([axes.lines[0].get_xdata(), lines])
        assert drawn == approx(np.array([ends(getattr(one, side)) for one in comparisons]))
    assert [bar.get_x() for bar in left.patches] == approx([-one.margin for one in comparisons])
    assert [bar.get_width() / 2 for bar in right.patches] == approx([one.bias_limit for one in comparisons])
    assert [label.get_text() for label in right.texts] == [one.verdict for one in comparisons]


def test_the_draft_gives_each_estimate_or_the_extremes_with_intervals(study):
    report, direct = study
    paragraphs = text_of(report, "Results").splitlines()

    def stated(own, side):
        ordered = sorted(own.values(), key=lambda one: getattr(one, side).value)
        return [ordered[0], ordered[-1]] if len(own) > 3 else list(own.values())

    fullest = stated(direct["fair"], "panel")
    assert shows(sentence(paragraphs[1], "Between"), [value for one in fullest for value in ends(one.panel)])
    for judge, own in direct.items():
        said = next(one for one in paragraphs if one.startswith(f"For {judge},"))
        assert shows(
            sentence(said, "For"), [value for one in stated(own, "judge") for value in ends(one.judge)]
        )
        gaps = [value for one in stated(own, "difference") for value in ends(one.difference)]
        assert shows(re.sub(r"; p [^)]*", "", sentence(said, "The difference")), gaps)
        biases = [value for one in stated(own, "bias") for value in (*ends(one.bias), one.bias_limit)]
        assert shows(sentence(said, "Its bias"), biases)
        # A second agreement between physicians comes only with its reason.
        assert ("no score" in said) == (len(re.findall("between physicians", said)) == 2) == (judge == "high")


def test_the_drafts_are_prose_in_the_past_tense_with_physicians_by_number(study):
    drafts = next(one for one in blocks(study[0], Section) if one.title.startswith("Drafts"))
    content = [texts_of(block) for block in walk(drafts.blocks[1:])]
    assert not any(isinstance(span, Strong | Badge) for span in spans(content))
    assert not re.search(r"\bP[123]\b|few-cases|misses-extremes|\(biased\)", plain(content))
    results = text_of(study[0], "Results").replace("These results are", "")
    assert not re.search(r"\b(is|are|has|ranges|shows)\b", results)
    assert "essay scoring" in text_of(study[0], "Supplementary methods")
    assert "essay scoring" not in plain([texts_of(block) for block in walk(drafts.blocks[1:2])])


def test_many_rows_go_on_several_pages_with_the_same_axes():
    judges = {f"j{index}": Rater(bias=index / 4) for index in range(7)}
    design = {"judges": judges, "physicians": 1, "raters_per_item": 1, "n_cases": 4}
    rows = pd.concat(table(**design, rng=index).assign(criterion=f"c{index}") for index in range(11))
    report = ag.report(ag.rater_matrix(rows, scale="0..5"))
    first, second = (figure.draw() for figure in main(report, Figure))
    assert [axes.get_xlim() for axes in first.axes] == [axes.get_xlim() for axes in second.axes]
    assert sum(len(page.axes[0].lines[0].get_xdata()) for page in (first, second)) == 77
    assert first.get_figheight() < 9.5
    needs = {
        task: max(one.items_to_grade_twice for one in own.comparisons.values())
        for task, own in report._results.analyses.items()
    }
    task = max(needs, key=needs.get)
    assert f"about {needs[task]:,} items on {task}," in repr(report)


@pytest.mark.parametrize(
    ("judges_lead", "said"),
    [
        (-1.2, "On accuracy, j ranks A above B"),
        (0, "On accuracy, j misses a difference: the physicians' scores rank B above A"),
    ],
)
def test_a_changed_conclusion_names_the_systems_with_both_estimates(judges_lead, said):
    generator = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product(
        [["accuracy", "tone"], range(40), ["A", "B"], ["Ann", "Raj", "j"]],
        names=["criterion", "case", "system", "rater"],
    ).to_frame(index=False)
    lead = np.where((rows["rater"] == "j") & (rows["criterion"] == "accuracy"), judges_lead, 1.2)
    rows["score"] = np.rint(2.5 + lead * (rows["system"] == "B") + generator.normal(0, 0.5, len(rows))).clip(
        0, 5
    )
    ratings = ag.rater_matrix(
        rows.assign(item=rows["case"].astype(str) + rows["system"]), judges=["j"], scale="0..5"
    )
    report = ag.report(ratings)
    row = ag.system_scores(ratings, judge="j", by=["system", "criterion"]).differences.loc[
        "A", "B", "accuracy"
    ]
    own, theirs = (
        [row[name or "value"], *(row[f"{name}_joint_{end}".lstrip("_")] for end in ("low", "high"))]
        for name in ("judge", "")
    )
    for where in (repr(report), text_of(report, "Do the study's conclusions hold?")):
        assert shows(sentence(where.replace("\n", " "), said), own + theirs if judges_lead else theirs + own)
        assert "On tone" not in where
    assert said.replace("ranks", "ranked").replace("misses", "missed").replace("rank ", "ranked ") in text_of(
        report, "Results"
    )


@pytest.mark.parametrize("is_finished", [True, False])
def test_an_unfinished_judge_and_its_jury_have_no_green_cell(is_finished):
    ratings = simulated({"a": Rater(noise=0.4), "b": Rater(noise=0.4)}, n_cases=100)
    parts = parts_of(ratings)
    ratings = ag.RaterMatrix(replace(parts, provenance={"a": {} if is_finished else {"unfinished": True}}))
    report = ag.report(ratings, ensemble=["a", "b"])
    assert set(report.to_frame()["verdict"]) == {"non-inferior"}
    (shown,) = main(report, Table)
    green = [plain(row[0]) for row in shown.rows if next(spans(row[-1])).tone == "good"]
    assert green == (["a", "b", "ensemble"] if is_finished else ["b"])
    supplement = spans([texts_of(block) for block in walk(report._renderer.document.sections)])
    assert any(isinstance(span, Badge) and span.tone == "good" for span in supplement) == is_finished
