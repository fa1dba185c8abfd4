"""The conditions of a verdict. Each registers itself in `table` when its module is imported."""

from . import bias as bias
from . import judge as judge
from . import panel as panel
from .evidence import seem_on_two_scales as seem_on_two_scales
from .evidence import selection_contrasts as selection_contrasts
from .table import Decision as Decision
