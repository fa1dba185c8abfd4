"""What belongs to an item and not to a rating: its case, its maximum and its attributes."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agreement.core import Bools, Fault, Floats, Ints, listed
from agreement.readers.column import Column, by_group
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag, is_usual
from agreement.readers.long_rows import LongRows
from agreement.readers.scores import Form, score_texts
from agreement.readers.tables.ids import one_spelling, warn_of_similar_values

# Codes such as 007, and ids too long for a float, stay text.
_QUANTITY = r"^[-+]?(0|[1-9][0-9]{0,14})([.,][0-9]+)?([eE]-[0-9]+)?$"
_MISSING = r"^(NA|N/A|n/a|NaN|nan|NULL|null|#N/A|-)$"
_MOST_GROUPS = 1000
# The analyses look for these names, so "Task" must be "task".
_MEANINGFUL = ("system", "task", "theme", "points", "axis", "category")
_PERSONAL = re.compile(
    r"(patient|pt)s?name|.*(email(address)?|dob|dateofbirth|birth(date|day)|mrn|ssn)"
    r"|(patient|pt)?s?((first|last|full|family|given|sur)name|(tele)?phone(number)?|(home|street|ip)?address"
    r"|post(al)?code|zip(code)?|(medicalrecord|hospital|nhs|socialsecurity)(number|no))"
)


def item_cases(rows: LongRows, scored: Bools, findings: Findings) -> Column:
    """Return each row's case. It may be blank in some of an item's rows, as in a judge's file."""
    item, case = rows.fields["item"], rows.fields["case"]
    code, others = by_group(case, item.codes, item.size)
    for row in _examples(others, item.codes):
        findings.fault(
            f"item {item.cell(row)} is in the case {case.cell(row)!r} here and in "
            f"{case.texts()[code[item.codes[row]]]!r} earlier",
            f"Correct the case. If item ids start again in each case, name both columns with {flag('item')}.",
            rows.place(row),
        )
    if case.filled.all():
        return case
    filled = Column(code[item.codes], case.values)
    findings.bad_rows(
        np.flatnonzero(scored & ~filled.filled),
        lambda row: Fault(f"item {item.cell(row)} has no case", "Fill it in.", rows.place(row)),
    )
    return filled.take(slice(None))


def row_maxima(rows: LongRows, findings: Findings) -> Floats:
    """Return the maximum of each row's unit, NaN where none is stated."""
    header, unit = rows.headers.get("max_score", "max_score"), rows.units[0]
    return item_numbers("maximum", header, rows.fields["max_score"], unit, rows, findings)[unit]


def item_numbers(
    what: str, header: str, column: Column, group: Ints, rows: LongRows, findings: Findings
) -> Floats:
    """Return the one "maximum" or "weight" of each group of rows, NaN where it has none."""
    texts, item = score_texts(column), rows.fields["item"]
    in_range = texts.number >= 0 if what == "weight" else (texts.number > 0) & (texts.number < 1e9)
    good = np.isin(texts.form, (Form.NUMBER, Form.COMMA)) & in_range
    for row in _examples(np.flatnonzero(column.rows_with(~good & (texts.form != Form.MISSING))), group):
        findings.fault(
            f"the {what} {column.cell(row)[:60]!r} of item {item.cell(row)} in {header!r} is "
            + ("no finite number of 0 or more" if what == "weight" else "not a positive number"),
            f"Correct it, or if the column holds something else, do not take it for the {what}.",
            rows.place(row, header),
        )
    numbers = column.renamed(
        [repr(float(number)) if ok else "" for number, ok in zip(texts.number, good, strict=True)]
    )
    code, others = by_group(numbers, group, int(group.max()) + 1)
    values: Floats = np.append(numbers.texts().astype(float), np.nan)[code]
    for row in _examples(others, group):
        findings.fault(
            f"item {item.cell(row)} has the {what} {column.cell(row)} here and "
            f"{values[group[row]]:.15g} earlier in {header!r}",
            f"Give each item one {what}.",
            rows.place(row, header),
        )
    return values


def _examples(rows: Ints, group: Ints) -> Ints:
    """Take one row from each of the first few groups."""
    return rows[np.unique(group[rows], return_index=True)[1]][:20]


def unit_attributes(
    columns: dict[str, Column], unit: Ints, n_units: int, findings: Findings
) -> dict[str, NDArray[Any]]:
    """Keep the columns that hold one value for each unit."""
    attributes, varying = {}, []
    for header, column in columns.items():
        numbers = _numbers(column)
        if numbers is not None:
            column = column.renamed(["" if np.isnan(x) else repr(x) for x in numbers.tolist()])
        elif column.kind is None and _names_groups(header, column):
            column = one_spelling(column, header, findings)
            warn_of_similar_values(column, header, findings)
        code, others = by_group(column, unit, n_units)
        if len(others):
            varying.append(header)
            continue
        values = (
            np.append(column.texts(), "")
            if numbers is None
            else np.append(column.texts().astype(float), np.nan)
        )
        name = header.removesuffix(" (attribute)")
        attributes[name.lower() if name.lower() in _MEANINGFUL and name.lower() not in columns else name] = (
            values[code]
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
    """Only short labels are tidied. Free text stays as it is, and out of the notes."""
    return (
        column.size <= _MOST_GROUPS
        and not is_usual(header)
        and all(len(text) <= 40 for text in column.texts())
    )


def _numbers(column: Column) -> Floats | None:
    if column.kind == "text" or (column.kind is None and not column.size):
        return None
    if column.kind == "number":
        too_long = column.matches(r"^-?[0-9]{16,}$").any()
        return None if too_long else column.texts().astype(float)
    quantity = column.matches(_QUANTITY)
    if not quantity.any() or not (quantity | column.matches(_MISSING)).all():
        return None
    texts = score_texts(column)
    return None if (texts.form == Form.GROUPED).any() else texts.number
