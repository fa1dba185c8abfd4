"""Grading in rounds: error rates, coverage and physician scores, against two physicians at random in one round.

python -m benchmarks.rounds [--studies N] [ordinary | crowded | rare | real]

Each design has the size that the planner gives for 80% power. `real` needs AGREEMENT_REFERENCE_DATA.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

import agreement as ag
from agreement.comparison import JudgeAndPanel, Question
from agreement.comparison.more_items import futility
from agreement.inference import Options
from agreement.matrix import STRATUM, parts_of, subset, with_looks
from agreement.planning.designs import side_by_side
from agreement.planning.pilot import pilot_world
from agreement.planning.power import Simulator
from agreement.planning.rates import sampling_rates
from agreement.planning.simulated_raters import World as Raters
from agreement.planning.strata import allocation, item_strata
from support.designs import World

MARGIN, ROUNDS, PER_CASE = 0.1, 4, 4
RATER = ag.SimulatedRater(noise=0.55)
# The scale, the shift of all scores, and the items that the judge scored.
SCORES = {"ordinary": ("1..5", 0.0, 2000), "crowded": ("1..5", 2.65, 3000), "rare": ("0..1", -2.02, 10_000)}


def graded(parts, chosen, reads, generator, stratum=None):
    """Keep the judge's scores, and `reads` physicians' of the chosen items, with the weights that a key gives."""
    is_judge = (parts.roles == "judge")[parts.rating_rater]
    is_chosen = np.isin(np.arange(len(parts.items)), chosen)
    panel = np.flatnonzero(~is_judge).reshape(len(parts.items), -1)[chosen]
    kept = is_judge & (stratum is not None or is_chosen[parts.rating_unit])
    kept[generator.permuted(panel, axis=1)[:, :reads]] = True
    if stratum is None:
        return subset(parts, kept)
    weight = (np.bincount(stratum) / np.bincount(stratum, is_chosen))[stratum]
    attributes = {STRATUM: stratum.astype(float), "weight": np.where(is_chosen, weight, np.nan)}
    return subset(replace(parts, attributes=attributes, weight="weight"), kept)


def analysed(parts):
    return JudgeAndPanel.of(parts, "judge", None, Question(margin=MARGIN), Options())


def in_one_round(parts, n_items, generator):
    yield (
        analysed(graded(parts, generator.permutation(len(parts.items))[:n_items], 2, generator)),
        2 * n_items,
    )


def in_rounds(parts, looks, rates, generator):
    scores, stratum, sizes = np.unique(
        parts.score[(parts.roles == "judge")[parts.rating_rater]], return_inverse=True, return_counts=True
    )
    shares = sizes * [rates.get(f"{score:g}", 1.0) for score in scores]
    queues = [generator.permutation(np.flatnonzero(stratum == index)) for index in range(len(sizes))]
    for total in looks:
        counts = allocation(sizes, shares, total)
        chosen = np.concatenate([queue[:count] for queue, count in zip(queues, counts, strict=True)])
        yield analysed(with_looks(graded(parts, chosen, 3, generator, stratum), looks)), 3 * total


def study(looks, truth):
    """Follow a study to its verdict or to futility. Near the margin, also see whether going on would pass it."""
    found, on_agreement = None, False
    for pair, scores in looks:
        on_agreement |= pair.agreement_verdict == "non-inferior"
        is_decided, gap = pair.verdict != "inconclusive", pair.difference
        is_futile = not is_decided and futility(pair) is not None
        if not found and (is_decided or is_futile or not pair.look or pair.look.is_final):
            found = {
                "passed": pair.passes,
                "inferior": pair.verdict == "inferior",
                "futile": is_futile,
                "covered": gap.low <= truth <= gap.high,
                "mean error": gap.value - truth,
                "scores": scores,
            }
        if is_decided or (found and abs(truth + MARGIN) > 0.02):
            break
    return found | {"passed, going on": pair.passes, "on agreement alone": on_agreement}


def compare(name, populations, world, studies):
    """`populations` holds each judge's function of a seed, true difference and rates. The first is the sound one."""
    planned = side_by_side(Simulator(world, MARGIN, Options(), 1000, 0), 0.8, ROUNDS)
    (n_items,), looks = planned["looks"].iloc[[0, -1]]
    print(f"\n{name}\n{planned.to_string(index=False)}")

    def measure(population, truth, design, *settings):
        found = (
            study(design(population(seed), *settings, np.random.default_rng([seed, 1])), truth)
            for seed in range(studies)
        )
        return {"truth": truth, **pd.DataFrame(found).mean()}

    population, truth, _ = next(iter(populations.values()))
    rows = {"one round": measure(population, truth, in_one_round, n_items)}
    rows |= {
        label: measure(population, truth, in_rounds, looks, rates)
        for label, (population, truth, rates) in populations.items()
    }
    table = pd.DataFrame(rows).T
    # Scale one round to the power that the rounds reached.
    once, in_turn = (ndtri(0.975) + ndtri(table["passed"].iloc[:2])).to_numpy()
    baseline = 2 * n_items * (in_turn / once) ** 2
    print(table.assign(**{"times fewer": baseline / table["scores"]}).round(3).to_string())
    print(f"At equal power one round takes {baseline:.0f} scores.", flush=True)


def rates_of(parts):
    return sampling_rates(parts, "judge", item_strata(parts, "judge"))


def simulated(name, studies):
    scale, ceiling, n_items = SCORES[name]
    world = Raters(ag.Scale.parse(scale), ceiling=ceiling, physician=RATER, judge=RATER)
    panel = world.agreement()[0]
    worlds = {"sound": world, "at the margin": world.with_agreement("judge", panel - MARGIN)}
    worlds["0.25 short"] = world.with_agreement("judge", panel - 0.25)
    populations = {}
    for label, own in worlds.items():

        def population(seed, own=own):
            return own.sample((n_items // PER_CASE, PER_CASE, 3), np.random.default_rng([seed, 0])).parts

        populations[label] = population, own.difference(), rates_of(population(10**6))
    compare(name, populations, world, studies)


def real(studies):
    """Three experts and an LLM on the empathy data (Kumar et al.), with conversations drawn with replacement."""
    table = pd.read_csv(Path(os.environ["AGREEMENT_REFERENCE_DATA"], "empathy", "ratings.csv"))
    table = table[table["framework"] == "epitome"]
    populations, world = {}, None
    for judge in ("gemini", "claude", "gpt"):
        wide = table.pivot(index=["item", "dimension"], columns="rater", values="score")
        scores = wide[["expert1", "expert2", "expert3", judge]].to_numpy().reshape(50, -1, 4)

        def population(seed, scores=scores):
            return as_parts(scores[np.random.default_rng([seed, 0]).integers(len(scores), size=500)])

        truth = analysed(as_parts(scores)).difference.value
        populations[judge] = population, truth, rates_of(as_parts(scores))
        world = world or pilot_world(ag.RaterMatrix(as_parts(scores)), "judge")[0]
    compare("real", populations, world, studies)


def as_parts(scores):
    """Make a matrix of scores by case, item and rater. The last rater is the judge."""
    n_cases, per_case, _ = scores.shape
    shape = World(
        n_items=n_cases * per_case, per_case=per_case, scale="0..2", biases=(0, 0, 0), reads=3
    ).draw(0)
    rows = scores.reshape(-1, 4)
    readers = np.tile(np.arange(3), (len(rows), 1))
    return parts_of(
        replace(shape, readers=readers, panel=rows[:, :3], judges=rows[:, 3:]).ratings(ordered=False)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=[*SCORES, "real"])
    parser.add_argument("--studies", type=int, default=1000)
    given = parser.parse_args()
    for name in given.names:
        real(given.studies) if name == "real" else simulated(name, given.studies)
