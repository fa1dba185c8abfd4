"""A judge before and after each change, on the same held-out cases."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Unpack

import numpy as np
import pandas as pd

from agreement.coefficients import Weights
from agreement.comparison import (
    JudgeAndPanel,
    Question,
    held_out_units,
    paired_difference,
)
from agreement.core import (
    NOT_IN_JSON,
    Bools,
    Note,
    NotedTable,
    Notes,
    RatingsError,
    counted,
    keyword_entries,
    listed,
    stacked,
    with_keywords,
)
from agreement.inference import Interval, Keywords, Options
from agreement.matrix import (
    Parts,
    RaterMatrix,
    as_list,
    id_text,
    labels,
    parts_of,
    rater_indices,
    unit_groups,
)

_OF_THE_VERDICT = ["verdict", "reason", "cautions", "fragile"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CalibrationTable(NotedTable):
    """The result of `calibration_table`. It is indexed as its `table` is, which has a row for each version."""

    table: pd.DataFrame
    confidence_level: float = field(metadata=NOT_IN_JSON)

    _cited = ("judge", "change")

    def _shown_table(self) -> pd.DataFrame:
        return self.table.filter(regex="^(verdict|judge|panel|difference.*|bias|change.*|n_items)$")


@with_keywords(keyword_entries(Options))
def calibration_table(
    ratings: RaterMatrix,
    judge: str,
    remedies: Iterable[str] | Mapping[str, str | Iterable[str]],
    *,
    metric: str | None = None,
    margin: float | None = None,
    weights: Weights = None,
    level: str | None = None,
    tolerance: float | str | None = None,
    **options: Unpack[Keywords],
) -> CalibrationTable:
    """Set a judge beside its recalibrated, few-shot or tuned versions.

    All rows use the same items: those that every version scored, outside any version's training cases. A
    change with several seeds is described by the mean over its seeds, and by their range. Only the verdict uses every
    held-out item, as `compare_judge` does, so that failed calls count against it.

    Parameters
    ----------
    ratings : RaterMatrix
    judge : str
        The judge before any change.
    remedies : list of str, or dict
        The new judges; or each change's name with its judges, one for each seed.
    metric, margin, weights, level, tolerance : optional
        As in `compare_judge`.
    **options

    Returns
    -------
    CalibrationTable
        A row for the judge and each change: the columns of a comparison, the paired ``change``, positive if better,
        with ``change_low`` and ``change_high``, and ``n_seeds``, ``seed_min`` and ``seed_max``. The change uses
        singly graded items too.

    Examples
    --------
    >>> import agreement as ag
    >>> study = ag.simulate_panel(judges={"strict": ag.SimulatedRater(bias=-1.0)})
    >>> mapped = ag.recalibrate(study.ratings, "strict", name="mapped")
    >>> bool(ag.calibration_table(mapped, "strict", ["mapped"]).loc["mapped", "change_low"] > 0)
    True
    """
    parts, checked, judge = parts_of(ratings), Options(**options), id_text(judge)
    named = remedies if isinstance(remedies, Mapping) else {name: name for name in as_list(remedies)}
    versions = {judge: [judge]} | {name: list(map(id_text, as_list(seeds))) for name, seeds in named.items()}
    everyone = [seed for seeds in versions.values() for seed in seeds]
    if (
        judge in named
        or len(set(everyone)) < len(everyone)
        or len(versions) < 2
        or not all(versions.values())
    ):
        raise RatingsError(
            f"the judges to compare are {listed(everyone)}", "Name each once, and at least one new judge."
        )
    scored = ~np.isnan(parts.score)
    shared = np.logical_and.reduce(
        [
            np.bincount(
                parts.rating_unit[scored & (parts.rating_rater == index)], minlength=len(parts.unit_item)
            )
            > 0
            for index in rater_indices(parts, everyone)
        ]
    )
    question = Question(metric, margin, weights, level, tolerance)

    found: list[Note] = []

    def analyse(units: Bools | None) -> pd.DataFrame:
        kept, notes = held_out_units(parts, everyone, units)
        kept = np.ones(len(shared), dtype=bool) if kept is None else kept
        if lost := int((kept & ~shared).sum()):
            notes += (
                Note("not-compared", f"Left out {counted(lost, 'item')} that not every version scored."),
            )
        rows = {
            name: _row(parts, judge, seeds, kept, shared, question, checked)
            for name, seeds in versions.items()
        }
        found.extend([*notes, *(note for _, own in rows.values() for note in own)])
        table = stacked({name: row for name, (row, _) in rows.items()}, ["version"])
        return table.assign(notes=[" ".join([*notes, own]) for own in table["notes"]])

    if checked.by is None:
        table = analyse(None)
    else:
        by = as_list(checked.by)
        table = stacked({key: analyse(units) for key, units in unit_groups(parts, by)}, by)
    return CalibrationTable(
        table=table, confidence_level=checked.confidence_level, notes=tuple(dict.fromkeys(found))
    )


def _row(
    parts: Parts,
    before: str,
    seeds: list[str],
    kept: Bools,
    shared: Bools,
    question: Question,
    options: Options,
) -> tuple[pd.DataFrame, Notes]:
    merged, units = _as_runs(parts, seeds), kept & shared
    result = JudgeAndPanel.of(merged, seeds[0], units, question, options).comparison
    each = [result.judge.value]
    if len(seeds) > 1:
        each = [JudgeAndPanel.of(parts, seed, units, question, options).judge.value for seed in seeds]
    row = replace(result, notes=result.difference.notes).to_frame().drop(columns=["name", "exploratory"])
    if (kept & ~shared).any():  # a verdict must count the items on which this version failed
        whole = JudgeAndPanel.of(merged, seeds[0], kept, question, options).comparison
        row[_OF_THE_VERDICT] = whole.to_frame()[_OF_THE_VERDICT]
    change = Interval()
    if seeds != [before]:
        change = Interval.of(paired_difference(merged, [seeds[0], before], units, question, options))
    row = row.assign(**change.columns("change"), n_seeds=len(seeds), seed_min=min(each), seed_max=max(each))
    return row, (*result.cautions, *result.difference.notes)


def _as_runs(parts: Parts, seeds: list[str]) -> Parts:
    """Make the seeds' scores runs of the first, so that statistics average over seeds."""
    if len(seeds) == 1:
        return parts
    seed = np.full(len(parts.raters), -1)
    indices = rater_indices(parts, seeds)
    seed[indices] = np.arange(len(seeds))
    of_rating, n_runs = seed[parts.rating_rater], len(parts.runs) or 1
    return replace(
        parts,
        rating_rater=np.where(of_rating >= 0, indices[0], parts.rating_rater),
        rating_run=parts.rating_run + n_runs * np.maximum(of_rating, 0),
        runs=labels(map(str, range(n_runs * len(seeds)))),
    )
