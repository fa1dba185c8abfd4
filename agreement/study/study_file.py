"""The study file: an analysis plan in TOML."""

import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from agreement.core import Fault, RatingsError, suggestion
from agreement.matrix import parts_of
from agreement.study.inputs import Inputs, read_inputs
from agreement.study.plan import Plan
from agreement.study.provenance import ratings_hash

VERSION = 1

Names = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Data(_Table):
    """Past the first four, these are the keywords of `read_ratings`."""

    files: Annotated[Names, Field(min_length=1)]
    judge_runs: Names = []
    worksheet: str | None = None
    sha256: str | None = None

    item: Names | None = None
    rater: Names | None = None
    score: str | None = None
    raters: Names | None = None
    criteria: Names | None = None
    items: Names | None = None
    counts: bool | None = None
    case: Names | None = None
    criterion: Names | None = None
    run: Names | None = None
    scale: str | dict[str, str] | None = None
    max_score: str | None = None
    reason: str | None = None
    judges: Names | None = None
    reference: Names | None = None
    panel: Names | None = None
    role: str | None = None
    duplicates: Literal["error", "first", "last", "runs"] | None = None
    skip_bad_rows: bool | None = None
    sheet: Names | None = None
    encoding: str | None = None


class _Analysis(_Table):
    primary: str | None = None
    metric: str | None = None
    weights: Literal["linear", "quadratic"] | None = None
    tolerance: float | str | None = None
    margin: float | None = None
    cutoff: float | str | None = None
    by: str | None = None
    tasks: Annotated[Names, Field(min_length=1)] | None = None
    pool: bool | None = None
    confidence_level: float | None = None
    seed: Annotated[int, Field(ge=0)] | None = None
    model: bool = True


class _Systems(_Table):
    threshold: float | None = None
    control: str | None = None
    own: dict[str, str] | None = None
    order: Names | None = None


class _File(_Table):
    version: int
    title: str | None = None
    description: str | None = None
    data: _Data
    analysis: _Analysis = _Analysis()
    systems: _Systems = _Systems()


_TABLES: dict[str, type[_Table]] = {"": _File, "data": _Data, "analysis": _Analysis, "systems": _Systems}


@dataclass(frozen=True)
class Study:
    inputs: Inputs
    plan: Plan
    wants_model: bool


def read_study(path: Path) -> Study:
    """Read a study file and its data. The files that it names are found from its own folder."""
    file = _parsed(path)
    data, folder = file.data, path.parent
    choices = file.analysis.model_dump(exclude={"model"}) | file.systems.model_dump()
    choices |= {name: tuple(value) for name, value in choices.items() if isinstance(value, list)}
    plan = Plan(title=file.title, description=file.description, **choices)
    inputs = read_inputs(
        [folder / Path(name).expanduser() for name in data.files],
        data.model_dump(exclude={"files", "judge_runs", "worksheet", "sha256"}, exclude_none=True),
        [folder / Path(name).expanduser() for name in data.judge_runs],
        None if data.worksheet is None else folder / Path(data.worksheet).expanduser(),
    )
    if data.sha256 is not None and (found := ratings_hash(parts_of(inputs.ratings))) != data.sha256.lower():
        raise RatingsError(
            f"the ratings are not those that {path.name} was written for: their hash is {found}",
            "Restore the data, or if the change is meant, put this hash in data.sha256.",
        )
    return Study(replace(inputs, paths={path: "study file", **inputs.paths}), plan, file.analysis.model)


def _parsed(path: Path) -> _File:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise RatingsError(f"there is no file {path}", "Check the path.") from None
    except UnicodeDecodeError:
        raise RatingsError(f"{path} is not UTF-8 text", "Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        fix = "Put text in quotes, and write a path with / or in single quotes."
        raise RatingsError(f"{path} is not valid TOML: {error}", fix) from None
    if content.get("version", VERSION) != VERSION:
        raise RatingsError(
            f"{path} has version = {content['version']!r}, and this release reads version {VERSION}",
            "Upgrade judge-agreement, or correct the version.",
        )
    try:
        return _File.model_validate(content)
    except ValidationError as error:
        faults = {fault.place: fault for fault in (_fault(path, one) for one in reversed(error.errors()))}
        raise RatingsError(reversed(faults.values())) from None


def _fault(path: Path, error: Any) -> Fault:
    steps = [str(step) for step in error["loc"]]
    table = steps[0] if len(steps) > 1 and steps[0] in _TABLES else ""
    key = steps[1] if table else steps[0]
    place = f"{path.name}, {table}.{key}" if table else f"{path.name}, {key}"
    if error["type"] == "missing":
        example = {"version": f"version = {VERSION} as the first line"}.get(
            key, '[data] with files = ["grades.csv"]'
        )
        return Fault("this is missing", f"Add {example}.", place)
    if error["type"] != "extra_forbidden":
        return Fault(f"{error['input']!r} does not fit", error["msg"].replace("Input", "It"), place)
    if home := next((name for name, model in _TABLES.items() if key in model.model_fields), None):
        return Fault("this setting is in the wrong place", f"Move it under [{home}].", place)
    if key in _File.model_fields:
        return Fault("this setting is in the wrong place", "Move it above the first table.", place)
    return Fault("this setting is unknown", suggestion(key, _TABLES[table].model_fields), place)
