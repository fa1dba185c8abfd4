"""How large a study must be."""

from .study_size import StudySize as StudySize
from .study_size import plan_study as plan_study
