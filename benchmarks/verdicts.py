"""Coverage and verdicts where grading was selective or the judge is defective. All ratings are simulated.

python -m benchmarks.verdicts [--studies 500] [--part selection|pooled|defects|sound|random] [--only TEXT]
"""

import argparse
from dataclasses import replace

import numpy as np

import agreement as ag
from agreement.inference import unweighted
from agreement.matrix import parts_of
from benchmarks.coverage import row
from support import designs
from support.verdicts import (
    CONTINUOUS,
    DEFECTS,
    POINTS,
    POOLED,
    RANDOM,
    SCREENED,
    SOUND,
    THREE_JUDGES,
    YES_NO,
    one_more_physician,
    pair,
    share_unchanged,
)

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


def sound(studies, only):
    row("design", "cases x items", "passes on agreement alone", "passes", "inferior")
    for cell in (cell for cell in SOUND if only in cell.name):
        row(cell.name, f"{cell.n_cases} x {cell.items_per_case}", *one_more_physician(cell, studies))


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
