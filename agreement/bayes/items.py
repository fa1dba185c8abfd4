"""Each judge's scores beside the range of another physician's, item by item."""

from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
import xarray as xr

from agreement.bayes.study import Study
from agreement.core import Floats, Note, Notes
from agreement.matrix import Scale

if TYPE_CHECKING:
    from agreement.bayes.graded import ItemRanges


def item_record(study: Study, ranges: "ItemRanges") -> xr.Dataset:
    """Return the items' ids, their ranges, and the first run of each judge that is on the panel's scale."""
    first = study.first_runs[(study.by_judge & ~study.on_own_scale)[study.first_runs]]
    score = np.full((len(study.judges), study.n_items), np.nan)
    score[study.rater[first] - len(study.panel), study.item[first]] = study.score[first]
    ids = study.item_ids.to_frame(index=False)
    return xr.Dataset(
        {
            "low": ("unit", ranges.low),
            "high": ("unit", ranges.high),
            "score": (("scorer", "unit"), score),
            **{name: ("unit", ids[name].to_numpy(dtype=str)) for name in ids.columns},
        }
    )


def range_notes(study: Study, ranges: "ItemRanges") -> Notes:
    """Say if most ranges are so wide that the share of scores outside them shows nothing."""
    given = study.comparable_score[~study.by_judge]
    low, high = (
        ends / (1 if study.max_score is None else study.max_score) for ends in (ranges.low, ranges.high)
    )
    n_whole = int(((low <= given.min() + 1e-9) & (high >= given.max() - 1e-9)).sum())
    text = (
        f"On {n_whole:,} of {study.n_items:,} items the range of another rater's score spans all that the panel "
        "gave, so the share of a judge's scores outside it says little."
    )
    is_wide = n_whole > study.n_items / 2 and len(study.judge_scales) < len(study.judges)
    return (Note("wide-ranges", text),) if is_wide else ()


def item_table(record: xr.Dataset, judge: int, scale: Scale) -> pd.DataFrame:
    ids = [name for name in ("item", "criterion") if name in record]
    score, low, high = record["score"].to_numpy()[judge], record["low"].to_numpy(), record["high"].to_numpy()
    beyond = (_nearest_level(score, scale, "right") < low) | (_nearest_level(score, scale, "left") > high)
    outside = pd.Series(beyond, dtype="boolean").mask(np.isnan(score))
    columns = {name: record[name].to_numpy().tolist() for name in ids}
    return pd.DataFrame(columns | {"score": score, "low": low, "high": high, "outside": outside}).set_index(
        ids
    )


def share_outside(table: pd.DataFrame, weight: Floats) -> float | None:
    scored = table["score"].notna().to_numpy()
    return (
        float(np.average(table["outside"][scored].astype(float), weights=weight[scored]))
        if scored.any()
        else None
    )


def _nearest_level(score: Floats, scale: Scale, ties: Literal["left", "right"]) -> Floats:
    """Physicians cannot score between levels, so a judge that does is not outside for that alone."""
    if not len(scale.levels):
        return score
    values = np.sort(scale.values)
    return np.asarray(values[np.searchsorted((values[:-1] + values[1:]) / 2, score, ties)])
