import pytest
from matplotlib.figure import Figure

import agreement as ag

AWKWARD = r"<b>$\x$"


@pytest.fixture(scope="module")
def ratings():
    return ag.simulate_panel(judges={AWKWARD: ag.SimulatedRater(), "other": ag.SimulatedRater()}).ratings


def test_names_stay_text_in_notebooks(ratings):
    results = [
        ag.qwk(ratings, raters=["P1", AWKWARD]),
        ag.compare_judge(ratings, AWKWARD),
        ag.compare_judges(ratings),
        ag.pairwise(ratings, raters=ratings.judges),
        ag.alt_test(ratings, AWKWARD, epsilon=0.2, scoring="accuracy"),
    ]
    for result in results:
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
        assert len(result.to_frame()) > 0


def test_plots_draw_the_intervals_on_the_given_axes(ratings):
    one, several, pairs = ag.compare_judge(ratings, AWKWARD), ag.compare_judges(ratings), ag.pairwise(ratings)
    for result, first in [
        (one, one.difference),
        (several, several[AWKWARD].difference),
        (pairs, pairs["P1", "P2"]),
    ]:
        ax = Figure().subplots()
        assert result.plot(ax) is ax
        ax.figure.draw_without_rendering()
        assert ax.collections[0].get_segments()[0][:, 0].tolist() == [first.low, first.high]
