from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import agreement as ag
from agreement.bayes import stages
from agreement.bayes.sampling import nuts
from agreement.matrix.matrix import parts_of

SAMPLE = Path(__file__).parent / "samples" / "fit-v1.nc"
TABLES = ["bias", "noise", "run_noise", "population", "prior_sensitivity", "score_check", "agreement_check"]


def small_study(judges=("judge",)):
    return ag.simulate_panel(
        n_cases=4, physicians=3, judges=dict.fromkeys(judges, ag.SimulatedRater())
    ).ratings


def quick_fit(ratings, draws=100, **keywords):
    """Fit with short chains and no second attempt. The estimates are rough, and may be marked unusable."""

    def once(problem, summarise, draws, seed, advance):
        return nuts.sample(problem, summarise, nuts.Settings(draws, tune=100, lengths=(1,)), seed, advance)

    with mock.patch.object(stages, "sample_until_sound", once):
        return ag.fit_rater_model(ratings, draws=draws, **keywords)


def changed(ratings, **fields):
    """Return the matrix with some of its arrays replaced."""
    return ag.RaterMatrix(replace(parts_of(ratings), **fields))


def scores_of(ratings, rater):
    return ratings.to_frame().query("rater == @rater").set_index("item")["score"]


def with_maxima(ratings, maxima):
    """Turn scores on "interval 0..1" into whole points, out of maxima that the items take in turn."""
    parts = parts_of(ratings)
    maximum = np.resize(np.array(maxima, dtype=float), len(parts.items))
    score = np.round(parts.score * maximum[parts.rating_unit])
    return changed(ratings, score=score, max_score=maximum, scales=(ag.Scale.parse(f"0..{max(maxima)}"),))


def with_systems(ratings, names):
    """Give the items these systems in turn."""
    return changed(
        ratings, attributes={"system": np.resize(np.array(list(names), dtype=object), len(ratings.items))}
    )


def two_pools(gap, n_items=60):
    """Two pools of three physicians who share no item, the second `gap` more lenient."""
    tables = []
    for pool, shift in [("A", 0), ("B", gap)]:
        physicians = {f"{pool}{k}": ag.SimulatedRater(bias=shift) for k in range(3)}
        study = ag.simulate_panel(
            n_cases=n_items,
            items_per_case=1,
            physicians=physicians,
            judges={"judge": ag.SimulatedRater()},
            rater_case_sd=0,
            rng=len(tables),
        )
        table = study.ratings.to_frame()[["item", "rater", "score"]]
        tables.append(table.assign(item=pool + table["item"].astype(str), rater=table["rater"].astype(str)))
    return ag.rater_matrix(pd.concat(tables), scale="0..5", judges="judge")


def inside(table, truth):
    """Tell which rows' intervals hold the truth."""
    return (table["low"] <= truth) & (truth <= table["high"])
