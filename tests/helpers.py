import re

import numpy as np
import pandas as pd

import agreement as ag

N = np.nan


def matrix(*raters, scale=None, case=None, names="ABCDEFGHIJ", **keywords):
    """Make a rater matrix from one list of scores for each rater."""
    table = pd.DataFrame(dict(zip(names, map(list, raters), strict=False)))
    columns = list(table.columns)
    table["item"] = [f"i{index + 1}" for index in range(len(table))]
    if case is not None:
        table["case"] = case
    return ag.rater_matrix(table, item="item", raters=columns, scale=scale, **keywords)


def from_counts(counts, **keywords):
    """Make two raters' scores from their count table."""
    first, second = np.indices(np.shape(counts)).reshape(2, -1).repeat(np.ravel(counts), axis=1)
    return matrix(first, second, scale=ag.Scale.ordinal(range(len(counts))), **keywords)


def bounds(estimate):
    return estimate.value, estimate.low, estimate.high


def noted(source, code, *values):
    """Return the note with this code that gives these values, whole and in order, in whatever words. Else None.

    `source` is a result, or a list of notes or of a reader's questions.
    """
    pattern = ".*".join(rf"(?<![\w-])(?<!\d[.,]){re.escape(str(value))}(?!\w|[.,]\d)" for value in values)
    coded = (note for note in getattr(source, "notes", source) if getattr(note, "code", None) == code)
    return next((note for note in coded if re.search(pattern, str(note), re.DOTALL)), None)
