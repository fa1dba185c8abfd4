"""Where a study that is graded in rounds stands in its plan."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral

import numpy as np

from agreement.core import RatingsError, listed
from agreement.matrix.parts import Parts

MOST_LOOKS = 20
_MOST_OVERRUN = 1.1


@dataclass(frozen=True)
class Look:
    """One analysis of a group-sequential study. Every count is of graded items, over all rounds so far.

    Attributes
    ----------
    planned : tuple of int
        The items at each look of the plan. The last is the planned maximum.
    items : tuple of int
        The items at each earlier look, and then at this one.
    is_final : bool
        Whether this look spends all the alpha that is left.
    """

    planned: tuple[int, ...]
    items: tuple[int, ...]
    is_final: bool

    @property
    def number(self) -> int:
        return len(self.items)

    def completed(self) -> "Look":
        """Return the final look of this study, if its remaining rounds go as planned."""
        later = [size for size in self.planned[self.number : -1] if size > self.items[-1]]
        return self if self.is_final else Look(self.planned, (*self.items, *later, self.planned[-1]), True)

    def __str__(self) -> str:
        which = f"the final look (look {self.number})" if self.is_final else f"interim look {self.number}"
        return f"{which}, with {self.items[-1]:,} of a planned {self.planned[-1]:,} graded items"


def checked_looks(looks: object) -> tuple[int, ...]:
    given = list(looks) if isinstance(looks, Iterable) else []
    if not (
        0 < len(given) <= MOST_LOOKS
        and all(isinstance(count, Integral) for count in given)
        and all(earlier < later for earlier, later in pairwise([1, *given]))
    ):
        raise RatingsError(
            f"looks={looks!r} is not a rising list of up to {MOST_LOOKS} numbers of items",
            "Give the total graded at each look, such as 150, 300, 450, 600.",
        )
    return tuple(map(int, given))


def look_of(parts: Parts) -> Look | None:
    if not (stored := parts.source.get("look")):
        return None
    return Look(tuple(stored["planned"]), tuple(stored["items"]), stored["is_final"])


def at_look(parts: Parts, look: Look) -> Parts:
    """Record the look, which then holds for every subset and analysis of these ratings."""
    stored = {"planned": list(look.planned), "items": list(look.items), "is_final": look.is_final}
    return replace(parts, source={**parts.source, "look": stored})


def with_looks(parts: Parts, looks: Iterable[int] | None) -> Parts:
    """Place the ratings in a plan. They are the planned look that is nearest to their number of graded items.

    Those are the items that two physicians graded, if there are any. No look is final short of the planned maximum,
    since the rest may still come and be looked at.
    """
    if looks is None:
        return parts
    planned = checked_looks(looks)
    if recorded := look_of(parts):
        if recorded.planned != planned:
            raise RatingsError(
                f"looks={list(planned)} differs from the plan in the sample's key: "
                f"{listed(map(str, recorded.planned))} items",
                "Leave it out: a plan cannot change once grading has begun.",
            )
        return parts
    n_graded = max(len(graded_items(parts, 2)) or len(graded_items(parts, 1)), 1)
    if n_graded > _MOST_OVERRUN * planned[-1]:
        raise RatingsError(
            f"{n_graded:,} items are graded, far more than the last look's {planned[-1]:,}, which leaves no alpha",
            "Report the verdict of that look. If it was never read, end looks= with the actual total.",
        )
    index = int(np.abs(np.array(planned) - n_graded).argmin())
    return at_look(parts, Look(planned, (*planned[:index], n_graded), n_graded >= planned[-1]))


def graded_items(parts: Parts, fewest: int) -> list[str]:
    """Return the items that so many physicians answered, be it with "cannot judge". A reference counts if alone."""
    by_grader = (parts.roles == ("panel" if "panel" in parts.roles else "reference"))[parts.rating_rater]
    cells = np.unique(parts.rating_unit[by_grader] * len(parts.raters) + parts.rating_rater[by_grader])
    units = np.flatnonzero(np.bincount(cells // len(parts.raters)) >= fewest)
    return list(parts.items[np.unique(parts.unit_item[units])])
