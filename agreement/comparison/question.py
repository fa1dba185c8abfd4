"""What a judge is asked to match, and by how much it may fall short."""

import math
from dataclasses import dataclass, replace
from numbers import Real

from agreement.coefficients import Metric, Weights, find_metric
from agreement.core import RatingsError
from agreement.inference import Sample

# The threshold of automated essay scoring (Williamson, Xi and Breyer 2012).
DEFAULT_MARGIN = 0.10


@dataclass(frozen=True)
class Question:
    """What to compare judges on."""

    metric: str | None = None
    margin: float | None = None
    weights: Weights = None
    level: str | None = None
    tolerance: float | str | None = None
    target: float | None = None

    def __post_init__(self) -> None:
        margin: object = self.margin
        if margin is not None and not (isinstance(margin, Real) and 0 <= float(margin) < math.inf):
            raise RatingsError(
                f"margin={margin!r} is not usable", "Give how far below the panel is too far: 0.1."
            )

    def metric_for(self, sample: Sample) -> Metric:
        """With no metric named, a judge on a scale of its own gets Spearman's correlation."""
        name = self.metric or ("spearman" if sample.own_scales else None)
        metric = find_metric(
            name, sample.scale, weights=self.weights, level=self.level, tolerance=self.tolerance
        )
        if not metric.ignores_bias:
            sample.require_one_scale()
        target: object = self.target
        if target is not None and not (
            isinstance(target, Real) and 0 <= float(target) < (1 if metric.higher_is_better else math.inf)
        ):
            raise RatingsError(
                f"target={target!r} does not suit {metric.label}",
                "Give a value that it can reach, such as 0.7.",
            )
        return metric

    def at_planned_margin(self, planned: float | None) -> "Question":
        """Take the margin that a sample's key recorded, which is None for the default."""
        if self.margin is None:
            return replace(self, margin=planned)
        if self.margin != (recorded := DEFAULT_MARGIN if planned is None else planned):
            raise RatingsError(
                f"margin={self.margin!r} differs from the plan in the sample's key: {recorded:g}",
                "Leave it out: a plan cannot change once grading has begun.",
            )
        return self

    def margin_for(self, metric: Metric, needed: bool = True) -> float:
        if self.margin is None and not metric.kappa_like:
            if not needed:
                return math.nan
            raise RatingsError(
                f"{metric.label} has no default margin, because {DEFAULT_MARGIN} is in kappa's units",
                "Pass margin=, the largest shortfall that you would accept.",
            )
        if self.margin is not None and self.margin >= 1 and metric.higher_is_better:
            raise RatingsError(
                f"margin={self.margin!r} would pass any judge", "For ten points in a hundred, give 0.1."
            )
        return DEFAULT_MARGIN if self.margin is None else float(self.margin)
