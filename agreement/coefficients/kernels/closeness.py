"""Statistics with no correction for chance, as per-case sums: agreement, F1 and differences."""

import math
from dataclasses import replace

import numpy as np

from agreement.coefficients.kernels.distances import (
    Beyond,
    Distance,
    Linear,
    Quadratic,
    exact,
    require_distances,
    require_order,
)
from agreement.coefficients.kernels.influence import (
    chance_corrected_influence,
    effective_items,
    proportion_influence,
    typical_disagreement,
)
from agreement.core import Floats, RatingsError
from agreement.inference import UNBOUNDED, ZERO, CaseSums, Sample, Statistic, ratio, sums_by_case
from agreement.matrix import require_named, require_scores


def read_tolerance(tolerance: float | str) -> tuple[float, bool]:
    """Return the tolerance, and whether it is a share of the maximum."""
    relative = isinstance(tolerance, str) and tolerance.strip().endswith("%")
    try:
        amount = float(str(tolerance).strip().removesuffix("%")) / (100 if relative else 1)
    except ValueError:
        amount = math.nan
    if not amount >= 0:
        raise RatingsError(
            f"tolerance={tolerance!r} is not usable", 'Give points, such as 1, or a share: "10%".'
        )
    return amount, relative


def _tolerant(sample: Sample, tolerance: float | str) -> Distance:
    amount, relative = read_tolerance(tolerance)
    if amount == 0:
        return exact(sample.in_points(), "exact agreement")
    require_distances(sample, "a tolerance")
    if not relative:
        return Beyond(sample.in_points(), amount)
    if sample.in_shares:
        return Beyond(sample, amount)
    maximum = sample.scale.high if sample.max_score is None else float(sample.max_score[0])
    if not 0 < maximum < math.inf:
        raise RatingsError(f"the scale {sample.scale} has no maximum to take {tolerance} of", "Give points.")
    return Beyond(sample, amount * maximum)


def agreement(sample: Sample, tolerance: float | str = 0) -> Statistic:
    """The share of pairs within the tolerance, with items weighted equally."""
    distance = _tolerant(sample.paired(), tolerance)
    return Statistic(
        sample=distance.sample,
        sums=distance.observed_sums,
        evaluate=lambda totals: 1 - ratio(totals[:, 1], totals[:, 0]),
        bounds=(0.0, 1.0),
        influence=proportion_influence(distance),
    )


def f1(sample: Sample, classes_of: int | None = None) -> Statistic:
    """The mean, over the scores that occur, of the chance that a second rater gives the same one.

    With `classes_of`, the mean is over the scores that this rater gave.
    """
    require_scores(sample.parts, "macro-F1")
    distance = exact(sample.paired().in_points(), "macro-F1")
    sample, (values, code), sums = distance.sample, distance.coded, CaseSums(sample.n_cases)
    hits = sums.add_table(sample.case, sample.share * (1 - distance.to_other_raters()), code, len(values))
    given = sums.add_table(sample.case, sample.share, code, len(values))
    deciding = sample.share if classes_of is None else sample.share * (sample.rater == classes_of)
    occurs = sums.add_table(sample.case, deciding, code, len(values))

    def evaluate(totals: Floats) -> Floats:
        each = np.where(totals[:, occurs] > ZERO, ratio(totals[:, hits], totals[:, given]), np.nan)
        return np.asarray(np.nansum(each, axis=1) / (~np.isnan(each)).sum(axis=1))

    def influence(value: float) -> tuple[float, float]:
        if len(values) == 1:
            return proportion_influence(distance)(value)
        down, up = chance_corrected_influence(distance)(value)  # with two scores, F1 is (1 + Scott's pi) / 2
        return down / 2, up

    return Statistic(
        sample=sample, sums=sums.matrix(), evaluate=evaluate, bounds=(0.0, 1.0), influence=influence
    )


def _in_points(sample: Sample) -> Linear:
    require_order(sample, "a difference in points")
    return Linear(sample.paired().in_points())


def absolute_difference(sample: Sample) -> Statistic:
    """The mean absolute difference of two raters' scores, in points."""
    distance = _in_points(sample)

    def influence(value: float) -> tuple[float, float]:
        items = effective_items(distance)
        return value / items, distance.span * typical_disagreement(distance, 1.0) / items

    return Statistic(
        sample=distance.sample,
        sums=distance.observed_sums,
        evaluate=lambda totals: distance.span * ratio(totals[:, 1], totals[:, 0]),
        bounds=(0.0, sample.scale.high - sample.scale.low),
        influence=influence,
    )


def signed_difference(sample: Sample, deviations: float = 0.0) -> Statistic:
    """The mean of the first rater's score minus the second's, plus a multiple of the differences' SD."""
    require_named(sample.parts, sample.raters, "a difference between two raters")
    distance = _in_points(sample)
    sample, span = distance.sample, distance.span
    signed = sums_by_case(sample, sample.per_unit(np.where(sample.rater == 0, sample.points, -sample.points)))

    def evaluate(totals: Floats) -> Floats:
        n, (squared, mean) = totals[:, 0], ratio(totals[:, 1:], totals[:, :1]).T
        variance = np.maximum(span**2 * squared - mean**2, 0) * ratio(n, n - 1)
        return np.asarray(mean + deviations * np.sqrt(variance) if deviations else mean)

    def influence(value: float) -> tuple[float, float]:
        step = distance.one_step or (0.0 if distance.observed.any() else 1.0)
        return (span * step / effective_items(distance),) * 2

    width = sample.scale.high - sample.scale.low
    return Statistic(
        sample=sample,
        sums=np.c_[Quadratic(sample).observed_sums, signed],
        evaluate=evaluate,
        bounds=UNBOUNDED if deviations else (-width, width),
        linked=False,
        influence=influence,
        why_undefined="One item has no standard deviation.",
    )


def difference_sd(sample: Sample) -> Statistic:
    """The SD of the first rater's score minus the second's."""
    mean, one_above = signed_difference(sample), signed_difference(sample, 1.0)
    return replace(
        one_above,
        evaluate=lambda totals: one_above.evaluate(totals) - mean.evaluate(totals),
        bounds=(0.0, math.inf),
        linked=True,
    )
