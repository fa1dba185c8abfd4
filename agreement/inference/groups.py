"""Running an analysis on the whole matrix, or on each group of `by`."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from agreement.core import Bools, Grouped, Ints, Member, Note, RatingsError, listed
from agreement.inference.options import Options
from agreement.inference.sample import Sample
from agreement.inference.taking import take_sample
from agreement.matrix import Parts, as_list, rater_indices, require_named, unit_groups


def chosen_raters(parts: Parts, options: Options, fewest: int = 2) -> Ints:
    """Return the raters that `options` names, or else the panel, or else the only two that there are."""
    named = options.raters
    raters = np.flatnonzero(parts.roles == "panel") if named is None else rater_indices(parts, named)
    if named is None and len(raters) < fewest == len(parts.raters):  # such as one physician and one judge
        raters = np.arange(fewest)
    if len(raters) < fewest:
        who = "the panel is" if named is None else "raters= names"
        raise RatingsError(
            f"this needs {fewest} or more raters, and {who} {listed(parts.raters[raters]) or 'no one'}",
            f"Name them with raters=, from: {listed(parts.raters)}."
            if len(parts.raters) >= fewest
            else "Read another rater's file with this one, or add a judge with .with_judge.",
        )
    return raters


def for_groups(
    parts: Parts, raters: Ints, options: Options, analyse: Callable[[Sample], Member], any_scale: bool = False
) -> Member | Grouped[Member]:
    """Analyse the raters' scores, in each group if there are groups."""
    reads: Literal[1, 2] = 2 if (parts.roles[raters] == "panel").sum() > 1 else 1
    return for_units(
        parts,
        options,
        lambda units: analyse(unpooled_sample(parts, raters, units, options, any_scale, reads)),
    )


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
