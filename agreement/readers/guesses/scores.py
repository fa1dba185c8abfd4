"""A score varies: between the raters of an item, and between the items of a rater."""

import numpy as np

from agreement.core import Guess, Ints, listed
from agreement.readers.column import Column, by_group
from agreement.readers.findings import Findings
from agreement.readers.headers import describes, flag, usual_keyword
from agreement.readers.long_rows import LongRows
from agreement.readers.scores import score_texts

_MOST_LABELS = 30
# Raters who never differ, where chance alone would have them differ this often, did not rate.
_CHANCE_DIFFERENCES = 15


def try_score_columns(rows: LongRows, findings: Findings) -> None:
    """Ask about a guessed column of scores that does not vary as scores do, if another column does."""
    for layout in rows.layouts:
        if "score" in layout.guessed:
            return _try_the_score(rows, rows.units[0], layout.chosen["score"][0], findings)
    if "criterion" in rows.fields and any("criteria" in layout.guessed for layout in rows.layouts):
        _try_criteria(rows, rows.units[0], findings)
    return None


def _try_the_score(rows: LongRows, unit: Ints, header: str, findings: Findings) -> None:
    rater = rows.fields["rater"]
    rivals = [
        name
        for name, column in rows.others.items()
        if not describes(name)
        and (column.size <= _MOST_LABELS or np.isfinite(score_texts(column.take(slice(1000))).number).all())
        and not _lacks(column, unit, rater)
    ]
    doubt = _lacks(rows.fields["score"], unit, rater) if rivals else ""
    if not doubt and usual_keyword(header) != "score":
        rivals = [name for name in rivals if np.isfinite(score_texts(rows.others[name]).number).all()]
        doubt = f"{listed(map(repr, rivals))} also holds numbers that differ between raters" if rivals else ""
    elif doubt:
        doubt = f"It {doubt}, and {listed(map(repr, rivals))} does"
    if doubt:
        guess = Guess(f"the score is the column {header!r}", "", "score", header)
        findings.guess(guess, doubt, f"Name the column of scores with {flag('score')}.")


def _try_criteria(rows: LongRows, unit: Ints, findings: Findings) -> None:
    criterion, doubts = rows.fields["criterion"], {}
    if criterion.size > 100:
        return
    for code, name in enumerate(criterion.texts()):
        own = criterion.codes == code
        score = rows.fields["score"].take(own)
        chance = 1 - ((score.counts() / max(1, score.filled.sum())) ** 2).sum()
        repeats = score.filled.sum() - len(np.unique(unit[own][score.filled]))
        lack = _lacks(score, unit[own], rows.fields["rater"].take(own))
        if lack and chance * repeats >= _CHANCE_DIFFERENCES:
            doubts[name] = lack
    if doubts and (rest := [name for name in criterion.texts() if name not in doubts]):
        name, lack = next(iter(doubts.items()))
        findings.guess(
            Guess(
                f"the column {name!r} is a criterion", "it holds scores", "criteria", list(criterion.texts())
            ),
            f"It {lack}",
            f"Name the criteria with {flag('criteria')}, or a single one with {flag('score')}: {listed(rest)}.",
        )


def _lacks(column: Column, unit: Ints, rater: Column) -> str:
    """Say in which way a column does not vary, if any."""
    if not len(by_group(column, unit, int(unit.max()) + 1)[1]):
        return "never varies within an item"
    if not len(by_group(column, rater.codes, rater.size)[1]):
        return "never varies within a rater"
    return ""
