"""The rater model's part of a report. The tests share one fit."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.bayes import RaterFit
from agreement.core import with_code
from agreement.reporting.document import Figure, plain
from agreement.reporting.sections.placement import PLACEMENT
from agreement.study.analyses import model
from tests.reporting.pages import (
    all_text,
    blocks,
    shows,
    table_of,
    text_of,
    texts,
)
from tests.reporting.studies import Rater, simulated, table, two_tasks
from tests.reporting.test_formats import assert_numbers_match_json


@pytest.fixture(scope="module")
def ratings():
    return simulated(
        {"lenient": Rater(bias=1.0, failure_rate=0.1)}, n_cases=60, items_per_case=1, scale="0..2"
    )


@pytest.fixture(scope="module")
def fit(ratings):
    return ag.fit_rater_model(ratings, rng=1)


def unconverged(fit, *raters):
    record = fit._record.copy()
    about = json.loads(record.attrs["description"])
    about["diagnostics"] |= {"max_rhat": 1.4, "unusable": raters}
    record.attrs = record.attrs | {"description": json.dumps(about)}
    return RaterFit(record)


def test_a_fit_that_the_user_made_gives_positions_and_codes_and_no_cell(ratings, fit):
    record = fit._record.copy()
    raters = record["posterior"]["rater"].to_numpy()
    renamed = np.where(raters == "P1", "ann@clinic.org", raters)
    record["posterior"] = record["posterior"].to_dataset().assign_coords(rater=renamed)
    about = json.loads(record.attrs["description"].replace('"P1"', '"ann@clinic.org"'))
    about["notes"].append(["left-out", "Missing (Jo Smith was discharged)."])
    record.attrs = record.attrs | {"description": json.dumps(about)}
    named = ag.rater_matrix(ratings.to_frame().replace({"rater": {"P1": "ann@clinic.org"}}), scale="0..2")
    results = ag.report(named, fit=RaterFit(record)).to_dict()
    assert not re.search("|".join(["clinic", "Smith", *ratings.items]), json.dumps(results))
    found = results["analyses"]["all"]["model"]
    assert "left-out" in found["note_codes"]
    assert found["bias"]["rater-1"]["value"] == approx(fit.bias().loc["P1", "value"])
    shown = {named.items[int(label[1:]) - 1] for label in found["furthest_items"]["lenient"]}
    assert set() < shown <= set(fit.item_placement("lenient").query("outside").index)


def test_the_report_places_the_judge(ratings, fit, tmp_path):
    report = ag.report(ratings, fit=fit)
    report.save(tmp_path / "report.md")
    results, said = report.to_dict(), all_text(report)
    placed = results["analyses"]["all"]["model"]["placements"]["lenient"]
    assert placed["bias"]["value"] == approx(fit.bias().loc["lenient", "value"])
    assert shows(texts(report, PLACEMENT), "placements/lenient/bias/value", "lenient/bias/low")
    assert "95% CrI" in text_of(report, PLACEMENT)
    assert "predicted" not in text_of(report, PLACEMENT) + text_of(report, "Results")
    drawn = next(one for one in blocks(report, Figure) if one.name == "placement").draw()
    for axes, estimates in zip(drawn.axes, (fit.bias(), fit.noise()), strict=True):
        judges, physicians = (line.get_xdata() for line in axes.lines[:2])
        assert [*judges, *physicians] == approx(estimates.loc[["lenient", *fit.panel], "value"].tolist())
    for part in [
        "Sensitivity to the prior",
        "The sampler converged",
        "simulated from the fit",
        "Samejima 1969",
    ]:
        assert part in said
    assert "prior" in plain(
        next(figure for figure in blocks(report, Figure) if figure.name == "predicted-range").caption
    )
    assert "pymc" in results["provenance"]["versions"]
    assert_numbers_match_json(report, results)


def test_a_judge_beyond_every_physician_is_said_to_be(ratings, fit):
    bias = fit.bias()["value"]
    assert bias["lenient"] > bias[list(ratings.panel)].max()
    report = ag.report(ratings, fit=fit)
    for title in (PLACEMENT, "Results"):
        assert re.search(r"higher \w+ every", text_of(report, title))
    assert not re.search("(is|more) lenient|strict", all_text(report))
    for higher, said in [("better", "more lenient than every"), ("worse", "stricter than every")]:
        directed = ag.rater_matrix(ratings.to_frame(), scale="0..2", higher=higher)
        assert said in text_of(ag.report(directed, fit=fit), PLACEMENT)


def test_two_physicians_give_one_line_and_no_figure():
    ratings = simulated({"j": Rater()}, physicians=2, n_cases=60, items_per_case=1, scale="0..2")
    _, line = text_of(ag.report(ratings, fit=True, rng=1), PLACEMENT).splitlines()
    assert "two physicians" in line


def test_items_outside_an_own_scale_and_weights_are_shown_and_named(tmp_path):
    judges = {"wild": Rater(noise=3), "metric": Rater()}
    rows = table(judges=judges, n_cases=60, items_per_case=1, scale="0..4")
    rows["score"] = rows["score"].mask(rows["rater"] == "metric", rows["score"] / 4)
    rows["w"] = 1.0 + rows["item"].str.endswith("1")
    ratings = ag.rater_matrix(rows, scale="0..4", judge_scale={"metric": "interval 0..1"}, weight="w")
    fit = ag.fit_rater_model(ratings, rng=1)
    report = ag.report(ratings, fit=fit)
    report.save(tmp_path / "report.md")

    items, main = fit.item_placement("wild"), text_of(report, PLACEMENT)
    share = np.average(items["outside"].astype(float), weights=1.0 + items.index.str.endswith("1"))
    assert shows(texts(report, "The rater model"), "wild/share_outside", "wild/held_out_share_outside")
    assert f"{share:.1%}" in text_of(report, "The rater model")
    rows = table_of(report, "The items on which").rows[1:]
    listed = [ratings.items[int(plain(row[0]).removeprefix("#")) - 1] for row in rows]
    beyond = np.maximum(items["low"] - items["score"], items["score"] - items["high"])
    assert beyond[listed].tolist() == beyond[beyond > 0].nlargest(10).tolist() != []

    assert shows(texts(report, PLACEMENT), "metric/noise_ratio/value")
    assert not shows(texts(report, PLACEMENT), "metric/bias/value")
    assert "undefined" not in main + text_of(report, "The rater model")
    methods = text_of(report, "Methods")
    assert ("Cornuet" in methods) == bool(fit.diagnostics.approximated)
    assert ("sampled together" in methods) == (set(fit.diagnostics.approximated) != set(judges))
    for part in ["no bias for metric", "by their sampling weights", "from the item's other physicians"]:
        assert part in methods
    assert "clusters" not in methods
    assert_numbers_match_json(report, report.to_dict())


@pytest.mark.parametrize("everyone", [False, True])
def test_an_unusable_fit_shows_none_of_its_numbers(ratings, fit, everyone, tmp_path):
    broken = unconverged(fit, "lenient", *ratings.panel * everyone)
    report = ag.report(ratings, fit=broken)
    report.save(tmp_path / "report.md")
    assert str(broken.diagnostics) in repr(report)
    assert "its bias" not in text_of(report, PLACEMENT)
    report.save(tmp_path / "report.tex")
    macros = (tmp_path / "report-numbers.tex").read_text(encoding="utf-8").splitlines()
    from_the_model = [line for line in macros if "/model/" in line]
    assert not [line for line in from_the_model if everyone or "lenient" in line]
    figure = tmp_path / "report-figures" / "placement.svg"
    assert not figure.exists() if everyone else "unusable" in figure.read_text(encoding="utf-8")
    assert not report.to_dict()["analyses"]["all"]["model"]["placements"]["lenient"]["usable"]


def test_fit_true_makes_the_same_fit_from_the_seed(ratings, fit):
    made, given = (ag.report(ratings, fit=one, rng=1).to_dict() for one in (True, fit))
    assert not made["choices"].pop("seed")["why_unused"]
    del given["choices"]["seed"]
    assert made == given


def test_each_task_gets_its_own_fit(fit, monkeypatch):
    fitted = []
    monkeypatch.setattr(model, "fit_rater_model", lambda ratings, **_: fitted.append(ratings.criteria) or fit)
    ag.report(two_tasks(), fit=True)
    assert fitted == [("diagnosis",), ("safety",)]


def test_a_fit_saved_without_its_items_says_why_none_are_listed(ratings, fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    why = "The fit was saved without its items"
    assert why in all_text(ag.report(ratings, fit=ag.load_fit(tmp_path / "fit.nc")))
    assert why not in all_text(ag.report(ratings, fit=fit))


def test_a_breakdown_by_the_clusters_is_left_out_of_the_model_with_the_reason(fit, monkeypatch):
    asked = []
    monkeypatch.setattr(model, "fit_for", lambda _, by, *rest: asked.append(by) or fit)
    rows = table(judges={"lenient": Rater()})
    rows["site"] = "s" + rows["case"].str[-1]
    for cluster, by in [("site", None), (None, "site")]:
        report = ag.report(ag.rater_matrix(rows, scale="0..5", cluster=cluster), by="site", fit=True)
        assert asked.pop() == by
        notes = with_code(report._results.models[""].notes, "no-group-bias")
        assert [found.text in all_text(report) for found in notes] == ([True] if by is None else [])


def test_a_model_that_cannot_be_fitted_is_explained():
    report = ag.report(simulated(raters_per_item=1), fit=True)
    why = report.to_dict()["analyses"]["all"]["why_no_model"]
    assert why
    assert why in all_text(report)
    assert "Bayesian" not in all_text(report)


def test_a_fit_of_other_ratings_is_refused(ratings, fit):
    with pytest.raises(ag.RatingsError, match="differ in the raters lenient"):
        ag.report(simulated(), fit=fit)
    with pytest.raises(ag.RatingsError, match="60 items, and the ratings have 50"):
        ag.report(ratings.select(items=ratings.items[:50]), fit=fit)
    with pytest.raises(ag.RatingsError, match="one fit cannot stand for each criterion"):
        ag.report(two_tasks(), fit=fit)


def test_a_fit_is_tied_to_the_scores_and_not_to_their_order(ratings, fit):
    def rebuilt(table):
        return ag.rater_matrix(table, case="case", role="role", scale=ratings.scale)

    table = ratings.to_frame()[::-1]
    assert ag.report(rebuilt(table), fit=fit).to_dict()["judges"]
    row = table.index[(table["rater"] == "lenient") & (table["score"] > 0)][0]
    table.loc[row, "score"] -= 1
    with pytest.raises(
        ag.RatingsError, match=r"other scores, scales, items, cases, clusters or weights of lenient\."
    ):
        ag.report(rebuilt(table), fit=fit)


def test_a_placements_caution_reaches_the_main_text_of_several_criteria(monkeypatch):
    rows = table(judges={"judge": Rater(failure_rate=0.4)})
    ratings = ag.rater_matrix(pd.concat([rows.assign(criterion=name) for name in "ab"]), scale="0..5")
    fit = ag.fit_rater_model(ratings.select(criterion="a"), rng=1)
    monkeypatch.setattr(model, "fit_for", lambda *_: fit)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    (caution,) = fit.placement("judge").cautions
    assert text_of(ag.report(ratings, fit=True), PLACEMENT).count(caution.text) == 1


def test_a_fit_that_was_made_beforehand_holds_no_word_for_the_panel(ratings, fit):
    said = all_text(ag.report(ratings, fit=fit, panel_name="nurses"))
    assert "every nurse" in said
    assert re.findall("(?i).{0,40}(?<!outlying-)physician.{0,40}", said) == []
