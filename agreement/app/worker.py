"""The process that turns a study file into reports. Each line that it prints is a change to the job's `State`."""

import json
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agreement.core import RatingsError, TimeLeft

STUDY_FILE = "study.toml"
REPORTS = ("report.html", "report.docx", "report.json")
WORKSHEET = "adjudication.xlsx"


def _work(study_file: Path, folder: Path, tell: Callable[..., None]) -> None:
    from agreement.reporting import Report
    from agreement.study import Results, read_study, run_plan

    time_left = TimeLeft()

    def progress(step: str, share: float) -> None:
        tell(step=step, share=share)

    def model_progress(step: str, share: float) -> None:
        left = time_left(share)
        tell(share=share, minutes_left=math.ceil(left.total_seconds() / 60) if left else 0)

    def write(results: Results, name: str) -> str:
        """Each report has its own folder, so the one on show is never touched."""
        progress("Writing the report", 1)
        (folder / name).mkdir()
        has_disputes = any(
            analysis.panel and analysis.panel.disputes for analysis in results.analyses.values()
        )
        names = [*REPORTS, WORKSHEET] if has_disputes else REPORTS
        Report(results).save(*(folder / name / file for file in names))
        return str(folder / name)

    study = read_study(study_file)
    classical = run_plan(study.inputs, study.plan, progress)
    results = classical.results
    tell(rater_codes=dict(results.key.raters))
    if study.wants_model:
        tell(folder=write(classical.awaiting_model, "first"), step="", share=0)
        results = classical.with_model(model_progress)
    tell(
        folder=write(results, "last"),
        has_model=any(analysis.model for analysis in results.analyses.values()),
        says_why_no_model=any(analysis.why_no_model for analysis in results.analyses.values()),
        phase="done",
    )


def _main() -> None:
    # Whatever a library prints goes to the terminal instead.
    with os.fdopen(os.dup(1), "w") as channel:
        os.dup2(2, 1)

        def tell(**news: Any) -> None:
            print(json.dumps(news), file=channel, flush=True)

        try:
            _work(Path(sys.argv[1]), Path(sys.argv[2]), tell)
        except RatingsError as error:
            tell(phase="failed", faults=[(fault.problem, fault.fix, fault.place) for fault in error.faults])


if __name__ == "__main__":
    _main()
