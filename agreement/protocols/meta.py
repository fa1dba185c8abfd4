"""HealthBench's meta-evaluation: a judge's macro-F1 among the physicians' own."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from agreement.comparison import JUDGE, Question, judge_sample, with_physicians
from agreement.core import (
    Floats,
    Ints,
    Note,
    Notes,
    RatingsError,
    Result,
    Rng,
    counted,
    listed,
    plot_differences,
    rounded,
    without_code,
)
from agreement.inference import (
    ZERO,
    CaseSums,
    Options,
    Recipe,
    Sample,
    Statistic,
    bootstrap,
    difference,
    estimate,
    ratio,
)
from agreement.matrix import RaterMatrix, Scale, id_text, parts_of, unit_groups
from agreement.protocols.means import Interval, one_rater
from agreement.protocols.ranks import percentile_of, rank_bounds
from agreement.protocols.tables import distinct, indexed
from agreement.protocols.totals import codes_of, first_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ALL = "(all)"
# HealthBench ranks a judge only among physicians whose weight is above this.
LEAST_WEIGHT = 50
_RESAMPLES = 2_000
_MET = Scale.ordinal([0, 1])


@dataclass(frozen=True, kw_only=True, repr=False)
class MetaEvaluation(Result):
    """A judge's macro-F1 beside the physicians'.

    Attributes
    ----------
    judge : str
    table : DataFrame
        By group, then ``"(all)"``: the judge's macro-F1 as ``value``, ``low`` and ``high``; ``percentile``,
        ``floor`` and ``difference``, each with its bounds; and ``verdict``: "clears", "below" or "inconclusive".
        The last three use the ``n_floor_items`` that have two physicians' labels, where the judge's macro-F1 is
        ``on_floor_items``.
    physicians : DataFrame
        By group and physician: ``value``, ``low``, ``high``, ``weight``, and whether that physician is ``ranked``.
    margin : float
    method : str
    notes : tuple of Note
    """

    judge: str
    table: pd.DataFrame
    physicians: pd.DataFrame
    margin: float
    method: str
    notes: Notes

    def to_frame(self) -> pd.DataFrame:
        """Return the judge's table."""
        return self.table.copy()

    def cite(self) -> str:
        """Return the overall result as one sentence."""
        row = self.table.iloc[-1]

        def shown(name: str, digits: int = 2) -> str:
            low, high = (row[f"{name}_{end}".removeprefix("value_")] for end in ("low", "high"))
            bounds = "" if math.isnan(low) else f" ({rounded(low, digits)} to {rounded(high, digits)})"
            return rounded(row[name], digits) + bounds

        place = f", at percentile {shown('percentile', 0)} of {counted(row['n_ranked'], 'physician')}"
        start = f"{self.judge}: macro-F1 {shown('value')}{place if row['n_ranked'] else ''}"
        if math.isnan(row["difference"]):
            return f"{start}; there is no physicians' floor to compare it with."
        verdict = {"clears": "clears", "below": "is below"}.get(
            row["verdict"], "is not shown to clear or to miss"
        )
        margin = f" less a margin of {self.margin:g}" if self.margin else ""
        floor = f"the physicians' floor of {rounded(row['floor'])}{margin}"
        items = ""
        if row["n_floor_items"] < row["n_items"]:
            doubly = counted(row["n_floor_items"], "doubly graded item")
            items = f"with {rounded(row['on_floor_items'])} on the {doubly}, "
        return f"{start}; {items}it {verdict} {floor}, with a difference of {shown('difference')}."

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the judge's difference from the floor in each group."""
        table = self.table.filter(like="difference").assign(margin=self.margin)
        return plot_differences(table, "Macro-F1 minus the physicians' floor", ax)

    def _heading(self) -> str:
        return self.cite()

    def _details(self) -> list[str]:
        return [f"Intervals: {self.method}.", *self.notes]


def meta_evaluation(
    ratings: RaterMatrix,
    judge: str,
    *,
    by: str | None = None,
    margin: float = 0.0,
    confidence_level: float = 0.95,
    rng: Rng = None,
) -> MetaEvaluation:
    """Place a judge's macro-F1 among the physicians' own, as HealthBench does, with intervals by case.

    A rater's label is paired with each other physician's, and the F1 of "met" and of "not met" are averaged. It
    is undefined if either side never gives one of the labels. A group's value is the mean over its categories
    (the attribute ``category``), weighted by TP + FP + FN of both classes; the row ``"(all)"`` pools all pairs.
    The percentile is (physicians below the judge + half the ties) / physicians, among those whose weight is
    above 50. The floor is the macro-F1 between physicians. The judge's difference from it uses the same items
    and weights on both sides. Cases that the judge was tuned on are left out.

    Parameters
    ----------
    ratings : RaterMatrix
        With two labels.
    judge : str
    by : str, optional
        By default ``"theme"``, if there is one.
    margin : float, default 0
        The judge clears the floor if the whole interval of the difference lies above ``-margin``. A judge that
        is just one more physician needs a margin to do so.
    confidence_level : float, default 0.95
    rng : int or Generator, optional
        For the percentile's bootstrap. None is a fixed seed.

    Returns
    -------
    MetaEvaluation
        With ``table``, ``physicians``, ``notes`` and ``cite()``.

    References
    ----------
    Arora et al. (2025), HealthBench, arXiv:2505.08775.

    Examples
    --------
    >>> import agreement as ag
    >>> study = ag.simulate_panel(n_cases=100, scale="0..1", judges={"noisy": ag.SimulatedRater(noise=2)})
    >>> ag.meta_evaluation(study.ratings, "noisy").table[["percentile", "verdict"]].values.tolist()
    [[0.0, 'below']]
    """
    parts, name = parts_of(ratings), id_text(judge)
    options = Options(pool=True, confidence_level=confidence_level, rng=rng)
    if Question(margin=margin).margin is None or margin >= 1:
        raise RatingsError(f"margin={margin!r} is not usable", "For five points in a hundred, give 0.05.")
    if by is not None and not isinstance(by, str):
        raise RatingsError(f"by={by!r} is not one name", 'Name one attribute, such as by="theme".')
    by = by or ("theme" if "theme" in parts.attributes else None)
    whole = judge_sample(parts, [name], None, options, refit_maps=False)
    if not whole.scale.is_binary or not np.isin(whole.points, whole.scale.values).all():
        raise RatingsError(
            f"the meta-evaluation needs two labels, and the scores are on {whole.scale} or between its levels",
            'Use compare_judge, or select the criteria that are "met" or "not met".',
        )
    sample = with_physicians(whole, 1)
    if not len(sample.unit):
        raise RatingsError(f"{name} and the physicians scored no item in common", " ".join(whole.notes))
    notes = list(without_code(whole.notes, "pooled"))
    if lost := int(whole.case_sizes.sum() - sample.case_sizes.sum()):
        notes.append(
            Note(
                "not-compared",
                f"Not compared: {counted(lost, 'item')} without both the judge's label and a physician's.",
            )
        )
    category = codes_of(parts.attributes.get("category", np.zeros(len(parts.unit_item))))[sample.unit_index]
    pairs = _pairs(sample, category)
    groups = {
        key: pairs.keep(units[sample.unit_index[pairs.unit]])
        for key, units in (unit_groups(parts, [by]) if by else [])
    }
    groups[ALL] = replace(pairs, category=np.zeros_like(pairs.category))
    if len(parts.criteria) > 1:
        notes.append(
            Note(
                "pooled",
                f"The row {ALL} pools {len(parts.criteria):,} criteria, which inflates every rater's macro-F1.",
            )
        )

    rows = {}
    physicians: dict[tuple[Any, ...], dict[str, Any]] = {}
    for key, own in groups.items():
        if not len(own.unit):
            notes.append(
                Note(
                    "empty-group", f"No item of {id_text(key)} has both the judge's label and a physician's."
                )
            )
            continue
        each = _physician_rows(own, options)
        physicians |= {(key, sample.raters[rater]): row for rater, row in each.items()}
        ranked = [rater for rater, row in each.items() if row["ranked"]]
        rows[key,] = _judge_row(own, ranked, margin, options)
        _, weights = _category_f1(own.keep(own.rater == JUDGE).by_category())
        if absent := int((weights == 0).sum()):
            categories = counted(weights.size, "category", "categories")
            notes.append(
                Note(
                    "one-label",
                    f"In {id_text(key)}, the judge has no macro-F1 in {absent:,} of {categories}, where it or the "
                    "physicians gave only one label. Its difference from the floor still counts its errors there.",
                )
            )
    if few := [id_text(key) for (key,), row in rows.items() if not row["n_ranked"]]:
        notes.append(
            Note(
                "no-percentile",
                f"No physician has a weight above {LEAST_WEIGHT} in {listed(few)}, so there is no percentile.",
            )
        )
    method = (
        f"adjusted jackknife over cases, and for the percentile a bootstrap of cases ({_RESAMPLES:,} resamples, "
        f"seed {options.seed}); for new cases graded by these same raters"
    )
    return MetaEvaluation(
        judge=name,
        table=indexed(rows, [by or "group"]),
        physicians=indexed(physicians, [by or "group", "physician"]),
        margin=float(margin),
        method=method,
        notes=distinct(notes),
    )


@dataclass(frozen=True)
class _Pairs:
    """One row for each rater of each unit, with its pairs with the other physicians: TP, FP, FN and TN."""

    unit: Ints
    case: Ints
    rater: Ints
    category: Ints
    counts: Floats
    n_physicians: Floats

    def keep(self, rows: Any) -> "_Pairs":
        return _Pairs(*(column[rows] for column in vars(self).values()))

    def sample(self) -> Sample:
        """Return the units as the engine sees them, with their cases numbered in rising order."""
        case = self.case[first_of(self.unit)]
        return one_rater(case, np.zeros(len(case)), _MET)

    def sums(self, block: Ints, n_blocks: int) -> Any:
        """Sum the counts by case, into columns by block, category and kind of pair."""
        cases, case = np.unique(self.case, return_inverse=True)
        categories, category = np.unique(self.category, return_inverse=True)
        column = 4 * (block * len(categories) + category)[:, None] + np.arange(4)
        sums, used = CaseSums(len(cases)), self.counts > 0
        rows = np.broadcast_to(case[:, None], used.shape)
        sums.add_table(rows[used], self.counts[used], column[used], 4 * n_blocks * len(categories))
        return sums.matrix()

    def by_category(self) -> Floats:
        category = codes_of(self.category)
        return np.stack([np.bincount(category, column) for column in self.counts.T], axis=1)


def _pairs(sample: Sample, category: Ints) -> _Pairs:
    first = first_of(sample.cell)
    unit, rater = sample.unit[first], sample.rater[first]
    met = np.bincount(sample.cell, sample.weight * (sample.points == sample.scale.high))
    is_physician = rater != JUDGE
    physicians = sample.raters_per_unit[unit] - 1
    others_met = np.bincount(unit, met * is_physician)[unit] - met * is_physician
    others_not = physicians - is_physician - others_met
    counts = np.stack(
        [met * others_met, met * others_not, (1 - met) * others_met, (1 - met) * others_not], axis=1
    )
    pairs = _Pairs(
        unit, sample.unit_case[unit], rater, category[unit], np.where(counts > ZERO, counts, 0), physicians
    )
    return pairs.keep(physicians > is_physician)


def _category_f1(counts: Floats, strict: bool = True) -> tuple[Floats, Floats]:
    """Return macro-F1 and its weight, which is 0 where it is undefined. Unless strict, a missed class has F1 0."""
    tp, fp, fn, tn = np.moveaxis(counts, -1, 0)
    wrong = fp + fn
    met, not_met = 2 * tp + wrong, 2 * tn + wrong
    least = np.minimum(tp, tn) + np.minimum(fp, fn) if strict else np.minimum(met, not_met)
    f1 = tp / np.maximum(met, ZERO) + tn / np.maximum(not_met, ZERO)
    return f1, np.where(least > 1e-9, tp + tn + 2 * wrong, 0)


def _weighted_f1(totals: Floats, n_blocks: int = 1) -> Floats:
    f1, weight = _category_f1(totals.reshape(len(totals), n_blocks, -1, 4))
    return ratio((f1 * weight).sum(axis=-1), weight.sum(axis=-1))


def _statistic(pairs: _Pairs, sums: Any, evaluate: Callable[[Floats], Floats]) -> Statistic:
    sample = pairs.sample()
    tp, fp, fn, tn = pairs.counts.sum(axis=0) * sample.n_units / pairs.counts.sum()
    sizes = np.maximum(2 * np.array([tp, tn]) + fp + fn, 1)
    return Statistic(
        sample=sample,
        sums=sums,
        evaluate=evaluate,
        bounds=(0.0, 1.0),
        # Down: one more disagreement. Up: one more agreement on the rarer label.
        jumps=lambda value: (value * float(np.mean(1 / sizes)), (1 - value) / float(sizes.min())),
    )


def _interval(statistic: Statistic, options: Options) -> Interval:
    result = estimate(Recipe("", lambda _: statistic, 0, bool), statistic.sample, options)
    return Interval(result.value, result.low, result.high)


def _own_f1(pairs: _Pairs, options: Options) -> Interval:
    sums = pairs.sums(np.zeros_like(pairs.rater), 1)
    return _interval(_statistic(pairs, sums, lambda totals: _weighted_f1(totals)[:, 0]), options)


def _physician_rows(pairs: _Pairs, options: Options) -> dict[int, dict[str, Any]]:
    order = np.argsort(pairs.rater, kind="stable")
    raters, starts = np.unique(pairs.rater[order], return_index=True)
    rows = {}
    for rater, positions in zip(raters, np.split(order, starts[1:]), strict=True):
        if rater != JUDGE:
            own = pairs.keep(positions)
            weight = float(_category_f1(own.by_category())[1].sum())
            about = {"weight": weight, "ranked": weight > LEAST_WEIGHT + 1e-9, "n_items": len(positions)}
            rows[int(rater)] = _own_f1(own, options).columns() | about
    return rows


def _judge_row(pairs: _Pairs, ranked: Sequence[int], margin: float, options: Options) -> dict[str, Any]:
    judge = pairs.keep(pairs.rater == JUDGE)
    floor, gap = _against_the_floor(pairs.keep(pairs.n_physicians >= 2), options)
    verdict = "clears" if gap.low > -margin else "below" if gap.high < -margin else "inconclusive"
    return {
        **_own_f1(judge, options).columns(),
        **_percentile(pairs, ranked, options).columns("percentile"),
        **floor.columns("floor"),
        "on_floor_items": floor.value + gap.value,
        **gap.columns("difference"),
        "verdict": None if math.isnan(gap.value) else verdict,
        "n_ranked": len(ranked),
        "n_items": len(judge.unit),
        "n_floor_items": int((judge.n_physicians >= 2).sum()),
        "n_cases": len(np.unique(judge.case)),
    }


def _against_the_floor(pairs: _Pairs, options: Options) -> tuple[Interval, Interval]:
    if not len(pairs.unit):
        return Interval(), Interval()
    is_physician = pairs.rater != JUDGE
    # An item has m pairs with the judge and m(m - 1) between physicians. Both sides give it the weight m.
    pairs = replace(pairs, counts=pairs.counts / np.where(is_physician, pairs.n_physicians - 1, 1)[:, None])
    sums = pairs.sums(is_physician.astype(np.intp), 2)

    def f1_of(side: int, totals: Floats) -> Floats:
        f1, weight = _category_f1(totals.reshape(len(totals), 2, -1, 4), strict=False)
        return ratio((f1[:, side] * weight[:, 1]).sum(axis=-1), weight[:, 1].sum(axis=-1))

    judge, floor = (
        _statistic(pairs.keep(is_physician == side), sums, partial(f1_of, side)) for side in (0, 1)
    )
    return _interval(floor, options), _interval(difference(judge, floor, floor.sample), options)


def _percentile(pairs: _Pairs, ranked: Sequence[int], options: Options) -> Interval:
    if not ranked:
        return Interval()
    raters = np.array([JUDGE, *ranked])
    pairs = pairs.keep(np.isin(pairs.rater, raters))

    def leads(totals: Floats) -> Floats:
        f1 = _weighted_f1(totals, len(raters))
        return f1[:, :1] - f1[:, 1:]

    sums = pairs.sums(np.searchsorted(raters, pairs.rater), len(raters))
    statistic = Statistic(sample=pairs.sample(), sums=sums, evaluate=leads)
    observed = statistic.at(statistic.total)[0]
    value = float(percentile_of(observed))
    if math.isnan(value) or statistic.sample.n_cases < 2:
        return Interval(value)
    drawn = bootstrap(statistic, _RESAMPLES, options.seed)
    return Interval(value, *rank_bounds(observed, drawn, options.confidence_level))
