"""Rates and the area under the ROC curve, as per-case sums. In every sample rater 0 is the judge."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agreement.coefficients import Ranking, codes_in_order, size_biased
from agreement.comparison.pairing import JUDGE, panel_of
from agreement.core import Bools, Floats, noun, sum_by
from agreement.inference import (
    ZERO,
    Sample,
    Statistic,
    independent_items,
    joined,
    ratio,
    ratio_of_sums,
)

RULES = ("majority", "any", "all")


@dataclass(frozen=True)
class Test:
    """The judge's calls and the standard's, by unit. A call is a share, where a rater has several runs."""

    sample: Sample
    rule: str
    cutoff: float
    judge_cutoff: float

    @cached_property
    def votes(self) -> Floats:
        """The share of the standard's raters who call each unit positive."""
        panel = panel_of(self.sample)
        return np.round(panel.unit_mean((panel.points >= self.cutoff).astype(float)), 9)

    @cached_property
    def truth(self) -> tuple[Bools, Bools]:
        """The positive and the negative units. A tied majority is neither."""
        used = self.sample.scored_by(JUDGE) & (self.sample.raters_per_unit > 1)
        if self.rule == "majority":
            return used & (self.votes > 0.5), used & (self.votes < 0.5)
        positive = self.votes > 0 if self.rule == "any" else self.votes == 1
        return used & positive, used & ~positive

    @cached_property
    def decided(self) -> Bools:
        return self.truth[0] | self.truth[1]

    @cached_property
    def flagged(self) -> Floats:
        sample = self.sample
        return sample.per_unit(((sample.rater == JUDGE) & (sample.points >= self.judge_cutoff)).astype(float))

    def call(self, positive: bool) -> Floats:
        return self.decided * (self.flagged if positive else 1 - self.flagged)

    def recall(self, positive: bool) -> Statistic:
        """Sensitivity, or specificity."""
        reason = f"The standard calls no item {'positive' if positive else 'negative'}."
        return rate(self.sample, self.truth[not positive] * 1.0, self.call(positive), reason, self.decided)

    def predictive_value(self, positive: bool) -> Statistic:
        reason = f"The judge calls no item {'positive' if positive else 'negative'}."
        return rate(self.sample, self.call(positive), self.truth[not positive] * 1.0, reason)

    def of_rates(
        self, formula: Callable[[Floats, Floats], Floats], top: float, why_undefined: str
    ) -> Statistic:
        """Any function of sensitivity and specificity, from 0 to `top`."""
        rates = self.recall(True), self.recall(False)
        sums, evaluate_each = joined(rates)

        def influence(value: float) -> tuple[float, float]:
            now = np.array([share.value for share in rates])
            steps = np.vstack(
                [np.diag([sign * share.own_influence[sign > 0] for share in rates]) for sign in (-1, 1)]
            )
            with np.errstate(all="ignore"):
                moves = formula(*np.clip(now + steps, 0, 1).T) - value
            moves = moves[np.isfinite(moves)]
            return -float(moves.min(initial=0)), float(moves.max(initial=0))

        lacking = [share.why_undefined for share in rates if np.isnan(share.value)]
        return Statistic(
            sample=self.sample.keep_units(self.decided),
            sums=sums,
            evaluate=lambda totals: formula(*evaluate_each(totals)),
            bounds=(0.0, top),
            influence=influence,
            why_undefined=lacking[0] if lacking else why_undefined,
            sides=tuple(share.sample for share in rates),
        )

    def auc(self) -> Statistic:
        """The chance that a positive item outscores a negative one, with DeLong's placements as its sums."""
        sample = self.sample.keep_units(self.decided)
        own = sample.rater == JUDGE
        unit = sample.unit[own]
        weights = [sample.weight[own] * (sample.mass * side)[unit] for side in self.truth]
        placements = [np.zeros(len(unit))] * 2
        if all(weight.any() for weight in weights):
            ranking = Ranking(np.zeros_like(unit), codes_in_order(sample.points[own]))
            placements = [
                (1 + sign * ranking.lead(other) / other.sum()) / 2
                for sign, other in zip((1, -1), weights[::-1], strict=True)
            ]
        terms = weights[0] * placements[0], weights[0], weights[1] * placements[1], weights[1]
        area = float(weights[0] @ placements[0]) / max(float(weights[0].sum()), ZERO)
        sides = tuple(sample.keep_units(side) for side in self.truth)

        def influence(value: float) -> tuple[float, float]:
            # One more item of either class, misplaced as far as the typical error, or placed as well as the best.
            found = []
            for side, weight, placement in zip(sides, weights, placements, strict=True):
                items = independent_items(side, sum_by(unit, sample.weight[own] * placement, sample.n_units))
                heavier = max(
                    size_biased(sample.mass) / size_biased(sample.mass * (side.raters_per_unit > 0)), 1
                )
                # The heavy items of an enriched sample hide errors larger than any that was seen.
                error = max(size_biased(1 - placement, weight) or 0.5, (value - 0.5) * (1 - 1 / heavier) / 2)
                found.append((error * heavier / items, (1 - value) / items))
            down, up = np.max(found, axis=0)
            return float(down), float(up)

        return Statistic(
            sample=sample,
            sums=np.column_stack([sum_by(sample.unit_case[unit], term, sample.n_cases) for term in terms]),
            evaluate=lambda totals: (
                ratio(totals[:, 0], totals[:, 1]) + ratio(totals[:, 2], totals[:, 3]) - area
            ),
            bounds=(0.0, 1.0),
            influence=influence,
            why_undefined="The standard must call some items positive and some negative.",
            sides=sides,
        )

    def held_out(self, positive: bool, of_judge: bool) -> Statistic:
        """Sensitivity or specificity against the majority of the others, with each physician left out in turn."""
        panel = panel_of(self.sample)
        raters = panel.raters_per_unit[panel.unit]
        own = panel.cell_mean(panel.points >= self.cutoff)
        rest = np.round((self.votes[panel.unit] * raters - own) / np.maximum(raters - 1, 1), 6)
        counts = (
            (raters >= 3)
            & self.sample.scored_by(JUDGE)[panel.unit]
            & (rest > 0.5 if positive else rest < 0.5)
        )
        says_positive = self.flagged[panel.unit] if of_judge else own
        among = panel.unit_mean(counts * 1.0)
        right = panel.unit_mean(counts * (says_positive if positive else 1 - says_positive)) / np.maximum(
            among, ZERO
        )
        return rate(self.sample, among, right, f"The other {noun.physicians}' majority never made that call.")


def rate(
    sample: Sample, among: Floats, hit: Floats, why_undefined: str, joiners: Bools | None = None
) -> Statistic:
    """The share of hits among some units.

    `joiners` are the units that might have been among them. With sampling weights, one more miss would weigh as
    those that are no hit do, which in an enriched sample is far more than any that was seen.
    """
    used = sample.keep_units(among > 0)

    def influence(value: float) -> tuple[float, float]:
        step = float(np.count_nonzero(among) / among.sum()) / independent_items(used, hit)
        if joiners is None:
            return value * step, (1 - value) * step
        seen = size_biased(sample.mass * (among > 0))
        down, up = (size_biased(sample.mass, joiners * side) / seen or 1.0 for side in (1 - hit, hit))
        return value * step * down, (1 - value) * step * up

    return replace(
        ratio_of_sums(used, among * hit, among),
        bounds=(0.0, 1.0),
        influence=influence,
        why_undefined=why_undefined,
    )
