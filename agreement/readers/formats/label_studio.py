"""Label Studio's JSON export: annotators are the panel, and each model's predictions are a judge."""

from collections.abc import Mapping
from typing import Any

from agreement.core import Fault, RatingsError, counted
from agreement.readers.column import cell_text
from agreement.readers.findings import Findings
from agreement.readers.options import Options
from agreement.readers.sources import Records, object_in, objects_in, text_of
from agreement.readers.table import Format, Table

NAME = "Label Studio"
_RESERVED = ("id", "rater", "score", "criterion", "role", "reason")


def recognises(first: Mapping[str, Any]) -> bool:
    return isinstance(first.get("data"), dict) and isinstance(first.get("annotations"), list)


def ratings(records: Records, options: Options, findings: Findings) -> Table:
    """Give each choice, rating or number a row. A prediction's own `score` is only a confidence."""
    rows: list[tuple[int, dict[str, Any]]] = []
    cancelled, other_results = [], 0
    for index, task in enumerate(records.objects):
        data = object_in(task.get("data"))
        about = {
            "id": task.get("id"),
            **{f"data.{k}" if k.casefold() in _RESERVED else k: v for k, v in data.items()},
        }
        annotations = objects_in(task.get("annotations"))
        finished = [(_annotator(one), "human", one) for one in annotations if not one.get("was_cancelled")]
        predicted = [
            (text_of(one, "model_version") or "model", "judge", one)
            for one in objects_in(task.get("predictions"))
        ]
        for rater, role, entry in finished + predicted:
            for result in objects_in(entry.get("result")):
                value = object_in(result.get("value"))
                score = next((value[key] for key in ("choices", "rating", "number") if key in value), None)
                if isinstance(score, list) and len(score) > 1:
                    problem = f"{rater} made several choices: {cell_text(score)[:80]}"
                    findings.bad_row(Fault(problem, "Keep one.", records.place(index)))
                elif score in (None, []):
                    other_results += 1
                else:
                    row = {"rater": rater, "role": role, "criterion": text_of(result, "from_name")}
                    rows.append(
                        (index, about | row | {"score": score[0] if isinstance(score, list) else score})
                    )
        skipped = dict.fromkeys(_annotator(one) for one in annotations if one.get("was_cancelled"))
        cancelled += [
            (index, about, rater) for rater in skipped if all(rater != done for done, _, _ in finished)
        ]
    criteria = list(dict.fromkeys(row["criterion"] for _, row in rows))
    if not criteria:
        raise RatingsError(
            f"the {NAME} export {records.origin} holds no choices, ratings or numbers",
            "Check that its tasks were annotated.",
        )
    rows += [
        (index, about | {"rater": rater, "role": "human", "criterion": criterion, "reason": "skipped"})
        for index, about, rater in cancelled
        for criterion in criteria
    ]
    if len(criteria) == 1:
        rows = [
            (index, {key: value for key, value in row.items() if key != "criterion"}) for index, row in rows
        ]
    findings.note(
        "format", f"Read as a {NAME} export: {counted(len(records.objects), 'task')}. Predictions are judges."
    )
    if other_results:
        findings.note(
            "other-results",
            f"Left out {counted(other_results, 'result')} that are no choice, rating or number.",
        )
    columns = {"rater": "completed_by", "score": "result"} | (
        {"criterion": "from_name"} if len(criteria) > 1 else {}
    )
    return records.table(rows, Format(name=NAME, columns=columns))


def _annotator(annotation: Mapping[str, Any]) -> str:
    who = annotation.get("completed_by")
    return (
        text_of(who, "email") or text_of(who, "id")
        if isinstance(who, dict)
        else text_of(annotation, "completed_by")
    )
