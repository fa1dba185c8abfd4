"""A row for each item, with a numbered pair of columns for each rating: rater1, score1, rater2, score2."""

import re
from collections import defaultdict

from agreement.readers.findings import Findings
from agreement.readers.headers import all_matching, expanded, looks_like_machine, usual_keyword
from agreement.readers.layout import HeaderFields
from agreement.readers.options import Options
from agreement.readers.table import Table
from agreement.readers.tables import holds_scores

_NUMBERED = re.compile(r"([a-z]+)[ _.-]?(\d+|(?<=[ _.-])[a-z])(?:[ _.-]([a-z]+))?")


def slot_fields(table: Table, options: Options, findings: Findings) -> tuple[HeaderFields, dict[str, str]]:
    """Return the score columns, and the column of raters beside each. A judge has one column, headed by its name."""
    if options.spreads or {"rater", "score"} & set(options.jobs):
        return {}, {}
    pairs = _pairs(table)
    if len(pairs) < 2 or any(usual_keyword(name) == "score" for name in table.columns):
        return {}, {}
    rest = [name for name in table.columns if not any(name in pair for pair in pairs)]
    named = all_matching(expanded(options.named_raters, rest), rest)
    lone = [
        name
        for name in rest
        if (name in named or looks_like_machine(name)) and holds_scores(table.columns[name], options)
    ]
    findings.note(
        "paired-columns",
        f"Read as pairs of a rater and a score: {'; '.join([*map(', '.join, pairs), *lone])}.",
    )
    fields = {
        score: {} if "read_order" in options.jobs else {"read_order": str(number)}
        for number, (_, score) in enumerate(pairs, 1)
    }
    return fields | {name: {"rater": name} for name in lone}, {score: rater for rater, score in pairs}


def _pairs(table: Table) -> list[tuple[str, str]]:
    """Match "grader_1" with "score_1" or "grader_1_score"."""
    raters, scores = defaultdict(list), defaultdict(list)
    for name in table.columns:
        if match := _NUMBERED.fullmatch(name.lower()):
            kind, slot, ending = usual_keyword(match[1]), match[2], match[3] or ""
            if (kind == "score" and not ending) or (kind == "rater" and usual_keyword(ending) == "score"):
                scores[slot].append(name)
            elif kind == "rater" and ending in ("", "id", "name"):
                raters[slot].append(name)
    if set(raters) != set(scores) or any(len(names) > 1 for names in [*raters.values(), *scores.values()]):
        return []
    return [(raters[slot][0], scores[slot][0]) for slot in sorted(raters, key=lambda slot: (len(slot), slot))]
