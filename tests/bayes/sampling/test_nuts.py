"""Seeds, progress, stopping and second attempts."""

import gc
import itertools
import subprocess
import sys
import threading
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import agreement as ag
from agreement.bayes import Diagnostics, prepare, stages
from agreement.bayes.graded import GradedProblem
from agreement.bayes.sampling import nuts, runs
from tests.bayes.helpers import SAMPLE, TABLES, quick_fit, small_study
from tests.bayes.problems import simulated

# numba keeps the copy of an inner kernel that it loads first: here the plain one, and else that inside its caller.
OTHER_KERNELS_FIRST = """
from tests.bayes.problems import problem_at_a_random_point
problem, density, point = problem_at_a_random_point("ordinal")
problem.read(density.parameters(point))
"""


@pytest.mark.parametrize("earlier_work", ["", OTHER_KERNELS_FIRST], ids=["at once", "after other work"])
def test_the_same_seed_gives_the_same_draws_in_another_process_and_prints_nothing(tmp_path, earlier_work):
    script = f"""
import sys
import agreement as ag
ag.load_fit({str(SAMPLE)!r}).placement("judge")
assert not {{"pymc", "arviz", "numba", "matplotlib"}} & set(sys.modules)
{earlier_work}
ratings = ag.simulate_panel(n_cases=4, physicians=3).ratings
ag.fit_rater_model(ratings, draws=10, rng=5).save({str(tmp_path / "fit.nc")!r})
assert "pymc" in sys.modules
"""
    finished = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=SAMPLE.parents[3]
    )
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
    assert any("judge" in label for label in labels)
    assert len(set(labels)) == 4
    assert list(shares) == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert capsys.readouterr() == ("", "")
    quick_fit(small_study(judges=()), progress=True)
    assert labels[-1] in capsys.readouterr().err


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

    def record(problem, summarise, settings, *rest):
        attempts.append(settings)
        return sample(problem, summarise, nuts.replace(settings, tune=50), *rest)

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


def continued(monkeypatch, verdicts):
    """Sample with these (R-hat, divergences) as the checks' results. Also return the draws that each check saw."""
    problem, verdicts, seen = GradedProblem(prepare(simulated(judges=None))), iter(verdicts), []

    def diagnose(draws, _):
        seen.append(draws["x"])
        rhat, divergences = next(verdicts)
        return Diagnostics(max_rhat=rhat, min_ess=999, divergences=divergences)

    monkeypatch.setattr(nuts, "diagnose", diagnose)
    settings = nuts.Settings(40, tune=30)
    return nuts.sample(problem, lambda parameters, _: {"x": parameters[0]}, settings, 1, lambda _: None), seen


def test_chains_that_miss_the_limit_of_rhat_go_on_and_are_thinned(monkeypatch):
    run, seen = continued(monkeypatch, [(1.011, 0)] * 3 + [(1.009, 0)])
    assert (run.diagnostics.ok, run.diagnostics.retried, len(seen)) == (True, False, 4)
    # By the fourth check they are twice as long, and begin with the draws of the first.
    assert np.array_equal(run.draws["x"][:, :20], seen[0][:, ::2])
    assert run.draws["x"].shape == run.sampler_statistics["energy"].shape == (4, 40)
    assert {state[0] for state, _ in run.states} >= set(run.draws["x"].ravel())


@pytest.mark.parametrize(("verdict", "n_checks"), [((1.011, 0), 5), ((1.011, 1), 1), ((1, 1), 1)])
def test_chains_stop_at_a_divergence_or_at_three_times_their_length(monkeypatch, verdict, n_checks):
    run, seen = continued(monkeypatch, itertools.repeat(verdict))
    assert (run.diagnostics.ok, len(seen)) == (False, n_checks)


def test_a_runs_draws_are_freed_without_a_garbage_collection(monkeypatch):
    gc.disable()
    try:
        parameters = weakref.ref(continued(monkeypatch, [(1, 0)])[0].states[0][0])
        assert parameters() is None
    finally:
        gc.enable()


def test_a_divergence_in_a_dropped_draw_counts():
    chain = SimpleNamespace(
        summaries=[{"x": value} for value in np.random.default_rng(0).normal(size=30)],
        states=[],
        statistics=lambda n: dict.fromkeys(
            ["diverging", "energy", "n_steps", "step_size"], np.arange(n) == 29
        ),
    )
    run = nuts._thinned([chain] * 2, 30, 10)
    assert run.diagnostics.divergences == run.sampler_statistics["diverging"][:, -1].sum() == 2


def test_one_judges_failure_leaves_the_others_usable(monkeypatch):
    verdicts = iter([0, 3, 0])
    monkeypatch.setattr(
        nuts,
        "diagnose",
        lambda *_: runs.Diagnostics(max_rhat=1, min_ess=999, divergences=next(verdicts)),
    )
    fit = quick_fit(small_study(judges=("bad", "good")), exact=True)
    assert not fit.diagnostics.ok
    assert fit.bias()["usable"].tolist() == [True, True, True, False, True]
    assert "prior-dominated" in fit.placement("good").cite()


@pytest.mark.parametrize(("n_cases", "first"), [(30, (0.8, 10)), (300, (0.65, 5))])
def test_a_second_attempt_gives_up_long_steps_and_short_paths(monkeypatch, n_cases, first):
    attempts, failed = [], runs.Run({}, Diagnostics(max_rhat=1, min_ess=999, divergences=1), (), {})
    monkeypatch.setattr(nuts, "sample", lambda *given: attempts.append(given[2]) or failed)
    nuts.sample_until_sound(GradedProblem(prepare(simulated(n_cases=n_cases))), None, 1000, 1, None)
    assert [(each.target_accept, each.most_doublings) for each in attempts] == [first, (0.985, 10)]


def test_a_run_that_is_given_up_stops_quietly(capfd):
    def advance(share):
        if share > 0:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        nuts.sample(GradedProblem(prepare(simulated())), lambda *_: {}, nuts.Settings(200_000), 1, advance)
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
