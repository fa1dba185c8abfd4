"""Running an analysis on the whole matrix, or on each group of `by`."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from agreement.core import Bools, Grouped, Ints, Member, Note, RatingsError, listed
from agreement.inference.options import Options
from agreement.inference.sample import Sample
from agreement.inference.taking import take_sample
from agreement.matrix import Parts, as_list, require_named, unit_groups


def for_units(
    parts: Parts, options: Options, analyse: Callable[[Bools | None], Member]
) -> Member | Grouped[Member]:
    """Analyse all units, or each group's."""
    if options.by is None:
        return analyse(None)
    by = tuple(as_list(options.by))
    return Grouped({key: analyse(units) for key, units in unit_groups(parts, by)}, by)


def unpooled_sample(
    parts: Parts,
    raters: Ints,
    units: Bools | None,
    options: Options,
    any_scale: bool = False,
    reads: Literal[1, 2, None] = 1,
    adjudication: bool = False,
) -> Sample:
    """Take a sample, refusing to mix criteria or tasks unless that was asked for."""
    if options.generalize == "cases+raters":
        require_named(parts, parts.raters[raters], "an interval for new raters")
    chosen = slice(None) if units is None else units
    criteria = list(parts.criteria[np.unique(parts.unit_criterion[chosen])]) if len(parts.criteria) else []
    tasks = list(dict.fromkeys(parts.attributes["task"][chosen])) if "task" in parts.attributes else []
    notes = []
    for name, plural, mixed in [("task", "tasks", tasks), ("criterion", "criteria", criteria)]:
        if len(mixed) > 1 and not options.pool:
            by = name if options.by is None else [name, *as_list(options.by)]
            raise RatingsError(
                f"these ratings mix {len(mixed)} {plural} ({listed(mixed, 6)}), and pooling inflates agreement",
                f"Pass by={by!r}, select one, or pass pool=True.",
            )
        if len(mixed) > 1:
            notes = [Note("pooled", f"{len(mixed):,} {plural} are pooled, which inflates agreement.")]
    if notes and len(parts.unit_item) > len(parts.items):
        notes.append(Note("pooled", "An item counts once for each of its criteria."))
    return take_sample(
        parts, raters, units, any_scale=any_scale, reads=reads, adjudication=adjudication
    ).with_notes(*notes)
