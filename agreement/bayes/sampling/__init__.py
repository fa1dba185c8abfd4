"""Compiling and sampling any of the models. Importing this imports PyMC."""

from .compiled import Kernel as Kernel
from .compiled import Likelihood as Likelihood
from .compiled import bound_density as bound_density
from .coordinates import MANY_EFFECTS as MANY_EFFECTS
from .effects import random_effects as random_effects
from .effects import signed_spreads as signed_spreads
from .importance import importance_sample as importance_sample
from .nuts import FEW_SCORES as FEW_SCORES
from .nuts import WORK_FOR_THREADS as WORK_FOR_THREADS
from .nuts import Settings as Settings
from .nuts import sample_until_sound as sample_until_sound
from .problem import Problem as Problem
from .runs import CHAINS as CHAINS
from .runs import Advance as Advance
from .runs import Run as Run
