"""The planner's power against fresh studies, and the coverage of intervals for a recalibrated judge.

python -m benchmarks.planning [recalibration | planner | crossed | nested | speed]
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np

import agreement as ag
from agreement.comparison import JudgeAndPanel
from agreement.matrix import parts_of
from agreement.planning.pilot import pilot_world
from benchmarks.coverage import row
from benchmarks.measuring import cpu_seconds
from support.coverage import Cell, panel

STUDIES = 2000


def planner():
    """Plan from a large pilot, then run the design in the pilot's own world, with its unequal physicians."""
    row("pilot", "cases x items", "predicted", "fresh studies")
    cells = [
        Cell("0-5", 30, 4),
        Cell(
            "0-5 top-heavy, lenient judge",
            60,
            4,
            {"ceiling": 1.5, "judges": {"judge": ag.SimulatedRater(0.3, 0.55)}},
        ),
        Cell("binary", 80, 3, {"scale": "0..1", "judges": {"judge": ag.SimulatedRater(noise=0.45)}}),
        Cell("0-19, few large cases", 6, 40, {"scale": "0..19", "physicians": panel(11)}),
    ]
    for cell in cells:
        pilot = cell.simulate(10**6, n_cases=60_000, items_per_case=5)
        plan = ag.plan_study(
            pilot, n_cases=cell.n_cases, items_per_case=cell.items_per_case, n_studies=STUDIES
        )
        fresh = [
            ag.compare_judge(cell.simulate(seed), "judge").verdict == "non-inferior"
            for seed in range(STUDIES)
        ]
        row(cell.name, f"{cell.n_cases} x {cell.items_per_case}", plan.to_frame()["power"][0], np.mean(fresh))


def planner_with_clusters(layout, studies=1500):
    """The same with a cluster. The last column plans from the same pilot with its cluster ignored."""
    n_cases, items, n_clusters, own_view = {"crossed": (40, 8, 8, 0.25), "nested": (80, 4, 6, 0.15)}[layout]
    judges = {"judge": ag.SimulatedRater(0.1, 0.5)}
    settings = {"n_clusters": n_clusters, "clusters": layout, "rater_cluster_sd": own_view, "judges": judges}
    cell = Cell(layout, n_cases, items, settings)
    # Each 0.001 by which the pilot's difference is off moves the power by a point.
    pilot = cell.simulate(10**6, n_cases=120_000, items_per_case=5, n_clusters=30_001)
    design = {"n_cases": n_cases, "items_per_case": items, "n_studies": studies}
    plan = ag.plan_study(pilot, n_clusters=n_clusters, **design).to_frame().iloc[0]
    ignored = (
        ag.plan_study(ag.RaterMatrix(replace(parts_of(pilot), cluster=None)), **design).to_frame().iloc[0]
    )
    fresh = [ag.compare_judge(cell.simulate(seed), "judge") for seed in range(studies)]
    row("design", "predicted power", "fresh", "predicted width", "fresh", "power, cluster ignored")
    row(
        f"{n_cases} x {items}, {n_clusters} {layout} clusters",
        plan["power"],
        np.mean([result.verdict == "non-inferior" for result in fresh]),
        f"{plan['width']:.3f}",
        f"{np.median([result.difference.high - result.difference.low for result in fresh]):.3f}",
        ignored["power"],
    )


def speed():
    """The default plan from a pilot, against analysing each of its studies, of which a tenth are timed."""
    pilot = ag.simulate_panel(
        n_cases=50, items_per_case=4, judges={"j": ag.SimulatedRater(0.1)}, rng=1
    ).ratings
    world, designs = pilot_world(pilot, "j")[0], list(product((10, 20, 40, 80, 160), (1, 4), (2,)))

    def study_by_study():
        return [JudgeAndPanel(world.sample(design, seed)).passes for design in designs for seed in range(100)]

    planned, looped = cpu_seconds(lambda: ag.plan_study(pilot), 2), 10 * cpu_seconds(study_by_study, 1)
    row(f"plan_study {planned:.1f} s", f"study by study {looped:.0f} s", f"{looped / planned:.1f} times")


def recalibration(studies=300):
    """The truth is what the study's own map, fitted on all its cases, does on very many new ones."""
    row("cases x items", "difference", "bias", "difference, map held fixed", "QWK of recalibrated noise")
    for n_cases, items in [(6, 30), (14, 6)]:
        cell = Cell("", n_cases, items, {"judges": {"judge": ag.SimulatedRater(-0.8, 0.35, 0.7)}})
        large = cell.simulate(10**6, n_cases=20_000, items_per_case=2)
        scores, truths, hits, noise = large.tensor().sel(rater="judge").to_series(), {}, [], []
        for seed in range(studies):
            ratings = cell.simulate(seed)
            levels = tuple(
                ag.ScoreMap.fit(ratings, "judge").apply({level: level for level in range(6)})["score"]
            )
            if levels not in truths:
                truths[levels] = ag.compare_judge(
                    large.with_judge(scores.map(dict(enumerate(levels))), "m"), "m"
                )
            recalibrated, truth = ag.recalibrate(ratings, "judge", name="m"), truths[levels]
            refitted, fixed = (
                ag.compare_judge(matrix, "m")
                for matrix in (recalibrated, recalibrated.select(raters=[*recalibrated.panel, "m"]))
            )
            pairs = (
                (refitted.difference, truth.difference),
                (refitted.bias, truth.bias),
                (fixed.difference, truth.difference),
            )
            hits.append([found.low <= true.value <= found.high for found, true in pairs])
            random = cell.simulate(seed, judges={"judge": ag.SimulatedRater(0.5, 1.0, 0.0)})
            recalibrated = ag.recalibrate(random, "judge", name="m")
            noise.append(
                ag.compare_judge(recalibrated.select(raters=[*recalibrated.panel, "m"]), "m").judge.value
            )
        row(f"{n_cases} x {items}", *np.mean(hits, axis=0), f"{np.mean(noise):+.3f}")


if __name__ == "__main__":
    others = {"recalibration": recalibration, "planner": planner, "speed": speed}
    for name in sys.argv[1:] or [*others, "crossed", "nested"]:
        others[name]() if name in others else planner_with_clusters(name)
