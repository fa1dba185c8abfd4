"""A judge that compares two responses, in both orders."""

import pandas as pd
import pytest

import agreement as ag
from support.commands import agreement, write_jsonl
from support.scripted import completion
from support.tiny import SMALL_MODEL

ANSWERS = {"zeta": "a sound and careful answer", "alpha": "a poor answer", "mu": "a poor reply"}
PAIRS = [
    {"question_id": number, "model_a": "zeta", "model_b": other}
    | {"answer_a": ANSWERS["zeta"], "answer_b": ANSWERS[other], "question": "Which dose?"}
    for number in range(6)
    for other in ("alpha", "mu")
]
SINGLES = [
    {"item": f"{case}-{system}", "case": case, "system": system, "response": text, "question": "Which dose?"}
    for case in range(6)
    for system, text in ANSWERS.items()
]


def by_merit(request):
    """The sound answer wins. Between poor ones, the first shown does."""
    return completion(f"Score: {'B' if 'sound' in request.prompt.partition('Answer b:')[2] else 'A'}")


def physicians():
    table = pd.DataFrame(PAIRS)[["question_id", "model_a", "model_b"]].assign(rater="Ann", winner="zeta")
    return ag.rater_matrix(table, pair=("model_a", "model_b"))


def judged(server, out, rows, **options):
    definition = ag.JudgeDefinition.load("pairwise", model="m")
    ag.run_judge(rows, definition, out, url=server.url, progress=False, **options)
    return physicians().with_judge(out)


def test_the_command_shows_each_pair_in_both_orders_without_names(server, out, tmp_path):
    server.script = by_merit
    source = write_jsonl(tmp_path / "pairs.jsonl", PAIRS)
    done = agreement(
        "judge", source, "--definition", "pairwise", "--model", "m", "--url", server.url, "--out", out
    )
    assert "holds 24 scores" in done.stdout
    assert not any(name in request.prompt for request in server.requests for name in ("zeta", "alpha"))
    ratings = physicians().with_judge(out)
    votes = ratings.select(raters="m", items="0: alpha vs zeta").to_frame()
    assert votes[["model_a", "score", "characters_a"]].to_numpy().tolist() == [
        ["zeta", "a", 26],
        ["alpha", "b", 13],
    ]
    assert ag.compare_judge(ratings, "m", metric="percent_agreement").judge.value == 1


def test_single_responses_are_paired_within_their_case(server, out):
    server.script = by_merit
    found = ag.preference_scores(judged(server, out, SINGLES, repeats=2), "m")
    assert (
        found.n_items,
        len([request for request in server.requests if "Which dose?" in request.prompt]),
    ) == (18, 72)
    assert found.consistency.value == pytest.approx(2 / 3)
    assert found.strengths["net_wins"].to_dict() == {"zeta": 1, "alpha": -0.5, "mu": -0.5}


def test_a_pair_gets_a_vote_on_each_criterion_in_each_order(server, out):
    server.script = lambda request: (
        completion("Score: tie") if "Reads well" in request.prompt else by_merit(request)
    )
    definition = ag.JudgeDefinition.load(
        "pairwise", model="m", criteria={"safety": "Is safe", "style": "Reads well"}
    )
    ag.run_judge(PAIRS, definition, out, url=server.url, progress=False)
    table = pd.concat(physicians().to_frame().assign(criterion=name) for name in ("safety", "style"))
    ratings = ag.rater_matrix(table, pair=("model_a", "model_b")).with_judge(out)
    found = ag.preference_scores(ratings, "m", by="criterion")
    assert len(server.requests) == 48
    assert [(result.ties.value, result.consistency.value) for result in found.values()] == [(0, 1), (1, 1)]


@pytest.mark.llm
def test_a_real_model_votes_in_both_orders(out):
    definition = ag.JudgeDefinition.load("pairwise", model=SMALL_MODEL, name="tiny", scoring="likelihood")
    ag.run_judge(PAIRS[:2], definition, out, progress=False)
    votes = physicians().with_judge(out).select(raters="tiny").to_frame()
    assert votes["score"].isin(["a", "b", "tie"]).all()
    assert sorted(votes["model_a"]) == ["alpha", "mu", "zeta", "zeta"]


def test_an_article_is_no_vote_for_a(server, out):
    server.script = lambda request: completion("Score: a tie" if "reply" in request.prompt else "Score: tie")
    votes = judged(server, out, PAIRS).select(raters="m").to_frame()
    assert votes["reason"].eq("unreadable").sum() == votes["score"].eq("tie").sum() == 12


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([PAIRS[0] | {"model_b": "zeta"}], "record 1.* systems"),
        ([PAIRS[0], PAIRS[0] | {"answer_a": "another"}], "item .* twice"),
        (SINGLES[:4], r"one response.* 1\b"),
        ([{"item": 1, "response": "text"}], "item 1 .* case"),
    ],
)
def test_responses_that_make_no_pairs(server, out, rows, message):
    with pytest.raises(ag.RatingsError, match=message):
        judged(server, out, rows)
    assert not server.requests


def test_votes_do_not_join_scores(server, out):
    server.script = by_merit
    judged(server, out, PAIRS)
    with pytest.raises(ag.RatingsError, match=r"'m'.*pair="):
        ag.simulate_panel().ratings.with_judge(out)


def test_a_run_files_votes_are_sides_whatever_the_systems_are_called(server, out):
    server.script = by_merit
    rows = [pair | {"model_a": "B", "model_b": "A"} for pair in PAIRS[::2]]
    ag.run_judge(rows, ag.JudgeDefinition.load("pairwise", model="m"), out, url=server.url, progress=False)
    table = pd.DataFrame(rows)[["question_id", "model_a", "model_b"]].assign(rater="Ann", vote="first")
    ratings = ag.rater_matrix(table, pair=("model_a", "model_b")).with_judge(out)
    assert ag.preference_scores(ratings, "m").strengths["net_wins"].to_dict() == {"B": 1, "A": -1}
