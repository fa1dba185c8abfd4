"""What score cells say, and their values on a scale."""

from .absent import with_failed_calls as with_failed_calls
from .absent import without_absent_scores as without_absent_scores
from .cells import NUMERIC as NUMERIC
from .cells import Form as Form
from .cells import score_texts as score_texts
from .cells import yes_or_no as yes_or_no
from .codes import recoded as recoded
from .codes import without_codes as without_codes
from .direction import is_as_declared as is_as_declared
from .direction import with_directions as with_directions
from .inferred_scale import numeric_scale as numeric_scale
from .inferred_scale import with_steps_inferred_again as with_steps_inferred_again
from .multi_label import a_criterion_for_each_label as a_criterion_for_each_label
from .own_scales import own_scales as own_scales
from .own_scales import read_scores_apart as read_scores_apart
from .own_scales import with_own_scales as with_own_scales
from .values import label_key as label_key
