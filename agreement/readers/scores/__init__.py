"""What score cells say, and their values on a scale."""

from .cells import NUMERIC as NUMERIC
from .cells import Form as Form
from .cells import score_texts as score_texts
from .cells import yes_or_no as yes_or_no
from .inferred_scale import numeric_scale as numeric_scale
from .rows import read_scores as read_scores
