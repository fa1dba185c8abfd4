"""Comparing one judge with the panel; or several, with intervals that hold for all of them together."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Unpack

import numpy as np

from agreement.coefficients import Weights
from agreement.comparison import pairing
from agreement.comparison.conditions import Decision
from agreement.comparison.question import Question
from agreement.comparison.result import Comparison
from agreement.core import (
    Bools,
    Grouped,
    RatingsError,
    suggestion,
    with_options,
)
from agreement.inference import (
    Keywords,
    MaxT,
    Options,
    for_units,
    max_t,
    unpooled_sample,
)
from agreement.matrix import Parts, RaterMatrix, as_list, id_text, parts_of, tuned_units, with_looks


class JudgeAndPanel(Decision):
    """A judge paired with the panel: the estimates, the decision and the result that a user gets."""

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison.of(self)


@with_options(Options, Comparison)
def compare_judge(
    ratings: RaterMatrix,
    judge: str,
    *,
    metric: str | None = None,
    margin: float | None = None,
    target: float | None = None,
    looks: Iterable[int] | None = None,
    weights: Weights = None,
    level: str | None = None,
    tolerance: float | str | None = None,
    **options: Unpack[Keywords],
) -> Comparison | Grouped[Comparison]:
    """Ask whether a judge agrees with physicians as well as they agree with each other.

    The difference is ``metric(judge, one physician) - metric(one physician, another)``, on the same items, with
    the same weights and resamples. A judge that is one more physician has an expected difference of 0. Its
    agreement is non-inferior if the lower confidence limit exceeds ``-margin`` and it is shown to beat chance.

    The verdict is non-inferior only if, besides, the bias is within the physicians' own, no defect of the judge is
    shown, the pass survives scoring failed calls as guesses, and the panel can support it. It is inferior if
    agreement, the bias or a defect is shown to fail, and otherwise inconclusive.

    Cases that the judge was tuned on are left out. Where grading or a second read depended on earlier scores, items
    are weighted by the inverse of the observed rate. Pooled criteria have chance agreement taken within each.

    Parameters
    ----------
    ratings : RaterMatrix
    judge : str
    metric : str, optional
        The name of a single-score coefficient, such as ``"qwk"``. By default kappa on binary and nominal
        scales, else QWK. ``"icc"`` is ICC(A,1), from moments with items weighted equally.
        ``"spearman"``, ``"pearson"`` and ``"kendall"`` ask only about order; the first is the default for a
        judge on a scale of its own.
    margin : float, optional
        The largest acceptable shortfall. By default 0.10; metrics not in kappa's units need their own.
    target : float, optional
        A value that the judge's own agreement should reach. One physician an item, or a reference, is enough.
    looks : list of int, optional
        In rounds: the planned total of doubly graded items at each analysis, such as ``[150, 300, 450, 600]``.
        The intervals then hold over all looks together, by alpha spending. The ratings count as the look nearest
        to their size. A sample's key brings its own looks and margin.
    weights, level, tolerance : optional
        Passed to the metric that takes them.
    **options

    Returns
    -------
    Comparison, or a mapping of them
        With ``verdict``, ``reason``, ``checks``, ``agreement_verdict``, ``judge``,
        ``panel``, ``difference``, ``bias``, ``margin``, ``p_value``, ``items_needed``,
        ``cautions``, ``without_each``, ``notes`` and ``cite()``.

    References
    ----------
    Williamson, Xi and Breyer (2012), Educ Meas Issues Pract 31:2; Begg and Greenes (1983), Biometrics 39:207;
    Lan and DeMets (1983), Biometrika 70:659.

    Examples
    --------
    >>> import agreement as ag
    >>> study = ag.simulate_panel(n_cases=100, judges={"noisy": ag.SimulatedRater(noise=1.3)})
    >>> ag.compare_judge(study.ratings, "noisy", margin=0.1).verdict
    'inferior'
    """
    parts, checked = with_looks(parts_of(ratings), looks), Options(**options)
    question = Question(metric, margin, weights, level, tolerance, target)
    return for_units(
        parts,
        checked,
        lambda units: JudgeAndPanel.of(parts, id_text(judge), units, question, checked).comparison,
    )


@with_options(Options, Grouped[Comparison])
def compare_judges(
    ratings: RaterMatrix,
    judges: Iterable[str] | None = None,
    *,
    primary: str | None = None,
    metric: str | None = None,
    margin: float | None = None,
    target: float | None = None,
    looks: Iterable[int] | None = None,
    weights: Weights = None,
    level: str | None = None,
    tolerance: float | str | None = None,
    **options: Unpack[Keywords],
) -> Grouped[Comparison] | Grouped[Grouped[Comparison]]:
    """Run `compare_judge` for several judges, without rewarding the luckiest.

    The intervals of the differences are simultaneous: their critical value is the quantile of ``max |t|`` under
    the jackknife correlation between judges. Their verdicts are labelled exploratory. A primary judge, named
    before seeing the data, keeps its ordinary interval.

    Parameters
    ----------
    ratings : RaterMatrix
    judges : list of str, optional
        By default all of them.
    primary : str, optional
    metric, margin, target, looks, weights, level, tolerance : optional
        As in `compare_judge`.
    **options

    Returns
    -------
    mapping of Comparison
        By judge, with ``.to_frame()``.

    References
    ----------
    Hothorn, Bretz and Westfall (2008), Biom J 50:346.

    Examples
    --------
    >>> import agreement as ag
    >>> judges = {"a": ag.SimulatedRater(), "b": ag.SimulatedRater(), "c": ag.SimulatedRater()}
    >>> results = ag.compare_judges(ag.simulate_panel(judges=judges).ratings, primary="a")
    >>> [result.exploratory for result in results.values()]
    [False, True, True]
    """
    parts, checked = with_looks(parts_of(ratings), looks), Options(**options)
    names = list(ratings.judges) if judges is None else [id_text(name) for name in as_list(judges)]
    if not names:
        raise RatingsError("there is no judge to compare", "Name the judges when reading the ratings.")
    if primary is not None and primary not in names:
        raise RatingsError(
            f"the primary judge {primary!r} is not among the judges", suggestion(primary, names)
        )
    question = Question(metric, margin, weights, level, tolerance, target)

    def analyse(units: Bools | None) -> Grouped[Comparison]:
        pairs = pair_judges(parts, names, units, primary, question, checked)
        return Grouped({name: pair.comparison for name, pair in pairs.items()}, ("judge",))

    return for_units(parts, checked, analyse)


def pair_judges(
    parts: Parts,
    judges: Sequence[str],
    units: Bools | None,
    primary: str | None,
    question: Question,
    options: Options,
) -> dict[str, JudgeAndPanel]:
    """Pair each judge with one panel. Where there are several, all but the primary one are exploratory."""
    panel = parts.raters[pairing.judges_and_panel(parts, judges, options)[len(judges) :]]
    options = replace(options, raters=list(panel))
    others = [judge for judge in judges if judge != primary and len(judges) > 1]
    family = _family(parts, units, others, question, options)
    pairs = {judge: JudgeAndPanel.of(parts, judge, units, question, options) for judge in judges}
    return pairs | {
        judge: replace(pairs[judge], family=family, n_exploratory=len(others)) for judge in others
    }


def _family(
    parts: Parts, units: Bools | None, judges: Sequence[str], question: Question, options: Options
) -> MaxT | None:
    """Find how far the luckiest of the judges' differences strays."""
    if len(judges) < 2:
        return None
    joint = unpooled_sample(
        parts, pairing.judges_and_panel(parts, judges, options), units, options, True, None
    )
    joint = joint.stratified() if options.pool else joint
    panel = range(len(judges), len(joint.raters))
    gaps = []
    for index, judge in enumerate(judges):
        sample = joint.only([index, *panel])
        compared = pairing.with_physicians(
            sample.keep(~tuned_units(parts, judge)[sample.unit_index[sample.unit]]), 2
        )
        if np.count_nonzero(compared.case_sizes) > 1 and not compared.unknown:
            gaps.append(pairing.gap_statistic(question.metric_for(sample), compared))
    return max_t(gaps, options.seed) if len(gaps) > 1 else None
