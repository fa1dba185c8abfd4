"""The scores in graders' workbooks, under the ids that those show."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from agreement.core import Fault, RatingsError, Stored, listed
from agreement.readers.column import cell_text, trimmed
from agreement.readers.findings import Findings
from agreement.readers.option_names import for_programs
from agreement.readers.samples.key import Key
from agreement.readers.sources import ABOUT_SHEET, GRADING_SHEET, opening, sheets_of
from agreement.readers.table import Format, Table, from_frame


def filled_tables(paths: Sequence[Path], key: Key, units: pd.Series, findings: Findings) -> list[Table]:
    """Return the rows that hold a score. `units` gives the population's unit by id and criterion."""
    parts = key.population
    scale = dict(zip(parts.criteria, parts.scales, strict=True)) if len(parts.criteria) else parts.scales[0]
    tables = []
    for path in paths:
        grader, rows = _rows(path, key)
        unit = units.reindex(pd.MultiIndex.from_frame(rows[["item", "criterion"]])).to_numpy()
        for number, row in rows[np.isnan(unit)].iterrows():
            what = " on ".join(map(repr, filter(None, [row["item"], row["criterion"]]))) or "no id"
            problem = f"the score {row['score'][:60]!r} is for {what}, which is not in the sample"
            findings.bad_row(
                Fault(problem, "Move it to a shaded cell, or restore the id.", f"{path.name}, row {number}")
            )
        known = ~np.isnan(unit)
        rows = rows[known].assign(rater=grader).drop(columns=[] if len(parts.criteria) else ["criterion"])
        if parts.max_score is not None:
            rows["max_score"] = parts.max_score[unit[known].astype(int)]
        if len(rows):
            columns = {name: name for name in rows.columns}
            stated = Format(name=Stored.GRADING.holds, columns=columns, scale=scale)
            tables.append(from_frame(rows, origin=path.name, name=path.name, row_word="row", format=stated))
    return tables


def _rows(path: Path, key: Key) -> tuple[str, pd.DataFrame]:
    """Return the grader's name, and the item, criterion and score of each filled row, by its number."""
    with opening(path):
        sheets = sheets_of(path) if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods") else {}
    if not sheets.get(GRADING_SHEET) or ABOUT_SHEET not in sheets:
        raise RatingsError(
            f"{path.name} is no grading workbook, and a sample's key joins no other file",
            f"Leave it out, or restore its sheets {ABOUT_SHEET} and {GRADING_SHEET}."
            + for_programs(" Add a judge's run with .with_judge (--judge-run)."),
        )
    about, (header, *rows) = (
        [[trimmed(cell_text(cell)) for cell in row] for row in sheets[title]]
        for title in (ABOUT_SHEET, GRADING_SHEET)
    )
    facts = {row[0]: row[1] for row in about if len(row) > 1}
    if facts.get("sample") not in key.names:
        raise RatingsError(
            f"{path.name} belongs to the sample {facts.get('sample')!r}, and the key to {key.name!r}",
            "Give the key that was written with it.",
        )
    if (
        not (grader := facts.get("grader"))
        or grader in key.population.raters[key.population.roles == "judge"]
    ):
        raise RatingsError(
            f"{path.name} names no grader", f"Write the person's name on its sheet {ABOUT_SHEET}."
        )
    needed = ["id", "score", *(["criterion"] if len(key.population.criteria) else [])]
    if lacking := [name for name in needed if header.count(name) != 1]:
        raise RatingsError(
            f"{path.name} needs just one column headed {listed(lacking)}",
            "Restore the first row of its sheet.",
        )
    table = pd.DataFrame(rows, columns=header, index=range(2, len(rows) + 2), dtype=object)[needed]
    table = table.reindex(columns=["id", "criterion", "score"], fill_value="").rename(columns={"id": "item"})
    return grader, table[table["score"] != ""]
