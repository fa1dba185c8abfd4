"""The variances of cases, clusters, items and raters together, as statistics that the engine can resample."""

import itertools
import math
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
from scipy import sparse

from agreement.coefficients.kernels.mixed_model import Fit, MixedModel
from agreement.core import Bools, Floats, Ints, sum_by
from agreement.inference import Sample, Statistic

Variances = Mapping[str, float]
# A replicate starts from the whole sample's fit. Where it is this near in deviance, one step is enough.
_TOLERANCE, _REPLICATE_TOLERANCE = 1e-9, 0.1
# As the cost of a replicate, this makes the engine delete as few groups of cases as it may.
_A_REFIT = 10**9


class Facets:
    """The model ``score = mean + case + cluster + item + rater + rater-by-case + residual`` of one sample.

    An effect that the design cannot tell from the others is left out. Each resample is a refit, made once.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._keys, first, cell = np.unique(self._key(sample), return_index=True, return_inverse=True)
        self._variance = float(sample.value.var())
        score = (sample.value - sample.value.mean()) / math.sqrt(self._variance)
        mean = sum_by(cell, sample.weight * score)
        self._run_variance = sum_by(cell, sample.weight * (score - mean[cell]) ** 2)

        unit, rater, case = sample.unit[first], sample.rater[first], sample.case[first]
        # Of two effects that cannot be told apart, the earlier one is kept.
        levels = {"item": unit, "rater": rater, "case": case}
        if sample.unit_cluster is not None:
            levels["cluster"] = sample.unit_cluster[unit]
        levels["rater-by-case"] = case.astype(np.int64) * len(sample.raters) + rater
        levels = {name: _renumbered(codes) for name, codes in levels.items()}
        identified = _Patterns(list(levels.values())).identified(np.ones(len(unit), dtype=bool))
        self.levels = dict(itertools.compress(levels.items(), identified))
        self._score = mean
        self._fits: dict[bytes, Floats] = {}

    def _key(self, sample: Sample) -> Ints:
        return sample.unit.astype(np.int64) * len(sample.raters) + sample.rater

    def _count(self, *names: str) -> int:
        return sum(int(self.levels[name].max()) + 1 for name in names if name in self.levels)

    @cached_property
    def _local(self) -> list[str]:
        """Absorb the cases' effects or the clusters', whichever are more."""
        names = max(["case", "rater-by-case"], ["cluster"], key=lambda names: self._count(*names))
        return [name for name in names if name in self.levels]

    @cached_property
    def _names(self) -> list[str]:
        return [*dict.fromkeys(["item", *self._local, *self.levels]), "residual"]

    @cached_property
    def _model(self) -> MixedModel:
        effects = [self.levels[name] for name in self._names[1:-1]]
        case = self.sample.unit_case[self._keys // len(self.sample.raters)]
        block, n_local = self.levels["cluster"] if "cluster" in self._local else case, len(self._local)
        return MixedModel(self._score, self.levels["item"], effects[:n_local], effects[n_local:], block)

    @cached_property
    def _patterns(self) -> "_Patterns":
        return _Patterns(list(self.levels.values()))

    @cached_property
    def whole(self) -> Fit | None:
        """None if the items' variance cannot be estimated, or the fit does not settle."""
        if "item" not in self.levels:
            return None
        return self._model.fit(
            np.ones(len(self._keys), dtype=bool), np.full(len(self.levels), 0.3), _TOLERANCE
        )

    def _variances(self, kept: Bools) -> Variances:
        """An effect that is not in the model has a variance of 0. All are NaN if these ratings lose one that is."""
        if (key := np.packbits(kept).tobytes()) not in self._fits:
            fit = self.whole
            if fit and not kept.all():
                holds = kept.any() and all(self._patterns.identified(kept))
                fit = self._model.fit(kept, fit.ratios, _REPLICATE_TOLERANCE) if holds else None
            found = np.full(len(self._names), np.nan) if fit is None else fit.variances
            found[-1] += self._run_variance[kept].sum() / max(kept.sum(), 1)  # so that it describes one run
            self._fits[key] = self._variance * found
        absent = dict.fromkeys(["rater", "case", "cluster", "rater-by-case"], 0.0)
        return absent | dict(zip(self._names, self._fits[key], strict=True))

    @cached_property
    def _influences(self) -> Variances:
        """How fast each variance's own variance grows with it, as a mean square's does: 4 MS / df."""
        if (fit := self.whole) is None:
            return {}
        error, influence = self._variance * fit.error, {}
        for name, ratio, trace, variance in zip(
            self._names, fit.ratios, fit.traces, fit.variances, strict=False
        ):
            df = max(self._count(name) - 1, 1)
            # These same raters are no sample, so only the noise in their means counts.
            influence[name] = 4 * error * max(1 / trace - (name == "rater") * ratio / df, 0)
            if not variance:  # the replicates are stuck at 0 too, so take the model's standard error
                influence[name] = max(influence[name], error * math.sqrt(df / 2) / trace)
        return influence | {"residual": 4 * error / max(len(self._keys) - self._count("item"), 1)}

    def statistic(self, sample: Sample, of: Callable[[Variances], float], is_share: bool) -> Statistic:
        """A function of the variances. `sample` may lack raters, and its cases may be other groups of units."""
        case = np.full(len(self._keys), -1)
        case[np.searchsorted(self._keys, self._key(sample))] = sample.case

        def without_deleted(in_case: Floats) -> Variances:
            return self._variances((in_case > 0)[case] & (case >= 0))

        def influence(value: float) -> tuple[float, float]:
            now = without_deleted(np.ones(sample.n_cases))
            moves = [of({**now, name: now[name] + step}) - value for name, step in self._influences.items()]
            return -min(0.0, *moves), max(0.0, *moves)

        return Statistic(
            sample=sample,
            sums=sparse.eye_array(sample.n_cases, format="csr"),
            evaluate=lambda totals: np.array([of(without_deleted(row)) for row in totals]),
            bounds=(0.0, 1.0 if is_share else math.inf),
            linked=is_share,
            influence=influence,
            why_undefined="These scores are too few, or too alike, to give this.",
            cost=_A_REFIT,
        )


def _renumbered(codes: Ints) -> Ints:
    """Count the levels from 0, leaving -1 as it is."""
    return np.unique(codes, return_inverse=True)[1] - int(codes.min() < 0)


class _Patterns:
    """The effects' patterns of covariance, ZZ', on any subset of the ratings."""

    def __init__(self, effects: list[Ints]) -> None:
        self._pairs = np.triu_indices(len(effects))
        crossed = [
            _renumbered(np.where(np.minimum(first, second) < 0, -1, first * (second.max() + 1) + second))
            for first, second in itertools.combinations_with_replacement(effects, 2)
        ]
        # Level -1 is moved to 0, and is not counted.
        self._effects, self._crossed = np.add(effects, 1), np.add(crossed, 1)

    def identified(self, kept: Bools) -> list[bool]:
        """Whether each effect's pattern is new, beside the mean's, the residual's and the earlier ones'."""
        n, weight = int(kept.sum()), kept.astype(float)
        # How many ratings share each one's level.
        alike = (
            np.array([sum_by(codes, weight)[codes] for codes in self._effects]) * (self._effects > 0) * kept
        )
        squares, products = alike.sum(axis=1), np.zeros((len(alike), len(alike)))
        # Inner products of the patterns, once the mean is taken out of each Z.
        tables = (sum_by(codes, weight)[1:] for codes in self._crossed)
        products[self._pairs] = products.T[self._pairs] = [table @ table for table in tables]
        products += np.outer(squares, squares) / n**2 - 2 * alike @ alike.T / n
        with_residual = np.count_nonzero(alike, axis=1) - squares / n
        rest = products - np.outer(with_residual, with_residual) / max(n - 1, 1)
        found = []
        for index, square in enumerate(squares):
            found.append(bool(rest[index, index] > 1e-10 * square))
            if found[-1]:
                rest = rest - np.outer(rest[index], rest[index]) / rest[index, index]
        return found
