"""Restricted maximum likelihood for a mean, an item effect, any other random effects, and an error.

Items are absorbed. The effects that lie within one block, such as a case, are absorbed next, which leaves one small
dense system. Steps use the average information (Gilmour, Thompson and Cullis 1995). Each variance is held as its
ratio to the error's, which is profiled out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # loads optimize only when a model is fitted
from scipy import sparse

from agreement.core import Bools, Floats, Ints, sum_by

# Scores have a variance of 1 here. These keep the systems invertible where a variance is 0.
_LEAST_RATIO, _LEAST_ERROR = 1e-7, 1e-7
_MOST_ROUNDS = 200


def indicators(levels: Ints) -> sparse.csr_array:
    """A column for each level. A rating at level -1 has none."""
    rows = np.flatnonzero(levels >= 0)
    return sparse.csr_array((np.ones(len(rows)), (rows, levels[rows])), (len(levels), levels.max() + 1))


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
    deviance: float
    gradient: Floats
    information: Floats


class MixedModel:
    """Effects are given as each rating's level. A level of a `local` one lies within one `block`."""

    def __init__(
        self, score: Floats, item: Ints, local: Sequence[Ints], shared: Sequence[Ints], block: Ints
    ) -> None:
        self.score, self.item = score, item
        columns = [indicators(levels) for levels in (*local, *shared, np.zeros_like(item))]
        self.design = sparse.csr_array(sparse.hstack(columns, format="csr"))
        self.effect = np.repeat(np.arange(len(columns)), [one.shape[1] for one in columns])
        self.n_local = int((self.effect < len(local)).sum())

        rows, column = self.design[:, : self.n_local].nonzero()
        self.block = np.zeros(self.n_local, dtype=np.intp)
        self.block[column] = np.unique(block[rows], return_inverse=True)[1]
        sizes, order = np.bincount(self.block), np.argsort(self.block, kind="stable")
        self.slot = np.empty_like(order)
        self.slot[order] = np.arange(self.n_local) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        self.shape = len(sizes), int(sizes.max(initial=0))

    def fit(self, kept: Bools, start: Floats, tolerance: float) -> Fit | None:
        """Fit the marked ratings. The last step is the first that would lower the deviance by under `tolerance`."""
        likelihood = _Likelihood(self, kept)
        point = likelihood.at(start)
        for _ in range(_MOST_ROUNDS):
            step = _newton_step(point)
            if -point.gradient @ step < tolerance:
                return likelihood.after(point, step)
            for share in 0.5 ** np.arange(20):
                if (tried := likelihood.at(point.fit.ratios + share * step)).deviance < point.deviance:
                    break
            else:  # only rounding error is left
                return point.fit
            point = tried
        return None

    def in_blocks(self, matrix: sparse.csr_array) -> Floats:
        """Return the local part of a matrix as a stack of blocks, padded with zeros."""
        entries = matrix[: self.n_local, : self.n_local].tocoo()
        blocks = np.zeros((*self.shape, self.shape[1]))
        blocks[self.block[entries.row], self.slot[entries.row], self.slot[entries.col]] = entries.data
        return blocks

    def times(self, blocks: Floats, columns: Floats) -> Floats:
        padded = np.zeros((*self.shape, columns.shape[1]))
        padded[self.block, self.slot] = columns
        return np.asarray((blocks @ padded)[self.block, self.slot])


class _Likelihood:
    """The restricted likelihood of some of a model's ratings."""

    def __init__(self, model: MixedModel, kept: Bools) -> None:
        self.model, self.score, self.item = model, model.score[kept], model.item[kept]
        self.design, self.items = model.design[np.flatnonzero(kept)], indicators(self.item)
        self.sizes = np.bincount(self.item)
        self.totals = sparse.csr_array(self.items.T @ self.design)
        self.by_column = sparse.csr_array(self.totals.T)
        self.products = sparse.csr_array(self.design.T @ self.design)
        self.df = len(self.score) - 1

    def _over_items(self, weight: Floats) -> sparse.csr_array:
        weighted = self.by_column.copy()
        weighted.data *= weight[weighted.indices]
        return sparse.csr_array(weighted @ self.totals)

    def at(self, ratios: Floats) -> _Point:
        model, n_local = self.model, self.model.n_local
        shrink = 1 / (1 + self.sizes * ratios[0])
        penalty = np.append(1 / ratios[1:], 0)[model.effect]
        system = self.products - self._over_items(ratios[0] * shrink)

        blocks, diagonal = model.in_blocks(system), np.arange(model.shape[1])
        on_diagonal = np.ones(model.shape)
        on_diagonal[model.block, model.slot] = penalty[:n_local]
        blocks[:, diagonal, diagonal] += on_diagonal
        inverse_blocks, border = np.linalg.inv(blocks), system[:, n_local:].toarray()
        # The system's inverse is that of the blocks, plus reach @ inverse_core @ reach.T.
        reach = np.vstack([-model.times(inverse_blocks, border[:n_local]), np.eye(border.shape[1])])
        core = border.T @ reach + np.diag(penalty[n_local:])
        weighted = reach @ np.linalg.inv(core)

        def without_items(columns: Floats) -> Floats:
            return np.asarray(columns - ((ratios[0] * shrink)[:, None] * (self.items.T @ columns))[self.item])

        def project(columns: Floats) -> Floats:
            right = self.design.T @ without_items(columns)
            effects = weighted @ (reach.T @ right)
            effects[:n_local] += model.times(inverse_blocks, right[:n_local])
            return without_items(columns - self.design @ effects)

        inverse_diagonal = (weighted * reach).sum(axis=1)
        inverse_diagonal[:n_local] += inverse_blocks[model.block, model.slot, model.slot]
        slope = self._over_items(shrink**2)
        explained = (inverse_blocks * model.in_blocks(slope)).sum() + (weighted * (slope @ reach)).sum()
        traces = np.append(
            self.sizes @ shrink - explained,
            sum_by(model.effect, penalty * (1 - penalty * inverse_diagonal))[:-1],
        )

        residual = project(self.score[:, None])[:, 0]
        squares = float(self.score @ residual) + _LEAST_ERROR * self.df
        by_effect = (model.effect[:, None] == np.arange(len(ratios) - 1)) * (self.design.T @ residual)[
            :, None
        ]
        working = np.column_stack([sum_by(self.item, residual)[self.item], self.design @ by_effect])
        pull, error = working.T @ residual, squares / self.df
        determinants = np.linalg.slogdet(blocks)[1].sum() + np.linalg.slogdet(core)[1]
        determinants -= np.log(shrink).sum() + np.log(penalty[:-1]).sum()
        return _Point(
            Fit(ratios, error, traces),
            deviance=determinants + self.df * np.log(squares),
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
