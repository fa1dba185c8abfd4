"""Drawing the items that physicians are to grade."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from agreement.core import Labels, Note, Notes, RatingsError, Rng, counted, seed_from, warning
from agreement.matrix import Parts, RaterMatrix, as_list, parts_of, require_scores
from agreement.planning.population import population_of_runs
from agreement.planning.strata import allocation, item_strata, merged_to_fit
from agreement.readers import Paths


@dataclass(frozen=True)
class Draw:
    """`items` has the columns item, stratum and weight. It goes stratum by stratum, at random within each."""

    items: pd.DataFrame
    # The stratum of each item of the population.
    strata: Labels
    notes: Notes


def draw_sample(
    ratings: RaterMatrix | Paths, n: int, *, by: str | None = None, rng: Rng = None
) -> pd.DataFrame:
    """Draw the items for physicians to grade, at random or with rare strata enriched.

    Stratum h, of N_h items, gives n_h of them at random, with n_h in proportion to the square root of N_h
    (Bankier 1988), at least 2 and at most N_h. Each has the weight N_h / n_h: exactly 1 / its chance. If `n` is
    too small for so many strata, the smallest are merged.

    Parameters
    ----------
    ratings : RaterMatrix, or the path of a judge's run file
        Its items are the population.
    n : int
        How many items to draw. If there are fewer, all are taken, with a weight of 1.
    by : str, optional
        A judge or an item attribute. Each value is a stratum, and so is "no score". More than 11 different
        numbers go in five bands of equal width. With several criteria, an item goes by its rarest score; with
        more than 12, by its mean. By default there is one stratum.
    rng : int or Generator, optional
        By default the seed is 0.

    Returns
    -------
    DataFrame
        The columns ``item`` and ``weight``, in the order of the ids. ``attrs["notes"]`` says how it was drawn.
        Join it to the physicians' scores, and read those with ``weight="weight"``.

    Examples
    --------
    >>> import agreement as ag
    >>> scores = pd.DataFrame({"item": range(1000), "gpt": [1] * 100 + [0] * 900})
    >>> ratings = ag.rater_matrix(scores, raters="gpt", judges="gpt")
    >>> draw_sample(ratings, n=80, by="gpt", rng=1)["weight"].value_counts().to_dict()
    {15.0: 60, 5.0: 20}
    """
    if not isinstance(ratings, RaterMatrix) and not hasattr(ratings, "columns"):
        ratings = population_of_runs(as_list(ratings))
    parts = require_scores(parts_of(ratings), "drawing a sample")  # type: ignore[arg-type]
    drawn = draw(parts, n, by, np.random.default_rng(seed_from(rng)))
    table = drawn.items[["item", "weight"]].sort_values("item", ignore_index=True)
    table.attrs["notes"] = drawn.notes
    return table


def draw(parts: Parts, n: int, by: str | None, generator: np.random.Generator) -> Draw:
    if isinstance(n, bool) or not isinstance(n, Integral) or n < 1:
        raise RatingsError(f"n={n!r} is no number of items", "Give a whole number from 1 up.")
    if by is not None and not isinstance(by, str):
        raise RatingsError(f"by={by!r} is not one name", "Name one judge or one attribute.")
    strata, notes = stratify(parts, by, n)
    items, total = draw_items(parts, strata, n, generator), counted(len(strata), "item")
    said = [Note("sample", f"We drew {len(items):,} of {total} at random{within(strata, by)}.")]
    if n > len(strata):
        said.append(warning("whole-population", f"{n:,} were asked for, so all {total} were taken."))
    return Draw(items, strata, (*said, *notes))


def stratify(parts: Parts, by: str | None, n: int) -> tuple[Labels, Notes]:
    _require_whole_population(parts)
    strata, n_merged = merged_to_fit(item_strata(parts, by), n)
    note = Note("merged-strata", f"The {n_merged:,} smallest strata were merged, to fit the sample.")
    return strata, (note,) if n_merged else ()


def within(strata: Labels, by: str | None) -> str:
    return "" if by is None else f" within {counted(len(set(strata)), 'stratum', 'strata')} by {by}"


def draw_items(
    parts: Parts,
    strata: Labels,
    total: int,
    generator: np.random.Generator,
    rates: Mapping[str, float] | None = None,
    drawn: Collection[str] = (),
    graded: Collection[str] = (),
) -> pd.DataFrame:
    """Draw what it takes to have `total` items with those `graded`, and none that was `drawn` before.

    With no `rates`, a stratum's share follows the square root of its size.
    """
    # By id, so that the order of a file's rows changes nothing.
    population = pd.DataFrame({"item": parts.items, "stratum": strata}).sort_values("item")
    groups = {str(name): group for name, group in population.groupby("stratum")}
    free = [group[~group["item"].isin(drawn)] for group in groups.values()]
    had = [int(group["item"].isin(graded).sum()) for group in groups.values()]
    shares = [len(group) * rates[name] if rates else len(group) ** 0.5 for name, group in groups.items()]
    counts = allocation(
        [len(rest) + count for rest, count in zip(free, had, strict=True)], shares, total, had
    )
    return pd.concat(
        [
            rest.iloc[generator.permutation(len(rest))[: count - before]].assign(
                weight=len(group) / max(count, 1)
            )
            for group, rest, before, count in zip(groups.values(), free, had, counts, strict=True)
        ],
        ignore_index=True,
    )


def _require_whole_population(parts: Parts) -> None:
    """Weights on some items describe an earlier sample of these. Weights on all make these a sample themselves."""
    if parts.weight is not None and np.ptp(parts.attributes[parts.weight]) > 0:  # NaN if some have none
        raise RatingsError(
            f"these items are themselves a sample, with the unequal weights {parts.weight!r}",
            'Draw from their whole population. If they are the population, read them with weight="" (--weight "").',
        )
