"""Scores for every row: each criterion's scale, the reasons for missing scores, and the bad cells."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agreement.core import Answer, Bools, Fault, Floats, Guess, Ints, counted, listed, suggestion
from agreement.matrix import Scale
from agreement.readers.column import BLANK, Column, constant, from_cells, stacked
from agreement.readers.findings import Findings, Question
from agreement.readers.headers import flag, looks_like_failure, matching_names
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs
from agreement.readers.options import Options
from agreement.readers.scores.cells import REASONS, Form, ScoreTexts, score_texts
from agreement.readers.scores.codes import USUAL_CODES
from agreement.readers.scores.inferred_scale import scale_guess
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


def read_scores(rows: LongRows, maximum: Floats | None, options: Options, findings: Findings) -> Scores:
    """Read every score cell. `maximum` is each row's highest possible score, NaN where none is stated."""
    column, criterion = rows.fields["score"], rows.fields.get("criterion")
    names = [""] if criterion is None else list(criterion.texts())
    declared = _declared_scales(rows, names, options, findings)
    texts = score_texts(column)
    top = np.full(len(names), np.nan)
    if maximum is not None:
        np.fmax.at(top, np.zeros(len(rows), dtype=int) if criterion is None else criterion.codes, maximum)

    value = np.empty(len(rows))
    form = np.full(len(rows), Form.MISSING, dtype=np.int8)
    problem = np.full(len(rows), -1, dtype=np.int32)
    problems: list[tuple[str, str]] = []
    scales: dict[str, Scale] = {}
    for members, where in _read_alike(column, criterion, declared, top):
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
        scales |= dict.fromkeys((names[member] for member in members), read.scale)

    bad = problem >= 0
    inferred = {name: scales[name] for name, one in zip(names, declared, strict=True) if one is None}
    _try_scales(rows, inferred, value, options, findings)
    fixes = np.array([*(fix for _, fix in problems), ""], dtype=object)
    for fix in dict.fromkeys(fixes[:-1]):
        marked = np.flatnonzero((fixes == fix)[problem])
        answers = _code_answers(column.take(marked))
        findings.bad_rows(marked, lambda row, own=answers: _fault(rows, row, *problems[problem[row]], own))  # type: ignore[misc]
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


def _declared_scales(
    rows: LongRows, names: list[str], options: Options, findings: Findings
) -> list[Scale | None]:
    """What the user declared comes first, then the format, then an ordered Categorical."""
    if isinstance(options.scale, Scale):
        return [options.scale] * len(names)
    scales: dict[str, Scale | None] = dict.fromkeys(names, _categorical_scale(rows.fields["score"], findings))
    implied = [table.format.scale for table in rows.tables if table.format.scale is not None]
    for one in implied:
        scales |= dict.fromkeys(names, one) if isinstance(one, Scale) else one
    if any(one != implied[0] for one in implied):
        scales |= _unsettled(implied, names)
    for wanted, scale in sorted((options.scale or {}).items(), key=lambda entry: "*" not in entry[0]):
        matches = [wanted] if wanted in scales else matching_names(wanted, names)
        if not matches and names == [""]:
            findings.fault(f"a scale is given for {wanted!r}, but there are no criteria", "Give one scale.")
        elif not matches:
            findings.fault(
                f"a scale is given for {wanted!r}, which is no criterion", suggestion(wanted, names)
            )
        scales |= dict.fromkeys(matches, scale)
    return [scales[name] for name in names]


def _unsettled(implied: list[Scale | Mapping[str, Scale]], names: list[str]) -> dict[str, None]:
    """Where files imply different scales for a criterion, it is inferred from them all."""
    return {
        name: None
        for name in names
        if len({one if isinstance(one, Scale) else one.get(name) for one in implied} - {None}) > 1
    }


def _categorical_scale(column: Column, findings: Findings) -> Scale | None:
    if len(column.order) < 2:
        return None
    texts = score_texts(from_cells(column.order))
    rising = (texts.form == Form.NUMBER).all() and (np.diff(texts.number) > 0).all()
    if (texts.form == Form.NUMBER).all() and not rising:
        return None
    scale = Scale.ordinal(texts.number.tolist() if rising else column.order)
    findings.note("categorical-scale", f"The scale {scale} comes from the ordered categories.")
    return scale


def _read_alike(
    column: Column, criterion: Column | None, declared: list[Scale | None], top: Floats
) -> Iterator[tuple[list[int], Ints | slice]]:
    """Group the criteria that read alike, with their rows: a rubric may have tens of thousands."""
    if criterion is None or (declared[0] is not None and all(one is declared[0] for one in declared)):
        yield list(range(len(declared))), slice(None)
        return
    pairs = np.sort(pd.unique(criterion.codes.astype(np.int64) * (column.size + 1) + column.codes + 1))
    owner, code = np.divmod(pairs, column.size + 1)
    starts = np.searchsorted(owner, np.arange(len(declared) + 1))
    groups = defaultdict(list)
    for index, scale in enumerate(declared):
        seen = None if scale else code[starts[index] : starts[index + 1]].tobytes()
        groups[scale, seen, str(top[index])].append(index)
    group = np.empty(len(declared), dtype=np.int32)
    for number, members in enumerate(groups.values()):
        group[members] = number
    row_group = group[criterion.codes]
    where = np.split(np.argsort(row_group, kind="stable"), np.cumsum(np.bincount(row_group))[:-1])
    yield from zip(groups.values(), where, strict=True)


def _code_answers(refused: Column) -> tuple[Answer, ...]:
    """Offer a usual code, or a word for a failed call, as one that means no score."""
    texts = score_texts(refused)
    is_usual = np.isin(np.abs(texts.number), USUAL_CODES) | (texts.number == -1)
    codes = [
        text for text, usual in zip(texts.text, is_usual, strict=True) if usual or looks_like_failure(text)
    ]
    return (Answer(f"{listed(codes, 4)} means no score", {"missing": codes}),) if codes else ()


def _fault(rows: LongRows, row: int, problem: str, fix: str, answers: tuple[Answer, ...] = ()) -> Fault:
    score, item, rater = (rows.fields[key].cell(row) for key in ("score", "item", "rater"))
    shown = score if len(score) <= _LONGEST_SHOWN else score[:_LONGEST_SHOWN] + "..."
    problem = f"the score {shown!r} of {rater} for item {item[:_LONGEST_SHOWN]} {problem}"
    if answers:
        return Question(problem, fix, rows.place(row), answers=answers, code="missing-code")
    return Fault(problem, fix, rows.place(row))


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

    def describe(row: int) -> Fault:
        problem = f"is {'above' if over[row] else 'not out of'} the item's maximum of {maximum[row]:g}"
        return _fault(rows, row, problem, "Correct the score or the maximum.")

    findings.bad_rows(np.flatnonzero(bad), describe)
    return bad


def _reasons(rows: LongRows, form: Ints, missing: Bools) -> Column:
    """A reason column speaks first, then the words in the score cell."""
    if not missing.any():
        return constant("", len(rows))
    given = rows.fields["reason"] if "reason" in rows.fields else constant("", len(rows))
    both = stacked([given, from_cells(REASONS.values())])
    codes = both.codes[: len(rows)].copy()
    for special, code in zip(REASONS, both.codes[len(rows) :], strict=True):
        codes[(form == special) & (codes == BLANK)] = code
    return Column(np.where(missing, codes, BLANK), both.values).take(slice(None))


def _try_scales(
    rows: LongRows, inferred: Mapping[str, Scale], value: Floats, options: Options, findings: Findings
) -> None:
    """Ask about levels that may be lists of labels, and about a -1 that most raters never give."""
    criterion, rater = rows.fields.get("criterion"), rows.fields["rater"]
    for scale in set(inferred.values()):
        if scale.has_words and options.multi_label is None:
            if found := likely_separator(list(map(str, scale.levels))):
                findings.doubt(
                    "multi-label",
                    Guess("each cell holds one label", "", "multi_label", ""),
                    f"{found[1][:_LONGEST_SHOWN]!r} seems to list several",
                    f"If so, give {flag('multi_label')} {found[0]!r}, and each label is a criterion."
                    + for_programs(" If not, give ''."),
                    [Answer("No, cells list several labels", {"multi_label": found[0]})],
                )
        elif (scale.low, scale.high) == (-1, 1):
            on_it = np.isfinite(value)
            if criterion is not None:
                on_it &= criterion.rows_with(
                    np.array([inferred.get(name) == scale for name in criterion.texts()])
                )
            users = rater.take(on_it & (value == -1))
            if (
                len(users) >= 3
                and users.size <= rater.take(on_it).size / 2
                and (value[on_it] < 0).sum() == len(users)
            ):
                findings.doubt(
                    "missing-code",
                    Guess(f"the scale is {scale}", "", "scale", str(scale)),
                    f"Only {listed(users.texts())} ever gave -1, {len(users):,} times",
                    f"If it is a code for no score, name it with {flag('missing')}. If not, declare {flag('scale')}.",
                    [Answer("No, -1 means no score", {"missing": ["-1"]})],
                )
    findings.stop_to_ask()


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
        reasons = (
            f"{count:,} {text[:_LONGEST_SHOWN]}"
            for text, count in zip(reason.texts(), reason.counts(), strict=True)
        )
        text = f"Missing with a reason, {counted(int(reason.filled.sum()), 'score')}."
        findings.note("missing-scores", text, quoted=listed(reasons, 6))
