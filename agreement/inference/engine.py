"""From a statistic to an Estimate: the one interval engine."""

import math
from dataclasses import dataclass, replace

import numpy as np

from agreement.core import Estimate, Floats, Note, Notes, RatingsError, counted
from agreement.inference import intervals
from agreement.inference.deletions import (
    jackknife_df,
    share_within_strata,
    with_each_refit,
    without_each_cluster,
    without_each_rater,
)
from agreement.inference.intervals import Replicates
from agreement.inference.options import Options
from agreement.inference.resampling import bootstrap, jackknife
from agreement.inference.sample import Sample
from agreement.inference.sums import UNBOUNDED, ZERO, Bounds, Recipe, Statistic

# P values go down to 1e-12, and are found to five digits.
_LARGEST_Z, _BISECTIONS = 7.04, 22
_NO_INTERVAL = Bounds()
_NO_PAIRS = "No item has scores from two of these raters."


def undefined(name: str, reason: str, sample: Sample, options: Options) -> Estimate:
    """Return NaN with its reason."""
    return Estimate(
        name=name,
        value=math.nan,
        low=math.nan,
        high=math.nan,
        confidence_level=options.confidence_level,
        method="none",
        n_items=0,
        n_cases=0,
        n_raters=len(sample.active_raters),
        notes=(Note("undefined", reason), *dict.fromkeys(sample.notes)),
        raters=tuple(sample.raters[sample.active_raters]),
    )


@dataclass(frozen=True)
class Inference:
    """An estimate, with its interval at any confidence level, and so its tests."""

    estimate: Estimate
    bounds: Bounds = _NO_INTERVAL

    def excludes(self, value: float, level: float) -> bool:
        low, high = self.bounds.at(level)
        return value < low or value > high

    def p_above(self, limit: float) -> float:
        """Test that the truth is above the limit, by finding the level at which the interval just reaches it."""
        if math.isnan(self.estimate.low):
            return math.nan
        above, near, far = self.estimate.value > limit, 0.0, _LARGEST_Z
        for _ in range(_BISECTIONS):
            middle = (near + far) / 2
            low, high = self.bounds.at(math.erf(middle / math.sqrt(2)))
            near, far = (middle, far) if (low > limit if above else high < limit) else (near, middle)
        return math.erfc((near if above else -near) / math.sqrt(2)) / 2


def estimate(recipe: Recipe, sample: Sample, options: Options) -> Estimate:
    """Compute a statistic with its interval."""
    return infer(recipe, sample, options).estimate


def infer(recipe: Recipe, sample: Sample, options: Options) -> Inference:
    if sample.unknown:
        return Inference(
            undefined(recipe.name, sample.unknown.text, sample.with_notes(sample.unknown), options)
        )
    if not recipe.applies_to(sample):
        return Inference(undefined(recipe.name, _NO_PAIRS, sample, options))
    statistic = recipe.build(sample)
    sizes, value = statistic.sample.case_sizes, statistic.value
    notes = list(sample.notes)
    if unused := int(((sample.raters_per_unit == 1) & (statistic.sample.raters_per_unit == 0)).sum()):
        notes.append(
            Note("single-rater", f"{counted(unused, 'item')} had a single rater, and so no pair to compare.")
        )
    raters = sample.keep(statistic.sample.raters_per_unit[sample.unit] > 0).active_raters

    if math.isnan(value):
        notes.insert(0, Note("undefined", statistic.why_undefined))
        interval = _NO_INTERVAL
    elif min(map(len, statistic.informative_sizes)) < 2:
        interval = _no_interval("One case gives no interval for new cases.")
    else:
        value = float(np.clip(value, *intervals.range_of(statistic, value)))
        interval = _interval(recipe, sample, statistic, value, options)
    low, high = map(float, interval.at(options.confidence_level))
    result = Estimate(
        name=recipe.name,
        value=value,
        low=low,
        high=high,
        confidence_level=options.confidence_level,
        method=interval.method,
        n_items=int(sizes.sum()),
        n_cases=int(np.count_nonzero(sizes)),
        n_raters=len(raters),
        notes=(*notes, *(() if math.isnan(value) else statistic.explain(value)), *interval.notes),
        standard_error=interval.standard_error,
        raters=tuple(sample.raters[raters]),
    )
    return Inference(result, interval)


def attempt(recipe: Recipe, sample: Sample, options: Options) -> Estimate:
    """Estimate something secondary, which is undefined, and no error, if these scores do not suit it."""
    try:
        return estimate(recipe, sample, options)
    except RatingsError as error:
        return undefined(recipe.name, str(error), sample, options)


def _no_interval(reason: str) -> Bounds:
    return Bounds(notes=(Note("no-interval", reason),))


def _width(interval: Bounds, options: Options) -> float:
    low, high = interval.at(options.confidence_level)
    return high - low


def _interval(recipe: Recipe, sample: Sample, statistic: Statistic, value: float, options: Options) -> Bounds:
    if not statistic.is_smooth and options.generalize != "cases":
        return _no_interval("This statistic has no interval for new raters.")
    n_clusters = statistic.sample.n_clusters
    by_cluster = recipe.build(sample.by_cluster) if n_clusters else None
    notes: Notes = ()
    if by_cluster and min(n_clusters, *map(len, by_cluster.informative_sizes)) < 2:
        text = "A single cluster gives no interval for new ones, so this is for new cases only."
        by_cluster, notes = None, (Note("one-cluster", text),)
    method = options.method if statistic.is_smooth else "percentile"
    if method in ("auto", "jackknife"):
        interval = _jackknife_interval(recipe, sample, statistic, by_cluster, value, options)
    else:
        one_way = _analytic_interval if method == "analytic" else _bootstrap_interval
        interval = one_way(statistic, value, replace(options, method=method))
        if by_cluster:
            interval = _union(interval, one_way(by_cluster, value, replace(options, method=method)))
    if method == "auto" or _width(interval, options) > 100 * ZERO * max(abs(value), 1):
        return replace(interval, notes=(*interval.notes, *notes))
    if not statistic.is_smooth:
        return _no_interval(
            "Nearly every resample gives this same value, so its uncertainty cannot be measured."
        )
    fallback = _interval(recipe, sample, statistic, value, replace(options, method="auto"))
    note = Note("fallback", f"The {method} interval has no width on these data, so the default one is given.")
    return (
        fallback if fallback.method == interval.method else replace(fallback, notes=(*fallback.notes, note))
    )


def _analytic_interval(statistic: Statistic, value: float, options: Options) -> Bounds:
    interval = statistic.textbook() if statistic.textbook else intervals.linearised(statistic)
    if options.generalize == "cases+raters" and not interval.for_new_raters:
        raise RatingsError("this analytic interval does not reach to new raters", 'Use method="auto".')
    return interval


def _union(by_case: Bounds, by_cluster: Bounds) -> Bounds:
    def at(level: float) -> tuple[float, float]:
        lows, highs = zip(by_case.at(level), by_cluster.at(level), strict=True)
        return min(lows), max(highs)

    text = "This method takes cases and clusters in turn, so it can be too narrow; the default is safer."
    return Bounds(
        f"{by_case.method}; joined with the same over clusters",
        at,
        max(by_case.standard_error, by_cluster.standard_error),
        (*by_case.notes, Note("narrow-interval", text)),
    )


def _undefined_replicates(values: Floats, said: str) -> Notes:
    count = int(np.isnan(values).sum())
    return (Note("undefined-replicates", f"{count:,} of {len(values):,} {said}."),) if count else ()


def _jackknife_interval(
    recipe: Recipe,
    sample: Sample,
    statistic: Statistic,
    by_cluster: Statistic | None,
    value: float,
    options: Options,
) -> Bounds:
    """Delete cases, and add any other sources of uncertainty: fitted maps, clusters and raters."""
    others = [] if sample.refits is None else [with_each_refit(recipe, sample, sample.refits)]
    if by_cluster:
        others.append(without_each_cluster(recipe, sample, statistic, by_cluster, options))
    if new_raters := options.generalize == "cases+raters":
        if (without_raters := without_each_rater(recipe, sample, options.seed)) is None:
            return _no_interval(
                "An interval for new raters needs three or more raters, no one of them on every pair."
            )
        others.append(without_raters)
    adjusted, deleted = options.method == "auto", jackknife(statistic, options.seed)
    if np.isfinite(values := deleted.values).sum() < 2:
        return _no_interval(
            "The estimate is undefined once a case is left out, so its uncertainty cannot be measured."
        )
    if adjusted and sample.strata and not others:
        values = value + math.sqrt(share_within_strata(recipe, sample)) * (values - value)
    sources = [Replicates(values, jackknife_df(statistic, deleted, options)), *others]
    error, df = intervals.pooled(sources, intervals.jackknife_variance)
    floor, ceiling = ends = intervals.range_of(statistic, value)
    plain = intervals.jackknife_bounds(value, ends if statistic.linked else UNBOUNDED, sources)
    influence, lift = (
        (statistic.influence(value), statistic.baseline_lift()) if adjusted else ((0.0, 0.0), 0.0)
    )

    def at(level: float) -> tuple[float, float]:
        low, high = plain(level)
        if adjusted:
            half_width = error * intervals.t_quantile(level, df)
            score_low, score_high = (
                intervals.score_bounds(value, ends, half_width, influence, level)
                if statistic.linked
                else intervals.two_way_bounds(value, half_width, influence, lift, level)
            )
            low, high = min(low, score_low), max(high, score_high)
        return max(low, floor), min(high, ceiling)

    over = f"{len(values):,} random groups of cases (seed {options.seed})" if deleted.grouped else "cases"
    clusters = " and clusters" if by_cluster else ""
    raters, whose = (f" and raters (seed {options.seed})", "new") if new_raters else ("", "these same")
    method = (
        f"{'adjusted ' if adjusted else ''}jackknife over {over}{clusters}{raters}, "
        f"t({round(df, 1):g}); for new cases{clusters} graded by {whose} raters"
    )
    interval = Bounds(method, at, error, _undefined_replicates(values, "jackknife replicates were undefined"))
    if not adjusted or _width(interval, options) > 0:
        return interval
    text = "The estimate is the same without any one case, so its uncertainty cannot be measured."
    return Bounds(method, standard_error=error, notes=(*interval.notes, Note("no-interval", text)))


def _bootstrap_interval(statistic: Statistic, value: float, options: Options) -> Bounds:
    drawn = bootstrap(statistic, options.n_resamples, options.seed)
    resampled = drawn[~np.isnan(drawn)]
    deleted = jackknife(statistic, options.seed).values if options.method == "bca" else None
    method = (
        f"{'percentile' if deleted is None else 'BCa'} bootstrap over cases ({len(drawn):,} resamples, "
        f"seed {options.seed}); for new cases graded by these same raters"
    )
    if len(resampled) < 2:
        return Bounds(method, lambda level: (value, value))
    floor, ceiling = intervals.range_of(statistic, value)

    def at(level: float) -> tuple[float, float]:
        low, high = (
            intervals.percentile_bounds(resampled, level)
            if deleted is None
            else intervals.bca_bounds(value, resampled, deleted, level)
        )
        return max(low, floor), min(high, ceiling)

    notes = _undefined_replicates(drawn, "resamples were undefined and left out")
    if (n_cases := np.count_nonzero(statistic.sample.case_sizes)) < 30:
        safer = "; the default method is safer" if statistic.is_smooth else ""
        notes += (
            Note("narrow-interval", f"With {n_cases} cases a bootstrap interval is too narrow{safer}."),
        )
    return Bounds(method, at, float(resampled.std(ddof=1)), notes)
