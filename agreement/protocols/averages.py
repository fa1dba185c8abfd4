"""Choosing the scores to average."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from agreement.core import Bools, Ints, Note, RatingsError, counted, listed, without_code
from agreement.inference import (
    Mean,
    Sample,
    other_scale_error,
    outside_the_sample,
    take_sample,
)
from agreement.matrix import Parts, id_text


def scores_to_average(
    parts: Parts, raters: Ints, units: Bools | None, if_mixed: str, n_judges: int, reads: Literal[1, None] = 1
) -> Sample:
    """Take the raters' scores, refusing those that have no mean. The caller deals with tuned cases.

    The first `n_judges` raters may be on scales of their own, and keep their scores of items outside the sample.
    """
    chosen = slice(None) if units is None else units
    for column in (parts.unit_criterion, parts.attributes.get("task", parts.unit_criterion)):
        if len(pd.unique(column[chosen])) > 1:
            raise RatingsError(
                "these ratings mix criteria or tasks, whose scores have no common mean", if_mixed
            )
    sample = take_sample(parts, raters, units, any_scale=n_judges > 0, unsampled=n_judges > 0, reads=reads)
    if sample.own_scales and max(sample.own_scales) >= n_judges:
        raise other_scale_error(sample.raters[max(sample.own_scales)])
    sample = _within_the_sample(sample, n_judges)
    scale = sample.scale
    if scale.higher is None:  # a judge alone on its own scale still runs as the panel's does
        scale = replace(scale, higher=parts.scales[parts.unit_criterion[chosen].max(initial=0)].higher)
    if not scale.has_order:
        raise RatingsError(f"the labels {scale} have no order, and so no mean", "Declare an ordered scale.")
    notes = list(without_code(sample.notes, "runs", "maxima-differ", "cluster", "tuned"))
    if sample.unknown:
        notes.append(sample.unknown)
    if sample.has_repeats:
        notes.append(Note("runs", "A rater's repeated runs on an item are averaged."))
    if sample.in_shares:
        text = "Maxima differ between items, so scores are shares of each item's maximum."
        notes.append(Note("maxima-differ", text))
    if scale.has_words:
        notes.append(Note("labels-as-points", f"Labels count from 0, in the order {listed(scale.levels)}."))
    return replace(sample, scale=scale, notes=tuple(notes))


def _within_the_sample(sample: Sample, n_judges: int) -> Sample:
    """Leave out the scores that would need a sampling weight, and have none."""
    if sample.sampling_weight is None:
        return sample
    beyond = np.unique(sample.rater[outside_the_sample(sample)[sample.unit] & (sample.rater < n_judges)])
    lacking = (sample.sampling_weight[sample.unit] == 0) & ~np.isin(sample.rater, beyond)
    notes = []
    if len(beyond):
        text = f"Scores of {listed(sample.raters[beyond])} reach beyond the sample, so their own means need no weights."
        notes.append(Note("judged-all", text))
    if lacking.any() and not sample.unknown:
        count = counted(int(lacking.sum()), "score")
        notes.append(Note("unsampled", f"Left out {count} of items with no sampling weight, or one of 0."))
    return sample.keep(~lacking).with_notes(*notes)


def cluster_notes(cluster: str | None, by: str, means: Mapping[Any, Mean]) -> Iterator[Note]:
    """Say which groups' intervals reach to new clusters."""
    if any(mean.clusters for mean in means.values()):
        yield Note("cluster", f"The intervals allow for clusters ({cluster}) as well as for cases.")
    if cluster == by:
        text = f"The cluster, {by}, is what is compared, so the intervals are for new cases in these same groups."
        yield Note("cluster-compared", text)
    elif alone := [id_text(key) for key, mean in means.items() if mean.in_one_cluster]:
        text = (
            f"With scores from a single {cluster}, the interval is for new cases there only: {listed(alone)}."
        )
        yield Note("one-cluster", text)
