"""Adding a judge's scores to a rater matrix, paired by item id."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from agreement.core import Fault, Floats, Ints, Labels, Note, Notes, RatingsError, counted, listed
from agreement.matrix.lookup import id_text
from agreement.matrix.new_votes import ORDER, oriented, with_shown_lengths
from agreement.matrix.parts import NO_REASON, UNKNOWN_READ, Parts, labels, subset
from agreement.matrix.scale import Scale, nearest_level, on_scale
from agreement.matrix.views import shown_scores

# The attribute under which run files give the length of each response.
LENGTH = "response_characters"
_LENGTH_NAME = re.compile(
    r"((response|answer)[ _])?(length|(n[ _]|num[ _])?(words|characters|chars)|(word|character|char)[ _]count)"
    r"|(response|answer)[ _]tokens",
    re.IGNORECASE,
)
_KEYS = ("item", "criterion", "run")


@dataclass(frozen=True)
class JudgeColumn:
    """A judge's scores before they join a matrix.

    `scores` has the columns item and score, and may have criterion, run and reason.
    """

    scores: pd.DataFrame
    name: str | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)
    notes: Notes = ()
    holds_votes: bool = False


FilePath: TypeAlias = str | os.PathLike[str]
_InMemory: TypeAlias = "Mapping[Any, object] | pd.Series[Any] | pd.DataFrame | xr.DataArray"
JudgeScores: TypeAlias = "FilePath | Sequence[FilePath] | _InMemory | JudgeColumn"


def judge_column(scores: object) -> JudgeColumn:
    """Take a mapping, Series, DataArray or DataFrame of scores by item."""
    if isinstance(scores, JudgeColumn):
        return scores
    if isinstance(scores, xr.DataArray):
        scores = scores.to_series()
    if isinstance(scores, Mapping):
        scores = pd.Series(dict(scores), dtype=object)
    if isinstance(scores, pd.Series):
        names = list(scores.index.names)
        keys = names if set(names) <= set(_KEYS) else list(_KEYS[: len(names)])
        table = scores.rename("score").rename_axis(keys).reset_index()
        return JudgeColumn(table, scores.name if isinstance(scores.name, str) else None)
    if isinstance(scores, pd.DataFrame) and {"item", "score"} <= set(scores.columns):
        raters = scores["rater"].unique() if "rater" in scores else []
        if len(raters) > 1:
            raise RatingsError(
                f"the table holds several raters: {listed(raters)}", "Add one judge at a time."
            )
        name = id_text(raters[0]) if len(raters) else None
        return JudgeColumn(scores.reset_index(drop=True), name, scores.attrs.get("provenance", {}))
    raise RatingsError(
        f"cannot pair a {type(scores).__name__} of scores with the items",
        "Give a run file, a mapping or Series from item id to score, or a table with columns item and score.",
    )


def column_for_units(
    parts: Parts,
    units: Ints,
    scores: Floats,
    *,
    reason: Labels,
    run: Ints | None = None,
    provenance: Mapping[str, Any],
    notes: Sequence[Note],
) -> JudgeColumn:
    """Make a column from stored scores of the matrix's own units."""
    table = pd.DataFrame({"item": parts.items[parts.unit_item[units]], "reason": reason})
    table["score"] = shown_scores(parts, units, scores)
    if len(parts.criteria):
        table["criterion"] = parts.criteria[parts.unit_criterion[units]]
    if run is not None and len(parts.runs):
        table["run"] = parts.runs[run]
    return JudgeColumn(table, provenance=provenance, notes=tuple(notes))


def add_judge(parts: Parts, column: JudgeColumn, name: str | None, scale: Scale | None = None) -> Parts:
    """Return the parts with one more judge. Items that only the judge scored are added too."""
    name = id_text(name or column.name or "")
    if not name:
        raise RatingsError("the new judge has no name", "Pass name=.")
    if name in parts.raters and name in parts.source.get("judges_from_key", ()):
        return _in_place_of_copy(parts, column, name, scale or parts.judge_scales.get(name))
    if name in parts.raters:
        raise RatingsError(f"there is already a rater {name!r}", "Pass another name=.")
    table = column.scores
    reason = _texts(table, "reason", "")
    given = table["score"].notna().to_numpy()
    if not given.any():
        raise RatingsError(
            f"{name!r} has no score on any item", f"Its reasons: {listed(set(reason)) or 'none'}."
        )
    table, reason = table[given | (reason != "")], reason[given | (reason != "")]

    if parts.pair:
        if scale is not None:
            raise RatingsError(
                f"the ratings are votes, so {name!r} can have no scale of its own", "Leave it out."
            )
        parts, table = oriented(parts, parts.pair, table, name, column.holds_votes)
    elif column.holds_votes:
        raise RatingsError(f"{name!r} gave votes, and the ratings are scores", "Read the ratings with pair=.")

    parts, unit, unit_notes = _place(parts, table, name)
    parts = (
        with_shown_lengths(parts, parts.pair, table, unit)
        if parts.pair
        else _with_lengths(parts, table, unit)
    )
    runs, run = _place_runs(parts, table)
    if (repeated := pd.MultiIndex.from_arrays([unit, run]).duplicated()).any():
        items = dict.fromkeys(parts.items[parts.unit_item[unit[repeated]]])
        raise RatingsError(f"{name!r} has more than one score for {listed(items)}", "Add a run column.")
    scale = judge_scale(name, scale) if scale is not None and is_own_scale(parts, scale) else None
    as_scored = (
        parts if scale is None else replace(parts, scales=(scale,) * len(parts.scales), max_score=None)
    )
    score, score_notes = _read_scores(as_scored, table["score"], unit, name)
    failed = np.isnan(score)
    reasons = pd.Index([*parts.reasons, *reason[failed]]).unique()
    return replace(
        parts,
        rating_unit=np.r_[parts.rating_unit, unit],
        rating_rater=np.r_[parts.rating_rater, np.full(len(unit), len(parts.raters))],
        rating_run=np.r_[parts.rating_run, run],
        rating_reason=np.r_[
            parts.rating_reason, np.where(failed, reasons.get_indexer(pd.Index(reason)), NO_REASON)
        ],
        score=np.r_[parts.score, score],
        rating_order=None
        if parts.rating_order is None
        else np.r_[parts.rating_order, table[ORDER].to_numpy(np.int8)],
        rating_read=None
        if parts.rating_read is None
        else np.r_[parts.rating_read, np.full(len(unit), UNKNOWN_READ)],
        raters=labels([*parts.raters, name]),
        roles=labels([*parts.roles, "judge"]),
        runs=runs,
        reasons=labels(reasons),
        judge_scales={**parts.judge_scales, **({name: scale} if scale else {})},
        notes=(*parts.notes, *column.notes, *unit_notes, *score_notes),
        provenance={**parts.provenance, **({name: column.provenance} if column.provenance else {})},
    )


def _in_place_of_copy(parts: Parts, column: JudgeColumn, name: str, scale: Scale | None) -> Parts:
    """A sample's key holds a copy of a judge's scores. The run itself may since have been finished."""
    others = [one for one in parts.source["judges_from_key"] if one != name]
    unnamed = replace(
        parts,
        raters=labels("" if one == name else one for one in parts.raters),
        judge_scales={one: own for one, own in parts.judge_scales.items() if one != name},
        source={**parts.source, "judges_from_key": others},
    )
    both = add_judge(unnamed, column, name, scale)
    note = Note("judge-replaced", f"The scores given for {name} replace the copy in the sample's key.")
    kept = subset(both, both.raters[both.rating_rater] != "")
    return replace(kept, notes=(*dict.fromkeys(both.notes), note))


def judge_scale(name: str, given: Scale | str) -> Scale:
    """Read a judge's own scale. Only its order links it to the panel's, so it must have one."""
    if not (scale := Scale.parse(given)).has_order:
        raise RatingsError(
            f"the scale {scale} of {name!r} has no order", "Order its labels, as in poor<fair<good."
        )
    return scale


def is_own_scale(parts: Parts, scale: Scale) -> bool:
    """Tell whether a judge's scale differs from the panel's. With no direction, it takes the panel's."""
    return any(
        replace(scale, higher=scale.higher or panel.higher, has_positive=panel.has_positive) != panel
        for panel in parts.scales
    )


def length_attribute(parts: Parts, units: Ints | slice = slice(None)) -> str | None:
    """Return the attribute that gives the length of the most of these units' responses."""
    counts = {
        name: np.count_nonzero(values[units] > 0)
        for name, values in parts.attributes.items()
        if values.dtype != object and _LENGTH_NAME.fullmatch(name)
    }
    return max(counts, key=lambda name: (counts[name], name == LENGTH), default=None)


def _with_lengths(parts: Parts, table: pd.DataFrame, unit: Ints) -> Parts:
    known = parts.attributes.get(LENGTH, np.full(len(parts.unit_item), np.nan))
    if LENGTH not in table or known.dtype == object:
        return parts
    given = np.full(len(known), np.nan)
    given[unit] = pd.to_numeric(table[LENGTH], errors="coerce")
    return replace(parts, attributes={**parts.attributes, LENGTH: np.where(np.isnan(known), given, known)})


def _texts(table: pd.DataFrame, column: str, blank: str) -> Labels:
    if column not in table:
        return labels([blank] * len(table))
    return labels(blank if pd.isna(value) else id_text(value) for value in table[column].tolist())


def _place(parts: Parts, table: pd.DataFrame, name: str) -> tuple[Parts, Ints, list[Note]]:
    """Find each row's unit. Rows on unknown units add them, unless their case or maximum would be a guess."""
    items = _texts(table, "item", "")
    criterion = _criterion_indices(parts, table, name)
    known = pd.MultiIndex.from_arrays([parts.items[parts.unit_item], parts.unit_criterion])
    wanted = pd.MultiIndex.from_arrays([items, criterion])
    unit = known.get_indexer(wanted)
    if (unit < 0).all():
        raise RatingsError(
            f"none of the items that {name!r} scored ({listed(dict.fromkeys(items), 3)}) is in the ratings",
            f"Use the same item ids, such as {listed(parts.items, 3)}.",
        )
    if (unit >= 0).all():
        return parts, unit, []

    new_rows = table[unit < 0].assign(item=items[unit < 0])[~wanted[unit < 0].duplicated()]
    new_units = wanted[unit < 0].unique()
    all_items = pd.Index([*parts.items, *new_rows["item"]]).unique()
    new_items = new_rows.drop_duplicates("item").set_index("item").loc[all_items[len(parts.items) :]]
    new_cases = _texts(new_items, "case", "")
    maxima = (
        new_rows["max_score"].to_numpy(float) if "max_score" in new_rows else np.full(len(new_rows), np.nan)
    )
    lacking = [
        *(["case"] if len(parts.cases) and (new_cases == "").any() else []),
        *(["max_score"] if parts.max_score is not None and np.isnan(maxima).any() else []),
        *(["task"] if "task" in parts.attributes and "task" not in new_rows else []),
    ]
    if lacking:
        raise RatingsError(
            f"{name!r} scored {counted(len(new_rows), 'item')} that the ratings lack: {listed(new_rows['item'], 5)}",
            f"Correct the ids, leave those items out, or give their {' and '.join(lacking)} beside the scores.",
        )
    cases = pd.Index([*parts.cases, *new_cases]).unique() if len(parts.cases) else pd.Index([])
    grown = replace(
        parts,
        unit_item=np.r_[parts.unit_item, all_items.get_indexer(pd.Index(new_rows["item"]))],
        unit_criterion=np.r_[parts.unit_criterion, new_units.get_level_values(1)],
        max_score=None if parts.max_score is None else np.r_[parts.max_score, maxima],
        attributes={
            # No physician was given these items, so they have no weight.
            key: _extended(values, new_rows[[]] if key == parts.weight else new_rows, key)
            for key, values in parts.attributes.items()
        },
        items=labels(all_items),
        item_case=np.r_[parts.item_case, cases.get_indexer(pd.Index(new_cases))]
        if len(parts.cases)
        else np.arange(len(all_items)),
        cases=labels(cases),
    )
    unit[unit < 0] = len(known) + new_units.get_indexer(wanted[unit < 0])
    text = f"{name} scored {counted(len(new_rows), 'item')} that no one else did."
    return grown, unit, [Note("judge-only-items", text, quoted=listed(new_rows["item"], 5))]


def _extended(values: Any, new_rows: pd.DataFrame, attribute: str) -> Any:
    if values.dtype == object:
        return np.r_[values, _texts(new_rows, attribute, "")]
    added = pd.to_numeric(pd.Series(_texts(new_rows, attribute, "")), errors="coerce")
    return np.r_[values, added.to_numpy()]


def _criterion_indices(parts: Parts, table: pd.DataFrame, name: str) -> Ints:
    criteria = _texts(table, "criterion", "")
    if not len(parts.criteria):
        if len(set(criteria)) > 1:
            raise RatingsError(f"{name!r} scored several criteria, and the ratings have none", "Keep one.")
        return np.zeros(len(table), dtype=np.intp)
    if (criteria == "").all():
        if len(parts.criteria) == 1:
            return np.zeros(len(table), dtype=np.intp)
        if len(parts.unit_item) == len(parts.items):  # each item has one criterion, as with tasks
            unit = pd.Index(parts.items[parts.unit_item]).get_indexer(pd.Index(_texts(table, "item", "")))
            if (unit >= 0).all():
                return parts.unit_criterion[unit]
        criteria = _texts(table, "task", "")
    index = pd.Index(parts.criteria).get_indexer(pd.Index(criteria))
    if (index < 0).any():
        unknown = listed(dict.fromkeys(repr(text) if text else "none" for text in criteria[index < 0]))
        raise RatingsError(
            f"the scores of {name!r} have the criterion {unknown}",
            f"Give each score one of the ratings' criteria: {listed(parts.criteria)}.",
        )
    return index


def _place_runs(parts: Parts, table: pd.DataFrame) -> tuple[Labels, Ints]:
    given = _texts(table, "run", parts.runs[0] if len(parts.runs) else "1")
    if not len(parts.runs) and len(set(given)) == 1:
        return parts.runs, np.zeros(len(table), dtype=np.intp)
    runs = pd.Index([*parts.runs, *given]).unique()
    return labels(runs), runs.get_indexer(pd.Index(given))


def _read_scores(parts: Parts, given: "pd.Series[Any]", unit: Ints, name: str) -> tuple[Floats, list[Note]]:
    """Check scores against the scale. Means and expected scores may lie between an ordinal scale's numbers."""
    score = np.full(len(given), np.nan)
    faults, between = [], 0
    for scale in dict.fromkeys(parts.scales):
        rows = np.array([other == scale for other in parts.scales])[parts.unit_criterion[unit]]
        rows &= given.notna().to_numpy()
        numbers = numbers_of(scale, given[rows])
        allowed = exact = on_scale(scale, numbers)
        if scale.kind != "interval":
            numbers = np.where(exact, nearest_level(scale, numbers), numbers)
        if scale.kind == "ordinal":
            allowed = (numbers >= scale.low) & (numbers <= scale.high)
            between += int((allowed & ~exact).sum())
        top = np.full(len(numbers), np.inf) if parts.max_score is None else parts.max_score[unit[rows]]
        for index in np.flatnonzero(~allowed | (numbers > top)):
            limit = f"the item's maximum of {top[index]:g}" if allowed[index] else f"the scale {scale}"
            faults.append(
                Fault(
                    f"the score {given[rows].iloc[index]} of {name!r} is outside {limit}",
                    "Correct it, leave it out, read the ratings with a wider scale, or give the judge's own scale=.",
                    f"item {parts.items[parts.unit_item[unit[rows][index]]]}",
                )
            )
        score[rows] = numbers
    if faults:
        raise RatingsError(faults)
    note = Note("between-levels", f"{name} has {counted(between, 'score')} between the scale's levels.")
    return score, [note] if between else []


def numbers_of(scale: Scale, given: "pd.Series[Any]") -> Floats:
    """Turn scores or labels into stored scores, with NaN where they cannot be read."""
    if not scale.has_words:
        if scale.words:  # such as No and Yes, which are stored as 0 and 1
            stored = {word.casefold(): level for word, level in zip(scale.words, scale.levels, strict=True)}
            given = given.map(lambda value: stored.get(id_text(value).casefold(), value))
        return pd.to_numeric(given, errors="coerce").to_numpy(float)
    position = {str(level).casefold(): index for index, level in enumerate(scale.levels)}
    return np.array([position.get(id_text(value).casefold(), np.nan) for value in given], dtype=float)
