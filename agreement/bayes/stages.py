"""The stages of a fit: the physicians alone, and then each judge, side by side."""

import math
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np

from agreement.bayes.checks import predictive_checks
from agreement.bayes.graded import ConditionalProblem, GradedProblem, ItemRanges, PanelPosterior, item_ranges
from agreement.bayes.nominal import NominalProblem
from agreement.bayes.sampling import (
    WORK_FOR_THREADS,
    Advance,
    Problem,
    Run,
    evenly,
    importance_sample,
    sample_until_sound,
)
from agreement.bayes.study import Study
from agreement.bayes.trace import FitInputs
from agreement.core import Progress, noun

# Studies simulated for the posterior predictive checks.
N_REPLICATES = 400
# The rough time of a run of NUTS, in judges fitted against the physicians' posterior.
_COST_OF_NUTS = 8
_MANY_SCORES = 5_000


class Stage(NamedTuple):
    """The draws of one posterior, the panel's or one judge's, and the rows of its predictive checks."""

    run: Run
    description: dict[str, Any]
    score_check: list[list[Any]]
    agreement_check: list[list[Any]]


def problem_of(study: Study) -> GradedProblem | NominalProblem:
    return NominalProblem(study) if study.is_nominal else GradedProblem(study)


def fit_stages(inputs: FitInputs, progress: Progress) -> tuple[list[Stage], ItemRanges | None]:
    """Fit the physicians and each judge. Ordered scores also get each item's range."""
    study = inputs.study
    may_approximate = not (inputs.exact or study.is_nominal)
    costs = [_COST_OF_NUTS] + [1 if may_approximate else _COST_OF_NUTS] * len(study.judges)
    done, lock, given_up = [0.0] * len(costs), threading.Lock(), threading.Event()

    def advance(position: int, share: float) -> None:
        if given_up.is_set():
            raise InterruptedError
        with lock:
            done[position] = max(done[position], share)
            label = f"Sampling {(f'the {noun.physicians}', *study.judges)[position]}"
            progress(label, float(np.average(done, weights=costs)))

    def fit_judge(position: int, judge: str) -> Stage:
        # A judge's seed comes from its name, so that its results do not depend on which others are there.
        seed = zlib.crc32(f"{inputs.seed} {judge}".encode())
        own = replace(inputs, study=study.with_only(judge), seed=seed)
        return _fit_judge(own, posterior if may_approximate else None, partial(advance, position))

    panel, ranges, posterior = _fit_panel(replace(inputs, study=study.with_only(None)), partial(advance, 0))
    # An exact run spreads its own chains over the cores.
    side_by_side = may_approximate and len(study.score) > WORK_FOR_THREADS
    threads = ThreadPoolExecutor(joblib.cpu_count() if side_by_side else 1)
    try:
        return [panel, *threads.map(fit_judge, range(1, len(costs)), study.judges)], ranges
    finally:
        given_up.set()
        threads.shutdown(cancel_futures=True)


def _fit_panel(inputs: FitInputs, advance: Advance) -> tuple[Stage, ItemRanges | None, PanelPosterior | None]:
    problem = problem_of(inputs.study)
    run = _by_nuts(inputs, problem, advance)
    stage = _stage(inputs, problem, run)
    if isinstance(problem, NominalProblem):
        return stage, None, None
    parameters = [state for state, _ in run.states]
    qualities = problem.draw_qualities(parameters, np.random.default_rng([inputs.seed, 8]))
    ranges = item_ranges(problem, parameters, qualities, inputs.confidence_level, inputs.seed)
    return stage, ranges, PanelPosterior(problem, run.states, qualities, inputs.seed)


def _fit_judge(inputs: FitInputs, posterior: PanelPosterior | None, advance: Advance) -> Stage:
    problem = problem_of(inputs.study)
    if posterior is not None and isinstance(problem, GradedProblem):
        conditional = ConditionalProblem(problem, posterior)
        summarise = partial(_summarise, inputs, conditional)
        # In a large study the physicians' run is so slow that more precision for a judge costs little beside it.
        effort = math.ceil(inputs.draws / (1000 if len(inputs.study.score) < _MANY_SCORES else 500))
        if run := importance_sample(conditional, summarise, inputs.draws, effort, inputs.seed, advance):
            return _stage(inputs, conditional, run)
    return _stage(inputs, problem, _by_nuts(inputs, problem, advance))


def _by_nuts(inputs: FitInputs, problem: Problem, advance: Advance) -> Run:
    return sample_until_sound(
        problem, partial(_summarise, inputs, problem), inputs.draws, inputs.seed, advance
    )


def _summarise(inputs: FitInputs, problem: Any, state: Any, rng: np.random.Generator) -> dict[str, Any]:
    """Summarise a draw. If asked, add its raters' simulated scores and, for the panel, each item's log likelihood."""
    study, summary = inputs.study, dict(problem.summarise(state, rng))
    if inputs.pointwise:
        # A spawned generator leaves the other draws as they were in the fit.
        summary["score"] = problem.replicate(state, rng.spawn(1)[0])[study.of_stage].astype(np.float32)
        summary |= {} if study.judges else {"log_likelihood": problem.item_log_likelihood(state)}
    return summary


def _stage(inputs: FitInputs, problem: Any, run: Run) -> Stage:
    study, rng = inputs.study, np.random.default_rng([inputs.seed, 10])
    chosen = evenly(len(run.states), N_REPLICATES)
    replicates = (problem.replicate(run.states[index][0], rng) for index in chosen)
    items = np.unique(study.item[study.of_stage])
    description = problem.description() | {
        "n_items": len(items),
        "n_cases": len(np.unique(study.case[items])) if study.n_cases < study.n_items else len(items),
        "group_sizes": np.bincount(study.group[items], minlength=len(study.groups)).tolist(),
        "group_weights": np.bincount(study.group[items], study.weight[items], len(study.groups)).tolist(),
    }
    checks = predictive_checks(study, replicates, inputs.confidence_level)
    return Stage(run._replace(states=()), description, *checks)
