"""Reading a filled adjudication worksheet back, as reference scores."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from agreement.core import Note, RatingsError, Stored, counted, listed, protect_input
from agreement.matrix import RaterMatrix, id_text, labels, parts_of
from agreement.readers import sheets_of

# A later layout gets another name, so the sheet's name is the format's version.
SHEET = f"Adjudication v{Stored.WORKSHEET.version}"
_RATER = "adjudicated"


def read_worksheet(path: Path) -> pd.DataFrame:
    """Return every cell as text."""
    if not path.is_file():
        raise RatingsError(f"there is no file {path}", "Check the path.")
    protect_input(path)
    header, *rows = sheets_of(path).get(SHEET) or [[]]
    if header.count("item") != 1 or header.count("score") != 1:
        raise RatingsError(
            f"{path} is not an adjudication worksheet",
            f"Such a worksheet has a sheet named {SHEET!r}, with the columns item and score.",
        )
    return pd.DataFrame([list(map(id_text, row)) for row in rows], columns=header, dtype=object)


def with_worksheet(ratings: RaterMatrix, path: Path) -> RaterMatrix:
    """Add the worksheet's scores as one reference rater. A row with no score is left out, and counted."""
    parts, rows = parts_of(ratings), read_worksheet(path)
    filled = rows[rows["score"] != ""].filter(["item", "criterion", "score"])
    if filled.empty:
        raise RatingsError(f"{path} has no score filled in", "Fill in its score column, and save it.")
    if unknown := sorted(set(filled["item"]) - set(ratings.items)):
        raise RatingsError(
            f"{path} has items that the ratings lack: {listed(unknown, 5)}",
            "Use the worksheet that was made from these ratings, and leave its ids as they are.",
        )
    name = _RATER if _RATER not in ratings.raters else f"{_RATER} ({path.stem})"
    grown = parts_of(ratings.with_judge(filled, name))
    came = f"{counted(len(filled), 'reference score')} came from the {counted(len(rows), 'row')}"
    note = Note("worksheet", f"{came} of {path.name}.")
    return RaterMatrix(replace(grown, roles=labels([*parts.roles, "reference"]), notes=(*grown.notes, note)))
