"""Running NUTS on one posterior until its draws pass their checks."""

import ctypes
import math
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from queue import SimpleQueue
from typing import Any

import joblib
import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from agreement.bayes.sampling.coordinates import easy_density
from agreement.bayes.sampling.density import Density, Problem
from agreement.bayes.sampling.runs import CHAINS, Advance, Run, Summarise, Summary, by_name, diagnose, evenly
from agreement.core import Floats

# With less work than this in a gradient, threads would only queue for the interpreter.
WORK_FOR_THREADS = 4_000
_MANY_EFFECTS = 1_000
_JITTER = 0.3
_REPORT_SECONDS = 0.25
_STATES = 1000
_SAMPLER_STATISTICS = ["diverging", "energy", "n_steps", "step_size"]


@dataclass(frozen=True)
class Settings:
    draws: int
    tune: int = 200
    target_accept: float = 0.8
    most_doublings: int = 10
    # The chains are checked at these multiples of `draws`. R-hat often misses its limit by chance, and narrowly.
    lengths: tuple[float, ...] = (1, 1.25, 1.5, 2, 3)
    chains: int = CHAINS


class _Chain:
    """One chain in a thread of nutpie's, which takes as many steps as it is asked for and then waits.

    Draws are summarised as they come, so that memory does not follow the number of effects.
    """

    def __init__(
        self,
        density: Density,
        summarise: Summarise,
        settings: Settings,
        rng: np.random.Generator,
        cores: threading.Semaphore,
    ) -> None:
        self._density, self._summarise, self._settings = density, summarise, settings
        self._rng, self._cores = rng, cores
        self._requests: SimpleQueue[int] = SimpleQueue()
        self._paused = threading.Event()
        self._errors: list[Exception] = []
        self.n_steps = self._last_step = 0
        self.summaries: list[Summary] = []
        self.states: list[tuple[Floats, Summary]] = []
        model = from_pyfunc(
            len(density.start),
            lambda: partial(self._guarded, density.value_and_gradient),
            self._recorder,
            [],
            [],
            [],
            make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(
                density.start - _JITTER, density.start + _JITTER
            ),
        )
        self._sampler = nutpie.sample(
            model,
            draws=math.ceil(settings.draws * settings.lengths[-1]) + 2,
            tune=settings.tune,
            chains=1,
            seed=int(rng.integers(2**63)),
            target_accept=settings.target_accept,
            maxdepth=settings.most_doublings,
            save_warmup=False,
            progress_bar=False,
            blocking=False,
        )

    def request(self, last_step: int) -> None:
        self._paused.clear()
        self._requests.put(last_step)

    def has_paused(self) -> bool:
        """Wait a moment for the chain, and raise any error that it met."""
        paused = self._paused.wait(_REPORT_SECONDS)
        if self._errors:
            raise self._errors[0]
        with suppress(TimeoutError):
            self._sampler.wait(timeout=0.001)
        return paused

    def statistics(self, n_draws: int) -> Summary:
        recorded = self._sampler.inspect().sample_stats
        return {name: recorded[name].to_numpy()[0, :n_draws] for name in _SAMPLER_STATISTICS}

    def stop(self) -> None:
        self._requests.put(-1)
        self._cores.release(self._settings.chains)
        self._sampler.cancel()
        # It refers back to this chain, whose draws would then wait for a full garbage collection.
        del self._sampler

    def _guarded(self, work: Callable[[Floats], Any], point: Floats) -> Any:
        """An exception in the chain's thread would be a Rust panic. So it is kept, and the chain idles on a normal."""
        try:
            return work(point)
        except Exception as error:
            self._errors[1:] = [error]  # the first stays first
            return -(point @ point) / 2, -point

    def _recorder(self, *_: int) -> Callable[[Floats], Summary]:
        # Else Python builds and frees a state for this Rust thread at every gradient, a fifth of a small fit.
        ctypes.pythonapi.PyGILState_Ensure()
        return self._step

    def _step(self, point: Floats) -> Summary:
        if self.n_steps == self._last_step:
            self._last_step = self._requests.get()
            self._cores.acquire()
        if self.n_steps >= self._settings.tune:
            self._guarded(self._keep, point)
        self.n_steps += 1
        if self.n_steps == self._last_step:
            self._cores.release()
            self._paused.set()
        return {}

    def _keep(self, point: Floats) -> None:
        parameters = self._density.parameters(point)
        # A view would keep all the parameters alive.
        summary = {name: np.array(value) for name, value in self._summarise(parameters, self._rng).items()}
        self.summaries.append(summary)
        if len(self.summaries) % math.ceil(self._settings.chains * self._settings.draws / _STATES) == 0:
            self.states.append((parameters, summary))


def sample_until_sound(
    problem: Problem, summarise: Summarise, draws: int, seed: int, advance: Advance
) -> Run:
    """Sample, and sample again with short steps if a check fails."""
    settings = Settings(draws)
    if len(problem.effects.source) >= _MANY_EFFECTS:
        # Their number alone then limits the step, and 0.65 is the best rate (Beskos et al. 2013). A path of over 31
        # such steps has gone full circle and missed its U-turn.
        settings = Settings(draws, tune=150, target_accept=0.65, most_doublings=5)
    run = sample(problem, summarise, settings, seed, advance)
    if run.diagnostics.ok:
        return run
    run = sample(problem, summarise, Settings(draws, tune=600, target_accept=0.985), seed + 1, advance)
    return run._replace(diagnostics=replace(run.diagnostics, retried=True))


def sample(problem: Problem, summarise: Summarise, settings: Settings, seed: int, advance: Advance) -> Run:
    """Run NUTS, and let the same chains go on while only R-hat or the effective sample size falls short."""
    density = easy_density(problem)
    cores = threading.Semaphore(joblib.cpu_count() if problem.work > WORK_FOR_THREADS else 1)
    with ExitStack() as cleanup:
        chains = []
        for rng in np.random.default_rng([seed, 9]).spawn(settings.chains):
            chains.append(_Chain(density, summarise, settings, rng, cores))
            cleanup.callback(chains[-1].stop)
        for n_draws in (math.ceil(settings.draws * length) for length in settings.lengths):
            _run_to(chains, settings.tune + n_draws, advance)
            run = _thinned(chains, n_draws, settings.draws)
            if run.diagnostics.ok or run.diagnostics.divergences:
                break
    return run


def _run_to(chains: Sequence[_Chain], n_steps: int, advance: Advance) -> None:
    for chain in chains:
        chain.request(n_steps + 1)  # nutpie stores a step's statistics only after its summary is made
    paused = False
    while not paused:
        paused = all(chain.has_paused() for chain in chains)
        advance(sum(chain.n_steps for chain in chains) / len(chains) / (n_steps + 1))


def _thinned(chains: Sequence[_Chain], n_draws: int, n_kept: int) -> Run:
    """Keep evenly spaced draws of the whole chains. A divergence in a draw that is dropped still counts."""
    kept = evenly(n_draws, n_kept)
    draws = by_name([[chain.summaries[index] for index in kept] for chain in chains])
    recorded = [chain.statistics(n_draws) for chain in chains]
    whole = {name: np.array([each[name] for each in recorded]) for name in _SAMPLER_STATISTICS}
    statistics = {name: values[:, kept] for name, values in whole.items()}
    statistics["diverging"] = np.logical_or.reduceat(whole["diverging"], kept, axis=1)
    states = [state for chain in chains for state in chain.states]
    states = [states[index] for index in evenly(len(states), min(len(states), _STATES))]
    return Run(draws, diagnose(draws, int(whole["diverging"].sum())), states, statistics)
