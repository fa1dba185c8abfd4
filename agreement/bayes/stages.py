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


def fit_stages(
    study: Study, draws: int, exact: bool, confidence_level: float, seed: int, progress: Progress
) -> tuple[list[Stage], ItemRanges | None]:
    """Fit the physicians and each judge. Ordered scores also get each item's range."""
    may_approximate = not (exact or study.is_nominal or study.has_clusters)
    pace = _Pace(progress, [_COST_OF_NUTS] + [1 if may_approximate else _COST_OF_NUTS] * len(study.judges))
    panel, ranges, posterior = _fit_panel(
        study.with_only(None), draws, confidence_level, seed, pace.of(0, "Sampling the physicians")
    )

    def fit_judge(position: int) -> Stage:
        judge = study.judges[position]
        # A judge's seed comes from its name, so that its results do not depend on which others are there.
        own_seed, advance = zlib.crc32(f"{seed} {judge}".encode()), pace.of(1 + position, f"Sampling {judge}")
        return _fit_judge(
            study.with_only(judge), posterior if may_approximate else None, draws, own_seed, advance
        )

    # An exact run spreads its own chains over the cores.
    side_by_side = may_approximate and len(study.score) > WORK_FOR_THREADS
    threads = ThreadPoolExecutor(joblib.cpu_count() if side_by_side else 1)
    try:
        return [panel, *threads.map(fit_judge, range(len(study.judges)))], ranges
    finally:
        pace.is_stopped = True
        threads.shutdown(cancel_futures=True)


def _fit_panel(
    study: Study, draws: int, confidence_level: float, seed: int, advance: Advance
) -> tuple[Stage, ItemRanges | None, PanelPosterior | None]:
    problem = NominalProblem(study) if study.is_nominal else GradedProblem(study)
    checks = Checks(study)
    settings = replace(_settings(study, problem, draws), n_kept=0 if study.is_nominal else _PANEL_DRAWS)
    run = sample_until_sound(problem, checks.statistics, settings, seed, advance)
    stage = Stage(run, checks, _described(study, problem))
    if isinstance(problem, NominalProblem):
        return stage, None, None
    qualities = problem.draw_qualities(run.parameters, np.random.default_rng([seed, 8]))
    ranges = item_ranges(problem, run.parameters, qualities, confidence_level, seed)
    noise = run.kept("noise").mean(axis=1)
    return stage, ranges, PanelPosterior.of(problem, run.parameters, qualities, noise, seed)


def _fit_judge(
    study: Study, posterior: PanelPosterior | None, draws: int, seed: int, advance: Advance
) -> Stage:
    problem = NominalProblem(study) if study.is_nominal else GradedProblem(study)
    checks, description = Checks(study), _described(study, problem)
    if posterior is not None and isinstance(problem, GradedProblem):
        # In a large study the physicians' run is so slow that more precision for a judge costs little beside it.
        effort = math.ceil(draws / (1000 if len(study.score) < FEW_SCORES else 500))
        run = importance_sample(
            ConditionalProblem(problem, posterior), checks.statistics, draws, effort, seed, advance
        )
        if run is not None:
            return Stage(run, checks, description, is_approximate=True)
    settings = _settings(study, problem, draws)
    return Stage(sample_until_sound(problem, checks.statistics, settings, seed, advance), checks, description)


def _settings(study: Study, problem: Problem, draws: int) -> Settings:
    # An SD that rests on a few physicians, pools or clusters makes a funnel, in which long steps diverge.
    has_funnel = len(study.panel) < _ENOUGH_PHYSICIANS or study.pool.any() or study.has_clusters
    is_loose = study.is_nominal or problem.is_coarse or problem.error_spread is not None
    is_plain = not (has_funnel or is_loose or study.judges)
    return Settings.usual(draws, len(study.score), len(problem.start["scaled_effects"]), is_plain)


def _described(study: Study, problem: Problem) -> dict[str, Any]:
    items = np.unique(study.item[study.rater == len(study.panel)] if study.judges else study.item)
    return problem.description() | {
        "n_items": len(items),
        "n_cases": len(np.unique(study.case[items])) if study.n_cases < study.n_items else len(items),
        "group_sizes": np.bincount(study.group[items], minlength=len(study.groups)).tolist(),
        "group_weights": np.bincount(study.group[items], study.weight[items], len(study.groups)).tolist(),
    }
