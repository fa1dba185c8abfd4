"""The data files of SPSS, Stata and SAS."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agreement.core import RatingsError, counted, listed
from agreement.readers.column import Column, cell_text, from_cells
from agreement.readers.findings import Findings, wrong_file
from agreement.readers.headers import all_matching, bare, usual_keyword
from agreement.readers.limits import require_size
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
_NUMBER_THEN_WORD = re.compile(r"^([-+]?\d+(?:[.,]\d+)?)\s+(?=[^\W\d])(?!(of|out of|or|to) )")
_OR_MORE = re.compile(r"^(\d+)(\+| or more)")
_GROUPS = ("system", "model", "task", "theme", "site", "arm", "group", "role", "kind", "status")


def read_statistical(path: Path, origin: str, name: str, options: Options, findings: Findings) -> Table:
    """Read the data with its value labels. A code that the file declares missing is no score."""
    import pyreadstat

    program, function, settings = PROGRAMS[path.suffix.lower()]
    read = getattr(pyreadstat, function)
    try:
        _, about = read(str(path), metadataonly=True)
        require_size(about.number_columns, about.number_rows or 0, origin)
        frame, about = read(str(path), **settings)
    except RatingsError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise RatingsError(f"{origin} cannot be opened as {program} ({error})", "Save it again.") from error
    if frame.empty:
        raise wrong_file(origin, "has no rows of ratings")
    # Stata's default type has four bytes, in which 0.3 is 0.30000001192.
    for header in frame.columns:
        if about.readstat_variable_types[header] == "float":
            frame[header] = frame[header].map(_as_typed)
    labels = {
        header: {cell_text(code): label.strip() for code, label in own.items()}
        for header, own in about.variable_value_labels.items()
    }
    names_things = _naming_columns(labels, options)
    table = from_frame(frame, origin=origin, name=name, rows=range(1, len(frame) + 1), row_word="row")
    columns, n_missing, renumbered = dict(table.columns), Counter[str](), list[str]()
    for header, column in table.columns.items():
        declared = _declared_missing(frame[header], about)
        own = labels.get(header, {})
        if declared or own:
            n_missing[header] = sum(column.counts()[[code in declared for code in column.texts()]])
            is_name = header in names_things or column.kind == "text"
            scores = {code: label for code, label in own.items() if code not in declared}
            texts = {} if is_name else _renumbered(scores, column.texts())
            renumbered += [header] if texts else []
            columns[header] = _labelled(column, own, declared, texts, is_name=is_name)
    if renumbered:
        findings.note(
            "numbers-in-labels",
            f"In {counted(len(renumbered), 'column')}, the numbers in the value labels were read, not the codes.",
            quoted=f"{listed(renumbered)} in {origin}",
        )
    if n_missing := +n_missing:
        findings.note(
            "declared-missing",
            f"{origin} declares {counted(int(n_missing.total()), 'value')} missing, in {listed(n_missing)}.",
        )
    return replace(table, columns=columns)


def _as_typed(value: Any) -> Any:
    return float(str(np.float32(value))) if isinstance(value, float) and value % 1 else value


def _declared_missing(values: "pd.Series[Any]", about: Any) -> set[str]:
    """SPSS declares codes and ranges. Stata and SAS write letters, such as .a."""
    ranges = about.missing_ranges.get(values.name, [])
    inside = [
        code for code in values.dropna().unique() if any(span["lo"] <= code <= span["hi"] for span in ranges)
    ]
    return set(map(cell_text, [*inside, *about.missing_user_values.get(values.name, [])]))


def _naming_columns(labels: Mapping[str, Mapping[str, str]], options: Options) -> set[str]:
    """Find the columns whose codes stand for names, such as the raters'. Raters' scores share their labels."""
    headers = list(labels)
    named = [given for key, names in options.jobs.items() if "score" not in key for given in names]
    usual = {
        header
        for header in headers
        if (bare(header) in _GROUPS or "score" not in (usual_keyword(header) or "score"))
        and list(labels.values()).count(labels[header]) == 1
    }
    scores = [*options.score_columns, *options.named_raters]
    return (usual - all_matching(scores, headers)) | all_matching(named, headers)


def _renumbered(labels: Mapping[str, str], codes: Iterable[str]) -> dict[str, str]:
    """Return each code's text where the labels state other numbers, as after Stata's ``encode``.

    A code whose label states no number is then no score, and is written so that it is refused as one.
    """
    written = [_NUMBER_THEN_WORD.sub(r"\1 - ", _OR_MORE.sub(r"\1", label)) for label in labels.values()]
    column = from_cells(label or "no label" for label in written)
    parsed = score_texts(column).take(column.codes)
    is_number = np.isin(parsed.form, (Form.NUMBER, Form.COMMA, Form.FRACTION, Form.LABELLED))
    are_ranges = any(
        text[0].isdigit() for text in parsed.text[np.isin(parsed.form, (Form.WORD, Form.BROKEN))]
    )
    stated = zip(compress(labels, is_number), parsed.number[is_number].tolist(), strict=True)
    if are_ranges or all(code == cell_text(number) for code, number in stated):
        return {}
    is_clear = is_number | (parsed.form == Form.ABSTAINED) | np.isin(parsed.text, ["NA", "N/A", "n/a", "."])
    unclear = {code: f"{labels.get(code) or 'no label'} (code {code})" for code in codes}
    return unclear | dict(compress(zip(labels, parsed.text, strict=True), is_clear))


def _labelled(
    column: Column,
    labels: Mapping[str, str],
    missing: set[str],
    renumbered: Mapping[str, str],
    *,
    is_name: bool,
) -> Column:
    """Write a score as "4 - Good", which reads as its number, or as its word on a scale of words."""
    texts = []
    for code in column.texts():
        label = labels.get(code, "")
        if code in missing:
            abstains = label and score_texts(from_cells([label])).form[0] == Form.ABSTAINED
            texts.append(label if abstains else "")
        elif is_name or renumbered:
            texts.append(renumbered.get(code) or label or code)
        else:
            words = _OR_MORE.sub(r"\1", label).removeprefix(code).lstrip(" .:=-)")
            texts.append(f"{code} - {words}" if words[:1].isalpha() else code)
    return replace(column.renamed(texts), kind=None if labels else column.kind)
