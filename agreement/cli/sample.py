"""``agreement sample``: from a judge's scores to a workbook for each physician."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agreement.cli import reading
from agreement.cli.flags import Overwrite, counts, option, switch
from agreement.cli.terminal import say

if TYPE_CHECKING:
    from agreement.matrix import RaterMatrix
    from agreement.planning import Material
    from agreement.readers import Key

_SAMPLE, _ROUNDS, _WORKBOOKS = "The sample", "Grading in rounds", "The workbooks"
# The reading flags that mean something for a run file.
_FOR_RUNS = ("scale", "higher", "cluster")


def sample(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(help="A judge's run files, or ratings files, or both.")],
    graders: Annotated[list[str], option("Who will grade: Ann,Raj,Mei.", _SAMPLE, "NAMES")],
    n: Annotated[
        int | None, typer.Option("--n", help="How many items to draw.", rich_help_panel=_SAMPLE, min=1)
    ] = None,
    looks: Annotated[
        str | None,
        option(
            "In place of --n: the total of graded items at each look, as in 50,100,150.", _ROUNDS, "N,N,..."
        ),
    ] = None,
    margin: Annotated[
        float | None, option("The margin of the verdict. By default 0.1.", _ROUNDS, "NUMBER")
    ] = None,
    next_: Annotated[
        bool,
        switch(
            "--next", "Read what came back, and draw the next round unless the study is finished.", _ROUNDS
        ),
    ] = False,
    last: Annotated[
        bool, switch("--last", "With --next: end the study with this round, of --n items if given.", _ROUNDS)
    ] = False,
    ignore_futility: Annotated[
        bool, switch("--ignore-futility", "With --next: go on although a pass is unlikely.", _ROUNDS)
    ] = False,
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
) -> None:
    """Draw items for physicians, and write a blinded workbook for each, and the key with the weights."""
    from agreement.planning import (
        Destination,
        Material,
        definition_of,
        first_round,
        hand_out,
        next_round,
        require_scored_texts,
    )
    from agreement.readers import is_run_file, paths_of, read_responses

    planned = None if looks is None else counts("--looks", looks)
    _require_one_design(n, bool(planned), next_, last, ignore_futility, twice, margin)
    runs = list(filter(is_run_file, files))
    material = Material(
        responses=None if responses is None else {row["item"]: row for row in read_responses(responses)},
        show=show or (),
        definition=definition_of(runs[0]) if runs else {},
        codes=codes,
    )
    require_scored_texts(runs, material.responses or {})
    fields = [*filter(None, [by]), *(keep or ())]
    ratings = _population([path for path in files if path not in runs], runs, material, fields, context.obj)
    names = [name.strip() for text in graders for name in text.split(",") if name.strip()]
    inputs = [*paths_of(files), *(paths_of(responses) if responses else [])]
    destination = Destination(out, names, inputs, overwrite)
    if next_:
        earlier, graded = _read_back(out, planned, margin, by, last)
        if _is_finished(graded, out, ignore_futility):
            return
        key, paths, notes = next_round(ratings, destination, material, earlier, graded, last=last, n=n)
    elif planned:
        key, paths, notes = first_round(
            ratings, destination, material, looks=planned, by=by, margin=margin, seed=seed, keep=keep or ()
        )
    else:
        key, paths, notes = hand_out(
            ratings, destination, material, n=n or 0, by=by, twice=twice, seed=seed, keep=keep or ()
        )
    before = {drawn.item for drawn in earlier.sample} if next_ else set()
    loads = Counter(name for drawn in key.sample if drawn.item not in before for name in drawn.graders)
    then = "repeat this command with --next" if key.rounds else f"agreement report {shlex.quote(str(out))}"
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
        *(
            f"Wrote {path}: {loads[name]:,} to grade"
            for name, path in zip(filter(loads.get, names), paths[1:], strict=True)
        ),
        f"Wrote {paths[0]}. Keep it from the graders.",
        f"Next, with the filled workbooks back in that folder: {then}",
    ]
    say("\n".join(lines))


def _require_one_design(
    n: int | None,
    has_looks: bool,
    next_: bool,
    last: bool,
    go_on: bool,
    twice: float | None,
    margin: float | None,
) -> None:
    from agreement.core import RatingsError

    in_rounds = has_looks or next_
    if n is None and not in_rounds:
        raise RatingsError("the sample has no size", "Give --n, or --looks to grade in rounds.")
    if (last or go_on) and not next_:
        flag = "--last" if last else "--ignore-futility"
        raise RatingsError(f"{flag} is for a study that is under way", "Give it with --next.")
    if in_rounds and n is not None and not last:
        raise RatingsError("--looks sets the size of each round", "Leave out --n.")
    if in_rounds and twice is not None:
        raise RatingsError("in rounds, every item gets three graders, or two of two", "Leave out --twice.")
    if margin is not None and not in_rounds:
        raise RatingsError(
            "--margin decides when rounds end, and there are none", "Give it to agreement report."
        )


def _read_back(
    folder: Path, looks: list[int] | None, margin: float | None, by: str | None, last: bool
) -> tuple["Key", "RaterMatrix"]:
    """Return the latest key, and the scores so far. Flags may repeat its plan, and may not change it."""
    from agreement.core import RatingsError
    from agreement.matrix import look_of, parts_of
    from agreement.readers import is_key, latest_key, paths_of, read_ratings

    keys = list(filter(is_key, paths_of(folder))) if folder.is_dir() else []
    if not keys or (rounds := (key := latest_key(keys)).rounds) is None:
        raise RatingsError(
            f"{folder} holds no sample that was planned in rounds",
            "Name its folder with --out. The first round is drawn with --looks, and without --next.",
        )
    flags = {"--looks": (looks, rounds.looks), "--margin": (margin, rounds.margin), "--by": (by, rounds.by)}
    for flag, (given, planned) in flags.items():
        if given not in (None, planned):
            raise RatingsError(
                f"{flag} is {given}, and the key has {planned or 'none'}",
                "Leave it out: a plan cannot change once grading has begun.",
            )
    graded = read_ratings(folder)
    if rounds.is_last and not last and (look := look_of(parts_of(graded))) and not look.is_final:
        raise RatingsError(
            f"the last round is not complete: {look.items[-1]:,} of {rounds.target:,} items have two graders' scores",
            "Wait for the rest. If they will not come, add --last to draw others in their place.",
        )
    return key, graded


def _is_finished(graded: "RaterMatrix", folder: Path, ignore_futility: bool) -> bool:
    """Say how the planned judge stands. With several criteria, the study goes on until each may stop."""
    from agreement.core import with_code
    from agreement.matrix import look_of, parts_of
    from agreement.study import Inputs, Plan, run_plan

    results, look = run_plan(Inputs(graded, {}), Plan()).results, look_of(parts_of(graded))
    judge = results.choices["primary"].value
    found = results.of_judge(judge)
    lines: list[str] = [note for note in graded.notes if note.is_warning]
    lines += [f"{name}: {result.cite()}" if name else result.cite() for name, result in found.items()]
    undecided = [result for result in found.values() if result.verdict not in ("non-inferior", "inferior")]
    going_on = [result for result in undecided if ignore_futility or not with_code(result.notes, "futility")]
    is_final = bool(look and look.is_final)
    if is_finished := is_final or (bool(found) and not going_on):
        why = (
            ", because a pass is unlikely. To go on anyway, add --ignore-futility"
            if undecided and not is_final
            else ""
        )
        lines.append(f"The study is finished{why}. Next: agreement report {shlex.quote(str(folder))}")
    say("\n".join(lines))
    return is_finished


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
    drawn = Counter(entry.stratum for entry in key.sample)
    width = max(map(len, ["stratum", *key.strata]))
    weights = {entry.stratum: entry.weight for entry in key.sample}
    rows = (
        f"  {name:{width}}  {size:>8,}  {drawn[name]:>6,}  {weights[name]:>7.2f}"
        for name, size in key.strata.items()
    )
    return [f"  {'stratum':{width}}  {'items':>8}  {'drawn':>6}  {'weight':>7}", *rows]
