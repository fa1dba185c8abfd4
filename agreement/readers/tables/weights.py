"""The attribute that holds each item's sampling weight."""

from dataclasses import replace

import numpy as np

from agreement.core import Floats, Guess, counted, listed
from agreement.matrix import Parts
from agreement.readers.column import Column, by_group
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs
from agreement.readers.options import Options
from agreement.readers.scores import Form, score_texts

# Never plain "weight", which may be the patient's.
_USUAL = "sampling_weight"
_MEANING = "1 / the item's chance of being given to physicians"
_SHOWN = 20


def with_weights(parts: Parts, rows: LongRows, options: Options, findings: Findings) -> Parts:
    """Check the weights, and keep those of the items that a person scored. `rows` are the parts' ratings."""
    header = _header(rows, options, findings)
    if header is None:
        return parts
    weights = _item_weights(rows, header, findings)
    if weights is None:
        return parts
    by_person = np.isfinite(parts.score) & (parts.roles[parts.rating_rater] != "judge")
    graded = np.bincount(parts.unit_item[parts.rating_unit[by_person]], minlength=len(weights)) > 0
    if (lacking := graded & np.isnan(weights)).any():
        findings.fault(
            f"{header!r} holds no weight for {counted(lacking.sum(), 'item')} that a physician scored: "
            f"{listed(parts.items[lacking], 5)}",
            f"Fill in {_MEANING}, or 0 to leave the item out.",
        )
    if graded.any() and (ungraded := ~graded & ~np.isnan(weights)).any():
        weights[ungraded] = np.nan
        findings.note(
            "ungraded-weights",
            f"Set aside the weights of {counted(ungraded.sum(), 'item')} that no physician scored.",
        )
    if (zero := weights == 0).any() and not (weights > 0).any():
        findings.fault(f"every weight in {header!r} is 0", f"A weight is {_MEANING}.")
    elif zero.any():
        findings.note("zero-weights", f"Left out of the figures: {counted(zero.sum(), 'item')} of weight 0.")
    name = header.removesuffix(" (attribute)")
    name = next((one for one in parts.attributes if one in (name, name.lower())), name)
    return replace(parts, weight=name, attributes={**parts.attributes, name: weights[parts.unit_item]})


def _header(rows: LongRows, options: Options, findings: Findings) -> str | None:
    """Take the named column, or the format's, or the one with the usual name."""
    others = {bare(name.removesuffix(" (attribute)")): name for name in rows.others}
    if "weight" in options.jobs:
        header = rows.headers.get("weight")
        if header is None or header in rows.others:
            return header
        if bare(header) not in others:
            findings.fault(
                f"the column {header!r} cannot hold the weights, since it has another job",
                f"Name another with {flag('weight')}.",
            )
        return others.get(bare(header))
    if stated := [table.format.weight for table in rows.tables if table.format.weight is not None]:
        return others.get(bare(stated[0])) if stated[0] else None
    if header := others.get(bare(_USUAL)):
        findings.guess(
            Guess(f"the sampling weights are in the column {header}", "a usual name", "weight", header)
        )
    return header


def _item_weights(rows: LongRows, header: str, findings: Findings) -> Floats | None:
    """Return each item's weight, NaN where it has none; or None after a fault."""
    column, item = rows.others[header], rows.fields["item"]
    texts = score_texts(column)
    good = np.isin(texts.form, (Form.NUMBER, Form.COMMA)) & np.isfinite(texts.number) & (texts.number >= 0)
    bad = np.flatnonzero(column.rows_with(~good & (texts.form != Form.MISSING)))
    for row in bad[np.unique(item.codes[bad], return_index=True)[1]][:_SHOWN]:
        findings.fault(
            f"the weight {column.cell(row)[:60]!r} of item {item.cell(row)} in {header!r} is no finite number "
            "of 0 or more",
            f"Write {_MEANING}. If the column holds something else, "
            + (for_programs(f"give '' as {flag('weight')}.") or "change its job."),
            rows.place(row, header),
        )
    numbers: Column = column.renamed(
        [repr(float(number)) if ok else "" for number, ok in zip(texts.number, good, strict=True)]
    )
    code, others = by_group(numbers, item.codes, item.size)
    weights: Floats = np.append(numbers.texts().astype(float), np.nan)[code]
    for row in others[np.unique(item.codes[others], return_index=True)[1]][:_SHOWN]:
        findings.fault(
            f"item {item.cell(row)} has the weight {column.cell(row)} here and "
            f"{weights[item.codes[row]]:.15g} earlier in {header!r}",
            "Give each item one weight.",
            rows.place(row, header),
        )
    return None if len(bad) or len(others) else weights
