"""Who read which item, in what order, and what was known when an item was chosen for a further read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from agreement.core import Bools, Floats, Ints, noun, sum_by
from agreement.inference.rate_tree import MOST_LABELS, Covariate, Rows
from agreement.inference.sample import numbered
from agreement.matrix import Parts, Scale, has_unnamed

# Scores on an item's other criteria are looked at up to this many judges x criteria.
_MOST_COVARIATES = 60
_MOST_RUNS = 10
_GROUPS = ("task", "system", "model")
_LAST = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Reads:
    """One entry for each physician's read of a unit, sorted by unit and then by the order of reading."""

    unit: Ints
    rater: Ints
    # Reads whose order is unknown share a rank.
    rank: Ints

    @classmethod
    def of(cls, parts: Parts, ratings: Bools) -> "Reads":
        cell, cells = numbered(parts.rating_unit[ratings] * len(parts.raters) + parts.rating_rater[ratings])
        rank = np.full(len(cells), _LAST)
        if parts.rating_read is not None:
            given = parts.rating_read[ratings]
            np.minimum.at(rank, cell, np.where(given < 0, _LAST, given))
        unit, rater = np.divmod(cells, len(parts.raters))
        return cls(unit, rater, rank).at(np.lexsort((rank, unit)))

    def at(self, index: Ints | Bools) -> "Reads":
        return Reads(self.unit[index], self.rater[index], self.rank[index])

    @cached_property
    def count(self) -> Ints:
        """How many reads each entry's unit has."""
        return np.bincount(self.unit)[self.unit]

    @cached_property
    def start(self) -> Ints:
        """Where each entry's unit begins."""
        return np.searchsorted(self.unit, self.unit)


class History:
    """The scores and groups on which the choice of an item could have rested."""

    def __init__(self, parts: Parts, units: Bools) -> None:
        self.parts = parts
        # One criterion's matrix remembers the study that it came from, since a flag on another may have chosen it.
        origin: tuple[Parts, Ints] = parts.cache.get("origin") or (parts, np.arange(len(parts.unit_item)))
        self._whole, self._in_whole = origin
        self._own_criteria = np.unique(self._whole.unit_criterion[self._in_whole[units]])
        n_ratings = np.bincount(self._whole.rating_rater, minlength=len(self._whole.raters))
        self._judges = np.flatnonzero((self._whole.roles == "judge") & (n_ratings > 0)).tolist()

    @cached_property
    def _rater(self) -> Ints:
        return pd.Index(self._whole.raters).get_indexer(pd.Index(self.parts.raters))

    def rows(self, unit: Ints, chosen: Bools, weight: Floats | None = None) -> Rows:
        item = self.parts.unit_item[unit]
        return Rows(
            chosen, np.ones(len(unit)) if weight is None else weight, (unit, item, self.parts.item_case[item])
        )

    def scores(self, unit: Ints, first_reader: Ints | None = None) -> list[Covariate]:
        """The judges' scores and how they differ; and, of a first read, its score and its distance from theirs."""
        found = []
        for where, scale, source in self._criteria(self._in_whole[unit]):
            first = None if first_reader is None else self._score(source, self._rater[first_reader])
            if first is not None:
                found.append(self._covariate(f"the first {noun.physician}'s", where, first, scale))
            on_the_scale = []
            for judge in self._judges:
                name, runs = self._whole.raters[judge], self._runs(source, judge)
                own_scale = self._whole.judge_scales.get(name)
                found.append(self._covariate(f"{name}'s", where, runs[0], own_scale or scale))
                found += self._extremes(f"{name}'s runs", where, runs, own_scale or scale)
                if own_scale is None:
                    on_the_scale.append(runs[0])
                    if first is not None:
                        between = f"the difference between {name} and the first {noun.physician}{where}"
                        found.append(Covariate(between, _distance(first, runs[0], scale), True))
            found += self._extremes("the judges", where, on_the_scale, scale)
        return found

    def _extremes(self, whose: str, where: str, scores: Sequence[Floats], scale: Scale) -> list[Covariate]:
        """Any of several scores may have raised the flag, or the gap between them."""
        found: list[Covariate] = []
        # Scores that cover only some of the items must not hide a choice made on the others.
        coverage = [np.count_nonzero(~np.isnan(score)) for score in scores]
        complete = [
            score for score, size in zip(scores, coverage, strict=True) if size >= 0.9 * max(coverage)
        ]
        incomplete = [
            score for score, size in zip(scores, coverage, strict=True) if size < 0.9 * max(coverage)
        ]
        for group in [complete, *([*complete, score] for score in incomplete)]:
            if len(group) < 2:
                continue
            lowest, highest = np.min(group, axis=0), np.max(group, axis=0)
            found.append(Covariate(f"the range of {whose}{where}", _distance(lowest, highest, scale), True))
            if scale.has_order and not scale.is_vote:
                found.append(self._covariate("the lowest", f" of {whose}{where}", lowest, scale))
                found.append(self._covariate("the highest", f" of {whose}{where}", highest, scale))
        return found

    def of_whole_cases(self, rows: Rows) -> list[Covariate]:
        """Where cases were chosen whole, each judge's lowest and highest score in the case."""
        unit, _, case = rows.nesting
        case, cases = numbered(case)
        n_chosen, size = sum_by(case, 1.0 * rows.chosen), sum_by(case, None)
        if (
            len(cases) == len(numbered(unit)[1])
            or np.mean(n_chosen[n_chosen > 0] == size[n_chosen > 0]) < 0.9
        ):
            return []
        found = []
        where, scale, source = next(self._criteria(self._in_whole[unit]))
        for judge in self._judges:
            name = self._whole.raters[judge]
            own_scale = self._whole.judge_scales.get(name, scale)
            score = self._covariate(f"{name}'s", where, self._runs(source, judge)[0], own_scale)
            for end, extreme in [("lowest", np.fmin), ("highest", np.fmax)] if score.ordered else []:
                values = np.full(len(cases), np.nan)
                extreme.at(values, case, score.values)
                found.append(
                    replace(score, name=f"{score.name}, at its {end} in the case,", values=values[case])
                )
        return found

    def score(self, reads: Reads) -> Floats:
        return self._score(self._in_whole[reads.unit], self._rater[reads.rater])

    def distance(self, first: Reads, second: Reads) -> Floats:
        return _distance(self.score(first), self.score(second), self._whole.scales[self._own_criteria[0]])

    def groups(self, unit: Ints, first_reader: Ints | None = None) -> list[Covariate]:
        """Tasks, systems, criteria, physicians and failed calls, whose rates may differ for reasons of their own."""
        parts = self.parts
        columns = {
            f"the {name}": parts.attributes[name][unit] for name in _GROUPS if name in parts.attributes
        }
        if len(self._own_criteria) > 1:
            columns["the criterion"] = parts.criteria[parts.unit_criterion[unit]]
        if first_reader is not None and not has_unnamed(parts, parts.raters):
            columns[f"the first {noun.physician}"] = parts.raters[first_reader]
        failed = np.isnan(parts.score) & (parts.roles == "judge")[parts.rating_rater]
        if failed.any():
            columns["a judge's call"] = np.where(
                np.isin(unit, parts.rating_unit[failed]), "a failure", "a success"
            )
        coded = {name: pd.factorize(column, use_na_sentinel=False) for name, column in columns.items()}
        return [
            Covariate(name, code.astype(float), False, partial(_label, tuple(map(str, names))))
            for name, (code, names) in coded.items()
            if len(names) > 1
        ]

    def _criteria(self, unit: Ints) -> Iterator[tuple[str, Scale, Ints]]:
        """Yield these units, and the same items' units on each other criterion, with -1 where there is none."""
        whole, own = self._whole, self._own_criteria
        yield "", whole.scales[own[0]], unit
        n_criteria = len(whole.criteria)
        if 1 < n_criteria <= min(MOST_LABELS, _MOST_COVARIATES // max(len(self._judges), 1)):
            unit_at = np.full((len(whole.items), n_criteria), -1)
            unit_at[whole.unit_item, whole.unit_criterion] = np.arange(len(whole.unit_item))
            for index, name in enumerate(whole.criteria):
                if len(own) > 1 or index != own[0]:
                    yield f" on {name}", whole.scales[index], unit_at[whole.unit_item[unit], index]

    @cached_property
    def _cells(self) -> tuple[Ints, Floats]:
        """Each unit and rater that has a score, and that of its first run."""
        whole = self._whole
        scored = np.flatnonzero(~np.isnan(whole.score))
        scored = scored[np.argsort(whole.rating_run[scored], kind="stable")]
        cells, first = np.unique(
            whole.rating_unit[scored] * len(whole.raters) + whole.rating_rater[scored], return_index=True
        )
        return cells, self._comparable[scored[first]]

    def _score(self, unit: Ints, rater: Ints) -> Floats:
        cells, scores = self._cells
        wanted = unit * len(self._whole.raters) + rater
        place = np.minimum(np.searchsorted(cells, wanted), len(cells) - 1)
        return np.where((cells[place] == wanted) & (unit >= 0), scores[place], np.nan)

    def _runs(self, unit: Ints, judge: int) -> list[Floats]:
        """Return a judge's scores in each run, beginning with the first that covers nearly all its units."""
        whole = self._whole
        own = np.flatnonzero(whole.rating_rater == judge)
        sizes, found = np.bincount(whole.rating_run[own]), []
        for run in np.argsort(sizes < 0.9 * sizes.max(), kind="stable")[:_MOST_RUNS]:
            ratings, by_unit = own[whole.rating_run[own] == run], np.full(len(whole.unit_item) + 1, np.nan)
            by_unit[whole.rating_unit[ratings]] = self._comparable[ratings]
            found.append(by_unit[unit])
        return found

    @cached_property
    def _comparable(self) -> Floats:
        whole = self._whole
        if whole.max_score is None or not self._in_shares:
            return whole.score
        has_own_scale = np.isin(whole.raters, list(whole.judge_scales))[whole.rating_rater]
        return np.asarray(whole.score / np.where(has_own_scale, 1, whole.max_score[whole.rating_unit]))

    @cached_property
    def _in_shares(self) -> bool:
        maxima = self._whole.max_score
        return maxima is not None and bool(np.ptp(maxima[self._in_whole]) > 0)

    def _covariate(self, whose: str, where: str, score: Floats, scale: Scale) -> Covariate:
        if scale.is_vote:  # which system is called first is arbitrary
            return Covariate(f"the strength of {whose} vote{where}", np.abs(score - scale.high / 2), True)
        name = f"{whose} score{where}"
        if self._in_shares and scale not in self._whole.judge_scales.values():
            return Covariate(name, score, True, "{:.0%}".format)
        return Covariate(name, score, scale.has_order, partial(score_text, scale))


def score_text(scale: Scale, score: float) -> str:
    """Write a score in the file's words."""
    return dict(zip(scale.values.tolist(), scale.labels, strict=True)).get(float(score), f"{score:.4g}")


def _label(names: tuple[str, ...], code: float) -> str:
    return names[int(code)]


def _distance(first: Floats, second: Floats, scale: Scale) -> Floats:
    gap = np.round(np.abs(first - second), 9)
    return gap if scale.has_order or scale.is_vote else np.sign(gap)
