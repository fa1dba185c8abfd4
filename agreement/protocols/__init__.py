"""The protocols of clinical benchmarks, on the rater matrix."""

from agreement.inference import Interval as Interval

from .differences import CHANGES as CHANGES
from .findings import ANY_CERTAINTY as ANY_CERTAINTY
from .findings import CERTAINTY as CERTAINTY
from .findings import finding_table as finding_table
from .meta import LEAST_WEIGHT as LEAST_WEIGHT
from .meta import MetaEvaluation as MetaEvaluation
from .meta import meta_evaluation as meta_evaluation
from .preference import SelfPreference as SelfPreference
from .preference import own_systems as own_systems
from .preference import self_preference as self_preference
from .rubrics import RubricScores as RubricScores
from .rubrics import rubric_scores as rubric_scores
from .system_result import SystemScores as SystemScores
from .systems import system_scores as system_scores
from .tables import key_of as key_of
from .task_table import PHYSICIANS as PHYSICIANS
from .task_table import BenchmarkTable as BenchmarkTable
from .task_table import benchmark_table as benchmark_table
from .totals import is_rubric as is_rubric
from .totals import total_scores as total_scores
from .votes import PreferenceScores as PreferenceScores
from .votes import preference_scores as preference_scores
