"""Showing how far an analysis has come."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from agreement.core import printable
from agreement.study import Progress


@contextmanager
def progress_display(talkative: bool) -> Iterator[Progress]:
    """Show a bar on a terminal. Elsewhere, if `talkative`, print a line for each step."""
    if sys.stderr is not None and sys.stderr.isatty():
        from rich import progress as rich
        from rich.console import Console

        columns = (
            rich.BarColumn(),
            rich.TimeElapsedColumn(),
            rich.TextColumn("{task.description}", markup=False),
        )
        with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("", total=1.001)  # a finished bar would stop its clock
            yield lambda label, share: bar.update(task, description=printable(label), completed=share)
        return
    said = set()

    def say(label: str, share: float) -> None:
        if talkative and label not in said:
            said.add(label)
            print(printable(label), file=sys.stderr, flush=True)

    yield say
