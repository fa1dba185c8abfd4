"""How large a study must be, and which items its physicians grade."""

from .drawing import draw_sample as draw_sample
from .handout import Destination as Destination
from .handout import Material as Material
from .handout import hand_out as hand_out
from .population import definition_of as definition_of
from .population import population_of_runs as population_of_runs
from .population import require_scored_texts as require_scored_texts
from .rounds import first_round as first_round
from .rounds import next_round as next_round
from .study_size import StudySize as StudySize
from .study_size import plan_study as plan_study
