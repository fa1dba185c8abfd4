"""Choosing the scores to average, and the cases on which groups' means are compared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from agreement.comparison import JUDGE, panel_of
from agreement.core import Bools, Ints, Note, RatingsError, counted, listed, warning, without_code
from agreement.inference import (
    Mean,
    PhysicianEffects,
    Sample,
    as_judged,
    group_means,
    other_scale_error,
    outside_the_sample,
    take_sample,
    unfitted_note,
)
from agreement.matrix import Parts, id_text
from agreement.protocols.scales import sign_of

Grader = Literal["physicians", "corrected", "judge"]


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
    plain = replace(parts, provenance={})
    plain.cache.update(parts.cache)
    sample = take_sample(plain, raters, units, any_scale=n_judges > 0, unsampled=n_judges > 0, reads=reads)
    if sample.own_scales and max(sample.own_scales) >= n_judges:
        raise other_scale_error(sample.raters[max(sample.own_scales)])
    sample = _within_the_sample(sample, n_judges)
    scale = sample.scale
    if scale.higher is None:  # a judge alone on its own scale still runs as the panel's does
        scale = replace(scale, higher=parts.scales[parts.unit_criterion[chosen].max(initial=0)].higher)
    if not scale.has_order:
        raise RatingsError(f"the labels {scale} have no order, and so no mean", "Declare an ordered scale.")
    notes = list(without_code(sample.notes, "runs", "maxima-differ", "cluster"))
    notes += [
        unfitted_note(name) for name in sample.raters if "recalibrated_from" in parts.provenance.get(name, {})
    ]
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


class Pairing:
    """The groups' means by grader, over all their cases or over shared ones.

    The main grader has the empty name. If its means are adjusted for the physician, "unadjusted" has them as graded.
    """

    def __init__(self, sample: Sample, groups: Mapping[Any, Bools], grader: Grader) -> None:
        self.groups, self.grader, self.sample = groups, grader, sample
        self.judge = as_judged(sample.keep(sample.rater == JUDGE))
        self.panel = panel_of(sample) if grader == "corrected" else sample
        self.judge_scale = sample.own_scales.get(JUDGE)
        # All the scores, with the bounds and steps of the judge's.
        self.on_judges_scale = (
            replace(sample, scale=self.judge_scale, max_score=None) if self.judge_scale else sample
        )
        self.effects = None if grader == "judge" else PhysicianEffects.if_needed(sample, self.panel, groups)
        self._given_judge = self.effects
        if self.effects and grader == "corrected":
            corrected = group_means(sample, self.panel, list(groups.values()), self.judge)
            if any(mean.weight > 0 for mean in corrected):
                self._given_judge = PhysicianEffects(sample, self.panel, groups, self.judge)
        self.means = self._means(list(groups.values()))
        self._left_out: list[str] = []
        self._unpaired: list[str] = []

    def sign(self, grader: str) -> int:
        """Return -1 if this grader's high scores are bad. A judge's own scale runs as the panel's unless declared."""
        own = self.judge_scale
        return sign_of(own if grader == "judge" and own and own.higher else self.sample.scale)

    def can_compare(self, keys: Sequence[Any]) -> bool:
        return self.effects is None or self.effects.can_compare(keys)

    def means_for(self, label: str, keys: Sequence[Any], always_pair: bool = False) -> dict[str, list[Mean]]:
        """Return the means to contrast. The physicians' are NaN if they are confounded with these groups."""
        means = self._paired_means(label, keys, always_pair)
        if self.can_compare(keys):
            return means
        return {
            name: own if name == "judge" else [replace(mean, value=np.nan) for mean in own]
            for name, own in means.items()
        }

    def _paired_means(self, label: str, keys: Sequence[Any], always_pair: bool) -> dict[str, list[Mean]]:
        """Return these groups' means on their shared cases, lest easy cases pass for a better group."""
        positions = [list(self.groups).index(key) for key in keys]
        whole = {name: [own[index] for index in positions] for name, own in self.means.items()}
        has = np.array([mean.used > 0 for mean in whole[""]])
        shared = np.asarray(has.all(axis=0))
        if not (unshared := int((has.any(axis=0) & ~shared).sum())):
            return whole
        if not always_pair and 2 * shared.sum() < has.sum(axis=1).min():
            self._unpaired.append(label)
            return whole
        self._left_out.append(f"{unshared:,} for {label}")
        return self._means([self.groups[key] & shared[self.sample.unit_case] for key in keys])

    def notes(self) -> Iterator[Note]:
        if self._left_out:
            text = (
                "Comparisons are paired by case, so they leave out the cases that one side lacks, and can differ "
                f"from the gap between the means: {listed(self._left_out, 6)}."
            )
            yield Note("paired", text)
        if self._unpaired:
            text = (
                "with few cases in common these are unpaired, and partly reflect which cases each group "
                f"has: {listed(self._unpaired, 6)}."
            )
            yield warning("unpaired", text)

    def _means(self, groups: Sequence[Bools]) -> dict[str, list[Mean]]:
        sample, judge, panel = self.sample, self.judge, self.panel
        if self.grader == "judge":
            return {"": group_means(sample, judge, groups)}
        helper = judge if self.grader == "corrected" else None
        as_graded = group_means(sample, panel, groups, helper)
        means = {"": self._given_judge.means(groups, helper) if self._given_judge else as_graded}
        if helper is not None:
            means["judge"] = group_means(self.on_judges_scale, judge, groups)
            means["physicians"] = (
                self.effects.means(groups) if self.effects else group_means(sample, panel, groups)
            )
        return means | {"unadjusted": as_graded} if self.effects and self.effects.adjusts else means
