"""The population that a sample is drawn from: read from judges' runs, and as its key keeps it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agreement.core import Labels, RatingsError, counted, listed, suggestion
from agreement.matrix import (
    NO_REASON,
    STRATUM,
    Parts,
    RaterMatrix,
    Scale,
    any_judge_column,
    changed_responses,
    group_runs,
    labels,
    length_attribute,
    parts_of,
    read_log,
    subset,
)
from agreement.readers import rater_matrix

Responses = Mapping[str, Mapping[str, Any]]
Runs = Sequence[str | os.PathLike[str]]

_DESCRIBING = ("item", "criterion", "case", "task", "system", "max_score")
# The attributes that analyses look for by name.
_ANALYSED = (
    *("task", "system", "theme", "category", "axis", "points", "certainty"),
    *("subset", "question_number", "aliquot"),
)
_LONGEST_NAME = 80
# It holds the items until the judges have joined.
_STAND_IN = "(no one)"


def population_of_runs(
    paths: Runs,
    responses: Responses | None = None,
    fields: Sequence[str] = (),
    *,
    scale: Scale | str | None = None,
    higher: Any = None,
    cluster: str | None = None,
) -> RaterMatrix:
    """`fields` of the responses become attributes. `scale` is the physicians', by default the first judge's."""
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise RatingsError("there is nothing to draw from", "Give a RaterMatrix, or a judge's run file.")
    runs = group_runs(paths)
    columns = [any_judge_column(shards) for shards in runs]
    if any(column.holds_votes for column in columns):
        raise RatingsError(
            "a sample is drawn from scores, and this run holds votes", "Draw the questions yourself."
        )
    units = pd.concat([column.scores.filter(_DESCRIBING) for column in columns], ignore_index=True)
    units = units.drop_duplicates([key for key in ("item", "criterion") if key in units])
    responses = responses or {}
    for field in filter(None, [*fields, cluster]):
        if field not in units and any(field in record for record in responses.values()):
            units[field] = [responses.get(item, {}).get(field) for item in units["item"]]
    own = [_scale_of(shards, units, responses) for shards in runs]
    if (shared := scale or own[0]) is None:
        raise RatingsError(
            f"{listed(paths)} does not record the scale", "Give `agreement sample` --scale or --responses."
        )
    shared = Scale.parse(shared)
    stand_in = rater_matrix(
        units.assign(rater=_STAND_IN, score=shared.levels[0] if shared.levels else max(shared.low, -1e9)),
        scale=shared,
        higher=higher,
        cluster=cluster,
    )
    ratings = RaterMatrix(replace(parts_of(stand_in), notes=(), guesses=(), source={}))
    for column, judge_scale in zip(columns, own, strict=True):
        ratings = ratings.with_judge(column, scale=judge_scale)
    return ratings.select(role="judge")


def key_population(
    parts: Parts, drawn: Sequence[str], by: str | None, keep: Sequence[str], strata: Labels
) -> Parts:
    """Keep what reading back needs: the judges' scores, the drawn items, and the attributes of the analysis."""
    for name in keep:
        if name not in parts.attributes:
            raise RatingsError(f"there is no column {name!r} to keep", suggestion(name, parts.attributes))
    is_drawn = pd.Index(parts.items).isin(drawn)[parts.unit_item[parts.rating_unit]]
    by_judge = parts.roles[parts.rating_rater] == "judge"
    attributes = {name: values for name, values in parts.attributes.items() if name != STRATUM}
    if len(set(strata)) > 1:
        attributes[STRATUM] = strata[parts.unit_item]
    needed = subset(replace(parts, attributes=attributes), by_judge | is_drawn)
    # The other raters' ratings served only to hold the drawn items that no judge scored.
    is_judge = needed.roles == "judge"
    rows = is_judge[needed.rating_rater]
    reason = needed.rating_reason[rows]
    used = np.unique(reason[reason != NO_REASON])
    wanted = {*_ANALYSED, STRATUM, parts.cluster, length_attribute(parts), by, *keep}
    return Parts(
        rating_unit=needed.rating_unit[rows],
        rating_rater=(np.cumsum(is_judge) - 1)[needed.rating_rater[rows]],
        rating_run=needed.rating_run[rows],
        rating_reason=np.where(reason == NO_REASON, NO_REASON, np.searchsorted(used, reason)),
        score=needed.score[rows],
        unit_item=needed.unit_item,
        unit_criterion=needed.unit_criterion,
        max_score=needed.max_score,
        attributes={
            name: _without_prose(name, values) for name, values in needed.attributes.items() if name in wanted
        },
        cluster=needed.cluster,
        items=needed.items,
        item_case=needed.item_case,
        raters=needed.raters[is_judge],
        roles=needed.roles[is_judge],
        cases=needed.cases,
        criteria=needed.criteria,
        runs=needed.runs,
        reasons=needed.reasons[used],
        scales=needed.scales,
        judge_scales=needed.judge_scales,
        notes=needed.notes,
        provenance={
            name: about for name, about in needed.provenance.items() if name in needed.raters[is_judge]
        },
        source={"simulated": parts.source["simulated"]} if parts.source.get("simulated") else {},
    )


def _without_prose(name: str, values: NDArray[Any]) -> NDArray[Any]:
    """A column called system or task may hold prompts. Numbers keep its groups apart."""
    code, distinct = pd.factorize(values, use_na_sentinel=False)
    if all(len(str(value)) <= _LONGEST_NAME for value in distinct):
        return values
    return labels([f"{name} #{number}" if value else "" for number, value in enumerate(distinct, 1)])[code]


def require_scored_texts(runs: Runs, responses: Responses) -> None:
    """Physicians must grade the very text that the judge scored."""
    texts = {item: record["response"] for item, record in responses.items()}
    for run in runs:
        if changed := changed_responses(run, texts):
            raise RatingsError(
                f"the text of {counted(len(changed), 'response')} is not what the judge scored in {run}: "
                f"{listed(changed, 5)}",
                "Give the responses that the judge scored, or run the judge on these.",
            )


def definition_of(run: str | os.PathLike[str]) -> Mapping[str, Any]:
    header = read_log(run).header
    return header.definition if header else {}


def _scale_of(shards: Runs, units: pd.DataFrame, responses: Responses) -> Scale | None:
    """Find the scale that the judge was given. Where the responses have their own, the widest serves."""
    definition = definition_of(shards[0])
    if definition.get("scale") or definition.get("per") == "criterion":
        return Scale.parse(definition.get("scale") or "0..1")
    texts = {responses.get(item, {}).get("scale") for item in units["item"]} - {None, ""}
    if scales := [Scale.parse(text) for text in sorted(map(str, texts))]:
        if len(scales) > 1 and "max_score" not in units:
            raise RatingsError(
                f"the responses have different scales ({listed(scales)}) and no max_score",
                "Run the judge on one scale's responses at a time, and draw from each run.",
            )
        return max(scales, key=lambda scale: scale.high)
    if "max_score" not in units:
        return None
    tops = units["max_score"].dropna()
    return Scale.parse(f"0..{tops.max():g}" + ("" if (tops % 1 == 0).all() else " by 0.5"))
