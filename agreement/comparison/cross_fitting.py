"""Mapping each fold of cases by a fit to the others, and repeating that for the intervals."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agreement.comparison.equating import Pairs, pairs_by_stratum
from agreement.core import Floats, Ints, Note, RatingsError, generator_from
from agreement.inference import Sample, unfitted_note
from agreement.matrix import Parts, rater_indices

_MOST_FOLDS = 20
_NO_FOLD = -1


def deal_folds(parts: Parts, pairs: Mapping[str, Pairs], seed: int) -> dict[str, Ints]:
    """Deal each task's cases out in the order of their names, so that a task selected later has the same folds."""
    names, folds = parts.cases if len(parts.cases) else parts.items, {}
    for stratum, paired in pairs.items():
        order = generator_from(seed).permutation(paired.cases[np.argsort(names[paired.cases])])
        folds[stratum] = np.full(len(names), _NO_FOLD)
        folds[stratum][order] = np.arange(len(order)) % _MOST_FOLDS
    return folds


def count_folds(folds: Mapping[str, Ints]) -> int:
    return 1 + max(int(fold.max()) for fold in folds.values())


def cross_fitted(
    parts: Parts, pairs: Mapping[str, Pairs], folds: Mapping[str, Ints], without: int | None = None
) -> Floats:
    """Return a score for each of the judge's ratings, by the map of the other folds.

    Other ratings, and those of the fold `without`, are NaN.
    """
    mapped = np.full(len(parts.score), np.nan)
    for stratum, paired in pairs.items():
        fold = folds[stratum]
        own_fold = fold[parts.unit_case[parts.rating_unit[paired.rows]]]
        for held_out in set(own_fold.tolist()) - {without}:
            inside = own_fold == held_out
            curve = paired.curve((fold != held_out) & (fold != without))
            mapped[paired.rows[inside]] = curve(parts.score[paired.rows[inside]], paired.maxima[inside])
    return mapped


def with_judge_recalibrated(sample: Sample, seed: int) -> Sample:
    """Replace the first rater's scores by those that `recalibrate` would give it."""
    parts, own = sample.parts, np.flatnonzero(sample.rater == 0)
    pairs = pairs_by_stratum(parts, sample.raters[0])
    points = sample.points.copy()
    points[own] = cross_fitted(parts, pairs, deal_folds(parts, pairs, seed))[
        _ratings_of(parts, sample.raters[0], sample, own)
    ]
    return replace(sample, points=points, refits=None)


def _ratings_of(parts: Parts, judge: str, sample: Sample, own: Ints) -> Ints:
    """Find the judge's ratings in the matrix that have these ratings' units and runs. -1 where it has none."""
    ratings = np.flatnonzero(parts.rating_rater == rater_indices(parts, [judge])[0])
    keys = pd.MultiIndex.from_arrays([parts.rating_unit[ratings], parts.rating_run[ratings]])
    found = keys.get_indexer(
        pd.MultiIndex.from_arrays([sample.unit_index[sample.unit[own]], sample.run[own]])
    )
    return np.where(found < 0, -1, ratings[found])


def with_refitted_maps(parts: Parts, sample: Sample) -> Sample:
    """Give a sample the scores that its recalibrated judges would have had without each fold."""
    for position, judge in enumerate(sample.raters):
        if "recalibrated_from" not in (provenance := parts.provenance.get(judge, {})):
            continue
        own = np.flatnonzero(sample.rater == position)
        if (refits := _refits(parts, provenance, sample, own)) is None:
            continue
        points = np.tile(sample.points[:, None], refits.shape[1])
        if sample.refits is not None and sample.refits.shape == points.shape:
            points = np.where(np.isnan(sample.refits), points, sample.refits)
        points[own] = refits
        deleted = np.zeros((sample.n_units, refits.shape[1]), dtype=bool)
        deleted[sample.unit[own]] = np.isnan(refits)
        points[deleted[sample.unit]] = np.nan
        note = Note("map-refitted", f"The default intervals allow for the fitting of {judge}'s map.")
        notes = tuple(note if old == unfitted_note(judge) else old for old in sample.notes)
        sample = replace(sample, refits=points, notes=notes)
    return sample


def _refits(parts: Parts, provenance: Mapping[str, Any], sample: Sample, own: Ints) -> Floats | None:
    """Map these ratings of the sample without each fold, if the matrix still holds all that made their map."""
    source = provenance["recalibrated_from"]
    if (key := ("pairs", source)) not in parts.cache:
        try:
            parts.cache[key] = pairs_by_stratum(parts, source)
        except RatingsError:  # the original judge, or too many cases, were selected away
            return None
    pairs = parts.cache[key]
    folds = deal_folds(parts, pairs, provenance["recalibration_seed"])
    rows = _ratings_of(parts, source, sample, own)
    pairs = {stratum: paired for stratum, paired in pairs.items() if np.isin(paired.rows, rows).any()}
    if (rows < 0).any() or not np.allclose(cross_fitted(parts, pairs, folds)[rows], sample.points[own]):
        return None
    return np.stack(
        [cross_fitted(parts, pairs, folds, fold)[rows] for fold in range(count_folds(folds))], axis=1
    )
