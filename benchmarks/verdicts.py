"""Coverage and verdicts where grading was selective or the judge is defective. All ratings are simulated.

python -m benchmarks.verdicts [--studies 500] [--part selection|pooled|defects|sound|random] [--only TEXT]
"""

import argparse
from dataclasses import replace

import numpy as np

import agreement as ag
from agreement.comparison import JudgeAndPanel, Question
from agreement.core import with_code
from agreement.inference import Options, unweighted
from agreement.matrix import parts_of
from benchmarks.coverage import CELLS, Cell, panel, row
from tests import designs
from tests.designs import World, judge

YES_NO = World(500, scale="0..1", noise=0.5, judges=judge(noise=0.5))
SCREENED = World(3000, scale="0..1", rate=0.14, reads=1, noise=0.4, judges=judge(-0.2, 0.6))
POINTS = World(600)
CONTINUOUS = World(600, scale="interval 0..100")
THREE_JUDGES = SCREENED.judges | {"b": (0.0, 0.7, 1.0), "c": (-0.4, 0.5, 1.0)}

SELECTION = {
    "90% of the judge's flags and 10% of the rest": (SCREENED, designs.flags_checked(0.9, 0.1)),
    "50% of flags, 20% of the rest": (replace(SCREENED, n_items=1500), designs.flags_checked(0.5, 0.2)),
    "30% of flags, 22% of the rest": (replace(SCREENED, n_items=1500), designs.flags_checked(0.3, 0.22)),
    "any of three judges' flags": (replace(SCREENED, judges=THREE_JUDGES), designs.any_judges_flags_checked),
    "whole cases that have a flag": (
        replace(SCREENED, per_case=4, n_items=2000),
        designs.flagged_cases_checked,
    ),
    "80% of low scores on 1..5, 15% of the rest": (
        replace(POINTS, n_items=1200, per_case=4),
        designs.low_scores_graded,
    ),
    "a rate that falls smoothly on 0..100": (replace(CONTINUOUS, n_items=1000), designs.graded_by_a_curve),
    "third read where two disagree": (replace(YES_NO, reads=3), designs.third_read(1)),
    "the same, order not given": (replace(YES_NO, reads=3), designs.third_read(1, ordered=False)),
    "third read at a gap of 2 on 1..5": (
        replace(POINTS, reads=3, per_case=4, n_items=300),
        designs.third_read(2),
    ),
    "third read at a gap of 20 on 0..100": (
        replace(CONTINUOUS, reads=3, n_items=200),
        designs.third_read(20),
    ),
    "second read where judge and first differ, and of 10%": (
        replace(YES_NO, n_items=1500),
        designs.second_read_of_differences(0.1),
    ),
    "that design, order not given": (
        replace(YES_NO, n_items=1500),
        designs.second_read_of_differences(0.1, ordered=False),
    ),
    "second read of differences on 1..5, and of 25%": (
        replace(POINTS, per_case=4),
        designs.second_read_of_differences(0.25),
    ),
    "second read at a gap of 20 on 0..100, and of 20%": (
        CONTINUOUS,
        designs.second_read_of_differences(0.2, 20),
    ),
    "second read of low scores, and of 25%": (POINTS, designs.second_read_of_low_scores(0.25)),
    "low scores and 25%, order not given": (POINTS, designs.second_read_of_low_scores(0.25, ordered=False)),
    "second read of 45% of low scores, and of 30%": (POINTS, designs.second_read_of_low_scores(0.3, 0.45)),
    "45% and 30%, order not given": (POINTS, designs.second_read_of_low_scores(0.3, 0.45, ordered=False)),
    "flags, then differences": (replace(SCREENED, reads=2), designs.flags_and_then_differences),
}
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


def estimates(ratings, world):
    """The judge's agreement and bias; the difference if items were read twice, and else sensitivity and specificity."""
    compared = pair(ratings)
    found = {"judge": compared.judge, "bias": compared.bias}
    if world.reads > 1:
        return compared, found | {"panel": compared.panel, "difference": compared.difference}
    accuracy = ag.diagnostic_accuracy(ratings, "judge")
    return compared, found | {"sensitivity": accuracy.sensitivity, "specificity": accuracy.specificity}


def truth(world):
    large = world.population()
    return {
        name: found.value for name, found in estimates(large.ratings(True, world.reads > 1), world)[1].items()
    }


def coverage(world, design, studies):
    """Return each estimate's coverage where it is given, and the shares of studies that have it and that pass."""
    true, results = truth(world), [estimates(design(world.draw(seed)), world) for seed in range(studies)]
    given = [
        found for _, found in results if not any(np.isnan(estimate.value) for estimate in found.values())
    ]
    covered = {
        name: np.mean([found[name].low <= true[name] <= found[name].high for found in given]) for name in true
    }
    return covered, len(given) / studies, np.mean([compared.passes for compared, _ in results])


def selection(studies, only):
    row("design", "judge", "bias", "panel or sensitivity", "difference or specificity", "estimated", "passes")
    for name in (name for name in SELECTION if only in name):
        covered, given, passes = coverage(*SELECTION[name], studies)
        row(name, *covered.values(), given, passes if SELECTION[name][0].reads > 1 else "")


def pooled(studies, only):
    row("design", "judge", "bias", "panel", "difference", "passes")
    for name in (name for name in POOLED if only in name):
        covered, _, passes = coverage(POOLED[name], designs.complete, studies)
        row(name, *covered.values(), passes)


def pass_rates(world, design, studies):
    """Return the shares that pass on uncorrected agreement alone, that pass, and that are inferior."""
    drawn = [design(world.draw(seed)) for seed in range(studies)]
    verdicts = np.array([pair(ratings).verdict for ratings in drawn])
    naive = [pair(ag.RaterMatrix(unweighted(parts_of(ratings)))) for ratings in drawn]
    alone = [replace(one, sample=replace(one.sample, is_stratified=False)).agreement_verdict for one in naive]
    return (
        np.mean(np.array(alone) == "non-inferior"),
        np.mean(verdicts == "non-inferior"),
        np.mean(verdicts == "inferior"),
    )


def defects(studies, only):
    row("judge or design", "passes on agreement alone", "passes", "inferior")
    for name in (name for name in DEFECTS if only in name):
        row(name, *pass_rates(*DEFECTS[name], studies))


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


def sound(studies, only):
    row("design", "cases x items", "passes on agreement alone", "passes", "inferior")
    for cell in (cell for cell in SOUND if only in cell.name):
        row(cell.name, f"{cell.n_cases} x {cell.items_per_case}", *one_more_physician(cell, studies))


def share_unchanged(world, design, studies):
    codes = ("selection-weights", "adjudication", "ungraded-stratum", "read-order-needed")
    samples = (pair(design(world.draw(seed))).sample for seed in range(studies))
    return np.mean(
        [sample.second_reads is None and not with_code(sample.notes, *codes) for sample in samples]
    )


def random(studies, only):
    row("design", "estimates unchanged")
    for name in (name for name in RANDOM if only in name):
        row(name, share_unchanged(*RANDOM[name], studies))


if __name__ == "__main__":
    parts = {"selection": selection, "pooled": pooled, "defects": defects, "sound": sound, "random": random}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--only", default="")
    parser.add_argument("--part", choices=parts)
    arguments = parser.parse_args()
    for part in [arguments.part] if arguments.part else parts:
        parts[part](arguments.studies, arguments.only)
        print()
