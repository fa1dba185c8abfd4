"""Random studies in random layouts, beside other columns: equal once declared, and else equal or a question."""

import itertools
import os

import numpy as np
import pandas as pd
import pytest

import agreement as ag
from agreement.readers import OpenQuestions
from tests.readers.helpers import scores

PANELS = [("Ann", "Raj"), ("Ann", "Raj", "Mei"), ("dr_ida", "dr_omar", "dr_wei"), ("rater1", "rater2")]
SCALES = {"1..5": np.arange(1, 6), "0..1": np.arange(2), "bad,fair,good": np.array(["bad", "fair", "good"])}
# Columns that describe a row and hold no score.
BYSTANDERS = {
    "comment": lambda rng, n: [f"remark {number}" for number in rng.integers(10**6, size=n)],
    "confidence": lambda rng, n: rng.integers(1, 6, n),
    "seconds": lambda rng, n: rng.integers(5, 300, n),
    "timestamp": lambda rng, n: [f"2025-03-{day:02} 10:00" for day in rng.integers(1, 29, n)],
    "Overall": lambda rng, n: rng.integers(1, 6, n),
    "ward": lambda rng, n: rng.choice(["east", "west"], n),
}


def study(rng):
    """Return a long table of two or three criteria, in which each case has two responses, and its scale."""
    scale = rng.choice(list(SCALES))
    levels, raters = SCALES[scale], [*PANELS[rng.integers(len(PANELS))], "gpt"]
    criteria = ["tone", "harm", "facts"][: rng.integers(2, 4)]
    rows = []
    for case, system, criterion in itertools.product(range(rng.integers(12, 20)), ["oak", "elm"], criteria):
        quality = rng.uniform(-0.5, len(levels) - 0.5)
        for rater in raters:
            level = np.clip(round(quality + rng.normal(0, len(levels) / 5)), 0, len(levels) - 1)
            if rater == raters[0] or rng.random() > 0.05:
                rows.append((f"c{case}", system, criterion, rater, levels[level]))
    return pd.DataFrame(rows, columns=["case", "system", "criterion", "rater", "score"], dtype=object), scale


def spread(long, keys, joint="_"):
    wide = long.pivot(
        index=[name for name in long if name not in (*keys, "score")], columns=keys, values="score"
    )
    wide.columns = [joint.join(path) if len(keys) > 1 else path for path in wide.columns]
    return wide.reset_index(), list(wide.columns)


def with_ids(long):
    return long.assign(item=long["case"] + ":" + long.pop("system"))


def one_row_a_score(long, rng):
    return {"all": with_ids(long)}, {"item": "item", "rater": "rater", "score": "score"}


def rater_columns(long, rng):
    table, columns = spread(with_ids(long), ["rater"])
    return {"all": table}, {"raters": columns}


def criterion_columns(long, rng):
    table, columns = spread(with_ids(long), ["criterion"])
    return {"all": table}, {"criteria": columns}


def fields_in_headers(long, rng):
    keys = list(rng.permutation(["rater", "criterion", "system"])[: rng.integers(2, 4)])
    joint = rng.choice(["-", " ", "|", " / "])
    table, _ = spread(long if "system" in keys else with_ids(long), keys, joint)
    return {"all": table}, {"columns": joint.join(f"{{{key}}}" for key in keys)}


def criteria_in_ids(long, rng):
    long = with_ids(long)
    table, columns = spread(long.assign(item=long["item"] + "__" + long.pop("criterion")), ["rater"])
    return {"all": table}, {"raters": columns, "split": {"item": "{item}__{criterion}"}}


def a_file_for_each_rater(long, rng):
    tables = {
        rater: spread(own.drop(columns="rater"), ["criterion"])
        for rater, own in with_ids(long).groupby("rater")
    }
    return {rater: table for rater, (table, _) in tables.items()}, {
        "criteria": tables["gpt"][1],
        "rater": "file",
    }


def a_file_for_each_rater_and_system(long, rng):
    groups = long.groupby(["rater", "system"])
    tables = {f"{rater}-{system}": own.drop(columns=["rater", "system"]) for (rater, system), own in groups}
    return tables, {"split": {"file": "{rater}-{system}"}, "item": ["case", "system"]}


def a_judge_in_another_layout(long, rng):
    long = with_ids(long)
    panel, raters = spread(long[long["rater"] != "gpt"], ["rater"])
    judge, criteria = spread(long[long["rater"] == "gpt"].drop(columns=["rater", "case"]), ["criterion"])
    judge = judge.rename(columns={"item": "key"} | {name: f"llm {name}" for name in criteria})
    own = {"files": "gpt.csv", "item": "key", "columns": "llm {criterion}"}
    return {"panel": panel, "gpt": judge}, {"raters": raters, "tables": [own]}


def drafts_among_the_rows(long, rng):
    long = with_ids(long).assign(status="submitted")
    drafts = long.sample(frac=0.1, random_state=0).assign(rater="trainee", status="draft")
    return {"all": pd.concat([long, drafts])}, {"where": {"status": "submitted"}}


LAYOUTS = [
    *(one_row_a_score, rater_columns, criterion_columns, fields_in_headers, criteria_in_ids),
    *(
        a_file_for_each_rater,
        a_file_for_each_rater_and_system,
        a_judge_in_another_layout,
        drafts_among_the_rows,
    ),
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", range(int(os.environ.get("AGREEMENT_SEEDS", "4"))))
def test_a_study_reads_back(layout, seed, tmp_path):
    rng = np.random.default_rng([seed, *layout.__name__.encode()])
    long, scale = study(rng)
    clean = ag.rater_matrix(with_ids(long.copy()), scale=scale, judges="gpt")
    tables, declaration = layout(long.copy(), rng)
    bystanders = rng.choice(list(BYSTANDERS), rng.integers(3), replace=False)
    for name, table in tables.items():
        beside = table.assign(**{header: BYSTANDERS[header](rng, len(table)) for header in bystanders})
        beside.sample(frac=1, random_state=seed).to_csv(tmp_path / f"{name}.csv", index=False)

    def facts(ratings):
        return scores(ratings), set(ratings.panel), ratings.judges, set(ratings.cases)

    declared = ag.read_ratings(tmp_path, scale=scale, judges="gpt", **declaration)
    assert (facts(declared), declared.scale) == (facts(clean), clean.scale)
    try:
        proposed = ag.read_ratings(tmp_path)
    except OpenQuestions:
        return
    assert facts(proposed) == facts(clean)
