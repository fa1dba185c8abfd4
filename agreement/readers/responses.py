"""The responses that a judge is to grade, under the ids that the ratings give them."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from agreement.core import Fault, RatingsError, listed
from agreement.matrix import as_list
from agreement.readers.column import cell_text
from agreement.readers.findings import Findings
from agreement.readers.formats import first_record, grand_rounds, healthbench
from agreement.readers.headers import bare, chosen_columns
from agreement.readers.options import Options
from agreement.readers.sources import (
    InMemory,
    Paths,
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
from agreement.readers.tables import as_ids

RESPONSE_KEYS = ("response", "completion", "output", "answer")


def read_responses(
    path_or_table: "Paths | InMemory | Mapping[str, Any] | Iterable[Mapping[str, Any]]",
) -> list[dict[str, Any]]:
    """Return one dict for each response: its `item` id, the `response` as text, and every other field.

    Takes files, a DataFrame or a list of dicts. GRAND-ROUNDS and HealthBench files also give `case`, `task`,
    `vignette`, `question`, `rubric`, `max_score` and `scale`, and HealthBench `criteria`; their grades are
    left out.
    """
    findings = Findings()
    responses: list[dict[str, Any]] = []
    places: dict[str, str] = {}
    for content in _contents(path_or_table, findings):
        records = content if isinstance(content, Records) else records_of(content)
        if not records.objects:
            continue
        known = next(
            (one for one in (grand_rounds, healthbench) if one.has_responses(first_record(content))), None
        )
        found = known.responses(records) if known else _plain(records, findings)
        for index, response in enumerate(found):
            place = records.place(index) if len(found) == len(records.objects) else records.origin
            if not response["item"]:
                findings.fault("this response has no item id", "Give it the id that the ratings use.", place)
            elif response["item"] in places:
                problem = f"item {response['item']} stands here and in {places[response['item']]}"
                findings.fault(problem, "Give each response one row and an id of its own.", place)
            places[response["item"]] = place
        responses += found
    findings.stop_if_faulty()
    if not responses:
        raise RatingsError("there are no responses", "Give one record for each, with item and response.")
    return responses


def response_records(given: Any, findings: Findings) -> list[Records]:
    return [one if isinstance(one, Records) else records_of(one) for one in _contents(given, findings)]


def _contents(given: Any, findings: Findings) -> list[Table | Records]:
    if isinstance(given, pd.DataFrame):
        frame = given.reset_index(drop=given.index.name is None or given.index.name in given.columns)
        objects = [{str(k): _plain_value(v) for k, v in row.items()} for row in frame.to_dict("records")]
        return [Records(objects=objects, rows=list(given.index), row_word="index")] if objects else []
    if hasattr(given, "to_pandas"):
        return [table_of(given, Options())]
    entries: list[Any] = [given] if isinstance(given, Mapping) else as_list(given)
    if entries and all(isinstance(entry, str | os.PathLike) for entry in entries):
        paths = paths_of(entries)
        return [one for path in paths for one in contents(path, path.name, stem(path), Options(), findings)]
    if not all(isinstance(entry, Mapping) for entry in entries):
        raise RatingsError(
            f"cannot read responses from a {type(given).__name__}",
            "Give a path, a DataFrame or a list of dicts.",
        )
    objects = [{str(key): value for key, value in entry.items()} for entry in entries]
    return [Records(objects=objects, rows=range(1, len(objects) + 1))] if objects else []


def _plain_value(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else None if cell_text(value) == "" else value


def _plain(records: Records, findings: Findings) -> list[dict[str, Any]]:
    keys = list(dict.fromkeys(key for record in records.objects for key in record))
    response = next((key for name in RESPONSE_KEYS for key in keys if bare(key) == name), None)
    others = records.table([(0, dict.fromkeys(key for key in keys if key != response))])
    unused = dict.fromkeys(("rater", "score", "criterion", "run", "reason", "max_score"), ())
    chosen = chosen_columns(others, Options(jobs=unused))
    if lacking := [name for name, found in (("item", "item" in chosen), ("response", response)) if not found]:
        raise RatingsError(
            Fault(
                f"there is no field {name!r} among {listed(keys)}",
                f"Add it, or rename one to {name}.",
                records.origin,
            )
            for name in lacking
        )
    # Ids go through the same cleaning as the ratings' ids, so that the two meet.
    id_keys = {
        name: next(key for key in keys if bare(key) == bare(headers[0])) for name, headers in chosen.items()
    }
    rows = [
        (i, {name: record.get(key) for name, key in id_keys.items()})
        for i, record in enumerate(records.objects)
    ]
    table = records.table(rows)
    ids = {name: as_ids(table, name, findings).cells() for name in id_keys}
    result = []
    for index, record in enumerate(records.objects):
        fields = {**record, **{name: cells[index] for name, cells in ids.items()}}
        fields["response"] = cell_text(record.get(response or ""))
        if "criteria" in fields:
            fields["criteria"] = nested(fields["criteria"])
        if isinstance(top := fields.get("max_score"), str) and number_in(top) is not None:
            fields["max_score"] = number_in(top)
        result.append(fields)
    return result
