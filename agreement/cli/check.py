"""``agreement check``: what was read as what, and what is wrong with it."""

import contextlib
from typing import Any

import typer

from agreement.cli import reading
from agreement.cli.terminal import say


@reading.with_reading_flags()
def check(files: reading.Files, **reading_flags: Any) -> None:
    """Show how ratings files are read, and everything that is wrong with them. Runs no analysis."""
    keywords = reading.reading_keywords(reading_flags)
    from agreement.cli.overview import overview
    from agreement.core import RatingsError, counted
    from agreement.matrix import parts_of
    from agreement.readers import read_ratings

    try:
        parts = parts_of(read_ratings(files, **keywords))
    except RatingsError as error:
        advice = []
        keywords["skip_bad_rows"] = True
        with contextlib.suppress(RatingsError):
            rest = parts_of(read_ratings(files, **keywords))
            _show(["Without the bad rows:", *overview(rest), ""])
            advice = ["To go on without these rows, add --skip-bad-rows."]
        faults = [f"- {fault}" for fault in error.faults]
        _show([f"{counted(len(faults), 'problem')}:", *faults, *advice], err=True)
        raise typer.Exit(2) from None
    skipped = [f"- {line}" for line in parts.source.get("skipped", [])]
    _show([*overview(parts), "", *(["Left out:", *skipped] if skipped else ["No faults found."])])


def _show(lines: list[str], *, err: bool = False) -> None:
    say("\n".join(line.replace("\n", " ") for line in lines), err=err)
