"""Holding one judge, or several, against the panel."""

from collections.abc import Iterable
from typing import Unpack

from agreement.coefficients import Weights
from agreement.comparison.judge_and_panel import JudgeAndPanel
from agreement.comparison.question import Question
from agreement.comparison.verdict import Comparison
from agreement.core import Grouped, with_options
from agreement.inference import (
    Keywords,
    Options,
    for_units,
)
from agreement.matrix import RaterMatrix, id_text, parts_of, with_looks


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
