"""Differences between groups: which are shown, and which of a judge's conclusions the correction changes."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from agreement.inference import Interval, Mean, contrast_at

CONCLUSIONS = {1: "first higher", -1: "second higher", 0: "undecided"}
# What can become of the judge's conclusion when it does not survive.
CHANGES = ("reversed", "no longer shown", "newly shown")


class Difference:
    """One pair's difference under each grader. The main grader has the empty name.

    A judge on a scale of its own has no distortion in points, and `judge_sign` is -1 if that scale runs the other way.
    """

    def __init__(self, sides: Mapping[str, Sequence[Mean]], own_scale: bool, judge_sign: int) -> None:
        self._gaps = {name: contrast_at(pair, [1, -1]) for name, pair in sides.items()}
        self._judge_sign = judge_sign
        self._distortion: Callable[[float], Interval] = lambda level: Interval()
        if "judge" in sides and not own_scale:
            self._distortion = contrast_at([*sides["judge"], *sides[""]], [1, -1, -1, 1])
        first, second = sides[""]
        self._shared_cases = int(np.count_nonzero(first.used * second.used))

    def is_tested(self) -> bool:
        return not math.isnan(self._gaps[""](0.5).low)

    def row(self, level: float, joint_level: float) -> dict[str, Any]:
        """Give each interval at `level`, and draw the conclusions from those at `joint_level`."""
        row: dict[str, Any] = {}
        signs = {}
        for name, at in self._gaps.items():
            joint = at(joint_level)
            signs[name] = sign = _sign_shown(joint)
            own = {
                "conclusion": None if sign is None else CONCLUSIONS[sign],
                "joint_low": joint.low,
                "joint_high": joint.high,
            }
            row |= at(level).columns(name) | {f"{name}_{key}".lstrip("_"): one for key, one in own.items()}
        if "judge" in signs:
            judged = signs["judge"] and signs["judge"] * self._judge_sign
            fate = fate_of(judged, signs[""], _sign_shown(self._distortion(joint_level)))
            row |= self._distortion(level).columns("distortion")
            row |= {"survives": survives(fate), "fate": fate}
        return row | {"shared_cases": self._shared_cases}


def joint_level(level: float, n_intervals: int) -> float:
    """Return the level that each interval needs for all to hold together, by Bonferroni's inequality."""
    return level if n_intervals < 2 else 1 - (1 - level) / n_intervals


def survives(fate: str | None) -> bool | None:
    """Whether the judge's conclusion stands. None if it could not be tested, or its fate is unclear."""
    return None if fate in (None, "unclear") else fate not in CHANGES


def is_settled(row: Mapping[str, Any]) -> bool:
    """Whether the pair was tested, and any order that the judge shows was confirmed or overturned."""
    return row["fate"] is not None and (row["fate"] != "unclear" or row["judge_conclusion"] == "undecided")


def overturns_ranking(row: Mapping[str, Any]) -> bool:
    """Whether an order that the judge shows fails, or the judge misses one that the correction shows."""
    if row["fate"] == "newly shown":
        return bool(row["judge"] * row["value"] <= 0)
    return row["fate"] in CHANGES


def _sign_shown(gap: Interval) -> int | None:
    return None if math.isnan(gap.low) else int(gap.low > 0) - int(gap.high < 0)


def fate_of(judge: int | None, corrected: int | None, distortion: int | None) -> str | None:
    """One interval that excludes 0 beside one that does not is no change, unless the graders are shown to differ."""
    if judge is None or corrected is None:
        return None
    if judge == corrected:
        return "holds" if judge else "undecided"
    if judge == -corrected:
        return "reversed"
    if distortion != judge - corrected:
        return "unclear"
    return "no longer shown" if judge else "newly shown"
