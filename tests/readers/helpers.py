"""Short ways to write a file and to look at what was read."""

import pytest

import agreement as ag
from agreement.readers import OpenQuestions

LONG = "item,rater,score\n1,Ann,4\n1,Raj,5\n2,Ann,2\n2,Raj,2.5\n"
LONG_SCORES = {("1", "Ann"): 4, ("1", "Raj"): 5, ("2", "Ann"): 2, ("2", "Raj"): 2.5}


def scores(ratings):
    """Map (item, rater, then criterion and run where they exist) to the score, or to the reason for none."""
    frame = ratings.to_frame()
    keys = [key for key in ("item", "rater", "criterion", "run") if key in frame]
    value = frame["score"].astype(object)
    if "reason" in frame:
        value = value.where(frame["score"].notna(), frame["reason"])
    return dict(zip(frame[keys].itertuples(index=False, name=None), value, strict=True))


def notes(ratings):
    return "\n".join(ratings.notes)


def two_raters(first, second):
    """Write a wide CSV with one item for each pair of cells."""
    rows = (f'{number},"{a}","{b}"\n' for number, (a, b) in enumerate(zip(first, second, strict=True), 1))
    return "item,A,B\n" + "".join(rows)


def column_of(ratings, rater):
    return [score for key, score in scores(ratings).items() if key[1] == rater]


def refusal(read, *args, **keywords):
    """Return the message with which the input is refused."""
    with pytest.raises(ag.RatingsError) as caught:
        read(*args, **keywords)
    return str(caught.value)


def asked(read, *args, **keywords):
    """Return the error that holds the questions."""
    with pytest.raises(OpenQuestions) as caught:
        read(*args, **keywords)
    return caught.value


def codes(read, *args, **keywords):
    faults = asked(read, *args, **keywords).faults
    return list(dict.fromkeys(fault.code for fault in faults if fault.answers))


def mentions(message, *pieces):
    """Tell whether a message names these values, places and keywords, in whatever sentence."""
    return all(piece in message for piece in pieces)
