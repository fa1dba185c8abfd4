"""The Bradley-Terry model with ties as halves: logit P(first wins) = its strength - the other's + any terms."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import expit

from agreement.core import Floats, Ints, sum_by
from agreement.inference import Sample, Statistic, Vector
from agreement.protocols.totals import codes_of, first_of
from agreement.protocols.votes.ballot import Ballot

# Newton's method needs under half as many steps, unless some coefficient has no finite estimate.
_MOST_STEPS, _MOST_PENALISED_STEPS = 25, 200
_CONVERGED, _LONGEST_STEP = 1e-10, 3.0
_RIDGE, _SINGULAR = 1e-9, 1e-7


class BradleyTerry:
    """The coefficients are the systems' strengths, which sum to 0, and then one for each term.

    A term has a value for each vote. Votes with the same systems and terms form a row of the design.
    """

    def __init__(self, ballot: Ballot, terms: Sequence[Floats] = ()) -> None:
        self.ballot, self.terms = ballot, terms
        n_systems, self._row = len(ballot.systems), codes_of(ballot.pair, *terms)
        self._size = size = n_systems + len(terms)
        vote = first_of(self._row)
        of_terms = np.tile(np.arange(n_systems, size), (len(vote), 1))
        columns = np.column_stack([ballot.first[vote], ballot.second[vote], of_terms])
        values = np.column_stack([np.tile([1.0, -1.0], (len(vote), 1)), *(term[vote] for term in terms)])
        self._rows = _by_rows(values, columns, size)
        # Each row's outer product, laid flat.
        self._products = _by_rows(
            values[:, :, None] * values[:, None], columns[:, :, None] * size + columns[:, None], size**2
        )
        # Kept, since in a small study transposing takes longer than multiplying.
        self._rows_t, self._products_t = self._rows.T, self._products.T
        # Added to the information, it holds the strengths' sum at 0.
        self._centring = np.pad(np.full((n_systems, n_systems), 1 / n_systems), (0, len(terms)))
        self._votes = sum_by(self._row, ballot.mass)
        # Summed for each coefficient. The fit depends on the votes' outcomes through these alone.
        wins = self._rows_t @ sum_by(self._row, ballot.mass * (ballot.lean + 1) / 2)
        self.coefficients, has_maximum = self._solve(wins)
        # The likelihood has no maximum when, for example, a system never loses.
        self.is_penalised = not has_maximum
        if self.is_penalised and self.is_identified:
            self.coefficients = self._solve(wins, penalised=True)[0]

    def _information(self, weights: Floats) -> Floats:
        return np.asarray((self._products_t @ weights).reshape(self._size, self._size) + self._centring)

    @property
    def is_identified(self) -> bool:
        return bool(
            np.linalg.matrix_rank(self._information(sum_by(self._row, None)), hermitian=True) == self._size
        )

    def _solve(self, wins: Floats, penalised: bool = False) -> tuple[Floats, bool]:
        """Firth's penalty adds to each row as much of a tied vote as the row has leverage."""
        rows, products, votes = self._rows, self._products, self._votes
        coefficients = np.zeros(self._size)
        for _ in range(_MOST_PENALISED_STEPS if penalised else _MOST_STEPS):
            chance = expit(rows @ coefficients)
            spread, ties = chance * (1 - chance), np.zeros(len(votes))
            if penalised:
                ties = votes * spread * (products @ np.linalg.inv(self._information(votes * spread)).ravel())
            information = self._information((votes + ties) * spread) + _RIDGE**2 * np.eye(self._size)
            if np.linalg.matrix_rank(information, hermitian=True) < self._size:
                break
            step = np.linalg.solve(information, wins + self._rows_t @ (ties / 2 - (votes + ties) * chance))
            if (longest := np.abs(rows @ step).max()) < _CONVERGED:
                return coefficients, True
            coefficients = coefficients + step * min(1.0, _LONGEST_STEP / longest)
        return coefficients, False

    def _expected_wins(self, coefficients: Floats) -> Floats:
        return np.asarray(self._rows_t @ (self._votes * expit(self._rows @ coefficients)))

    def _curved(self, covariance: Floats, weights: Floats, count: float) -> float:
        """Refit with `count` losses turned into wins for a contrast, and return how far that moves it.

        Near a unanimous result the information is almost 0, and a step on it would shoot far past even odds.
        """
        push, fitted = count * (weights - self._centring @ weights), self._expected_wins(self.coefficients)
        step = covariance @ push / 2
        if step @ (self._expected_wins(self.coefficients + step) - fitted) < step @ push:
            return np.inf  # the straight step falls short of those wins, so a refit would go further
        moved, is_finite = self._solve(fitted + push)
        return float(weights @ (moved - self.coefficients)) if is_finite else np.inf

    def vector(self) -> Vector:
        """Without some cases, the fit moves by one Newton step on the information that the others hold."""
        rows, products, ballot, size = self._rows, self._products, self.ballot, self._size
        chance = expit(rows @ self.coefficients)[self._row]
        surprise, spread = ballot.mass * ((ballot.lean + 1) / 2 - chance), ballot.mass * chance * (1 - chance)
        full_score = sum_by(self._row, surprise) @ rows

        def evaluate(totals: Floats) -> Floats:
            information = totals[:, size:].reshape(-1, size, size) + self._centring + _RIDGE * np.eye(size)
            step = np.linalg.solve(information, (totals[:, :size] - full_score)[..., None])[..., 0]
            pivots = np.diagonal(np.linalg.cholesky(information), axis1=1, axis2=2) ** 2
            return np.where(pivots.min(axis=1, keepdims=True) > _SINGULAR, self.coefficients + step, np.nan)

        def build(sample: Sample) -> Statistic:
            places, shape = (sample.unit_case[ballot.unit], self._row), (sample.n_cases, rows.shape[0])
            score, weight = (sparse.csr_array((values, places), shape) for values in (surprise, spread))
            sums = sparse.csr_array(sparse.hstack([score @ rows, weight @ products], format="csr"))
            return Statistic(sample=sample, sums=sums, evaluate=evaluate, cost=size**3)

        of_terms = (ballot.per_unit(term**2)[:, None] for term in self.terms)
        covariance = np.linalg.inv(self._information(sum_by(self._row, spread))) - self._centring
        return Vector(
            build=build,
            bearing=sparse.hstack([ballot.by_system, *map(sparse.csr_array, of_terms)], format="csr"),
            unseen=covariance / 2,  # a tie in place of a win
            curved=partial(self._curved, covariance),
        )


def _by_rows(values: Floats, columns: Ints, width: int) -> sparse.csr_array:
    starts = np.arange(len(values) + 1) * values[0].size
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(values), width))
