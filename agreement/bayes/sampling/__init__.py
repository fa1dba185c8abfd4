"""Compiling and sampling any of the models. Importing this imports PyMC."""

from .compiled import Kernel as Kernel
from .compiled import Likelihood as Likelihood
from .effects import random_effects as random_effects
from .nuts import CHAINS as CHAINS
from .nuts import Problem as Problem
from .nuts import Run as Run
from .nuts import Settings as Settings
from .nuts import sample_until_sound as sample_until_sound
