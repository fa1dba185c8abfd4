from statistics import mean

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import agreement as ag
from agreement.protocols.totals import INCOMPLETE, NO_POSITIVE_POINTS
from support.exports import healthbench_results, write
from support.systems import one_grader
from tests.helpers import noted
from tests.protocols import definitions


def graded(*responses, **keywords):
    """Make a matrix from (case, system, points, met) tuples. None is a criterion with no row."""
    rows = [
        (f"r{number}", case, system, f"c{index}", weight, "xy"[index % 2], "Ann", label)
        for number, (case, system, points, met) in enumerate(responses)
        for index, (weight, label) in enumerate(zip(points, met, strict=True))
        if label is not None
    ]
    table = pd.DataFrame(
        rows, columns=["item", "case", "system", "criterion", "points", "axis", "rater", "score"]
    )
    return one_grader(table, scale="0..1", **keywords)


@st.composite
def studies(draw):
    responses = []
    for case in range(draw(st.integers(1, 4))):
        points = draw(st.lists(st.integers(-10, 10), min_size=1, max_size=5))
        labels = st.lists(st.integers(0, 1), min_size=len(points), max_size=len(points))
        for system in "AB":
            responses += [
                (f"p{case}", system, points, met) for met in draw(st.lists(labels, min_size=1, max_size=5))
            ]
    return responses


def prompts_of(responses, system, part=slice(None)):
    prompts = {}
    for case, own, points, met in responses:
        score = definitions.response_score(list(zip(points, met, strict=True))[part])
        if own == system and score is not None:
            prompts.setdefault(case, []).append(score)
    return list(prompts.values())


@given(studies())
def test_scores_worst_at_k_and_losses_equal_the_definitions(responses):
    assume(prompts_of(responses, "A"))
    result = ag.rubric_scores(graded(*responses))
    for system in "AB":
        prompts = prompts_of(responses, system)
        unclipped = mean(score for scores in prompts for score in scores)
        assert result.scores.loc[system, "value"] == approx(definitions.clipped(unclipped))
        assert result.losses.loc[system, "value"].sum() == approx(1 - unclipped)
        if (most := max(map(len, prompts))) > 1:
            expected = [definitions.worst_at_k(prompts, k) for k in range(1, most + 1)]
            assert result.worst_at_k.loc[system, "value"].dropna().tolist() == approx(expected)
    assert result.losses["value"].tolist() == approx(
        (result.losses["missed"] + result.losses["penalised"]).tolist()
    )


@given(studies())
def test_an_axis_is_scored_on_its_own_points(responses):
    assume(prompts_of(responses, "A", slice(0, None, 2)))
    scores = ag.rubric_scores(graded(*responses), by=["system", "axis"]).scores["unclipped"]
    expected = {
        (system, axis): mean(score for scores in prompts for score in scores)
        for system in "AB"
        for start, axis in enumerate("xy")
        if (prompts := prompts_of(responses, system, slice(start, None, 2)))
    }
    assert scores.to_dict() == approx(expected)


@pytest.fixture(scope="module")
def regraded(reference_data):
    table = pd.read_json(reference_data / "healthbench-regraded/criterion_grades.jsonl", lines=True)
    return table.assign(theme=table.groupby("prompt_id")["theme"].transform("first").fillna("(missing)"))


def real_scores(table, keys):
    whole = table.groupby(keys).filter(lambda rows: rows["grade"].notna().all())
    return whole.groupby(keys)[["points", "grade"]].apply(
        lambda rows: definitions.response_score(rows.to_numpy())
    )


def test_real_grades_by_every_grader(reference_data, regraded):
    ratings = ag.read_ratings(
        reference_data / "healthbench-regraded/criterion_grades.jsonl",
        item=["prompt_id", "response_model"],
        case="prompt_id",
        rater=["judge_model", "variant"],
        criterion=["prompt_id", "criterion_idx"],
        run="run_tag",
        score="grade",
    )
    graders = regraded.groupby(["judge_model", "variant"], sort=False)
    assert len(graders) == len(ratings.raters) > 2
    for (model, variant), own in graders:
        (name,) = [one for one in ratings.raters if model in one and variant in one]
        runs = real_scores(own, ["response_model", "theme", "prompt_id", "run_tag"])
        responses = runs.groupby(["response_model", "theme", "prompt_id"]).mean()
        for by in (["response_model"], ["response_model", "theme"]):
            result = ag.rubric_scores(ratings, by=by, grader=name)
            assert result.scores["value"].to_dict() == approx(
                responses.groupby(by).mean().clip(0, 1).to_dict()
            )


def test_worst_at_k_on_real_grades_with_each_grading_as_a_repeat(regraded):
    keys = ["response_model", "prompt_id", "judge_model", "variant", "run_tag"]
    table = regraded.assign(item=regraded[keys].astype(str).agg("/".join, axis=1), rater="grader")
    table = table[["item", "rater", "prompt_id", "criterion_idx", "response_model", "points", "grade"]]
    ratings = one_grader(table, item="item", case="prompt_id", criterion="criterion_idx", score="grade")
    result = ag.rubric_scores(ratings, by="response_model", k=[1, 2, 3, 5])
    scores = real_scores(regraded, keys)
    assert len(result.worst_at_k) == 8
    for (system, k), row in result.worst_at_k.iterrows():
        prompts = scores[system].groupby("prompt_id").agg(list)
        assert row["value"] == approx(definitions.worst_at_k(prompts, k))


def test_result_files_give_the_scores_that_they_state(tmp_path):
    files = {
        system: healthbench_results(skill=skill, seed=int(10 * skill))
        for system, skill in [("a", 0.8), ("b", 0.4)]
    }
    paths = [
        write(tmp_path / f"healthbench_{name}_20250101_120000_allresults.json", one)
        for name, one in files.items()
    ]
    ratings = ag.read_ratings(paths)
    result = ag.rubric_scores(ratings)
    assert result.scores["value"].to_dict() == approx({name: one["score"] for name, one in files.items()})
    assert result.differences["conclusion"].tolist() == ["first higher"]
    assert result.worst_at_k.loc["a"].index.tolist() == [1, 2, 3]
    consensus = [
        one["rubric_items"][0]["criteria_met"] for one in files["a"]["metadata"]["example_level_metadata"]
    ]
    assert ag.rubric_scores(ratings.select(level="cluster")).scores.loc["a", "value"] == approx(
        mean(consensus)
    )
    raw = ag.system_scores(ratings, by="system", judge="grader")
    assert raw["value"].tolist() == approx(result.scores["unclipped"].tolist())
    assert (raw.notes[0].code, raw.notes[0].is_warning) == ("uncorrected", True)


def test_only_the_mean_is_clipped():
    result = ag.rubric_scores(
        graded(
            ("p", "A", [5, -10], [0, 1]),
            ("q", "A", [5], [1]),
            ("p", "B", [5, -10], [1, 0]),
            ("q", "B", [5], [0]),
        )
    )
    assert result.scores[["value", "unclipped"]].to_numpy().tolist() == [[0, -0.5], [0.5, 0.5]]
    assert result.differences["value"].tolist() == [-1]
    assert noted(result, "clipped", 0)


@pytest.mark.parametrize("missing", [None, "n/a"])
def test_a_response_with_an_ungraded_criterion_has_no_score(missing):
    result = ag.rubric_scores(graded(("p", "A", [5, 5], [1, 0]), ("p", "A", [5, 5], [1, missing])))
    assert result.scores[["value", "n_items"]].to_numpy().tolist() == [[0.5, 1]]
    assert noted(result, "missing-scores", 1, 2, INCOMPLETE)


def test_a_rubric_with_no_positive_points_has_no_score():
    result = ag.rubric_scores(graded(("p", "A", [4, 4], [1, 0]), ("q", "A", [-5], [1])))
    assert result.scores["value"].tolist() == [0.5]
    assert noted(result, "no-positive-points", 1)
    with pytest.raises(ag.RatingsError, match=NO_POSITIVE_POINTS):
        ag.rubric_scores(graded(("q", "A", [-5, -1], [1, 0])))


def test_unequal_repeats_are_counted():
    result = ag.rubric_scores(graded(("p", "A", [1], [1]), ("p", "A", [1], [0]), ("q", "A", [1], [1])))
    assert result.worst_at_k[["value", "n_cases"]].to_numpy().tolist() == [[0.75, 2], [0, 1]]
    assert noted(result, "unequal-repeats")


def test_another_system_is_not_a_repeat():
    assert ag.rubric_scores(graded(("p", "A", [1], [1]), ("p", "B", [1], [0])), by="axis").worst_at_k.empty


def test_threshold_and_control():
    points = [1, 2, 7]
    ratings = graded(
        ("p", "A", points, [1, 1, 0]),  # exactly 0.3, but for rounding error
        ("q", "A", points, [1, 0, 0]),
        ("r", "A", points, [1, 1, 1]),
        ("p", "doctors", points, [0, 0, 0]),
        ("q", "doctors", points, [0, 1, 0]),
    )
    result = ag.rubric_scores(ratings, threshold=0.3, control="doctors")
    assert result.below_threshold["value"].to_dict() == approx({"A": 1 / 3, "doctors": 1})
    assert result.unreached_cases.to_dict("index") == {
        "q": {"best": approx(0.1), "system": "A", "n_groups": 1}
    }
    assert result.differences.loc[("A", "doctors"), ["value", "shared_cases"]].tolist() == approx([0.1, 2])
    assert noted(result, "paired", 1, "A", "doctors")
    assert ag.rubric_scores(ratings, threshold=0.1).unreached_cases.empty


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"k": 3}, "from 1 to 2"),
        ({"k": 0}, "k=0"),
        ({"k": 1.5}, "k=1.5"),
        ({"threshold": 60}, "give 0.6"),
        ({"grader": "Anne"}, "'Anne'.*'Ann'"),
        ({"control": "nurses"}, "system 'nurses'"),
        ({"deductions": "reason"}, "'reason'"),
        ({"by": "criterion"}, "deductions="),
    ],
)
def test_bad_choices_are_refused(keywords, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.rubric_scores(graded(("p", "A", [1, 2], [1, 0]), ("p", "A", [1, 2], [0, 0])), **keywords)


def test_what_is_no_rubric_is_refused():
    with pytest.raises(ag.RatingsError, match="points"):
        ag.rubric_scores(ag.simulate_panel().ratings)
    with pytest.raises(ag.RatingsError, match=r"points.* c1 "):
        ag.rubric_scores(graded(("p", "A", [1, np.nan], [1, 0])))


def test_the_questions_of_a_case_are_not_repeats():
    table = pd.DataFrame({"item": list("aabb"), "case": "p", "criterion": ["1x", "1y", "2x", "2y"]})
    table = table.assign(points=5, rater="Ann", score=[1, 1, 0, 1])
    assert ag.rubric_scores(one_grader(table, scale="0..1")).worst_at_k.empty
