"""The population that the physicians come from, in score points.

Each draw of the trace tabulates the bias and noise in points of a physician at set latent biases and noises.
A new physician is read off those tables.
"""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from scipy.special import ndtr, ndtri

from agreement.core import Floats, Note, Notes, noun

BIAS_GRID = np.array([-5, -2.5, -1.4, -0.7, -0.3, 0, 0.3, 0.7, 1.4, 2.5, 5])
LOG_NOISE_GRID = np.array([-2, -1, -0.4, 0, 0.4, 1, 2])
FEWEST_PHYSICIANS = 5

_NEW_PER_DRAW = 50
_NOISE_QUANTILES = ndtri((np.arange(9) + 0.5) / 9)


def flat(posterior: xr.Dataset, name: str) -> Floats:
    """Return a variable's draws with the chains laid end to end."""
    values = posterior[name].to_numpy()
    return values.reshape(-1, *values.shape[2:])


@dataclass(frozen=True)
class Population:
    """One population for each draw. The first axis of every array is the draw."""

    bias_sd: Floats
    log_noise_sd: Floats
    bias_table: Floats
    noise_effect_table: Floats
    noise_table: Floats
    sum_of_squares: Floats
    # Effects are measured from the panel's own mean, which misses the population's by this many SDs.
    bias_centre: Floats
    noise_centre: Floats
    degrees_of_freedom: int
    seed: int

    @classmethod
    def of(cls, posterior: xr.Dataset, n_pools: int, seed: int) -> "Population":
        latent_bias, table = flat(posterior, "latent_bias"), flat(posterior, "bias_by_latent_bias")
        n_draws, n_physicians = latent_bias.shape
        centres = np.random.default_rng([seed, 1]).normal(size=(2, n_draws, 1))
        return cls(
            bias_sd=flat(posterior, "bias_sd")[:, None],
            log_noise_sd=flat(posterior, "log_noise_sd")[:, None],
            bias_table=table + 1e-9 * BIAS_GRID,  # strictly rising, so that it can be inverted
            noise_effect_table=flat(posterior, "bias_by_log_noise") - table[:, BIAS_GRID == 0],
            noise_table=flat(posterior, "noise_by_log_noise"),
            sum_of_squares=(latent_bias**2).sum(axis=1),
            bias_centre=centres[0] * np.sqrt(n_pools / n_physicians),
            noise_centre=centres[1] / np.sqrt(n_physicians),
            degrees_of_freedom=n_physicians - n_pools,
            seed=seed,
        )

    def new_physicians(self) -> tuple[Floats, Floats]:
        """Draw the biases and noises of new physicians."""
        shape = (2, len(self.bias_sd), _NEW_PER_DRAW)
        standard = np.random.default_rng([self.seed, 2]).normal(size=shape)
        log_noise = self.log_noise_sd * (standard[1] + self.noise_centre)
        bias = interpolate(self.bias_sd * (standard[0] + self.bias_centre), BIAS_GRID, self.bias_table)
        bias += interpolate(log_noise, LOG_NOISE_GRID, self.noise_effect_table)
        return bias, interpolate(log_noise, LOG_NOISE_GRID, self.noise_table)

    def percentile(self, bias: Floats) -> Floats:
        """Return each draw's population CDF at that draw's bias, from 0 to 100."""
        log_noise = self.log_noise_sd * (_NOISE_QUANTILES + self.noise_centre)
        needed = bias[:, None] - interpolate(log_noise, LOG_NOISE_GRID, self.noise_effect_table)
        latent = interpolate(needed, self.bias_table, BIAS_GRID)
        return np.asarray(100 * ndtr(latent / self.bias_sd - self.bias_centre).mean(axis=1))

    def under_prior(self, scale: float, factor: float) -> "Population":
        """Return the population had the prior scale of the physicians' spread been `factor` times `scale`.

        The spread touches the scores only through the physicians' biases. So draws are resampled by the ratio
        of the two priors of those biases, and each gets a new spread from its exact conditional.
        """
        rng = np.random.default_rng([self.seed, 3])
        grid = np.geomspace(1e-4, 10, 400)
        log_fit = -(self.degrees_of_freedom - 1) * np.log(grid) - self.sum_of_squares[:, None] / (2 * grid**2)
        default, other = (log_fit - (grid / (scale * times)) ** 2 / 2 for times in (1, factor))
        default, other = (
            np.exp(log - np.maximum(default, other).max(axis=1, keepdims=True)) for log in (default, other)
        )
        weight = other.sum(axis=1) / default.sum(axis=1)
        chosen = rng.choice(len(weight), len(weight), p=weight / weight.sum())
        cumulative = other[chosen].cumsum(axis=1)
        spread = grid[(cumulative < rng.random((len(chosen), 1)) * cumulative[:, -1:]).sum(axis=1)]
        return replace(
            self,
            bias_sd=spread[:, None],
            log_noise_sd=self.log_noise_sd[chosen],
            bias_table=self.bias_table[chosen],
            noise_effect_table=self.noise_effect_table[chosen],
            noise_table=self.noise_table[chosen],
            sum_of_squares=self.sum_of_squares[chosen],
        )


def share_within(percentile: Floats) -> float:
    """Return the share of draws in which a judge lies among the central 95% of physicians."""
    return np.nan if np.isnan(percentile).any() else float(np.mean(np.abs(percentile - 50) <= 47.5))


def interpolate(x: Floats, known_x: Floats, known_y: Floats) -> Floats:
    """Interpolate row by row, holding the end values. The known points may be one row for all."""
    shape = (len(x), np.shape(known_x)[-1])
    known_x, known_y = np.broadcast_to(known_x, shape), np.broadcast_to(known_y, shape)
    left = (x[:, :, None] >= known_x[:, None, 1:-1]).sum(axis=2)
    x0, x1, y0, y1 = (np.take_along_axis(a, i, axis=1) for a in (known_x, known_y) for i in (left, left + 1))
    return np.asarray(y0 + (y1 - y0) * np.clip((x - x0) / (x1 - x0), 0, 1))


def population_notes(connected: int, is_nominal: bool) -> Notes:
    """Say what the largest pool of connected physicians cannot show."""
    notes = []
    if is_nominal:
        text = "Labels have no order, so bias is undefined. Noise is the rate of giving a wrong label."
        notes.append(Note("no-order", text))
    if connected < FEWEST_PHYSICIANS:
        text = (
            f"With only {connected} connected {noun.physicians}, the {noun.physicians}' range is "
            f"prior-dominated, and a wide range would pass any judge. Compare with the observed {noun.physicians}."
        )
        notes.append(Note("prior-dominated", text))
    if connected == 2:
        text = (
            f"Two {noun.physicians}' disagreement shows their noise together, and little of how it divides."
        )
        notes.append(Note("two-physicians", text))
    return tuple(notes)
