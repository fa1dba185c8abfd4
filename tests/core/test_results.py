"""What the base gives every public function's result."""

import copy
import inspect
import json
import pickle
import re
import tempfile
from dataclasses import dataclass, field
from functools import partial
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import agreement as ag
from agreement.core import NOT_IN_JSON, in_json, json_keys, to_json
from support.probes import probe_in_process, scripted_judge, simulated_responses
from tests.promises.examples import EXAMPLES, example, graded

# These return ratings, a file's path or a table of items.
RETURN_DATA = {
    *("concat", "draw_sample", "ensemble", "rater_matrix", "read_ratings", "recalibrate", "run_judge"),
    *("simulate_panel", "total_scores", "tune_judge"),
}
NOT_RESULTS = RETURN_DATA | {
    *("predict", "predict_nominal", "score_map_applied", "scale", "judge_definition", "ratings_error")
}


def votes():
    rng = np.random.default_rng(0)
    pairs = np.array([rng.permutation(["x", "y", "z"])[:2] for _ in range(90)])
    winner = rng.choice(["a", "b", "tie"], 90)
    table = pd.DataFrame({"case": range(90), "left": pairs[:, 0], "right": pairs[:, 1], "vote": winner})
    return ag.rater_matrix(table.assign(rater="Ann"), pair=["left", "right"], score="vote")


def probe():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        return probe_in_process(
            simulated_responses(rng), scripted_judge(rng, None), Path(folder, "p.jsonl"), n=8
        )


MORE = {
    "correlation": lambda: ag.correlation(graded()),
    "kendall_w": lambda: ag.kendall_w(graded(), by="system"),
    "diagnostic_accuracy": lambda: ag.diagnostic_accuracy(graded(), "gpt", cutoff=3, sensitivity=0.6),
    "diagnostic_accuracy_by": lambda: ag.diagnostic_accuracy(graded(), "gpt", cutoff=3, by="system"),
    "preference_scores": lambda: ag.preference_scores(votes()),
    "probe_judge": lambda: probe(),
}
RESULTS = [name for name in [*EXAMPLES, *MORE] if name not in NOT_RESULTS]


def test_every_public_function_is_walked():
    functions = {name for name in ag.__all__ if inspect.isfunction(getattr(ag, name))}
    assert functions - RETURN_DATA - set(RESULTS) == {"fit_rater_model"}  # load_fit gives the same class


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_has_every_view(name):
    result = MORE[name]() if name in MORE else example(name)
    assert isinstance(result, ag.Result)
    assert not isinstance(result, pd.DataFrame)
    assert len(result.cite()) > 20
    assert "nan" not in result.cite().split()
    assert " at 0x" not in repr(result) + result._repr_html_()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict() != {}

    table, dataset = result.to_frame(), result.to_xarray()
    assert type(table) is pd.DataFrame
    assert list(dataset) == list(table)
    numbers = table.select_dtypes("float")
    for label, row in numbers.iterrows():
        place = dict(zip(dataset.dims, label if isinstance(label, tuple) else [label], strict=False))
        np.testing.assert_array_equal(dataset[list(numbers)].sel(place).to_array(), row)


def test_a_dataset_has_a_dimension_for_each_grouping():
    pairs = ag.pairwise(graded(), by="system")
    assert pairs.to_xarray()["value"].dims == ("system", "first", "second")
    assert pairs.to_xarray()["low"].sel(system="b", first="Ann", second="Bo") == pairs["b"]["Ann", "Bo"].low
    assert example("qwk").to_xarray()["value"].dims == ()


def test_a_table_is_cited_with_its_bounds():
    scores = example("rubric_scores")
    for system, row in scores.scores.iterrows():
        assert (
            f"{system}: {row['value']:.2f} (95% CI {row['low']:.2f} to {row['high']:.2f})." in scores.cite()
        )


@pytest.mark.parametrize(
    "analyse",
    [
        ag.benchmark_table,
        partial(ag.calibration_table, judge="j", remedies=["k"]),
        partial(ag.meta_evaluation, judge="j"),
        partial(ag.self_preference, own={"j": 0}),
    ],
)
def test_all_cited_bounds_have_their_confidence_level(analyse):
    table = ag.simulate_panel(
        scale="0..1", judges=dict.fromkeys("jk", ag.SimulatedRater())
    ).ratings.to_frame()
    ratings = ag.rater_matrix(table.assign(system=table["item"].factorize()[0] % 2), scale="0..1")
    cited = analyse(ratings, confidence_level=0.9).cite()
    assert cited.count("(90% CI ") == len(re.findall(r"\d to -?\d", cited)) > 0


def test_a_notebook_shows_results_by_group_as_a_line_each():
    results = ag.compare_judge(graded(), "gpt", by="system")
    assert "<table" not in results._repr_html_()
    assert all(
        f"<p>{key}: {escape(result.cite())}</p>" in results._repr_html_() for key, result in results.items()
    )


@pytest.mark.parametrize("again", [ag.SystemScores.copy, copy.copy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_system_scores_keeps_its_differences(again):
    scores = example("system_scores_corrected")
    pd.testing.assert_frame_equal(again(scores).differences, scores.differences)
    assert again(scores).to_dict() == scores.to_dict()


def test_system_scores_are_indexed_as_their_table():
    scores = example("system_scores_corrected").copy()
    table = scores.to_frame()
    assert scores.loc["a", "value"] == scores["value"]["a"] == scores.value.iloc[0] == table.loc["a", "value"]
    assert (len(scores), list(scores), "low" in scores) == (len(table), list(table), True)
    assert (scores.to_csv(), scores.to_dict("list")["low"]) == (table.to_csv(), list(table["low"]))
    with pytest.raises(TypeError, match="to_frame"):
        pd.DataFrame(scores)
    scores["width"] = scores["high"] - scores["low"]
    assert "width" in scores
    assert "width" not in example("system_scores_corrected")
    with pytest.raises(AttributeError, match="SystemScores has no attribute 'diferences'"):
        _ = scores.diferences


@dataclass(frozen=True, repr=False)
class Example(ag.Result):
    first: ag.Estimate
    ids: tuple = field(metadata=NOT_IN_JSON)
    notes: tuple = ()
    _working: int = 0

    @property
    @in_json
    def width(self):
        return self.first.high - self.first.low


def test_a_new_result_needs_only_its_fields():
    estimate = example("qwk")
    note = ag.Note("over", "2 <b>scores</b> are too high.", is_warning=True, quoted="MRN-17")
    result = Example(estimate, ("MRN-80",), (note,))
    assert json_keys(Example) == ("first", "notes", "width")
    assert result.to_dict()["width"] == estimate.high - estimate.low
    assert result.to_dict()["first"] == to_json(estimate)
    assert result.to_dict()["note_codes"] == ["over"]
    assert "MRN" not in json.dumps(result.to_dict())
    assert result.cite() == f"{estimate.cite()}."
    assert result.to_frame().loc["first", "high"] == estimate.high
    assert "&lt;b&gt;scores" in result._repr_html_().partition("<table")[0]  # a warning is never folded away


def test_results_by_judge_name_each_judge_once():
    judges = dict.fromkeys(["gpt", "small"], ag.SimulatedRater())
    results = ag.compare_judges(ag.simulate_panel(n_cases=20, judges=judges).ratings)
    assert results.cite().splitlines() == [results[judge].cite() for judge in judges]
    assert repr(results) == "\n".join(repr(results[judge]) for judge in judges)
