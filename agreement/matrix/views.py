"""The dense and the long view of a rater matrix."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from agreement.core import Bools, Floats, Ints, RatingsError
from agreement.matrix.lookup import unit_column
from agreement.matrix.parts import Pair, Parts, labels
from agreement.matrix.scale import ends_in_positive, labels_of, scale_to_json

LARGEST_TENSOR_BYTES = 2**31


def dense(parts: Parts) -> xr.DataArray:
    """Spread the ratings over (item, rater), and criterion and run where they exist."""
    axes = {
        "item": (parts.items, parts.unit_item[parts.rating_unit]),
        "rater": (parts.raters, parts.rating_rater),
        "criterion": (parts.criteria, parts.unit_criterion[parts.rating_unit]),
        "run": (parts.runs, parts.rating_run),
    }
    axes = {name: axis for name, axis in axes.items() if len(axis[0])}
    shape = [len(names) for names, _ in axes.values()]
    if (size := 8 * math.prod(shape)) > LARGEST_TENSOR_BYTES:
        raise RatingsError(
            f"a dense tensor of {' x '.join(f'{n:,}' for n in shape)} ({', '.join(axes)}) would take "
            f"{size / 1e9:.1f} GB, over the limit of {LARGEST_TENSOR_BYTES / 1e9:.1f} GB",
            "Use .select(...) first, or .to_frame(). The statistics do not need the dense view.",
        )
    scores = np.full(shape, np.nan)
    scores[tuple(index for _, index in axes.values())] = parts.score

    coords: dict[str, Any] = {name: names.copy() for name, (names, _) in axes.items()}
    coords["role"] = ("rater", parts.roles.copy())
    first_unit = np.unique(parts.unit_item, return_index=True)[1]
    for name in ["case", *([] if parts.max_score is None else ["max_score"]), *parts.attributes]:
        values = unit_column(parts, name)
        codes = pd.factorize(values)[0]
        if name not in coords and np.array_equal(codes[first_unit][parts.unit_item], codes):
            coords[name] = ("item", values[first_unit])
    # "scale" is for people. "exact_scales" is for reading back, and goes by criterion where they differ.
    is_shared = len(set(parts.scales)) == 1
    scales = zip([""] if is_shared else parts.criteria, parts.scales, strict=False)
    attrs = {"scale": str(parts.scales[0])} if is_shared else {}
    attrs["exact_scales"] = json.dumps({name: scale_to_json(scale) for name, scale in scales})
    attrs |= _settings(parts, list(parts.raters))
    return xr.DataArray(scores, dims=list(axes), coords=coords, name="score", attrs=attrs)


def long(parts: Parts) -> pd.DataFrame:
    """List the ratings, one a row."""
    unit = parts.rating_unit
    columns: dict[str, Any] = {
        "item": parts.items[parts.unit_item[unit]],
        "rater": parts.raters[parts.rating_rater],
        "score": shown_scores(parts, unit, parts.score, parts.rating_rater),
        "role": parts.roles[parts.rating_rater],
    }
    if len(parts.cases):
        columns["case"] = parts.cases[parts.unit_case[unit]]
    if len(parts.criteria):
        columns["criterion"] = parts.criteria[parts.unit_criterion[unit]]
    if len(parts.runs):
        columns["run"] = parts.runs[parts.rating_run]
    if parts.rating_read is not None and "read_order" in parts.source.get("columns", {}):
        columns["read_order"] = np.where(parts.rating_read < 0, np.nan, parts.rating_read + 1)
    if parts.max_score is not None:
        columns["max_score"] = parts.max_score[unit]
    if np.isnan(parts.score).any():
        columns["reason"] = labels([*parts.reasons, None])[parts.rating_reason]
    for name, values in parts.attributes.items():
        columns[f"{name} (attribute)" if name in columns else name] = values[unit]
    table = pd.DataFrame(columns)
    unordered = []
    if parts.pair and parts.rating_order is not None:
        _put_as_shown(table, parts, parts.pair, parts.rating_order < 0)
        unordered = list(parts.raters[np.unique(parts.rating_rater[parts.rating_order == 0])])
    table.attrs.update(_settings(parts, unordered).items())
    return table


def _put_as_shown(table: pd.DataFrame, parts: Parts, pair: Pair, is_swapped: Bools) -> None:
    shown = np.where(is_swapped, parts.scales[0].high - parts.score, parts.score)
    table["score"] = shown_scores(parts, parts.rating_unit, shown)
    for left, right in (pair.systems, *pair.others):
        table.loc[is_swapped, [left, right]] = table.loc[is_swapped, [right, left]].to_numpy()


def _settings(parts: Parts, unordered: list[str]) -> dict[str, str]:
    """What `rater_matrix` needs, beside the cells, to read a view back. Text, so that netCDF can hold it.

    Of votes, the view does not say in which order the `unordered` raters saw the systems.
    """
    settings = {"cluster": parts.cluster or ""}
    if pair := parts.pair:
        settings["pair"] = json.dumps({"columns": pair.systems, "unordered": unordered})
    if unnamed := [name for name in parts.unnamed if name in parts.raters]:
        settings["unnamed"] = json.dumps(unnamed)
    # Unless an attribute might be taken for weights, a column of them that the user adds still counts.
    if parts.weight or any("weight" in name.lower() for name in parts.attributes):
        settings["weight"] = parts.weight or ""
    if "look" in parts.source:  # without it, an interim look would be analysed as if it were the only one
        settings["rounds"] = json.dumps({key: parts.source.get(key) for key in ("look", "plan")})
    if parts.source.get("unweighted"):
        settings["unweighted"] = "true"
    higher = dict(zip(list(parts.criteria) or [""], (scale.higher for scale in parts.scales), strict=True))
    if any(words := set(higher.values())):
        shown = (
            {"*": words.pop()} if len(words) == 1 else {name: word for name, word in higher.items() if word}
        )
        settings["higher"] = json.dumps(shown)
    if positive := {
        name: scale.positive
        for name, scale in zip(higher, parts.scales, strict=True)
        if scale.has_positive and not ends_in_positive(scale.levels)
    }:
        settings["positive"] = json.dumps(positive)
    if parts.judge_scales:
        own = {name: scale_to_json(scale) for name, scale in parts.judge_scales.items()}
        settings["judge_scales"] = json.dumps(own)
    return settings


def shown_scores(
    parts: Parts, units: Ints, scores: Floats, raters: Ints | None = None
) -> "NDArray[Any] | pd.Categorical":
    """Turn stored scores back into words, on the scales that have them. `raters` may have scales of their own."""
    scales, position = list(parts.scales), parts.unit_criterion[units]
    for name, own in parts.judge_scales.items() if raters is not None else ():
        position = np.where(parts.raters[raters] == name, len(scales), position)
        scales.append(own)
    if not (worded := {scale for scale in scales if scale.has_words}):
        return scores
    shown = scores.astype(object)
    for scale in worded:
        rows = np.array([other == scale for other in scales])[position]
        shown[rows] = labels_of(scale, scores[rows])
    if len(set(scales)) > 1:
        return shown
    return pd.Categorical(shown, list(scales[0].levels), ordered=scales[0].kind == "ordinal")
