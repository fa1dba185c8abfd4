"""A table's layout to one rating a row, with its ids, roles, repeats and attributes."""

from .attributes import item_numbers as item_numbers
from .attributes import unit_attributes as unit_attributes
from .attributes import with_cases as with_cases
from .design import with_cluster as with_cluster
from .design import with_read_order as with_read_order
from .design import with_weights as with_weights
from .ids import as_ids as as_ids
from .ids import as_named as as_named
from .ids import one_spelling as one_spelling
from .ids import warn_of_lone_raters as warn_of_lone_raters
from .ids import warn_of_similar_raters as warn_of_similar_raters
from .ids import warn_of_similar_values as warn_of_similar_values
from .ids import warn_of_twin_items as warn_of_twin_items
from .repeats import with_runs as with_runs
from .repeats import without_duplicates as without_duplicates
from .roles import assign_roles as assign_roles
from .roles import numbered as numbered
from .roles import with_anonymous_panel as with_anonymous_panel
from .score_columns import guess_score_columns as guess_score_columns
from .score_columns import holds_lists as holds_lists
from .score_columns import holds_scores as holds_scores
