"""A judge as a diagnostic test."""

from .diagnostic import diagnostic_accuracy as diagnostic_accuracy
from .kernels import RULES as RULES
from .result import Accuracy as Accuracy
from .result import Threshold as Threshold
