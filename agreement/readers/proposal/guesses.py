"""The guesses of each column's job, in a form that declares them for all the tables at once."""

from agreement.core import Guess, listed
from agreement.readers.findings import Findings
from agreement.readers.headers import usual_keyword
from agreement.readers.long_rows import LongRows
from agreement.readers.options import FIELDS, OPTIONAL, PLURAL


def record_guesses(rows: LongRows, has_header_rows: bool, findings: Findings) -> None:
    """A column headed by its keyword is no guess. Where files differ, renaming it to that declares it."""
    layouts = rows.layouts
    for key in FIELDS:
        found = {tuple(one.chosen.get(key, ())) for one in layouts} - ({()} if key in OPTIONAL else set())
        for layout in layouts:
            if key not in layout.guessed:
                continue
            header, *more = names = layout.chosen[key]
            if more:  # the question of a vote, where several columns were declared to name its case
                findings.guess(
                    Guess(f"the {key} is the columns {listed(names)}", "they name the case", key, names)
                )
                continue
            evidence = "a usual name" if usual_keyword(header) == key else "no other column fits"
            declared = (key, header) if len(found) == 1 else ("rename", {header: key})
            findings.guess(Guess(f"the {key} is the column {header}", evidence, *declared))
    if any("row" in one.guessed for one in layouts):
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
