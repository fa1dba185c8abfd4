"""How one table becomes ratings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, TypeAlias

from agreement.readers.options import Options
from agreement.readers.table import Table

# By score column, what its header says of each score under it: {"ann_safety": {"rater": "ann", ...}}.
HeaderFields: TypeAlias = Mapping[str, Mapping[str, str]]
# A rater who has no name. `anonymous=` numbers such ratings within each item.
UNNAMED_RATER = "unnamed"


class Loaded(NamedTuple):
    """A table, with the keywords that hold for it."""

    table: Table
    options: Options


@dataclass(kw_only=True)
class Layout:
    """The job of each column of one table, in plain values. `proposal` fills it in, and `applying` follows it."""

    # The headers by keyword. The score is among them only in a long table.
    chosen: dict[str, list[str]] = field(default_factory=dict)
    # The score columns of a wide table.
    fields: HeaderFields = field(default_factory=dict)
    # By score column, the column beside it that names its rater.
    slots: Mapping[str, str] = field(default_factory=dict)
    # The rater of a table that names none.
    rater: str = ""
    # Whether a row's number stands for its id.
    numbers_rows: bool = False
    # The score columns that count the raters who chose the category that heads them.
    categories: tuple[str, ...] = ()
    anonymous: bool = False
    recode: Mapping[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    # The keywords that were guessed, and "row" if each row was taken for an item.
    guessed: tuple[str, ...] = ()

    @property
    def wide(self) -> list[str]:
        return list(self.fields)

    @property
    def in_headers(self) -> set[str]:
        """What the score columns' headers, or the columns beside them, say of each score."""
        return {key for said in self.fields.values() for key in said} | ({"rater"} if self.slots else set())

    @property
    def names_raters(self) -> bool:
        return "rater" in {*self.chosen, *self.in_headers}

    def labels(self, key: str) -> list[str]:
        """Return the raters, criteria or items that the headers name."""
        return list(dict.fromkeys(fields[key] for fields in self.fields.values() if key in fields))

    def free(self, table: Table) -> list[str]:
        """Return the headers of the columns that have no job."""
        taken = {*self.fields, *self.slots.values(), *chain(*self.chosen.values())}
        return [name for name in table.columns if name not in taken]
