"""The steps from long rows to the checked arrays of a rater matrix, in order."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from agreement.core import Fault, counted, listed
from agreement.matrix import Parts, Scale, labels
from agreement.readers.assembly.attributes import item_numbers, unit_attributes, with_cases
from agreement.readers.assembly.design import with_cluster, with_read_order, with_weights
from agreement.readers.assembly.repeats import with_runs, without_duplicates
from agreement.readers.assembly.roles import assign_roles, numbered, with_anonymous_panel
from agreement.readers.column import constant, stacked
from agreement.readers.findings import Findings
from agreement.readers.headers import flag
from agreement.readers.ids import (
    as_named,
    one_spelling,
    warn_of_lone_raters,
    warn_of_similar_raters,
    warn_of_similar_values,
    warn_of_twin_items,
)
from agreement.readers.limits import require_few_raters
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.questions import (
    ask_about_cases,
    ask_about_items,
    ask_about_labels,
    ask_about_pairs,
    ask_about_panel,
    ask_about_scores,
    ask_about_unnamed_votes,
)
from agreement.readers.scores import (
    Form,
    a_criterion_for_each_label,
    has_form,
    own_scales,
    read_scores,
    with_directions,
    with_failed_calls,
    with_own_scales,
    without_absent_scores,
)
from agreement.readers.votes import as_votes, with_orders_as_runs, with_pair_items, with_vote_words


def assemble(rows: LongRows, options: Options, findings: Findings) -> Parts:
    """Check everything, raise all the faults together, and only then build the arrays."""
    rows, pair = without_absent_scores(rows, findings), None
    unnamed = [name for table in rows.tables for name in table.format.unnamed]
    if "pair" in rows.fields:
        rows, pair = with_pair_items(rows, findings)
    if pair:
        rows, voters = numbered(rows, ~rows.fields["rater"].filled & rows.fields["score"].filled, findings)
        warn_of_similar_values(stacked([rows.others[name] for name in pair.systems]), "the systems", findings)
        if unnamed := [*unnamed, *voters]:
            ask_about_unnamed_votes(rows, pair, options, findings)
    rows = _respelled(_named_rows(rows, findings), options, findings)
    require_few_raters(*rows.codes("item", "rater"))
    if options.multi_label and not pair:
        rows = a_criterion_for_each_label(rows, options.multi_label, findings)
    rows, roles, unstated = assign_roles(rows, options, findings, unnamed if pair else ())
    ask_about_panel(rows, roles, unstated, options)
    rows, roles, anonymous = with_anonymous_panel(with_failed_calls(rows, roles), roles, findings)
    if pair:
        rows, options = with_vote_words(rows, pair, roles, options, findings)
    else:
        for ask_about in (
            ask_about_pairs,
            ask_about_items,
            ask_about_scores,
            ask_about_labels,
            ask_about_cases,
        ):
            ask_about(rows, options, findings)
    if column := rows.fields.get("max_score"):
        maxima = item_numbers("maximum", rows.headers["max_score"], column, rows.units[0], rows, findings)
        rows = replace(rows, numbers={"max_score": maxima[rows.units[0]]})
    own = own_scales(rows, roles, options, findings)
    rows, scales = read_scores(rows, own, options, findings)
    rows = _usable_rows(rows, roles, pair is not None, options, findings)

    parts = _arrays(rows, roles, scales, findings)
    parts = replace(parts, unnamed=tuple(name for name in parts.raters if name in {*unnamed, *anonymous}))
    parts = with_directions(with_own_scales(parts, own, findings), rows.tables, options, findings)
    for with_design in (with_read_order, with_weights, with_cluster):
        parts = with_design(parts, rows, options, findings)
    findings.stop_if_faulty()
    source = _source(rows, options, findings)
    if "pair" in rows.fields:
        parts = as_votes(parts, pair, rows, options, findings)
    notes = tuple(dict.fromkeys([*findings.notes, *parts.notes]))
    return replace(parts, notes=notes, guesses=tuple(findings.guesses), source=source)


def _named_rows(rows: LongRows, findings: Findings) -> LongRows:
    """Keep the rows that say whose score of what they hold."""
    for key in ("case", "criterion"):
        if key in rows.fields and not rows.fields[key].size:
            findings.note("empty-column", f"The {key} column, {rows.headers[key]}, is empty.")
            rows = rows.without(key)
    filled = {key: rows.fields[key].filled for key in ("item", "rater", "criterion") if key in rows.fields}
    if (named := np.all(list(filled.values()), axis=0)).all() and len(rows):
        return rows
    score = rows.fields["score"]
    scored = score.filled & ~has_form(score, Form.MISSING)
    findings.bad_rows(
        np.flatnonzero(~named & scored),
        lambda row: Fault(
            f"the score {score.cell(row)[:60]!r} has no {next(key for key in filled if not filled[key][row])}",
            "Fill it in, or remove the row if it is a total or a remark.",
            rows.place(row),
        ),
    )
    if idle := rows.n_lines(~named & ~scored):
        findings.note("empty-rows", f"Left out {counted(idle, 'row')} with no score and no item or rater.")
    if not named.any():
        raise findings.error(Fault("no row has both an item and a rater", "Check those columns."), fatal=True)
    return rows.take(named)


def _respelled(rows: LongRows, options: Options, findings: Findings) -> LongRows:
    """Give each name one spelling: the user's, or else the commonest."""
    wanted = {"rater": options.named_raters, "criterion": options.spreads.get("criterion", ())}
    return rows.with_fields(
        **{
            key: as_named(
                one_spelling(column, key, findings, is_guess=True), wanted.get(key, ()), key, findings
            )
            for key in ("rater", "case", "criterion", "run")
            if (column := rows.fields.get(key)) and (key != "case" or column.size < rows.fields["item"].size)
        }
    )


def _usable_rows(
    rows: LongRows, roles: Mapping[str, str], are_votes: bool, options: Options, findings: Findings
) -> LongRows:
    """Keep one score, or reason for none, for each rater, unit and run. Raise the faults that were found so far."""
    n_items, is_rated = (
        rows.fields["item"].size,
        np.isfinite(rows.numbers["score"]) | rows.fields["reason"].filled,
    )
    rows = with_cases(rows, is_rated, findings) if "case" in rows.fields else rows.take(is_rated)
    if np.isfinite(rows.numbers["score"]).any():
        rows = with_runs(rows, findings)
        rows = without_duplicates(
            with_orders_as_runs(rows, findings) if are_votes else rows, options, findings
        )
    if not np.isfinite(rows.numbers["score"]).any():
        empty = Fault("there are no usable scores", "Check the score column.", rows.tables[0].origin)
        raise findings.error(*([] if findings.row_faults else [empty]), fatal=True)
    # Whoever seems absent may only have bad scores.
    is_sound = findings.skip_bad_rows or not findings.row_faults
    idle = sorted(set(roles) - set(rows.fields["rater"].texts())) if is_sound else []
    if judges := [name for name in idle if roles[name] == "judge" and "judge" in options.roles]:
        findings.fault(f"the judge {listed(judges)} has no scores", "Fill them in, or leave the judge out.")
    elif idle:
        findings.warn("raters-without-scores", f"Left out, with no scores: {listed(idle)}.")
    findings.stop_if_faulty()
    if unscored := n_items - rows.fields["item"].size:
        findings.note("unscored-items", f"Left out {counted(unscored, 'item')} that no one scored.")
    return rows


def _source(rows: LongRows, options: Options, findings: Findings) -> dict[str, Any]:
    """Say where the ratings came from. A known format's own names for its columns say nothing."""
    is_known = all(table.format.name and table.format.columns for table in rows.tables)
    facts = {
        "unweighted": options.jobs.get("weight") == (),
        "format": next((table.format.name for table in rows.tables if table.format.name), ""),
        "skipped": findings.skipped(),
        "n_skipped": findings.n_bad_rows,
        **{key: fact for table in rows.tables for key, fact in table.format.rounds.items()},
    }
    columns = {
        key: name for key, name in rows.headers.items() if not is_known or name != key or key == "max_score"
    }
    return {"columns": columns, **{key: fact for key, fact in facts.items() if fact}}


def _note_oddities(rows: LongRows, findings: Findings) -> None:
    item, rater, unit = rows.fields["item"], rows.fields["rater"], rows.units[0]
    if rater.size == 1 and not {"run", "pair"} & rows.fields.keys():
        findings.note(
            "one-rater",
            f"There is only one rater, {rater.cell(0)!r}. Agreement needs another file or a judge.",
        )
    if not {"case", "pair"} & rows.fields.keys():
        findings.note(
            "no-cases",
            "With no case column, each item is its own case.",
            f"If items share cases, name {flag('case')}.",
        )
    if "criterion" in rows.fields:
        warn_of_similar_values(rows.fields["criterion"], "the criteria", findings)
    warn_of_twin_items(item, rater.codes, findings)
    warn_of_similar_raters(rater, unit, findings)
    if "run" in rows.fields or np.bincount(unit).min() < 2:
        warn_of_lone_raters(rater, unit, findings)
    if item.size == 1:
        findings.warn("one-item", "There is only one item.", f"Check the column of items, {flag('item')}.")
    elif np.nanmin(rows.numbers["score"]) == np.nanmax(rows.numbers["score"]):
        findings.warn(
            "constant-score", "Every score is the same.", f"Check the column of scores, {flag('score')}."
        )


def _arrays(
    rows: LongRows, roles: Mapping[str, str], scales: Mapping[str, Scale], findings: Findings
) -> Parts:
    _note_oddities(rows, findings)
    # A field that is absent has no names, and the code 0 in every row.
    absent = replace(constant("", 0), codes=np.zeros(len(rows), dtype=np.intp))
    item, rater, reason, case, criterion, run = (
        rows.fields.get(key, absent) for key in ("item", "rater", "reason", "case", "criterion", "run")
    )
    unit, first = rows.units
    item_case = np.arange(item.size)
    if case.size:
        item_case[item.codes[first]] = case.codes[first]
    maximum = rows.numbers.get("max_score")
    return Parts(
        rating_unit=unit.astype(np.intp, copy=False),
        rating_rater=rater.codes.astype(np.intp),
        rating_run=run.codes.astype(np.intp, copy=False),
        rating_reason=reason.codes,
        score=rows.numbers["score"],
        max_score=None if maximum is None or np.isnan(maximum).all() else maximum[first],
        unit_item=item.codes[first].astype(np.intp),
        unit_criterion=criterion.codes[first].astype(np.intp),
        attributes=unit_attributes(rows, findings),
        items=item.texts(),
        item_case=item_case,
        raters=rater.texts(),
        roles=labels(roles[name] for name in rater.texts()),
        cases=case.texts(),
        criteria=criterion.texts(),
        runs=run.texts(),
        reasons=reason.texts(),
        scales=tuple(scales[name] for name in list(criterion.texts()) or [""]),
    )
