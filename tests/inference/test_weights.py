"""Every public statistic counts an item by its sampling weight, or warns that it cannot."""

import inspect

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.coefficients import confusion
from agreement.inference import take_sample
from agreement.matrix import parts_of
from support.one_reference import weighted

PAIR, BOUNDS = ["A", "B"], ["value", "low", "high"]


def simulated(n_cases=100):
    """The heavy items are a third of all: weaker, harder to agree on, and overrated by the judge in system X."""
    rng, item = np.random.default_rng(0), np.arange(6 * n_cases)
    heavy = item // 6 % 3 == 0
    table = pd.DataFrame({"item": item, "case": item // 6, "system": np.where(item % 2, "X", "Y")})
    quality = rng.normal(3, 1.1, len(item)) - 0.8 * heavy
    shifts = {"A": 0, "B": 0.7, "C": 0, "j": 0.4 + 0.8 * (item % 2), "k": -0.5}
    for name, shift in shifts.items():
        noise = rng.normal(0, 0.2 + 0.7 * heavy * (1 + (name == "k")))
        table[name] = np.rint(quality + heavy * shift + noise).clip(0, 5)
    table.loc[item % 5 == 0, "C"] = np.nan
    return table, np.where(heavy, 6, 1)


def as_matrix(table, kind):
    long = table.melt(["item", "case", "system"], var_name="rater", value_name="score").dropna()
    if kind == "0..5":
        return ag.rater_matrix(long, judges=["j", "k"], scale="0..5")
    if kind == "0..1":
        return ag.rater_matrix(long.assign(score=1 * (long["score"] > 2)), judges=["j", "k"], scale="0..1")
    if kind == "runs":
        runs = long[long["rater"].isin(["j", "k"])].assign(run=lambda rows: rows["rater"], rater="j")
        return ag.rater_matrix(
            pd.concat([runs, long[long["rater"] == "A"].assign(run="j")]), judges="j", scale="0..5"
        )
    criteria = [
        long.assign(criterion=f"over {cut}", points=cut, score=1 * (long["score"] > cut)) for cut in (1, 3)
    ]
    return ag.rater_matrix(pd.concat(criteria), judges=["j", "k"], scale="0..1")


def with_weights(table, weights, kind):
    parts = parts_of(ratings := as_matrix(table, kind))
    return weighted(ratings, weights[parts.items.astype(int)][parts.unit_item])


def repeated(table, weights, kind):
    """Whole cases are repeated, since their items share a weight."""
    rows = table.loc[table.index.repeat(weights)]
    case = rows["case"] + len(table) * rows.groupby("item").cumcount()
    return as_matrix(rows.assign(case=case, item=range(len(rows))), kind)


def rubric_tables(ratings):
    result = ag.rubric_scores(ratings, threshold=0.5)
    return [result.scores, result.differences, result.worst_at_k, result.losses, result.below_threshold]


def named(table, *columns):
    """Give columns with bounds the usual names."""
    return [table[[column, f"{column}_low", f"{column}_high"]].set_axis(BOUNDS, axis=1) for column in columns]


def members(result, *names):
    return [getattr(result, name) for name in names]


COEFFICIENTS = """brennan_prediger cohen_kappa correlation fleiss_kappa gwet_ac icc kendall_w krippendorff_alpha
macro_f1 mean_absolute_difference pairwise percent_agreement qwk variance_components"""
STATISTICS = {name: ("0..5", getattr(ag, name)) for name in COEFFICIENTS.split()} | {
    "icc, one-way": ("0..5", lambda r: ag.icc(r, form="1,1")),
    "icc, complete": ("0..5", lambda r: [ag.icc(r, raters=PAIR), ag.variance_components(r, raters=PAIR)]),
    "bland_altman": ("0..5", lambda r: ag.bland_altman(r, raters=PAIR)),
    "mean_difference": ("0..5", lambda r: ag.mean_difference(r, raters=PAIR)),
    "self_agreement": ("runs", lambda r: ag.self_agreement(r, "j")),
    "compare_judge": ("0..5", lambda r: members(ag.compare_judge(r, "j"), "judge", "panel", "bias")),
    "compare_judges": ("0..5", lambda r: [result.difference for result in ag.compare_judges(r).values()]),
    "cutoff_errors": ("0..5", lambda r: ag.cutoff_errors(r, "j", cutoff=3)),
    "diagnostic_accuracy": ("0..1", lambda r: members(ag.diagnostic_accuracy(r, "j"), "specificity", "auc")),
    "judge_difference": ("0..5", lambda r: ag.judge_difference(r, "j", "k")),
    "subgroup_difference": ("0..5", lambda r: ag.subgroup_difference(r, "j", "system", "X")),
    "system_scores": (
        "0..5",
        lambda r: named(ag.system_scores(r, by="system", judge="j"), "judge", "physicians"),
    ),
    "self_preference": (
        "0..5",
        lambda r: named(
            ag.self_preference(r, {"j": "X"}), "adjusted", "against_physicians", "against_peers", "leniency"
        ),
    ),
    "benchmark_table": ("0..5", lambda r: named(ag.benchmark_table(r, ["j"]).table, "accuracy", "kappa")),
    "meta_evaluation": (
        "0..1",
        lambda r: [
            (m := ag.meta_evaluation(r, "j")).table,
            m.physicians,
            *named(m.table, "floor", "difference"),
        ],
    ),
    "rubric_scores": ("rubric", rubric_tables),
    "total_scores": ("rubric", lambda r: ag.icc(ag.total_scores(r))),
    "recalibrate": ("0..5", lambda r: ag.compare_judge(ag.recalibrate(r, "j", name="m"), "m").panel),
}
# These use the weights, and are held to that in tests/bayes, tests/planning and tests/protocols.
TESTED_APART = ("alt_test", "fit_rater_model", "plan_study", "preference_scores")
# These make ratings or samples, or only call the statistics.
OTHERS = """calibration_table draw_sample ensemble load_fit rater_matrix read_ratings report run_judge simulate_panel
concat probe_judge tune_judge"""


def numbers(result):
    """Return a row of value and bounds for each estimate in a result."""
    if isinstance(result, ag.Estimate):
        return np.array([[result.value, result.low, result.high]])
    if isinstance(result, list):
        return np.vstack([numbers(part) for part in result])
    return (result if isinstance(result, pd.DataFrame) else result.to_frame())[BOUNDS].to_numpy(float)


def test_no_public_function_is_overlooked():
    functions = {name for name in ag.__all__ if inspect.isfunction(getattr(ag, name))}
    assert functions <= {*STATISTICS, *TESTED_APART, *OTHERS.split()}


@pytest.mark.parametrize("name", STATISTICS)
def test_whole_weights_are_repeated_items_and_equal_weights_are_none(name):
    (kind, statistic), (table, weights) = STATISTICS[name], simulated()
    plain = numbers(statistic(as_matrix(table, kind)))
    assert numbers(statistic(with_weights(table, 0 * weights + 7, kind))) == approx(
        plain, abs=1e-6, nan_ok=True
    )
    found, wanted = (
        numbers(statistic(make(table, weights, kind)))[:, 0] for make in (with_weights, repeated)
    )
    assert found == approx(wanted, abs=2 / len(table))
    assert np.abs(plain[:, 0] - wanted).max() > 0.03


def test_the_refitted_reml_is_weighted_too():
    table, weights = simulated(50)
    found, wanted = (
        numbers(ag.variance_components(make(table, weights, "0..5"))) for make in (with_weights, repeated)
    )
    assert found[:, 0] == approx(wanted[:, 0], abs=2 / len(table))


def test_the_cross_tables_are_weighted():
    table, weights = simulated()
    found, wanted = (
        take_sample(parts_of(make(table, weights, "0..5")), np.arange(3)) for make in (with_weights, repeated)
    )
    for rater in (None, 0):
        assert confusion(found, rater).to_numpy() * weights.mean() == approx(
            confusion(wanted, rater).to_numpy()
        )


def test_unequal_weights_have_no_f_interval():
    table, weights = simulated()
    result = ag.icc(with_weights(table, weights, "0..5"), raters=PAIR, method="analytic")
    default = ag.icc(with_weights(table, weights, "0..5"), raters=PAIR)
    assert "delta-method" in result.method
    assert result.standard_error == approx(default.standard_error, rel=0.1)
