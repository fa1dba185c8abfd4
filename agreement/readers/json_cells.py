"""Scores inside cells of JSON: {"score": 4, "reason": "..."}, or a list with an entry for each rater."""

import re
from dataclasses import replace
from typing import Any

from agreement.core import listed
from agreement.readers.column import Column, cell_text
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
from agreement.readers.sources import keys_of, lists_ratings, nested, object_in, with_json_opened
from agreement.readers.table import Table

_ABOUT_SCORES = re.compile(r"annotat|rating|score|grade|label|vote|judg|verdict|human|expert|metric")
_SAMPLE = 20


def without_json(table: Table, options: Options, findings: Findings) -> Table:
    """Open the columns of JSON that hold scores. Any other, such as a conversation, stays text."""
    lone, opened = {}, []
    for header, column in () if table.format.columns else table.columns.items():
        if _holds_scores(header, column, table, options):
            values = list(map(_parsed, column.texts()))
            if not _has_path(header, options) and (scores := _lone_scores(values)) is not None:
                lone[header] = replace(column.renamed(scores), kind=None)
            elif not any(isinstance(entry, list) and entry and isinstance(entry[0], str) for entry in values):
                opened.append(header)
    if read := [header for header in table.columns if header in lone or header in opened]:
        findings.note("json-cells", f"Read the JSON in {listed(read)}.")
    table = replace(table, columns={**table.columns, **lone})
    table = with_json_opened(table, dict.fromkeys(opened, _by_position)) if opened else table
    if numbered := [name for name in opened if any(path.startswith(f"{name}.2") for path in table.columns)]:
        _require_roles(numbered, table, options)
        findings.note(
            "numbered-entries", f"The entries of {listed(numbered)} are named by their place in the list."
        )
    return table


def _holds_scores(header: str, column: Column, table: Table, options: Options) -> bool:
    """Tell whether a column holds JSON, and a keyword, its header or its keys say that the scores are in there."""
    sample = map(_parsed, column.values[:_SAMPLE].to_pylist())
    first = next((entry for entry in sample if isinstance(entry, dict | list) and entry), None)
    if first is None or (options.anonymous and isinstance(first, list) and not isinstance(first[0], dict)):
        return False
    named = options.jobs.get("score", ())
    if all_matching([*named, *options.score_columns, *options.named_raters], [header]) or _has_path(
        header, options
    ):
        return True
    if named or "score" in map(usual_keyword, table.columns):
        return not named and usual_keyword(header) == "score"
    has_score = "score" in map(usual_keyword, map(str, object_in(first)))
    return has_score or looks_like_rater(header) or bool(_ABOUT_SCORES.search(folded(header)))


def _has_path(header: str, options: Options) -> bool:
    names = [*options.used_columns, *options.named_raters, *options.columns]
    return any(f"{folded(header)}." in folded(name) for name in names)


def _parsed(text: str) -> Any:
    """Text pasted from a web page has no-break spaces."""
    return nested(text.replace("\xa0", " "))


def _require_roles(numbered: list[str], table: Table, options: Options) -> None:
    """Nothing in such a file says who is a person, and a list of people often stands beside several models."""
    models = dict.fromkeys(
        name.rpartition(".")[0] or name for name in table.columns if looks_like_machine(name)
    )
    if models and not (options.roles or options.spreads or options.columns):
        patterns = [f"{name}*" for name in models]
        example = for_programs(f", as in --judge '{','.join(patterns)}'")
        ask(
            "llm-on-panel",
            f"who are the judges? {listed(numbered)} lists several scores, beside {listed(models)}",
            f"Name them with {flag('judges')}{example}.",
            {listed(models): {"judges": patterns}},
            table.origin,
        )


def _lone_scores(values: list[Any]) -> list[str] | None:
    """Return each cell's score, if every cell holds at most one, under the same key."""
    cells = [entry[0] if isinstance(entry, list) and len(entry) == 1 else entry for entry in values]
    jobs = {key: usual_keyword(str(key)) for key in keys_of(cell for cell in cells if isinstance(cell, dict))}
    likely = [key for key, job in jobs.items() if job == "score" or len(jobs) == 1]
    if (jobs and len(likely) != 1) or {"rater", "criterion"} & set(jobs.values()):
        return None
    scores = [entry.get(likely[0]) if isinstance(entry, dict) and entry else entry for entry in cells]
    if any(isinstance(entry, dict | list) and entry for entry in scores):
        return None
    return ["" if entry in ([], {}) else cell_text(entry) for entry in scores]


def _by_position(text: str) -> Any:
    """Parse a cell, and number the entries of a list that does not say whose they are."""
    value = _parsed(text)
    is_numbered = isinstance(value, list) and not lists_ratings(value)
    return {str(position): entry for position, entry in enumerate(value, 1)} if is_numbered else value
