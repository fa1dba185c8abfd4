"""Label Studio's exports: annotators are the panel, and each model's predictions are a judge."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, product
from typing import Any, NamedTuple

from agreement.core import Fault, Guess, RatingsError, counted, listed
from agreement.readers.column import cell_text, trimmed, varies
from agreement.readers.findings import Findings, ask
from agreement.readers.headers import all_matching, chosen_columns, flag
from agreement.readers.option_names import for_programs
from agreement.readers.options import OPTIONAL, Options
from agreement.readers.sources import Record, Records, list_in, object_in, objects_in, text_of, without
from agreement.readers.table import Format, Table

NAME = "Label Studio"
_RESERVED = ("id", "rater", "score", "criterion", "role", "reason")
_KINDS = ("choices", "rating", "number", "taxonomy", "selected")
GROUND_TRUTH = "ground truth"
_BOOKKEEPING = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "history")


class _Result(NamedTuple):
    rater: str
    role: str
    control: str
    choices: tuple[str, ...]


def recognises(first: Mapping[str, Any]) -> bool:
    return _is_nested(first) or {"id", "annotator", "annotation_id", "lead_time"} <= set(first)


def _is_nested(record: Mapping[str, Any]) -> bool:
    """JSON has a record for each task. CSV and JSON-MIN have a row for each annotation."""
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def ratings(records: Records, options: Options, findings: Findings) -> Table:
    """Give each choice, rating or number a row. A prediction's own `score` is only a confidence."""
    if not any(map(_is_nested, records.objects[:50])):
        return _flat_ratings(records, options, findings)
    results = list(map(_results, records.objects))
    controls = dict.fromkeys(result.control for result in chain(*results) if result.choices)
    named = all_matching([*options.jobs.get("score", ()), *options.spreads.get("criterion", ())], controls)
    criteria = [control for control in controls if control in named or not named]

    def cells(control: str, score: str) -> Record:
        if named:  # then each is a column, as in the flat exports
            return {control: score}
        return {"criterion": control, "score": score} if criteria[1:] else {"score": score}

    def rows(index: int) -> Iterator[Record]:
        task, place = records.objects[index], records.place(index)
        data = object_in(task.get("data"))
        about = {"id": task.get("id")} | {
            f"data.{key}" if key.casefold() in _RESERVED else key: data[key] for key in data
        }
        for rater, role, control, choices in results[index]:
            if (
                control in criteria
                and choices
                and (score := _score(choices, rater, place, options, findings))
            ):
                yield about | {"rater": rater, "role": role} | cells(control, score)
        # Where the controls are columns, one row stands for all of them.
        for rater, control in product(_skippers(task), criteria[:1] if named else criteria):
            yield about | {"rater": rater, "role": "human", "reason": "skipped"} | cells(control, "")

    _note_export(records, 0 if named else sum(not result.choices for result in chain(*results)), findings)
    columns = {
        "rater": "completed_by",
        "score": options.jobs["score"][0] if named and not options.spreads else "result",
    }
    columns |= {"criterion": "from_name"} if criteria[1:] and not named else {}
    keywords = {"reason": "reason"} if named and any(map(_skippers, records.objects)) else {}
    return records.table(
        map(rows, range(len(records))), Format(name=NAME, columns=columns, keywords=keywords)
    )


def _annotations(task: Record, *, cancelled: bool = False) -> list[Record]:
    return [
        entry
        for entry in objects_in(task.get("annotations"))
        if bool(entry.get("was_cancelled")) == cancelled
    ]


def _results(task: Record) -> list[_Result]:
    entries = [
        (GROUND_TRUTH, "reference", entry)
        if entry.get("ground_truth")
        else (_annotator(entry), "human", entry)
        for entry in _annotations(task)
    ]
    entries += [(text_of(entry, "model_version") or "model", "judge", entry) for entry in _predictions(task)]
    return [
        _Result(rater, role, trimmed(text_of(result, "from_name")), _choices(object_in(result.get("value"))))
        for rater, role, entry in entries
        for result in objects_in(entry.get("result"))
    ]


def _skippers(task: Record) -> list[str]:
    skipped = dict.fromkeys(map(_annotator, _annotations(task, cancelled=True)))
    return [name for name in skipped if name not in map(_annotator, _annotations(task))]


def _predictions(task: Record) -> list[Record]:
    """The standard export lists only ids. An annotation that began from a prediction carries it whole."""
    if whole := objects_in(task.get("predictions")):
        return whole
    carried = [object_in(annotation.get("prediction")) for annotation in objects_in(task.get("annotations"))]
    return list({text_of(entry, "id"): entry for entry in carried if entry}.values())


def _absent_predictions(task: Record) -> set[str]:
    ids = {cell_text(entry) for entry in list_in(task.get("predictions")) if not isinstance(entry, dict)}
    return ids - {text_of(prediction, "id") for prediction in _predictions(task)}


def _choices(value: Record) -> tuple[str, ...]:
    """Return what a result says. A taxonomy's choice is a path of labels."""
    found: Any = next((value[key] for key in _KINDS if value.get(key) is not None), [])
    return tuple(
        " > ".join(map(cell_text, entry)) if isinstance(entry, list) else cell_text(entry)
        for entry in (found if isinstance(found, list) else [found])
    )


def _annotator(annotation: Record) -> str:
    who = annotation.get("completed_by")
    return (
        text_of(who, "email") or text_of(who, "id")
        if isinstance(who, dict)
        else text_of(annotation, "completed_by")
    )


def _note_export(records: Records, n_other_results: int, findings: Findings) -> None:
    tasks = records.objects
    annotations = [entry for task in tasks for entry in _annotations(task)]
    findings.note(
        "format", f"Read as a {NAME} export: {counted(len(tasks), 'task')}. Predictions are judges."
    )
    if n_other_results:
        findings.note(
            "other-results",
            f"Left out {counted(n_other_results, 'result')} that are no choice, rating or number.",
        )
    if count := sum(len(_absent_predictions(task)) for task in tasks):
        findings.warn(
            "absent-predictions",
            f"{records.origin} holds only the ids of {counted(count, 'prediction')}, so their scores are absent. "
            "Add the judge's scores as another file.",
        )
    if count := sum(bool(entry.get("ground_truth")) for entry in annotations):
        findings.note(
            "ground-truth",
            f"{counted(count, 'annotation')} marked as ground truth went to the reference {GROUND_TRUTH!r}.",
        )
    if count := sum(
        bool(object_in(entry.get("prediction"))) for task in tasks for entry in _annotations(task)
    ):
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
        row = without(record, set(_BOOKKEEPING[1:]) - named)
        for key in wanted.intersection(row) if wanted else list(row):
            if choices := [choice for result in objects_in(row[key]) for choice in _choices(result)]:
                with_results.add(key)
                row[key] = _score(choices, text_of(row, "annotator"), records.place(index), options, findings)
        rows.append([row])
    table = records.table(rows, Format(name=NAME))
    findings.note("format", f"Read as a {NAME} export: {counted(len(rows), 'annotation')}.")
    controls = [
        name
        for name in table.columns
        if name not in (*named, "annotator") and (name in with_results or _holds_choices(table, name))
    ]
    if options.names_scores or not controls:
        return table
    keyword, claim, value = (
        ("criteria", "the criteria are the columns", controls)
        if controls[1:]
        else ("score", "the score is the column", controls[0])
    )
    findings.guess(
        Guess(f"{claim} {listed(controls)}", "annotators' answers, unlike the task's data", keyword, value)
    )
    return replace(table, format=Format(name=NAME, keywords={keyword: value}))


def _holds_choices(table: Table, name: str) -> bool:
    """A single choice is written as plain text. Unlike the task's data it varies, and unlike a comment it recurs."""
    column = table.columns[name]
    return varies(column, table.columns["id"].codes) and column.size <= column.filled.sum() / 2


def _score(choices: Sequence[str], rater: str, place: str, options: Options, findings: Findings) -> str:
    if len(choices) == 1 or options.multi_label:
        return (options.multi_label or "").join(choices)
    fix = f"Set {flag('multi_label')} to ';' to make each label a criterion, or keep one."
    findings.bad_row(Fault(f"{rater} made several choices: {cell_text(choices)[:80]}", fix, place))
    return ""


def require_distinct_projects(tables: Sequence[Table], options: Options) -> None:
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


def _tasks_differ(earlier: Table, other: Table) -> bool:
    def data(table: Table, name: str) -> dict[str, str]:
        return dict(zip(table.columns["id"].cells(), table.columns[name].cells(), strict=True))

    for name in set(earlier.columns) & set(other.columns) - {*_RESERVED, *_BOOKKEEPING}:
        first, second = data(earlier, name), data(other, name)
        is_data = len(set(first.values())) > len(first) / 2  # answers recur
        if is_data and any(first[task] != second[task] for task in first.keys() & second.keys()):
            return True
    return False
