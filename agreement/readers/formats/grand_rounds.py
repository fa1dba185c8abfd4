"""GRAND-ROUNDS (Buckley et al. 2026): physicians' scores of clinical reasoning, in six tasks."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from agreement.core import RatingsError, counted, listed
from agreement.matrix import Scale
from agreement.readers.column import cell_text
from agreement.readers.findings import Findings
from agreement.readers.formats.naming import digest, numbered
from agreement.readers.options import Options
from agreement.readers.scores import numeric_scale
from agreement.readers.sources import Records, nested, number_in, object_in, objects_in, text_of
from agreement.readers.table import Format, Table

NAME = "GRAND-ROUNDS"
ADJUDICATED = "adjudicated"
UNREADABLE = "unreadable grade"
# The one other task, management_reasoning, has a maximum for each question.
_TOP = {"bi_triage": 5, "cpc_bond": 5, "r_idea": 10, "diagnostic_reasoning": 19, "cpc_management": 2}
_ADJUDICATORS = ("RECONCILED", "FINAL", "ADJUDICATED")
_TELLS_APART = ("model", "study", "question_number", "aliquot", "run_number", "participant_id")
_ATTRIBUTES = ("study", "question_number", "aliquot", "run_number", "participant_id", "dataset", "id")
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
    given, made = {}, {}
    for index, record in enumerate(records.objects):
        task, own = text_of(record, "benchmark"), text_of(record, "id")
        if own:
            given[index] = own if own.startswith(task) else f"{task}:{own}"
        else:
            content = digest(*(text_of(record, key) for key in (*_TELLS_APART, "response")))
            made[index] = f"{_case(record)}:{content}"
    ids = given | dict(zip(made, numbered(made.values()), strict=True))
    return [ids[index] for index in range(len(ids))]


def _case(record: Mapping[str, Any]) -> str:
    case = text_of(record, "case_id")
    return f"{text_of(record, 'benchmark')}:{case}" if case else ""


def _maximum(record: Mapping[str, Any]) -> float | None:
    if (top := _TOP.get(text_of(record, "benchmark"))) is not None:
        return top
    stated = [entry.get("max_score") for entry in (record, object_in(record.get("rubric")))]
    return next((number for number in map(number_in, stated) if number and 0 < number < 1e6), None)


def ratings(records: Records, options: Options, findings: Findings) -> Table:
    """Give each grade a row. The task is both the criterion, which carries the scale, and an attribute."""
    rows: list[tuple[int, dict[str, Any]]] = []
    ungraded = nameless = 0
    for index, (record, item) in enumerate(zip(records.objects, _ids(records), strict=True)):
        task = text_of(record, "benchmark")
        entries = objects_in(record.get("grade"))
        grades = _grades(entries)
        ungraded += not any(grade["score"] is not None for grade in grades)
        nameless += sum(not _grader(entry) for entry in entries)
        about = {"item": item, "case": _case(record), "criterion": task, "max_score": _maximum(record)}
        about |= {"task": task, "system": record.get("model")}
        about |= {key: text_of(record, key) for key in _ATTRIBUTES if text_of(record, key)}
        rows += [(index, about | grade) for grade in grades]
    if not rows:
        raise RatingsError(
            f"no record of this {NAME} file has a readable grade", "Check the field grade.", records.origin
        )

    tasks = defaultdict(list)
    for _, row in rows:
        tasks[row["task"]].append(row)
    findings.note(
        "format",
        f"Read as {NAME}: {counted(len(records.objects), 'record')} in {counted(len(tasks), 'task')}, "
        f"{ungraded:,} of them with no readable grade. Tasks are never pooled.",
    )
    if ungraded:
        findings.note("ungraded-records", f"No grade could be read in {counted(ungraded, 'record')}.")
    if nameless:
        findings.warn("nameless-grades", f"Left out {counted(nameless, 'grade')} with no grader.")
    if count := sum(row["rater"] == ADJUDICATED for _, row in rows):
        findings.note(
            "reconciled-scores",
            f"{counted(count, 'reconciled score')} went to the reference rater {ADJUDICATED!r}.",
        )
    declared = options.scale is not None
    scales = {task: _scale(task, own, declared, findings) for task, own in tasks.items()}
    known = Format(
        name=NAME, columns=_COLUMNS, scale=scales, cluster="participant_id", allows_scores_over_maximum=True
    )
    return records.table(rows, known)


def _grader(entry: Mapping[str, Any]) -> str:
    name = text_of(entry, "grader")
    reconciled = name.upper() in _ADJUDICATORS or text_of(entry, "reconciled").lower() in ("true", "1")
    return ADJUDICATED if reconciled else name


def _grades(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A reconciled score may be written under both graders' names. It counts once."""
    scores = [(_grader(entry), number_in(entry.get("score"))) for entry in entries]
    grades = [
        {"rater": name, "role": "panel", "score": score, "reason": UNREADABLE}
        for name, score in scores
        if name not in ("", ADJUDICATED)
    ]
    if final := {score for name, score in scores if name == ADJUDICATED}:
        readable = final - {None}
        reason = "reconciled scores differ" if len(readable) > 1 else UNREADABLE
        score = readable.pop() if len(readable) == 1 else None
        grades.append({"rater": ADJUDICATED, "role": "reference", "score": score, "reason": reason})
    return grades


def _scale(task: str, rows: list[dict[str, Any]], declared: bool, findings: Findings) -> Scale:
    """Run from 0 to the task's top, in the steps used. A score off a fixed scale becomes missing."""
    scored = [row for row in rows if row["score"] is not None]
    if off := [row for row in scored if not declared and not 0 <= row["score"] <= _TOP.get(task, math.inf)]:
        shown = listed((f"{row['score']:g} by {row['rater']} for {row['item']}" for row in off), 5)
        findings.warn(
            "off-scale",
            f"Read as missing, {counted(len(off), 'score')} off the scale of {task}.",
            quoted=shown,
        )
        for row in off:
            row |= {"score": None, "reason": "off the scale"}
    maxima = [row["max_score"] for row in rows if row["max_score"] is not None]
    if lacking := {row["item"] for row in rows if row["max_score"] is None}:
        findings.warn(
            "no-maximum", f"In {task}, no max_score is stated for {counted(len(lacking), 'record')}."
        )
    numbers = np.array([0.0, *(row["score"] for row in scored if row["score"] is not None)])
    return numeric_scale(numbers, max(maxima, default=math.nan))


def responses(records: Records) -> list[dict[str, Any]]:
    """Give each record what a judge needs, and none of the physicians' grades."""
    result = []
    for index, (record, item) in enumerate(zip(records.objects, _ids(records), strict=True)):
        top = _maximum(record)
        vignette = _visible_vignette(record, records.place(index))
        hidden = ("grade", "case_vignette", "case_vignette_multi", "cannot_miss_score")
        result.append(
            {key: value for key, value in record.items() if key not in hidden}
            | {
                "item": item,
                "response": cell_text(record.get("response")),
                "case": _case(record),
                "task": text_of(record, "benchmark"),
                "system": text_of(record, "model"),
                "vignette": vignette,
                "question": text_of(record, "question_text"),
                "rubric": text_of(record, "rubric"),
                "max_score": top,
                "scale": None if top is None else str(numeric_scale(np.array([0.0, top]))),
            }
        )
    return result


def _visible_vignette(record: Mapping[str, Any], place: str) -> str:
    """Return the case as far as it had been told when the question was asked."""
    stages = objects_in(record.get("case_vignette_multi"))
    if not stages:
        return text_of(record, "case_vignette")
    question = _question_key(text_of(record, "question_number"))
    asked = [
        {_question_key(cell_text(asked_here)) for asked_here in questions}
        if isinstance(questions := nested(stage.get("questions")), list)
        else set()
        for stage in stages
    ]
    # "1b" is asked where "1b" is listed, or else where "1" is.
    for key in (question, re.sub(r"(?<=\d)\D+$", "", question)):
        if found := [index for index, keys in enumerate(asked) if key in keys]:
            return _told([text_of(stage, "vignette") for stage in stages[: found[0] + 1]])
    parts = [
        i for i, keys in enumerate(asked) if any(re.sub(r"(?<=\d)\D+$", "", key) == question for key in keys)
    ]
    if len(parts) == 1 or len(stages) == 1:
        return _told([text_of(stage, "vignette") for stage in stages[: max(parts, default=0) + 1]])
    raise RatingsError(
        f"question {text_of(record, 'question_number')!r} is in no one stage of case_vignette_multi",
        "Correct the question's number: a judge must not see more of the case than the responder did.",
        place,
    )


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
