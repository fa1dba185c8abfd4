"""Whether the rater model converges by default on public ratings, and how near it comes to the exact run.

AGREEMENT_REFERENCE_DATA=FOLDER python -m benchmarks.model_real_data [--only TEXT] [--exact]
"""

import argparse
import os
import time
from pathlib import Path

import pandas as pd

import agreement as ag

EMPATHY_SCALES = {
    "empatheticdialogues": "1..5",
    "lend_an_ear": "1..5",
    "epitome": "0..2",
    "perceived_empathy": "1..7",
}


def data_sets(folder):
    """Yield each data set's name and ratings."""
    yield (
        "clinician-uncertainty",
        ag.read_ratings(folder / "clinician-uncertainty/ratings.csv", role="kind", scale="0..1"),
    )
    yield "osce-notes", ag.read_ratings(folder / "osce-notes/ratings.csv", role="kind", scale="1..4")
    classics = folder / "classics"
    yield "holmquist", ag.read_ratings(classics / "holmquist.csv", scale="1..5")
    yield "anesthesia", ag.read_ratings(classics / "anesthesia.csv", run="replicate", scale="1,2,3,4")
    yield (
        "blood_pressure",
        ag.read_ratings(
            classics / "blood_pressure.csv", run="replicate", judges="S", scale="interval 0..300"
        ),
    )
    empathy = pd.read_csv(folder / "empathy/ratings.csv").query("rater != 'crowd'").dropna()
    for (framework, dimension), table in empathy.groupby(["framework", "dimension"]):
        scores = table[["item", "rater", "kind", "score"]]
        yield (
            f"empathy {framework} {dimension}",
            ag.rater_matrix(scores, role="kind", scale=EMPATHY_SCALES[framework]),
        )


def beside_exact(fit, exact):
    ours, theirs = (
        pd.concat([table.loc[list(fit.diagnostics.approximated)] for table in (each.bias(), each.noise())])
        for each in (fit, exact)
    )
    width = theirs["high"] - theirs["low"]
    gap, ratio = abs(ours["value"] - theirs["value"]) / width, (ours["high"] - ours["low"]) / width
    return f"  estimates within {gap.max():.2f} of the exact width; widths {ratio.min():.2f} to {ratio.max():.2f} of it"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the data sets whose name holds this text")
    parser.add_argument("--exact", action="store_true", help="also set each judge beside its exact run")
    options = parser.parse_args()
    print(
        "| data | physicians | judges | approximated | R-hat | ESS | divergences | retried | checks outside | CPU s |"
    )
    print("|---" * 10 + "|")
    for name, ratings in data_sets(Path(os.environ["AGREEMENT_REFERENCE_DATA"])):
        if options.only not in name:
            continue
        start = time.process_time()
        fit = ag.fit_rater_model(ratings)
        seconds, checks = time.process_time() - start, fit.diagnostics
        outside = pd.concat([fit.score_check()["outside"], fit.agreement_check()["outside"]])
        print(
            f"| {name} | {len(fit.panel)} | {len(fit.judges)} | {len(checks.approximated)} | {checks.max_rhat:.3f} "
            f"| {checks.min_ess:,.0f} | {checks.divergences} | {'yes' if checks.retried else 'no'} "
            f"| {outside.sum()} of {len(outside)} | {seconds:.0f} |",
            flush=True,
        )
        if options.exact and checks.approximated:
            print(beside_exact(fit, ag.fit_rater_model(ratings, exact=True)), flush=True)


if __name__ == "__main__":
    main()
