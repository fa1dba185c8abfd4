"""Who gave which score where another rater gave which."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from agreement.inference import Sample
from agreement.matrix import nearest_level

_MOST_LEVELS_SHOWN = 21
_BANDS = 10


def confusion(sample: Sample, rater: int | None = None) -> pd.DataFrame:
    """Cross-tabulate pairs of scores, each item counting 1 in all, or its sampling weight scaled to a mean of 1.

    With a `rater`, its scores are the columns and the others' the rows; without, all pairs count both ways.
    Fractional scores go to the nearest level, and long or continuous scales into ten bands.
    """
    sample.require_one_scale()
    sample = sample.paired() if rater is None else sample.with_first(rater).against_the_rest
    names, code = _shown_levels(sample)

    def counts(group: Any, weight: Any) -> Any:
        return sparse.csr_array((weight, (group, code)), shape=(max(sample.n_units, len(code)), len(names)))

    if rater is None:
        weight = sample.share / (sample.raters_per_unit[sample.unit] - 1)
        table = counts(sample.unit, weight).T @ counts(sample.unit, sample.weight)
        table -= counts(sample.cell, weight).T @ counts(sample.cell, sample.weight)
    else:
        own = sample.weight * (sample.rater == 0)
        table = counts(sample.unit, sample.weight - own).T @ counts(
            sample.unit, own * sample.mass[sample.unit]
        )
    cells = table.toarray()
    if sample.scale.is_vote:  # either system could have been called a
        cells = (cells + cells[::-1, ::-1]) / 2
    return pd.DataFrame(np.round(cells, 9) + 0.0, index=names, columns=names)


def _shown_levels(sample: Sample) -> tuple[list[str], Any]:
    scale = sample.scale
    if scale.kind == "nominal" or (0 < len(scale.levels) <= _MOST_LEVELS_SHOWN and not sample.in_shares):
        order = np.argsort(scale.values)
        code = order[np.searchsorted(scale.values[order], nearest_level(scale, sample.points))]
        return [str(level) for level in scale.levels], code
    edges = (
        np.linspace(0, 1, _BANDS + 1) if sample.in_shares else np.histogram_bin_edges(sample.value, _BANDS)
    )
    names = [f"{edge:.0%}+" if sample.in_shares else f"{edge:.4g}+" for edge in edges[:-1]]
    return names, np.searchsorted(edges[1:-1], sample.value + 1e-12)
