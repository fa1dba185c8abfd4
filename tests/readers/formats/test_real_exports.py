"""Simulated files with the quirks that the tools' real exports have."""

import io
import json

import pandas as pd
import pytest

import agreement as ag
from tests.helpers import noted
from tests.readers.formats.test_formats import LABEL_STUDIO, QUALTRICS, REDCAP
from tests.readers.helpers import column_of, refusal, scores


def test_only_the_scorers_own_grades_count_in_an_inspect_log(read):
    person = {"author": "Ann"}
    own = [
        {"value": "C", "history": [{"value": "I"}, {"value": "C", "provenance": person}]},
        {"value": "C", "history": [{"value": "C", "provenance": person}]},
        {"value": "I", "explanation": "Grade not found in model output: I would say"},
        {"value": "C"},
        {"value": "C", "history": []},
    ]
    samples = [{"id": number, "scores": {"qa": score}} for number, score in enumerate(own)]
    samples[3]["invalidation"] = person
    ratings = read(json.dumps({"eval": {"model": "m", "task": "t"}, "samples": samples}), "a.json")
    assert column_of(ratings, "qa") == [0, "entered by hand", "unreadable grade", "invalidated", 1]
    assert noted(ratings, "edited-scores", 1)


MARKS = {("1", "1"): 4, ("1", "2"): 5, ("2", "1"): 2, ("2", "2"): 1, ("3", "1"): 3, ("3", "2"): 3}
FLAT = [
    {"annotation_id": number, "annotator": user, "id": task, "lead_time": number / 2, "text": f"Text {task}"}
    | {"stars": [{"rating": mark}], "safe": "Yes" if mark > 1 else "No", "why": f"Because of {number}."}
    for number, ((task, user), mark) in enumerate(MARKS.items())
]


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_label_studios_flat_exports(read, name):
    frame = pd.DataFrame(FLAT)

    def written(frame):
        in_cells = frame.assign(stars=frame["stars"].map(json.dumps))
        return in_cells.to_csv(index=False) if name == "a.csv" else frame.to_json(orient="records")

    assert scores(read(written(frame), name, score="stars")) == MARKS
    assert scores(read(written(frame.drop(columns="safe")), name)) == MARKS
    both = read(written(frame), name)
    assert (both.criteria, both.attributes) == (("stars", "safe"), ("text",))
    assert scores(both)["2", "2", "safe"] == 0


def annotation(user, value, **more):
    return {"completed_by": user, "result": [{"from_name": "q", "value": value}], **more}


def test_label_studio_predictions_given_by_id(read):
    shown = {"id": 7, "model_version": "v1", "result": [{"from_name": "q", "value": {"rating": 3}}]}
    tasks = [
        {"id": 1, "data": {}, "predictions": [7]}
        | {"annotations": [annotation(user, {"rating": 4}, prediction=shown) for user in (1, 2)]},
        {
            "id": 2,
            "data": {},
            "predictions": [8],
            "annotations": [annotation(1, {"rating": 2}, prediction={})],
        },
    ]
    ratings = read(json.dumps(tasks), "a.json")
    assert (ratings.judges, column_of(ratings, "v1")) == (("v1",), [3])
    assert noted(ratings, "absent-predictions", 1)
    assert noted(ratings, "saw-prediction", 2)


def test_label_studio_controls_can_be_named(read):
    text, whole = json.dumps(LABEL_STUDIO), scores(read(json.dumps(LABEL_STUDIO), "a.json"))
    assert scores(read(text, "a.json", criteria=["quality", "safe"])) == whole
    quality = {key[:2]: score for key, score in whole.items() if key[2] == "quality"}
    assert scores(read(text, "a.json", score="quality")) == quality


def own_export(user, order=(1, 2, 3)):
    tasks = [
        {
            "id": place,
            "data": {"note": f"n{task}"},
            "annotations": [annotation(1, {"rating": MARKS[str(task), user]})],
        }
        for place, task in enumerate(order, 1)
    ]
    return json.dumps(tasks)


def test_label_studio_exports_of_separate_installations(save):
    paths = [save(own_export("1"), "ann.json"), save(own_export("2", order=(3, 1, 2)), "raj.json")]
    assert "item=" in refusal(ag.read_ratings, paths)
    assert "--rater ''" in refusal(ag.read_ratings, paths, item="note")
    found = scores(ag.read_ratings(paths, item="note", rater=""))
    assert found == {
        (f"n{task}", {"1": "ann", "2": "raj"}[user]): mark for (task, user), mark in MARKS.items()
    }


def test_a_qualtrics_export_of_2016_keeps_no_personal_details(read):
    header = "ResponseID,ResponseSet,IPAddress,RecipientLastName,RecipientEmail,Finished,Status,Q1,Q2,DO-Q-Q1"
    imports = ",".join(f"{{'ImportId': '{name}'}}" for name in header.split(","))
    rows = [
        "R_0,Default,,,,1,1,1,1,2",
        "R_1,Default,192.0.2.1,Lee,a@example.org,1,0,4,2,1",
        "R_2,Default,,,,1,0,5,3,2",
    ]
    text = "\n".join([header, header.replace("Q1,Q2", "First?,Second?"), imports, *rows])
    for ratings in (read(text), read(text, rater="ResponseID", items="Q*")):
        assert scores(ratings) == {("Q1", "R_1"): 4, ("Q1", "R_2"): 5, ("Q2", "R_1"): 2, ("Q2", "R_2"): 3}
        assert ratings.attributes == ()


@pytest.mark.parametrize(
    "summary",
    [
        {
            "score": 0.7,
            "metrics": {},
            "htmls": ["<p>"],
            "convos": [[]],
            "metadata": {"model_agreement_metrics": {}},
        },
        {"score": 0.7, "pairwise_model_f1_balanced": 0.7},
    ],
)
def test_a_summary_of_simple_evals_points_to_the_labels(read, summary):
    message = refusal(read, json.dumps(summary), "healthbench_meta_o3_allresults.json")
    assert "oss_meta_eval.jsonl" in message


@pytest.mark.parametrize("text", [QUALTRICS, REDCAP], ids=["Qualtrics", "REDCap"])
def test_a_header_in_another_letter_case_is_still_recognised(read, text):
    header, body = text.split("\n", 1)
    assert list(scores(read(f"{header.swapcase()}\n{body}")).values()) == list(scores(read(text)).values())


def test_several_choices_in_label_studio(read):
    picks = [{"choices": ["dose", "tone"]}, {"taxonomy": [["dose"]]}]
    text = json.dumps(
        [{"id": 1, "data": {}, "annotations": [annotation(*pick) for pick in enumerate(picks, 1)]}]
    )
    assert "--multi-label" in refusal(read, text, "a.json")
    found = scores(read(text, "a.json", multi_label=";"))
    assert found == {
        ("1", "1", "dose"): 1,
        ("1", "1", "tone"): 1,
        ("1", "2", "dose"): 1,
        ("1", "2", "tone"): 0,
    }


def test_label_studios_ground_truth_is_the_reference(read):
    marks = [annotation(1, {"rating": 4}), annotation(2, {"rating": 3})]
    task = {"id": 1, "data": {}, "annotations": [*marks, annotation(1, {"rating": 5}, ground_truth=True)]}
    ratings = read(json.dumps([task]), "a.json")
    assert (ratings.panel, ratings.reference) == (("1", "2"), ("ground truth",))
    assert scores(ratings) == {("1", "1"): 4, ("1", "2"): 3, ("1", "ground truth"): 5}


def test_label_studios_pairwise_control(read):
    tasks = [
        {
            "id": number,
            "data": {"question": f"q{number}", "first": first, "second": second},
            "annotations": [annotation(user, {"selected": side}) for user in (1, 2)],
        }
        for number, (first, second, side) in enumerate(
            [("x", "y", "left"), ("y", "x", "right"), ("x", "y", "right")]
        )
    ]
    assert column_of(read(json.dumps(tasks), "a.json"), "1") == ["left", "right", "right"]
    votes = read(json.dumps(tasks), "a.json", pair=["first", "second"]).to_frame()
    assert votes["first"].where(votes["score"] == "a", votes["second"]).tolist() == ["x"] * 4 + ["y"] * 2


@pytest.mark.parametrize(("grades", "scale"), [("ABCDE", None), ("CCCC", "E<D<C<B<A")])
def test_an_inspect_scorers_own_letters(read, grades, scale):
    samples = [{"id": number, "scores": {"qa": {"value": grade}}} for number, grade in enumerate(grades)]
    log = json.dumps({"eval": {"model": "m", "task": "t"}, "samples": samples})
    assert column_of(read(log, "a.json", scale=scale), "qa") == list(grades)


@pytest.mark.parametrize(
    "codes", [("NI", "UNK", "NASK"), ("No information (NI)", "Unknown (UNK)", "Not asked (NASK)")]
)
def test_redcaps_codes_for_missing_data(read, codes):
    cells = [("NI", 4), ("AB", 5), ("NI", 2), *(("AB", code) for code in codes)]
    rows = "".join(f"{number},{rater},{score},2\n" for number, (rater, score) in enumerate(cells))
    ratings = read("record_id,rater,score,form_complete\n" + rows)
    assert scores(ratings) == {("0", "NI"): 4, ("1", "AB"): 5, ("2", "NI"): 2}
    assert "redcap-missing-codes" in [note.code for note in ratings.notes]


def test_a_qualtrics_header_that_quotes_long_responses(read):
    question = '"' + "Rest; drink; call us.\n" * 1500 + 'How safe?"'
    assert scores(read(QUALTRICS.replace("Rate 1", question))) == scores(read(QUALTRICS))


def test_a_redcap_export_that_was_edited_by_hand(read):
    assert scores(read(REDCAP.replace("redcap_repeat_", "Redcap Repeat "))) == scores(read(REDCAP))
    assert scores(read(REDCAP.replace("grading,1,,,Ann", "grading,,,,Ann"))) == scores(read(REDCAP))
    frame = pd.read_csv(io.StringIO(REDCAP), dtype=str).rename(columns={"study_no": "record_id"})
    assert scores(read(frame.iloc[:, ::-1].to_csv(index=False))) == scores(read(REDCAP))


def test_the_general_keywords_reach_a_qualtrics_export(read):
    text = QUALTRICS.replace("Q1,Q2,Q2_Page", "1_Q1,2_Q1,2_Q1_Page").replace(",100,R_2", ",40,R_2")
    ratings = read(text, columns="{item}_{criterion}", where={"Progress": 100})
    assert scores(ratings) == {("1", "R_1", "Q1"): 4, ("2", "R_1", "Q1"): 2}
    assert read(QUALTRICS, ignore="Q1").items == ("Q2",)
    assert read(QUALTRICS, rename={"Q1": "first"}).items == ("first", "Q2")


def test_the_general_keywords_reach_a_redcap_export(read):
    assert scores(read(REDCAP, where={"a_complete": 2})) == {("1", "Ann"): 4, ("1", "Raj"): 5}
    boxes = "record_id,rater,error___dose,error___route,form_complete\n1,A,1,0,2\n1,B,1,1,2\n"
    assert column_of(read(boxes, columns="error___{criterion}"), "B") == [1, 1]


def test_inspects_letters_can_be_given_other_numbers(read):
    samples = [{"id": number, "scores": {"qa": {"value": grade}}} for number, grade in enumerate("CPIN")]
    log = json.dumps({"eval": {"model": "m", "task": "t"}, "samples": samples})
    assert column_of(read(log, "a.json"), "qa") == [1, 0.5, 0, 0]
    assert column_of(read(log, "a.json", recode={"P": 0}), "qa") == [1, 0, 0, 0]
