"""A workspace as HTML. Every name from a file is escaped."""

from collections.abc import Iterable, Iterator
from typing import Any

import jinja2

from agreement.app import wording
from agreement.app.editor import SPLIT, Editor
from agreement.app.layouts import BY_HEADING, FILE, SHEET, Place, job_of, own_name, rater_column
from agreement.app.workspace import DEMO_FILE, Workspace, answer_key, by_cause
from agreement.core import Fault, counted, listed, with_code, without_code
from agreement.matrix import RaterMatrix, parts_of
from agreement.readers import Preview
from agreement.study import Plan

_MOST_COLUMNS = 100
_MOST_RATERS = 300
_MOST_CRITERIA = 50
_MOST_CAUSES = 8
_MOST_EXAMPLES = 3

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("agreement.app"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters.update(
    counted=counted, listed=listed, in_words=wording.scale_in_words, answer_key=answer_key
)
_TEMPLATES.globals.update(
    labels=wording.LABELS,
    advice=wording.ADVICE,
    role_names=wording.ROLES,
    demo_file=DEMO_FILE,
    marks=wording.MARKS,
    field_names=wording.FIELDS,
)


def whole_page(tab: Workspace) -> str:
    return _TEMPLATES.get_template("page.html").render(name=tab.folder.name, step=current_step(tab))


def current_step(tab: Workspace) -> str:
    def render(step: str, **shown: Any) -> str:
        template = _TEMPLATES.get_template(f"{step}.html")
        return template.render(shown, step=step, tab=tab, refused=_causes(tab.refused))

    if tab.step == "report" and tab.job:
        state = tab.job.state
        return render("report", state=state, faults=_causes(state.faults), files=tab.downloads())
    if not tab.names:
        return render("welcome")
    reading = tab.reading()
    size = _size(reading.ratings) if reading.ratings else ""
    if tab.step == "plan":
        return render("plan", **vars(tab.form()), size=size, first_seen=tab.first_seen(Plan())[0])
    return render("check", **_check(tab, reading), size=size)


def _check(tab: Workspace, reading: Preview) -> dict[str, Any]:
    choices, ratings = tab.choices, reading.ratings
    editor, faults = tab.editor(), tab.faults()
    columns = list(_columns(editor))
    raters = sorted(reading.roles, key=str.casefold)
    if len(raters) > _MOST_RATERS:
        raters.sort(key=lambda name: reading.roles[name] == "panel")
    parts = parts_of(ratings) if ratings else None
    scales = dict(zip(list(parts.criteria) or [""], parts.scales, strict=True)) if parts else {}
    declared = [name for key in ("scale", "higher", "positive") for name in choices.given.get(key, ())]
    criteria = [name for name in dict.fromkeys([*declared, *scales]) if name not in ("", "*")]
    guesses, notes = (ratings.guesses, ratings.notes) if ratings else ((), ())
    return {
        "reading": reading,
        "given": choices.given,
        "has_choices": tab.has_choices,
        "faults": _causes(faults),
        "is_question": bool(faults and faults[0].answers),
        # Which columns were taken for raters is plain from their jobs.
        "warnings": [note for note in without_code(notes, "guessed-raters") if note.is_warning],
        "recodings": with_code(notes, "recoded-scores"),
        "has_no_cases": bool(with_code(notes, "no-cases")),
        "is_scale_guessed": any(guess.keyword == "scale" for guess in guesses),
        "editor": editor,
        "columns": columns,
        "filters": {"": "Choose a column"} | {column["header"]: column["title"] for column in columns},
        # What the other tables call their score columns, for this one's to take the same names.
        "other_names": sorted(
            {name for table in reading.tables for name in table.fields}
            - {column["header"] for column in columns}
        )[:_MOST_COLUMNS],
        "roles": {name: choices.roles.get(name, reading.roles[name]) for name in raters[:_MOST_RATERS]},
        "scales": scales,
        "distinct_scales": list({str(scale): scale for scale in scales.values()}.values()),
        "criteria": criteria[:_MOST_CRITERIA],
        # The other guesses stand in their own controls.
        "guesses": [
            guess
            for guess in guesses
            if guess.keyword not in ("scale", *wording.ROLES, "judges")
            and not reading.columns.get(guess.keyword)
        ],
    }


def _columns(editor: Editor) -> Iterator[dict[str, Any]]:
    """The table's columns, and its file's and sheet's names where those could have a job."""
    if (table := editor.table) is None:
        return
    layout, draft = editor.layout, editor.selection.draft
    n_rows = len(next(iter(table.cells.values()), []))
    names = {FILE: len(set(editor.origins.values())) > 1, SHEET: len(editor.sheets) > 1}
    cells = {key: [own_name(table, key)] * n_rows for key in names if names[key] or job_of(key, table)}
    cells = dict(list(table.cells.items())[:_MOST_COLUMNS]) | {
        key: table.cells.get(key, values) for key, values in cells.items()
    }
    for header, values in cells.items():
        job = layout.jobs.get(header, job_of(header, table))
        if draft and draft.column == header:
            job = SPLIT if draft.of_values else BY_HEADING
        is_name = header in names and set(values) == {own_name(table, header)}
        names_rater = is_name and header == rater_column(table)
        name = header if job in ("raters", "criteria") else ""
        if names_rater:
            name = editor.choices.rater_names.get(Place(table.file, table.sheet)) or table.rater or values[0]
        jobs = wording.NAME_JOBS if is_name else wording.JOBS
        fields = table.fields.get(header, {}) if job == BY_HEADING else {}
        yield {
            "header": header,
            # As the file has it, before any renaming.
            "title": wording.NAME_COLUMNS[header] if is_name else layout.original(header),
            "cells": values,
            "job": job,
            "jobs": jobs if job in jobs else jobs | {job: wording.job_name(job)},
            # What its scores go by, if that can be changed, and whether that is the rater of the whole table.
            "name": name,
            "names_rater": names_rater,
            # What a pattern finds in its heading.
            "fields": fields,
            "has_more": bool(name or fields),
        }


def _size(ratings: RaterMatrix) -> str:
    criteria = f"{len(ratings.criteria):,} criteria, " if len(ratings.criteria) > 1 else ""
    items = f"{counted(len(ratings.items), 'item')} in {counted(len(ratings.cases), 'case')}"
    return f"{items}, {criteria}{counted(len(ratings.raters), 'rater')}"


def _causes(faults: Iterable[Fault]) -> list[tuple[list[Fault], int]]:
    """Return a few faults of each cause, and the number of its others."""
    return [
        (alike[:_MOST_EXAMPLES], sum(fault.count for fault in alike[_MOST_EXAMPLES:]))
        for alike in by_cause(faults)[:_MOST_CAUSES]
    ]
