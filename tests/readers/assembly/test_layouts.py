"""Which columns are read as what."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import agreement as ag
from agreement.matrix.matrix import parts_of
from tests.helpers import noted
from tests.readers.helpers import LONG, LONG_SCORES, asked, mentions, notes, refusal, scores


def test_usual_names_are_found_and_shown(read):
    ratings = read("Response ID,Case_ID,Dimension,Grader,Rating\nr1,c1,tone,A,1\nr1,c1,tone,B,2\n")
    assert parts_of(ratings).source["columns"] == {
        "item": "Response ID",
        "rater": "Grader",
        "score": "Rating",
        "case": "Case_ID",
        "criterion": "Dimension",
    }
    assert "item = Response ID; rater = Grader; score = Rating" in notes(ratings)
    assert ratings.select(Dimension="tone") == ratings


def test_a_usual_name_can_be_turned_off(read):
    ratings = read("item,dimension,rater,score\n1,x,A,1\n1,x,B,2\n", criterion="")
    assert (ratings.criteria, ratings.attributes) == ((), ("dimension",))


def test_an_id_that_numbers_the_rows_is_not_the_item(read):
    assert read("id,response,rater,score\n1,a,A,1\n2,a,B,2\n3,b,A,1\n4,b,B,1\n").items == ("a", "b")


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("item,rater,rating,grade\n1,A,1,2\n1,B,1,2\n", "which column is the score: 'rating' or 'grade'?"),
        ("item,clarity,safety\n1,1,2\n2,1,2\n", "what are the columns clarity, safety?"),
        ("item,dr_a,dr_b,pulse\n1,1,2,80\n2,1,2,95\n", "'pulse' are unlike the others"),
        (
            "item,dr1_tone,dr1_harm,dr2_tone,dr2_harm\n1,1,2,1,2\n2,1,2,1,1\n",
            "cross two lists",
        ),
        (
            "item,grader,human_score,llm_score\n1,A,1,2\n1,B,1,2\n",
            "what are the columns human_score, llm_score?",
        ),
        ("who,rater,score\n1,A,1\n1,B,2\n", "which column holds the item?"),
        ("item,who,score\n1,A,1\n1,B,2\n", "which column holds the rater?"),
        ("item,rater,score,score\n1,A,1,2\n1,B,1,2\n", "more than one column is headed 'score'"),
        ("item,rater,score\n1,A,\n1,B,\n", "no usable scores"),
    ],
)
def test_what_is_ambiguous_gets_a_question(read, text, question):
    assert question in refusal(read, text)


def test_unknown_columns_are_reported_together(read):
    message = refusal(read, LONG, score="scroe", case="vignette")
    assert mentions(message, "'scroe'", "'score'")
    assert "'vignette'" in message


@pytest.mark.parametrize(
    "keywords",
    [
        {"score": "a", "raters": ["b"]},
        {"rater": "a", "raters": ["b"]},
        {"score": ["a", "b"]},
        {"duplicates": "mean"},
    ],
)
def test_keywords_that_cannot_hold_are_refused(read, keywords):
    assert next(iter(keywords)) in refusal(read, LONG, **keywords)


def test_wide_columns_named_physician_and_judge_are_raters(read):
    assert read("item,physician,judge\n1,4,5\n2,3,3\n", judges="judge").panel == ("physician",)


def test_guessed_raters_leave_out_descriptions_and_warn_of_the_unsure(read):
    ratings = read(
        "item,Smith,Jones,gpt-5,word_count,mean\n1,4,5,4,310,4.3\n2,3,3,2,95,2.7\n", judges="gpt-5"
    )
    assert (ratings.panel, ratings.attributes) == (("Smith", "Jones"), ("word_count", "mean"))
    assert noted(ratings, "guessed-raters", "Smith, Jones").is_warning


def test_named_raters_keep_the_spelling_that_named_them(read):
    ratings = read("item,DR LEE,Dr Kim,GPT-5\n1,4,5,4\n", raters="dr_lee,Dr Kim,gpt-5", judges=["gpt-5"])
    assert ratings.raters == ("dr_lee", "Dr Kim", "gpt-5")


def test_a_pattern_names_several_columns(read):
    assert read("item,x_a,x_b,y\n1,4,5,4\n", raters="x_*").raters == ("x_a", "x_b")
    assert read("item,case,x_a,y\n1,c,5,4\n", raters="*").raters == ("x_a", "y")


@pytest.mark.parametrize(
    "header", ["rater1,score1,rater2,score2", "Grader A,Grader A score,Grader B,Grader B score"]
)
def test_numbered_pairs_of_a_rater_and_a_score(read, header):
    ratings = read(f"item,case,{header},j\nx,c,1,4,2,5,4\ny,c,3,2,,,3\n", judges="j")
    assert scores(ratings) == {("x", "1"): 4, ("x", "2"): 5, ("y", "3"): 2, ("x", "j"): 4, ("y", "j"): 3}
    place = f"row 3, column {header.split(',')[-1]!r}"
    assert mentions(refusal(read, f"item,{header}\nx,A,4,B,5\ny,A,2,,1\n"), place, "'1'", "rater")


def test_a_raters_column_of_dates_is_not_passed_over(read):
    assert "is a date" in refusal(read, "item,dr_a,dr_b,dr_c\n1,1,2,5-Apr\n2,3,3,5-Mar\n")
    assert "is a date" in refusal(read, "item,A,B\n1,45387,45356\n2,45387,45387\n")


def test_the_na_of_r_is_no_case_and_no_run(read):
    assert mentions(refusal(read, "item,case,A,B\n1,NA,1,2\n2,c,1,1\n"), "row 2", "item 1", "case")
    assert ("1", "A", "1") in scores(read("item,run,rater,score\n1,NA,A,1\n1,1,j,1\n1,2,j,1\n"))


def test_a_weighted_rubric_may_have_one_grader(read):
    assert read("item,criterion,points,rater,score\n1,a,5,j,1\n1,b,-2,j,0\n", judges="j").raters == ("j",)


def test_free_text_is_kept_as_it_is_and_out_of_the_notes(read):
    ratings = read("item,response,A,B\n1,Rest.,1,2\n2,rest,1,1\n3,REST,1,1\n")
    assert set(ratings.to_frame()["response"]) == {"Rest.", "rest", "REST"}
    assert "rest" not in notes(ratings).lower()


def test_raters_as_rows(read):
    assert scores(read("rater,1,2\nAnn,4,2\nRaj,5,2.5\n")) == LONG_SCORES
    assert scores(read("who,1,2\nAnn,4,2\nRaj,5,2.5\n", items=[1, 2])) == LONG_SCORES


def test_several_columns_name_an_item_and_still_describe_it(read):
    text = "case,system,rater,score\n1,x,A,1\n1,x,B,2\n1,y,A,3\n1,y,B,3\n2,x,A,1\n"
    ratings = read(text, item=["case", "system"])
    assert (ratings.items, ratings.cases, ratings.attributes) == (
        ("1:x", "1:y", "2:x"),
        ("1", "2"),
        ("system",),
    )
    assert "--item 'case' --item 'system'" in refusal(read, text)
    assert mentions(refusal(read, text, item="case"), "'system'", "item=")


def test_joined_ids_never_collide(read):
    assert len(read("a,b,A,B\nx:y,z,1,2\nx,y:z,1,2\n", item=["a", "b"], raters=["A", "B"]).items) == 2


def test_item_ids_that_restart_in_each_case_are_refused(read):
    message = refusal(read, "item,case,rater,score\n1,c1,A,1\n1,c2,B,2\n")
    assert mentions(message, "row 3", "item 1", "'c2'", "'c1'", "item=")


def test_files_pair_by_id_and_seven_meets_seven_point_zero(save):
    paths = [
        save("item,score\n7,1\n8,2\n", "ann_scores.csv"),
        save("score,ITEM\n5,8.0\n4,7.0\n", "raj_scores.csv"),
    ]
    ratings = ag.read_ratings(paths)
    assert scores(ratings) == {("7", "ann"): 1, ("8", "ann"): 2, ("8", "raj"): 5, ("7", "raj"): 4}
    assert noted(ratings, "whole-ids", "8.0", 8)
    assert ag.read_ratings(paths[0].parent) == ratings
    assert "given twice" in refusal(ag.read_ratings, [paths[0], paths[0]])


def test_files_are_never_paired_by_position(save):
    paths = [save(",score\n0,1\n1,2\n", name) for name in ("ann.csv", "raj.csv")]
    assert "item=" in refusal(ag.read_ratings, paths)


def test_a_first_row_of_scores_is_no_header(save):
    paths = [save("a,4\nb,2\nc,3\n", name) for name in ("ann.csv", "raj.csv")]
    assert noted(asked(ag.read_ratings, paths).faults, "columns", 4)


def test_files_of_one_name_go_by_their_folders(save):
    assert ag.read_ratings([save("item,score\n1,1\n", f"{who}/r.csv") for who in "ab"]).raters == ("a", "b")


def test_a_judges_file_takes_its_cases_from_the_panels(save):
    panel = save("item,case,Theme,rater,score\n1,c,t,A,1\n1,c,t,B,2\n", "panel.csv")
    ratings = ag.read_ratings([panel, save("item,score\n1,2\n", "gpt.csv")], case="case", judges="gpt")
    assert ratings.to_frame()[["case", "theme"]].drop_duplicates().values.tolist() == [["c", "t"]]


def test_ids_stay_text(read):
    ids = ("007", "20241031124050492385", "20241031124050492386", "1.10", "1.1", "NA", "1e3")
    assert read("item,A,B\n" + "".join(f"{item},1,2\n" for item in ids)).items == ids


def test_an_id_that_lost_digits_is_refused(read):
    assert mentions(refusal(read, "item,A,B\n2.02410E+19,1,2\n"), "'item'", "digits")
    assert mentions(
        refusal(ag.rater_matrix, pd.DataFrame({"item": [2.0241e19], "A": 1, "B": 2})), "'item'", "digits"
    )


@pytest.mark.parametrize("twins", [("007", "7"), ("Q1", "q1"), ("1.001", "1001")])
def test_ids_that_may_be_one_get_a_warning(read, twins):
    assert noted(read("item,A,B\n{},1,\n{},,2\n5,1,1\n".format(*twins)), "twin-items")
    assert not noted(read("item,A,B\n{},1,1\n{},2,2\n".format(*twins)), "twin-items")


def test_a_rater_with_other_ids_gets_a_warning(read):
    assert noted(read("item,A,B,C\n1,1,2,\nitem-1,,,2\n"), "lone-raters", "C")


def test_attributes_hold_one_value_for_each_unit(read):
    ratings = read(
        "item,criterion,rater,score,points,code,seconds,System\n"
        "1,a,A,1,-5,007,10,x\n1,a,B,0,-5.0,007,12,X\n1,b,A,1,3,007,11,x\n1,b,B,1,3,007,11,x\n"
    )
    assert ratings.to_frame()[list(ratings.attributes)].to_dict("list") == {
        "points": [-5, -5, 3, 3],
        "code": ["007"] * 4,
        "system": ["x"] * 4,
    }
    assert noted(ratings, "varying-columns", "seconds")


def test_a_stray_period_makes_no_group_and_an_underscore_gets_a_warning(read):
    ratings = read("item,system,A,B\n1,model a,1,2\n2,model a.,1,2\n3,model_a,1,1\n")
    assert list(ratings.to_frame()["system"].unique()) == ["model a", "model_a"]
    assert noted(ratings, "similar-values", "model a", "model_a")


@pytest.mark.parametrize("separator", [",", " ", "\u00a0", "'"])
def test_ids_formatted_as_numbers_lose_their_separators(read, separator):
    assert read(f'item,A,B\n999,1,2\n"1{separator}000",1,2\n').items == ("999", "1000")


@pytest.mark.parametrize(
    "text", [",no,yes\nno,2,2\nyes,2,34\n", "A by B,yes,no,Total\nno,2,2,4\nyes,34,2,36\nTotal,36,4,40\n"]
)
def test_a_count_table(read, text):
    for keywords in ({}, {"counts": True}):
        kappa = ag.cohen_kappa(read(text, **keywords))
        assert (kappa.value, kappa.n_items) == (pytest.approx(4 / 9), 40)
    assert mentions(refusal(read, text.replace("34", "3.5")), "'3.5'", "whole")


@pytest.mark.parametrize("dims", [("item", "rater"), ("rater", "item")])
def test_an_array_goes_by_its_dimensions_names(dims):
    array = xr.DataArray([[1, 2, 3, 4, 5], [1, 3, 3, 4, 4]], dims=["rater", "item"]).transpose(*dims)
    for data in (array, array.to_dataset(name="grade"), array.to_series()):
        ratings = ag.rater_matrix(data)
        assert ag.krippendorff_alpha(ratings, level="interval").value == pytest.approx(71 / 80)


@pytest.mark.parametrize(
    "data", [np.ones((3, 2)), xr.DataArray(np.ones((3, 2))), "grades.csv", pd.DataFrame()]
)
def test_data_with_no_names_is_refused(data):
    assert refusal(ag.rater_matrix, data)


def test_a_frames_index_names_its_items():
    wide = pd.DataFrame({"Ann": [4, 2], "Raj": [5, 2.5]}, index=[1, 2])
    for frame in (wide, wide.set_axis(["1", "2"]), wide.rename_axis("item")):
        assert scores(ag.rater_matrix(frame, raters=wide.columns)) == LONG_SCORES


def test_a_polars_frame(save):
    assert scores(ag.rater_matrix(pl.read_csv(save(LONG)))) == LONG_SCORES


def test_a_saved_matrix_keeps_what_it_holds(tmp_path):
    ratings = ag.simulate_panel(n_cases=3, judges={"j": ag.SimulatedRater(runs=2, failure_rate=0.2)}).ratings
    ratings.save(path := tmp_path / "study.nc")
    assert ag.read_ratings(path) == ratings
    assert ag.read_ratings(path, judges="j", scale=ratings.scale).notes == ratings.notes
    assert "judges= cannot change" in refusal(ag.read_ratings, path, judges="P1")
