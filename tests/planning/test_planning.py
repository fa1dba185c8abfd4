import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client
from matplotlib.figure import Figure
from pytest import approx
from typer.testing import CliRunner

import agreement as ag
from agreement.planning.simulated_raters import pilot_world, stated_world

SMALL = {"panel_agreement": 0.7, "n_cases": [8, 60], "items_per_case": 4, "n_studies": 60}


@pytest.fixture(scope="module")
def plan():
    return ag.plan_study(**SMALL)


def test_more_cases_give_more_power_and_the_cheapest_design_that_suffices_is_best(plan):
    table = plan.to_frame()
    assert table["power"][0] < 0.5 < 0.8 < table["power"][1]
    assert table["width"][0] > 2 * table["width"][1]
    assert plan.cite().startswith("60 cases of 4 responses, each scored by 2 physicians (480 scores)")
    assert list(plan.plot(Figure().subplots()).lines[0].get_ydata()) == table["power"].tolist()


def test_a_dask_cluster_gives_the_same_plan(plan):
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        assert ag.plan_study(**SMALL, executor=client.get_executor()).to_frame().equals(plan.to_frame())


def test_stated_agreement_is_what_gets_simulated():
    world = (
        stated_world(ag.Scale.parse("0..1"), 0.3)
        .with_agreement("physician", 0.6)
        .with_agreement("judge", 0.5)
    )
    fresh = ag.simulate_panel(
        n_cases=5000,
        scale="0..1",
        physicians=dict.fromkeys("ABC", world.physician),
        judges={"j": world.judge},
        rng=5,
    )
    result = ag.compare_judge(fresh.ratings, "j")
    assert (result.panel.value, result.judge.value) == approx((0.6, 0.5), abs=0.015)


def test_a_pilot_is_matched():
    pilot = ag.simulate_panel(
        n_cases=400, ceiling=1.5, case_share=0.5, judges={"j": ag.SimulatedRater(0.4, 0.6)}
    ).ratings
    world, observed = pilot_world(pilot, "j"), ag.compare_judge(pilot, "j")
    assert world.agreement() == approx((observed.panel.value, observed.judge.value), abs=0.015)
    assert (world.case_share, world.ceiling) == approx((0.5, 1.5), abs=0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to plan from"),
        ({"panel_agreement": 0.7, "judge_agreement": 0.95}, "out of reach"),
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
    assert "60 cases of 4 responses" in result.output
    assert np.array_equal(pd.read_csv(tmp_path / "a.csv")["meets_goal"], [False, True])
    assert "Median interval width" in (tmp_path / "a.svg").read_text()
