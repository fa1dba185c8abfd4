"""One posterior for ordered scores: what the sampler needs, and what each draw means in score points."""

from typing import Any

import numpy as np

from agreement.bayes.graded import layout as sources
from agreement.bayes.graded.layout import lay_out
from agreement.bayes.graded.likelihood import (
    FIRST_SPREAD,
    JUDGE_SLOPE,
    LEAST_NOISE,
    LOADING,
    LOGISTIC_SD,
    N_SCALARS,
    NOISE,
    log_likelihood,
    unpack,
)
from agreement.bayes.graded.main_effects import MainEffects
from agreement.bayes.graded.moments import deviation_sums
from agreement.bayes.graded.priors import graded_model
from agreement.bayes.graded.residuals import Residuals
from agreement.bayes.patterns import distinct_rows
from agreement.bayes.population import BIAS_GRID, BIAS_SPREAD_PRIOR, LOG_NOISE_GRID
from agreement.bayes.study import Study
from agreement.core import Floats

# Scales of the half-normal priors, by source.
_SPREAD_PRIOR = np.array([BIAS_SPREAD_PRIOR, 0.4, 1.0, 1.0, 0.5, 0.3, 0.3])
# The rough variance with which one score measures an effect, for the sources where it does not follow the
# physicians' noise. It shapes the sampler's coordinates, not the posterior.
_BLUR = np.array([0.0, 2.0, 3.0, 3.0, 1.0, 0.0, 1.0])
# The residuals leave at least this share of a modelled variance.
_LEAST_SHARE = 0.05
_NO_DRAWS, _NO_ITEMS = np.empty(0), np.empty(0, dtype=np.int64)


class GradedProblem:
    """The physicians and at most one judge, on a binary, ordinal or continuous scale."""

    build_model = staticmethod(graded_model)

    def __init__(self, study: Study) -> None:
        self.study, self.layout = study, lay_out(study)
        layout, design = self.layout, self.layout.design
        sticks = [_start_sticks(ruler.lower, len(ruler.knots)) for ruler in layout.rulers] + [np.empty(0)]
        self.main_effects = MainEffects(layout)
        self.data: dict[str, Any] = {
            "panel_stick_mean": _even_sticks(len(sticks[0])),
            "judge_stick_mean": _even_sticks(len(sticks[1])),
            "spread_prior": _SPREAD_PRIOR,
            "source": layout.source,
            "fixed_spread": self.main_effects.fixed_spread,
            "n_scores": self.main_effects.n_scores,
            "blur": _BLUR,
            "blur_by_noise": (_BLUR == 0) * 5 / len(layout.rulers[0].ladders[-1].values),
            "blur_by_variance": (_BLUR == 0) * 3.0,
        }
        self.start: dict[str, Any] = {
            "reliability_logit": 0.7,
            "judge_correlation_atanh": 0.8,
            "spread": _SPREAD_PRIOR * 0.7,
            "panel_sticks": sticks[0],
            "judge_sticks": sticks[1],
            "scaled_effects": np.zeros(len(layout.source)),
        }
        self.work = len(design.rows) + len(design.pattern_rows)
        self._cut_positions = np.arange(design.n_cuts, dtype=float)
        self._index_items()
        self._stack_ladders()

    def likelihood(self, parameters: Floats) -> tuple[float, Floats]:
        parameters = self.main_effects.to_kernel(parameters)
        value, gradient = log_likelihood(parameters, self.layout.design, _NO_DRAWS, _NO_ITEMS)
        return value, self.main_effects.from_kernel(gradient)

    def summarise(self, parameters: Floats, rng: np.random.Generator) -> dict[str, Any]:
        """Turn one draw into the quantities that the trace keeps."""
        study, layout, design = self.study, self.layout, self.layout.design
        n_physicians, first = design.n_physicians, layout.first_effect
        parameters = self.main_effects.to_kernel(parameters)
        effects, loading, scale, offset = unpack(parameters, design)
        spread = np.abs(parameters[FIRST_SPREAD:N_SCALARS]) * self._has_source
        cutpoints = parameters[N_SCALARS : N_SCALARS + design.n_cuts]
        n_panel_cuts = len(layout.rulers[0].knots)

        run = rng.integers(len(self._item_start))
        within = rng.random(study.n_items)
        log_likelihood(parameters, design, within, self._item_start[run])
        within = within[self._item_slot[run]]
        quality = parameters[LOADING] * within + effects[self._case_effect] + effects[self._stratum_effect]

        # Expectations run over rater-by-case effects, which therefore count as noise.
        raters, by_case = self._raters.copy(), spread[sources.PHYSICIAN_BY_CASE]
        raters[:n_physicians, 1] = effects[:n_physicians]
        raters[:n_physicians, 2] = np.hypot(scale[self._by_pool] * LOGISTIC_SD, by_case)
        shift: Floats = np.zeros(len(layout.strata))
        if study.judges:
            judge_noise = np.hypot(scale[-1] * LOGISTIC_SD, spread[sources.JUDGE_BY_CASE])
            raters[-1, 0], raters[-1, 2] = parameters[JUDGE_SLOPE], judge_noise
            shift = effects[first[sources.JUDGE_BY_STRATUM] : first[-1]]
        else:
            errors = parameters[NOISE] * raters[n_physicians:, 2]
            raters[n_physicians:, 2] = np.sqrt(errors**2 + LEAST_NOISE**2 + by_case**2)
        cuts = np.interp(self._edges, self._cut_positions, cutpoints) + self._padding
        sums, panel = deviation_sums(quality, self._kinds, raters, n_physicians, shift, cuts, self._values)
        bias, square = sums.sum(axis=0).T / self._n_items
        excess = self._residuals.excess(offset, loading, scale, (cuts, self._values), within, panel, rng)
        variance = np.maximum(square - bias**2, 0)
        typical = np.average(variance[:n_physicians], weights=self._n_scored)
        variance *= max(1 + excess[0, 1] / max(typical, 1e-12), _LEAST_SHARE)
        if study.judges:
            modelled = square[-1] - bias[-1] ** 2
            bias[-1] += excess[1, 0]
            variance[-1] = max(square[-1] + excess[1, 1] - bias[-1] ** 2, _LEAST_SHARE * modelled, 0)
        noise = np.sqrt(variance)

        if study.judges:
            # For predictions, the strata's shifts are folded into the judge's line and its error.
            shift, deviation = shift[self._item_stratum], quality - quality.mean()
            tilt = shift @ deviation / max(deviation @ deviation, 1e-12)
            rest = shift - tilt * quality
            summary = {
                "bias": bias[-1],
                "noise": noise[-1],
                "noise_ratio": noise[-1] / noise[:-1].mean(),
                "judge_slope": parameters[JUDGE_SLOPE],
                "judge_overall_slope": parameters[JUDGE_SLOPE] + tilt,
                "judge_latent_noise": np.sqrt(judge_noise**2 + rest.var()),
                "judge_cutpoints": cutpoints[n_panel_cuts:] - rest.mean(),
                "judge_panel_cutpoints": cutpoints[:n_panel_cuts],
                "judge_panel_latent_noise": np.sqrt((raters[:-1, 1:3] ** 2).sum() / n_physicians),
                "quality_mean": quality.mean(),
                "quality_sd": quality.std(),
                "judge_by_case_sd": spread[sources.JUDGE_BY_CASE],
            }
            if study.groups:
                by_group = np.bincount(self._kind_group, sums[:, -1, 0]) / self._group_size
                summary["group_bias"] = by_group + excess[1, 0]
            return summary
        rank = design.physicians[:, 0]
        return {
            "bias": bias[rank] + self._undefined,
            "noise": noise[rank],
            "reliability": parameters[LOADING] ** 2,
            "cutpoints": cutpoints,
            "latent_bias": effects[rank],
            "bias_sd": spread[sources.BIAS],
            "log_noise_sd": spread[sources.LOG_NOISE],
            "case_sd": spread[sources.CASE],
            "physician_by_case_sd": by_case,
            "bias_by_latent_bias": bias[n_physicians : -len(LOG_NOISE_GRID)],
            "bias_by_log_noise": bias[-len(LOG_NOISE_GRID) :],
            "noise_by_log_noise": noise[-len(LOG_NOISE_GRID) :],
        }

    def replicate(self, parameters: Floats, rng: np.random.Generator) -> Floats:
        """Simulate the study again from one draw, with new items in the same cases."""
        study, layout = self.study, self.layout
        _, loading, scale, offset = unpack(self.main_effects.to_kernel(parameters), layout.design)
        perceived = offset[layout.score_cell] + scale[study.rater] * rng.logistic(size=len(study.item))
        perceived += loading[study.rater] * rng.normal(size=study.n_items)[study.item]
        cutpoints = parameters[N_SCALARS : N_SCALARS + layout.design.n_cuts]
        cuts = np.interp(self._edges, self._cut_positions, cutpoints) + self._padding
        score = np.empty(len(perceived))
        ladder_of_score = layout.item_ladder[study.item]
        for ruler, ladder in np.ndindex(cuts.shape[:2]):
            these = (ladder_of_score == ladder) & ((study.rater == len(study.panel)) == ruler)
            score[these] = self._values[ruler, ladder, np.searchsorted(cuts[ruler, ladder], perceived[these])]
        return score

    def description(self) -> dict[str, Any]:
        """Return the last rater's use of the scale, which predictions need."""
        ruler = self.layout.rulers[-1]
        maxima = [None] if self.study.max_score is None else np.unique(self.study.max_score).tolist()
        ladders = [
            {"max_score": maximum, "values": ladder.values.tolist(), "edges": ladder.edges.tolist()}
            for maximum, ladder in zip(maxima, ruler.ladders, strict=True)
        ]
        return {"knots": ruler.knots.tolist(), "ladders": ladders}

    def _index_items(self) -> None:
        study, layout = self.study, self.layout
        kinds, item_kind = distinct_rows(layout.item_stratum, layout.item_ladder)
        order = np.argsort(item_kind, kind="stable")
        item_bounds = np.r_[0, np.cumsum(np.bincount(item_kind))]
        pool, self._kind_group = layout.strata[kinds[:, 0]].T
        pool_bounds = layout.design.segments
        self._kinds = np.c_[
            item_bounds[:-1], item_bounds[1:], pool_bounds[pool], pool_bounds[pool + 1], kinds[:, ::-1]
        ]
        self._group_size = np.bincount(study.group)
        self._case_effect = layout.first_effect[sources.CASE] + study.case[order]
        self._item_stratum = layout.item_stratum[order]
        self._stratum_effect = layout.first_effect[sources.STRATUM] + self._item_stratum
        self._residuals = Residuals(study, layout, np.argsort(order))

        n_patterns = len(layout.patterns.weight)
        of_item = layout.patterns.of_item[:, order]
        self._item_slot = np.argsort(np.argsort(of_item, kind="stable"))
        self._item_start = [np.r_[0, np.cumsum(np.bincount(run, minlength=n_patterns))] for run in of_item]

        self._has_source = np.bincount(layout.source, minlength=len(_SPREAD_PRIOR)) > 0
        self._by_pool = np.argsort(study.physician_pool, kind="stable")
        self._n_scored = np.bincount(study.rater)[self._by_pool]
        self._undefined = np.where(np.bincount(study.physician_pool)[study.physician_pool] > 1, 0, np.nan)
        # After the physicians comes the judge, or else physicians of set biases and noises, who map the
        # population.
        others = [(1, 0, 1, 1)]
        if not study.judges:
            others = [(1, bias, 1, 0) for bias in BIAS_GRID] + [(1, 0, np.exp(n), 0) for n in LOG_NOISE_GRID]
        self._raters = np.array([(1, 0, 1, 0)] * len(study.panel) + others, dtype=float)
        pool_size = np.bincount(study.pool)[study.physician_pool[self._by_pool]]
        self._n_items = np.r_[pool_size, [study.n_items] * len(others)]

    def _stack_ladders(self) -> None:
        rulers = self.layout.rulers
        most = max(len(ladder.edges) for ruler in rulers for ladder in ruler.ladders)
        shape = (len(rulers), len(rulers[0].ladders))
        self._edges, self._padding = np.zeros((*shape, most)), np.full((*shape, most), np.inf)
        self._values = np.zeros((*shape, most + 1))
        for which, index in np.ndindex(shape):
            ladder = rulers[which].ladders[index]
            rungs = len(ladder.edges)
            self._edges[which, index, :rungs] = ladder.edges + which * len(rulers[0].knots)
            self._padding[which, index, :rungs] = 0
            self._values[which, index, : rungs + 1] = ladder.values


def _even_sticks(n_knots: int) -> Floats:
    """Return the stick logits that break the whole into equal parts."""
    return np.asarray(-np.log(np.arange(n_knots, 0, -1.0)))


def _start_sticks(lower: Floats, n_knots: int) -> Floats:
    """Return the stick logits that match how often scores lie between the knots."""
    counts = np.bincount(np.floor(np.maximum(lower, -1)).astype(int) + 1, minlength=n_knots + 1) + 0.5
    return np.asarray(np.log(counts[:-1] / np.cumsum(counts[::-1])[::-1][1:]))
