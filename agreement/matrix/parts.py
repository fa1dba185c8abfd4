"""The ragged arrays behind a rater matrix, and their form as one xarray Dataset.

A *unit* is one thing to be scored: an item, or an item on one criterion. A *rating* is one rater's score of
one unit in one run. Integer arrays index into the label arrays, so memory follows the number of ratings.
"""

import json
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from agreement.core import Bools, Floats, Guess, Ints, Labels, NetcdfFormat, Note, Notes, Stored
from agreement.matrix.scale import Scale, scale_from_json, scale_to_json

NO_REASON = -1
UNKNOWN_READ = -1


def labels(names: Iterable[object] = ()) -> Labels:
    """Make an array of text labels."""
    return np.array(names if isinstance(names, np.ndarray) else list(names), dtype=object)


@dataclass(frozen=True, kw_only=True)
class Pair:
    """Where ratings are votes: the attributes that describe an item's two sides, in the item's own order."""

    systems: tuple[str, str]
    others: tuple[tuple[str, str], ...] = ()
    # Which of `others` are the responses' lengths.
    lengths: tuple[str, str] | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Pair":
        return cls(
            systems=tuple(stored["systems"]),
            others=tuple(map(tuple, stored["others"])),
            lengths=stored["lengths"] and tuple(stored["lengths"]),
        )


@dataclass(frozen=True, kw_only=True)
class Parts:
    """Checked, consistent arrays. Whoever builds them has already refused duplicates and bad scores.

    With no criteria, `criteria` is empty, `unit_criterion` is all 0 and `scales` has one entry. With no runs,
    `runs` is empty and `rating_run` is all 0. With no cases, `cases` is empty and `item_case` counts up.
    """

    # One entry a rating. A NaN score has a reason; a plain blank is simply absent.
    rating_unit: Ints
    rating_rater: Ints
    rating_run: Ints
    rating_reason: Ints
    score: Floats
    # Of votes: 1 if the item's first system was shown first, -1 if second, and 0 if that is unknown.
    rating_order: NDArray[np.int8] | None = None
    # The rank (0, 1, 2...) among the physicians' reads of the unit, or -1 for a judge or where it is unknown.
    # A subset keeps the ranks of the whole.
    rating_read: Ints | None = None
    # One entry a unit. Attributes are text ("" where missing), or numbers (NaN where missing).
    unit_item: Ints
    unit_criterion: Ints
    max_score: Floats | None = None
    attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    # The attribute that names the second unit of sampling.
    cluster: str | None = None
    # The attribute that holds sampling weights. It is NaN for the items that no physician was given.
    weight: str | None = None
    pair: Pair | None = None
    # One entry an item.
    items: Labels
    item_case: Ints
    # One entry a rater.
    raters: Labels
    roles: Labels
    # The raters that are no one person: they only number the ratings of an item that came with no rater's id.
    unnamed: tuple[str, ...] = ()

    cases: Labels = field(default_factory=labels)
    criteria: Labels = field(default_factory=labels)
    runs: Labels = field(default_factory=labels)
    reasons: Labels = field(default_factory=labels)
    scales: tuple[Scale, ...]
    # The judges whose scores are on a scale of their own.
    judge_scales: Mapping[str, Scale] = field(default_factory=dict)
    notes: Notes = ()
    guesses: tuple[Guess, ...] = ()
    # JSON values by rater: a judge's model, prompt hash, date, and the "training_cases" that it was tuned on.
    provenance: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # JSON values: "columns" (keyword to the column read as it), "format", "simulated".
    source: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def cache(self) -> dict[object, Any]:
        """What analyses have derived from these arrays. It is never saved, and a changed copy starts without it."""
        return {}

    @property
    def unit_case(self) -> Ints:
        return self.item_case[self.unit_item]


_DIMENSIONS = {
    "rating_unit": "rating",
    "rating_rater": "rating",
    "rating_run": "rating",
    "rating_reason": "rating",
    "score": "rating",
    "rating_order": "rating",
    "rating_read": "rating",
    "unit_item": "unit",
    "unit_criterion": "unit",
    "max_score": "unit",
    "items": "item",
    "item_case": "item",
    "raters": "rater",
    "roles": "rater",
    "cases": "case",
    "criteria": "criterion",
    "runs": "run",
    "reasons": "reason",
}


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    kind = array.dtype.kind
    array = array.astype(object if kind in "OUT" else np.float64 if kind == "f" else array.dtype)
    array.flags.writeable = False
    return array


def to_dataset(parts: Parts) -> xr.Dataset:
    """Copy the parts into one Dataset of read-only arrays."""
    arrays = {name: (dimension, getattr(parts, name)) for name, dimension in _DIMENSIONS.items()}
    # Numbered, because users' column names need not be valid netCDF names.
    arrays |= {f"attribute_{i}": ("unit", values) for i, values in enumerate(parts.attributes.values())}
    description = {
        "attributes": list(parts.attributes),
        "cluster": parts.cluster,
        "weight": parts.weight,
        **({"pair": vars(parts.pair)} if parts.pair else {}),
        "unnamed": parts.unnamed,
        "judge_scales": {name: scale_to_json(scale) for name, scale in parts.judge_scales.items()},
        "scales": [scale_to_json(scale) for scale in parts.scales],
        "notes": [vars(note) for note in parts.notes],
        "guesses": [vars(guess) for guess in parts.guesses],
        "provenance": parts.provenance,
        "source": parts.source,
    }
    return xr.Dataset(
        {
            # fastpath keeps xarray from converting text arrays to pandas' own string type.
            name: xr.Variable((dimension,), _frozen(values), fastpath=True)
            for name, (dimension, values) in arrays.items()
            if values is not None and (len(values) or dimension == "rating")
        },
        attrs={"description": json.dumps(description)},
    )


def from_dataset(dataset: xr.Dataset) -> Parts:
    """View a Dataset's arrays as parts, without copying."""
    description = json.loads(dataset.attrs["description"])
    arrays: dict[Any, Any] = {name: variable.values for name, variable in dataset.variables.items()}
    return Parts(
        **{name: arrays[name] for name in _DIMENSIONS if name in arrays},
        attributes={name: arrays[f"attribute_{i}"] for i, name in enumerate(description["attributes"])},
        cluster=description.get("cluster"),
        weight=description.get("weight"),
        pair=Pair.from_json(description["pair"]) if "pair" in description else None,
        unnamed=tuple(description.get("unnamed", ())),
        judge_scales={
            name: scale_from_json(own) for name, own in description.get("judge_scales", {}).items()
        },
        scales=tuple(scale_from_json(scale) for scale in description["scales"]),
        notes=tuple(Note(**note) for note in description["notes"]),
        guesses=tuple(Guess(**guess) for guess in description.get("guesses", ())),
        provenance=description["provenance"],
        source=description["source"],
    )


def _from_version_1(content: xr.DataTree) -> xr.DataTree:
    """Version 1 kept each note as a bare sentence, and had no hash."""
    description = json.loads(content.attrs["description"])
    for index, sentence in enumerate(description["notes"]):
        text = sentence.removeprefix("Warning: ")
        code = "skipped-rows" if text.startswith("Left out on request") else "uncoded"
        description["notes"][index] = vars(Note(code, text, is_warning=text != sentence))
    content.attrs["description"] = json.dumps(description)
    _require_consistent(from_dataset(content.to_dataset()))
    return content


def _from_version_2(content: xr.DataTree) -> xr.DataTree:
    """In version 2 only votes could have unnamed raters. It had no order of reads and no positive labels.

    Its names were not all in Unicode's NFC, in which they are now looked up.
    """
    for name, variable in content.to_dataset().variables.items():
        if variable.dtype.kind in "OU":
            names = labels(unicodedata.normalize("NFC", str(text)) for text in variable.values)
            if str(name).startswith("attribute_") or len(set(names)) == len(names):
                content[str(name)] = xr.Variable(variable.dims, names)
    as_text = json.dumps(json.loads(content.attrs["description"]), ensure_ascii=False)
    description = json.loads(unicodedata.normalize("NFC", as_text))
    description["unnamed"] = description.get("pair", {}).pop("unnamed", [])
    content.attrs["description"] = json.dumps(description)
    return content


def _require_consistent(parts: Parts) -> None:
    """Catch the damage that shows: ratings that repeat, labels that are lost, and positions that lead nowhere."""
    keys = np.stack([parts.rating_unit, parts.rating_rater, parts.rating_run])
    positions = [
        (parts.rating_unit, parts.unit_item),
        (parts.rating_rater, parts.raters),
        (parts.unit_item, parts.items),
        (parts.item_case, parts.cases if len(parts.cases) else parts.items),
    ]
    if (
        np.unique(keys, axis=1).shape != keys.shape
        or any(not np.array_equal(np.unique(codes), np.arange(len(named))) for codes, named in positions)
        or any(len(set(names) - {""}) < len(names) for names in (parts.items, parts.raters, parts.cases))
        or np.isnan(parts.score[parts.rating_reason == NO_REASON]).any()
        or not np.isnan(parts.score[parts.rating_reason != NO_REASON]).all()
    ):
        raise ValueError("its arrays do not fit together")


MATRIX_FILE = NetcdfFormat(Stored.MATRIX, "RaterMatrix.save", [_from_version_1, _from_version_2])


def compact(codes: Ints, size: int) -> tuple[Ints, Ints]:
    """Renumber codes from 0 with no gaps, keeping their order. Return the new codes and the old ones used."""
    used = np.zeros(size, dtype=bool)
    used[codes] = True
    old, new = np.flatnonzero(used), np.empty(size, dtype=np.intp)
    new[old] = np.arange(len(old))
    return new[codes], old


def subset(parts: Parts, keep: Bools) -> Parts:
    """Keep the marked ratings, and only the units, items, cases, raters, criteria and runs that they use."""
    rating_unit, units = compact(parts.rating_unit[keep], len(parts.unit_item))
    rating_rater, raters = compact(parts.rating_rater[keep], len(parts.raters))
    rating_run, runs = compact(parts.rating_run[keep], len(parts.runs) or 1)
    unit_item, items = compact(parts.unit_item[units], len(parts.items))
    unit_criterion, criteria = compact(parts.unit_criterion[units], len(parts.scales))
    item_case, cases = compact(parts.item_case[items], len(parts.cases) or len(parts.items))
    return replace(
        parts,
        rating_unit=rating_unit,
        rating_rater=rating_rater,
        rating_run=rating_run,
        rating_reason=parts.rating_reason[keep],
        score=parts.score[keep],
        rating_order=None if parts.rating_order is None else parts.rating_order[keep],
        rating_read=None if parts.rating_read is None else parts.rating_read[keep],
        unit_item=unit_item,
        unit_criterion=unit_criterion,
        max_score=None if parts.max_score is None else parts.max_score[units],
        attributes={name: values[units] for name, values in parts.attributes.items()},
        items=parts.items[items],
        item_case=item_case,
        raters=parts.raters[raters],
        roles=parts.roles[raters],
        cases=parts.cases[cases] if len(parts.cases) else parts.cases,
        criteria=parts.criteria[criteria] if len(parts.criteria) else parts.criteria,
        runs=parts.runs[runs] if len(parts.runs) else parts.runs,
        scales=tuple(parts.scales[index] for index in criteria),
        judge_scales={name: own for name, own in parts.judge_scales.items() if name in parts.raters[raters]},
        provenance={
            name: parts.provenance[name] for name in parts.raters[raters] if name in parts.provenance
        },
    )
