"""From tables to the checked arrays of a rater matrix."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from agreement.core import Fault, Floats, counted, listed
from agreement.matrix import Parts, Scale, labels
from agreement.readers.column import first_rows, stacked
from agreement.readers.findings import Findings
from agreement.readers.headers import flag
from agreement.readers.limits import require_few_raters
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.questions import (
    ask_about_cases,
    ask_about_items,
    ask_about_labels,
    ask_about_panel,
    ask_about_scores,
    ask_about_unnamed_votes,
)
from agreement.readers.scores import (
    Form,
    a_criterion_for_each_label,
    own_scales,
    read_scores,
    score_texts,
    with_directions,
    with_failed_calls,
    with_own_scales,
    without_absent_scores,
)
from agreement.readers.tables import (
    as_named,
    assign_roles,
    cluster_of,
    item_cases,
    numbered,
    one_spelling,
    row_maxima,
    settle_duplicates,
    unit_attributes,
    warn_of_lone_raters,
    warn_of_similar_raters,
    warn_of_similar_values,
    warn_of_twin_items,
    with_anonymous_panel,
    with_read_order,
    with_runs,
    with_weights,
)
from agreement.readers.votes import as_votes, with_orders_as_runs, with_pair_items, with_vote_words


def assemble(rows: LongRows, options: Options, findings: Findings) -> Parts:
    """Check everything, raise all the faults together, and only then build the arrays."""
    rows, pair, has_pairs = without_absent_scores(rows, findings), None, "pair" in rows.fields
    unnamed: tuple[str, ...] = ()
    if has_pairs:
        rows, pair = with_pair_items(rows, findings)
    if pair:
        rows, unnamed = numbered(rows, ~rows.fields["rater"].filled & rows.fields["score"].filled, findings)
        warn_of_similar_values(stacked([rows.others[name] for name in pair.systems]), "the systems", findings)
        if unnamed:
            ask_about_unnamed_votes(rows, pair, options, findings)
    rows = _named_rows(rows, options, findings)
    require_few_raters(rows.fields["item"].codes, rows.fields["rater"].codes)
    if options.multi_label and not pair:
        rows = a_criterion_for_each_label(rows, options.multi_label, findings)
    roles, role_headers = assign_roles(rows, options, findings, unnamed)
    ask_about_panel(rows, roles, options, findings)
    rows, roles, anonymous = with_anonymous_panel(with_failed_calls(rows, roles), roles, findings)
    if pair:
        rows, options = with_vote_words(rows, pair, roles, options, findings)
    else:
        ask_about_items(rows, role_headers, findings)
        ask_about_scores(rows)
        ask_about_labels(rows, options)
        ask_about_cases(rows, options)
    maximum = row_maxima(rows, findings) if "max_score" in rows.fields else None
    own = own_scales(rows, options, findings)
    scores = read_scores(rows, maximum, own, options, findings)
    rows = rows.with_fields(reason=scores.reason)
    all_items = rows.fields["item"].size

    keep = ~scores.bad & (np.isfinite(scores.value) | scores.reason.filled)
    if "case" in rows.fields:
        rows = rows.with_fields(case=item_cases(rows, keep, findings))
        keep &= rows.fields["case"].filled
    if not np.isfinite(scores.value[keep]).any():
        empty = Fault("there are no usable scores", "Check the score column.", rows.tables[0].origin)
        raise findings.error(*([] if findings.row_faults else [empty]), fatal=True)
    rows = with_runs(rows.take(keep), options, findings)
    rows = with_orders_as_runs(rows, findings) if pair else rows
    rows, single = settle_duplicates(rows, scores.value[keep], options, findings)
    rows = rows.take(single)
    keep[keep.copy()] = single
    if not len(rows):
        raise findings.error(fatal=True)
    _check_raters(rows, roles, options, findings)
    findings.stop_if_faulty()

    if unscored := all_items - rows.fields["item"].size:
        findings.note("unscored-items", f"Left out {counted(unscored, 'item')} that no one scored.")
    rows = replace(
        rows, others={name: column for name, column in rows.others.items() if name not in role_headers}
    )
    headers = {**rows.headers, **({"role": role_headers[0]} if role_headers else {})}
    if all(table.format.name and table.format.columns for table in rows.tables):
        headers = {key: name for key, name in headers.items() if name != key or key == "max_score"}
    parts = _arrays(rows, scores.value[keep], roles, scores.scales, findings)
    parts = replace(parts, unnamed=tuple(name for name in parts.raters if name in {*unnamed, *anonymous}))
    source: dict[str, Any] = {"columns": headers}
    if options.jobs.get("weight") == ():
        source["unweighted"] = True
    if formats := [table.format.name for table in rows.tables if table.format.name]:
        source["format"] = formats[0]
    if skipped := findings.skipped():
        source |= {"skipped": skipped, "n_skipped": findings.n_bad_rows}
    if maximum is not None and np.isfinite(maximum[keep]).any():
        parts = replace(parts, max_score=maximum[keep][first_rows(parts.rating_unit, len(parts.unit_item))])
    parts = with_directions(with_own_scales(parts, own, findings), rows.tables, options, findings)
    parts = with_read_order(parts, rows, options, findings)
    parts = with_weights(parts, rows, options, findings)
    parts = replace(parts, cluster=cluster_of(parts, rows, options, findings))
    findings.stop_if_faulty()
    _warn_of_too_little(parts, findings)
    if has_pairs:
        parts = as_votes(parts, pair, rows, options, findings)
    notes, guesses = tuple(dict.fromkeys([*findings.notes, *parts.notes])), tuple(findings.guesses)
    return replace(parts, notes=notes, guesses=guesses, source=source)


def _warn_of_too_little(parts: Parts, findings: Findings) -> None:
    scores = parts.score[np.isfinite(parts.score)]
    if len(parts.items) == 1:
        findings.warn("one-item", "There is only one item.", f"Check the column of items, {flag('item')}.")
    elif scores.min() == scores.max():
        findings.warn(
            "constant-score", "Every score is the same.", f"Check the column of scores, {flag('score')}."
        )


def _named_rows(rows: LongRows, options: Options, findings: Findings) -> LongRows:
    """Keep the rows that say whose score of what they hold, with one spelling for each name."""
    absent = [key for key in ("case", "criterion") if key in rows.fields and not rows.fields[key].size]
    for key in absent:
        findings.note("empty-column", f"The {key} column, {rows.headers[key]}, is empty.")
    rows = replace(
        rows,
        fields={key: column for key, column in rows.fields.items() if key not in absent},
        headers={key: header for key, header in rows.headers.items() if key not in absent},
    )
    score, named = rows.fields["score"], np.ones(len(rows), dtype=bool)
    scored = score.filled
    for key in ("item", "rater", "criterion"):
        if key in rows.fields and not rows.fields[key].filled.all():
            scored = score.rows_with(score_texts(score).form != Form.MISSING)

            def describe(row: int, key: str = key) -> Fault:
                fix = "Fill it in, or remove the row if it is a total or a remark."
                return Fault(f"the score {score.cell(row)[:60]!r} has no {key}", fix, rows.place(row))

            findings.bad_rows(np.flatnonzero(named & ~rows.fields[key].filled & scored), describe)
            named &= rows.fields[key].filled
    empty = ~named & ~scored
    if idle := len(np.unique(rows.row[empty] * len(rows.tables) + rows.table[empty])):
        findings.note("empty-rows", f"Left out {counted(idle, 'row')} with no score and no item or rater.")
    if not named.any():
        raise findings.error(Fault("no row has both an item and a rater", "Check those columns."), fatal=True)
    kept = rows.take(named)
    spelled = {
        key: one_spelling(kept.fields[key], key, findings, is_guess=True)
        for key in ("rater", "case", "criterion", "run")
        if key in kept.fields and (key != "case" or kept.fields["case"].size < kept.fields["item"].size)
    }
    for key, wanted in (("rater", options.named_raters), ("criterion", options.spreads.get("criterion"))):
        if wanted and key in spelled:
            spelled[key] = as_named(spelled[key], wanted, key, findings)
    return kept.with_fields(**spelled)


def _check_raters(rows: LongRows, roles: Mapping[str, str], options: Options, findings: Findings) -> None:
    raters = list(rows.fields["rater"].texts())
    idle = sorted(set(roles) - set(raters))
    if findings.row_faults and not findings.skip_bad_rows:
        return  # whoever seems absent may only have bad scores
    if judges := [name for name in idle if roles[name] == "judge" and "judge" in options.roles]:
        findings.fault(f"the judge {listed(judges)} has no scores", "Fill them in, or leave the judge out.")
    elif idle:
        findings.warn("raters-without-scores", f"Left out, with no scores: {listed(idle)}.")
    if len(raters) == 1 and "run" not in rows.fields and "pair" not in rows.fields:
        findings.note(
            "one-rater", f"There is only one rater, {raters[0]!r}. Agreement needs another file or a judge."
        )


def _arrays(
    rows: LongRows, score: Floats, roles: Mapping[str, str], scales: Mapping[str, Scale], findings: Findings
) -> Parts:
    item, rater, reason = (rows.fields[key] for key in ("item", "rater", "reason"))
    case, criterion, run = (rows.fields.get(key) for key in ("case", "criterion", "run"))
    unit, first = rows.units
    raters = rater.texts()
    if case is None and "pair" not in rows.fields:
        findings.note(
            "no-cases",
            "With no case column, each item is its own case.",
            f"If items share cases, name {flag('case')}.",
        )
    if criterion is not None:
        warn_of_similar_values(criterion, "the criteria", findings)
    warn_of_twin_items(item, rater.codes, findings)
    warn_of_similar_raters(list(raters), rater.codes, unit, findings)
    if run is not None or np.bincount(unit).min() < 2:
        warn_of_lone_raters(raters, rater.codes, unit, findings)
    item_case = np.arange(item.size)
    if case is not None:
        item_case[item.codes[first]] = case.codes[first]
    unit_criterion = np.zeros(len(first)) if criterion is None else criterion.codes[first]
    return Parts(
        rating_unit=unit.astype(np.intp, copy=False),
        rating_rater=rater.codes.astype(np.intp),
        rating_run=np.zeros(len(rows), dtype=np.intp) if run is None else run.codes.astype(np.intp),
        rating_reason=reason.codes,
        score=score,
        unit_item=item.codes[first].astype(np.intp),
        unit_criterion=unit_criterion.astype(np.intp),
        attributes=unit_attributes(dict(rows.others), unit, len(first), findings),
        items=item.texts(),
        item_case=item_case,
        raters=raters,
        roles=labels(roles[name] for name in raters),
        cases=labels() if case is None else case.texts(),
        criteria=labels() if criterion is None else criterion.texts(),
        runs=labels() if run is None else run.texts(),
        reasons=reason.texts(),
        scales=(scales[""],) if criterion is None else tuple(scales[name] for name in criterion.texts()),
    )
