"""Jackknife and bootstrap replicates of a statistic, from its per-case sums."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from agreement.core import Floats, Ints, generator_from
from agreement.inference.sums import Matrix, Statistic, dense

# Numbers in one batch of replicates: small enough to stay in the processor's cache.
_BATCH = 131_072
# Indices drawn at one time. Larger scratch arrays go back to the system when freed, and are dear to get again.
_DRAWS = 32_768
# Past this many numbers in all, the jackknife deletes groups of cases.
_JACKKNIFE_BUDGET = 50_000_000
_FEWEST_GROUPS = 200
# A binomial draw costs about this many index draws.
_BINOMIAL_COST = 12


@dataclass(frozen=True)
class Jackknife:
    """The statistic without each case in turn, and the number of items that each deletion took away."""

    values: Floats
    sizes: Floats
    grouped: bool


def _used_rows(statistic: Statistic) -> Matrix:
    return statistic.sums[np.flatnonzero(statistic.sample.case_sizes)]


def _batches(count: int, width: int, most: int = _BATCH) -> Iterator[slice]:
    step = max(1, most // width)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def _width(statistic: Statistic) -> int:
    return max(int(statistic.sums.shape[1]), statistic.cost)


def jackknife(statistic: Statistic, seed: int) -> Jackknife:
    """Delete each case in turn; or, where that is too much work, each of some random groups of cases."""
    return jackknife_together([statistic], seed)[0]


def jackknife_together(statistics: Sequence[Statistic], seed: int) -> list[Jackknife]:
    """Make the same deletions from statistics that number their cases alike."""
    sizes = np.max([statistic.sample.case_sizes for statistic in statistics], axis=0)
    used = np.flatnonzero(sizes)
    n_groups = max(_FEWEST_GROUPS, _JACKKNIFE_BUDGET // max(map(_width, statistics)))
    if len(used) <= n_groups:
        return [
            Jackknife(_without_each(statistic, statistic.sums[used]), sizes[used], False)
            for statistic in statistics
        ]
    group = generator_from(seed).permutation(len(used)) % n_groups
    merge = sparse.csr_array((np.ones(len(used)), (group, used)), shape=(n_groups, len(sizes)))
    return [
        Jackknife(_without_each(statistic, merge @ statistic.sums), merge @ sizes, True)
        for statistic in statistics
    ]


def _without_each(statistic: Statistic, rows: Matrix) -> Floats:
    # Slicing a sparse matrix is slow, so it is done for several costly replicates at a time.
    rests = (statistic.total - dense(rows[batch]) for batch in _batches(*rows.shape))
    return np.concatenate(
        [statistic.at(rest[batch]) for rest in rests for batch in _batches(len(rest), _width(statistic))]
    )


def bootstrap(statistic: Statistic, n_resamples: int, seed: int) -> Floats:
    """Resample cases with replacement."""
    generator = generator_from(seed)
    sums = _used_rows(statistic)
    n_cases = sums.shape[0]
    first, frequency = _patterns(sums)
    by_pattern = len(first) * _BINOMIAL_COST < n_cases
    sums = sums[first] if by_pattern else sums

    def counts(size: int) -> Floats:
        if by_pattern:
            return generator.multinomial(n_cases, frequency / n_cases, size).astype(float)
        return _times_drawn(generator, size, n_cases)

    values = []
    for batch in _batches(n_resamples, _width(statistic)):
        draws = _batches(batch.stop - batch.start, sums.shape[0])
        values.append(statistic.at(np.vstack([counts(draw.stop - draw.start) @ sums for draw in draws])))
    return np.concatenate(values)


def _times_drawn(generator: np.random.Generator, n_resamples: int, n_cases: int) -> Floats:
    """Count how often each resample draws each case."""
    counts = np.empty((n_resamples, n_cases))
    for rows in _batches(n_resamples, n_cases, _DRAWS):
        drawn = generator.integers(n_cases, size=counts[rows].shape)
        drawn += np.arange(0, drawn.size, n_cases)[:, None]
        counts[rows] = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    return counts


def _patterns(sums: Matrix) -> tuple[Ints, Ints]:
    """Find cases with equal sums, by two random projections. Such cases are interchangeable in a resample."""
    projected = sums @ np.random.default_rng(0).normal(size=(sums.shape[1], 2))
    projected = np.round(projected / (np.abs(projected).max() or 1), 13)
    _, first, frequency = np.unique(projected @ np.array([1, 1j]), return_index=True, return_counts=True)
    return first, frequency


def empirical_influence(statistic: Statistic) -> Floats:
    """Return each used case's first-order effect on the statistic, by central differences."""
    sums = _used_rows(statistic)
    total, step = statistic.total, 1e-6 * sums.shape[0]
    effects = []
    for batch in _batches(sums.shape[0], _width(statistic)):
        nudge = step * (dense(sums[batch]) - total / sums.shape[0])
        effects.append((statistic.at(total + nudge) - statistic.at(total - nudge)) / (2 * step))
    return np.concatenate(effects)
