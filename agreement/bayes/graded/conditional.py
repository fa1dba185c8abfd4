"""A judge fitted against the physicians' posterior, which is far quicker than fitting them again with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from agreement.bayes.graded import layout as sources
from agreement.bayes.graded.conditional_likelihood import Line, Scores, draw_own_parts, log_likelihood
from agreement.bayes.graded.likelihood import (
    FIRST_SPREAD,
    JUDGE_NOISE,
    JUDGE_SLOPE,
    LEAST_NOISE,
    LOGISTIC_SD,
    N_SCALARS,
)
from agreement.bayes.graded.points import Judge, Panel
from agreement.bayes.graded.problem import GradedProblem
from agreement.bayes.graded.quality import Quality, Standardiser, Units, summarise_quality
from agreement.bayes.patterns import runs_of
from agreement.bayes.sampling import Effects, density_of
from agreement.core import Floats

# Draws of nearly the same fidelity stand in for one another.
_RANK_JITTER = 0.01
# The judge's scores may move the panel's fidelity by this many posterior SDs. Beyond it they would move more.
_MOST_PULL = 1.5


@dataclass(frozen=True)
class PanelPosterior:
    """Some draws of the physicians fitted alone."""

    problem: GradedProblem
    parameters: Sequence[Floats]
    panels: Sequence[Panel]
    noise: Floats  # the physicians' mean, in points
    reliability: float
    standardise: Standardiser
    quality: Quality

    @classmethod
    def of(
        cls, problem: GradedProblem, parameters: Sequence[Floats], qualities: Floats, noise: Floats, seed: int
    ) -> "PanelPosterior":
        standardise = Standardiser(problem.layout.item_stratum, problem.study.weight)
        quality = summarise_quality(qualities, problem.study, standardise, np.random.default_rng([seed, 6]))
        panels = [problem.read(draw).panel for draw in parameters]
        reliability = float(np.median([1 - panel.typical_error**2 for panel in panels]))
        return cls(problem, parameters, panels, noise, reliability, standardise, quality)


@dataclass(frozen=True)
class State:
    """The judge's parameters, and each unit's effect: its perceived part of quality plus the judge's view."""

    fidelity_score: float
    slope: float
    level: Floats  # by stratum
    spread: Floats  # by source
    line: Line
    integrated: Floats
    sampled: Floats


class ConditionalProblem:
    """One judge's posterior over a few unknowns: the panel's fidelity as a normal score, and its own parameters.

    With clusters, the summed effects of the cases or of the clusters, whichever are fewer, are unknowns too.

    Their priors are those of the joint model, evaluated with the panel's part held still.
    """

    def __init__(self, joint: GradedProblem, posterior: PanelPosterior) -> None:
        self._joint, self._posterior = joint, posterior
        study, layout, quality = joint.study, joint.layout, posterior.quality
        self._by_judge = study.rater == len(study.panel)
        self._judged = item = study.item[self._by_judge]
        first, n_runs = runs_of(study)
        n_runs = n_runs[self._by_judge[first]]
        unit, n_levels = quality.integrated.of_item[item], len(quality.sampled.sd)
        order = np.argsort(unit, kind="stable")
        thresholds = layout.threshold_sets[-1]
        self._scores = Scores(
            case_start=np.searchsorted(unit[order], np.arange(len(quality.integrated.sd) + 1)),
            item=item[order],
            weight=(np.repeat(1 / n_runs, n_runs) * study.weight[item])[order],
            edges=np.c_[thresholds.lower, thresholds.upper][order],
            item_level=layout.item_stratum * n_levels + quality.sampled.of_item,
            item_mean=quality.mean,
            item_sd=quality.sd,
            item_shape=quality.shape,
            case_sd=quality.integrated.sd,
        )
        # An item's runs lie side by side.
        scored, first_run = np.unique(item[order], return_index=True)
        self._first_run, self._n_runs = np.full(study.n_items, -1), np.bincount(item, minlength=study.n_items)
        self._first_run[scored] = first_run
        self._level, self._spread = quality.level.mean(axis=0), float(quality.spread.mean())
        self._bind_priors()

    def _bind_priors(self) -> None:
        joint, reliability = self._joint, self._posterior.reliability
        own = joint.layout.source == sources.JUDGE_BY_STRATUM
        shifts = Effects._make(
            [*(values[own] for values in joint.effects[:-1]), joint.effects.score_variance]
        )
        self._prior = prior = density_of(joint, shifts, likelihood=lambda parameters: (0.0, 0 * parameters))
        prior.start[prior.places["reliability_logit"]] = np.log(reliability / (1 - reliability))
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
        sampled = np.zeros(len(self._posterior.quality.sampled.sd) - 1)
        self.start: Floats = np.r_[0, prior.start[self._plain], np.log(prior.start[self._logged]), sampled]

    def log_density(self, point: Floats, rng: np.random.Generator) -> tuple[float, State]:
        quality, full = self._posterior.quality, self._prior.start.copy()
        first = 1 + len(self._plain)
        logs, scaled = point[first : first + len(self._logged)], point[first + len(self._logged) :]
        full[self._plain], full[self._logged] = point[1:first], np.exp(logs)
        parameters = self._prior.parameters(full)
        log_prior = self._prior.value_and_gradient(full)[0] + logs.sum() - point[0] ** 2 / 2

        fidelity = np.tanh(np.arctanh(quality.fidelity) + quality.fidelity_error * point[0])
        slope, first_contrast = parameters[JUDGE_SLOPE], len(parameters) - self._shifts.shape[1]
        level = self._shifts @ parameters[first_contrast:] + slope * self._level
        spread = parameters[FIRST_SPREAD:N_SCALARS] * self._is_present
        line = Line(
            per_mean=float(slope * self._spread * fidelity / quality.fidelity),
            per_rest=float(slope * self._spread * np.sqrt((1 - fidelity**2) / (1 - quality.fidelity**2))),
            error=float(np.hypot(parameters[JUDGE_NOISE], LEAST_NOISE)),
            by_case_sd=float(spread[quality.integrated.view]),
            level=level,
            cutpoints=parameters[N_SCALARS + len(self._joint.start["panel_sticks"]) : first_contrast].copy(),
        )
        sampled = np.zeros(len(scaled) + 1)
        if len(scaled):
            sampled[1:], own_prior = self._sampled_effects(scaled, line, spread[quality.sampled.view])
            # The scores cannot tell the effects' mean from a shift of all cutpoints, so these are measured from it.
            log_prior, level = log_prior + own_prior, level - sampled[1:].mean()
            line = line._replace(level=np.add.outer(level, sampled).ravel())
        integrated = rng.random(len(quality.integrated.sd))
        value = log_prior + log_likelihood(self._scores, line, integrated)
        return value, State(point[0], slope, level, spread, line, integrated, sampled)

    def _sampled_effects(self, scaled: Floats, line: Line, view_sd: float) -> tuple[Floats, float]:
        """Return the summed effects and their log prior. Their differences are unknowns in rough posterior SDs."""
        quality = self._posterior.quality
        sd = np.hypot(view_sd, line.per_rest * quality.sampled.sd[1:])
        information = (
            self._scores.weight.sum() / len(sd) / (line.error**2 + (line.per_rest * quality.sd.mean()) ** 2)
        )
        narrowing = 1 / np.sqrt(1 + information * np.mean(sd**2))
        standard = scaled.mean() + narrowing * (scaled - scaled.mean())
        return sd * standard, (len(sd) - 1) * np.log(narrowing) - standard @ standard / 2

    def is_sound(self, points: Floats) -> bool:
        """Whether the judge's scores leave the physicians' posterior much as it was, which the method assumes."""
        return bool(abs(points[:, 0].mean()) <= _MOST_PULL)

    def summarise(self, state: State, rng: np.random.Generator) -> dict[str, Any]:
        """Turn one draw into the quantities that the trace keeps."""
        draw, quality, judge = self._complete(state, rng)
        summary = self._joint.points.of_judge(quality, self._posterior.panels[draw], judge, rng)
        return summary | {"noise_ratio": summary["noise"] / self._posterior.noise[draw]}

    def replicate(self, state: State, rng: np.random.Generator) -> Floats:
        """Simulate the study again from one draw, with new items in the same cases."""
        posterior, perceived = self._posterior, np.empty(len(self._by_judge))
        draw, _, judge = self._complete(state, rng)
        quality, perceived[~self._by_judge] = posterior.problem.perceive(posterior.parameters[draw], rng)
        centre = judge.slope * quality + judge.shift[self._joint.layout.item_stratum]
        errors = judge.error / LOGISTIC_SD * rng.logistic(size=len(self._judged))
        perceived[self._by_judge] = centre[self._judged] + judge.by_case + judge.by_cluster + errors
        points = self._joint.points
        return points.scores(perceived, points.cuts(posterior.panels[draw].cutpoints, judge.cutpoints))

    def _complete(self, state: State, rng: np.random.Generator) -> tuple[int, Floats, Judge]:
        """Choose a draw of the panel, and draw each item's quality given the judge's scores too."""
        known, line, study = self._posterior.quality, state.line, self._joint.study
        rank = np.clip(ndtr(state.fidelity_score) + rng.uniform(-_RANK_JITTER, _RANK_JITTER), 0, 1 - 1e-9)
        draw = int(known.by_fidelity[int(rank * len(known.by_fidelity))])

        shared, views = np.zeros(study.n_items), {}
        for units, total in [(known.integrated, state.integrated), (known.sampled, state.sampled)]:
            part = _part_of_quality(units, total, line.per_rest, state.spread[units.view], rng)
            shared += part[units.of_item]
            views[units.view] = (total - line.per_rest * part)[units.of_item[self._judged]]
        uniforms, effect = rng.random((3, study.n_items)), state.integrated[known.integrated.of_item]
        item_score = self._first_run + (uniforms[2] * self._n_runs).astype(np.intp)
        own = draw_own_parts(
            self._scores, line, item_score, effect, uniforms, rng.standard_normal(study.n_items)
        )
        seen = (line.per_mean * known.mean + line.per_rest * (shared + own)) / state.slope

        # The panel's draw has its own origin and unit, so the judge's line is moved to them.
        standard, level, spread = self._posterior.standardise(seen)
        slope = state.slope * spread / known.spread[draw]
        shift = state.level + state.slope * level - slope * known.level[draw]
        quality = known.level[draw][self._joint.layout.item_stratum] + known.spread[draw] * standard
        sd, case, cluster = state.spread * self._joint.reach, sources.JUDGE_BY_CASE, sources.JUDGE_BY_CLUSTER
        judge = Judge(
            slope, shift, line.error, line.cutpoints, sd[case], views[case], sd[cluster], views[cluster]
        )
        return draw, quality, judge


def _part_of_quality(
    units: Units, total: Floats, per_rest: float, view_sd: float, rng: np.random.Generator
) -> Floats:
    """Draw each unit's part of quality, given its sum with the judge's view."""
    variance = view_sd**2 + (per_rest * units.sd) ** 2 + 1e-300
    mean, sd = total * per_rest * units.sd**2 / variance, units.sd * view_sd / np.sqrt(variance)
    return np.asarray(mean + sd * rng.standard_normal(len(total)))
