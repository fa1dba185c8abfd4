"""The base of every result, and its three general forms: an estimate, results by group, and a table with notes."""

import copy
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import pandas as pd

from agreement.core.forest import plot_differences, plot_intervals
from agreement.core.notes import Note, Notes, with_code
from agreement.core.serialization import key_steps, to_json
from agreement.core.text import counted, listed, rounded

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes


class Result:
    """Named estimates and tables, with notes. Every view of a result derives from those.

    A subclass is a dataclass with ``repr=False``. If a DataFrame comes before any `Estimate`, that is its main
    table, whose bounds have the field ``confidence_level``. Otherwise the main table has a row for each estimate.
    """

    # The columns of the main table that `cite` gives. Their bounds are NAME_low and NAME_high, or low and high.
    _cited: ClassVar[tuple[str, ...]] = ("value",)

    def cite(self) -> str:
        """Return the estimates and their intervals, as text for a manuscript."""
        if self._main_table() is None:
            return "; ".join(estimate.cite() for estimate in self._of_type(Estimate).values()) + "."
        return " ".join(
            f"{', '.join(key_steps(label))}: {'; '.join(cited)}."
            for label, row in self.to_frame().iterrows()
            if (cited := [self._cite_column(row, name) for name in self._cited if pd.notna(row.get(name))])
        )

    def _cite_column(self, row: "pd.Series[Any]", name: str) -> str:
        label, prefix = ("", "") if name == "value" else (f"{name} ", f"{name}_")
        bounds = describe_bounds(row[f"{prefix}low"], row[f"{prefix}high"], vars(self)["confidence_level"])
        return f"{label}{rounded(row[name])} ({bounds})"

    def to_frame(self) -> pd.DataFrame:
        """Return the main table, as a copy."""
        if (table := self._main_table()) is not None:
            return table.copy()
        estimates = Grouped(self._of_type(Estimate), ("measure",))
        return estimates.to_frame()[["value", "low", "high", "n_items", "n_cases"]]

    def to_xarray(self) -> "xr.Dataset":
        """Return the main table as a Dataset, with a variable for each column and a dimension for each index level.

        A dimension that would have a column's name ends in ``_name``. The notes are an attribute.
        """
        table = self.to_frame()
        names = [f"{name}_name" if name in table else str(name or "row") for name in table.index.names]
        dataset = table.rename_axis(index=names).to_xarray()
        if isinstance(
            table.index, pd.MultiIndex
        ):  # keep the table's order, which pandas' levels may not have
            dataset = dataset.reindex({name: table.index.unique(level) for level, name in enumerate(names)})
        elif _is_one_record(table):
            dataset = dataset.squeeze(drop=True)
        return dataset.assign_attrs(notes=" ".join(line for line in self._lines() if isinstance(line, Note)))

    def to_dict(self) -> dict[str, Any]:
        """Return every estimate, table and note as plain JSON values. An undefined number is None."""
        return dict(to_json(self))

    def _of_type(self, kind: "type[_Kind]") -> "dict[str, _Kind]":
        return {name: value for name, value in vars(self).items() if isinstance(value, kind)}

    def _main_table(self) -> pd.DataFrame | None:
        first = next(
            (value for value in vars(self).values() if isinstance(value, pd.DataFrame | Estimate)), None
        )
        return first if isinstance(first, pd.DataFrame) else None

    def _heading(self) -> str:
        return self.cite()

    def _shown_table(self) -> pd.DataFrame | None:
        return None if _is_one_record(table := self.to_frame()) else table

    def _details(self) -> Sequence[str]:
        method = getattr(self, "method", "").rstrip(".")
        return [*([f"Intervals: {method}."] if method else []), *getattr(self, "notes", ())]

    def _lines(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self._details())))

    def __repr__(self) -> str:
        if (table := self._shown_table()) is None:
            return "\n  ".join([self._heading(), *self._lines()])
        body = table.to_string(float_format="{:.3f}".format, index=_has_labels(table), max_rows=_MOST_ROWS)
        return "\n".join(filter(None, [self._heading(), body, *self._lines()]))

    def _repr_html_(self) -> str:
        return html_view([self._heading()], self._shown_table(), self._lines())


_Kind = TypeVar("_Kind")
_MOST_ROWS = 60


def html_view(paragraphs: Sequence[str], table: pd.DataFrame | None, details: Sequence[str]) -> str:
    """Lay out a notebook's view, with all text escaped. Warnings stay in sight, and other details fold away."""
    warnings = [line for line in details if isinstance(line, Note) and line.is_warning]
    pieces = [f"<p>{escape(line)}</p>" for line in (*paragraphs, *warnings) if line]
    if table is not None:
        pieces.append(
            table.to_html(float_format="{:.3f}".format, index=_has_labels(table), max_rows=_MOST_ROWS)
        )
    if items := "".join(f"<li>{escape(line)}</li>" for line in details if line not in warnings):
        pieces.append(f"<details><summary>Notes</summary><ul>{items}</ul></details>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(pieces)}</div>'


def _has_labels(table: pd.DataFrame) -> bool:
    return not isinstance(table.index, pd.RangeIndex) or table.index.name is not None


def _is_one_record(table: pd.DataFrame) -> bool:
    return len(table) == 1 and not _has_labels(table)


@dataclass(frozen=True, kw_only=True, repr=False)
class Estimate(Result):
    """A statistic with its interval.

    Attributes
    ----------
    name : str
        What was estimated, such as ``"QWK"``.
    value, low, high : float
        The estimate and its bounds, unrounded. NaN where undefined; `notes` then gives the reason.
    confidence_level : float
    method : str
        How the interval was made, with the seed if it drew random numbers.
    n_items, n_cases, n_raters : int
        What the estimate rests on.
    notes : tuple of Note
        Whatever was left out, assumed or undefined.
    standard_error : float
        On the statistic's own scale; NaN where the method has none.
    raters : tuple of str
        Whose scores were used.
    interval : str
        ``"CI"``, or ``"CrI"`` for a Bayesian credible interval.

    Examples
    --------
    >>> Estimate(name="QWK", value=0.68, low=0.59, high=0.75, confidence_level=0.95, method="jackknife",
    ...          n_items=481, n_cases=115, n_raters=5).cite()
    'QWK 0.68 (95% CI 0.59 to 0.75; 481 items in 115 cases)'
    """

    name: str
    value: float
    low: float
    high: float
    confidence_level: float
    method: str
    n_items: int
    n_cases: int
    n_raters: int
    notes: Notes = ()
    standard_error: float = math.nan
    raters: tuple[str, ...] = ()
    interval: str = "CI"

    def cite(self, digits: int = 2) -> str:
        """Return the estimate as a phrase for a manuscript."""
        if math.isnan(self.value):
            return f"{self.name} undefined" + (f" ({self.notes[0].rstrip('.')})" if self.notes else "")
        size = f"{counted(self.n_items, 'item')} in {counted(self.n_cases, 'case')}"
        if with_code(self.notes, "selection-weights"):
            size += "; weighted by the inverse of the observed grading rate"
        return f"{self.name} {rounded(self.value, digits)} ({describe_interval(self, digits)}; {size})"

    def to_frame(self) -> pd.DataFrame:
        """Return the estimate as a table of one row."""
        return pd.DataFrame(
            [asdict(self) | {"notes": " ".join(self.notes), "raters": ", ".join(self.raters)}]
        )

    def __float__(self) -> float:
        return float(self.value)

    def _details(self) -> list[str]:
        raters = [f"Raters: {listed(self.raters)}."] if self.raters else []
        return [f"Interval: {self.method}.", *raters, *self.notes]


def describe_interval(estimate: Estimate, digits: int = 2) -> str:
    return describe_bounds(estimate.low, estimate.high, estimate.confidence_level, digits, estimate.interval)


def describe_bounds(low: float, high: float, level: float, digits: int = 2, kind: str = "CI") -> str:
    """Return "95% CI 0.59 to 0.75", with more digits where the bounds would otherwise look equal."""
    if math.isnan(low) or math.isnan(high):
        return "no interval"
    while digits < 6 and rounded(low, digits) == rounded(high, digits):
        digits += 1
    return f"{100 * level:g}% {kind} {rounded(low, digits)} to {rounded(high, digits)}"


Member = TypeVar("Member", bound=Result)


class Grouped(Result, Mapping[Any, Member], Generic[Member]):
    """A mapping with one result for each group. With several grouping names, the keys are tuples."""

    def __init__(self, results: Mapping[Any, Member], by: tuple[str, ...]) -> None:
        self._results: dict[Any, Member] = dict(results)
        self.by = by

    def __getitem__(self, group: Hashable) -> Member:
        return self._results[group]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def cite(self) -> str:
        """Return a line for each group."""
        return "\n".join(
            _labelled(", ".join(key_steps(group)), result.cite()) for group, result in self.items()
        )

    def to_frame(self) -> pd.DataFrame:
        """Return the results as one table, indexed by group."""
        return stacked({group: result.to_frame() for group, result in self.items()}, self.by)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each group's estimate and interval; for comparisons, the difference against the margin."""
        table = self.to_frame()
        if "difference_low" in table:
            return plot_differences(table, "Judge minus panel (dashed: the margin)", ax)
        return plot_intervals(table, table["name"].iloc[0] if table["name"].nunique() == 1 else "", ax)

    def __repr__(self) -> str:
        return "\n".join(_labelled(str(group), repr(result)) for group, result in self.items())

    def _details(self) -> list[str]:
        return [line for result in self.values() for line in result._details()]

    def _repr_html_(self) -> str:
        return html_view(self.cite().splitlines(), None, self._lines())


def _labelled(label: str, text: str) -> str:
    """A comparison already opens with its judge's name."""
    return f"{label}: {text.removeprefix(f'{label}: ')}"


def stacked(frames: Mapping[Any, pd.DataFrame], by: Sequence[str]) -> pd.DataFrame:
    """Put each group's table under its key."""
    if not frames:
        return pd.DataFrame()
    table: pd.DataFrame = pd.concat(frames, names=list(by))
    return table.droplevel(-1) if table.index.names[-1] is None else table


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class NotedTable(Result):
    """A result that is used as its main table is: ``result["value"]``, ``result.loc[...]``, ``result.round(2)``.

    What is derived from it that way is a plain DataFrame, without the notes. A function that needs a real
    DataFrame, such as ``pandas.concat``, takes ``result.to_frame()``.
    """

    notes: Notes = ()

    def copy(self) -> Self:
        """Return a copy, with all its tables and notes."""
        return copy.deepcopy(self)

    def to_dict(self, *args: Any, **kwargs: Any) -> Any:
        """Return the result as plain JSON values or, given an ``orient``, the main table as pandas does."""
        return self._table.to_dict(*args, **kwargs) if args or kwargs else super().to_dict()

    @property
    def _table(self) -> pd.DataFrame:
        return next(iter(self._of_type(pd.DataFrame).values()))

    def __getattr__(self, name: str) -> Any:
        # While it is unpickled or copied, it has no table yet.
        if name.startswith("_") or not hasattr(self._table, name):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self._table, name)

    def __getitem__(self, key: Any) -> Any:
        return self._table[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._table[key] = value

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)

    def __contains__(self, column: Hashable) -> bool:
        return column in self._table

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        # pandas.DataFrame(result) would otherwise take the values and lose their labels.
        raise TypeError(f"a {type(self).__name__} is not an array or a DataFrame: use .to_frame()")
