"""Judges on scales of their own."""

from collections.abc import Iterable

import numpy as np

from agreement.core import Note, Notes, listed
from agreement.inference import other_scale_error
from agreement.matrix import Parts, id_text, subset


def on_one_scale(parts: Parts, named: Iterable[object] = ()) -> tuple[Parts, Notes]:
    """Leave out the judges on scales of their own. It is an error if one was asked for, or no one else is left."""
    if not parts.judge_scales:
        return parts, ()
    keep = ~np.isin(parts.raters, list(parts.judge_scales))
    for name in map(id_text, named if keep.any() else parts.raters):
        if name in parts.judge_scales:
            raise other_scale_error(name)
    text = f"Left out {listed(parts.judge_scales)}: a judge on a scale of its own needs recalibrate first."
    return subset(parts, keep[parts.rating_rater]), (Note("own-scale", text),)
