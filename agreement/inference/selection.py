"""Correcting for which items were graded, read twice and read a third time.

Where that depended on earlier scores, an item counts by the inverse of the observed rate in its stratum (Begg and
Greenes 1983), and a read that only settled a disagreement is set aside.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from agreement.core import Bools, Floats, Ints, Note, counted, noun, sum_by, warning
from agreement.inference.rate_tree import (
    MOST_LABELS,
    STRONG_LEVEL,
    Covariate,
    Rows,
    Stratum,
    grow,
    independence_p,
    rates,
)
from agreement.inference.reads import History, Reads
from agreement.inference.sample import SecondReads, Strata, numbered
from agreement.matrix import STRATUM, Parts, has_unnamed, labels, standard_raters, subset

# Shared between grading and second reads, where both were partial.
_LEVEL = 0.05
_ADJUDICATION_LEVEL = 0.002
_ONE_SYSTEM_LEVEL = 0.005
_LEVEL_IF_IN_THE_WHOLE = 0.5
_SMALLEST_BLOCK = 10
# A group with no chosen item where this many were to be expected was not part of the study.
_EXPECTED_IN_A_GROUP = 5
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_EM_STEPS = 200
_MOST_STRATA_SHOWN = 4
_OR_UNWEIGHTED = 'To describe just the items as they were graded, pass weight="".'


@dataclass(frozen=True)
class Selection:
    """What the pattern of grading calls for. Arrays have an entry for each unit, or rating, of the matrix."""

    # 0 for a unit that was not graded, and NaN where its whole stratum was not.
    weight: Floats | None = None
    note: Note | None = None
    strata: tuple[Strata, ...] = ()
    second_reads: SecondReads | None = None
    adjudication: Bools | None = None
    # Units that lack the score on which grading depended, and that the weights do not stand for.
    outside: Bools | None = None
    # The weights that stand for those units too, or the reason why there are none.
    of_all: "Selection | None" = None

    def for_scores_on(self, units: Ints) -> "Selection":
        """Return the selection for a sample whose raters scored these units."""
        if self.of_all is None or self.outside is None or not self.outside[units].any():
            return self
        return replace(self, weight=self.of_all.weight, note=self.of_all.note, strata=self.of_all.strata)

    @property
    def was_adjudicated(self) -> bool:
        return self.adjudication is not None or bool(
            self.second_reads and self.second_reads.note.code == "read-order-needed"
        )


def take_stratum(parts: Parts, units: Bools) -> Parts:
    """Keep one task's or criterion's ratings, and remember the scores on the others for `selection_of`."""
    piece = subset(parts, units[parts.rating_unit])
    piece.cache["origin"] = parts, np.flatnonzero(units)
    return piece


def unweighted(parts: Parts) -> Parts:
    """Return the ratings as ``weight=""`` reads them."""
    return replace(parts, weight=None, source={**parts.source, "unweighted": True})


def unit_weights(parts: Parts, units: Bools | None = None) -> Floats | None:
    """Return each unit's declared or estimated weight, which is 0 outside the sample. None if there are none."""
    declared = None if parts.weight is None else np.asarray(parts.attributes[parts.weight], dtype=float)
    weight = selection_of(parts, standard_raters(parts), units).weight if declared is None else declared
    return None if weight is None else np.asarray(np.nan_to_num(weight))


def selection_of(parts: Parts, raters: Ints, units: Bools | None) -> Selection:
    """Find how these units came to be read by the panel or, if none of it is among the raters, by a reference."""
    roles = parts.roles[raters]
    readers = np.flatnonzero(parts.roles == "panel") if "panel" in roles else raters[roles == "reference"][:1]
    if not len(readers) or parts.source.get("unweighted"):
        return Selection()
    units = np.ones(len(parts.unit_item), dtype=bool) if units is None else units
    key = "selection", readers.tobytes(), np.packbits(units).tobytes()
    if key not in parts.cache:
        found = _find(parts, readers, units)
        parts.cache[key] = replace(found, strata=found.strata + _declared_strata(parts))
    selection: Selection = parts.cache[key]
    return selection


def _declared_strata(parts: Parts) -> tuple[Strata, ...]:
    """Return the strata of a drawn sample whose sizes its weights restore, as they no longer do in a subset."""
    if parts.weight is None or STRATUM not in parts.attributes:
        return ()
    weight = np.nan_to_num(parts.attributes[parts.weight])
    names = pd.factorize(parts.attributes[STRATUM], use_na_sentinel=False)[0]
    stratum = numbered(names * len(parts.scales) + parts.unit_criterion)[0]
    is_restored = np.isclose(sum_by(stratum, weight), sum_by(stratum, None), rtol=1e-6)
    unit = np.flatnonzero(is_restored[stratum])
    return (
        (Strata(unit, numbered(stratum[unit])[0], np.ones(len(unit)), weight[unit] > 0),) if len(unit) else ()
    )


def _of_the_whole_study(parts: Parts, readers: Ints, units: Bools) -> Selection:
    """A group is often too small to show a design that the study as a whole does."""
    whole = parts.cache["origin"][0] if "origin" in parts.cache else parts
    if whole is parts and units.all():
        return Selection()
    return selection_of(whole, np.flatnonzero(np.isin(whole.raters, parts.raters[readers])), None)


def _find(parts: Parts, readers: Ints, asked: Bools) -> Selection:
    declared = None if parts.weight is None else unit_weights(parts)
    units = asked if declared is None else asked & (declared > 0)
    is_reader = np.zeros(len(parts.raters), dtype=bool)
    is_reader[readers] = True
    read = is_reader[parts.rating_rater] & units[parts.rating_unit] & ~np.isnan(parts.score)
    count = np.bincount(parts.rating_unit[read], minlength=len(units))
    if not read.any() or not np.ptp(count[units]):
        return Selection()
    reads, history = Reads.of(parts, read), History(parts, units)
    count = np.bincount(reads.unit, minlength=len(units))
    some_ungraded = declared is None and (count[units] == 0).any()
    # Unidentified raters are a crowd, in which nobody reads after another.
    in_turn = parts.rating_read is not None or not has_unnamed(parts, parts.raters[readers])
    some_single = in_turn and (count == 1).any() and (count > 1).any()
    level = _LEVEL / (2 if some_ungraded and some_single else 1)
    whole = _of_the_whole_study(parts, readers, asked)
    found, later = Selection(), None
    if some_ungraded:
        found = _grading(history, units, count > 0, level if whole.weight is None else _LEVEL_IF_IN_THE_WHOLE)
    if in_turn and (count == 2).any() and (count > 2).any():
        later = _adjudication(
            history, reads, _LEVEL_IF_IN_THE_WHOLE if whole.was_adjudicated else _ADJUDICATION_LEVEL
        )
    if isinstance(later, Note):
        return replace(found, second_reads=SecondReads(np.full(len(units), np.nan), None, later))
    if later is not None:
        cells = [
            unit * len(parts.raters) + rater
            for unit, rater in [
                (parts.rating_unit, parts.rating_rater),
                (reads.unit[later], reads.rater[later]),
            ]
        ]
        found, reads = replace(found, adjudication=np.isin(*cells)), reads.at(~later)
    if not some_single:
        return found
    level = level if whole.second_reads is None else _LEVEL_IF_IN_THE_WHOLE
    return replace(found, second_reads=_second_reads(history, reads, declared, level))


def _grading(history: History, units: Bools, graded: Bools, level: float) -> Selection:
    unit = np.flatnonzero(units)
    unit = unit[_in_scope(history.rows(unit, graded[unit]), history.groups(unit))]
    rows, groups = history.rows(unit, graded[unit]), history.groups(unit)
    scores = [*history.scores(unit), *history.of_whole_cases(rows)]
    strata = _strata(rows, scores, groups, level)
    lacking = [
        covariate
        for stratum in strata
        for covariate in stratum.path
        if np.isnan(covariate.values[stratum.index]).any()
    ]
    if not (never_offered := _never_offered(rows, lacking)).any():
        return _weighted(rows, strata, len(units))
    outside = np.isin(np.arange(len(units)), unit[never_offered])
    found = _grading(history, units & ~outside, graded, level)
    if (note := found.note) is not None:
        said = f"Estimates leave out the {counted(int(outside.sum()), 'item')} without such a score: none was graded."
        found = replace(found, note=Note(note.code, f"{note.text} {said}", note.is_warning, note.advice))
    outside = outside if found.outside is None else outside | found.outside
    # A tree also splits by chance, and on a proxy for a complete score. So a refusal needs strong evidence.
    complete = [score for score in scores if not _never_offered(rows, [score]).any()]
    strata = _strata(rows, complete, groups, level)
    stratum = Covariate("", rates(rows, strata)[0].astype(float), False)
    if independence_p(rows, scores, _blocks([stratum, *groups], len(unit))) > STRONG_LEVEL:
        return replace(found, outside=outside, of_all=_weighted(rows, strata, len(units)))
    refusal = warning(
        "ungraded-stratum",
        f"No item was graded among the {counted(int(outside.sum()), 'item')} without the score on which grading "
        "depended, so the value for all items is unknown.",
        f"Have a random sample of those graded. {_OR_UNWEIGHTED}",
    )
    return replace(found, outside=outside, of_all=Selection(np.where(outside, np.nan, graded), refusal))


def _strata(
    rows: Rows, scores: Sequence[Covariate], groups: Sequence[Covariate], level: float
) -> list[Stratum]:
    """Return the strata of grading, or a single one if it is not shown to depend on the scores."""
    if independence_p(rows, scores, _blocks(groups, len(rows.chosen))) > level:
        return _within_systems(rows, scores, groups) or [Stratum(np.arange(len(rows.chosen)))]
    return grow(rows, [*scores, *groups])


def _weighted(rows: Rows, strata: Sequence[Stratum], n_units: int) -> Selection:
    if len(strata) < 2:
        return Selection()
    stratum, chosen, size = rates(rows, strata)
    unit, weight = rows.nesting[0], np.zeros(n_units)
    weight[unit] = rows.chosen * (size / np.where(chosen > 0, chosen, np.nan))[stratum]
    return Selection(
        weight,
        _account(strata, chosen, size, "graded", "Grading"),
        (Strata(unit, stratum, rows.weight, rows.chosen),),
    )


def _never_offered(rows: Rows, scores: Sequence[Covariate]) -> Bools:
    """Mark the items that lack one of these scores, if plainly none of them was meant to be chosen."""
    return ~_in_scope(rows, [Covariate("", 1.0 * np.isnan(score.values), False) for score in scores])


def _within_systems(rows: Rows, scores: Sequence[Covariate], groups: Sequence[Covariate]) -> list[Stratum]:
    """Look at each system alone: grading one's low scores and another's high ones cancels in the common test."""
    for system in (group for group in groups if group.name == "the system"):
        members = [np.flatnonzero(system.values == code) for code in np.unique(system.values)]
        if len(members) > MOST_LABELS:
            break
        for index in members:
            own = [replace(score, values=score.values[index]) for score in scores]
            if independence_p(rows.at(index), own, np.zeros_like(index)) * len(members) < _ONE_SYSTEM_LEVEL:
                return [leaf for each in members for leaf in grow(rows, scores, Stratum(each, (system,)))]
    return []


def _second_reads(
    history: History, reads: Reads, declared: Floats | None, level: float
) -> SecondReads | None:
    first = reads.at(reads.rank == reads.rank[reads.start])
    n_reads = np.bincount(reads.unit, minlength=len(history.parts.unit_item))
    # Where the order is unknown, a physician is the likelier to have been first the more items they alone read.
    alone = 1 + sum_by(reads.rater[reads.count == 1], None, len(history.parts.raters))
    prior = alone[first.rater] / sum_by(first.unit, alone[first.rater])[first.unit]
    in_scope = _in_scope(history.rows(first.unit, n_reads[first.unit] > 1, prior), history.groups(first.unit))
    first, prior = first.at(in_scope), prior[in_scope]
    rows = history.rows(first.unit, n_reads[first.unit] > 1, prior)
    scores = [*history.scores(first.unit, first.rater), *history.of_whole_cases(rows)]
    groups = history.groups(first.unit, first.rater)
    if independence_p(rows, scores, _blocks(groups, len(prior))) > level:
        return None
    is_ordered = bool((first.count == 1).all())
    # A physician whose items were never read again is no stratum: there is no pair to weight.
    covariates = [
        *scores,
        *(groups if is_ordered and _in_scope(rows, groups).all() else history.groups(first.unit)),
    ]
    strata = grow(rows, covariates)
    for _ in range(0 if is_ordered else 2):
        rows = _with_order_inferred(rows, prior, strata)
        strata = grow(rows, covariates)
    if len(strata) == 1:
        return None
    rows = rows if is_ordered else _with_order_inferred(rows, prior, strata)
    stratum, chosen, size = rates(rows, strata)
    # Half an item is what rounds to none, where counts are expected ones.
    is_empty = chosen < 0.5
    chance = sum_by(first.unit, prior * (chosen / size)[stratum], len(n_reads))
    weight = np.divide(n_reads > 1, chance, out=np.zeros(len(chance)), where=chance > 0)
    note = _account(strata, chosen * ~is_empty, size, "read twice", "A second read", is_ordered)
    if is_empty.any():
        weight[:] = np.nan
    elif declared is not None and _allow_for(declared[first.unit], rows, stratum, size):
        return None
    drawn = first.at(
        _drawn_first(first, rows.weight, [history.score(first), *(score.values for score in scores)])
    )
    first_reader = labels([None] * len(n_reads))
    first_reader[drawn.unit] = history.parts.raters[drawn.rater]
    return SecondReads(weight, first_reader, note, (Strata(first.unit, stratum, rows.weight, rows.chosen),))


def _drawn_first(candidates: Reads, chance: Floats, scores: Sequence[Floats]) -> Ints:
    """Draw each unit's first read by its chance. Systematic sampling of like units adds next to no noise."""
    order = np.lexsort((chance, scores[0], candidates.unit))
    starts = np.unique(candidates.start)
    ends = order[starts], order[starts + candidates.count[starts] - 1]
    rank = np.lexsort([np.round(key[end], 6) for key in (chance, *scores) for end in ends]).argsort()
    # A unit's chances sum to 1, so its stretch of the running total begins at its number.
    points = np.arange(len(starts)) + (0.5 + rank * _GOLDEN_RATIO) % 1
    return np.asarray(order[np.searchsorted(np.cumsum(chance[order]), points)])


def _with_order_inferred(rows: Rows, prior: Floats, strata: Sequence[Stratum]) -> Rows:
    """Weight each read by its chance of having been the first, by the EM algorithm."""
    unit, stratum = rows.nesting[0], rates(rows, strata)[0]
    weight = rows.weight
    for _ in range(_EM_STEPS):
        rate = sum_by(stratum, weight * rows.chosen) / np.maximum(sum_by(stratum, weight), 1e-300)
        likelihood = prior * (rate[stratum] + 1e-12)
        weight, before = likelihood / sum_by(unit, likelihood)[unit], weight
        if np.abs(weight - before).max() < 1e-5:
            break
    return replace(rows, weight=weight)


def _allow_for(declared: Floats, rows: Rows, stratum: Ints, size: Floats) -> bool:
    """Whether the declared weights already restore the strata's sizes, and so are those of the second read."""
    restored = sum_by(stratum, declared * rows.weight * rows.chosen) / size
    return bool(np.ptp(declared) and restored.max() < 1.5 * restored.min())


def _adjudication(history: History, reads: Reads, level: float) -> Bools | Note | None:
    """Mark the reads after the second, if they followed disagreement. A note says that they cannot be told apart."""
    position = np.arange(len(reads.unit)) - reads.start
    second, third = (np.minimum(reads.start + step, len(position) - 1) for step in (1, 2))
    is_ordered = (reads.count < 3) | (reads.rank[second] < reads.rank[third])
    # Where the order is unknown, each read and the next stand for the first two.
    index = np.flatnonzero((reads.count > 1) & (~is_ordered | (position == 0)))
    following: Ints = np.asarray(reads.start + (position + 1) % reads.count, dtype=np.intp)
    pair = reads.at(index), reads.at(following[index])
    rows = history.rows(pair[0].unit, reads.count[index] > 2, 1 / pair[0].count)
    gap = history.distance(*pair)
    covariates = [Covariate("", gap, True)]
    if is_ordered.all():
        covariates += history.scores(pair[0].unit, pair[0].rater)
    lower, higher = np.sort([side.rater for side in pair], axis=0)
    who = Covariate("", numbered(lower * len(history.parts.raters) + higher)[0].astype(float), False)
    blocks = _blocks([*history.groups(pair[0].unit), who], len(gap))
    if independence_p(rows, covariates, blocks) > level:
        return None
    if is_ordered.all():
        return position > 1
    # Hard items may get three readers from the start, but then those with two also disagree at times.
    wide = gap > np.quantile(gap, 1 - np.average(rows.chosen, weights=rows.weight) / 2, method="lower") - 1e-9
    wide &= gap > 0
    if not wide.any() or np.average(rows.chosen[wide], weights=rows.weight[wide]) < 2 * np.average(
        rows.chosen[~wide], weights=rows.weight[~wide]
    ):
        return None
    if (inferred := _third_reads(reads, history.score(reads), ~is_ordered)) is not None:
        return inferred | (is_ordered & (position > 1))
    return warning(
        "read-order-needed",
        f"{noun.Physicians} disagree far more on the items that have a third read, so it seems to have been "
        "adjudication. Their agreement is that of the first two reads, and the ratings do not say which those were.",
        f"Name the column that gives the order with read_order=. {_OR_UNWEIGHTED}",
    )


def _third_reads(reads: Reads, score: Floats, unordered: Bools) -> Bools | None:
    """Find each unit's third read: by a physician who gave no other kind, or as the one that repeats a score."""
    if (reads.count[unordered] > 3).any():
        return None
    index = np.flatnonzero(unordered).reshape(-1, 3)
    may_be_last = reads.rank[index] == reads.rank[index[:, 2:]]
    candidate = may_be_last & ~np.isin(reads.rater[index], reads.rater[reads.count < 3])
    if not (candidate.sum(axis=1) == 1).all():
        scores = score[index]
        repeats = (scores[:, :, None] == scores[:, None, :]).sum(axis=2) == 2
        candidate = may_be_last & repeats
        if not candidate.any(axis=1).all():
            return None
    # Two equal scores give the same pairs whichever goes, so they take turns.
    column = np.where(
        np.arange(len(index)) % 2, candidate.argmax(axis=1), 2 - candidate[:, ::-1].argmax(axis=1)
    )
    return np.isin(np.arange(len(score)), index[np.arange(len(index)), column])


def _in_scope(rows: Rows, groups: Sequence[Covariate]) -> Bools:
    """Leave out the systems, tasks and criteria of which plainly nothing was meant to be chosen."""
    kept = np.ones(len(rows.chosen), dtype=bool)
    rate = np.average(rows.chosen, weights=rows.weight)
    for group in groups:
        code = group.values.astype(np.intp)
        expected = rate * sum_by(code, rows.weight)
        kept &= ((sum_by(code, rows.weight * rows.chosen) > 0) | (expected < _EXPECTED_IN_A_GROUP))[code]
    return kept


def _blocks(groups: Sequence[Covariate], n_rows: int) -> Ints:
    """Cross the groups, for as long as their cells are large enough to compare items within."""
    block: Ints = np.zeros(n_rows, dtype=np.intp)
    for group in groups:
        size = int(group.values.max()) + 1
        crossed, cells = numbered(block * size + group.values.astype(np.intp))
        if n_rows >= _SMALLEST_BLOCK * len(cells):
            block = crossed
    return block


def _account(
    strata: Sequence[Stratum], chosen: Floats, size: Floats, done: str, what: str, is_ordered: bool = True
) -> Note:
    """Say how items are weighted or, if a stratum is empty, what is needed."""
    if (empty := np.flatnonzero(chosen == 0)).size:
        which = "; or where ".join(strata[index].describe() for index in empty[:_MOST_STRATA_SHOWN])
        return warning(
            "ungraded-stratum",
            f"No item was {done} where {which} ({counted(round(size[empty].sum()), 'item')}), so the value for all "
            "items is unknown.",
            f"Have a random sample of those {done}. {_OR_UNWEIGHTED}",
        )
    shown = [
        f"{chosen[index] / size[index]:.0%} of {counted(round(size[index]), 'item')} where {strata[index].describe()}"
        for index in np.argsort(-size, kind="stable")[:_MOST_STRATA_SHOWN]
    ]
    more = (
        f"; and {counted(len(strata) - len(shown), 'smaller stratum', 'smaller strata')}"
        if len(strata) > len(shown)
        else ""
    )
    inferred = "" if is_ordered else " Which read came first was inferred from the items read once."
    return Note(
        "selection-weights",
        f"{what} depended on earlier scores, so each item is weighted by the inverse of the share {done} in its "
        f"stratum (Begg and Greenes 1983): {'; '.join(shown)}{more}.{inferred}",
        advice="" if is_ordered else "Give read_order= if the order is known.",
    )
