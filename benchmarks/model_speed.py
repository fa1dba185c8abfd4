"""The rater model's speed beside the textbook model's, and how its cost grows.

    python -m benchmarks.model_speed [--textbook-draws 1000]
    python -m benchmarks.model_speed --scaling

Times are CPU seconds with a warm compile cache and after imports. ESS is ArviZ's bulk ESS for the textbook
model, over all but its item latents; for the rater model it is the smaller of bulk and tail, over all that the
fit checks.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import arviz
import numpy as np
import pymc as pm

import agreement as ag
from agreement.bayes.checks import Checks
from agreement.bayes.graded import GradedProblem
from agreement.bayes.sampling import nuts
from agreement.bayes.study import prepare
from benchmarks.model_textbook import GLOBAL_PARAMETERS, textbook_bias, textbook_model


def simulate(n_items=5250, items_per_case=1, physicians=11, judges=1):
    return ag.simulate_panel(
        n_cases=n_items // items_per_case,
        items_per_case=items_per_case,
        physicians=physicians,
        judges={f"judge-{k}": ag.SimulatedRater(bias=0.5 - k / 10) for k in range(judges)},
        rater_case_sd=0.15 if items_per_case > 1 else 0,
        rng=1,
    ).ratings


def time_rater_model(name, ratings):
    start = time.process_time()
    fit = ag.fit_rater_model(ratings, progress=False)
    seconds, ess = time.process_time() - start, fit.diagnostics.min_ess
    print(
        f"{name}: {seconds:.0f} s, ESS {ess:,.0f}, {ess / seconds:.1f} a second. {fit.diagnostics}",
        flush=True,
    )
    return fit, ess / seconds


def time_textbook(ratings, draws):
    """Run PyMC's default sampler. The clock starts at its first step, so compiling is free."""
    clock = []
    with textbook_model(ratings):
        trace = pm.sample(
            draws,
            tune=draws,
            chains=1,
            random_seed=1,
            progressbar=False,
            compute_convergence_checks=False,
            nuts_sampler="pymc",
            callback=lambda **_: clock.append(time.process_time()),
        )
    ess = arviz.ess(trace, var_names=GLOBAL_PARAMETERS, method="bulk")
    ess = min(float(ess[name].min()) for name in GLOBAL_PARAMETERS)
    seconds, after_tuning = clock[-1] - clock[0], clock[-1] - clock[draws]
    print(
        f"textbook: {seconds:.0f} s ({after_tuning:.0f} after tuning), ESS {ess:.0f}, {ess / seconds:.2f} a second"
    )
    return trace, ess / seconds, ess / after_tuning


def compare(draws):
    ratings = simulate()
    fit, ours = time_rater_model("no cases, one judge", ratings)
    trace, textbook, after_tuning = time_textbook(ratings, draws)
    print(f"ratio {ours / textbook:.0f}; with the textbook's tuning free, {ours / after_tuning:.0f}")
    low, high = np.quantile(textbook_bias(trace.posterior), [0.025, 0.975], axis=0)
    widths = (fit.bias()["high"] - fit.bias()["low"]) / (high - low)
    print(
        f"width of bias intervals over the textbook's: mean {widths.mean():.2f}, most {widths.max():.2f}",
        flush=True,
    )
    for name, options in {
        "175 cases, one judge": {"items_per_case": 30},
        "no cases, ten judges": {"judges": 10},
    }.items():
        print(f"ratio {time_rater_model(name, simulate(**options))[1] / textbook:.0f}", flush=True)


def cost_of_a_short_chain(n_items, physicians):
    """Return CPU seconds, gradients a draw, and peak memory in MiB before and after."""

    def run(ratings, steps):
        study = prepare(ratings)
        settings = nuts.Settings(draws=steps, tune=steps, chains=1)
        return nuts.sample(GradedProblem(study), Checks(study).statistics, settings, 1, lambda _: None)

    run(simulate(100), 10)
    memory, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    steps = run(simulate(n_items, physicians=physicians), 100).sampler_statistics["n_steps"].mean()
    return (
        time.process_time() - start,
        steps,
        memory / 1024,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    )


def scaling():
    print(
        "| items | physicians | CPU s | ms an item | gradients a draw | peak MiB | added MiB |\n|"
        + "---|" * 7
    )
    for n_items, physicians in [(6_250, 25), (12_500, 50), (25_000, 100), (50_000, 200)]:
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as fresh:
            seconds, steps, before, after = fresh.submit(cost_of_a_short_chain, n_items, physicians).result()
        print(
            f"| {n_items:,} | {physicians} | {seconds:.1f} | {1000 * seconds / n_items:.2f} | {steps:.0f} "
            f"| {after:.0f} | {after - before:.0f} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--textbook-draws", type=int, default=1000, help="and as many to tune, in one chain")
    parser.add_argument("--scaling", action="store_true")
    options = parser.parse_args()
    scaling() if options.scaling else compare(options.textbook_draws)


if __name__ == "__main__":
    main()
