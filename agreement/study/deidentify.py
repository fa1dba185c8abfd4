"""The copy of a study that is analysed, which holds nothing that a report may not.

It keeps the scores and numbers, and the names of raters, criteria, labels and the groups that are analysed. Every
other text becomes a position or a code before any analysis sees it, so no note, error or table can quote it.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from itertools import count
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agreement.core import CATALOGUE, Guess, Labels, Note, capitalised, meaning
from agreement.matrix import NO_REASON, Parts, id_text, labels
from agreement.study.plan import Plan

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
# Guesses whose claims hold only such names and headers.
_CLAIMED_AS_WRITTEN = """abstained case cluster counts criteria criterion higher item judges max_score multi_label
    panel rater raters read_order reason reference role run scale score weight"""
_CLAIMS = {
    "encoding": "the text encoding",
    "header_rows": "which rows are the header",
    "items": "which columns are items",
    "missing": "which marks mean not rated",
    "rename": "which names or columns are the same",
    "sheet": "which sheet holds the ratings",
    "totals": "which rows are totals",
}
_Value = TypeVar("_Value")
# The domain ends in letters, unlike a model's version in "claude-sonnet@20240620".
_ADDRESS = re.compile(r"[\w.+'%-]{1,64}@[\w.-]{1,255}\.[^\W\d_]{2,}")


@dataclass(frozen=True)
class Key:
    """What a report withholds, for the terminal and the adjudication worksheet. No report is composed with it."""

    # From each code to the rater's name.
    raters: Mapping[str, str] = field(default_factory=dict)
    # From each label in the report to the id.
    items: Mapping[str, str] = field(default_factory=dict)
    cases: Mapping[str, str] = field(default_factory=dict)
    # From the report's wording of each warning from reading to the whole of it.
    warnings: Mapping[str, Note] = field(default_factory=dict)

    def coded(self, value: _Value) -> _Value:
        """Replace the e-mail addresses in text, or anywhere in a record or table of results."""
        longest_first = sorted(self.raters, key=lambda code: -len(self.raters[code]))
        coded: _Value = _without_addresses(value, {self.raters[code]: code for code in longest_first})
        return coded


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


def _numbered(prefix: str, size: int) -> Labels:
    return labels([f"{prefix}{position}" for position in range(1, size + 1)])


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


def rater_codes(raters: Iterable[str]) -> dict[str, str]:
    """Return a code for each rater whose name holds an e-mail address, with that name."""
    names = dict.fromkeys(raters)
    free = (code for number in count(1) if (code := f"rater-{number}") not in names)
    return dict(zip(free, filter(_ADDRESS.search, names), strict=False))


def _without_addresses(value: Any, codes: Mapping[str, str]) -> Any:
    def each(values: Iterable[Any]) -> list[Any]:
        return [_without_addresses(inner, codes) for inner in values]

    if isinstance(value, Note):
        text, advice = each([value.text, value.advice])
        return Note(value.code, text, value.is_warning, advice)
    if isinstance(value, str):
        if "@" not in value:
            return value
        for name, code in codes.items():
            value = value.replace(name, code)
        return _ADDRESS.sub("(e-mail address)", value)
    if isinstance(value, list | tuple):
        return each(value) if isinstance(value, list) else tuple(each(value))
    if isinstance(value, Mapping):
        return dict(zip(each(value), each(value.values()), strict=True))
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.rename(lambda label: _without_addresses(label, codes))
    if is_dataclass(value) and not isinstance(value, type):
        names = [member.name for member in fields(value) if member.init]
        return replace(value, **dict(zip(names, each(getattr(value, name) for name in names), strict=True)))
    return value


def shareable_note(note: Note) -> Note | None:
    """Return a note from reading as a report may hold it. It was worded with the user's file at hand."""
    entry = CATALOGUE.get(note.code)
    if entry and entry.shown == "terminal":
        return None
    if note.quoted:  # its author has kept the cells apart
        return Note(note.code, note.text, note.is_warning)
    if entry and entry.verbatim:
        return note
    unknown = f"Reading gave a note ({note.code}) that may quote the file, and is withheld here."
    return Note(note.code, f"{capitalised(meaning(note.code))}." if entry else unknown, note.is_warning)


def shareable_guess(guess: Guess) -> Guess:
    if guess.keyword in _CLAIMED_AS_WRITTEN.split():
        return guess
    return Guess(_CLAIMS.get(guess.keyword, f"the setting {guess.keyword}"), "", guess.keyword, None)
