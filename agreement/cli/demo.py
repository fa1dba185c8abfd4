"""``agreement demo``: a report on a simulated study."""

from pathlib import Path

from agreement.cli import output
from agreement.cli.flags import Overwrite


def run_demo(
    out: output.Out = None,
    figures: output.Figures = None,
    no_model: output.NoModel = False,
    overwrite: Overwrite = False,
) -> None:
    """Write demo-report.html, on a simulated study with a good, a lenient and a noisy judge."""
    from agreement.study import DEMO_PLAN, Inputs, demo_ratings

    paths = out or [Path("demo-report.html")]
    output.write(Inputs(demo_ratings(), {}), DEMO_PLAN, not no_model, paths, figures, overwrite=overwrite)
