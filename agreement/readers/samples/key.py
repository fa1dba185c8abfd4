"""A sample's key: which item each id stands for, its weight, and the population that it was drawn from.

It is JSON and no workbook, so that it cannot be taken for one and sent to a grader.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from agreement.core import Note, RatingsError, Stored, listed, without_code
from agreement.matrix import Look, Parts, from_dataset, to_dataset
from agreement.readers.sources import opening

_FORMAT = Stored.SAMPLE_KEY
# These notes are about the judges or the graders apart, and are untrue of both together.
PARTIAL_NOTES = ("one-rater", "no-cases", "lone-raters", "unscored-items", "inferred-scale")
_CONTENT = ("seed", "strata", "rounds", "sample", "population")
_TYPES = {"O": object, "f": float, "i": np.intp}


@dataclass(frozen=True)
class Drawn:
    """One item of the sample. `id` is what its graders see."""

    id: str
    item: str
    stratum: str
    weight: float
    graders: Sequence[str]


@dataclass(frozen=True)
class Rounds:
    """The plan of a sample that is graded in rounds, and how far it has come. Each round has a key of its own."""

    looks: Sequence[int]
    # The verdict that ends the study is this judge's, at this margin.
    judge: str
    margin: float | None
    by: str
    # Each stratum's sampling rate over the mean rate. None where the strata are not the judge's.
    rates: Mapping[str, float] | None
    shown: Sequence[str]
    # The graded items that this round is to bring the total to.
    target: int
    is_last: bool
    # Of each earlier round: the graded items so far when it was closed, and its key's name.
    totals: Sequence[int] = ()
    names: Sequence[str] = ()

    @property
    def number(self) -> int:
        return len(self.names) + 1

    def look(self, n_graded: int) -> Look:
        """No look is final until the last round is complete, since the rest may still come and be looked at."""
        is_final = n_graded >= (self.target if self.is_last else self.looks[-1])
        earlier = [total for total in self.totals if total < n_graded]
        return Look(tuple(self.looks), (*earlier, max(n_graded, 1)), is_final)


@dataclass(frozen=True)
class Key:
    population: Parts
    sample: Sequence[Drawn]
    # The number of items in each stratum of the population.
    strata: Mapping[str, int]
    seed: int
    # As read from a file.
    stored_name: str = ""
    rounds: Rounds | None = None

    @property
    def names(self) -> list[str]:
        """The names that its workbooks carry."""
        return [*(self.rounds.names if self.rounds else ()), self.name]

    @cached_property
    def name(self) -> str:
        """A hash of the sample and its population. Each workbook carries it, and so fits no other key.

        It leaves out the attributes, so that a key drawn again with more of them fits the same workbooks.
        """
        bare = replace(self, population=replace(self.population, attributes={}, cluster=None))
        return self.stored_name or _name(bare._content)

    @cached_property
    def _content(self) -> dict[str, Any]:
        notes = tuple(
            Note(note.code, note.text, note.is_warning, note.advice)  # without the cells that it quotes
            for note in without_code(self.population.notes, "columns", *PARTIAL_NOTES)
        )
        dataset = to_dataset(replace(self.population, notes=notes))
        arrays = {
            name: [array.dims[0], array.dtype.kind, [None if x != x else x for x in array.values.tolist()]]
            for name, array in dataset.variables.items()
        }
        return {
            "seed": self.seed,
            "strata": self.strata,
            **({"rounds": vars(self.rounds)} if self.rounds else {}),
            "sample": [vars(drawn) for drawn in self.sample],
            "population": {"description": dataset.attrs["description"], "arrays": arrays},
        }

    def to_bytes(self) -> bytes:
        """Write each drawn item on a line of its own, for people to look up."""
        stored: dict[str, Any] = {"type": _FORMAT.signature, "version": _FORMAT.version, "name": self.name}
        stored |= {"checksum": _name(self._content), **self._content}
        lines = {name: json.dumps(value, ensure_ascii=False) for name, value in stored.items()}
        lines["sample"] = (
            "[\n" + ",\n".join(json.dumps(drawn, ensure_ascii=False) for drawn in stored["sample"]) + "\n]"
        )
        text = "{" + ",\n".join(f'"{name}": {line}' for name, line in lines.items()) + "}\n"
        return text.encode(errors="backslashreplace")


def _name(content: Mapping[str, Any]) -> str:
    return "S-" + hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held every rating and column of the population, and its name was its checksum."""
    return stored | {"checksum": stored["name"]}


def is_key(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with opening(path), path.open("rb") as file:
        return f'"{_FORMAT.signature}"'.encode() in file.read(100)


def read_key(path: Path) -> Key:
    damaged = RatingsError(
        f"{path} is damaged or was edited", "Restore it, or draw again with the same command."
    )
    try:
        stored = json.loads(path.read_bytes())
        stored = _FORMAT.up_to_date(stored, stored["version"], path, [_from_version_1])
    except RatingsError:
        raise
    except (ValueError, KeyError, TypeError):
        raise damaged from None
    content = {name: stored[name] for name in _CONTENT if name in stored}
    if _name(content) != stored.get("checksum") or "name" not in stored:
        raise damaged
    population = content["population"]
    no_judges: dict[str, Any] = {name: ("rater", "O", []) for name in ("raters", "roles")}
    arrays = {
        name: xr.Variable((dimension,), np.array(values, dtype=_TYPES[kind]), fastpath=True)
        for name, (dimension, kind, values) in (no_judges | population["arrays"]).items()
    }
    parts = from_dataset(xr.Dataset(arrays, attrs={"description": population["description"]}))
    sample = [Drawn(**drawn) for drawn in content["sample"]]
    rounds = Rounds(**content["rounds"]) if "rounds" in content else None
    return Key(parts, sample, content["strata"], content["seed"], stored["name"], rounds)


def latest_key(paths: Sequence[Path]) -> Key:
    """Read the key of a sample's latest round, which holds the earlier ones."""
    keys = [read_key(path) for path in paths]
    latest = max(keys, key=lambda key: len(key.names))
    if any(key.name not in latest.names for key in keys) or len(keys) > len(latest.names):
        raise RatingsError(f"{listed(paths)} are the keys of {len(keys)} samples", "Read one at a time.")
    return latest
