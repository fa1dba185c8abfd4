"""Calibrating a judge: score maps, ensembles, and the judge before and after."""

from .before_after import CalibrationTable as CalibrationTable
from .before_after import calibration_table as calibration_table
from .ensembles import ensemble as ensemble
from .recalibration import recalibrate as recalibrate
from .score_map import ScoreMap as ScoreMap
