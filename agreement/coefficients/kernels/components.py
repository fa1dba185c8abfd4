"""Variance components and the intraclass correlations made from them, as per-case sums."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import fdtri

from agreement.coefficients.kernels.distances import Quadratic, require_order
from agreement.coefficients.kernels.influence import (
    chance_corrected_influence,
    effective_items,
    typical_disagreement,
)
from agreement.coefficients.kernels.reml import RATER_FLOOR, Cells, reml_sums
from agreement.core import Floats, Note, RatingsError, sum_by
from agreement.inference import (
    NO_VARIATION,
    ZERO,
    Bounds,
    CaseSums,
    Matrix,
    Sample,
    Statistic,
    has_unequal_weights,
    independent_scores,
    linearised,
    ratio,
)
from agreement.matrix import has_unnamed, require_named

_REML_NOTE = Note(
    "reml", "The table is incomplete, so variances come from REML on every rating; none can be below 0."
)


class Components:
    """Item, rater and residual variances of a sample, in units of `variance`.

    `model` is "1" (one-way: raters are part of the residual), "A" (agreement) or "C" (consistency). They come from
    ANOVA for the one-way model and for complete tables, and otherwise from REML.
    """

    def __init__(self, sample: Sample, model: str) -> None:
        require_order(sample, "an ICC")
        if model == "C":
            require_named(sample.parts, sample.raters, "an ICC for consistency")
        # Where each item has its own raters, ICC(A,1) is ICC(1,1).
        self.sample, self.model = sample, "1" if has_unnamed(sample.parts, sample.raters) else model
        self.variance = float(sample.value.var()) if np.ptp(sample.value) else 0.0
        self.cells = cells = Cells.of(sample, self.variance)
        complete, two_way = len(cells.item) == len(cells.item_case) * cells.n_raters, self.model != "1"
        self.by_reml = two_way and not complete and self.variance > 0
        self.sums, self.evaluate, self.cost = (
            reml_sums(cells) if self.by_reml else (*_anova_sums(cells, two_way and complete), 0)
        )

    def error(self, variances: Floats) -> Floats:
        """The variance that the model counts against a single score."""
        return variances[:, 2] + (variances[:, 1] if self.model == "A" else 0)

    def statistic(self, of_variances: Callable[[Floats], Floats]) -> Statistic:
        singles, n_items = int((self.sample.raters_per_unit == 1).sum()), len(self.cells.item_case)
        notes = [_REML_NOTE] if self.by_reml else []
        if singles:
            text = (
                f"Of the items, {n_items - singles:,} have two or more raters and {singles:,} a single one."
            )
            notes.append(Note("single-rater", text))
        alike = "The items' scores do not differ, so there is no variation to agree about."
        return Statistic(
            sample=self.sample,
            sums=self.sums,
            evaluate=lambda totals: of_variances(
                _without_floors(self.evaluate(totals)) if self.by_reml else self.evaluate(totals)
            ),
            cost=self.cost,
            why_undefined="One item has no variance between items."
            if n_items < 2
            else alike
            if self.variance
            else NO_VARIATION,
            explain=lambda value: notes,
        )


def _without_floors(variances: Floats) -> Floats:
    """Set to 0 what REML holds just above it."""
    return np.where(variances < np.maximum(1e-8, variances[:, 2:] * [0, 2 * RATER_FLOOR, 0]), 0, variances)


def _anova_sums(cells: Cells, two_way: bool) -> tuple[Matrix, Callable[[Floats], Floats]]:
    """Sums of squares are those expected when one run is drawn for each cell."""
    size, runs = cells.per_item(None), cells.per_item(cells.run_variance)
    mean = cells.per_item(cells.score) / size
    within = cells.per_item((cells.score - mean[cells.item]) ** 2) + runs * (1 - 1 / size)
    sums = CaseSums(cells.n_cases)
    for values in (
        np.ones(len(size)),
        size,
        size**2,
        size * mean,
        size * mean**2 + runs / size,
        within,
        runs,
    ):
        sums.add(cells.item_case, cells.mass * values)
    if two_way:
        departure = cells.mass[cells.item] * (cells.score - mean[cells.item])
        sums.add_table(cells.item_case[cells.item], departure, cells.rater, cells.n_raters)

    def variances(totals: Floats) -> Floats:
        n, count, squared_sizes, total, squared_means, ss_within, run_variance = totals[:, :7].T
        ms_items = ratio(squared_means - (total**2 + run_variance) / count, n - 1)
        if not two_way:
            ms_within = ratio(ss_within, count - n)
            typical_size = (count - squared_sizes / count) / (n - 1)
            return np.stack([(ms_items - ms_within) / typical_size, np.zeros(len(n)), ms_within], axis=1)
        k = cells.n_raters
        ss_raters = ((totals[:, 7:] ** 2).sum(axis=1) + run_variance * (1 - 1 / k)) / n
        ms_error = ratio(np.maximum(ss_within - ss_raters, 0), (n - 1) * (k - 1))
        return np.stack([(ms_items - ms_error) / k, (ss_raters / (k - 1) - ms_error) / n, ms_error], axis=1)

    return sums.matrix(), variances


def _disagreement(sample: Sample, model: str) -> Quadratic:
    """A rater's steady offset is no disagreement in the consistency model, so take it out, roughly."""
    sample = sample.paired()
    if model != "C" or sample.in_shares:
        return Quadratic(sample)
    deviation = sample.points - sample.unit_mean(sample.points)[sample.unit]
    offset = sum_by(sample.rater, sample.weight * deviation) / np.maximum(
        sum_by(sample.rater, sample.weight), 1
    )
    return Quadratic(replace(sample, points=sample.points - offset[sample.rater]))


def single_score_icc(sample: Sample, model: str) -> Statistic:
    """ICC(1,1), ICC(A,1) or ICC(C,1)."""
    parts = Components(sample, model)
    statistic = parts.statistic(
        lambda variances: ratio(variances[:, 0], variances[:, 0] + parts.error(variances))
    )
    return replace(
        statistic,
        influence=chance_corrected_influence(_disagreement(sample, model)),
        textbook=lambda: _f_interval(parts, statistic),
    )


def component(sample: Sample, model: str, which: str) -> Statistic:
    """One variance, or the standard error of measurement, in the units that the scores are compared in."""
    parts = Components(sample, model)
    distance = _disagreement(sample, "C" if which == "residual" and model != "1" else model)

    def influence(value: float) -> tuple[float, float]:
        if which == "item":  # skewed like a chi-square on the number of independent items
            return 0.0, 4 * max(value, 0) / independent_scores(sample)
        item_influence = (
            distance.span**2 * typical_disagreement(distance, 1.0) / 2 / effective_items(distance)
        )
        if which == "rater":  # as if each rater's mean were off by its own standard error
            return 0.0, 2 * item_influence
        return 0.0, (
            math.sqrt(value**2 + 4 * item_influence) - value
        ) / 4 if which == "sem" else item_influence

    if which == "sem":
        statistic = parts.statistic(lambda variances: np.sqrt(parts.variance * parts.error(variances)))
    else:
        column = ("item", "rater", "residual").index(which)
        statistic = parts.statistic(lambda variances: parts.variance * variances[:, column])
    if which == "rater":  # the only one that is often near 0, where a log scale fails
        return replace(
            statistic,
            bounds=(0.0 if parts.by_reml else -math.inf, math.inf),
            linked=False,
            influence=influence,
        )
    return replace(statistic, bounds=(0.0, math.inf), influence=influence)


def _f_interval(parts: Components, statistic: Statistic) -> Bounds:
    """The intervals of Shrout and Fleiss (1979) and McGraw and Wong (1996)."""
    if parts.by_reml:
        raise RatingsError(
            f"the F interval of ICC({parts.model},1) needs every rater on every item",
            'Use method="auto", or form="1,1".',
        )
    if has_unequal_weights(parts.sample):  # the mean squares then have no F distribution
        return linearised(statistic)
    size = parts.cells.per_item(None)
    n, count = len(size), float(size.sum())
    k = (count - float(size @ size) / count) / (n - 1)
    item, rater, ms_error = parts.evaluate(statistic.total)[0]
    ms_items, ms_raters, value = ms_error + k * item, ms_error + n * rater, statistic.value
    df = count - n if parts.model == "1" else (n - 1) * (k - 1)
    if value >= 1 - ZERO:
        return Bounds("analytic (F)", lambda level: (value, value))
    excess = (k - 1) * ms_error
    if parts.model == "A":
        a = k * value / (n * (1 - value))
        b = 1 + (n - 1) * a
        with np.errstate(all="ignore"):
            df = (a * ms_raters + b * ms_error) ** 2 / (
                (a * ms_raters) ** 2 / (k - 1) + (b * ms_error) ** 2 / df
            )
        excess = (k * ms_raters + (k * n - k - n) * ms_error) / n

    @np.errstate(all="ignore")
    def at(level: float) -> tuple[float, float]:
        f = fdtri(n - 1, df, np.array([(1 + level) / 2, (1 - level) / 2]))
        return tuple((ms_items - f * ms_error) / (ms_items + f * excess))

    scope = "new items and new raters" if parts.model != "C" else "new items"
    clustered = np.count_nonzero(parts.sample.case_sizes) < n
    note = Note(
        "narrow-interval", "The F interval ignores cases, so it is too narrow if a case's items are alike."
    )
    return Bounds(
        f"analytic (F; for {scope})",
        at,
        notes=(note,) if clustered else (),
        for_new_raters=parts.model != "C",
    )
