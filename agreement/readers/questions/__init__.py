"""The signs, in names and in structure, that a proposed layout is not the only reading of a file."""

from .columns import ask_about_scores as ask_about_scores
from .columns import ask_about_table as ask_about_table
from .files import ask_about_files as ask_about_files
from .grids import grid_answers as grid_answers
from .items import ask_about_cases as ask_about_cases
from .items import ask_about_items as ask_about_items
from .items import ask_about_pairs as ask_about_pairs
from .raters import ask_about_labels as ask_about_labels
from .raters import ask_about_panel as ask_about_panel
from .raters import ask_about_unnamed_votes as ask_about_unnamed_votes
