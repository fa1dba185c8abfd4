"""Named designs of selective grading and of defective judges, and their coverage and pass rates."""

from dataclasses import replace

import numpy as np

import agreement as ag
from agreement.comparison import JudgeAndPanel, Question
from agreement.core import with_code
from agreement.inference import Options
from agreement.matrix import parts_of
from support import designs
from support.coverage import CELLS, Cell, panel
from support.designs import World, judge

YES_NO = World(500, scale="0..1", noise=0.5, judges=judge(noise=0.5))
SCREENED = World(3000, scale="0..1", rate=0.14, reads=1, noise=0.4, judges=judge(-0.2, 0.6))
POINTS = World(600)
CONTINUOUS = World(600, scale="interval 0..100")
THREE_JUDGES = SCREENED.judges | {"b": (0.0, 0.7, 1.0), "c": (-0.4, 0.5, 1.0)}
POOLED = {
    "60 yes/no criteria, 20 items": replace(YES_NO, n_items=20, n_criteria=60),
    "200 yes/no criteria, 5 items": replace(YES_NO, n_items=5, n_criteria=200),
    "8 criteria on 1..5, 30 items": replace(POINTS, n_items=30, n_criteria=8),
    "3 criteria on 0..100, 20 cases of 3": replace(CONTINUOUS, n_items=60, per_case=3, n_criteria=3),
}
INFERIOR = judge(noise=1.0)
THREE = {"biases": (0.0, 0.0, 0.0), "reads": 3}
DEFECTS = {
    "second read only of low scores": (
        replace(POINTS, judges=INFERIOR),
        designs.second_read_of_low_scores(0),
    ),
    "the same, order not given": (
        replace(POINTS, judges=INFERIOR),
        designs.second_read_of_low_scores(0, ordered=False),
    ),
    "the usual answer to 60 criteria": (POOLED["60 yes/no criteria, 20 items"], designs.usual_answer),
    "the usual answer to 8 criteria on 1..5": (
        replace(POINTS, n_items=60, n_criteria=8, criterion_sd=2),
        designs.usual_answer,
    ),
    "steady, 0.47 SD too low": (World(300, judges=judge(-0.53, 0.2)), designs.complete),
    "steady, 0.4 SD too high on 0..100, with cases": (
        replace(CONTINUOUS, per_case=6, judges=judge(0.5, 0.2)),
        designs.complete,
    ),
    "shrinks to the mean, 300 items": (World(300, judges=judge(0.1, 0.2, 0.65)), designs.complete),
    "shrinks to the mean on 0..10, with cases": (
        World(600, 4, "0..10", judges=judge(0, 0.2, 0.65)),
        designs.complete,
    ),
    "shrinks to the mean on 0..100, 150 items": (
        replace(CONTINUOUS, n_items=150, judges=judge(0, 0.1, 0.65)),
        designs.complete,
    ),
    "shrinks by a third on 1..7, 200 items": (
        World(200, 2, "1..7", noise=0.7, judges=judge(0, 0.15, 0.67)),
        designs.complete,
    ),
    "flags 4% where physicians flag 10%": (
        World(2000, scale="0..1", rate=0.1, noise=0.8, judges=judge(-0.12, 0.1)),
        designs.complete,
    ),
    "flags 20% where physicians flag 10%": (
        World(2000, scale="0..1", rate=0.1, noise=0.8, judges=judge(0.8, 0.1)),
        designs.complete,
    ),
    "returns nothing on 15%": (World(400), designs.silent_on_hard_items(0.15)),
    "returns nothing on 25% of yes/no items": (
        replace(YES_NO, n_items=1200),
        designs.silent_on_hard_items(0.25),
    ),
    "inferior, and one of three physicians shuffled": (
        World(300, **THREE, judges=INFERIOR),
        designs.one_physician_shuffled,
    ),
    "inferior, and one of five rotating ones shuffled": (
        World(600, 4, judges=INFERIOR),
        designs.one_physician_shuffled,
    ),
    "inferior on yes/no, and one of three shuffled": (
        replace(YES_NO, **THREE, judges=INFERIOR),
        designs.one_physician_shuffled,
    ),
}
RANDOM = {
    "a third graded": (SCREENED, designs.at_random(0.3)),
    "3% yes, 60 of 600 graded": (replace(SCREENED, n_items=600, rate=0.03), designs.at_random(0.1)),
    "12% yes, 10 of 110 read once": (replace(YES_NO, n_items=110, rate=0.12), designs.at_random(1, 0.9)),
    "whole cases of 10, three judges": (
        replace(SCREENED, per_case=10, n_items=600, judges=THREE_JUDGES),
        designs.at_random(0.4, whole_cases=True),
    ),
    "half of 12 cases of 40": (
        replace(POINTS, n_items=480, per_case=40),
        designs.at_random(0.5, whole_cases=True),
    ),
    "half read twice": (POINTS, designs.at_random(1, 0.5)),
    "half read twice, order not given": (POINTS, designs.at_random(1, 0.5, ordered=False)),
    "half the cases read twice": (replace(POINTS, per_case=6), designs.at_random(1, 0.5, whole_cases=True)),
    "half graded, half of those twice, half of those thrice": (
        replace(CONTINUOUS, reads=3),
        designs.at_random(0.5, 0.5, 0.5),
    ),
    "8 criteria pooled, 40% graded": (
        replace(POINTS, n_items=150, n_criteria=8),
        designs.at_random(0.4, 0.5),
    ),
}
SOUND = [cell for cell in CELLS if not cell.hard and cell.change is None] + [
    Cell("binary, 10% positive", 500, 4, {"scale": "0..1", "ceiling": -1.45}),
    Cell("three labels", 150, 4, {"scale": "a,b,c"}),
    Cell("continuous", 100, 1, {"scale": "interval 0..100"}),
]


def widely_spread(count, reach):
    return {
        f"P{index + 1}": ag.SimulatedRater(bias=bias)
        for index, bias in enumerate(np.linspace(-reach, reach, count))
    }


SOUND += [
    Cell("0-5, five physicians from -0.8 to 0.8 SD", 150, 4, {"physicians": widely_spread(5, 0.8)}),
    Cell("0-5, five physicians from -0.8 to 0.8 SD", 40, 4, {"physicians": widely_spread(5, 0.8)}),
    Cell(
        "0-5, three from -0.6 to 0.6 SD, complete",
        100,
        3,
        {"physicians": widely_spread(3, 0.6), "raters_per_item": None},
    ),
    Cell("0-5, eleven from -1 to 1 SD", 140, 6, {"physicians": widely_spread(11, 1)}),
    Cell("binary, five from -0.6 to 0.6 SD", 250, 4, {"physicians": widely_spread(5, 0.6), "scale": "0..1"}),
    Cell(
        "binary, 15% positive, five from -0.5 to 0.5 SD",
        500,
        4,
        {"physicians": widely_spread(5, 0.5), "scale": "0..1", "ceiling": -1.2},
    ),
]


def pair(ratings):
    return JudgeAndPanel.of(parts_of(ratings), "judge", None, Question(), Options(pool=True))


def one_more_physician(cell, studies):
    """Each study's judge has a bias drawn evenly from the physicians' range, and the noise of one of them."""
    physicians, generator = list(cell.settings.get("physicians", panel(5)).values()), np.random.default_rng(0)
    biases, results = [physician.bias for physician in physicians], []
    for seed in range(studies):
        peer = replace(physicians[seed % len(physicians)], bias=generator.uniform(min(biases), max(biases)))
        compared = pair(cell.simulate(seed, judges={"judge": peer}))
        results.append((compared.agreement_verdict, compared.verdict))
    (alone, passes), inferior = (
        np.mean(np.array(results) == "non-inferior", axis=0),
        [verdict == "inferior" for _, verdict in results],
    )
    return alone, passes, np.mean(inferior)


def share_unchanged(world, design, studies):
    codes = ("selection-weights", "adjudication", "ungraded-stratum", "read-order-needed")
    samples = (pair(design(world.draw(seed))).sample for seed in range(studies))
    return np.mean(
        [sample.second_reads is None and not with_code(sample.notes, *codes) for sample in samples]
    )
