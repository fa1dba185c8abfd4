"""What every result has: a table, and a way to show itself in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pandas as pd

from agreement.core.forest import plot_differences, plot_intervals

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result(ABC):
    """Shows as a heading, perhaps a table, and details. A dataclass needs ``repr=False`` to keep that."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """Return the result as a table."""

    @abstractmethod
    def _heading(self) -> str: ...

    def _shown_table(self) -> pd.DataFrame | None:
        return self.to_frame()

    def _details(self) -> Sequence[str]:
        return getattr(self, "notes", ())

    def __repr__(self) -> str:
        details = list(dict.fromkeys(self._details()))
        if (table := self._shown_table()) is None:
            return "\n  ".join([self._heading(), *details])
        body = table.to_string(float_format="{:.3f}".format, index=_has_labels(table), max_rows=60)
        return "\n".join(filter(None, [self._heading(), body, *details]))

    def _repr_html_(self) -> str:
        heading, table = self._heading(), self._shown_table()
        items = "".join(f"<li>{escape(line)}</li>" for line in dict.fromkeys(self._details()) if line)
        pieces = [
            heading and f"<p>{escape(heading)}</p>",
            "" if table is None else table.to_html(float_format="{:.3f}".format, index=_has_labels(table)),
            items and f"<details><summary>Notes</summary><ul>{items}</ul></details>",
        ]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(pieces)}</div>'


def _has_labels(table: pd.DataFrame) -> bool:
    return not isinstance(table.index, pd.RangeIndex)


Member = TypeVar("Member", bound=Result)
_WORDY = ["method", "notes", "raters", "interval"]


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

    def to_frame(self) -> pd.DataFrame:
        """Return the results as one table, indexed by group."""
        return stacked({group: result.to_frame() for group, result in self.items()}, self.by)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each group's estimate and interval; for comparisons, the difference against the margin."""
        table = self.to_frame()
        if "difference_low" in table:
            return plot_differences(table, "Judge minus panel (dashed: the margin)", ax)
        return plot_intervals(table, table["name"].iloc[0] if table["name"].nunique() == 1 else "", ax)

    def _heading(self) -> str:
        return ""

    def _shown_table(self) -> pd.DataFrame:
        return self.to_frame().drop(columns=_WORDY, errors="ignore")

    def _details(self) -> list[str]:
        return [line for result in self.values() for line in result._details()]

    def __repr__(self) -> str:
        return "\n".join(f"{group}: {result!r}" for group, result in self.items())


def stacked(frames: Mapping[Any, pd.DataFrame], by: Sequence[str]) -> pd.DataFrame:
    """Put each group's table under its key."""
    if not frames:
        return pd.DataFrame()
    table: pd.DataFrame = pd.concat(frames, names=list(by))
    return table.droplevel(-1) if table.index.names[-1] is None else table
