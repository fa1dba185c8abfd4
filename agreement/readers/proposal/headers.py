"""What the headers say of the scores below them: by a pattern, as copies of one question, or in numbered pairs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agreement.core import RatingsError, counted, listed
from agreement.readers.findings import Findings, ask
from agreement.readers.headers import all_matching, flag, looks_like_machine, usual_keyword
from agreement.readers.layout import HeaderFields
from agreement.readers.options import Options
from agreement.readers.patterns import pattern_fields
from agreement.readers.table import Table
from agreement.readers.tables import holds_scores

_NUMBERED = re.compile(r"([a-z]+)[ _.-]?(\d+|(?<=[ _.-])[a-z])(?:[ _.-]([a-z]+))?")


def _copies(table: Table) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = defaultdict(list)
    for name in table.columns if table.copies else ():
        groups[table.copies.get(name, name)].append(name)
    return {question: names for question, names in groups.items() if len(names) > 1}


def repeat_fields(table: Table, options: Options, findings: Findings) -> HeaderFields:
    """Where rows are respondents, the first copy of each named question is about item 1, the second about item 2."""
    groups = _copies(table)
    wanted = [*options.spreads.get("criterion", ()), *options.jobs.get("score", ())]
    named = all_matching(wanted, groups)
    asked = {question: names for question, names in groups.items() if question in named}
    counts = {len(names) for names in asked.values()}
    names_raters = "rater" in options.jobs or "rater" in map(usual_keyword, table.columns)
    if len(counts) != 1 or not names_raters or "item" in options.jobs or "item" in table.columns:
        return {}
    findings.note(
        "repeated-questions", f"The repeats of {listed(asked)} are items 1 to {counts.pop()}, from the left."
    )
    return {
        name: {"item": str(number), **({"criterion": question} if options.spreads else {})}
        for question, names in asked.items()
        for number, name in enumerate(names, 1)
    }


def with_numbered_copies(table: Table, options: Options, findings: Findings) -> Table:
    """Number the copies of a question that a pattern names. Copies that nobody answered are left out."""
    if not (groups := _copies(table)):
        return table
    patterns = [given for key in ("item", "rater") for given in options.spreads.get(key, ()) if "*" in given]
    by_pattern = all_matching(patterns, groups)
    columns, copies, renamed = dict(table.columns), dict(table.copies), dict[str, str]()
    for question, names in groups.items():
        filled = [name for name in names if columns[name].size] or names[:1]
        if empty := [columns.pop(name) for name in names if name not in filled]:
            findings.note(
                "empty-copies", f"Left out {counted(len(empty), 'empty column')} headed {question!r}."
            )
        if len(filled) > 1 and question in by_pattern:
            renamed |= {name: f"{question} ({number})" for number, name in enumerate(names, 1)}
            findings.note("repeated-questions", f"Numbered the columns headed {question!r} from the left.")
        else:
            renamed[filled[0]] = question
    return replace(
        table,
        columns={renamed.get(name, name): column for name, column in columns.items()},
        copies={name: first for name, first in copies.items() if name in columns and name not in renamed},
    )


def slot_fields(table: Table, options: Options, findings: Findings) -> tuple[HeaderFields, dict[str, str]]:
    """Return the score columns, and the column of raters beside each. A judge has one column, headed by its name."""
    if options.spreads or {"rater", "score"} & set(options.jobs):
        return {}, {}
    pairs = _pairs(table)
    if len(pairs) < 2 or any(usual_keyword(name) == "score" for name in table.columns):
        return {}, {}
    rest = [name for name in table.columns if not any(name in pair for pair in pairs)]
    named = all_matching(options.named_raters, rest)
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


def pattern_columns(table: Table, headers: list[str], patterns: Sequence[str]) -> HeaderFields:
    """Return the fields of the headers that fit ``columns``."""
    fields = {
        header: found
        for header in headers
        if (found := next(filter(None, _matches(patterns, header, table.paths.get(header, ()))), None))
    }
    if not fields:
        raise RatingsError(
            f"no column fits {listed(patterns)}",
            f"The pattern in {flag('columns')} must fit a whole header, such as {listed(headers, 6)}.",
            table.origin,
        )
    # A header such as note_no or free_text fits {rater}_{criterion} too.
    uses = Counter(part for said in fields.values() for part in said.items())
    stray = [
        name
        for name, said in fields.items()
        if len(said) > 1 and all(uses[part] == 1 for part in said.items())
    ]
    if 0 < len(stray) < len(fields):
        first = next(iter(table.columns))
        ask(
            "stray-column",
            f"does {listed(stray)} hold scores? It fits the pattern, and shares no field with the other headers",
            f"Give it another job, leave it out with {flag('ignore')}, or make the pattern narrower.",
            {
                **({f"{first} names the items": {"item": first}} if first in stray else {}),
                "No, leave out such columns": {"ignore": stray},
            },
            table.origin,
        )
    return fields


def _matches(patterns: Sequence[str], header: str, path: tuple[str, ...]) -> Iterator[dict[str, str] | None]:
    """The labels of a stacked header each fill one field, or are joined by "/" or "."."""
    for pattern in patterns:
        by_level = re.sub(r"(?<=[}*])[ _./](?=[{*])", "\n", pattern)
        if by_level.count("\n") == len(path) - 1 > 0:
            yield pattern_fields(by_level, "\n".join(path))
        yield from (
            pattern_fields(pattern, text) for text in ("/".join(path), ".".join(path), header) if text
        )
