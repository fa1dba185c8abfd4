"""A workspace as HTML. Every name from a file is escaped."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import jinja2

from agreement.app import wording
from agreement.app.choices import Choices, job_of
from agreement.app.workspace import DEMO_FILE, Workspace, answer_key
from agreement.core import Answer, Fault, counted, with_code, without_code
from agreement.matrix import RaterMatrix, parts_of
from agreement.readers import Preview

_MOST_COLUMNS = 100
_MOST_RATERS = 300
_MOST_CRITERIA = 50
_MOST_CAUSES = 5
_MOST_EXAMPLES = 3

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("agreement.app"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters.update(counted=counted, in_words=wording.scale_in_words, answer_key=answer_key)
_TEMPLATES.globals.update(
    labels=wording.LABELS, advice=wording.ADVICE, role_names=wording.ROLES, demo_file=DEMO_FILE
)


@dataclass(frozen=True)
class Cause:
    """Faults that have one fix."""

    examples: list[Fault]
    n_more: int
    fix: str
    answers: tuple[Answer, ...]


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
        return _render("plan", shown, offered=wording.plan_choices(reading, left_out))
    return _render("check", shown, **_check(tab, reading))


def _render(step: str, shown: dict[str, Any], **more: Any) -> str:
    return _TEMPLATES.get_template(f"{step}.html").render(shown, step=step, **more)


def _check(tab: Workspace, reading: Preview) -> dict[str, Any]:
    choices, ratings = tab.choices, reading.ratings
    table = next((one for one in reading.tables if one.origin == tab.shown_table), None)
    table = table or next(iter(reading.tables), None)
    headers = list(table.cells if table else ())[:_MOST_COLUMNS]
    jobs = {header: choices.jobs.get(header, job_of(header, reading)) for header in headers}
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
        "has_choices": choices != Choices(),
        "faults": _causes(tab.faults()),
        # Which columns were taken for raters is plain from their jobs.
        "warnings": [note for note in without_code(notes, "guessed-raters") if note.is_warning],
        "recodings": with_code(notes, "recoded-scores"),
        "has_no_cases": bool(with_code(notes, "no-cases")),
        "is_scale_guessed": any(one.keyword == "scale" for one in guesses),
        "table": table,
        "jobs": jobs,
        "job_names": wording.JOBS | {job: wording.job_name(job) for job in jobs.values()},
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
        by_fix[fault.fix or fault.problem].append(fault)
    return [
        Cause(
            alike[:_MOST_EXAMPLES],
            sum(fault.count for fault in alike[_MOST_EXAMPLES:]),
            alike[0].fix,
            alike[0].answers,
        )
        for alike in list(by_fix.values())[:_MOST_CAUSES]
    ]
