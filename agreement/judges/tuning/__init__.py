"""Teaching a judge the panel's scores on a few cases."""

from .folder import DEFINITION_FILE as DEFINITION_FILE
from .folder import is_main_process as is_main_process
from .folder import tuning_notes as tuning_notes
from .tune import tune_judge as tune_judge
