"""Random studies of every kind: the drafts name all that was computed and nothing else, and no setting is idle."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import agreement as ag
from agreement.reporting.document import Finding, plain, texts_of, walk
from agreement.reporting.sections import verdicts
from tests.reporting.pages import (
    all_text,
    text_of,
)
from tests.reporting.studies import Rater, table
from tests.reporting.test_formats import assert_numbers_match_json, compiled, numbers_of, saved

KINDS = ["panel", "no judge", "one physician", "reference", "own scale", "criteria", "weights", "no panel"]
SETTINGS = {
    "primary": "a",
    "metric": "spearman",
    "margin": 0.15,
    "target": 0.5,
    "generalize": "cases+raters",
    "simultaneous": True,
    "pool": False,
    "by": "ward",
    "cutoff": 1,
    "against": "any",
    "prevalence": 0.1,
    "sensitivity": 0.7,
}


@cache
def study(kind, seed):
    """Return random ratings of one kind, and random settings."""
    generator = np.random.default_rng([KINDS.index(kind), seed])
    scale, names = generator.choice(["0..1", "0..4"]), "ab"[: generator.integers(1, 3)] * (kind != "no judge")
    names = "ab" if kind == "no panel" else names
    judges = {
        name: Rater(bias=generator.normal(0, 0.4), failure_rate=generator.choice([0, 0.1])) for name in names
    }
    alone = {"physicians": 1, "raters_per_item": 1} if kind in ("one physician", "reference") else {}
    design = {"raters_per_item": generator.choice([2, 3]), "n_cases": 12, "items_per_case": 3} | alone
    rows = table(judges=judges, scale=scale, rng=seed, **design)
    keywords = {}
    if kind == "criteria":
        second = table(judges=judges, scale=scale, rng=seed + 100, **design)
        rows = pd.concat([rows.assign(criterion="first"), second.assign(criterion="second")])
    number = pd.factorize(rows["item"])[0]
    rows["ward"] = np.where(number < 18, "east", "west")
    if generator.random() < 0.5:
        rows["system"] = np.array(["x", "y", "z"])[number % 3]
    if kind == "reference":
        rows["role"] = rows["role"].replace("panel", "reference")
    if kind == "no panel":
        rows = rows[rows["role"] == "judge"]
    if kind == "own scale":
        rows["score"] = rows["score"].mask(rows["rater"] == "a", rows["score"] / 5)
        keywords = {"judge_scale": {"a": "interval 0..1"}}
    if kind == "weights":
        rows["w"], keywords = 1.0 + number % 4, {"weight": "w"}
    settings = {name: value for name, value in SETTINGS.items() if generator.random() < 0.4}
    if not judges:
        settings.pop("primary", None)
    return ag.rater_matrix(rows, scale=scale, **keywords), settings


@cache
def reported(kind, seed):
    ratings, settings = study(kind, seed)
    return ag.report(ratings, **settings)


def computed(results):
    """Each phrase of the Methods, and whether the JSON results hold that analysis."""
    analyses = results["analyses"].values()
    compared, details, tests = (
        [one for analysis in analyses for one in analysis[key].values()]
        for key in ("comparisons", "judges", "accuracy")
    )
    panels = [one["panel"] for one in analyses if one["panel"]]
    systems = [
        one for graders in results["protocols"].get("systems", {}).values() for one in graders.values()
    ]
    between = [figure for one in panels for figure in one["coefficients"].values()]
    keys = {key for one in panels for key in one["coefficients"]} | {one["metric"] for one in compared}
    return {
        "was non-inferior if": any(one["verdict"] for one in compared),
        "not compared with agreement between": any(not one["verdict"] for one in compared),
        "met the target": any(one["target_verdict"] for one in compared),
        "Bias was": any(one["bias"]["value"] is not None for one in compared),
        "max-t": any("max-t" in one["difference"]["method"] and one["verdict"] for one in compared),
        "criteria together": any(
            "tasks or criteria" in one["difference"]["method"] and (one["verdict"] or one["target_verdict"])
            for one in compared
        ),
        "Spearman's rank": "spearman" in keys,
        "quadratic-weighted": "qwk" in keys,
        "Fleiss's": "fleiss_kappa" in keys,
        "Gwet's": "gwet_ac" in keys,
        "Krippendorff's alpha (": "krippendorff_alpha" in keys,
        "intraclass": "icc" in keys,
        "split into components": any(one["components"] for one in panels),
        "pairs of physicians": bool(panels),
        "as a check": any(not check["skipped"] for one in panels for check in one["verification"].values()),
        "one physician left out": any(one["without_each"] for one in details),
        "no correction for chance": any(one["measures"] for one in details),
        "each subgroup of ward": any(one["subgroups"] for one in details),
        "misses and false alarms": any(one["cutoff_errors"] for one in details),
        "easier target": any(one["other_targets"] for one in compared),
        "paired differences in their agreement": any(one["judge_differences"] for one in analyses),
        "agreement with each other was computed": any(one["judge_pairs"]["estimates"] for one in analyses),
        "area under the ROC": bool(tests),
        "likelihood ratios": any(one["counts"] for one in tests),
        "held out in turn": any(one["held_out"] for one in tests),
        "highest threshold": any(one["threshold"] for one in tests),
        "at a prevalence": any(one["counts"] and one["ppv_at_prevalence"] for one in tests),
        "tied majority": any(one["n_ties"] for one in tests),
        "Mean scores by": bool(systems),
        "prediction-powered": any(one["correction_made"] for one in systems),
        "weighted by the inverse": any(one["design"]["weight"] for one in analyses),
        "only their order": any(one["design"]["judge_scales"] for one in analyses),
        "left out of the estimates": any(one["n_missing"] for one in results["raters"].values()),
        "jackknife over physicians": any(
            "new raters" in one["method"] for one in [*(one["judge"] for one in compared), *between]
        ),
        "unadjusted delete-one-case": any(
            "plain_jackknife" in one["variants"] for one in [*details, *panels]
        ),
        "observed rate in their stratum": any("selection-weights" in one["note_codes"] for one in compared),
        "Bayesian": any(one["model"] for one in analyses),
    }


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_the_drafts_name_what_was_computed_and_nothing_else(kind, seed):
    report = reported(kind, seed)
    results, methods = report.to_dict(), text_of(report, "Methods")
    assert {phrase: phrase in methods for phrase in computed(results)} == computed(results)
    for comparison in report._results.comparisons:
        for caution in comparison.cautions:
            assert verdicts.faults(comparison)[caution.code] in text_of(report, "Results")
            assert caution.advice not in text_of(report, "Results")
    main = "\n".join(plain(texts_of(block)) for block in walk(report._renderer.document.main_text))
    assert not re.search(r"[a-z]_[a-z]", main + text_of(report, "Drafts for a manuscript"))
    assert not re.search(r"--\w|\w=|pip install", all_text(report))
    assert not re.search(r"\bnan\b|\bNone\b|\b(QWK|kappa|rho) or \1\b", all_text(report))
    assert (
        "no verdict"
        not in next(one for one in report._renderer.document.opening if isinstance(one, Finding)).badge.words
    )
    assert numbers_of(report)
    assert_numbers_match_json(report, results)


@pytest.mark.parametrize("kind", KINDS)
def test_a_declared_setting_has_an_effect_or_says_why_not(kind):
    def outcome(report):
        results = report.to_dict()
        return results["analyses"], results["protocols"]

    (ratings, settings), report = study(kind, 0), reported(kind, 0)
    for name in settings:
        why = report.to_dict()["choices"][name]["why_unused"]
        if why:
            assert why in repr(report)
            continue
        without = ag.report(ratings, **{key: value for key, value in settings.items() if key != name})
        # These can ask for what would have been done anyway.
        is_default = name in ("pool", "cutoff") or (name == "primary" and len(ratings.judges) == 1)
        assert outcome(without) != outcome(report) or is_default, name


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_goes_through_every_format(kind, tmp_path):
    folder = saved(reported(kind, 0), tmp_path)
    assert "Supplement" in (folder / "report.md").read_text(encoding="utf-8")
    assert compiled(folder) >= 2
