"""Sampling the panel and each judge, and joining the draws into one record."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import xarray as xr

from agreement.bayes.checks import Checks
from agreement.bayes.diagnostics import combined
from agreement.bayes.graded import GradedProblem
from agreement.bayes.nominal import NominalProblem
from agreement.bayes.run_noise import run_noise_draws
from agreement.bayes.sampling import CHAINS, Problem, Run, Settings, sample_until_sound
from agreement.bayes.study import Study
from agreement.core import Floats
from agreement.matrix import scale_to_json

# What a reader of the trace wants to see, with the dimensions after chain, draw and judge.
_POSTERIOR = {
    "reliability": (),
    "cutpoints": ("cutpoint",),
    "latent_bias": ("physician",),
    "bias_sd": (),
    "log_noise_sd": (),
    "case_sd": (),
    "physician_by_case_sd": (),
    "skill_sd": (),
    "prevalence": ("label",),
    "noise_ratio": (),
    "judge_slope": (),
    "judge_by_case_sd": (),
    "group_bias": ("group",),
}
_BY_RATER = {"bias": (), "noise": (), "confusion": ("label", "given")}
_NEED_CASES = ("case_sd", "physician_by_case_sd", "judge_by_case_sd")


@dataclass(frozen=True)
class Stage:
    """The result of one run of the sampler: the panel's, or one judge's."""

    run: Run
    checks: Checks
    description: dict[str, Any]
    n_items: int
    n_cases: int


def fit_stage(study: Study, draws: int, seed: int, advance: Callable[[float], None]) -> Stage:
    """Sample the physicians with at most one judge."""
    problem: Problem = NominalProblem(study) if study.is_nominal else GradedProblem(study)
    checks = Checks(study)
    settings = Settings.usual(draws, len(study.score))
    run = sample_until_sound(problem, checks.statistics, settings, seed, advance)
    items = np.unique(study.item[study.rater == len(study.panel)] if study.judges else study.item)
    n_cases = len(np.unique(study.case[items])) if study.n_cases < study.n_items else len(items)
    sizes = np.bincount(study.group[items], minlength=len(study.groups)).tolist()
    return Stage(run, checks, problem.description() | {"group_sizes": sizes}, len(items), n_cases)


def assemble(study: Study, stages: Sequence[Stage], confidence_level: float, seed: int) -> xr.DataTree:
    """Return the record of a fit: the draws in groups, and all else as JSON."""
    posterior, working = _draws(study, stages, seed)
    failed = [not stage.run.diagnostics.ok for stage in stages]
    unusable = tuple(judge for judge, bad in zip(study.judges, failed[1:], strict=True) if bad)
    diagnostics = combined(
        [stage.run.diagnostics for stage in stages], study.raters if failed[0] else unusable
    )
    checks = [stage.checks.rows(stage.run.replicates, confidence_level) for stage in stages]
    model = "Dawid-Skene model" if study.is_nominal else "graded-response model"
    description = {
        "panel": study.panel,
        "judges": study.judges,
        "scale": scale_to_json(study.scale),
        "unit": study.unit,
        "confidence_level": confidence_level,
        "seed": seed,
        "fingerprints": study.fingerprints,
        "method": f"Hierarchical {model} in PyMC, sampled by NUTS in {CHAINS} chains of "
        f"{posterior.sizes['draw']:,} draws (seed {seed}), with equal-tailed credible intervals.",
        "notes": [(note.code, note.text, note.is_warning) for note in study.notes],
        "diagnostics": asdict(diagnostics),
        "pool_sizes": np.bincount(study.physician_pool).tolist(),
        "stages": [{"n_items": s.n_items, "n_cases": s.n_cases, **s.description} for s in stages],
        "score_check": [row for scores, _ in checks for row in scores],
        "agreement_check": [row for _, pairs in checks for row in pairs],
    }
    statistics = dict(stages[0].run.sampler_statistics)
    statistics["diverging"] = np.any([stage.run.sampler_statistics["diverging"] for stage in stages], axis=0)
    sample_stats = xr.Dataset(
        {name: (("chain", "draw"), values) for name, values in statistics.items()},
        coords={"chain": posterior["chain"], "draw": posterior["draw"]},
    )
    root = xr.Dataset(attrs={"description": json.dumps(description)})
    return xr.DataTree.from_dict(
        {"/": root, "posterior": posterior, "sample_stats": sample_stats, "working": working}
    )


def _draws(study: Study, stages: Sequence[Stage], seed: int) -> tuple[xr.Dataset, xr.Dataset]:
    panel, *judges = (dict(stage.run.draws) for stage in stages)
    n_draws = panel["noise"].shape[1]
    posterior: dict[str, Any] = {}
    working: dict[str, Any] = {}
    for name in [name for name in _BY_RATER if name in panel]:
        values = np.concatenate([panel.pop(name), *(draws.pop(name)[:, :, None] for draws in judges)], axis=2)
        posterior[name] = (("chain", "draw", "rater", *_BY_RATER[name]), values)

    by_judge = {name: _stacked([draws[name] for draws in judges]) for name in (judges[0] if judges else ())}
    for leading, variables in [(("chain", "draw"), panel), (("chain", "draw", "judge"), by_judge)]:
        for name, values in variables.items():
            if name not in _POSTERIOR:
                own = (f"{name}_{axis}" for axis in range(values.ndim - len(leading)))
                working[name] = ((*leading, *own), values)
            elif study.case.any() or name not in _NEED_CASES:
                posterior[name] = ((*leading, *_POSTERIOR[name]), values)
    if repeated := run_noise_draws(study, (CHAINS, n_draws), seed):
        posterior["run_noise"] = (("chain", "draw", "repeated"), np.stack(list(repeated.values()), axis=2))

    labels = [str(level) for level in study.scale.levels]
    coords: dict[str, Any] = {
        "chain": range(CHAINS),
        "draw": range(n_draws),
        "rater": study.raters,
        "physician": study.panel,
        "judge": study.judges,
        "repeated": repeated,
        "group": study.groups,
        "cutpoint": stages[0].description.get("knots", ()),
        "label": [labels[index] for index in stages[0].description.get("classes", ())],
        "given": labels,
    }
    shown, kept = xr.Dataset(posterior), xr.Dataset(working)
    return (
        shown.assign_coords({dim: list(coords[str(dim)]) for dim in shown.dims}),
        kept.assign_coords({dim: list(coords[str(dim)]) for dim in kept.dims if dim in coords}),
    )


def _stacked(arrays: list[Floats]) -> Floats:
    """Stack the judges' draws after chain and draw, padding the shorter with NaN."""
    shape = np.max([array.shape for array in arrays], axis=0)
    padding = [[(0, size) for size in shape - array.shape] for array in arrays]
    return np.stack(
        [np.pad(a, pad, constant_values=np.nan) for a, pad in zip(arrays, padding, strict=True)], axis=2
    )
