"""Where sampling weights are not needed."""

from dataclasses import replace

import numpy as np

from agreement.core import Bools, without_code
from agreement.inference.sample import Sample


def outside_the_sample(sample: Sample) -> Bools:
    """Mark the units that were not drawn for physicians."""
    if sample.parts.weight is not None:
        return np.asarray(np.isnan(sample.column(sample.parts.weight)))
    return (
        np.zeros(sample.n_units, dtype=bool)
        if sample.sampling_weight is None
        else sample.sampling_weight == 0
    )


def as_judged(judge: Sample) -> Sample:
    """A judge that also scored the items outside the sample describes them all, and needs no weights."""
    if not outside_the_sample(judge)[judge.unit].any():
        return judge
    notes = without_code(judge.notes, "selection-weights", "ungraded-stratum")
    return replace(judge, sampling_weight=None, unknown=None, notes=notes)


def has_unequal_weights(sample: Sample) -> bool:
    return not np.allclose(sample.mass[sample.unit], 1)
