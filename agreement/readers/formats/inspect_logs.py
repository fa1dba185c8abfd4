"""Inspect AI's logs: each scorer is a judge, and each epoch of a sample is a response of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from agreement.core import RatingsError, counted, listed
from agreement.readers.column import cell_text, joined
from agreement.readers.findings import Findings
from agreement.readers.headers import all_matching
from agreement.readers.options import Options
from agreement.readers.sources import Record, Records, object_in, objects_in, text_of
from agreement.readers.table import Format, Table

NAME = "Inspect log"
# Correct, partial, incorrect and no answer, as Inspect's own metrics count them.
_LETTERS = {"C": 1, "P": 0.5, "I": 0, "N": 0}
_RESERVED = ("item", "rater", "score", "case", "criterion", "role", "reason", "system", "task", "attempt")
_Versions = dict[str, list[Record]]
_Values = dict[tuple[str, str], Any]
_COLUMNS = {"item": "sample id", "rater": "scorer", "score": "value"}


def recognises(first: Mapping[str, Any]) -> bool:
    return isinstance(first.get("eval"), dict) and {"model", "task"} <= set(first["eval"])


def ratings(records: Records, options: Options, findings: Findings) -> Table:
    """Give each score a row. The keys of a score that is a mapping, or the places in a list, are criteria."""
    log = next(filter(recognises, records.objects))
    samples = objects_in(log.get("samples"))
    versions = list(map(_versions, samples))
    values = list(map(_values, versions))
    if not (asked := list(dict.fromkeys(key for own in values for key in own))):
        raise RatingsError(
            f"the Inspect log {records.origin} holds no scores", "Score it, with its samples logged."
        )
    named = [*options.roles.get("panel", ()), *options.roles.get("reference", ())]
    people = all_matching(named, dict(asked))
    has_criteria = any(criterion for _, criterion in asked)
    has_epochs = any(text_of(sample, "epoch") not in ("", "1") for sample in samples)
    about = [_about(sample, log["eval"], has_epochs) for sample in samples]
    rows: list[list[Record]] = [
        [
            about[index]
            | {"rater": scorer, "role": None if scorer in people else "judge"}
            | _grade(sample, versions[index].get(scorer, [{}])[0], values[index], (scorer, criterion))
            | ({"criterion": criterion or "score"} if has_criteria else {})
            for scorer, criterion in asked
        ]
        for index, sample in enumerate(samples)
    ]
    _note_log(log, versions, records.origin, findings)
    numbers = _recoding({row["score"] for own in rows for row in own}, options, findings)
    places = [f"{text_of(sample, 'id')} (epoch {text_of(sample, 'epoch')})" for sample in samples]
    known = Format(name=NAME, columns=_COLUMNS, keywords={"recode": numbers})
    return replace(records, rows=places, row_word="sample").table(rows, known)


def _about(sample: Record, evaluation: Record, has_epochs: bool) -> Record:
    case, epoch = text_of(sample, "id"), text_of(sample, "epoch")
    return {
        "item": f"{case}:{epoch}" if has_epochs else case,
        "case": case,
        "system": text_of(evaluation, "model"),
        "task": text_of(evaluation, "task"),
        **({"attempt": epoch} if has_epochs else {}),
        **{
            f"metadata.{key}" if key.casefold() in _RESERVED else key: value
            for key, value in object_in(sample.get("metadata")).items()
            if not isinstance(value, dict | list)
        },
    }


def _versions(sample: Record) -> _Versions:
    """Return each scorer's score as it was first given, and then after each edit."""
    scores = {scorer: object_in(score) for scorer, score in object_in(sample.get("scores")).items()}
    return {scorer: objects_in(score.get("history")) or [score] for scorer, score in scores.items()}


def _values(versions: _Versions) -> _Values:
    """Return the values by scorer and criterion."""
    found: _Values = {}
    for scorer, (score, *_) in versions.items():
        value = score.get("value")
        parts = (
            enumerate(value, 1)
            if isinstance(value, list)
            else value.items()
            if isinstance(value, dict)
            else [("", value)]
        )
        found |= {(scorer, str(key)): part for key, part in parts}
    return found


def _grade(sample: Record, score: Record, values: _Values, key: tuple[str, str]) -> Record:
    """Return the score and, for where it is blank, the reason. Some logged values are no grade of the scorer's."""
    objections = {
        "invalidated": sample.get("invalidation"),
        "entered by hand": score.get("provenance"),
        # Older model graders log this as I, incorrect.
        "unreadable grade": text_of(score, "explanation").startswith("Grade not found in model output"),
    }
    if reason := next(filter(objections.get, objections), None):
        return {"score": "", "reason": reason}
    reason = "sample failed" if sample.get("error") else "unreadable grade" if values else "not scored"
    return {"score": cell_text(values.get(key)), "reason": reason}


def _note_log(log: Record, samples: list[_Versions], origin: str, findings: Findings) -> None:
    findings.note(
        "format", f"Read as an {NAME}: {counted(len(samples), 'sample')} in {origin}; each scorer is a judge."
    )
    if edited := sum(len(versions) > 1 for by_scorer in samples for versions in by_scorer.values()):
        findings.note(
            "edited-scores",
            f"{counted(edited, 'score')} had been edited by hand. The scorer's own values were read.",
        )
    if (status := text_of(log, "status")) not in ("", "success"):
        findings.warn("unfinished-log", f"The evaluation in {origin} did not finish: its status is {status}.")


def _recoding(values: set[str], options: Options, findings: Findings) -> dict[str, float]:
    """A grade_pattern may give any letters, and among A to E, C is not "correct"."""
    letters = {text for text in values if len(text) == 1 and text.isalpha()}
    numbers = {
        letter: number for letter, number in _LETTERS.items() if letter in letters - set(options.missing)
    }
    if not numbers or letters - set(_LETTERS) or any(scale.has_words for scale in options.scales):
        return {}
    shown = listed(f"{letter} as {options.recode.get(letter, number)}" for letter, number in numbers.items())
    findings.note("recoded-scores", f"Inspect's letters became numbers: {shown}.")
    return numbers


def tell_logs_apart(tables: Sequence[Table]) -> list[Table]:
    """Sample ids recur in the logs of other tasks and models, so there those are part of the item's id."""
    logs = [table for table in tables if table.format.name == NAME]
    keys = [key for key in ("task", "system") if len({log.columns[key].cell(0) for log in logs}) > 1]

    def qualified(log: Table) -> Table:
        item = joined([log.columns[key] for key in (*keys, "item")])
        case = joined([log.columns[key] for key in (*keys, "case") if key != "system"])
        return replace(log, columns={**log.columns, "item": item, "case": case})

    return [qualified(table) if table.format.name == NAME else table for table in tables]
