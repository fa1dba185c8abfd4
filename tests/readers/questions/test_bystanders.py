"""Bystander columns and missing codes give the clean ratings or a question, and never another number."""

import os

import numpy as np
import pandas as pd
import pytest

import agreement as ag
from agreement.readers import declaring
from tests.readers.helpers import scores
from tests.readers.questions.studies import wide_study

PANELS = [("rater1", "rater2"), ("dr_ida", "dr_omar", "dr_wei"), ("Ann", "Raj"), ("Ann", "Raj", "Mei")]
# Each kind has headers that give it away, and headers that do not.
BYSTANDERS = {
    "years": ["years_experience", "resident_pgy", "seniority", "resident_level"],
    "confidence": ["confidence", "certainty", "sure", "rater1_sure"],
    "mean": ["mean", "physician_avg", "overall", "human"],
    "count": ["n_raters", "votes", "passes"],
    "flag": ["is_hard", "flagged", "checked", "opened"],
    "gold": ["gold", "label", "ground_truth", "settled"],
    "timestamp": ["timestamp", "submitted", "when"],
}


def bystander(kind, panel, generator):
    size = len(panel)
    return {
        "years": generator.integers(1, generator.choice([5, 30]), size),
        "confidence": generator.integers(1, 6, size),
        "mean": panel.mean(axis=1).round(generator.choice([0, 2])),
        "count": (panel > 2).sum(axis=1),
        "flag": generator.integers(0, 2, size),
        "gold": np.floor(panel.median(axis=1)),
        "timestamp": (
            pd.Timestamp("2025-03-01") + pd.to_timedelta(generator.integers(0, 10**6, size), "s")
        ).astype(str),
    }[kind]


def long(wide, raters, extra, score):
    return {
        "all": pd.concat(
            wide.drop(columns=raters).assign(rater=r, **{score: wide[r]}, **extra()) for r in raters
        )
    }


def rater_columns(wide, raters, extra, score):
    return {"all": wide.assign(**extra())}


def files(wide, raters, extra, score):
    return {r: wide.drop(columns=raters).assign(**{score: wide[r]}, **extra()) for r in raters}


def pairs(wide, raters, extra, score):
    table = wide.drop(columns=raters[:-1])
    for slot, rater in enumerate(raters[:-1], 1):
        table = table.assign(**{f"grader{slot}": rater, f"score{slot}": wide[rater]})
    return {"all": table.assign(**extra())}


def criteria(wide, raters, extra, score):
    table = long(wide, raters, extra, "accuracy")["all"]
    return {"all": table.assign(safety=table["accuracy"].to_numpy()[::-1])}


def rater_rows(wide, raters, extra, score):
    table = wide.set_index("item")[raters].T.rename_axis("rater").reset_index()
    return {
        "all": table.assign(**{name: np.asarray(values)[: len(table)] for name, values in extra().items()})
    }


def written(tables, folder):
    folder.mkdir()
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


@pytest.mark.parametrize("layout", [long, rater_columns, files, pairs, criteria, rater_rows])
@pytest.mark.parametrize("seed", range(int(os.environ.get("AGREEMENT_SEEDS", "10"))))
def test_the_result_is_the_clean_one_or_a_question(layout, seed, tmp_path):
    generator = np.random.default_rng([seed, *layout.__name__.encode()])
    physicians = list(PANELS[generator.integers(len(PANELS))])
    raters, score = [*physicians, "gpt"], generator.choice(["score", "rating", "accuracy"])
    wide = wide_study(seed, generator.integers(60, 120), physicians, generator.choice([4, 5, 7]))
    headers = {generator.choice(BYSTANDERS[kind]): kind for kind in generator.choice(list(BYSTANDERS), 2)}
    code = generator.choice([-1, 99, -99, 999, 0, 0, 0, 0])
    lost = (generator.random((len(wide), len(raters))) < generator.choice([0.03, 0.25])) & bool(code)
    blank, coded = (wide.assign(**wide[raters].mask(lost, filler)) for filler in (np.nan, code))

    def extra():
        return {header: bystander(kind, blank[physicians], generator) for header, kind in headers.items()}

    clean = ag.read_ratings(written(layout(blank, raters, dict, score), tmp_path / "clean"), judges="gpt")
    folder = written(layout(coded, raters, extra, score), tmp_path / "untidy")
    for keywords in ({"judges": "gpt"}, {"judges": "gpt", "missing": [str(code or 99)]}):
        try:
            ratings = ag.read_ratings(folder, **keywords)
        except ag.RatingsError as error:
            assert "(--" in str(error)  # noqa: PT017
            continue
        explicit = ag.read_ratings(folder, **declaring(ratings.guesses, keywords))
        assert (explicit, explicit.guesses) == (ratings, ())
        # What varies as a score does may be read as one more criterion, which is never pooled with the rest.
        own = ratings.select(criterion=clean.criteria or score) if ratings.criteria else ratings
        assert {key[: 3 if clean.criteria else 2]: value for key, value in scores(own).items()} == scores(
            clean
        )
        assert (own.panel, own.scale) == (clean.panel, clean.scale)
