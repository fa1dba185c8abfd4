"""Where sampling weights are not needed, and where they cannot be used."""

from dataclasses import replace

import numpy as np

from agreement.core import Bools, Note, warning, without_code
from agreement.inference.sample import Sample


def outside_the_sample(sample: Sample) -> Bools:
    """Mark the units that were not drawn for physicians."""
    if sample.parts.weight is None:
        return np.zeros(sample.n_units, dtype=bool)
    return np.asarray(np.isnan(sample.column(sample.parts.weight)))


def as_judged(judge: Sample) -> Sample:
    """A judge that also scored the items outside the sample describes them all, and needs no weights."""
    return replace(judge, sampling_weight=None) if outside_the_sample(judge)[judge.unit].any() else judge


def has_unequal_weights(sample: Sample) -> bool:
    return not np.allclose(sample.mass[sample.unit], 1)


def weights_ignored(what: str) -> Note:
    return warning(
        "weights-ignored",
        f"{what} cannot use sampling weights, so it describes the graded items and not all that they were drawn from.",
    )


def without_weights(sample: Sample, what: str) -> Sample:
    """Count the items alike, with a warning if that changes anything."""
    notes = (*without_code(sample.notes, "weighted"), *[weights_ignored(what)] * has_unequal_weights(sample))
    return replace(sample, sampling_weight=None, notes=notes)
