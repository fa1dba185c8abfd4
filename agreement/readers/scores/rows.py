"""Scores for every row: each criterion's scale, the reasons for missing scores, and the bad cells."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agreement.core import Bools, Fault, Floats, Guess, Ints, counted, listed
from agreement.matrix import Scale
from agreement.readers.column import Column, constant, overwritten
from agreement.readers.findings import YES, Answers, Findings, ask, question
from agreement.readers.headers import flag, looks_like_failure
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs
from agreement.readers.options import Options
from agreement.readers.scores.cells import REASONS, Form, ScoreTexts, score_texts
from agreement.readers.scores.declared_scale import declared_scales
from agreement.readers.scores.inferred_scale import scale_guess
from agreement.readers.scores.missing import USUAL_CODES
from agreement.readers.scores.multi_label import likely_separator
from agreement.readers.scores.values import read_values

_RECODED = {
    Form.COMMA: "with a decimal comma",
    Form.GROUPED: "with a decimal comma",
    Form.FRACTION: "as a fraction",
    Form.PERCENT: "as a percentage, so that 80% is 80",
    Form.LABELLED: "with a label",
    Form.YES_NO: "as yes (1) or no (0)",
    Form.WORD: "in another spelling of a level",
}
_LONGEST_SHOWN = 60


@dataclass(frozen=True)
class Scores:
    """One entry a row, and a scale for each criterion by name ("" with no criteria)."""

    value: Floats
    reason: Column
    bad: Bools
    scales: Mapping[str, Scale]


def read_scores(
    rows: LongRows, maximum: Floats | None, own: Mapping[str, Scale], options: Options, findings: Findings
) -> Scores:
    """Read every score cell. `maximum` is each row's highest possible score, NaN where none is stated.

    A judge with a scale in `own` is read on that, and has no say in the criteria's scales.
    """
    column, criterion, rater = rows.fields["score"], rows.fields.get("criterion"), rows.fields["rater"]
    names = [""] if criterion is None else list(criterion.texts())
    declared = [*declared_scales(rows, names, options, findings), *own.values()]
    # Each row's place in `declared`.
    owner = of_criterion = np.zeros(len(rows), dtype=np.int8) if criterion is None else criterion.codes
    if own:
        judge = pd.Index(list(own)).get_indexer(pd.Index(rater.texts()))[rater.codes]
        owner = np.where(judge < 0, owner, len(names) + judge)
        maximum = None if maximum is None else np.where(judge < 0, maximum, np.nan)
        # A criterion that only such a judge scored has no other scale to go by.
        for code in np.setdiff1d(of_criterion, owner):
            declared[code] = declared[code] or declared[owner[np.argmax(of_criterion == code)]]
    texts, top = score_texts(column), np.full(len(declared), np.nan)
    if maximum is not None:
        np.fmax.at(top, owner, maximum)
    value, form, problem = np.empty(len(rows)), np.empty(len(rows), np.int8), np.full(len(rows), -1, np.int32)
    problems, scales = list[tuple[str, str]](), dict[str, Scale]()
    for members, where in _read_alike(column, owner, declared, top):
        codes = column.codes[where].astype(np.intp)
        counts = np.bincount(codes + 1, minlength=column.size + 1)[1:]
        used = np.flatnonzero(counts)
        read = read_values(texts.take(used), counts[used], declared[members[0]], np.fmax.reduce(top[members]))
        value[where] = _by_code(read.value, used, column.size, np.nan)[codes]
        form[where] = _by_code(read.form.astype(np.int8), used, column.size, Form.MISSING)[codes]
        if read.problems:
            numbered = np.where(read.problem < 0, -1, read.problem + len(problems))
            problem[where] = _by_code(numbered, used, column.size, -1)[codes]
            problems += read.problems
        scales |= {names[member]: read.scale for member in members if member < len(names)}
    bad = problem >= 0
    inferred = {name: scales[name] for name, scale in zip(names, declared, strict=False) if scale is None}
    _ask_about_scales(
        rater,
        owner,
        {code: scales[name] for code, name in enumerate(names) if name in inferred},
        value,
        options,
    )
    fixes = np.array([*(fix for _, fix in problems), ""], dtype=object)
    for fix in dict.fromkeys(fixes[:-1]):
        marked = np.flatnonzero((fixes == fix)[problem])
        answers = _code_answers(column.take(marked))
        findings.bad_rows(marked, partial(_fault, rows, lambda row: problems[problem[row]], answers))
    if maximum is not None:
        bad |= _over_maximum(rows, texts, value, maximum, findings)
    _note_scales(inferred, len(inferred) == len(names) and not options.scale, findings)
    reason = _reasons(rows, form, np.isnan(value) & ~bad)
    _note_cells(column, form, bad, reason, options, findings)
    return Scores(value, reason, bad, scales)


def _by_code(entries: NDArray[Any], codes: Ints, size: int, blank: float) -> NDArray[Any]:
    """Make a look-up table by code, whose last entry serves the blank."""
    table = np.full(size + 1, blank, dtype=entries.dtype)
    table[codes] = entries
    return table


def _read_alike(
    column: Column, owner: Ints, declared: list[Scale | None], top: Floats
) -> Iterable[tuple[list[int], Ints | slice]]:
    """Group the criteria that read alike, with their rows: a rubric may have tens of thousands."""
    if len(declared) == 1 or (declared[0] is not None and all(scale is declared[0] for scale in declared)):
        return [(list(range(len(declared))), slice(None))]
    pairs = np.sort(pd.unique(owner.astype(np.int64) * (column.size + 1) + column.codes + 1))
    owners, code = np.divmod(pairs, column.size + 1)
    starts = np.searchsorted(owners, np.arange(len(declared) + 1))
    groups = defaultdict(list)
    for index, scale in enumerate(declared):
        seen = None if scale else code[starts[index] : starts[index + 1]].tobytes()
        groups[scale, seen, str(top[index])].append(index)
    group = np.empty(len(declared), dtype=np.int32)
    for number, members in enumerate(groups.values()):
        group[members] = number
    sizes = np.bincount(row_group := group[owner], minlength=len(groups))
    return zip(
        groups.values(), np.split(np.argsort(row_group, kind="stable"), np.cumsum(sizes)[:-1]), strict=True
    )


def _fault(rows: LongRows, describe: Callable[[int], tuple[str, str]], answers: Answers, row: int) -> Fault:
    score, item, rater = (rows.fields[key].cell(row) for key in ("score", "item", "rater"))
    shown = score if len(score) <= _LONGEST_SHOWN else score[:_LONGEST_SHOWN] + "..."
    problem, fix = describe(row)
    problem = f"the score {shown!r} of {rater} for item {item[:_LONGEST_SHOWN]} {problem}"
    return (
        question("missing-code", problem, fix, answers, rows.place(row))
        if answers
        else Fault(problem, fix, rows.place(row))
    )


def _code_answers(refused: Column) -> Answers:
    """Offer a usual code, or a word for a failed call, as one that means no score."""
    texts = score_texts(refused)
    is_usual = np.isin(np.abs(texts.number), USUAL_CODES) | (texts.number == -1)
    codes = [
        text for text, usual in zip(texts.text, is_usual, strict=True) if usual or looks_like_failure(text)
    ]
    return {f"{listed(codes, 4)} means no score": {"missing": codes}} if codes else {}


def _ask_about_scales(
    rater: Column, owner: Ints, inferred: Mapping[int, Scale], value: Floats, options: Options
) -> None:
    """Ask about levels that may be lists of labels, and about a -1 that most raters never give."""
    for scale in dict.fromkeys(inferred.values()):
        if (
            scale.has_words
            and options.multi_label is None
            and (found := likely_separator(list(map(str, scale.levels))))
        ):
            ask(
                "multi-label",
                f"is it right that each cell holds one label? {found[1][:_LONGEST_SHOWN]!r} seems to list several",
                f"If not, give {flag('multi_label')} {found[0]!r}, and each label is a criterion."
                + for_programs(" If so, give ''."),
                {"No, cells list several labels": {"multi_label": found[0]}, YES: {"multi_label": ""}},
            )
        if (scale.low, scale.high) != (-1, 1):
            continue
        on_it = np.isfinite(value) & np.isin(owner, [code for code in inferred if inferred[code] == scale])
        users = rater.take(on_it & (value == -1))
        if 3 <= len(users) == (value[on_it] < 0).sum() and users.size <= rater.take(on_it).size / 2:
            ask(
                "missing-code",
                f"is it right that the scale is {scale}? Only {listed(users.texts())} ever gave -1, "
                f"{len(users):,} times",
                f"If it is a code for no score, name it with {flag('missing')}. If not, declare {flag('scale')}.",
                {"No, -1 means no score": {"missing": ["-1"]}, YES: {"scale": str(scale)}},
            )


def _over_maximum(
    rows: LongRows, texts: ScoreTexts, value: Floats, maximum: Floats, findings: Findings
) -> Bools:
    denominator = np.append(texts.denominator, np.nan)[rows.fields["score"].codes]
    other_base = (np.abs(denominator - maximum) > 0) & np.isfinite(value)
    over = value > maximum
    tolerated = (
        over & np.array([table.format.allows_scores_over_maximum for table in rows.tables])[rows.table]
    )
    if tolerated.any():
        items = listed(rows.fields["item"].take(tolerated).texts(), 5)
        findings.warn(
            "over-maximum",
            f"Kept as given, {counted(int(tolerated.sum()), 'score')} above the item's maximum.",
            quoted=items,
        )
    bad: Bools = (over & ~tolerated) | other_base

    def describe(row: int) -> tuple[str, str]:
        problem = f"is {'above' if over[row] else 'not out of'} the item's maximum of {maximum[row]:g}"
        return problem, "Correct the score or the maximum."

    findings.bad_rows(np.flatnonzero(bad), partial(_fault, rows, describe, {}))
    return bad


def _reasons(rows: LongRows, form: Ints, missing: Bools) -> Column:
    """A reason column speaks first, then the words in the score cell."""
    reason = (
        overwritten(rows.fields["reason"], ~missing, "")
        if "reason" in rows.fields
        else constant("", len(rows))
    )
    for special, text in REASONS.items():
        reason = overwritten(reason, missing & (form == special) & ~reason.filled, text)
    return reason


def _note_scales(inferred: Mapping[str, Scale], are_all: bool, findings: Findings) -> None:
    if not inferred:
        return
    guess, note = scale_guess(inferred, are_all)
    findings.guess(guess)
    findings.notes.append(note)
    if any(scale.has_words for scale in inferred.values()):
        findings.note(
            "unordered-labels", 'Word labels have no order until one is declared, as in "poor<fair<good".'
        )


def _note_cells(
    column: Column, form: Ints, bad: Bools, reason: Column, options: Options, findings: Findings
) -> None:
    for special in np.unique(form[form != Form.NUMBER]):
        if (how := _RECODED.get(Form(int(special)))) and (marked := (form == special) & ~bad).any():
            examples = listed(map(repr, column.take(marked).texts()), 4)
            findings.note(
                "recoded-scores",
                f"Read {counted(int(marked.sum()), 'score')} written {how}.",
                quoted=examples,
            )
    if (blank := (form == Form.MISSING) & ~reason.filled & ~bad).any():
        typed = column.take(blank)
        if typed.size:
            codes = list(typed.texts())
            claim = f"{listed(map(repr, codes))} means not rated"
            findings.guess(
                Guess(claim, f"a usual mark, in {counted(int(typed.filled.sum()), 'cell')}", "missing", codes)
            )
        words = ", counting those coded as missing" if options.missing else ""
        words += f", {typed.filled.sum():,} of them typed as a mark" if typed.size else ""
        findings.note(
            "blank-scores",
            f"Read as not rated: {counted(int(blank.sum()), 'blank score')}{words}.",
            quoted=listed(map(repr, typed.texts())),
        )
    if reason.size:
        counts = sorted(zip(reason.counts(), reason.texts(), strict=True), reverse=True)
        reasons = (f"{count:,} {text[:_LONGEST_SHOWN]}" for count, text in counts)
        text = f"Missing with a reason, {counted(int(reason.filled.sum()), 'score')}."
        findings.note("missing-scores", text, quoted=listed(reasons, 6))
