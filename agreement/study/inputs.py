"""Gathering a study's files into one rater matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agreement.matrix import RaterMatrix, group_runs
from agreement.readers import paths_of, read_ratings
from agreement.study.adjudication import with_worksheet


@dataclass(frozen=True)
class Inputs:
    """The ratings, and each file that they came from with its kind."""

    ratings: RaterMatrix
    paths: Mapping[Path, str]

    def adjudicated(self, worksheet: Path | None) -> "Inputs":
        if worksheet is None:
            return self
        return Inputs(with_worksheet(self.ratings, worksheet), {**self.paths, worksheet: "worksheet"})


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
    return Inputs(ratings, paths).adjudicated(worksheet)
