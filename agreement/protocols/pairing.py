"""Choosing the cases on which groups' means are compared."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from agreement.comparison import JUDGE
from agreement.core import Bools, Note, listed, warning
from agreement.inference import Sample
from agreement.protocols.means import Mean, group_means


class Pairing:
    """The groups' means by grader, over all their cases or over shared ones. The main grader has the empty name."""

    def __init__(self, sample: Sample, groups: Mapping[Any, Bools], grader: str) -> None:
        self.groups, self.grader, self._sample = groups, grader, sample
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
        return self._means([self.groups[key] & shared[self._sample.unit_case] for key in keys])

    def notes(self) -> Iterator[Note]:
        if self._left_out:
            yield (
                Note(
                    "paired",
                    "Comparisons are paired by case, so they leave out the cases that one side lacks, and can differ "
                    f"from the gap between the means: {listed(self._left_out, 6)}.",
                )
            )
        if self._unpaired:
            yield (
                warning(
                    "unpaired",
                    "with few cases in common these are unpaired, and partly reflect which cases each group "
                    f"has: {listed(self._unpaired, 6)}.",
                )
            )

    def _means(self, groups: Sequence[Bools]) -> dict[str, list[Mean]]:
        sample = self._sample
        if self.grader != "corrected":
            return {"": group_means(sample, sample, groups)}
        judge, panel = sample.keep(sample.rater == JUDGE), sample.keep(sample.rater != JUDGE)
        return {
            "": group_means(sample, panel, groups, judge),
            "judge": group_means(sample, judge, groups),
            "physicians": group_means(sample, panel, groups),
        }
