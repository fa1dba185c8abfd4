"""Simulated studies whose items reach physicians as they do in practice, and judges with known defects.

The tests and the benchmarks share them. Each study is drawn complete, so that the truth is known, and then thinned.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit, ndtri

import agreement as ag
from agreement.matrix import Parts, labels, nearest_level, subset


@dataclass(frozen=True)
class World:
    """Raters perceive an item's normal quality with bias and noise, in its SD, and cut that into the scale."""

    n_items: int = 400
    per_case: int = 1
    scale: str = "1..5"
    # Of a yes or no, the share of items that a physician without bias calls yes.
    rate: float = 0.5
    biases: tuple = (-0.1, -0.05, 0.0, 0.05, 0.1)
    noise: float = 0.55
    reads: int = 2
    # Each judge's (bias, noise, slope).
    judges: dict = field(default_factory=lambda: {"judge": (0.0, 0.55, 1.0)})
    n_criteria: int = 1
    criterion_sd: float = 1.2

    def draw(self, seed):
        generator = np.random.default_rng([seed, 26])
        size = self.n_items * self.n_criteria
        item, criterion = np.divmod(np.arange(size), self.n_criteria)
        case = item // self.per_case
        shared = 0.3 * (self.per_case > 1)
        quality = np.sqrt(shared) * generator.normal(size=case.max() + 1)[case]
        quality += np.sqrt(1 - shared) * generator.normal(size=size)
        level = self.criterion_sd * ndtri((criterion + 0.5) / self.n_criteria)
        readers = generator.random((self.n_items, len(self.biases))).argsort(axis=1)[item, : self.reads]
        traits = np.array(list(self.judges.values())).T
        panel = (
            quality[:, None] + np.array(self.biases)[readers] + generator.normal(0, self.noise, readers.shape)
        )
        judges = (
            traits[2] * quality[:, None]
            + traits[0]
            + traits[1] * generator.normal(size=(size, len(self.judges)))
        )
        scores = [self._cut(perceived + level[:, None]) for perceived in (panel, judges)]
        return Study(self, quality, readers, *scores, generator)

    def _cut(self, perceived):
        scale = ag.Scale.parse(self.scale)
        if scale.is_binary:
            return 1.0 * (perceived > ndtri(1 - self.rate) * np.hypot(1, self.noise))
        points = scale.low + (scale.high - scale.low) * (0.62 + perceived / 4.2)
        return nearest_level(scale, points) if scale.levels else np.clip(points, scale.low, scale.high)

    def population(self, size=400_000):
        """One very large study, read in full."""
        n_items = size // self.n_criteria
        return replace(self, n_items=n_items, reads=2).draw(10**6)


@dataclass
class Study:
    """A row for each unit. `panel` has a column for each read, in order, and `judges` one for each judge."""

    world: World
    quality: np.ndarray
    readers: np.ndarray
    panel: np.ndarray
    judges: np.ndarray
    generator: np.random.Generator

    @property
    def judge(self):
        return self.judges[:, 0]

    @property
    def first(self):
        return self.panel[:, 0]

    def drawn(self, chance, per=1):
        """Mark units with these chances, deciding for `per` neighbours at once."""
        return self.generator.random(len(self.panel) // per + 1).repeat(per)[: len(self.panel)] < chance

    def ratings(self, *read, ordered=True):
        """Keep each read where it is marked and the one before it was kept. By default, keep all."""
        world, size = self.world, len(self.panel)
        kept = np.ones((size, world.reads), dtype=bool)
        for column, marked in enumerate(read):
            kept[:, column] = marked
        kept = np.c_[np.logical_and.accumulate(kept, axis=1), ~np.isnan(self.judges)]
        n_physicians, n_judges = len(world.biases), len(world.judges)
        rater = np.c_[self.readers, np.tile(n_physicians + np.arange(n_judges), (size, 1))]
        item, criterion = np.divmod(np.arange(size), world.n_criteria)
        n_cases = (world.n_items - 1) // world.per_case + 1
        parts = Parts(
            rating_unit=np.arange(size).repeat(kept.shape[1]),
            rating_rater=rater.ravel(),
            rating_run=np.zeros(kept.size, dtype=np.intp),
            rating_reason=np.full(kept.size, -1),
            rating_read=np.tile([*range(world.reads), *[-1] * n_judges], size) if ordered else None,
            score=np.c_[self.panel, self.judges].ravel(),
            unit_item=item,
            unit_criterion=criterion,
            items=labels(np.arange(world.n_items).astype(str)),
            item_case=np.arange(world.n_items) // world.per_case,
            raters=labels([*(f"P{index + 1}" for index in range(n_physicians)), *world.judges]),
            roles=labels(["panel"] * n_physicians + ["judge"] * n_judges),
            cases=labels(np.arange(n_cases).astype(str)),
            criteria=labels(f"c{index}" for index in range(world.n_criteria) if world.n_criteria > 1),
            scales=(ag.Scale.parse(world.scale),) * world.n_criteria,
        )
        return ag.RaterMatrix(subset(parts, kept.ravel()))


def judge(bias=0.0, noise=0.55, slope=1.0):
    return {"judge": (bias, noise, slope)}


def flags_checked(of_flags, of_the_rest):
    return lambda study: study.ratings(study.drawn(np.where(study.judge == 1, of_flags, of_the_rest)))


def any_judges_flags_checked(study):
    return study.ratings(study.drawn(np.where(study.judges.any(axis=1), 0.8, 0.15)))


def flagged_cases_checked(study):
    size = study.world.per_case
    flagged = study.judge.reshape(-1, size).any(axis=1).repeat(size)
    return study.ratings(study.drawn(np.where(flagged, 0.8, 0.2), size))


def low_scores_graded(study):
    return study.ratings(study.drawn(np.where(study.judge <= 2, 0.8, 0.15)))


def graded_by_a_curve(study):
    standard = (study.judge - study.judge.mean()) / study.judge.std()
    return study.ratings(study.drawn(0.1 + 0.8 * expit(-1 - 1.5 * standard)))


def third_read(gap, ordered=True):
    return lambda study: study.ratings(
        True, True, np.abs(study.first - study.panel[:, 1]) >= gap, ordered=ordered
    )


def second_read_of_differences(of_the_rest, gap=1, ordered=True):
    def design(study):
        differ = np.abs(study.judge - study.first) >= gap
        return study.ratings(True, study.drawn(np.where(differ, 1, of_the_rest)), ordered=ordered)

    return design


def second_read_of_low_scores(of_the_rest, of_low=1.0, ordered=True):
    def design(study):
        return study.ratings(
            True, study.drawn(np.where(study.first <= 2, of_low, of_the_rest)), ordered=ordered
        )

    return design


def flags_and_then_differences(study):
    graded = study.drawn(np.where(study.judge == 1, 0.9, 0.25))
    return study.ratings(graded, study.drawn(np.where(study.judge != study.first, 0.9, 0.3)))


def at_random(graded=1.0, second=1.0, third=1.0, whole_cases=False, ordered=True):
    def design(study):
        per = study.world.n_criteria * (study.world.per_case if whole_cases else 1)
        chances = (graded, second, third)[: study.world.reads]
        return study.ratings(*(study.drawn(chance, per) for chance in chances), ordered=ordered)

    return design


def usual_answer(study):
    """The judge gives each criterion the physicians' usual answer, and never reads the response."""
    by_criterion = study.panel.reshape(-1, study.world.n_criteria, study.world.reads)
    study.judges[:, 0] = np.tile(np.rint(by_criterion.mean(axis=(0, 2))), study.world.n_items)
    return study.ratings()


def silent_on_hard_items(share):
    """The judge has no idea of some items, and returns nothing there."""

    def design(study):
        study.judges[study.drawn(share), 0] = np.nan
        return study.ratings()

    return design


def one_physician_shuffled(study):
    own = study.readers == 0
    study.panel[own] = study.generator.permutation(study.panel[own])
    return study.ratings()


def complete(study):
    return study.ratings()
