"""A judge's extra bias towards a group, among responses that physicians find equally good."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from agreement.coefficients import Quadratic, add_observed, add_rater_effects, signed_difference
from agreement.comparison.pairing import JUDGE, bias_statistic, panel_of, two_sides, with_physicians
from agreement.core import Bools, Estimate, Floats, sum_by
from agreement.inference import (
    UNBOUNDED,
    CaseSums,
    Options,
    PhysicianEffects,
    Sample,
    Statistic,
    estimate,
    ratio,
    undefined,
)

# With more distinct scores than this, steps are too fine to bend the relation between two raters.
MOST_LEVELS = 21
_HERMITE_TERMS, _BISECTIONS = 30, 30


def at_equal_physicians(
    measure: Callable[[Sample], Estimate],
    inside: Bools,
    sample: Sample,
    options: Options,
    has_slope: bool = False,
) -> Estimate:
    """Measure the judge against physicians between the marked units and the rest, without the physicians' effects.

    With `has_slope`, the measure multiplies the physicians' gap by the judge's slope, and so its uncertainty too.
    """
    used, sides = with_physicians(sample, 1), {"the group": inside, "the rest": ~inside}
    judge, panel = used.keep(used.rater == JUDGE), panel_of(used)
    if PhysicianEffects.if_needed(used, panel, sides) is None:
        return measure(sample)
    effects = PhysicianEffects(used, panel, sides, judge)
    notes = effects.notes("the group")
    if not effects.adjusts:
        return undefined(measure(sample).name, notes[0].text, sample.with_notes(*notes), options)
    offset = np.zeros(len(used.unit))
    offset[used.rater != JUDGE] = effects.adjusted.points - panel.points
    refits = None if used.refits is None else used.refits + offset[:, None]
    found = measure(replace(used, points=used.points + offset, refits=refits).with_notes(*notes))
    extra = effects.added_half_width(list(sides.values()), options.confidence_level)
    if has_slope:
        extra *= float(judge.value.std() / (effects.adjusted.value.std() or math.inf))
    if used.in_shares and used.max_score is not None:
        extra *= float(np.average(used.max_score, weights=used.mass))
    down, up = (math.hypot(end - found.value, extra) for end in (found.low, found.high))
    error = math.hypot(found.standard_error, extra / ndtri((1 + options.confidence_level) / 2))
    return replace(found, low=found.value - down, high=found.value + up, standard_error=error)


def adjusted_bias_between(name: str, inside: Bools, sample: Sample, options: Options) -> Estimate:
    """Estimate how much higher the judge scores the marked units than others that physicians find as good.

    The value takes scores to be linear in quality. On a coarse scale they may instead be steps of a normal quality, and
    the data can hardly tell which. So the interval spans both readings.
    """
    # The slope needs pairs of physicians, so selective second reads are weighted, not dropped.
    sample = sample.with_reads(2)
    # The slope needs pairs of physicians, so where second reads were selective, the weighted pairs stand for all.
    measure = partial(_between, name, inside, options)
    return at_equal_physicians(measure, inside, sample.with_reads(2), options, has_slope=True)


def _between(name: str, inside: Bools, options: Options, sample: Sample) -> Estimate:
    recipe = two_sides(name, bias_statistic, inside, 1)
    if not recipe.applies_to(sample):
        reason = "Each side needs two cases with scores from the judge and a physician."
        return undefined(name, reason, sample, options)
    used = with_physicians(sample, 1)
    linear = estimate(replace(recipe, build=partial(_adjusted_bias, inside, False)), used, options)
    n_levels = max(len(np.unique(used.value[(used.rater == JUDGE) == side])) for side in (True, False))
    if math.isnan(linear.low) or n_levels > MOST_LEVELS:
        return linear
    stepped = estimate(replace(recipe, build=partial(_adjusted_bias, inside, True)), used, options)
    return replace(
        linear,
        low=float(np.fmin(linear.low, stepped.low)),
        high=float(np.fmax(linear.high, stepped.high)),
        method=f"{linear.method}; spanning a linear and a threshold model",
    )


def _adjusted_bias(inside: Bools, stepped: bool, sample: Sample) -> Statistic:
    """The judge's gap between the marked units and the rest, less its slope times the physicians' gap.

    A judge that squeezes the scale is lenient to every weak response, whoever wrote it. Regressing on one
    physician's score would understate the slope, since that score has its own error. So a second physician's is its
    instrument: the slope is cov(judge, physician) / cov(physician, other physician), within the two sides
    and net of the physicians' habits.
    """
    sample = with_physicians(sample, 1)
    panel, judged = panel_of(sample), sample.keep(sample.rater == JUDGE)
    centre = float(sample.value.mean())
    spread = float(sample.value.std()) or 1.0
    judge, physician = ((side.unit_mean(side.value) - centre) / spread for side in (judged, panel))
    raters = panel.raters_per_unit
    own = sum_by(panel.cell, panel.weight * (panel.value - centre) / spread)[panel.cell]
    products = ((physician * raters) ** 2 - panel.per_unit(own**2)) / np.maximum(raters * (raters - 1), 1)

    sums = CaseSums(sample.n_cases)
    for side in (inside, ~inside):
        used, doubly = side & (raters > 0), side & (raters > 1)
        for chosen, values in [
            (used, [1.0, judge, physician]),
            (doubly, [1.0, judge, physician, judge * physician, products]),
        ]:
            for value in values:
                last = sums.add(sample.unit_case, sample.mass * chosen * np.asarray(value))
    habits = [_habits(sums, panel.keep_units(side).paired(), spread) for side in (inside, ~inside)]
    expansions = [expansion(sums, one, inside, raters > 1, spread) for one in (judged, panel) if stepped]
    in_points = spread
    if sample.in_shares and sample.max_score is not None:
        in_points *= float(np.average(sample.max_score, weights=sample.mass))

    def evaluate(totals: Floats) -> Floats:
        moments = totals[:, : last + 1].reshape(len(totals), 2, -1)
        n, of_judge, of_panel, m, j, p, jp, pp = moments.transpose(2, 0, 1)
        m = np.maximum(m, 1e-9)
        lost = (m * np.stack([one(totals) for one in habits], axis=1)).sum(axis=1)
        covariances = (jp - j * p / m).sum(axis=1), (pp - p * p / m).sum(axis=1)
        slope = ratio(covariances[0], covariances[1] + lost)
        if expansions:
            (judge_terms, judge_rise), (panel_terms, panel_rise) = (one(totals) for one in expansions)
            with_judge, between = (
                polychoric((m * terms * panel_terms).sum(axis=-1), covariance)
                for terms, covariance in zip((judge_terms, panel_terms), covariances, strict=True)
            )
            # Habits shift the normal variable, so what they took is given back on its scale.
            between = between + ratio(lost, (m * panel_terms[0] ** 2).sum(axis=-1))
            slope = np.where(np.isnan(slope), np.nan, ratio(with_judge * judge_rise, between * panel_rise))
        left = ratio(of_judge - slope[:, None] * of_panel, n)
        return np.asarray(in_points * (left[:, 0] - left[:, 1]))

    sides = tuple(sample.keep_units(side) for side in (inside, ~inside))
    jump = max(signed_difference(side.against_the_rest(JUDGE)).jumps(0.0)[0] for side in sides)
    return Statistic(
        sample=sample,
        sums=sums.matrix(),
        evaluate=evaluate,
        bounds=UNBOUNDED,
        linked=False,
        jumps=lambda value: (jump, jump),
        why_undefined="This needs doubly graded items on which the physicians agree beyond chance.",
        cost=4 * _HERMITE_TERMS * stepped,
        sides=sides,
    )


def _habits(sums: CaseSums, pairs: Sample, spread: float) -> Callable[[Floats], Floats]:
    """Return what reads the covariance that is lost when strict physicians are paired with lenient ones."""
    if not len(pairs.unit):
        return lambda totals: np.zeros(len(totals))
    distance = Quadratic(pairs)
    apart = add_rater_effects(sums, distance, add_observed(sums, distance)[0])
    return lambda totals: np.nan_to_num(apart(totals)) * (distance.span / spread) ** 2 / 2


def expansion(
    sums: CaseSums, rater: Sample, inside: Bools, doubly: Bools, spread: float
) -> Callable[[Floats], tuple[Floats, Floats]]:
    """Add a rater's counts of each score to `sums`, and read the scores as steps of a normal variable.

    The function returned gives the Hermite coefficients on doubly graded items, by term, replicate and side; and how
    fast the mean score rises with that variable on the way from one side to the other, by Simpson's rule.
    """
    levels, level = np.unique(rater.value, return_inverse=True)
    steps, kind = np.diff(levels) / spread, (2 * doubly + inside)[rater.unit]
    columns = sums.add_table(rater.case, rater.share, kind * len(levels) + level, 4 * len(levels))

    def expand(totals: Floats) -> tuple[Floats, Floats]:
        counts = totals[:, columns].reshape(len(totals), 2, 2, -1)[:, :, ::-1]
        cuts = _cuts(counts[:, 1])
        before, term, coefficients = np.zeros_like(cuts), _density(cuts), []
        for order in range(1, _HERMITE_TERMS + 1):
            coefficients.append(term @ steps / math.sqrt(order))
            before, term = term, (cuts * term - math.sqrt(order - 1) * before) / math.sqrt(order)
        cuts = _cuts(counts.sum(axis=1))
        rise = (_density(cuts).sum(axis=1) + 4 * _density(cuts.mean(axis=1))) / 6
        return np.array(coefficients), rise @ steps

    return expand


def _cuts(counts: Floats) -> Floats:
    """Return the normal quantiles between levels. A little is added to each side, so that none is infinite."""
    return np.asarray(
        ndtri((counts.cumsum(axis=-1)[..., :-1] + 0.1) / (counts.sum(axis=-1, keepdims=True) + 0.2))
    )


def _density(z: Floats) -> Floats:
    return np.asarray(np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi))


def polychoric(terms: Floats, covariance: Floats) -> Floats:
    """Solve Mehler's series, covariance = sum of terms[k] x r^(k + 1), for the polychoric correlation r."""
    r, powers = np.zeros(len(covariance)), np.arange(1, len(terms) + 1)[:, None]
    for halving in range(1, _BISECTIONS + 1):
        r += np.sign(covariance - (terms * r**powers).sum(axis=0)) / 2**halving
    return r
