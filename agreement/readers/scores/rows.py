"""Scores for every row: each criterion's scale, the reasons for missing scores, and the bad cells."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from agreement.core import Bools, Fault, Floats, Guess, Ints, counted, listed
from agreement.matrix import Scale
from agreement.readers.column import Column, constant, overwritten
from agreement.readers.findings import YES, Answers, Findings, ask, question
from agreement.readers.headers import flag, looks_like_failure
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs
from agreement.readers.options import Options
from agreement.readers.scores.cells import REASONS, Form, score_texts
from agreement.readers.scores.declared_scale import declared_scales
from agreement.readers.scores.inferred_scale import is_usual_code, scale_guess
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


def read_scores(
    rows: LongRows, own: Mapping[str, Scale], options: Options, findings: Findings
) -> tuple[LongRows, dict[str, Scale]]:
    """Read every score cell. Return the rows, with their numbers and reasons, and the scales by criterion.

    A judge with a scale in `own` is read on that, and has no say in the criteria's scales.
    """
    column, rater = rows.fields["score"], rows.fields["rater"]
    criterion = rows.fields.get("criterion") or constant("all", len(rows))
    names = list(criterion.texts()) if "criterion" in rows.fields else [""]
    declared = [*declared_scales(rows, names, options, findings), *own.values()]
    # Each row's place in `declared`.
    owner, maximum = criterion.codes, rows.numbers.get("max_score")
    if own:
        judge = rater.per_row(pd.Index(list(own)).get_indexer(pd.Index(rater.texts())), -1)
        owner = np.where(judge < 0, owner, len(names) + judge)
        maximum = None if maximum is None else np.where(judge < 0, maximum, np.nan)
        # A criterion that only such a judge scored has no other scale to go by.
        for code in np.setdiff1d(criterion.codes, owner):
            declared[code] = declared[code] or declared[owner[np.argmax(criterion.codes == code)]]
    top = np.full(len(declared), np.nan)
    if maximum is not None:
        np.fmax.at(top, owner, maximum)
    value, form, faults = np.empty(len(rows)), np.empty(len(rows), np.int8), [pd.Series(dtype=object)]
    scales = dict[str, Scale]()
    for members, where in _read_alike(column, owner, declared, top):
        cells = column.take(where)
        read = read_values(
            score_texts(cells), cells.counts(), declared[members[0]], np.fmax.reduce(top[members])
        )
        value[where], form[where] = cells.per_row(read.value), cells.per_row(read.form, Form.MISSING)
        if (bad := cells.rows_with(pd.notna(read.fault))).any():
            faults.append(pd.Series(read.fault[cells.codes[bad]], np.r_[where][bad]))
        scales |= {names[member]: read.scale for member in members if member < len(names)}
    inferred = {name: scales[name] for name, scale in zip(names, declared, strict=False) if scale is None}
    _ask_about_scales(
        rows,
        owner,
        {code: inferred[name] for code, name in enumerate(names) if name in inferred},
        value,
        options,
    )
    bad = _refuse(rows, pd.concat(faults).sort_index(), findings)
    if maximum is not None:
        bad |= _over_maximum(rows, value, maximum, findings)
    if inferred:
        guess, note = scale_guess(inferred, len(inferred) == len(names) and not options.scale)
        findings.guess(guess)
        findings.notes.append(note)
    if any(scale.has_words for scale in inferred.values()):
        findings.note(
            "unordered-labels", 'Word labels have no order until one is declared, as in "poor<fair<good".'
        )
    reason = _reasons(rows, form, np.isnan(value) & ~bad)
    _note_cells(column, form, bad, reason, options, findings)
    value[bad] = np.nan
    return replace(rows.with_fields(reason=reason), numbers={**rows.numbers, "score": value}), scales


def _read_alike(
    column: Column, owner: Ints, declared: list[Scale | None], top: Floats
) -> Iterable[tuple[list[int], Ints | slice]]:
    """Group the criteria that read alike, with their rows: a rubric may have tens of thousands."""
    if len(declared) == 1 or (declared[0] is not None and all(scale is declared[0] for scale in declared)):
        return [(list(range(len(declared))), slice(0, len(owner)))]
    codes, groups = defaultdict(set), defaultdict[object, list[int]](list)
    for pair in pd.unique(owner.astype(np.int64) * (column.size + 1) + column.codes + 1).tolist():
        codes[pair // (column.size + 1)].add(pair % (column.size + 1))
    group = np.empty(len(declared), dtype=np.int32)
    for index, scale in enumerate(declared):
        members = groups[scale, None if scale else frozenset(codes[index]), str(top[index])]
        members.append(index)
        group[index] = members[0]
    rows_of = pd.Series(owner).groupby(group[owner]).indices
    return [(members, np.asarray(rows_of.get(members[0], owner[:0]))) for members in groups.values()]


def _refuse(rows: LongRows, faults: "pd.Series[Any]", findings: Findings) -> Bools:
    """Report the faults, which are indexed by row. A usual code, or a word for a failed call, makes one a question."""
    for _, alike in faults.groupby(faults.map(lambda fault: fault.fix), sort=False):
        texts = score_texts(rows.fields["score"].take(alike.index.to_numpy()))
        codes = list(texts.text[is_usual_code(texts.number) | list(map(looks_like_failure, texts.text))])
        answers = {f"{listed(codes, 4)} means no score": {"missing": codes}} if codes else {}
        findings.bad_rows(alike.index.to_numpy(), partial(_fault, rows, faults.get, answers))
    bad = np.zeros(len(rows), dtype=bool)
    bad[faults.index.to_numpy(np.intp)] = True
    return bad


def _fault(rows: LongRows, describe: Callable[[int], Any], answers: Answers, row: int) -> Fault:
    score, item, rater = (rows.fields[key].cell(row) for key in ("score", "item", "rater"))
    shown, fault = score if len(score) <= 60 else f"{score[:60]}...", describe(row)
    problem = f"the score {shown!r} of {rater} for item {item[:60]} {fault.problem}"
    return (
        question("missing-code", problem, fault.fix, answers, rows.place(row))
        if answers
        else Fault(problem, fault.fix, rows.place(row))
    )


def _ask_about_scales(
    rows: LongRows, owner: Ints, inferred: Mapping[int, Scale], value: Floats, options: Options
) -> None:
    """Ask about levels that may be lists of labels, and about a -1 that most raters never give."""
    rater = rows.fields["rater"]
    for scale in dict.fromkeys(inferred.values()):
        if (
            scale.has_words
            and options.multi_label is None
            and (found := likely_separator(list(map(str, scale.levels))))
        ):
            ask(
                "multi-label",
                f"is it right that each cell holds one label? {found[1][:60]!r} seems to list several",
                f"If not, give {flag('multi_label')} {found[0]!r}, and each label is a criterion."
                + for_programs(" If so, give ''."),
                {"No, cells list several labels": {"multi_label": found[0]}, YES: {"multi_label": ""}},
            )
        if (scale.low, scale.high) == (-1, 1):
            on_it = np.isfinite(value) & np.isin(
                owner, [code for code in inferred if inferred[code] == scale]
            )
            users = rater.take(on_it & (value == -1))
            if 3 <= len(users) == (value[on_it] < 0).sum() and users.size <= rater.take(on_it).size / 2:
                ask(
                    "missing-code",
                    f"is it right that the scale is {scale}? Only {listed(users.texts())} ever gave -1, "
                    f"{len(users):,} times",
                    f"If it is a code for no score, name it with {flag('missing')}. If not, declare {flag('scale')}.",
                    {"No, -1 means no score": {"missing": ["-1"]}, YES: {"scale": str(scale)}},
                )


def _over_maximum(rows: LongRows, value: Floats, maximum: Floats, findings: Findings) -> Bools:
    denominator = rows.fields["score"].per_row(score_texts(rows.fields["score"]).denominator)
    over = value > maximum
    tolerated = (
        over & np.array([table.format.allows_scores_over_maximum for table in rows.tables])[rows.table]
    )
    if tolerated.any():
        findings.warn(
            "over-maximum",
            f"Kept as given, {counted(int(tolerated.sum()), 'score')} above the item's maximum.",
            quoted=listed(rows.fields["item"].take(tolerated).texts(), 5),
        )
    bad: Bools = (over & ~tolerated) | ((np.abs(denominator - maximum) > 0) & np.isfinite(value))

    def describe(row: int) -> Fault:
        problem = f"is {'above' if over[row] else 'not out of'} the item's maximum of {maximum[row]:g}"
        return Fault(problem, "Correct the score or the maximum.")

    findings.bad_rows(np.flatnonzero(bad), partial(_fault, rows, describe, {}))
    return bad


def _reasons(rows: LongRows, form: Ints, missing: Bools) -> Column:
    """A column of reasons speaks first, then the words in the score cell."""
    reason = (
        overwritten(rows.fields["reason"], ~missing, "")
        if "reason" in rows.fields
        else constant("", len(rows))
    )
    for special, text in REASONS.items():
        reason = overwritten(reason, missing & (form == special) & ~reason.filled, text)
    return reason


def _note_cells(
    column: Column, form: Ints, bad: Bools, reason: Column, options: Options, findings: Findings
) -> None:
    for special in np.unique(form[form != Form.NUMBER]):
        if (how := _RECODED.get(Form(int(special)))) and (marked := (form == special) & ~bad).any():
            findings.note(
                "recoded-scores",
                f"Read {counted(int(marked.sum()), 'score')} written {how}.",
                quoted=listed(map(repr, column.take(marked).texts()), 4),
            )
    blank = column.take((form == Form.MISSING) & ~reason.filled & ~bad)
    marks, n_marked = listed(map(repr, blank.texts())), int(blank.filled.sum())
    if marks:
        evidence = f"a usual mark, in {counted(n_marked, 'cell')}"
        findings.guess(Guess(f"{marks} means not rated", evidence, "missing", list(blank.texts())))
    if len(blank):
        words = ", counting those coded as missing" if options.missing else ""
        words += f", {n_marked:,} of them typed as a mark" if marks else ""
        findings.note(
            "blank-scores", f"Read as not rated: {counted(len(blank), 'blank score')}{words}.", quoted=marks
        )
    if reason.size:
        counts = sorted(zip(reason.counts(), reason.texts(), strict=True), reverse=True)
        findings.note(
            "missing-scores",
            f"Missing with a reason, {counted(int(reason.filled.sum()), 'score')}.",
            quoted=listed((f"{count:,} {text[:60]}" for count, text in counts), 6),
        )
