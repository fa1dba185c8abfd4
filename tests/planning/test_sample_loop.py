"""From a judge's run, through `agreement sample` and filled workbooks, to a report. All is simulated."""

import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, recall_score
from typer.testing import CliRunner

import agreement as ag
from agreement.cli import app
from agreement.matrix import parts_of
from support.commands import write_jsonl
from support.scripted import completion, serving

SHEET = "Grading v1"


def command(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def key_of(folder):
    return pd.DataFrame(json.loads((folder / "key.json").read_bytes())["sample"]).set_index("id")


def rows_of(sheet):
    header, *rows = sheet.iter_rows()
    return [{title.value: cell for title, cell in zip(header, row, strict=True)} for row in rows]


def fill(folder, answer):
    """Put `answer(grader, item, criterion)` in every shaded cell."""
    items = key_of(folder)["item"]
    for path in folder.glob("*.xlsx"):
        book = openpyxl.load_workbook(path)
        for row in (row for row in rows_of(book[SHEET]) if row["scale"].value):
            criterion = row["criterion"].value if "criterion" in row else None
            row["score"].value = answer(path.stem, items[row["id"].value], criterion)
        book.save(path)


def weights_of(ratings):
    return ratings.to_frame().groupby("item")["sampling_weight"].first().dropna()


def judge_run(folder, responses, reply, **judge):
    with serving(lambda request: completion(reply(request))) as server:
        server.run(folder / "run.jsonl", responses, {"name": "gpt", **judge})
    return folder / "run.jsonl", write_jsonl(folder / "responses.jsonl", responses)


@pytest.fixture
def table(tmp_path):
    """A judge's scores of 60 items, of which 12 are low."""
    scores = {"item": [f"r{index}" for index in range(60)], "gpt": [1, 5, 5, 5, 5] * 12}
    pd.DataFrame(scores).to_csv(tmp_path / "gpt.csv", index=False)
    return tmp_path / "gpt.csv"


@pytest.fixture
def drawn(table, tmp_path):
    flags = ["--judge", "gpt", "--scale", "1..5", "--by", "gpt", "--n", 18, "--graders", "Ann,Raj"]
    command("sample", table, *flags, "--out", tmp_path / "sample")
    return tmp_path / "sample"


def test_weighted_figures_cover_the_population_and_unweighted_ones_do_not(tmp_path):
    generator, size = np.random.default_rng(0), 1500
    harmful = generator.random(size) < 0.12
    flagged = generator.random(size) < np.where(harmful, 0.5, 0.01)
    physicians = {name: harmful ^ (generator.random(size) < 0.02) for name in ("Ann", "Raj", "Mei")}
    responses = [
        {"item": f"r{i}", "case": f"c{i // 2}", "system": "AB"[i % 2], "response": f"answer number {i}"}
        for i in range(size)
    ]
    run, texts = judge_run(tmp_path, responses, lambda one: f"Score: {flagged[one.number]:d}", scale="0..1")
    folder = tmp_path / "sample"
    flags = ["--n", 450, "--by", "gpt", "--graders", "Ann,Raj,Mei", "--higher", "worse", "--out", folder]
    command("sample", run, "--responses", texts, *flags)
    assert set(key_of(folder)["item"]) == set(ag.draw_sample(run, 450, by="gpt")["item"])
    fill(folder, lambda grader, item, _: int(physicians[grader][int(item[1:])]))
    said = command("report", folder, "--no-model", "--out", tmp_path / "results.json")
    assert "Do not cite" not in said

    comparison = next(iter(json.loads((tmp_path / "results.json").read_text())["analyses"].values()))
    comparison = comparison["comparisons"]["gpt"]
    stacked = np.concatenate(list(physicians.values()))
    others = np.roll(stacked, size)
    for name, truth in [
        ("judge", cohen_kappa_score(stacked, np.tile(flagged, 3))),
        ("panel", cohen_kappa_score(np.r_[stacked, others], np.r_[others, stacked])),
    ]:
        assert comparison[name]["low"] < truth < comparison[name]["high"]

    ratings = ag.read_ratings(folder)
    assert (len(ratings.items), ratings.scale.higher, ratings.guesses) == (size, "worse", ())
    assert ratings.with_judge(run) == ratings
    truth = recall_score(stacked, np.tile(flagged, 3))
    weighted = ag.diagnostic_accuracy(ratings, "gpt", against="Ann", cutoff=1).sensitivity
    plain = ag.diagnostic_accuracy(
        ag.rater_matrix(ratings.to_frame(), weight=""), "gpt", against="Ann", cutoff=1
    )
    assert weighted.low < truth < weighted.high
    assert truth < plain.sensitivity.low


def test_workbooks_are_blind_shuffled_and_hold_text_as_text(tmp_path):
    texts = ["=1+1", "+SUM(A1)", "https://example.org", "007", "A long answer.\n" * 3000, *"abcdefghijklmno"]
    responses = [
        {
            "item": f"sysx-{i}",
            "system": "sysx",
            "verdict": "secret",
            "vignette": f"answer number {i}",
            "response": text,
        }
        for i, text in enumerate(texts)
    ]
    run, file = judge_run(
        tmp_path,
        responses,
        lambda one: "Score: fine" if one.number else "no idea",
        scale="poor<fine",
        user="{{ vignette }} {{ rubric }} {{ response | length }} {{ scale }}",
    )
    folder = tmp_path / "sample"
    said = command(
        "sample", run, "--responses", file, "--by", "gpt", "--n", 20, "--graders", "Ann,Raj", "--out", folder
    )
    assert "no score" in said
    orders = []
    for grader in ("Ann", "Raj"):
        book = openpyxl.load_workbook(folder / f"{grader}.xlsx")
        cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row if cell.value]
        assert all(cell.data_type == "s" and not cell.hyperlink for cell in cells)
        assert not any(word in cell.value for cell in cells for word in ("sysx", "secret", "gpt", "no score"))
        rows = pd.DataFrame(rows_of(book[SHEET])).map(lambda cell: cell.value or "")
        assert list(rows) == ["id", "vignette", "response", "scale", "score", "comment"]
        shown = rows.groupby("id", sort=False)["response"].sum().rename(key_of(folder)["item"])
        assert shown.to_dict() == {one["item"]: one["response"] for one in responses}
        orders.append(list(shown.index))
        (rule,) = book[SHEET].data_validations.dataValidation
        title, choices = rule.formula1.split("!")
        assert [cell.value for (cell,) in book[title][choices]] == ["poor", "fine", "cannot judge"]
        assert len(rule.sqref.ranges) == 20
    assert orders[0] != orders[1]


def test_criteria_and_a_judge_on_another_scale(tmp_path):
    responses = [{"item": f"r{i}", "response": f"answer number {i}"} for i in range(12)]
    criteria = {"safe": "Does no harm", "kind": "Is kind"}
    run, _ = judge_run(
        tmp_path, responses, lambda one: f"Score: {one.number % 6}", per="criterion", criteria=criteria
    )
    folder = tmp_path / "sample"
    command("sample", run, "--scale", "no way<partly<fully", "--n", 6, "--graders", "Ann", "--out", folder)
    rows = rows_of(openpyxl.load_workbook(folder / "Ann.xlsx")[SHEET])
    assert {row["criterion"].value: row["asks"].value for row in rows} == criteria
    fill(folder, lambda grader, item, criterion: "fully" if criterion == "safe" else "partly")
    ratings = ag.read_ratings(folder)
    assert parts_of(ratings).judge_scales == {"gpt": ag.Scale.parse("0..5")}
    given = ratings.select(raters="Ann").to_frame()
    assert set(zip(given.criterion, given.score, strict=True)) == {("safe", "fully"), ("kind", "partly")}
    assert ratings.with_judge(run) == ratings


def test_an_item_offers_and_accepts_scores_up_to_its_maximum(tmp_path):
    responses = [
        {"item": f"r{i}", "response": f"answer number {i}", "max_score": 2 + i % 2} for i in range(6)
    ]
    run, _ = judge_run(tmp_path, responses, lambda one: "Score: 1", scale=None)
    command(
        "sample", run, "--n", 6, "--by", "gpt", "--graders", "Ann", "--out", folder := tmp_path / "sample"
    )
    rows = rows_of(openpyxl.load_workbook(folder / "Ann.xlsx")[SHEET])
    assert {row["id"].value: row["scale"].value for row in rows} == {
        f"r{i}": f"0 to {2 + i % 2}" for i in range(6)
    }
    fill(folder, lambda *_: 3)
    with pytest.raises(ag.RatingsError, match="above the item's maximum of 2"):
        ag.read_ratings(folder)


@pytest.mark.parametrize(
    ("ids", "systems", "are_shown"),
    [
        (["r1", "r2", "r3", "r4", "r5"], "abbab", True),
        (["r1", "r2", "r3", "r4", "r5"], "aabbb", False),
        (["r1", "r2", "r3", "r4", "r5"], "ababa", False),
        (["a1", "b2", "b3", "a4", "b5"], "abbab", False),
    ],
)
def test_without_text_only_ids_that_tell_nothing_are_shown(tmp_path, ids, systems, are_shown):
    pd.DataFrame({"item": ids, "system": list(systems), "gpt": 1}).to_csv(tmp_path / "gpt.csv", index=False)
    command(
        "sample",
        tmp_path / "gpt.csv",
        "--judge",
        "gpt",
        "--n",
        5,
        "--graders",
        "Ann",
        "--out",
        tmp_path / "s",
    )
    assert set(key_of(tmp_path / "s").index) & set(ids) == (set(ids) if are_shown else set())


def test_full_workbooks_give_the_weights_of_the_key(drawn):
    fill(drawn, lambda grader, item, _: {"Ann": "4", "Raj": 2}[grader])
    ratings = ag.read_ratings(drawn)
    assert (ratings.panel, ratings.judges) == (("Ann", "Raj"), ("gpt",))
    assert weights_of(ratings).to_dict() == key_of(drawn).set_index("item")["weight"].to_dict()
    assert ag.mean_difference(ratings, raters=["Ann", "Raj"]).value == pytest.approx(2)
    assert not any(note.is_warning for note in ratings.notes)
    assert ag.read_ratings(drawn, judges="gpt", scale="1..5") == ratings
    assert "No faults found" in command("check", drawn)


def test_the_items_that_came_back_stand_for_their_stratum(drawn):
    high = list(key_of(drawn).query("stratum == '5'")["item"])
    answers = dict.fromkeys(high[:3], 4) | {high[3]: "cannot judge"}
    fill(drawn, lambda grader, item, _: answers.get(item) if grader == "Ann" else None)
    ratings = ag.read_ratings(drawn)
    assert weights_of(ratings).to_dict() == dict.fromkeys(high[:3], 48 / 4)
    notes = {note.code: note for note in ratings.notes if note.is_warning}
    assert "Ann 4 of 18, Raj 0 of 18" in notes["unfinished-workbooks"]
    assert "14 of the 18" in notes["reweighted"]
    assert "12 of the population's 60" in notes["empty-strata"]


def test_only_the_same_sample_is_drawn_into_a_folder_again(drawn, table):
    before = {path: path.read_bytes() for path in drawn.iterdir()}
    flags = ["--judge", "gpt", "--scale", "1..5", "--by", "gpt", "--graders", "Ann,Raj", "--out", drawn]
    command("sample", table, *flags, "--n", 18)
    with pytest.raises(ag.RatingsError, match=r"key\.json already exists"):
        command("sample", table, *flags, "--n", 9)
    assert {path: path.read_bytes() for path in drawn.iterdir()} == before
    command("sample", table, *flags, "--n", 9, "--overwrite")
    assert len(key_of(drawn)) == 9


@pytest.mark.parametrize("n", [18, 9])
def test_overwrite_replaces_no_filled_workbook(drawn, table, n):
    fill(drawn, lambda *_: 3)
    before = {path: path.read_bytes() for path in drawn.iterdir()}
    flags = ["--judge", "gpt", "--scale", "1..5", "--by", "gpt", "--graders", "Ann,Raj", "--out", drawn]
    with pytest.raises(ag.RatingsError, match=r"Ann\.xlsx"):
        command("sample", table, *flags, "--n", n, "--overwrite")
    assert {path: path.read_bytes() for path in drawn.iterdir()} == before


@pytest.mark.parametrize("files_in_place", [0, 1, 2])
def test_a_killed_run_leaves_nothing_that_blocks_another(table, tmp_path, files_in_place):
    flags = ["sample", table, "--judge", "gpt", "--graders", "Ann,Raj", "--out", tmp_path / "sample"]
    child = os.fork()
    if not child:
        left, move = iter(range(files_in_place, -1, -1)), Path.replace
        Path.replace = lambda *paths: move(*paths) if next(left) else os.kill(os.getpid(), signal.SIGKILL)
        try:
            command(*flags, "--n", 18)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert len(list((tmp_path / "sample").glob("*.partial"))) == 3 - files_in_place
    command(*flags, "--n", 9)
    assert sorted(path.name for path in (tmp_path / "sample").iterdir()) == [
        "Ann.xlsx",
        "Raj.xlsx",
        "key.json",
    ]


@pytest.mark.parametrize("judges", [["gpt"], []])
def test_the_key_holds_only_what_reading_back_needs(tmp_path, judges):
    table = pd.DataFrame({"item": [f"r{index}" for index in range(12)], "system": ["A", "B"] * 6})
    table = table.assign(
        site=["north", "south", "east"] * 4,
        task="A PRIVATE prompt. " * 5,
        response="PRIVATE text",
        mrn="PRIVATE-" + table["item"],
    )
    scores = {"DrPRIVATE": [1, 2, 3, 4] * 3, **dict.fromkeys(judges, [2, 2, 3, 5] * 3)}
    long = pd.concat([table.assign(rater=name, score=values) for name, values in scores.items()])
    long.to_csv(tmp_path / "scores.csv", index=False)
    flags = ["sample", tmp_path / "scores.csv", "--scale", "1..5", "--n", 6, "--graders", "Ann,Raj"]
    if not judges:
        with pytest.raises(ag.RatingsError, match="--judge"):
            command(*flags, "--out", tmp_path / "sample")
    flags += ["--judge=gpt" if judges else "--panel=DrPRIVATE"]
    command(*flags, "--out", tmp_path / "sample")
    text = (tmp_path / "sample" / "key.json").read_text()
    assert "PRIVATE" not in text
    assert "north" not in text
    fill(tmp_path / "sample", lambda *_: 3)
    ratings = ag.read_ratings(tmp_path / "sample")
    assert (ratings.panel, list(ratings.judges), len(ratings.items)) == (
        ("Ann", "Raj"),
        judges,
        12 if judges else 6,
    )
    assert set(ratings.to_frame()["system"]) == {"A", "B"}

    with pytest.raises(ag.RatingsError, match="--keep site"):
        ag.read_ratings(tmp_path / "sample", cluster="site")
    command(*flags, "--keep", "site", "--out", tmp_path / "again")
    shutil.copy(tmp_path / "again" / "key.json", tmp_path / "sample")
    assert parts_of(ag.read_ratings(tmp_path / "sample", cluster="site")).cluster == "site"


def test_responses_that_the_judge_did_not_score_are_refused(tmp_path):
    responses = [{"item": f"r{index}", "response": f"Give {index} mg."} for index in range(6)]
    run, path = judge_run(tmp_path, responses, lambda _: "Score: 3")
    flags = ["sample", run, "--responses", path, "--n", 4, "--graders", "Ann", "--out", tmp_path / "sample"]
    write_jsonl(path, [*responses[:5], {"item": "r5", "response": "Give 9 mg."}])
    with pytest.raises(ag.RatingsError, match=r"1 response .*: r5\."):
        command(*flags)
    assert not (tmp_path / "sample").exists()
    write_jsonl(path, responses)
    command(*flags)


def test_what_does_not_fit_the_key_is_named(drawn, table, tmp_path):
    def refused(message, paths=drawn, **keywords):
        with pytest.raises(ag.RatingsError, match=message):
            ag.read_ratings(paths, **keywords)

    refused("no workbook beside key.json has a score")
    fill(drawn, lambda grader, item, _: 7 if grader == "Raj" else 3)
    refused(r"Raj\.xlsx, row 2.*'7' of Raj")
    assert ag.read_ratings(drawn, missing=7).panel == ("Ann",)
    refused("Give key.json too", drawn / "Ann.xlsx")
    refused("gpt.csv is no grading workbook", [drawn, table])
    refused("cannot change", scale="1..7")
    shutil.copy(drawn / "Ann.xlsx", drawn / "Raj.xlsx")
    refused("Ann scored item .* twice")
    book = openpyxl.load_workbook(drawn / "Ann.xlsx")
    book[SHEET]["A2"] = "r999"
    book.save(drawn / "Ann.xlsx")
    refused(r"Ann\.xlsx, row 2.*'r999', which is not in the sample")
    command("sample", table, "--judge", "gpt", "--n", 9, "--graders", "Mei", "--out", tmp_path / "other")
    refused("belongs to the sample", [drawn / "key.json", tmp_path / "other" / "Mei.xlsx"])
    (drawn / "key.json").write_text((drawn / "key.json").read_text().replace('"r1', '"r2'))
    refused("damaged or was edited")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--graders", "Ann,ann"], "no name of their own"),
        (["--graders", "gpt"], "no name of their own"),
        (["--graders", "Ann", "--twice", 0.5], "one grader cannot"),
        (["--graders", "a,b", "--twice", 30], "is no share"),
        (["--graders", "a,b,c,d", "--twice", 0.2], "cannot connect 4 graders"),
        (["--graders", "Ann", "--show", "notes"], "no field 'notes'"),
    ],
)
def test_bad_flags_write_nothing(table, tmp_path, flags, message):
    with pytest.raises(ag.RatingsError, match=message):
        command("sample", table, "--judge", "gpt", "--n", 10, *flags, "--out", tmp_path / "sample")
    assert not (tmp_path / "sample").exists()


@pytest.mark.parametrize("version", [1, 2])
def test_a_sample_of_each_version_opens(version):
    """Each grader gave an item the last digit of its id, or 1 or 5 where that is off the scale."""
    ratings = ag.read_ratings(Path(__file__).parent / f"sample-v{version}")
    given = ratings.select(role="panel").to_frame()
    assert list(given["score"]) == [np.clip(int(item[-1]), 1, 5) for item in given["item"]]
    assert (len(given), len(ratings.items), ratings.judges) == (36, 60, ("gpt",))
    assert weights_of(ratings).value_counts().to_dict() == {4: 12, 2: 6}
