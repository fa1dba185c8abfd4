"""Preferences between two systems: their columns, their items and their votes."""

from .pairs import as_votes as as_votes
from .pairs import holds_votes as holds_votes
from .pairs import question_column as question_column
from .pairs import sided_headers as sided_headers
from .pairs import with_pair_items as with_pair_items
from .words import with_orders_as_runs as with_orders_as_runs
from .words import with_vote_words as with_vote_words
