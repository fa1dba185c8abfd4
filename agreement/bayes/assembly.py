"""Joining the stages' draws into one record."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr

from agreement.bayes.diagnostics import Diagnostics
from agreement.bayes.graded import ItemRanges
from agreement.bayes.items import item_record, item_table, range_notes, share_outside
from agreement.bayes.run_noise import run_noise_draws
from agreement.bayes.sampling import CHAINS, Run
from agreement.bayes.stages import Stage
from agreement.bayes.study import Study, default_priors
from agreement.core import Floats, listed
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
    "cluster_sd": (),
    "physician_by_cluster_sd": (),
    "skill_sd": (),
    "prevalence": ("label",),
    "noise_ratio": (),
    "judge_slope": (),
    "judge_by_case_sd": (),
    "judge_by_cluster_sd": (),
    "group_bias": ("group",),
}
_BY_RATER = {"bias": (), "noise": (), "confusion": ("label", "given")}


def assemble(
    study: Study, stages: Sequence[Stage], ranges: ItemRanges | None, confidence_level: float, seed: int
) -> xr.DataTree:
    """Return the record of a fit: the draws in groups, and all else as JSON."""
    posterior, working = _draws(study, stages, seed)
    diagnostics = _diagnostics(study, [stage.run for stage in stages])
    notes = study.notes + (() if ranges is None else range_notes(study, ranges))
    description: dict[str, Any] = {
        "panel": study.panel,
        "judges": study.judges,
        "scale": scale_to_json(study.scale),
        "unit": study.unit,
        "confidence_level": confidence_level,
        "seed": seed,
        "priors": _changed_priors(study),
        "fingerprints": study.fingerprints,
        "judge_scales": {name: scale_to_json(scale) for name, scale in study.judge_scales.items()},
        "method": "".join(_method(study, diagnostics.approximated, posterior.sizes["draw"], seed)),
        "notes": [(note.code, note.text, note.is_warning, note.advice) for note in notes],
        "diagnostics": asdict(diagnostics),
        "pool_sizes": np.bincount(study.physician_pool).tolist(),
        "stages": [stage.description for stage in stages],
        "score_check": [row for stage in stages for row in stage.score_check],
        "agreement_check": [row for stage in stages for row in stage.agreement_check],
    }
    diverging = [
        stage.run.sampler_statistics["diverging"] for stage in stages if stage.run.sampler_statistics
    ]
    statistics = stages[0].run.sampler_statistics | {"diverging": np.any(diverging, axis=0)}
    sample_stats = xr.Dataset(
        {name: (("chain", "draw"), values) for name, values in statistics.items()},
        coords={"chain": posterior["chain"], "draw": posterior["draw"]},
    )
    groups = {"posterior": posterior, "sample_stats": sample_stats, "working": working}
    if ranges is not None:
        groups["items"] = items = item_record(study, ranges)
        description["held_out_share"] = ranges.held_out_share
        description["share_outside"] = {
            judge: share_outside(item_table(items, index, study.scale), study.weight)
            for index, judge in enumerate(study.judges)
        }
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs={"description": json.dumps(description)}), **groups})


def _diagnostics(study: Study, runs: Sequence[Run]) -> Diagnostics:
    """Return the worst of each check. If the physicians' run failed, no rater's results are usable."""
    checks, by_judge = [run.diagnostics for run in runs], dict(zip(study.judges, runs[1:], strict=True))
    failed = tuple(judge for judge, run in by_judge.items() if not run.diagnostics.ok)
    return Diagnostics(
        max_rhat=max(check.max_rhat for check in checks),
        min_ess=min(check.min_ess for check in checks),
        divergences=sum(check.divergences for check in checks),
        retried=any(check.retried for check in checks),
        unusable=failed if checks[0].ok else study.raters,
        approximated=tuple(judge for judge, run in by_judge.items() if not run.sampler_statistics),
    )


def _method(study: Study, approximated: Sequence[str], n_draws: int, seed: int) -> Iterator[str]:
    model = "Dawid-Skene model" if study.is_nominal else "graded-response model"
    yield f"Hierarchical {model} in PyMC, sampled by NUTS in {CHAINS} chains of {n_draws:,} draws (seed {seed}), "
    if approximated:
        who = (
            "each judge"
            if len(approximated) == len(study.judges)
            else listed(approximated, len(approximated))
        )
        yield f"{who} then fitted against the panel's posterior by adaptive importance sampling, "
    for name, scale in _changed_priors(study).items():
        yield f"with a half-normal prior of scale {scale:g} on {name}, "
    yield "with equal-tailed credible intervals."


def _changed_priors(study: Study) -> dict[str, float]:
    return {name: scale for name, scale in study.priors.items() if scale != default_priors(study.scale)[name]}


def _draws(study: Study, stages: Sequence[Stage], seed: int) -> tuple[xr.Dataset, xr.Dataset]:
    panel, *judges = (dict(stage.run.draws) for stage in stages)
    n_draws = panel["noise"].shape[1]
    posterior: dict[str, Any] = {}
    working: dict[str, Any] = {}
    absent = (() if study.case.any() else ("case_sd",)) + (() if study.has_clusters else ("cluster_sd",))
    for name in [name for name in _BY_RATER if name in panel]:
        values = np.concatenate([panel.pop(name), *(draws.pop(name)[:, :, None] for draws in judges)], axis=2)
        posterior[name] = (("chain", "draw", "rater", *_BY_RATER[name]), values)

    by_judge = {name: _stacked([draws[name] for draws in judges]) for name in (judges[0] if judges else ())}
    for leading, variables in [(("chain", "draw"), panel), (("chain", "draw", "judge"), by_judge)]:
        for name, values in variables.items():
            if name not in _POSTERIOR:
                own = (f"{name}_{axis}" for axis in range(values.ndim - len(leading)))
                working[name] = ((*leading, *own), values)
            elif not name.endswith(absent):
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
