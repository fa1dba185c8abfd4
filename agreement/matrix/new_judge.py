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
from agreement.matrix.lookup import id_text, id_texts
from agreement.matrix.new_votes import ORDER, SHOWN_LENGTHS, oriented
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
    table = column.scores.assign(reason=id_texts(column.scores, "reason"))
    if table["score"].isna().all():
        raise RatingsError(
            f"{name!r} has no score on any item", f"Its reasons: {listed(set(table['reason'])) or 'none'}."
        )
    table = table[table["score"].notna() | (table["reason"] != "")]
    if parts.pair:
        if scale is not None:
            raise RatingsError(
                f"the ratings are votes, so {name!r} can have no scale of its own", "Leave it out."
            )
        parts, table = oriented(parts, parts.pair, table, name, column.holds_votes)
    elif column.holds_votes:
        raise RatingsError(f"{name!r} gave votes, and the ratings are scores", "Read the ratings with pair=.")

    parts, unit = _place(replace(parts, notes=(*parts.notes, *column.notes)), table, name)
    parts = _with_lengths(parts, table, unit)
    runs, run = _place_runs(parts, table)
    if (repeated := pd.MultiIndex.from_arrays([unit, run]).duplicated()).any():
        items = dict.fromkeys(parts.items[parts.unit_item[unit[repeated]]])
        raise RatingsError(f"{name!r} has more than one score for {listed(items)}", "Add a run column.")
    scale = judge_scale(name, scale) if scale is not None and is_own_scale(parts, scale) else None
    score, notes = _read_scores(parts, scale, table["score"], unit, name)
    reasons = pd.Index([*parts.reasons, *table["reason"][np.isnan(score)]]).unique()
    return replace(
        parts,
        rating_unit=np.r_[parts.rating_unit, unit],
        rating_rater=np.r_[parts.rating_rater, np.full(len(unit), len(parts.raters))],
        rating_run=np.r_[parts.rating_run, run],
        rating_reason=np.r_[
            parts.rating_reason,
            np.where(np.isnan(score), reasons.get_indexer(pd.Index(table["reason"])), NO_REASON),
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
        notes=(*parts.notes, *notes),
        provenance={**parts.provenance, **({name: column.provenance} if column.provenance else {})},
    )


def _in_place_of_copy(parts: Parts, column: JudgeColumn, name: str, scale: Scale | None) -> Parts:
    """A sample's key holds a copy of a judge's scores. The run itself may since have been finished."""
    others = [judge for judge in parts.source["judges_from_key"] if judge != name]
    unnamed = replace(
        parts,
        raters=np.where(parts.raters == name, "", parts.raters),
        judge_scales={judge: own for judge, own in parts.judge_scales.items() if judge != name},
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
    """Take the responses' lengths from a run file, where the ratings lack them."""
    pair, attributes = parts.pair, dict(parts.attributes)
    names = SHOWN_LENGTHS if pair else (LENGTH,)
    if not set(names) <= set(table.columns) or (pair and pair.lengths not in (None, names)):
        return parts
    for name in names:
        given = np.full(len(parts.unit_item), np.nan)
        given[unit] = pd.to_numeric(table[name], errors="coerce")
        if (known := attributes.get(name, given)).dtype != object:
            attributes[name] = np.where(np.isnan(known), given, known)
    pair = pair and replace(
        pair, others=tuple(dict.fromkeys([*pair.others, SHOWN_LENGTHS])), lengths=SHOWN_LENGTHS
    )
    return replace(parts, attributes=attributes, pair=pair)


def _place(parts: Parts, table: pd.DataFrame, name: str) -> tuple[Parts, Ints]:
    """Find each row's unit, adding those that the ratings lack."""
    items, criterion = id_texts(table, "item"), _criterion_indices(parts, table, name)
    known = pd.MultiIndex.from_arrays([parts.items[parts.unit_item], parts.unit_criterion])
    wanted = pd.MultiIndex.from_arrays([items, criterion])
    if ((unit := known.get_indexer(wanted)) < 0).all():
        raise RatingsError(
            f"none of the items that {name!r} scored ({listed(dict.fromkeys(items), 3)}) is in the ratings",
            f"Use the same item ids, such as {listed(parts.items, 3)}.",
        )
    if (unit >= 0).all():
        return parts, unit
    is_new = (unit < 0) & ~wanted.duplicated()
    grown = _with_units(parts, table.assign(item=items)[is_new], criterion[is_new], name)
    return grown, known.append(wanted[is_new]).get_indexer(wanted)


def _with_units(parts: Parts, rows: pd.DataFrame, criterion: Ints, name: str) -> Parts:
    """Add a unit for each row, unless its case, maximum or task would be a guess."""
    new_items = rows[~rows["item"].isin(parts.items)].drop_duplicates("item")
    items, new_cases = pd.Index([*parts.items, *new_items["item"]]), id_texts(new_items, "case")
    maxima = rows.reindex(columns=["max_score"])["max_score"].to_numpy(float)
    lacks = {
        "case": len(parts.cases) and (new_cases == "").any(),
        "max_score": parts.max_score is not None and np.isnan(maxima).any(),
        "task": "task" in parts.attributes and "task" not in rows,
    }
    if lacking := " and ".join(column for column in lacks if lacks[column]):
        raise RatingsError(
            f"{name!r} scored {counted(len(rows), 'item')} that the ratings lack: {listed(rows['item'], 5)}",
            f"Correct the ids, leave those items out, or give their {lacking} beside the scores.",
        )
    cases = pd.Index([*parts.cases, *new_cases] if len(parts.cases) else []).unique()
    attributes = {}
    for key, values in parts.attributes.items():
        # No physician was given these items, so they have no weight.
        added = id_texts(rows[[]] if key == parts.weight else rows, key)
        attributes[key] = np.r_[
            values, added if values.dtype == object else pd.to_numeric(added, errors="coerce")
        ]
    text = f"{name} scored {counted(len(rows), 'item')} that no one else did."
    return replace(
        parts,
        unit_item=np.r_[parts.unit_item, items.get_indexer(pd.Index(rows["item"]))],
        unit_criterion=np.r_[parts.unit_criterion, criterion],
        max_score=None if parts.max_score is None else np.r_[parts.max_score, maxima],
        attributes=attributes,
        items=labels(items),
        item_case=np.r_[parts.item_case, cases.get_indexer(pd.Index(new_cases))]
        if len(cases)
        else np.arange(len(items)),
        cases=labels(cases),
        notes=(*parts.notes, Note("judge-only-items", text, quoted=listed(rows["item"], 5))),
    )


def _criterion_indices(parts: Parts, table: pd.DataFrame, name: str) -> Ints:
    criteria = id_texts(table, "criterion")
    if not len(parts.criteria) and len(set(criteria)) > 1:
        raise RatingsError(f"{name!r} scored several criteria, and the ratings have none", "Keep one.")
    if not len(parts.criteria) or (len(parts.criteria) == 1 and (criteria == "").all()):
        return np.zeros(len(table), dtype=np.intp)
    if (criteria == "").all():
        if len(parts.unit_item) == len(parts.items):  # each item has one criterion, as with tasks
            unit = pd.Index(parts.items[parts.unit_item]).get_indexer(pd.Index(id_texts(table, "item")))
            if (unit >= 0).all():
                return parts.unit_criterion[unit]
        criteria = id_texts(table, "task")
    index = pd.Index(parts.criteria).get_indexer(pd.Index(criteria))
    if (index < 0).any():
        unknown = listed(dict.fromkeys(repr(text) if text else "none" for text in criteria[index < 0]))
        raise RatingsError(
            f"the scores of {name!r} have the criterion {unknown}",
            f"Give each score one of the ratings' criteria: {listed(parts.criteria)}.",
        )
    return index


def _place_runs(parts: Parts, table: pd.DataFrame) -> tuple[Labels, Ints]:
    given = id_texts(table, "run", parts.runs[0] if len(parts.runs) else "1")
    if not len(parts.runs) and len(set(given)) == 1:
        return parts.runs, np.zeros(len(table), dtype=np.intp)
    runs = pd.Index([*parts.runs, *given]).unique()
    return labels(runs), runs.get_indexer(pd.Index(given))


def _read_scores(
    parts: Parts, own: Scale | None, given: "pd.Series[Any]", unit: Ints, name: str
) -> tuple[Floats, list[Note]]:
    """Check scores against the scale. Means and expected scores may lie between an ordinal scale's numbers."""
    score, faults, between = np.full(len(given), np.nan), [], 0
    top = np.full(len(unit), np.inf) if own or parts.max_score is None else parts.max_score[unit]
    scales = [own or scale for scale in parts.scales]
    for scale in dict.fromkeys(scales):
        rows = np.flatnonzero(
            np.array([other == scale for other in scales])[parts.unit_criterion[unit]] & given.notna()
        )
        numbers = numbers_of(scale, given.iloc[rows])
        exact = on_scale(scale, numbers)
        score[rows] = numbers = (
            np.where(exact, nearest_level(scale, numbers), numbers) if scale.levels else numbers
        )
        allowed = (numbers >= scale.low) & (numbers <= scale.high) if scale.kind == "ordinal" else exact
        between += int((allowed & ~exact).sum())
        for index in np.flatnonzero(~allowed | (numbers > top[rows])):
            row = rows[index]
            limit = f"the item's maximum of {top[row]:g}" if allowed[index] else f"the scale {scale}"
            faults.append(
                Fault(
                    f"the score {given.iloc[row]} of {name!r} is outside {limit}",
                    "Correct it, leave it out, read the ratings with a wider scale, or give the judge's own scale=.",
                    f"item {parts.items[parts.unit_item[unit[row]]]}",
                )
            )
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
