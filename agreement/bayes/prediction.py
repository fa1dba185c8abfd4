"""What a physician would give to an item that only a judge has scored."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, log_expit, softmax

from agreement.bayes.population import flat
from agreement.core import Fault, Floats, RatingsError, listed
from agreement.matrix import Scale, as_list, id_text

_MOST_DRAWS = 400
_NODES = np.linspace(-5, 5, 161)
_SD_PER_SCALE = np.pi / np.sqrt(3)


def as_numbers(scores: Any, scale: Scale, are_shares: bool) -> tuple[pd.Index, Floats]:
    """Return the result's index, and the scores as the numbers that stand for them. Missing ones are NaN."""
    given = as_list(scores)
    low, high = (min(scale.low, 0), 1) if are_shares else (scale.low, scale.high)
    level_values = dict(zip(map(id_text, scale.levels), scale.values, strict=True))
    labels_only = scale.has_words or (not scale.has_order)
    numbers, faults = np.full(len(given), np.nan), []
    for index, score in enumerate(given):
        if pd.isna(score):
            continue
        number = level_values.get(id_text(score), np.nan) if labels_only else pd.to_numeric(score, "coerce")
        if not low <= number <= high or np.isinf(number):
            allowed = "a share of the item's maximum" if are_shares else f"a score on the scale {scale}"
            faults.append(Fault(f"{score!r} is off the scale", f"Give {allowed}.", f"score {index + 1}"))
        numbers[index] = number
    if faults:
        raise RatingsError(faults)
    return scores.index if isinstance(scores, pd.Series) else pd.Index(given, name="score"), numbers


def cutpoints_of(stage: Mapping[str, Any], max_score: float | None) -> dict[str, Any]:
    """Return a rater's use of the scale on items with this maximum, by default the largest."""
    cutpoint_sets = {cutpoint_set["max_score"]: cutpoint_set for cutpoint_set in stage["ladders"]}
    if max_score is not None and max_score not in cutpoint_sets:
        known = listed(f"{maximum:g}" for maximum in cutpoint_sets if maximum is not None)
        raise RatingsError(
            f"max_score={max_score!r} is not one of this fit's differing maxima",
            f"Give one of {known}." if known else "Leave it out.",
        )
    return {
        "knots": stage["knots"],
        **(stage["ladders"][-1] if max_score is None else cutpoint_sets[max_score]),
    }


def predict_graded(
    draws: xr.Dataset,
    panel: Mapping[str, Any],
    judge: Mapping[str, Any],
    scores: Floats,
    levels: Mapping[str, float],
    confidence_level: float,
) -> pd.DataFrame:
    """Weigh each quality by the judge's score, and average a physician's scores over qualities and draws."""
    every = -(-draws.sizes["chain"] * draws.sizes["draw"] // _MOST_DRAWS)

    def column(name: str) -> Floats:
        return flat(draws, name)[::every, None, None]

    def edges(name: str, cutpoint_set: Mapping[str, Any]) -> Floats:
        cutpoints, n_knots = flat(draws, name)[::every], len(cutpoint_set["knots"])
        inner: list[Any] = [
            np.interp(cutpoint_set["edges"], range(n_knots), row[:n_knots]) if n_knots else []
            for row in cutpoints
        ]
        return np.pad(np.array(inner), ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))[:, None, :]

    quality = column("quality_mean") + column("quality_sd") * _NODES[:, None]
    judged = edges("judge_cutpoints", judge) - column("judge_overall_slope") * quality
    judged *= _SD_PER_SCALE / column("judge_latent_noise")
    weight = softmax(
        log_expit(judged[..., 1:]) + log_expit(-judged[..., :-1]) - _NODES[:, None] ** 2 / 2, axis=1
    )
    perceived = (edges("judge_panel_cutpoints", panel) - quality) * _SD_PER_SCALE
    at_most = expit(perceived / column("judge_panel_latent_noise"))
    cumulative = np.tensordot(weight, at_most, axes=([0, 1], [0, 1])) / len(weight)

    values, seen = np.array(panel["values"]), np.array(judge["values"])
    chance, tail = np.diff(cumulative), (1 - confidence_level) / 2
    table = pd.DataFrame(
        {
            "value": chance @ values,
            "low": values[(cumulative[:, 1:] < tail).sum(axis=1)],
            "high": values[(cumulative[:, 1:-1] < 1 - tail).sum(axis=1)],
            "based_on": seen,
            **{f"P({label})": chance @ np.isclose(values, value) for label, value in levels.items()},
        }
    )
    nearest = np.searchsorted((seen[:-1] + seen[1:]) / 2, scores)
    return table.reindex(np.where(np.isnan(scores), -1, nearest))


def predict_nominal(draws: xr.Dataset, scores: Floats, scale: Scale) -> pd.DataFrame:
    """Return the chance of each label from a physician, and the likeliest."""
    joint = flat(draws, "judge_and_physician")
    with np.errstate(invalid="ignore"):  # NaN for a label that nobody gave
        chance = (joint / joint.sum(axis=2, keepdims=True)).mean(axis=0)
    table = pd.DataFrame(chance, index=scale.values, columns=[f"P({level})" for level in scale.levels])
    table.insert(0, "value", [None if np.isnan(row[0]) else scale.levels[row.argmax()] for row in chance])
    return table.reindex(scores)
