"""How large an input may be. Ten million ratings fit, and a larger input is refused before it is expanded."""

import numpy as np

from agreement.core import Ints, RatingsError

MOST_BYTES = 2**30
MOST_ROWS = 20_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 200_000_000
# A sheet's cells become Python objects, and its text is copied on the way.
MOST_SHEET_CELLS = 20_000_000
MOST_SHEET_TEXT = 2**29
MOST_NESTING = 100
# A report's work grows with the square of this.
MOST_RATERS_OF_AN_ITEM = 2_000


def require_at_most(count: int, limit: int, what: str, origin: str) -> None:
    if count > limit:
        raise RatingsError(
            f"{origin or 'the table'} has {count:,} {what}, over the limit of {limit:,}",
            "Check that it is the right file, and keep only the ratings in it.",
        )


def require_size(n_columns: int, n_rows: int, origin: str) -> None:
    require_at_most(n_columns, MOST_COLUMNS, "columns", origin)
    require_at_most(n_rows, MOST_ROWS, "rows", origin)
    require_at_most(n_columns * n_rows, MOST_CELLS, "cells", origin)


def require_few_raters(item: Ints, rater: Ints) -> None:
    """Take each rating's item and rater."""
    n_raters = int(rater.max(initial=0)) + 1
    if n_raters <= MOST_RATERS_OF_AN_ITEM or np.bincount(item).max() <= MOST_RATERS_OF_AN_ITEM:
        return
    most = np.bincount(np.unique(item.astype(np.int64) * n_raters + rater) // n_raters).max()
    if most > MOST_RATERS_OF_AN_ITEM:
        raise RatingsError(
            f"one item has {most:,} raters, over the limit of {MOST_RATERS_OF_AN_ITEM:,}",
            "Check that items and raters have not changed places, or keep a sample of the raters.",
        )
