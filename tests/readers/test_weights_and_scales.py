"""The keywords weight=, higher= and judge_scale=."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from typer.testing import CliRunner

import agreement as ag
from agreement.cli import app
from agreement.cli.reading import as_flags, reading_keywords
from agreement.matrix import parts_of
from agreement.study.provenance import ratings_hash
from agreement.study.study_file import read_study
from tests.helpers import noted

RATERS = ["Ann", "Raj", "metric"]
DECLARED = {"weight": "w", "higher": "worse", "judge_scale": {"metric": "interval 0..100"}}


def grades(**changes):
    table = pd.DataFrame(
        {
            "item": list("abcdef"),
            "Ann": [1, 2, 3, 4, 5, None],
            "Raj": [1, 3, 3, 5, 4, None],
            "metric": [3.5, 20, 55, 99, 80, 10],
            "w": [1, 1, 2.5, 10, 10, 4],
        }
    )
    return table.assign(**changes)


def read(table=None, **keywords):
    return ag.rater_matrix(grades() if table is None else table, raters=RATERS, **DECLARED | keywords)


def test_the_judge_has_no_say_in_the_scale_and_ungraded_items_have_no_weight():
    parts = parts_of(ratings := read())
    assert (str(ratings.scale), ratings.scale.direction, ratings.judges) == ("1..5", -1, ("metric",))
    assert parts.judge_scales == {"metric": ag.Scale.interval(0, 100)}
    np.testing.assert_array_equal(parts.attributes[parts.weight], [1, 1, 2.5, 10, 10, np.nan])


def test_weights_reach_the_statistics_and_zero_leaves_an_item_out():
    table = grades(w=[0, 1, 2.5, 10, 10, None])
    ratings = read(table)
    expected = cohen_kappa_score(table.Ann[1:5], table.Raj[1:5], sample_weight=table.w[1:5])
    assert ag.cohen_kappa(ratings).value == pytest.approx(expected)
    assert noted(ratings, "zero-weights", 1)


@pytest.mark.parametrize("words", [False, True])
def test_they_survive_every_round_trip(tmp_path, words):
    labels = {"Ann": [*"aabcc", None], "Raj": [*"abbcc", None]}
    scale = "a<b<c" if words else "1..5"
    ratings = read(grades(**labels) if words else None, scale=scale)
    ratings.save(tmp_path / "saved.nc")
    assert ag.read_ratings(tmp_path / "saved.nc", scale=scale, **DECLARED) == ratings
    assert ag.rater_matrix(ratings.to_frame(), scale=scale) == ratings
    assert ag.rater_matrix(ratings.tensor()) == ratings
    assert pickle.loads(pickle.dumps(ratings)) == ratings
    more = ratings.with_judge(
        pd.DataFrame({"item": ["a", "new"], "score": 0.5, "w": 7}), "other", scale="interval 0..1"
    )
    assert np.isnan(parts_of(more).attributes["w"][-1])
    assert more.select(raters=RATERS) == ratings
    with pytest.raises(ag.RatingsError, match="higher= cannot change"):
        ag.read_ratings(tmp_path / "saved.nc", higher="better")


def test_keyword_flag_and_study_file_agree(tmp_path):
    grades().to_csv(path := tmp_path / "grades.csv", index=False)
    flags = {"weight": "w", "higher": ["worse"], "judge_scale": ["metric=interval 0..100"]}
    assert reading_keywords(flags) == DECLARED
    assert ag.read_ratings(path, **DECLARED) == read()
    done = CliRunner().invoke(app, ["check", str(path), *as_flags(DECLARED)])
    assert done.exit_code == 0, done.output
    (tmp_path / "study.toml").write_text(
        'version = 1\n[data]\nfiles = "grades.csv"\nweight = "w"\nhigher = "worse"\n'
        'judge_scale = {metric = "interval 0..100"}\n'
    )
    assert read_study(tmp_path / "study.toml").inputs.ratings == read()


def test_each_changes_the_hash():
    variants = [
        read(),
        read(weight=""),
        read(grades(w=2)),
        read(higher="better"),
        read(higher=None),
        read(judge_scale={"metric": "interval 0..200"}),
    ]
    assert len({ratings_hash(parts_of(variant)) for variant in variants}) == len(variants)


def test_only_sampling_weight_is_taken_unasked():
    table = grades().drop(columns="metric")
    plain = ag.rater_matrix(table.rename(columns={"w": "weight"}), raters=RATERS[:2])
    assert parts_of(plain).weight is None
    table = table.rename(columns={"w": "Sampling weight"})
    guesses = ag.rater_matrix(table, raters=RATERS[:2]).guesses
    assert ("weight", "Sampling weight") in [(guess.keyword, guess.value) for guess in guesses]
    declined = ag.rater_matrix(table, raters=RATERS[:2], weight="")
    assert parts_of(ag.rater_matrix(declined.to_frame())).weight is None


def test_direction_goes_by_criterion():
    table = pd.DataFrame(
        {"item": list("aabb"), "rater": ["x", "y"] * 2, "harm": [1, 2, 3, 3], "use": [3, 2, 1, 1]}
    )
    ratings = ag.rater_matrix(table, criteria=["harm", "use"], higher={"Harm": "worse", "*": "better"})
    assert [scale.higher for scale in parts_of(ratings).scales] == ["worse", "better"]
    assert ag.rater_matrix(ratings.to_frame()) == ratings
    table["w"] = [1, 2, 3, 3]
    with pytest.raises(ag.RatingsError, match=r"item a .*'2'.*'1'.*'w'"):
        ag.rater_matrix(table, criteria=["harm", "use"], weight="w")


@pytest.mark.parametrize(
    ("changes", "keywords", "message"),
    [
        ({"w": [-1, 1, 1, 1, 1, 1]}, {}, "'-1' of item a .*weight"),
        ({"w": ["heavy", 1, 1, 1, 1, 1]}, {}, "'heavy' of item a .*weight"),
        ({"w": [np.inf, 1, 1, 1, 1, 1]}, {}, "'inf' of item a .*weight"),
        ({"w": [0, 0, 0, 0, 0, 3]}, {}, "every weight in 'w' is 0"),
        ({"w": [1, None, 1, 1, 1, 1]}, {}, "no weight for 1 item that a physician scored: b"),
        ({}, {"weight": "kg"}, "there is no column 'kg'"),
        ({}, {"weight": "Ann"}, "has another job"),
        ({}, {"higher": "bad"}, "higher='bad' is unknown"),
        ({}, {"higher": {"harm": "worse"}}, "which is no criterion"),
        ({"Ann": "safe", "Raj": "unsafe"}, {}, "have no order"),
        ({}, {"judge_scale": "interval 0..1"}, "no mapping"),
        ({}, {"judge_scale": {"metrc": "interval 0..100"}}, "'metrc', which is no rater"),
        ({}, {"judge_scale": {"metric": "interval 0..1"}}, "score '3.5' of metric"),
        ({}, {"judge_scale": {"metric": "a,b,c"}}, "has no order"),
        ({}, {"reference": "metric"}, "is no judge"),
    ],
)
def test_bad_input_is_named(changes, keywords, message):
    with pytest.raises(ag.RatingsError, match=message):
        read(grades(**changes), **keywords)
