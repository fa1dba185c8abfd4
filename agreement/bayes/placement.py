"""Where a judge stands among the physicians."""

import math
from dataclasses import dataclass

import pandas as pd

from agreement.bayes.study import Unit
from agreement.core import Estimate, Notes, Result, describe_interval, rounded
from agreement.inference import Interval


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
        For each draw, the population's CDF at the judge's bias, from 0 to 100. Higher is more lenient.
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

    def cite(self, digits: int = 2) -> str:
        """Return the placement as a sentence for a manuscript."""
        if not self.usable:
            return f"The rater model did not converge, so its placement of {self.judge} is unusable."
        ratio = f"{rounded(self.noise_ratio.value, digits)} times"
        ratio_interval = describe_interval(self.noise_ratio, digits)
        if math.isnan(self.bias.value):
            return (
                f"{self.judge} gives a wrong label at a rate of {rounded(self.noise.value, digits)} "
                f"({describe_interval(self.noise, digits)}), "
                f"{ratio} the average physician's ({ratio_interval})."
            )
        unit = "points" if self.unit == "points" else "of the maximum"
        caveat = " (prior-dominated)" if self.prior_dominated else ""
        low, high = (rounded(end, digits) for end in self.physician_range)
        bias, interval = rounded(self.bias.value, digits), describe_interval(self.bias, digits)
        if self.bias_towards is None:
            lead = (
                f"scores {rounded(abs(self.bias.value), digits)} {unit} "
                f"{'higher' if self.bias.value >= 0 else 'lower'} than the average physician "
                f"(bias {bias}, {interval})"
            )
        else:
            lead = f"has a bias towards {self.bias_towards!r} of {bias} ({interval})"
        return (
            f"{self.judge} {lead}; "
            f"95% of physicians are predicted to lie between {low} and {high}{caveat}; "
            f"it is {ratio} as noisy as the average physician ({ratio_interval})."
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

    def _heading(self) -> str:
        return self.cite()

    def _shown_table(self) -> None:
        return None
