"""The rater model's speed: beside the textbook model, and as the study grows.

    python -m benchmarks.model_speed textbook [--draws 1000]
    python -m benchmarks.model_speed growth [--items-per-case 10] [--assign item]

Times are CPU seconds with a warm compile cache. ESS is ArviZ's bulk ESS for the textbook model, over all but its
effects of items and cases; for the rater model it is the smallest of all that the fit checks.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import agreement as ag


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
        ("growth", growth, "--items-per-case", {"type": int, "default": 10}),
    ]:
        command = commands.add_parser(name)
        command.add_argument(argument, **options)
        command.set_defaults(run=run)
    commands.choices["growth"].add_argument("--assign", choices=["item", "case"], default="item")
    options = vars(parser.parse_args())
    options.pop("run")(**options)


if __name__ == "__main__":
    main()
