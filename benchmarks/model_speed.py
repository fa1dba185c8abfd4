"""The rater model's speed: beside the textbook model, with clusters, on a new machine, and as the study grows.

    python -m benchmarks.model_speed textbook [--draws 1000]
    python -m benchmarks.model_speed clusters [--judges 3]
    python -m benchmarks.model_speed first-fit
    python -m benchmarks.model_speed growth [--items-per-case 10] [--assign item]

Times are CPU seconds with a warm compile cache, except in first-fit.
ESS is ArviZ's bulk ESS for the textbook model, over all but its
effects of items and cases; for the rater model it is the smallest of all that the fit checks.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np

import agreement as ag
from agreement.matrix import parts_of

# A fit with a crossed cluster over one without; and compiling over importing the libraries.
CLUSTER_TARGET, COMPILE_TARGET = 2, 6
FIRST_FIT = """
import time
import agreement as ag
ratings = ag.simulate_panel(judges={"judge": ag.SimulatedRater()}).ratings
clock = [time.process_time()]
import arviz, nutpie, pymc
for _ in range(2):
    clock.append(time.process_time())
    ag.fit_rater_model(ratings, draws=10, progress=False)
print(*clock, time.process_time())
"""


def simulate(n_items=5250, items_per_case=10, physicians=11, assign="item"):
    return ag.simulate_panel(
        n_cases=n_items // items_per_case,
        items_per_case=items_per_case,
        physicians=physicians,
        assign=assign,
        judges={"judge": ag.SimulatedRater(bias=0.5)},
        rater_case_sd=0.15 if items_per_case > 1 else 0,
        rng=1,
    ).ratings


def timed_fit(ratings):
    ag.fit_rater_model(simulate(100), draws=10, progress=False)
    start = time.process_time()
    fit = ag.fit_rater_model(ratings, progress=False)
    return fit, time.process_time() - start


def beside_the_textbook(draws):
    """The textbook gets one chain of PyMC's default sampler, and its clock starts after compiling."""
    import arviz
    import pymc as pm

    from benchmarks.model_textbook import GLOBAL_PARAMETERS, textbook_bias, textbook_model

    ratings, clock = simulate(), []
    fit, seconds = timed_fit(ratings)
    ours = fit.diagnostics.min_ess / seconds
    print(f"rater model: {seconds:.0f} s, {ours:.2f} ESS a second. {fit.diagnostics}", flush=True)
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
    each = arviz.ess(trace, var_names=GLOBAL_PARAMETERS, method="bulk")
    ess = min(float(each[name].min()) for name in GLOBAL_PARAMETERS)
    seconds, after_tuning = clock[-1] - clock[0], clock[-1] - clock[draws]
    print(f"textbook: {seconds:.0f} s ({after_tuning:.0f} after tuning), ESS {ess:.0f}")
    print(
        f"ratio {ours * seconds / ess:.0f}; with the textbook's tuning free, {ours * after_tuning / ess:.0f}"
    )
    low, median, high = np.quantile(textbook_bias(trace.posterior), [0.025, 0.5, 0.975], axis=0)
    bias = fit.bias()
    widths = ((bias["high"] - bias["low"]) / (high - low)).to_numpy()
    print(
        f"biases differ by at most {abs(bias['value'] - median).max():.3f} points; widths over the textbook's: "
        f"physicians {widths[:-1].mean():.2f}, judge {widths[-1]:.2f}"
    )


def with_clusters(judges):
    ratings = ag.simulate_panel(
        n_cases=200,
        items_per_case=10,
        physicians=8,
        n_clusters=10,
        rater_cluster_sd=0.25,
        judges={f"judge-{index}": ag.SimulatedRater(bias=0.3) for index in range(judges)},
        rng=1,
    ).ratings
    _, without = timed_fit(ag.RaterMatrix(replace(parts_of(ratings), cluster=None)))
    fit, seconds = timed_fit(ratings)
    print(
        f"{seconds:.1f} s with clusters, {without:.1f} s without: {seconds / without:.2f} times. {fit.diagnostics}"
    )
    print("Approximated:", *fit.diagnostics.approximated)
    return seconds > CLUSTER_TARGET * without or not fit.diagnostics.ok


def first_fit():
    """Compiling is what the first fit takes beyond the second, in a process whose caches start empty."""
    with tempfile.TemporaryDirectory() as folder:
        caches = {"NUMBA_CACHE_DIR": folder, "PYTENSOR_FLAGS": f"base_compiledir={folder}"}
        printed = subprocess.check_output(
            [sys.executable, "-W", "ignore", "-c", FIRST_FIT], env=os.environ | caches
        )
    imports, first, second = np.diff(np.array(printed.split(), dtype=float))
    print(
        f"Compiling {first - second:.1f} s, importing {imports:.1f} s: {(first - second) / imports:.1f} times."
    )
    return first - second > COMPILE_TARGET * imports


def cost(*design):
    fit, seconds = timed_fit(simulate(*design))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, str(fit.diagnostics)


def growth(items_per_case, assign):
    print("| items | physicians | CPU s | peak GiB | |\n" + "|---" * 5 + "|")
    for n_items, physicians in [(5_000, 20), (50_000, 200)]:
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as fresh:
            seconds, peak, checks = fresh.submit(cost, n_items, items_per_case, physicians, assign).result()
        print(f"| {n_items:,} | {physicians} | {seconds:.0f} | {peak:.2f} | {checks} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for name, run, argument, options in [
        ("textbook", beside_the_textbook, "--draws", {"type": int, "default": 1000}),
        ("clusters", with_clusters, "--judges", {"type": int, "default": 3}),
        ("growth", growth, "--items-per-case", {"type": int, "default": 10}),
    ]:
        command = commands.add_parser(name)
        command.add_argument(argument, **options)
        command.set_defaults(run=run)
    commands.add_parser("first-fit").set_defaults(run=first_fit)
    commands.choices["growth"].add_argument("--assign", choices=["item", "case"], default="item")
    options = vars(parser.parse_args())
    return options.pop("run")(**options)


if __name__ == "__main__":
    sys.exit(bool(main()))
