"""HealthBench's meta-evaluation: a judge's macro-F1 among the physicians' own."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from agreement.comparison import (
    JUDGE,
    Comparison,
    JudgeAndPanel,
    Question,
    decide,
    judge_sample,
    panel_of,
    recipe,
    with_physicians,
)
from agreement.core import (
    NOT_IN_JSON,
    Floats,
    Ints,
    Note,
    Notes,
    RatingsError,
    Result,
    Rng,
    counted,
    describe_bounds,
    listed,
    noun,
    plot_differences,
    rounded,
    without_code,
)
from agreement.inference import (
    ZERO,
    CaseSums,
    Interval,
    Matrix,
    Options,
    Recipe,
    Sample,
    Statistic,
    difference,
    estimate,
    percentile_rank,
    ratio,
)
from agreement.matrix import RaterMatrix, id_text, parts_of, require_named, require_scores, unit_groups
from agreement.protocols.tables import distinct, indexed, require_known
from agreement.protocols.totals import codes_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ALL = "(all)"
# HealthBench ranks a judge only among physicians whose weight is above this.
LEAST_WEIGHT = 50
_RESAMPLES = 2_000
_VERDICTS = {"non-inferior": "clears", "inferior": "below", "inconclusive": "inconclusive"}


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
        ``on_floor_items``. If another condition of `compare_judge` makes the verdict inconclusive, ``reason`` says
        which; ``cautions`` has the codes of that comparison's cautions.
    physicians : DataFrame
        By group and physician: ``value``, ``low``, ``high``, ``weight``, and whether that physician is ``ranked``.
    margin, confidence_level : float
    method : str
    notes : tuple of Note
    """

    judge: str
    table: pd.DataFrame
    physicians: pd.DataFrame
    margin: float
    confidence_level: float = field(metadata=NOT_IN_JSON)
    method: str
    notes: Notes

    def cite(self) -> str:
        """Return the overall result as one sentence."""
        row = self.table.iloc[-1]

        def shown(name: str, digits: int = 2) -> str:
            value, low, high = row[list(Interval().columns(name))]
            return f"{rounded(value, digits)} ({describe_bounds(low, high, self.confidence_level, digits)})"

        place = (
            f", at percentile {shown('percentile', 0)} "
            f"of {counted(row['n_ranked'], noun.physician, noun.physicians)}"
        )
        start = f"{self.judge}: macro-F1 {shown('')}{place if row['n_ranked'] else ''}"
        if math.isnan(row["difference"]):
            return f"{start}; there is no {noun.physicians}' floor to compare it with."
        verdict = {"clears": "clears", "below": "is below"}.get(
            row["verdict"], "is not shown to clear or to miss"
        )
        margin = f" less a margin of {self.margin:g}" if self.margin else ""
        floor = f"the {noun.physicians}' floor of {rounded(row['floor'])}{margin}"
        items = ""
        if row["n_floor_items"] < row["n_items"]:
            doubly = counted(row["n_floor_items"], "doubly graded item")
            items = f"with {rounded(row['on_floor_items'])} on the {doubly}, "
        if row["reason"]:
            gap = f"its difference from {floor} is {shown('difference')}"
            return f"{start}; {items}{gap}, but that is inconclusive: {row['reason']}."
        return f"{start}; {items}it {verdict} {floor}, with a difference of {shown('difference')}."

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the judge's difference from the floor in each group."""
        table = self.table.filter(like="difference").assign(margin=self.margin)
        return plot_differences(table, f"Macro-F1 minus the {noun.physicians}' floor", ax)


def meta_evaluation(
    ratings: RaterMatrix,
    judge: str,
    *,
    by: str | None = None,
    margin: float = 0.0,
    confidence_level: float = 0.95,
    rng: Rng = None,
) -> MetaEvaluation:
    """Place a judge's macro-F1 among the physicians' own, as HealthBench does, with intervals by case and cluster.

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
    parts, name = require_scores(parts_of(ratings), "the meta-evaluation"), id_text(judge)
    require_named(parts, parts.raters, "the meta-evaluation")
    options = Options(pool=True, confidence_level=confidence_level, n_resamples=_RESAMPLES, rng=rng)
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
    sample = require_known(with_physicians(whole, 1))
    lost = int(whole.case_sizes.sum() - sample.case_sizes.sum())
    # Physicians are ranked on their pairs, so where second reads were selective, the weighted pairs stand for all.
    if not (paired := with_physicians(whole.with_reads(2), 1)).unknown:
        sample = paired
    if not len(sample.unit):
        raise RatingsError(
            f"{name} and the {noun.physicians} scored no item in common", " ".join(whole.notes)
        )
    notes = list(without_code(sample.notes, "pooled"))
    if paired.unknown:
        notes.append(paired.unknown)
    if lost:
        text = (
            f"Not compared: {counted(lost, 'item')} without both the judge's label and {noun.a_physician}'s."
        )
        notes.append(Note("not-compared", text))
    pooled = np.zeros(len(parts.unit_item), dtype=np.intp)
    category = codes_of(parts.attributes.get("category", pooled))
    groups = {key: (units, category) for key, units in (unit_groups(parts, [by]) if by else [])}
    groups[ALL] = np.ones(len(pooled), dtype=bool), pooled
    if len(parts.criteria) > 1:
        text = f"The row {ALL} pools {len(parts.criteria):,} criteria, which inflates every rater's macro-F1."
        notes.append(Note("pooled", text))

    rows = {}
    physicians: dict[tuple[Any, ...], dict[str, Any]] = {}
    for key, (units, category) in groups.items():
        own = sample.keep_units(units[sample.unit_index])
        if not len(own.unit):
            text = f"No item of {id_text(key)} has both the judge's label and {noun.a_physician}'s."
            notes.append(Note("empty-group", text))
            continue
        pair = JudgeAndPanel(own.compacted(), options=options)
        weights = _category_weights(pair.sample, category)
        each = _physician_rows(pair, category, weights.sum(axis=1))
        physicians |= {(key, sample.raters[rater]): row for rater, row in each.items()}
        ranked = [rater for rater, row in each.items() if row["ranked"]]
        rows[key,] = row = _judge_row(pair, category, ranked, margin)
        if row["verdict"] in ("clears", "below"):
            same = JudgeAndPanel.of(parts, name, units, Question("macro_f1", margin), options).comparison
            row |= _with_conditions(row["verdict"], same)
            notes += [
                Note(note.code, f"In {id_text(key)}: {note.text}", advice=note.advice)
                for note in same.cautions
            ]
        if absent := int((weights[JUDGE] == 0).sum()):
            categories = counted(weights.shape[1], "category", "categories")
            text = (
                f"In {id_text(key)}, the judge has no macro-F1 in {absent:,} of {categories}, where it or the "
                f"{noun.physicians} gave only one label. Its difference from the floor still counts its errors there."
            )
            notes.append(Note("one-label", text))
    if few := [id_text(key) for (key,), row in rows.items() if not row["n_ranked"]]:
        text = f"No {noun.physician} has a weight above {LEAST_WEIGHT} in {listed(few)}, so there is no percentile."
        notes.append(Note("no-percentile", text))
    over = "cases and clusters" if sample.n_clusters > 1 else "cases"
    method = (
        f"adjusted jackknife over {over}, and for the percentile a bootstrap of {over} ({_RESAMPLES:,} resamples, "
        f"seed {options.seed}); for new {over} graded by these same raters"
    )
    return MetaEvaluation(
        judge=name,
        table=indexed(rows, [by or "group"]),
        physicians=indexed(physicians, [by or "group", "physician"]),
        margin=float(margin),
        confidence_level=confidence_level,
        method=method,
        notes=distinct(notes),
    )


def _with_conditions(verdict: str, comparison: Comparison) -> dict[str, str]:
    """The floor takes the place of the test on agreement. Every other condition of `compare_judge` holds here too."""
    row = {"cautions": ", ".join(note.code for note in comparison.cautions)}
    unmet = [
        check.reason
        for check in comparison.conditions
        if check.outcome != "passed" and check.code != "agreement"
    ]
    if verdict == "clears" and unmet:
        return row | {"verdict": "inconclusive", "reason": "; ".join(unmet)}
    if verdict == "below" and (comparison.agreement_verdict, comparison.verdict) == (
        "inferior",
        "inconclusive",
    ):
        return row | {"verdict": "inconclusive", "reason": comparison.reason}
    return row


def _pair_counts(sample: Sample) -> Floats:
    """For each rating, count its pairs with the other physicians by its item's weight: TP, FP, FN and TN."""
    is_met = sample.points == sample.scale.high
    given = [sample.weight * is_met, sample.weight * ~is_met]
    others = [
        np.bincount(sample.unit, own)[sample.unit] - np.bincount(sample.cell, own)[sample.cell]
        for own in np.multiply(given, sample.rater != JUDGE)
    ]
    counts = np.stack([own * other for own in given for other in others], axis=1)
    return np.where(counts > ZERO, counts, 0) * sample.mass[sample.unit, None]


def _category_f1(counts: Floats, strict: bool = True) -> tuple[Floats, Floats]:
    """Return macro-F1 and its weight, which is 0 where it is undefined. Unless strict, a missed class has F1 0."""
    tp, fp, fn, tn = np.moveaxis(counts, -1, 0)
    wrong = fp + fn
    met, not_met = 2 * tp + wrong, 2 * tn + wrong
    least = np.minimum(tp, tn) + np.minimum(fp, fn) if strict else np.minimum(met, not_met)
    f1 = tp / np.maximum(met, ZERO) + tn / np.maximum(not_met, ZERO)
    return f1, np.where(least > 1e-9, tp + tn + 2 * wrong, 0)


def _weighted_f1(totals: Floats, n_raters: int) -> Floats:
    f1, weight = _category_f1(totals.reshape(len(totals), n_raters, -1, 4))
    return ratio((f1 * weight).sum(axis=-1), weight.sum(axis=-1))


def _rater_sums(sample: Sample, category: Ints, raters: Sequence[int]) -> tuple[Floats, Matrix]:
    """Return the counts of these raters' pairs by rating, and their sums by case, with a block for each rater."""
    counts = _pair_counts(sample) * np.isin(sample.rater, raters)[:, None]
    return counts, _sums(sample, category, counts, np.searchsorted(raters, sample.rater), len(raters))


def _category_weights(sample: Sample, category: Ints) -> Floats:
    """Return each rater's weight in each category. It counts the labels given, whatever their sampling weights."""
    _, sums = _rater_sums(replace(sample, sampling_weight=None), category, range(len(sample.raters)))
    return _category_f1(np.asarray(sums.sum(axis=0), float).reshape(len(sample.raters), -1, 4))[1]


def _sums(sample: Sample, category: Ints, counts: Floats, block: Ints, n_blocks: int) -> Matrix:
    """Sum the counts by case, into columns by block, category and kind of pair. `category` is by unit of the matrix."""
    categories, own = np.unique(category[sample.unit_index[sample.unit]], return_inverse=True)
    rating, kind = np.nonzero(counts)
    column = 4 * (block * len(categories) + own)[rating] + kind
    sums = CaseSums(sample.n_cases)
    sums.add_table(sample.case[rating], counts[rating, kind], column, 4 * n_blocks * len(categories))
    return sums.matrix()


def _f1(sample: Sample, counts: Floats, sums: Matrix, evaluate: Callable[[Floats], Floats]) -> Statistic:
    n_items = sample.mass.sum() ** 2 / (sample.mass @ sample.mass)  # Kish's effective number
    tp, fp, fn, tn = counts.sum(axis=0) * n_items / counts.sum()
    sizes = np.maximum(2 * np.array([tp, tn]) + fp + fn, 1)

    def influence(value: float) -> tuple[float, float]:
        """Down: one more disagreement. Up: one more agreement on the rarer label."""
        return value * float(np.mean(1 / sizes)), (1 - value) / float(sizes.min())

    return Statistic(sample=sample, sums=sums, evaluate=evaluate, bounds=(0.0, 1.0), influence=influence)


def _own_f1(rater: int, category: Ints, sample: Sample) -> Statistic:
    """One rater against the other physicians, in a sample of that rater's items."""
    return _f1(sample, *_rater_sums(sample, category, [rater]), lambda totals: _weighted_f1(totals, 1)[:, 0])


def _judge_and_floor(category: Ints, sample: Sample) -> tuple[Statistic, Statistic]:
    is_physician = sample.rater != JUDGE
    # An item has m pairs with the judge and m(m - 1) between physicians. Both sides give it the weight m.
    counts = (
        _pair_counts(sample) / np.where(is_physician, sample.raters_per_unit[sample.unit] - 2, 1)[:, None]
    )
    sums = _sums(sample, category, counts, is_physician.astype(np.intp), 2)

    def f1_of(side: int, totals: Floats) -> Floats:
        f1, weight = _category_f1(totals.reshape(len(totals), 2, -1, 4), strict=False)
        return ratio((f1[:, side] * weight[:, 1]).sum(axis=-1), weight[:, 1].sum(axis=-1))

    judge, floor = (_f1(sample, counts[is_physician == side], sums, partial(f1_of, side)) for side in (0, 1))
    return judge, floor


def _leads(raters: Sequence[int], category: Ints, sample: Sample) -> Statistic:
    """The first rater's lead in macro-F1 over each of the others."""

    def evaluate(totals: Floats) -> Floats:
        f1 = _weighted_f1(totals, len(raters))
        return f1[:, :1] - f1[:, 1:]

    return Statistic(sample=sample, sums=_rater_sums(sample, category, raters)[1], evaluate=evaluate)


def _physician_rows(pair: JudgeAndPanel, category: Ints, weights: Floats) -> dict[int, dict[str, Any]]:
    rows, panel = {}, panel_of(pair.sample).paired()
    for rater in panel.active_raters.tolist():
        sample = panel.keep_units(panel.scored_by(rater)).compacted()
        own = estimate(Recipe("macro-F1", partial(_own_f1, rater, category)), sample, pair.options)
        rows[rater] = Interval.of(own).columns() | {
            "weight": weights[rater],
            "ranked": weights[rater] > LEAST_WEIGHT + 1e-9,
            "n_items": own.n_items,
        }
    return rows


def _judge_row(pair: JudgeAndPanel, category: Ints, ranked: Sequence[int], margin: float) -> dict[str, Any]:
    sides = partial(_judge_and_floor, category)
    own = estimate(recipe("macro-F1", partial(_own_f1, JUDGE, category), 1), pair.sample, pair.options)
    floor = pair.measure("floor", lambda sample: sides(sample)[1], needs_baseline=True)
    gap = pair.measure("difference", lambda sample: difference(*sides(sample), sample), needs_baseline=True)
    leads = partial(_leads, [JUDGE, *ranked], category)
    return {
        **Interval.of(own).columns(),
        **(percentile_rank(leads, pair.sample, pair.options) if ranked else Interval()).columns("percentile"),
        **Interval.of(floor).columns("floor"),
        "on_floor_items": floor.value + gap.value,
        **Interval.of(gap).columns("difference"),
        "verdict": None if math.isnan(gap.value) else _VERDICTS[decide(gap, margin)],
        "reason": "",
        "cautions": "",
        "n_ranked": len(ranked),
        "n_items": own.n_items,
        "n_floor_items": floor.n_items,
        "n_cases": own.n_cases,
    }
