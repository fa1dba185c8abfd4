"""The equipercentile map from a judge's scores to the panel's."""

from dataclasses import dataclass

import numpy as np

from agreement.core import Bools, Floats, RatingsError, listed, noun
from agreement.inference import known_maxima, unit_weights
from agreement.matrix import (
    Parts,
    Scale,
    as_list,
    id_text,
    nearest_level,
    rater_indices,
    standard_raters,
    strata_names,
    tuned_units,
    unit_groups,
)

FEWEST_CASES = 3


@dataclass(frozen=True)
class Curve:
    """One task's or criterion's map: straight lines through (judge, panel) points, then the nearest level."""

    judge: Floats
    panel: Floats
    scale: Scale
    in_shares: bool
    # Where the judge's is not the panel's.
    judge_scale: Scale | None = None

    def __call__(self, scores: Floats, maxima: Floats) -> Floats:
        unit = maxima if self.in_shares else 1.0
        mapped: Floats = np.minimum(
            np.interp(scores if self.judge_scale else scores / unit, self.judge, self.panel) * unit, maxima
        )
        if not self.scale.levels:
            return np.clip(mapped, self.scale.low, self.scale.high)
        levels = np.sort(self.scale.values)
        highest = levels[np.searchsorted(levels, maxima, side="right") - 1]
        return np.asarray(np.minimum(nearest_level(self.scale, mapped), highest))


class Pairs:
    """A judge's and the panel's scores of one task or criterion, on the items that both scored."""

    def __init__(self, parts: Parts, judge: str, name: str, units: Bools) -> None:
        self.scale = parts.scales[parts.unit_criterion[units][0]]
        if not self.scale.has_order:
            raise RatingsError(
                f"the labels {self.scale} have no order to map along", "Declare an ordinal scale."
            )
        unit, n_units = parts.rating_unit, len(parts.unit_item)
        scored = ~np.isnan(parts.score) & units[unit]
        by_judge = parts.rating_rater == rater_indices(parts, [judge])[0]
        judged = scored & by_judge
        sides = judged, scored & ~by_judge & np.isin(parts.rating_rater, standard_raters(parts))
        counts = [np.bincount(unit[side], minlength=n_units) for side in sides]
        sampled = np.ones(n_units) if (weights := unit_weights(parts, units)) is None else weights
        both = (counts[0] > 0) & (counts[1] > 0) & (sampled > 0) & ~tuned_units(parts, judge)
        self.cases = np.unique(parts.unit_case[both])
        maxima, _ = known_maxima(parts, scored, self.scale)
        if maxima is not None and (blank := judged & np.isnan(maxima[unit])).any():
            items = listed(parts.items[parts.unit_item[unit[blank]]], 5)
            raise RatingsError(
                f"{items} have no maximum, and other items do", "Fill in max_score, or leave them out."
            )
        top = np.full(len(unit), np.inf) if maxima is None else maxima[unit]
        # The judge's ratings in the matrix, and their maxima.
        self.rows, self.maxima = np.flatnonzero(judged), top[judged]
        self._in_shares = maxima is not None and bool(np.ptp(self.maxima))
        self._judge_scale = parts.judge_scales.get(judge)
        is_share = self._in_shares & ~(by_judge & (self._judge_scale is not None))
        value = np.where(is_share, parts.score / top, parts.score)
        self._sides = []
        for side, count in zip(sides, counts, strict=True):
            rows = side & both[unit]
            values, code = np.unique(value[rows], return_inverse=True)
            self._sides.append(
                (values, code, sampled[unit[rows]] / count[unit[rows]], parts.unit_case[unit[rows]])
            )

        where = f" on {name}" if name else ""
        if len(self.cases) < FEWEST_CASES:
            raise RatingsError(
                f"{judge!r} and {noun.physicians} share {len(self.cases)} cases{where}, too few to fit and test a map",
                f"At least {FEWEST_CASES} are needed.",
            )
        for who, (values, *_) in zip((repr(judge), "the panel"), self._sides, strict=True):
            if len(values) < 2:
                raise RatingsError(
                    f"{who} gave a single score{where}, so there is nothing to map", "Grade more items."
                )

    def curve(self, training: Bools | None = None) -> Curve:
        """Send each judge score to the mean of the panel's scores at the same percentiles, in the marked cases."""
        (scores, judge), (levels, panel) = (
            (values, np.bincount(code, weight if training is None else weight * training[case], len(values)))
            for values, code, weight, case in self._sides
        )
        seen = judge > 0
        below = np.interp(
            np.r_[0, np.cumsum(judge[seen])], np.r_[0, np.cumsum(panel)], np.r_[0, np.cumsum(panel * levels)]
        )
        return Curve(
            scores[seen],
            np.maximum.accumulate(np.diff(below) / judge[seen]),
            self.scale,
            self._in_shares,
            self._judge_scale,
        )


def pairs_by_stratum(parts: Parts, judge: str) -> dict[str, Pairs]:
    """Pair the scores of each task and criterion that the judge scored, under its name."""
    scored = (parts.rating_rater == rater_indices(parts, [judge])[0]) & ~np.isnan(parts.score)
    if not scored.any():
        raise RatingsError(f"{judge!r} has no score to map", "Run the judge first.")
    names = strata_names(parts) or (("criterion",) if len(parts.criteria) else ())
    strata = unit_groups(parts, names) if names else [("", np.ones(len(parts.unit_item), dtype=bool))]
    named = {": ".join(map(id_text, as_list(key))): units for key, units in strata}
    judged = parts.rating_unit[scored]
    return {name: Pairs(parts, judge, name, units) for name, units in named.items() if units[judged].any()}
