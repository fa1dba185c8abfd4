"""The kernel against the model written out plainly."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import log_expit, logsumexp
from scipy.stats import norm

import agreement as ag
from agreement.bayes import prepare
from agreement.bayes.graded import GradedProblem
from agreement.bayes.graded import likelihood as graded_kernel
from agreement.bayes.graded.layout import PHYSICIAN_BY_CASE
from agreement.bayes.sampling import density_of, nuts
from tests.bayes.problems import STUDIES, problem_at_a_random_point, simulated


def full_model_log_likelihood(problem, parameters, n_nodes=2001):
    """Give each item its own latent quality, and integrate it out on a very fine grid. Return each item's."""
    study, layout = problem.study, problem.layout
    _, loading, scale, offset = graded_kernel.unpack(problem.layout.rotated(parameters), layout.design)
    cutpoints = parameters[graded_kernel.N_SCALARS :]
    edges = np.empty((2, len(study.score)))
    for thresholds, whose in zip(
        layout.threshold_sets, [study.rater < len(study.panel), study.rater == len(study.panel)], strict=False
    ):
        own, cutpoints = np.split(cutpoints, [len(thresholds.knots)])
        places = np.array([thresholds.lower, thresholds.upper])
        edges[:, whose] = np.where(np.isinf(places), places, np.interp(places, range(len(own)), own))
    quality, step = np.linspace(-7, 7, n_nodes, retstep=True)
    rater = np.where(study.rater < len(study.panel), study.rater, -1)
    n_items = pd.Series(study.item).groupby([study.rater, study.case[study.item]]).transform("nunique")
    is_lone = (n_items == 1).to_numpy() & (rater >= 0) & study.case.any()
    view = is_lone * parameters[graded_kernel.FIRST_SPREAD + PHYSICIAN_BY_CASE] / graded_kernel.LOGISTIC_SD
    perceived = offset[layout.score_cell, None] + np.outer(loading[rater], quality)
    lower, upper = (edges[..., None] - perceived) / np.hypot(scale[rater], view)[:, None]
    by_item = np.zeros((study.n_items, n_nodes))
    np.add.at(by_item, study.item, log_expit(upper) + log_expit(-lower) + np.log(-np.expm1(lower - upper)))
    return logsumexp(by_item + norm.logpdf(quality) + np.log(step), axis=1)


@pytest.mark.parametrize("name", [name for name in STUDIES if not name.startswith(("nominal", "runs"))])
def test_the_kernel_equals_the_full_model(name):
    problem, density, point = problem_at_a_random_point(name)
    parameters = density.parameters(point)
    expected = full_model_log_likelihood(problem, parameters, n_nodes=1001)
    assert problem.likelihood(parameters)[0] == approx(expected.sum(), abs=1e-3 * problem.study.n_items)
    assert problem.item_log_likelihood(parameters) == approx(expected, abs=5e-3)


@pytest.mark.parametrize("scale", ["0..5", "interval 0..100"])
def test_the_posterior_is_the_full_models_when_raters_agree_almost_perfectly(scale):
    physicians = {name: ag.SimulatedRater(noise=0.03) for name in "ABC"}
    ratings = simulated(
        scale=scale, physicians=physicians, judges=None, n_cases=40, items_per_case=1, rater_case_sd=0
    )
    problem = GradedProblem(prepare(ratings))
    run = nuts.sample(
        problem,
        lambda parameters, _: {"noise": parameters[graded_kernel.NOISE]},
        nuts.Settings(50, 100, lengths=(1,), chains=2),
        1,
        lambda _: None,
    )
    assert np.median(run.draws["noise"]) < 0.1
    # These are the log importance weights from one posterior to the other.
    gaps = [
        full_model_log_likelihood(problem, draw, 4001).sum() - problem.likelihood(draw)[0]
        for draw, _ in run.states[::10]
    ]
    assert np.abs(gaps).max() < 0.02


def test_identical_runs_count_as_one():
    once, thrice = (
        GradedProblem(prepare(simulated(judges={"judge": ag.SimulatedRater(runs=runs)}))) for runs in (1, 3)
    )
    density = density_of(once)
    parameters = density.parameters(density.start)
    assert len(thrice.study.score) > len(once.study.score)
    assert thrice.likelihood(parameters)[0] == approx(once.likelihood(parameters)[0], rel=1e-12)


def test_a_physicians_only_item_in_a_case_adds_no_parameter():
    ratings = simulated(n_cases=40, physicians=30, judges=None)
    n_items = ratings.to_frame().groupby(["rater", "case"], observed=True)["item"].nunique()
    assert (n_items == 1).sum() > 300
    source = GradedProblem(prepare(ratings)).layout.source
    assert (source == PHYSICIAN_BY_CASE).sum() == (n_items > 1).sum()


@pytest.mark.parametrize("in_pairs", [False, True])
@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("level", "expected"), [(0, 0), (1, -39.1454), (2, -41)])
def test_the_ordinal_likelihood_holds_in_the_tails(level, expected, side, in_pairs):
    level = level if side == 1 else 2 - level
    design = graded_kernel.Design(
        n_physicians=1,
        n_cuts=2,
        most_raters=1,
        grid_step=1.5,
        segments=np.array([0, 1]),
        free_effects=np.array([1]),
        physicians=np.array([[0, 0, 0]]),
        cells=np.array([[0, 0, 0, -1, 0, 1, -1]]),
        band_rater=np.array([0]),
        band_edges=np.array([[-np.inf, 0, 1, np.inf][level : level + 2]], dtype=float),
        band_weight=np.ones(1),
        rows=np.array([[0, 0]]),
        blocks=np.array([[0, 0], [1, 1]]),
        in_pairs=np.array([in_pairs]),
        pattern_rows=np.array([0]),
        pattern_start=np.array([0, 1]),
        pattern_weight=np.ones(1),
    )
    # No item effect, a standard logistic error, cutpoints at -1 and 1, and the predictor.
    parameters = np.r_[np.ones(graded_kernel.N_SCALARS), -1, 1, -40.0 * side]
    parameters[graded_kernel.LOADING] = 0
    parameters[graded_kernel.NOISE] = np.sqrt(graded_kernel.LOGISTIC_SD**2 - graded_kernel.LEAST_NOISE**2)
    value, gradient = graded_kernel.log_likelihood(
        parameters, design, np.empty(0), np.empty(0, dtype=np.int64)
    )
    assert value == approx(expected, abs=1e-4)
    assert gradient[-1] == approx(side if expected else 0, abs=1e-9)


def test_items_with_one_or_two_scores_take_a_shorter_way_to_the_same_result():
    problem = GradedProblem(
        prepare(simulated(judges=None, physicians=6, raters_per_item=2, singly_graded=0.3))
    )
    design, density = problem.layout.design, density_of(problem)
    point = density.start + np.random.default_rng(0).normal(0, 0.3, len(density.start))
    parameters = problem.layout.rotated(density.parameters(point))
    assert design.in_pairs.all()
    short, long = (
        np.hstack(graded_kernel.log_likelihood(parameters, each, np.empty(0), np.empty(0, dtype=np.int64)))
        for each in (design, design._replace(in_pairs=~design.in_pairs))
    )
    assert short == approx(long, rel=1e-9, abs=1e-9)
