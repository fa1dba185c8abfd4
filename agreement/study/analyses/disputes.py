"""The items on which physicians differ most."""

import math

import numpy as np

from agreement.core import Floats
from agreement.inference import Sample, score_text
from agreement.matrix import Parts
from agreement.study.results import Dispute

_MOST_DISPUTES = 50


def find_disputes(parts: Parts, panel: Sample) -> tuple[int, int, tuple[Dispute, ...]]:
    """Count the disputed items and those of them with a reference score, and list the worst of the rest."""
    gap = _gaps(panel)
    has_reference = (parts.roles == "reference")[parts.rating_rater] & ~np.isnan(parts.score)
    settled = np.isin(panel.unit_index, parts.rating_unit[has_reference])
    open_units = np.flatnonzero((gap > 0) & ~settled)
    worst = open_units[np.argsort(-gap[open_units], kind="stable")[:_MOST_DISPUTES]]
    disputes = tuple(_dispute(parts, panel, unit, gap[unit]) for unit in worst)
    return int((gap > 0).sum()), int(((gap > 0) & settled).sum()), disputes


def _gaps(panel: Sample) -> Floats:
    raters = panel.raters_per_unit
    if panel.scale.kind == "nominal":
        votes = (panel.per_unit((panel.points == level).astype(float)) for level in panel.scale.values)
        gap = (raters**2 - sum(count**2 for count in votes)) / np.maximum(raters * (raters - 1), 1)
    else:
        own_mean = np.bincount(panel.cell, panel.weight * panel.value)[panel.cell]
        highest, lowest = np.full(panel.n_units, -np.inf), np.full(panel.n_units, np.inf)
        np.maximum.at(highest, panel.unit, own_mean)
        np.minimum.at(lowest, panel.unit, own_mean)
        gap = highest - lowest
    return np.where(raters >= 2, np.round(gap, 9), 0.0)


def _dispute(parts: Parts, panel: Sample, unit: int, gap: float) -> Dispute:
    index, rows = panel.unit_index[unit], np.flatnonzero(panel.unit == unit)
    points, scale = panel.points[rows], panel.scale
    shown = [score_text(scale, score) if scale.has_words or scale.words else f"{score:g}" for score in points]
    scores: dict[str, list[str]] = {}
    for rater, score in sorted(zip(panel.rater[rows], shown, strict=True)):
        scores.setdefault(panel.raters[rater], []).append(score)
    return Dispute(
        item=parts.items[parts.unit_item[index]],
        case=parts.cases[parts.item_case[parts.unit_item[index]]] if len(parts.cases) else "",
        criterion=parts.criteria[parts.unit_criterion[index]] if len(parts.criteria) else "",
        scores={rater: ", ".join(runs) for rater, runs in scores.items()},
        max_score=math.nan if parts.max_score is None else float(parts.max_score[index]),
        gap=float(gap),
    )
