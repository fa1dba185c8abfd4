"""Simulated studies that are sound or have one defect, and how often each caution fires."""

from collections import Counter
from dataclasses import replace

import numpy as np

import agreement as ag
from agreement.matrix import parts_of
from support.coverage import judge_fails_whole_cases, panel

PEER = ag.SimulatedRater()


def study(seed, judge=PEER, **design):
    usual = {"n_cases": 150, "items_per_case": 4, "physicians": panel(5), "judges": {"judge": judge}}
    return ag.simulate_panel(**usual | design, rng=seed)


def rescored(ratings, rater, change):
    """Replace a rater's scores by a function of them and of their items' positions."""
    parts = parts_of(ratings)
    own, score = parts.raters[parts.rating_rater] == rater, parts.score.copy()
    score[own] = change(score[own], parts.rating_unit[own])
    return ag.RaterMatrix(replace(parts, score=score))


def never_low(seed):
    return rescored(
        study(seed, ag.SimulatedRater(noise=0.3), ceiling=0.25).ratings,
        "judge",
        lambda score, _: np.maximum(score, 2),
    )


def knows_only_the_case(seed):
    simulated = study(seed, case_share=0.75)
    difficulty = simulated.quality.reshape(150, 4).mean(axis=1).repeat(4)
    return rescored(
        simulated.ratings, "judge", lambda _, item: np.clip(np.rint(2.5 + difficulty[item]), 0, 5)
    )


def one_at_random(seed):
    physicians = panel(5) | {"P3": ag.SimulatedRater(slope=0, noise=1.1)}
    return study(seed, ag.SimulatedRater(noise=1.1), physicians=physicians).ratings


def copied_column(seed):
    ratings = study(seed, physicians=panel(3), raters_per_item=3).ratings
    return rescored(ratings, "P2", lambda _, item: ratings.tensor().sel(rater="P1").values[item])


def changed(change, seed, *judge, **design):
    return ag.RaterMatrix(
        change(parts_of(study(seed, *judge, **design).ratings), np.random.default_rng([seed, 1]))
    )


def fails_whole_cases(seed):
    return changed(judge_fails_whole_cases, seed, ag.SimulatedRater(noise=0.4), n_cases=6, items_per_case=50)


def as_percentages(seed):
    ratings = study(seed, scale="interval 0..5").ratings
    wide = ag.RaterMatrix(replace(parts_of(ratings), scales=(ag.Scale.interval(0, 100),)))
    return rescored(wide, "judge", lambda score, _: 20 * score)


DEFECTS = {
    "misses-extremes": ("never gives 0 or 1", never_low),
    "case-only": ("knows only the case's difficulty", knows_only_the_case),
    "outlying-physician": ("is poor, and one of five physicians scores at random", one_at_random),
    "weak-panel": (
        "stands beside a panel at chance",
        lambda seed: (
            study(seed, physicians=dict.fromkeys("ABCDE", ag.SimulatedRater(slope=0, noise=1))).ratings
        ),
    ),
    "identical-raters": ("stands beside a physician's copied column", copied_column),
    "few-cases": ("fails 15% of whole cases (6 x 50; share of passes)", fails_whole_cases),
    "other-scale": ("scores from 0 to 100", as_percentages),
    "biased": ("scores 0.5 points too high", lambda seed: study(seed, ag.SimulatedRater(bias=0.5)).ratings),
    "collapsed": (
        "nearly always gives 5",
        lambda seed: study(seed, ag.SimulatedRater(bias=2.7, slope=0.2)).ratings,
    ),
    "fragile": (
        "fails 25% of its calls",
        lambda seed: study(seed, ag.SimulatedRater(noise=0.4, failure_rate=0.25)).ratings,
    ),
}
SOUND = {
    "0-5, 150 x 4": {},
    "0-5, 30 x 4": {"n_cases": 30},
    "0-5, 30 x 4, half singly graded": {"n_cases": 30, "singly_graded": 0.5},
    "0-5, 150 x 4, half singly graded": {"singly_graded": 0.5},
    "0-5, 30 x 4, three physicians": {"n_cases": 30, "physicians": panel(3)},
    "0-5, 30 x 10, 11 physicians, by case": {
        "n_cases": 30,
        "items_per_case": 10,
        "physicians": panel(11),
        "assign": "case",
    },
    "0-5 top-heavy, 60 x 4, complete": {"n_cases": 60, "ceiling": 1.8, "raters_per_item": None},
    "binary, 30 x 4": {"n_cases": 30, "scale": "0..1"},
    "binary, 12% positive, 100 x 3": {"n_cases": 100, "items_per_case": 3, "scale": "0..1", "ceiling": -1.3},
    "three labels, 50 x 4": {"n_cases": 50, "scale": "a,b,c"},
    "continuous, 100 x 1": {"n_cases": 100, "items_per_case": 1, "scale": "interval 0..100"},
    "0-5, 30 x 1": {"n_cases": 30, "items_per_case": 1},
}


def codes(comparison):
    return [note.code for note in comparison.cautions]


def share_found(code, studies):
    results = [ag.compare_judge(DEFECTS[code][1](seed), "judge") for seed in range(studies)]
    passes = [one for one in results if one.verdict == "non-inferior"]
    counted = passes if code == "few-cases" else results
    return np.mean([code in codes(one) for one in counted]), len(passes) / studies


def false_alarms(design, studies):
    found = [
        codes(ag.compare_judge(study(seed, **SOUND[design]).ratings, "judge")) for seed in range(studies)
    ]
    return np.mean([bool(one) for one in found]), Counter(code for one in found for code in one)
