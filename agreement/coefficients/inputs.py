"""What every coefficient takes: ratings in any form, and the shared options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np

from agreement.core import Estimate, Grouped, Ints, Member, Notes, RatingsError, listed, without_code
from agreement.inference import Keywords, Options, Recipe, Sample, estimate, for_units, unpooled_sample
from agreement.matrix import Parts, RaterMatrix, Scale, parts_of, rater_indices
from agreement.readers import Ratings, Scores, matrix_of_scores


class CoefficientKeywords(Keywords, total=False):
    scale: Scale | str | None
    case: "str | Scores | None"


@dataclass(frozen=True, kw_only=True)
class CoefficientOptions(Options):
    scale: Scale | str | None = field(
        default=None,
        metadata={
            "type": "Scale or str",
            "help": 'Of scores that are no matrix yet, such as ``"0..5"``. By default it is inferred, with a note.',
        },
    )
    case: Any = field(
        default=None,
        metadata={
            "type": "str or sequence",
            "help": "Of scores that are no matrix yet: each item's case, or the column that holds it.",
        },
    )


@dataclass(frozen=True)
class Inputs:
    parts: Parts
    options: Options
    # What reading assumed, where the user has no matrix to show it.
    notes: Notes = ()

    @classmethod
    def of(cls, ratings: Ratings, others: Sequence[Scores], keywords: CoefficientKeywords) -> "Inputs":
        options = CoefficientOptions(**keywords)
        if others or not isinstance(ratings, RaterMatrix):
            matrix = matrix_of_scores(
                [ratings, *others], options.scale, options.case, options.raters, options.by
            )
            return cls(parts_of(matrix), options, without_code(matrix.notes, "columns", "no-cases"))
        if options.scale is not None or options.case is not None:
            raise RatingsError(
                "a RaterMatrix has its own scale and cases",
                "Give scale= and case= when you read the ratings.",
            )
        return cls(parts_of(ratings), options)

    @property
    def raters(self) -> Ints:
        """The raters that the options name, or else the panel, or else the only two that there are."""
        parts, named = self.parts, self.options.raters
        usual = (parts.roles == "panel") | (len(parts.raters) == 2)  # such as one physician and one judge
        raters = np.flatnonzero(usual) if named is None else rater_indices(parts, named)
        if len(raters) < 2:
            who = "the panel is" if named is None else "raters= names"
            raise RatingsError(
                f"this needs 2 or more raters, and {who} {listed(parts.raters[raters]) or 'no one'}",
                f"Name them with raters=, from: {listed(parts.raters)}."
                if len(parts.raters) >= 2
                else "Read another rater's file with this one, or add a judge with .with_judge.",
            )
        return raters

    def by_group(
        self, analyse: Callable[[Sample], Member], raters: Ints | None = None, any_scale: bool = False
    ) -> Member | Grouped[Member]:
        """Analyse the chosen raters' scores, in each group if there are groups."""
        parts, options, chosen = self.parts, self.options, self.raters if raters is None else raters
        reads: Literal[1, 2] = 2 if (parts.roles[chosen] == "panel").sum() > 1 else 1
        take = partial(unpooled_sample, parts, chosen, options=options, any_scale=any_scale, reads=reads)
        return for_units(parts, options, lambda units: analyse(take(units).with_notes(*self.notes)))

    def estimates(
        self, recipes: Mapping[str, Recipe], name: str
    ) -> Grouped[Estimate] | Grouped[Grouped[Estimate]]:
        """Estimate several things, whose keys have this name."""
        return self.by_group(
            lambda sample: Grouped(
                {key: estimate(recipe, sample, self.options) for key, recipe in recipes.items()}, (name,)
            )
        )
