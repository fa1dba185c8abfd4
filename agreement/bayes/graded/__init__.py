"""The graded-response model, for binary, ordinal and continuous scores."""

from .conditional import ConditionalProblem as ConditionalProblem
from .item_ranges import ItemRanges as ItemRanges
from .item_ranges import item_ranges as item_ranges
from .problem import GradedProblem as GradedProblem
from .quality import PanelPosterior as PanelPosterior
