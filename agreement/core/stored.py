"""The formats that users keep on disk, and the version of each that this release writes."""

import os
from collections.abc import Callable, Sequence
from enum import Enum
from typing import TypeVar

from agreement.core.errors import RatingsError

Content = TypeVar("Content")


class Stored(Enum):
    """To change a format, raise its version here, give its reader a migration, and keep a sample of the old one."""

    MATRIX = "rater matrix", 3
    FIT = "rater fit", 2
    JUDGE_RUN = "judge run", 2
    JUDGE_DEFINITION = "judge definition", 1
    PROBE_EDITS = "file of edits", 1
    SPLIT = "tuning split", 1
    SCORE_MAP = "score map", 1
    STUDY = "study file", 1
    RESULTS = "results", 1
    WORKSHEET = "adjudication worksheet", 1
    SAMPLE_KEY = "sample key", 2
    GRADING = "grading workbook", 1

    def __init__(self, holds: str, version: int) -> None:
        self.holds, self.version = holds, version
        self.signature = f"judge-agreement {holds}"

    def up_to_date(
        self,
        content: Content,
        version: object,
        path: str | os.PathLike[str],
        migrations: Sequence[Callable[[Content], Content]] = (),
    ) -> Content:
        """Bring what a file of this version holds to the current one. `migrations[0]` leads from 1 to 2."""
        if version not in (known := range(1, self.version + 1)):
            raise RatingsError(
                f"{path} is a {self.holds} of version {version}, and this release reads up to version {self.version}",
                "Upgrade judge-agreement, or correct the version.",
            )
        for step in range(known.index(version), self.version - 1):  # type: ignore[arg-type]
            content = migrations[step](content)
        return content
