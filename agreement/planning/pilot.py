"""Fitting the simulated raters to a pilot, by the method of moments."""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy  # loads optimize only when a study is planned

from agreement.comparison import JUDGE, JudgeAndPanel, Question, judge_sample, panel_of, physician_effects
from agreement.core import Bools, Floats, Ints, Note, Notes, RatingsError
from agreement.inference import Options, Sample
from agreement.matrix import RaterMatrix, Scale, SimulatedRater, parts_of, require_scores
from agreement.planning.simulated_raters import OWN_VIEW_SD, World

# The start, least and most of each parameter, in the order that `_with_parameters` takes them.
_START, _LEAST, _MOST = np.array(
    [(0, -20, 20)] * 2 + [(1, -20, 20), (0.5, 0, 20)] * 2 + [(0.3, 0, 1), (OWN_VIEW_SD, 0, 20)] * 2
).T
# Of each moment. Differences between judge and panel decide the verdict, so they weigh more.
_WEIGHTS = np.array([1, 1, 1, 3, 1, 3, 1, 5, 1, 5])
_DIFFERENCE_WEIGHT = 50
# The conditions of the verdict that simulated raters fail as the pilot's do.
_SIMULATED = ("agreement", "above-chance", "bias", "label-rate", "weak-panel")


def pilot_world(pilot: RaterMatrix, judge: str, question: Question | None = None) -> tuple[World, Notes]:
    """Find the simulated raters whose scores have the pilot's means, variances and covariances, with its weights."""
    parts = require_scores(parts_of(pilot), "planning from a pilot")
    pair = JudgeAndPanel(judge_sample(parts, [judge], None, Options()), question or Question())
    sample, panel = pair.doubly_graded, panel_of(pair.doubly_graded)
    if np.count_nonzero(sample.case_sizes) < 2 or not np.ptp(panel.value):
        raise RatingsError(
            f"the pilot lacks doubly graded items, of two or more cases and unequal scores, that {judge!r} scored",
            "Grade more of it, or plan from panel_agreement= without a pilot.",
        )
    scale = Scale.interval(0, 1) if sample.in_shares else sample.scale
    if not np.isfinite(scale.high - scale.low):
        scale = Scale.interval(sample.value.min(), sample.value.max())
    world = World(scale)
    if sample.n_clusters > 1:
        inside = (sample.raters_per_unit > 0) & (np.asarray(sample.unit_cluster) >= 0)
        n_cells, n_cases = (
            len(np.unique(by.unit_case[inside])) for by in (sample.by_case_in_cluster, sample)
        )
        world = replace(
            world, clusters="nested" if n_cells == n_cases else "crossed", n_clusters=sample.n_clusters
        )

    target, difference = _observed_moments(sample), pair.gap_on(sample).value
    # A first fit, with physicians who are all alike, tells how many points a unit of bias is worth.
    world = _fitted(world, target, difference)
    points_per_unit = (
        np.ptp([replace(world, ceiling=world.ceiling + step).means[1] for step in (-0.25, 0.25)]) * 2
    )
    biases = physician_effects(panel, panel.value)[panel.active_raters]
    world = replace(world, biases=tuple((biases / max(points_per_unit, 1e-3 * target[2] ** 0.5)).tolist()))

    faults = [
        check
        for check in pair.comparison.conditions
        if check.outcome != "passed" and check.code not in _SIMULATED
    ]
    notes = [check.caution for check in faults if check.caution]
    if not np.allclose(sample.mass[sample.unit], 1):
        text = (
            "The pilot is weighted to its population. The planned study draws its items from that at random."
        )
        notes.append(Note("weighted", text))
    if np.isnan(target[6]):
        text = "No case of the pilot has two doubly graded items, so the share between cases is assumed."
        notes.append(Note("assumed-case-share", text))
    return replace(_fitted(world, target, difference), has_fault=bool(faults)), tuple(notes)


def _with_parameters(world: World, values: Floats) -> World:
    ceiling, bias, slope, noise, judge_slope, judge_noise, case_share, case_sd, share, cluster_sd = (
        values.tolist()
    )
    return replace(
        world,
        ceiling=ceiling,
        physician=SimulatedRater(0.0, noise, slope),
        judge=SimulatedRater(bias, judge_noise, judge_slope),
        case_share=case_share,
        rater_case_sd=case_sd,
        cluster_share=share * (1 - case_share) if world.clusters else 0.0,
        rater_cluster_sd=cluster_sd if world.clusters else 0.0,
    )


def _fitted(world: World, target: Floats, difference: float) -> World:
    """`target` is NaN where the pilot shows nothing, as of what cases share when each has one item."""
    weights = _WEIGHTS / target[2] ** np.array([0.5] * 2 + [1] * 8)

    def misfit(values: Floats) -> Floats:
        trial = _with_parameters(world, values)
        gaps = np.r_[
            weights * (_true_moments(trial) - target), _DIFFERENCE_WEIGHT * (trial.difference() - difference)
        ]
        # The last term settles what a short scale leaves open.
        return np.asarray(np.r_[np.nan_to_num(gaps), 0.01 * (values - _START)])

    fit = scipy.optimize.least_squares(misfit, _START, bounds=(_LEAST, _MOST), ftol=1e-3, max_nfev=60)
    return _with_parameters(world, fit.x)


def _true_moments(world: World) -> Floats:
    """Return what `_observed_moments` estimates."""
    panel = np.r_[0, np.full(len(world.biases), 1 / len(world.biases))]
    gap, means, variances = np.eye(len(panel))[0] - panel, world.means, world.covariance(1).diagonal()
    shared = (
        world.covariance(world.case_share, world.rater_case_sd),
        world.covariance(world.cluster_share, world.rater_cluster_sd),
    )
    return np.array(
        [
            panel @ means,
            gap @ means,
            panel @ variances + means[1:].var(),
            world.disagreements[0, 0],
            variances[0],
            world.disagreements[0, 1],
            *(contrast @ covariance @ contrast for covariance in shared for contrast in (panel, gap)),
        ]
    )


def _observed_moments(sample: Sample) -> Floats:
    """Return two means, then each side's variance and mean squared difference from a physician, then `_shared`."""
    panel, judge = panel_of(sample), sample.keep(sample.rater == JUDGE)
    used = panel.raters_per_unit > 0
    (panel_mean, panel_square), (judge_mean, judge_square) = (
        (side.unit_mean(side.value)[used], side.unit_mean(side.value**2)[used]) for side in (panel, judge)
    )
    raters, gap = panel.raters_per_unit[used], judge_mean - panel_mean
    mean = partial(np.average, weights=sample.mass[used])
    return np.array(
        [
            mean(panel_mean),
            mean(gap),
            mean(panel_square) - mean(panel_mean) ** 2,
            mean(2 * (panel_square - panel_mean**2) * raters / (raters - 1)),
            mean(judge_square) - mean(judge_mean) ** 2,
            mean(judge_square - 2 * judge_mean * panel_mean + panel_square),
            *np.ravel([_shared(sample, used, values) for values in (panel_mean, gap)], order="F"),
        ]
    )


def _shared(sample: Sample, used: Bools, values: Floats) -> tuple[float, float]:
    """Return the covariance of two items of one case, and of two of one cluster."""
    weight, case = sample.mass[used], sample.unit_case[used]
    deviation = values - np.average(values, weights=weight)

    def products(group: Ints, weight: Floats = weight) -> Floats:
        """Sum the weighted products of pairs within groups, and the weights of those pairs."""
        return np.array([(np.bincount(group, x) ** 2).sum() - x @ x for x in (weight * deviation, weight)])

    # Where whole cases were drawn, two items of a case came with one probability and not with two.
    drawn_whole = np.ptp(weight) and len(np.unique(np.c_[case, weight], axis=0)) == len(np.unique(case))
    in_case = _ratio(*products(case, np.sqrt(weight) if drawn_whole else weight))
    if sample.n_clusters < 2:
        return in_case, np.nan
    cases, within, cells = (
        products(by.unit_case[used]) for by in (sample, sample.by_cluster, sample.by_case_in_cluster)
    )
    # With few clusters the mean takes up much of what they share, so measure from pairs that share nothing.
    unrelated = _ratio(*(products(0 * case) - cases - within + cells))
    cluster = _ratio(*(within - cells)) - unrelated
    # Two items of one cell share their cluster too.
    return in_case - cluster * _ratio(cells[1], cases[1]) - unrelated, cluster


def _ratio(total: float, weight: float) -> float:
    return total / weight if weight > 1e-6 else np.nan
