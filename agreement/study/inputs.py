"""Gathering a study's files into one rater matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agreement.matrix import RaterMatrix, group_runs
from agreement.readers import paths_of, read_ratings
from agreement.study.adjudication import with_worksheet

PROBE = "probe"


@dataclass(frozen=True)
class Inputs:
    """The ratings, and each file that they came from with its kind."""

    ratings: RaterMatrix
    paths: Mapping[Path, str]

    @property
    def probes(self) -> list[Path]:
        return [path for path, kind in self.paths.items() if kind == PROBE]

    def with_probes(self, paths: Sequence[Path]) -> "Inputs":
        return Inputs(self.ratings, {**self.paths, **dict.fromkeys(paths, PROBE)})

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
    paths |= {Path(path): PROBE for files in group_runs(judge_runs, probes=True) for path in files}
    return Inputs(ratings, paths).adjudicated(worksheet)
