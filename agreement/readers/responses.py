"""What a judge is given: responses or pairs of them, under the ids that the ratings give them, and criteria."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations, repeat
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from agreement.core import RatingsError, listed
from agreement.matrix import SHOWN, as_list, labels, pair_items
from agreement.readers.column import cell_text, constant, trimmed
from agreement.readers.findings import Findings
from agreement.readers.formats import first_record, grand_rounds, healthbench
from agreement.readers.headers import bare, chosen_columns
from agreement.readers.ids import as_ids
from agreement.readers.options import Options
from agreement.readers.sources import (
    InMemory,
    Paths,
    Record,
    Records,
    contents,
    nested,
    number_in,
    paths_of,
    records_of,
    stem,
    table_of,
)
from agreement.readers.table import Table
from agreement.readers.votes.pairs import question_column, sided_headers

_TEXTS = ("response_a", "response_b")
_Value = TypeVar("_Value")
_NO_IDS = dict.fromkeys(("rater", "score", "criterion", "run", "reason", "max_score"), ())
_RESPONSE_KEYS = ("response", "completion", "output", "answer")


def read_responses(
    path_or_table: "Paths | InMemory | Mapping[str, Any] | Iterable[Mapping[str, Any]]",
) -> list[dict[str, Any]]:
    """Return one dict for each response: its `item` id, the `response` as text, and every other field.

    Takes files, a DataFrame or a list of dicts. GRAND-ROUNDS and HealthBench files also give `case`, `task`,
    `vignette`, `question`, `rubric`, `max_score` and `scale`, and HealthBench `criteria`; their grades are
    left out.
    """
    findings, found = Findings(), list[tuple[str, Record, str]]()
    for records in _records(path_or_table, findings):
        responses = _responses(records, findings)
        places = (
            map(records.place, range(len(records)))
            if len(responses) == len(records)
            else repeat(records.origin)
        )
        found += zip((response["item"] for response in responses), responses, places, strict=False)
    return list(_by_id(found, "response", "item id", findings).values())


def _by_id(
    found: list[tuple[str, _Value, str]], what: str, needed: str, findings: Findings
) -> dict[str, _Value]:
    """Take each entry's id, value and place. There must be some entries, each with an id of its own."""
    places: dict[str, str] = {}
    for name, value, place in found:
        if not name or not value:
            findings.fault(
                f"this {what} has no {needed}", "Fill it in. The id must be the one in the ratings.", place
            )
        elif name in places:
            findings.fault(
                f"{name!r} stands here and in {places[name]}",
                f"Give each {what} one row and an id of its own.",
                place,
            )
        places[name] = place
    findings.stop_if_faulty()
    if not found:
        raise RatingsError(f"there is no {what}", "Give one row for each.")
    return {name: value for name, value, _ in found}


def _responses(records: Records, findings: Findings) -> list[Record]:
    if grand_rounds.has_responses(first := first_record(records)):
        return grand_rounds.responses(records)
    if healthbench.recognises(first):
        return healthbench.responses(records)
    keys = records.keys()
    text = _key(keys, *_RESPONSE_KEYS)
    others = {key: constant("", 1) for key in keys if key != text}
    ids = chosen_columns(Table(columns=others, rows=[1], origin=records.origin), Options(jobs=_NO_IDS))
    _require_fields(records, item=ids.get("item"), response=text)
    responses = _with_ids(records, {name: headers[0] for name, headers in ids.items()}, findings)
    for fields in responses:
        fields["response"] = cell_text(fields.get(text))
        if "criteria" in fields:
            fields["criteria"] = nested(fields["criteria"])
        if isinstance(top := fields.get("max_score"), str) and number_in(top) is not None:
            fields["max_score"] = number_in(top)
    return responses


def _key(keys: list[str], *names: str) -> str:
    """Return the key that has the first of these names, or ""."""
    return next((key for name in names for key in keys if bare(key) == name), "")


def _require_fields(records: Records, **found: object) -> None:
    if lacking := [name for name, key in found.items() if not key]:
        raise RatingsError(
            f"there is no field {listed(map(repr, lacking))} among {listed(records.keys())}",
            "Add it, or rename another.",
            records.origin,
        )


def read_response_pairs(given: Any) -> list[Record]:
    """Return one dict for each pair, with its `item` id, `case`, and `system_a` to `response_b`.

    A row holds both responses to a question; or one, and is then paired with the others of its case.
    """
    files = _records(given, findings := Findings())
    has_both = files and all(_sides(records, _RESPONSE_KEYS) for records in files)
    rows = (
        [row for records in files for row in _of_two(records, findings)]
        if has_both
        else _within_cases(read_responses(given))
    )
    findings.stop_if_faulty()
    pairs: dict[str, Record] = {}
    items = pair_items(*(labels(row[key] for row in rows) for key in ("item", *SHOWN)))
    for item, row in zip(items, rows, strict=True):
        if _answers(pairs.setdefault(item, {"case": row["item"], **row, "item": item})) != _answers(row):
            raise RatingsError(
                f"item {item} stands twice, with other responses", "Give each question its own id."
            )
    return list(pairs.values())


def _answers(row: Record) -> dict[str, str]:
    return {row[system]: row[text] for system, text in zip(SHOWN, _TEXTS, strict=True)}


def _sides(records: Records, words: tuple[str, ...]) -> tuple[str, ...]:
    """Find the two fields that are named by one of these words and a side."""
    found = sided_headers(records.keys())
    return next((pair for word in words for pair in found if bare(pair[0]) in (f"{word}a", f"{word}1")), ())


def _of_two(records: Records, findings: Findings) -> list[Record]:
    keys, systems = records.keys(), _sides(records, ("system", "model"))
    case = _key(keys, "case", "caseid")
    item = _key(keys, "item", "itemid") or next(iter(question_column(keys)), case)
    _require_fields(records, item=item, system_a=systems, system_b=systems)
    rows = _with_ids(records, {"item": item, "case": case or item}, findings)
    texts = _sides(records, _RESPONSE_KEYS)
    for index, row in enumerate(rows):
        row |= {name: trimmed(cell_text(row.get(key))) for name, key in zip(SHOWN, systems, strict=True)}
        row |= {name: cell_text(row.get(key)) for name, key in zip(_TEXTS, texts, strict=True)}
        if not row["item"] or len({row[key] for key in SHOWN} - {""}) < 2:
            findings.fault(
                "this pair needs an item and two different systems", "Correct it.", records.place(index)
            )
    return rows


def _within_cases(responses: list[Record]) -> list[Record]:
    cases: dict[str, dict[str, Record]] = defaultdict(dict)
    for response in responses:
        case, system = (trimmed(cell_text(response.get(key))) for key in ("case", "system"))
        if not case or not system or cases[case].setdefault(system, response) is not response:
            raise RatingsError(
                f"item {response['item']} cannot be paired: each response needs a case, and a system of its own there",
                "Add them, or give one row a pair, with item, system_a, system_b, response_a and response_b.",
            )
    if lone := [case for case, answers in cases.items() if len(answers) < 2]:
        raise RatingsError(
            f"there is only one response to {listed(lone, 5)}", "Add another, or leave those out."
        )
    return [
        {key: value for key, value in left.items() if other.get(key) == value and key != "response"}
        | {"item": case, "case": case}
        | dict(zip((*SHOWN, *_TEXTS), (first, second, left["response"], other["response"]), strict=True))
        for case, answers in cases.items()
        for (first, left), (second, other) in combinations(answers.items(), 2)
    ]


def read_criteria(path: str | os.PathLike[str]) -> dict[str, str]:
    """Return each criterion's text by its id: from the columns criterion and text, id and criterion, or criterion."""
    findings, found = Findings(), []
    for records in _records(path, findings):
        keys = records.keys()
        name, text = _key(keys, "id", "criterion"), _key(keys, "text", "criterion")
        # Another column may hold the wording, and the judge would then see only a name.
        if not _key(keys, "criterion") or (name == text and keys[1:]) or _key(keys, "item", "case"):
            raise RatingsError(
                f"{records.origin} has the columns {listed(keys)}",
                "Give the columns criterion (its name in the ratings) and text. Criteria that differ by item or "
                "case belong in the responses' field criteria.",
            )
        found += [
            (cell_text(record.get(name)).strip(), cell_text(record.get(text)).strip(), records.place(index))
            for index, record in enumerate(records.objects)
        ]
    return _by_id([entry for entry in found if any(entry[:2])], "criterion", "name or no text", findings)


def _plain_value(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else None if cell_text(value) == "" else value


def _records(given: Any, findings: Findings) -> list[Records]:
    entries: list[Any] = (
        [given] if isinstance(given, Mapping) or hasattr(given, "columns") else as_list(given)
    )
    if isinstance(given, pd.DataFrame):
        frame = given.reset_index(drop=given.index.name is None or given.index.name in given.columns)
        objects = [{str(k): _plain_value(v) for k, v in row.items()} for row in frame.to_dict("records")]
        found: list[Table | Records] = [Records(objects=objects, rows=list(given.index), row_word="index")]
    elif hasattr(given, "to_pandas"):
        found = [table_of(given, Options())]
    elif all(isinstance(entry, Mapping) for entry in entries):
        objects = [{str(key): value for key, value in entry.items()} for entry in entries]
        found = [Records(objects=objects, rows=range(1, len(objects) + 1))]
    elif all(isinstance(entry, str | os.PathLike) for entry in entries):
        found = [
            content
            for path in paths_of(entries)
            for content in contents(path, path.name, stem(path), Options(), findings)
        ]
    else:
        raise RatingsError(
            f"cannot read responses from a {type(given).__name__}",
            "Give a path, a DataFrame or a list of dicts.",
        )
    return [records_of(content) for content in found if len(content)]


def _with_ids(records: Records, keys: Mapping[str, str], findings: Findings) -> list[Record]:
    """Add the ids in these keys, cleaned as the ratings' ids are, so that the two meet."""
    table = records.table(
        [{name: record.get(key) for name, key in keys.items()}] for record in records.objects
    )
    ids = {name: as_ids(table, name, findings).cells() for name in keys}
    return [record | {name: ids[name][index] for name in ids} for index, record in enumerate(records.objects)]
