"""The interval of judge minus panel on sparse ratings, with and without its allowance for the panel's lift."""

from dataclasses import replace

import numpy as np

import agreement as ag
from agreement.comparison import JudgeAndPanel, Question
from agreement.inference import Options
from agreement.matrix import parts_of
from support.coverage import COMPLETE, RARE, Cell


def judged(**rater_effects):
    return {"judges": {"judge": ag.SimulatedRater(**rater_effects)}}


OVER_FLAGGING = Cell(
    "binary, 5% positive; the judge over-flags", 100, 1, COMPLETE | RARE | judged(bias=1.0, noise=0.6)
)


def paired(ratings):
    return JudgeAndPanel.of(parts_of(ratings), "judge", None, Question(), Options())


def both_intervals(ratings):
    """Return the difference without the allowance, and with it."""
    pair = paired(ratings)
    without = pair.measure("", lambda sample: replace(pair.gap_on(sample), baseline_lift=lambda: 0.0), True)
    return without, pair.difference


def errors(studies, truth):
    """Return bounds less the truth, by study, allowance and end. An undefined difference makes no claim."""
    intervals = (both for both in map(both_intervals, studies) if not np.isnan(both[0].value))
    return np.array([[(one.low, one.high) for one in both] for both in intervals]) - truth


def simulated(cell, studies):
    return errors(map(cell.simulate, range(studies)), cell.truth(["difference"])["difference"])
