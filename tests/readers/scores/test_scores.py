"""What a score cell may hold, and which scale it is read on."""

import numpy as np
import pandas as pd
import pytest

import agreement as ag
from tests.helpers import noted
from tests.readers.helpers import column_of, mentions, refusal, scores, two_raters

WORDS = (["poor", "poor", "fair", "good", "good", "fair"], ["poor", "fair", "fair", "good", "fair", "good"])


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *((cell, 4) for cell in ["4", "4.0", " 4 ", "+4", "4e0", "４", "'4", "4/5", "4 / 5", "4 out of 5"]),
        *(
            (cell, 4)
            for cell in ["4 - Good", "4-Good", "4. Good", "4: good", "4 (Good)", "Good (4)", "4 = Good"]
        ),
        *((cell, 4.5) for cell in ["4,5", "4½", "4,5/5"]),
        ("0 - None", 0),
    ],
)
def test_ways_to_write_a_number(read, cell, value):
    assert column_of(read(two_raters([cell, 2], [3, 2]), scale="0..5 by 0.5"), "A") == [value, 2]


@pytest.mark.parametrize("pair", [("yes", "no"), ("TRUE", "false"), ("Met", "not met"), ("Y", "n")])
def test_yes_and_no_are_one_and_zero(read, pair):
    ratings = read(two_raters(pair, [1, 0]))
    assert column_of(ratings, "A") == [1, 0]
    assert ratings.scale == ag.Scale.parse("0..1")
    assert noted(ratings, "recoded-scores", 2, "yes", 1, "no", 0)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        *(
            (cell, "is a date")
            for cell in ["5-Apr", "Apr-05", "2024-04-05", "4/5/2024", "05.04.2024", "45387"]
        ),
        *((cell, "not one number") for cell in ["3-4", "3 or 4", "3; 4", "#DIV/0!", "inf"]),
        *((cell, "not a number") for cell in ["about 4", "4?", "4 - maybe 5"]),
        ("4/10", "not out of 5"),
        ("yes", "yes or no among scores"),
        ("=B2", "formula"),
        ("-1", "not on the scale 0..5"),
    ],
)
def test_an_unclear_score_is_refused_with_its_cause(read, cell, cause):
    message = refusal(read, two_raters([2, cell], [3, 2]), scale="0..5")
    assert cause in message
    assert repr(cell) in message
    assert "row 3, column 'A'" in message


def test_a_level_nobody_used_is_on_the_inferred_scale(read):
    ratings = read(two_raters([0, 1, 1, 5, 5, 0], [1, 0, 1, 5, 1, 0]))
    assert ratings.scale == ag.Scale.parse("0..5")
    assert noted(ratings, "inferred-scale", "0..5")
    assert ag.qwk(ratings).value == pytest.approx(5 / 8)


def test_negative_and_half_points(read):
    ratings = read(two_raters([-1, 0, 0.5, 1, 1], ["−1", 0.5, 0.5, 1, 0]))
    assert ratings.scale == ag.Scale.parse("-1..1 by 0.5")
    assert ag.qwk(ratings).value == pytest.approx(78 / 103)


def test_one_score_from_everyone_is_readable(read):
    assert set(scores(read(two_raters([4] * 4, [4] * 4))).values()) == {4}


def test_many_distinct_values_make_an_interval_scale(read):
    assert read(two_raters(range(100), np.arange(100) + 0.5)).scale == ag.Scale.interval(0, 100)


def test_word_labels_have_no_order_until_one_is_declared(read):
    unordered = read(two_raters(*WORDS))
    assert unordered.scale == ag.Scale.nominal(["fair", "good", "poor"])
    assert "order" in refusal(ag.qwk, unordered)
    declared = read(two_raters(*WORDS), scale="poor<fair<good")
    assert declared.tensor().sel(rater="A").values.tolist() == [0, 0, 1, 2, 2, 1]
    assert ag.qwk(declared).value == pytest.approx(4 / 7)


def test_an_ordered_categorical_gives_the_order():
    levels = pd.CategoricalDtype(["poor", "fair", "good", "superb"], ordered=True)
    ratings = ag.rater_matrix(pd.DataFrame(dict(zip("AB", WORDS, strict=True))).astype(levels))
    assert ratings.scale == ag.Scale.ordinal(levels.categories)
    assert ag.qwk(ratings).value == pytest.approx(4 / 7)


@pytest.mark.parametrize("scale", [None, "poor<good"])
def test_labels_meet_whatever_their_case_spaces_and_period(read, scale):
    ratings = read(two_raters(["good", "poor", "good"], [" GOOD ", "poor", "Good."]), scale=scale)
    assert column_of(ratings, "B") == ["good", "poor", "good"]
    assert noted(ratings, "recoded-scores", 2, "GOOD", "Good.")


@pytest.mark.parametrize("missing", ["None", "NA", "n/a", "-", "NaN", "#N/A", ""])
def test_a_missing_score_is_no_label(read, missing):
    ratings = read(two_raters([0, 1, 2, missing, 1], [0, 1, missing, 2, 1]))
    kappa = ag.cohen_kappa(ratings)
    assert (kappa.value, kappa.n_items) == (1, 3)
    assert noted(ratings, "blank-scores", 2)


def test_a_misspelt_label_is_no_level(read):
    text = two_raters(["good", "poor"] * 5 + ["godo"], ["good", "poor"] * 5 + ["fair"])
    assert mentions(refusal(read, text), "'godo'", "row 12", "'good'")
    ratings = read(text, skip_bad_rows=True)
    assert (ratings.scale.levels, column_of(ratings, "A")) == (("fair", "good", "poor"), ["good", "poor"] * 5)


def test_fractions_state_the_top_of_an_inferred_scale(read):
    assert read(two_raters(["1/5", "3/5"], [2, 2])).scale == ag.Scale.parse("1..5")
    assert mentions(
        refusal(read, two_raters(["4/5"] * 2, ["7/10", 2])),
        "'7/10'",
        "row 2, column 'B'",
        "of 5",
        "max_score=",
    )


def test_none_is_a_level_when_the_scale_says_so(read):
    text = two_raters(["None", "Mild", "Severe"], ["None", "NA", "Mild"])
    assert column_of(read(text, scale="None<Mild<Severe"), "B") == ["None", "Mild"]
    assert mentions(refusal(read, text), "'None'", "scale=", "missing=")


def test_an_abstention_is_counted_apart_from_a_blank(read):
    ratings = read(two_raters([1, "Cannot judge", "", "9 - can't tell"], [1, 2, 2, "call failed"]))
    assert column_of(ratings, "A") == [1, "abstained", "abstained"]
    assert noted(ratings, "blank-scores", 1)
    assert noted(ratings, "missing-scores", "2 abstained", "1 call failed")


def test_a_reason_column_explains_only_missing_scores(read):
    ratings = read("item,rater,score,reason\n1,A,4,clear\n1,B,,timeout\n2,A,3,\n2,B,3,\n3,A,2,\n3,B,,\n")
    assert column_of(ratings, "B") == ["timeout", 3]


def test_off_the_scale_names_the_item(read):
    message = refusal(read, two_raters([1, 2, 3, 4, 5], [1, 2, 3, 4, 45]), scale="1..5")
    assert mentions(message, "'45'", "row 6, column 'B'", "1..5")


@pytest.mark.parametrize("stray", [45, 99, -99])
def test_a_stray_number_does_not_stretch_an_inferred_scale(read, stray):
    assert mentions(
        refusal(read, two_raters([1, 2, 3, 4, 5], [1, 2, 3, 4, stray])),
        "row 6, column 'B'",
        "missing=",
        "scale=",
    )


def test_a_score_between_levels_names_the_scales_that_allow_it(read):
    message = refusal(read, two_raters([1, 2.5], [1, 2]), scale="0..5")
    assert '"0..5 by 0.5"' in message
    assert '"interval 0..5"' in message


def test_floating_point_error_is_snapped_to_the_level():
    frame = pd.DataFrame({"A": [0.1 + 0.2, 0.5], "B": np.float32([0.3, 0.7])})
    assert list(scores(ag.rater_matrix(frame, scale="0..1 by 0.1")).values()) == [0.3, 0.5, 0.3, 0.7]


def test_a_thousands_separator_is_a_question(read):
    text = two_raters(["1,234", 2], [1, 2])
    assert mentions(refusal(read, text), "separator", "scale=")
    assert column_of(read(text, scale="interval 0..5"), "A") == [1.234, 2]
    assert "thousands" in refusal(read, two_raters(["1.234", "2,5"], [1, 2]))


def test_each_criterion_has_its_own_scale(read):
    text = "item,criterion,rater,score\n1,harm,A,low\n1,harm,B,high\n1,Style,A,1\n1,style,B,7\n"
    ratings = read(text, scale={"HARM": "low<high"})
    assert ratings.select(criterion="harm").scale == ag.Scale.parse("low<high")
    assert ratings.select(criterion="Style").scale == ag.Scale.parse("1..7")
    assert mentions(refusal(read, text, scale={"harn": "low<high"}), "'harn'", "'harm'")


def test_each_item_has_its_own_maximum(read):
    text = "item,rater,score,max_score\n1,A,3/3,3\n1,B,2,\n2,A,9/10,10\n2,B,{},10\n"
    ratings = read(text.format(10))
    assert ratings.to_frame()["max_score"].tolist() == [3, 3, 10, 10]
    assert mentions(refusal(read, text.format(11)), "'11'", "row 5", "maximum of 10")
    assert mentions(refusal(read, text.format("2/3")), "'2/3'", "row 5", "maximum of 10")
    assert mentions(refusal(read, text.format("1,12\n2,C,1")), "row 5", "'12'", "'10'", "'max_score'")


@pytest.mark.parametrize("cell", ["3 - cannot_judge", "not_applicable (3)"])
def test_a_code_labelled_as_an_abstention_is_no_score(read, cell):
    assert column_of(read(two_raters([1, cell], [1, 2])), "A") == [1, "abstained"]


@pytest.mark.parametrize("dtype", ["float16", "longdouble", "Float32", "double[pyarrow]"])
def test_floats_of_any_width_are_read(dtype):
    frame = pd.DataFrame({"A": [1, 2.5], "B": [2, 3]}, dtype=dtype)
    assert column_of(ag.rater_matrix(frame), "A") == [1, 2.5]
