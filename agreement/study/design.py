"""Counting who rated what."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from agreement.core import Ints, in_json
from agreement.inference import Sample, numbered
from agreement.matrix import Parts, Scale, cluster_codes, has_unnamed, panel_pools, standard_raters, subset


@dataclass(frozen=True, kw_only=True)
class RaterCounts:
    role: str
    n_items: int
    n_cases: int
    n_runs: int
    n_missing: int
    reasons: Mapping[str, int]
    mean: float


@dataclass(frozen=True, kw_only=True)
class Cluster:
    """The second unit of sampling. Clusters that each lie within one case add nothing to an interval."""

    name: str
    n_clusters: int
    n_items_outside: int
    layout: Literal["crossed with cases", "holding whole cases", "each within one case"]

    @property
    @in_json
    def in_intervals(self) -> bool:
        return self.n_clusters > 1 and self.layout != "each within one case"


@dataclass(frozen=True, kw_only=True)
class Design:
    """Who rated what. Where criteria are pooled, an item counts once for each of its criteria."""

    scale: Scale
    maxima_differ: bool
    n_items: int
    n_cases: int
    n_graded: int
    n_doubly_graded: int
    n_physicians: int
    raters: Mapping[str, RaterCounts]
    pools: tuple[tuple[str, ...], ...]
    cluster: Cluster | None
    # The reference that stands in where there is no panel.
    standard: str | None
    weight: str | None
    judge_scales: Mapping[str, Scale]
    # Some votes came with no rater's id, so `n_physicians` is only the fewest that there can have been.
    has_unnamed: bool = False

    @property
    @in_json
    def is_vote(self) -> bool:
        return self.scale.is_vote

    @property
    def has_one_physician(self) -> bool:
        return self.n_physicians == 1 and not self.has_unnamed

    @property
    @in_json
    def scale_kind(self) -> str:
        return self.scale.kind

    @property
    @in_json
    def higher(self) -> str | None:
        return self.scale.higher

    @property
    def can_generalize(self) -> bool:
        """Whether there are enough physicians to speak of new ones."""
        return self.n_physicians >= 3 and not self.has_unnamed

    @property
    def top_level(self) -> str:
        """The level that a positive bias favours."""
        return self.scale.labels[int(self.scale.values.argmax())]

    @property
    def direction(self) -> int:
        """1 if a high score was declared better, -1 if worse, and otherwise 0."""
        return self.scale.direction if self.higher else 0

    @property
    @in_json
    def labels(self) -> tuple[str, ...]:
        """The levels in the file's words, such as No and Yes where `levels` has 0 and 1."""
        return self.scale.labels

    @property
    @in_json
    def levels(self) -> tuple[str, ...]:
        return tuple(map(str, self.scale.levels))

    @property
    @in_json
    def is_yes_no(self) -> bool:
        """Whether a mean difference in points is also one in how often the higher of two scores is given."""
        return self.scale.is_binary and self.scale.high - self.scale.low == 1


def physicians_per_unit(parts: Parts) -> Ints:
    scored = (parts.roles == "panel")[parts.rating_rater] & ~np.isnan(parts.score)
    _, cells = numbered(
        parts.rating_unit[scored].astype(np.int64) * len(parts.raters) + parts.rating_rater[scored]
    )
    return np.bincount(cells // len(parts.raters), minlength=len(parts.unit_item))


def describe_design(parts: Parts, everyone: Sample) -> Design:
    scale, physicians = everyone.scale, physicians_per_unit(parts)
    raters = rater_counts(parts, scale.has_order)
    scored = ~np.isnan(parts.score)
    standards = (parts.raters[index] for index in standard_raters(parts) if parts.roles[index] == "reference")
    return Design(
        scale=scale,
        maxima_differ=everyone.in_shares,
        n_items=len(parts.unit_item),
        n_cases=len(np.unique(parts.unit_case)),
        n_graded=int((physicians >= 1).sum()),
        n_doubly_graded=int((physicians >= 2).sum()),
        n_physicians=sum(rater.role == "panel" and rater.n_items > 0 for rater in raters.values()),
        raters=raters,
        pools=tuple(panel_pools(subset(parts, scored))) if scored.any() else (),
        cluster=_cluster(parts),
        standard=next(standards, None),
        weight=parts.weight,
        judge_scales={name: own for name, own in parts.judge_scales.items() if own != scale},
        has_unnamed=has_unnamed(parts, parts.raters),
    )


def _cluster(parts: Parts) -> Cluster | None:
    if parts.cluster is None or not (inside := (codes := cluster_codes(parts)) >= 0).any():
        return None
    cells = np.unique([codes[inside], parts.unit_case[inside]], axis=1)
    n_clusters, n_cases = (len(np.unique(row)) for row in cells)
    return Cluster(
        name=parts.cluster,
        n_clusters=n_clusters,
        n_items_outside=int((~inside).sum()),
        layout="each within one case"
        if cells.shape[1] == n_clusters
        else "holding whole cases"
        if cells.shape[1] == n_cases
        else "crossed with cases",
    )


def rater_counts(parts: Parts, has_mean: bool) -> dict[str, RaterCounts]:
    rows_of: Any = pd.Series(parts.rating_rater).groupby(parts.rating_rater).indices
    counts = {}
    for rater in sorted(rows_of, key=lambda index: ("panel", "judge", "reference").index(parts.roles[index])):
        rows = rows_of[rater]
        missing = np.isnan(parts.score[rows])
        scored = rows[~missing]
        units = numbered(parts.rating_unit[scored])[1]
        reasons, times = np.unique(parts.rating_reason[rows[missing]], return_counts=True)
        counts[parts.raters[rater]] = RaterCounts(
            role=parts.roles[rater],
            n_items=len(units),
            n_cases=len(np.unique(parts.unit_case[units])),
            n_runs=len(np.unique(parts.rating_run[rows])),
            n_missing=int(missing.sum()),
            reasons=dict(zip(parts.reasons[reasons], times.tolist(), strict=True)),
            mean=float(parts.score[scored].mean()) if has_mean and len(scored) else math.nan,
        )
    return counts
