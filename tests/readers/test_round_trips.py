"""Random matrices, written in every layout and format, read back equal."""

import csv
import itertools
import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agreement as ag
from tests.readers.helpers import scores

IDS = ["007", "12", "20241031124050492385", "a,b", 'say "x"', "é;ü", "NA", "1.10", "x|y", "病例"]
RATERS = ["Ann", "Dr. Li", "O'Neil", "gpt-4.1", "Zoë", "42"]
SCALES = ["0..1", "0..5", "-2..2 by 0.5", "None<Mild<Severe", "cat,dog,bird", "interval 0..1"]


@st.composite
def studies(draw, criteria=("",)):
    """Return a scale and a long table with gaps and abstentions. Every item and rater has a score."""
    scale = ag.Scale.parse(draw(st.sampled_from(SCALES)))
    items = draw(st.lists(st.sampled_from(IDS), min_size=2, max_size=6, unique=True))
    raters = draw(st.lists(st.sampled_from(RATERS), min_size=2, max_size=4, unique=True))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = []
    for item, rater, criterion in itertools.product(items, raters, criteria):
        chance = rng.random() if item != items[0] and rater != raters[0] else 1
        value = scale.levels[rng.integers(len(scale.levels))] if scale.levels else round(rng.random(), 6)
        if chance > 0.2:
            rows.append((item, rater, criterion, value if chance > 0.3 else "cannot judge"))
    return scale, pd.DataFrame(rows, columns=["item", "rater", "criterion", "score"], dtype=object)


def write_text(frame, path, **settings):
    frame.to_csv(path, index=False, **settings)


WRITERS = {
    "plain.csv": write_text,
    "excel.csv": lambda frame, path: write_text(
        frame, path, sep=";", encoding="utf-8-sig", quoting=csv.QUOTE_ALL
    ),
    "unicode.txt": lambda frame, path: write_text(frame, path, sep="\t", encoding="utf-16"),
    "book.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "book.ods": lambda frame, path: frame.to_excel(path, index=False, engine="odf"),
    "table.parquet": lambda frame, path: frame.astype("string").to_parquet(path),
    "array.json": lambda frame, path: frame.to_json(path, orient="records"),
    "lines.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


def spread(long, key):
    """Give each value of `key` a column. Return the table and those columns."""
    rest = [name for name in long if name not in (key, "score")]
    wide = long.pivot(index=rest, columns=key, values="score")
    return wide.reset_index().rename_axis(columns=None), list(wide.columns)


def expected(long):
    keys = long.drop(columns="score").itertuples(index=False, name=None)
    return dict(zip(keys, long["score"].replace("cannot judge", "abstained"), strict=True))


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=12)
@given(study=studies(criteria=("tone", "harm, overall")))
def test_every_layout_in_every_format(name, study):
    scale, full = study
    single = full[full["criterion"] == "tone"].drop(columns="criterion")
    layouts = [(full, full, {}), (single, single, {})]
    for long, key, keyword in [
        (full, "rater", "raters"),
        (full, "criterion", "criteria"),
        (single, "item", "items"),
    ]:
        wide, columns = spread(long, key)
        layouts.append((long, wide, {keyword: columns}))
    with tempfile.TemporaryDirectory() as folder:
        for long, table, keywords in layouts:
            WRITERS[name](table, path := Path(folder, name))
            ratings = ag.read_ratings(path, scale=scale, **keywords)
            assert scores(ratings) == expected(long)
            assert ratings == ag.rater_matrix(table, scale=scale, **keywords)


@settings(max_examples=15)
@given(study=studies(criteria=("tone", "harm")), name=st.sampled_from(list(WRITERS)))
def test_a_file_or_a_sheet_for_each_rater(study, name):
    scale, long = study
    tables = {
        rater: spread(own.drop(columns="rater"), "criterion")[0] for rater, own in long.groupby("rater")
    }
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{rater}_{name}") for rater in tables]
        with pd.ExcelWriter(book := Path(folder, "all.xlsx")) as sheets:
            for path, (rater, table) in zip(paths, tables.items(), strict=True):
                WRITERS[name](table, path)
                table.to_excel(sheets, sheet_name=rater, index=False)
        assert scores(ag.read_ratings(paths, scale=scale)) == expected(long)
        assert scores(ag.read_ratings(book, scale=scale, sheet="*")) == expected(long)


@given(counts=st.lists(st.integers(0, 5), min_size=9, max_size=9).filter(any))
def test_a_count_table(counts):
    table = pd.DataFrame(np.reshape(counts, (3, 3)), index=["0", "1", "2"], columns=[0, 1, 2])
    dense = ag.rater_matrix(table, counts=True, scale="0..2").tensor().values
    assert Counter(map(tuple, dense)) == Counter(
        dict(zip(itertools.product(range(3), repeat=2), counts, strict=True))
    )


@given(study=studies())
def test_scores_keyed_by_rater(study):
    scale, long = study
    nested = {rater: dict(own[["item", "score"]].values) for rater, own in long.groupby("rater")}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "scores.json")).write_text(json.dumps(nested))
        ratings = ag.read_ratings(path, scale=scale, raters=list(nested))
    assert scores(ratings) == expected(long.drop(columns="criterion"))


@given(study=studies(criteria=("tone", "harm")), with_cases=st.booleans())
def test_a_matrix_survives_its_own_views(study, with_cases):
    scale, long = study
    judge = long["rater"].iloc[-1]
    long = pd.concat([long.assign(run=1), long[long["rater"] == judge].assign(run=2)])
    long = long.assign(system=long["item"].str.len().astype(str), points=long["criterion"].map({"tone": -2}))
    if with_cases:
        long["case"] = long["item"].map(IDS.index) % 3
    ratings = ag.rater_matrix(long, scale=scale, judges=[judge], panel=list(set(long["rater"]) - {judge}))
    assert ag.rater_matrix(ratings.to_frame(), scale=scale) == ratings

    dense = ag.rater_matrix(ratings.tensor())
    assert scores(dense) == {key: score for key, score in scores(ratings).items() if score != "abstained"}
    assert (dense.judges, dense.scale, dense.cases) == (ratings.judges, scale, ratings.cases)
