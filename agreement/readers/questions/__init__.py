"""The signs, in names and in structure, that a proposed layout is not the only reading of a file."""

from agreement.readers.findings import Findings
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options

from .cases import ask_about_cases as ask_about_cases
from .files import ask_about_files as ask_about_files
from .grids import grid_answers as grid_answers
from .items import ask_about_items as ask_about_items
from .labels import ask_about_labels as ask_about_labels
from .panel import ask_about_panel as ask_about_panel
from .panel import ask_about_rater_columns
from .rows import ask_about_rows
from .scores import ask_about_criterion_columns
from .scores import ask_about_scores as ask_about_scores
from .unnamed_votes import ask_about_unnamed_votes as ask_about_unnamed_votes


def ask_about_table(rows: LongRows, options: Options, findings: Findings) -> None:
    """Ask what one table's own layout leaves open."""
    ask_about_rows(rows, options, findings)
    if "raters" in rows.layouts[0].guessed:
        ask_about_rater_columns(rows, options, findings)
    if "criteria" in rows.layouts[0].guessed and not rows.tables[0].paths:
        ask_about_criterion_columns(rows, findings)
