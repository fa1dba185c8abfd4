"""What belongs to an item and not to a rating: its case, its maximum and its attributes."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from agreement.core import Bools, Fault, Floats, Ints, listed
from agreement.readers.column import Column, by_group, cell_text
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag, is_usual
from agreement.readers.ids import one_spelling, warn_of_similar_values
from agreement.readers.long_rows import LongRows
from agreement.readers.scores import Form, score_texts

# The analyses look for these names, so "Task" must be "task".
_MEANINGFUL = ("system", "task", "theme", "points", "axis", "category")
_PERSONAL = re.compile(
    r"(patient|pt)s?name|.*(email(address)?|dob|dateofbirth|birth(date|day)|mrn|ssn)"
    r"|(patient|pt)?s?((first|last|full|family|given|sur)name|(tele)?phone(number)?|(home|street|ip)?address"
    r"|post(al)?code|zip(code)?|(medicalrecord|hospital|nhs|socialsecurity)(number|no))"
)


def value_by_group(
    rows: LongRows, column: Column, header: str, key: str, group: Ints, fix: str, findings: Findings
) -> Column:
    """Return the one value that each `group` of rows, an item or a rater by its `key`, must have in a column."""
    code, conflicts = by_group(column, group, int(group.max()) + 1)
    values = Column(code, column.values)
    for row in conflicts[np.unique(group[conflicts], return_index=True)[1]][:20]:
        findings.fault(
            f"{key} {rows.fields[key].cell(row)} has {column.cell(row)!r} here and {values.cell(group[row])!r} "
            f"earlier in the column {header!r}",
            fix,
            rows.place(row),
        )
    return values


def with_cases(rows: LongRows, is_rated: Bools, findings: Findings) -> LongRows:
    """Keep the rated rows, each with its item's case. That may be blank in some of them, as in a judge's file."""
    item, case = rows.fields["item"], rows.fields["case"]
    fix = f"Correct the case. If item ids start again in each case, name both columns with {flag('item')}."
    by_item = value_by_group(rows, case, rows.headers.get("case", "case"), "item", item.codes, fix, findings)
    case = case if case.filled.all() else by_item.take(item.codes)
    findings.bad_rows(
        np.flatnonzero(is_rated & ~case.filled),
        lambda row: Fault(f"item {item.cell(row)} has no case", "Fill it in.", rows.place(row)),
    )
    return rows.with_fields(case=case).take(is_rated & case.filled)


def item_numbers(
    what: str, header: str, column: Column, group: Ints, rows: LongRows, findings: Findings
) -> Floats:
    """Return the one "maximum" or "weight" of each group of rows, NaN where it has none."""
    texts = score_texts(column)
    in_range = texts.number >= 0 if what == "weight" else (texts.number > 0) & (texts.number < 1e9)
    good = np.isin(texts.form, (Form.NUMBER, Form.COMMA)) & in_range
    findings.faults += rows.bad_cells(
        column.rows_with(~good & (texts.form != Form.MISSING)),
        column,
        header,
        f"is no {what}: it is not a {'finite number of 0 or more' if what == 'weight' else 'positive number'}",
        f"Correct it, or if the column holds something else, do not take it for the {what}.",
    )
    numbers = column.renamed(list(map(cell_text, np.where(good, texts.number, np.nan))))
    values = value_by_group(rows, numbers, header, "item", group, f"Give each item one {what}.", findings)
    return values.per_row(values.texts().astype(float))


def unit_attributes(rows: LongRows, findings: Findings) -> dict[str, NDArray[Any]]:
    """Keep the other columns that hold one value for each unit."""
    attributes, varying = {}, []
    for header, column in rows.others.items():
        if is_numeric := _holds_quantities(column):
            column = column.renamed(
                pa.array(score_texts(column).number, from_pandas=True).cast(pa.large_string())
            )
        elif column.kind is None and _names_groups(header, column):
            column = one_spelling(column, header, findings)
            warn_of_similar_values(column, header, findings)
        code, conflicts = by_group(column, rows.units[0], len(rows.units[1]))
        name, by_unit = header.removesuffix(" (attribute)"), Column(code, column.values)
        name = name.lower() if name.lower() in _MEANINGFUL and name.lower() not in rows.others else name
        if len(conflicts):
            varying.append(header)
        else:
            attributes[name] = (
                by_unit.per_row(column.texts().astype(float)) if is_numeric else by_unit.cells()
            )
    if varying:
        findings.note(
            "varying-columns", f"Not kept, since the values differ within an item: {listed(varying)}."
        )
    if personal := [name for name in attributes if _PERSONAL.fullmatch(bare(name))]:
        findings.warn(
            "personal-details",
            f"Kept as attributes, and named like personal details: {listed(personal)}.",
            "A saved matrix and .to_frame() hold their values. Remove these columns from the file before you share "
            "either.",
        )
    return attributes


def _names_groups(header: str, column: Column) -> bool:
    """Only a few short labels are tidied. Free text stays as it is, and out of the notes."""
    return column.size <= 1000 and not is_usual(header) and all(len(text) <= 40 for text in column.texts())


def _holds_quantities(column: Column) -> bool:
    """Codes such as 007, and ids too long for a float, stay text."""
    if column.kind is not None:
        return column.kind == "number" and not column.matches(r"^-?[0-9]{16,}$").any()
    quantity = column.matches(r"^[-+]?(0|[1-9][0-9]{0,14})([.,][0-9]+)?([eE]-[0-9]+)?$")
    return bool(
        quantity.any()
        and (quantity | column.matches(r"^(NA|N/A|n/a|NaN|nan|NULL|null|#N/A|-)$")).all()
        and Form.GROUPED not in score_texts(column).form
    )
