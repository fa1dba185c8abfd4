"""A workspace as HTML. Every name from a file is escaped."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import jinja2

from agreement.app import wording
from agreement.app.editor import SPLIT, Editor
from agreement.app.layouts import BY_HEADING, FILE, SHEET, Place, job_of, own_name, rater_column
from agreement.app.workspace import DEMO_FILE, Workspace, answer_key, cause_of
from agreement.core import Answer, Fault, counted, listed, with_code, without_code
from agreement.matrix import RaterMatrix, parts_of
from agreement.readers import Preview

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


@dataclass(frozen=True)
class Cause:
    """Faults that have one fix."""

    examples: list[Fault]
    n_more: int
    fix: str
    answers: tuple[Answer, ...]


@dataclass(frozen=True)
class ShownColumn:
    header: str
    # As the file has it, before any renaming.
    title: str
    cells: list[str]
    job: str
    jobs: Mapping[str, str]
    # What its scores go by, if that can be changed, and whether that is the rater of the whole table.
    name: str
    names_rater: bool
    # What a pattern finds in its heading.
    fields: Mapping[str, str]

    @property
    def has_more(self) -> bool:
        return bool(self.name or self.fields)


def whole_page(name: str, tab: Workspace) -> str:
    return _TEMPLATES.get_template("page.html").render(name=name, step=current_step(tab))


def current_step(tab: Workspace) -> str:
    shown: dict[str, Any] = {"tab": tab, "refused": _causes(tab.refused)}
    if tab.step == "report" and tab.job:
        state = tab.job.state
        return _render("report", shown, state=state, faults=_causes(state.faults), files=tab.downloads())
    if not tab.names:
        return _render("welcome", shown)
    reading = tab.reading()
    shown["size"] = _size(reading.ratings) if reading.ratings else ""
    left_out = tab.choices.left_out(reading.roles)
    if tab.step == "plan":
        panel = [name for name, role in reading.roles.items() if role == "panel" and name not in left_out]
        shown |= {"panel": panel, "yardstick": wording.yardstick(reading, left_out)}
        shown |= {"first_seen": tab.first_seen()[0], "has_votes": wording.has_votes(reading)}
        return _render("plan", shown, offered=wording.plan_choices(reading, left_out))
    return _render("check", shown, **_check(tab, reading))


def _render(step: str, shown: dict[str, Any], **more: Any) -> str:
    return _TEMPLATES.get_template(f"{step}.html").render(shown, step=step, **more)


def _check(tab: Workspace, reading: Preview) -> dict[str, Any]:
    choices, ratings = tab.choices, reading.ratings
    editor = tab.editor()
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
        "faults": _causes(tab.faults()),
        # Which columns were taken for raters is plain from their jobs.
        "warnings": [note for note in without_code(notes, "guessed-raters") if note.is_warning],
        "recodings": with_code(notes, "recoded-scores"),
        "has_no_cases": bool(with_code(notes, "no-cases")),
        "is_scale_guessed": any(one.keyword == "scale" for one in guesses),
        "editor": editor,
        "columns": columns,
        "filters": {"": "Choose a column"} | {column.header: column.title for column in columns},
        # What the other tables call their score columns, for this one's to take the same names.
        "other_names": sorted(
            {name for table in reading.tables for name in table.fields}
            - {column.header for column in columns}
        )[:_MOST_COLUMNS],
        "roles": {name: choices.roles.get(name, reading.roles[name]) for name in raters[:_MOST_RATERS]},
        "scales": scales,
        "distinct_scales": list({str(scale): scale for scale in scales.values()}.values()),
        "criteria": criteria[:_MOST_CRITERIA],
        # The other guesses stand in their own controls.
        "guesses": [
            one
            for one in guesses
            if one.keyword not in ("scale", *wording.ROLES, "judges") and not reading.columns.get(one.keyword)
        ],
    }


def _columns(editor: Editor) -> Iterator[ShownColumn]:
    """The table's columns, and its file's and sheet's names where those could have a job."""
    if (table := editor.table) is None:
        return
    layout, draft = editor.layout, editor.selection.draft
    n_rows = len(next(iter(table.cells.values()), []))
    names = {FILE: len(editor.shapes) > 1, SHEET: editor.has_sheets}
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
        yield ShownColumn(
            header=header,
            title=wording.NAME_COLUMNS[header] if is_name else layout.original(header),
            cells=values,
            job=job,
            jobs=jobs if job in jobs else jobs | {job: wording.job_name(job)},
            name=name,
            names_rater=names_rater,
            fields=table.fields.get(header, {}) if job == BY_HEADING else {},
        )


def _size(ratings: RaterMatrix) -> str:
    n_criteria = len(parts_of(ratings).criteria)
    sizes = [
        f"{counted(len(ratings.items), 'item')} in {counted(len(ratings.cases), 'case')}",
        *[counted(n_criteria, "criterion", "criteria")] * (n_criteria > 1),
        counted(len(ratings.raters), "rater"),
    ]
    return ", ".join(sizes)


def _causes(faults: Iterable[Fault]) -> list[Cause]:
    by_fix = defaultdict(list)
    for fault in faults:
        by_fix[cause_of(fault)].append(fault)
    return [
        Cause(
            alike[:_MOST_EXAMPLES],
            sum(fault.count for fault in alike[_MOST_EXAMPLES:]),
            alike[0].fix,
            alike[0].answers,
        )
        for alike in list(by_fix.values())[:_MOST_CAUSES]
    ]
