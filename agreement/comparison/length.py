"""Whether a judge rewards a response's length more than physicians do."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from agreement.comparison.instrumental import expansion, item_scores, polychoric, spanning_both_models
from agreement.comparison.pairing import JUDGE, panel_of, with_physicians
from agreement.core import Estimate, Floats, Note, counted, in_json, noun, sum_by
from agreement.inference import (
    UNBOUNDED,
    CaseSums,
    Options,
    Recipe,
    Sample,
    Statistic,
    estimate,
    ratio,
    sums_by_case,
)
from agreement.matrix import Parts, length_attribute

_FEWEST_ITEMS = 20
_SWEEPS = 20


@dataclass(frozen=True, kw_only=True)
class LengthBias:
    """Points for each doubling of length, among responses that physicians find equally good.

    `column` is the attribute that gave the lengths.
    """

    per_doubling: Estimate
    column: str

    @property
    @in_json
    def favours(self) -> Literal["longer", "shorter"] | None:
        return "longer" if self.per_doubling.low > 0 else "shorter" if self.per_doubling.high < 0 else None


def length_bias(parts: Parts, sample: Sample, options: Options) -> LengthBias | None:
    """Estimate it from a judge's sample. Return None where lengths are unknown, or scores have no order."""
    column = length_attribute(parts, sample.unit_index)
    if column is None or not sample.scale.has_order:
        return None
    sample = sample.with_reads(2)  # the slope needs pairs of physicians
    lengths = np.nan_to_num(sample.column(column))
    known, judged = lengths > 0, with_physicians(sample, 1)
    used, doublings = judged.keep_units(known), np.log2(np.where(known, lengths, 1))
    if used.case_sizes.sum() < _FEWEST_ITEMS or not np.ptp(doublings[used.unit]):
        return None
    used = replace(used, notes=())
    if n_unknown := int(judged.case_sizes.sum() - used.case_sizes.sum()):
        used = used.with_notes(
            Note("no-length", f"Left out {counted(n_unknown, 'item')} with no length, or no text.")
        )

    def reading(stepped: bool) -> Estimate:
        build = partial(_statistic, doublings - doublings[used.unit].mean(), stepped)
        return estimate(Recipe("points for each doubling of length", build, fixed_raters=1), used, options)

    return LengthBias(per_doubling=spanning_both_models(used, reading), column=column)


def _statistic(doublings: Floats, stepped: bool, sample: Sample) -> Statistic:
    """The judge's slope on log2 length, less `gain` times the physicians' slope.

    Longer responses are often better, and a judge may stretch or squeeze the scale. `gain` is the instrumental
    slope, given length.
    """
    sample = with_physicians(sample, 1)
    panel, judged = panel_of(sample), sample.keep(sample.rater == JUDGE)
    judge, physician, products, spread = item_scores(sample, _severities(panel)[panel.rater])
    raters = panel.raters_per_unit

    x, sums = doublings, CaseSums(sample.n_cases)
    terms = [
        np.ones(len(x)),
        x,
        judge,
        physician,
        x * x,
        x * judge,
        x * physician,
        judge * physician,
        products,
    ]
    columns = sums.add_block(
        sums_by_case(sample, *((raters > least) * term for least in (0, 1) for term in terms))
    )
    one_side = np.ones(sample.n_units, dtype=bool)
    expansions = [
        expansion(sums, rater, one_side, raters > 1, spread) for rater in (judged, panel) if stepped
    ]
    # The result is in the judge's own points.
    top = 1.0 if sample.own_scales else float(sample.unit_points[raters > 0].mean())

    def evaluate(totals: Floats) -> Floats:
        moments = totals[:, columns].reshape(len(totals), 2, -1).transpose(2, 1, 0)
        x, j, p, xx, xj, xp, jp, pp = ratio(moments[1:], moments[0])
        # Row 0 is on all items, and row 1 on the doubly graded.
        xx, xj, xp, jp, pp = xx - x * x, xj - x * j, xp - x * p, (jp - j * p)[1], (pp - p * p)[1]
        if expansions:
            judge_terms, panel_terms = (expand(totals)[0][..., 0] for expand in expansions)
            # Keep the first, linear term of each covariance's series: it alone covaries with length.
            jp = polychoric(judge_terms * panel_terms, jp) * judge_terms[0] * panel_terms[0]
            pp = polychoric(panel_terms**2, pp) * panel_terms[0] ** 2
        gain = ratio(jp - ratio(xj * xp, xx)[1], pp - ratio(xp * xp, xx)[1])
        return np.asarray(spread * top * ratio(xj[0] - gain * xp[0], xx[0]))

    return Statistic(
        sample=sample,
        sums=sums.matrix(),
        evaluate=evaluate,
        bounds=UNBOUNDED,
        linked=False,
        why_undefined=(
            f"This needs doubly graded items on which the {noun.physicians} "
            "agree beyond what length explains."
        ),
        cost=4 * sums.matrix().shape[1],
    )


def _severities(panel: Sample) -> Floats:
    """Fit how far each busy physician scores above the others on the same items.

    Left in, a steady gap between two physicians would count as disagreement about quality, and overstate the gain.
    """
    pairs, n_raters = panel.paired(), len(panel.raters)
    load, offsets = sum_by(pairs.rater, pairs.weight, n_raters), np.zeros(n_raters)
    for _ in range(_SWEEPS):
        left = pairs.value - pairs.unit_mean(pairs.value - offsets[pairs.rater])[pairs.unit]
        offsets = (
            sum_by(pairs.rater, pairs.weight * left, n_raters) / np.maximum(load, 1) * (load >= _FEWEST_ITEMS)
        )
    return offsets
