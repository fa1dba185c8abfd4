"""Drawing a sample round by round. All rounds together are one stratified random sample."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from agreement.core import Labels, Note, RatingsError, counted, listed
from agreement.matrix import (
    STRATUM,
    Parts,
    RaterMatrix,
    checked_looks,
    graded_items,
    parts_of,
    require_scores,
)
from agreement.planning.assignment import assign_several
from agreement.planning.drawing import Draw, draw_items, stratify, within
from agreement.planning.handout import Destination, Handout, Material, file_names, write_out
from agreement.planning.rates import READS, sampling_rates
from agreement.readers import Key, Rounds


def first_round(
    ratings: RaterMatrix,
    destination: Destination,
    material: Material,
    *,
    looks: Sequence[int],
    by: str | None,
    margin: float | None,
    seed: int,
    keep: Sequence[str] = (),
) -> Handout:
    """Record the plan in the key, and write the first workbooks."""
    parts, looks = require_scores(parts_of(ratings), "a grading workbook"), list(checked_looks(looks))
    if margin is not None and not 0 <= margin < 1:
        raise RatingsError(
            f"--margin {margin:g} is not between 0 and 1", "For ten points in a hundred, give 0.1."
        )
    if by not in ratings.judges and len(ratings.judges) != 1:
        raise RatingsError(
            f"rounds end on one judge's verdict, and the judges are [{listed(ratings.judges)}]",
            "Name it with --by.",
        )
    if looks[-1] > len(parts.items):
        raise RatingsError(
            f"the last look is at {looks[-1]:,} items, and there are only {len(parts.items):,}",
            "Plan fewer, or run the judge on more.",
        )
    judge = by if by in ratings.judges else ratings.judges[0]
    by = by or judge
    strata = stratify(parts, by, looks[0])[0]
    rates = sampling_rates(parts, judge, strata) if by == judge else None
    rounds = Rounds(looks, judge, margin, by, rates, material.shown, looks[0], is_last=len(looks) == 1)
    return _round(Key(parts, (), {}, seed), rounds, strata, (), destination, material, keep)


def next_round(
    ratings: RaterMatrix,
    destination: Destination,
    material: Material,
    key: Key,
    graded: RaterMatrix,
    *,
    last: bool = False,
    n: int | None = None,
) -> Handout:
    """Draw up to the next look, and so make up for what did not come back. `n` sizes an unplanned last round."""
    parts, rounds, back = parts_of(ratings), key.rounds, graded_items(parts_of(graded), 2)
    assert rounds is not None
    if len(back) <= max(rounds.totals, default=0):
        raise RatingsError(
            f"no item of round {rounds.number} has come back from two graders",
            f"Put its filled workbooks in {destination.folder}.",
        )
    if material.shown != list(rounds.shown):
        raise RatingsError(
            f"the first round's workbooks showed [{listed(rounds.shown)}], and these would show "
            f"[{listed(material.shown)}]",
            "Give the same --responses and --show.",
        )
    strata = stratify(parts, rounds.by, rounds.looks[0])[0]
    if Counter(strata) != key.strata or _judged(parts) != _judged(key.population):
        raise RatingsError(
            "these items or judges' scores are not those that the first round was drawn from",
            "Give the same files and flags as then.",
        )
    later = (look for look in rounds.looks if look > max(rounds.target, len(back)))
    target = len(back) + n if n else rounds.target if rounds.is_last else next(later)
    if target > rounds.looks[-1]:
        raise RatingsError(
            f"--n {n} would bring the study to {target:,} items, and its plan ends at {rounds.looks[-1]:,}",
            f"Give at most {rounds.looks[-1] - len(back):,}.",
        )
    most = len(back) + len(parts.items) - len(key.sample)
    if most == len(back):
        raise RatingsError("every item has been drawn", "Have the rest of the workbooks filled in.")
    rounds = replace(
        rounds,
        target=min(target, most),
        is_last=last or rounds.is_last or target >= min(rounds.looks[-1], most),
        totals=[*rounds.totals, len(back)],
        names=key.names,
    )
    kept = [name for name in key.population.attributes if name != STRATUM]
    return _round(Key(parts, key.sample, {}, key.seed), rounds, strata, back, destination, material, kept)


def _judged(parts: Parts) -> RaterMatrix:
    return RaterMatrix(replace(parts, attributes={}, cluster=None, weight=None)).select(role="judge")


def _round(
    so_far: Key,
    rounds: Rounds,
    strata: Labels,
    graded: Collection[str],
    destination: Destination,
    material: Material,
    keep: Sequence[str],
) -> Handout:
    parts, graders = so_far.population, destination.graders
    if len(file_names(graders, RaterMatrix(parts).judges)) < 2:
        raise RatingsError("a verdict needs two graders of each item", "Name another; three are best.")
    generator = np.random.default_rng([so_far.seed, rounds.number])
    before = [drawn.item for drawn in so_far.sample]
    items = draw_items(parts, strata, rounds.target, generator, rounds.rates, before, graded)
    text = (
        f"We drew {len(before) + len(items):,} of {counted(len(strata), 'item')} at random{within(strata, rounds.by)}, "
        f"in {counted(rounds.number, 'round')}."
    )
    drawn = Draw(items, strata, (Note("sample", text),))
    assigned = assign_several(len(items), graders, min(READS, len(graders)), generator)
    return write_out(
        replace(so_far, rounds=rounds), drawn, assigned, destination, material, generator, rounds.by, keep
    )
