"""Fitting the rater model."""

from collections.abc import Mapping
from contextlib import nullcontext

from agreement.bayes.diagnostics import import_arviz
from agreement.bayes.preparation import prepare
from agreement.bayes.rater_fit import RaterFit
from agreement.bayes.trace import FitInputs
from agreement.core import Progress, ProgressBar, RatingsError, Rng, seed_from
from agreement.matrix import RaterMatrix

_FEWEST_DRAWS = 10


def fit_rater_model(
    ratings: RaterMatrix,
    *,
    bias_by: str | None = None,
    pool: bool = False,
    confidence_level: float = 0.95,
    draws: int = 1000,
    exact: bool = False,
    priors: Mapping[str, float] | None = None,
    progress: bool | Progress | None = None,
    rng: Rng = None,
) -> RaterFit:
    """Estimate each rater's bias and noise, and place each judge among the physicians.

    A rater perceives ``quality + bias + rater-by-case effect + error``, and cutpoints turn that into a score:
    a hierarchical graded-response model (Samejima 1969). Physicians' biases and noises come from a
    population. A judge has its own slope and cutpoints. Unordered labels get the model of Dawid and Skene
    (1979).

    The physicians are fitted alone, and then each judge against their posterior. So no judge changes the
    results of a physician or of another judge. Where that approximation fails its own checks, and with
    unordered labels, the physicians are fitted again together with the judge. Chains that have not mixed
    go on for up to three times as long. A run that still fails its checks is repeated with shorter steps; if it fails
    again, its results are marked unusable.

    Parameters
    ----------
    ratings : RaterMatrix
        Some items must have scores from two physicians. Reference raters, items that no physician scored and
        a judge's training cases are left out, and the notes count them.
    bias_by : str, optional
        An item attribute, such as the system that wrote the response, for `RaterFit.group_bias`.
    pool : bool
        Allow several criteria or tasks in one fit.
    confidence_level : float
        Of the equal-tailed credible intervals.
    draws : int
        For each of four chains.
    exact : bool
        Fit every judge together with the physicians. It takes several times as long.
    priors : dict, optional
        Other scales for the half-normal priors of the model's SDs, such as ``{"bias_sd": 1.0}``. Their names are
        ``fit.model.coords["source"]``.
    progress : bool or callable, optional
        By default a bar is shown on a terminal only. A function is called with a label and the share done,
        possibly from another thread.
    rng : int or Generator, optional
        None is a fixed seed.

    Returns
    -------
    RaterFit

    Examples
    --------
    >>> import agreement as ag
    >>> study = ag.simulate_panel(n_cases=10, judges={"lenient": ag.SimulatedRater(bias=1.2)}, rng=1)
    >>> fit = ag.fit_rater_model(study.ratings, rng=1)
    >>> fit.diagnostics.ok
    True
    >>> bool(fit.bias().loc["lenient", "low"] > 0.5)
    True
    >>> fit.placement("lenient").within < 0.2
    True
    """
    if not 0 < confidence_level < 1:
        raise RatingsError(f"confidence_level={confidence_level!r} is not a level", "Give one such as 0.95.")
    if not isinstance(draws, int) or draws < _FEWEST_DRAWS:
        raise RatingsError(f"draws={draws!r} is too few", f"Give a whole number from {_FEWEST_DRAWS} up.")
    study = prepare(ratings, bias_by=bias_by, pool=pool, priors=priors)
    inputs = FitInputs(study, draws, exact, confidence_level, seed_from(rng))

    with nullcontext(progress) if callable(progress) else ProgressBar(progress) as report:
        report("Compiling the rater model", 0.0)
        import_arviz()
        from agreement.bayes.assembly import assemble
        from agreement.bayes.stages import fit_stages

        stages, ranges = fit_stages(inputs, report)
        report("Fitted the rater model", 1.0)
    return RaterFit(assemble(study, stages, ranges, confidence_level, inputs.seed), inputs)
