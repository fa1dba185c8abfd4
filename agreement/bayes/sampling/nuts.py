"""Running NUTS on one posterior, checking the draws, and trying once more if they fail."""

import ctypes
import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from agreement.bayes.diagnostics import LEAST_ESS, MOST_RHAT, Diagnostics
from agreement.bayes.sampling.coordinates import MANY_EFFECTS, easy_density
from agreement.bayes.sampling.density import Density, Problem
from agreement.bayes.sampling.runs import CHAINS, N_REPLICATES, Advance, Run, Statistics
from agreement.core import Floats

# With less work than this in a gradient, threads would only queue for the interpreter.
WORK_FOR_THREADS = 4_000
_JITTER = 0.3
_REPORT_SECONDS = 0.25
FEW_SCORES = 5_000
_ENOUGH_EFFECTS = 200
# From here every path takes its 31 steps. Long ones would end opposite their start, where the spread mixes slowly.
_EFFECTS_FOR_FULL_PATHS = 12_000
_SAMPLER_STATISTICS = ("diverging", "energy", "n_steps", "step_size")


@dataclass(frozen=True)
class Settings:
    draws: int
    tune: int = 200
    target_accept: float = 0.8
    retry_accept: float = 0.985
    most_doublings: int = 10
    thin: int = 1
    chains: int = CHAINS
    n_kept: int = 0  # draws whose parameters are kept whole

    @property
    def keep_every(self) -> int:
        return math.ceil(self.chains * self.draws / max(self.n_kept, 1))

    @classmethod
    def usual(cls, draws: int, n_scores: int, n_effects: int, is_plain: bool) -> "Settings":
        """Take long steps only where the posterior is near normal: in a large study, or a plain one of many effects.

        Their number alone then limits the step, and 0.65 is the best rate (Beskos et al. 2013). A path of over 31
        such steps has gone full circle and missed its U-turn.
        """
        if n_effects >= MANY_EFFECTS and n_scores >= FEW_SCORES:
            accept = 0.65 if n_effects < _EFFECTS_FOR_FULL_PATHS else 0.8
            return cls(draws, tune=150, target_accept=accept, retry_accept=0.9, most_doublings=5)
        if is_plain and n_effects >= _ENOUGH_EFFECTS:
            return cls(draws, target_accept=0.65, most_doublings=5)
        return cls(draws, target_accept=0.9 if n_scores < FEW_SCORES else 0.8)

    def safer(self, failed: Diagnostics) -> "Settings":
        """Take shorter steps, and run longer unless only divergences were the trouble."""
        well_mixed = failed.max_rhat <= MOST_RHAT and failed.min_ess >= 2 * LEAST_ESS
        thin = 1 if well_mixed else 3
        return replace(self, tune=600, target_accept=self.retry_accept, most_doublings=10, thin=thin)


class _ChainLog:
    """Summarises a chain's draws as they come, so that memory does not follow the number of effects."""

    def __init__(
        self, problem: Problem, density: Density, statistics: Statistics, settings: Settings
    ) -> None:
        self._problem, self._density = problem, density
        self._statistics, self._settings = statistics, settings
        self.n_steps = 0
        self.draws: dict[str, list[Any]] = defaultdict(list)
        self.replicates: list[Floats] = []
        self.parameters: list[Floats] = []

    def add(self, point: Floats) -> None:
        draw, skipped = divmod(self.n_steps - self._settings.tune, self._settings.thin)
        self.n_steps += 1
        if draw < 0 or skipped:
            return
        if draw == 0:  # seeded by the chain itself, whichever thread runs it
            self._rng = np.random.default_rng(zlib.crc32(point.tobytes()))
        parameters = self._density.parameters(point)
        for name, value in self._problem.summarise(parameters, self._rng).items():
            self.draws[name].append(np.array(value))  # a view would keep all the parameters alive
        if self._settings.n_kept and draw % self._settings.keep_every == 0:
            self.parameters.append(parameters)
        if draw % math.ceil(CHAINS * self._settings.draws / N_REPLICATES) == 0:
            self.replicates.append(self._statistics(self._problem.replicate(parameters, self._rng)))


def sample_until_sound(
    problem: Problem,
    statistics: Statistics,
    settings: Settings,
    seed: int,
    advance: Advance,
) -> Run:
    """Sample, and sample again with safer settings if a check fails."""
    run = sample(problem, statistics, settings, seed, advance)
    if run.diagnostics.ok:
        return run
    run = sample(problem, statistics, settings.safer(run.diagnostics), seed + 1, advance)
    return replace(run, retried=True)


def sample(
    problem: Problem,
    statistics: Statistics,
    settings: Settings,
    seed: int,
    advance: Advance,
) -> Run:
    """Run NUTS once."""
    density = easy_density(problem)
    logs: dict[int, _ChainLog] = {}
    errors: list[Exception] = []
    log_numbers = itertools.count()
    n_steps = settings.chains * (settings.tune + settings.draws * settings.thin)

    def guarded(work: Callable[[Floats], Any]) -> Callable[[Floats], Any]:
        """An exception in a chain's thread would be a Rust panic. So it is kept, and the chain idles on a normal."""

        def call(point: Floats) -> Any:
            try:
                return work(point)
            except Exception as error:
                errors[1:] = [error]  # the first stays first
                return -(point @ point) / 2, -point

        return call

    def recorder(*_: int) -> Callable[[Floats], dict[str, Floats]]:
        # Else Python builds and frees a state for this Rust thread at every gradient, a fifth of a small fit.
        ctypes.pythonapi.PyGILState_Ensure()
        # nutpie does not say which chain a recorder serves, so each writes its own number into the trace.
        number = next(log_numbers)
        logs[number] = _ChainLog(problem, density, statistics, settings)
        label, add = {"log": np.array([float(number)])}, guarded(logs[number].add)

        def record(point: Floats) -> dict[str, Floats]:
            add(point)
            return label

        return record

    def report() -> None:
        if errors:
            raise errors[0]
        advance(sum(log.n_steps for log in list(logs.values())) / n_steps)

    def starting_point(chain_seed: int) -> Floats:
        jitter = np.random.default_rng(chain_seed).uniform(-_JITTER, _JITTER, len(density.start))
        return density.start + jitter

    model = from_pyfunc(
        len(density.start),
        lambda: guarded(density.value_and_gradient),
        recorder,
        [np.dtype("float64")],
        [(1,)],
        ["log"],
        make_initial_point_fn=starting_point,
    )
    sampler = nutpie.sample(
        model,
        draws=settings.draws * settings.thin,
        tune=settings.tune,
        chains=settings.chains,
        cores=min(settings.chains, joblib.cpu_count()) if problem.work > WORK_FOR_THREADS else 1,
        seed=seed,
        target_accept=settings.target_accept,
        maxdepth=settings.most_doublings,
        save_warmup=False,
        progress_bar=False,
        blocking=False,  # blocking would swallow Ctrl-C and return half a trace
    )
    trace = _finished(sampler, report)
    report()
    chains = [logs[int(number)] for number in trace.posterior["log"].to_numpy()[:, 0, 0]]
    draws = {name: np.array([chain.draws[name] for chain in chains]) for name in chains[0].draws}
    replicates = np.concatenate([chain.replicates for chain in chains])
    recorded = trace.sample_stats
    kept = {name: recorded[name].to_numpy()[:, :: settings.thin] for name in _SAMPLER_STATISTICS}
    diverging = recorded["diverging"].to_numpy()
    kept["diverging"] = diverging.reshape(settings.chains, settings.draws, settings.thin).any(axis=2)
    parameters = [draw for chain in chains for draw in chain.parameters]
    return Run(
        draws, kept, replicates, int(diverging.sum()), parameters=parameters, keep_every=settings.keep_every
    )


def _finished(sampler: Any, report: Callable[[], None]) -> Any:
    """Wait for the trace. `report` may raise to stop the run, which in a chain's own thread would be a Rust panic."""
    try:
        while True:
            report()
            with suppress(TimeoutError):
                return sampler.wait(timeout=_REPORT_SECONDS)
    except BaseException:
        sampler.cancel()
        raise
