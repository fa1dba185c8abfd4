"""Simulated panels whose truth is known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr

from agreement.core import Bools, Fault, Floats, Ints, Labels, Note, RatingsError, Rng, seed_from
from agreement.matrix.matrix import RaterMatrix
from agreement.matrix.parts import NO_REASON, Parts, labels, subset
from agreement.matrix.scale import Scale, nearest_level

# The whole scale spans this many standard deviations of item quality.
_SCALE_SPAN = 5.0
_QUADRATURE_LEVELS = 201


@dataclass(frozen=True)
class SimulatedRater:
    """One rater for `simulate_panel`. Bias and noise are in standard deviations of item quality.

    Attributes
    ----------
    bias : float
        Above 0 is lenient.
    noise : float
        The SD of the error that is the same in every run.
    slope : float
        Under 1 squeezes the scale; over 1 stretches it.
    shared_noise : float
        The SD of an error that all raters with shared noise make together.
    runs : int
        How often each item is scored.
    run_noise : float
        The SD of the error that is new in each run.
    failure_rate : float
        The share of scores that are missing as failed calls.
    """

    bias: float = 0.0
    noise: float = 0.5
    slope: float = 1.0
    shared_noise: float = 0.0
    runs: int = 1
    run_noise: float = 0.0
    failure_rate: float = 0.0


@dataclass(frozen=True, repr=False)
class Simulation:
    """A simulated study.

    Attributes
    ----------
    ratings : RaterMatrix
    physicians, judges : dict of SimulatedRater
        Pass them to `simulate_panel` again for new cases graded by the same raters.
    quality : ndarray
        Each item's latent quality, in the order of ``ratings.items``.
    """

    ratings: RaterMatrix
    physicians: dict[str, SimulatedRater]
    judges: dict[str, SimulatedRater]
    quality: Floats
    _rater_case_sd: float
    _ceiling: float

    @cached_property
    def truth(self) -> pd.DataFrame:
        """Each rater's true `bias` and `noise` in score points over these items, as the rater model has them."""
        raters = self.physicians | self.judges
        mean, variance = map(np.array, zip(*map(self._score_moments, raters.values()), strict=True))
        deviation = mean - mean[: len(self.physicians)].mean(axis=0)
        return pd.DataFrame(
            {"bias": deviation.mean(axis=1), "noise": np.sqrt(variance.mean(axis=1) + deviation.var(axis=1))},
            index=pd.Index(list(raters), name="rater"),
        )

    def _score_moments(self, rater: SimulatedRater) -> tuple[Floats, Floats]:
        scale = self.ratings.scale
        values = (
            np.sort(scale.values) if scale.levels else np.linspace(scale.low, scale.high, _QUADRATURE_LEVELS)
        )
        errors = np.linalg.norm([rater.noise, rater.shared_noise, rater.run_noise, self._rater_case_sd])
        spread = max(float(errors), 1e-12) * (scale.high - scale.low) / _SCALE_SPAN
        centre = _in_points(rater.slope * self.quality + rater.bias + self._ceiling, scale)
        above = ndtr((centre[:, None] - (values[:-1] + values[1:]) / 2) / spread)
        mean = values[0] + above @ np.diff(values)
        return mean, np.maximum(values[0] ** 2 + above @ np.diff(values**2) - mean**2, 0)

    def __repr__(self) -> str:
        return f"Simulation of a {self.ratings!r}"


def simulate_panel(
    *,
    n_cases: int = 40,
    items_per_case: int | Sequence[int] = 6,
    scale: Scale | str = "0..5",
    physicians: int | Mapping[str, SimulatedRater] = 5,
    judges: Mapping[str, SimulatedRater] | None = None,
    raters_per_item: int | None = 2,
    singly_graded: float = 0.0,
    assign: Literal["item", "case"] = "item",
    case_share: float = 0.3,
    rater_case_sd: float = 0.15,
    ceiling: float = 0.0,
    n_clusters: int = 0,
    clusters: Literal["crossed", "nested"] = "crossed",
    cluster_share: float = 0.2,
    rater_cluster_sd: float = 0.15,
    rng: Rng = None,
) -> Simulation:
    """Simulate a study in which physicians and judges score items nested in cases.

    Item quality ``q`` is standard normal. A rater perceives
    ``slope * q + bias + ceiling + rater-by-case effect + errors``, all normal. The range -2.5 to 2.5 is laid
    over the scale, and the score is the nearest that the scale allows: a graded-response model
    (Samejima 1969) with evenly spaced thresholds.

    Parameters
    ----------
    n_cases : int
    items_per_case : int or list of int
        A list gives each case's size, and is repeated to fill `n_cases`.
    scale : Scale or str
    physicians : int or dict of SimulatedRater
        A number draws that many, with biases of SD 0.2 and noises around 0.5.
    judges : dict of SimulatedRater, optional
        Judges score every item.
    raters_per_item : int or None
        How many physicians, drawn at random, score each item. None is all of them.
    singly_graded : float
        The share of items that only one physician scores.
    assign : {"item", "case"}
        Whether physicians are drawn anew for each item or for each case.
    case_share : float
        The share of the variance of quality that lies between cases.
    rater_case_sd : float
        The SD of each rater's own view of a case, judges included.
    ceiling : float
        Shifts all scores. 1.5 crowds them at the top; on a binary scale, -1.5 makes 1 rare.
    n_clusters : int
        A second unit of sampling, if above 0. It is the attribute ``cluster``.
    clusters : {"crossed", "nested"}
        Items go to the clusters in turn, as to the clinicians who wrote them; or whole cases do, as to sites.
    cluster_share, rater_cluster_sd : float
        As `case_share` and `rater_case_sd`, for clusters.
    rng : int or Generator, optional
        None is a fixed seed.

    Returns
    -------
    Simulation
        With ``ratings``, ``truth`` (each rater's bias and noise in score points), ``physicians`` and ``judges``.

    Examples
    --------
    >>> study = simulate_panel(judges={"lenient": SimulatedRater(bias=0.6)}, rng=1)
    >>> study.ratings.judges
    ('lenient',)
    >>> bool(study.truth.loc["lenient", "bias"] > 0.3)
    True
    """
    scale = Scale.parse(scale)
    seed = seed_from(rng)
    generator = np.random.default_rng(seed)
    panel = dict(physicians) if isinstance(physicians, Mapping) else _draw_physicians(physicians, generator)
    raters = panel | dict(judges or {})
    per_item = len(panel) if raters_per_item is None else raters_per_item
    _require(
        ("n_cases", n_cases, n_cases >= 1, "1 or more"),
        ("items_per_case", items_per_case, np.min(items_per_case) >= 1, "1 or more"),
        ("raters_per_item", per_item, 1 <= per_item <= len(panel), f"1 to {len(panel)}, the physicians"),
        ("singly_graded", singly_graded, 0 <= singly_graded <= 1, "0 to 1"),
        ("case_share", case_share, 0 <= case_share <= 1, "0 to 1"),
        ("n_clusters", n_clusters, n_clusters >= 0, "0 or more"),
        ("clusters", clusters, clusters in ("crossed", "nested"), '"crossed" or "nested"'),
        (
            "cluster_share",
            cluster_share,
            not n_clusters or 0 <= cluster_share <= 1 - case_share,
            "0 to 1 - case_share",
        ),
        ("assign", assign, assign in ("item", "case"), '"item" or "case"'),
        ("scale", scale, np.isfinite(scale.high - scale.low), "a scale with two ends"),
        ("judges", list(judges or {}), len(raters) == len(panel) + len(judges or {}), "names of their own"),
    )
    case = np.repeat(np.arange(n_cases), np.resize(items_per_case, n_cases))
    n_items = len(case)
    quality = np.sqrt(case_share) * generator.normal(size=n_cases)[case]
    quality += np.sqrt(max(1 - case_share - cluster_share * bool(n_clusters), 0)) * generator.normal(
        size=n_items
    )
    cluster = (np.arange(n_items) if clusters == "crossed" else case) % max(n_clusters, 1)
    if n_clusters:
        quality += np.sqrt(cluster_share) * generator.normal(size=n_clusters)[cluster]

    graders = _draw_graders(n_cases if assign == "case" else n_items, len(panel), per_item, generator)
    judge_columns = np.tile(np.arange(len(panel), len(raters)), (n_items, 1))
    graders = np.c_[graders[case] if assign == "case" else graders, judge_columns]
    graded = np.ones(graders.shape, dtype=bool)
    graded[generator.random(n_items) < singly_graded, 1:per_item] = False
    item, rater = np.nonzero(graded)[0], graders[graded]

    parameters = {
        name: np.array([vars(own)[name] for own in raters.values()]) for name in vars(SimulatedRater())
    }
    pairs, pair = np.unique(case[item] * len(raters) + rater, return_inverse=True)
    perceived = parameters["slope"][rater] * quality[item] + parameters["bias"][rater] + ceiling
    perceived += rater_case_sd * generator.normal(size=len(pairs))[pair]
    if n_clusters:
        perceived += rater_cluster_sd * generator.normal(size=(n_clusters, len(raters)))[cluster[item], rater]
    perceived += parameters["shared_noise"][rater] * generator.normal(size=n_items)[item]
    perceived += parameters["noise"][rater] * generator.normal(size=len(item))

    cell, run = np.nonzero(np.arange(parameters["runs"].max()) < parameters["runs"][rater, None])
    item, rater = item[cell], rater[cell]
    points = _in_points(
        perceived[cell] + parameters["run_noise"][rater] * generator.normal(size=len(cell)), scale
    )
    score = nearest_level(scale, points) if scale.levels else np.clip(points, scale.low, scale.high)
    failed: Bools = generator.random(len(cell)) < parameters["failure_rate"][rater]

    parts = Parts(
        rating_unit=item,
        rating_rater=rater,
        rating_run=run,
        rating_reason=np.where(failed, 0, NO_REASON),
        score=np.where(failed, np.nan, score),
        unit_item=np.arange(n_items),
        unit_criterion=np.zeros(n_items, dtype=np.intp),
        attributes={"cluster": _numbered("cluster", n_clusters)[cluster]} if n_clusters else {},
        cluster="cluster" if n_clusters else None,
        items=_numbered("item", n_items),
        item_case=case,
        raters=labels(raters),
        roles=labels("panel" if name in panel else "judge" for name in raters),
        cases=_numbered("case", n_cases),
        runs=labels(str(index + 1) for index in range(run.max() + 1) if run.any()),
        reasons=labels(["call failed"] if failed.any() else []),
        scales=(scale,),
        notes=(Note("simulated", f"These ratings are simulated (seed {seed})."),),
        source={"simulated": True},
    )
    ratings = RaterMatrix(subset(parts, np.ones(len(item), dtype=bool)))
    own_view = float(np.hypot(rater_case_sd, rater_cluster_sd * bool(n_clusters)))
    return Simulation(ratings, panel, dict(judges or {}), quality, own_view, ceiling)


@lru_cache(maxsize=6)
def _numbered(noun: str, count: int) -> Labels:
    """Naming the items takes longer than simulating them, and a planner simulates many studies of one size."""
    names = labels(f"{noun}-{index + 1}" for index in range(count))
    names.flags.writeable = False
    return names


def _require(*checks: tuple[str, object, object, str]) -> None:
    faults = [
        Fault(f"{name}={value!r} cannot be simulated", f"Give {fix}.")
        for name, value, ok, fix in checks
        if not ok
    ]
    if faults:
        raise RatingsError(faults)


def _in_points(perceived: Floats, scale: Scale) -> Floats:
    return (scale.low + scale.high) / 2 + perceived * (scale.high - scale.low) / _SCALE_SPAN


def _draw_physicians(count: int, generator: np.random.Generator) -> dict[str, SimulatedRater]:
    return {
        f"P{index + 1}": SimulatedRater(
            bias=generator.normal(0, 0.2), noise=0.5 * generator.lognormal(0, 0.15)
        )
        for index in range(count)
    }


def _draw_graders(rows: int, pool: int, each: int, generator: np.random.Generator) -> Ints:
    """Draw `each` distinct physicians for every row, without a rows x pool array."""
    chosen = np.empty((rows, each), dtype=np.intp)
    for slot in range(each):
        pick = generator.integers(pool - slot, size=rows)
        for taken in np.sort(chosen[:, :slot], axis=1).T:
            pick += pick >= taken
        chosen[:, slot] = pick
    return chosen
