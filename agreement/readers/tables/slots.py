"""A row for each item, with a numbered pair of columns for each rating: rater1, score1, rater2, score2."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from agreement.readers.column import Column, constant, stacked
from agreement.readers.findings import Findings
from agreement.readers.headers import all_matching, expanded, looks_like_machine, usual_keyword
from agreement.readers.options import Options
from agreement.readers.table import Table
from agreement.readers.tables.score_columns import holds_scores

_NUMBERED = re.compile(r"([a-z]+)[ _.-]?(\d+|(?<=[ _.-])[a-z])(?:[ _.-]([a-z]+))?")


def without_slots(table: Table, options: Options, findings: Findings) -> Table:
    """Put the pairs one below the other. A judge beside them has one column, headed by its name."""
    if options.spreads or {"rater", "score"} & set(options.columns):
        return table
    pairs = _pairs(table)
    if len(pairs) < 2 or any(usual_keyword(name) == "score" for name in table.columns):
        return table
    paired = {name for pair in pairs for name in pair}
    rest = [name for name in table.columns if name not in paired]
    named = all_matching(expanded(options.named_raters, rest), rest)
    lone = [
        name
        for name in rest
        if (name in named or looks_like_machine(name)) and holds_scores(table.columns[name], options)
    ]
    raters: list[Column] = [table.columns[rater] for rater, _ in pairs]
    raters += [constant(name, len(table)) for name in lone]
    scores = [table.columns[name] for name in [*(score for _, score in pairs), *lone]]
    findings.note(
        "paired-columns",
        f"Read as pairs of a rater and a score: {'; '.join([*map(', '.join, pairs), *lone])}.",
    )
    long = replace(table, columns={name: table.columns[name] for name in rest if name not in lone})
    long = long.take(np.tile(np.arange(len(table)), len(scores)))
    long = replace(long, columns={**long.columns, "rater": stacked(raters), "score": stacked(scores)})
    if "read_order" not in {*long.columns, *options.columns}:
        slots = [str(number) for number in range(1, len(pairs) + 1)] + [""] * len(lone)
        order = stacked([constant(slot, len(table)) for slot in slots])
        long = replace(long, columns={**long.columns, "read_order": order})
    return long.take(long.columns["rater"].filled | long.columns["score"].filled)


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
