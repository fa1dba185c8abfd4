"""Label Studio's exports: annotators are the panel, and each model's predictions are a judge."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

from agreement.core import Fault, Guess, RatingsError, counted, listed
from agreement.readers.column import cell_text, trimmed, varies
from agreement.readers.findings import Findings, ask
from agreement.readers.headers import all_matching, chosen_columns, flag
from agreement.readers.option_names import for_programs
from agreement.readers.options import OPTIONAL, Options
from agreement.readers.sources import Records, object_in, objects_in, text_of
from agreement.readers.table import Format, Table

NAME = "Label Studio"
_RESERVED = ("id", "rater", "score", "criterion", "role", "reason")
_KINDS = ("choices", "rating", "number", "taxonomy", "selected")
GROUND_TRUTH = "ground truth"
_BOOKKEEPING = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "history")


def recognises(first: Mapping[str, Any]) -> bool:
    return _is_nested(first) or {"id", "annotator", "annotation_id", "lead_time"} <= set(first)


def _is_nested(record: Mapping[str, Any]) -> bool:
    """JSON has a record for each task. CSV and JSON-MIN have a row for each annotation."""
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def ratings(records: Records, options: Options, findings: Findings) -> Table:
    """Give each choice, rating or number a row. A prediction's own `score` is only a confidence."""
    if not any(map(_is_nested, records.objects[:50])):
        return _flat_ratings(records, options, findings)
    rows: list[tuple[int, dict[str, Any]]] = []
    cancelled, left_out = [], Counter[str]()
    wanted = [*options.jobs.get("score", ()), *options.spreads.get("criterion", ())]
    controls = list({_control(entry) for task in records.objects for *_, entry in _results(task)})
    named = all_matching(wanted, controls)
    for index, task in enumerate(records.objects):
        data = object_in(task.get("data"))
        about = {
            "id": task.get("id"),
            **{f"data.{k}" if k.casefold() in _RESERVED else k: v for k, v in data.items()},
        }
        for rater, role, result in _results(task):
            control, choices = _control(result), _choices(object_in(result.get("value")))
            if named and control not in named:
                continue
            if not choices:
                left_out["results"] += 1
            elif score := _score(choices, rater, records.place(index), options, findings):
                rows.append(
                    (index, about | {"rater": rater, "role": role, "criterion": control, "score": score})
                )
        annotations = objects_in(task.get("annotations"))
        finished = {
            _annotator(annotation) for annotation in annotations if not annotation.get("was_cancelled")
        }
        skipped = dict.fromkeys(
            _annotator(annotation) for annotation in annotations if annotation.get("was_cancelled")
        )
        cancelled += [(index, about, rater) for rater in skipped if rater not in finished]
        left_out["predictions"] += len(_absent_predictions(task))
    criteria = list(dict.fromkeys(row["criterion"] for _, row in rows))
    if not criteria:
        problem = f"the {NAME} export {records.origin} holds no choices, ratings or numbers"
        nothing = [] if findings.row_faults else [Fault(problem, "Check that its tasks were annotated.")]
        raise findings.error(*nothing, fatal=True)
    rows += [
        (index, about | {"rater": rater, "role": "human", "criterion": criterion, "reason": "skipped"})
        for index, about, rater in cancelled
        for criterion in criteria
    ]
    _note_export(records, left_out, findings)
    columns = {"rater": "completed_by", "score": "result"}
    if named and "criterion" in options.spreads:
        rows = [
            (index, _without(row, "criterion", "score") | {row["criterion"]: row.get("score")})
            for index, row in rows
        ]
    elif len(criteria) == 1:
        rows = [(index, _without(row, "criterion")) for index, row in rows]
        columns |= {"score": wanted[0]} if named else {}
    else:
        columns |= {"criterion": "from_name"}
    return records.table(rows, Format(name=NAME, columns=columns))


def _without(row: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in row.items() if key not in keys}


def _results(task: Mapping[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Yield each result with its rater and that rater's role."""
    annotations = objects_in(task.get("annotations"))
    entries = [
        (GROUND_TRUTH, "reference", annotation)
        if annotation.get("ground_truth")
        else (_annotator(annotation), "human", annotation)
        for annotation in annotations
        if not annotation.get("was_cancelled")
    ]
    entries += [
        (text_of(prediction, "model_version") or "model", "judge", prediction)
        for prediction in _predictions(task)
    ]
    for rater, role, entry in entries:
        yield from ((rater, role, result) for result in objects_in(entry.get("result")))


def _predictions(task: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The standard export lists only ids. An annotation that began from a prediction carries it whole."""
    if listed_whole := objects_in(task.get("predictions")):
        return listed_whole
    carried = [object_in(annotation.get("prediction")) for annotation in objects_in(task.get("annotations"))]
    return list({text_of(prediction, "id"): prediction for prediction in carried if prediction}.values())


def _absent_predictions(task: Mapping[str, Any]) -> set[str]:
    entries = task.get("predictions")
    ids = (
        {cell_text(entry) for entry in entries if not isinstance(entry, dict)}
        if isinstance(entries, list)
        else set()
    )
    return ids - {text_of(prediction, "id") for prediction in _predictions(task)}


def _control(result: Mapping[str, Any]) -> str:
    return trimmed(text_of(result, "from_name"))


def _choices(value: Mapping[str, Any]) -> list[str]:
    """Return what a result says. A taxonomy's choice is a path of labels."""
    found: Any = next((value[key] for key in _KINDS if value.get(key) is not None), [])
    return [
        " > ".join(map(cell_text, entry)) if isinstance(entry, list) else cell_text(entry)
        for entry in (found if isinstance(found, list) else [found])
    ]


def _annotator(annotation: Mapping[str, Any]) -> str:
    who = annotation.get("completed_by")
    return (
        text_of(who, "email") or text_of(who, "id")
        if isinstance(who, dict)
        else text_of(annotation, "completed_by")
    )


def _note_export(records: Records, left_out: Counter[str], findings: Findings) -> None:
    findings.note(
        "format", f"Read as a {NAME} export: {counted(len(records.objects), 'task')}. Predictions are judges."
    )
    if count := left_out["results"]:
        findings.note(
            "other-results", f"Left out {counted(count, 'result')} that are no choice, rating or number."
        )
    if count := left_out["predictions"]:
        findings.warn(
            "absent-predictions",
            f"{records.origin} holds only the ids of {counted(count, 'prediction')}, so their scores are absent. "
            "Add the judge's scores as another file.",
        )
    annotations = [
        annotation for task in records.objects for annotation in objects_in(task.get("annotations"))
    ]
    if count := sum(
        bool(annotation.get("ground_truth")) and not annotation.get("was_cancelled")
        for annotation in annotations
    ):
        findings.note(
            "ground-truth",
            f"{counted(count, 'annotation')} marked as ground truth went to the reference {GROUND_TRUTH!r}.",
        )
    if count := sum(bool(object_in(annotation.get("prediction"))) for annotation in annotations):
        findings.warn(
            "saw-prediction",
            f"{counted(count, 'annotation')} began from a model's prediction, which raises agreement with it.",
        )


def _flat_ratings(records: Records, options: Options, findings: Findings) -> Table:
    """Read CSV or JSON-MIN, where each control's column stands among the task's data."""
    keys = records.keys()
    named = all_matching(options.used_columns, keys)
    wanted = all_matching([*options.jobs.get("score", ()), *options.score_columns], keys)
    rows, with_results = [], set()
    for index, record in enumerate(records.objects):
        row = _without(record, *(key for key in _BOOKKEEPING[1:] if key not in named))
        for key in wanted.intersection(row) if wanted else list(row):
            if choices := [choice for result in objects_in(row[key]) for choice in _choices(result)]:
                with_results.add(key)
                row[key] = _score(choices, text_of(row, "annotator"), records.place(index), options, findings)
        rows.append((index, row))
    table = records.table(rows, Format(name=NAME))
    findings.note("format", f"Read as a {NAME} export: {counted(len(rows), 'annotation')}.")
    controls = [
        name
        for name in table.columns
        if name not in (*named, "annotator") and (name in with_results or _holds_choices(table, name))
    ]
    if options.names_scores or not controls:
        return table
    keyword, claim = (
        ("criteria", "the criteria are the columns") if controls[1:] else ("score", "the score is the column")
    )
    value = controls if controls[1:] else controls[0]
    findings.guess(
        Guess(f"{claim} {listed(controls)}", "annotators' answers, unlike the task's data", keyword, value)
    )
    return replace(table, format=Format(name=NAME, keywords={keyword: value}))


def _holds_choices(table: Table, name: str) -> bool:
    """A single choice is written as plain text. Unlike the task's data it varies, and unlike a comment it recurs."""
    column = table.columns[name]
    return varies(column, table.columns["id"].codes) and column.size <= column.filled.sum() / 2


def _score(choices: list[str], rater: str, place: str, options: Options, findings: Findings) -> str:
    if len(choices) == 1 or options.multi_label:
        return (options.multi_label or "").join(choices)
    fix = f"Set {flag('multi_label')} to ';' to make each label a criterion, or keep one."
    findings.bad_row(Fault(f"{rater} made several choices: {cell_text(choices)[:80]}", fix, place))
    return ""


def require_distinct_projects(tables: list[Table], options: Options) -> None:
    """Each installation numbers its users and its tasks from 1, so the numbers of two files need not meet."""
    exports = [table for table in tables if table.format.name == NAME]
    for earlier, other in combinations(exports, 2):
        chosen = [chosen_columns(table, options, optional=OPTIONAL) for table in (earlier, other)]
        if "item" not in options.jobs and chosen[0].get("item") == ["id"] and _tasks_differ(earlier, other):
            raise RatingsError(
                f"the same task ids stand for different data in {earlier.origin} and {other.origin}",
                f"With {flag('item')}, name the field of the data that tells the items apart.",
            )
        if options.duplicates != "error" or not all("item" in own and "rater" in own for own in chosen):
            continue
        first, second = (
            set(zip(*(table.columns[own[key][0]].cells() for key in ("rater", "item")), strict=True))
            for table, own in zip((earlier, other), chosen, strict=True)
        )
        if users := sorted({user for user, _ in first & second if user.isdigit()}):
            how = for_programs("give rater='' (--rater '') to ")
            ask(
                "same-users",
                f"user {listed(users)} scored the same items in {earlier.origin} and in {other.origin}",
                f"If each file is another person's, {how}name the raters after the files. "
                "If both come from one project, read only the later one.",
                {"Each file is another person's": {"rater": ""}},
            )


def _tasks_differ(one: Table, other: Table) -> bool:
    def data(table: Table, name: str) -> dict[str, str]:
        return dict(zip(table.columns["id"].cells(), table.columns[name].cells(), strict=True))

    for name in set(one.columns) & set(other.columns) - {*_RESERVED, *_BOOKKEEPING}:
        first, second = data(one, name), data(other, name)
        is_data = len(set(first.values())) > len(first) / 2  # answers recur
        if is_data and any(first[task] != second[task] for task in first.keys() & second.keys()):
            return True
    return False
