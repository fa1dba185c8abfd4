"""The simulated raters behind a study plan, tuned to a pilot or to stated agreement."""

from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import cycle
from typing import Any, Literal

import numpy as np
import scipy  # loads optimize only when a study is planned

from agreement.coefficients import find_metric
from agreement.comparison import (
    JUDGE,
    gap_statistic,
    judge_sample,
    panel_of,
    panel_statistic,
    physician_effects,
    with_physicians,
)
from agreement.core import Bools, Floats, Ints, Note, Notes, RatingsError
from agreement.inference import Options, Sample
from agreement.matrix import RaterMatrix, Scale, SimulatedRater, parts_of, require_scores, simulate_panel

# Large enough that its own sampling error is small beside any margin.
_LARGE_STUDY = (15_000, 4, 2)
_LARGE_STUDIES = 10
_FITTING_STUDY = (6_000, 4, 2)
_MOST_ERROR = 0.995
_CASES_A_CLUSTER = 4
_OWN_VIEW_SD = 0.15
_BIAS_STEP = 0.25

Layout = Literal["crossed", "nested"]
# Cases, items a case, physicians an item and, if there are any, clusters.
Design = tuple[int, ...]


@dataclass(frozen=True)
class Clustering:
    """A second unit of sampling, as `simulate_panel` takes it. `count` is how many a pilot had."""

    layout: Layout
    share: float
    rater_sd: float = _OWN_VIEW_SD
    count: int | None = None

    def keywords(self, design: Design) -> dict[str, Any]:
        """A design with no number of clusters stands for the population, and gets very many."""
        return {
            "n_clusters": design[3] if len(design) > 3 else design[0] // _CASES_A_CLUSTER + 1,
            "clusters": self.layout,
            "cluster_share": self.share,
            "rater_cluster_sd": self.rater_sd,
        }

    def fills(self, design: Design) -> bool:
        """Whether every cluster gets an item."""
        return design[3] <= design[0] * (design[1] if self.layout == "crossed" else 1)


@dataclass(frozen=True)
class World:
    """Everything about a simulated study except its size."""

    scale: Scale
    pool: int
    physician: SimulatedRater
    judge: SimulatedRater
    case_share: float
    rater_case_sd: float
    ceiling: float = 0.0
    clustering: Clustering | None = None
    # Each physician's own bias. The largest sets the limit for the judge's.
    biases: tuple[float, ...] = (0.0,)
    # The judge's true agreement less the physicians', if it is known.
    known_difference: float | None = None

    def sample(self, design: Design, rng: Any = 0) -> Sample:
        """Simulate a study, with the judge as rater 0."""
        study = simulate_panel(
            n_cases=design[0],
            items_per_case=design[1],
            raters_per_item=design[2],
            scale=self.scale,
            physicians={
                f"P{index}": replace(self.physician, bias=bias)
                for index, bias in zip(range(max(self.pool, design[2])), cycle(self.biases))
            },
            judges={"judge": self.judge},
            case_share=self.case_share,
            rater_case_sd=self.rater_case_sd,
            ceiling=self.ceiling,
            rng=rng,
            **(self.clustering.keywords(design) if self.clustering else {}),
        )
        return judge_sample(parts_of(study.ratings), ["judge"], None, Options())

    def agreement(self, seed: int = 0) -> tuple[float, float]:
        """Return the true physician-physician and judge-physician agreement."""
        sample, metric = self.sample(_LARGE_STUDY, seed), find_metric(None, self.scale)
        return panel_statistic(metric, sample).value, metric.against_singles(sample).value

    def difference(self) -> float:
        """Near the margin, 0.005 of difference is 5 points of power, so this takes many more items."""
        if self.known_difference is not None:
            return self.known_difference
        panel, judge = np.mean([self.agreement(seed) for seed in range(_LARGE_STUDIES)], axis=0)
        return float(judge - panel)

    def with_agreement(self, who: str, target: float) -> "World":
        """Set the noise of the "physician" or the "judge" so that their agreement is the target."""

        metric = find_metric(None, self.scale)
        statistic = metric.against_singles if who == "judge" else partial(panel_statistic, metric)

        def with_error_share(share: float) -> World:
            changed: dict[str, Any] = {who: replace(getattr(self, who), noise=(share / (1 - share)) ** 0.5)}
            return replace(self, known_difference=None, **changed)

        @cache
        def excess(share: float) -> float:  # nearly a straight line, so few steps are needed
            return statistic(with_error_share(share).sample(_LARGE_STUDY)).value - target

        if not excess(_MOST_ERROR) < 0 < excess(0.0):
            least, most = max(target + excess(_MOST_ERROR), 0) + 0.01, target + excess(0.0) - 0.01
            raise RatingsError(
                f"a {who} agreement of {target} is out of reach under the other assumptions",
                f"Give a value from {least:.2f} to {most:.2f}.",
            )
        world = with_error_share(scipy.optimize.brentq(excess, 0.0, _MOST_ERROR, xtol=1e-3))
        return world.with_difference(target - world.agreement()[0]) if who == "judge" else world

    def with_difference(self, target: float) -> "World":
        """Trim the judge's noise by one Newton step."""

        def with_more_variance(more: float) -> World:
            noise = max(self.judge.noise**2 + more, 0) ** 0.5
            return replace(self, judge=replace(self.judge, noise=noise))

        step = 0.1 * (self.judge.noise**2 + self.judge.slope**2) + 1e-3
        slope = (with_more_variance(step).agreement()[1] - self.agreement()[1]) / step
        before = self.difference()
        more = (
            float(np.clip((target - before) / slope, max(-step, -(self.judge.noise**2)), step))
            if slope < 0
            else 0.0
        )
        return replace(with_more_variance(more), known_difference=before + slope * more)


def stated_world(scale: Scale, case_share: float, clustering: Clustering | None = None) -> World:
    """Start from five physicians, scores centred on the scale, and slight rater-by-case effects."""
    _require_order(scale)
    return World(
        scale, 5, SimulatedRater(), SimulatedRater(), case_share, _OWN_VIEW_SD, clustering=clustering
    )


def pilot_world(pilot: RaterMatrix, judge: str) -> tuple[World, Notes]:
    """Find the simulated raters whose scores have the pilot's means, variances and covariances, with its weights."""
    parts = require_scores(parts_of(pilot), "planning from a pilot")
    sample = with_physicians(judge_sample(parts, [judge], None, Options()), 2)
    if np.count_nonzero(sample.case_sizes) < 2 or not np.ptp(panel_of(sample).value):
        raise RatingsError(
            f"the pilot lacks doubly graded items, of two or more cases and unequal scores, that {judge!r} scored",
            "Grade more of it, or plan from panel_agreement= without a pilot.",
        )
    _require_order(sample.scale)
    scale = (
        sample.scale
        if np.isfinite(sample.scale.high - sample.scale.low)
        else Scale.interval(sample.value.min(), sample.value.max())
    )
    scale = Scale.interval(0, 1) if sample.in_shares else scale
    target, pool = _moments(sample), len(sample.active_raters) - 1
    spread, clustering = np.sqrt(target[2]), _clustering_of(sample)
    units = np.array([spread] * 2 + [spread**2] * (len(target) - 2))
    # The last two of each are the clusters'. Differences between judge and panel decide the verdict, so weigh more.
    start = np.array([0.0, 0.0, 1.0, 0.5, 1.0, 0.5, 0.3, 0.15, 0.2, 0.15])[: len(target)]
    weights = np.array([1, 1, 1, 3, 1, 3, 1, 5, 1, 5])[: len(target)]
    unknown = np.isnan(target)  # with one item a case, nothing shows what cases share

    def world(values: Floats, biases: tuple[float, ...]) -> World:
        ceiling, bias, slope, noise, judge_slope, judge_noise, case_share, rater_case_sd = map(
            float, values[:8]
        )
        case_share = min(max(case_share, 0), 1)
        clusters = clustering and replace(
            clustering, share=float(np.clip(values[8], 0, 1 - case_share)), rater_sd=float(abs(values[9]))
        )
        physician = SimulatedRater(0.0, abs(noise), slope)
        judged = SimulatedRater(bias, abs(judge_noise), judge_slope)
        return World(
            scale, pool, physician, judged, case_share, abs(rater_case_sd), ceiling, clusters, biases
        )

    def fitted(first_guess: Floats, biases: tuple[float, ...], steps: int) -> Floats:
        def misfit(shifted: Floats) -> Floats:
            moments = _moments(world(shifted - 3, biases).sample(_FITTING_STUDY))
            gaps = np.where(unknown, 0, moments - target) / units
            # The last term settles what a short scale leaves open.
            return np.concatenate([gaps * weights, 0.01 * (shifted - 3 - start)])

        # Shifted away from 0, so that relative steps are large enough to move discrete scores.
        fit = scipy.optimize.least_squares(
            misfit, first_guess + 3, diff_step=[0.015] * len(start), max_nfev=steps, xtol=1e-3, ftol=1e-2
        )
        return np.asarray(fit.x - 3)

    # A rough fit tells how many score points a unit of bias is worth.
    rough, panel = fitted(start, (0.0,), 4), panel_of(sample)
    low, high = (
        _moments(world(rough, (bias,)).sample(_FITTING_STUDY))[0] for bias in (-_BIAS_STEP, _BIAS_STEP)
    )
    points_per_unit = max(high - low, 1e-3 * spread) / (2 * _BIAS_STEP)
    biases = tuple(map(float, physician_effects(panel, panel.value)[panel.active_raters] / points_per_unit))
    gap = gap_statistic(find_metric(None, sample.scale), sample).value
    notes = []
    if not np.allclose(sample.mass[sample.unit], 1):
        text = (
            "The pilot is weighted to its population. The planned study draws its items from that at random."
        )
        notes.append(Note("weighted", text))
    if unknown[6]:
        text = "No case of the pilot has two doubly graded items, so the share between cases is assumed."
        notes.append(Note("assumed-case-share", text))
    return world(fitted(rough, biases, 12), biases).with_difference(gap), tuple(notes)


def _clustering_of(sample: Sample) -> Clustering | None:
    """The pilot's clusters, if they can be told from its cases. Their variances are still to be fitted."""
    if sample.n_clusters < 2:
        return None
    inside = (sample.raters_per_unit > 0) & (np.asarray(sample.unit_cluster) >= 0)
    n_cells, n_cases = (len(np.unique(by.unit_case[inside])) for by in (sample.by_case_in_cluster, sample))
    return Clustering("nested" if n_cells == n_cases else "crossed", 0.0, count=sample.n_clusters)


def _products(deviation: Floats, weight: Floats, group: Ints) -> Floats:
    """Sum the weighted products of pairs within groups, and the weights of those pairs."""
    group = np.unique(group, return_inverse=True)[1]
    return np.array([(np.bincount(group, x) ** 2).sum() - x @ x for x in (weight * deviation, weight)])


def _mean_of(products: Floats) -> float:
    return float(products[0] / products[1]) if products[1] > 1e-6 else np.nan


def _shared(sample: Sample, used: Bools, values: Floats) -> list[float]:
    """The covariance of two items of one case and, if there are clusters, of two of one cluster."""
    weight, case = sample.mass[used], sample.unit_case[used]
    deviation = values - np.average(values, weights=weight)
    cases = _products(deviation, weight, case)
    # Where whole cases were drawn, two items of a case came with one chance and not with two.
    drawn_whole = (
        len(np.unique(np.c_[case, weight], axis=0)) == len(np.unique(case)) if np.ptp(weight) else False
    )
    in_case = _mean_of(_products(deviation, np.sqrt(weight), case) if drawn_whole else cases)
    if sample.n_clusters < 2:
        return [in_case]
    within, cells, everything = (
        _products(deviation, weight, group[used])
        for group in (sample.by_cluster.unit_case, sample.by_case_in_cluster.unit_case, 0 * sample.unit_case)
    )
    # With few clusters the mean takes up much of what they share, so measure from pairs that share nothing.
    unrelated = _mean_of(everything - cases - within + cells)
    cluster = _mean_of(within - cells) - unrelated
    # Two items of one cell share their cluster too.
    return [in_case - cluster * _mean_of(np.array([cells[1], cases[1]])) - unrelated, cluster]


def _moments(sample: Sample) -> Floats:
    panel, judge = panel_of(sample), sample.keep(sample.rater == JUDGE)
    used = panel.raters_per_unit > 0
    (panel_mean, panel_square), (judge_mean, judge_square) = (
        (side.unit_mean(side.value)[used], side.unit_mean(side.value**2)[used]) for side in (panel, judge)
    )
    raters, gap = panel.raters_per_unit[used], judge_mean - panel_mean
    shared = np.array([_shared(sample, used, values) for values in (panel_mean, gap)])
    mean = partial(np.average, weights=sample.mass[used])
    return np.array(
        [
            mean(panel_mean),
            mean(gap),
            mean(panel_square) - mean(panel_mean) ** 2,
            mean(2 * (panel_square - panel_mean**2) * raters / (raters - 1)),
            mean(judge_square) - mean(judge_mean) ** 2,
            mean(judge_square - 2 * judge_mean * panel_mean + panel_square),
            *shared.T.ravel(),
        ]
    )


def _require_order(scale: Scale) -> None:
    if not scale.has_order:
        raise RatingsError(
            f"the planner simulates ordered scores, and {scale} has no order",
            "Plan for one label against the rest.",
        )
