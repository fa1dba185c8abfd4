"""Seeds, progress, stopping and second attempts."""

import itertools
import subprocess
import sys
import threading

import numpy as np
import pytest

import agreement as ag
from agreement.bayes import Diagnostics, stages
from agreement.bayes.graded import GradedProblem
from agreement.bayes.sampling import nuts, runs
from agreement.bayes.study import prepare
from tests.bayes.helpers import SAMPLE, TABLES, quick_fit, small_study
from tests.bayes.problems import simulated


def test_the_same_seed_gives_the_same_draws_in_another_process_and_prints_nothing(tmp_path):
    script = f"""
import sys
import agreement as ag
ag.load_fit({str(SAMPLE)!r}).placement("judge")
assert not {{"pymc", "arviz", "numba", "matplotlib"}} & set(sys.modules)
ratings = ag.simulate_panel(n_cases=4, physicians=3).ratings
ag.fit_rater_model(ratings, draws=10, rng=5).save({str(tmp_path / "fit.nc")!r})
assert "pymc" in sys.modules
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", "")
    here = ag.fit_rater_model(ag.simulate_panel(n_cases=4, physicians=3).ratings, draws=10, rng=5)
    assert np.array_equal(
        here.trace.posterior["bias"], ag.load_fit(tmp_path / "fit.nc").trace.posterior["bias"]
    )


def test_the_seed_matters_and_threads_do_not(monkeypatch):
    ratings = small_study(judges=("one", "two"))
    first, other = quick_fit(ratings).noise(), quick_fit(ratings, rng=2).noise()
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr(nuts, "WORK_FOR_THREADS", 0)
    monkeypatch.setattr(stages, "WORK_FOR_THREADS", 0)
    assert quick_fit(ratings).noise().equals(first)
    assert not other.equals(first)


def test_progress(capsys):
    seen = []
    quick_fit(small_study(), progress=lambda label, share: seen.append((label, share)))
    labels, shares = zip(*seen, strict=True)
    assert {"Sampling the physicians", "Sampling judge"} < set(labels)
    assert list(shares) == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert capsys.readouterr() == ("", "")
    quick_fit(small_study(judges=()), progress=True)
    assert "Fitted the rater model" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rhat_shift", "autocorrelated", "divergences", "ok"),
    [(0, 1, 0, True), (0.5, 1, 0, False), (0, 20, 0, False), (0, 1, 1, False)],
)
def test_each_check_can_fail_a_run(rhat_shift, autocorrelated, divergences, ok):
    draws = np.random.default_rng(0).normal(size=(4, 1000 // autocorrelated)).repeat(autocorrelated, axis=1)
    draws[0] += rhat_shift
    assert runs.diagnose({"x": draws, "undefined": draws * np.nan}, divergences).ok is ok


def test_a_failed_run_is_retried_once_and_then_marked_everywhere(monkeypatch):
    attempts, sample = [], nuts.sample

    def record(problem, statistics, settings, *rest):
        attempts.append(settings)
        return sample(problem, statistics, nuts.replace(settings, tune=50), *rest)

    monkeypatch.setattr(nuts, "sample", record)
    fit = ag.fit_rater_model(small_study(), draws=10, exact=True)  # 40 draws cannot reach an ESS of 400
    assert len(attempts) == 4
    assert attempts[1].target_accept > attempts[0].target_accept
    assert (fit.diagnostics.ok, fit.diagnostics.retried, fit.diagnostics.unusable) == (
        False,
        True,
        (*fit.panel, "judge"),
    )
    for table in [*(getattr(fit, name)() for name in TABLES), fit.predict("judge", 3)]:
        assert not table["usable"].any()
    placement = fit.placement("judge")
    for text in (
        repr(fit),
        fit.notes[0],
        placement.cite(),
        placement.bias.cite(),
        fit.trace.posterior.attrs["diagnostics"],
    ):
        assert "unusable" in text


def test_one_judges_failure_leaves_the_others_usable(monkeypatch):
    verdicts = iter([0, 3, 0])
    monkeypatch.setattr(
        runs,
        "diagnose",
        lambda *_: runs.Diagnostics(max_rhat=1, min_ess=999, divergences=next(verdicts)),
    )
    fit = quick_fit(small_study(judges=("bad", "good")), exact=True)
    assert not fit.diagnostics.ok
    assert fit.bias()["usable"].tolist() == [True, True, True, False, True]
    assert "prior-dominated" in fit.placement("good").cite()


@pytest.mark.parametrize(("n_scores", "n_effects", "accept"), [(600, 300, 0.985), (10_000, 3_000, 0.9)])
def test_a_second_attempt_gives_up_long_steps_and_short_paths(n_scores, n_effects, accept):
    first = nuts.Settings.usual(1000, n_scores, n_effects, is_plain=True)
    second = first.safer(Diagnostics(max_rhat=1.05, min_ess=60, divergences=0))
    assert (first.target_accept, first.most_doublings) == (0.65, 5)
    assert (second.target_accept, second.most_doublings, second.thin) == (accept, 10, 3)


def test_steps_shorten_where_every_path_is_full_length():
    rates = [nuts.Settings.usual(1000, 100_000, n, is_plain=True).target_accept for n in (9_800, 15_400)]
    assert rates == [0.65, 0.8]


def test_a_run_that_is_given_up_stops_quietly(capfd):
    def advance(share):
        if share > 0:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        nuts.sample(
            GradedProblem(prepare(simulated())), lambda _: np.zeros(1), nuts.Settings(20_000), 1, advance
        )
    assert "panic" not in capfd.readouterr().err


@pytest.mark.parametrize(("method", "after"), [("summarise", 0), ("likelihood", 0), ("likelihood", 500)])
def test_an_error_in_a_chain_arrives_as_itself(monkeypatch, capfd, method, after):
    calls, work, caller = itertools.count(), getattr(GradedProblem, method), threading.get_ident()

    def run_out(*arguments):
        if threading.get_ident() != caller and next(calls) >= after:
            raise MemoryError("no room for a draw")
        return work(*arguments)

    monkeypatch.setattr(GradedProblem, method, run_out)
    with pytest.raises(MemoryError, match="no room for a draw"):
        quick_fit(small_study())
    assert capfd.readouterr().err == ""
