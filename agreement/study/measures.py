"""Which metrics suit a set of scores, and tables of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from agreement.coefficients import Metric, confusion, default_metric, find_metric, shared_counts
from agreement.comparison import threshold_of
from agreement.core import Estimate, RatingsError
from agreement.inference import Options, Sample, attempt
from agreement.matrix import Scale, has_unnamed, on_scale

Pair = tuple[str, str]
# The methods of the sensitivity analyses.
PLAIN_JACKKNIFE, UNWEIGHTED = "plain_jackknife", "unweighted"
# The settings that every estimate of agreement follows.
SETTINGS = ("metric", "weights", "tolerance", "metric_level", "generalize")
# All the pairs of twelve raters.
_MOST_PAIRS = 66


@dataclass(frozen=True, kw_only=True)
class Confusion:
    """Rows are one physician's score and columns the other rater's. Each item counts 1 in all."""

    levels: tuple[str, ...]
    counts: tuple[tuple[float, ...], ...]


@dataclass(frozen=True, kw_only=True)
class Pairs:
    """Metrics for the pairs of raters who share the most items, out of `n_pairs` who share any."""

    n_pairs: int
    estimates: Mapping[Pair, Mapping[str, Estimate]]


def has_categories(sample: Sample) -> bool:
    """Whether every score is one of a set of levels that means the same on all items."""
    scale = sample.scale
    return bool(scale.levels) and not sample.in_shares and bool(on_scale(scale, sample.points).all())


def is_graded(sample: Sample) -> bool:
    """Whether scores can be nearer or further apart, and not only equal or unequal."""
    return sample.scale.kind != "nominal" and not sample.scale.is_binary


def divides(scale: Scale, cutoff: float | str | None) -> bool:
    """Whether the cut-off makes some scores positive and some negative. Two levels need none."""
    try:
        threshold_of(scale, cutoff)
    except RatingsError:
        return False
    return scale.has_order


def suitable_metric(sample: Sample) -> str:
    """The default metric. On a binary scale QWK is kappa, and it also takes a judge's fractional scores."""
    if sample.scale.kind == "ordinal" and not has_categories(sample):
        return "qwk"
    return default_metric(sample.scale)


def closeness_metrics(sample: Sample) -> dict[str, Metric]:
    """The metrics with no correction for chance."""
    scale, metrics = sample.scale, {}
    if scale.levels and on_scale(scale, sample.points).all():
        metrics["exact_agreement"] = find_metric("percent_agreement", scale)
    if scale.is_vote:
        return metrics
    if is_graded(sample):
        if sample.in_shares or (not scale.levels and 0 < scale.high < np.inf):
            metrics["near_agreement"] = find_metric("percent_agreement", scale, tolerance="10%")
        elif scale.levels and scale.high - scale.low > 1:
            metrics["near_agreement"] = find_metric("percent_agreement", scale, tolerance=1)
        metrics["mean_absolute_difference"] = find_metric("mean_absolute_difference", scale)
    elif has_categories(sample):
        metrics["macro_f1"] = find_metric("macro_f1", scale)
    return metrics


def rater_pairs(sample: Sample, metrics: Mapping[str, Metric], options: Options) -> Pairs:
    shared = {} if has_unnamed(sample.parts, sample.raters) else shared_counts(sample)
    chosen = sorted(sorted(shared, key=shared.__getitem__, reverse=True)[:_MOST_PAIRS])
    estimates = {}
    for first, second in chosen:
        pair = sample.only([first, second]).paired()
        estimates[sample.raters[first], sample.raters[second]] = {
            key: attempt(metric.recipe, pair, options) for key, metric in metrics.items()
        }
    return Pairs(n_pairs=len(shared), estimates=estimates)


def cross_table(sample: Sample, rater: int | None = None) -> Confusion:
    table = confusion(replace(sample, sampling_weight=None), rater)
    return Confusion(levels=tuple(table.index), counts=tuple(map(tuple, table.to_numpy().tolist())))
