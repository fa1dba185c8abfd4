"""Tables from objects in memory: pandas, polars, Arrow and xarray."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from agreement.core import Floats, Labels, RatingsError, listed
from agreement.matrix import Scale, labels_of, scale_from_json
from agreement.readers.column import Column, from_series
from agreement.readers.options import Options
from agreement.readers.table import Format, Table, from_frame, headed


class ConvertsToPandas(Protocol):
    """A polars DataFrame or a pyarrow Table."""

    def to_pandas(self) -> pd.DataFrame: ...


InMemory: TypeAlias = "pd.DataFrame | pd.Series[Any] | xr.DataArray | xr.Dataset | ConvertsToPandas"


def table_of(data: InMemory, options: Options) -> Table:
    """Take whatever `rater_matrix` was given."""
    if isinstance(data, xr.Dataset):
        variables = list(data.data_vars)
        names = [name for name in variables if name in options.jobs.get("score", ("score",))] or variables
        if len(names) != 1:
            raise RatingsError(f"which variable holds the scores: {listed(names)}?", "Name it with score=.")
        data = data.set_coords([name for name in data.data_vars if name != names[0]])[names[0]]
    if isinstance(data, xr.DataArray):
        return _from_array(data, options)
    if isinstance(data, pd.Series):
        data = data.to_frame("score")
    if not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if not isinstance(data, pd.DataFrame):
        raise RatingsError(
            f"cannot tell items from raters in a {type(data).__name__}",
            "Give a DataFrame, or a DataArray with dimensions item and rater. For files, use read_ratings.",
        )
    if not data.shape[1]:
        raise RatingsError("the table is empty", "Give one with a row for each score or each item.")
    return from_frame(data, format=_stated_format(data.attrs))


def _stated_format(attrs: Mapping[Any, Any]) -> Format:
    """Take the settings that a matrix's views carry."""
    own = json.loads(attrs.get("judge_scales", "{}"))
    return Format(
        cluster=attrs.get("cluster"),
        weight=attrs.get("weight"),
        pair=json.loads(attrs.get("pair", "{}")),
        rounds=json.loads(attrs.get("rounds", "{}")),
        keywords={"weight": ""} if attrs.get("unweighted") else {},
        unnamed=tuple(json.loads(attrs.get("unnamed", "[]"))),
        higher=json.loads(attrs.get("higher", "{}")),
        positive=json.loads(attrs.get("positive", "{}")),
        judge_scales={name: scale_from_json(scale) for name, scale in own.items()},
    )


def _from_array(array: xr.DataArray, options: Options) -> Table:
    """List the filled cells. Dimensions go by name, never by position."""
    index = np.nonzero(array.notnull().to_numpy()) if array.ndim > 1 else ()
    if not index or not len(index[0]):
        raise RatingsError("the array holds no scores by item and rater", "Give one with both dimensions.")
    position = dict(zip(array.dims, index, strict=True))
    columns = {}
    for name in dict.fromkeys([*array.dims, *array.coords]):
        coordinate = array[name]
        if coordinate.ndim:
            cell = np.ravel_multi_index([position[dim] for dim in coordinate.dims], coordinate.shape)
            columns[name] = from_series(pd.Series(coordinate.to_numpy().ravel())).take(cell)
    if "case" in columns and "item" in columns and columns["case"].values.equals(columns["item"].values):
        del columns["case"]  # the dense view of a matrix with no cases

    scores = array.to_numpy()[index]
    stated = replace(_stated_format(array.attrs), scale=_stated_scale(array))
    if scores.dtype.kind in "iuf":
        own = {**stated.judge_scales, **options.judge_scale}
        scores = _with_labels(scores, columns, stated.scale or options.scale, own)
    header = options.jobs.get("score") or ("score",)
    cells = [*columns.values(), from_series(pd.Series(scores))]
    table = headed([*columns, header[0]], cells, rows=np.arange(len(scores)))
    return replace(table, row_word="filled cell", format=stated)


def _stated_scale(array: xr.DataArray) -> Scale | dict[str, Scale] | None:
    """Take the exact scales of a matrix's dense view, unless the user has written another "scale" on it."""
    exact = {
        name: scale_from_json(scale)
        for name, scale in json.loads(array.attrs.get("exact_scales", "{}")).items()
    }
    if isinstance(text := array.attrs.get("scale"), str):
        return exact[""] if "" in exact and text == str(exact[""]) else Scale.parse(text)
    if "criterion" not in array.coords:
        return None
    return (exact or None) if array["criterion"].ndim else exact.get(array["criterion"].item())


def _with_labels(
    scores: Floats,
    columns: Mapping[Any, Column],
    scales: Scale | Mapping[str, Scale] | None,
    own: Mapping[str, Scale],
) -> Floats | Labels:
    """The dense view holds word labels as their positions. A judge in `own` goes by its own scale."""
    raters = columns["rater"].cells() if own and "rater" in columns else np.full(len(scores), "")
    groups = [(raters == name, scale) for name, scale in own.items()]
    rest = ~np.isin(raters, list(own))
    if isinstance(scales, Scale):
        groups.append((rest, scales))
    elif scales and "criterion" in columns:
        criteria = columns["criterion"].cells()
        groups += [(rest & (criteria == name), scale) for name, scale in scales.items() if scale.has_words]
    worded = [
        (rows, scale)
        for rows, scale in groups
        if scale.has_words and np.isin(scores[rows], scale.values).all()
    ]
    shown = scores.astype(object) if worded else scores
    for rows, scale in worded:
        shown[rows] = labels_of(scale, scores[rows])
    return shown
