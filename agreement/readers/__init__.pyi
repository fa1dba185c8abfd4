from .guesses import declaring as declaring
from .keywords import Codes as Codes
from .keywords import Names as Names
from .keywords import ReadingOptions as ReadingOptions
from .ratings import rater_matrix as rater_matrix
from .ratings import read_ratings as read_ratings
from .responses import read_responses as read_responses
from .sources import paths_of as paths_of
