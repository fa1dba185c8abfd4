"""A score varies: between the raters of an item, and between the items of a rater."""

import re
from collections import Counter

import numpy as np

from agreement.core import Answer, Guess, Ints, counted, listed
from agreement.readers.column import Column, by_group, combined
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, describes, flag, folded, usual_keyword
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.questions.grids import grid_answers
from agreement.readers.scores import Form, score_texts, yes_or_no

_MOST_LABELS = 30
# What people write to tick a cell.
_MARK = r"^(1|1\.0|\D{1,20})$"
# Raters who never differ, where chance alone would have them differ this often, did not rate.
_CHANCE_DIFFERENCES = 15
_SIDE_OF_A_PAIR = re.compile(r"(system|model|response|output|answer)(a|b|1|2|left|right)")


def ask_about_scores(rows: LongRows, options: Options, findings: Findings) -> None:
    """Ask about a guessed column of scores that does not vary as scores do, if another column does."""
    guessed = {key: layout for layout in reversed(rows.layouts) for key in layout.guessed}
    if "score" in guessed:
        _ask_about_the_score(rows, rows.units[0], guessed["score"].chosen["score"][0], findings)
    elif "criteria" in guessed:
        _ask_about_criteria(rows, rows.units[0], findings)
    elif "items" in guessed:
        _ask_about_item_columns(guessed["items"].wide, findings)
    for key in {"score", "criteria"} & guessed.keys() if not findings.must_stop else ():
        taken = guessed[key].wide or guessed[key].chosen["score"]
        if usual_keyword(taken[0]) != "score":
            _ask_about_worded_columns(rows, taken, findings)
    score = rows.fields["score"]
    n_blank = int((~score.filled).sum())
    if (
        score.size == 1
        and score.matches(_MARK).all()
        and n_blank >= max(3, len(rows) / 10)
        and not options.scale
        and not findings.must_stop
    ):
        mark = score.texts()[0]
        no = "0" if mark[0].isdigit() else "no"
        findings.ask(
            "blank-is-no",
            f"does a blank mean no? Every score is {mark[:60]!r}, and {counted(n_blank, 'cell')} are blank",
            f"If so, give the blank a value with {flag('recode')}. If it means not rated, declare {flag('scale')}.",
            [
                Answer("Yes", {"recode": {"": no} | ({} if no == "0" or yes_or_no(mark) else {mark: "yes"})}),
                Answer(
                    "No, it means not rated",
                    {"scale": "0..1" if mark == "1" or yes_or_no(mark) else f"{mark},other"},
                ),
            ],
        )


def ask_about_criterion_columns(rows: LongRows, findings: Findings) -> None:
    wide = rows.layouts[0].wide
    if answers := grid_answers(wide, "columns", of="criterion"):
        findings.ask(
            "criterion-grid",
            f"is each of the columns {listed(wide)} one criterion? "
            "They seem to hold each criterion for several systems",
            f"Give the pattern of the headers with {flag('columns')}, or name them with {flag('criteria')}.",
            [*answers, Answer("Each is a different criterion", {"criteria": wide})],
            rows.tables[0].origin,
        )


def _ask_about_worded_columns(rows: LongRows, taken: list[str], findings: Findings) -> None:
    """Columns that share their labels, and differ between an item's raters, are scores as much as numbers are."""
    labels = {
        name: set(map(folded, column.texts()))
        for name, column in rows.others.items()
        if 1 < column.size <= 10
        and not describes(name)
        and not _lacks(column, rows.units[0], rows.fields["rater"])
    }
    uses = Counter(label for own in labels.values() for label in own)
    if worded := [name for name, own in labels.items() if all(uses[label] > 1 for label in own)]:
        findings.ask(
            "score",
            f"which columns hold scores? {listed(taken)} would be read, and not {listed(worded)}",
            f"Name them with {flag('criteria')}, or a single one with {flag('score')}.",
            [
                Answer(listed(names), {"criteria": names} if names[1:] else {"score": names[0]})
                for names in ([*taken, *worded], worded, taken)
            ],
        )


def _ask_about_item_columns(names: list[str], findings: Findings) -> None:
    """Among numbered items such as q1 and q2, a column of another name may be about the rater."""
    stems = [re.split(r"\d", bare(name))[0] for name in names]
    uses = Counter(stems)
    odd = [name for name, stem in zip(names, stems, strict=True) if uses[stem] == 1]
    if 0 < len(odd) < len(names) / 2:
        findings.doubt(
            "items",
            Guess(f"the items are the columns {listed(names)}", "", "items", names),
            f"Unlike the rest, {listed(odd)} belongs to no numbered series",
            f"Name the items with {flag('items')}, in which * stands for any text.",
            [Answer(f"No, not {listed(odd)}", {"items": [name for name in names if name not in odd]})],
        )


def _ask_about_the_score(rows: LongRows, unit: Ints, header: str, findings: Findings) -> None:
    rater = rows.fields["rater"]
    rivals = [
        name
        for name, column in rows.others.items()
        if not describes(name)
        and (column.size <= _MOST_LABELS or np.isfinite(score_texts(column.take(slice(1000))).number).all())
        and not _lacks(column, unit, rater)
    ]
    doubt = _lacks(rows.fields["score"], unit, rater) if rivals else ""
    if rows.fields["score"].size == 1 and not rivals and len(rows) >= 10:
        rivals = [
            name for name, column in rows.others.items() if 1 < column.size <= 10 and not describes(name)
        ]
        rivals.sort(key=lambda name: not re.search("value|score|label|rating|grade", bare(name)))
        doubt = "never varies" if rivals else ""
    if not doubt and usual_keyword(header) != "score":
        rivals = [name for name in rivals if np.isfinite(score_texts(rows.others[name]).number).all()]
        doubt = f"{listed(map(repr, rivals))} also holds numbers that differ between raters" if rivals else ""
    elif doubt:
        doubt = f"It {doubt}, and {listed(map(repr, rivals))} does"
    if doubt:
        guess = Guess(f"the score is the column {header!r}", "", "score", header)
        answers = [Answer(f"No, it is {name}", {"score": name}) for name in rivals]
        findings.doubt("score", guess, doubt, f"Name the column of scores with {flag('score')}.", answers)


def _ask_about_criteria(rows: LongRows, unit: Ints, findings: Findings) -> None:
    criterion, doubts = rows.fields["criterion"], {}
    if criterion.size > 100:
        return
    sides = [name for name in criterion.texts() if _SIDE_OF_A_PAIR.fullmatch(bare(name))]
    if len(sides) > 1 and _name_two_systems(rows, sides):
        findings.doubt(
            "pair",
            Guess(f"the scores are in {listed(sides)}", "", "criteria", list(criterion.texts())),
            "They seem to name the two systems that were compared",
            f"If the scores are votes between them, name both with {flag('pair')}. "
            f"Or name the column of scores with {flag('score')}, or several with {flag('criteria')}. "
            f"The other columns are {listed([*rows.others, *(n for n in criterion.texts() if n not in sides)])}.",
            [Answer("No, they name the systems that were voted on", {"pair": sides})] * (len(sides) == 2),
        )
        return
    for code, name in enumerate(criterion.texts()):
        own = criterion.codes == code
        score = rows.fields["score"].take(own)
        chance = 1 - ((score.counts() / max(1, score.filled.sum())) ** 2).sum()
        repeats = score.filled.sum() - len(np.unique(unit[own][score.filled]))
        lack = _lacks(score, unit[own], rows.fields["rater"].take(own))
        if lack and chance * repeats >= _CHANCE_DIFFERENCES:
            doubts[name] = lack
    rest = [name for name in criterion.texts() if name not in doubts]
    fix = f"Name the criteria with {flag('criteria')}, or a single one with {flag('score')}: {listed(rest)}."
    if rest and doubts:
        name, lack = next(iter(doubts.items()))
        findings.doubt(
            "doubtful-criterion",
            Guess(f"the column {name!r} is a criterion", "", "criteria", list(criterion.texts())),
            f"It {lack}",
            fix,
            [Answer(f"No, the criteria are {listed(rest, 6)}", {"criteria": rest})],
        )


def _name_two_systems(rows: LongRows, sides: list[str]) -> bool:
    """The names of two systems are words, and hardly ever the same word in one row, as two ratings would be."""
    criterion = rows.fields["criterion"]
    own = criterion.rows_with(np.isin(criterion.texts(), sides)) & rows.fields["score"].filled
    names = rows.fields["score"].take(own)
    distinct = combined(rows.table[own], rows.row[own], names.codes)[1] if own.any() else ()
    return bool((score_texts(names).form == Form.WORD).any()) and len(distinct) > 0.95 * len(names)


def _lacks(column: Column, unit: Ints, rater: Column) -> str:
    """Say in which way a column does not vary, if any."""
    if not len(by_group(column, unit, int(unit.max()) + 1)[1]):
        return "never varies within an item"
    if not len(by_group(column, rater.codes, rater.size)[1]):
        return "never varies within a rater"
    return ""
