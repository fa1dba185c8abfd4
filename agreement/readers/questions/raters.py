"""The raters: who is on the panel, whose labels differ from the others', and who cast votes that name no one."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from agreement.core import Guess, RatingsError, counted, listed
from agreement.matrix import Pair
from agreement.readers.column import Column, combined
from agreement.readers.findings import YES, Answers, Findings, Question, ask, question
from agreement.readers.headers import (
    bare,
    flag,
    folded,
    looks_adjudicated,
    looks_like_failure,
    looks_like_machine,
    looks_like_person,
)
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.questions.grids import ask_about_grid
from agreement.readers.scores import Form, label_key, score_texts, yes_or_no

_MOST_LABELS = 100
_MOST_CRITERIA = 50
# At the rater's own rate, the others would have given the label this often.
_EXPECTED_OF_OTHERS = 8
_MOST_VALUES = 30
_FEWEST_ITEMS = 10
_KINDS = {"llm", "ai", "judge"}
# What people write to tick a cell.
_MARK = r"^(1|1\.0|\D{1,20})$"
# People are called judges too, but then all of them are.
_JUDGE = re.compile(r"(^|[^a-z])(judge|ai|model|auto)([^a-z]|$)")


def ask_about_panel(rows: LongRows, roles: Mapping[str, str], options: Options, findings: Findings) -> None:
    """Ask about the raters who are on the panel only because nothing gives them a role."""
    panel = [name for name, role in roles.items() if role == "panel"]
    unstated = [name for name in panel if name in findings.without_role]
    everyone = {"No, all are on the panel": {"panel": panel}}
    called_judges = [name for name in panel if _JUDGE.search(folded(name))]
    if machines := [
        name
        for name in unstated
        if looks_like_machine(name) or (name in called_judges and called_judges != panel)
    ]:
        # A file of models may hold one whose name is not known here.
        rater = rows.fields["rater"]
        tables = np.unique(rows.table[rater.rows_with(np.isin(rater.texts(), machines))])
        beside = [name for name in rater.take(np.isin(rows.table, tables)).texts() if name in unstated]
        judges = [name for name, role in roles.items() if role == "judge"]
        offered = [machines] if len(tables) == len(rows.tables) else [beside, machines]
        ask(
            "llm-on-panel",
            f"who are the judges? On the panel, but named like an LLM: {listed(machines)}",
            f"Name the judges with {flag('judges')}, or the physicians with {flag('panel')}.",
            {listed(names): {"judges": [*judges, *names]} for names in offered} | everyone,
        )
    if (adjudicated := list(filter(looks_adjudicated, unstated))) and len(panel) > 1:
        ask(
            "adjudicated-on-panel",
            f"is {listed(adjudicated)} an adjudicated score? It would count as an independent physician",
            f"If so, name it with {flag('reference')}. If not, name the physicians with {flag('panel')}.",
            {"Yes": {"reference": adjudicated}, **everyone},
        )
    table, layout = rows.tables[0], rows.layouts[0]
    if "rater" not in options.jobs and not (
        layout.anonymous or layout.labels("rater") or table.format.is_view
    ):
        [header, *_] = layout.chosen.get("rater", ["sheet" if table.sheet == table.name else "file"])
        ask_about_grid([name for name in unstated if " " not in name], "rater", {"panel": panel}, header)


def _ask_about_blanks(score: Column, options: Options) -> None:
    n_blank = int((~score.filled).sum())
    if (
        score.size == 1
        and score.matches(_MARK).all()
        and n_blank >= max(3, len(score) / 10)
        and not options.scale
    ):
        mark = score.texts()[0]
        no = "0" if mark[0].isdigit() else "no"
        ask(
            "blank-is-no",
            f"does a blank mean no? Every score is {mark[:60]!r}, and {counted(n_blank, 'cell')} are blank",
            f"If so, give the blank a value with {flag('recode')}. If it means not rated, declare {flag('scale')}.",
            {
                "Yes": {"recode": {"": no} | ({} if no == "0" or yes_or_no(mark) else {mark: "yes"})},
                "No, it means not rated": {
                    "scale": "0..1" if mark == "1" or yes_or_no(mark) else f"{mark},other"
                },
            },
        )


def _label_questions(table: pd.DataFrame, criterion: str, rows: LongRows) -> Iterator[Question]:
    counts = table.groupby(["rater", "label"], sort=False).size().unstack(fill_value=0)
    sole = (counts > 0) & ((counts > 0).sum() == 1)
    scale = ",".join(sorted(counts.columns))
    can_be_written = not any("," in label or "<" in label for label in counts.columns)
    levels: Answers = (
        {"These are levels of one scale": {"scale": {criterion: scale} if criterion else scale}}
        if can_be_written
        else {}
    )
    for rater in reversed(counts.index[sole.any(axis="columns")]):
        given, n_others = counts.loc[rater], len(table) - counts.loc[rater].sum()
        own, theirs = list(given.index[sole.loc[rater]]), list(given.index[~sole.loc[rater]])
        if given[own].sum() == given.sum() and min(given.sum(), n_others) >= _EXPECTED_OF_OTHERS:
            recodings, is_close = _recodings(table, rater, own)
            yield question(
                "labels-differ",
                f"what do the labels of {rater} mean? They are {listed(own)}, and the others' are {listed(theirs)}",
                f"Give the same meaning the same label with {flag('recode')}, or list all with {flag('scale')}.",
                {**(recodings if is_close else {}), **_other_readings(rows), **levels, **recodings},
            )
            return
        expected = given[own] / given.sum() * n_others
        if odd := [
            label
            for label in own
            if looks_like_failure(label) or (given[label] >= 3 and expected[label] >= _EXPECTED_OF_OTHERS)
        ]:
            codes = {f"{listed(odd)} means no score": {"missing": odd}}
            yield question(
                "own-label",
                f"is {listed(map(repr, odd))} a level? Only {rater} gives it, {given[odd].sum():,} times",
                f"If it marks a failed call or no score, name it with {flag('missing')}. "
                f"If it is a level, list it with {flag('scale')}.",
                {**codes, **levels} if any(map(looks_like_failure, odd)) else {**levels, **codes},
            )


def _other_readings(rows: LongRows) -> Answers:
    """Columns that were taken for raters may answer different questions."""
    if len(rows.layouts) > 1 or "raters" not in rows.layouts[0].guessed:
        return {}
    lists = [
        name for name, column in rows.others.items() if column.size and column.matches(r"^\[.*\]$").all()
    ]
    return {
        **{f"Read only the raters listed in {name}": {"score": name, "anonymous": True} for name in lists},
        "The columns are criteria of one rater": {"criteria": rows.layouts[0].wide},
    }


def ask_about_labels(rows: LongRows, options: Options) -> None:
    """Only words on no declared scale can pass for levels."""
    score, criterion = rows.fields["score"], rows.fields.get("criterion")
    _ask_about_blanks(score, options)
    if (
        score.size > _MOST_LABELS
        or (criterion is not None and criterion.size > _MOST_CRITERIA)
        or score.order
    ):
        return
    is_stated = any(table.format.scale or table.format.is_view for table in rows.tables)
    texts = score_texts(score)
    if is_stated or not (texts.form == Form.WORD).any() or not isinstance(options.scale or {}, dict):
        return
    keys = [score.codes, *([] if criterion is None else [criterion.codes])]
    label, _ = combined(*keys)
    if not (np.bincount(label[combined(label, rows.fields["rater"].codes)[1]]) == 1).any():
        return  # every label has two or more raters
    spelling = {label_key(text): text for text in texts.text[::-1]}
    table = pd.DataFrame(
        {
            "unit": rows.units[0],
            "criterion": "" if criterion is None else criterion.cells(),
            "rater": rows.fields["rater"].cells(),
            "label": np.array([*(spelling[label_key(text)] for text in texts.text), ""])[score.codes],
        }
    )
    is_label = score.rows_with(np.isin(texts.form, (Form.WORD, Form.YES_NO)))
    table = table[is_label & ~table["rater"].isin(list(options.judge_scale))]
    table = table[table.groupby("unit")["rater"].transform("nunique") > 1]
    declared = options.scale if isinstance(options.scale, dict) else {}
    if questions := [
        found
        for name, own in table.groupby("criterion", sort=False)
        # Free text seldom recurs, and is no list of labels.
        if "*" not in declared and name not in declared and own["label"].nunique() <= len(own) / 2
        for found in _label_questions(own, str(name), rows)
    ]:
        raise RatingsError(questions)


def _recodings(table: pd.DataFrame, rater: str, own: list[str]) -> tuple[Answers, bool]:
    """Offer each label's commonest partner on the same items, if all differ. Tell whether most cells then match."""
    pairs = table[table["rater"] == rater].merge(table[table["rater"] != rater], on="unit")
    met = pd.crosstab(pairs["label_x"], pairs["label_y"])
    partner = met.idxmax(axis="columns")
    if partner.nunique() < len(own):
        return {}, False
    orders = [list(partner), list(partner)[::-1]] if len(own) == 2 else [list(partner)]
    recodings = [dict(zip(map(str, partner.index), labels, strict=True)) for labels in orders]
    answers = {
        "; ".join(f"{old} is {new}" for old, new in recode.items()): {"recode": recode}
        for recode in recodings
    }
    return answers, bool(met.max(axis="columns").sum() > 2 / 3 * len(pairs))


def ask_about_unnamed_votes(rows: LongRows, pair: Pair, options: Options, findings: Findings) -> None:
    """Votes on one item that name no rater are different raters', unless a column says otherwise."""
    item = rows.fields["item"]
    few = {name: column for name, column in rows.others.items() if column.size <= _MOST_VALUES}
    # Criteria have each of their values in most items, and a voter's traits do not.
    for name, column in (
        few.items() if item.size >= _FEWEST_ITEMS and "criterion" not in {*rows.fields, *options.jobs} else ()
    ):
        _, firsts = combined(item.codes, column.codes)
        n_values = np.bincount(item.codes[firsts[column.filled[firsts]]], minlength=item.size)
        if column.size > 1 and np.mean(n_values == column.size) > 0.8:
            ask(
                "criterion",
                "is it right that all votes on an item answer one question? "
                f"Most items have a vote for each {name!r}: {listed(column.texts(), 5)}",
                f"If these are criteria, name that column with {flag('criterion')}; if raters, with {flag('rater')}.",
                {f"No, each {name} is a {key}": {key: name} for key in ("criterion", "rater")}
                | {YES: {"criterion": ""}},
            )
    if "rater" in options.jobs or any("rater" in layout.chosen for layout in rows.layouts):
        return
    taken = {name for both in (pair.systems, *pair.others) for name in both}
    taken |= {name for layout in rows.layouts for names in layout.chosen.values() for name in names}
    systems = {text for name in pair.systems for text in rows.others[name].texts()}
    for name, column in rows.others.items():
        texts = set(column.texts()) if name in few else set()
        names_llm = any(
            len(text) <= 40 and (looks_like_machine(text) or bare(text) in _KINDS) for text in texts
        )
        # A column of the systems' names alone is the loser's, say.
        if name not in taken and (looks_like_person(name) or (names_llm and not texts <= systems)):
            ask(
                "rater",
                f"is it right that no column says who voted? The column {name!r} holds {listed(column.texts()[:5])}",
                f"If these are the raters, name that column with {flag('rater')}, and leave it blank where the rater "
                f'is unknown. If not, set {flag("rater")} to "".',
                {f"No, each {name} is a rater": {"rater": name}, YES: {"rater": ""}},
            )
    findings.guess(Guess("no column says who voted", "none has a usual name for raters", "rater", ""))
