"""A judge's extra leniency towards a group, among responses that physicians find equally good."""

import numpy as np

from agreement.coefficients import signed_difference
from agreement.comparison.pairing import JUDGE, panel_of
from agreement.core import Bools, Floats, sum_by
from agreement.inference import UNBOUNDED, CaseSums, Sample, Statistic, ratio


def adjusted_bias(sample: Sample, inside: Bools) -> Statistic:
    """The judge's gap between the marked units and the rest, less its slope times the physicians' gap.

    A judge that squeezes the scale is lenient to every weak response, whoever wrote it. Regressing on one
    physician's score would understate the slope, since that score has its own error. So a second physician's is its
    instrument: the slope is cov(judge, physician) / cov(physician, other physician), within the two sides.
    """
    panel, judged = panel_of(sample), sample.keep(sample.rater == JUDGE)
    centre = float(sample.value.mean())
    spread = float(sample.value.std()) or 1.0
    judge, physician = ((side.unit_mean(side.value) - centre) / spread for side in (judged, panel))
    raters = panel.raters_per_unit
    own = sum_by(panel.cell, panel.weight * (panel.value - centre) / spread)[panel.cell]
    products = ((physician * raters) ** 2 - panel.per_unit(own**2)) / np.maximum(raters * (raters - 1), 1)

    sums = CaseSums(sample.n_cases)
    for side in (inside, ~inside):
        used, doubly = side & (raters > 0), side & (raters > 1)
        for chosen, values in [
            (used, [1.0, judge, physician]),
            (doubly, [1.0, judge, physician, judge * physician, products]),
        ]:
            for value in values:
                sums.add(sample.unit_case, chosen * np.asarray(value))
    in_points = spread * (
        float(sample.max_score[raters > 0].mean()) if sample.in_shares and sample.max_score is not None else 1
    )

    def evaluate(totals: Floats) -> Floats:
        n, of_judge, of_panel, m, j, p, jp, pp = totals.reshape(len(totals), 2, -1).transpose(2, 0, 1)
        m = np.maximum(m, 1e-9)
        slope = ratio((jp - j * p / m).sum(axis=1), (pp - p * p / m).sum(axis=1))
        left = ratio(of_judge - slope[:, None] * of_panel, n)
        return np.asarray(in_points * (left[:, 0] - left[:, 1]))

    sides = tuple(sample.keep_units(side) for side in (inside, ~inside))
    jump = max(signed_difference(side.against_the_rest(JUDGE)).jumps(0.0)[0] for side in sides)
    return Statistic(
        sample=sample,
        sums=sums.matrix(),
        evaluate=evaluate,
        bounds=UNBOUNDED,
        linked=False,
        jumps=lambda value: (jump, jump),
        why_undefined="This needs doubly graded items on which the physicians agree beyond chance.",
        sides=sides,
    )
