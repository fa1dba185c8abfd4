"""The raters: who is on the panel, whose labels differ from the others', and who cast votes that name no one."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from agreement.core import Guess, RatingsError, counted, listed
from agreement.matrix import Pair, Scale
from agreement.readers.column import Column, combined, constant
from agreement.readers.findings import YES, Answers, Findings, Question, ask, question
from agreement.readers.headers import (
    bare,
    flag,
    has_word,
    looks_adjudicated,
    looks_like_failure,
    looks_like_machine,
    looks_like_person,
)
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.questions.grids import ask_about_grid
from agreement.readers.score_columns import holds_lists
from agreement.readers.scores import Form, as_flag, has_form, label_key, score_texts, yes_or_no

_MOST_LABELS = 100
_MOST_CRITERIA = 50
# At the rater's own rate, the others would have given the label this often.
_EXPECTED_OF_OTHERS = 8


def ask_about_panel(rows: LongRows, roles: Mapping[str, str], unstated: list[str], options: Options) -> None:
    """Ask about the raters who are on the panel only because nothing gives them a role."""
    panel, judges = ([name for name in roles if roles[name] == role] for role in ("panel", "judge"))
    unstated, everyone = (
        [name for name in unstated if roles[name] == "panel"],
        {"No, all are on the panel": {"panel": panel}},
    )
    # People are called judges too, but then all of them are.
    called_judges = [name for name in panel if has_word(name, "judge|ai|model|auto")]
    if machines := [
        name
        for name in unstated
        if looks_like_machine(name) or (name in called_judges and called_judges != panel)
    ]:
        # A file of models may hold one whose name is not known here.
        in_their_files = np.isin(rows.table, rows.table[rows.fields["rater"].isin(machines)])
        beside = [name for name in rows.fields["rater"].take(in_their_files).texts() if name in unstated]
        ask(
            "llm-on-panel",
            f"who are the judges? On the panel, but named like an LLM: {listed(machines)}",
            f"Name the judges with {flag('judges')}, or the physicians with {flag('panel')}.",
            {
                listed(names): {"judges": [*judges, *names]}
                for names in ([machines] if in_their_files.all() else [beside, machines])
            }
            | everyone,
        )
    if (adjudicated := list(filter(looks_adjudicated, unstated))) and len(panel) > 1:
        ask(
            "adjudicated-on-panel",
            f"is {listed(adjudicated)} an adjudicated score? It would count as an independent physician",
            f"If so, name it with {flag('reference')}. If not, name the physicians with {flag('panel')}.",
            {"Yes": {"reference": adjudicated}, **everyone},
        )
    table, layout = rows.tables[0], rows.layouts[0]
    if not ("rater" in options.jobs or layout.anonymous or layout.labels("rater") or table.format.is_view):
        [header, *_] = layout.chosen.get("rater", ["sheet" if table.sheet == table.name else "file"])
        ask_about_grid([name for name in unstated if " " not in name], "rater", {"panel": panel}, header)


def _ask_about_blanks(score: Column) -> None:
    """People tick a cell with a 1 or a short word, and leave the others blank."""
    n_blank = int((~score.filled).sum())
    if score.size == 1 and score.matches(r"^(1|1\.0|\D{1,20})$").all() and n_blank >= max(3, len(score) / 10):
        mark = score.texts()[0]
        no = "0" if mark[0].isdigit() else "no"
        ask(
            "blank-is-no",
            f"does a blank mean no? Every score is {mark[:60]!r}, and {counted(n_blank, 'cell')} are blank",
            f"If so, give the blank a value with {flag('recode')}. If it means not rated, declare {flag('scale')}.",
            {
                "Yes": {"recode": {"": no} | ({} if no == "0" or yes_or_no(mark) else {mark: "yes"})},
                "No, it means not rated": {"scale": "0..1" if as_flag(mark) else f"{mark},other"},
            },
        )


def _label_questions(table: pd.DataFrame, criterion: str, rows: LongRows) -> Iterator[Question]:
    counts = table.groupby(["rater", "label"], sort=False).size().unstack(fill_value=0)
    sole = (counts > 0) & ((counts > 0).sum() == 1)
    scale = ",".join(sorted(counts.columns))
    levels: Answers = (
        {}
        if any("," in label or "<" in label for label in counts.columns)
        else {"These are levels of one scale": {"scale": {criterion: scale} if criterion else scale}}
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
        is_frequent = (given >= 3) & (given / given.sum() * n_others >= _EXPECTED_OF_OTHERS)
        if odd := [label for label in own if looks_like_failure(label) or is_frequent[label]]:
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
    return {
        f"Read only the raters listed in {name}": {"score": name, "anonymous": True}
        for name, column in rows.others.items()
        if holds_lists(column)
    } | {"The columns are criteria of one rater": {"criteria": rows.layouts[0].wide}}


def ask_about_labels(rows: LongRows, options: Options, findings: Findings) -> None:
    """Ask about labels that only one rater gives. Only words on no declared scale can pass for levels."""
    score, rater = rows.fields["score"], rows.fields["rater"]
    if not options.scale:
        _ask_about_blanks(score)
    criterion, declared = rows.fields.get("criterion") or constant("", len(rows)), options.scale or {}
    if (
        score.size > _MOST_LABELS
        or criterion.size > _MOST_CRITERIA
        or score.order
        or any(table.format.scale or table.format.is_view for table in rows.tables)
        or Form.WORD not in score_texts(score).form
        or isinstance(declared, Scale)
        or "*" in declared
    ):
        return
    spelling = {label_key(text): text for text in score.texts()[::-1]}
    label = score.renamed([spelling[label_key(text)] for text in score.texts()])
    kind = combined(label.codes, criterion.codes)[0]
    if np.bincount(kind[combined(kind, rater.codes)[1]]).min() > 1:
        return  # every label has two or more raters
    table = pd.DataFrame(
        {
            "unit": rows.units[0],
            "criterion": criterion.cells(),
            "rater": rater.cells(),
            "label": label.cells(),
        }
    )
    table = table[has_form(score, Form.WORD, Form.YES_NO) & ~rater.isin(options.judge_scale)]
    table = table[table.groupby("unit")["rater"].transform("nunique") > 1]
    if questions := [
        found
        for name, own in table.groupby("criterion", sort=False)
        # Free text seldom recurs, and is no list of labels.
        if name not in declared and own["label"].nunique() <= len(own) / 2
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
    few = {name: column for name, column in rows.others.items() if column.size <= 30}
    # Criteria have each of their values in most items, and a voter's traits do not.
    for name, column in (
        few.items() if item.size >= 10 and "criterion" not in {*rows.fields, *options.jobs} else ()
    ):
        n_values = pd.Series(column.codes).where(column.filled).groupby(item.codes).nunique()
        if column.size > 1 and (n_values == column.size).mean() > 0.8:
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
            len(text) <= 40 and (looks_like_machine(text) or bare(text) in ("llm", "ai", "judge"))
            for text in texts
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
