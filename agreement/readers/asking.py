"""Questions and their answers: every open question in one error, with a preview and a draft of the keywords."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from agreement.core import Answer, Fault, Guess, RatingsError, counted, listed
from agreement.matrix import RaterMatrix, as_list, parts_of
from agreement.readers.findings import Findings
from agreement.readers.keywords import LAYOUT_KEYWORDS
from agreement.readers.options import EXCLUSIVE

_MOST_ROUNDS = 12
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
        keywords = ", ".join(f"{key}={value!r}" for key, value in self.draft.items())
        draft = draft or (
            f"{keywords[:_LONGEST_DRAFT]}... (the error's .draft)" if keywords[_LONGEST_DRAFT:] else keywords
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
        faults = dict.fromkeys([*findings.faults, *error.faults])
        if not (assumed := _assumable(faults)):
            raise
    draft, summary = reduce(with_answer, assumed.values(), keywords), ""
    for _ in range(_MOST_ROUNDS if can_read_again(paths) else 0):
        try:
            summary = summary_of(read(draft, Findings(findings.skip_bad_rows)))
            break
        except RatingsError as error:
            # Any other fault may come from a wrong assumption.
            if not (assumed := _assumable(fault for fault in error.faults if fault not in faults)):
                break
        faults |= dict.fromkeys(assumed)
        draft = reduce(with_answer, assumed.values(), draft)
    raise OpenQuestions(faults, draft, summary, paths)


def can_read_again(paths: Sequence[Path]) -> bool:
    """A pipe can be read only once."""
    return all(path.is_file() or path.is_dir() for path in paths)


def _assumable(faults: Iterable[Fault]) -> dict[Fault, Mapping[str, Any]]:
    """Return each question's first answer. Which of two scores to drop is never assumed."""
    first = {fault: fault.answers[0].keywords for fault in faults if fault.answers}
    return {fault: answer for fault, answer in first.items() if "duplicates" not in answer}


def scoped(faults: Iterable[Fault], file: str, sheet: str = "") -> list[Fault]:
    """Make the answers change the layout of only this file or sheet."""

    def narrowed(answer: Answer) -> Answer:
        own = {key: value for key, value in answer.keywords.items() if key in LAYOUT_KEYWORDS}
        rest = {key: value for key, value in answer.keywords.items() if key not in own}
        scope = {"files": file, "sheet": sheet} if sheet else {"files": file}
        return Answer(answer.reply, rest | {"tables": [scope | own]}) if own and file else answer

    return [replace(fault, answers=tuple(map(narrowed, fault.answers))) for fault in faults]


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


def merged(keywords: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay `changes` over the keywords. Mappings merge, None removes a keyword, and so does one that it excludes."""
    excluded = {key for group in EXCLUSIVE if any(map(changes.get, group)) for key in group}
    result = {key: value for key, value in keywords.items() if key not in excluded or key in changes}
    for key, value in changes.items():
        before = result.get(key)
        result[key] = (
            {**before, **value} if isinstance(before, Mapping) and isinstance(value, Mapping) else value
        )
    return {key: value for key, value in result.items() if value is not None}


def with_answer(keywords: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the reading keywords with an answer's added. Lists of codes, ignored columns and judges grow."""
    changes = dict(changes)
    for key in ("missing", "totals", "ignore", "judges", "reference"):
        if changes.get(key) and keywords.get(key):
            changes[key] = list(dict.fromkeys([*as_list(keywords[key]), *as_list(changes[key])]))
    if changes.get("tables"):
        entries = {_covered(entry): entry for entry in keywords.get("tables") or ()}
        for entry in changes["tables"]:
            entries[_covered(entry)] = with_answer(entries.get(_covered(entry), {}), entry)
        changes["tables"] = list(entries.values())
    return merged(keywords, changes)


def _covered(entry: Mapping[str, Any]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(map(str, as_list(entry.get(key, ())))) for key in ("files", "sheet"))


def declaring(guesses: Iterable[Guess], given: Mapping[str, Any]) -> dict[str, Any]:
    """Add each guess's keyword to those that were given."""
    keywords = reduce(with_answer, ({guess.keyword: guess.value} for guess in guesses), dict(given))
    # Columns are renamed before they are looked for.
    for key in {"raters", "criteria"} & set(keywords):
        keywords[key] = [keywords.get("rename", {}).get(name, name) for name in as_list(keywords[key])]
    return keywords
