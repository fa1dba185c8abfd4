"""Running and tuning LLM judges."""

from .backends import lora_flags as lora_flags
from .definition import DefinitionLike as DefinitionLike
from .definition import JudgeDefinition as JudgeDefinition
from .definition import as_definition as as_definition
from .definition import changed as changed
from .options import RunOptions as RunOptions
from .options import check_at_least as check_at_least
from .options import input_paths as input_paths
from .prompts import Call as Call
from .prompts import build_calls as build_calls
from .run_summary import Price as Price
from .runner import pilot_calls as pilot_calls
from .runner import plan_calls as plan_calls
from .runner import preview as preview
from .runner import run_calls as run_calls
from .runner import run_judge as run_judge
from .runner import selected as selected
from .templates import render as render
from .templates import template_fields as template_fields
from .tuning import DEFINITION_FILE as DEFINITION_FILE
from .tuning import is_main_process as is_main_process
from .tuning import tune_judge as tune_judge
from .tuning import tuning_notes as tuning_notes
