"""Choosing the scores to average, and the cases on which groups' means are compared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from agreement.comparison import JUDGE, panel_of
from agreement.core import Bools, Ints, Note, RatingsError, listed, warning, without_code
from agreement.inference import Mean, Sample, group_means, take_sample, unfitted_note
from agreement.matrix import Parts, id_text

Grader = Literal["physicians", "corrected", "judge"]


def scores_to_average(parts: Parts, raters: Ints, units: Bools | None, if_mixed: str) -> Sample:
    """Take the raters' scores, refusing those that have no mean. The caller deals with tuned cases."""
    chosen = slice(None) if units is None else units
    for column in (parts.unit_criterion, parts.attributes.get("task", parts.unit_criterion)):
        if len(pd.unique(column[chosen])) > 1:
            raise RatingsError(
                "these ratings mix criteria or tasks, whose scores have no common mean", if_mixed
            )
    sample = take_sample(replace(parts, provenance={}), raters, units)
    scale = sample.scale
    if not scale.has_order:
        raise RatingsError(f"the labels {scale} have no order, and so no mean", "Declare an ordered scale.")
    notes = list(without_code(sample.notes, "runs", "maxima-differ", "cluster"))
    notes += [
        unfitted_note(name) for name in sample.raters if "recalibrated_from" in parts.provenance.get(name, {})
    ]
    if sample.has_repeats:
        notes.append(Note("runs", "A rater's repeated runs on an item are averaged."))
    if sample.in_shares:
        text = "Maxima differ between items, so scores are shares of each item's maximum."
        notes.append(Note("maxima-differ", text))
    if scale.has_words:
        notes.append(Note("labels-as-points", f"Labels count from 0, in the order {listed(scale.levels)}."))
    return replace(sample, notes=tuple(notes))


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
    """The groups' means by grader, over all their cases or over shared ones. The main grader has the empty name."""

    def __init__(self, sample: Sample, groups: Mapping[Any, Bools], grader: Grader) -> None:
        self.groups, self.grader, self.sample = groups, grader, sample
        self.judge = sample.keep(sample.rater == JUDGE)
        self.panel = panel_of(sample) if grader == "corrected" else sample
        self.means = self._means(list(groups.values()))
        self._left_out: list[str] = []
        self._unpaired: list[str] = []

    def means_for(self, label: str, keys: Sequence[Any], always_pair: bool = False) -> dict[str, list[Mean]]:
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
        if self.grader != "corrected":
            return {"": group_means(sample, sample, groups)}
        return {
            "": group_means(sample, panel, groups, judge),
            "judge": group_means(sample, judge, groups),
            "physicians": group_means(sample, panel, groups),
        }
