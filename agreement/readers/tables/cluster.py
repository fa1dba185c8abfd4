"""The attribute that is a second unit of sampling: the participant, or the site."""

import pandas as pd

from agreement.core import Guess, counted
from agreement.matrix import Parts
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options

# Best first.
_USUAL = ("cluster", "participant", "site", "centre", "center", "hospital")
CLUSTER_NAMES = [name + ending for name in _USUAL for ending in ("", "id")]


def cluster_of(parts: Parts, rows: LongRows, options: Options, findings: Findings) -> str | None:
    """Take the named column, or the format's, or one with a usual name that groups the items."""
    attributes = {bare(name): name for name in parts.attributes}
    if "cluster" in options.columns:
        header = rows.headers.get("cluster")
        if header is not None and bare(header) not in attributes:
            findings.fault(
                f"the column {header!r} cannot be the cluster, since it is no attribute of the items",
                f"With {flag('cluster')}, name a column that has one value for each item and no other job.",
            )
        return None if header is None else attributes.get(bare(header))
    if stated := [table.format.cluster for table in rows.tables if table.format.cluster is not None]:
        return stated[0] if stated[0] in parts.attributes else None
    for name in filter(None, map(attributes.get, CLUSTER_NAMES)):
        count = pd.Series(parts.attributes[name]).replace("", None).nunique()
        if 1 < count < len(parts.items):
            evidence = f"a usual name, with {counted(count, 'group')} of items"
            findings.guess(Guess(f"the cluster is the column {name}", evidence, "cluster", name))
            return name
    return None
