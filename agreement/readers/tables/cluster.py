"""The attribute that is a second unit of sampling: the participant, or the site."""

from agreement.core import Guess, counted
from agreement.matrix import Parts
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.tables.attributes import n_groups

# Best first.
_USUAL = ("cluster", "participant", "site", "centre", "center", "hospital")
_NAMES = [name + ending for name in _USUAL for ending in ("", "id")]
# With fewer, an interval for new clusters has so few degrees of freedom that it is erratic.
_FEWEST = 5


def cluster_of(parts: Parts, rows: LongRows, options: Options, findings: Findings) -> str | None:
    name = _find(parts, rows, options, findings)
    if name is not None and 1 < (count := n_groups(parts, name)) < _FEWEST:
        findings.warn(
            "few-clusters",
            f"There are only {count} clusters ({name}). With under {_FEWEST}, intervals for new clusters are "
            "erratic, and often too wide to show anything.",
            "To speak of these clusters alone, name no cluster.",
        )
    return name


def _find(parts: Parts, rows: LongRows, options: Options, findings: Findings) -> str | None:
    """Take the named column, or the format's, or one with a usual name that puts the items in enough groups."""
    attributes = {bare(name): name for name in parts.attributes}
    if "cluster" in options.jobs:
        header = rows.headers.get("cluster")
        if header is not None and bare(header) not in attributes:
            findings.fault(
                f"the column {header!r} cannot be the cluster, since it is no attribute of the items",
                f"With {flag('cluster')}, name a column that has one value for each item and no other job.",
            )
        return None if header is None else attributes.get(bare(header))
    if stated := [table.format.cluster for table in rows.tables if table.format.cluster is not None]:
        return stated[0] if stated[0] in parts.attributes else None
    counts = {name: n_groups(parts, name) for name in filter(None, map(attributes.get, _NAMES))}
    counts = {name: count for name, count in counts.items() if 1 < count < len(parts.items)}
    for name, count in counts.items():
        if count >= _FEWEST or bare(name) == "cluster":
            evidence = f"a usual name, with {counted(count, 'group')} of items"
            findings.guess(Guess(f"the cluster is the column {name}", evidence, "cluster", name))
            return name
    for name, count in counts.items():
        claim = f"intervals are for these {count} values of {name} alone, not for new ones"
        findings.guess(Guess(claim, f"under {_FEWEST} are too few to be a cluster", "cluster", ""))
    return None
