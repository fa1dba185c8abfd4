"""Proposing a layout for a table, from the names of its columns and from its structure."""

from .columns import propose as propose
from .columns import record_guesses as record_guesses
from .sheets import own_raters as own_raters
from .sheets import with_shared_raters as with_shared_raters
from .sheets import with_sheets_as_criteria as with_sheets_as_criteria
