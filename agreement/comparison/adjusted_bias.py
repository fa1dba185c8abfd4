"""A judge's extra bias towards a group, among responses that physicians find equally good."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from agreement.coefficients import Quadratic, add_rater_effects
from agreement.comparison.instrumental import (
    HERMITE_TERMS,
    expansion,
    item_scores,
    polychoric,
    spanning_both_models,
)
from agreement.comparison.pairing import JUDGE, bias_statistic, panel_of, two_sides, with_physicians
from agreement.core import Bools, Estimate, Floats, noun
from agreement.inference import (
    UNBOUNDED,
    CaseSums,
    Options,
    PhysicianEffects,
    Sample,
    Statistic,
    estimate,
    ratio,
    sums_by_case,
    undefined,
)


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
    extra = effects.added_half_width(list(sides.values()), options.confidence_level) * used.mean_maximum
    if has_slope:
        extra *= float(judge.value.std() / (effects.adjusted.value.std() or math.inf))
    down, up = (math.hypot(end - found.value, extra) for end in (found.low, found.high))
    error = math.hypot(found.standard_error, extra / ndtri((1 + options.confidence_level) / 2))
    return replace(found, low=found.value - down, high=found.value + up, standard_error=error)


def adjusted_bias_between(name: str, inside: Bools, sample: Sample, options: Options) -> Estimate:
    """Estimate how much higher the judge scores the marked units than others that physicians find as good."""
    # The slope needs pairs of physicians, so where second reads were selective, the weighted pairs stand for all.
    measure = partial(_between, name, inside, options)
    return at_equal_physicians(measure, inside, sample.with_reads(2), options, has_slope=True)


def _between(name: str, inside: Bools, options: Options, sample: Sample) -> Estimate:
    recipe = two_sides(name, bias_statistic, inside, 1)
    if not recipe.applies_to(sample):
        reason = f"Each side needs two cases with scores from the judge and {noun.a_physician}."
        return undefined(name, reason, sample, options)
    used = with_physicians(sample, 1)
    return spanning_both_models(
        used,
        lambda stepped: estimate(
            replace(recipe, build=partial(_adjusted_bias, inside, stepped)), used, options
        ),
    )


def _adjusted_bias(inside: Bools, stepped: bool, sample: Sample) -> Statistic:
    """The judge's gap between the marked units and the rest, less its slope times the physicians' gap.

    A judge that squeezes the scale scores every weak response too high, whoever wrote it. The slope is the
    instrumental one, within the two sides and net of the rater effects.
    """
    sample = with_physicians(sample, 1)
    panel, judged = panel_of(sample), sample.keep(sample.rater == JUDGE)
    judge, physician, products, spread = item_scores(sample)
    raters, sums = panel.raters_per_unit, CaseSums(sample.n_cases)
    moments = [np.ones(len(raters)), judge, physician, judge * physician, products]
    terms = [(raters > 0) * value for value in moments[:3]] + [(raters > 1) * value for value in moments]
    columns = sums.add_block(
        sums_by_case(sample, *(side * term for side in (inside, ~inside) for term in terms))
    )
    rater_effects = [
        _lost_to_rater_effects(sums, panel.keep_units(side).paired(), spread) for side in (inside, ~inside)
    ]
    expansions = [expansion(sums, rater, inside, raters > 1, spread) for rater in (judged, panel) if stepped]
    in_points = spread * sample.mean_maximum

    def evaluate(totals: Floats) -> Floats:
        moments = totals[:, columns].reshape(len(totals), 2, -1)
        n, of_judge, of_panel, m, j, p, jp, pp = moments.transpose(2, 0, 1)
        m = np.maximum(m, 1e-9)
        lost = (m * np.stack([read(totals) for read in rater_effects], axis=1)).sum(axis=1)
        covariances = (jp - j * p / m).sum(axis=1), (pp - p * p / m).sum(axis=1)
        slope = ratio(covariances[0], covariances[1] + lost)
        if expansions:
            (judge_terms, judge_rise), (panel_terms, panel_rise) = (expand(totals) for expand in expansions)
            with_judge, between = (
                polychoric((m * terms * panel_terms).sum(axis=-1), covariance)
                for terms, covariance in zip((judge_terms, panel_terms), covariances, strict=True)
            )
            # Rater effects shift the normal variable, so what they took is given back on its scale.
            between = between + ratio(lost, (m * panel_terms[0] ** 2).sum(axis=-1))
            slope = np.where(np.isnan(slope), np.nan, ratio(with_judge * judge_rise, between * panel_rise))
        left = ratio(of_judge - slope[:, None] * of_panel, n)
        return np.asarray(in_points * (left[:, 0] - left[:, 1]))

    sides = tuple(sample.keep_units(side) for side in (inside, ~inside))
    item_influence = max(bias_statistic(side).influence(0.0)[0] for side in sides)
    return Statistic(
        sample=sample,
        sums=sums.matrix(),
        evaluate=evaluate,
        bounds=UNBOUNDED,
        linked=False,
        influence=lambda value: (item_influence, item_influence),
        why_undefined=f"This needs doubly graded items on which the {noun.physicians} agree beyond chance.",
        cost=4 * HERMITE_TERMS * stepped,
        sides=sides,
    )


def _lost_to_rater_effects(sums: CaseSums, pairs: Sample, spread: float) -> Callable[[Floats], Floats]:
    """Return what reads the covariance that is lost when strict physicians are paired with lenient ones."""
    if not len(pairs.unit):
        return lambda totals: np.zeros(len(totals))
    distance = Quadratic(pairs)
    apart = add_rater_effects(sums, distance, distance.add_observed(sums))
    return lambda totals: np.nan_to_num(apart(totals)) * (distance.span / spread) ** 2 / 2
