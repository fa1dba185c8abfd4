"""How large an input may be. Each limit lies well above real use, and refusing is quick."""

from agreement.core import RatingsError

MOST_BYTES = 2 * 2**30
MOST_COLUMNS = 20_000
MOST_CELLS = 200_000_000
MOST_SHEET_CELLS = 20_000_000
MOST_NESTING = 100


def require_at_most(count: int, limit: int, what: str, origin: str) -> None:
    if count > limit:
        raise RatingsError(
            f"{origin or 'the table'} has {count:,} {what}, over the limit of {limit:,}",
            "Check that it is the right file, and keep only the ratings in it.",
        )


def require_size(n_columns: int, n_rows: int, origin: str) -> None:
    require_at_most(n_columns, MOST_COLUMNS, "columns", origin)
    require_at_most(n_columns * n_rows, MOST_CELLS, "cells", origin)
