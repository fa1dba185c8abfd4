"""Votes on one item that name no rater are taken for different raters', unless they answer different questions."""

import numpy as np

from agreement.core import Answer, Guess, listed
from agreement.matrix import Pair
from agreement.readers.column import combined
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag, looks_like_machine, looks_like_person
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options

_MOST_VALUES = 30
_FEWEST_ITEMS = 10
_KINDS = {"llm", "ai", "judge"}


def ask_about_unnamed_votes(rows: LongRows, pair: Pair, options: Options, findings: Findings) -> None:
    if "criterion" not in {*rows.fields, *options.jobs}:
        _ask_about_criteria(rows, findings)
    is_guess = "rater" not in options.jobs and not any("rater" in one.chosen for one in rows.layouts)
    if is_guess and not findings.must_stop:
        _ask_about_raters(rows, pair, findings)


def _ask_about_raters(rows: LongRows, pair: Pair, findings: Findings) -> None:
    """Ask about a column that is headed like a person, or that names an LLM."""
    guess = Guess("no column says who voted", "none has a usual name for raters", "rater", "")
    sided = {name for both in (pair.systems, *pair.others) for name in both}
    declared = {name for layout in rows.layouts for names in layout.chosen.values() for name in names}
    systems = {text for name in pair.systems for text in rows.others[name].texts()}
    for name, column in rows.others.items():
        if name in sided | declared:
            continue
        texts = set(column.texts()) if column.size <= _MOST_VALUES else set()
        names_llm = any(
            len(text) <= 40 and (looks_like_machine(text) or bare(text) in _KINDS) for text in texts
        )
        # A column of the systems' names alone is the loser's, say.
        if looks_like_person(name) or (names_llm and not texts <= systems):
            return findings.doubt(
                "rater",
                guess,
                f"The column {name!r} holds {listed(column.texts()[:5])}",
                f"If these are the raters, name that column with {flag('rater')}, and leave it blank where the rater "
                f'is unknown. If not, set {flag("rater")} to "".',
                [Answer(f"No, each {name} is a rater", {"rater": name})],
            )
    return findings.guess(guess)


def _ask_about_criteria(rows: LongRows, findings: Findings) -> None:
    """Ask about a column that has each of its values in most items, as criteria do and a voter's traits do not."""
    item = rows.fields["item"]
    for name, column in rows.others.items():
        if not (1 < column.size <= _MOST_VALUES and item.size >= _FEWEST_ITEMS):
            continue
        _, firsts = combined(item.codes, column.codes)
        n_values = np.bincount(item.codes[firsts[column.filled[firsts]]], minlength=item.size)
        if np.mean(n_values == column.size) > 0.8:
            return findings.doubt(
                "criterion",
                Guess("all votes on an item answer one question", "", "criterion", ""),
                f"Most items have a vote for each {name!r}: {listed(column.texts(), 5)}",
                f"If these are criteria, name that column with {flag('criterion')}; if raters, with {flag('rater')}.",
                [Answer(f"No, each {name} is a {key}", {key: name}) for key in ("criterion", "rater")],
            )
    return None
