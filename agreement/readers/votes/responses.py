"""The pairs of responses that a judge is to compare, under the ids that the votes give them."""

from collections import defaultdict
from itertools import combinations
from typing import Any

from agreement.core import RatingsError, listed
from agreement.matrix import SHOWN, labels, pair_items
from agreement.readers.column import cell_text, trimmed
from agreement.readers.findings import Findings
from agreement.readers.headers import bare
from agreement.readers.responses import RESPONSE_KEYS, read_responses, response_records
from agreement.readers.sources import Records
from agreement.readers.tables import as_ids
from agreement.readers.votes.pairs import question_column, sided_headers

_TEXTS = ("response_a", "response_b")
Record = dict[str, Any]


def read_response_pairs(given: Any) -> list[Record]:
    """Return one dict for each pair, with its `item` id, `case`, and `system_a` to `response_b`.

    A row holds both responses to a question; or one, and is then paired with the others of its case.
    """
    findings = Findings()
    files = [one for one in response_records(given, findings) if one.objects]
    if files and all(_sides(one, RESPONSE_KEYS) for one in files):
        rows = [row for one in files for row in _of_two(one, findings)]
        findings.stop_if_faulty()
    else:
        rows = _within_cases(read_responses(given))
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


def _keys(records: Records) -> list[str]:
    return list(dict.fromkeys(key for record in records.objects for key in record))


def _sides(records: Records, words: tuple[str, ...]) -> tuple[str, ...]:
    """Find the two fields that are named by one of these words and a side."""
    found = sided_headers(_keys(records))
    return next((pair for word in words for pair in found if bare(pair[0]) in (f"{word}a", f"{word}1")), ())


def _of_two(records: Records, findings: Findings) -> list[Record]:
    keys, systems, texts = (
        _keys(records),
        _sides(records, ("system", "model")),
        _sides(records, RESPONSE_KEYS),
    )
    case = [key for key in keys if bare(key) in ("case", "caseid")][:1]
    question = [key for key in keys if bare(key) in ("item", "itemid")][:1] or question_column(keys) or case
    if not systems or not question:
        lacking = "item" if systems else "system_a and system_b"
        raise RatingsError(
            f"there is no {lacking} among {listed(keys)}", "Add or rename the fields.", records.origin
        )
    # Ids go through the same cleaning as the ratings' ids, so that the two meet.
    id_keys = {"item": question[0], "case": (case or question)[0]}
    table = records.table(
        [
            (row, {name: one.get(key) for name, key in id_keys.items()})
            for row, one in enumerate(records.objects)
        ]
    )
    ids = {name: as_ids(table, name, findings).cells() for name in id_keys}
    rows = []
    for index, record in enumerate(records.objects):
        row = {**record, **{name: cells[index] for name, cells in ids.items()}}
        row |= {name: trimmed(cell_text(record.get(key))) for name, key in zip(SHOWN, systems, strict=True)}
        row |= {name: cell_text(record.get(key)) for name, key in zip(_TEXTS, texts, strict=True)}
        if not row["item"] or len({row[key] for key in SHOWN} - {""}) < 2:
            findings.fault(
                "this pair needs an item and two different systems", "Correct it.", records.place(index)
            )
        rows.append(row)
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
        {key: value for key, value in one.items() if other.get(key) == value and key != "response"}
        | {"item": case, "case": case}
        | dict(zip((*SHOWN, *_TEXTS), (first, second, one["response"], other["response"]), strict=True))
        for case, answers in cases.items()
        for (first, one), (second, other) in combinations(answers.items(), 2)
    ]
