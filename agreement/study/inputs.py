"""Gathering a study's files into one rater matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agreement.matrix import RaterMatrix, group_runs
from agreement.readers import paths_of, read_ratings
from agreement.study.adjudication import with_worksheet
from agreement.study.provenance import input_file
from agreement.study.results import InputFile


@dataclass(frozen=True)
class Inputs:
    """The ratings, and each file that they came from with its kind."""

    ratings: RaterMatrix
    paths: Mapping[Path, str]

    @property
    def files(self) -> list[InputFile]:
        return [input_file(path, kind) for path, kind in self.paths.items()]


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
    if worksheet is not None:
        ratings = with_worksheet(ratings, worksheet)
        paths[worksheet] = "worksheet"
    return Inputs(ratings, paths)
