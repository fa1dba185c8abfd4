"""Where the numbers came from: the data's hash, the judges' settings and the software."""

import hashlib
import json
import platform
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

import agreement
from agreement.core import Ints, Labels
from agreement.matrix import Parts

_ALWAYS = ("numpy", "scipy", "pandas", "xarray")
_WITH_THE_MODEL = ("pymc", "nutpie", "arviz")
_JUDGE_SETTINGS = """model revision adapter scoring temperature reasoning_effort tuning_seed served_model
    prompt_hash date recalibrated_from recalibration_seed ensemble_of rule unfinished calls_made calls_planned"""


@dataclass(frozen=True, kw_only=True)
class InputFile:
    name: str
    kind: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Provenance:
    ratings_sha256: str
    files: tuple[InputFile, ...]
    format: str
    columns: Mapping[str, Any]
    n_skipped: int
    judges: Mapping[str, Mapping[str, Any]]
    versions: Mapping[str, str]
    # Always empty, since such rows quote their cells. The JSON results keep the key.
    skipped_rows: tuple[str, ...] = ()


def ratings_hash(parts: Parts) -> str:
    """Hash who gave which score to what, with cases, roles and scales, whatever the file's layout and order."""

    def ranks(labels: Labels, codes: Ints) -> Ints:
        return np.argsort(np.argsort(labels))[codes] if len(labels) else np.zeros_like(codes)

    unit = parts.rating_unit
    keys = np.stack(
        [
            ranks(parts.items, parts.unit_item[unit]),
            ranks(parts.criteria, parts.unit_criterion[unit]),
            ranks(parts.raters, parts.rating_rater),
            ranks(parts.runs, parts.rating_run),
            ranks(parts.cases, parts.unit_case[unit]),
        ]
    )
    order = np.lexsort(keys)
    names = [sorted(labels) for labels in (parts.items, parts.cases, parts.runs)]
    roles = sorted(zip(parts.raters, parts.roles, strict=True))
    scales = sorted(zip(list(parts.criteria) or [""], map(str, parts.scales), strict=True))
    # What follows the scales counts only where it is set, so that a hash recorded without it still holds.
    higher = zip(list(parts.criteria) or [""], (scale.higher for scale in parts.scales), strict=True)
    declared = {
        "higher": sorted((name, word) for name, word in higher if word),
        "judge_scales": sorted((name, str(scale)) for name, scale in parts.judge_scales.items()),
        "weighted": parts.weight is not None,
    }
    described = [names, roles, scales, *([declared] if any(declared.values()) else [])]
    digest = hashlib.sha256(json.dumps(described).encode())
    digest.update(keys[:, order].astype("<i8").tobytes())
    of_units = [parts.max_score, None if parts.weight is None else parts.attributes[parts.weight]]
    orders = [] if parts.rating_order is None else [parts.rating_order]
    for numbers in [parts.score, *orders, *(values[unit] for values in of_units if values is not None)]:
        digest.update((np.where(np.isnan(numbers), np.inf, numbers)[order] + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()


def _input_files(paths: Mapping[Path, str], parts: Parts, shows_ids: bool) -> Iterator[InputFile]:
    """Record each file without its folder, whose name can tell who or where.

    Several ratings files may be named after patients, so they are numbered, unless named after a rater or criterion.
    """
    ratings = [path for path, kind in paths.items() if kind == "ratings"]
    numbers = {path: number for number, path in enumerate(ratings, 1) if len(ratings) > 1 and not shows_ids}
    known = {*parts.raters, *parts.criteria}
    for path, kind in paths.items():
        digest = ""
        if path.is_file():  # a pipe cannot be read twice
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        name = f"file {numbers[path]}" if path in numbers and path.stem not in known else path.name
        yield InputFile(name=name, kind=kind, sha256=digest)


def software_versions(*, with_model: bool) -> dict[str, str]:
    versions = {"judge-agreement": agreement.__version__, "Python": platform.python_version()}
    for package in _ALWAYS + (_WITH_THE_MODEL if with_model else ()):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def record_provenance(
    parts: Parts, with_jury: Parts, paths: Mapping[Path, str], shows_ids: bool
) -> Provenance:
    """The hash is of the ratings as they were read. The judges include one that the plan adds."""
    return Provenance(
        ratings_sha256=ratings_hash(parts),
        files=tuple(_input_files(paths, parts, shows_ids)),
        format=parts.source.get("format", ""),
        columns=parts.source.get("columns", {}),
        n_skipped=parts.source.get("n_skipped", len(parts.source.get("skipped", ()))),
        judges={
            name: _settings(with_jury.provenance.get(name, {}))
            for name in with_jury.raters[with_jury.roles == "judge"]
        },
        versions=software_versions(with_model=False),
    )


def _settings(recorded: Mapping[str, Any]) -> dict[str, Any]:
    settings = {
        name: _without_folder(value) for name, value in recorded.items() if name in _JUDGE_SETTINGS.split()
    }
    tuned_on = recorded.get("training_cases", ())
    return settings | ({"n_training_cases": len(tuned_on)} if len(tuned_on) else {})


def _without_folder(value: Any) -> Any:
    """Shorten a local model's or adapter's path, of any system, to its last part."""
    if isinstance(value, str) and ((path := PureWindowsPath(value)).root or value.startswith((".", "~"))):
        return f".../{path.name}"
    return value
