"""Gathering a study's files into one rater matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agreement.calibration import ensemble
from agreement.core import RatingsError
from agreement.matrix import RaterMatrix, group_runs, parts_of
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
