"""Published files, as they are."""

import json

import pandas as pd
import pytest

import agreement as ag
from tests.readers.helpers import scores


def test_one_file_for_each_rater_equals_the_long_table(reference_data):
    files = sorted((reference_data / "empathy/lend_an_ear").glob("*.csv"))
    long = pd.read_csv(reference_data / "empathy/ratings.csv", dtype={"item": str})
    rows = long[(long["framework"] == "lend_an_ear") & ~long["rater"].isin(["crowd", "gemini"])]
    ratings = ag.read_ratings(files, judges=["claude", "gpt"])
    assert (len(files), len(scores(ratings))) == (5, 1500)
    assert ratings == ag.rater_matrix(rows.drop(columns="framework"))
    whole = ag.read_ratings(reference_data / "empathy/ratings.csv")
    assert scores(ratings) == scores(whole.select(framework="lend_an_ear", raters=ratings.raters))
    assert (len(whole.panel), len(whole.judges), whole.reference) == (3, 3, ("crowd",))


@pytest.mark.parametrize(
    ("study", "sizes", "attribute"),
    [("clinician-uncertainty", (200, 50, 3, 4), "system"), ("osce-notes", (84, 14, 2, 10), "section")],
)
def test_no_keywords_give_what_the_explicit_ones_do(reference_data, study, sizes, attribute):
    ratings = ag.read_ratings(path := reference_data / study / "ratings.csv")
    assert tuple(map(len, (ratings.items, ratings.cases, ratings.panel, ratings.judges))) == sizes
    assert (ratings.attributes, ratings.criteria) == ((attribute,), ())
    columns = {key: key for key in ("item", "rater", "score", "case")}
    assert ag.read_ratings(path, judges=ratings.judges, **columns) == ratings
    assert ag.read_ratings(path, panel=ratings.panel) == ag.read_ratings(path, role="kind") == ratings


def test_a_published_count_table(reference_data):
    ratings = ag.read_ratings(reference_data / "classics/abstractors_table.csv")
    assert ag.cohen_kappa(ratings).value == pytest.approx(0.7964094, abs=1e-7)


def test_judges_alone(reference_data):
    ratings = ag.read_ratings(
        reference_data / "healthbench-regraded/criterion_grades.jsonl",
        item=["prompt_id", "response_model"],
        rater=["judge_model", "variant"],
        criterion=["prompt_id", "criterion_idx"],
        run="run_tag",
    )
    assert (len(scores(ratings)), len(ratings.cases), len(ratings.judges), ratings.panel) == (1760, 10, 6, ())
    assert {"points", "theme"} < set(ratings.attributes)


@pytest.mark.parametrize("study", ["lesion", "mtbench"])
def test_scores_keyed_by_rater(reference_data, study):
    files = sorted((reference_data / "alt-test" / study).glob("*.json"))
    by_rater = {rater: own for file in files for rater, own in json.loads(file.read_text()).items()}
    assert scores(ag.read_ratings(files, item="id")) == {
        (item, rater): label for rater, own in by_rater.items() for item, label in own.items()
    }
