"""Judges on scales of their own: their scores are read apart, and have no say in the panel's scale."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from agreement.core import Floats, suggestion
from agreement.matrix import Parts, Scale, is_own_scale
from agreement.readers.column import Column, stacked
from agreement.readers.findings import Findings
from agreement.readers.headers import flag, matching_names
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.scores.rows import Scores, read_scores


def own_scales(rows: LongRows, options: Options, findings: Findings) -> dict[str, Scale]:
    """Return the scales by rater. What the user declared comes before what the table states."""
    raters = list(rows.fields["rater"].texts())
    stated = {name: scale for table in rows.tables for name, scale in table.format.judge_scales.items()}
    scales = {name: stated[name] for name in raters if name in stated}
    for wanted, scale in sorted(options.judge_scale.items(), key=lambda entry: "*" not in entry[0]):
        if not (matches := matching_names(wanted, raters)):
            findings.fault(
                f"there is no rater {wanted!r}, named in {flag('judge_scale')}", suggestion(wanted, raters)
            )
        scales |= dict.fromkeys(matches, scale)
    if set(options.judge_scale) and findings.faults:  # or each of that judge's scores would be a fault too
        raise findings.error()
    return scales


def read_scores_apart(
    rows: LongRows, maximum: Floats | None, own: Mapping[str, Scale], options: Options, findings: Findings
) -> Scores:
    """Read the scores of each judge in `own` against its scale, and the rest as usual."""
    if not own:
        return read_scores(rows, maximum, options, findings)
    rater = rows.fields["rater"]
    group = np.array([list(own).index(name) if name in own else -1 for name in rater.texts()])[rater.codes]
    places = [np.flatnonzero(group == number) for number in range(len(own))]
    pieces = [
        read_scores(rows.take(place), None, replace(options, scale=scale), findings)
        for place, scale in zip(places, own.values(), strict=True)
    ]
    # A criterion that only such a judge scored has no other scale to go by.
    scales = {name: scale for piece in pieces for name, scale in piece.scales.items()}
    if isinstance(options.scale, Scale):
        scales = dict.fromkeys(scales, options.scale)
    if len(rest := np.flatnonzero(group < 0)):
        places.append(rest)
        pieces.append(
            read_scores(rows.take(rest), None if maximum is None else maximum[rest], options, findings)
        )
        scales |= pieces[-1].scales
    back = np.argsort(np.concatenate(places))
    reason = stacked([piece.reason for piece in pieces])
    return Scores(
        value=np.concatenate([piece.value for piece in pieces])[back],
        reason=Column(reason.codes[back], reason.values),
        bad=np.concatenate([piece.bad for piece in pieces])[back],
        scales=scales,
    )


def with_own_scales(parts: Parts, own: Mapping[str, Scale], findings: Findings) -> Parts:
    kept = {}
    for name, role in zip(parts.raters, parts.roles, strict=True):
        if name not in own:
            continue
        if role != "judge":
            findings.fault(
                f"{name!r} has a scale of its own, and is no judge",
                f"Name it with {flag('judges')}, or leave it out of {flag('judge_scale')}.",
            )
        elif is_own_scale(parts, own[name]):
            kept[name] = own[name]
        else:
            findings.note("same-scale", f"The scale given for {name} is the panel's, so it changes nothing.")
    return replace(parts, judge_scales=kept)
