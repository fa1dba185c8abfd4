"""Simulated comparisons of systems whose responses go to different physicians."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

import agreement as ag
from agreement.core import with_code
from agreement.matrix.parts import NO_REASON, Parts, labels

CUTS = {"0..5": np.linspace(-2, 1.2, 5), "0..1": np.array([0.0]), "rare": np.array([1.4]), "continuous": None}


@dataclass(frozen=True)
class Assigned:
    """Each physician belongs to one system, and a share `own` of its graded responses goes to its own physicians.

    Quality has an SD of 1. The physicians' effects run evenly over a range of `spread`, and A has the highest.
    """

    own: float = 0.8
    spread: float = 0.8
    physicians: int = 2
    systems: int = 2
    cases: int = 300
    repeats: int = 1
    graded: float = 0.4
    twice: float = 0.0
    scale: str = "0..5"
    case_share: float = 0.3
    lead: float = 0.0
    has_judge: bool = True
    # Whether one physician grades all of a system's responses to a case.
    by_case: bool = False
    # The share of cases in which one physician grades every system.
    alike: float = 0.0
    # Authors, nested in systems and crossed with cases: one for each repeat.
    cluster_sd: float = 0.0
    noise: float = 0.5
    # For each system, -1 if what the judge scores low is graded six times as often, and 1 if what it scores high.
    enriched: tuple[int, ...] = ()

    def effects(self):
        return np.linspace(self.spread / 2, -self.spread / 2, self.physicians)

    def truth(self):
        """Return the panel's mean for each system."""
        centre = np.add.outer(self.lead * (np.arange(self.systems) == 0), self.effects())
        if (cuts := CUTS[self.scale]) is None:
            return centre.mean(axis=1)
        spread = np.sqrt(1 + self.noise**2 + self.cluster_sd**2)
        return ndtr((centre[..., None] - cuts) / spread).sum(axis=-1).mean(axis=-1)

    def ratings(self, seed=0):
        rng = np.random.default_rng(seed)
        system, case, repeat = np.indices((self.systems, self.cases, self.repeats)).reshape(3, -1)
        size, author = len(case), system * self.repeats + repeat
        quality = rng.normal(0, self.case_share**0.5, self.cases)[case] + self.lead * (system == 0)
        quality += rng.normal(0, (1 - self.case_share) ** 0.5, size)
        quality += rng.normal(0, self.cluster_sd, author.max() + 1)[author]

        team = np.where(
            rng.random(size) < self.own,
            system,
            (system + rng.integers(1, self.systems, size=size)) % self.systems,
        )
        each = self.physicians // self.systems
        first = team * each + rng.integers(each, size=size)
        first = first[np.arange(size) - repeat] if self.by_case else first
        alike = (rng.random(self.cases) < self.alike)[case]
        first = np.where(alike, rng.integers(self.physicians, size=self.cases)[case], first)
        second = (first + rng.integers(1, self.physicians, size=size)) % self.physicians
        once = np.flatnonzero(rng.random(size) < self.graded)
        again = once[rng.random(len(once)) < self.twice]
        judged = np.arange(size * self.has_judge)

        unit = np.r_[once, again, judged]
        rater = np.r_[first[once], second[again], np.full(len(judged), self.physicians)]
        score = quality[unit] + np.r_[self.effects(), 0.3][rater] + rng.normal(0, self.noise, len(unit))
        cuts = CUTS[self.scale]
        if self.enriched:
            is_wanted = (score[-size:] - 0.4) * np.take(self.enriched, system) > 0
            kept = (is_wanted | (rng.random(size) < 1 / 6))[unit] | (rater == self.physicians)
            unit, rater, score = unit[kept], rater[kept], score[kept]
        return ag.RaterMatrix(
            Parts(
                rating_unit=unit,
                rating_rater=rater,
                rating_run=np.zeros(len(unit), dtype=int),
                rating_reason=np.full(len(unit), NO_REASON),
                score=score if cuts is None else np.searchsorted(cuts, score).astype(float),
                unit_item=np.arange(size),
                unit_criterion=np.zeros(size, dtype=int),
                attributes={"system": labels("ABCDEF")[system], "author": author.astype(float)},
                cluster="author" if self.cluster_sd else None,
                items=labels(np.arange(size).astype(str)),
                item_case=case,
                cases=labels(np.arange(self.cases).astype(str)),
                raters=labels([*(f"dr{index}" for index in range(self.physicians)), "judge"]),
                roles=labels([*["panel"] * self.physicians, "judge"]),
                scales=(
                    ag.Scale.interval(-20, 20) if cuts is None else ag.Scale.ordinal(range(len(cuts) + 1)),
                ),
            )
        )

    def scores(self, seed=0):
        return ag.system_scores(self.ratings(seed), by="system", judge="judge" if self.has_judge else None)


def rates(design: Assigned, studies: int, first_seed: int = 0) -> dict[str, float]:
    """A study is moved if it was adjusted, or got estimated weights. Coverage is of the intervals that were given."""
    truth, rows = design.truth(), []
    true_gap = truth[0] - truth[1]

    def covers(row, prefix, value):
        low, high = row[f"{prefix}low"], row[f"{prefix}high"]
        return np.nan if np.isnan(low) else low <= value <= high

    for seed in range(first_seed, first_seed + studies):
        scores = design.scores(seed)
        gap, adjusted = scores.differences.iloc[0], "unadjusted" in scores
        rows.append(
            {
                "Adjusted": adjusted,
                "Moved": adjusted or bool(with_code(scores.notes, "selection-weights", "first-reads")),
                "No difference given": np.isnan(gap["value"]),
                "A covered": np.nan if np.isnan(gap["value"]) else covers(scores.iloc[0], "", truth[0]),
                "A − B covered": covers(gap, "", true_gap),
                "Unadjusted covered": covers(gap, "unadjusted_" if adjusted else "", true_gap),
                "error": (gap["value"] - true_gap) ** 2,
                "unadjusted error": (gap["unadjusted" if adjusted else "value"] - true_gap) ** 2,
            }
        )
    found = pd.DataFrame(rows, dtype=float).mean().to_dict()
    ratio = (found.pop("error") / found.pop("unadjusted error")) ** 0.5
    return found | {"RMSE over unadjusted": ratio}
