"""One posterior for ordered scores: what the sampler needs, and what each draw means in score points."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from agreement.bayes.graded import layout as sources
from agreement.bayes.graded.layout import Layout
from agreement.bayes.graded.likelihood import (
    FIRST_SPREAD,
    JUDGE_SLOPE,
    LOADING,
    LOGISTIC_SD,
    N_SCALARS,
    NOISE,
    OWN_EFFECTS,
    QUALITY_EFFECTS,
    log_likelihood,
    unpack,
)
from agreement.bayes.graded.points import Judge, Panel, Points
from agreement.bayes.graded.priors import constrain, graded_priors
from agreement.bayes.sampling import Effects
from agreement.bayes.study import Study
from agreement.core import Floats

# The rough variance with which one score measures an effect, for the sources where it does not follow the
# physicians' noise. It shapes the sampler's coordinates, not the posterior.
_VARIANCE = np.array([0.0, 2.0, 3.0, 3.0, 1.0, 3.0, 0.0, 1.0, 0.0, 1.0])
# A yes or no measures little, however sharp the rater.
_BINARY_VARIANCE = 2.0
# Rater-by-case effects hold their SD back unless this is close. With thousands, it doubles the slowest ESS.
_BY_CASE_VARIANCE = 0.55
_NO_DRAWS, _NO_ITEMS = np.empty(0), np.empty(0, dtype=np.int64)


class Draw(NamedTuple):
    """One draw, read out of the likelihood's parameters."""

    parameters: Floats  # as the kernel takes them
    panel: Panel
    spread: Floats  # by source
    effects: Floats
    loading: Floats  # by rater, as the kernel numbers them
    error: Floats  # likewise
    offset: Floats  # by cell


class GradedProblem:
    """The physicians and at most one judge, on a binary, ordinal or continuous scale."""

    def __init__(self, study: Study) -> None:
        self.study, self.layout = study, Layout(study)
        layout, design = self.layout, self.layout.design
        sticks = [
            _start_sticks(thresholds.lower, len(thresholds.knots)) for thresholds in layout.threshold_sets
        ] + [np.empty(0)]
        n_levels = len(layout.threshold_sets[0].cutpoint_sets[-1].values)
        follows_noise = (_VARIANCE == 0).astype(float)
        follows_noise[sources.PHYSICIAN_BY_CASE] = _BY_CASE_VARIANCE
        self._lone_share = float(layout.is_lone[~study.by_judge].mean())
        self.effects = Effects(
            source=layout.source,
            fixed_spread=layout.fixed_spread,
            n_scores=layout.n_scores,
            unshrunk=np.zeros(len(layout.source)),
            # Precise raters pin their own effects down more tightly.
            score_variance=np.c_[
                np.where(_VARIANCE == 0, _BINARY_VARIANCE * (n_levels == 2), _VARIANCE),
                np.outer(follows_noise, [5 / n_levels, 3]),
            ],
        )
        self.start: dict[str, Any] = {
            "reliability_logit": 0.7,
            "judge_correlation_atanh": 0.8,
            "spread": 0.7 * np.array(list(study.priors.values())),
            "panel_sticks": sticks[0],
            "judge_sticks": sticks[1],
        }
        self.error_spread = sources.PHYSICIAN_BY_CASE if self._lone_share >= 0.5 else None
        self.work = len(design.rows) + len(design.pattern_rows)
        self.points = Points(study, layout)
        self._index_items()

    def priors(self) -> Any:
        return graded_priors(
            self.study.priors, self.effects, len(self.start["panel_sticks"]), len(self.start["judge_sticks"])
        )

    def constrain(self, point: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        values, jacobian = constrain(point, len(self.start["panel_sticks"]), self._lone_share)
        return values, jacobian.T.dot

    def item_log_likelihood(self, parameters: Floats) -> Floats:
        arguments = self.layout.design, np.zeros(self.study.n_items), self._item_start[0]
        return self.layout.patterns.by_item(log_likelihood(self.layout.rotated(parameters), *arguments)[1])

    def likelihood(self, parameters: Floats) -> tuple[float, Floats]:
        parameters = self.layout.rotated(parameters)
        value, gradient = log_likelihood(parameters, self.layout.design, _NO_DRAWS, _NO_ITEMS)
        return value, self.layout.rotated(gradient, back=True)

    def read(self, parameters: Floats) -> Draw:
        design, n_physicians = self.layout.design, len(self.study.panel)
        parameters = self.layout.rotated(parameters)
        effects, loading, scale, offset = unpack(parameters, design)
        spread, error = np.abs(parameters[FIRST_SPREAD:N_SCALARS]) * self.reach, scale * LOGISTIC_SD
        panel = Panel(
            bias=effects[design.physicians[:n_physicians, 0]],
            error=error[:n_physicians],
            typical_error=parameters[NOISE],
            by_unit_sd=np.hypot(spread[sources.PHYSICIAN_BY_CASE], spread[sources.PHYSICIAN_BY_CLUSTER]),
            cutpoints=parameters[N_SCALARS : N_SCALARS + len(self.layout.threshold_sets[0].knots)],
        )
        return Draw(parameters, panel, spread, effects, loading, error, offset)

    def shared_quality(self, draw: Draw) -> Floats:
        """Return the part of each item's quality that comes from its case, stratum and cluster."""
        return np.asarray(draw.effects[self._item_effects].sum(axis=0))

    def draw_qualities(self, parameters: Sequence[Floats], rng: np.random.Generator) -> Floats:
        """Draw each item's quality from its posterior, one row for each draw of the parameters."""
        qualities: Any = np.empty((len(parameters), self.study.n_items), dtype=np.float32)
        for row, draw in zip(qualities, map(self.read, parameters), strict=True):
            row[:] = self.shared_quality(draw) + self._draw_own_quality(draw, rng)
        return np.asarray(qualities)

    def _draw_own_quality(self, draw: Draw, rng: np.random.Generator) -> Floats:
        run = rng.integers(len(self._item_start))
        own = rng.random(self.study.n_items)
        log_likelihood(draw.parameters, self.layout.design, own, self._item_start[run])
        return np.asarray(draw.parameters[LOADING] * own[self._item_slot[run]])

    def summarise(self, parameters: Floats, rng: np.random.Generator) -> dict[str, Any]:
        """Turn one draw into the quantities that the trace keeps."""
        study, draw = self.study, self.read(parameters)
        own = self._draw_own_quality(draw, rng)
        quality = own + self.shared_quality(draw)
        centre = draw.offset[self._panel_cell] + own[self._panel_item]
        physicians = self.points.of_panel(quality, draw.panel, centre, draw.error, rng)
        if study.judges:
            summary = self.points.of_judge(quality, draw.panel, self._judge(draw), rng)
            return summary | {"noise_ratio": summary["noise"] / physicians["noise"].mean()}
        return physicians | {
            "reliability": draw.parameters[LOADING] ** 2,
            "cutpoints": draw.panel.cutpoints,
            "latent_bias": draw.panel.bias,
            "bias_sd": draw.spread[sources.BIAS],
            "log_noise_sd": draw.spread[sources.LOG_NOISE],
            "case_sd": draw.spread[sources.CASE],
            "physician_by_case_sd": draw.spread[sources.PHYSICIAN_BY_CASE],
            "cluster_sd": draw.spread[sources.CLUSTER],
            "physician_by_cluster_sd": draw.spread[sources.PHYSICIAN_BY_CLUSTER],
        }

    def perceive(self, parameters: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Simulate new items in the same cases. Return their qualities, and what each score perceives."""
        study, draw, rater = self.study, self.read(parameters), self.layout.score_rater
        own = rng.standard_normal(study.n_items)
        perceived = draw.offset[self.layout.score_cell] + draw.loading[rater] * own[study.item]
        perceived += draw.error[rater] / LOGISTIC_SD * rng.logistic(size=len(study.item))
        return self.shared_quality(draw) + draw.parameters[LOADING] * own, perceived

    def replicate(self, parameters: Floats, rng: np.random.Generator) -> Floats:
        """Simulate the study again from one draw, with new items in the same cases."""
        cutpoints = parameters[N_SCALARS : N_SCALARS + self.layout.design.n_cuts]
        by_side = np.split(cutpoints, [len(self.layout.threshold_sets[0].knots)])[
            : len(self.layout.threshold_sets)
        ]
        return self.points.scores(self.perceive(parameters, rng)[1], self.points.cuts(*by_side))

    def shifts_per_contrast(self) -> Floats:
        """Return the matrix that takes the free judge-by-stratum effects to the judge's shift in each stratum."""
        first = N_SCALARS + self.layout.design.n_cuts
        places = first + np.flatnonzero(self.layout.source == sources.JUDGE_BY_STRATUM)
        unit = np.arange(first + len(self.layout.source))
        shifts = [self._judge(self.read((unit == place).astype(float))).shift for place in places]
        return np.reshape(shifts, (len(places), len(self.layout.strata))).T

    def description(self) -> dict[str, Any]:
        """Return the last rater's use of the scale, which predictions need."""
        thresholds = self.layout.threshold_sets[-1]
        maxima = [None] if self.study.max_score is None else np.unique(self.study.max_score).tolist()
        cutpoint_sets = [
            {
                "max_score": maximum,
                "values": cutpoint_set.values.tolist(),
                "edges": cutpoint_set.edges.tolist(),
            }
            for maximum, cutpoint_set in zip(maxima, thresholds.cutpoint_sets, strict=True)
        ]
        return {"knots": thresholds.knots.tolist(), "ladders": cutpoint_sets}

    def _judge(self, draw: Draw) -> Judge:
        first = self.layout.first_effect[sources.JUDGE_BY_STRATUM]
        by_case, by_cluster = draw.effects[self._judge_views]
        return Judge(
            slope=draw.parameters[JUDGE_SLOPE],
            shift=draw.effects[first : first + len(self.layout.strata)],
            error=draw.error[-1],
            cutpoints=draw.parameters[N_SCALARS:][len(draw.panel.cutpoints) : self.layout.design.n_cuts],
            by_case_sd=draw.spread[sources.JUDGE_BY_CASE],
            by_case=by_case,
            by_cluster_sd=draw.spread[sources.JUDGE_BY_CLUSTER],
            by_cluster=by_cluster,
        )

    def _index_items(self) -> None:
        study, layout = self.study, self.layout
        by_judge, cells = study.by_judge, layout.design.cells[layout.score_cell]
        first_score = np.searchsorted(study.item, np.arange(study.n_items))
        self._item_effects = np.ascontiguousarray(cells[first_score][:, QUALITY_EFFECTS].T)
        self._judge_views = np.ascontiguousarray(cells[by_judge][:, OWN_EFFECTS[1:]].T)
        self._panel_cell, self._panel_item = layout.score_cell[~by_judge], study.item[~by_judge]

        n_patterns, of_item = len(layout.patterns.weight), layout.patterns.of_item
        self._item_slot = np.argsort(np.argsort(of_item, kind="stable"))
        self._item_start = [np.r_[0, np.cumsum(np.bincount(run, minlength=n_patterns))] for run in of_item]

        # An SD is reported over all items, some of which may be in no cluster.
        self.reach = np.sign(np.bincount(layout.source, minlength=len(study.priors))).astype(float)
        self.reach[sources.PHYSICIAN_BY_CASE] = study.case.any()  # lone scores have the SD, but no effects
        in_clusters = np.average(study.cluster >= 0, weights=study.weight)
        self.reach[[sources.CLUSTER, sources.PHYSICIAN_BY_CLUSTER, sources.JUDGE_BY_CLUSTER]] *= (
            in_clusters**0.5
        )


def _start_sticks(lower: Floats, n_knots: int) -> Floats:
    """Return the stick logits that match how often scores lie between the knots."""
    counts = np.bincount(np.floor(np.maximum(lower, -1)).astype(int) + 1, minlength=n_knots + 1) + 0.5
    return np.asarray(np.log(counts[:-1] / np.cumsum(counts[::-1])[::-1][1:]))
