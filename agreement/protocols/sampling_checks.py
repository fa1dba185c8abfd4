"""Checks on who graded what. A corrected score assumes that it was left to chance."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from agreement.core import Bools, Note, counted, listed, warning
from agreement.inference import Mean, Sample, contrast, group_means
from agreement.matrix import id_text

_ALPHA = 0.01
# The share of a group's scores that would have to change hands. Less is harmless, however significant.
_SMALLEST_IMBALANCE = 0.1


def assignment_warning(panel: Sample, groups: Mapping[Any, Bools], by: str) -> list[Note]:
    """Warn if which physician graded an item depends on its group, by Pearson's chi-squared test."""
    table = np.array(
        [
            np.bincount(panel.rater, panel.weight * units[panel.unit], len(panel.raters))
            for units in groups.values()
        ]
    )
    graded, active = table.sum(axis=1) > 0, table.sum(axis=0) > 0
    table = table[graded][:, active]
    if min(table.shape) < 2:
        return []
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    p_value = chdtrc((table.shape[0] - 1) * (table.shape[1] - 1), ((table - expected) ** 2 / expected).sum())
    excess = (table - expected) / table.sum(axis=1, keepdims=True)
    if p_value >= _ALPHA or np.abs(excess).sum(axis=1).max() / 2 < _SMALLEST_IMBALANCE:
        return []
    row, column = np.unravel_index(excess.argmax(), excess.shape)
    group = [key for key, kept in zip(groups, graded, strict=True) if kept][row]
    inside = table[row, column] / table[row].sum()
    outside = (table[:, column].sum() - table[row, column]) / (table.sum() - table[row].sum())
    text = (
        f"which physician graded depends on {by}. {panel.raters[active][column]} gave {inside:.0%} of "
        f"the scores for {id_text(group)} and {outside:.0%} of the rest, so a difference between physicians can "
        "pass for a difference between groups."
    )
    return [warning("assignment", text)]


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
