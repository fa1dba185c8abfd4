import html
import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import agreement as ag
from agreement.core import BLUE, ORANGE

HOSTILE = "<b>$x^$"


def small():
    rows = [("a", "gpt", 1, ""), ("b", "gpt", None, "call failed"), ("c", "gpt", 3, "")]
    rows += [("a", HOSTILE, 2, ""), ("b", HOSTILE, 2, ""), ("b", "Raj", 4, "")]
    table = pd.DataFrame(rows, columns=["item", "rater", "score", "reason"])
    return ag.rater_matrix(table.assign(**{"<i>": "x"}), judges="gpt", scale="0..5")


def drawn(ratings):
    ax = ratings.plot(Figure().subplots())
    return ax, np.asarray(ax.images[0].get_array())


def test_the_notebook_view_counts_each_raters_work_and_escapes_names():
    page = small()._repr_html_()
    assert "<b>" not in page
    assert "<i>" not in page
    rows = [re.findall(r"<t[hd]>(.*?)</", row) for row in page.partition("<tbody>")[2].split("<tr>")[1:]]
    assert sorted(rows) == [
        [html.escape(HOSTILE), "panel", "2", "2", "2", "0"],
        ["Raj", "panel", "1", "1", "1", "0"],
        ["gpt", "judge", "2", "2", "2", "1"],
    ]


def test_each_cell_of_a_small_plot_is_one_rating():
    ax, image = drawn(small())
    ax.figure.savefig(io.BytesIO())  # a name is no formula
    names = [label.get_text() for label in ax.get_yticklabels()]
    scored = np.isclose(image, to_rgb(BLUE)).all(axis=2).tolist()
    assert dict(zip(names, scored, strict=True)) == {
        HOSTILE: [True, True, False],
        "Raj": [False, True, False],
        "gpt (judge)": [True, False, True],
    }
    assert np.argwhere(np.isclose(image, to_rgb(ORANGE)).all(axis=2)).tolist() == [[2, 1]]


def test_a_large_plot_groups_items_by_their_raters_and_shows_a_rater_with_one_item():
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(rng.integers(0, 5, (6_000, 4)).astype(float), columns=list("ABCD"))
    scores.loc[scores.index % 3 == 0, "B"] = scores.loc[scores.index % 3 > 0, "C"] = np.nan
    scores.loc[1:, "D"] = np.nan
    _, image = drawn(ag.rater_matrix(scores, raters=list("ABCD")))
    is_marked = np.ptp(image, axis=2) > 0.1
    assert is_marked.mean(axis=1) == pytest.approx([1, 2 / 3, 1 / 3, 1 / image.shape[1]])
    assert np.count_nonzero(np.diff(is_marked[1])) == 1
