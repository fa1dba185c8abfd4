"""The sampling rates that make the difference between judge and panel most precise: Neyman's allocation.

They come from the judge's scores alone. Rates that followed the physicians' scores of earlier rounds would bias the
pooled estimate, since a stratum that agreed by luck would get fewer items to correct it.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from agreement.coefficients import find_metric
from agreement.comparison import gap_statistic
from agreement.core import Floats, Labels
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
    generator, raters = np.random.default_rng(0), np.flatnonzero(parts.raters == judge)
    n_simulated, variances = _SIMULATED_ITEMS // len(parts.scales), []
    percentile = (np.arange(n_simulated) + 0.5) / n_simulated
    # With more criteria the strata are bands of the mean, which tell little of one score.
    for criterion in range(len(parts.scales) if len(parts.scales) <= MOST_CRITERIA else 0):
        scored = take_sample(parts, raters, parts.unit_criterion == criterion, any_scale=True)
        if len(np.unique(scored.value)) > 1:
            stratum = strata[parts.unit_item[scored.unit_index[scored.unit]]]
            # In the order of the scores, so that the order of a file's rows changes nothing.
            order = np.lexsort((pd.factorize(stratum, sort=True)[0], scored.value))
            study = _with_physicians(scored, scored.value[order], percentile, generator)
            influence = pd.Series(empirical_influence(gap_statistic(find_metric(None, study.scale), study)))
            variances.append(
                influence.groupby(stratum[order][(percentile * len(order)).astype(np.intp)]).var()
            )
    spread = pd.DataFrame(variances).mean().astype(float) ** 0.5
    rates = spread[spread > 0] / pd.Series(strata).map(spread[spread > 0]).mean()
    return {name: round(max(float(rates.get(name, 1)), _LEAST_RATE), 3) for name in np.unique(strata)}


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
