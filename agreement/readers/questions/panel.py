"""Who is on the panel: raters that are named or scored unlike the others."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from agreement.core import Answer, listed
from agreement.readers.findings import Findings
from agreement.readers.headers import (
    all_matching,
    expanded,
    flag,
    folded,
    looks_adjudicated,
    looks_like_machine,
    name_pattern,
)
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.questions.grids import grid_answers
from agreement.readers.scores import Form, score_texts, without_codes

_MOST_ROWS = 2000
_MOST_RATERS = 12
# A column that stays within the others' range shows nothing until they differ on this many items for each of them.
_SPLITS_A_RATER = 6
_NO_PERSON = re.compile(
    r"(^|[^a-z])(overall|combined|joint|both|settled|agreed|resolved|worst|best|max|min|quality|intended|target"
    r"|level|seniority|severity|sure|votes|passes|checked|opened|second|again|repeat|retest|label|baseline)([^a-z]|$)"
)


def ask_about_rater_columns(rows: LongRows, options: Options, findings: Findings) -> None:
    """Ask about columns that were taken for raters only because they hold scores."""
    layout, origin = rows.layouts[0], rows.tables[0].origin
    raters = layout.labels("rater")
    with_role = all_matching(expanded(options.named_raters, raters), raters)
    if raters == layout.wide and (
        answers := grid_answers([name for name in raters if name not in with_role], "columns")
    ):
        return findings.ask(
            "rater-grid",
            f"is each of the columns {listed(raters)} one rater? "
            "They seem to hold several criteria for each rater, or several runs",
            f"Give the pattern of the headers with {flag('columns')}, or name them with {flag('raters')}.",
            [*answers, Answer("Each is a different rater", {"raters": raters})],
            origin,
        )
    off_panel = [*options.roles.get("judge", ()), *options.roles.get("reference", ()), *options.judge_scale]
    judges = all_matching(expanded(off_panel, raters), raters) | set(filter(looks_like_machine, raters))
    panel = [name for name in raters if name not in judges]
    styles = _styles(panel)
    plain = [name for name in panel if styles[name] in ("Plain", "plain") and name not in with_role]
    doubts = _odd_names(plain, styles) if panel[1:] else {}
    if 2 < len(panel) <= _MOST_RATERS and not layout.anonymous:
        doubts |= _odd_scores(rows, panel, [name for name in panel if name not in with_role], plain, doubts)
    if doubts:
        name, *others = (name for name in raters if name in doubts)
        rest = [name for name in raters if name not in doubts]
        lists = [
            name.removesuffix(".2") for name in raters if name.endswith(".2") and f"{name[:-1]}1" in raters
        ]
        findings.ask(
            "doubtful-rater",
            f"is it right that the column {name!r} is a rater? {doubts[name]}."
            + (f" Also in doubt: {listed(others)}." if others else ""),
            f"Name the raters with {flag('raters')}: {listed(rest) or 'their columns'}, and this one only if it is "
            f"one. Name an adjudicated score with {flag('reference')}.",
            [
                *(
                    Answer(
                        f"Only {own} holds scores, by unidentified raters", {"score": own, "anonymous": True}
                    )
                    for own in lists
                ),
                *([Answer(f"No, the raters are {listed(rest, 6)}", {"raters": rest})] if rest else []),
                Answer("Yes, all are raters", {"raters": raters}),
                Answer(f"{name} holds adjudicated scores", {"raters": [*rest, name], "reference": [name]}),
                Answer(f"{name} holds sampling weights", {"raters": rest, "weight": name}),
            ],
            origin,
        )
    elif plain:
        findings.warn(
            "guessed-raters",
            f"Read as raters, since they hold scores too: {listed(plain)}.",
            f"If one is no rater, name the raters with {flag('raters')}.",
        )
    return None


def _styles(names: Sequence[str]) -> dict[str, str]:
    """Give rater1 and rater2 one style, and dr_ida and dr_omar another. Any other name is "Plain" or "plain"."""
    patterns = {name: name_pattern(name) for name in names}
    uses, whole = Counter(patterns.values()), set(map(folded, names))

    def is_evident(name: str) -> bool:
        text, pattern = folded(name), patterns[name]
        extends_another = any(text[: cut.start()] in whole for cut in re.finditer(r"[\W_](?=[^\W\d])", text))
        return bool(pattern) and ("*" not in pattern or uses[pattern] > 1) and not extends_another

    return {
        name: patterns[name] if is_evident(name) else "Plain" if name[0].isupper() or "@" in name else "plain"
        for name in names
    }


def _odd_names(plain: list[str], styles: Mapping[str, str]) -> dict[str, str]:
    doubts = {name: "It is named like an adjudicated score" for name in plain if looks_adjudicated(name)}
    doubts |= {name: "It is named like no person" for name in plain if _NO_PERSON.search(folded(name))}
    doubts |= {
        name: f"It is named after {other}"
        for name in plain[:_MOST_RATERS]
        for other in styles
        if re.fullmatch(re.escape(other) + r"[\W_]*\d+\)?", name)
    }
    uses = Counter(style for name, style in styles.items() if name not in doubts)
    usual = max(uses, key=lambda style: (uses[style], style.lower() != "plain", style == "Plain"), default="")
    alike = listed((name for name, style in styles.items() if style == usual and name not in doubts), 3)
    return {name: f"It is not named as {alike} are" for name in plain if styles[name] != usual} | doubts


def _odd_scores(
    rows: LongRows, panel: list[str], asked: list[str], plain: list[str], known: Mapping[str, str]
) -> dict[str, str]:
    """Find the columns that use other numbers than the rest, or never go their own way."""
    rows = rows.take(rows.row < _MOST_ROWS)
    cells = without_codes(rows.fields["score"], rows.layouts[0].missing)
    texts = score_texts(cells)
    are_labels = bool((texts.form == Form.WORD).sum() > np.isfinite(texts.number).sum())
    values = pd.factorize(pd.Series(texts.text).map(folded))[0] if are_labels else texts.number
    values = np.where(np.isin(texts.form, (Form.MISSING, Form.ABSTAINED, Form.FAILED)), np.nan, values)
    table = np.full((int(rows.units[0].max()) + 2, rows.fields["rater"].size), np.nan)
    table[rows.units[0], rows.fields["rater"].codes] = np.append(values, np.nan)[cells.codes]
    scores = pd.DataFrame(table[:-1], columns=rows.fields["rater"].texts())
    doubts: dict[str, str] = {}
    # Such columns are usually added on the right.
    for name in sorted(asked, key=lambda name: name in known)[::-1]:
        peers = [other for other in panel if other != name and other not in doubts and other not in known]
        if len(peers) < 2:
            continue
        both = scores[scores[name].notna() & (scores[peers].count(axis="columns") > 1)]
        own, low, high = both[name], both[peers].min(axis="columns"), both[peers].max(axis="columns")
        departs = (
            ~both[peers].eq(own, axis="index").any(axis="columns")
            if are_labels
            else (own < low) | (own > high)
        )
        n_split = int((low < high).sum())
        # A formula gets overtyped now and then.
        if n_split >= _SPLITS_A_RATER * len(peers) and departs.sum() <= n_split // 40:
            doubts[name] = f"It keeps within the scores of {listed(peers)}, so it may be made from them"
        elif name in plain and not are_labels and len(own) >= 10:
            levels = np.unique(both[peers].stack())
            outside = int(((own < np.nanmin(levels)) | (own > np.nanmax(levels))).sum())
            if outside >= max(3, len(own) / 10) or own.nunique() <= 2 < np.isfinite(levels).sum() - 1:
                doubts[name] = (
                    f"Its numbers are {own.min():g}..{own.max():g}, and the other raters' "
                    f"{np.nanmin(levels):g}..{np.nanmax(levels):g}"
                )
    return doubts


def ask_about_panel(rows: LongRows, roles: Mapping[str, str], options: Options, findings: Findings) -> None:
    """Ask about the raters who are on the panel only because nothing gives them a role."""
    panel = [name for name, role in roles.items() if role == "panel"]
    unstated = [name for name in panel if name in findings.without_role]
    everyone = Answer("No, all are on the panel", {"panel": panel})
    if machines := [name for name in unstated if looks_like_machine(name)]:
        # A file of models may hold one whose name is not known here.
        rater = rows.fields["rater"]
        tables = np.unique(rows.table[rater.rows_with(np.isin(rater.texts(), machines))])
        beside = [name for name in rater.take(np.isin(rows.table, tables)).texts() if name in unstated]
        offered = [machines] if len(tables) == len(rows.tables) or beside == machines else [beside, machines]
        findings.ask(
            "llm-on-panel",
            f"who are the judges? On the panel, but named like an LLM: {listed(machines)}",
            f"Name the judges with {flag('judges')}, or the physicians with {flag('panel')}.",
            [
                *(
                    Answer(listed(judges), {"judges": [*_having(roles, "judge"), *judges]})
                    for judges in offered
                ),
                everyone,
            ],
        )
    adjudicated = [name for name in unstated if looks_adjudicated(name) and name not in machines]
    if adjudicated and len(panel) - len(machines) > 1:
        findings.ask(
            "adjudicated-on-panel",
            f"is {listed(adjudicated)} an adjudicated score? It would count as an independent physician",
            f"If so, name it with {flag('reference')}. If not, name the physicians with {flag('panel')}.",
            [Answer("Yes", {"reference": adjudicated}), everyone],
        )
    layout = rows.layouts[0]
    header = (
        layout.chosen["rater"][0]
        if "rater" in layout.chosen
        else "file"
        if not rows.tables[0].sheet
        else "sheet"
    )
    if (
        "rater" not in options.jobs
        and not layout.anonymous
        and not layout.labels("rater")
        and not rows.tables[0].format.is_view
    ):
        names = [name for name in unstated if name not in machines and " " not in name]
        if answers := grid_answers(names, "split", header):
            findings.ask(
                "rater-grid",
                f"is each of {listed(names)} a different rater? Their names cross two lists",
                f"Give the pattern of the names with {flag('split')}, or name them with {flag('panel')}.",
                [*answers, Answer("Each is a different rater", {"panel": panel})],
            )


def _having(roles: Mapping[str, str], role: str) -> list[str]:
    return [name for name, own in roles.items() if own == role]
