"""The reading options, declared once. Keywords, flags and study-file settings all follow from here.

The command line builds its help from this file, so it imports nothing slow.
"""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    from agreement.matrix import Scale

Names: TypeAlias = str | Iterable[str] | None
Codes: TypeAlias = str | float | Iterable[str | float] | None
Higher: TypeAlias = Literal["better", "worse"]
Duplicates: TypeAlias = Literal["error", "first", "last", "runs"]


def _about(
    text: str, group: str = "Columns", metavar: str | None = "COLUMN", label: str = ""
) -> dict[str, str | None]:
    """An option's help, its group in the command's help, what its value names, and its label in the web app.

    A keyword that gives a column a job or a rater a role needs no label, since the app's list of those has one.
    """
    return {"help": text, "group": group, "metavar": metavar, "label": label}


_wide = functools.partial(_about, group="Wide tables", metavar="COLUMNS")
_roles = functools.partial(_about, group="Scale and roles", metavar="RATER")
_untidy = functools.partial(_about, group="Untidy files", metavar="NAME")
_SCALE = "0..5, '0..10 by 0.5', 'interval 0..100', 'poor<fair<good' or a,b,c. By default it is inferred."


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a table. Each field's metadata holds its `help`, `group`, `metavar` and `label`."""

    item: Names = field(default=None, metadata=_about("What was scored. Several columns may say so."))
    rater: Names = field(default=None, metadata=_about("Who scored it. Several columns may say so."))
    score: str | None = field(default=None, metadata=_about("The column of scores, in a long table."))
    raters: Names = field(default=None, metadata=_wide("One column for each rater: a,b,c or 'dr_*'."))
    criteria: Names = field(default=None, metadata=_wide("One column for each criterion."))
    items: Names = field(default=None, metadata=_wide("One column for each item; raters are rows."))
    columns: Names = field(
        default=None,
        metadata=_wide("Score columns whose headers hold fields: '{rater}_{criterion}'.", metavar="PATTERN"),
    )
    categories: Names = field(default=None, metadata=_wide("Each counts the raters who chose one category."))
    frequency: str | None = field(
        default=None, metadata=_wide("How many items each row stands for.", metavar="COLUMN")
    )
    counts: bool = field(
        default=False,
        metadata=_wide(
            "The table counts two raters' pairs of scores.", label="The table counts pairs of scores"
        ),
    )
    case: Names = field(default=None, metadata=_about("The item's case. With none, each item is its own."))
    cluster: str | None = field(
        default=None,
        metadata=_about("A second unit of sampling, such as the participant or site. '' for none."),
    )
    weight: str | None = field(
        default=None,
        metadata=_about(
            "Sampling weights: 1 / the item's chance of being given to physicians. By default they are estimated "
            "where grading depended on scores; '' for none."
        ),
    )
    pair: Names = field(
        default=None,
        metadata=_about(
            "The two columns of systems that a vote is between, as shown; or the one whose scores or ranks to pair."
        ),
    )
    criterion: Names = field(default=None, metadata=_about("What the item was scored on."))
    run: Names = field(default=None, metadata=_about("Which of a rater's repeats this is."))
    read_order: str | None = field(
        default=None, metadata=_about("Which read of the item this was: numbers or times. '' for none.")
    )
    split: Mapping[str, str | list[str]] | None = field(
        default=None,
        metadata=_about(
            "Make columns from the parts of a value: id='{case}_{system}'.", metavar="COLUMN=PATTERN"
        ),
    )
    anonymous: bool = field(
        default=False,
        metadata=_about(
            "An item's ratings are by different, unidentified raters. A cell may list them.",
            metavar=None,
            label="The raters are not identified",
        ),
    )
    scale: "Scale | str | Mapping[str, Scale | str] | None" = field(
        default=None, metadata=_roles(_SCALE, metavar="RANGE", label="Scale")
    )
    higher: Higher | Mapping[str, Higher] | None = field(
        default=None,
        metadata=_roles(
            "Whether a high score is better or worse, as for harm or errors.",
            metavar="WORD",
            label="A high score is",
        ),
    )
    positive: str | int | Mapping[str, str | int] | None = field(
        default=None,
        metadata=_roles(
            "Of two labels, the one that is the finding.", metavar="LABEL", label="The finding is"
        ),
    )
    judge_scale: "Mapping[str, Scale | str] | None" = field(
        default=None,
        metadata=_roles(
            "A judge with a scale of its own, such as 'interval 0..1'.",
            metavar="JUDGE=RANGE",
            label="Own scale",
        ),
    )
    max_score: str | None = field(default=None, metadata=_about("The item's highest possible score."))
    reason: str | None = field(default=None, metadata=_about("Why a score is missing."))
    abstained: str | None = field(default=None, metadata=_about("Says yes where the rater gave no judgment."))
    missing: Codes = field(
        default=None,
        metadata=_untidy("Codes that mean no score, such as 99.", metavar="CODE", label="Codes for no score"),
    )
    recode: Mapping[Any, Any] | None = field(
        default=None,
        metadata=_untidy(
            "Replace score cells before they are read. '' is a blank.",
            metavar="OLD=NEW",
            label="Replace scores",
        ),
    )
    where: Mapping[str, Any] | None = field(
        default=None,
        metadata=_untidy(
            "Keep only the rows with this value or pattern.",
            metavar="COLUMN=VALUE",
            label="Keep only some rows",
        ),
    )
    ignore: Names = field(
        default=None,
        metadata=_untidy("Columns to leave out.", metavar="COLUMNS", label="Columns to leave out"),
    )
    rename: Mapping[str, str] | None = field(
        default=None,
        metadata=_untidy("New names for columns, raters or criteria.", metavar="OLD=NEW", label="Rename"),
    )
    multi_label: str | None = field(
        default=None,
        metadata=_untidy(
            "The separator between a cell's labels, such as ';'. Each label is a criterion.",
            metavar="MARK",
            label="Separator between labels",
        ),
    )
    judges: Names = field(default=None, metadata=_roles("Raters that are LLM judges."))
    reference: Names = field(default=None, metadata=_roles("Raters that hold adjudicated scores."))
    panel: Names = field(
        default=None, metadata=_roles("Physicians. With no judge named, the rest are judges.")
    )
    role: str | None = field(
        default=None, metadata=_roles("The column of roles, or of human and LLM.", metavar="COLUMN")
    )
    duplicates: Duplicates = field(
        default="error",
        metadata=_untidy(
            "If a rater scored an item twice: error, first, last or runs.",
            metavar="POLICY",
            label="If a rater scored an item twice",
        ),
    )
    skip_bad_rows: bool = field(
        default=False, metadata=_untidy("Leave out bad rows, and list them.", label="Leave out faulty rows")
    )


@dataclass(frozen=True, kw_only=True)
class ReadingOptions(TableOptions):
    """How to read files: the options of a table, and those that only a file has."""

    records: str | None = field(
        default=None,
        metadata=_untidy(
            "The JSON list whose entries are the rows.", metavar="PATH", label="List of records"
        ),
    )
    sheet: Names = field(
        default=None, metadata=_untidy("A workbook's sheets to read, or '*' for all.", label="Sheets to read")
    )
    header_rows: Names = field(
        default=None,
        metadata=_untidy("The header's row or rows, such as 3 or 1,2.", metavar="ROWS", label="Header rows"),
    )
    totals: Names = field(
        default=None,
        metadata=_untidy(
            "The words that begin the rows of totals at the foot. '' for none.", label="Rows of totals"
        ),
    )
    encoding: str | None = field(
        default=None, metadata=_untidy("A text file's encoding, such as cp1251.", label="Text encoding")
    )
    tables: Sequence[Mapping[str, Any]] | None = field(
        default=None,
        metadata=_untidy(
            'Layouts for single files: [{"files": "gpt.csv", "item": "id"}].', label="each file’s layout"
        ),
    )


# These hold for the whole study. The others may differ from table to table.
_STUDY_KEYWORDS = (
    *("scale", "higher", "positive", "judge_scale", "judges", "reference", "panel"),
    *("multi_label", "duplicates", "skip_bad_rows", "tables"),
)
LAYOUT_KEYWORDS = tuple(
    option.name for option in fields(ReadingOptions) if option.name not in _STUDY_KEYWORDS
)
