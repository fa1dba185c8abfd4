"""Handing a sample out: a blinded workbook for each grader, and the key."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agreement.core import (
    Note,
    Notes,
    RatingsError,
    check_writable,
    counted,
    listed,
    suggestion,
    warning,
    write_files,
)
from agreement.matrix import Parts, RaterMatrix, Scale, as_list, id_text, parts_of, require_scores
from agreement.planning.assignment import assign
from agreement.planning.drawing import Draw, draw
from agreement.planning.population import Responses, key_population
from agreement.planning.strata import units_of_each
from agreement.planning.workbook import Entry, Question, workbook_bytes
from agreement.readers import Drawn, Key

# No other field is shown unasked: any might tell who wrote the response, or how it was scored.
_SHOWN = ("vignette", "prompt", "question", "rubric")
_OWN_COLUMNS = ("id", "criterion", "asks", "scale", "score", "comment")


@dataclass(frozen=True, kw_only=True)
class Material:
    """What graders read: the responses by item, further fields of those, and a judge's definition."""

    responses: Responses | None = None
    show: Sequence[str] = ()
    definition: Mapping[str, Any] = field(default_factory=dict)
    # Whether ids are replaced by codes. By default they are, unless graders need them and they tell nothing.
    codes: bool | None = None

    @property
    def shown(self) -> list[str]:
        """What the workbooks show only if it is asked for."""
        return sorted({*self.show, *([] if self.responses is None else ["response"])})


@dataclass(frozen=True)
class Destination:
    """Where the files go, and who gets them."""

    folder: Path
    graders: Sequence[str]
    inputs: Sequence[Path] = ()
    overwrite: bool = False


# The key, the files (the key's first), and what to tell the user.
Handout = tuple[Key, list[Path], Notes]


def hand_out(
    ratings: RaterMatrix,
    destination: Destination,
    material: Material,
    *,
    n: int,
    by: str | None,
    twice: float | None,
    seed: int,
    keep: Sequence[str] = (),
) -> Handout:
    """Draw, assign and write a sample that is graded in one round."""
    parts, generator = require_scores(parts_of(ratings), "a grading workbook"), np.random.default_rng(seed)
    graders = list(file_names(destination.graders, ratings.judges))
    drawn = draw(parts, n, by, generator)
    share = float(len(graders) > 1) if twice is None else twice
    assigned = assign(len(drawn.items), graders, share, generator)
    return write_out(Key(parts, (), {}, seed), drawn, assigned, destination, material, generator, by, keep)


def write_out(
    so_far: Key,
    drawn: Draw,
    assigned: Sequence[Sequence[str]],
    destination: Destination,
    material: Material,
    generator: np.random.Generator,
    by: str | None,
    keep: Sequence[str],
) -> Handout:
    """Write the drawn items' workbooks, and the key with them added. `so_far` holds the whole population."""
    parts, folder, rounds = so_far.population, destination.folder, so_far.rounds
    ratings, items = RaterMatrix(parts), list(drawn.items["item"])
    units = dict(zip(parts.items, units_of_each(parts.unit_item), strict=True))
    texts = _texts(parts, {item: units[item][0] for item in items}, material)
    has_text = any(own.get("response") for own in texts.values())
    has_codes = (has_text or _ids_tell(parts, by)) if material.codes is None else material.codes
    prefix, suffix = (f"R{rounds.number}-", f"-round{rounds.number}") if rounds else ("R", "")
    codes = [f"{prefix}{number + 1:0{len(str(len(items)))}}" for number in generator.permutation(len(items))]
    new = [
        Drawn(code if has_codes else item, item, stratum, weight, names)
        for code, (item, stratum, weight), names in zip(codes, drawn.items.values, assigned, strict=True)
    ]
    weights = {entry.stratum: entry.weight for entry in new}
    sample = [
        replace(entry, weight=weights.get(entry.stratum, entry.weight)) for entry in (*so_far.sample, *new)
    ]
    population = key_population(
        replace(parts, notes=(*parts.notes, *drawn.notes)),
        [entry.item for entry in sample],
        by,
        keep,
        drawn.strata,
    )
    sizes = dict(sorted(Counter(drawn.strata).items()))
    key = replace(
        so_far, population=population, sample=sorted(sample, key=lambda entry: entry.id), strata=sizes
    )

    contents = {}
    for grader, name in file_names(destination.graders, ratings.judges).items():
        own = [entry for entry in new if grader in entry.graders]
        entries = [
            Entry(
                entry.id, texts[entry.item], [_question(parts, unit, material) for unit in units[entry.item]]
            )
            for entry in (own[index] for index in generator.permutation(len(own)))
        ]
        if entries:
            contents[folder / f"{name}{suffix}.xlsx"] = workbook_bytes(
                grader, key.name, entries, material.definition.get("rubric") or ""
            )
    key_file, key_bytes = folder / f"key{suffix if so_far.sample else ''}.json", key.to_bytes()
    _require_ungraded(contents)
    if not destination.overwrite and key_file.is_file() and key_file.read_bytes() != key_bytes:
        # Even an unedited key is kept: its workbooks may be with the graders, and cannot be read without it.
        raise RatingsError(
            f"{key_file} already exists, and is not the key of this sample",
            "Give another folder with --out, or replace the earlier sample with --overwrite.",
        )
    # The key comes last, so that a killed run leaves none.
    write_files(
        contents | {key_file: key_bytes},
        inputs=destination.inputs,
        overwrite=destination.overwrite,
        create_folders=True,
    )

    notes = list(drawn.notes)
    if not has_text:
        how = (
            f"Label the responses with the ids in {key_file.name}" if has_codes else "Graders need them by id"
        )
        notes.append(warning("no-text", f"The workbooks hold no responses. {how}, or give --responses."))
    if all(len(names) == 1 for names in assigned):
        notes.append(Note("graded-once", "No item is graded twice, so physicians cannot be compared."))
    if left_out := [name for name in parts.attributes if name not in population.attributes]:
        text = f"The key leaves out the columns {listed(left_out)}."
        notes.append(Note("key-columns", text, advice="To analyse by one of them, add --keep COLUMN."))
    if people := [*ratings.panel, *ratings.reference]:
        text = f"The earlier scores of {listed(people)} will not be read back. Name any judge with --judge."
        notes.append(warning("earlier-scores", text))
    return key, [key_file, *contents], tuple(notes)


def _require_ungraded(workbooks: Iterable[Path]) -> None:
    """Physicians' scores cannot be made again, so even `overwrite` replaces no workbook that was edited."""
    for path in filter(zipfile.is_zipfile, workbooks):
        try:
            check_writable([path])
        except RatingsError as error:
            raise RatingsError(
                f"{path} may hold a grader's scores, so not even --overwrite replaces it",
                "Give another folder with --out, or move the workbooks away.",
            ) from error


def file_names(graders: Sequence[str], judges: Sequence[str]) -> dict[str, str]:
    if not graders:
        raise RatingsError("there is no grader", "Name them, as in --graders Ann,Raj.")
    files: dict[str, str] = {}
    for grader in graders:
        name = re.sub(r"[^\w-]+", "_", grader).strip("_-")[:100]
        if not name or grader in judges or name.casefold() in map(str.casefold, files.values()):
            raise RatingsError(
                f"the grader {grader!r} has no name of their own",
                "Give one with letters or digits, unlike any judge's or other grader's.",
            )
        files[grader] = name
    return files


def _texts(parts: Parts, units: Mapping[str, int], material: Material) -> dict[str, dict[str, str]]:
    """Return what to show of each item: fields of its response, or else columns of the ratings."""
    responses = material.responses
    if responses is not None and (absent := [item for item in units if item not in responses]):
        raise RatingsError(
            f"the responses lack {counted(len(absent), 'drawn item')}: {listed(sorted(absent), 5)}",
            "Give the file that the judge scored.",
        )
    columns = {
        name.lower() if name.lower() in (*_SHOWN, "response") else name: name for name in parts.attributes
    }
    records = {
        item: {name: parts.attributes[header][unit] for name, header in columns.items()}
        | dict(responses[item] if responses else {})
        for item, unit in units.items()
    }
    known = dict.fromkeys(name for record in records.values() for name in record if name not in _OWN_COLUMNS)
    for name in material.show:
        if name not in known:
            raise RatingsError(f"there is no field {name!r} to show", suggestion(name, known))
    # As for the judge, a definition's rubric replaces the responses' own.
    usual = [name for name in _SHOWN if name != "rubric" or not material.definition.get("rubric")]
    shown = dict.fromkeys([*usual, *material.show, "response"])
    return {item: {name: _as_text(record.get(name)) for name in shown} for item, record in records.items()}


def _as_text(value: object) -> str:
    if isinstance(value, Mapping):
        return "\n".join(f"{name}: {_as_text(part)}" for name, part in value.items())
    if isinstance(value, list):
        return "\n\n".join(map(_as_text, value))
    return value if isinstance(value, str) else "" if value is None or value != value else id_text(value)


def _ids_tell(parts: Parts, by: str | None) -> bool:
    """Only a plain count, such as r1, r2, tells nothing, and only if it does not go by system or stratum."""
    ids = pd.Series(parts.items).str.extract(r"^(\D*)(\d{1,18})$")
    if ids[0].isna().any() or ids[0].nunique() > 1:
        return True
    order = np.argsort(ids[1].astype(np.int64).to_numpy()[parts.unit_item], kind="stable")
    for name in {"system", "model", by} & set(parts.attributes):
        group, values = pd.factorize(parts.attributes[str(name)][order])
        in_blocks = np.count_nonzero(np.diff(group)) < len(values)
        in_turn = np.array_equal(group[len(values) :], group[: -len(values)])
        if len(values) > 1 and (in_blocks or in_turn):
            return True
    return False


def _question(parts: Parts, unit: int, material: Material) -> Question:
    scale = parts.scales[parts.unit_criterion[unit]]
    top = np.nan if parts.max_score is None else parts.max_score[unit]
    if scale.low < top < scale.high and scale.kind != "nominal" and not scale.has_words:
        levels = tuple(level for level in scale.levels if float(level) <= top)
        scale = Scale(scale.kind, levels, scale.low, float(top), scale.higher)
    if not len(parts.criteria):
        return Question("", "", scale)
    criterion = parts.criteria[parts.unit_criterion[unit]]
    given = (material.responses or {}).get(parts.items[parts.unit_item[unit]], {}).get("criteria")
    if not isinstance(given, Mapping):
        given = {row.get("criterion"): row.get("text") for row in as_list(given) if isinstance(row, Mapping)}
    return Question(criterion, _as_text((material.definition.get("criteria") or given).get(criterion)), scale)
