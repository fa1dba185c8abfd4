"""Whether raters put responses in the same order, whatever their leniency."""

from functools import partial
from typing import Any, Unpack, get_args

from agreement.coefficients import references
from agreement.coefficients.inputs import CoefficientKeywords, CoefficientOptions, Inputs
from agreement.coefficients.kernels import correlations
from agreement.coefficients.kernels.correlations import ITEM, WITHIN_CASE, Kind
from agreement.coefficients.registry import Metric, coefficient, register
from agreement.core import Estimate, Grouped, RatingsError, suggestion, with_options
from agreement.matrix import Scale
from agreement.readers import Ratings, Scores

_NAMES = {
    "pearson": ("Pearson's r", "Pearson's correlation", ()),
    "spearman": ("Spearman's rho", "Spearman's rank correlation", (references.SPEARMAN,)),
    "kendall": ("Kendall's tau-b", "Kendall's tau-b", (references.KENDALL_TAU,)),
    "kendall_w": ("Kendall's W", "Kendall's coefficient of concordance", (references.KENDALL_W,)),
}


def _metric(key: str, scale: Scale, level: str | None) -> Metric:
    level = level or ITEM
    where = {ITEM: "", WITHIN_CASE: " within cases"}.get(level, f" of {level} means")
    label, title, sources = _NAMES[key]
    kind: Any = "spearman" if key == "kendall_w" else key
    kernel = partial(correlations.correlation_of, kind=kind, level=level)
    # W grows as raters get fewer, so both sides of a comparison give it for two.
    whole, paired = (partial(kernel, raters_in_w=count if key == "kendall_w" else None) for count in (0, 2))
    return Metric(
        label + where,
        whole,
        title + where,
        sources,
        panel_kernel=paired,
        judge_kernel=partial(paired, of_judge=True),
        kappa_like=key != "kendall_w",
        zero_by_chance=key != "kendall_w",
        takes_fractions=True,
        orders="responses" if level in (ITEM, WITHIN_CASE) else f"{level} means",
    )


for _key in _NAMES:
    register(_key, "level")(partial(_metric, _key))


@with_options(CoefficientOptions, Estimate)
def correlation(
    ratings: Ratings,
    *others: Scores,
    kind: Kind = "spearman",
    level: str = "item",
    **options: Unpack[CoefficientKeywords],
) -> Estimate | Grouped[Estimate]:
    """Compute how alike raters order the items. It ignores bias, so it takes a judge on a scale of its own.

    Pearson's r is :math:`s_{xy} / (s_x s_y)`, and Spearman's rho is that of mid-ranks. Kendall's tau-b is
    concordant less discordant pairs of items, over the geometric mean of each rater's untied pairs. With more than two
    raters it is the mean over pairs of raters, or for those who rotate is pooled over their teams.

    Parameters
    ----------
    ratings, *others : RaterMatrix, DataFrame, DataArray, or two or more sequences
        A table has a column for each rater. Series pair by index, and other sequences by position.
    kind : {"spearman", "pearson", "kendall"}
    level : str
        ``"item"``; ``"within-case"``, which compares only responses to the same case; or an attribute such as
        ``"system"``, which correlates its groups' mean scores.
    **options

    Returns
    -------
    Estimate, or a mapping of them

    References
    ----------
    Spearman (1904), Am J Psychol 15:72; Kendall (1945), Biometrika 33:239.

    Examples
    --------
    >>> import agreement as ag
    >>> a, b = [1, 2, 3, 4, 5], [2, 1, 3, 4, 5]
    >>> round(ag.correlation(a, b, kind="kendall").value, 3)
    0.8
    """
    if kind not in get_args(Kind):
        raise RatingsError(f"kind={kind!r} is unknown", suggestion(kind, get_args(Kind)))
    return coefficient(kind, Inputs.of(ratings, others, options), level=level)


@with_options(CoefficientOptions, Estimate)
def kendall_w(
    ratings: Ratings, *others: Scores, level: str = "item", **options: Unpack[CoefficientKeywords]
) -> Estimate | Grouped[Estimate]:
    """Compute Kendall's coefficient of concordance, corrected for ties.

    It is the variance of the items' mean rank over the mean variance of a rater's ranks:
    :math:`(1 + (m - 1) r) / m`, for m raters an item whose mid-ranks have the pooled correlation r. Raters who
    ignore the items get :math:`1 / m`.

    Parameters
    ----------
    ratings, *others : RaterMatrix, DataFrame, DataArray, or two or more sequences
        A table has a column for each rater. Series pair by index, and other sequences by position.
    level : str
        As in `correlation`.
    **options

    Returns
    -------
    Estimate, or a mapping of them

    References
    ----------
    Kendall and Babington Smith (1939), Ann Math Stat 10:275.

    Examples
    --------
    >>> import agreement as ag, pandas as pd
    >>> table = pd.DataFrame({"item": range(4), "A": [1, 2, 3, 4], "B": [1, 2, 3, 4], "C": [2, 1, 3, 4]})
    >>> round(ag.kendall_w(ag.rater_matrix(table, raters=["A", "B", "C"])).value, 3)
    0.911
    """
    return coefficient("kendall_w", Inputs.of(ratings, others, options), level=level)
