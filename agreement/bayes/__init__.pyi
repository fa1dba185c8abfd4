from .diagnostics import Diagnostics as Diagnostics
from .fitting import fit_rater_model as fit_rater_model
from .placement import Placement as Placement
from .result import RaterFit as RaterFit
from .result import fingerprints_of as fingerprints_of
from .result import load_fit as load_fit
from .study import prepare as prepare
