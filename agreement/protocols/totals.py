"""Totals of components and scores of rubrics, as a rater matrix again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agreement.core import Bools, Floats, Ints, Note, Notes, RatingsError, counted, listed
from agreement.matrix import (
    MOST_LEVELS,
    NO_REASON,
    Parts,
    RaterMatrix,
    Scale,
    as_list,
    id_text,
    labels,
    matching,
    parts_of,
    require_named,
    require_scores,
    subset,
    unit_column,
)
from agreement.protocols.scales import on_one_scale

POINTS = "points"
INCOMPLETE = "a component has no score"
NO_POSITIVE_POINTS = "no positive points"


@dataclass(frozen=True)
class Totals:
    """The totals, the total that each of the original units and ratings went into, and each unit's factor in it."""

    parts: Parts
    unit_total: Ints
    rating_total: Ints
    unit_weight: Floats
    notes: Notes


def total_scores(
    ratings: RaterMatrix,
    *,
    across: str = "criterion",
    components: Iterable[object] | None = None,
    by: str | Sequence[str] | None = None,
) -> RaterMatrix:
    """Add up each rater's component scores, giving a total only where that rater scored all the components.

    If the criteria have a ``points`` attribute, they are a rubric, and the total is the points of the criteria
    met, negative ones too, over the sum of the positive points. It is not clipped. The result is a matrix like
    any other, so `compare_judge` and `system_scores` work on the totals.

    Parameters
    ----------
    ratings : RaterMatrix
    across : str, default "criterion"
        What tells the components apart. Across criteria there is one total for each item. Across an attribute,
        such as a question number, there is one for each case.
    components : list, optional
        Those to add. By default all the criteria, or all the questions that occur in the case.
    by : str or list of str, optional
        Attributes that each get their own total, such as the system that answered a case's questions.

    Returns
    -------
    RaterMatrix
        An incomplete total is missing, with its reason, and is counted in the notes.

    Examples
    --------
    >>> import agreement as ag, pandas as pd
    >>> exams = pd.DataFrame({"item": "a", "rater": ["Ann", "Raj"], "eye": [4, 1], "motor": [6, None]})
    >>> ratings = ag.rater_matrix(exams, criteria=["eye", "motor"], scale={"eye": "1..4", "motor": "1..6"})
    >>> ag.total_scores(ratings).to_frame()["score"].tolist()
    [10.0, nan]
    """
    parts, left_out = on_one_scale(require_scores(parts_of(ratings), "a total"))
    require_named(parts, parts.raters, "a total")
    names = [] if by is None else as_list(by)
    if components is not None:
        parts = subset(parts, matching(unit_column(parts, across), components, across)[parts.rating_unit])
    if across == "criterion" and is_rubric(parts):
        totals = rubric_totals(parts, names)
    else:
        totals = _plain_totals(parts, across, names, components is not None or across == "criterion")
    if np.isnan(totals.parts.score).all():
        raise RatingsError(
            f"no rater scored all the components of any total ({listed(pd.unique(unit_column(parts, across)), 6)})",
            "Name those that belong together with components=.",
        )
    return RaterMatrix(replace(totals.parts, notes=(*parts.notes, *left_out, *totals.notes)))


def is_rubric(parts: Parts) -> bool:
    return POINTS in parts.attributes and len(parts.criteria) > 0


def codes_of(*columns: NDArray[Any]) -> Ints:
    """Number the distinct rows in order of appearance."""
    codes = np.zeros(len(columns[0]), dtype=np.intp)
    for column in columns:
        own, values = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + own)[0]
    return codes


def first_of(codes: Ints) -> Ints:
    return np.unique(codes, return_index=True)[1]


def is_constant(column: NDArray[Any], group: Ints) -> bool:
    return bool(codes_of(group, column).max() == codes_of(group).max())


def rubric_totals(parts: Parts, by: Sequence[str]) -> Totals:
    """Score each response, and separately each part of it where a name in `by` varies between criteria."""
    points = parts.attributes[POINTS]
    unusable = ~np.isfinite(points) if points.dtype.kind == "f" else np.ones(len(points), dtype=bool)
    if unusable.any():
        criteria = listed(pd.unique(parts.criteria[parts.unit_criterion[unusable]]), 5)
        raise RatingsError(
            f"the points of {criteria} are missing or not numbers", "Give each its signed points."
        )
    worded = any(scale.has_words and scale.kind == "nominal" for scale in dict.fromkeys(parts.scales))
    if worded or (parts.score < 0).any() or (parts.score > 1).any():
        raise RatingsError(
            f"criteria with points are scored {listed(dict.fromkeys(parts.scales), 3)}",
            'Score them 1 for met and 0 for not met, or declare scale="not met<met".',
        )
    within = [name for name in by if not is_constant(unit_column(parts, name), parts.unit_item)]
    columns = [unit_column(parts, name) for name in within]
    total = codes_of(parts.unit_item, *columns)
    possible = np.bincount(total, np.maximum(points, 0))
    divisor = np.where(possible > 0, possible, np.inf)
    lacking, differing = _lacks_criteria(
        total, codes_of(parts.unit_case, *columns), codes_of(parts.unit_criterion, points)
    )
    worst = float((np.bincount(total, np.minimum(points, 0)) / divisor).min())
    totals = _added(
        parts,
        total,
        _names(parts, total, ["item", *within]),
        points / divisor[total],
        lacking,
        replace(Scale.interval(worst, 1), higher=_higher(parts, points > 0)),
        by,
    )
    notes = [
        Note(
            "rubric",
            "A rubric's score is the points of the criteria met over the sum of its positive points.",
        ),
        *totals.notes,
    ]
    if differing:
        text = f"In {counted(differing, 'case')} the responses have different criteria; each is scored on its own."
        notes.append(Note("criteria-differ", text))
    if empty := int((possible == 0).sum()):
        what = f"{' and '.join(within)} part" if within else "rubric"
        text = f"No score for {counted(empty, what)} with no positive points."
        notes.append(Note("no-positive-points", text))
    none = possible[totals.parts.rating_unit] == 0
    scored = replace(
        totals.parts,
        score=np.where(none, np.nan, np.clip(totals.parts.score, worst, 1)),  # rounding error only
        rating_reason=np.where(none, 1, totals.parts.rating_reason),
    )
    return replace(totals, parts=scored, notes=tuple(notes))


def _higher(parts: Parts, adding: Bools) -> Literal["better", "worse"] | None:
    """A total has the direction of the components that raise it."""
    declared = {parts.scales[index].higher for index in np.unique(parts.unit_criterion[adding])}
    if "worse" in declared and len(declared) > 1:
        raise RatingsError(
            "a high score is good on some of these components and bad on others, so their total means nothing",
            "Select those that run the same way. In a rubric, give harms negative points.",
        )
    return declared.pop() if len(declared) == 1 else None


def _lacks_criteria(total: Ints, prompt: Ints, criterion: Ints) -> tuple[Bools, int]:
    """Mark the responses whose criteria are only some of those of another response to the same prompt."""
    sizes, total_prompt = np.bincount(total), prompt[first_of(total)]
    short = sizes < np.bincount(prompt[first_of(codes_of(prompt, criterion))])[total_prompt]
    lacking, differing = np.zeros(len(sizes), dtype=bool), 0
    doubtful = np.isin(prompt, total_prompt[short])
    rubrics = pd.Series(criterion[doubtful]).groupby(total[doubtful]).agg(frozenset)
    for _, own in rubrics.groupby(total_prompt[rubrics.index]):
        kinds: set[Any] = set(own)
        partial = {kind for kind in kinds if any(kind < other for other in kinds)}
        lacking[own.index] = own.isin(partial)
        differing += len(kinds - partial) > 1
    return lacking, differing


def _plain_totals(parts: Parts, across: str, by: Sequence[str], same_everywhere: bool) -> Totals:
    for scale in dict.fromkeys(parts.scales):
        if scale.kind == "nominal" or (scale.has_words and not scale.is_binary):
            raise RatingsError(
                f"scores on the scale {scale} cannot be added", "Name the numeric ones with components=."
            )
    keys = ["item" if across == "criterion" else "case", *by]
    total = codes_of(*(unit_column(parts, name) for name in keys))
    column = unit_column(parts, across)
    component, names = codes_of(column), _names(parts, total, keys)
    repeated = pd.Series(codes_of(total, component)).duplicated().to_numpy()
    if repeated.any():
        unit = int(repeated.argmax())
        raise RatingsError(
            f"{names[total[unit]]} has {across} {id_text(column[unit])!r} more than once",
            f"Name what tells the respondents apart with by=, from: {listed(parts.attributes)}.",
        )
    expected: Any = component.max() + 1
    if not same_everywhere:
        case = parts.unit_case
        expected = np.bincount(case[first_of(codes_of(case, component))])[case[first_of(total)]]
    lacking = np.bincount(total) < expected

    lows, highs = np.array([(scale.low, scale.high) for scale in parts.scales])[parts.unit_criterion].T
    tops = highs if parts.max_score is None else np.where(np.isnan(parts.max_score), highs, parts.max_score)
    whole = ~lacking if (~lacking).any() else lacking
    scale = Scale.interval(np.bincount(total, lows)[whole].min(), np.bincount(total, tops)[whole].max())
    totals = _added(parts, total, names, np.ones(len(total)), lacking, scale, by)
    scores = totals.parts.score[~np.isnan(totals.parts.score)]
    scale = Scale.interval(scale.low, scores.max(initial=scale.high))
    numbers = np.r_[scores, scale.low, scale.high]
    if (
        all(own.levels for own in parts.scales)
        and (numbers % 1 == 0).all()
        and scale.high - scale.low < MOST_LEVELS
    ):
        scale = Scale.ordinal(range(int(scale.low), int(scale.high) + 1))
    maxima = np.where(lacking, scale.high, np.bincount(total, tops))
    summed = replace(
        totals.parts,
        scales=(replace(scale, higher=_higher(parts, np.ones(len(total), dtype=bool))),),
        max_score=maxima if np.isfinite(maxima).all() and np.ptp(maxima) else None,
    )
    note = Note("totals", f"Scores are totals across {across}: {listed(map(id_text, pd.unique(column)))}.")
    return replace(totals, parts=summed, notes=(note, *totals.notes))


def _names(parts: Parts, total: Ints, keys: Sequence[str]) -> NDArray[Any]:
    first = first_of(total)
    columns = [unit_column(parts, name)[first] for name in keys]
    return labels(":".join(map(id_text, row)) for row in zip(*columns, strict=True))


def _added(
    parts: Parts,
    total: Ints,
    names: NDArray[Any],
    weight: Floats,
    lacking: Bools,
    scale: Scale,
    by: Sequence[str],
) -> Totals:
    """Sum each rater's weighted scores in each run. `lacking` marks totals with a component that no one scored."""
    of_rating = total[parts.rating_unit]
    cell = codes_of(of_rating, parts.rating_rater, parts.rating_run)
    first, first_unit = first_of(cell), first_of(total)
    unit = of_rating[first]
    complete = (np.bincount(cell, ~np.isnan(parts.score)) == np.bincount(total)[unit]) & ~lacking[unit]
    score = np.bincount(cell, np.nan_to_num(parts.score) * weight[parts.rating_unit])
    attributes = {name: values for name, values in parts.attributes.items() if name != POINTS}
    attributes |= {name: unit_column(parts, name) for name in by if name not in ("item", "case", "criterion")}
    attributes = {
        name: values[first_unit] for name, values in attributes.items() if is_constant(values, total)
    }
    # A judge's training cases are item ids where no cases were declared, and the totals' ids may differ.
    named_cases = len(parts.cases) or len(first_unit) != len(parts.items)
    summed = replace(
        parts,
        rating_unit=unit,
        rating_rater=parts.rating_rater[first],
        rating_run=parts.rating_run[first],
        rating_read=None if parts.rating_read is None else parts.rating_read[first],
        rating_reason=np.where(complete, NO_REASON, 0),
        score=np.where(complete, score, np.nan),
        unit_item=np.arange(len(first_unit)),
        unit_criterion=np.zeros(len(first_unit), dtype=np.intp),
        max_score=None,
        attributes=attributes,
        cluster=parts.cluster if parts.cluster in attributes else None,
        weight=parts.weight if parts.weight in attributes else None,
        items=names,
        item_case=parts.unit_case[first_unit] if named_cases else np.arange(len(first_unit)),
        cases=parts.cases if len(parts.cases) or not named_cases else parts.items,
        criteria=labels(),
        reasons=labels([INCOMPLETE, NO_POSITIVE_POINTS]),
        scales=(scale,),
        source={key: value for key, value in parts.source.items() if key == "simulated"},
    )
    if summed.cluster != parts.cluster:
        raise RatingsError(
            f"a total's components differ in {parts.cluster}, so its interval could not allow for those clusters",
            f'Give each its own total with by="{parts.cluster}", or read the ratings with cluster="".',
        )
    if summed.weight != parts.weight:
        raise RatingsError(
            f"a total's components differ in their sampling weight ({parts.weight}), so the total has none",
            'Give them all the weight of the whole. To describe the graded items only, read them with weight="".',
        )
    notes = []
    if missing := int((~complete).sum()):
        text = f"{missing:,} of {counted(len(complete), 'total')} cannot be given, because {INCOMPLETE}."
        notes.append(Note("incomplete-totals", text))
    return Totals(summed, total, cell, weight, tuple(notes))
