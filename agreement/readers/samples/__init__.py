"""A drawn sample's key, and the workbooks that graders fill in."""

from .filled import read_sample as read_sample
from .key import Drawn as Drawn
from .key import Key as Key
from .key import Rounds as Rounds
from .key import is_key as is_key
from .key import latest_key as latest_key
