"""The kappa family and Krippendorff's alpha."""

from functools import partial
from typing import Unpack, get_args

import numpy as np

from agreement.coefficients import references
from agreement.coefficients.inputs import CoefficientKeywords, CoefficientOptions, Inputs
from agreement.coefficients.kernels import chance
from agreement.coefficients.kernels.distances import Weights
from agreement.coefficients.kernels.within_blocks import alpha_within, kappa_within
from agreement.coefficients.registry import Level, Metric, coefficient, register
from agreement.core import Estimate, Grouped, RatingsError, suggestion, with_options
from agreement.inference import Sample, Statistic
from agreement.matrix import GRADED_VOTES, Scale
from agreement.readers import Ratings, Scores


def _weighting(weights: Weights) -> str:
    return "" if weights is None else f" ({weights if isinstance(weights, str) else 'own'} weights)"


@register("cohen_kappa", "weights")
def _cohen(scale: Scale, weights: Weights) -> Metric:
    title, source = (
        ("Cohen's kappa", references.COHEN_1960)
        if weights is None
        else ("the weighted kappa", references.COHEN_1968)
    )
    return Metric(
        f"kappa{_weighting(weights)}",
        partial(chance.kappa, weights=weights),
        title,
        (source,),
        stratified_kernel=partial(kappa_within, weights=weights),
    )


@with_options(CoefficientOptions, Estimate)
def cohen_kappa(
    ratings: Ratings, *others: Scores, weights: Weights = None, **options: Unpack[CoefficientKeywords]
) -> Estimate | Grouped[Estimate]:
    """Compute Cohen's kappa, or Conger's for more than two raters.

    Kappa is :math:`1 - D_o / D_e`. :math:`D_o` is the mean disagreement of two raters within an item, with items
    weighted equally. :math:`D_e` is what the raters who met would have on unrelated items: :math:`p' D p` for the
    pooled distribution :math:`p`, plus the mean over observed pairs of :math:`d_a' D d_b`, where :math:`d` is a
    rater's effect on that distribution within items. Pairwise kappas are never averaged.

    Parameters
    ----------
    ratings, *others : RaterMatrix, DataFrame, DataArray, or two or more sequences
        A table has a column for each rater. Series pair by index, and other sequences by position.
    weights : {None, "linear", "quadratic"} or array
        Distances come from the scale's values. An array has a row and a column for each level, and holds
        agreement weights (1 on the diagonal) or disagreement weights (0 on the diagonal). A DataFrame is
        aligned by its labels.
    **options

    Returns
    -------
    Estimate, or a mapping of them

    References
    ----------
    Cohen (1960), Educ Psychol Meas 20:37; Cohen (1968), Psychol Bull 70:213; Conger (1980), Psychol Bull 88:322.

    Examples
    --------
    >>> import agreement as ag
    >>> a, b = [0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1]
    >>> round(ag.cohen_kappa(a, b).value, 3)
    0.667
    """
    return coefficient("cohen_kappa", Inputs.of(ratings, others, options), weights=weights)


@register("qwk")
def _qwk(scale: Scale, _: None) -> Metric:
    kernel = partial(chance.kappa, weights="quadratic")
    title, source = "the quadratic-weighted kappa", references.COHEN_1968
    if scale.kind == "interval":
        title, source = f"the concordance correlation, which on continuous scores is {title}", references.LIN
    return Metric(
        "QWK",
        kernel,
        title,
        (source,),
        stratified_kernel=partial(kappa_within, weights="quadratic"),
        takes_fractions=True,
        is_acronym=True,
    )


@with_options(CoefficientOptions, Estimate)
def qwk(
    ratings: Ratings, *others: Scores, **options: Unpack[CoefficientKeywords]
) -> Estimate | Grouped[Estimate]:
    """Compute the quadratic-weighted kappa.

    It is `cohen_kappa` with the disagreement :math:`(x - y)^2`. Scores may be fractional; on continuous scores it
    is Lin's concordance correlation.

    Parameters
    ----------
    ratings, *others : RaterMatrix, DataFrame, DataArray, or two or more sequences
        A table has a column for each rater. Series pair by index, and other sequences by position.
    **options

    Returns
    -------
    Estimate, or a mapping of them

    References
    ----------
    Cohen (1968), Psychol Bull 70:213; Lin (1989), Biometrics 45:255.

    Examples
    --------
    >>> import agreement as ag
    >>> a, b = [0, 1, 1, 5, 5, 0], [1, 0, 1, 5, 1, 0]
    >>> round(ag.qwk(a, b, scale="0..5").value, 3)
    0.625
    """
    return coefficient("qwk", Inputs.of(ratings, others, options))


@register("fleiss_kappa", "weights")
def _fleiss(scale: Scale, weights: Weights) -> Metric:
    kernel = partial(chance.fleiss, weights=weights)
    return Metric(
        f"Fleiss's kappa{_weighting(weights)}",
        kernel,
        "Fleiss's kappa",
        (references.FLEISS,),
        stratified_kernel=partial(kappa_within, weights=weights, interchangeable=True),
    )


@with_options(CoefficientOptions, Estimate)
def fleiss_kappa(
    ratings: Ratings, *others: Scores, weights: Weights = None, **options: Unpack[CoefficientKeywords]
) -> Estimate | Grouped[Estimate]:
    """Compute Fleiss's kappa, which for two raters is Scott's pi.

    It is :math:`1 - D_o / D_e`, with :math:`D_e` from one distribution of scores pooled over raters. As in Gwet's
    form for missing ratings, an item with a single rater counts towards that distribution.

    Parameters
    ----------
    ratings, *others : RaterMatrix, DataFrame, DataArray, or two or more sequences
        A table has a column for each rater. Series pair by index, and other sequences by position.
    weights : {None, "linear", "quadratic"} or array
        As in `cohen_kappa`.
    **options

    Returns
    -------
    Estimate, or a mapping of them

    References
    ----------
    Fleiss (1971), Psychol Bull 76:378; Gwet (2014), Handbook of Inter-Rater Reliability, 4th ed.

    Examples
    --------
    >>> import agreement as ag, pandas as pd
    >>> table = pd.DataFrame({"item": range(3), "A": [0, 1, 1], "B": [0, 1, 1], "C": [0, 1, 0]})
    >>> round(ag.fleiss_kappa(ag.rater_matrix(table, raters=["A", "B", "C"])).value, 3)
    0.55
    """
    return coefficient("fleiss_kappa", Inputs.of(ratings, others, options), weights=weights)


@register("gwet_ac", "weights")
def _gwet(scale: Scale, weights: Weights) -> Metric:
    label = "Gwet's AC1" if weights is None else f"Gwet's AC2{_weighting(weights)}"
    kernel = partial(chance.gwet, weights=weights)
    source = references.GWET if weights is None else references.GWET_HANDBOOK
    return Metric(label, kernel, label, (source,), zero_by_chance=False)


@with_options(CoefficientOptions, Estimate)
def gwet_ac(
    ratings: Ratings, *others: Scores, weights: Weights = None, **options: Unpack[CoefficientKeywords]
) -> Estimate | Grouped[Estimate]:
    r"""Compute Gwet's AC1, or AC2 when weighted.

    It is :math:`(p_a - p_e) / (1 - p_e)` with :math:`p_e = \frac{\sum w}{q (q - 1)} \sum p (1 - p)`, for agreement
    weights :math:`w` and pooled shares :math:`p` of the scale's :math:`q` levels, used or not. It stays high when
    one score dominates, even for a rater who always gives that score.

    Parameters
    ----------
    ratings, *others : RaterMatrix, DataFrame, DataArray, or two or more sequences
        A table has a column for each rater. Series pair by index, and other sequences by position.
    weights : {None, "linear", "quadratic"} or array
        As in `cohen_kappa`.
    **options

    Returns
    -------
    Estimate, or a mapping of them

    References
    ----------
    Gwet (2008), Br J Math Stat Psychol 61:29; Gwet (2014), Handbook of Inter-Rater Reliability, 4th ed.

    Examples
    --------
    >>> import agreement as ag
    >>> a, b = [1] * 19 + [0], [0] + [1] * 19
    >>> round(ag.gwet_ac(a, b).value, 3)
    0.89
    """
    return coefficient("gwet_ac", Inputs.of(ratings, others, options), weights=weights)


@register("brennan_prediger", "weights")
def _brennan(scale: Scale, weights: Weights) -> Metric:
    label, title = f"Brennan-Prediger{_weighting(weights)}", "the Brennan-Prediger coefficient"
    kernel = partial(chance.gwet, weights=weights, uniform=True)
    return Metric(label, kernel, title, (references.BRENNAN,), zero_by_chance=False)


@with_options(CoefficientOptions, Estimate)
def brennan_prediger(
    ratings: Ratings, *others: Scores, weights: Weights = None, **options: Unpack[CoefficientKeywords]
) -> Estimate | Grouped[Estimate]:
    r"""Compute the Brennan-Prediger coefficient, which for two levels is PABAK.

    It is :math:`(p_a - p_e) / (1 - p_e)` with :math:`p_e = \sum w / q^2`: chance picks any of the :math:`q` levels
    alike.

    Parameters
    ----------
    ratings, *others : RaterMatrix, DataFrame, DataArray, or two or more sequences
        A table has a column for each rater. Series pair by index, and other sequences by position.
    weights : {None, "linear", "quadratic"} or array
        As in `cohen_kappa`.
    **options

    Returns
    -------
    Estimate, or a mapping of them

    References
    ----------
    Brennan and Prediger (1981), Educ Psychol Meas 41:687.

    Examples
    --------
    >>> import agreement as ag
    >>> a, b = [1] * 19 + [0], [0] + [1] * 19
    >>> round(ag.brennan_prediger(a, b).value, 3)
    0.8
    """
    return coefficient("brennan_prediger", Inputs.of(ratings, others, options), weights=weights)


def _judges_alpha(sample: Sample, level: str) -> Statistic:
    """Weigh an item by its number of physicians, as their own alpha does."""
    return chance.alpha(sample.against_the_rest, level, np.maximum(sample.raters_per_unit - 1, 2))


@register("krippendorff_alpha", "level")
def _alpha(scale: Scale, given: Level | None) -> Metric:
    level = given if given is not None else "interval" if scale == GRADED_VOTES else scale.kind
    if level not in get_args(Level):
        raise RatingsError(f"level={level!r} is unknown", suggestion(level, get_args(Level)))

    kernel, sources = partial(chance.alpha, level=level), (references.KRIPPENDORFF,)
    return Metric(
        f"{level} alpha",
        kernel,
        "Krippendorff's alpha",
        sources,
        judge_kernel=partial(_judges_alpha, level=level),
        stratified_kernel=partial(alpha_within, level=level),
    )


@with_options(CoefficientOptions, Estimate)
def krippendorff_alpha(
    ratings: Ratings, *others: Scores, level: Level | None = None, **options: Unpack[CoefficientKeywords]
) -> Estimate | Grouped[Estimate]:
    """Compute Krippendorff's alpha.

    It is :math:`1 - D_o / D_e`, with :math:`D_o` the mean disagreement of scores within an item, each score weighted
    equally, and :math:`D_e` that of any two of the scores that have a partner.

    Parameters
    ----------
    ratings, *others : RaterMatrix, DataFrame, DataArray, or two or more sequences
        A table has a column for each rater. Series pair by index, and other sequences by position.
    level : {"nominal", "ordinal", "interval", "ratio"}, optional
        The disagreement: unequal or not; the squared difference of mid-ranks; of scores; or of scores over
        their sum. By default the scale's kind.
    **options

    Returns
    -------
    Estimate, or a mapping of them

    References
    ----------
    Krippendorff (2011), Computing Krippendorff's Alpha-Reliability.

    Examples
    --------
    >>> import agreement as ag
    >>> a, b = [1, 1, 2, 2, 3, 5], [1, 2, 2, 3, 5, 5]
    >>> round(ag.krippendorff_alpha(a, b, scale="1..5").value, 3)
    0.811
    """
    return coefficient("krippendorff_alpha", Inputs.of(ratings, others, options), level=level)
