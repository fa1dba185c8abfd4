"""The data files of SPSS, Stata and SAS."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from agreement.core import RatingsError, counted, listed
from agreement.readers.column import Column, cell_text, from_cells
from agreement.readers.findings import Findings, wrong_file
from agreement.readers.headers import all_matching, bare, expanded, usual_keyword
from agreement.readers.options import Options
from agreement.readers.scores import Form, score_texts
from agreement.readers.table import Table, from_frame

# The program, and pyreadstat's function with its settings.
PROGRAMS: Mapping[str, tuple[str, str, dict[str, bool]]] = {
    ".sav": ("SPSS", "read_sav", {"user_missing": True}),
    ".zsav": ("SPSS", "read_sav", {"user_missing": True}),
    ".dta": ("Stata", "read_dta", {"user_missing": True}),
    ".sas7bdat": ("SAS", "read_sas7bdat", {"user_missing": True}),
    ".xpt": ("SAS", "read_xport", {}),
}
_GROUPS = ("system", "model", "task", "theme", "site", "arm", "group", "role", "kind", "status")


def read_statistical(path: Path, origin: str, name: str, options: Options, findings: Findings) -> Table:
    """Read the data with its value labels. A code that the file declares missing is no score."""
    import pyreadstat

    program, function, settings = PROGRAMS[path.suffix.lower()]
    try:
        frame, about = getattr(pyreadstat, function)(str(path), **settings)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise RatingsError(f"{origin} cannot be opened as {program} ({error})", "Save it again.") from error
    if frame.empty:
        raise wrong_file(origin, "has no rows of ratings")
    labels = {
        header: {cell_text(code): label.strip() for code, label in own.items()}
        for header, own in about.variable_value_labels.items()
    }
    names_things = _naming_columns(labels, options)
    table = from_frame(frame, origin=origin, name=name, rows=range(1, len(frame) + 1), row_word="row")
    columns, n_missing = dict(table.columns), Counter[str]()
    for header, column in table.columns.items():
        declared = _declared_missing(frame[header], about)
        own = labels.get(header, {})
        if declared or own:
            n_missing[header] = sum(column.counts()[[code in declared for code in column.texts()]])
            columns[header] = _labelled(column, own, declared, names_things=header in names_things)
    if n_missing := +n_missing:
        findings.note(
            "declared-missing",
            f"{origin} declares {counted(int(n_missing.total()), 'value')} missing, in {listed(n_missing)}.",
        )
    return replace(table, columns=columns)


def _declared_missing(values: "pd.Series[Any]", about: Any) -> set[str]:
    """SPSS declares codes and ranges. Stata and SAS write letters, such as .a."""
    ranges = about.missing_ranges.get(values.name, [])
    inside = [
        code for code in values.dropna().unique() if any(one["lo"] <= code <= one["hi"] for one in ranges)
    ]
    return set(map(cell_text, [*inside, *about.missing_user_values.get(values.name, [])]))


def _naming_columns(labels: Mapping[str, Mapping[str, str]], options: Options) -> set[str]:
    """Find the columns whose codes stand for names, such as the raters'. Raters' scores share their labels."""
    headers = list(labels)
    named = [one for key, names in options.columns.items() if "score" not in key for one in names]
    usual = {
        header
        for header in headers
        if (bare(header) in _GROUPS or "score" not in (usual_keyword(header) or "score"))
        and list(labels.values()).count(labels[header]) == 1
    }
    scores = [*options.score_columns, *options.named_raters]
    return (usual - all_matching(expanded(scores, headers), headers)) | all_matching(named, headers)


def _labelled(column: Column, labels: Mapping[str, str], missing: set[str], *, names_things: bool) -> Column:
    """Write a score as "4 - Good", which reads as its number, or as its word on a scale of words."""
    texts = []
    for code in column.texts():
        label = labels.get(code, "")
        if code in missing:
            abstains = label and score_texts(from_cells([label])).form[0] == Form.ABSTAINED
            texts.append(label if abstains else "")
        elif names_things or column.kind == "text":
            texts.append(label or code)
        else:
            words = label.removeprefix(code).lstrip(" .:=-)")
            texts.append(f"{code} - {words}" if words[:1].isalpha() else code)
    return replace(column.renamed(texts), kind=None if labels else column.kind)
