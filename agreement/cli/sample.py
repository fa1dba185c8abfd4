"""``agreement sample``: from a judge's scores to a workbook for each physician."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agreement.cli import reading
from agreement.cli.flags import Overwrite, option, switch
from agreement.cli.terminal import say

if TYPE_CHECKING:
    from agreement.matrix import RaterMatrix
    from agreement.planning import Material
    from agreement.readers import Key

_SAMPLE, _WORKBOOKS = "The sample", "The workbooks"
# The reading flags that mean something for a run file.
_FOR_RUNS = ("scale", "higher", "cluster")


@reading.with_reading_flags()
def sample(
    files: Annotated[list[Path], typer.Argument(help="A judge's run files, or ratings files, or both.")],
    n: Annotated[int, typer.Option("--n", help="How many items to draw.", rich_help_panel=_SAMPLE, min=1)],
    graders: Annotated[list[str], option("Who will grade: Ann,Raj,Mei.", _SAMPLE, "NAMES")],
    by: Annotated[
        str | None,
        option("Stratify by this judge's score or this attribute, enriching rare strata.", _SAMPLE, "NAME"),
    ] = None,
    twice: Annotated[
        float | None, option("The share of items that get two graders. By default all.", _SAMPLE, "SHARE")
    ] = None,
    seed: Annotated[int, option("The same seed draws the same sample.", _SAMPLE, min=0)] = 0,
    out: Annotated[Path, option("Where to write.", _WORKBOOKS, "FOLDER")] = Path("sample"),
    responses: Annotated[
        Path | None, option("The responses, to show their text.", _WORKBOOKS, "FILE")
    ] = None,
    show: Annotated[
        list[str] | None, option("A further field for graders to read. Repeatable.", _WORKBOOKS, "FIELD")
    ] = None,
    codes: Annotated[
        bool | None,
        switch(
            "--codes/--real-ids",
            "By default ids are codes, unless graders need them and they tell nothing.",
            _WORKBOOKS,
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        option("A further column for the key, to analyse by. Repeatable.", _SAMPLE, "COLUMN"),
    ] = None,
    overwrite: Overwrite = False,
    **flags: Any,
) -> None:
    """Draw items for physicians, and write a blinded workbook for each, and the key with the weights."""
    from agreement.planning import Material, definition_of, hand_out, require_scored_texts
    from agreement.readers import is_run_file, paths_of, read_responses

    runs = list(filter(is_run_file, files))
    material = Material(
        responses=None if responses is None else {one["item"]: one for one in read_responses(responses)},
        show=show or (),
        definition=definition_of(runs[0]) if runs else {},
        codes=codes,
    )
    require_scored_texts(runs, material.responses or {})
    fields = [*filter(None, [by]), *(keep or ())]
    ratings = _population([path for path in files if path not in runs], runs, material, fields, flags)
    names = [name.strip() for text in graders for name in text.split(",") if name.strip()]
    inputs = [*paths_of(files), *(paths_of(responses) if responses else [])]
    key, paths, notes = hand_out(
        ratings,
        out,
        names,
        material,
        n=n,
        by=by,
        twice=twice,
        seed=seed,
        keep=keep or (),
        inputs=inputs,
        overwrite=overwrite,
    )
    loads = Counter(name for one in key.sample for name in one.graders)
    lines = [
        *(f"Guessed: {guess}." for guess in ratings.guesses),
        *(
            note
            for note in ratings.notes
            if note.is_warning or note.code in ("unfinished-run", "absent-shards")
        ),
        *notes,
        *_strata(key),
        f"Scale: {'; '.join(dict.fromkeys(map(str, key.population.scales)))}.",
        *(f"Wrote {path}: {loads[name]:,} to grade" for name, path in zip(names, paths[1:], strict=True)),
        f"Wrote {paths[0]}. Keep it from the graders.",
        f"Next, with the filled workbooks back in that folder: agreement report {shlex.quote(str(out))}",
    ]
    say("\n".join(lines))


def _population(
    files: list[Path], runs: list[Path], material: "Material", fields: list[str], flags: dict[str, Any]
) -> "RaterMatrix":
    from agreement.core import RatingsError, listed
    from agreement.planning import population_of_runs
    from agreement.study import read_inputs

    keywords = reading.reading_keywords(flags)
    if files:
        ratings = read_inputs(files, keywords, runs).ratings
        if not ratings.judges and "panel" not in keywords:
            raise RatingsError(
                f"none of {listed(ratings.raters)} is known to be a judge, and only judges' scores are read back",
                "Name the judges with --judge. If all are physicians, name them with --panel.",
            )
        return ratings
    if idle := reading.as_flags({name: value for name, value in keywords.items() if name not in _FOR_RUNS}):
        raise RatingsError(
            f"{listed(idle[:1])} is for ratings files, and there are only run files", "Leave it out."
        )
    if isinstance(keywords.get("scale"), dict):
        raise RatingsError("a run has one scale for all criteria", "Give --scale without a criterion's name.")
    return population_of_runs(runs, material.responses, fields, **keywords)


def _strata(key: "Key") -> list[str]:
    drawn = Counter(one.stratum for one in key.sample)
    width = max(map(len, ["stratum", *key.strata]))
    rows = (
        f"  {name:{width}}  {size:>8,}  {drawn[name]:>6,}  {size / drawn[name]:>7.2f}"
        for name, size in key.strata.items()
    )
    return [f"  {'stratum':{width}}  {'items':>8}  {'drawn':>6}  {'weight':>7}", *rows]
