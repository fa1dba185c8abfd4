"""What the headers say of the scores below them: by a pattern, as copies of one question, or in numbered pairs."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap

from agreement.core import RatingsError, counted, listed
from agreement.readers.findings import Findings, ask
from agreement.readers.headers import all_matching, flag, looks_like_machine, usual_keyword
from agreement.readers.layout import HeaderFields, Layout
from agreement.readers.options import PLURAL, Options
from agreement.readers.patterns import pattern_fields
from agreement.readers.score_columns import holds_scores
from agreement.readers.table import Table


def with_numbered_copies(table: Table, options: Options, findings: Findings) -> tuple[Table, HeaderFields]:
    """Number the columns that one question heads, if a keyword names it. Copies that nobody answered are left out.

    Where rows are respondents, the first copy of each question is about item 1, and the fields say so.
    """
    copies: dict[str, list[str]] = {question: [] for question in table.copies.values()}
    for name in table.columns:
        if (question := table.copies.get(name, name)) in copies:
            copies[question].append(name)
    named = all_matching([*options.spreads.get("criterion", ()), *options.jobs.get("score", ())], copies)
    asked = {question: names for question, names in copies.items() if question in named and len(names) > 1}
    counts = {len(names) for names in asked.values()}
    names_raters = "rater" in options.jobs or "rater" in map(usual_keyword, table.columns)
    if len(counts) == 1 and names_raters and "item" not in {*options.jobs, *table.columns}:
        findings.note(
            "repeated-questions",
            f"The repeats of {listed(asked)} are items 1 to {counts.pop()}, from the left.",
        )
        return table, {
            name: {"item": str(number), **({"criterion": question} if options.spreads else {})}
            for question, names in asked.items()
            for number, name in enumerate(names, 1)
        }
    patterns = [given for key in ("item", "rater") for given in options.spreads.get(key, ()) if "*" in given]
    columns, renamed = dict(table.columns), dict[str, str]()
    for question, names in copies.items():
        filled = [name for name in names if columns[name].size] or names[:1]
        if empty := [columns.pop(name) for name in names if name not in filled]:
            findings.note(
                "empty-copies", f"Left out {counted(len(empty), 'empty column')} headed {question!r}."
            )
        if len(filled) > 1 and all_matching(patterns, [question]):
            renamed |= {name: f"{question} ({number})" for number, name in enumerate(names, 1)}
            findings.note("repeated-questions", f"Numbered the columns headed {question!r} from the left.")
        else:
            renamed |= dict.fromkeys(filled[:1], question)
    return replace(
        table,
        columns={renamed.get(name, name): column for name, column in columns.items()},
        copies={
            name: first for name, first in table.copies.items() if name in columns and name not in renamed
        },
    ), {}


def ask_about_copies(table: Table, layout: Layout, options: Options) -> None:
    are_numbered = "item" in layout.in_headers and (
        "criterion" in layout.in_headers or "score" in options.jobs
    )
    used = table.columns.keys() - set(layout.free(table))
    if (twice := sorted(used.intersection(table.copies.values()))) and not are_numbered:
        ask(
            "copies",
            f"more than one column is headed {listed(map(repr, twice))}",
            f"Rename or remove one. If each copy is another item or rater, give the header and a * as "
            f"{flag('items')} or {flag('raters')}; "
            f"for several questions about each item, name them with {flag('criteria')}.",
            {f"Each copy is another {key}": {PLURAL[key]: [f"{twice[0]}*"]} for key in ("item", "rater")},
            table.origin,
        )


def slot_fields(table: Table, options: Options, findings: Findings) -> tuple[HeaderFields, dict[str, str]]:
    """Return the score columns, and the column of raters beside each. A judge has one column, headed by its name."""
    has_scores = (
        options.spreads
        or {"rater", "score"} & set(options.jobs)
        or "score" in map(usual_keyword, table.columns)
    )
    if has_scores or len(slots := _slots(table)) < 2:
        return {}, {}
    rest = Layout(fields={score: {} for score in slots}, slots=slots).free(table)
    named = all_matching(options.named_raters, rest)
    lone = [
        name
        for name in rest
        if (name in named or looks_like_machine(name)) and holds_scores(table.columns[name], options)
    ]
    pairs = [f"{rater}, {score}" for score, rater in slots.items()]
    findings.note("paired-columns", f"Read as pairs of a rater and a score: {'; '.join([*pairs, *lone])}.")
    fields = {
        score: {} if "read_order" in options.jobs else {"read_order": str(number)}
        for number, score in enumerate(slots, 1)
    }
    return fields | {name: {"rater": name} for name in lone}, slots


def _slots(table: Table) -> dict[str, str]:
    """Match "score_1" or "grader_1_score" with "grader_1"."""
    raters, scores = defaultdict(list), defaultdict(list)
    for name in table.columns:
        if match := re.fullmatch(r"([a-z]+)[ _.-]?(\d+|(?<=[ _.-])[a-z])(?:[ _.-]([a-z]+))?", name.lower()):
            kind, slot, ending = usual_keyword(match[1]), match[2], match[3] or ""
            if (kind == "score" and not ending) or (kind == "rater" and usual_keyword(ending) == "score"):
                scores[slot].append(name)
            elif kind == "rater" and ending in ("", "id", "name"):
                raters[slot].append(name)
    if set(raters) != set(scores) or any(len(names) > 1 for names in [*raters.values(), *scores.values()]):
        return {}
    return {scores[slot][0]: raters[slot][0] for slot in sorted(raters, key=lambda slot: (len(slot), slot))}


def pattern_columns(table: Table, headers: list[str], patterns: Sequence[str]) -> HeaderFields:
    """Return the fields of the headers that fit ``columns``."""
    fields = {
        header: found
        for header in headers
        if (found := _fields(patterns, header, table.paths.get(header, ())))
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


def _fields(patterns: Sequence[str], header: str, path: tuple[str, ...]) -> dict[str, str] | None:
    """The labels of a stacked header each fill one field, or are joined by "/" or "."."""
    for pattern in patterns:
        by_level = re.sub(r"(?<=[}*])[ _./](?=[{*])", "\n", pattern)
        tries = [(by_level, "\n".join(path))] if by_level.count("\n") == len(path) - 1 > 0 else []
        tries += [(pattern, text) for text in ("/".join(path), ".".join(path), header)]
        if found := next(filter(None, starmap(pattern_fields, tries)), None):
            return found
    return None
