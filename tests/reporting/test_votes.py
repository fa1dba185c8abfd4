"""The report of a study whose ratings are votes between systems."""

import re
import shutil
import subprocess
import sys
from functools import cache

import pandas as pd
import pytest

import agreement as ag
from agreement.reporting.document import Figure, Table, plain
from agreement.study.inputs import with_worksheet
from support.votes import flipped, read, renamed, votes
from tests.reporting.pages import (
    all_text,
    blocks,
    column,
    headlines,
    note,
    shows,
    table_of,
    table_with,
    text_of,
    texts,
)
from tests.reporting.studies import AWKWARD
from tests.reporting.test_drafts import computed
from tests.reporting.test_formats import assert_numbers_match_json, compiled, saved
from tests.reporting.test_main_text import main_text, n_words
from tests.reporting.test_worksheet import fill, rows_of
from tests.study.test_study_file import WORKED


def without_lengths(table):
    return table.drop(columns=["length_a", "length_b"])


def physicians(seed=0, **design):
    return votes(seed, **{"n_cases": 12} | design).query("rater != 'judge'")


def biased():
    """The judge favours the first place, and its own model, which bears its name."""
    return read(
        renamed(
            votes(3, 40, position=1.5, own=2.0, top=0.2), {"s0": "judge", "s1": AWKWARD[1], "s2": AWKWARD[5]}
        )
    )


def one_order():
    table = physicians().drop_duplicates(["item", "rater"])
    return read(without_lengths(flipped(table, table["model_a"] > table["model_b"])))


def ranked():
    table = pd.DataFrame(
        {"question": [*"111222333"], "system": [*"xyz"] * 3, "rank": [1, 2, 3, 1, 3, 2, 1, 2, 3]}
    )
    return ag.rater_matrix(table.assign(rater="Ann"), pair="system", score="rank")


STUDIES = {
    "biased judge": biased,
    "two criteria": lambda: read(
        pd.concat(votes(seed, 8, levels=5).assign(criterion=f"axis {seed}") for seed in (1, 2))
    ),
    "no rater ids": lambda: read(without_lengths(physicians().drop(columns="rater"))),
    "no panel": lambda: read(votes(0, 12).query("rater == 'judge'")),
    "one order": one_order,
    "rankings that one system tops": ranked,
    "one case": lambda: read(votes(0, 1)),
    "systems that never met": lambda: read(
        pd.concat([physicians(n_systems=2), renamed(physicians(n_systems=2), {"s0": "x", "s1": "y"})])
    ),
}


@cache
def reported(study):
    return ag.report(STUDIES[study]())


def computed_of_votes(results):
    boards = [one for graders in results["protocols"].get("votes", {}).values() for one in graders.values()]

    def has(figure):
        return any(one[figure] and one[figure]["value"] is not None for one in boards)

    is_named = not any(one["design"]["has_unnamed"] for one in results["analyses"].values())
    of_scores = computed(results)
    return of_scores | {
        "pairs of physicians": of_scores["pairs of physicians"] and is_named,
        "interchangeable": not is_named,
        "Bradley-Terry": bool(boards),
        "shown first": has("position_bias"),
        "responses' lengths": has("length_bias"),
        "both orders": has("consistency"),
        "its own model": has("own_preference"),
        "set against the physicians'": any(one["against_physicians"] for one in boards),
        "ranges of ranks": any(one["n_tested"] > 1 for one in boards),
        "penalised": "never-loses" in str(boards) or "no finite estimate" in str(boards),
    }


@pytest.mark.parametrize("study", STUDIES)
def test_the_drafts_name_what_was_computed_and_the_main_text_is_short(study):
    report = reported(study)
    results, methods = report.to_dict(), text_of(report, "Methods")
    expected = computed_of_votes(results)
    assert {phrase: phrase in methods for phrase in expected} == expected
    assert not re.search(r"\bnan\b|\bNone\b|--\w|\w=", all_text(report))
    assert_numbers_match_json(report, results)
    assert n_words(report) <= 1000
    kinds = [type(one) for one in main_text(report)]
    assert (kinds.count(Figure), kinds.count(Table) <= 1) == (1, True)
    assert [one.name for one in blocks(report, Figure)].count("leaderboard") == expected["Bradley-Terry"]


def test_a_judges_faults_are_in_the_main_text_with_the_functions_figures(tmp_path):
    report, found = reported("biased judge"), ag.preference_scores(biased(), "judge")
    for title in ("Do the study's conclusions hold?", "Results"):
        said = text_of(report, title)
        assert re.search(rf"shown first; [^.]*\+{found.position_bias.value:.2f}", said)
        assert re.search(rf"its own model; [^.]*\+{found.own_preference.value:.2f}", said)
        assert shows(texts(report, title), "judge/consistency/value")
        assert f"{found.consistency.value:.0%}" in said
    assert compiled(saved(report, tmp_path)) >= 2


def test_with_no_judge_the_leaderboard_is_the_headline_and_physicians_are_not_counted():
    report = reported("no rater ids")
    assert headlines(report)[0].badge.words == "no difference shown"
    assert "panel" not in [one.keyword for one in report._results.guesses]
    assert not re.search(r"\b(2|two) physicians", all_text(report))
    value = ag.preference_scores(STUDIES["no rater ids"]()).strengths["value"].iloc[0]
    assert plain(column(table_with(report, "strengths"), "Strength")[0]).startswith(f"{value:+.2f}")
    strengths = ag.preference_scores(STUDIES["no rater ids"]()).strengths
    printed = [line.split()[:3] for line in repr(report).splitlines()[3 : 3 + len(strengths)]]
    assert [(name, float(wins)) for _, name, wins in printed] == list(strengths["net_wins"].round(2).items())


def test_what_cannot_be_estimated_is_said_at_the_top():
    topped, apart = reported("rankings that one system tops"), reported("systems that never met")
    (board,) = topped._results.protocols["votes"]["all"].values()
    assert note(board.notes, "never-loses").text in repr(topped)
    assert apart.to_dict()["protocols"]["not_run"]["leaderboard"][1:] in text_of(apart, "The groups' scores")


def test_the_hash_covers_the_order_shown():
    table = physicians(n_cases=2)
    one, other = (ag.report(read(each)).to_dict() for each in (table, flipped(table, table["item"] == "q0")))
    assert one["provenance"]["ratings_sha256"] != other["provenance"]["ratings_sha256"]


def test_an_adjudicators_vote_reads_back(tmp_path):
    path = tmp_path / "sheet.xlsx"
    reported("no rater ids").save(path)
    first, second, *_ = rows_of(path)
    assert "names first" in first["scale"]
    fill(path, "b", second["item"].split()[1])
    settled = with_worksheet(STUDIES["no rater ids"](), path).select(role="reference").to_frame()
    assert settled.set_index("item")["score"].to_dict() == {first["item"]: "b", second["item"]: "a"}


def test_the_worked_study_runs_on_its_published_file(reference_data, tmp_path):
    for name in ("prepare.py", "study.toml"):
        shutil.copy(WORKED / "real-pocqi" / name, tmp_path)
    source = reference_data / "preferences" / "real_pocqi.parquet"
    subprocess.run([sys.executable, tmp_path / "prepare.py", source], check=True)
    report = ag.report(tmp_path / "study.toml")
    committed = (WORKED / "real-pocqi" / "report.md").read_text(encoding="utf-8")
    rows = [row for row in table_of(report, "Each system's strength").rows if len(row) > 1]
    assert len(rows) == 20
    assert all(f"| {' | '.join(map(plain, row))} |" in committed for row in rows)


def test_a_difference_that_only_the_physicians_votes_show_is_stated_in_their_order():
    rows = pd.concat(votes(seed, 12, position=0.8).assign(criterion=f"axis {seed}") for seed in (1, 2))
    report = ag.report(read(rows), pool=True)
    pairs = report.to_dict()["protocols"]["votes"]["all"]["judge"]["differences"]
    missed = [
        (first, second) if row["physicians"] > 0 else (second, first)
        for first, others in pairs.items()
        for second, row in others.items()
        if row["conclusion"] == "undecided" and row["fate"] == "unclear"
    ]
    assert missed
    assert all(f"{higher} above {lower}" in text_of(report, "Results") for higher, lower in missed)
