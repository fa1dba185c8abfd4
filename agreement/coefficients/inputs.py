"""What every coefficient takes: ratings in any form, and the shared options."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from agreement.core import Grouped, Ints, Member, Notes, RatingsError, without_code
from agreement.inference import Keywords, Options, Sample, chosen_raters, for_groups
from agreement.matrix import Parts, RaterMatrix, Scale, parts_of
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
        return chosen_raters(self.parts, self.options)

    def by_group(
        self, analyse: Callable[[Sample], Member], raters: Ints | None = None, any_scale: bool = False
    ) -> Member | Grouped[Member]:
        """Analyse the chosen raters' scores, in each group if there are groups."""
        return for_groups(
            self.parts,
            self.raters if raters is None else raters,
            self.options,
            lambda sample: analyse(sample.with_notes(*self.notes)),
            any_scale,
        )
