"""Proposing a layout for a table, from the names of its columns and from its structure."""

from .columns import own_raters as own_raters
from .columns import propose as propose
from .columns import with_shared_raters as with_shared_raters
from .guesses import record_guesses as record_guesses
from .sheets import with_sheet_names as with_sheet_names
