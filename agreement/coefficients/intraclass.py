"""Intraclass correlations and their variance components."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Literal, Unpack, get_args

from agreement.coefficients import references
from agreement.coefficients.generalizability import DecisionStudy, generalizability
from agreement.coefficients.inputs import CoefficientKeywords, CoefficientOptions, Inputs
from agreement.coefficients.kernels.chance import pairwise_icc
from agreement.coefficients.kernels.components import component, single_score_icc
from agreement.coefficients.kernels.within_blocks import kappa_within
from agreement.coefficients.registry import Metric, register
from agreement.core import (
    Estimate,
    Grouped,
    Note,
    RatingsError,
    suggestion,
    with_options,
)
from agreement.inference import (
    Recipe,
    Sample,
    estimate,
)
from agreement.matrix import Scale, has_unnamed, require_named
from agreement.readers import Ratings, Scores

Form = Literal["1,1", "A,1", "C,1", "1,k", "A,k", "C,k"]


@register("icc")
def _icc(scale: Scale, _: None) -> Metric:
    # REML weighs items in its own way, which a judge's side could not share.
    kernel, title = (
        partial(single_score_icc, model="A"),
        "the intraclass correlation for the absolute agreement of single scores",
    )
    return Metric(
        "ICC(A,1)",
        kernel,
        title,
        (references.MCGRAW,),
        pairwise_icc,
        stratified_kernel=partial(kappa_within, weights="quadratic"),
        takes_fractions=True,
        is_acronym=True,
    )


@with_options(CoefficientOptions, Estimate)
def icc(
    ratings: Ratings,
    *others: Scores,
    form: Form = "A,1",
    k: float | None = None,
    **options: Unpack[CoefficientKeywords],
) -> Estimate | Grouped[Estimate]:
    r"""Compute an intraclass correlation.

    It is :math:`\sigma^2_\text{item} / (\sigma^2_\text{item} + \sigma^2_\text{error} / k)`.

    The error is all variance within an item for the one-way forms ("1"), rater plus residual variance for
    absolute agreement ("A"), and residual variance alone for consistency ("C"). Variances come from ANOVA; for
    the two-way forms on an incomplete table, from REML. No item is dropped.

    Parameters
    ----------
    ratings, *others : RaterMatrix, DataFrame, DataArray, or two or more sequences
        A table has a column for each rater. Series pair by index, and other sequences by position.
    form : {"1,1", "A,1", "C,1", "1,k", "A,k", "C,k"}
        Shrout and Fleiss call "A" 2 and "C" 3. The "k" forms describe the mean of `k` scores.
    k : float, optional
        By default the harmonic mean of the number of raters an item has.
    **options

    Returns
    -------
    Estimate, or a mapping of them

    References
    ----------
    Shrout and Fleiss (1979), Psychol Bull 86:420; McGraw and Wong (1996), Psychol Methods 1:30;
    ten Hove, Jorgensen and van der Ark (2024), Psychol Methods 29:967.

    Examples
    --------
    >>> import agreement as ag, pandas as pd
    >>> table = pd.DataFrame({"A": [1, 2, 3, 4], "B": [3, 4, 5, 6]})
    >>> round(ag.icc(table, form="A,1").value, 3), round(ag.icc(table, form="C,1").value, 3)
    (0.455, 1.0)
    """
    model, averaged = _read_form(form)
    if k is not None and not (averaged and 1 <= k < math.inf):
        raise RatingsError(
            f"k={k!r} does not suit form={form!r}", 'Give 1 or more, with a form such as "A,k".'
        )
    inputs = Inputs.of(ratings, others, options)
    recipe = Recipe(f"ICC({form})", partial(single_score_icc, model=model))

    def analyse(sample: Sample) -> Estimate:
        single = estimate(recipe, sample, inputs.options)
        if not averaged or math.isnan(single.value):
            return single
        raters = sample.raters_per_unit[sample.raters_per_unit > 0]
        return _of_the_mean(single, k or len(raters) / float((1 / raters).sum()))

    return inputs.by_group(analyse)


def _of_the_mean(single: Estimate, k: float) -> Estimate:
    """Step the estimate and its bounds up by Spearman-Brown, which keeps the coverage."""

    def stepped_up(value: float) -> float:
        denominator = 1 + (k - 1) * value
        return -math.inf if denominator < 1e-12 else k * value / denominator

    value = stepped_up(single.value)
    if math.isinf(value):
        reason = Note("undefined", "The items' mean scores do not differ, so their reliability is undefined.")
        return replace(single, value=math.nan, low=math.nan, high=math.nan, notes=(reason, *single.notes))
    return replace(
        single,
        value=value,
        low=stepped_up(single.low),
        high=stepped_up(single.high),
        standard_error=single.standard_error * k / (1 + (k - 1) * single.value) ** 2,
        notes=(*single.notes, Note("mean-of-k", f"For the mean of k = {k:.3g} scores.")),
    )


@with_options(CoefficientOptions, Grouped[Estimate])
def variance_components(
    ratings: Ratings,
    *others: Scores,
    form: Form = "A,1",
    facets: bool = False,
    n_cases: int | Iterable[int] | None = None,
    n_raters: int | Iterable[int] | None = None,
    **options: Unpack[CoefficientKeywords],
) -> Grouped[Estimate] | Grouped[Grouped[Estimate]]:
    """Estimate the variances behind `icc`, and the standard error of measurement of a single score.

    The model is ``score = mean + item + rater + residual``, and the standard error of measurement is the
    square root of the form's error variance. ANOVA estimates can be negative.

    ``facets=True`` makes it a generalizability study, by REML:
    ``score = mean + case + cluster + item + rater + rater-by-case + residual``. The item's variance is then what
    its case and cluster leave. A reliability is ``true / (true + error)``, where each source of error is divided
    by the number of times that it is sampled.

    Parameters
    ----------
    ratings, *others : RaterMatrix, DataFrame, DataArray, or two or more sequences
        A table has a column for each rater. Series pair by index, and other sequences by position.
    form : {"1,1", "A,1", "C,1"}
        With facets, "A,1" gives the dependability of absolute scores, and "C,1" the generalizability of their order.
    facets : bool
    n_cases : int or list of int, optional
        With facets and a cluster: the cases behind a cluster's mean. By default the median in these ratings.
    n_raters : int or list of int, default 1
        With facets: the raters of each item.
    **options

    Returns
    -------
    mapping of Estimate
        With the keys ``"item"``, ``"rater"`` (two-way forms only), ``"residual"`` and ``"sem"``, and
        ``.to_frame()``. Facets add ``"case"``, ``"rater-by-case"`` and ``"item reliability (raters=1)"``, and with
        a cluster ``"cluster"`` and such as ``"cluster reliability (cases=6, raters=1)"``. A variance that the design
        cannot tell from the others is NaN, with the reason.

    References
    ----------
    de Vet, Terwee, Knol and Bouter (2006), J Clin Epidemiol 59:1033; Brennan (2001), Generalizability Theory.

    Examples
    --------
    >>> import agreement as ag
    >>> a, b = [1, 2, 3, 4], [3, 4, 5, 6]
    >>> round(ag.variance_components(a, b)["rater"].value, 3)
    2.0
    >>> ratings = ag.simulate_panel(n_cases=10, items_per_case=8, n_clusters=8).ratings
    >>> study = ag.variance_components(ratings, facets=True, n_cases=[5, 20], n_raters=2)
    >>> few, many = (study[f"cluster reliability (cases={n}, raters=2)"].value for n in (5, 20))
    >>> few < many
    True
    """
    model, averaged = _read_form(form)
    if averaged:
        raise RatingsError(f"form={form!r} has no components of its own", f'Give form="{model},1".')
    inputs = Inputs.of(ratings, others, options)
    parts, raters, checked = inputs.parts, inputs.raters, inputs.options
    if model == "A" and has_unnamed(parts, parts.raters[raters]) and not facets:
        model = "1"
    if facets:
        require_named(parts, parts.raters[raters], "a generalizability study")
        study = DecisionStudy.checked(model, n_cases, n_raters, checked)
        return inputs.by_group(partial(generalizability, study=study, options=checked))
    if n_cases is not None or n_raters is not None:
        raise RatingsError("n_cases= and n_raters= belong to a generalizability study", "Add facets=True.")
    names = {
        key: f"{key} variance" for key in ("item", "rater", "residual") if (key, model) != ("rater", "1")
    }
    names["sem"] = "standard error of measurement"
    recipes = {key: Recipe(name, partial(component, model=model, which=key)) for key, name in names.items()}
    return inputs.estimates(recipes, "component")


def _read_form(form: str) -> tuple[str, bool]:
    if form not in get_args(Form):
        raise RatingsError(f"form={form!r} is unknown", suggestion(form, map(repr, get_args(Form))))
    return form[0], form.endswith("k")
