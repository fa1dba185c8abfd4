"""What was declared of the scales: their levels, a judge's own, the positive label, and which end is better."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from agreement.core import listed
from agreement.matrix import Parts, Scale, ends_in_positive, is_own_scale
from agreement.readers.column import Column, from_cells
from agreement.readers.findings import Findings
from agreement.readers.headers import by_name, flag, folded
from agreement.readers.keywords import Higher
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.scores.cells import Form, score_texts, yes_or_no
from agreement.readers.table import Table

_OPPOSITE: dict[Higher, Higher] = {"better": "worse", "worse": "better"}


def is_as_declared(scale: Scale, declared: object) -> bool:
    """Tell whether a matrix's scale is the declared one, apart from what `higher` and `positive` added."""
    if not isinstance(declared, Scale) or declared.kind != scale.kind:
        return False
    if scale.has_positive:
        return set(map(str, scale.levels)) == set(map(str, declared.levels))
    return declared in (scale, replace(scale, higher=None))


def with_directions(parts: Parts, tables: Sequence[Table], options: Options, findings: Findings) -> Parts:
    """Make each positive label the higher level, and say which end of each scale is better.

    The keywords go by criterion, and "*" is for all that they can apply to.
    """
    scales = dict(zip(list(parts.criteria) or [""], parts.scales, strict=True))
    position = _positive_positions(scales, tables, options, findings)
    # `higher` speaks of the order in which a scale was given, so it turns with that. Words have no order.
    turned = {
        name
        for name, at in position.items()
        if at == 0 and (scales[name].kind == "ordinal" or not scales[name].has_words)
    }
    if 0 in position.values():
        ends = np.array(
            [scale.values if position.get(name) == 0 else (np.nan, np.nan) for name, scale in scales.items()]
        )
        low, high = ends[parts.unit_criterion[parts.rating_unit]].T
        stays = np.isnan(low) | np.isin(parts.raters, list(parts.judge_scales))[parts.rating_rater]
        parts = replace(parts, score=np.where(stays, parts.score, (high - parts.score) / (high - low)))
    for name, scale in scales.items():
        if position.get(name) == 0:  # numbers cannot run backwards, so they become labels
            scale = Scale(scale.kind, scale.labels[::-1], 0.0, 1.0, scale.higher and _OPPOSITE[scale.higher])
        scales[name] = scale if position.get(name) is None else replace(scale, has_positive=True)
    higher = _higher_ends(scales, turned, tables, options, findings)
    return replace(
        parts,
        scales=tuple(
            replace(scale, higher=higher[name]) if higher.get(name) else scale
            for name, scale in scales.items()
        ),
    )


def _positive_positions(
    scales: Mapping[str, Scale], tables: Sequence[Table], options: Options, findings: Findings
) -> dict[str, int | None]:
    """Return where each criterion's positive label stands: by the keyword, the format, or its usual meaning."""
    position: dict[str, int | None] = {
        name: 0
        for name, scale in scales.items()
        if scale.kind == "nominal" and not scale.has_positive and ends_in_positive(scale.levels[::-1])
    }
    position |= {
        name: _position(scales[name], label)
        for table in tables
        for name, label in table.format.positive.items()
        if name in scales
    }
    for matches, label in by_name("positive", options.positive, list(scales), "criterion", findings):
        found = {name: place for name in matches if (place := _position(scales[name], label)) is not None}
        if not found:
            labels = listed(dict.fromkeys(label for name in matches for label in scales[name].labels))
            findings.fault(
                f"{flag('positive')} is {label!r}, but the scores are {labels}",
                "Name one label of a scale that has two.",
            )
        position |= found
    return position


def _position(scale: Scale, label: str) -> int | None:
    for names in (scale.labels, scale.levels) if scale.is_binary else ():
        if folded(label) in (texts := [folded(str(name)) for name in names]):
            return texts.index(folded(label))
    return yes_or_no(label) if scale.levels == (0, 1) else None


def _higher_ends(
    scales: Mapping[str, Scale],
    turned: set[str],
    tables: Sequence[Table],
    options: Options,
    findings: Findings,
) -> dict[str, Higher | None]:
    stated = {name: higher for table in tables for name, higher in table.format.higher.items()}
    # Of two words, either could be the higher.
    ordered = {
        name
        for name, scale in scales.items()
        if scale.kind != "nominal" or scale.has_positive or (scale.is_binary and not scale.has_words)
    }
    found = {name: stated.get(name, stated.get("*")) for name in ordered}
    for matches, higher in by_name("higher", options.higher, list(scales), "criterion", findings):
        unordered = [name for name in matches if name not in ordered]
        if unordered == matches:
            findings.fault(
                f"{flag('higher')} is {higher!r}, but the labels {listed(scales[unordered[0]].levels)} have no order",
                f"List them lowest first with {flag('scale')}, as in 'safe<unsafe'.",
            )
        elif unordered:
            findings.warn(
                "no-direction",
                f"The declared direction has no effect on labels with no order: {listed(unordered)}.",
                f"Leave them out of {flag('higher')}, or list their labels lowest first with {flag('scale')}.",
            )
        found |= {
            name: _OPPOSITE[higher] if name in turned else higher for name in matches if name in ordered
        }
    return found


def own_scales(
    rows: LongRows, roles: Mapping[str, str], options: Options, findings: Findings
) -> dict[str, Scale]:
    """Return the scales by rater. What the user declared comes before what the table states."""
    scales = {
        name: scale
        for table in rows.tables
        for name, scale in table.format.judge_scales.items()
        if name in roles
    }
    for matches, scale in by_name("judge_scale", options.judge_scale, list(roles), "rater", findings):
        scales |= dict.fromkeys(matches, scale)
    if others := [name for name in scales if roles[name] != "judge"]:
        findings.fault(
            f"{listed(map(repr, others))} has a scale of its own, and is no judge",
            f"Name it with {flag('judges')}, or leave it out of {flag('judge_scale')}.",
        )
    if options.judge_scale and findings.faults:  # or each of that judge's scores would be a fault too
        raise findings.error()
    return scales


def with_own_scales(parts: Parts, own: Mapping[str, Scale], findings: Findings) -> Parts:
    kept = {name: own[name] for name in parts.raters if name in own and is_own_scale(parts, own[name])}
    if same := [name for name in parts.raters if name in own and name not in kept]:
        findings.note(
            "same-scale", f"The scale given for {listed(same)} is the panel's, so it changes nothing."
        )
    if same and parts.max_score is not None:  # their scores were not held against the maxima
        over = parts.raters[parts.rating_rater[parts.score > parts.max_score[parts.rating_unit]]]
        if names := [name for name in same if name in over]:
            findings.fault(
                f"the scale given for {listed(names)} is the panel's, and some scores are above the item's maximum",
                f"If the judge's scale is the same for every item, give its scores as shares, with "
                f'"interval 0..1" in {flag("judge_scale")}.',
            )
    return replace(parts, judge_scales=kept)


def _categorical_scale(column: Column, findings: Findings) -> Scale | None:
    texts = score_texts(from_cells(column.order))
    are_numbers = (texts.form == Form.NUMBER).all()
    if len(column.order) < 2 or (are_numbers and (np.diff(texts.number) <= 0).any()):
        return None
    scale = Scale.ordinal(texts.number.tolist() if are_numbers else column.order)
    findings.note("categorical-scale", f"The scale {scale} comes from the ordered categories.")
    return scale


def declared_scales(
    rows: LongRows, names: list[str], options: Options, findings: Findings
) -> list[Scale | None]:
    """What the user declared comes first, then the format, then an ordered Categorical."""
    if isinstance(options.scale, Scale):
        return [options.scale] * len(names)
    scales: dict[str, Scale | None] = dict.fromkeys(names, _categorical_scale(rows.fields["score"], findings))
    implied = [table.format.scale for table in rows.tables if table.format.scale is not None]
    for name in names if implied else ():
        # Where files imply different scales for a criterion, it is inferred from them all.
        if found := {scale if isinstance(scale, Scale) else scale.get(name) for scale in implied} - {None}:
            scales[name] = found.pop() if len(found) == 1 else None
    for matches, scale in by_name("scale", options.scale or {}, names, "criterion", findings):
        scales |= dict.fromkeys(matches, scale)
    return list(scales.values())
