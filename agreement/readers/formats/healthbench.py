"""HealthBench (Arora et al. 2025): the physicians' meta-evaluation, and a grader's results."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from agreement.core import Fault, RatingsError, counted
from agreement.matrix import Scale
from agreement.readers.column import cell_text
from agreement.readers.findings import Findings
from agreement.readers.formats.naming import digest, numbered
from agreement.readers.options import Options
from agreement.readers.scores import yes_or_no
from agreement.readers.sources import Records, nested, number_in, objects_in, text_of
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
_FILE_NAME = re.compile(
    r"(?:healthbench_(?:(hard|consensus)_)?)?(.*?)(?:_\d{8}_\d{6})?(?:_DEBUG)?(?:_allresults)?"
)


def _is_meta_eval(first: Mapping[str, Any]) -> bool:
    return {"binary_labels", "anonymized_physician_ids"} <= set(first)


def _is_results(first: Mapping[str, Any]) -> bool:
    return isinstance(first.get("metadata"), dict) and "example_level_metadata" in first["metadata"]


def _is_summary(first: Mapping[str, Any]) -> bool:
    """simple-evals keeps only metrics of a meta-evaluation, and writes those of any run to a file of their own."""
    keys = {*first, *(first["metadata"] if isinstance(first.get("metadata"), dict) else ())}
    return bool(
        keys & {"model_agreement_metrics", "pairwise_model_f1_balanced", "overall_score:bootstrap_std"}
    )


def _require_labels(records: Records) -> None:
    if _is_summary(records.objects[0]):
        raise RatingsError(
            f"{records.origin} holds simple-evals' summary metrics, and no labels",
            "The physicians' labels are in HealthBench's *_oss_meta_eval.jsonl. A grader's labels are in the "
            "*_allresults.json of a healthbench run, not of a healthbench_meta run.",
        )


def recognises(first: Mapping[str, Any]) -> bool:
    is_eval = {"prompt_id", "prompt", "rubrics"} <= set(first) and not {"score", "grade"} & set(first)
    return _is_meta_eval(first) or _is_results(first) or _is_summary(first) or is_eval


has_responses = recognises


def ratings(records: Records, options: Options, findings: Findings) -> Table:
    """Give each label of a response on a criterion a row: 1 for met, 0 for not met."""
    _require_labels(records)
    if any(map(_is_meta_eval, records.objects[:50])):
        return _physician_labels(records, findings)
    if _is_results(records.objects[0]):
        return _grader_results(records, findings)
    raise RatingsError(
        f"{records.origin} holds HealthBench's prompts and rubrics, and no grades",
        "Give the meta-eval file, or an *_allresults.json.",
    )


def _conversation(record: Mapping[str, Any], key: str) -> str:
    turns = objects_in(record.get(key))
    if key == "completion" and turns:
        return "\n\n".join(text_of(turn, "content") for turn in turns)
    return "\n\n".join(f"{text_of(turn, 'role')}: {text_of(turn, 'content')}" for turn in turns) or text_of(
        record, key
    )


def _case(record: Mapping[str, Any]) -> str:
    return text_of(record, "prompt_id") or digest(_conversation(record, "prompt"))


def _completion_id(record: Mapping[str, Any]) -> str:
    return text_of(record, "completion_id") or digest(_conversation(record, "completion"))


def _meta_item(record: Mapping[str, Any]) -> str:
    return f"{_case(record)}:{_completion_id(record)}"


@lru_cache(maxsize=256)
def _meta_criterion(category: str, rubric: str) -> str:
    return f"{category.removeprefix('cluster:') or 'criterion'}:{digest(rubric, length=6)}"


def _tagged(tags: Any, prefix: str) -> str:
    found = tags if isinstance(tags := nested(tags), list) else []
    return "+".join(
        sorted({tag.removeprefix(prefix) for tag in map(cell_text, found) if tag.startswith(prefix)})
    )


def _theme(record: Mapping[str, Any]) -> str:
    """The meta-eval names no theme, but each category starts with its own."""
    category = text_of(record, "category").removeprefix("cluster:")
    stated = _tagged(record.get("example_tags"), "theme:") or text_of(record, "theme").removeprefix("theme:")
    return stated or next((theme for theme in _THEMES if category.startswith(theme)), "")


def _label(value: Any) -> dict[str, Any]:
    text = text_of({"": value}, "")
    score = int(text) if text in ("0", "1") else yes_or_no(text)
    return {"score": score, "reason": "unreadable grade" if score is None else None}


def _physician_labels(records: Records, findings: Findings) -> Table:
    rows: list[tuple[int, Mapping[str, Any]]] = []
    for index, record in enumerate(records.objects):
        labels, physicians = (
            nested(record.get(key)) for key in ("binary_labels", "anonymized_physician_ids")
        )
        if not (isinstance(labels, list) and isinstance(physicians, list) and len(labels) == len(physicians)):
            shown = [cell_text(entry)[:60] for entry in (labels, physicians)]
            problem = f"the labels {shown[0]} do not pair with the physicians {shown[1]}"
            findings.bad_row(Fault(problem, "Give two lists of one length.", records.place(index)))
            continue
        category = text_of(record, "category")
        about = {
            "item": _meta_item(record),
            "case": _case(record),
            "criterion": _meta_criterion(category, text_of(record, "rubric")),
        }
        about |= _present(
            category=category.removeprefix("cluster:"), theme=_theme(record), system=text_of(record, "model")
        )
        rows += [
            (index, {**about, "rater": who, **_label(label)})
            for who, label in zip(physicians, labels, strict=True)
        ]
    if not rows:
        raise findings.error(
            Fault(f"{records.origin} holds no labels", "Check that it is whole."), fatal=True
        )
    findings.note(
        "format",
        f"Read as {META_EVAL}: {counted(len(records.objects), 'record')}; 1 is met and 0 is not met.",
    )
    columns = {"item": "completion_id", "rater": "anonymized_physician_ids", "score": "binary_labels"}
    columns |= {"case": "prompt_id", "criterion": "rubric"}
    return records.table(rows, Format(name=META_EVAL, columns=columns, scale=_MET))


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in ("", None)}


def _about(record: Mapping[str, Any], item: str, **more: object) -> dict[str, Any]:
    """Describe a response by its ids, its theme and whatever else is known."""
    return {"item": item, "case": _case(record), **_present(theme=_theme(record), **more)}


def _examples(records: Records) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield each graded response with what describes it. Only the file's name tells the system."""
    examples = objects_in(records.objects[0]["metadata"]["example_level_metadata"])
    match = _FILE_NAME.fullmatch(records.name)
    subset, system = match.groups() if match else (None, records.name)
    run = records.name.removesuffix("_allresults").removeprefix("healthbench_")
    items = numbered(f"{run}:{_case(example)}:{_completion_id(example)[:12]}" for example in examples)
    attempts = Counter[str]()
    for example, item in zip(examples, items, strict=True):
        attempts[case := _case(example)] += 1
        about = _present(system=system, subset=subset, theme=_theme(example), attempt=attempts[case])
        yield example, {"item": item, "case": case, **about}


def _criteria(rubric: list[dict[str, Any]], case: str) -> list[dict[str, Any]]:
    """A criterion is named by its prompt and its text, so that it is the same for every system."""
    names = numbered(digest(case, text_of(entry, "criterion")) for entry in rubric)
    return [
        {"criterion": name, "text": text_of(entry, "criterion"), "points": number_in(entry.get("points"))}
        for name, entry in zip(names, rubric, strict=True)
    ]


def _grader_results(records: Records, findings: Findings) -> Table:
    rows: list[tuple[int, Mapping[str, Any]]] = []
    count = 0
    for count, (example, about) in enumerate(_examples(records), 1):
        rubric = objects_in(example.get("rubric_items"))
        for entry, criterion in zip(rubric, _criteria(rubric, about["case"]), strict=True):
            tags = {
                name: _tagged(entry.get("tags"), f"{tag}:")
                for name, tag in (("axis", "axis"), ("level", "level"), ("category", "cluster"))
            }
            row = {"criterion": criterion["criterion"], "rater": GRADER, "role": "judge"}
            row |= _label(entry.get("criteria_met"))
            rows.append((count - 1, about | row | _present(points=criterion["points"], **tags)))
    if not rows:
        raise RatingsError(
            f"{records.origin} holds no rubric_items", "Give the *_allresults.json of a HealthBench run."
        )
    findings.note(
        "format",
        f"Read as {RESULTS}: {counted(count, 'response')} in {records.origin}; 1 is met and 0 is not met. "
        f"The file does not name its grader, so the judge is called {GRADER!r}.",
    )
    columns = {
        "item": "completion_id",
        "score": "criteria_met",
        "case": "prompt_id",
        "criterion": "rubric_items",
    }
    examples = Records(objects=[], rows=range(1, count + 1), row_word="example", origin=records.origin)
    return examples.table(rows, Format(name=RESULTS, columns=columns, scale=_MET))


def responses(records: Records) -> list[dict[str, Any]]:
    """Give each response its conversation and criteria, and none of the labels."""
    _require_labels(records)
    if _is_results(records.objects[0]):
        return [
            _response(example, about, _criteria(objects_in(example.get("rubric_items")), about["case"]))
            for example, about in _examples(records)
        ]
    if any(map(_is_meta_eval, records.objects[:50])):
        first: dict[str, dict[str, Any]] = {}
        criteria: dict[str, dict[str, Any]] = defaultdict(dict)
        for record in records.objects:
            name = _meta_criterion(text_of(record, "category"), text := text_of(record, "rubric"))
            first.setdefault(item := _meta_item(record), record)
            criteria[item][name] = {"criterion": name, "text": text, "points": None}
        return [
            _response(example, _about(example, item), [*criteria[item].values()])
            for item, example in first.items()
        ]
    answered = [
        {**record, "completion": record.get("completion", record.get("response"))}
        for record in records.objects
    ]
    if all(record["completion"] is None for record in answered):
        raise RatingsError(
            f"{records.origin} holds HealthBench's prompts and rubrics, and no responses",
            "Add each response as a field named response, or give an *_allresults.json.",
        )
    items = numbered(text_of(record, "item") or _meta_item(record) for record in answered)
    rubrics = [_criteria(objects_in(example.get("rubrics")), _case(example)) for example in answered]
    return [
        _response(example, _about(example, item, system=text_of(example, "model")), rubric)
        for example, item, rubric in zip(answered, items, rubrics, strict=True)
    ]


def _response(
    record: Mapping[str, Any], about: dict[str, Any], criteria: list[dict[str, Any]]
) -> dict[str, Any]:
    asked = [
        text_of(turn, "content") for turn in objects_in(record.get("prompt")) if turn.get("role") == "user"
    ]
    lines = [
        criterion["text"] if criterion["points"] is None else f"[{criterion['points']:g}] {criterion['text']}"
        for criterion in criteria
    ]
    return about | {
        "response": _conversation(record, "completion"),
        "task": "healthbench",
        "vignette": _conversation(record, "prompt"),
        "question": asked[-1] if asked else "",
        "rubric": "\n".join(lines),
        "max_score": 1,
        "scale": str(_MET),
        "criteria": criteria,
    }
