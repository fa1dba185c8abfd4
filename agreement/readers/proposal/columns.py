"""The job of each column of one table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agreement.core import Guess, listed
from agreement.matrix import Scale
from agreement.readers.column import from_cells, joined
from agreement.readers.findings import Findings, ask, wrong_file
from agreement.readers.headers import all_matching, bare, chosen_columns, flag, named_columns, usual_keyword
from agreement.readers.layout import UNNAMED_RATER, HeaderFields, Layout
from agreement.readers.long_rows import LongRows
from agreement.readers.options import FIELDS, KEYS, OPTIONAL, PLURAL, Options
from agreement.readers.patterns import field_names
from agreement.readers.proposal.header_levels import level_fields
from agreement.readers.proposal.headers import (
    pattern_columns,
    repeat_fields,
    slot_fields,
    with_numbered_copies,
)
from agreement.readers.proposal.keys import require_keys, settle_pair
from agreement.readers.proposal.scores import guess_scores, guess_votes, judges_beside
from agreement.readers.scores import score_texts
from agreement.readers.table import UNNAMED, Table
from agreement.readers.tables import guess_score_columns


def propose(table: Table, options: Options, rater: str, findings: Findings) -> tuple[Table, Layout]:
    """Follow the keywords, fill in the rest by the columns' names, and ask where that leaves several readings.

    `rater` is the rater of a table among several, if it names none. The table is returned with copies of a
    question numbered.
    """
    if not len(table):
        raise wrong_file(table.origin, "has no rows of ratings")
    table, fields, slots = _stated_fields(table, options, findings, is_alone=not rater)
    # The keywords that the headers answer are not looked for among the other columns.
    in_headers = {key for said in fields.values() for key in said} | ({"rater"} if slots else set())
    if options.columns:
        in_headers = set(field_names(options.columns))
    taken = {*fields, *slots.values()}
    rest = replace(
        table, columns={name: column for name, column in table.columns.items() if name not in taken}
    )
    search = options
    if fields or options.columns or options.categories:
        settled = dict.fromkeys([*in_headers & set(FIELDS), "reason", "abstained", "read_order"], ())
        search = replace(options, spreads={}, jobs={**settled, **options.jobs, "score": ()})
    chosen = chosen_columns(rest, search, optional=OPTIONAL if rater else ())
    is_vote = settle_pair(table, chosen, options)
    is_guess = bool(fields) and not options.names_scores and not slots
    try:
        if not fields and "score" not in chosen:
            is_guess = not options.names_scores
            fields = _wide_fields(table, chosen, options, rater, is_vote)
        categories = tuple(fields) if options.categories else ()
        is_anonymous = options.anonymous or bool(options.categories)
        if (
            is_anonymous
            and "rater" not in chosen
            and (judges := judges_beside(table, chosen, fields, options))
        ):
            fields = {name: {"rater": UNNAMED_RATER} for name in [*fields, *chosen.pop("score", ())]} | judges
        in_headers |= {key for said in fields.values() for key in said}
        if is_anonymous:
            rater = rater or UNNAMED_RATER  # a file's name stays until it is known whether that is a judge's
        elif not is_vote:
            rater = rater or _sole_rater(table, chosen, in_headers, fields, options)
        elif options.jobs.get("rater") == () and not all_matching(options.named_raters, [rater]):
            rater = ""
        taken = {*fields, *slots.values()}
        numbers_rows = require_keys(table, chosen, taken, in_headers, rater, options, needs_rater=not is_vote)
    finally:  # a question about one column leaves the others' jobs standing
        layout = Layout(chosen=chosen, fields=fields, slots=slots, rater=rater)
        findings.layouts[table.origin] = layout
    _refuse_copies(
        table, [*fields, *(name for names in chosen.values() for name in names)], in_headers, options
    )
    layout = replace(
        layout,
        numbers_rows=numbers_rows,
        categories=categories,
        anonymous=is_anonymous,
        recode=options.recode,
        missing=options.missing,
        guessed=_guessed(table, layout, options, is_guess, numbers_rows),
    )
    if len(categories) > 1 and not options.recode:  # one that nobody chose is a level too
        table = replace(table, format=replace(table.format, scale=_scale_of(categories)))
    if not table.format.columns:
        findings.note("columns", f"Columns: {'; '.join(_described(layout))}.")
    return table, layout


def _scale_of(categories: Sequence[str]) -> Scale:
    numbers = score_texts(from_cells(categories)).number
    return Scale.ordinal(sorted(numbers)) if np.isfinite(numbers).all() else Scale.nominal(categories)


def _stated_fields(
    table: Table, options: Options, findings: Findings, *, is_alone: bool
) -> tuple[Table, HeaderFields, dict[str, str]]:
    """Read the headers that have a structure of their own: copies of a question, levels, or numbered slots."""
    if table.format.columns or options.columns or options.categories:
        return table, {}, {}
    if fields := repeat_fields(table, options, findings):
        return table, fields, {}
    table = with_numbered_copies(table, options, findings)
    if fields := level_fields(table, options, findings, is_alone=is_alone):
        return table, fields, {}
    return table, *slot_fields(table, options, findings)


def _wide_fields(
    table: Table, chosen: dict[str, list[str]], options: Options, rater: str, is_vote: bool
) -> HeaderFields:
    """Find the score columns. A lone one that is guessed goes into `chosen`."""
    taken = [name for names in chosen.values() for name in names]
    taken += [name for name in table.columns if name.startswith(UNNAMED)]
    if options.columns:
        return pattern_columns(table, [name for name in table.columns if name not in taken], options.columns)
    if options.categories:
        return {name: {} for name in named_columns(table, options.categories, taken)}
    if options.spreads:
        [(key, wanted)] = options.spreads.items()
        wide = named_columns(table, wanted, taken)
    else:
        key, wide = (
            guess_votes(table, chosen, options) if is_vote else guess_scores(table, chosen, rater, options)
        )
    if key == "score":
        chosen["score"] = wide
        return {}
    return {name: {key: name} if key else {} for name in wide}


def _sole_rater(
    table: Table, chosen: dict[str, list[str]], in_headers: set[str], fields: HeaderFields, options: Options
) -> str:
    """A lone file that names no rater is one rater's, if it scores nothing twice and has no other scores."""
    keys = [table.columns[name] for key in ("item", "criterion", "run") for name in chosen.get(key, ())]
    if "rater" in chosen or "item" not in chosen or {"rater", "item"} & in_headers or not table.name:
        return ""
    has_more = not options.names_scores and guess_score_columns(table, {**chosen, "": list(fields)}, options)
    return "" if has_more or joined(keys).size < len(table) else table.name


def _guessed(
    table: Table, layout: Layout, options: Options, is_wide_guess: bool, numbers_rows: bool
) -> tuple[str, ...]:
    """Name the keywords that neither the user, the format nor a header of that very name has settled."""
    chosen = layout.chosen
    is_shared = "case" in chosen and chosen["case"] == chosen.get("item")
    guessed = [
        key
        for key, names in chosen.items()
        if bare(names[0]) != bare(key)
        or (key == "case" and is_shared)
        or (layout.fields and key in ("reason", "abstained"))
    ]
    if is_wide_guess:
        guessed += [word for key, word in PLURAL.items() if layout.labels(key)][:1]
    if numbers_rows and "item" not in options.jobs:
        guessed.append("row")
    return tuple(key for key in guessed if key not in options.jobs and key not in table.format.columns)


def _described(layout: Layout) -> list[str]:
    said = [f"{key} = {' + '.join(layout.chosen[key])}" for key in FIELDS if key in layout.chosen]
    said += [f"{PLURAL.get(key, key)} = {listed(labels)}" for key in KEYS if (labels := layout.labels(key))]
    if layout.rater and not layout.anonymous and not layout.names_raters:
        said.append("rater = the name of the file or sheet")
    return [*said, "item = the row's number"] if layout.numbers_rows else said


def _refuse_copies(table: Table, used: list[str], in_headers: set[str], options: Options) -> None:
    are_numbered = "item" in in_headers and ("criterion" in in_headers or "score" in options.jobs)
    if (twice := sorted(set(table.copies.values()).intersection(used))) and not are_numbered:
        ask(
            "copies",
            f"more than one column is headed {listed(map(repr, twice))}",
            f"Rename or remove one. If each copy is another item or rater, give the header and a * as "
            f"{flag('items')} or {flag('raters')}; "
            f"for several questions about each item, name them with {flag('criteria')}.",
            {f"Each copy is another {key}": {PLURAL[key]: [f"{twice[0]}*"]} for key in ("item", "rater")},
            table.origin,
        )


def record_guesses(rows: LongRows, has_header_rows: bool, findings: Findings) -> None:
    """A column headed by its keyword is no guess. Where files differ, renaming it to that declares it."""
    layouts = rows.layouts
    for key in FIELDS:
        found = {tuple(other.chosen.get(key, ())) for other in layouts} - ({()} if key in OPTIONAL else set())
        for layout in layouts:
            if key not in layout.guessed:
                continue
            # Several columns name the question of a vote, if they were declared to name its case.
            header, *more = names = layout.chosen[key]
            claim = f"the {key} is the {'columns' if more else 'column'} {listed(names)}"
            evidence = "a usual name" if usual_keyword(header) == key else "no other column fits"
            if more or len(found) == 1:
                findings.guess(Guess(claim, evidence, key, names if more else header))
            else:
                findings.guess(Guess(claim, evidence, "rename", {header: key}))
    if any("row" in other.guessed for other in layouts):
        findings.guess(Guess("each row is an item", "no column names the items", "item", ""))
    for key, word in PLURAL.items():
        labels = (label for layout in layouts if word in layout.guessed for label in layout.labels(key))
        if names := list(dict.fromkeys(labels)):
            findings.guess(
                Guess(f"the {word} are the columns {listed(names)}", "they hold scores", word, names)
            )
    # One keyword serves all files, so it can declare only header rows that they share.
    header_rows = {table.header_rows for table in rows.tables} - {()}
    if len(header_rows) == 1 and (shared := header_rows.pop()) != (1,) and not has_header_rows:
        evidence = "labels stand over labels" if len(shared) > 1 else "the first row that names the columns"
        claim = f"the header is in {'rows' if len(shared) > 1 else 'row'} {listed(shared)}"
        findings.guess(Guess(claim, evidence, "header_rows", ",".join(map(str, shared))))
