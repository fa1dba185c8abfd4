"""HealthBench (Arora et al. 2025): the physicians' meta-evaluation, and a grader's results."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from agreement.core import Fault, RatingsError, counted
from agreement.matrix import Scale
from agreement.readers.column import cell_text, stripped
from agreement.readers.findings import Findings
from agreement.readers.formats.naming import digest, numbered, occurrences
from agreement.readers.options import Options
from agreement.readers.scores import yes_or_no
from agreement.readers.sources import (
    Record,
    Records,
    list_in,
    nested,
    number_in,
    object_in,
    objects_in,
    text_of,
)
from agreement.readers.table import Format, Table

META_EVAL = "HealthBench meta-eval"
RESULTS = "HealthBench results"
GRADER = "grader"
_MET = Scale.ordinal([0, 1])
_THEMES = (
    "communication",
    "complex_responses",
    "context_seeking",
    "emergency_referrals",
    "global_health",
    "health_data_tasks",
    "hedging",
)
_TAGS = {"axis": "axis:", "level": "level:", "category": "cluster:"}
_FILE_NAME = re.compile(
    r"(?:healthbench_(?:(hard|consensus)_)?)?(.*?)(?:_\d{8}_\d{6})?(?:_DEBUG)?(?:_allresults)?"
)
# simple-evals keeps only metrics of a meta-evaluation, and writes those of any run to a file of their own.
_SUMMARY = {"model_agreement_metrics", "pairwise_model_f1_balanced", "overall_score:bootstrap_std"}
_LABELS, _PHYSICIANS, _EXAMPLES = "binary_labels", "anonymized_physician_ids", "example_level_metadata"
_META_COLUMNS = {
    "item": "completion_id",
    "rater": _PHYSICIANS,
    "score": _LABELS,
    "case": "prompt_id",
    "criterion": "rubric",
}
_RESULT_COLUMNS = {
    "item": "completion_id",
    "score": "criteria_met",
    "case": "prompt_id",
    "criterion": "rubric_items",
}


def _kind(record: Mapping[str, Any]) -> str | None:
    keys = {*record, *object_in(record.get("metadata"))}
    fits = {
        "summary": keys & _SUMMARY,
        META_EVAL: {_LABELS, _PHYSICIANS} <= set(record),
        RESULTS: _EXAMPLES in keys,
        "prompts": {"prompt_id", "prompt", "rubrics"} <= set(record) and not {"score", "grade"} & set(record),
    }
    return next(filter(fits.get, fits), None)


def recognises(first: Mapping[str, Any]) -> bool:
    return _kind(first) is not None


def _checked_kind(records: Records) -> str | None:
    if (kind := next(filter(None, map(_kind, records.objects)), None)) == "summary":
        raise RatingsError(
            f"{records.origin} holds simple-evals' summary metrics, and no labels",
            "The physicians' labels are in HealthBench's *_oss_meta_eval.jsonl. A grader's labels are in the "
            "*_allresults.json of a healthbench run, not of a healthbench_meta run.",
        )
    return kind


def ratings(records: Records, options: Options, findings: Findings) -> Table:
    """Give each label of a response on a criterion a row: 1 for met, 0 for not met."""
    if (kind := _checked_kind(records)) == META_EVAL:
        findings.note(
            "format", f"Read as {kind}: {counted(len(records), 'record')}; 1 is met and 0 is not met."
        )
        return records.table(
            (
                _physician_labels(record, records.place(index), findings)
                for index, record in enumerate(records.objects)
            ),
            Format(name=kind, columns=_META_COLUMNS, scale=_MET),
        )
    if kind != RESULTS:
        raise RatingsError(
            f"{records.origin} holds HealthBench's prompts and rubrics, and no grades",
            "Give the meta-eval file, or an *_allresults.json.",
        )
    examples, about = _examples(records)
    findings.note(
        "format",
        f"Read as {kind}: {counted(len(examples), 'response')} in {records.origin}; 1 is met and 0 is not met. "
        f"The file does not name its grader, so the judge is called {GRADER!r}.",
    )
    return examples.table(
        map(_grader_labels, examples.objects, about), Format(name=kind, columns=_RESULT_COLUMNS, scale=_MET)
    )


def _physician_labels(record: Record, place: str, findings: Findings) -> list[Record]:
    labels, physicians = nested(record.get(_LABELS)), nested(record.get(_PHYSICIANS))
    if not (isinstance(labels, list) and isinstance(physicians, list) and len(labels) == len(physicians)):
        problem = f"the labels {cell_text(labels)[:60]} do not pair with the physicians {cell_text(physicians)[:60]}"
        findings.bad_row(Fault(problem, "Give two lists of one length.", place))
        return []
    about = _about(
        record,
        criterion=_meta_criterion(record)["criterion"],
        category=_category(record),
        theme=_theme(record),
        system=text_of(record, "model"),
    )
    return [about | {"rater": who, **_label(label)} for who, label in zip(physicians, labels, strict=True)]


def _grader_labels(example: Record, about: Record) -> list[Record]:
    rubric = objects_in(example.get("rubric_items"))
    return [
        about
        | {"criterion": criterion["criterion"], "rater": GRADER, "role": "judge"}
        | _label(entry.get("criteria_met"))
        | _present(
            points=criterion["points"],
            **{name: _tagged(entry.get("tags"), tag) for name, tag in _TAGS.items()},
        )
        for entry, criterion in zip(rubric, _criteria(example, "rubric_items"), strict=True)
    ]


def _label(value: Any) -> Record:
    text = stripped(cell_text(value)).removesuffix(".0")
    score = int(text) if text in ("0", "1") else yes_or_no(text)
    return {"score": score, "reason": "unreadable grade" if score is None else None}


def _examples(records: Records) -> tuple[Records, list[Record]]:
    """Return the graded responses, and what describes each. Only the file's name tells the system."""
    examples = objects_in(object_in(records.objects[0].get("metadata")).get(_EXAMPLES))
    match = _FILE_NAME.fullmatch(records.name)
    subset, system = match.groups() if match else (None, records.name)
    run = records.name.removesuffix("_allresults").removeprefix("healthbench_")
    items = numbered(f"{run}:{_case(example)}:{_completion_id(example)[:12]}" for example in examples)
    about = [
        _about(example, item=item, system=system, subset=subset, theme=_theme(example), attempt=attempt)
        for example, item, attempt in zip(examples, items, occurrences(map(_case, examples)), strict=True)
    ]
    return replace(records, objects=examples, rows=range(1, len(examples) + 1), row_word="example"), about


def _about(record: Record, **more: object) -> Record:
    case = _case(record)
    return {"item": f"{case}:{_completion_id(record)}", "case": case, **_present(**more)}


def _present(**fields: Any) -> Record:
    return {name: value for name, value in fields.items() if value not in ("", None)}


def _case(record: Record) -> str:
    return text_of(record, "prompt_id") or digest(_prompt(record))


def _completion_id(record: Record) -> str:
    return text_of(record, "completion_id") or digest(_completion(record))


def _prompt(record: Record) -> str:
    turns = [
        f"{text_of(turn, 'role')}: {text_of(turn, 'content')}" for turn in objects_in(record.get("prompt"))
    ]
    return "\n\n".join(turns or [text_of(record, "prompt")])


def _completion(record: Record) -> str:
    turns = [text_of(turn, "content") for turn in objects_in(record.get("completion"))]
    return "\n\n".join(turns or [text_of(record, "completion")])


def _category(record: Record) -> str:
    return text_of(record, "category").removeprefix("cluster:")


def _tagged(tags: Any, prefix: str) -> str:
    found = {tag.removeprefix(prefix) for tag in map(cell_text, list_in(tags)) if tag.startswith(prefix)}
    return "+".join(sorted(found))


def _theme(record: Record) -> str:
    """The meta-eval names no theme, but each category starts with its own."""
    stated = _tagged(record.get("example_tags"), "theme:") or text_of(record, "theme").removeprefix("theme:")
    return stated or next(filter(_category(record).startswith, _THEMES), "")


@lru_cache(maxsize=256)
def _meta_name(category: str, text: str) -> str:
    return f"{category or 'criterion'}:{digest(text, length=6)}"


def _meta_criterion(record: Record) -> Record:
    text = text_of(record, "rubric")
    return {"criterion": _meta_name(_category(record), text), "text": text, "points": None}


def _criteria(record: Record, key: str) -> list[Record]:
    """A criterion is named by its prompt and its text, so that it is the same for every system."""
    rubric, case = objects_in(record.get(key)), _case(record)
    names = numbered(digest(case, text_of(entry, "criterion")) for entry in rubric)
    return [
        {"criterion": name, "text": text_of(entry, "criterion"), "points": number_in(entry.get("points"))}
        for name, entry in zip(names, rubric, strict=True)
    ]


def responses(records: Records) -> list[Record]:
    """Give each response its conversation and criteria, and none of the labels."""
    if (kind := _checked_kind(records)) == RESULTS:
        examples, about = _examples(records)
        return [
            _response(example, own, _criteria(example, "rubric_items"))
            for example, own in zip(examples.objects, about, strict=True)
        ]
    if kind == META_EVAL:
        by_item: dict[str, list[Record]] = {}
        for record in records.objects:
            by_item.setdefault(_about(record)["item"], []).append(record)
        return [
            _response(
                own[0],
                _about(own[0], theme=_theme(own[0])),
                list({criterion["criterion"]: criterion for criterion in map(_meta_criterion, own)}.values()),
            )
            for own in by_item.values()
        ]
    answered = [{"completion": record.get("response")} | record for record in records.objects]
    if all(record["completion"] is None for record in answered):
        raise RatingsError(
            f"{records.origin} holds HealthBench's prompts and rubrics, and no responses",
            "Add each response as a field named response, or give an *_allresults.json.",
        )
    items = numbered(text_of(record, "item") or _about(record)["item"] for record in answered)
    return [
        _response(
            record,
            _about(record, item=item, theme=_theme(record), system=text_of(record, "model")),
            _criteria(record, "rubrics"),
        )
        for record, item in zip(answered, items, strict=True)
    ]


def _response(record: Record, about: Record, criteria: list[Record]) -> Record:
    asked = [
        text_of(turn, "content") for turn in objects_in(record.get("prompt")) if turn.get("role") == "user"
    ]
    lines = [
        criterion["text"] if criterion["points"] is None else f"[{criterion['points']:g}] {criterion['text']}"
        for criterion in criteria
    ]
    return about | {
        "response": _completion(record),
        "task": "healthbench",
        "vignette": _prompt(record),
        "question": asked[-1] if asked else "",
        "rubric": "\n".join(lines),
        "max_score": 1,
        "scale": str(_MET),
        "criteria": criteria,
    }
