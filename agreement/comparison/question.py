"""What a judge is asked to match, and by how much it may fall short."""

import math
from dataclasses import dataclass
from numbers import Real

from agreement.coefficients import Level, Metric, Weights, find_metric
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
    level: Level | None = None
    tolerance: float | str | None = None

    def __post_init__(self) -> None:
        margin: object = self.margin
        if margin is not None and not (isinstance(margin, Real) and 0 <= float(margin) < math.inf):
            raise RatingsError(
                f"margin={margin!r} is not usable", "Give how far below the panel is too far: 0.1."
            )

    def metric_for(self, sample: Sample) -> Metric:
        return find_metric(
            self.metric, sample.scale, weights=self.weights, level=self.level, tolerance=self.tolerance
        )

    def margin_for(self, metric: Metric) -> float:
        if self.margin is None and not metric.kappa_like:
            raise RatingsError(
                f"{metric.label} has no default margin, because {DEFAULT_MARGIN} is in kappa's units",
                "Pass margin=, the largest shortfall that you would accept.",
            )
        if self.margin is not None and self.margin >= 1 and metric.higher_is_better:
            raise RatingsError(
                f"margin={self.margin!r} would pass any judge", "For ten points in a hundred, give 0.1."
            )
        return DEFAULT_MARGIN if self.margin is None else float(self.margin)
