"""The sampling design: each item's weight and cluster, and the order in which physicians read it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.core import Floats, Guess, counted, listed
from agreement.matrix import UNKNOWN_READ, Parts, reads_after_lead
from agreement.readers.column import NOT_AVAILABLE, Column
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.tables.attributes import item_numbers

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
    stated = [table.format.weight for table in rows.tables]
    header = _declared("weight", "hold the weights", rows.others, stated, rows, options, findings)
    if header is None and (
        header := _find("sampling_weight", rows.others)
    ):  # plain "weight" may be the patient's
        findings.guess(
            Guess(f"the sampling weights are in the column {header}", "a usual name", "weight", header)
        )
    if not header:
        return parts
    weights = item_numbers("weight", header, rows.others[header], rows.fields["item"].codes, rows, findings)
    findings.stop_if_faulty()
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
        findings.note(
            "zero-weights", f"Left out of the estimates: {counted(zero.sum(), 'item')} of weight 0."
        )
    name = _find(header, parts.attributes) or header.removesuffix(" (attribute)")
    return replace(parts, weight=name, attributes={**parts.attributes, name: weights[parts.unit_item]})


def cluster_of(parts: Parts, rows: LongRows, options: Options, findings: Findings) -> str | None:
    """Take the named column, or the format's, or one with a usual name that puts the items in enough groups."""
    stated = [table.format.cluster for table in rows.tables]
    name = _declared("cluster", "be the cluster", parts.attributes, stated, rows, options, findings)
    name = _guess_cluster(parts, findings) if name is None else name
    if name and 1 < (count := _n_groups(parts, name)) < _FEWEST:
        findings.warn(
            "few-clusters",
            f"There are only {count} clusters ({name}). With under {_FEWEST}, intervals for new clusters are "
            "erratic, and often too wide to show anything.",
            "To speak of these clusters alone, name no cluster.",
        )
    return name or None


def _guess_cluster(parts: Parts, findings: Findings) -> str:
    usual = filter(None, (_find(name, parts.attributes) for name in _CLUSTERS))
    counts = {name: count for name in usual if 1 < (count := _n_groups(parts, name)) < len(parts.items)}
    for name, count in counts.items():
        if count >= _FEWEST or bare(name) == "cluster":
            evidence = f"a usual name, with {counted(count, 'group')} of items"
            findings.guess(Guess(f"the cluster is the column {name}", evidence, "cluster", name))
            return name
    for name, count in counts.items():
        claim = f"intervals are for these {count} values of {name} alone, not for new ones"
        findings.guess(Guess(claim, f"under {_FEWEST} are too few to be a cluster", "cluster", ""))
    return ""


def _n_groups(parts: Parts, attribute: str) -> int:
    return pd.Series(parts.attributes[attribute]).replace("", None).nunique()


def _find(header: str, columns: Collection[str]) -> str:
    by_key = {bare(name.removesuffix(" (attribute)")): name for name in columns}
    return header if header in columns else by_key.get(bare(header.removesuffix(" (attribute)")), "")


def _declared(
    key: str,
    job: str,
    columns: Collection[str],
    stated: list[str | None],
    rows: LongRows,
    options: Options,
    findings: Findings,
) -> str | None:
    """Return the column that the user or else a format names: "" for none, and None if neither says."""
    if key not in options.jobs:
        return next((_find(name, columns) for name in stated if name is not None), None)
    found = _find(header := rows.headers.get(key, ""), columns)
    if header and not found:
        findings.fault(
            f"the column {header!r} cannot {job}, since it has another job or is no attribute of the items",
            f"With {flag(key)}, name a column that has one value for each item and no other job.",
        )
    return found


def with_read_order(parts: Parts, rows: LongRows, options: Options, findings: Findings) -> Parts:
    """Rank the physicians' reads of each unit by a column or, failing that, after a lead grader."""
    if "read_order" not in rows.fields:
        return (
            parts
            if "read_order" in options.jobs or parts.unnamed
            else replace(parts, rating_read=reads_after_lead(parts))
        )
    on_panel = (parts.roles == "panel")[parts.rating_rater]
    column = rows.fields["read_order"].take(on_panel)
    when = np.append(_numbers(column), np.nan)[column.codes]
    unreadable = np.isnan(when) & column.rows_with(~column.matches(NOT_AVAILABLE))
    fix = f"Write a number there, or a time as 2025-03-31 14:05; or name another column with {flag('read_order')}."
    for row in np.flatnonzero(unreadable)[:20]:
        place = rows.place(np.flatnonzero(on_panel)[row], rows.headers["read_order"])
        findings.fault(f"{column.cell(row)[:60]!r} gives no order of reads", fix, place)
    rank = pd.Series(when).groupby(parts.rating_unit[on_panel]).rank(method="dense")
    read = np.full(len(parts.score), UNKNOWN_READ)
    read[on_panel] = rank.fillna(0).to_numpy(int) - 1
    return replace(parts, rating_read=read if (read >= 0).any() else None)


def _numbers(column: Column) -> Floats:
    """Read each distinct value as a number or else as an ISO 8601 time, since 3/4/25 has two readings."""
    texts = pd.Series(column.texts())
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.isna().all():
        times = pd.to_datetime(texts, errors="coerce", format="ISO8601", utc=True)
        numbers = (times - times.min()).dt.total_seconds()
    return numbers.to_numpy(float)
