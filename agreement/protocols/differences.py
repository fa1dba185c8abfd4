"""Differences between groups: which are shown, and which of a judge's conclusions the correction changes."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from agreement.inference import Interval, Mean, contrast_at

CONCLUSIONS = {1: "first higher", -1: "second higher", 0: "undecided", None: None}
# What can become of the judge's conclusion when it does not survive.
CHANGES = ("reversed", "no longer shown", "newly shown")


class Difference:
    """One pair's difference under each grader. The main grader has the empty name.

    A judge on a scale of its own has no distortion in points, and `judge_sign` is -1 if that scale runs the other way.
    """

    def __init__(self, sides: Mapping[str, Sequence[Mean]], own_scale: bool, judge_sign: int) -> None:
        self._gaps = {name: contrast_at(pair, [1, -1]) for name, pair in sides.items()}
        self._judge_sign, self.is_tested = judge_sign, not math.isnan(self._gaps[""](0.5).low)
        self._distortion: Callable[[float], Interval] = lambda level: Interval()
        if "judge" in sides and not own_scale:
            self._distortion = contrast_at([*sides["judge"], *sides[""]], [1, -1, -1, 1])
        self._shared_cases = int(np.count_nonzero(sides[""][0].used * sides[""][1].used))

    def row(self, level: float, joint_level: float) -> dict[str, Any]:
        """Give each interval at `level`, and draw the conclusions from those at `joint_level`."""
        row: dict[str, Any] = {}
        signs = {}
        for name, at in self._gaps.items():
            joint = at(joint_level)
            signs[name] = sign_shown(joint.low, joint.high)
            own = {"conclusion": CONCLUSIONS[signs[name]], "joint_low": joint.low, "joint_high": joint.high}
            row |= at(level).columns(name) | {f"{name}_{key}".lstrip("_"): own[key] for key in own}
        if "judge" in signs:
            judged, joint = (
                signs["judge"] and signs["judge"] * self._judge_sign,
                self._distortion(joint_level),
            )
            fate = fate_of(judged, signs[""], sign_shown(joint.low, joint.high))
            row |= self._distortion(level).columns("distortion")
            row |= {"survives": survives(fate), "fate": fate}
        return row | {"shared_cases": self._shared_cases}


def joint_level(level: float, n_intervals: int) -> float:
    """Return the level that each interval needs for all to hold together, by Bonferroni's inequality."""
    return level if n_intervals < 2 else 1 - (1 - level) / n_intervals


def survives(fate: str | None) -> bool | None:
    """Whether the judge's conclusion stands. None if it could not be tested, or its fate is unclear."""
    return None if fate in (None, "unclear") else fate not in CHANGES


def ranking_survives(gaps: pd.DataFrame) -> bool | None:
    """It falls if an order that the judge shows fails, or its means oppose one that only the correction shows."""
    missed = (gaps["fate"] == "newly shown") & (gaps["judge"] * gaps["value"] <= 0)
    if (missed | gaps["fate"].isin(["reversed", "no longer shown"])).any():
        return False
    unconfirmed = (gaps["fate"] == "unclear") & (gaps["judge_conclusion"] != "undecided")
    return None if (unconfirmed | gaps["fate"].isna()).any() else True


def sign_shown(low: float, high: float) -> int | None:
    """Return 1 or -1 if the interval excludes 0, and otherwise 0. None if there is no interval."""
    return None if math.isnan(low) else int(low > 0) - int(high < 0)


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
