"""The sampling design: each item's weight and cluster, and the order in which physicians read it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.core import Guess, counted, listed
from agreement.matrix import UNKNOWN_READ, Parts, reads_after_lead
from agreement.readers.assembly.attributes import item_numbers
from agreement.readers.column import NOT_AVAILABLE, overwritten
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options

_MEANING = "1 / the item's chance of being given to physicians"
# Best first.
_CLUSTERS = [
    name + ending
    for name in ("cluster", "participant", "site", "centre", "center", "hospital")
    for ending in ("", "id")
]
# With fewer clusters, an interval for new ones has so few degrees of freedom that it is erratic.
_FEWEST = 5


def with_weights(parts: Parts, rows: LongRows, options: Options, findings: Findings) -> Parts:
    """Check the weights, and keep those of the items that a person scored. `rows` are the parts' ratings."""
    header = _declared("weight", rows.others, rows, options, findings)
    # A plain "weight" may be the patient's.
    if header is None and (header := _find("sampling_weight", rows.others)):
        findings.guess(
            Guess(f"the sampling weights are in the column {header}", "a usual name", "weight", header)
        )
    if not header:
        return parts
    weights = item_numbers("weight", header, rows.others[header], rows.fields["item"].codes, rows, findings)
    findings.stop_if_faulty()
    by_person = np.isfinite(parts.score) & (parts.roles[parts.rating_rater] != "judge")
    graded = np.bincount(rows.fields["item"].codes[by_person], minlength=len(weights)) > 0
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
            f"Set aside the weights of {counted(ungraded.sum(), 'item')} that no person scored.",
        )
    if (zero := weights == 0).any() and not (weights > 0).any():
        findings.fault(f"every weight in {header!r} is 0", f"A weight is {_MEANING}.")
    elif zero.any():
        findings.note(
            "zero-weights", f"Left out of the estimates: {counted(zero.sum(), 'item')} of weight 0."
        )
    name = _find(header, parts.attributes) or header.removesuffix(" (attribute)")
    return replace(parts, weight=name, attributes={**parts.attributes, name: weights[parts.unit_item]})


def with_cluster(parts: Parts, rows: LongRows, options: Options, findings: Findings) -> Parts:
    """Take the named column, or the format's, or one with a usual name that puts the items in enough groups."""
    name = _declared("cluster", parts.attributes, rows, options, findings)
    sizes = {
        found: pd.Series(parts.attributes[found]).replace("", None).nunique()
        for wanted in (_CLUSTERS if name is None else [name])
        if wanted and (found := _find(wanted, parts.attributes))
    }
    if name is None:
        sizes = {found: size for found, size in sizes.items() if 1 < size < len(parts.items)}
        if name := next(
            (found for found, size in sizes.items() if size >= _FEWEST or bare(found) == "cluster"), ""
        ):
            evidence = f"a usual name, with {counted(sizes[name], 'group')} of items"
            findings.guess(Guess(f"the cluster is the column {name}", evidence, "cluster", name))
        for found, size in () if name else sizes.items():
            claim = f"intervals are for these {size} values of {found} alone, not for new ones"
            findings.guess(Guess(claim, f"under {_FEWEST} are too few to be a cluster", "cluster", ""))
    if name and 1 < sizes[name] < _FEWEST:
        findings.warn(
            "few-clusters",
            f"There are only {sizes[name]} clusters ({name}). With under {_FEWEST}, intervals for new clusters are "
            "erratic, and often too wide to show anything.",
            "To speak of these clusters alone, name no cluster.",
        )
    return replace(parts, cluster=name or None)


def _find(header: str, columns: Collection[str]) -> str:
    by_key = {bare(name.removesuffix(" (attribute)")): name for name in columns}
    return header if header in columns else by_key.get(bare(header.removesuffix(" (attribute)")), "")


def _declared(
    key: str, columns: Collection[str], rows: LongRows, options: Options, findings: Findings
) -> str | None:
    """Return the "weight" or "cluster" that the user or else a format names: "" for none, and None if neither says."""
    if key not in options.jobs:
        stated = (getattr(table.format, key) for table in rows.tables)
        return next((_find(name, columns) for name in stated if name is not None), None)
    found = _find(header := rows.headers.get(key, ""), columns)
    if header and not found:
        findings.fault(
            f"the column {header!r} cannot be the {key}, since it has another job or is no attribute of the items",
            f"With {flag(key)}, name a column that has one value for each item and no other job.",
        )
    return found


def with_read_order(parts: Parts, rows: LongRows, options: Options, findings: Findings) -> Parts:
    """Rank the physicians' reads of each unit by a column or, failing that, after a lead grader."""
    if "read_order" not in rows.fields:
        is_off = "read_order" in options.jobs or parts.unnamed
        return parts if is_off else replace(parts, rating_read=reads_after_lead(parts))
    column = overwritten(rows.fields["read_order"], (parts.roles != "panel")[parts.rating_rater], "")
    numbers = pd.to_numeric(pd.Series(column.texts()), errors="coerce")
    if numbers.isna().all():  # ISO 8601 only, since 3/4/25 has two readings
        numbers = pd.to_datetime(
            pd.Series(column.texts()), errors="coerce", format="ISO8601", utc=True
        ).rank()
    when = column.per_row(numbers.to_numpy(float))
    findings.faults += rows.bad_cells(
        np.isnan(when) & column.rows_with(~column.matches(NOT_AVAILABLE)),
        column,
        rows.headers["read_order"],
        "gives no order of reads",
        f"Write a number there, or a time as 2025-03-31 14:05; or name another column with {flag('read_order')}.",
    )
    read = (
        (pd.Series(when).groupby(parts.rating_unit).rank(method="dense") - 1)
        .fillna(UNKNOWN_READ)
        .to_numpy(int)
    )
    return replace(parts, rating_read=read if (read >= 0).any() else None)
