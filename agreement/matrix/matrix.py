"""The rater matrix."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from agreement.core import Guess, Notes, RatingsError, counted, html_view, listed
from agreement.matrix import views
from agreement.matrix.coverage import plot_coverage, rater_counts
from agreement.matrix.lookup import matching, rater_indices, unit_column
from agreement.matrix.new_judge import JudgeColumn, JudgeScores, add_judge, judge_column
from agreement.matrix.parts import MATRIX_FILE, Parts, from_dataset, subset, to_dataset
from agreement.matrix.scale import Scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RaterMatrix:
    """Who gave which score to which item. Immutable.

    Make one with `rater_matrix`, `read_ratings` or `simulate_panel`. It holds one ragged xarray Dataset, so
    memory follows the number of ratings and not items x raters.

    Examples
    --------
    >>> import agreement as ag
    >>> ratings = ag.simulate_panel(n_cases=4, items_per_case=2, physicians=3).ratings
    >>> ratings.panel
    ('P1', 'P2', 'P3')
    >>> ratings.tensor().dims
    ('item', 'rater')
    """

    __slots__ = ("_dataset", "_parts")

    def __init__(self, parts: Parts) -> None:
        self._dataset = to_dataset(parts)
        self._parts = from_dataset(self._dataset)
        self._parts.cache.update(parts.cache)

    @property
    def items(self) -> tuple[str, ...]:
        """The item ids."""
        return tuple(self._parts.items)

    @property
    def cases(self) -> tuple[str, ...]:
        """The case ids. With no cases declared, each item is its own."""
        return tuple(self._parts.cases) or self.items

    @property
    def criteria(self) -> tuple[str, ...]:
        """The criteria, if there are any."""
        return tuple(self._parts.criteria)

    @property
    def raters(self) -> tuple[str, ...]:
        """All raters, whatever their role."""
        return tuple(self._parts.raters)

    @property
    def panel(self) -> tuple[str, ...]:
        """The independent human raters."""
        return self._with_role("panel")

    @property
    def judges(self) -> tuple[str, ...]:
        """The automatic raters."""
        return self._with_role("judge")

    @property
    def reference(self) -> tuple[str, ...]:
        """The raters that hold adjudicated scores."""
        return self._with_role("reference")

    @property
    def attributes(self) -> tuple[str, ...]:
        """The names of the item attributes, for ``by=`` and `select`."""
        return tuple(self._parts.attributes)

    @property
    def scale(self) -> Scale:
        """The scale. Where criteria have different ones, select a criterion first."""
        if len(scales := dict.fromkeys(self._parts.scales)) > 1:
            raise RatingsError(
                f"the criteria have different scales ({listed(scales)})",
                'Take one with .select(criterion=...), or pass by="criterion".',
            )
        return self._parts.scales[0]

    @property
    def notes(self) -> Notes:
        """What was assumed, recoded or left out in making the matrix. Each note has a ``code``."""
        return self._parts.notes

    @property
    def guesses(self) -> tuple[Guess, ...]:
        """What reading guessed. Each has a ``claim``, ``evidence``, and the ``keyword`` and ``value`` to declare it."""
        return self._parts.guesses

    def tensor(self) -> xr.DataArray:
        """Return the dense view: (item, rater), then criterion and run where they exist.

        Unrated cells are NaN, and word labels are their positions on the scale. `role`, `case` and the item
        attributes are coordinates. Votes speak of the systems in the order of the item's id.
        A tensor over 2 GiB is refused.
        """
        return views.dense(self._parts)

    def to_frame(self) -> pd.DataFrame:
        """Return a long table: item, rater, score, role, and whatever else the matrix holds.

        A missing score has a row only if it has a reason. Votes stand with their systems as shown.
        """
        return views.long(self._parts)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw who rated what, with a row for each rater.

        Up to 40 items are named. More are grouped by who rated them. A paler cell is rated in part: on some of an
        item's criteria, or on some of the items that share a column in a large study. A missing score has a
        reason, such as a failed call.
        """
        return plot_coverage(self._parts, ax)

    def select(
        self,
        *,
        raters: str | Iterable[str] | None = None,
        items: str | Iterable[str] | None = None,
        cases: str | Iterable[str] | None = None,
        **where: object,
    ) -> "RaterMatrix":
        """Return a part of the matrix.

        Parameters
        ----------
        raters, items, cases : str or list of str, optional
            Those to keep.
        **where
            ``criterion``, ``run``, ``role`` or an item attribute, with the value or values to keep.
            Choosing a run keeps the raters who have only one.

        Examples
        --------
        >>> import agreement as ag
        >>> ag.simulate_panel(physicians=4).ratings.select(raters=["P1", "P2"]).panel
        ('P1', 'P2')
        """
        parts = self._parts
        keep = np.ones(len(parts.score), dtype=bool)
        for name, wanted in [("rater", raters), ("item", items), ("case", cases), *where.items()]:
            if wanted is None:
                continue
            if name == "rater":
                keep &= np.isin(parts.rating_rater, rater_indices(parts, wanted))  # type: ignore[arg-type]
            elif name == "role":
                keep &= matching(parts.roles, wanted, "rater with the role")[parts.rating_rater]
            elif name == "run":
                n_runs = pd.Series(parts.rating_run).groupby(parts.rating_rater).transform("nunique")
                keep &= matching(parts.runs, wanted, "run")[parts.rating_run] | (n_runs.to_numpy() == 1)
            else:
                keep &= matching(unit_column(parts, name), wanted, name)[parts.rating_unit]
        if not keep.any():
            raise RatingsError("no rating meets all the conditions of the selection", "Loosen one of them.")
        return RaterMatrix(subset(parts, keep))

    def with_judge(
        self, run_file_or_scores: JudgeScores, name: str | None = None, *, scale: Scale | str | None = None
    ) -> "RaterMatrix":
        """Return the matrix with one more judge, paired by item id.

        Parameters
        ----------
        run_file_or_scores : path, mapping, Series, DataArray or DataFrame
            A run file from `run_judge` (or a list of its shards), scores by item id, or a table with the
            columns ``item`` and ``score`` and, where needed, ``criterion``, ``run``, ``reason`` and ``case``.
            Votes come with the two columns of systems as shown, or else speak of the order in the item's id.
            Means and expected scores may lie between the numbers of an ordinal scale.
        name : str, optional
            By default the name in the run file, or the Series' name.
        scale : Scale or str, optional
            The judge's own scale, where it is not the panel's, such as ``"interval 0..1"`` for a metric.

        Examples
        --------
        >>> import agreement as ag
        >>> ratings = ag.simulate_panel().ratings
        >>> ratings.with_judge(dict.fromkeys(ratings.items, 4), name="always-4").judges
        ('always-4',)
        """
        return RaterMatrix(
            add_judge(
                self._parts,
                any_judge_column(run_file_or_scores),
                name,
                None if scale is None else Scale.parse(scale),
            )
        )

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a netCDF file that `read_ratings` reads back equal. A failed write leaves the old file.

        A file that was edited, or that another program wrote, is replaced only with ``overwrite=True``.
        A file that ratings were read from is never replaced.
        """
        MATRIX_FILE.save(self._dataset, path, overwrite)

    def _with_role(self, role: str) -> tuple[str, ...]:
        return tuple(self._parts.raters[self._parts.roles == role])

    def __eq__(self, other: object) -> bool:
        """Compare ratings, roles, scales and attributes, whatever their order and wherever they were read."""
        if not isinstance(other, RaterMatrix):
            return NotImplemented
        return self._settings() == other._settings() and self._sorted_frame().equals(other._sorted_frame())

    def _settings(self) -> tuple[object, ...]:
        parts = self._parts
        return dict(zip(self.criteria or ("",), parts.scales, strict=True)), parts.judge_scales, parts.weight

    def _sorted_frame(self) -> pd.DataFrame:
        table = self.to_frame().drop(columns="read_order", errors="ignore")
        keys = [key for key in ("item", "criterion", "rater", "run") if key in table]
        return table.sort_values(keys, ignore_index=True).sort_index(axis="columns")

    def __reduce__(self) -> tuple[type["RaterMatrix"], tuple[Parts]]:
        return RaterMatrix, (self._parts,)

    def _summary(self, **more: Iterable[str]) -> list[str]:
        parts = self._parts
        scores = counted(int(np.isfinite(parts.score).sum()), "score")
        cases = counted(len(parts.cases) or len(parts.items), "case")
        lines = {
            "scale": dict.fromkeys(parts.scales),
            **more,
            "criteria": self.criteria,
            "runs": tuple(parts.runs),
            "attributes": self.attributes,
        }
        details = [f"{name}: {listed(values)}" for name, values in lines.items() if values]
        return [f"RaterMatrix: {scores} of {counted(len(parts.items), 'item')} in {cases}", *details]

    def __repr__(self) -> str:
        summary = self._summary(panel=self.panel, judges=self.judges, reference=self.reference)
        return "\n  ".join([*summary, *self.notes])

    def _repr_html_(self) -> str:
        return html_view(["; ".join(self._summary())], rater_counts(self._parts), self.notes)


def any_judge_column(given: object) -> JudgeColumn:
    """Read a run file, a list of its shards, or scores in memory."""
    paths: Any = given if isinstance(given, list | tuple) else [given]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        from agreement.matrix.run_file import read_run  # only run files need pydantic

        return read_run(paths)
    return judge_column(given)


def parts_of(ratings: RaterMatrix) -> Parts:
    """Return the read-only arrays behind a matrix. For the package's own layers."""
    if not isinstance(ratings, RaterMatrix):
        raise RatingsError(
            f"expected a RaterMatrix, not a {type(ratings).__name__}",
            "Make one with agreement.rater_matrix(table) or agreement.read_ratings(path).",
        )
    return ratings._parts
