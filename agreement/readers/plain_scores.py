"""A rater matrix from scores as a notebook holds them: sequences, a wide table or a DataArray."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from pandas.api.types import is_numeric_dtype

from agreement.core import Note, Notes, RatingsError, listed
from agreement.matrix import RaterMatrix, Scale, as_list, parts_of
from agreement.readers.headers import bare, describes, usual_keyword
from agreement.readers.ratings import rater_matrix
from agreement.readers.sources import InMemory
from agreement.readers.table import UNNAMED

# One score for each item.
Scores: TypeAlias = "ArrayLike | Sequence[object] | Mapping[Any, object]"
Ratings: TypeAlias = "RaterMatrix | InMemory | Scores"
_CASE = "case"
_FEW_ITEMS = 6


def matrix_of_scores(
    given: Sequence[Any], scale: Scale | str | None, case: Any, raters: Any = None, by: Any = None
) -> RaterMatrix:
    """Read two or more sequences, a mapping of them, or one table or array, through `rater_matrix`.

    `case` names a column or gives each item's case. `raters` and `by` name columns.
    """
    table, taken = (
        given[0],
        [*([case] if isinstance(case, str) else []), *([] if by is None else as_list(by))],
    )
    notes: Notes = ()
    if is_paired := len(given) > 1 or isinstance(table, Mapping):
        table, notes = _paired(dict(table) if len(given) == 1 else _named(given))
        raters = [column for column in table if column not in taken]
    elif hasattr(table, "to_pandas") and hasattr(table, "columns"):
        table = table.to_pandas()
    elif not isinstance(table, pd.DataFrame | xr.Dataset) and not (
        isinstance(table, xr.DataArray) and table.ndim > 1
    ):
        raise _not_a_table(table)
    if case is not None and not isinstance(case, str):
        table, case, taken = _with_cases(table, case), _CASE, [*taken, _CASE]
    keywords = {}
    if isinstance(table, pd.DataFrame):
        headers = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in table.columns]
        table = table.set_axis(headers, axis="columns")
        keywords = {"raters": raters, "panel": raters} if is_paired else _wide_keywords(table, raters, taken)
    try:
        matrix = rater_matrix(table, **keywords, scale=scale, case=case)
    except RatingsError as error:
        error.add_note(
            "Any reading keyword but scale=, case= and raters= goes to agreement.rater_matrix(table, ...)."
        )
        raise
    return RaterMatrix(replace(parts_of(matrix), notes=(*notes, *matrix.notes))) if notes else matrix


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


def _paired(sequences: Mapping[Hashable, Any]) -> tuple[pd.DataFrame, Notes]:
    """Pair labelled values by label, and the others by position. A note counts the labels that some lack."""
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
        return table.set_axis(indexes[0]) if indexes else table, ()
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
    if any(_are_numbered_apart(*pair) for pair in permutations(indexes, 2)):
        raise RatingsError(
            "one Series is numbered from 0 and another differently, so equal labels may be different items",
            "If the labels are items, as after dropna(), give pandas.concat([a, b], axis=1). "
            "To pair by position instead, give each as .to_numpy().",
        )
    table = pd.concat(series, axis="columns", sort=False).set_axis(list(series), axis="columns")
    lacking = [f"{name} lacks {count:,}" for name, own in series.items() if (count := len(table) - len(own))]
    text = f"Scores were paired by their labels. Of {len(table):,} labels, {listed(lacking)}."
    return table, (Note("unmatched-labels", text),) if lacking else ()


def _are_numbered_apart(first: "pd.Index[Any]", second: "pd.Index[Any]") -> bool:
    """Whether the first index holds row numbers that cannot be taken for the second's.

    Rows numbered from 0 match another index only if one is a selection of the other. Where rows were lost, a
    numbering from 1 still shows, by being one higher at both ends.
    """
    if first.isin(second).all() or second.isin(first).all():
        return False
    are_numbers = is_numeric_dtype(first) and is_numeric_dtype(second)
    is_shifted = are_numbers and (first.min(), second.min(), second.max()) == (0, 1, first.max() + 1)
    return bool(is_shifted or first.isin(range(len(first))).all())


def _with_cases(table: Any, case: Any) -> Any:
    is_frame = isinstance(table, pd.DataFrame)
    if not is_frame and "item" not in table.dims:
        raise RatingsError("the array has no dimension named item", "Give case= the name of a coordinate.")
    items = table.index if is_frame else table.get_index("item")
    cases = _paired({"the scores": pd.Series(0, items), _CASE: case})[0][_CASE]
    values = (cases if cases.index.equals(items) else cases.reindex(items)).to_numpy()
    return table.assign(**{_CASE: values}) if is_frame else table.assign_coords({_CASE: ("item", values)})


def _wide_keywords(table: pd.DataFrame, raters: Any, taken: Sequence[Hashable]) -> dict[str, Any]:
    """Declare each column that has no other job a rater, or else those named. A long table needs no keywords."""
    jobs = {column: usual_keyword(str(column)) for column in table if column not in taken}
    has_keys = {"criterion", "run"} & set(jobs.values())
    free = [
        column
        for column, job in jobs.items()
        if job in (None, "rater", "score") or (job == "item" and not has_keys and not table[column].is_unique)
    ]
    if _is_long(table, jobs):
        return {}
    if raters is not None:
        raters = as_list(raters)
        others = [column for column in free if column not in raters and not describes(str(column))]
        return {"raters": raters, "panel": raters, "ignore": others}
    _require_no_counts(table[free])
    if doubtful := [
        column for column in free if jobs[column] == "item" or _is_unlike_scores(table[free], column)
    ]:
        raise RatingsError(
            f"these columns may not be raters: {listed(doubtful)}",
            f"Name the raters with raters=, from {free}.",
        )
    return {"raters": free, "panel": free}


def _require_no_counts(table: pd.DataFrame) -> None:
    """A cross-tabulation has the same labels on both axes, and counts of raters have the same total in each row."""
    if table.select_dtypes("number").shape != table.shape or not table.ge(0).all(axis=None):
        return
    # A category that one rater never used is missing from one axis.
    is_crossed = table.index.name is not None and len(table) <= 2 * len(table.columns)
    is_alike = table.index.equals(table.columns) or (is_crossed and table.columns.isin(table.index).any())
    if is_alike and usual_keyword(str(table.index.name)) not in ("item", "case"):
        fix = "Give the two raters' scores, or read it with agreement.rater_matrix(table, counts=True)."
    elif len(table) > _FEW_ITEMS and table.sum(axis=1).nunique() == 1 and table.nunique().max() > 1:
        fix = "If its columns are categories, read it with agreement.rater_matrix(table, categories=...)."
    else:
        return
    raise RatingsError(
        "this table seems to hold counts, not scores", f"{fix} Or else name the raters with raters=."
    )


def _is_long(table: pd.DataFrame, jobs: Mapping[Any, str | None]) -> bool:
    """A column called judge may hold scores, but not one called rater, nor one of names beside the items."""
    names_raters = any(
        bare(str(column)) in ("rater", "raterid")
        or (not is_numeric_dtype(table[column]) and "item" in jobs.values())
        for column, job in jobs.items()
        if job == "rater"
    )
    return names_raters and "score" in jobs.values()


def _is_unlike_scores(table: pd.DataFrame, column: Hashable) -> bool:
    """Tell by its name, or by numbers that count the rows or mostly lie outside all the others' range."""
    if describes(str(column)) or str(column).startswith(UNNAMED):
        return True
    numbers = table.select_dtypes("number")
    if column not in numbers or numbers.shape[1] < 3 or not numbers.columns.is_unique:
        return False
    own, others = numbers[column].dropna(), numbers.drop(columns=[column])
    are_ranks = others.min().min() == own.min() and others.max().max() == own.max()
    counts_rows = len(own) > _FEW_ITEMS and (np.diff(own) == 1).all() and not are_ranks
    return bool(counts_rows or own.between(others.min().min(), others.max().max()).mean() < 0.5)
