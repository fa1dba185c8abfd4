"""Cells that hold several labels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from agreement.core import counted, listed
from agreement.readers.column import chosen, from_cells, joined
from agreement.readers.findings import Findings
from agreement.readers.headers import folded
from agreement.readers.limits import MOST_CELLS, require_at_most
from agreement.readers.long_rows import LongRows
from agreement.readers.scores.cells import NO_SCORE, score_texts

_MOST_LABELS = 1000


def _labels(text: str, separator: str) -> frozenset[str]:
    return frozenset(map(folded, text.split(separator))) - {"", "none"}


def likely_separator(texts: Sequence[str]) -> tuple[str, str] | None:
    """Find a mark that joins labels which also occur in other cells, and a cell that shows it."""
    for separator in ";|,":
        cells = {folded(text): _labels(text, separator) for text in texts}
        uses = Counter(label for labels in cells.values() for label in labels)
        sets = Counter(cells.values())
        for text, labels in cells.items():
            stands_alone = any(frozenset([label]) in sets for label in labels)
            if len(labels) > 1 and (
                sets[labels] > 1 or (stands_alone and min(map(uses.__getitem__, labels)) > 1)
            ):
                return separator, text
    return None


def a_criterion_for_each_label(rows: LongRows, separator: str, findings: Findings) -> LongRows:
    """Score each label 1 where a cell lists it, and 0 where it does not. A cell with no score stays one."""
    score, criterion = rows.fields["score"], rows.fields.get("criterion")
    texts = score_texts(score)
    answered = ~np.isin(texts.form, NO_SCORE) | score.matches("(?i)^none$")
    held = [_labels(text, separator) for text in np.where(answered, texts.text, "")]
    spelling = {folded(part): part.strip() for text in texts.text[::-1] for part in text.split(separator)}
    names = sorted(set().union(*held))
    require_at_most(len(names), _MOST_LABELS, "labels", rows.tables[0].origin)
    require_at_most(len(names) * len(rows), MOST_CELLS, "cells", rows.tables[0].origin)
    has = np.array([[name in labels for name in names] for labels in [*held, frozenset()]], dtype=bool)[
        score.codes
    ]
    # A criterion has only the labels that someone gave on it.
    group = np.zeros(len(rows), dtype=np.intp) if criterion is None else criterion.codes
    row, label = np.nonzero(pd.DataFrame(has).groupby(group).transform("any").to_numpy())
    labels = from_cells(spelling[name] for name in names).take(label)
    findings.note(
        "multi-label",
        f"Each of {counted(len(names), 'label')} is a criterion, 1 where given: {listed(labels.texts())}.",
    )
    marks = from_cells([0, 1]).take(has[row, label].astype(np.intp))
    return rows.take(row).with_fields(
        score=chosen(score.rows_with(answered)[row], marks, score.take(row)),
        criterion=labels if criterion is None else joined([criterion.take(row), labels]),
    )
