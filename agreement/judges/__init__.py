"""Running and tuning LLM judges."""

from agreement.judges.definition import JudgeDefinition, as_definition
from agreement.judges.prompts import Call, build_calls
from agreement.judges.run_writer import earlier_run
from agreement.judges.runner import pending_calls, plan_calls, run_judge
from agreement.judges.tuning import DEFINITION_FILE, is_main_process, tune_judge, tuning_notes

__all__ = [
    "DEFINITION_FILE",
    "Call",
    "JudgeDefinition",
    "as_definition",
    "build_calls",
    "earlier_run",
    "is_main_process",
    "pending_calls",
    "plan_calls",
    "run_judge",
    "tune_judge",
    "tuning_notes",
]
