"""Who is on the panel, who is a judge, whose scores are the reference, and whose ratings have no name."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from agreement.core import Bools, Guess, counted, listed, suggestion
from agreement.readers.column import Column, by_group, chosen, combined, from_cells, varies
from agreement.readers.findings import Findings, question
from agreement.readers.headers import all_matching, bare, expanded, flag, is_model_name, matching_names
from agreement.readers.layout import UNNAMED_RATER
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs, option_name
from agreement.readers.options import ROLE_KEYWORDS, Options

# "human" leaves open whether the rater is on the panel or is the reference.
_WORDS = {
    "panel": "panel panelist",
    "human": "human humans physician clinician doctor md expert attending resident fellow nurse manual",
    "judge": "judge judges llm llms llmjudge ai aijudge model machine auto automatic automated autograder",
    "reference": "reference adjudicated adjudicator adjudication reconciled consensus gold",
    "aggregate": "aggregate crowdaggregate average mean median majority",
}
_MEANING = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_ALLOWED = {
    "panel": ("panel",),
    "human": ("panel", "reference"),
    "judge": ("judge", "reference"),
    "reference": ("reference",),
    "aggregate": ("reference", "judge", "panel"),
}
_USUAL_HEADERS = ("role", "kind", "raterrole", "raterkind", "ratertype", "gradertype", "annotatortype")
_FLAG_HEADERS = {"ishuman": ("judge", "human")} | dict.fromkeys(
    ("isllm", "isai", "isjudge", "ismodel"), ("human", "judge")
)
_TRUTH = {"0": 0, "false": 0, "no": 0, "1": 1, "true": 1, "yes": 1}
_KEYWORD = {role: keyword for keyword, role in ROLE_KEYWORDS.items()}


def assign_roles(
    rows: LongRows, options: Options, findings: Findings, unnamed: Sequence[str] = ()
) -> tuple[dict[str, str], list[str]]:
    """Return each rater's role, and the headers of the columns that were found to hold roles.

    The `unnamed` raters only number votes with no rater's id, and are on the panel unless they are given a role.
    """
    raters = list(rows.fields["rater"].texts())
    named = dict.fromkeys(unnamed, "panel") | _named_roles(raters, options, findings)
    columns = _role_columns(rows, options)
    stated = {header: _stated(rows, header, column, findings) for header, column in columns.items()}
    has_panel, has_judges = "panel" in options.roles, "judge" in options.roles

    roles, left_over = {}, []
    for rater in raters:
        said = {header: kinds[rater] for header, kinds in stated.items() if rater in kinds}
        meanings = [meaning for meaning, _ in said.values()]
        if rater in named:
            roles[rater] = named[rater]
        elif "reference" in meanings or "aggregate" in meanings:
            roles[rater] = "reference"
        elif has_panel:
            roles[rater] = "judge"
            left_over.append(rater)
        else:
            by_header = not said and bare(rows.headers.get("rater", "")).startswith("judgemodel")
            roles[rater] = "judge" if ("judge" in meanings or by_header) and not has_judges else "panel"
        _check_against_columns(rater, roles[rater], rater in named or has_judges, said, findings)

    if left_over and has_judges:
        findings.fault(
            f"the panel and the judges are both named, and {listed(left_over)} is in neither",
            "Give every rater a role."
            + for_programs(" To leave one out, read them all and then use .select(raters=...)."),
        )
    elif left_over:
        findings.note("implied-judges", f"Not in the named panel, so read as judges: {listed(left_over)}.")
    if columns and not rows.tables[0].format.name:
        how = "were checked against" if has_panel or has_judges else "come from"
        findings.note("role-column", f"Roles {how} the column {listed(columns)}.")
    unstated = [
        name
        for name in raters
        if name not in named
        and all(kinds.get(name, ("unknown",))[0] == "unknown" for kinds in stated.values())
    ]
    models = (
        []
        if has_panel or options.judges is not None
        else _models(rows, [name for name in unstated if roles[name] == "panel"])
    )
    roles |= dict.fromkeys(models, "judge")
    findings.without_role = frozenset(unstated)
    if guessed := [header for header in columns if "role" not in options.jobs and bare(header) != "role"]:
        findings.guess(
            Guess(f"roles are in the column {guessed[0]}", "it tells humans from LLMs", "role", guessed[0])
        )
    for role, evidence in (
        ("panel", "no other role is given"),
        ("judge", "named like an LLM" if models else "the header of their column"),
    ):
        if not has_panel and any(roles[name] == role for name in unstated):
            names = [name for name in raters if roles[name] == role]
            claim = f"the {'panel is' if role == 'panel' else 'judges are'} {listed(names)}"
            findings.guess(Guess(claim, evidence, _KEYWORD[role], names))
    findings.roles = roles
    findings.role_columns = list(columns)
    return roles, list(columns)


def _models(rows: LongRows, unstated: list[str]) -> list[str]:
    """Return the raters with a model's name, unless the models may be the panel, or a file of them has others."""
    rater = rows.fields["rater"]
    if not (models := list(filter(is_model_name, unstated))) or 1 < len(models) == rater.size:
        return []
    for table in np.unique(rows.table[rater.rows_with(np.isin(rater.texts(), models))]):
        names = list(rater.take(rows.table == table).texts())
        if len(names) < rater.size and len(names) / 2 <= len(set(names) & set(models)) < len(names):
            return []
    return models


def _named_roles(raters: list[str], options: Options, findings: Findings) -> dict[str, str]:
    named: dict[str, str] = {}
    for role, wanted in options.roles.items():
        for name in expanded(wanted, raters):
            matches = matching_names(name, raters)
            if not matches or (len(matches) > 1 and "*" not in name):
                findings.fault(
                    f"there is no rater {name!r}, named in {option_name(_KEYWORD[role])}",
                    suggestion(name, raters),
                )
                continue
            for rater in matches:
                if named.setdefault(rater, role) != role:
                    findings.fault(
                        f"{rater!r} is named as both {named[rater]} and {role}", "Give it one role."
                    )
    return dict.fromkeys(all_matching(options.judge_scale, raters), "judge") | named


def _meanings(header: str, column: Column) -> list[str | None]:
    keys = [bare(text) for text in column.texts()]
    if no_yes := _FLAG_HEADERS.get(bare(header)):
        return [no_yes[_TRUTH[key]] if key in _TRUTH else None for key in keys]
    return [_MEANING.get(key) for key in keys]


def _role_columns(rows: LongRows, options: Options) -> dict[str, Column]:
    """The named column, and any other that tells humans from LLMs. role="" turns the search off."""
    if options.jobs.get("role") == ():
        return {}
    found = {rows.headers["role"]: rows.fields["role"]} if "role" in rows.fields else {}
    rater = rows.fields["rater"]
    for header, column in rows.others.items():
        meanings = set(_meanings(header, column)) if 0 < column.size <= 20 else {None}
        is_usual_name = bare(header) in _USUAL_HEADERS or bare(header) in _FLAG_HEADERS
        has_roles = is_usual_name and (None not in meanings or "judge" in meanings)
        # "human" or "LLM" may also say who wrote the response. Then it follows the item, not the rater.
        if (has_roles or ("judge" in meanings and meanings & {"human", "panel"})) and (
            not varies(column, rater.codes) or (is_usual_name and varies(column, rows.fields["item"].codes))
        ):
            found[header] = column
    return found


def _stated(rows: LongRows, header: str, column: Column, findings: Findings) -> dict[str, tuple[str, str]]:
    """Return what a column says of each rater: the meaning, and the word used."""
    rater, words, meanings = rows.fields["rater"], column.texts(), _meanings(header, column)
    word_code, others = by_group(column, rater.codes, rater.size)
    if len(others):  # another word may mean the same
        meaning = column.renamed(
            [known or f"?{bare(word)}" for known, word in zip(meanings, words, strict=True)]
        )
        others = by_group(meaning, rater.codes, rater.size)[1]
    for row in others[:20]:
        findings.fault(
            f"{rater.cell(row)!r} is {column.cell(row)!r} here and {words[word_code[rater.codes[row]]]!r} "
            f"earlier in the column {header!r}",
            "Give each rater one role, or two names.",
            rows.place(row),
        )
    return {
        name: (meanings[code] or "unknown", words[code])
        for name, code in zip(rater.texts(), word_code, strict=True)
        if code >= 0
    }


def _check_against_columns(
    rater: str, role: str, is_settled: bool, said: Mapping[str, tuple[str, str]], findings: Findings
) -> None:
    for header, (meaning, word) in said.items():
        if meaning == "unknown" and role == "panel" and not is_settled:
            problem = f"what role is {word!r}, which {rater!r} has in the column {header!r}?"
            fix = (
                "Write panel, judge or reference (or human or LLM) there, or name the rater with "
                f"{flag('panel')}, {flag('judges')} or {flag('reference')}."
            )
        elif meaning != "unknown" and role not in _ALLOWED[meaning]:
            would_be = {"panel": "on the panel", "judge": "a judge", "reference": "the reference"}[role]
            problem = f"{rater!r} would be {would_be}, but the column {header!r} says {word!r}"
            fix = f"Name it with {flag(_KEYWORD[_ALLOWED[meaning][0]])}, or name no roles at all."
        else:
            continue
        findings.faults.append(question("role", problem, fix, {f"Ignore the column {header}": {"role": ""}}))


def numbered(rows: LongRows, nameless: Bools, findings: Findings) -> tuple[LongRows, tuple[str, ...]]:
    """Number the marked ratings within each item. Return the rows, and all the raters that are such numbers."""
    stated = [name for table in rows.tables for name in table.format.unnamed]
    if not nameless.any():
        return rows, tuple(stated)
    unit, _ = combined(
        *(rows.fields[key].codes for key in ("item", "criterion", "run") if key in rows.fields)
    )
    number = np.maximum(pd.Series(nameless).groupby(unit).cumsum().to_numpy() - 1, 0)
    names = [f"{UNNAMED_RATER} {index + 1}" for index in range(number.max() + 1)]
    findings.note(
        "unnamed-raters",
        f"No rater is named for {counted(int(nameless.sum()), 'rating')}. Those of one item are taken to be by "
        "different, interchangeable physicians. So there is no estimate by physician, no check for an outlying one "
        "and no interval for new raters.",
    )
    rater = chosen(nameless, from_cells(names).take(number), rows.fields["rater"])
    return rows.with_fields(rater=rater), (*stated, *names)


def with_anonymous_panel(
    rows: LongRows, roles: Mapping[str, str], findings: Findings
) -> tuple[LongRows, dict[str, str], tuple[str, ...]]:
    """Number the panel's ratings in the tables declared anonymous. Judges and references keep their names."""
    rater = rows.fields["rater"]
    nameless = np.zeros(len(rows), dtype=bool)
    if any(is_anonymous := [layout.anonymous for layout in rows.layouts]):
        on_panel = rater.rows_with(np.array([roles[name] == "panel" for name in rater.texts()]))
        nameless = on_panel & np.array(is_anonymous)[rows.table]
        keep = ~nameless | rows.fields["score"].filled
        rows, nameless = rows.take(keep), nameless[keep]
    rows, unnamed = numbered(rows, nameless, findings)
    if nameless.any():
        roles = {name: roles.get(name, "panel") for name in rows.fields["rater"].texts()}
        findings.guesses = [guess for guess in findings.guesses if guess.keyword != "panel"]
    return rows, dict(roles), unnamed
