"""The copy of a study that is analysed, which holds nothing that a report may not.

It keeps the scores and numbers, and the names of raters, criteria, labels and the groups that are analysed. Every
other text becomes a position or a code before any analysis sees it, so no note, error or table can quote it.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agreement.core import Labels
from agreement.matrix import NO_REASON, Parts, id_text, labels
from agreement.study.key import Key, rater_codes
from agreement.study.plan import Plan
from agreement.study.reading_notes import shareable_guess, shareable_note

# The attributes whose values name the groups of some analysis.
_GROUPS = ("task", "system", "subset", "theme", "axis", "level", "certainty")
_FEW_GROUPS, _LONGEST_NAME = 3, 80
# The reasons for a missing score that this package gives.
_REASONS = (
    "abstained",
    "call failed",
    "cut off",
    "off the scale",
    "prompt too long",
    "refused",
    "unreadable",
    "unreadable grade",
)
_OTHER_REASON = "reason withheld"


class _Position(str):
    """A label that sorts as the id that it stands for, because a recalibration's folds follow the ids' order."""

    rank: int

    def __lt__(self, other: str) -> bool:
        return self.rank < other.rank if isinstance(other, _Position) else super().__lt__(other)


def deidentified(parts: Parts, plan: Plan) -> tuple[Parts, Key]:
    """Return the ratings to analyse, which give the same numbers, and the key to them."""
    items, cases = parts.items, parts.cases
    if not plan.item_ids:
        keeps_order = any("recalibrated_from" in recorded for recorded in parts.provenance.values())
        items = _positions(parts.items, _item_labels(parts), keeps_order)
        cases = _positions(parts.cases, _numbered("case #", len(parts.cases)), keeps_order)
    key = Key(
        raters=rater_codes(parts.raters),
        items=dict(zip(items, parts.items, strict=True)),
        cases=dict(zip(cases, parts.cases, strict=True)),
    )
    notes = {note: key.coded(shown) for note in parts.notes if (shown := shareable_note(note))}
    key = replace(key, warnings={shown.text: note for note, shown in notes.items() if note.is_warning})
    groups = _named_groups(parts, plan)
    reason_codes, reasons = pd.factorize(
        labels(reason if reason in _REASONS else _OTHER_REASON for reason in parts.reasons)
    )
    code_of = {name: code for code, name in key.raters.items()}
    trained_on = (parts.cases, cases) if len(cases) else (parts.items, items)
    return replace(
        parts,
        items=items,
        cases=cases,
        runs=_numbered("", len(parts.runs)),
        reasons=labels(reasons),
        rating_reason=np.append(reason_codes, NO_REASON)[parts.rating_reason],
        attributes={
            name: values if name in groups else _coded_attribute(name, values)
            for name, values in parts.attributes.items()
        },
        raters=labels(code_of.get(name, name) for name in parts.raters),
        judge_scales={key.coded(name): scale for name, scale in parts.judge_scales.items()},
        notes=tuple(dict.fromkeys(notes.values())),
        guesses=key.coded(tuple(map(shareable_guess, parts.guesses))),
        provenance={
            key.coded(judge): key.coded(dict(recorded)) | _training(recorded, *trained_on)
            for judge, recorded in parts.provenance.items()
        },
        source=key.coded({name: value for name, value in parts.source.items() if name != "skipped"}),
    ), key


def _named_groups(parts: Parts, plan: Plan) -> set[str | None]:
    """Return the attributes whose values are shown: those that the plan names, and the usual ones that hold names."""
    asked = {plan.by, *(parts.pair.systems if parts.pair else ())}
    asked.update(["task"] if plan.tasks else [], ["system"] if plan.control or plan.order or plan.own else [])
    usual = (name for name in _GROUPS if name in parts.attributes)
    return asked | {name for name in usual if plan.item_ids or _holds_names(parts, name)}


def _holds_names(parts: Parts, attribute: str) -> bool:
    """A column called task or system may hold prompts, or an id for each case, and then names no groups."""
    codes, values = pd.factorize(parts.attributes[attribute], use_na_sentinel=False)
    n_cases = pd.Series(parts.unit_case).groupby(codes).nunique()
    identifies_cases = len(values) > _FEW_GROUPS and n_cases.median() == 1 and np.ptp(parts.unit_case) > 0
    return not identifies_cases and all(len(str(value)) <= _LONGEST_NAME for value in values)


def _numbered(prefix: str, count: int) -> Labels:
    return labels([f"{prefix}{position}" for position in range(1, count + 1)])


def _item_labels(parts: Parts) -> Labels:
    """A vote's label names its systems too, which tells side a from side b."""
    numbers = _numbered("#", len(parts.items))
    if parts.pair is None:
        return numbers
    first_unit = np.unique(parts.unit_item, return_index=True)[1]
    sides = (parts.attributes[side][first_unit] for side in parts.pair.systems)
    return labels([f"{number} ({a} vs {b})" for number, a, b in zip(numbers, *sides, strict=True)])


def _positions(ids: Labels, texts: Labels, keeps_order: bool) -> Labels:
    if not keeps_order:
        return texts
    positions = [_Position(text) for text in texts]
    for rank, index in enumerate(np.argsort(ids)):
        positions[index].rank = rank
    return labels(positions)


def _coded_attribute(name: str, values: NDArray[Any]) -> NDArray[Any]:
    """Equal texts stay equal, and blanks stay blank. Numbers are weights, points and lengths, and are not shown."""
    if values.dtype != object:
        return values
    codes, texts = pd.factorize(values, use_na_sentinel=False)
    return np.where(texts == "", "", _numbered(f"{name} #", len(texts)))[codes]


def _training(recorded: Mapping[str, Any], ids: Labels, shown: Labels) -> dict[str, list[str]]:
    if not len(trained := recorded.get("training_cases", ())):
        return {}
    found = pd.Index(ids).get_indexer(pd.Index([id_text(case) for case in trained]))
    unmatched = _numbered("unmatched case #", int((found < 0).sum()))
    return {"training_cases": [*shown[found[found >= 0]], *unmatched]}
