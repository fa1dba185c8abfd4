"""Stopping a run, and trying again."""

import numpy as np
import pytest

from agreement.bayes import Diagnostics
from agreement.bayes.graded import GradedProblem
from agreement.bayes.sampling import nuts
from agreement.bayes.study import prepare
from tests.bayes.problems import simulated


@pytest.mark.parametrize(("n_scores", "n_effects", "accept"), [(600, 300, 0.985), (10_000, 3_000, 0.9)])
def test_a_second_attempt_gives_up_long_steps_and_short_paths(n_scores, n_effects, accept):
    first = nuts.Settings.usual(1000, n_scores, n_effects, is_plain=True)
    second = first.safer(Diagnostics(max_rhat=1.05, min_ess=60, divergences=0))
    assert (first.target_accept, first.most_doublings) == (0.65, 5)
    assert (second.target_accept, second.most_doublings, second.thin) == (accept, 10, 3)


def test_a_run_that_is_given_up_stops_quietly(capfd):
    def advance(share):
        if share > 0:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        nuts.sample(
            GradedProblem(prepare(simulated())), lambda _: np.zeros(1), nuts.Settings(20_000), 1, advance
        )
    assert "panic" not in capfd.readouterr().err
