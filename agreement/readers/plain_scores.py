"""A rater matrix from scores as a notebook holds them: sequences, a wide table or a DataArray."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from agreement.core import RatingsError, listed
from agreement.matrix import RaterMatrix, Scale, as_list
from agreement.readers.headers import bare, describes, usual_keyword
from agreement.readers.ratings import rater_matrix
from agreement.readers.sources import InMemory
from agreement.readers.table import UNNAMED

# One score for each item.
Scores: TypeAlias = "ArrayLike | Sequence[object] | Mapping[Any, object]"
Ratings: TypeAlias = "RaterMatrix | InMemory | Scores"
_CASE = "case"


def matrix_of_scores(
    given: Sequence[Any], scale: Scale | str | None, case: Any, raters: Any = None, by: Any = None
) -> RaterMatrix:
    """Read two or more sequences, a mapping of them, or one table or array, through `rater_matrix`.

    `case` names a column or gives each item's case. `raters` and `by` name columns.
    """
    table = given[0]
    if len(given) > 1 or isinstance(table, Mapping):
        table = _paired(dict(table) if len(given) == 1 else _named(given))
        raters = [column for column in table if column not in _names(case, by)]
    elif hasattr(table, "to_pandas") and hasattr(table, "columns"):
        table = table.to_pandas()
    elif not isinstance(table, pd.DataFrame | xr.Dataset) and not (
        isinstance(table, xr.DataArray) and table.ndim > 1
    ):
        raise _not_a_table(table)
    if case is not None and not isinstance(case, str):
        table, case = _with_cases(table, case), _CASE
    columns = _rater_columns(table, raters, _names(case, by)) if isinstance(table, pd.DataFrame) else None
    try:
        return rater_matrix(table, raters=columns, panel=columns, scale=scale, case=case)
    except RatingsError as error:
        error.add_note(
            "Any reading keyword but scale=, case= and raters= goes to agreement.rater_matrix(table, ...)."
        )
        raise


def _names(case: Any, by: Any) -> list[Hashable]:
    return [*([case] if isinstance(case, str) else []), *as_list(by or [])]


def _not_a_table(given: Any) -> RatingsError:
    if isinstance(given, np.ndarray | list | tuple) and len(given) and np.ndim(given[0]) == 1:
        return RatingsError(
            "a bare 2-D array does not say whether its rows are items or raters",
            "Give pandas.DataFrame(array) if each column is a rater, or *array if each row is.",
        )
    return RatingsError(
        f"cannot tell items from raters in one {type(given).__name__}",
        "Give each rater's scores, as in qwk(a, b), a table with a column for each rater, or a RaterMatrix. "
        "For files, use agreement.read_ratings(path).",
    )


def _named(sequences: Sequence[Any]) -> dict[Hashable, Any]:
    """Keep the sequences' own names, if they all have different ones."""
    names = [getattr(sequence, "name", None) for sequence in sequences]
    distinct = {bare(str(name)) for name in names if name is not None} - {"", _CASE}
    if len(distinct) < len(names):
        names = [f"rater {number}" for number in range(1, len(names) + 1)]
    return dict(zip(names, sequences, strict=True))


def _series(name: Hashable, values: Any) -> tuple["pd.Series[Any]", bool]:
    """Return the values, and whether they have labels to be paired by."""
    if isinstance(values, xr.DataArray) and values.ndim == 1:
        return values.to_series(), bool(values.indexes)
    if isinstance(values, pd.Series | Mapping):
        return pd.Series(values), True
    values = values.to_pandas() if hasattr(values, "to_pandas") else values
    shape = values.shape if hasattr(values, "shape") else np.array(values, dtype=object).shape
    if len(shape) != 1:
        raise RatingsError(
            f"{name} is a {type(values).__name__} that is not one sequence of values",
            "Give one value for each item. A table or a matrix comes alone, and options are keywords.",
        )
    return pd.Series(values), False


def _paired(sequences: Mapping[Hashable, Any]) -> pd.DataFrame:
    """Pair labelled values by label, and the others by position."""
    columns = {name: _series(name, values) for name, values in sequences.items()}
    series = {name: values for name, (values, _) in columns.items()}
    indexes = [values.index for values, is_labelled in columns.values() if is_labelled]
    if all(index.equals(indexes[0]) for index in indexes):
        if len(set(map(len, series.values()))) != 1:
            lengths = listed(f"{name} has {len(values):,}" for name, values in series.items())
            raise RatingsError(
                f"the sequences differ in length ({lengths or 'there are none'})",
                "Give each a value for every item, with None or NaN where there is no score.",
            )
        table = pd.DataFrame({name: values.array for name, values in series.items()})
        return table.set_axis(indexes[0]) if indexes else table
    if len(indexes) < len(series):
        raise RatingsError(
            "the Series' indexes differ, so values with no index cannot be paired with them",
            "Give them all as Series that are indexed by item.",
        )
    if repeated := [label for index in indexes for label in index[index.duplicated()]]:
        raise RatingsError(
            f"the Series' indexes differ and repeat labels ({listed(dict.fromkeys(repeated), 5)})",
            "Give each item a label of its own. To pair by position, give each as .to_numpy().",
        )
    return pd.concat(series, axis="columns", sort=False).set_axis(list(series), axis="columns")


def _with_cases(table: Any, case: Any) -> Any:
    is_frame = isinstance(table, pd.DataFrame)
    if not is_frame and "item" not in table.dims:
        raise RatingsError("the array has no dimension named item", "Give case= the name of a coordinate.")
    items = table.index if is_frame else table.get_index("item")
    cases = _paired({"the scores": pd.Series(0, items), _CASE: case})[_CASE]
    values = (cases if cases.index.equals(items) else cases.reindex(items)).to_numpy()
    return table.assign(**{_CASE: values}) if is_frame else table.assign_coords({_CASE: ("item", values)})


def _rater_columns(table: pd.DataFrame, raters: Any, taken: Sequence[Hashable]) -> list[Any] | None:
    """Each column that has no other job is a rater. A long table has none."""
    jobs = {column: usual_keyword(str(column)) for column in table if column not in taken}
    if raters is not None and set(as_list(raters)) <= set(table):
        return as_list(raters)
    if {"rater", "score"} <= set(jobs.values()) and any(
        (job == "rater" and not pd.api.types.is_numeric_dtype(table[column])) or bare(str(column)) == "rater"
        for column, job in jobs.items()
    ):
        return None
    if raters is not None:
        return as_list(raters)
    columns = [column for column, job in jobs.items() if job in (None, "rater", "score")]
    if doubtful := [name for name in columns if describes(str(name)) or str(name).startswith(UNNAMED)]:
        raise RatingsError(
            f"these columns may not be raters: {listed(doubtful)}",
            f"Name the raters, as in raters={[name for name in columns if name not in doubtful]}.",
        )
    return columns
