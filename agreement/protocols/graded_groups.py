"""The groups of one stratum: their means by each grader, contrasts paired by case, and checks on who graded what."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from agreement.comparison import JUDGE, panel_of
from agreement.core import Bools, Note, counted, listed, noun, warning
from agreement.inference import (
    Mean,
    PhysicianEffects,
    Sample,
    as_judged,
    contrast,
    group_means,
    has_unequal_weights,
)
from agreement.matrix import id_text
from agreement.protocols.differences import Difference

Grader = Literal["physicians", "corrected", "judge"]

_FEWEST_LABELS = 12
_ALPHA = 0.01


class GradedGroups:
    """The groups' means by grader, over all their cases or over shared ones.

    The main grader has the empty name. If its means are adjusted for the physician, "unadjusted" has them as graded.
    """

    def __init__(self, sample: Sample, groups: Mapping[Any, Bools], grader: Grader) -> None:
        self.sample, self.groups, self.grader = sample, groups, grader
        self.judge = as_judged(sample.keep(sample.rater == JUDGE))
        self.panel = panel_of(sample) if grader == "corrected" else sample
        own = sample.own_scales.get(JUDGE)
        # All the scores, with the bounds and steps of the judge's.
        self._on_judges_scale = sample.rescored(sample.points, own) if own else sample
        # -1 where a high score is bad. A judge's own scale runs as the panel's unless declared.
        self.sign = sample.scale.direction or 1
        self.judge_sign = own.direction if own and own.higher else self.sign
        self.effects = None if grader == "judge" else PhysicianEffects.if_needed(sample, self.panel, groups)
        self._given_judge = self.effects
        if self.effects and grader == "corrected":
            corrected = group_means(sample, self.panel, list(groups.values()), self.judge)
            if any(mean.weight > 0 for mean in corrected):
                self._given_judge = PhysicianEffects(sample, self.panel, groups, self.judge)
        self.means = self._means(list(groups.values()))
        self.main = dict(zip(groups, self.means[""], strict=True))
        self._left_out: list[str] = []
        self._unpaired: list[str] = []

    def _means(self, groups: Sequence[Bools]) -> dict[str, list[Mean]]:
        sample, judge, panel = self.sample, self.judge, self.panel
        if self.grader == "judge":
            return {"": group_means(sample, judge, groups)}
        helper = judge if self.grader == "corrected" else None
        as_graded = group_means(sample, panel, groups, helper)
        means = {"": self._given_judge.means(groups, helper) if self._given_judge else as_graded}
        if helper is not None:
            means["judge"] = group_means(self._on_judges_scale, judge, groups)
            means["physicians"] = (
                self.effects.means(groups) if self.effects else group_means(sample, panel, groups)
            )
        return means | {"unadjusted": as_graded} if self.effects and self.effects.adjusts else means

    def _comparable(self, means: dict[str, list[Mean]], keys: Sequence[Any]) -> dict[str, list[Mean]]:
        """Make the physicians' means NaN if physicians are confounded with these groups."""
        if self.effects is None or self.effects.can_compare(keys):
            return means
        return {
            name: own if name == "judge" else [replace(mean, value=np.nan) for mean in own]
            for name, own in means.items()
        }

    def paired(self, label: str, keys: Sequence[Any], always: bool = False) -> dict[str, list[Mean]]:
        """Return these groups' means on their shared cases, lest easy cases pass for a better group."""
        positions = [list(self.groups).index(key) for key in keys]
        means = {name: [own[index] for index in positions] for name, own in self.means.items()}
        has_case = np.array([mean.used > 0 for mean in means[""]])
        shared = np.asarray(has_case.all(axis=0))
        if not always and 2 * shared.sum() < has_case.sum(axis=1).min():
            self._unpaired.append(label)
        elif unshared := int((has_case.any(axis=0) & ~shared).sum()):
            self._left_out.append(f"{unshared:,} for {label}")
            means = self._means([self.groups[key] & shared[self.sample.unit_case] for key in keys])
        return self._comparable(means, keys)

    def difference(self, pair: Sequence[Any], always_pair: bool) -> Difference:
        sides = self.paired(" against ".join(map(id_text, pair)), pair, always_pair)
        return Difference(sides, bool(self.sample.own_scales), self.judge_sign * self.sign)

    def scores(self, level: float) -> dict[Any, dict[str, Any]]:
        """Return each group's row of the table of scores."""
        rows: dict[Any, dict[str, Any]] = {key: {} for key in self.groups}
        for name, comparable in self._comparable(self.means, list(self.groups)).items():
            sign = self.judge_sign if name == "judge" else self.sign
            merit = pd.Series([sign * mean.value for mean in comparable])
            ranks = merit.round(10).rank(ascending=False, method="min")
            for key, mean, rank in zip(rows, self.means[name], ranks, strict=True):
                rows[key] |= contrast([mean], [1], level).columns(name) | {f"{name}_rank".lstrip("_"): rank}
        for key, mean in self.main.items():
            if self.grader == "corrected":
                rows[key] |= {"weight": mean.weight, "n_graded": int(mean.labelled.sum())}
            rows[key] |= {"n_items": int(mean.used.sum()), "n_cases": int(np.count_nonzero(mean.used))}
        return rows

    def notes(self, by: str) -> Iterator[Note]:
        """These include the notes on the contrasts made so far."""
        if self._left_out:
            yield Note(
                "paired",
                "Comparisons are paired by case, so they leave out the cases that one side lacks, and can differ "
                f"from the gap between the means: {listed(self._left_out, 6)}.",
            )
        if self._unpaired:
            yield warning(
                "unpaired",
                "with few cases in common these are unpaired, and partly reflect which cases each group "
                f"has: {listed(self._unpaired, 6)}.",
            )
        if names := self._where(lambda mean: not mean.labelled.any()):
            yield Note(
                "no-correction",
                f"No {noun.physician} graded {names}, so there is nothing to correct the judge with.",
            )
        if names := self._where(lambda mean: np.count_nonzero(mean.labelled) == 1):
            yield Note("no-interval", f"One case gives no interval for new cases: {names}.")
        is_corrected = self.grader == "corrected"
        if is_corrected and (names := self._where(lambda mean: 0 < mean.labelled.sum() < _FEWEST_LABELS)):
            yield Note(
                "few-graded",
                f"Under {_FEWEST_LABELS} {noun.physician}-graded items, where coverage has not been checked: {names}.",
            )
        if names := self._where(lambda mean: mean.overshoot):
            yield Note("clipped", f"The corrected mean fell off the scale, and is given as its end: {names}.")
        if self.effects:
            yield from self.effects.notes(by)
        if is_corrected and not self.panel.unknown:
            yield from self._sampling_notes()

    def _where(self, condition: Callable[[Mean], object]) -> str:
        return listed(id_text(key) for key, mean in self.main.items() if condition(mean))

    def _sampling_notes(self) -> Iterator[Note]:
        """A corrected score assumes that chance, or the stated weights, decided what physicians graded."""
        panel, judge, graded = self.panel, self.judge, self.panel.raters_per_unit > 0
        if has_unequal_weights(panel):
            weighted = replace(judge.keep_units(graded), sampling_weight=panel.sampling_weight)
            if unlike := self._unlike((weighted, graded), (judge, True)):
                yield warning(
                    "weights-misfit",
                    f"the sampling weights do not seem to fit, so the {noun.physicians}' and the corrected scores may "
                    "be biased. The judge's weighted mean on the graded items differs from its mean on all for "
                    f"{unlike}. A weight is 1 over the item's chance of being drawn.",
                )
        elif unlike := self._unlike((judge, graded), (judge, ~graded)):
            yield warning(
                "selection",
                f"the {noun.physician}-graded items do not look like a random subset, so the {noun.physicians}' and "
                "the corrected scores may be biased. The judge's mean on them differs from that on the rest for "
                f"{unlike}.",
            )
        if panel.sampling_weight is not None and (lost := ~graded[panel.sampling_weight > 0]).any():
            yield Note(
                "drawn-not-graded",
                f"{lost.sum():,} of the {counted(len(lost), 'item')} with a sampling weight had no {noun.physician}'s "
                "score, and are taken to be missing at random. An item that was not drawn should have no weight.",
                is_warning=bool(lost.mean() > 0.5),
            )

    def _unlike(self, *sides: tuple[Sample, Bools | bool]) -> str:
        """Name the groups in which two means of the judge's, each on its marked units, are shown to differ."""
        first, second = (
            group_means(self._on_judges_scale, judge, [units & marked for units in self.groups.values()])
            for judge, marked in sides
        )
        level = 1 - _ALPHA / len(self.groups)
        gaps = {
            key: contrast(pair, [1, -1], level) for key, *pair in zip(self.groups, first, second, strict=True)
        }
        return listed(
            f"{id_text(key)} ({gap.value:+.2f})" for key, gap in gaps.items() if gap.low > 0 or gap.high < 0
        )
