"""What one draw on the latent scale means in score points: each rater's bias and noise."""

from typing import Any, NamedTuple

import numpy as np

from agreement.bayes.graded.layout import Layout
from agreement.bayes.graded.likelihood import LEAST_NOISE, LOGISTIC_SD
from agreement.bayes.graded.moments import deviation_sums, score_moments
from agreement.bayes.patterns import distinct_rows, runs_of
from agreement.bayes.population import BIAS_GRID, LOG_NOISE_GRID
from agreement.bayes.study import Study
from agreement.core import Floats

# The residuals leave at least this share of a modelled variance.
_LEAST_SHARE = 0.05
# A bootstrap of fewer items or cases is too narrow.
_FEWEST_UNITS = 30
_LEAST_CONCENTRATION = 0.02
_PANEL_SIDE, _JUDGE_SIDE = 0, 1


class Panel(NamedTuple):
    """One draw of the physicians."""

    bias: Floats
    error: Floats  # SD from item to item
    typical_error: float  # that of a physician whose log noise is 0, before `LEAST_NOISE` is added
    by_unit_sd: float  # of the physician-by-case and physician-by-cluster effects together
    cutpoints: Floats


class Judge(NamedTuple):
    """One draw of a judge."""

    slope: float
    shift: Floats  # by stratum
    error: float
    cutpoints: Floats
    by_case_sd: float
    by_case: Floats  # one entry for each of its scores
    by_cluster_sd: float
    by_cluster: Floats

    @property
    def total_error(self) -> float:
        return float(np.sqrt(self.error**2 + self.by_case_sd**2 + self.by_cluster_sd**2))


class Points:
    """Expected scores over the study's items. Expectations run over rater-by-case effects, which count as noise."""

    def __init__(self, study: Study, layout: Layout) -> None:
        self._study, self._layout = study, layout
        kinds, item_kind = distinct_rows(layout.item_stratum, layout.item_maximum)
        self._members = np.argsort(item_kind, kind="stable")
        item_bounds = np.r_[0, np.cumsum(np.bincount(item_kind))]
        pool, self._kind_group = layout.strata[kinds[:, 0]].T
        pool_bounds = layout.design.segments
        self._kinds = np.c_[
            item_bounds[:-1], item_bounds[1:], pool_bounds[pool], pool_bounds[pool + 1], kinds[:, ::-1]
        ]
        self._by_pool = np.argsort(study.physician_pool, kind="stable")
        self._rank = np.argsort(self._by_pool)
        self._n_scored = np.bincount(study.rater, study.weight[study.item])[: len(study.panel)]
        self._undefined = np.where(np.bincount(study.physician_pool)[study.physician_pool] > 1, 0, np.nan)
        self._is_weighted = study.is_weighted
        self._item_share = study.weight / study.weight.sum()
        self._by_judge = study.rater == len(study.panel)
        self._judged = study.item[self._by_judge]
        self._panel_residuals = Residuals(study, layout, of_judge=False)
        self._judge_residuals = Residuals(study, layout, of_judge=True)
        self._stack_cutpoint_sets()

    def of_panel(
        self, quality: Floats, panel: Panel, centre: Floats, error: Floats, rng: np.random.Generator
    ) -> dict[str, Any]:
        """Summarise the physicians. `centre` and `error` are as `Residuals.excess` takes them."""
        # Physicians of set biases and noises map the population.
        others = np.zeros((len(BIAS_GRID) + len(LOG_NOISE_GRID), 4))
        others[:, 0], others[: len(BIAS_GRID), 1], others[:, 2] = 1, BIAS_GRID, panel.typical_error
        others[len(BIAS_GRID) :, 2] *= np.exp(LOG_NOISE_GRID)
        others[:, 2] = np.sqrt(others[:, 2] ** 2 + LEAST_NOISE**2 + panel.by_unit_sd**2)
        cuts = self.cuts(panel.cutpoints)
        sums, expected = self._sums(quality, panel, others, np.zeros(len(self._layout.strata)), cuts, rng)
        excess = self._panel_residuals.excess(centre, error, (cuts, self._values), expected, rng)
        bias, noise = self._bias_and_noise(sums, excess[1])
        return {
            "bias": bias[self._rank] + self._undefined,
            "noise": noise[self._rank],
            "bias_by_latent_bias": bias[len(panel.bias) : -len(LOG_NOISE_GRID)],
            "bias_by_log_noise": bias[-len(LOG_NOISE_GRID) :],
            "noise_by_log_noise": noise[-len(LOG_NOISE_GRID) :],
        }

    def of_judge(
        self, quality: Floats, panel: Panel, judge: Judge, rng: np.random.Generator
    ) -> dict[str, Any]:
        """Summarise the judge."""
        # For predictions, the strata's shifts are folded into the judge's line and its error.
        share, shift = self._item_share, judge.shift[self._layout.item_stratum]
        mean = share @ quality
        weighted = share * (quality - mean)
        variance = max(weighted @ quality, 1e-12)
        tilt = shift @ weighted / variance
        rest = shift - tilt * quality
        level = share @ rest
        line = {
            "judge_slope": judge.slope,
            "judge_overall_slope": judge.slope + tilt,
            "judge_latent_noise": np.sqrt(judge.total_error**2 + share @ (rest - level) ** 2),
            "judge_cutpoints": judge.cutpoints - level,
            "judge_panel_cutpoints": panel.cutpoints,
            "judge_panel_latent_noise": np.sqrt(
                (panel.bias @ panel.bias + panel.error @ panel.error) / len(panel.bias) + panel.by_unit_sd**2
            ),
            "quality_mean": mean,
            "quality_sd": np.sqrt(variance),
            "judge_by_case_sd": judge.by_case_sd,
            "judge_by_cluster_sd": judge.by_cluster_sd,
        }
        cuts = self.cuts(panel.cutpoints, judge.cutpoints)
        if self._study.judge_scales:
            return line | self._equated(quality, panel, line, cuts, rng)

        others = np.array([[judge.slope, 0, judge.total_error, _JUDGE_SIDE]])
        sums, expected = self._sums(quality, panel, others, judge.shift, cuts, rng)
        total = sums[:, -1].sum(axis=0)
        bias, square = total[:2] / total[2]
        centre, error = (judge.slope * quality + shift)[self._judged] + judge.by_cluster, judge.error
        if self._judge_residuals.by_case:
            error = np.hypot(error, judge.by_case_sd)
        else:
            centre += judge.by_case
        errors = np.full(self._layout.design.n_physicians + 1, error)
        excess = self._judge_residuals.excess(centre, errors, (cuts, self._values), expected, rng)
        squared_noise = max(
            square + excess[1] - (bias + excess[0]) ** 2, _LEAST_SHARE * (square - bias**2), 0
        )
        summary = line | {"bias": bias + excess[0], "noise": np.sqrt(squared_noise)}
        if self._study.groups:
            gap, size = (np.bincount(self._kind_group, sums[:, -1, column]) for column in (0, 2))
            summary["group_bias"] = gap / size + excess[0]
        return summary

    def cuts(self, *cutpoints: Floats) -> Floats:
        """Return the latent edges between scores, by side (panel, judge) and maximum, from each side's cutpoints."""
        knots = np.concatenate(cutpoints)
        used = slice(len(cutpoints))
        return np.asarray(np.interp(self._edges[used], np.arange(len(knots)), knots) + self._padding[used])

    def scores(self, perceived: Floats, cuts: Floats) -> Floats:
        """Turn what was perceived into a score, for each of the study's scores."""
        score = np.empty(len(perceived))
        maximum_of_score = self._layout.item_maximum[self._study.item]
        for side, maximum in np.ndindex(cuts.shape[:2]):
            these = (maximum_of_score == maximum) & (self._by_judge == side)
            score[these] = self._values[side, maximum, np.searchsorted(cuts[side, maximum], perceived[these])]
        return score

    def _equated(
        self, quality: Floats, panel: Panel, line: dict[str, Any], cuts: Floats, rng: np.random.Generator
    ) -> dict[str, Any]:
        """A judge on its own scale has no bias. Its noise is that left once its scores are spread as physicians'."""
        signal, error = abs(line["judge_overall_slope"]), line["judge_latent_noise"]
        stretch = np.hypot(line["quality_sd"], line["judge_panel_latent_noise"]) / np.hypot(
            signal * line["quality_sd"], error
        )
        offset = line["quality_mean"] * (1 - stretch * signal)
        others = np.array([[stretch * signal, offset, stretch * error, _PANEL_SIDE]])
        total = self._sums(quality, panel, others, np.zeros(len(self._layout.strata)), cuts, rng)[0][
            :, -1
        ].sum(0)
        bias, square = total[:2] / total[2]
        groups = {"group_bias": np.full(len(self._study.groups), np.nan)} if self._study.groups else {}
        return {"bias": np.nan, "noise": np.sqrt(max(square - bias**2, 0)), **groups}

    def _sums(
        self,
        quality: Floats,
        panel: Panel,
        others: Floats,
        shift: Floats,
        cuts: Floats,
        rng: np.random.Generator,
    ) -> tuple[Floats, Floats]:
        raters = np.zeros((len(panel.bias) + len(others), 4))
        physicians, raters[len(panel.bias) :] = raters[: len(panel.bias)], others
        physicians[:, 0], physicians[:, 1] = 1, panel.bias[self._by_pool]
        physicians[:, 2] = np.hypot(panel.error, panel.by_unit_sd)[self._by_pool]
        weight = self._study.weight
        if self._is_weighted:  # the items stand for others, which another sample would have drawn
            weight = weight * rng.standard_exponential(len(weight))
        return deviation_sums(
            quality, weight, self._members, self._kinds, raters, len(panel.bias), shift, cuts, self._values
        )

    def _bias_and_noise(self, sums: Floats, excess_square: float) -> tuple[Floats, Floats]:
        total = sums.sum(axis=0).T
        bias, square = total[:2] / total[2]
        variance = np.maximum(square - bias**2, 0)
        typical = variance[self._rank] @ self._n_scored / self._n_scored.sum()
        return bias, np.sqrt(variance * max(1 + excess_square / max(typical, 1e-12), _LEAST_SHARE))

    def _stack_cutpoint_sets(self) -> None:
        threshold_sets = self._layout.threshold_sets
        most = max(
            len(cutpoint_set.edges)
            for thresholds in threshold_sets
            for cutpoint_set in thresholds.cutpoint_sets
        )
        shape = (len(threshold_sets), len(threshold_sets[0].cutpoint_sets))
        self._edges, self._padding = np.zeros((*shape, most)), np.full((*shape, most), np.inf)
        self._values = np.zeros((*shape, most + 1))
        for which, index in np.ndindex(shape):
            cutpoint_set = threshold_sets[which].cutpoint_sets[index]
            n_edges = len(cutpoint_set.edges)
            self._edges[which, index, :n_edges] = cutpoint_set.edges + which * len(threshold_sets[0].knots)
            self._padding[which, index, :n_edges] = 0
            self._values[which, index, : n_edges + 1] = cutpoint_set.values


class Residuals:
    """The judge's or the physicians' observed minus expected scores, averaged by a Bayesian bootstrap (Rubin 1981).

    They show what the fitted errors do not, such as a judge's rare gross mistakes.
    A judge's mistakes can gather in whole cases, so with enough cases `by_case` is true and they are the units.
    """

    def __init__(self, study: Study, layout: Layout, of_judge: bool) -> None:
        own = np.flatnonzero((study.rater == len(study.panel)) == of_judge)
        kinds, kind = distinct_rows(layout.score_rater[own], layout.item_maximum[study.item[own]])
        self._order, bounds = np.argsort(kind, kind="stable"), np.r_[0, np.cumsum(np.bincount(kind))]
        self._batches = np.c_[
            bounds[:-1], bounds[1:], kinds[:, 0], np.full(len(kinds), of_judge), kinds[:, 1]
        ]
        own = own[self._order]
        _, n_runs = runs_of(study)
        self._item, self._score = study.item[own], study.comparable_score[own]
        self._weight = np.repeat(1 / n_runs, n_runs)[own] * study.weight[self._item]
        self.by_case = of_judge and len(np.unique(study.case[self._item])) >= _FEWEST_UNITS
        units, self._unit = np.unique(
            study.case[self._item] if self.by_case else self._item, return_inverse=True
        )
        # Two scores leave no room for a gross mistake: the model already fits all that they show.
        self._can_tell = len(units) >= _FEWEST_UNITS and len(np.unique(self._score)) > 2

    def excess(
        self,
        centre: Floats,
        error: Floats,
        cutpoint_sets: tuple[Floats, Floats],
        panel: Floats,
        rng: np.random.Generator,
    ) -> tuple[float, float]:
        """Return the excess in deviation from `panel`, and in its square.

        `centre` is what each score perceives before its error, and `error` is the SD of each of the kernel's raters.
        """
        if not self._can_tell:
            return 0.0, 0.0
        mean, square = score_moments(centre[self._order], self._batches, error / LOGISTIC_SD, *cutpoint_sets)
        in_mean = self._score - mean
        in_square = self._score**2 - square - 2 * panel[self._item] * in_mean
        weight = (
            self._weight
            * _unit_weights(np.bincount(self._unit, self._weight * in_square).astype(float), rng)[self._unit]
        )
        return weight @ in_mean / weight.sum(), weight @ in_square / weight.sum()


def _unit_weights(excess: Floats, rng: np.random.Generator) -> Floats:
    """Draw the bootstrap's weights. Where a few units hold the excess, flat Dirichlet ones would vary too little.

    As in a t interval, their variance is itself drawn, with Satterthwaite's degrees of freedom. As in a mid-p
    interval, the worst unit counts twice in half the draws.
    """
    squares = (excess - excess.mean()) ** 2 + 1e-30
    degrees_of_freedom = 2 * squares.sum() ** 2 / (squares @ squares)
    weights = rng.standard_gamma(
        max(rng.chisquare(degrees_of_freedom) / degrees_of_freedom, _LEAST_CONCENTRATION), len(excess)
    )
    weights[excess.argmax()] += rng.standard_exponential() * rng.integers(2)
    return weights
