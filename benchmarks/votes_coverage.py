"""Coverage of the intervals of `preference_scores`, with votes that are correlated within a case.

Run ``python -m benchmarks.votes_coverage [STUDIES [FIRST [LAST]]]``. It fails if the strengths, the position
bias or the length bias cover under 93% or over 98% of the time. FIRST and LAST choose rows, counted from 0.
"""

import sys
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, ndtr

import agreement as ag
from agreement.inference import JointJackknife, Options
from agreement.matrix import parts_of, standard_raters
from agreement.protocols.votes.ballot import Ballot
from agreement.protocols.votes.leaderboard import Side
from agreement.protocols.votes.scores import votes_of

TARGET = (0.93, 0.98)
BATCH = 100
PAIR, LENGTHS = ("model_a", "model_b"), ["words_a", "words_b"]


@dataclass(frozen=True)
class Design:
    """Each vote has exactly its Bradley-Terry chance, so the planted values are the truth.

    A Gaussian copula ties a case's votes together. `shared` of a vote's variance comes from its case: three fifths of
    that from the quality of the two responses, and a fifth each from the case's own taste for position and for length.
    """

    cases: int = 20
    strengths: tuple[float, ...] = (0.6, 0.2, -0.2, -0.6)
    position: float = 0.4
    length: float = 0.3
    shared: float = 0.5
    ties: float = 0.3
    votes: int = 2
    # Each case's number of pairs, drawn from these. By default every pair.
    pairs: tuple[int, ...] = ()
    against_first: bool = False
    both_orders: bool = False
    # How often the system that is listed first is shown first.
    usual_order: float = 0.5
    # The first system's responses are longer by this many doublings.
    verbose: float = 0.0

    def table(self, rng):
        size = len(self.strengths)
        every = np.array([one for one in combinations(range(size), 2) if not (self.against_first and one[0])])
        counts = rng.choice(self.pairs or [len(every)], self.cases)
        pairs = np.concatenate([rng.permutation(every)[:count] for count in counts]).repeat(
            self.votes, axis=0
        )
        case, number = np.repeat(range(self.cases), counts * self.votes), np.arange(len(pairs)) % self.votes
        swapped = number % 2 if self.both_orders else rng.random(len(pairs)) > self.usual_order
        a, b = np.where(swapped[:, None], pairs[:, ::-1], pairs).T
        words = 2 ** (rng.normal(8, 0.7, (self.cases, size)) + self.verbose * (np.arange(size) == 0))
        doublings, strength = np.log2(words[case, a] / words[case, b]), np.array(self.strengths)
        chance = expit(strength[a] - strength[b] + self.position + self.length * doublings)
        quality, taste = rng.normal(size=(self.cases, size)), rng.normal(size=(2, self.cases))[:, case]
        common = 0.3**0.5 * (quality[case, a] - quality[case, b])
        common += 0.2**0.5 * (taste[0] + taste[1] * np.sign(doublings))
        draw = ndtr(self.shared**0.5 * common + (1 - self.shared) ** 0.5 * rng.normal(size=len(a)))
        is_tie = np.abs(draw - chance) < self.ties * 2 * chance * (1 - chance)
        return pd.DataFrame(
            {
                "item": case,
                "model_a": np.char.add("s", a.astype(str)),
                "model_b": np.char.add("s", b.astype(str)),
                "words_a": words[case, a],
                "words_b": words[case, b],
                "rater": "one" if self.both_orders else np.char.add("dr", number.astype(str)),
                "score": np.where(is_tie, "tie", np.where(draw < chance, "a", "b")),
            }
        )


def spaced(size, top):
    return tuple(np.linspace(top, -top, size))


DESIGNS = {
    "4 systems, every pair, 2 votes": Design(),
    "2 systems, 3 votes": Design(strengths=(0.3, -0.3), votes=3),
    "3 tied systems, 80% shared": Design(strengths=(0, 0, 0), shared=0.8, length=0),
    "4 systems, no ties": Design(ties=0, length=0),
    "4 systems, half ties": Design(ties=0.6),
    "8 systems, 6 of 28 pairs a case": Design(strengths=spaced(8, 0.8), pairs=(6,), length=0),
    "5 systems, 1 to 10 pairs a case": Design(strengths=spaced(5, 0.8), pairs=(1, 1, 2, 3, 10)),
    "a judge in both orders, position 1.5": Design(both_orders=True, position=1.5, length=0),
    "one system far ahead": Design(strengths=(1.8, -0.3, -0.6, -0.9), length=0),
    "100 cases, 1 or 2 pairs, 1 vote": Design(cases=100, pairs=(1, 2), votes=1, length=0),
    "4 systems, each against the first": Design(against_first=True, length=0),
    "one order 85% of the time": Design(usual_order=0.85, length=0),
    "the best system writes twice as much": Design(verbose=1, length=0.6),
    "2 systems, 2 votes, 80% shared": Design(strengths=(0.5, -0.5), shared=0.8, length=0),
}


def intervals(design, studies, rng):
    """Yield the bounds of each study's strengths, position term and any length term. NaN where there is none.

    This takes the steps of `preference_scores` without its tables, and checks the first study of a batch against it.
    With a length bias, the strengths are those at equal length.
    """
    options = Options()
    for start in range(0, studies, BATCH):
        tables = [design.table(rng).assign(study=index) for index in range(min(BATCH, studies - start))]
        table = pd.concat(tables, ignore_index=True)
        table["item"] += design.cases * table["study"]
        ratings = ag.rater_matrix(table.drop(columns=[] if design.length else LENGTHS), pair=PAIR)
        parts = parts_of(ratings)
        for index in range(len(tables)):
            sample = votes_of(parts, standard_raters(parts), parts.attributes["study"] == index, options)
            side = Side(Ballot.of(sample, parts.pair), sample.unit_case)
            model = side.with_length if design.length else side.main
            size = len(design.strengths) + 1 + bool(design.length)
            if not model or len(side.ballot.pools) > 1 or len(model.coefficients) < size:
                yield np.full((2, size), np.nan)
                continue
            jackknife = JointJackknife([model.vector()], sample, options.seed)
            bounds = np.array(jackknife.contrasts(sparse.eye_array(size, format="csr")).bounds(0.95))
            if not index:
                found = ag.preference_scores(ratings.select(study=0))
                lows = found.strengths.sort_index()["at_equal_length_low" if design.length else "low"]
                public = [*lows, found.position_bias.low, found.length_bias.low][:size]
                np.testing.assert_allclose(bounds[0], public, atol=1e-7)
            yield bounds


def main(studies=1000, first=0, last=None):
    print(f"{studies:,} simulated studies a row, of 20 cases unless it says otherwise.\n")
    print(
        "| Design | Strengths | The worst system's | Position | Length | No interval |\n" + "|---" * 6 + "|"
    )
    missed = []
    for seed, (name, design) in list(enumerate(DESIGNS.items()))[first:last]:
        low, high = np.stack(list(intervals(design, studies, np.random.default_rng(seed))), axis=1)
        size = len(design.strengths)
        truth = np.r_[design.strengths - np.mean(design.strengths), design.position, design.length][
            : low.shape[1]
        ]
        shares = ((low <= truth) & (truth <= high)).sum(axis=0) / (~np.isnan(low)).sum(axis=0)
        cells = [f"{one:.1%}" for one in [shares[:size].mean(), shares[:size].min(), *shares[size:]]]
        lacking = np.isnan(low).any(axis=1).mean()
        print(f"| {name} | {' | '.join([*cells, ''][:4])} | {lacking:.1%} |", flush=True)
        if not all(TARGET[0] <= round(one, 3) <= TARGET[1] for one in [shares[:size].mean(), *shares[size:]]):
            missed.append(name)
    print(f"\nMissed: {'; '.join(missed)}." if missed else "\nEvery row meets its target.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
