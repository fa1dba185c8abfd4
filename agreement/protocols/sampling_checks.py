"""Checks on who graded what. A corrected score assumes that it was left to chance."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from agreement.core import Bools, Note, counted, listed, warning
from agreement.inference import Mean, Sample, contrast, group_means
from agreement.matrix import id_text

_ALPHA = 0.01


def subset_warning(whole: Sample, panel: Sample, judge: Sample, groups: Mapping[Any, Bools]) -> list[Note]:
    """Warn if the judge scores the physician-graded items differently from the others."""
    graded = panel.raters_per_unit > 0
    sides = group_means(
        whole, judge, [units & side for units in groups.values() for side in (graded, ~graded)]
    )
    if not (unlike := _unlike(groups, sides[::2], sides[1::2])):
        return []
    text = (
        "the physician-graded items do not look like a random subset, so the physicians' and the corrected "
        f"scores may be biased. The judge's mean on them differs from that on the rest for {listed(unlike)}."
    )
    return [warning("selection", text)]


def weights_warning(whole: Sample, panel: Sample, judge: Sample, groups: Mapping[Any, Bools]) -> list[Note]:
    """Warn if the graded items, counted by their weights, do not give back the judge's mean on all items."""
    graded = replace(judge.keep_units(panel.raters_per_unit > 0), sampling_weight=panel.sampling_weight)
    masks = list(groups.values())
    if not (unlike := _unlike(groups, group_means(whole, graded, masks), group_means(whole, judge, masks))):
        return []
    text = (
        "the sampling weights do not seem to fit, so the physicians' and the corrected scores may be biased. The "
        f"judge's weighted mean on the graded items differs from its mean on all for {listed(unlike)}. A weight is "
        "1 over the item's chance of being drawn."
    )
    return [warning("weights-misfit", text)]


def ungraded_note(panel: Sample) -> list[Note]:
    """Count the items that were drawn for physicians and that none of them scored."""
    if panel.sampling_weight is None:
        return []
    drawn = panel.sampling_weight > 0
    if not (count := int((drawn & (panel.raters_per_unit == 0)).sum())):
        return []
    text = (
        f"{count:,} of the {counted(int(drawn.sum()), 'item')} with a sampling weight had no physician's score, "
        "and are taken to be missing at random. An item that was not drawn should have no weight."
    )
    return [Note("drawn-not-graded", text, is_warning=bool(2 * count > drawn.sum()))]


def _unlike(groups: Mapping[Any, Bools], first: Sequence[Mean], second: Sequence[Mean]) -> list[str]:
    """Name the groups whose two means are shown to differ."""
    level = 1 - _ALPHA / len(groups)
    gaps = {key: contrast(pair, [1, -1], level) for key, *pair in zip(groups, first, second, strict=True)}
    return [f"{id_text(key)} ({gap.value:+.2f})" for key, gap in gaps.items() if gap.low > 0 or gap.high < 0]
