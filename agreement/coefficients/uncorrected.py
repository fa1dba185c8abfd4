"""Agreement with no correction for chance, and differences in points."""

from functools import partial
from typing import Unpack

from scipy.special import ndtri

from agreement.coefficients import references
from agreement.coefficients.inputs import CoefficientKeywords, CoefficientOptions, Inputs
from agreement.coefficients.kernels import closeness
from agreement.coefficients.registry import Metric, coefficient, register
from agreement.core import Estimate, Grouped, RatingsError, listed, with_options
from agreement.inference import (
    Recipe,
    Sample,
    Statistic,
    estimate,
)
from agreement.matrix import Scale
from agreement.readers import Ratings, Scores

_uncorrected = partial(Metric, kappa_like=False, zero_by_chance=False)


@register("percent_agreement", "tolerance")
def _agreement(scale: Scale, tolerance: float | str | None) -> Metric:
    amount, relative = closeness.read_tolerance(tolerance or 0)
    within = (
        f"{100 * amount:g}% of the maximum" if relative else f"{amount:g} point{'s' if amount != 1 else ''}"
    )
    near = f"within {within}" if amount else "exact agreement"
    label = f"agreement {near}" if amount else near
    kernel = partial(closeness.agreement, tolerance=tolerance or 0)
    title = f"percentage {label}" if amount else "percentage agreement"
    return _uncorrected(label, kernel, title=title, is_share=True, closeness=near)


@with_options(CoefficientOptions, Estimate)
def percent_agreement(
    ratings: Ratings, *others: Scores, tolerance: float | str = 0, **options: Unpack[CoefficientKeywords]
) -> Estimate | Grouped[Estimate]:
    """Compute the share, from 0 to 1, of pairs of raters with ``abs(x - y) <= tolerance``.

    Items are weighted equally.

    Parameters
    ----------
    ratings, *others : RaterMatrix, DataFrame, DataArray, or two or more sequences
        A table has a column for each rater. Series pair by index, and other sequences by position.
    tolerance : float or str
        Points, or a share of the item's maximum such as ``"10%"``.
    **options

    Returns
    -------
    Estimate, or a mapping of them

    References
    ----------
    Gwet (2014), Handbook of Inter-Rater Reliability, 4th ed.

    Examples
    --------
    >>> import agreement as ag
    >>> a, b = [1, 2, 3, 5], [1, 3, 4, 2]
    >>> ag.percent_agreement(a, b, tolerance=1).value
    0.75
    """
    return coefficient("percent_agreement", Inputs.of(ratings, others, options), tolerance=tolerance)


def _judges_f1(sample: Sample) -> Statistic:
    """Average over the physicians' classes, as their own side does."""
    return closeness.f1(sample.against_the_rest, classes_of=1)


@register("macro_f1")
def _macro_f1(scale: Scale, _: None) -> Metric:
    return _uncorrected("macro-F1", closeness.f1, references=(references.OPITZ,), judge_kernel=_judges_f1)


@with_options(CoefficientOptions, Estimate)
def macro_f1(
    ratings: Ratings, *others: Scores, **options: Unpack[CoefficientKeywords]
) -> Estimate | Grouped[Estimate]:
    """Compute the mean over scores of ``F1 = 2 TP / (2 TP + FP + FN)``.

    Each rater is paired with each other one, and items are weighted equally. A score that no one gave is
    left out of the mean.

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
    Opitz and Burst (2019), arXiv:1911.03347.

    Examples
    --------
    >>> import agreement as ag
    >>> a, b = [0, 0, 1, 1], [0, 1, 1, 1]
    >>> round(ag.macro_f1(a, b).value, 3)
    0.733
    """
    return coefficient("macro_f1", Inputs.of(ratings, others, options))


@register("mean_absolute_difference")
def _absolute_difference(scale: Scale, _: None) -> Metric:
    kernel = closeness.absolute_difference
    label = "mean absolute difference"
    return _uncorrected(label, kernel, title=f"the {label}", higher_is_better=False, takes_fractions=True)


@with_options(CoefficientOptions, Estimate)
def mean_absolute_difference(
    ratings: Ratings, *others: Scores, **options: Unpack[CoefficientKeywords]
) -> Estimate | Grouped[Estimate]:
    """Compute the mean of :math:`|x - y|` over pairs of raters, in points, with items weighted equally.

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
    Lin, Hedayat, Sinha and Yang (2002), J Am Stat Assoc 97:257.

    Examples
    --------
    >>> import agreement as ag
    >>> a, b = [1, 2, 3, 5], [1, 3, 4, 2]
    >>> ag.mean_absolute_difference(a, b).value
    1.25
    """
    return coefficient("mean_absolute_difference", Inputs.of(ratings, others, options))


@with_options(CoefficientOptions, Estimate)
def mean_difference(
    ratings: Ratings, *others: Scores, **options: Unpack[CoefficientKeywords]
) -> Estimate | Grouped[Estimate]:
    """Compute the mean of :math:`x - y` in points, for two raters: the first in `raters` minus the second.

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
    Bland and Altman (1999), Stat Methods Med Res 8:135.

    Examples
    --------
    >>> import agreement as ag, pandas as pd
    >>> table = pd.DataFrame({"item": range(4), "A": [1, 2, 3, 5], "B": [1, 3, 4, 2]})
    >>> ag.mean_difference(ag.rater_matrix(table, raters=["A", "B"]), raters=["B", "A"]).value
    -0.25
    """
    inputs = Inputs.of(ratings, others, options)
    recipe = Recipe(f"mean difference ({_pair(inputs)})", closeness.signed_difference)
    return inputs.by_group(lambda sample: estimate(recipe, sample, inputs.options))


@with_options(CoefficientOptions, Grouped[Estimate])
def bland_altman(
    ratings: Ratings, *others: Scores, **options: Unpack[CoefficientKeywords]
) -> Grouped[Estimate] | Grouped[Grouped[Estimate]]:
    """Compute the 95% limits of agreement, ``mean ± 1.96 SD`` of the first rater's score minus the second's.

    With repeated runs, the limits are those of single measurements.

    Parameters
    ----------
    ratings, *others : RaterMatrix, DataFrame, DataArray, or two or more sequences
        A table has a column for each rater. Series pair by index, and other sequences by position.
    **options

    Returns
    -------
    mapping of Estimate
        With the keys ``"mean"``, ``"sd"``, ``"lower"`` and ``"upper"``, and ``.to_frame()``.

    References
    ----------
    Bland and Altman (1999), Stat Methods Med Res 8:135.

    Examples
    --------
    >>> import agreement as ag
    >>> a, b = [120, 131, 142], [121, 133, 145]
    >>> round(ag.bland_altman(a, b)["upper"].value, 2)
    -0.04
    """
    inputs = Inputs.of(ratings, others, options)
    pair, deviations = _pair(inputs), float(ndtri(0.975))
    recipes = {
        "mean": Recipe(f"mean difference ({pair})", closeness.signed_difference),
        "sd": Recipe(f"SD of differences ({pair})", closeness.difference_sd),
        "lower": Recipe(
            f"lower limit ({pair})", partial(closeness.signed_difference, deviations=-deviations)
        ),
        "upper": Recipe(f"upper limit ({pair})", partial(closeness.signed_difference, deviations=deviations)),
    }
    return inputs.estimates(recipes, "quantity")


def _pair(inputs: Inputs) -> str:
    raters = inputs.parts.raters[inputs.raters]
    if len(raters) != 2:
        raise RatingsError(
            f"a signed difference is between two raters, not {listed(raters)}",
            "Name two with raters=. For a judge against the panel, see compare_judge(...).bias.",
        )
    return " - ".join(raters)
