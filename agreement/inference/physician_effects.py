"""Groups' means at equal physicians, for studies in which the physician depends on the group.

The model is ``score = group + physician + slope * judge + case + item + error``, with random case and item effects. It
is fitted by generalized least squares, as ordinary least squares on partly centred data (Fuller and Battese 1973).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from agreement.core import Bools, Floats, Ints, Note, Notes, listed, noun, sum_by, warning
from agreement.inference.assignment import assignment_p_value, linked_groups
from agreement.inference.means import Mean, contrast, group_means, with_added_shifts
from agreement.inference.sample import Sample, indicators, numbered
from agreement.inference.sums import ZERO
from agreement.matrix import has_unnamed, id_text

_ALPHA = 0.05
# The error keeps this share of the variance, so that the model stays identified where raters agree perfectly.
_LEAST_ERROR = 0.02
# A physician seen in one case has no effect without that case. This keeps that deletion solvable.
_RIDGE = 1e-7


class PhysicianEffects:
    """Each physician's effect on the score, and the means that are left without them.

    `panel` and `judge` are parts of `whole`. The judge's score, if given, is a covariate: it stands for the quality of
    the items that each physician happened to get.
    """

    def __init__(
        self, whole: Sample, panel: Sample, groups: Mapping[Any, Bools], judge: Sample | None = None
    ) -> None:
        self.whole, self.panel, self._judge = whole, panel, judge
        self._keys = list(groups)
        self._unit_group = np.argmax(list(groups.values()), axis=0)
        self._group = self._unit_group[panel.unit]
        self._deletions: dict[bytes, sparse.csr_array] = {}

    @classmethod
    def if_needed(
        cls, whole: Sample, panel: Sample, groups: Mapping[Any, Bools]
    ) -> "PhysicianEffects | None":
        """Return None if the physicians are unknown, or may have been assigned to the groups at random."""
        if (
            not len(panel.unit)
            or panel.unknown
            or has_unnamed(panel.parts, panel.raters[panel.active_raters])
        ):
            return None
        effects = cls(whole, panel, groups)
        return effects if assignment_p_value(panel, effects._group) < _ALPHA else None

    @cached_property
    def _linked(self) -> Ints:
        size = len(self._keys)
        return linked_groups(self._group, size + self.panel.rater, self.panel.case, size)

    def can_compare(self, keys: Sequence[Any]) -> bool:
        """Whether physicians connect all of these groups that they graded."""
        graded = np.intersect1d([self._keys.index(key) for key in keys], self._group)
        return len(np.unique(self._linked[graded])) < 2

    @property
    def adjusts(self) -> bool:
        """Whether any two groups are connected. Otherwise each keeps its plain mean."""
        linked = self._linked[np.unique(self._group)]
        return len(np.unique(linked)) < len(linked)

    @cached_property
    def _shares(self) -> Floats:
        """For each set of linked groups, the share of its grading that each physician did."""
        shape = int(self._linked.max()) + 1, len(self.panel.raters)
        cell = self._linked[self._group] * shape[1] + self.panel.rater
        table = sum_by(cell, self.panel.share, shape[0] * shape[1]).reshape(shape)
        return np.asarray(table / np.maximum(table.sum(axis=1, keepdims=True), ZERO))

    @cached_property
    def _fit(self) -> "_Regression":
        panel = self.panel
        columns = [indicators(panel.rater, len(panel.raters)), indicators(self._group, len(self._keys))]
        if (judge := self._judge) is not None:
            score, known = judge.unit_mean(judge.value)[panel.unit], judge.raters_per_unit[panel.unit] > 0
            if known.any() and np.ptp(score[known]):
                standard = known * (score - score[known].mean()) / score[known].std()
                columns.append(sparse.csr_array(np.column_stack([standard, ~known])))
        return _Regression(panel, sparse.csr_array(sparse.hstack(columns, format="csr")))

    @cached_property
    def _offset(self) -> Floats:
        """For each rating, its physician's effect less that of the average physician."""
        effects = self._fit.coefficients[: len(self.panel.raters)]
        return np.asarray(effects[self.panel.rater] - (self._shares @ effects)[self._linked[self._group]])

    @cached_property
    def adjusted(self) -> Sample:
        """The physicians' scores without their effects."""
        return replace(
            self.panel, points=self.panel.points - self.panel.unit_points[self.panel.unit] * self._offset
        )

    def means(self, groups: Sequence[Bools], helper: Sample | None = None) -> list[Mean]:
        """As `group_means`, with deletions that estimate the effects again. Each mask lies within one group."""
        means = group_means(self.whole, self.adjusted, groups, helper)
        return [self._with_refits(mean, units) for mean, units in zip(means, groups, strict=True)]

    def added_half_width(self, sides: Sequence[Bools], level: float) -> float:
        """Return what estimating the effects adds, in quadrature, to the half-width of two groups' difference."""
        wide, narrow = (
            contrast(means, [1, -1], level)
            for means in (self.means(sides), group_means(self.whole, self.adjusted, sides))
        )
        return float(np.sqrt(max((wide.high - wide.low) ** 2 - (narrow.high - narrow.low) ** 2, 0)) / 2)

    def _with_refits(self, mean: Mean, units: Bools) -> Mean:
        panel, fit, inside = self.panel, self._fit, units[self.panel.unit]
        if not inside.any():
            return mean
        linked, mass = self._linked[self._group[inside][0]], panel.share[inside].sum()
        imbalance = sum_by(panel.rater, panel.share * inside, len(panel.raters)) / mass - self._shares[linked]
        direction = fit.inverse[:, : len(imbalance)] @ imbalance
        mean = with_added_shifts(mean, self.whole, panel, partial(self._shifts, direction, linked))
        # The few cases that link groups can carry most of the variance, which lowers the degrees of freedom.
        leverage = sum_by(panel.case, (fit.design @ direction) ** 2, panel.n_cases)
        return replace(mean, mass=mean.mass + mass**2 * fit.error_share * leverage)

    def _shifts(self, direction: Floats, linked: int, sample: Sample) -> Floats:
        """How far each deletion moves a mean, through the effects and through the physicians' shares."""
        case = sample.unit_case[self.panel.unit]
        if (key := case.tobytes()) not in self._deletions:
            self._deletions[key] = self._fit.deletions(case, sample.n_cases)
        share = self.panel.share * (self._linked[self._group] == linked)
        rest = np.maximum(share.sum() - sum_by(case, share, sample.n_cases), 1e-6)
        average = -sum_by(case, share * self._offset, sample.n_cases) / rest
        return np.asarray(self._deletions[key] @ direction + average)

    def notes(self, by: str) -> Notes:
        """Say which groups cannot be compared, and that the others are adjusted."""
        notes = []
        graded = np.unique(self._group)
        sets = [
            listed((id_text(self._keys[index]) for index in graded[self._linked[graded] == linked]), 4)
            for linked in dict.fromkeys(self._linked[graded])
        ]
        if len(sets) > 1:
            text = (
                f"{by} is confounded with the {noun.physician}. No {noun.physician} connects these on more than one "
                f"case: {'; '.join(sets[:6])}{'; and others' if len(sets) > 6 else ''}. Each has the mean of its own "
                f"{noun.physicians}, so there is no difference between them, and no rank."
            )
            advice = f"Have the same {noun.physicians} grade some responses of each {by}, on a dozen cases or more."
            notes.append(warning("confounded", text, advice))
        text = (
            f"Which {noun.physician} graded depends on {by}, so scores are adjusted for the {noun.physician} by "
            f"regression. That assumes that {noun.a_physician}'s effect is the same for each {by}, and that no "
            f"{noun.physician} got the better responses of one."
        )
        return (*notes, Note("physician-adjusted", text)) if self.adjusts else tuple(notes)


class _Regression:
    """The generalized least-squares fit of a panel's scores. `design` and `residuals` are the transformed ones."""

    def __init__(self, panel: Sample, design: sparse.csr_array) -> None:
        score = panel.value - panel.value.mean()
        root = np.sqrt(panel.weight * panel.mass[panel.unit])
        self._solve(_scaled(root, design), root * score)
        self.error_share, item, case = _variance_shares(panel, score - design @ self.coefficients)

        raters = np.maximum(panel.raters_per_unit, 1)
        of_item = 1 / (1 + raters * item / self.error_share)
        precision = panel.raters_per_unit * of_item
        of_case = 1 / (1 + sum_by(panel.unit_case, precision, panel.n_cases) * case / self.error_share)
        items, cases = indicators(panel.unit, panel.n_units), indicators(panel.case, panel.n_cases)
        in_item = panel.weight / raters[panel.unit]
        in_case = in_item * (precision * panel.mass)[panel.unit]
        in_case /= sum_by(panel.case, in_case)[panel.case]
        kept = np.sqrt(of_item)[panel.unit]

        def centred(columns: sparse.csr_array) -> sparse.csr_array:
            item_means, case_means = (
                levels @ (levels.T @ _scaled(weight, columns))
                for levels, weight in [(items, in_item), (cases, in_case)]
            )
            taken = _scaled(1 - kept, item_means) + _scaled(
                kept * (1 - np.sqrt(of_case))[panel.case], case_means
            )
            return _scaled(root, columns - taken)

        self._solve(centred(design), centred(sparse.csr_array(score[:, None])).toarray()[:, 0])

    def _solve(self, design: sparse.csr_array, score: Floats) -> None:
        self.design = design
        self.inverse: Floats = np.linalg.pinv((design.T @ design).toarray(), 1e-11, hermitian=True)
        self.coefficients: Floats = self.inverse @ (design.T @ score)
        self.residuals: Floats = score - design @ self.coefficients

    def deletions(self, case: Ints, n_cases: int) -> sparse.csr_array:
        """Return a row d for each case, such that deleting it moves the coefficients by ``-inverse @ d``.

        This is Woodbury's identity on the columns that each case touches, for all cases in one block-diagonal system.
        """
        entries, width = self.design.tocoo(), self.design.shape[1]
        slot, keys = numbered(case[entries.row].astype(np.int64) * width + entries.col)
        owner, column = np.divmod(keys, width)
        apart = sparse.csr_array((entries.data, (entries.row, slot)), (len(case), len(keys)))
        member = indicators(owner, n_cases)
        blocks = (member @ member.T).tocoo()
        blocks.data = self.inverse[column[blocks.row], column[blocks.col]]
        system = sparse.csc_matrix((1 + _RIDGE) * sparse.eye_array(len(keys)) - (apart.T @ apart) @ blocks)
        solved = spsolve(system, apart.T @ self.residuals)
        return sparse.csr_array((solved, (owner, column)), (n_cases, width))


def _variance_shares(panel: Sample, residuals: Floats) -> tuple[float, float, float]:
    """Return the shares of the error, items and cases, from the covariances of residuals within items and cases."""

    def covariance(inner: Ints, outer: Ints) -> float | None:
        products, pairs = (
            float((sum_by(outer, values) ** 2).sum() - (sum_by(inner, values) ** 2).sum())
            for values in (panel.weight * residuals, panel.weight)
        )
        return products / pairs if pairs > 0.5 else None

    total = float(np.average(residuals**2, weights=panel.weight)) or 1.0
    case = float(np.clip((covariance(panel.unit, panel.case) or 0.0) / total, 0, 1 - _LEAST_ERROR))
    shared = float(np.clip((covariance(panel.cell, panel.unit) or 0.0) / total, case, 1 - _LEAST_ERROR))
    return 1 - shared, shared - case, case


def _scaled(factors: Floats, rows: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(factors) @ rows)
