"""GRAND-ROUNDS (Buckley et al. 2026): physicians' scores of clinical reasoning, in six tasks."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from agreement.core import RatingsError, counted, listed
from agreement.matrix import Scale
from agreement.readers.column import cell_text
from agreement.readers.findings import Findings
from agreement.readers.formats.naming import digest, numbered
from agreement.readers.options import Options
from agreement.readers.scores import numeric_scale
from agreement.readers.sources import (
    Record,
    Records,
    list_in,
    number_in,
    object_in,
    objects_in,
    text_of,
    without,
)
from agreement.readers.table import Format, Table

NAME = "GRAND-ROUNDS"
ADJUDICATED = "adjudicated"
UNREADABLE = "unreadable grade"
# The one other task, management_reasoning, has a maximum for each question.
_TOP = {"bi_triage": 5, "cpc_bond": 5, "r_idea": 10, "diagnostic_reasoning": 19, "cpc_management": 2}
_ADJUDICATORS = ("RECONCILED", "FINAL", "ADJUDICATED")
_CONTENT = ("model", "study", "question_number", "aliquot", "run_number", "participant_id", "response")
_ATTRIBUTES = ("study", "question_number", "aliquot", "run_number", "participant_id", "dataset", "id")
_HIDDEN_FROM_JUDGES = ("grade", "case_vignette", "case_vignette_multi", "cannot_miss_score")
_PART = re.compile(r"(?<=\d)\D+$")
_COLUMNS = {"item": "id", "rater": "grader", "score": "grade", "case": "case_id", "criterion": "benchmark"}


def recognises(first: Mapping[str, Any]) -> bool:
    if not {"benchmark", "case_id", "grade"} <= set(first) or {"grader", "rater"} & set(first):
        return False
    return {"model", "response"} <= set(first) or bool(objects_in(first["grade"]))


def has_responses(first: Mapping[str, Any]) -> bool:
    return recognises(first) or (
        {"benchmark", "case_id", "model", "response"} <= set(first) and "item" not in first
    )


def _ids(records: Records) -> list[str]:
    """Name each record by its task and id, or else by its content, so that any subset gives the same ids."""
    by_content = numbered(
        ""
        if text_of(record, "id")
        else f"{_case(record)}:{digest(*(text_of(record, key) for key in _CONTENT))}"
        for record in records.objects
    )
    given = [(text_of(record, "benchmark"), text_of(record, "id")) for record in records.objects]
    return [
        (own if own.startswith(task) else f"{task}:{own}") if own else made
        for (task, own), made in zip(given, by_content, strict=True)
    ]


def _case(record: Mapping[str, Any]) -> str:
    case = text_of(record, "case_id")
    return f"{text_of(record, 'benchmark')}:{case}" if case else ""


def _maximum(record: Record) -> float | None:
    stated = (number_in(entry.get("max_score")) for entry in (record, object_in(record.get("rubric"))))
    return _TOP.get(text_of(record, "benchmark")) or next(
        (top for top in stated if top and 0 < top < 1e6), None
    )


def ratings(records: Records, options: Options, findings: Findings) -> Table:
    """Give each grade a row. The task is both the criterion, which carries the scale, and an attribute."""
    by_record = list(map(_grades, records.objects, _ids(records)))
    tasks = defaultdict(list)
    for row in chain(*by_record):
        tasks[row["task"]].append(row)
    ungraded = sum(all(row["score"] is None for row in rows) for rows in by_record)
    findings.note(
        "format",
        f"Read as {NAME}: {counted(len(records), 'record')} in {counted(len(tasks), 'task')}, "
        f"{ungraded:,} of them with no readable grade. Tasks are never pooled.",
    )
    if ungraded:
        findings.note("ungraded-records", f"No grade could be read in {counted(ungraded, 'record')}.")
    if count := sum(
        not _grader(entry) for record in records.objects for entry in objects_in(record.get("grade"))
    ):
        findings.warn("nameless-grades", f"Left out {counted(count, 'grade')} with no grader.")
    if count := sum(row["rater"] == ADJUDICATED for row in chain(*by_record)):
        findings.note(
            "reconciled-scores",
            f"{counted(count, 'reconciled score')} went to the reference rater {ADJUDICATED!r}.",
        )
    scales = {task: _scale(task, rows, options.scale is not None, findings) for task, rows in tasks.items()}
    return records.table(
        by_record,
        Format(
            name=NAME,
            columns=_COLUMNS,
            scale=scales,
            cluster="participant_id",
            allows_scores_over_maximum=True,
        ),
    )


def _grader(entry: Record) -> str:
    name = text_of(entry, "grader")
    reconciled = name.upper() in _ADJUDICATORS or text_of(entry, "reconciled").lower() in ("true", "1")
    return ADJUDICATED if reconciled else name


def _grades(record: Record, item: str) -> list[Record]:
    """Return a record's rows. A reconciled score may be written under both graders' names, and counts once."""
    task = text_of(record, "benchmark")
    about = {
        "item": item,
        "case": _case(record),
        "criterion": task,
        "max_score": _maximum(record),
        "task": task,
        "system": record.get("model"),
        **{key: text_of(record, key) for key in _ATTRIBUTES if text_of(record, key)},
    }
    scores = [(_grader(entry), number_in(entry.get("score"))) for entry in objects_in(record.get("grade"))]
    rows = [
        about | {"rater": name, "role": "panel", "score": score, "reason": UNREADABLE}
        for name, score in scores
        if name not in ("", ADJUDICATED)
    ]
    if final := {score for name, score in scores if name == ADJUDICATED}:
        readable = final - {None}
        reason = "reconciled scores differ" if len(readable) > 1 else UNREADABLE
        score = readable.pop() if len(readable) == 1 else None
        rows.append(about | {"rater": ADJUDICATED, "role": "reference", "score": score, "reason": reason})
    return rows


def _scale(task: str, rows: list[Record], is_declared: bool, findings: Findings) -> Scale:
    """Run from 0 to the task's top, in the steps used. A score off a fixed scale becomes missing."""
    if off := [
        row for row in rows if not is_declared and not 0 <= (row["score"] or 0) <= _TOP.get(task, math.inf)
    ]:
        findings.warn(
            "off-scale",
            f"Read as missing, {counted(len(off), 'score')} off the scale of {task}.",
            quoted=listed((f"{row['score']:g} by {row['rater']} for {row['item']}" for row in off), 5),
        )
    for row in off:
        row |= {"score": None, "reason": "off the scale"}
    if lacking := {row["item"] for row in rows if row["max_score"] is None}:
        findings.warn(
            "no-maximum", f"In {task}, no max_score is stated for {counted(len(lacking), 'record')}."
        )
    top = max(filter(None, (row["max_score"] for row in rows)), default=math.nan)
    return numeric_scale(np.array([0.0, *(row["score"] or 0 for row in rows)]), top)


def responses(records: Records) -> list[Record]:
    """Give each record what a judge needs, and none of the physicians' grades."""
    return [
        without(record, _HIDDEN_FROM_JUDGES)
        | {
            "item": item,
            "response": cell_text(record.get("response")),
            "case": _case(record),
            "task": text_of(record, "benchmark"),
            "system": text_of(record, "model"),
            "vignette": _visible_vignette(record, records.place(index)),
            "question": text_of(record, "question_text"),
            "rubric": text_of(record, "rubric"),
            "max_score": (top := _maximum(record)),
            "scale": None if top is None else str(numeric_scale(np.array([0.0, top]))),
        }
        for index, (record, item) in enumerate(zip(records.objects, _ids(records), strict=True))
    ]


def _visible_vignette(record: Record, place: str) -> str:
    """Return the case as far as it had been told when the question was asked."""
    if not (stages := objects_in(record.get("case_vignette_multi"))):
        return text_of(record, "case_vignette")
    question = _question_key(text_of(record, "question_number"))
    asked = [
        (count, _question_key(cell_text(entry)))
        for count, stage in enumerate(stages, 1)
        for entry in list_in(stage.get("questions"))
    ]
    # "1b" is asked where "1b" is first listed, or else "1". "1" may be asked in the one stage that lists its parts.
    first = [
        count for wanted in (question, _PART.sub("", question)) for count, key in asked if key == wanted
    ][:1]
    found = first or list({count for count, key in asked if _PART.sub("", key) == question})
    if len(found) != 1 and len(stages) > 1:
        raise RatingsError(
            f"question {text_of(record, 'question_number')!r} is in no one stage of case_vignette_multi",
            "Correct the question's number: a judge must not see more of the case than the responder did.",
            place,
        )
    return _told([text_of(stage, "vignette") for stage in stages[: max(found, default=1)]])


def _question_key(text: str) -> str:
    return re.sub(r"^(question|q)?[\s_]*", "", text.lower())


def _told(stages: list[str]) -> str:
    """Stages may add to the story or retell it. Either way, each part appears once."""
    squeezed = [" ".join(stage.split()) for stage in stages]
    return "\n\n".join(
        stage
        for index, stage in enumerate(stages)
        if stage and not any(squeezed[index] in later for later in squeezed[index + 1 :])
    )
