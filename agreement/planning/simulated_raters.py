"""The simulated raters behind a study plan, and the exact moments of their scores."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import cycle
from typing import Any, Literal

import numpy as np
import scipy  # loads optimize only when a study is planned
from scipy.special import ndtr, softmax

from agreement.comparison import judge_sample
from agreement.core import Floats, RatingsError
from agreement.inference import Options, Sample
from agreement.matrix import Scale, SimulatedRater, parts_of, simulate_panel

OWN_VIEW_SD = 0.15
_MOST_NOISE = 14.0
# A finer scale is rounded to this many levels, which moves an agreement by under 0.001.
_MOST_LEVELS = 51
# A standard normal factor, on a grid. Even steps suit the steep curves of raters with little noise.
_FACTOR = np.linspace(-6, 6, 161)
_DENSITY = softmax(-(_FACTOR**2) / 2)

Layout = Literal["crossed", "nested"]
# Cases, items a case, physicians an item and, if there are any, clusters.
Design = tuple[int, ...]


@dataclass(frozen=True)
class World:
    """Everything about a simulated study except its size, in the terms of `simulate_panel`."""

    scale: Scale
    case_share: float = 0.3
    physician: SimulatedRater = field(default_factory=SimulatedRater)
    judge: SimulatedRater = field(default_factory=SimulatedRater)
    # Each physician's own bias. The largest sets the limit for the judge's.
    biases: tuple[float, ...] = (0.0,) * 5
    ceiling: float = 0.0
    rater_case_sd: float = OWN_VIEW_SD
    clusters: Layout | None = None
    cluster_share: float = 0.0
    rater_cluster_sd: float = 0.0
    # What a pilot showed: its number of clusters, and a fault that bars a pass, and that simulated raters lack.
    n_clusters: int = 0
    has_fault: bool = False

    def __post_init__(self) -> None:
        if not (self.scale.has_order and np.isfinite(self.scale.high - self.scale.low)):
            raise RatingsError(
                f"the planner simulates ordered scores between two ends, and the scale is {self.scale}",
                "Give both ends, or plan for one unordered label against the rest.",
            )

    @property
    def physicians(self) -> list[SimulatedRater]:
        return [replace(self.physician, bias=bias) for bias in self.biases]

    def sample(self, design: Design, rng: Any = 0) -> Sample:
        """Simulate a study, with the judge as rater 0."""
        pool = range(max(len(self.biases), design[2]))
        study = simulate_panel(
            n_cases=design[0],
            items_per_case=design[1],
            raters_per_item=design[2],
            scale=self.scale,
            physicians={f"P{index}": rater for index, rater in zip(pool, cycle(self.physicians))},
            judges={"judge": self.judge},
            case_share=self.case_share,
            rater_case_sd=self.rater_case_sd,
            ceiling=self.ceiling,
            n_clusters=design[3] if self.clusters else 0,
            clusters=self.clusters or "crossed",
            cluster_share=self.cluster_share,
            rater_cluster_sd=self.rater_cluster_sd,
            rng=rng,
        )
        return judge_sample(parts_of(study.ratings), ["judge"], None, Options())

    def _expected(self, share: float, own_sd: float = 0.0, power: int = 1) -> Floats:
        """Return each rater's mean score at each value of a factor: `share` of quality, and `own_sd` of own view."""
        scale, raters = self.scale, [self.judge, *self.physicians]
        bias, slope, noise = np.array([[rater.bias, rater.slope, rater.noise] for rater in raters]).T[
            ..., None
        ]
        is_coarse = 0 < len(scale.levels) <= _MOST_LEVELS
        values = np.sort(scale.values) if is_coarse else np.linspace(scale.low, scale.high, _MOST_LEVELS)
        cutpoints = np.interp((values[:-1] + values[1:]) / 2, [scale.low, scale.high], [-2.5, 2.5])
        loading = np.copysign(np.hypot(slope * share**0.5, own_sd), slope)
        rest = slope**2 + noise**2 + self.rater_case_sd**2 + self.rater_cluster_sd**2 - loading**2
        perceived = bias + self.ceiling + loading * _FACTOR
        above = ndtr((perceived[..., None] - cutpoints) / np.sqrt(np.maximum(rest, 1e-3))[..., None])
        return np.asarray(values[0] ** power + above @ np.diff(values**power))

    @cached_property
    def means(self) -> Floats:
        """Each rater's mean score, the judge's first."""
        return np.asarray(self._expected(0) @ _DENSITY)

    def covariance(self, share: float, own_sd: float | None = None) -> Floats:
        """Return the covariances of raters' scores of two items that share so much; with no `own_sd`, of one item."""
        shared = self._expected(share)
        products = (shared * _DENSITY) @ shared.T
        squares = self._expected(0, power=2) if own_sd is None else self._expected(share, own_sd) ** 2
        np.fill_diagonal(products, squares @ _DENSITY)
        return np.asarray(products - np.outer(self.means, self.means))

    @cached_property
    def disagreements(self) -> Floats:
        """The mean squared differences between physicians and with the judge: on one item, and then by chance."""
        covariance = self.covariance(1)
        chance = (
            covariance.diagonal()[:, None] + covariance.diagonal() + (self.means[:, None] - self.means) ** 2
        )
        pairs = ~np.eye(len(self.biases), dtype=bool)
        return np.array(
            [
                [table[1:, 1:][pairs].mean(), table[0, 1:].mean()]
                for table in (chance - 2 * covariance, chance)
            ]
        )

    def agreement(self) -> tuple[float, float]:
        """Return the true physician-physician and judge-physician QWK."""
        panel, judge = 1 - self.disagreements[0] / np.maximum(self.disagreements[1], 1e-12)
        return float(panel), float(judge)

    def difference(self) -> float:
        return self.agreement()[1] - self.agreement()[0]

    def with_agreement(self, who: str, target: float) -> "World":
        """Set the noise of the "physician" or the "judge" so that their agreement is the target."""

        def with_noise(noise: float) -> World:
            changed: dict[str, Any] = {who: replace(getattr(self, who), noise=noise)}
            return replace(self, has_fault=False, **changed)

        def reached(noise: float) -> float:
            return with_noise(noise).agreement()[who == "judge"]

        if not reached(_MOST_NOISE) < target < reached(0):
            raise RatingsError(
                f"a {who} agreement of {target} is out of reach under the other assumptions",
                f"Give a value from {max(reached(_MOST_NOISE), 0) + 0.01:.2f} to {reached(0) - 0.01:.2f}.",
            )
        return with_noise(
            scipy.optimize.brentq(lambda noise: reached(noise) - target, 0, _MOST_NOISE, xtol=1e-6)
        )
