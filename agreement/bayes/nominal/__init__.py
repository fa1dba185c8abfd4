"""The Dawid-Skene model, for three or more unordered labels."""

from .problem import NominalProblem as NominalProblem
