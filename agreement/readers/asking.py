"""Every open question about the files in one error, with a preview and a draft of the keywords."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agreement.core import Fault, RatingsError, counted, listed
from agreement.matrix import RaterMatrix, parts_of
from agreement.readers.answers import with_answer
from agreement.readers.findings import Findings, Question

_MOST_ROUNDS = 8
_LONGEST_DRAFT = 600


class OpenQuestions(RatingsError):
    """The files have more than one reading.

    Attributes
    ----------
    draft : dict
        The reading keywords, with the first answer to each question. It is there to be corrected.
    summary : str
        What the draft reads, or "" if that still fails.
    paths : tuple of Path
        The files, if files were read.
    """

    def __init__(
        self,
        faults: Iterable[Fault],
        draft: Mapping[str, Any] | None = None,
        summary: str = "",
        paths: Sequence[Path] = (),
    ) -> None:
        super().__init__(faults)
        self.draft, self.summary, self.paths = dict(draft or {}), summary, tuple(paths)

    def described(self, examples: int, draft: str | None = None) -> str:
        """Word the questions, and then the `draft`, which is by default written as Python keywords."""
        if draft is None:
            draft = ", ".join(f"{key}={value!r}" for key, value in self.draft.items())
            draft = (
                draft if len(draft) <= _LONGEST_DRAFT else f"{draft[:_LONGEST_DRAFT]}... (the error's .draft)"
            )
        gives = f" It reads {self.summary}." if self.summary else ""
        return f"{super().described(examples)}\nA draft to check and correct.{gives}\n{draft}"


def read_or_ask(
    read: Callable[[Mapping[str, Any], Findings], RaterMatrix],
    keywords: Mapping[str, Any],
    findings: Findings,
    paths: Sequence[Path] = (),
) -> RaterMatrix:
    """Read. After a question, assume its first answer and read again, to find the questions that follow."""
    try:
        return read(keywords, findings)
    except RatingsError as error:
        draft = _with_first_answers(keywords, error.faults)
        if draft is None:
            raise
        faults = dict.fromkeys(error.faults)
    summary = ""
    # A pipe cannot be read again.
    for _ in range(_MOST_ROUNDS if all(path.is_file() or path.is_dir() for path in paths) else 0):
        try:
            summary = summary_of(read(draft, Findings(findings.skip_bad_rows)))
            break
        except RatingsError as error:
            # Any other fault may come from a wrong assumption.
            new = [fault for fault in error.faults if _can_assume(fault) and fault not in faults]
        faults |= dict.fromkeys(new)
        if (further := _with_first_answers(draft, new)) is None:
            break
        draft = further
    raise OpenQuestions(map(Question.of, faults), draft, summary, paths)


def _can_assume(fault: Fault) -> bool:
    """Which of two scores to drop is never assumed."""
    return bool(fault.answers) and "duplicates" not in fault.answers[0].keywords


def _with_first_answers(keywords: Mapping[str, Any], faults: Sequence[Fault]) -> dict[str, Any] | None:
    """Return None if there is nothing to assume."""
    draft = None
    for answer in {
        repr(fault.answers[0]): fault.answers[0] for fault in faults if _can_assume(fault)
    }.values():
        draft = with_answer(keywords if draft is None else draft, answer.keywords)
    return draft


def summary_of(ratings: RaterMatrix) -> str:
    """Say how many raters, items, criteria and scores there are."""
    parts = parts_of(ratings)
    counts = np.bincount(parts.rating_rater[np.isfinite(parts.score)], minlength=len(parts.raters))
    raters = (
        f"{name[:40]} {count:,}" if role == "panel" else f"{name[:40]} {count:,} as {role}"
        for name, role, count in zip(parts.raters, parts.roles, counts, strict=True)
    )
    sizes = [counted(len(parts.raters), "rater"), counted(len(parts.items), "item")]
    if len(parts.criteria):
        names = listed((name[:40] for name in parts.criteria), 4)
        sizes.append(f"{counted(len(parts.criteria), 'criterion', 'criteria')} ({names})")
    if len(parts.runs):
        sizes.append(counted(len(parts.runs), "run"))
    return f"{' x '.join(sizes)}: {counted(int(counts.sum()), 'score')} ({listed(raters, 6)})"
