"""``agreement check``: what was read as what, and what is wrong with it."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from agreement.cli import reading
from agreement.cli.terminal import say

if TYPE_CHECKING:
    from agreement.matrix import RaterMatrix

_EXAMPLES = 30
_EXAMPLES_OF_A_PATTERN = 3
# To leave out more of the scores than this is no remedy.
_FEW = 0.1


def check(context: typer.Context, files: reading.Files) -> None:
    """Show how ratings files are read, and everything that is wrong with them. Runs no analysis."""
    keywords = reading.reading_keywords(context.obj)
    from agreement.cli.overview import overview
    from agreement.core import RatingsError, with_code
    from agreement.matrix import parts_of
    from agreement.readers import OpenQuestions, read_ratings

    if [path.suffix.lower() for path in files] == [".toml"]:
        from agreement.study import reading_of, refuse_beside_a_study

        refuse_beside_a_study(reading.as_flags(keywords)[:1])
        files, keywords = reading_of(files[0])
    try:
        ratings = read_ratings(files, **keywords)
    except RatingsError as error:
        advice, examples = [], _EXAMPLES
        n_faults = sum(fault.count for fault in error.faults)
        skipping: dict[str, Any] = {**keywords, "skip_bad_rows": True}
        with contextlib.suppress(RatingsError):
            rest = parts_of(read_ratings(files, **skipping))
            _show(["Without the bad rows:", *overview(rest), ""])
            if n_faults <= max(1, _FEW * len(rest.score)):
                advice = ["To go on without these rows, add --skip-bad-rows."]
            elif n_faults > _EXAMPLES:  # so many are no slips to correct one by one
                examples = _EXAMPLES_OF_A_PATTERN
        lines = reading.described(error, examples).split("\n")
        _show(lines if isinstance(error, OpenQuestions) else [*lines, *advice], err=True)
        raise typer.Exit(2) from None
    parts = parts_of(ratings)
    skipped = [f"- {line}" for line in parts.source.get("skipped", [])]
    faults = ["Left out:", *skipped] if skipped else ["No faults found."]
    if too_little := with_code(parts.notes, "one-item", "constant-score"):
        faults = [
            *(["Left out:", *skipped] if skipped else []),
            *(f"Probably misread. {note.text}" for note in too_little),
        ]
    _show([*overview(parts), "", *faults, "", *_explicit_command(files, keywords, ratings)])


def _explicit_command(files: list[Path], given: dict[str, Any], ratings: "RaterMatrix") -> list[str]:
    """Give the command that declares the guesses, after trying that it reads the same ratings."""
    from agreement.readers import confirmed

    keywords, left = confirmed(files, given, ratings)
    command = reading.declared(files, keywords, "report").split("\n")
    if left:
        return [
            f"No flag can declare that {'; '.join(guess.claim for guess in left)}. For the rest:",
            *command,
        ]
    return ["If that is right, this command leaves nothing to guess:", *command]


def _show(lines: list[str], *, err: bool = False) -> None:
    say("\n".join(line.replace("\n", " ") for line in lines), err=err)
