"""One question as the header of many columns."""

from tests.helpers import noted
from tests.readers.helpers import asked, column_of, scores

FORM = "Timestamp,Name,Safe?,Kind?,Safe?,Kind?,Safe?,Kind?\n9:00,Ann,4,1,2,5,,3\n9:30,Raj,5,2,2,4,,3\n"


def test_the_copies_of_a_question_are_items(read):
    ratings = read(FORM, rater="Name", items="Kind*")
    assert ratings.items == ("Kind? (1)", "Kind? (2)", "Kind? (3)")
    assert column_of(ratings, "Raj") == [2, 4, 3]
    assert noted(asked(read, FORM, rater="Name", items="Kind?").faults, "copies", "Kind?", "*", "items=")


def test_a_copy_that_nobody_answered_is_left_out(read):
    ratings = read(FORM, rater="Name", items="Safe*")
    assert ratings.items == ("Safe? (1)", "Safe? (2)")
    assert noted(ratings, "empty-copies", 1, "Safe?")
    assert scores(read("item,rater,score,score\n1,A,,1\n1,B,,2\n")) == {("1", "A"): 1, ("1", "B"): 2}


def test_several_questions_about_each_item_are_criteria(read):
    found = scores(read(FORM, rater="Name", criteria=["Safe?", "Kind?"]))
    assert (len(found), found["2", "Ann", "Kind?"], found["3", "Raj", "Kind?"]) == (10, 5, 3)


def test_redcaps_labels_with_a_form_for_each_rater(read):
    text = "Record ID,Quality,Complete?,Quality,Complete?\n1,4,Complete,5,Complete\n2,2,Complete,3,Complete\n"
    assert column_of(read(text, raters="Quality*"), "Quality (2)") == [5, 3]
