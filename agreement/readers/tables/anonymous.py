"""Ratings whose raters are not identified."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from agreement.core import Bools, counted
from agreement.readers.column import chosen, combined, from_cells
from agreement.readers.findings import Findings
from agreement.readers.layout import UNNAMED_RATER
from agreement.readers.long_rows import LongRows


def numbered(rows: LongRows, nameless: Bools, findings: Findings) -> tuple[LongRows, tuple[str, ...]]:
    """Number the marked ratings within each item. Return the rows, and all the raters that are such numbers."""
    stated = [name for table in rows.tables for name in table.format.unnamed]
    if not nameless.any():
        return rows, tuple(stated)
    unit, _ = combined(
        *(rows.fields[key].codes for key in ("item", "criterion", "run") if key in rows.fields)
    )
    number = np.maximum(pd.Series(nameless).groupby(unit).cumsum().to_numpy() - 1, 0)
    names = [f"{UNNAMED_RATER} {index + 1}" for index in range(number.max() + 1)]
    findings.note(
        "unnamed-raters",
        f"No rater is named for {counted(int(nameless.sum()), 'rating')}. Those of one item are taken to be by "
        "different, interchangeable physicians. So there is no estimate by physician, no check for an outlying one "
        "and no interval for new raters.",
    )
    rater = chosen(nameless, from_cells(names).take(number), rows.fields["rater"])
    return rows.with_fields(rater=rater), (*stated, *names)


def with_anonymous_panel(
    rows: LongRows, roles: Mapping[str, str], findings: Findings
) -> tuple[LongRows, dict[str, str], tuple[str, ...]]:
    """Number the panel's ratings in the tables declared anonymous. Judges and references keep their names."""
    rater = rows.fields["rater"]
    nameless = np.zeros(len(rows), dtype=bool)
    if any(is_anonymous := [layout.anonymous for layout in rows.layouts]):
        on_panel = rater.rows_with(np.array([roles[name] == "panel" for name in rater.texts()]))
        nameless = on_panel & np.array(is_anonymous)[rows.table]
        keep = ~nameless | rows.fields["score"].filled
        rows, nameless = rows.take(keep), nameless[keep]
    rows, unnamed = numbered(rows, nameless, findings)
    if nameless.any():
        roles = {name: roles.get(name, "panel") for name in rows.fields["rater"].texts()}
        findings.guesses = [guess for guess in findings.guesses if guess.keyword != "panel"]
    return rows, dict(roles), unnamed
