"""Grading in rounds, through `agreement sample` and filled workbooks. All is simulated."""

import json
import re
import shutil
from collections import Counter
from itertools import combinations

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import agreement as ag
from agreement.cli import app
from agreement.matrix import STRATUM, look_of, parts_of
from agreement.planning.assignment import assign_several
from agreement.planning.rates import sampling_rates
from agreement.planning.strata import item_strata
from support.designs import World, judge
from tests.planning.test_sample_loop import SHEET, command, fill, rows_of, weights_of
from tests.reporting.pages import text_of

GRADERS = ["Ann", "Raj", "Mei", "Tom"]


class Study:
    """A judge's scores in a file, and what each of four graders would say of every item."""

    def __init__(self, folder, looks, *flags, graders=GRADERS, seed=0, **world):
        self.drawn = World(n_items=1200, per_case=4, biases=(0,) * 4, reads=4, **world).draw(seed)
        self.table = pd.DataFrame(
            {"item": range(1200), "case": np.arange(1200) // 4, "gpt": self.drawn.judge}
        )
        self.file, self.folder = folder / "gpt.csv", folder / "sample"
        self.table.to_csv(self.file, index=False)
        self.command = ["sample", self.file, "--judge", "gpt", "--scale", "1..5", "--out", self.folder]
        self.command += ["--graders", ",".join(graders), "--codes"]
        command(*self.command, "--looks", looks, *flags)

    def key(self, number):
        name = "key.json" if number == 1 else f"key-round{number}.json"
        return pd.DataFrame(json.loads((self.folder / name).read_bytes())["sample"]).set_index("id")

    def fill(self, number, **stops_after):
        items = self.key(number)["item"]
        for path in self.folder.glob(f"*-round{number}.xlsx"):
            book, grader = openpyxl.load_workbook(path), path.stem.split("-")[0]
            for row in rows_of(book[SHEET])[: stops_after.get(grader)]:
                row["score"].value = int(self.drawn.panel[int(items[row["id"].value]), GRADERS.index(grader)])
            book.save(path)

    def next(self, *flags):
        return command(*self.command, "--next", *flags)

    def refusal(self, *flags):
        before = sorted(self.folder.iterdir())
        with pytest.raises(ag.RatingsError) as caught:
            CliRunner().invoke(app, list(map(str, [*self.command, *flags])), catch_exceptions=False)
        assert sorted(self.folder.iterdir()) == before
        return str(caught.value)

    @property
    def look(self):
        return look_of(parts_of(ag.read_ratings(self.folder)))


def test_three_rounds_with_a_grader_who_stops_early(tmp_path):
    study = Study(tmp_path, "40,80,320", "--margin", 0.08, seed=1)
    study.fill(1)
    assert "inconclusive" in study.next()
    study.fill(2, Raj=6, Tom=20)
    study.next()
    short = study.key(2).index.size - study.look.items[-1]
    assert short > 0
    study.fill(3, Raj=0)
    assert "finished" in study.next()
    assert not list(study.folder.glob("*round4*"))

    key, ratings = study.key(3), ag.read_ratings(study.folder)
    assert key["item"].is_unique
    assert len(key) == 320 + short
    assert set(key["graders"].map(len)) == {3}
    assert (study.look.items, study.look.is_final) == ((40, 80 - short, 320), True)
    # Over all rounds, the weights restore each of the judge's scores to its size in the population.
    weights = weights_of(ratings)
    restored = weights.groupby(study.drawn.judge[weights.index.astype(int)]).sum()
    assert restored.to_dict() == pytest.approx(Counter(study.drawn.judge))
    for row in ratings.to_frame().query("rater != 'gpt'").itertuples():
        assert row.score == study.drawn.panel[int(row.item), GRADERS.index(row.rater)]

    found = ag.compare_judge(ratings, "gpt")
    truth = ag.compare_judge(study.drawn.ratings(), "judge")
    assert found.difference.low < truth.difference.value < found.difference.high
    assert (found.verdict, found.margin) == ("non-inferior", 0.08)
    ratings.save(tmp_path / "saved.nc")
    assert ag.compare_judges(ag.read_ratings(tmp_path / "saved.nc"))["gpt"].cite() == found.cite()
    for analysis in (ag.compare_judges, ag.report):
        with pytest.raises(ag.RatingsError, match=r"margin=0\.2"):
            analysis(ratings, margin=0.2)
    assert ag.compare_judge(ratings, "gpt", metric="percent_agreement", margin=0.2).margin == 0.2
    with pytest.raises(ag.RatingsError, match="scale"):
        ag.read_ratings(study.folder, scale="1..7")
    for view in (ratings.to_frame(), ratings.tensor()):
        again = ag.compare_judge(ag.rater_matrix(view, scale="1..5"), "gpt")
        assert (again.look, again.margin) == (found.look, 0.08)
        assert again.difference.low == pytest.approx(found.difference.low)
    report = ag.report(ratings).to_dict()
    assert report["choices"]["margin"]["value"] == 0.08
    assert report["analyses"]["all"]["comparisons"]["gpt"]["difference"]["low"] == found.difference.low
    assert ag.report(ratings, leave_out=["gpt"]).to_dict()["choices"]["primary"]["value"] is None
    with pytest.raises(ag.RatingsError, match=r"looks=\[320\]"):
        ag.compare_judge(ratings, "gpt", looks=[320])


def test_a_poor_judge_ends_the_study_in_the_first_round(tmp_path):
    study = Study(tmp_path, "60,120,180", judges=judge(noise=2.5))
    study.fill(1)
    assert "--ignore-futility" not in study.next()
    assert ag.compare_judge(ag.read_ratings(study.folder), "gpt").verdict == "inferior"
    assert not list(study.folder.glob("*round2*"))


def test_a_judge_that_falls_short_ends_the_study_for_futility_unless_told_to_go_on(tmp_path):
    study = Study(tmp_path, "50,80,110,140", judges=judge(noise=1.1))
    study.fill(1)
    assert "--ignore-futility" in study.next()
    assert not list(study.folder.glob("*round2*"))
    assert ag.compare_judge(ag.read_ratings(study.folder), "gpt").verdict == "inconclusive"
    assert "--next" in study.refusal("--looks", "50,80", "--ignore-futility")
    study.next("--ignore-futility")
    assert len(study.key(2)) == 80


def test_the_drafts_give_what_a_reader_needs_to_follow_a_stop_for_futility(tmp_path):
    study = Study(tmp_path, "50,80,110,140", judges=judge(noise=1.1), graders=GRADERS[:2])
    study.fill(1, Ann=43)
    study.next("--ignore-futility")
    study.fill(2)
    ratings = ag.read_ratings(study.folder)
    found, report = ag.compare_judge(ratings, "gpt"), ag.report(ratings)
    assert {"futility", "stratified-draw"} <= {note.code for note in found.notes}
    methods, results = text_of(report, "Methods"), text_of(report, "Results")
    nominal = re.search(r"nominal level ([\d.]+%)", found.difference.method)[1]
    assert all(fact in methods for fact in (" 43 items", nominal, "stratified"))
    assert "futility" in results
    assert found.p_value >= 0.5
    assert "p ≥ 0.5" in results


def test_an_unplanned_last_round_spends_what_is_left(tmp_path):
    study = Study(tmp_path, "20,200,400", "--margin", 0.02, graders=GRADERS[:2])
    study.fill(1)
    assert "380" in study.refusal("--next", "--last", "--n", 381)
    study.next("--last", "--n", 30)
    assert study.look.items == (20,)
    study.fill(2, Ann=28)
    assert (study.look.items, study.look.is_final) == ((20, 48), False)
    assert "--last" in study.refusal("--next")
    study.next("--last")
    study.fill(3)
    assert (study.look.items, study.look.is_final) == ((20, 48, 50), True)
    assert "finished" in study.next()


def test_what_would_spoil_the_plan_is_refused(tmp_path):
    study = Study(tmp_path, "20,40,60", "--margin", 0.02)
    assert "key.json" in study.refusal("--next")
    study.fill(1)
    assert "[20, 40, 90]" in study.refusal("--next", "--looks", "20,40,90")
    assert "--margin" in study.refusal("--next", "--margin", 0.2)
    assert "--n" in study.refusal("--next", "--n", 5)
    assert "--show" in study.refusal("--next", "--show", "case")
    assert "1,200" in study.refusal("--looks", "600,1800")
    study.table.assign(gpt=study.table["gpt"].to_numpy()[::-1]).to_csv(study.file, index=False)
    assert "not those" in study.refusal("--next")
    study.table.sample(frac=1, random_state=0).to_csv(study.file, index=False)

    shutil.copytree(study.folder, tmp_path / "copy")
    study.next()
    assert "round 2" in study.refusal("--next")
    # A second round that was drawn otherwise has the same ids for other items.
    study.next("--out", tmp_path / "copy", "--last", "--n", 20)
    shutil.copy(tmp_path / "copy" / "Ann-round2.xlsx", study.folder)
    with pytest.raises(ag.RatingsError, match=r"Ann-round2\.xlsx"):
        ag.read_ratings(study.folder)


def test_rates_are_neymans_for_a_rare_label():
    """With three reads of a yes or no, the influence on the difference has a closed form."""
    study = World(n_items=100_000, scale="0..1", rate=0.04, reads=3).draw(0)
    yes, said = study.panel.mean(axis=1), study.judge
    kappa = ag.cohen_kappa(study.ratings()).value
    influence = 3 * yes * (1 - yes) - np.abs(said - yes) + (1 - kappa) * 0.92 * (said - yes)
    parts = parts_of(study.ratings(False))
    rates = sampling_rates(parts, "judge", item_strata(parts, "judge"))
    assert rates["1"] / rates["0"] == pytest.approx(
        influence[said == 1].std() / influence[said == 0].std(), rel=0.15
    )


def test_strata_are_credited_only_where_the_weights_restore_them():
    study = World(n_items=3000).draw(0)
    low = study.judge <= 2
    chosen = study.drawn(np.where(low, 0.3, 0.1))
    table = study.ratings(chosen).to_frame().drop(columns="read_order", errors="ignore")
    item = table["item"].astype(int).to_numpy()
    weight = np.where(
        chosen, np.where(low, low.sum() / (low & chosen).sum(), (~low).sum() / (~low & chosen).sum()), np.nan
    )
    table = table.assign(w=weight[item], **{STRATUM: np.where(low, "low", "high")[item]})

    def error(rows):
        ratings = ag.rater_matrix(rows, weight="w", scale="1..5")
        return ag.compare_judge(ratings, "judge").bias.standard_error

    gap = study.judge - study.panel.mean(axis=1)
    within = sum(
        side.mean() ** 2 * gap[side & chosen].var(ddof=1) / (side & chosen).sum() for side in (low, ~low)
    )
    between = low.mean() * (~low).mean() * (gap[low].mean() - gap[~low].mean()) ** 2 / 3000
    assert error(table) == pytest.approx(np.sqrt(within + between), rel=0.01)
    assert error(table.drop(columns=STRATUM)) > 1.02 * np.sqrt(within + between)
    assert error(table[item < 2000]) == error(table[item < 2000].drop(columns=STRATUM))


@pytest.mark.parametrize("n_graders", [3, 4, 6, 7])
def test_three_reads_are_shared_evenly(n_graders):
    assigned = assign_several(101, list("abcdefg"[:n_graders]), 3, np.random.default_rng(0))
    loads = Counter(name for names in assigned for name in names)
    pairs = Counter(pair for names in assigned for pair in combinations(names, 2))
    assert {len(set(names)) for names in assigned} == {3}
    assert max(loads.values()) - min(loads.values()) <= 1
    assert len(pairs) == n_graders * (n_graders - 1) // 2


@pytest.mark.parametrize(
    ("scores", "flags"),
    [
        (["mild", "other", "severe"], ["--scale", "mild,other,severe"]),
        (np.arange(101), ["--scale", "0..1", "--judge-scale", "gpt=0..100"]),
        ([0, 0, 0, 1, np.nan], ["--scale", "0..1"]),
    ],
)
def test_rounds_take_labels_other_scales_and_several_criteria(scores, flags, tmp_path):
    generator, folder = np.random.default_rng(0), tmp_path / "sample"
    rows = pd.MultiIndex.from_product([range(200), ["safe", "clear"]], names=["item", "criterion"]).to_frame()
    rows.assign(rater="gpt", score=generator.choice(scores, 400)).to_csv(tmp_path / "gpt.csv", index=False)
    given = [
        "sample",
        tmp_path / "gpt.csv",
        "--judge",
        "gpt",
        *flags,
        "--graders",
        "Ann,Raj",
        "--out",
        folder,
    ]
    command(*given, "--looks", "20,40")
    fill(folder, lambda *_: str(generator.choice(scores if isinstance(scores[0], str) else [0, 1])))
    command(*given, "--next", "--ignore-futility")
    assert len(json.loads((folder / "key-round2.json").read_bytes())["sample"]) == 40
