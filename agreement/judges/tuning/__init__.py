"""Teaching a judge the panel's scores on a few cases."""

from agreement.judges.tuning.folder import DEFINITION_FILE, is_main_process, tuning_notes
from agreement.judges.tuning.tune import tune_judge

__all__ = ["DEFINITION_FILE", "is_main_process", "tune_judge", "tuning_notes"]
