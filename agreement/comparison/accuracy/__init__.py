"""A judge as a diagnostic test."""

from .diagnostic import diagnostic_accuracy as diagnostic_accuracy
from .result import Accuracy as Accuracy
