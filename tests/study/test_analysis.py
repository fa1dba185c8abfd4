"""The study's own counts and checks, against values worked out by hand or by other packages."""

from dataclasses import replace
from importlib import metadata

import pytest
from pytest import approx

import agreement as ag
from agreement.matrix.matrix import parts_of
from agreement.study.analyses import verification
from agreement.study.inputs import Inputs
from agreement.study.plan import Plan
from agreement.study.run import run_plan
from tests.helpers import N, matrix
from tests.reporting.studies import Rater, simulated


def results_of(ratings, **choices):
    return run_plan(Inputs(ratings, {}), Plan(**choices)).results


def analysis_of(ratings, **choices):
    return results_of(ratings, **choices).analyses["all"]


def with_provenance(ratings, provenance):
    return ag.RaterMatrix(replace(parts_of(ratings), provenance=provenance))


def test_the_flow_accounts_for_every_doubly_graded_item():
    ratings = matrix([1, 2, 3, 4, 5, N], [1, 3, 3, 5, N, N], [2, 2, N, 4, 5, 1], scale="1..5", judges="C")
    analysis = analysis_of(with_provenance(ratings, {"C": {"training_cases": ["i1"]}}))
    design, judge = analysis.design, analysis.judges["C"]
    assert (design.n_items, design.n_graded, design.n_doubly_graded) == (6, 5, 4)
    assert (judge.n_tuned, judge.n_unscored, judge.n_compared) == (1, 1, 2)
    assert (
        judge.n_compared == analysis.comparisons["C"].judge.n_items == sum(map(sum, judge.confusion.counts))
    )


def test_the_verdicts_without_each_physician_are_those_of_the_public_comparison():
    ratings = simulated(
        {"good": Rater(noise=0.4), "noisy": Rater(noise=2), "lenient": Rater(bias=1)}, physicians=4
    )
    judges = analysis_of(ratings).judges
    for name, comparison in ag.compare_judges(ratings).items():
        expected = {who: (rest.difference, rest.verdict) for who, rest in comparison.without_each.items()}
        assert len(expected) == 4
        assert {
            who: (rest.difference, rest.verdict) for who, rest in judges[name].without_each.items()
        } == expected


def test_a_yes_or_no_with_a_panel_has_its_accuracy_once_the_positive_label_is_known():
    ratings = simulated(scale="no<yes")
    assert (
        analysis_of(ratings).accuracy["good"].sensitivity
        == ag.diagnostic_accuracy(ratings, "good").sensitivity
    )
    assert analysis_of(simulated(scale="red,blue")).accuracy == {}


def test_each_physician_is_set_against_the_others_on_shared_items():
    ratings = matrix([1, 2, 3, N, 5], [2, 3, N, 4, N], [N, 4, 5, 4, N], scale="1..5")
    physicians = analysis_of(ratings).panel.physicians
    assert physicians["A"].bias.value == approx((-1 - 1.5 - 2) / 3)
    assert physicians["C"].bias.value == approx((1.5 + 2 + 0) / 3)
    assert physicians["A"].agreement.n_items == 3


def test_with_two_physicians_each_agrees_with_the_rest_as_the_panel_does():
    panel = analysis_of(simulated(physicians=2)).panel
    assert [one.agreement.value for one in panel.physicians.values()] == approx(
        [panel.coefficients["qwk"].value] * 2
    )


def test_disputes_over_labels_are_ranked_by_the_share_of_pairs_who_differ():
    panel = analysis_of(matrix("aaa", "aab", "abc", scale="a,b,c")).panel
    assert [(one.item, one.gap) for one in panel.disputes] == [("#3", 1), ("#2", approx(2 / 3))]
    assert panel.disputes[0].scores == {"A": "a", "B": "b", "C": "c"}


@pytest.mark.parametrize(("per_item", "form"), [(None, "icc"), (2, "icc_one_way")])
def test_other_packages_confirm_icc_and_alpha(per_item, form):
    panel = analysis_of(simulated(raters_per_item=per_item)).panel
    assert {key: check.matches for key, check in panel.verification.items()} == {
        form: True,
        "krippendorff_alpha": True,
    }
    assert panel.verification[form].value == approx(panel.coefficients[form].value, abs=1e-10)


def test_a_check_that_cannot_be_made_says_why(monkeypatch):
    ratings = simulated({}, scale="interval 0..100", n_cases=100, singly_graded=0.2)
    checks = analysis_of(ratings).panel.verification
    assert "same number of scores" in checks["icc"].skipped
    assert "GB" in checks["krippendorff_alpha"].skipped

    def absent(package):
        raise metadata.PackageNotFoundError(package)

    monkeypatch.setattr(metadata, "version", absent)
    assert all(
        "not installed" in check.skipped for check in analysis_of(simulated()).panel.verification.values()
    )


def test_a_mismatch_reaches_the_first_screen(monkeypatch):
    monkeypatch.setattr(verification, "_alpha", lambda *_: 0.123)
    lines = repr(ag.report(simulated(singly_graded=0.2))).splitlines()
    assert [line.startswith("Warning") for line in lines if "krippendorff" in line] == [True]


def test_tuned_versions_are_found_and_their_seeds_grouped():
    ratings = simulated(dict.fromkeys(["base", "base-tuned", "base-tuned-seed1", "other"], Rater()))
    tuned = {"model": "m", "training_cases": ["case-1", "case-2"]}
    provenance = {
        "base": {"model": "m"},
        "base-tuned": tuned | {"tuning_seed": 0},
        "base-tuned-seed1": tuned | {"tuning_seed": 1},
        "other": {"model": "n"},
    }
    results = results_of(with_provenance(ratings, provenance))
    (versions,) = (one.versions for one in results.analyses["all"].remedies.values())
    assert versions["n_seeds"].to_dict() == {"base": 1, "base-tuned": 2}
    assert set(versions["n_items"]) == {72}
    assert results.provenance.judges["base-tuned"] == {"model": "m", "tuning_seed": 0, "n_training_cases": 2}


@pytest.mark.parametrize("folder", ["/home/someone/", "C:\\Users\\someone\\"])
def test_provenance_keeps_a_hub_name_and_hides_a_local_folder(folder):
    ratings = with_provenance(
        simulated({"j": Rater()}), {"j": {"model": "org/m", "adapter": folder + "lora"}}
    )
    assert results_of(ratings).provenance.judges["j"] == {"model": "org/m", "adapter": ".../lora"}


def test_a_recalibrated_copy_does_not_hide_a_tuned_one():
    provenance = {"base": {"model": "m"}, "lora": {"model": "m", "training_cases": ["case-1"]}}
    ratings = with_provenance(simulated(dict.fromkeys(provenance, Rater())), provenance)
    remedies = analysis_of(ag.recalibrate(ratings, "base", name="mended")).remedies
    assert list(remedies["base"].versions.index) == ["base", "lora", "mended"]
