"""Reading preferences with `pair=`."""

import io

import numpy as np
import pandas as pd
import pytest

import agreement as ag
from agreement.matrix import parts_of
from support.votes import PAIR, read, votes
from tests.helpers import noted


def table_of(text):
    return pd.read_csv(io.StringIO(text.replace(" | ", "\n")), dtype=str)


def three(first, second, tie):
    """One rater's votes: for the first shown, for the second shown, and a tie. Red is shown first each time."""
    rows = {"question_id": [1, 2, 3], "model_a": "red", "model_b": "blue", "rater": "Ann"}
    return pd.DataFrame(rows | {"score": [first, second, tie]})


def codes(ratings):
    return [note.code for note in ratings.notes]


@pytest.mark.parametrize(
    "words",
    [
        ("a", "b", "tie"),
        ("model_a", "model_b", "tie (bothbad)"),
        ("red", "Blue", "Draw"),
        ("Response A is better", "Prefer B", "No preference"),
        ("[[A>B]]", "B>A", "A=B"),
        ("Response 1", "second", "both good"),
        ("B<A", "A<B", "="),
        ("left", "right", "Both are equally good"),
        ("a", "b", "Equivalent"),
    ],
)
def test_votes_as_people_write_them(words):
    ratings = read(three(*words))
    assert ratings.items == ("1: blue vs red", "2: blue vs red", "3: blue vs red")
    assert ratings.tensor().values.ravel().tolist() == [0, 2, 1]
    assert ratings.to_frame()[["model_a", "score"]].to_numpy().tolist() == [
        ["red", "a"],
        ["red", "b"],
        ["red", "tie"],
    ]


@pytest.mark.parametrize(
    ("words", "scale"),
    [
        (("strongly_a", "slightly_b", "tie"), None),
        (("A much better", "b", "same"), None),
        ((1, 4, 3), "1..5"),
    ],
)
def test_five_levels(words, scale):
    assert read(three(*words), scale=scale).to_frame()["score"].tolist() == [
        "strongly a",
        "slightly b",
        "tie",
    ]


@pytest.mark.parametrize("vote", ["c", "2", "green", "a is worse", "a or b", "not a"])
def test_an_unknown_vote_is_named_with_its_row(vote):
    with pytest.raises(ag.RatingsError, match=rf"(?s)index 1.*'{vote}'.*red.*blue"):
        read(three("a", vote, "tie"))
    assert len(read(three("a", vote, "tie"), skip_bad_rows=True).items) == 2


def test_a_system_against_itself():
    table = three("a", "b", "tie").assign(model_b=["blue", "red", "blue"])
    with pytest.raises(ag.RatingsError, match=r"index 1.*'red'"):
        read(table)
    assert "skipped-rows" in codes(read(table, skip_bad_rows=True))


def test_systems_that_are_named_like_sides():
    table = table_of("item,model_a,model_b,rater,score | 1,B,A,Ann,A | 2,A,B,Ann,B")
    with pytest.raises(ag.RatingsError, match="a,tie,b"):
        read(table)
    named = pd.concat([table, table_of("item,model_a,model_b,rater,score | 3,C,A,Ann,C")])
    assert read(named).to_frame()["score"].tolist() == ["b", "b", "a"]


def test_swapped_pairs_point_to_the_keyword():
    table = votes(0, 10, 2).query("rater != 'judge'")
    with pytest.raises(ag.RatingsError, match="--pair model_a,model_b") as asked:
        ag.rater_matrix(table)
    assert ag.rater_matrix(table, **asked.value.faults[0].answers[0].keywords) == read(table)


def test_both_orders_are_two_runs_and_one_order_twice_is_a_duplicate():
    table = table_of("item,model_a,model_b,rater,score | 1,y,x,Ann,a | 1,x,y,Ann,b | 1,x,y,Raj,b")
    assert read(table).to_frame()["run"].tolist() == ["1", "2", "1"]
    with pytest.raises(ag.RatingsError, match=r"Raj.*1: x vs y"):
        read(pd.concat([table, table.tail(1)]))


def test_votes_with_no_rater():
    ratings = read(table_of("question,model_a,model_b,winner | 1,y,x,a | 1,x,y,b | 1,x,y,b | 2,x,y,tie"))
    assert ratings.panel == ("unnamed 1", "unnamed 2", "unnamed 3")
    assert "unnamed-raters" in codes(ratings)
    assert ag.percent_agreement(ratings).value == 1
    assert parts_of(ag.rater_matrix(ratings.to_frame())).pair == parts_of(ratings).pair


def test_a_wide_table_keeps_each_length_with_its_system():
    table = table_of(
        "case,model_a,model_b,words_a,words_b,physician,gpt-5 | 1,y,x,10,20,a,b | 2,x,y,30,40,a,a"
    ).astype({"words_a": int, "words_b": int})
    dense = ag.rater_matrix(table, pair="model_a,model_b", judges="gpt-5").tensor()
    assert dense["words_a"].values.tolist() == [20, 30]
    assert dense.values.tolist() == [[0, 2], [2, 2]]


def test_a_plain_judge_makes_graded_votes_plain_with_a_count():
    table = votes(1, 5, levels=5)
    is_judge = table["rater"] == "judge"
    table.loc[is_judge, "score"] = table.loc[is_judge, "score"].str.split().str[-1]
    together, added = read(table), read(table[~is_judge]).with_judge(table[is_judge])
    assert together == added
    n_strong = table["score"].str.startswith("strongly").sum()
    for ratings in (together, added):
        assert noted(ratings, "votes-made-plain", "judge", n_strong)


def test_votes_survive_saving_selecting_and_a_new_judge(tmp_path):
    table = votes(2, 8, position=1.0)
    whole, is_judge = read(table), table["rater"] == "judge"
    whole.save(tmp_path / "votes.nc")
    added = read(table[~is_judge & (table["item"] != "q0")]).with_judge(table[is_judge])
    expected = ag.preference_scores(whole, "judge")
    saved = ag.read_ratings(tmp_path / "votes.nc", pair=PAIR)
    assert saved == whole == ag.rater_matrix(whole.to_frame())
    for ratings in (saved, added, whole.select(raters="judge")):
        found = ag.preference_scores(ratings, "judge")
        pd.testing.assert_frame_equal(found.strengths, expected.strengths)
        assert found.position_bias.value == pytest.approx(expected.position_bias.value)


def test_votes_by_item_id_and_the_dense_view_have_no_order():
    ratings = read(votes(3, 8).query("rater != 'judge'"))
    added = ratings.with_judge({item: item.split()[-1] for item in ratings.items}, "last")
    assert ag.preference_scores(added, "last").strengths.index.tolist() == ["s2", "s1", "s0"]
    assert np.isnan(ag.preference_scores(ag.rater_matrix(ratings.tensor())).position_bias.value)
    with pytest.raises(ag.RatingsError, match=r"vague.*q0"):
        ratings.with_judge({"q0": "a"}, "vague")


def test_rankings_turn_into_pairs():
    table = table_of(
        "question,system,rater,rank | 1,x,Ann,1 | 1,y,Ann,2 | 1,z,Ann,2 | 1,x,Raj,2 | 1,y,Raj,1 | 2,x,Raj,1"
    )
    ratings = ag.rater_matrix(table, pair="system", score="rank")
    assert ratings.to_frame().set_index(["item", "rater"])["score"].to_dict() == {
        ("1: x vs y", "Ann"): "a",
        ("1: x vs z", "Ann"): "a",
        ("1: y vs z", "Ann"): "tie",
        ("1: x vs y", "Raj"): "b",
    }
    assert ("higher", "worse") in [(guess.keyword, guess.value) for guess in ratings.guesses]
    assert noted(ratings, "scores-as-votes", 5, 4, 1)


@pytest.mark.parametrize(("higher", "vote"), [(None, "b"), ("worse", "a")])
def test_scores_within_a_case_turn_into_pairs(higher, vote):
    table = table_of("item,case,system,Ann,Raj | r1,1,x,2,3 | r2,1,y,4,3")
    ratings = ag.rater_matrix(table, pair="system", raters=["Ann", "Raj"], higher=higher)
    assert ratings.to_frame()["score"].tolist() == [vote, "tie"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"pair": PAIR[::-1]}, "model_b.*model_a"),
        ({"pair": PAIR, "higher": "worse"}, "higher="),
        ({"pair": PAIR, "scale": "1..4"}, r"1\.\.4"),
        ({"pair": PAIR, "scale": "A,B,C"}, "'B'.*A,C,B"),
        ({"pair": PAIR, "cluster": "model_a"}, "model_a"),
        ({"pair": PAIR, "cluster": "rater"}, "generalize"),
        ({"pair": ("model_a", "modle_b")}, "'modle_b'"),
    ],
)
def test_keywords_that_do_not_suit_votes(keywords, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.rater_matrix(three("a", "b", "tie"), **keywords)


def blinded(systems, words):
    """The same word twice, with the systems in each order, and then the other word."""
    first, second = systems
    rows = {
        "item": [1, 2, 3],
        "model_a": [first, second, first],
        "model_b": [second, first, second],
        "rater": "Ann",
    }
    return pd.DataFrame(rows | {"score": [words[0], *words]})


@pytest.mark.parametrize(
    ("systems", "words", "scale"),
    [
        (("Model A", "Model B"), "AB", "a,tie,b"),
        ("AB", "ab", "a,tie,b"),
        ("AB", ("A is better", "B is better"), "a,tie,b"),
        ("12", "12", "1,0,2"),
    ],
)
def test_blinded_systems_need_the_sides_declared(systems, words, scale):
    with pytest.raises(ag.RatingsError, match="a,tie,b"):
        read(blinded(systems, words))
    ratings = read(blinded(systems, words), scale=scale)
    assert ratings.to_frame()["score"].tolist() == ["a", "a", "b"]
    assert ag.rater_matrix(ratings.to_frame()) == ratings


@pytest.mark.parametrize(
    ("systems", "words"),
    [("AB", ("first", "second")), ("AB", PAIR), (("Model 1", "Model 2"), "ab"), (("A", "other"), "ab")],
)
def test_sides_that_cannot_be_names(systems, words):
    assert read(blinded(systems, words)).to_frame()["score"].tolist() == ["a", "a", "b"]


def test_names_from_one_rater_and_sides_from_another():
    table = table_of("item,model_a,model_b,rater,score | 1,C,A,Ann,C | 1,C,A,Raj,B | 2,B,A,Ann,A")
    with pytest.raises(ag.RatingsError, match="a,tie,b"):
        read(table)


@pytest.mark.parametrize(
    ("header", "values"), [("voter", ["dr1", "dr2"]), ("User ID", [7, 8]), ("source", ["human", "gpt-4"])]
)
def test_a_column_that_may_say_who_voted_is_asked_about(header, values):
    table = table_of("item,model_a,model_b,score | 1,x,y,a | 1,y,x,b | 2,x,y,a")
    assert "rater" in [guess.keyword for guess in read(table).guesses]
    table[header] = [values[0], *values]
    with pytest.raises(ag.RatingsError, match=repr(header)) as asked:
        read(table)
    no, yes = (read(table, **answer.keywords) for answer in asked.value.faults[0].answers)
    assert (yes.raters, no.raters) == (("unnamed 1", "unnamed 2"), tuple(map(str, values)))
    assert not yes.guesses


def test_votes_with_no_rater_beside_a_judges_file(tmp_path):
    table, paths = votes(4, 6), [tmp_path / "physicians.csv", tmp_path / "judge.csv"]
    for path, (_, own) in zip(paths, table.groupby(table["rater"] == "judge"), strict=True):
        own.drop(columns="rater").to_csv(path, index=False)
    with pytest.raises(ag.RatingsError, match="rater="):
        ag.read_ratings(paths, pair=PAIR, judges="judge")
    ratings = ag.read_ratings(paths, pair=PAIR, judges="judge", rater="")
    assert (ratings.panel, ratings.judges) == (("unnamed 1", "unnamed 2"), ("judge",))


@pytest.mark.parametrize("ids", [["question_id", "rater", *PAIR], ["question_id", "pair"]])
def test_an_id_of_the_row_or_the_pair_leaves_the_question_the_case(ids):
    table = votes(5, 6).rename(columns={"item": "question_id"})
    pair = [min(both) + max(both) for both in table[list(PAIR)].to_numpy()]
    numbered = read(table.assign(id=table.assign(pair=pair).groupby(ids).ngroup()))
    assert (len(numbered.items), len(numbered.cases)) == (18, 6)
    pd.testing.assert_frame_equal(
        *(ag.preference_scores(ratings).strengths for ratings in (numbered, read(table)))
    )


def test_a_level_between_slight_and_strong_is_counted():
    ratings = read(three("A is much better", "A is better", "B is slightly better"))
    assert [note for note in ratings.notes if note.is_warning] == [noted(ratings, "votes-made-slight", 1)]


def test_the_prompts_length_is_not_the_responses():
    table = three("a", "b", "tie").assign(prompt_tokens_a=5, prompt_tokens_b=6, tokens_a=7, tokens_b=8)
    assert parts_of(read(table)).pair.lengths == ("tokens_a", "tokens_b")


def test_a_column_of_the_users_own_codes_is_found():
    table = three(1, 2, 0).rename(columns={"score": "vote"})
    assert read(table, scale="1,0,2") == read(three("a", "b", "tie"))


def test_nearly_the_same_system_twice():
    assert "similar-values" in codes(read(three("a", "b", "tie").assign(model_a=["red", "Red", "red"])))


def test_systems_in_the_item_point_to_the_keyword():
    ratings = ag.rater_matrix(votes(0, 6).query("rater != 'judge'"), item=["item", *PAIR])
    assert "votes-as-labels" in codes(ratings)
