"""What each stored sample holds, as plain JSON values, and how that is compared with the release's."""

import json
import math

import pandas as pd

import agreement as ag
from tests.promises.examples import SAMPLES, fit, report

FULL_STUDIES = ["graded", "labels", "tasks", "rubric", "findings", "penalties"]
# No one file can hold every setting, since the layouts exclude each other.
SETTINGS_STUDIES = ["long", "sheet", "items", "counts"]
_SHARED_TABLES = ["to_frame", "noise", "population", "score_check", "agreement_check"]
_FIT_TABLES = {
    "graded": [*_SHARED_TABLES, "bias", "run_noise", "group_bias", "prior_sensitivity"],
    "labels": [*_SHARED_TABLES, "prevalence", "confusion"],
}


def columns(table):
    flat = table.reset_index(drop=table.index.names == [None], allow_duplicates=True)
    return {
        str(name): json.loads(one.to_json(orient="values", double_precision=12)) for name, one in flat.items()
    }


def matrix(name):
    ratings = ag.read_ratings(SAMPLES / name)
    lists = ["items", "cases", "criteria", "raters", "panel", "judges", "reference"]
    scales = {one: ratings.select(criterion=one).scale for one in ratings.criteria} or {"all": ratings.scale}
    by = "criterion" if len(scales) > 1 else "system"
    return {
        **{one: list(getattr(ratings, one)) for one in lists},
        "scales": {criterion: f"{one.kind}: {one}" for criterion, one in scales.items()},
        "ratings": columns(ratings.to_frame()),
        # These depend on what the file remembers of each judge: its folds, or its training cases.
        "comparisons": {
            judge: columns(ag.compare_judge(ratings, judge, by=by).to_frame()) for judge in ratings.judges
        },
    }


def fitted(study):
    one = fit(study)
    tables = {name: getattr(one, name)() for name in _FIT_TABLES[study]}
    tables["placement"] = one.placement("gpt").to_frame()
    tables["predict"] = one.predict("gpt", ["left", "both"] if one.is_nominal else [1, 4])
    return {name: columns(table) for name, table in tables.items()}


def score_map():
    loaded = ag.ScoreMap.load(SAMPLES / "score-map.json")
    new = pd.DataFrame({"item": "new", "criterion": ["clarity", "harm"], "score": [2, "mild"]})
    return {
        "judge": loaded.judge,
        "training_cases": list(loaded.training_cases),
        "points": columns(loaded.to_frame()),
        "applied": columns(loaded.apply(new)),
    }


def definition():
    loaded = ag.JudgeDefinition.load(SAMPLES / "judge.toml")
    return loaded.model_dump(mode="json") | {"rater": loaded.rater}


def settings_study(name):
    results = report(f"settings/{name}").to_dict()
    summary = {key: value for key, value in results.items() if key not in ("analyses", "protocols")}
    return summary | {
        "designs": {task: one["design"] for task, one in results["analyses"].items()},
        "verdicts": columns(report(f"settings/{name}").to_frame()),
        "protocols": dict.fromkeys(results["protocols"], True),
    }


CONTENTS = {
    "graded.nc": lambda: matrix("graded.nc"),
    "criteria.nc": lambda: matrix("criteria.nc"),
    "graded-fit.nc": lambda: fitted("graded"),
    "labels-fit.nc": lambda: fitted("labels"),
    "score-map.json": score_map,
    "judge.toml": definition,
    **{f"settings/{name}.toml": lambda name=name: settings_study(name) for name in SETTINGS_STUDIES},
}

# Wording may improve, and versions move on. These keep their type alone.
_FREE = {"notes", "versions", "skipped", "why_no_model", "not_run"}
# The release overturned these rankings on point estimates, though no grader shows a difference between the groups.
_TIED = {
    ("", "protocols", "systems", by, judge, "ranking_survives")
    for by, judge in [("system", "gpt"), ("system", "mended"), ("stage", "gpt")]
}
# The release quoted a bad cell and a reason from the user's file here.
_QUOTED_CELLS = {("", "provenance", "skipped_rows"), ("", "designs", "all", "raters", "gpt", "reasons")}


def _is_free(path, released):
    # The release wrongly stored `fragile` as false in every subgroup.
    is_corrected = "subgroups" in path and path[-1] == "fragile"
    # The limit of a bias was 0.15 SD, and is now that of the verdict.
    is_corrected |= "bias_flagged" in path
    is_sentence = path[-1] == "conclusion" and isinstance(released, str) and released.endswith(".")
    is_tied = path in _TIED and released is False
    return is_corrected or is_tied or is_sentence or not _FREE.isdisjoint(path)


def differences(released, today, path=("",)):
    """Yield each place where `today` lacks a key, or has another type or value. More keys are allowed."""
    place = "/".join(map(str, path))
    if path in _QUOTED_CELLS:
        return
    if type(today) is not type(released):
        yield f"{place}: {released!r:.80} became {today!r:.80}"
    elif isinstance(released, dict):
        for key, value in released.items():
            if key in today:
                # The release's verdict was the test on agreement alone.
                now = today.get("agreement_verdict", today[key]) if key == "verdict" else today[key]
                yield from differences(value, now, (*path, key))
            else:
                yield f"{place}/{key} is gone"
    elif _is_free(path, released):
        if isinstance(released, list) and not all(isinstance(one, str | bool) for one in today):
            yield f"{place} is no longer a list of text"
    elif isinstance(released, list):
        if len(today) != len(released):
            yield f"{place}: {len(released)} entries became {len(today)}"
        else:
            for position, pair in enumerate(zip(released, today, strict=True)):
                yield from differences(*pair, (*path, position))
    elif not (
        math.isclose(released, today, rel_tol=1e-6, abs_tol=1e-8)
        if type(today) is float
        else released == today
    ):
        yield f"{place}: {released!r} became {today!r}"
