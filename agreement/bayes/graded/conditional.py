"""A judge fitted against the physicians' posterior, which is far quicker than fitting them again with it."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit, ndtr

from agreement.bayes.graded import layout as sources
from agreement.bayes.graded.conditional_likelihood import draw_own_parts, log_likelihood
from agreement.bayes.graded.likelihood import (
    FIRST_SPREAD,
    JUDGE_NOISE,
    JUDGE_SLOPE,
    LEAST_NOISE,
    LOGISTIC_SD,
    N_SCALARS,
)
from agreement.bayes.graded.points import Judge
from agreement.bayes.graded.problem import GradedProblem
from agreement.bayes.graded.quality import PanelPosterior, Units
from agreement.bayes.graded.thresholds import latent_edges
from agreement.bayes.sampling import Effects, density_of
from agreement.core import Floats, Ints

# Draws of nearly the same fidelity stand in for one another.
_RANK_JITTER = 0.01
# The judge's scores may move the panel's fidelity by this many posterior SDs. Beyond it they would move more.
_MOST_PULL = 1.5


class State(NamedTuple):
    """The judge's parameters, and each unit's effect: its perceived part of quality plus the judge's view."""

    fidelity_score: float
    slope: float
    per_mean: float  # what the judge perceives for a unit of an item's posterior mean
    per_rest: float  # and for a unit of the rest of its quality
    error: float
    cutpoints: Floats
    level: Floats  # by stratum
    spread: Floats  # by source
    integrated: Floats
    sampled: Floats


class ConditionalProblem:
    """One judge's posterior over a few unknowns: the panel's fidelity as a normal score, and its own parameters.

    With clusters, the summed effects of the cases or of the clusters, whichever are fewer, are unknowns too.

    Their priors are those of the joint model, evaluated with the panel's part held still.
    """

    def __init__(self, joint: GradedProblem, posterior: PanelPosterior) -> None:
        self._joint, self._posterior, self.description = joint, posterior, joint.description
        study, thresholds = joint.study, joint.layout.threshold_sets[-1]
        self._judged = study.item[study.by_judge]
        order = np.argsort(posterior.integrated.of_item[self._judged], kind="stable")
        self._item = item = self._judged[order]
        self._shape, self._weight = (
            posterior.shape[item],
            study.weight[item] / study.n_runs[study.by_judge][order],
        )
        self._case_start = np.searchsorted(
            posterior.integrated.of_item[item], np.arange(len(posterior.integrated.sd) + 1)
        )
        # The last interval is the whole line, for an item with no score.
        places = np.c_[[thresholds.lower[order], thresholds.upper[order]], [-np.inf, np.inf]]
        self._places, self._place = np.unique(places.ravel(), return_inverse=True)
        # An item's runs lie side by side.
        scored, first_run = np.unique(item, return_index=True)
        self._first_run, self._n_runs = np.full(study.n_items, -1), np.bincount(item, minlength=study.n_items)
        self._first_run[scored] = first_run
        self._level, self._spread = posterior.level.mean(axis=0), float(posterior.spread.mean())
        self._bind_priors()

    def _bind_priors(self) -> None:
        joint, reliability = (
            self._joint,
            np.median([1 - panel.typical_error**2 for panel in self._posterior.panels]),
        )
        own = joint.layout.source == sources.JUDGE_BY_STRATUM
        shifts = Effects._make(
            [*(values[own] for values in joint.effects[:-1]), joint.effects.score_variance]
        )
        self._prior = prior = density_of(joint, shifts, likelihood=lambda parameters: (0.0, 0 * parameters))
        prior.start[prior.places["reliability_logit"]] = logit(reliability)
        self._shifts = joint.shifts_per_contrast()
        spreads = [sources.JUDGE_BY_CASE] if joint.study.case.any() else []
        spreads += [sources.JUDGE_BY_CLUSTER] if joint.study.has_clusters else []
        spreads += [] if shifts.fixed_spread.all() else [sources.JUDGE_BY_STRATUM]
        self._is_present = np.isin(np.arange(len(joint.study.priors)), spreads)
        self._logged = prior.places["spread"].start + np.array(spreads, dtype=np.intp)
        self._plain = np.r_[
            tuple(
                prior.places[name] for name in ("judge_correlation_atanh", "judge_sticks", "scaled_effects")
            )
        ]
        sampled = np.zeros(len(self._posterior.sampled.sd) - 1)
        self.start: Floats = np.r_[0, prior.start[self._plain], np.log(prior.start[self._logged]), sampled]

    def log_density(self, point: Floats, rng: np.random.Generator) -> tuple[float, State]:
        known, full = self._posterior, self._prior.start.copy()
        first = 1 + len(self._plain)
        logs, scaled = point[first : first + len(self._logged)], point[first + len(self._logged) :]
        full[self._plain], full[self._logged] = point[1:first], np.exp(logs)
        parameters = self._prior.parameters(full)
        log_prior = self._prior.value_and_gradient(full)[0] + logs.sum() - point[0] ** 2 / 2

        fidelity = np.tanh(np.arctanh(known.fidelity) + known.fidelity_error * point[0])
        slope, first_contrast = parameters[JUDGE_SLOPE], len(parameters) - self._shifts.shape[1]
        state = State(
            fidelity_score=point[0],
            slope=slope,
            per_mean=slope * self._spread * fidelity / known.fidelity,
            per_rest=slope * self._spread * np.sqrt((1 - fidelity**2) / (1 - known.fidelity**2)),
            error=np.hypot(parameters[JUDGE_NOISE], LEAST_NOISE),
            cutpoints=parameters[N_SCALARS + len(self._joint.start["panel_sticks"]) : first_contrast],
            level=self._shifts @ parameters[first_contrast:] + slope * self._level,
            spread=parameters[FIRST_SPREAD:N_SCALARS] * self._is_present,
            integrated=rng.random(len(known.integrated.sd)),  # the kernel replaces these by the effects
            sampled=np.zeros(len(scaled) + 1),
        )
        if len(scaled):
            state.sampled[1:], own_prior = self._sampled_effects(scaled, state)
            log_prior += own_prior
            # The scores cannot tell the effects' mean from a shift of all cutpoints, so these are measured from it.
            state.level[:] -= state.sampled[1:].mean()
        value = log_likelihood(
            self._edges(state, np.arange(len(self._item))) - self._centres(state)[self._item],
            state.per_rest * known.sd[self._item],
            self._shape,
            state.error,
            self._weight,
            self._case_start,
            _summed_sd(known.integrated, state),
            state.integrated,
        )
        return log_prior + value, state

    def _edges(self, state: State, scores: Ints) -> Floats:
        place = self._place.reshape(2, -1).take(scores, axis=1)
        return latent_edges(self._places, state.cutpoints)[place]

    def _centres(self, state: State) -> Floats:
        """Return what the judge perceives in each item, but for its own part and that of its integrated unit."""
        known, stratum = self._posterior, self._joint.layout.item_stratum
        return np.asarray(
            state.per_mean * known.mean + state.level[stratum] + state.sampled[known.sampled.of_item]
        )

    def _sampled_effects(self, scaled: Floats, state: State) -> tuple[Floats, float]:
        """Return the summed effects and their log prior. Their differences are unknowns in rough posterior SDs."""
        sd = _summed_sd(self._posterior.sampled, state)[1:]
        variance = state.error**2 + (state.per_rest * self._posterior.sd.mean()) ** 2
        narrowing = 1 / np.sqrt(1 + self._weight.sum() / len(sd) / variance * np.mean(sd**2))
        standard = scaled.mean() + narrowing * (scaled - scaled.mean())
        return sd * standard, (len(sd) - 1) * np.log(narrowing) - standard @ standard / 2

    def is_sound(self, points: Floats) -> bool:
        """Whether the judge's scores leave the physicians' posterior much as it was, which the method assumes."""
        return bool(abs(points[:, 0].mean()) <= _MOST_PULL)

    def summarise(self, state: State, rng: np.random.Generator) -> dict[str, Any]:
        """Turn one draw into the quantities that the trace keeps."""
        draw, quality, judge = self._complete(state, rng)
        summary = self._joint.points.of_judge(quality, self._posterior.panels[draw], judge, rng)
        return summary | {"noise_ratio": summary["noise"] / self._posterior.states[draw][1]["noise"].mean()}

    def replicate(self, state: State, rng: np.random.Generator) -> Floats:
        """Simulate the study again from one draw, with new items in the same cases."""
        posterior, by_judge = self._posterior, self._joint.study.by_judge
        perceived = np.empty(len(by_judge))
        draw, _, judge = self._complete(state, rng)
        quality, perceived[~by_judge] = posterior.problem.perceive(posterior.states[draw][0], rng)
        centre = judge.slope * quality + judge.shift[self._joint.layout.item_stratum]
        errors = judge.error / LOGISTIC_SD * rng.logistic(size=len(self._judged))
        perceived[by_judge] = centre[self._judged] + judge.by_case + judge.by_cluster + errors
        points = self._joint.points
        return points.scores(perceived, points.cuts(posterior.panels[draw].cutpoints, judge.cutpoints))

    def _complete(self, state: State, rng: np.random.Generator) -> tuple[int, Floats, Judge]:
        """Choose a draw of the panel, and draw each item's quality given the judge's scores too."""
        known, study = self._posterior, self._joint.study
        rank = np.clip(ndtr(state.fidelity_score) + rng.uniform(-_RANK_JITTER, _RANK_JITTER), 0, 1 - 1e-9)
        draw = int(known.by_fidelity[int(rank * len(known.by_fidelity))])

        shared, views = np.zeros(study.n_items), {}
        for units, total in [(known.integrated, state.integrated), (known.sampled, state.sampled)]:
            part = _part_of_quality(units, total, state, rng)
            shared += part[units.of_item]
            views[units.view] = (total - state.per_rest * part)[units.of_item[self._judged]]
        uniforms = rng.random((3, study.n_items))
        edges = self._edges(state, self._first_run + (uniforms[2] * self._n_runs).astype(np.intp))
        edges -= self._centres(state) + state.integrated[known.integrated.of_item]
        normals = rng.standard_normal(study.n_items)
        own = known.sd * draw_own_parts(
            edges, state.per_rest * known.sd, known.shape, state.error, uniforms, normals
        )
        seen = (state.per_mean * known.mean + state.per_rest * (shared + own)) / state.slope

        # The panel's draw has its own origin and unit, so the judge's line is moved to them.
        standard, level, spread = self._posterior.standardise(seen)
        slope = state.slope * spread / known.spread[draw]
        shift = state.level + state.slope * level - slope * known.level[draw]
        quality = known.level[draw][self._joint.layout.item_stratum] + known.spread[draw] * standard
        sd, case, cluster = state.spread * self._joint.reach, sources.JUDGE_BY_CASE, sources.JUDGE_BY_CLUSTER
        judge = Judge(
            slope, shift, state.error, state.cutpoints, sd[case], views[case], sd[cluster], views[cluster]
        )
        return draw, quality, judge


def _summed_sd(units: Units, state: State) -> Floats:
    return np.asarray(np.hypot(state.spread[units.view], state.per_rest * units.sd))


def _part_of_quality(units: Units, total: Floats, state: State, rng: np.random.Generator) -> Floats:
    """Draw each unit's part of quality, given its sum with the judge's view."""
    share = units.sd / (_summed_sd(units, state) + 1e-150)
    normals = rng.standard_normal(len(total))
    return np.asarray(total * state.per_rest * share**2 + share * state.spread[units.view] * normals)
