"""Who grades which item."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np

from agreement.core import RatingsError, counted


def assign(
    n_items: int, graders: Sequence[str], twice: float, generator: np.random.Generator
) -> list[list[str]]:
    """Give each item one grader, or two for the share `twice`. Loads differ by one at most, as do pairs'.

    Neighbours in the list are spread over the graders, so items that come stratum by stratum are shared alike
    in each. Every item has the same chance of a second grader, so that the weights serve for pairs too.
    """
    if not 0 <= twice <= 1:
        raise RatingsError(f"--twice {twice:g} is no share", "Give one from 0 to 1, such as 0.3.")
    if twice and len(graders) < 2:
        raise RatingsError("one grader cannot grade an item twice", "Name another, or leave out --twice.")
    n_twice = round(twice * n_items)
    if twice and n_twice < len(graders) - 1:
        raise RatingsError(
            f"{counted(n_twice, 'item')} graded twice cannot connect {len(graders)} graders",
            f"That takes {len(graders) - 1}: raise --twice or --n, or name fewer graders.",
        )
    if n_items + n_twice < len(graders):
        raise RatingsError(f"there are more graders than the {counted(n_items, 'item')}", "Name fewer.")
    steps = (np.arange(n_items + 1) * n_twice + generator.integers(n_items)) // n_items
    is_twice = np.diff(steps) > 0

    load = np.zeros(len(graders), dtype=int)
    chosen: dict[int, list[int]] = {}
    for item, pair in zip(np.flatnonzero(is_twice).tolist(), cycle(_every_pair(len(graders))), strict=False):
        chosen[item] = pair
        load[pair] += 1
    for item in np.flatnonzero(~is_twice).tolist():
        chosen[item] = [int(load.argmin())]
        load[chosen[item]] += 1
    names = [graders[index] for index in generator.permutation(len(graders))]
    return [sorted(names[grader] for grader in chosen[item]) for item in range(n_items)]


def assign_several(
    n_items: int, graders: Sequence[str], reads: int, generator: np.random.Generator
) -> list[list[str]]:
    """Give each item `reads` graders: the least loaded, and among those the ones who have met least."""
    names = [graders[index] for index in generator.permutation(len(graders))]
    met = np.zeros((len(names), len(names)), dtype=int)  # the diagonal is each one's load
    assigned = []
    for _ in range(n_items):
        chosen: list[int] = []
        for _ in range(reads):
            order = np.lexsort((met[chosen].sum(axis=0), met.diagonal())).tolist()
            chosen.append(next(grader for grader in order if grader not in chosen))
        met[np.ix_(chosen, chosen)] += 1
        assigned.append(sorted(names[grader] for grader in chosen))
    return assigned


def _every_pair(count: int) -> Iterator[list[int]]:
    """List each pair once, so that loads stay within one of each other and the first `count` - 1 connect all.

    One grader stands still while the rest turn on a ring: a round robin for an even count, and Walecki's cycles
    for an odd one (Alspach 2008).
    """
    ring = count - 1
    if count % 2 == 0:
        for turn in range(ring):
            yield [ring, turn]
            yield from ([(turn + step) % ring, (turn - step) % ring] for step in range(1, count // 2))
        return
    for turn in range(ring // 2):
        zigzag = [(turn + (step + 1) // 2 * (-1) ** (step + 1)) % ring for step in range(ring)]
        twice_round = [ring, *zigzag] * 2
        yield from (twice_round[start : start + 2] for start in range(0, 2 * count, 2))
