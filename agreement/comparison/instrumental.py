"""The slope of a judge's score on quality, with a second physician as the instrument for the first.

A regression on one physician's score understates that slope, since the score has its own error. The ratio
cov(judge, physician) / cov(physician, other physician) does not.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from agreement.comparison.pairing import JUDGE, panel_of
from agreement.core import Bools, Estimate, Floats
from agreement.inference import CaseSums, Sample

# With more distinct scores than this, steps are too fine to bend the relation between two raters.
_MOST_LEVELS = 21
HERMITE_TERMS, _BISECTIONS = 30, 30


def item_scores(sample: Sample, offsets: Floats | float = 0.0) -> tuple[Floats, Floats, Floats, float]:
    """Return each unit's standardised scores, and the SD that they were divided by.

    They are the judge's, the physicians' mean, and the mean product of two physicians'. `offsets` are taken off the
    physicians' ratings first.
    """
    panel, judged = panel_of(sample), sample.keep(sample.rater == JUDGE)
    centre, spread = float(sample.value.mean()), float(sample.value.std()) or 1.0
    scores, raters = (panel.value - offsets - centre) / spread, panel.raters_per_unit
    products = panel.per_unit(scores) ** 2 - panel.per_unit(panel.cell_mean(scores) ** 2)
    judge = (judged.unit_mean(judged.value) - centre) / spread
    return judge, panel.unit_mean(scores), products / np.maximum(raters * (raters - 1), 1), spread


def spanning_both_models(sample: Sample, estimate: Callable[[bool], Estimate]) -> Estimate:
    """Estimate with scores linear in quality; and, on a coarse scale, widen to cover the threshold model too.

    The data can hardly tell the two apart. `estimate` takes whether to use thresholds.
    """
    linear = estimate(False)
    n_levels = max(len(np.unique(sample.value[(sample.rater == JUDGE) == side])) for side in (True, False))
    if math.isnan(linear.low) or n_levels > _MOST_LEVELS:
        return linear
    stepped = estimate(True)
    return replace(
        linear,
        low=float(np.fmin(linear.low, stepped.low)),
        high=float(np.fmax(linear.high, stepped.high)),
        method=f"{linear.method}; spanning a linear and a threshold model",
    )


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
        for order in range(1, HERMITE_TERMS + 1):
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
