"""The scores that the model uses, and the scales of its priors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd

from agreement.core import (
    Bools,
    Floats,
    Ints,
    Notes,
    RatingsError,
    suggestion,
)
from agreement.matrix import (
    Scale,
)

Unit = Literal["points", "share of the maximum", "error rate"]
# A judge that scored a smaller share of the items is placed partly by extrapolation.
NEARLY_ALL = 0.9
# Up to this many distinct scores, each has cutpoints of its own.
MOST_FREE_LEVELS = 25
_GRADED_PRIORS = {
    "bias_sd": 0.5,
    "log_noise_sd": 0.4,
    "case_sd": 1.0,
    "stratum_sd": 1.0,
    "judge_by_stratum_sd": 0.5,
    "cluster_sd": 1.0,
    "physician_by_case_sd": 0.3,
    "judge_by_case_sd": 0.3,
    "physician_by_cluster_sd": 0.3,
    "judge_by_cluster_sd": 0.3,
}
_NOMINAL_PRIORS = {
    "skill_sd": 0.7,
    "rater_effect_sd": 0.7,
    "case_sd": 1.0,
    "physician_by_case_sd": 0.5,
    "judge_by_case_sd": 0.5,
    "cluster_sd": 1.0,
    "physician_by_cluster_sd": 0.5,
    "judge_by_cluster_sd": 0.5,
}


@dataclass(frozen=True, kw_only=True)
class Study:
    """Scores of items that a physician scored. Raters are numbered with the panel first."""

    # One entry a score.
    item: Ints
    rater: Ints
    score: Floats
    # One entry an item. `case` is all 0 where cases tell nothing that items do not.
    case: Ints
    cluster: Ints  # -1 for none
    pool: Ints
    group: Ints
    max_score: Floats | None
    weight: Floats  # scaled to add up to the effective number of items (Kish 1965)
    item_ids: pd.Index
    # One entry a physician.
    physician_pool: Ints

    panel: tuple[str, ...]
    judges: tuple[str, ...]
    groups: tuple[str, ...]
    scale: Scale
    judge_scales: Mapping[str, Scale]  # of the judges that are not on `scale`
    n_cases: int
    priors: Mapping[str, float]  # the scale of each SD's half-normal prior, by source
    fingerprints: dict[str, str]
    notes: Notes

    @property
    def n_items(self) -> int:
        return len(self.case)

    @property
    def raters(self) -> tuple[str, ...]:
        return self.panel + self.judges

    @property
    def is_nominal(self) -> bool:
        return not self.scale.has_order

    @property
    def has_clusters(self) -> bool:
        return bool(self.cluster.max() >= 0)

    @cached_property
    def by_judge(self) -> Bools:
        return self.rater >= len(self.panel)

    @cached_property
    def of_stage(self) -> Bools:
        """Mark the scores that a stage of the fit describes: the judge's if there is one, else the physicians'."""
        return np.asarray(self.by_judge == bool(self.judges))

    @cached_property
    def first_runs(self) -> Ints:
        """The position of each rater's first score of each item. Its other runs follow it."""
        return np.flatnonzero(np.diff(self.item * len(self.raters) + self.rater, prepend=-1))

    @cached_property
    def n_runs(self) -> Ints:
        """For each score, the number that its rater gave its item."""
        counts = np.diff(self.first_runs, append=len(self.score))
        return np.repeat(counts, counts)

    @property
    def on_own_scale(self) -> Bools:
        """Mark the scores of the judges that are not on the panel's scale."""
        return np.isin(self.raters, list(self.judge_scales))[self.rater]

    @property
    def unit(self) -> Unit:
        return (
            "error rate"
            if self.is_nominal
            else "points"
            if self.max_score is None
            else "share of the maximum"
        )

    @property
    def comparable_score(self) -> Floats:
        """The scores in the unit of the results: points, or shares where items have different maxima."""
        if self.max_score is None:
            return self.score
        return np.where(self.on_own_scale, self.score, self.score / self.max_score[self.item])

    def with_only(self, judge: str | None) -> "Study":
        """Return the panel with one judge, or with none."""
        keep = ~self.by_judge | np.array([name == judge for name in self.raters])[self.rater]
        return replace(
            self,
            item=self.item[keep],
            rater=np.minimum(self.rater[keep], len(self.panel)),
            score=self.score[keep],
            judges=() if judge is None else (judge,),
            judge_scales={name: scale for name, scale in self.judge_scales.items() if name == judge},
        )


def default_priors(scale: Scale) -> dict[str, float]:
    return _GRADED_PRIORS if scale.has_order else _NOMINAL_PRIORS


def prior_scales(rating_scale: Scale, given: Mapping[str, float]) -> dict[str, float]:
    defaults = default_priors(rating_scale)
    for name, scale in given.items():
        if name not in defaults:
            raise RatingsError(
                f"priors has {name!r}, which is no SD of this model", suggestion(name, list(defaults))
            )
        if not (isinstance(scale, Real) and 0 < float(scale) < np.inf):
            raise RatingsError(
                f"priors gives {name} the scale {scale!r}",
                f"Give a number above 0. The default is {defaults[name]}.",
            )
    return {name: float(given.get(name, scale)) for name, scale in defaults.items()}
