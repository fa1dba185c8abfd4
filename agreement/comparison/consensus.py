"""A judge against a consensus or an adjudicated score. These are easier targets than a single physician."""

from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.coefficients import Metric
from agreement.comparison.paired_estimates import PairedEstimates
from agreement.comparison.pairing import JUDGE, panel_of
from agreement.core import Estimate, Floats, Ints, Note, RatingsError, counted, noun
from agreement.inference import Sample, estimate, take_sample
from agreement.matrix import labels


def majority(group: Ints, score: Floats, weight: Floats, size: int) -> Floats:
    """Return each group's commonest score; NaN where there is a tie or no score."""
    votes = pd.Series(weight).groupby([group, score]).sum().round(9)
    leaders = votes[votes == votes.groupby(level=0).transform("max")].index.to_frame(index=False)
    alone = leaders.drop_duplicates(0, keep=False)
    winners = np.full(size, np.nan)
    winners[alone[0]] = alone[1]
    return winners


def other_targets(pair: PairedEstimates) -> dict[str, Estimate]:
    """Measure the judge against the panel's consensus, and against each reference."""
    compared, metric, options = pair.compared, pair.metric, pair.options
    targets = {f"reference {sample.raters[1]}": sample for sample in _with_references(pair.sample)}
    if panel_of(compared).raters_per_unit.max() > 1:
        name, consensus = _consensus(compared, metric)
        targets = {name: consensus} | targets
    easier = Note(
        "easier-target",
        f"Not comparable with {noun.physician}-{noun.physician} agreement, which is between single {noun.physicians}.",
    )
    results = {}
    for name, sample in targets.items():
        recipe = replace(metric.recipe, name=f"{metric.label} against the {name}")
        try:
            result = estimate(recipe, sample.paired(), replace(options, generalize="cases", method="auto"))
        except RatingsError:  # such as a fractional reference under an exact-match metric
            continue
        results[name] = replace(result, notes=(*result.notes, easier))
    return results


def _consensus(compared: Sample, metric: Metric) -> tuple[str, Sample]:
    panel, judge = panel_of(compared), compared.keep(compared.rater == JUDGE)
    graded = panel.raters_per_unit > 0
    if metric.takes_fractions:
        name, score = "physicians' mean", panel.unit_mean(panel.points)
    else:
        name, score = "physicians' majority", majority(panel.unit, panel.points, panel.weight, panel.n_units)
    units = np.flatnonzero(graded & ~np.isnan(score))
    ties = int(graded.sum()) - len(units)
    return name, replace(
        judge.with_scores(1, units, score[units]),
        raters=labels([judge.raters[JUDGE], name]),
        notes=(Note("no-majority", f"{counted(ties, 'item')} had no majority and could not be used."),)
        if ties
        else (),
    )


def _with_references(sample: Sample) -> list[Sample]:
    parts = sample.parts
    judge = list(parts.raters).index(sample.raters[JUDGE])
    references = np.flatnonzero((parts.roles == "reference") & ~np.isin(parts.raters, sample.raters))
    return [
        take_sample(parts, np.array([judge, index]), sample.units, any_scale=True) for index in references
    ]
