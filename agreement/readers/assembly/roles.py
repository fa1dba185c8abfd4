"""Who is on the panel, who is a judge, whose scores are the reference, and whose ratings have no name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.core import Bools, Guess, Labels, counted, listed, suggestion
from agreement.readers.assembly.attributes import value_by_group
from agreement.readers.column import Column, by_group, chosen, from_cells, varies
from agreement.readers.findings import Findings, question
from agreement.readers.headers import all_matching, bare, expanded, flag, is_model_name, matching_names
from agreement.readers.layout import UNNAMED_RATER
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs, option_name
from agreement.readers.options import ROLE_KEYWORDS, Options
from agreement.readers.scores import as_flag

_MEANING = {
    word: meaning
    for meaning, words in {
        "panel": "panel panelist",
        # This leaves open whether the rater is on the panel or is the reference.
        "human": "human humans physician clinician doctor md expert attending resident fellow nurse manual",
        "judge": "judge judges llm llms llmjudge ai aijudge model machine auto automatic automated autograder",
        "reference": "reference adjudicated adjudicator adjudication reconciled consensus gold",
        "aggregate": "aggregate crowdaggregate average mean median majority",
    }.items()
    for word in words.split()
}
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
_KEYWORD = {role: keyword for keyword, role in ROLE_KEYWORDS.items()}


def assign_roles(
    rows: LongRows, options: Options, findings: Findings, unnamed: Sequence[str] = ()
) -> tuple[LongRows, dict[str, str], list[str]]:
    """Return the rows without their columns of roles, each rater's role, and the raters whose role is a guess.

    The `unnamed` raters only number votes with no rater's id, and are on the panel unless they are given a role.
    """
    raters = list(rows.fields["rater"].texts())
    named = dict.fromkeys(unnamed, "panel") | _named_roles(raters, options, findings)
    columns = _role_columns(rows, options)
    stated = {header: _stated(rows, header, column, findings) for header, column in columns.items()}
    has_panel, has_judges = "panel" in options.roles, "judge" in options.roles
    by_header = bare(rows.headers.get("rater", "")).startswith("judgemodel")
    roles, unstated = {}, []
    for code, rater in enumerate(raters):
        said = {header: words[code] for header, words in stated.items() if words[code]}
        meanings = {_meaning(header, word) for header, word in said.items()}
        is_judge = has_panel or (not has_judges and ("judge" in meanings or (by_header and not said)))
        by_default = (
            "reference" if meanings & {"reference", "aggregate"} else "judge" if is_judge else "panel"
        )
        roles[rater] = named.get(rater, by_default)
        if rater not in named and meanings <= {None}:
            unstated.append(rater)
        _check_against_columns(rater, roles[rater], rater in named or has_judges, said, findings)
    left_over = [name for name in raters if has_panel and name not in named and roles[name] == "judge"]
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
    if guessed := [header for header in columns if "role" not in options.jobs and bare(header) != "role"]:
        findings.guess(
            Guess(f"roles are in the column {guessed[0]}", "it tells humans from LLMs", "role", guessed[0])
        )
    models = _models(rows, [name for name in unstated if roles[name] == "panel" and options.judges is None])
    roles |= dict.fromkeys(models, "judge")
    for role, claim, evidence in (
        ("panel", "the panel is", "no other role is given"),
        ("judge", "the judges are", "named like an LLM" if models else "the header of their column"),
    ):
        names = [name for name in raters if roles[name] == role]
        if not has_panel and set(names) & set(unstated):
            findings.guess(Guess(f"{claim} {listed(names)}", evidence, _KEYWORD[role], names))
    findings.roles, findings.role_columns = roles, list(columns)
    others = {name: column for name, column in rows.others.items() if name not in columns}
    headers = {**rows.headers, "role": next(iter(columns))} if columns else rows.headers
    return replace(rows, others=others, headers=headers), roles, unstated


def _models(rows: LongRows, unstated: list[str]) -> list[str]:
    """Return the raters with a model's name, unless the models may be the panel, or a file of them has others."""
    rater, models = rows.fields["rater"], list(filter(is_model_name, unstated))
    if not models or 1 < len(models) == rater.size:
        return []
    for table in np.unique(rows.table[rater.isin(models)]):
        names = set(rater.take(rows.table == table).texts())
        if len(names) < rater.size and len(names) / 2 <= len(names & set(models)) < len(names):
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
            elif twice := [rater for rater in matches if named.setdefault(rater, role) != role]:
                findings.fault(
                    f"{twice[0]!r} is named as both {named[twice[0]]} and {role}", "Give it one role."
                )
    return dict.fromkeys(all_matching(options.judge_scale, raters), "judge") | named


def _meaning(header: str, word: str) -> str | None:
    if no_yes := _FLAG_HEADERS.get(bare(header)):
        return None if (answer := as_flag(word)) is None else no_yes[answer]
    return _MEANING.get(bare(word))


def _role_columns(rows: LongRows, options: Options) -> dict[str, Column]:
    """The named column, and any other that tells humans from LLMs. role="" turns the search off."""
    found = {rows.headers["role"]: rows.fields["role"]} if "role" in rows.fields else {}
    for header, column in rows.others.items() if options.jobs.get("role") != () else ():
        meanings = {_meaning(header, word) for word in column.texts()} if 0 < column.size <= 20 else {None}
        is_usual_name = bare(header) in _USUAL_HEADERS or bare(header) in _FLAG_HEADERS
        has_roles = is_usual_name and (None not in meanings or "judge" in meanings)
        # "human" or "LLM" may also say who wrote the response. Then it follows the item, not the rater.
        if (has_roles or ("judge" in meanings and meanings & {"human", "panel"})) and (
            not varies(column, rows.fields["rater"].codes)
            or (is_usual_name and varies(column, rows.fields["item"].codes))
        ):
            found[header] = column
    return found


def _stated(rows: LongRows, header: str, column: Column, findings: Findings) -> Labels:
    """Return the word that a column gives each rater."""
    rater = rows.fields["rater"]
    code, conflicts = by_group(column, rater.codes, rater.size)
    if len(conflicts):  # words that mean the same are one
        keys = [_meaning(header, word) or f"?{bare(word)}" for word in column.texts()]
        merged = column.renamed(pd.Series(column.texts()).groupby(np.array(keys)).transform("first").tolist())
        value_by_group(
            rows, merged, header, "rater", rater.codes, "Give each rater one role, or two names.", findings
        )
    return Column(code, column.values).cells()


def _check_against_columns(
    rater: str, role: str, is_settled: bool, said: Mapping[str, str], findings: Findings
) -> None:
    for header, word in said.items():
        meaning, answers = _meaning(header, word), {f"Ignore the column {header}": {"role": ""}}
        if meaning is None and role == "panel" and not is_settled:
            problem = f"what role is {word!r}, which {rater!r} has in the column {header!r}?"
            fix = (
                "Write panel, judge or reference (or human or LLM) there, or name the rater with "
                f"{flag('panel')}, {flag('judges')} or {flag('reference')}."
            )
            findings.faults.append(question("role", problem, fix, answers))
        elif meaning and role not in _ALLOWED[meaning]:
            problem = f"{rater!r} would have the role {role!r}, but the column {header!r} says {word!r}"
            fix = f"Name it with {flag(_KEYWORD[_ALLOWED[meaning][0]])}, or name no roles at all."
            findings.faults.append(question("role", problem, fix, answers))


def numbered(rows: LongRows, nameless: Bools, findings: Findings) -> tuple[LongRows, list[str]]:
    """Number the marked ratings within each item. Return the rows, and the raters that are such numbers."""
    if not nameless.any():
        return rows, []
    number = np.maximum(
        pd.Series(nameless).groupby(rows.codes("item", "criterion", "run")).cumsum().to_numpy() - 1, 0
    )
    names = [f"{UNNAMED_RATER} {index + 1}" for index in range(number.max() + 1)]
    findings.note(
        "unnamed-raters",
        f"No rater is named for {counted(int(nameless.sum()), 'rating')}. Those of one item are taken to be by "
        "different, interchangeable raters. So there is no estimate by rater, no check for an outlying one "
        "and no interval for new raters.",
    )
    return rows.with_fields(
        rater=chosen(nameless, from_cells(names).take(number), rows.fields["rater"])
    ), names


def with_anonymous_panel(
    rows: LongRows, roles: dict[str, str], findings: Findings
) -> tuple[LongRows, dict[str, str], list[str]]:
    """Number the panel's ratings in the tables declared anonymous. Judges and references keep their names."""
    if not any(is_anonymous := [layout.anonymous for layout in rows.layouts]):
        return rows, roles, []
    nameless = np.array(is_anonymous)[rows.table] & rows.fields["rater"].isin(
        name for name in roles if roles[name] == "panel"
    )
    keep = ~nameless | rows.fields["score"].filled
    rows, unnamed = numbered(rows.take(keep), nameless[keep], findings)
    if unnamed:
        findings.withdraw("panel")
        roles = {name: roles.get(name, "panel") for name in rows.fields["rater"].texts()}
    return rows, roles, unnamed
