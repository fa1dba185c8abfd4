"""A number with its interval and the account of how it was made."""

import math
from dataclasses import asdict, dataclass

import pandas as pd

from agreement.core.notes import Notes, with_code
from agreement.core.result import Result
from agreement.core.text import counted, listed, rounded


@dataclass(frozen=True, kw_only=True, repr=False)
class Estimate(Result):
    """A statistic with its interval.

    Attributes
    ----------
    name : str
        What was estimated, such as ``"QWK"``.
    value, low, high : float
        The estimate and its bounds, unrounded. NaN where undefined; `notes` then gives the reason.
    confidence_level : float
    method : str
        How the interval was made, with the seed if it drew random numbers.
    n_items, n_cases, n_raters : int
        What the estimate rests on.
    notes : tuple of Note
        Whatever was left out, assumed or undefined.
    standard_error : float
        On the statistic's own scale; NaN where the method has none.
    raters : tuple of str
        Whose scores were used.
    interval : str
        ``"CI"``, or ``"CrI"`` for a Bayesian credible interval.

    Examples
    --------
    >>> Estimate(name="QWK", value=0.68, low=0.59, high=0.75, confidence_level=0.95, method="jackknife",
    ...          n_items=481, n_cases=115, n_raters=5).cite()
    'QWK 0.68 (95% CI 0.59 to 0.75; 481 items in 115 cases)'
    """

    name: str
    value: float
    low: float
    high: float
    confidence_level: float
    method: str
    n_items: int
    n_cases: int
    n_raters: int
    notes: Notes = ()
    standard_error: float = math.nan
    raters: tuple[str, ...] = ()
    interval: str = "CI"

    def cite(self, digits: int = 2) -> str:
        """Return the estimate as a phrase for a manuscript."""
        if math.isnan(self.value):
            return f"{self.name} undefined" + (f" ({self.notes[0].rstrip('.')})" if self.notes else "")
        size = f"{counted(self.n_items, 'item')} in {counted(self.n_cases, 'case')}"
        if with_code(self.notes, "selection-weights"):
            size += "; weighted by the inverse of the observed grading rate"
        return f"{self.name} {rounded(self.value, digits)} ({describe_interval(self, digits)}; {size})"

    def to_frame(self) -> pd.DataFrame:
        """Return the estimate as a table of one row."""
        return pd.DataFrame(
            [asdict(self) | {"notes": " ".join(self.notes), "raters": ", ".join(self.raters)}]
        )

    def __float__(self) -> float:
        return float(self.value)

    def _heading(self) -> str:
        return self.cite()

    def _shown_table(self) -> None:
        return None

    def _details(self) -> list[str]:
        raters = [f"Raters: {listed(self.raters)}."] if self.raters else []
        return [f"Interval: {self.method}.", *raters, *self.notes]


def describe_interval(estimate: Estimate, digits: int = 2) -> str:
    """Return "95% CI 0.59 to 0.75", with more digits where the bounds would otherwise look equal."""
    if math.isnan(estimate.low) or math.isnan(estimate.high):
        return "no interval"
    while digits < 6 and rounded(estimate.low, digits) == rounded(estimate.high, digits):
        digits += 1
    bounds = f"{rounded(estimate.low, digits)} to {rounded(estimate.high, digits)}"
    return f"{100 * estimate.confidence_level:g}% {estimate.interval} {bounds}"
