"""Small simulated studies of every kind, as posteriors."""

import numpy as np

import agreement as ag
from agreement.bayes import prepare
from agreement.bayes.graded import GradedProblem
from agreement.bayes.nominal import NominalProblem
from agreement.bayes.sampling import density_of
from tests.bayes.helpers import two_pools, with_maxima, with_systems

JUDGE = {"judge": ag.SimulatedRater(bias=0.4)}


def simulated(**options):
    return ag.simulate_panel(**{"n_cases": 5, "items_per_case": 6, "judges": JUDGE} | options).ratings


STUDIES = {
    "ordinal": lambda: prepare(simulated(singly_graded=0.3)),
    "binary, no judge": lambda: prepare(simulated(scale="0..1", judges=None)),
    "half points": lambda: prepare(simulated(scale="0..19 by 0.5", n_cases=20)),
    "continuous": lambda: prepare(simulated(scale="interval 0..100", ceiling=1.5)),
    "many bands": lambda: prepare(simulated(scale="interval 0..100", n_cases=4, items_per_case=200)),
    "maxima": lambda: prepare(with_maxima(simulated(scale="interval 0..1"), [3, 7, 19])),
    "pools": lambda: prepare(two_pools(1, n_items=10)),
    "groups": lambda: prepare(simulated(), bias_by="case"),
    "groups in pools": lambda: prepare(with_systems(two_pools(1, n_items=12), "ABC"), bias_by="system"),
    "600 raters an item": lambda: prepare(
        simulated(physicians=600, raters_per_item=None, n_cases=1, items_per_case=2)
    ),
    "mostly lone scores": lambda: prepare(simulated(physicians=20, n_cases=10)),
    "only lone scores": lambda: prepare(simulated(physicians=60, n_cases=5, items_per_case=2)),
    "clusters": lambda: prepare(simulated(n_clusters=4)),
    "nominal": lambda: prepare(simulated(scale="a,b,c,d")),
    "nominal in clusters": lambda: prepare(simulated(scale="a,b,c,d", n_clusters=4)),
    "runs": lambda: prepare(simulated(judges={"judge": ag.SimulatedRater(runs=3, run_noise=0.5)})),
}


def problem_at_a_random_point(name):
    study = STUDIES[name]()
    problem = (NominalProblem if study.is_nominal else GradedProblem)(study)
    density = density_of(problem)
    return problem, density, density.start + np.random.default_rng(1).normal(0, 0.3, len(density.start))
