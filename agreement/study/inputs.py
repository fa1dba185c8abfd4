"""Gathering a study's files into one rater matrix."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from agreement.calibration import ensemble
from agreement.core import Note, RatingsError, Stored, counted, listed, protect_input
from agreement.matrix import Parts, RaterMatrix, group_runs, id_text, labels, parts_of, read_shards
from agreement.probing import Probe, read_probe
from agreement.readers import paths_of, read_ratings, sheets_of
from agreement.study.plan import Plan

_PROBE = "probe"
# A later layout gets another name, so the sheet's name is the format's version.
SHEET = f"Adjudication v{Stored.WORKSHEET.version}"
_RATER = "adjudicated"


@dataclass(frozen=True)
class Inputs:
    """The ratings, and each file that they came from with its kind."""

    ratings: RaterMatrix
    paths: Mapping[Path, str]

    def with_files(self, probes: Iterable[Path], worksheet: Path | None) -> "Inputs":
        paths = {
            **self.paths,
            **dict.fromkeys(probes, _PROBE),
            **({worksheet: "worksheet"} if worksheet else {}),
        }
        return Inputs(with_worksheet(self.ratings, worksheet) if worksheet else self.ratings, paths)


def read_inputs(
    files: Sequence[Path],
    keywords: Mapping[str, Any],
    judge_runs: Sequence[Path] = (),
    worksheet: Path | None = None,
) -> Inputs:
    ratings = read_ratings(files, **keywords)
    paths = dict.fromkeys(paths_of(files), "ratings") | dict.fromkeys(judge_runs, "judge run")
    for shards in group_runs(judge_runs):
        ratings = ratings.with_judge(shards)
    probes = (Path(path) for files in group_runs(judge_runs, probes=True) for path in files)
    return Inputs(ratings, paths).with_files(probes, worksheet)


def with_ensemble(ratings: RaterMatrix, members: Sequence[str] | None) -> RaterMatrix:
    """Add the members' mean as one more judge, or their vote where a scale is binary or of labels."""
    if members is None:
        return ratings
    if len(distinct := list(dict.fromkeys(members))) < 2:
        raise RatingsError("an ensemble needs two judges or more", "Name each member, or leave ensemble out.")
    by_vote = any(
        scale.kind == "nominal" or scale.has_words or len(scale.levels) == 2
        for scale in parts_of(ratings).scales
    )
    return ensemble(ratings, distinct, name="ensemble", rule="vote" if by_vote else "mean")


def _read_worksheet(path: Path) -> pd.DataFrame:
    """Return every cell as text."""
    if not path.is_file():
        raise RatingsError(f"there is no file {path}", "Check the path.")
    protect_input(path)
    header, *rows = sheets_of(path).get(SHEET) or [[]]
    if header.count("item") != 1 or header.count("score") != 1:
        raise RatingsError(
            f"{path} is not an adjudication worksheet",
            f"Such a worksheet has a sheet named {SHEET!r}, with the columns item and score.",
        )
    return pd.DataFrame([list(map(id_text, row)) for row in rows], columns=header, dtype=object)


def with_worksheet(ratings: RaterMatrix, path: Path) -> RaterMatrix:
    """Add the worksheet's scores as one reference rater. A row with no score is left out, and counted."""
    parts, rows = parts_of(ratings), _read_worksheet(path)
    filled = rows[rows["score"] != ""].filter(["item", "criterion", "score"])
    if filled.empty:
        raise RatingsError(f"{path} has no score filled in", "Fill in its score column, and save it.")
    if unknown := sorted(set(filled["item"]) - set(ratings.items)):
        raise RatingsError(
            f"{path} has items that the ratings lack: {listed(unknown, 5)}",
            "Use the worksheet that was made from these ratings, and leave its ids as they are.",
        )
    name = _RATER if _RATER not in ratings.raters else f"{_RATER} ({path.stem})"
    grown = parts_of(ratings.with_judge(filled, name))
    came = f"{counted(len(filled), 'reference score')} came from the {counted(len(rows), 'row')}"
    note = Note("worksheet", f"{came} of {path.name}.")
    return RaterMatrix(replace(grown, roles=labels([*parts.roles, "reference"]), notes=(*grown.notes, note)))


def read_probes(inputs: Inputs, parts: Parts, plan: Plan) -> dict[str, Probe]:
    paths = [path for path, kind in inputs.paths.items() if kind == _PROBE]
    probes: dict[str, Probe] = {}
    for files in [*group_runs(paths, probes=True), *group_runs(paths)]:
        probe = read_probe(files, plan.options())
        recorded, header = parts.provenance.get(probe.judge, {}), read_shards(files)[1]
        run_hashes = {recorded[key] for key in ("prompt_hash", "judge_hash") if key in recorded}
        if run_hashes and not run_hashes & header.hashes:
            raise RatingsError(
                f"the probe of {probe.judge!r} used another model, prompt or setting than its run",
                "Probe it with the definition that scored the ratings, or give the probed judge its own --name.",
            )
        probes[probe.judge] = probe
    return {name: probes[name] for name in plan.in_order(probes) if name not in (plan.leave_out or ())}
