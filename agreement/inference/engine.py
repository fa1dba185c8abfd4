"""From a statistic to an Estimate: the one interval engine."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from agreement.core import Estimate, Note, Notes, RatingsError, counted
from agreement.inference import intervals
from agreement.inference.deletions import (
    clusters_of,
    jackknife_df,
    share_within_strata,
    with_each_refit,
    without_each_cluster,
    without_each_rater,
)
from agreement.inference.intervals import Link, Replicates
from agreement.inference.options import Options
from agreement.inference.resampling import bootstrap, jackknife
from agreement.inference.sample import Sample
from agreement.inference.sums import ZERO, Bounds, Recipe, Statistic

# P values go down to 1e-12, and are found to five digits.
_LARGEST_Z, _BISECTIONS = 7.04, 22
NO_PAIRS = "No item has scores from two of these raters."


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
    bounds_at: Callable[[float], tuple[float, float]] | None = None

    def excludes(self, value: float, level: float) -> bool:
        if self.bounds_at is None or math.isnan(self.estimate.low):
            return False
        low, high = self.bounds_at(level)
        return not low <= value <= high

    def p_above(self, limit: float) -> float:
        """Test that the truth is above the limit, by finding the level at which the interval just reaches it."""
        if self.bounds_at is None or math.isnan(self.estimate.low):
            return math.nan
        above, near, far = self.estimate.value > limit, 0.0, _LARGEST_Z
        for _ in range(_BISECTIONS):
            middle = (near + far) / 2
            low, high = self.bounds_at(math.erf(middle / math.sqrt(2)))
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
        return Inference(undefined(recipe.name, NO_PAIRS, sample, options))
    statistic = recipe.build(sample)
    sizes, value = statistic.sample.case_sizes, statistic.value
    n_items, n_cases = int(sizes.sum()), int(np.count_nonzero(sizes))
    notes = list(sample.notes)
    if unused := int(((sample.raters_per_unit == 1) & (statistic.sample.raters_per_unit == 0)).sum()):
        notes.append(
            Note("single-rater", f"{counted(unused, 'item')} had a single rater, and so no pair to compare.")
        )
    raters = sample.keep(statistic.sample.raters_per_unit[sample.unit] > 0).active_raters

    if math.isnan(value):
        notes.insert(0, Note("undefined", statistic.why_undefined))
        interval = Bounds("none", math.nan, math.nan)
    elif min(map(len, statistic.informative_sizes)) < 2:
        interval = _no_interval("One case gives no interval for new cases.")
    else:
        value = float(np.clip(value, *intervals.range_of(statistic, value)))
        interval = _interval(recipe, sample, statistic, value, options)
    result = Estimate(
        name=recipe.name,
        value=value,
        low=float(interval.low),
        high=float(interval.high),
        confidence_level=options.confidence_level,
        method=interval.method,
        n_items=n_items,
        n_cases=n_cases,
        n_raters=len(raters),
        notes=(*notes, *(() if math.isnan(value) else statistic.explain(value)), *interval.notes),
        standard_error=interval.standard_error,
        raters=tuple(sample.raters[raters]),
    )
    return Inference(result, interval.at)


def attempt(recipe: Recipe, sample: Sample, options: Options) -> Estimate:
    """Estimate something secondary, which is undefined, and no error, if these scores do not suit it."""
    try:
        return estimate(recipe, sample, options)
    except RatingsError as error:
        return undefined(recipe.name, str(error), sample, options)


def _no_interval(reason: str) -> Bounds:
    return Bounds("none", math.nan, math.nan, notes=(Note("no-interval", reason),))


def _interval(recipe: Recipe, sample: Sample, statistic: Statistic, value: float, options: Options) -> Bounds:
    clusters = clusters_of(statistic.sample)
    by_cluster = None if clusters is None else recipe.build(sample.regrouped(clusters.of_unit))
    notes: Notes = ()
    if clusters and by_cluster and min(clusters.count, *map(len, by_cluster.informative_sizes)) < 2:
        notes = (
            Note(
                "one-cluster",
                "A single cluster gives no interval for new ones, so this is for new cases only.",
            ),
        )
        clusters = by_cluster = None
    if not statistic.is_smooth:
        if options.generalize != "cases":
            return _no_interval("This statistic has no interval for new raters.")
        interval = _bootstrap_interval(statistic, value, replace(options, method="percentile"))
        if by_cluster:
            interval = _union(
                interval, _bootstrap_interval(by_cluster, value, replace(options, method="percentile"))
            )
        if interval.high - interval.low > ZERO:
            return interval
        return _no_interval(
            "Nearly every resample gives this same value, so its uncertainty cannot be measured."
        )
    if options.method in ("auto", "jackknife"):
        more = {} if sample.refits is None else {"": with_each_refit(recipe, sample, sample.refits)}
        if clusters and by_cluster:
            more["clusters"] = without_each_cluster(recipe, sample, statistic, clusters, by_cluster, options)
        if options.generalize == "cases+raters":
            if (without_raters := without_each_rater(recipe, sample, options.seed)) is None:
                return _no_interval(
                    "An interval for new raters needs three or more raters, no one of them on every pair."
                )
            more["raters"] = without_raters
        is_stratified = options.method == "auto" and sample.strata and not more
        interval = _jackknife_interval(
            statistic, value, options, more, share_within_strata(recipe, sample) if is_stratified else 1.0
        )
    else:
        one_way = _analytic_interval if options.method == "analytic" else _bootstrap_interval
        interval = one_way(statistic, value, options)
        if by_cluster:
            interval = _union(interval, one_way(by_cluster, value, options))
    if interval.high - interval.low > 100 * ZERO * max(abs(value), 1) or options.method == "auto":
        return replace(interval, notes=(*interval.notes, *notes))
    fallback = _interval(recipe, sample, statistic, value, replace(options, method="auto"))
    note = Note(
        "fallback", f"The {options.method} interval has no width on these data, so the default one is given."
    )
    return replace(fallback, notes=(*fallback.notes, note))


def _analytic_interval(statistic: Statistic, value: float, options: Options) -> Bounds:
    level = options.confidence_level
    interval = statistic.textbook(level) if statistic.textbook else intervals.linearised(statistic, level)
    if options.generalize == "cases+raters" and not interval.for_new_raters:
        raise RatingsError("this analytic interval does not reach to new raters", 'Use method="auto".')
    return interval


def _union(by_case: Bounds, by_cluster: Bounds) -> Bounds:
    def at(level: float) -> tuple[float, float]:
        lows, highs = zip(*(one.at(level) for one in (by_case, by_cluster) if one.at), strict=True)
        return min(lows), max(highs)

    text = "This method takes cases and clusters in turn, so it can be too narrow; the default is safer."
    return replace(
        by_case,
        method=f"{by_case.method}; joined with the same over clusters",
        low=min(by_case.low, by_cluster.low),
        high=max(by_case.high, by_cluster.high),
        standard_error=max(by_case.standard_error, by_cluster.standard_error),
        notes=(*by_case.notes, Note("narrow-interval", text)),
        at=by_case.at and at,
    )


def _jackknife_interval(
    statistic: Statistic, value: float, options: Options, more: Mapping[str, Replicates], share: float
) -> Bounds:
    """`more` holds the sources of uncertainty other than cases, by what they delete.

    `share` is how much of the cases' variance the strata leave.
    """
    adjusted, deleted = options.method == "auto", jackknife(statistic, options.seed)
    n_undefined = int(np.isnan(deleted.values).sum())
    if len(deleted.values) - n_undefined < 2:
        return _no_interval(
            "The estimate is undefined once a case is left out, so its uncertainty cannot be measured."
        )
    values = deleted.values if share == 1 else value + math.sqrt(share) * (deleted.values - value)
    sources = [Replicates(values, jackknife_df(statistic, deleted, options)), *more.values()]
    error, df = intervals.pooled(sources, intervals.jackknife_variance)
    floor, ceiling = intervals.range_of(statistic, value)
    link = Link(floor, ceiling) if statistic.linked else Link(-math.inf, math.inf)
    plain = intervals.jackknife_bounds(value, link, sources)
    influence, lift = (
        (statistic.influence(value), statistic.baseline_lift()) if adjusted else ((0.0, 0.0), 0.0)
    )

    def at(level: float) -> tuple[float, float]:
        low, high = plain(level)
        if adjusted:
            half_width = error * intervals.t_quantile(level, df)
            if statistic.linked:
                score_low, score_high = intervals.score_bounds(value, link, half_width, influence, level)
            else:
                score_low, score_high = intervals.two_way_bounds(value, half_width, influence, lift, level)
            low, high = min(low, score_low), max(high, score_high)
        return max(low, floor), min(high, ceiling)

    low, high = at(options.confidence_level)
    notes = []
    if n_undefined:
        notes.append(
            Note(
                "undefined-replicates",
                f"{n_undefined:,} of {len(deleted.values):,} jackknife replicates were undefined.",
            )
        )
    if adjusted and not high > low:
        low = high = math.nan
        notes.append(
            Note(
                "no-interval",
                "The estimate is the same without any one case, so its uncertainty cannot be measured.",
            )
        )
    over = (
        f"{len(deleted.values):,} random groups of cases (seed {options.seed})"
        if deleted.grouped
        else "cases"
    )
    clusters = " and clusters" if "clusters" in more else ""
    raters, whose = (f" and raters (seed {options.seed})", "new") if "raters" in more else ("", "these same")
    method = (
        f"{'adjusted ' if adjusted else ''}jackknife over {over}{clusters}{raters}, "
        f"t({round(df, 1):g}); for new cases{clusters} graded by {whose} raters"
    )
    return Bounds(method, low, high, error, tuple(notes), at=at)


def _bootstrap_interval(statistic: Statistic, value: float, options: Options) -> Bounds:
    drawn = bootstrap(statistic, options.n_resamples, options.seed)
    resampled = drawn[~np.isnan(drawn)]
    name = "BCa" if options.method == "bca" else "percentile"
    method = (
        f"{name} bootstrap over cases ({len(drawn):,} resamples, seed {options.seed}); "
        "for new cases graded by these same raters"
    )
    if len(resampled) < 2:
        return Bounds(method, value, value)
    deleted = jackknife(statistic, options.seed).values if options.method == "bca" else None
    floor, ceiling = intervals.range_of(statistic, value)

    def at(level: float) -> tuple[float, float]:
        if deleted is None:
            low, high = intervals.percentile_bounds(resampled, level)
        else:
            low, high = intervals.bca_bounds(value, resampled, deleted, level)
        return max(low, floor), min(high, ceiling)

    notes = []
    if len(resampled) < len(drawn):
        notes.append(
            Note(
                "undefined-replicates",
                f"{len(drawn) - len(resampled):,} of {len(drawn):,} resamples were undefined and left out.",
            )
        )
    if (n_cases := np.count_nonzero(statistic.sample.case_sizes)) < 30:
        safer = "; the default method is safer" if statistic.is_smooth else ""
        notes.append(
            Note(
                "narrow-interval",
                f"With {n_cases} cases a bootstrap interval is too narrow{safer}.",
            )
        )
    return Bounds(method, *at(options.confidence_level), float(resampled.std(ddof=1)), tuple(notes), at=at)
