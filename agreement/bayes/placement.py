"""Where a judge stands among the physicians."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agreement.bayes.study import NEARLY_ALL, Unit
from agreement.core import Estimate, Floats, Note, Notes, Result, describe_interval, noun, rounded, warning
from agreement.inference import Interval

# A judge is said to lie beyond every physician only with a higher probability than this.
SURE = 0.95


@dataclass(frozen=True, kw_only=True)
class Standing:
    """A judge's bias among the observed physicians'. Unlike their predicted range, it needs no population.

    Attributes
    ----------
    n_physicians, n_lower : int
        Those whose bias is defined, and those whose estimate is below the judge's.
    lowest, highest : float
        Their lowest and highest estimates.
    chance_above_all, chance_below_all : float
        The posterior probabilities that the judge's bias is beyond every one of theirs.
    """

    n_physicians: int
    n_lower: int
    lowest: float
    highest: float
    chance_above_all: float
    chance_below_all: float

    @classmethod
    def of(cls, judge: Floats, physicians: Floats) -> "Standing":
        """Take draws of the judge's bias, and of the physicians' with a column for each."""
        physicians = physicians[:, ~np.isnan(physicians[0])]
        estimates = np.median(physicians, axis=0)
        return cls(
            n_physicians=len(estimates),
            n_lower=int((estimates < np.median(judge)).sum()),
            lowest=float(estimates.min()),
            highest=float(estimates.max()),
            chance_above_all=float(np.mean(judge > physicians.max(axis=1))),
            chance_below_all=float(np.mean(judge < physicians.min(axis=1))),
        )

    def __str__(self) -> str:
        if 0 < self.n_lower < self.n_physicians:
            return f"above that of {self.n_lower} of the {self.n_physicians} {noun.physicians} observed"
        side, chance = ("above", self.chance_above_all) if self.n_lower else ("below", self.chance_below_all)
        sure = "over 0.99" if chance > 0.99 else rounded(chance, 2)
        everyone = "both" if self.n_physicians == 2 else f"all {self.n_physicians}"
        side = side if chance > SURE else f"possibly {side}"
        return f"{side} that of {everyone} {noun.physicians} observed (probability {sure})"


@dataclass(frozen=True, kw_only=True, repr=False)
class Placement(Result):
    """A judge set against the population of physicians.

    Attributes
    ----------
    judge : str
    bias, noise : Estimate
        As in `RaterFit.bias` and `RaterFit.noise`.
    bias_towards : str or None
        Of two labels with no order, the one that a positive bias favours.
    percentile : Estimate
        For each draw, the population's CDF at the judge's bias, from 0 to 100.
    within : float
        The share of draws in which the percentile lies between 2.5 and 97.5.
    physician_range : tuple of float
        The 95% predictive interval of a new physician's bias.
    noise_ratio : Estimate
        The judge's noise over the mean of the physicians' noises.
    prior_dominated : bool
        Whether under five physicians are connected, so that their range is mostly the prior's.
    usable : bool
        False if the sampler did not converge.
    observed : Standing or None
        Where the judge's bias stands among those of the physicians who took part.
    share_outside : float or None
        The share of the judge's scores outside the range of `RaterFit.item_placement`, by the items' weights.
    held_out_share_outside : float or None
        The same for a physician's score, against the range from the item's other physicians.
    cautions : tuple of Note
        What a reader of this judge's estimates must know. They are part of `cite`.
    unit : str
    notes : tuple of Note
    """

    judge: str
    bias: Estimate
    noise: Estimate
    percentile: Estimate
    within: float
    physician_range: tuple[float, float]
    noise_ratio: Estimate
    prior_dominated: bool
    usable: bool
    unit: Unit
    notes: Notes
    bias_towards: str | None = None
    observed: Standing | None = None
    share_outside: float | None = None
    held_out_share_outside: float | None = None
    cautions: Notes = ()

    def cite(self, digits: int = 2) -> str:
        """Return the placement as a sentence for a manuscript."""
        if not self.usable:
            return f"The rater model did not converge, so its placement of {self.judge} is unusable."
        return " ".join([self._sentence(digits), *(note.text for note in self.cautions)])

    def _sentence(self, digits: int) -> str:
        ratio = f"{rounded(self.noise_ratio.value, digits)} times"
        ratio_interval = describe_interval(self.noise_ratio, digits)
        if self.unit == "error rate":
            return (
                f"{self.judge} gives a wrong label at a rate of {rounded(self.noise.value, digits)} "
                f"({describe_interval(self.noise, digits)}), "
                f"{ratio} the average {noun.physician}'s ({ratio_interval})."
            )
        unit = "points" if self.unit == "points" else "of the maximum"
        if math.isnan(self.bias.value):
            return (
                f"{self.judge}, once equated to the {noun.physicians}' scale, is {ratio} as noisy as the average "
                f"{noun.physician} ({ratio_interval})."
            )
        standing = "" if self.observed is None else f"its bias is {self.observed}; "
        caveat = " (prior-dominated)" if self.prior_dominated else ""
        low, high = (rounded(end, digits) for end in self.physician_range)
        bias, interval = rounded(self.bias.value, digits), describe_interval(self.bias, digits)
        if self.bias_towards is None:
            lead = (
                f"scores {rounded(abs(self.bias.value), digits)} {unit} "
                f"{'higher' if self.bias.value >= 0 else 'lower'} than the average {noun.physician} "
                f"(bias {bias}, {interval})"
            )
        else:
            lead = f"has a bias towards {self.bias_towards!r} of {bias} ({interval})"
        return (
            f"{self.judge} {lead}; "
            f"95% of {noun.physicians} are predicted to lie between {low} and {high}{caveat}; {standing}"
            f"it is {ratio} as noisy as the average {noun.physician} ({ratio_interval})."
        )

    def to_frame(self) -> pd.DataFrame:
        """Return the placement as a table of one row."""
        row: dict[str, object] = {}
        for name in ("bias", "noise", "percentile", "noise_ratio"):
            row |= Interval.of(getattr(self, name)).columns(name)
        row |= {
            "within": self.within,
            "physician_low": self.physician_range[0],
            "physician_high": self.physician_range[1],
            "prior_dominated": self.prior_dominated,
            "usable": self.usable,
        }
        return pd.DataFrame([row], index=pd.Index([self.judge], name="judge"))

    def _shown_table(self) -> None:
        return None


def placement_cautions(judge: str, n_scored: int, n_items: int, equated_slope: Floats | None) -> Notes:
    """Return a judge's cautions. One on its own scale has draws of the slope, whose sign equating drops."""
    cautions = []
    if n_scored < NEARLY_ALL * n_items:
        text = (
            f"{judge} scored {n_scored:,} of the {n_items:,} items, and is assumed to treat the others as it does "
            "those of the same quality."
        )
        cautions.append(Note("partial-judge", text))
    if equated_slope is not None and np.median(equated_slope) < 0:
        text = f"The scores of {judge} fall as the {noun.physicians}' rise, and its estimates are for them reversed."
        cautions.append(warning("reversed-judge", text, "Check that its scale is meant to run that way."))
    return tuple(cautions)
