"""Scores inside cells of JSON: {"score": 4, "reason": "..."}, or a list with an entry for each rater."""

import re
from dataclasses import replace
from typing import Any

from agreement.core import listed
from agreement.readers.column import cell_text
from agreement.readers.findings import Findings, ask
from agreement.readers.headers import (
    all_matching,
    flag,
    folded,
    looks_like_machine,
    looks_like_rater,
    usual_keyword,
)
from agreement.readers.option_names import for_programs
from agreement.readers.options import Options
from agreement.readers.sources import lists_ratings, nested, plain_table, records_of
from agreement.readers.table import Table

_ABOUT_SCORES = re.compile(r"annotat|rating|score|grade|label|vote|judg|verdict|human|expert|metric")
_SAMPLE = 20


def without_json(table: Table, options: Options, findings: Findings) -> Table:
    """Open the columns of JSON that hold scores. Any other, such as a conversation, stays text."""
    named = [*options.jobs.get("score", ()), *options.score_columns, *options.named_raters]
    paths = [*named, *options.named_columns, *options.columns, *options.split, *options.where]
    has_scores = bool(options.jobs.get("score")) or "score" in map(usual_keyword, table.columns)
    columns, opened = dict(table.columns), {}
    for header, column in () if table.format.columns else table.columns.items():
        sample = map(_parsed, column.values[:_SAMPLE].to_pylist())
        if (
            first := next((entry for entry in sample if isinstance(entry, dict | list) and entry), None)
        ) is None:
            continue
        if options.anonymous and isinstance(first, list) and not isinstance(first[0], dict):
            continue
        is_named = bool(all_matching(named, [header]))
        has_path = any(folded(header) + "." in folded(name) for name in paths)
        is_score = usual_keyword(header) == "score" and not options.jobs.get("score")
        if not (is_named or has_path or is_score or (not has_scores and _seems_scores(header, first))):
            continue
        values = list(map(_parsed, column.texts()))
        if not has_path and (scores := _lone_scores(values)) is not None:
            columns[header] = replace(column.renamed(scores), kind=None)
        elif not any(isinstance(entry, list) and entry and isinstance(entry[0], str) for entry in values):
            opened[header] = dict(zip(column.texts(), map(_by_position, values), strict=True))
    if read := [
        name for name, column in columns.items() if column is not table.columns[name] or name in opened
    ]:
        findings.note("json-cells", f"Read the JSON in {listed(read)}.")
    table = replace(table, columns=columns)
    if not opened:
        return table
    records = records_of(table)
    objects = [
        {key: opened[key][cell] if key in opened else cell for key, cell in record.items()}
        for record in records.objects
    ]
    inner = plain_table(replace(records, objects=objects))
    if numbered := [name for name in opened if any(path.startswith(f"{name}.2") for path in inner.columns)]:
        _require_roles(numbered, inner, options)
        findings.note(
            "numbered-entries", f"The entries of {listed(numbered)} are named by their place in the list."
        )
    return replace(table, columns=inner.columns, rows=inner.rows)


def _parsed(text: str) -> Any:
    """Text pasted from a web page has no-break spaces."""
    return nested(text.replace("\xa0", " "))


def _require_roles(numbered: list[str], table: Table, options: Options) -> None:
    """Nothing in such a file says who is a person, and a list of people often stands beside several models."""
    models = dict.fromkeys(
        name.rpartition(".")[0] or name for name in table.columns if looks_like_machine(name)
    )
    if models and not (options.roles or options.spreads or options.columns):
        patterns = ",".join(f"{name}*" for name in models)
        example = for_programs(f", as in --judge '{patterns}'")
        ask(
            "llm-on-panel",
            f"who are the judges? {listed(numbered)} lists several scores, beside {listed(models)}",
            f"Name them with {flag('judges')}{example}.",
            {listed(models): {"judges": [f"{name}*" for name in models]}},
            table.origin,
        )


def _seems_scores(header: str, value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    has_score = isinstance(first, dict) and "score" in map(usual_keyword, map(str, first))
    return has_score or looks_like_rater(header) or bool(_ABOUT_SCORES.search(folded(header)))


def _lone_scores(values: list[Any]) -> list[str] | None:
    """Return each cell's score, if every cell holds at most one, under the same key."""
    cells = [entry[0] if isinstance(entry, list) and len(entry) == 1 else entry for entry in values]
    keys = {key for entry in cells if isinstance(entry, dict) for key in entry}
    jobs = {key: usual_keyword(str(key)) for key in keys}
    likely = [key for key in keys if jobs[key] == "score" or len(keys) == 1]
    if (keys and len(likely) != 1) or {"rater", "criterion"} & set(jobs.values()):
        return None
    scores = [entry.get(likely[0]) if isinstance(entry, dict) and entry else entry for entry in cells]
    if any(isinstance(entry, dict | list) and entry for entry in scores):
        return None
    return ["" if entry in ([], {}) else cell_text(entry) for entry in scores]


def _by_position(value: Any) -> Any:
    """Number the entries of a list that does not say whose they are."""
    if not isinstance(value, list) or lists_ratings(value):
        return value
    return {str(position): entry for position, entry in enumerate(value, 1)}
