"""Inspect AI's logs: each scorer is a judge, and each epoch of a sample is a response of its own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agreement.core import RatingsError, counted, listed
from agreement.readers.column import cell_text, joined
from agreement.readers.findings import Findings
from agreement.readers.headers import all_matching
from agreement.readers.options import Options
from agreement.readers.sources import Records, object_in, objects_in, text_of
from agreement.readers.table import Format, Table

NAME = "Inspect log"
# Correct, partial, incorrect and no answer, as Inspect's own metrics count them.
_LETTERS = {"C": 1, "P": 0.5, "I": 0, "N": 0}
# Older model graders log this as I, incorrect.
_NO_GRADE = "Grade not found in model output"
_RESERVED = ("item", "rater", "score", "case", "criterion", "role", "reason", "system", "task", "attempt")


def recognises(first: Mapping[str, Any]) -> bool:
    return isinstance(first.get("eval"), dict) and {"model", "task"} <= set(first["eval"])


def ratings(records: Records, options: Options, findings: Findings) -> Table:
    """Give each score a row. The keys of a score that is a mapping, or the places in a list, are criteria."""
    log = next(record for record in records.objects if recognises(record))
    samples = objects_in(log.get("samples"))
    scores = [_scores(sample) for sample in samples]
    asked = list(dict.fromkeys(key for own in scores for key in own))
    if not asked:
        raise RatingsError(
            f"the Inspect log {records.origin} holds no scores", "Score it, with its samples logged."
        )
    scorers = list(dict.fromkeys(scorer for scorer, _ in asked))
    others = [name for role in ("panel", "reference") for name in options.roles.get(role, ())]
    people = all_matching(others, scorers)
    has_criteria = any(criterion for _, criterion in asked)
    has_epochs = any(text_of(sample, "epoch") not in ("", "1") for sample in samples)

    rows: list[tuple[int, Mapping[str, Any]]] = []
    for index, (sample, own) in enumerate(zip(samples, scores, strict=True)):
        case, epoch = text_of(sample, "id"), text_of(sample, "epoch")
        metadata = object_in(sample.get("metadata"))
        about = {"item": f"{case}:{epoch}" if has_epochs else case, "case": case}
        about |= {"system": text_of(log["eval"], "model"), "task": text_of(log["eval"], "task")}
        about |= {"attempt": epoch} if has_epochs else {}
        about |= {
            f"metadata.{key}" if key.casefold() in _RESERVED else key: value
            for key, value in metadata.items()
            if not isinstance(value, dict | list)
        }
        for scorer, criterion in asked:
            reason = _why_no_grade(sample, scorer)
            text = "" if reason else cell_text(own.get((scorer, criterion)))
            otherwise = (
                "sample failed" if sample.get("error") else "unreadable grade" if own else "not scored"
            )
            row = {
                "rater": scorer,
                "role": None if scorer in people else "judge",
                "score": text,
                "reason": reason or otherwise,
            }
            rows.append((index, about | row | ({"criterion": criterion or "score"} if has_criteria else {})))

    findings.note(
        "format",
        f"Read as an {NAME}: {counted(len(samples), 'sample')} in {records.origin}; each scorer is a judge.",
    )
    if edited := sum(
        _was_edited(entry) for sample in samples for entry in object_in(sample.get("scores")).values()
    ):
        findings.note(
            "edited-scores",
            f"{counted(edited, 'score')} had been edited by hand. The scorer's own values were read.",
        )
    if (status := text_of(log, "status")) not in ("", "success"):
        findings.warn(
            "unfinished-log", f"The evaluation in {records.origin} did not finish: its status is {status}."
        )
    columns = {"item": "sample id", "rater": "scorer", "score": "value"}
    if numbers := _numbers({row["score"] for _, row in rows}, options):
        shown = listed(
            f"{letter} as {options.recode.get(letter, number)}" for letter, number in numbers.items()
        )
        findings.note("recoded-scores", f"Inspect's letters became numbers: {shown}.")
    known = Format(name=NAME, columns=columns, keywords={"recode": numbers})
    places = [f"{text_of(sample, 'id')} (epoch {text_of(sample, 'epoch')})" for sample in samples]
    return replace(records, rows=places, row_word="sample").table(rows, known)


def _numbers(values: set[str], options: Options) -> dict[str, float]:
    """A grade_pattern may give any letters, and among A to E, C is not "correct"."""
    letters = {text for text in values if len(text) == 1 and text.isalpha()}
    if letters - set(_LETTERS) or any(scale.has_words for scale in options.scales):
        return {}
    return {letter: number for letter, number in _LETTERS.items() if letter in letters - set(options.missing)}


def _scores(sample: Mapping[str, Any]) -> dict[tuple[str, str], Any]:
    """Return the values by scorer and criterion."""
    found: dict[tuple[str, str], Any] = {}
    for scorer, score in object_in(sample.get("scores")).items():
        value = _as_scored(score).get("value")
        parts = dict(enumerate(value, 1)) if isinstance(value, list) else value
        found |= {
            (scorer, str(key)): part
            for key, part in (parts if isinstance(parts, dict) else {"": value}).items()
        }
    return found


def _as_scored(score: Any) -> dict[str, Any]:
    """An edit overwrites a score, and keeps the scorer's own first in its history."""
    score = score if isinstance(score, dict) else {}
    return next(iter(objects_in(score.get("history"))), score)


def _was_edited(score: Any) -> bool:
    return len(objects_in(object_in(score).get("history"))) > 1


def _why_no_grade(sample: Mapping[str, Any], scorer: str) -> str:
    """Name what makes a logged value no grade of the scorer's."""
    score = _as_scored(object_in(sample.get("scores")).get(scorer))
    if sample.get("invalidation"):
        return "invalidated"
    if score.get("provenance"):
        return "entered by hand"
    return "unreadable grade" if text_of(score, "explanation").startswith(_NO_GRADE) else ""


def tell_logs_apart(tables: list[Table]) -> list[Table]:
    """Sample ids recur in the logs of other tasks and models, so there those are part of the item's id."""
    logs = [table for table in tables if table.format.name == NAME]
    keys = [key for key in ("task", "system") if len({log.columns[key].cell(0) for log in logs}) > 1]

    def qualified(log: Table) -> Table:
        item = joined([log.columns[key] for key in (*keys, "item")])
        case = joined([log.columns[key] for key in (*keys, "case") if key != "system"])
        return replace(log, columns={**log.columns, "item": item, "case": case})

    return [qualified(table) if keys and table.format.name == NAME else table for table in tables]
