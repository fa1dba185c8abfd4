import pytest

import agreement as ag
from agreement.readers import preview_of

LABELS = {"score": "Score", "scale": "Scale", "missing": "Codes"}


def lines(header, row, n=24):
    return "\n".join([header, *(row(i) for i in range(n))]) + "\n"


QUESTIONS = {
    "two score columns": lines(
        "item,rater,rating,grade", lambda i: f"i{i // 2},r{i % 2},{i % 5},{i * 7 % 4}"
    ),
    "unknown columns": lines("item,Ann,Raj", lambda i: f"i{i},{i % 5},{i * 3 % 5}"),
    "unlike columns": lines("item,Ann,Raj,pulse", lambda i: f"i{i},{i % 5},{i * 3 % 5},{60 + i}"),
    "no rater column": lines("item,who,score", lambda i: f"i{i // 2},p{i % 2},{i % 5}"),
    "repeats": lines("item,rater,part,score", lambda i: f"i{i // 4},r{i % 2},p{i // 2 % 2},{i % 5}"),
    "one repeat": "item,rater,score\na,Ann,1\na,Raj,2\nb,Ann,3\nb,Raj,3\na,Ann,2\n",
    "several labels": lines("item,rater,score", lambda i: f"i{i // 2},r{i % 2},{['x', 'y', 'x;y'][i % 3]}"),
    "a role": lines(
        "item,rater,role,score", lambda i: f"i{i // 2},r{i % 2},{['judge', 'student'][i % 2]},{i % 5}"
    ),
    "votes": lines(
        "case,system_a,system_b,rater,choice",
        lambda i: f"q{i // 2},{'xyz'[i // 2 % 3]},{'yzx'[i // 2 % 3]},r{i % 2},{'ab'[i % 5 % 2]}",
    ),
    "a grid": lines(
        "item,rater1_tone,rater1_facts,rater2_tone,rater2_facts",
        lambda i: f"i{i},{i % 5},{i % 4},{i % 5},{i % 3}",
    ),
}


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "grades.csv").write_text(content)
        return [tmp_path / "grades.csv"]

    return write


@pytest.mark.parametrize("content", QUESTIONS.values(), ids=QUESTIONS)
def test_every_answer_settles_its_question(file, content):
    asked = preview_of(file(content), {}, LABELS)
    question = asked.faults[0]
    assert asked.ratings is None
    assert question.answers
    assert "--" not in str(question)
    assert "=" not in str(question)
    after = [preview_of(file(content), answer.keywords, LABELS) for answer in question.answers]
    assert all(question not in seen.faults for seen in after)
    assert any(seen.ratings is not None for seen in after)


def test_two_answers_lead_to_votes_on_criteria_that_name_no_rater(file):
    paths = file(
        lines(
            "question_id,axis,choice,left_system,right_system",
            lambda i: (
                f"q{i // 2},{['safety', 'tone'][i % 2]},{'ab'[i % 5 % 2]},"
                f"{'uvw'[i // 2 % 3]},{'vwu'[i // 2 % 3]}"
            ),
        )
    )
    keywords = {}
    for reply in ("They name the systems that were voted on", "No, each axis is a criterion"):
        question = preview_of(paths, keywords, LABELS).faults[0]
        keywords |= {answer.reply: answer.keywords for answer in question.answers}[reply]
    votes = ag.read_ratings(paths, **keywords)
    assert (votes.criteria, len(votes.raters)) == (("safety", "tone"), 1)
    assert len(ag.read_ratings(paths, **keywords | {"criterion": ""}).raters) == 2


def test_several_columns_of_the_case_name_a_vote_s_question(file):
    paths = file(
        lines("ward,bed,left,right,rater,choice", lambda i: f"w{i // 8},b{i // 2 % 4},x,y,r{i % 2},a")
    )
    votes = ag.read_ratings(paths, case=["ward", "bed"], pair=["left", "right"], score="choice")
    assert len(votes.items) == 12
    assert ("item", ["ward", "bed"]) in [(guess.keyword, guess.value) for guess in votes.guesses]


def test_what_was_settled_outlasts_a_fault_and_the_labels_do_not(file):
    paths = file(lines("note_id,grader,score", lambda i: f"i{i // 2},r{i % 2},{i % 5 if i else 99}"))
    seen = preview_of(paths, {}, LABELS)
    assert seen.tables[0].n_rows == 24
    assert seen.tables[0].cells["score"] == ["99", "1", "2", "3", "4"]
    assert (seen.columns["item"], seen.columns["rater"]) == (["note_id"], ["grader"])
    assert seen.roles == {"r0": "panel", "r1": "panel"}
    assert seen.can_skip
    assert "“Codes”" in seen.faults[0].fix
    with pytest.raises(ag.RatingsError, match=r"missing= \(--missing\)"):
        ag.read_ratings(paths)
    assert preview_of(paths, {"missing": 99}, LABELS).ratings == ag.read_ratings(paths, missing=99)
