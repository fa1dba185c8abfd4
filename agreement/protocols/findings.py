"""A model beside the physicians, finding by finding and by their recorded certainty."""

from typing import Any

import numpy as np
import pandas as pd

from agreement.coefficients import find_metric
from agreement.comparison import JudgeAndPanel, Question, panel_of
from agreement.core import Bools
from agreement.inference import Interval, Options, other_scale_error, take_sample
from agreement.matrix import Parts, id_text, unit_groups
from agreement.protocols.tables import indexed

CERTAINTY = "certainty"
ANY_CERTAINTY = "(all)"


def finding_table(parts: Parts, judge: str, options: Options) -> pd.DataFrame:
    """Tabulate, by finding and certainty, the items that the model and two physicians assessed."""
    if judge in parts.judge_scales:
        raise other_scale_error(judge)
    levels = list(unit_groups(parts, [CERTAINTY])) if CERTAINTY in parts.attributes else []
    levels.sort(key=lambda level: id_text(level[0]))
    rows = {}
    for finding, units in unit_groups(parts, ["criterion"]):
        splits = [(id_text(level), units & own) for level, own in levels if (units & own).any()]
        for level, chosen in [(ANY_CERTAINTY, units), *(splits if len(splits) > 1 else [])]:
            if row := _row(parts, judge, chosen, options):
                rows[finding, level] = row
    return indexed(rows, ["finding", CERTAINTY])


def _row(parts: Parts, judge: str, units: Bools, options: Options) -> dict[str, Any]:
    pair = JudgeAndPanel.of(parts, judge, units, Question(), options)
    if not pair.has_baseline:
        return {}
    sample = pair.compared
    # Kappa is mostly undefined among the few items of one certainty, and an exact match means little for a time.
    is_exact = bool(sample.scale.levels)
    metric = find_metric("percent_agreement" if is_exact else "mean_absolute_difference", sample.scale)
    model, physicians = pair.side_by_side(metric)
    panel, compared = panel_of(sample), np.isin(np.arange(len(units)), sample.unit_index[sample.unit])
    return {
        "is_exact": is_exact,
        "n_items": int(sample.case_sizes.sum()),
        **Interval.of(model).columns("model"),
        **Interval.of(physicians).columns("physicians"),
        "n_disputed": int((pd.Series(panel.points).groupby(panel.unit).nunique() > 1).sum()),
        "n_adjudicated": take_sample(parts, np.flatnonzero(parts.roles == "reference"), compared).n_units,
    }
