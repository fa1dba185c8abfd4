"""The sampling rates that make the difference between judge and panel most precise: Neyman's allocation.

They come from the judge's scores alone. Rates that followed the physicians' scores of earlier rounds would bias the
pooled estimate, since a stratum that agreed by luck would get fewer items to correct it.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from agreement.coefficients import find_metric
from agreement.comparison import gap_statistic
from agreement.core import Floats, Ints, Labels, sum_by
from agreement.inference import Sample, empirical_influence, take_sample
from agreement.matrix import Parts, labels
from agreement.planning.strata import MOST_CRITERIA

# For a fixed number of scores, three reads an item were within 2% of the best mixture of two to five, unless the
# panel was weak and the label rare.
READS = 3
# The working model. Precision is flat near the best rates, so it need not be right.
_CORRELATION = 0.75
_SIMULATED_ITEMS = 24_000
# No weight is over twice that of a simple random sample.
_LEAST_RATE = 0.5


def sampling_rates(parts: Parts, judge: str, strata: Labels) -> dict[str, float]:
    """Return each stratum's rate over the mean rate: the SD of its items' influence on the difference.

    Physicians are simulated who give each score as often as the judge does, and agree with it as with each other.
    """
    names, stratum, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    if (
        len(parts.scales) > MOST_CRITERIA
    ):  # the strata are then bands of the mean, which tell little of one score
        return dict.fromkeys(names, 1.0)
    generator, raters = np.random.default_rng(0), np.flatnonzero(parts.raters == judge)
    n_simulated = _SIMULATED_ITEMS // len(parts.scales)
    variances, n_criteria = np.zeros(len(names)), np.zeros(len(names))
    for criterion in range(len(parts.scales)):
        scored = take_sample(parts, raters, parts.unit_criterion == criterion, any_scale=True)
        if len(np.unique(scored.value)) < 2:
            continue
        of_score = stratum[parts.unit_item[scored.unit_index[scored.unit]]]
        # In the order of the scores, so that the order of a file's rows changes nothing.
        order = np.lexsort((of_score, scored.value))
        percentile = (np.arange(n_simulated) + 0.5) / n_simulated
        study = _with_physicians(scored, scored.value[order], percentile, generator)
        where = of_score[order][(percentile * len(order)).astype(np.intp)]
        found = variance_by_stratum(influence_by_item(study), where, len(names))
        variances += np.nan_to_num(found)
        n_criteria += np.isfinite(found)
    known = variances > 0
    if not known.any():
        return dict.fromkeys(names, 1.0)
    spread = np.sqrt(variances / np.maximum(n_criteria, 1))
    rates = np.where(known, spread / np.average(spread[known], weights=sizes[known]), 1.0)
    return dict(zip(names, np.maximum(rates, _LEAST_RATE).round(3).tolist(), strict=True))


def influence_by_item(study: Sample) -> Floats:
    """Return each item's influence on the difference, where each is a case."""
    return empirical_influence(gap_statistic(find_metric(None, study.scale), study)) * study.n_cases


def variance_by_stratum(values: Floats, stratum: Ints, n_strata: int) -> Floats:
    """NaN for a stratum with under two values."""
    count = sum_by(stratum, None, n_strata)
    mean = sum_by(stratum, values, n_strata) / np.maximum(count, 1)
    return sum_by(stratum, (values - mean[stratum]) ** 2, n_strata) / np.where(count > 1, count - 1, np.nan)


def _with_physicians(
    scored: Sample, scores: Floats, percentile: Floats, generator: np.random.Generator
) -> Sample:
    """Simulate items at these percentiles of the judge's sorted scores, by a normal copula."""
    size, own = len(percentile), (1 - _CORRELATION) ** 0.5
    shared = _CORRELATION * ndtri(percentile) + own * _CORRELATION**0.5 * generator.normal(size=size)
    physicians = ndtr(shared[:, None] + own * generator.normal(size=(size, READS)))
    ranks = np.minimum(np.c_[percentile, physicians] * len(scores), len(scores) - 1).astype(np.intp)
    unit, rater = np.divmod(np.arange(ranks.size), READS + 1)
    return Sample(
        unit=unit,
        rater=rater,
        run=np.zeros_like(unit),
        points=scores[ranks.ravel()],
        weight=np.ones(ranks.size),
        unit_case=np.arange(size),
        unit_index=np.zeros(size, dtype=np.intp),
        max_score=None,
        raters=labels(f"(simulated {index})" for index in range(READS + 1)),
        n_cases=size,
        scale=scored.scale.interval(0, 1) if scored.in_shares else scored.scale,
        parts=scored.parts,
    )
