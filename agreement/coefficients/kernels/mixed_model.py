"""Restricted maximum likelihood for a mean, an item effect, any other random effects, and an error.

Items are absorbed. The effects that lie within one block, such as a case, are absorbed next, which leaves one small
dense system. Steps use the average information (Gilmour, Thompson and Cullis 1995). Each variance is held as its
ratio to the error's, which is profiled out.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # loads optimize only when a model is fitted
from scipy import sparse

from agreement.core import Bools, Floats, Ints
from agreement.inference import indicators

# Scores have a variance of 1 here. These keep the systems invertible where a variance is 0.
_LEAST_RATIO, _LEAST_ERROR = 1e-7, 1e-7
_MOST_ROUNDS = 200
# With more columns than this, sparse products are quicker and far smaller.
_WIDEST_DENSE = 48


@dataclass(frozen=True)
class Fit:
    """Items come first in each array. `traces` are those of Z'PZ: what the data can tell of each effect."""

    ratios: Floats
    error: float
    traces: Floats

    @property
    def variances(self) -> Floats:
        """Each effect's variance, and then the error's."""
        variances = np.append(np.where(self.ratios > 2 * _LEAST_RATIO, self.ratios, 0), 1) * self.error
        return np.where(variances > 100 * _LEAST_ERROR, variances, 0)


@dataclass(frozen=True)
class _Point:
    fit: Fit
    deviance: Callable[[], float]
    gradient: Floats
    information: Floats


class MixedModel:
    """Effects are given as each rating's level. A level of a `local` one lies within one `block`."""

    def __init__(
        self, score: Floats, item: Ints, local: Sequence[Ints], shared: Sequence[Ints], block: Ints
    ) -> None:
        self.score, self.item, self.by_item = score, item, indicators(item).T.tocsr()
        columns = [indicators(levels) for levels in (*local, *shared, np.zeros_like(item))]
        effect = np.repeat(np.arange(len(columns)), [table.shape[1] for table in columns])
        rows, column = np.array(sparse.hstack(columns).nonzero(), dtype=np.intp)
        is_local, n_local = effect[column] < len(local), int((effect < len(local)).sum())

        # Local columns are laid out block by block, and padded to one width with columns that no rating has.
        of_column = np.zeros(n_local, dtype=np.intp)
        of_column[column[is_local]] = np.unique(block[rows[is_local]], return_inverse=True)[1]
        sizes, order = np.bincount(of_column), np.argsort(of_column, kind="stable")
        self.shape = len(sizes), int(sizes.max(initial=0))
        self.n_local = math.prod(self.shape)
        position = np.arange(len(effect)) + self.n_local - n_local
        position[order] = np.flatnonzero(np.arange(self.shape[1]) < sizes[:, None])
        self.effect = np.full(position[-1] + 1, len(columns))
        self.effect[position] = effect
        self.member = np.eye(len(columns) + 1, len(columns) - 1)[self.effect]
        ones, column = np.ones(len(rows)), position[column]
        self.design = sparse.csr_array((ones, (rows, column)))
        self.by_column = self.design.T
        # The design's totals for each item, and the map from the ratings kept to its entries.
        entries, entry = np.unique(item[rows] * len(self.effect) + column, return_inverse=True)
        self.totals = sparse.csr_array((np.ones(len(entries)), np.divmod(entries, len(self.effect))))
        self.to_totals = sparse.csr_array((ones, (entry, rows)))
        # Each column's place, once all the blocks are laid over each other.
        self.width = self.shape[1] + len(effect) - n_local
        self.slot = np.r_[np.tile(np.arange(self.shape[1]), len(sizes)), self.shape[1] : self.width]

    def fit(self, kept: Bools, start: Floats, tolerance: float) -> Fit | None:
        """Fit the marked ratings. The last step is the first that would lower the deviance by under `tolerance`."""
        likelihood = _Likelihood(self, kept)
        point = likelihood.at(start)
        for _ in range(_MOST_ROUNDS):
            step = _newton_step(point)
            if -point.gradient @ step < tolerance:
                return likelihood.after(point, step)
            for share in 0.5 ** np.arange(20):
                if (tried := likelihood.at(point.fit.ratios + share * step)).deviance() < point.deviance():
                    break
            else:  # only rounding error is left
                return point.fit
            point = tried
        return None

    def products(self, rows: sparse.csr_array, weight: Floats) -> tuple[Floats, Floats]:
        """Return X'WX as its stack of local blocks, and its shared columns. Each row of X lies in one block."""
        weighted = rows.data * np.repeat(weight, np.diff(rows.indptr))
        folded = sparse.csr_array((weighted, self.slot[rows.indices], rows.indptr), (len(weight), self.width))
        dense = (
            rows.T @ folded.toarray() if self.width <= _WIDEST_DENSE else (rows.T.tocsr() @ folded).toarray()
        )
        size = self.shape[1]
        return dense[: self.n_local, :size].reshape(*self.shape, size), dense[:, size:]

    def times(self, blocks: Floats, columns: Floats) -> Floats:
        """Multiply the local rows of some columns by a stack of blocks."""
        width = columns.shape[1]
        return (blocks @ columns[: self.n_local].reshape(*self.shape, width)).reshape(self.n_local, width)


class _Likelihood:
    """The restricted likelihood of some of a model's ratings."""

    def __init__(self, model: MixedModel, kept: Bools) -> None:
        self.model, self.kept = model, kept.astype(float)
        self.sizes = model.by_item @ self.kept
        self.totals = model.totals.copy()
        self.totals.data = model.to_totals @ self.kept
        self.products = model.products(model.design, self.kept)
        self.df = int(kept.sum()) - 1

    def at(self, ratios: Floats) -> _Point:
        model, n_local, kept = self.model, self.model.n_local, self.kept[:, None]
        shrink = 1 / (1 + self.sizes * ratios[0])
        penalty = np.append(1 / ratios[1:], [0, 1])[model.effect]
        blocks, border = map(np.subtract, self.products, model.products(self.totals, ratios[0] * shrink))
        diagonal = np.arange(model.shape[1])
        blocks[:, diagonal, diagonal] += penalty[:n_local].reshape(model.shape)
        inverse_blocks = np.linalg.inv(blocks)
        # The system's inverse is that of the blocks, plus reach @ inverse_core @ reach.T.
        reach = np.vstack([-model.times(inverse_blocks, border), np.eye(border.shape[1])])
        core = border.T @ reach + np.diag(penalty[n_local:])
        weighted = reach @ np.linalg.inv(core)

        def without_items(columns: Floats) -> Floats:
            means = (ratios[0] * shrink)[:, None] * (model.by_item @ (kept * columns))
            return np.asarray(kept * (columns - means.take(model.item, axis=0)))

        def project(columns: Floats) -> Floats:
            right = model.by_column @ without_items(columns)
            effects = weighted @ (reach.T @ right)
            effects[:n_local] += model.times(inverse_blocks, right)
            return without_items(columns - model.design @ effects)

        inverse_diagonal = np.einsum("ij,ij->i", weighted, reach)
        inverse_diagonal[:n_local] += inverse_blocks[:, diagonal, diagonal].ravel()
        local, shared = model.products(self.totals, shrink**2)
        explained = np.vdot(inverse_blocks, local) + np.vdot(weighted, shared)
        explained += np.vdot(weighted[:n_local], model.times(local, reach) + shared[:n_local])
        traces = np.append(
            self.sizes @ shrink - explained, (penalty * (1 - penalty * inverse_diagonal)) @ model.member
        )

        residual = project(model.score[:, None])[:, 0]
        squares = float(model.score @ residual) + _LEAST_ERROR * self.df
        by_effect = model.design @ (model.member * (model.by_column @ residual)[:, None])
        working = np.column_stack([(model.by_item @ residual)[model.item], np.asarray(by_effect)])
        pull, error = working.T @ residual, squares / self.df

        def deviance() -> float:
            determinants = np.linalg.slogdet(blocks)[1].sum() + np.linalg.slogdet(core)[1]
            determinants -= np.log(shrink).sum() + np.log(penalty[:-1]).sum()
            return float(determinants + self.df * np.log(squares))

        return _Point(
            Fit(ratios, error, traces),
            deviance=deviance,
            gradient=traces - pull / error,
            information=(working.T @ project(working) - np.outer(pull, pull) / squares) / error,
        )

    def after(self, point: _Point, step: Floats) -> Fit:
        """Take a small step, with the error variance moved to first order."""
        fit = point.fit
        change = -(fit.traces - point.gradient) @ step / self.df
        return Fit(fit.ratios + step, fit.error * float(np.exp(change)), fit.traces)


def _newton_step(point: _Point) -> Floats:
    """Go to the least of the deviance's quadratic, among ratios that are not negative."""
    ratios, information = point.fit.ratios, point.information
    # The ridge holds an effect whose levels all have the same mean, and so no information.
    size = np.sqrt(np.maximum(np.diag(information), 0) + 1e-12 * point.fit.traces**2 + 1e-300)
    values, vectors = np.linalg.eigh(information / np.outer(size, size))
    root = np.sqrt(np.maximum(values, 1e-8))[:, None] * vectors.T
    target = root @ (size * (ratios - _LEAST_RATIO)) - np.linalg.solve(root.T, point.gradient / size)
    return np.asarray(scipy.optimize.nnls(root, target)[0] / size + _LEAST_RATIO - ratios)
