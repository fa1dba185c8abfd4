"""Checks on who graded what. A corrected score assumes that it was left to chance."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import chdtrc

from agreement.core import Bools, Note, listed, warning
from agreement.inference import Sample, contrast, group_means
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
    level = 1 - _ALPHA / len(groups)
    gaps = {key: contrast(sides[2 * i : 2 * i + 2], [1, -1], level) for i, key in enumerate(groups)}
    unlike = [
        f"{id_text(key)} ({gap.value:+.2f})" for key, gap in gaps.items() if gap.low > 0 or gap.high < 0
    ]
    if not unlike:
        return []
    text = (
        "the physician-graded items do not look like a random subset, so the physicians' and the corrected "
        f"scores may be biased. The judge's mean on them differs from that on the rest for {listed(unlike)}."
    )
    return [warning("selection", text)]
