"""Columns that say how much each row counts: a status, or a frequency."""

import re

from agreement.core import Answer, listed
from agreement.readers.column import combined
from agreement.readers.findings import Findings
from agreement.readers.headers import all_matching, bare, flag, last_name
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.scores import yes_or_no

_STATUS = re.compile(r".*(status|state)")
_UNFINISHED = re.compile(
    r"draft|discarded|rejected|pending|incomplete|unfinished|inprogress|started|superseded|skipped|cancell?ed"
    r"|deleted|invalid|withdrawn|void|excluded|test|practice"
)
# The value that a row to keep has in such a column.
_FLAGS = dict.fromkeys(("valid", "submitted", "finished", "complete", "completed", "include", "latest"), 1)
_FLAGS |= dict.fromkeys(("superseded", "deleted", "draft", "discarded", "exclude", "excluded", "invalid"), 0)
_FREQUENCY = ("freq", "frequency", "count", "counts", "n", "nitems", "ncases")


def ask_about_rows(rows: LongRows, options: Options, findings: Findings) -> None:
    table, layout = rows.tables[0], rows.layouts[0]
    if table.format.name or table.format.is_view:
        return
    guessed = layout.wide if not options.names_scores else []
    names = [*rows.others, *guessed]
    for name in (name for name in names if not all_matching(options.where, [name])):
        if name in table.columns and (
            kept := _finished_values(name, table.columns[name].values[:11].to_pylist())
        ):
            findings.ask(
                "status",
                f"do all the rows count? The column {name!r} holds {listed(table.columns[name].texts())}",
                f"Keep some with {flag('where')}, or all by naming the column in {flag('ignore')}.",
                [
                    Answer(
                        f"Only where it is {listed(kept)}", {"where": {name: kept if kept[1:] else kept[0]}}
                    ),
                    Answer("All rows count", {"ignore": [name]}),
                ],
                table.origin,
            )
    if "frequency" in options.jobs or not layout.labels("rater"):
        return
    for name in (name for name in names if bare(name) in _FREQUENCY and name in table.columns):
        # In a table of frequencies, no combination of scores has two rows.
        scores = [table.columns[header].codes for header in layout.wide if header != name]
        if scores and len(combined(*scores)[1]) == len(table) and table.columns[name].matches(r"^\d+$").all():
            findings.ask(
                "frequency",
                f"does {name!r} say how many items each row stands for?",
                f"If so, name it with {flag('frequency')}; if not, with {flag('ignore')}.",
                [Answer("Yes", {"frequency": name}), Answer("No, each row is one item", {"ignore": [name]})],
                table.origin,
            )
            findings.stop_to_ask()


def _finished_values(header: str, values: list[str]) -> list[str]:
    """Return the values that mark finished rows, if the column is a status and has others too."""
    name, kept = bare(last_name(header)).removeprefix("is"), []
    if name in _FLAGS:
        truth = [int(value) if value in ("0", "1") else yes_or_no(value) for value in values]
        kept = [
            value
            for value, said in zip(values, truth, strict=True)
            if said == _FLAGS[name] and None not in truth
        ]
    elif _STATUS.fullmatch(name) and len(values) <= 10:
        kept = [value for value in values if not _UNFINISHED.fullmatch(bare(value))]
    return kept if len(kept) < len(values) else []
