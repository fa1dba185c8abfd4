"""The graded-response model, for binary, ordinal and continuous scores."""

from .problem import GradedProblem as GradedProblem
from .ruler import MOST_FREE_LEVELS as MOST_FREE_LEVELS
