"""The stages of a fit: the physicians alone, and then each judge, side by side."""

import math
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np

from agreement.bayes.checks import Checks
from agreement.bayes.graded import ConditionalProblem, GradedProblem, ItemRanges, PanelPosterior, item_ranges
from agreement.bayes.nominal import NominalProblem
from agreement.bayes.sampling import (
    FEW_SCORES,
    WORK_FOR_THREADS,
    Advance,
    Problem,
    Run,
    Settings,
    importance_sample,
    sample_until_sound,
)
from agreement.bayes.study import Study
from agreement.bayes.trace import FitInputs
from agreement.core import Progress

# Draws of the physicians from which the items' quality is summarised.
_PANEL_DRAWS = 1000
# The rough time of a run of NUTS, in judges fitted against the physicians' posterior.
_COST_OF_NUTS = 8
_ENOUGH_PHYSICIANS = 5


@dataclass(frozen=True)
class Stage:
    """The draws of one posterior: the panel's, or one judge's."""

    run: Run
    checks: Checks
    description: dict[str, Any]
    is_approximate: bool = False


class _Pace:
    """Adds up the stages' progress, from any thread, and stops them once the fit is given up."""

    def __init__(self, progress: Progress, costs: list[int]) -> None:
        self._progress, self._costs, self._done = progress, costs, [0.0] * len(costs)
        self._lock = threading.Lock()
        self.is_stopped = False

    def of(self, position: int, label: str) -> Advance:
        def advance(share: float) -> None:
            if self.is_stopped:
                raise InterruptedError
            with self._lock:
                self._done[position] = max(self._done[position], share)
                self._progress(label, float(np.average(self._done, weights=self._costs)))

        return advance


class _Pointwise:
    """A problem whose draws also give its raters' simulated scores and, for the panel, each item's log likelihood."""

    def __init__(self, problem: Any, study: Study) -> None:
        self._problem, self._is_panel = problem, not study.judges
        self._own = self._is_panel | (study.rater == len(study.panel))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._problem, name)

    def summarise(self, state: Any, rng: np.random.Generator) -> dict[str, Any]:
        # A spawned generator leaves the other draws as they were in the fit.
        more = {"score": self._problem.replicate(state, rng.spawn(1)[0])[self._own].astype(np.float32)}
        more |= {"log_likelihood": self._problem.item_log_likelihood(state)} if self._is_panel else {}
        return dict(self._problem.summarise(state, rng) | more)


def problem_of(study: Study) -> GradedProblem | NominalProblem:
    return NominalProblem(study) if study.is_nominal else GradedProblem(study)


def fit_stages(inputs: FitInputs, progress: Progress) -> tuple[list[Stage], ItemRanges | None]:
    """Fit the physicians and each judge. Ordered scores also get each item's range."""
    study = inputs.study
    may_approximate = not (inputs.exact or study.is_nominal)
    pace = _Pace(progress, [_COST_OF_NUTS] + [1 if may_approximate else _COST_OF_NUTS] * len(study.judges))
    panel, ranges, posterior = _fit_panel(
        replace(inputs, study=study.with_only(None)), pace.of(0, "Sampling the physicians")
    )

    def fit_judge(position: int) -> Stage:
        judge = study.judges[position]
        # A judge's seed comes from its name, so that its results do not depend on which others are there.
        own = replace(
            inputs, study=study.with_only(judge), seed=zlib.crc32(f"{inputs.seed} {judge}".encode())
        )
        return _fit_judge(
            own, posterior if may_approximate else None, pace.of(1 + position, f"Sampling {judge}")
        )

    # An exact run spreads its own chains over the cores.
    side_by_side = may_approximate and len(study.score) > WORK_FOR_THREADS
    threads = ThreadPoolExecutor(joblib.cpu_count() if side_by_side else 1)
    try:
        return [panel, *threads.map(fit_judge, range(len(study.judges)))], ranges
    finally:
        pace.is_stopped = True
        threads.shutdown(cancel_futures=True)


def _fit_panel(inputs: FitInputs, advance: Advance) -> tuple[Stage, ItemRanges | None, PanelPosterior | None]:
    problem, seed = problem_of(inputs.study), inputs.seed
    stage = _by_nuts(inputs, problem, advance, n_kept=0 if inputs.study.is_nominal else _PANEL_DRAWS)
    if isinstance(problem, NominalProblem):
        return stage, None, None
    parameters, noise = stage.run.parameters, stage.run.kept("noise").mean(axis=1)
    qualities = problem.draw_qualities(parameters, np.random.default_rng([seed, 8]))
    ranges = item_ranges(problem, parameters, qualities, inputs.confidence_level, seed)
    return stage, ranges, PanelPosterior.of(problem, parameters, qualities, noise, seed)


def _fit_judge(inputs: FitInputs, posterior: PanelPosterior | None, advance: Advance) -> Stage:
    study, problem = inputs.study, problem_of(inputs.study)
    if posterior is not None and isinstance(problem, GradedProblem):
        # In a large study the physicians' run is so slow that more precision for a judge costs little beside it.
        effort = math.ceil(inputs.draws / (1000 if len(study.score) < FEW_SCORES else 500))
        conditional, checks = _recorded(ConditionalProblem(problem, posterior), inputs), Checks(study)
        if run := importance_sample(
            conditional, checks.statistics, inputs.draws, effort, inputs.seed, advance
        ):
            return Stage(run, checks, _described(study, problem), is_approximate=True)
    return _by_nuts(inputs, problem, advance)


def _by_nuts(inputs: FitInputs, problem: Problem, advance: Advance, n_kept: int = 0) -> Stage:
    checks, settings = (
        Checks(inputs.study),
        replace(_settings(inputs.study, problem, inputs.draws), n_kept=n_kept),
    )
    run = sample_until_sound(_recorded(problem, inputs), checks.statistics, settings, inputs.seed, advance)
    return Stage(run, checks, _described(inputs.study, problem))


def _recorded(problem: Any, inputs: FitInputs) -> Any:
    return _Pointwise(problem, inputs.study) if inputs.pointwise else problem


def _settings(study: Study, problem: Problem, draws: int) -> Settings:
    # An SD that rests on a few physicians, pools or clusters makes a funnel, in which long steps diverge.
    has_funnel = len(study.panel) < _ENOUGH_PHYSICIANS or study.pool.any() or study.has_clusters
    is_loose = study.is_nominal or problem.is_coarse or problem.error_spread is not None
    is_plain = not (has_funnel or is_loose or study.judges)
    return Settings.usual(draws, len(study.score), len(problem.effects.source), is_plain)


def _described(study: Study, problem: Problem) -> dict[str, Any]:
    items = np.unique(study.item[study.rater == len(study.panel)] if study.judges else study.item)
    return problem.description() | {
        "n_items": len(items),
        "n_cases": len(np.unique(study.case[items])) if study.n_cases < study.n_items else len(items),
        "group_sizes": np.bincount(study.group[items], minlength=len(study.groups)).tolist(),
        "group_weights": np.bincount(study.group[items], study.weight[items], len(study.groups)).tolist(),
    }
