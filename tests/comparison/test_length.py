import numpy as np
import pytest

import agreement as ag
from agreement.comparison import judge_sample, length_bias
from agreement.inference import Options
from agreement.matrix import parts_of
from support.probes import length_study
from support.scripted import JUDGE, completion, serving


def study(**design):
    return length_study(np.random.default_rng(0), **design)


def found(ratings):
    parts = parts_of(ratings)
    return length_bias(parts, judge_sample(parts, ["judge"], None, Options()), Options())


@pytest.mark.parametrize("design", [{}, {"gain": 0.5}, {"severity": 0.5}, {"top": 1, "shift": 1.0}])
def test_a_fair_judge_is_not_flagged_though_better_responses_are_longer(design):
    bias = found(study(n_cases=1000, **design))
    assert bias.favours is None
    assert bias.per_doubling.high - bias.per_doubling.low < 0.2


def test_a_plain_regression_would_flag_that_judge():
    table = (
        study(n_cases=1000)
        .to_frame()
        .pivot(index=["item", "words"], columns="rater", values="score")
        .reset_index()
    )
    columns = np.c_[np.ones(len(table)), table["P0"], np.log2(table["words"])]
    assert np.linalg.lstsq(columns, table["judge"])[0][2] > 0.15


@pytest.mark.parametrize(("reward", "favours"), [(0.3, "longer"), (-0.3, "shorter")])
def test_a_planted_reward_is_recovered(reward, favours):
    bias = found(study(n_cases=1000, reward=reward, gain=0.5, top=100))
    assert (bias.per_doubling.value, bias.favours) == (pytest.approx(20 * reward, abs=0.8), favours)


def test_with_one_physician_an_item_it_is_undefined_and_says_why():
    assert "doubly graded" in found(study(doubly=0)).per_doubling.notes[0]


def test_lengths_reach_the_report_from_a_run_file(tmp_path):
    table = study().to_frame()
    words = table.groupby("item")["words"].first()
    ratings = ag.rater_matrix(table.query("rater != 'judge'").drop(columns="words"), scale="0..5")
    assert not ag.report(ratings.with_judge(dict.fromkeys(ratings.items, 3), "m")).to_dict()["analyses"][
        "all"
    ]["length_bias"]

    rows = [{"item": item, "response": "z" * int(count)} for item, count in words.items()]
    with serving(lambda request: completion(f"Score: {min(request.prompt.count('z') // 100, 5)}")) as server:
        run = ag.run_judge(
            rows, ag.JudgeDefinition(**JUDGE), tmp_path / "run.jsonl", url=server.url, progress=False
        )
    report = ag.report(ratings.with_judge(run))
    bias = report.to_dict()["analyses"]["all"]["length_bias"]["m"]
    assert (bias["favours"], bias["column"]) == ("longer", "response_characters")
    report.save(tmp_path / "report.md")
    assert "scores longer responses higher" in (tmp_path / "report.md").read_text()
