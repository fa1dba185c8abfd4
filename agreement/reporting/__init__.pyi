from .doors import Report as Report
from .doors import report as report
from .doors import response_texts as response_texts
from .doors import run_report as run_report
from .files import check_outputs as check_outputs
