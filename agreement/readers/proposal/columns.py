"""The job of each column of one table."""

from dataclasses import replace

import numpy as np

from agreement.core import Guess, listed
from agreement.matrix import Scale
from agreement.readers.column import from_cells
from agreement.readers.findings import Findings, wrong_file
from agreement.readers.headers import all_matching, bare, chosen_columns, named_columns, usual_keyword
from agreement.readers.layout import UNNAMED_RATER, Layout
from agreement.readers.long_rows import LongRows
from agreement.readers.options import FIELDS, KEYS, OPTIONAL, PLURAL, Options
from agreement.readers.patterns import field_names
from agreement.readers.proposal.header_levels import level_fields
from agreement.readers.proposal.headers import (
    ask_about_copies,
    pattern_columns,
    slot_fields,
    with_numbered_copies,
)
from agreement.readers.proposal.keys import is_key, require_keys, settle_pair
from agreement.readers.proposal.scores import guess_scores, guess_votes
from agreement.readers.score_columns import guess_score_columns
from agreement.readers.scores import score_texts
from agreement.readers.table import UNNAMED, Table


def propose(table: Table, options: Options, rater: str, findings: Findings) -> tuple[Table, Layout]:
    """Follow the keywords, fill in the rest by the columns' names, and ask where that leaves several readings.

    `rater` is the rater of a table among several, if it names none. The table is returned with copies of a
    question numbered.
    """
    if not len(table):
        raise wrong_file(table.origin, "has no rows of ratings")
    anonymous = options.anonymous or bool(options.categories)
    layout = Layout(rater=rater, anonymous=anonymous, recode=options.recode, missing=options.missing)
    # Headers may have a structure of their own: copies of a question, several levels, or numbered pairs.
    if not (table.format.columns or options.columns or options.categories):
        table, layout.fields = with_numbered_copies(table, options, findings)
        layout.fields = layout.fields or level_fields(table, options, findings, is_alone=not rater)
        if not layout.fields:
            layout.fields, layout.slots = slot_fields(table, options, findings)
    layout.chosen = _chosen_beside_headers(table, layout, options)
    findings.layouts[table.origin] = layout  # a question about one column leaves the others' jobs standing
    is_vote = settle_pair(table, layout, options)
    if not layout.fields and "score" not in layout.chosen:
        _find_scores(table, layout, options, is_vote)
    if anonymous:
        _add_named_raters(table, layout, options)
        layout.rater = (
            rater or UNNAMED_RATER
        )  # a file's name stays until it is known whether that is a judge's
    elif not is_vote:
        layout.rater = rater or _sole_rater(table, layout, options)
    elif options.jobs.get("rater") == () and not all_matching(options.named_raters, [rater]):
        layout.rater = ""
    require_keys(table, layout, options, needs_rater=not is_vote)
    ask_about_copies(table, layout, options)
    layout.guessed = _guessed(table, layout, options)
    if len(layout.categories) > 1 and not options.recode:  # one that nobody chose is a level too
        numbers = score_texts(from_cells(layout.categories)).number
        scale = (
            Scale.ordinal(sorted(numbers)) if np.isfinite(numbers).all() else Scale.nominal(layout.categories)
        )
        table = replace(table, format=replace(table.format, scale=scale))
    if not table.format.columns:
        findings.note("columns", f"Columns: {'; '.join(_described(layout))}.")
    return table, layout


def _chosen_beside_headers(table: Table, layout: Layout, options: Options) -> dict[str, list[str]]:
    """The keywords that the headers answer are not looked for among the other columns."""
    if layout.fields or options.columns or options.categories:
        in_headers = {*layout.in_headers, *field_names(options.columns)} & set(FIELDS)
        settled = dict.fromkeys([*in_headers, "reason", "abstained", "read_order"], ())
        options = replace(options, spreads={}, jobs={**settled, **options.jobs, "score": ()})
    rest = replace(table, columns={name: table.columns[name] for name in layout.free(table)})
    return chosen_columns(rest, options, optional=OPTIONAL if layout.rater else ())


def _find_scores(table: Table, layout: Layout, options: Options, is_vote: bool) -> None:
    """Find the score columns of a wide table, or else guess the one of a long table."""
    free = [name for name in layout.free(table) if not name.startswith(UNNAMED)]
    taken = table.columns.keys() - set(free)
    if options.columns:
        layout.fields = pattern_columns(table, free, options.columns)
    elif options.categories:
        layout.categories = tuple(named_columns(table, options.categories, taken))
        layout.fields = {name: {} for name in layout.categories}
    elif options.spreads:
        [(key, wanted)] = options.spreads.items()
        layout.fields = {name: {key: name} for name in named_columns(table, wanted, taken)}
    else:
        key, wide = (guess_votes if is_vote else guess_scores)(table, layout, options)
        if key == "score":
            layout.chosen["score"] = wide
        else:
            layout.fields = {name: {key: name} for name in wide}


def _add_named_raters(table: Table, layout: Layout, options: Options) -> None:
    """The named judges and references may have columns of their own, beside anonymous scores or counts."""
    named = all_matching(options.named_raters, layout.free(table))
    if named and "rater" not in layout.chosen and not layout.in_headers:
        unnamed = {
            name: {"rater": UNNAMED_RATER} for name in [*layout.fields, *layout.chosen.pop("score", ())]
        }
        layout.fields = unnamed | {name: {"rater": name} for name in table.columns if name in named}


def _sole_rater(table: Table, layout: Layout, options: Options) -> str:
    """A lone file that names no rater is one rater's, if it scores nothing twice and has no other scores."""
    if layout.names_raters or "item" not in layout.chosen or "item" in layout.in_headers or not table.name:
        return ""
    has_more = not options.names_scores and guess_score_columns(
        table, {**layout.chosen, "": layout.wide}, options
    )
    return "" if has_more or not is_key(table, layout) else table.name


def _guessed(table: Table, layout: Layout, options: Options) -> tuple[str, ...]:
    """Name the keywords that neither the user, the format nor a header of that very name has settled."""
    guessed = [
        key
        for key, names in layout.chosen.items()
        if bare(names[0]) != bare(key)
        or (key == "case" and names == layout.chosen.get("item"))
        or (layout.fields and key in ("reason", "abstained"))
    ]
    if not options.names_scores and not layout.slots and UNNAMED_RATER not in layout.labels("rater"):
        guessed += [word for key, word in PLURAL.items() if layout.labels(key)][:1]
    if layout.numbers_rows and "item" not in options.jobs:
        guessed.append("row")
    return tuple(key for key in guessed if key not in options.jobs and key not in table.format.columns)


def _described(layout: Layout) -> list[str]:
    said = [f"{key} = {' + '.join(layout.chosen[key])}" for key in FIELDS if key in layout.chosen]
    said += [f"{PLURAL.get(key, key)} = {listed(labels)}" for key in KEYS if (labels := layout.labels(key))]
    if layout.rater and not layout.anonymous and not layout.names_raters:
        said.append("rater = the name of the file or sheet")
    return [*said, "item = the row's number"] if layout.numbers_rows else said


def record_guesses(rows: LongRows, has_header_rows: bool, findings: Findings) -> None:
    """A column headed by its keyword is no guess. Where files differ, renaming it to that declares it."""
    layouts = rows.layouts
    for key, names in (
        (key, layout.chosen[key]) for key in FIELDS for layout in layouts if key in layout.guessed
    ):
        found = {tuple(other.chosen.get(key, ())) for other in layouts} - ({()} if key in OPTIONAL else set())
        # Several columns name the question of a vote, if they were declared to name its case.
        header, *more = names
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
