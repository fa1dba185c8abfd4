"""From one rating a row to the arrays of a rater matrix, with its roles, repeats, attributes and design."""

from .steps import assemble as assemble
