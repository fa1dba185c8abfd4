"""Building a pattern such as "{rater}Item{criterion}" by marking the pieces of one example."""

import re
from dataclasses import dataclass, field
from itertools import groupby, product

from agreement.readers import pattern_fields

ANY = "*"
_MOST_PIECES = 16
# Words, also within CamelCase, and numbers.
_PIECE = re.compile(r"([A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![^\W\d_A-Z])|\d+)")


@dataclass
class PatternDraft:
    """`example` is the header of `column`, or with `of_values` one of its values."""

    column: str
    example: str
    of_values: bool
    # By piece: a field, `ANY`, or "" for fixed text.
    marks: dict[int, str] = field(default_factory=dict)

    @property
    def pieces(self) -> list[str]:
        return self._parts[1::2]

    @property
    def _parts(self) -> list[str]:
        """The pieces, with what stands before, between and after them."""
        return _PIECE.split(self.example, _MOST_PIECES)

    def pattern(self) -> str | None:
        """Return the pattern that splits the example as marked, "" if no field is marked, or None if none does.

        A field needs text around it to tell where it ends. In Rater1Item2, with "Item2" marked as the criterion,
        "Item" must therefore be fixed.
        """
        runs = [
            list(run) for _, run in groupby(range(len(self.pieces)), lambda index: self.marks.get(index, ""))
        ]
        runs = [run for run in runs if self.marks.get(run[0])]
        names = [self.marks[run[0]] for run in runs if self.marks[run[0]] != ANY]
        if not names:
            return ""
        if len(set(names)) < len(names):
            return None
        for n_fixed in sorted(product(*(range(min(len(run), 3)) for run in runs)), key=sum)[:200]:
            parts = [part.replace("{", "{{").replace("}", "}}") for part in self._parts]
            wanted = {}
            for run, count in reversed(list(zip(runs, n_fixed, strict=True))):
                name, span = self.marks[run[0]], slice(2 * run[count] + 1, 2 * run[-1] + 2)
                if name != ANY:
                    wanted[name] = "".join(self._parts[span])
                parts[span] = [ANY if name == ANY else f"{{{name}}}"]
            if pattern_fields(pattern := "".join(parts), self.example) == wanted:
                return pattern
        return None
