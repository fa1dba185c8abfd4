"""Columns that are made from the raters' columns: a mean, a count or a settled score."""

import numpy as np
import pandas as pd

from agreement.core import counted, listed

_FEWEST_SPLITS = 5
# A formula gets overtyped. A column is still derived if it goes its own way a tenth as often as a rater would.
_SLIPS = 0.1


def summary_of(scores: pd.DataFrame, name: str, groups: list[list[str]]) -> str:
    """Say of which group of columns this one is the mean or the sum, if of any."""
    for group in groups:
        own, theirs, split = _beside(scores, name, group)
        if split < _FEWEST_SPLITS:
            continue
        for word, summary in (("mean", theirs.mean(axis="columns")), ("sum", theirs.sum(axis="columns"))):
            slips = int(((own - summary).abs() >= min(0.051, summary.std() / 10)).sum())
            if slips <= _SLIPS * split:
                return f"On every item{_but(slips)} it is the {word} of {listed(group)}"
    return ""


def follows_from(
    scores: pd.DataFrame, name: str, groups: list[list[str]], are_labels: bool, enough: float
) -> str:
    """Find a group from which a column hardly ever goes its own way, where a rater would do so `enough` times."""
    for group in groups:
        own, theirs, split = _beside(scores, name, group)
        if not split:
            continue
        # Of two raters who differ, either may be the one who is alone.
        usual = float(np.median([_times_alone(theirs, one, are_labels) for one in group]))
        usual /= 2 if len(group) == 2 else 1
        # Where the others repeat their scores, a real rater differs about as often as they do from each other.
        pattern = theirs.groupby(group, dropna=False).ngroup()
        commonest = own.groupby([pattern, own]).size().groupby(level=0).max()
        expected, slips = (len(own) - len(commonest)) * split / len(own), len(own) - int(commonest.sum())
        varies = len(own) - own.value_counts().max() > 2 * slips
        if varies and expected >= enough and slips <= _SLIPS * min(usual, expected):
            how = f"with {counted(slips, 'exception')}" if slips else "without exception"
            return f"It follows {how} from the scores of {listed(group)}"
        slips = _times_alone(theirs.join(own), name, are_labels)
        if usual >= enough and slips <= _SLIPS * usual:
            how = f"departs on only {counted(slips, 'item')}" if slips else "never departs"
            return (
                f"It {how} from {listed(group)}, who differ on {split:,} items, so it may be made from them"
            )
    return ""


def _beside(
    scores: pd.DataFrame, name: str, group: list[str]
) -> tuple["pd.Series[float]", pd.DataFrame, int]:
    """Return the column and the group where it and two of them scored, and on how many items they differ."""
    rows = scores[scores[name].notna() & (scores[group].count(axis="columns") > 1)]
    theirs = rows[group]
    return rows[name], theirs, int((theirs.max(axis="columns") > theirs.min(axis="columns")).sum())


def _but(slips: int) -> str:
    return f" but {slips:,}" if slips else ""


def _times_alone(scores: pd.DataFrame, name: str, are_labels: bool) -> int:
    """Count the items on which a column lies outside the others' range, or has a label that no other has."""
    own, others = scores[name].to_numpy(), scores.drop(columns=name).to_numpy()
    if are_labels:
        return int((np.isfinite(own) & ~(others == own[:, None]).any(axis=1)).sum())
    low, high = np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1)
    return int(((own < low) | (own > high)).sum())
