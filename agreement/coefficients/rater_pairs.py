"""One metric over many pairings: each pair of raters, and each rater's own runs."""

from dataclasses import replace
from typing import Unpack

import numpy as np
from scipy import sparse

from agreement.coefficients.inputs import CoefficientKeywords, CoefficientOptions, Inputs
from agreement.coefficients.registry import find_metric
from agreement.core import (
    Estimate,
    Grouped,
    Note,
    RatingsError,
    listed,
    with_options,
    without_code,
)
from agreement.inference import (
    Sample,
    co_occurrence,
    estimate,
)
from agreement.matrix import rater_indices, require_named
from agreement.readers import Ratings


@with_options(CoefficientOptions, Grouped[Estimate])
def pairwise(
    ratings: Ratings, metric: str | None = None, **options: Unpack[CoefficientKeywords]
) -> Grouped[Estimate] | Grouped[Grouped[Estimate]]:
    """Compute a metric for each pair of raters who share an item.

    The table is for looking at. Its mean is no measure of the panel: use the metric's own function for that.

    Parameters
    ----------
    ratings : RaterMatrix, DataFrame or DataArray
    metric : str, optional
        A coefficient's name, such as ``"qwk"``. By default kappa on binary and nominal scales, else QWK.
    **options

    Returns
    -------
    mapping of Estimate
        By ``(first, second)`` rater, with ``.to_frame()``.

    Examples
    --------
    >>> import agreement as ag
    >>> list(ag.pairwise(ag.simulate_panel(physicians=3).ratings))
    [('P1', 'P2'), ('P1', 'P3'), ('P2', 'P3')]
    """
    if not isinstance(metric, str | None):
        raise RatingsError(
            "pairwise takes its ratings as one argument", 'Give a table, or {"Ann": a, "Raj": b}.'
        )
    inputs = Inputs.of(ratings, (), options)
    parts, checked = inputs.parts, inputs.options

    def analyse(sample: Sample) -> Grouped[Estimate]:
        require_named(parts, sample.raters, "a table by pair of raters")
        recipe = find_metric(metric, sample.scale).recipe
        results = {
            tuple(sample.raters[[*pair]]): estimate(recipe, sample.only([*pair]).paired(), checked)
            for pair in shared_counts(sample)
        }
        return Grouped(results, ("first", "second"))

    return inputs.by_group(
        analyse,
        any_scale=find_metric(metric, parts.scales[0]).ignores_bias,
    )


@with_options(CoefficientOptions, Estimate)
def self_agreement(
    ratings: Ratings, rater: str, metric: str | None = None, **options: Unpack[CoefficientKeywords]
) -> Estimate | Grouped[Estimate]:
    """Compute a rater's agreement with itself, taking each of its runs as a rater.

    Parameters
    ----------
    ratings : RaterMatrix, DataFrame or DataArray
    rater : str
    metric : str, optional
        As in `pairwise`.
    **options

    Returns
    -------
    Estimate, or a mapping of them

    Examples
    --------
    >>> import agreement as ag
    >>> ratings = ag.simulate_panel(judges={"steady": ag.SimulatedRater(runs=3)}).ratings
    >>> ag.self_agreement(ratings, "steady").value
    1.0
    """
    inputs = Inputs.of(ratings, (), options)
    parts, checked = inputs.parts, inputs.options
    index = rater_indices(parts, [rater])
    if checked.raters is not None:
        raise RatingsError("self_agreement is about one rater", "Leave raters= out.")
    if len(np.unique(parts.rating_run[parts.rating_rater == index[0]])) < 2:
        raise RatingsError(
            f"{rater!r} has only one run", "Name the column that tells repeats apart with run=."
        )

    def analyse(sample: Sample) -> Estimate:
        notes = without_code(sample.notes, "runs")
        runs = replace(
            sample, rater=sample.run, raters=parts.runs, weight=np.ones(len(sample.run)), notes=notes
        )
        result = estimate(find_metric(metric, sample.scale).recipe, runs, checked)
        note = Note("self-agreement", f"{rater} against itself, over the runs {listed(result.raters)}.")
        return replace(result, n_raters=1, raters=(str(rater),), notes=(*result.notes, note))

    return inputs.by_group(analyse, index)


def shared_counts(sample: Sample) -> dict[tuple[int, int], int]:
    """Count the items of each pair of raters who share any, in the raters' order."""
    counts = co_occurrence(sample.unit, sample.rater, sample.weight, len(sample.raters))
    shared = sparse.triu(sparse.coo_array(counts), k=1)
    pairs = zip(shared.row.tolist(), shared.col.tolist(), strict=True)
    return dict(sorted(zip(pairs, map(round, shared.data), strict=True)))
