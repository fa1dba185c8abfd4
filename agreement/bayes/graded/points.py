"""What one draw on the latent scale means in score points: each rater's bias and noise."""

import math
from typing import Any, NamedTuple

import numpy as np

from agreement.bayes.graded.layout import Layout
from agreement.bayes.graded.likelihood import LEAST_NOISE
from agreement.bayes.graded.moments import deviation_sums
from agreement.bayes.graded.residuals import Residuals
from agreement.bayes.graded.thresholds import latent_edges
from agreement.bayes.patterns import distinct_rows
from agreement.bayes.population import BIAS_GRID, LOG_NOISE_GRID
from agreement.bayes.study import Study
from agreement.core import Floats, sum_by

# The residuals leave at least this share of a modelled variance.
_LEAST_SHARE = 0.05
_PANEL_SIDE, _JUDGE_SIDE = 0, 1
# Physicians of set latent biases and noises map the population. The rows are as `deviation_sums` takes them.
_MAPPED = np.array(
    [[1, bias, 1, _PANEL_SIDE] for bias in BIAS_GRID]
    + [[1, 0, noise, _PANEL_SIDE] for noise in np.exp(LOG_NOISE_GRID)]
)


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
    """Expected scores over the study's items. Expectations run over rater-by-case effects, which count as noise.

    A *kind* of item has one stratum and one maximum.
    """

    def __init__(self, study: Study, layout: Layout) -> None:
        self._study, self._layout = study, layout
        kinds, self._item_kind = distinct_rows(layout.item_stratum, layout.item_maximum)
        self._kind_stratum, self._kind_maximum = kinds.T.copy()
        pool, self._kind_group = layout.strata[self._kind_stratum].T
        in_panel = pool[:, None] == study.physician_pool
        self._panel_share = in_panel / in_panel.sum(axis=1, keepdims=True)
        self._is_weighted, self._item_share = bool(np.ptp(study.weight)), study.weight / study.weight.sum()
        self._n_scored = sum_by(study.rater, study.weight[study.item])[: len(study.panel)]
        self._undefined = np.where(np.bincount(study.physician_pool)[study.physician_pool] > 1, 0, np.nan)
        self._panel_residuals = Residuals(study, layout, of_judge=False)
        self._judge_residuals = Residuals(study, layout, of_judge=True)
        sides = [thresholds.cutpoint_sets for thresholds in layout.threshold_sets]
        self._places = _padded([[each.edges for each in side] for side in sides], np.inf)
        self._places[1:] += len(layout.threshold_sets[0].knots)
        self._values = _padded([[each.values for each in side] for side in sides], 0)

    def of_panel(
        self, quality: Floats, panel: Panel, centre: Floats, error: Floats, rng: np.random.Generator
    ) -> dict[str, Any]:
        """Summarise the physicians. `centre` and `error` are as `Residuals.excess` takes them."""
        cuts, others = self.cuts(panel.cutpoints), _MAPPED.copy()
        others[:, 2] = np.hypot(panel.typical_error * others[:, 2], math.hypot(LEAST_NOISE, panel.by_unit_sd))
        sums, expected = self._sums(quality, panel, others, np.zeros(len(self._kind_group)), cuts, rng)
        bias, variance = _mean_and_variance(sums)
        n_physicians, n_grid = len(panel.bias), len(LOG_NOISE_GRID)
        excess = self._panel_residuals.excess(centre, error, cuts[0], self._values[0], expected, rng)[1]
        typical = variance[:n_physicians] @ self._n_scored / self._n_scored.sum()
        noise = np.sqrt(variance * max(1 + excess / max(typical, 1e-12), _LEAST_SHARE))
        return {
            "bias": bias[:n_physicians] + self._undefined,
            "noise": noise[:n_physicians],
            "bias_by_latent_bias": bias[n_physicians:-n_grid],
            "bias_by_log_noise": bias[-n_grid:],
            "noise_by_log_noise": noise[-n_grid:],
        }

    def of_judge(
        self, quality: Floats, panel: Panel, judge: Judge, rng: np.random.Generator
    ) -> dict[str, Any]:
        """Summarise the judge."""
        # For predictions, the strata's shifts are folded into the judge's line and its error.
        study, shift = self._study, judge.shift[self._layout.item_stratum]
        share, mean = self._item_share, self._item_share @ quality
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
        if study.judge_scales:
            return line | self._equated(quality, panel, line, cuts, rng)

        others = [[judge.slope, 0, judge.total_error, _JUDGE_SIDE]]
        sums, expected = self._sums(quality, panel, others, judge.shift[self._kind_stratum], cuts, rng)
        bias, variance = _mean_and_variance(sums[..., -1])
        # Where the bootstrap's units are cases, the residuals include the judge's case effects.
        by_case = self._judge_residuals.by_case
        centre = (judge.slope * quality + shift)[study.item[study.by_judge]] + judge.by_cluster
        centre += 0 if by_case else judge.by_case
        errors = np.full(
            self._layout.design.n_physicians + 1, math.hypot(judge.error, by_case * judge.by_case_sd)
        )
        more, more_square = self._judge_residuals.excess(
            centre, errors, cuts[1], self._values[1], expected, rng
        )
        noise = math.sqrt(max(variance + bias**2 + more_square - (bias + more) ** 2, _LEAST_SHARE * variance))
        if study.groups:
            line["group_bias"] = (
                sum_by(self._kind_group, sums[0, :, -1]) / sum_by(self._kind_group, sums[2, :, -1]) + more
            )
        return line | {"bias": bias + more, "noise": noise}

    def cuts(self, *cutpoints: Floats) -> Floats:
        """Return the latent edges between scores, by side (panel, judge) and maximum, from each side's cutpoints."""
        return latent_edges(self._places[: len(cutpoints)], np.concatenate(cutpoints))

    def scores(self, perceived: Floats, cuts: Floats) -> Floats:
        """Turn what was perceived into a score, for each of the study's scores."""
        score = np.empty(len(perceived))
        maximum_of_score = self._layout.item_maximum[self._study.item]
        for side, maximum in np.ndindex(cuts.shape[:2]):
            these = (maximum_of_score == maximum) & (self._study.by_judge == side)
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
        others = [[stretch * signal, offset, stretch * error, _PANEL_SIDE]]
        sums, _ = self._sums(quality, panel, others, np.zeros(len(self._kind_group)), cuts, rng)
        groups = {"group_bias": np.full(len(self._study.groups), np.nan)} if self._study.groups else {}
        return {"bias": np.nan, "noise": np.sqrt(_mean_and_variance(sums[..., -1])[1]), **groups}

    def _sums(
        self,
        quality: Floats,
        panel: Panel,
        others: Any,
        shift: Floats,
        cuts: Floats,
        rng: np.random.Generator,
    ) -> tuple[Floats, Floats]:
        raters = np.zeros((len(panel.bias) + len(others), 4))
        physicians, raters[len(panel.bias) :] = raters[: len(panel.bias)].T, others
        physicians[0], physicians[1], physicians[2] = 1, panel.bias, np.hypot(panel.error, panel.by_unit_sd)
        weight = self._study.weight
        if self._is_weighted:  # the items stand for others, which another sample would have drawn
            weight = weight * rng.standard_exponential(len(weight))
        kinds = self._item_kind, self._kind_maximum, self._panel_share
        return deviation_sums(quality, weight, *kinds, shift, raters, cuts, self._values)


def _padded(rows: list[list[Floats]], filler: float) -> Floats:
    longest = max(len(row) for side in rows for row in side)
    return np.array(
        [[np.r_[row, np.full(longest - len(row), filler)] for row in side] for side in rows], float
    )


def _mean_and_variance(sums: Floats) -> tuple[Any, Any]:
    """Pool the kinds' sums of a deviation, its square, and 1."""
    total = sums.sum(axis=1)
    mean, square = total[:2] / total[2]
    return mean, np.maximum(square - mean**2, 0)
