import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.matrix import parts_of
from support.favour import EVEN, STUDIES, Study, claims
from support.systems import Design, tuned_on
from tests.helpers import noted

PROVIDERS = {"GPT-5.5": "openai", "Opus 4.8": "anthropic", "Grok 4.3": "xai", "Gemini 3.5 Flash": "google"}


@pytest.fixture(scope="module")
def study(reference_data):
    """Afrasyab (2026): the ratings, the published summary, and each judge's own system."""
    folder = reference_data / "clinician-uncertainty"
    summary = json.loads((folder / "published/panel_summary.json").read_text())
    own = {one["own_provider"]: system for system, one in summary["self_preference"].items()}
    return (
        ag.read_ratings(folder / "ratings.csv"),
        summary,
        {judge: own[PROVIDERS[judge]] for judge in PROVIDERS},
    )


def test_the_published_rates_and_self_preference(study):
    ratings, summary, own = study
    result = ag.self_preference(ratings, own)
    assert ag.self_preference(ratings)["own"].to_dict() == own
    votes = (
        ratings.to_frame()
        .query("role == 'judge'")
        .pivot(index=["system", "item"], columns="rater", values="score")
    )
    for judge, system in own.items():
        mine = votes.loc[system, list(own)]
        # The study averages each judge's own votes. That is the paired lead, unless a vote is missing.
        published = summary["self_preference"][system]["delta_self_minus_peer"]
        assert mine[judge].mean() - mine.drop(columns=judge).mean().mean() == approx(published)
        paired = mine.drop(columns=judge).rsub(mine[judge], axis="index").mean().mean()
        assert result.loc[judge, "lead_over_peers"] == approx(
            paired if mine.isna().any(axis=None) else published
        )
        usual = ag.subgroup_difference(ratings, judge, "system", system)["bias"]
        assert result.loc[judge, "against_physicians"] == approx(usual.value)
        rates = {
            name: one[PROVIDERS[judge]]["rate"] for name, one in summary["per_subject_per_judge"].items()
        }
        assert ag.system_scores(ratings, by="system", judge=judge)["judge"].to_dict() == approx(rates)


def test_the_published_leniency(study, reference_data):
    ratings, _, own = study
    path = reference_data / "clinician-uncertainty/published/human_reference_strengthened.json"
    published = json.loads(path.read_text())["judge_vs_human"]
    published = {name.replace(" ", ""): one for name, one in published.items()}
    for clinician, label in [("O", "O"), ("G", "G"), ("R1", "R1_author")]:
        result = ag.self_preference(ratings.select(raters=[clinician, *own]), own)
        expected = {judge: published[judge.replace(" ", "")][label]["rate_diff"] for judge in own}
        assert result["leniency"].to_dict() == approx(expected)


def test_a_lenient_judge_is_not_taken_for_a_partial_one():
    table = Design(top=5, cases=300, graded=(100, 100), favour=0, quality=(-1, -1)).ratings().to_frame()
    peer = table[table["rater"] == "judge"]
    lenient = peer.assign(rater="a", score=peer["score"] + 1)
    partial = peer.assign(rater="x/B", score=peer["score"] + (peer["system"] == "B"))
    for judge, own, preference in [(lenient, "A", 0), (partial, "B", 1)]:
        result = ag.self_preference(ag.rater_matrix(pd.concat([table, judge]), scale="0..6"))
        row = result.iloc[0]
        assert [row["own"], row["lead_over_peers"], row["against_peers"]] == [
            own,
            approx(1),
            approx(preference),
        ]
        assert row["against_physicians"] == approx(preference, abs=0.25)
        assert "By name" in result.notes[0]


def test_links_and_tuned_cases():
    ratings = Design(graded=(50, 50)).ratings()
    with pytest.raises(ag.RatingsError, match="Pass own="):
        ag.self_preference(ratings)
    with pytest.raises(ag.RatingsError, match="system 'C'"):
        ag.self_preference(ratings, {"judge": "C"})
    result = ag.self_preference(tuned_on(ratings, "judge", range(30)), {"judge": "B"})
    assert result["n_own"].tolist() == [70]
    assert result["against_peers"].isna().all()
    assert result.notes[0].code == "tuned"


def two_judges(systems="AB"):
    """Simulated scores from a physician and from two judges that equal each other."""
    rng, n = np.random.default_rng(0), 200 * len(systems)
    table = pd.DataFrame(
        {"item": range(n), "case": np.arange(n) // len(systems), "system": list(systems) * 200}
    )
    table["gpt"] = table["peer"] = rng.integers(5, size=n)
    return table.assign(Ann=(table["gpt"] + rng.integers(-1, 2, n)).clip(0, 4))


def wide(table):
    return ag.rater_matrix(table, raters=["Ann", "gpt", "peer"], judges=["gpt", "peer"], scale="0..5")


def test_failed_calls_are_no_preference():
    table = two_judges()
    table["gpt"] = table["gpt"].mask((table["system"] == "A") & (table["gpt"] < 2))
    row = ag.self_preference(wide(table), {"gpt": "A"}).loc["gpt"]
    assert row[["against_peers", "lead_over_peers"]].tolist() == approx([0, 0])


def test_neither_a_copy_of_the_judge_nor_a_partial_peer_moves_its_preference():
    table = two_judges("ABC")
    table["gpt"] += table["system"] == "A"
    table["peer"] += table["system"] == "B"
    ratings = ag.recalibrate(wide(table), "gpt", name="mended")
    assert ag.self_preference(ratings, {"gpt": "A", "peer": "B"}).loc["gpt", "against_peers"] == approx(1)


@pytest.mark.parametrize("name", ["0-5", "yes/no, lenient, own system stronger"])
def test_a_blind_judge_that_squeezes_the_scale_is_not_accused(name):
    favours, disfavours, unadjusted = claims(STUDIES[name], 20)
    assert favours + disfavours <= 0.1
    assert unadjusted >= 0.7


@pytest.mark.parametrize(
    ("favour", "claim", "words"), [(0.6, "favours", "favours"), (-0.6, "disfavours", "is harder on")]
)
def test_the_claim_is_worded_from_the_adjusted_figure(favour, claim, words):
    result = ag.self_preference(Study(favour=favour).ratings(0), {"judge": "A"})
    row = result.iloc[0]
    assert row["claim"] == claim
    assert row["adjusted_low"] < favour / 0.8 < row["adjusted_high"]  # a point is 0.8 SD wide
    assert result.cite().startswith(f"judge {words} its own model")
    assert result.cite() in repr(result)


def test_without_doubly_graded_items_no_one_is_accused():
    result = ag.self_preference(Study(doubly=0).ratings(0), {"judge": "A"})
    assert result["against_physicians_low"].item() > 0
    assert result["claim"].item() == "cannot tell"
    assert result.filter(like="adjusted").isna().all(axis=None)
    assert "% CI" not in result.cite()


def test_the_threshold_model_recovers_no_favour_where_the_linear_one_does_not():
    study = Study((0,), leniency=0.5, cases=5_000)
    found = ag.subgroup_difference(study.ratings(0), "judge", "system", "A")["adjusted_bias"]
    assert abs(found.value) > 5 * found.standard_error
    assert min(abs(found.low), abs(found.high)) < 4 * found.standard_error
    assert found.low < 0 < found.high


def test_judges_alone_cannot_tell():
    ratings = wide(two_judges()).select(role="judge")
    assert ag.self_preference(ratings, {"gpt": "A"})["claim"].item() == "cannot tell"


def test_systems_as_clusters_leave_the_cases():
    ratings = Study(cases=40).ratings(0)
    result = ag.self_preference(ag.RaterMatrix(replace(parts_of(ratings), cluster="system")), {"judge": "A"})
    pd.testing.assert_frame_equal(result.to_frame(), ag.self_preference(ratings, {"judge": "A"}).to_frame())
    assert noted(result, "cluster-compared")


@pytest.mark.parametrize("cuts", [EVEN, (0,)])
def test_physicians_who_differ_in_strictness_do_not_get_a_blind_judge_accused(cuts):
    row = ag.self_preference(Study(cuts, cases=3000, rater_effects=0.8).ratings(0), {"judge": "A"}).iloc[0]
    assert row["claim"] == "not shown"
    assert row["adjusted_high"] - row["adjusted_low"] < 0.15
