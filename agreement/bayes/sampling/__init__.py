"""Sampling any of the models. Importing this imports PyMC."""

from .density import Effects as Effects
from .density import Problem as Problem
from .density import density_of as density_of
from .density import normal as normal
from .density import pymc_model as pymc_model
from .density import random_effect_priors as random_effect_priors
from .importance import importance_sample as importance_sample
from .nuts import WORK_FOR_THREADS as WORK_FOR_THREADS
from .nuts import sample_until_sound as sample_until_sound
from .runs import CHAINS as CHAINS
from .runs import Advance as Advance
from .runs import Run as Run
from .runs import Summary as Summary
from .runs import evenly as evenly
