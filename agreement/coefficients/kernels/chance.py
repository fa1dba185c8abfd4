"""Chance-corrected coefficients, 1 - observed / expected disagreement, as per-case sums."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from agreement.coefficients.kernels.distances import (
    Distance,
    Nominal,
    Quadratic,
    Ratio,
    Reader,
    Weights,
    distinct_pairs,
    exact,
    require_distances,
    require_levels,
    require_order,
    weighted,
)
from agreement.coefficients.kernels.influence import chance_corrected_influence, proportion_influence
from agreement.coefficients.kernels.rater_effects import add_rater_effects
from agreement.coefficients.kernels.votes import for_chance
from agreement.core import Floats, Note, RatingsError, rounded
from agreement.inference import Bounds, CaseSums, Sample, Statistic, linearised, ratio, sums_by_case
from agreement.matrix import Scale, compact, has_unnamed


def _add_between_raters(sums: CaseSums, distance: Distance, observed: Reader) -> Reader:
    """Add the mean disagreement that two raters who met would have on unrelated items."""
    sample = distance.sample
    if has_unnamed(sample.parts, sample.raters[sample.active_raters]):  # they have no rater effects
        return _add_between_scores(sums, distance)
    if sample.raters_per_unit[sample.unit].min() < len(sample.active_raters):
        pooled = _add_between_scores(sums, distance)
        rater_effects = add_rater_effects(sums, distance, observed)
        return lambda totals: pooled(totals) + rater_effects(totals)
    # On a complete table that has a closed form, Conger's.
    rater, raters = compact(sample.rater, len(sample.raters))
    marginals = distance.add_marginals(sums, sample.share, rater, len(raters))

    def expected(totals: Floats) -> Floats:
        each = marginals(totals)
        pooled, ones = np.einsum("brk->bk", each), np.ones(len(raters))
        spread = distance.expected(pooled) - distance.expected(each) @ ones
        return ratio(spread, distance.mass(pooled) ** 2 - distance.mass(each) ** 2 @ ones)

    return expected


def _add_between_scores(sums: CaseSums, distance: Distance) -> Reader:
    """Add the mean disagreement of two draws from the pooled distribution of scores."""
    pooled = _add_pooled(sums, distance, distance.sample.share)
    return lambda totals: ratio(distance.expected(marginal := pooled(totals)), distance.mass(marginal) ** 2)


def _add_pooled(sums: CaseSums, distance: Distance, weight: Floats) -> Reader:
    marginals = distance.add_marginals(sums, weight, np.zeros(len(weight), dtype=np.intp), 1)
    return lambda totals: marginals(totals)[:, 0]


def _explain(distance: Distance, value: float) -> Iterator[Note]:
    if isinstance(distance, Nominal) and value < 0.4:
        sample = distance.sample
        agreement = 1 - np.average(distance.observed, weights=sample.mass * (sample.raters_per_unit > 1))
        commonest = np.bincount(distance.coded[1], sample.share).max() / sample.share.sum()
        if agreement >= 0.75:
            yield Note(
                "kappa-paradox",
                f"Raters agree on {agreement:.0%} of pairs, yet the coefficient is {rounded(value)}: one score "
                f"makes up {commonest:.0%} of all, so chance agreement is already high (the kappa paradox).",
                advice="Report percent_agreement and gwet_ac beside it.",
            )
            return
    if value < -1e-9:
        yield Note("below-chance", "Below 0 means that raters agree less often than chance would have it.")


def _corrected(distance: Distance, sums: CaseSums, evaluate: Reader) -> Statistic:
    return Statistic(
        sample=distance.sample,
        sums=sums.matrix(),
        evaluate=evaluate,
        influence=chance_corrected_influence(distance),
        explain=partial(_explain, distance),
    )


def kappa(sample: Sample, weights: Weights = None) -> Statistic:
    """Cohen's kappa, and Conger's for more raters."""
    distance, sums = for_chance(weighted(sample.paired(), weights)), CaseSums(sample.n_cases)
    observed = distance.add_observed(sums)
    expected = _add_between_raters(sums, distance, observed)
    statistic = _corrected(distance, sums, lambda totals: 1 - ratio(observed(totals), expected(totals)))
    return replace(statistic, textbook=partial(linearised, statistic, "Fleiss-Cohen-Everitt"))


def pairwise_icc(sample: Sample) -> Statistic:
    """ICC(A,1) as a function of QWK, with items weighted equally. On a complete table it is the ANOVA value."""
    require_order(sample, "an ICC")
    qwk = kappa(sample, "quadratic")

    def evaluate(totals: Floats) -> Floats:
        value, n_items = qwk.evaluate(totals), totals[:, 0]  # add_observed's first column
        return ratio(value, 1 - (1 - value) / n_items)

    return replace(qwk, evaluate=evaluate, explain=lambda value: (), textbook=None)


def _as_gwet_does(statistic: Statistic) -> Statistic:
    """Keep singly rated items in the marginal, and let their number vary in the analytic variance."""
    sample = statistic.sample

    def textbook() -> Bounds:
        paired, sizes = sums_by_case(sample, sample.raters_per_unit > 1, sample.raters_per_unit > 0).T
        extra = statistic.value * (paired / paired.sum() - sizes / sizes.sum())
        return linearised(statistic, "Gwet", extra[sizes > 0])

    singles = int((sample.raters_per_unit == 1).sum())
    text = f"Items with a single rater ({singles:,}) count towards chance agreement only."
    notes = [Note("single-rater", text)] if singles else []
    return replace(statistic, textbook=textbook, explain=lambda value: [*notes, *statistic.explain(value)])


def fleiss(sample: Sample, weights: Weights = None) -> Statistic:
    """Fleiss's kappa, and Scott's pi for two raters."""
    distance, sums = for_chance(weighted(sample, weights)), CaseSums(sample.n_cases)
    observed, expected = distance.add_observed(sums), _add_between_scores(sums, distance)
    statistic = _corrected(distance, sums, lambda totals: 1 - ratio(observed(totals), expected(totals)))
    influence = chance_corrected_influence(for_chance(weighted(sample.paired(), weights)))
    return _as_gwet_does(replace(statistic, influence=influence))


def gwet(sample: Sample, weights: Weights = None, *, uniform: bool = False) -> Statistic:
    """Gwet's AC1 and AC2; or, with a uniform marginal, Brennan and Prediger's coefficient."""
    require_levels(sample, "Brennan-Prediger" if uniform else "Gwet's AC")
    sample, levels = sample.paired() if uniform else sample, sample.scale.values
    distance, sums = weighted(sample, weights), CaseSums(sample.n_cases)
    table = distance.between(levels[:, None], levels)
    observed = distance.add_observed(sums)
    unequal = _add_between_scores(sums, for_chance(Nominal(sample)))

    def evaluate(totals: Floats) -> Floats:
        diversity = 1 if uniform else unequal(totals) / (1 - 1 / len(levels))
        return np.asarray(1 - observed(totals) / (1 - (1 - table.mean()) * diversity))

    note = Note(
        "levels", f"Chance depends on the scale's {len(levels)} levels ({sample.scale}), used or not."
    )
    statistic = Statistic(
        sample=sample,
        sums=sums.matrix(),
        evaluate=evaluate,
        bounds=(1 - float(table.max() / table.mean()), 1.0),
        influence=proportion_influence(weighted(sample.paired(), weights), float(table.mean())),
        explain=lambda value: [note],
    )
    return _as_gwet_does(statistic)


def alpha(sample: Sample, level: str, unit_mass: Floats | None = None) -> Statistic:
    """Krippendorff's alpha. A unit weighs as much as its number of raters, unless `unit_mass` says otherwise."""
    sample = sample.paired()
    raters = sample.raters_per_unit
    mass = raters if unit_mass is None else np.where(raters > 0, unit_mass, 0)
    if level == "interval":
        require_distances(sample, "interval alpha")
    elif level != "nominal":
        require_order(sample, f"{level} alpha")
    if level == "ordinal":
        return _ordinal_alpha(sample, mass)
    if level == "ratio" and sample.value.min() < 0:
        raise RatingsError(
            f"ratio alpha cannot take the score {sample.value.min():g}", 'Use level="interval".'
        )
    kind = {"interval": Quadratic, "ratio": Ratio}.get(level, partial(exact, what="nominal alpha"))
    distance, sums = for_chance(kind(sample)), CaseSums(sample.n_cases)
    observed = sums.add(sample.unit_case, sample.mass * mass * distance.observed)
    same_rater = sums.add(
        sample.unit_case, sample.mass * mass / np.maximum(raters, 1) * distance.within_cells
    )
    pooled = _add_pooled(sums, distance, sample.share * mass[sample.unit])

    def evaluate(totals: Floats) -> Floats:
        marginal = pooled(totals)
        n = distance.mass(marginal)
        expected = (distance.expected(marginal) - totals[:, same_rater]) / (n * (n - 1))
        return 1 - ratio(totals[:, observed] / n, expected)

    return _corrected(distance, sums, evaluate)


def _ordinal_alpha(sample: Sample, mass: Floats) -> Statistic:
    """Interval alpha on mid-ranks. Ranks change with each resample, so the sums are the coincidences."""
    categories = Nominal(sample)
    values, code = categories.coded
    raters = np.maximum(sample.raters_per_unit, 1)
    unit, low, high, weight = distinct_pairs(sample.unit, code, sample.weight, len(values))
    cell, cell_low, cell_high, cell_weight = distinct_pairs(
        *((sample.cell, code, sample.weight) if sample.has_repeats else (code[:0], code[:0], weight[:0])),
        len(values),
    )
    cell_unit = np.zeros(len(code), dtype=np.intp)
    cell_unit[sample.cell] = sample.unit
    pairs, column = np.unique(
        np.r_[low, cell_low] * len(values) + np.r_[high, cell_high], return_inverse=True
    )
    unit, weight = np.r_[unit, cell_unit[cell]], 2 * np.r_[weight, -cell_weight]
    weight *= (sample.mass * mass / raters)[unit]

    sums = CaseSums(sample.n_cases)
    pooled = _add_pooled(sums, categories, sample.share * mass[sample.unit])
    case = sample.unit_case[unit]
    coincidences = sums.add_table(case, weight / (raters[unit] - 1), column, len(pairs))
    same_rater = (
        sums.add_table(case, -np.minimum(weight, 0), column, len(pairs)) if sample.has_repeats else None
    )
    first, second = np.divmod(pairs, len(values))

    def evaluate(totals: Floats) -> Floats:
        n = pooled(totals).sum(axis=1)
        shares = pooled(totals) / n[:, None]
        rank = np.cumsum(shares, axis=1) - shares / 2
        gaps = (rank[:, first] - rank[:, second]) ** 2
        spread = 2 * n**2 * (shares * (rank - 0.5) ** 2).sum(axis=1)
        if same_rater:
            spread -= (totals[:, same_rater] * gaps).sum(axis=1)
        return 1 - ratio((totals[:, coincidences] * gaps).sum(axis=1) / n, spread / (n * (n - 1)))

    counts = np.bincount(code, sample.share)
    rank = np.cumsum(counts) - counts / 2
    scale = Scale.ordinal(rank) if sample.scale.levels and len(rank) > 1 else Scale.interval(0, counts.sum())
    return replace(_corrected(Quadratic(sample.rescored(rank[code], scale)), sums, evaluate), sample=sample)
