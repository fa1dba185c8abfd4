"""Reading: propose a layout for each table, ask what is open, apply the layouts and build the matrix."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from agreement.core import Fault, RatingsError, listed, suggestion
from agreement.matrix import Parts
from agreement.readers.applying import apply
from agreement.readers.asking import scoped
from agreement.readers.assembly import assemble
from agreement.readers.declarations import prepared
from agreement.readers.findings import Findings
from agreement.readers.headers import matching_names, named_columns
from agreement.readers.layout import Loaded
from agreement.readers.long_rows import LongRows, end_to_end
from agreement.readers.options import OPTIONAL, Options
from agreement.readers.proposal import (
    own_raters,
    propose,
    record_guesses,
    with_shared_raters,
    with_sheets_as_criteria,
)
from agreement.readers.questions import ask_about_files, ask_about_table


def read_tables(loaded: Sequence[Loaded], shared: Options, findings: Findings) -> Parts:
    """`shared` holds the keywords of the whole study."""
    headers = [header for table, _ in loaded for header in table.columns]
    loaded = with_shared_raters(prepared(loaded, findings))
    pieces, asked = [], list[Sequence[Fault]]()
    for (table, options), rater in zip(loaded, own_raters(loaded), strict=True):
        try:
            pieces.append(apply(*propose(table, options, rater, findings), findings))
            ask_about_table(pieces[-1], options, findings)
            asked.append(())
        except RatingsError as error:
            asked.append(error.faults)
    if any(asked):
        raise RatingsError(dict.fromkeys([*findings.faults, *_scoped(asked, loaded, shared)]))
    pieces = with_sheets_as_criteria(pieces, loaded, findings)
    rows = end_to_end(_with_new_names(pieces, loaded, headers, findings))
    for table, options in loaded:
        # If no table had a column that the user named, this raises the error.
        named_columns(
            table, [name for key in OPTIONAL if key not in rows.fields for name in options.jobs.get(key, ())]
        )
    record_guesses(rows, any(options.header_rows for _, options in loaded), findings)
    ask_about_files(rows)
    columns = {key: names for _, options in reversed(loaded) for key, names in options.jobs.items()}
    return assemble(rows, replace(shared, jobs=columns, spreads=loaded[0].options.spreads), findings)


def _scoped(asked: list[Sequence[Fault]], loaded: Sequence[Loaded], shared: Options) -> list[Fault]:
    """An answer holds for all tables if all ask alike, and else for the table that asked."""
    answers = [[fault.answers[:1] for fault in faults] for faults in asked]
    if not shared.tables and all(own == answers[0] for own in answers):
        return [fault for faults in asked for fault in faults]
    files = [table.file for table, _ in loaded]
    return [
        fault
        for faults, (table, _) in zip(asked, loaded, strict=True)
        for fault in scoped(faults, table.file, table.sheet if files.count(table.file) > 1 else "")
    ]


def _with_new_names(
    pieces: list[LongRows], loaded: Sequence[Loaded], headers: list[str], findings: Findings
) -> list[LongRows]:
    """Apply ``rename`` to raters, criteria, cases and runs. `headers` are those that the files had."""
    if not (wanted := {old: new for _, options in loaded for old, new in options.rename.items()}):
        return pieces
    names = [
        {
            key: list(rows.fields[key].texts())
            for key in ("rater", "criterion", "case", "run")
            if key in rows.fields
        }
        for rows in pieces
    ]
    known = dict.fromkeys([*headers, *(name for own in names for name in chain(*own.values()))])
    for old in sorted(old for old in wanted if old not in known and not matching_names(old, headers)):
        findings.fault(
            f"there is no column, rater or criterion {old!r} to rename", suggestion(old, list(known)[:200])
        )
    findings.note("renamed", f"Renamed: {listed(f'{old!r} is {new!r}' for old, new in wanted.items())}.")
    return [
        rows.with_fields(
            **{
                key: rows.fields[key].renamed([options.rename.get(name, name) for name in texts])
                for key, texts in own.items()
            }
        )
        for rows, (_, options), own in zip(pieces, loaded, names, strict=True)
    ]
