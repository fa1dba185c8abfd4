"""Files and tables to a rater matrix."""

from .doors import rater_matrix as rater_matrix
from .doors import read_ratings as read_ratings
from .files import paths_of as paths_of
from .responses import read_responses as read_responses
