import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client
from matplotlib.figure import Figure
from pytest import approx
from typer.testing import CliRunner

import agreement as ag
from agreement.comparison import JudgeAndPanel, Question
from agreement.inference import Options
from agreement.planning.designs import side_by_side
from agreement.planning.pilot import _observed_moments, _true_moments, pilot_world
from agreement.planning.power import Simulator
from agreement.planning.simulated_raters import World

SMALL = {"panel_agreement": 0.7, "n_cases": [8, 60], "items_per_case": 4, "n_studies": 60}


@pytest.fixture(scope="module")
def plan():
    return ag.plan_study(**SMALL)


def test_more_cases_give_more_power_and_the_cheapest_design_that_suffices_is_best(plan):
    table = plan.to_frame()
    assert table["power"][0] < 0.5 < 0.8 < table["power"][1]
    assert table["width"][0] > 2 * table["width"][1]
    assert plan.best[["n_cases", "physician_scores"]].tolist() == [60, 480]
    assert "480" in plan.cite()
    assert list(plan.plot(Figure().subplots()).lines[0].get_ydata()) == table["power"].tolist()


def test_a_dask_cluster_gives_the_same_plan(plan):
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        assert ag.plan_study(**SMALL, executor=client.get_executor()).to_frame().equals(plan.to_frame())


def test_stated_agreement_is_what_gets_simulated():
    world = World(ag.Scale.parse("0..1")).with_agreement("physician", 0.6).with_agreement("judge", 0.5)
    fresh = ag.simulate_panel(
        n_cases=5000,
        scale="0..1",
        physicians=dict.fromkeys("ABC", world.physician),
        judges={"j": world.judge},
        rng=5,
    )
    result = ag.compare_judge(fresh.ratings, "j")
    assert (result.panel.value, result.judge.value) == approx((0.6, 0.5), abs=0.015)


@pytest.mark.parametrize("scale", ["1..5", ag.Scale.interval(0, 10)])
def test_the_exact_moments_are_those_of_simulated_scores(scale):
    world = World(
        ag.Scale.parse(scale),
        judge=ag.SimulatedRater(0.3, 0.2, 0.7),
        biases=(-0.5, 0.1, 0.4),
        ceiling=1.2,
        rater_case_sd=0.4,
        clusters="crossed",
        cluster_share=0.25,
        rater_cluster_sd=0.3,
    )
    sample = world.sample((30_000, 4, 2, 10_001))
    assert _true_moments(world) == approx(_observed_moments(sample), rel=0.04, abs=0.003)
    pair = JudgeAndPanel(sample)
    assert world.difference() == approx(pair.gap_on(sample).value, abs=0.005)


def test_a_pilots_fault_that_simulated_raters_lack_leaves_no_power():
    """This judge gives each response its case's mean score, and agrees well, since cases differ much."""
    table = ag.simulate_panel(n_cases=60, case_share=0.8).ratings.to_frame()[
        ["item", "case", "rater", "score"]
    ]
    by_case = table.assign(rater="j", score=table.groupby("case")["score"].transform("mean").round())
    pilot = ag.rater_matrix(pd.concat([table, by_case.drop_duplicates("item")]), judges="j")
    sizes = {"n_cases": 60, "items_per_case": 4, "n_studies": 20}
    assert ag.compare_judge(pilot, "j").agreement_verdict == "non-inferior"
    plan = ag.plan_study(pilot, **sizes)
    assert (plan.to_frame()["power"][0], plan.recommended) == (0, None)
    assert "case-only" in [note.code for note in plan.notes]
    assert ag.plan_study(pilot, judge_agreement=0.72, width=0.2, **sizes).to_frame()["power"][0] > 0.5


def test_a_pilot_is_matched():
    pilot = ag.simulate_panel(
        n_cases=400, ceiling=1.5, case_share=0.5, judges={"j": ag.SimulatedRater(0.4, 0.6)}
    ).ratings
    world, observed = pilot_world(pilot, "j")[0], ag.compare_judge(pilot, "j")
    assert world.agreement() == approx((observed.panel.value, observed.judge.value), abs=0.015)
    assert (world.case_share, world.ceiling) == approx((0.5, 1.5), abs=0.15)


def test_a_judge_among_widely_spread_physicians_is_held_to_their_limit():
    physicians = {
        name: ag.SimulatedRater(bias) for name, bias in zip("ABCD", (-0.6, -0.2, 0.2, 0.6), strict=True)
    }
    pilot = ag.simulate_panel(
        n_cases=400, physicians=physicians, judges={"j": ag.SimulatedRater(0.4)}
    ).ratings
    world, _ = pilot_world(pilot, "j")
    assert sorted(world.biases) == approx([-0.6, -0.2, 0.2, 0.6], abs=0.08)
    assert JudgeAndPanel(world.sample((400, 4, 2)), Question(margin=0.1), Options()).passes


@pytest.mark.parametrize("unit", ["item", "case"])
def test_an_enriched_pilot_is_weighted_to_its_population(unit):
    """All that the judge scored low is graded, and a fifth of the rest."""
    judges = {"j": ag.SimulatedRater(0.2, 0.6)}
    population = ag.simulate_panel(n_cases=1500, ceiling=1.0, case_share=0.5, judges=judges).ratings
    table = population.to_frame()
    judged = table[table["rater"] == "j"].groupby(unit)["score"].mean()
    weights = pd.Series(np.where(judged <= 2, 1, 5), judged.index)
    weights = weights[np.random.default_rng(0).random(len(weights)) < 1 / weights]
    pilot = ag.rater_matrix(table.assign(w=table[unit].map(weights)).dropna(subset="w"), weight="w")
    (world, notes), truth = pilot_world(pilot, "j"), ag.compare_judge(population, "j")
    assert world.agreement() == approx((truth.panel.value, truth.judge.value), abs=0.02)
    assert (world.case_share, world.ceiling) == approx((0.5, 1.0), abs=0.12)
    assert [note.code for note in notes] == ["weighted"]


@pytest.mark.parametrize("layout", ["crossed", "nested"])
def test_a_pilots_clusters_are_matched(layout):
    settings = {"n_clusters": 301, "clusters": layout, "cluster_share": 0.4, "rater_cluster_sd": 0.35}
    pilot = ag.simulate_panel(n_cases=1500, case_share=0.15, judges={"j": ag.SimulatedRater()}, **settings)
    world, _ = pilot_world(pilot.ratings, "j")
    assert (world.clusters, world.n_clusters) == (layout, 301)
    found = (world.case_share, world.cluster_share, world.rater_cluster_sd)
    assert found == approx((0.15, 0.4, 0.35), abs=0.07)


def test_few_clusters_widen_the_interval():
    design = {"n_cases": [5, 100], "items_per_case": 4, "n_studies": 30}
    plan = ag.plan_study(panel_agreement=0.7, n_clusters=[3, 50], clusters="nested", **design)
    table = plan.to_frame().set_index(["n_cases", "n_clusters"])
    assert table.index.tolist() == [(5, 3), (100, 3), (100, 50)]
    assert "designs-left-out" in [note.code for note in plan.notes]
    assert table["width"][100, 3] > 1.1 * table["width"][100, 50]
    assert plan.best[["n_cases", "n_clusters", "physician_scores"]].tolist() == [100, 50, 800]
    assert plan.plot(Figure().subplots()).lines[1].get_label().endswith("50 clusters")


def test_the_command_plans_with_a_pilots_cluster(tmp_path):
    from agreement.cli import app

    pilot = ag.simulate_panel(n_cases=20, n_clusters=6, judges={"j": ag.SimulatedRater()}).ratings
    pilot.to_frame().rename(columns={"cluster": "author"}).to_csv(tmp_path / "pilot.csv", index=False)
    flags = ["--cluster", "author", "--n-cases", "20", "--items-per-case", "6", "--n-studies", "5"]
    result = CliRunner().invoke(
        app, ["plan", str(tmp_path / "pilot.csv"), *flags, "--out", str(tmp_path / "a.csv")]
    )
    assert "crossed" in result.output
    assert pd.read_csv(tmp_path / "a.csv")["n_clusters"].tolist() == [6]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"panel_agreement": 0.7, "cluster_share": 0.3}, "n_clusters"),
        ({"panel_agreement": 0.7, "n_clusters": 1}, "n_clusters=1"),
        ({"panel_agreement": 0.7, "n_clusters": 4, "cluster_share": 0.9}, "0 to 1 - case_share"),
        ({"panel_agreement": 0.7, "n_clusters": 4, "clusters": "mixed"}, '"crossed" or "nested"'),
        ({"panel_agreement": 0.7, "n_clusters": 5000}, "fewer responses than clusters"),
        ({"panel_agreement": 0.7, "scale": ag.Scale.interval(0, np.inf)}, "inf"),
        ({}, "panel_agreement"),
        ({"panel_agreement": 0.7, "judge_agreement": 0.95}, "0.95"),
        (
            {"panel_agreement": 0.7, "physicians_per_item": 1, "power": 80},
            r"(?s)physicians_per_item=1.*power=80",
        ),
    ],
)
def test_bad_plans(options, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.plan_study(**options)


def test_the_command_writes_the_table_and_the_curve(tmp_path):
    from agreement.cli import app

    flags = [
        "plan",
        "--panel-agreement",
        "0.7",
        "--n-cases",
        "8",
        "--n-cases",
        "60",
        "--items-per-case",
        "4",
        "--n-studies",
        "20",
        "--width",
        "0.2",
    ]
    result = CliRunner().invoke(
        app, [*flags, "--out", str(tmp_path / "a.csv"), "--out", str(tmp_path / "a.svg")]
    )
    assert "480" in result.output
    assert np.array_equal(pd.read_csv(tmp_path / "a.csv")["meets_goal"], [False, True])
    assert "Median interval width" in (tmp_path / "a.svg").read_text()


def test_ways_to_grade_are_sized_for_the_power_and_rounds_are_recommended(plan):
    ways = plan.designs
    assert ways["physicians_per_item"].tolist() == [2, 3, 3]
    assert ways["power"].between(0.8, 0.82).all()
    assert (ways["most_scores"] == ways["physicians_per_item"] * ways["looks"].str[-1]).all()
    assert ways["expected_scores"].is_monotonic_decreasing
    assert f"--looks {','.join(map(str, ways['looks'][2]))})" in plan.cite()
    # The formula against simulation, for two physicians at random.
    (n_items,) = ways["looks"][0]
    simulated = ag.plan_study(panel_agreement=0.7, n_cases=n_items, items_per_case=1, n_studies=400)
    assert simulated.to_frame()["power"][0] == approx(0.8, abs=0.06)


@pytest.mark.parametrize("bias", [0.0, 0.3])
def test_power_is_that_of_studies_analysed_in_full(bias):
    """The lenient judge often passes on agreement alone."""
    world = World(ag.Scale.parse("0..5"), judge=ag.SimulatedRater(bias, 0.5 - bias / 2))
    power, error, width = Simulator(world, 0.1, Options(), 300, 0)((30, 4, 2))
    pairs = [JudgeAndPanel(world.sample((30, 4, 2), seed), Question(), Options()) for seed in range(150)]
    assert power == approx(np.mean([pair.passes for pair in pairs]), abs=2.5 * np.hypot(error, 0.04))
    assert width == approx(
        np.median([pair.difference.high - pair.difference.low for pair in pairs]), rel=0.05
    )


def test_ways_to_grade_are_large_enough_to_show_that_the_panel_is_not_weak():
    """Agreement alone would need 36 items, where a panel at 0.3 often seems to be under 0.2."""
    world = World(ag.Scale.parse("0..5")).with_agreement("physician", 0.3).with_agreement("judge", 0.45)
    (n_items,) = side_by_side(Simulator(world, 0.25, Options(), 80, 0), 0.8, 1)["looks"][0]
    pairs = (JudgeAndPanel(world.sample((n_items, 1, 2), seed), Question(margin=0.25)) for seed in range(150))
    assert 0.74 < np.mean([pair.passes for pair in pairs]) < 0.95


def test_no_way_to_grade_passes_a_judge_beyond_the_margin():
    plan = ag.plan_study(**SMALL | {"judge_agreement": 0.55})
    assert plan.designs.empty
    assert plan.recommended is None
