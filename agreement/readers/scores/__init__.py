"""What score cells say, and their values on a scale."""

from .cells import NO_SCORE as NO_SCORE
from .cells import Form as Form
from .cells import as_flag as as_flag
from .cells import has_form as has_form
from .cells import score_texts as score_texts
from .cells import yes_or_no as yes_or_no
from .declared_scale import is_as_declared as is_as_declared
from .declared_scale import own_scales as own_scales
from .declared_scale import with_directions as with_directions
from .declared_scale import with_own_scales as with_own_scales
from .inferred_scale import numeric_scale as numeric_scale
from .inferred_scale import with_steps_inferred_again as with_steps_inferred_again
from .missing import with_failed_calls as with_failed_calls
from .missing import with_replaced_cells as with_replaced_cells
from .missing import without_absent_scores as without_absent_scores
from .missing import without_codes as without_codes
from .multi_label import a_criterion_for_each_label as a_criterion_for_each_label
from .rows import read_scores as read_scores
from .values import label_key as label_key
