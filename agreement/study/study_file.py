"""The study file: an analysis plan in TOML."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from agreement import readers
from agreement.core import Fault, RatingsError, Stored, listed, protect_input, suggestion
from agreement.matrix import RaterMatrix, parts_of
from agreement.study.inputs import Inputs, read_inputs
from agreement.study.plan import Plan
from agreement.study.provenance import ratings_hash
from agreement.study.settings import SETTING_TYPES, SETTINGS, Counts, Names

_Names = Annotated[
    tuple[str, ...],
    Field(strict=False),
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]
# What TOML can hold, where Python takes more.
_IN_TOML: dict[Any, Any] = {Names: _Names | None, readers.Names: _Names | None}
_IN_TOML[Counts] = list[int] | None
_IN_TOML[readers.Codes] = str | float | list[str | float] | None


def _table(name: str, **own: Any) -> type[BaseModel]:
    """Make the model of a table from its own entries, and the plan's settings that belong there."""
    settings: dict[str, Any] = {
        key: (_IN_TOML.get(SETTING_TYPES[key], SETTING_TYPES[key]), Field(None, ge=about.least))
        for key, about in SETTINGS.items()
        if about.table == name
    }
    return create_model(name, __config__=ConfigDict(extra="forbid", strict=True), **own, **settings)


_READING = {
    field.name: (_IN_TOML.get(field.type, field.type), None) for field in fields(readers.ReadingOptions)
}
_READING |= {"scale": (str | dict[str, str], None), "judge_scale": (dict[str, str], None)}
_LAYOUT = _table(
    "data.tables",
    files=(_Names, Field(min_length=1)),
    **{name: _READING[name] for name in readers.LAYOUT_KEYWORDS},
)
_TABLES = {
    "data": _table(
        "data",
        files=(_Names, ()),
        judge_runs=(_Names, ()),
        worksheet=(str, None),
        sha256=(str, None),
        **_READING | {"tables": (list[_LAYOUT], None)},  # type: ignore[valid-type]
    ),
    "analysis": _table("analysis", model=(bool, True)),
    "systems": _table("systems"),
}
_TABLES[""] = _table(
    "",
    version=(int, ...),
    **{name: (model, ... if name == "data" else model()) for name, model in _TABLES.items()},
)


@dataclass(frozen=True)
class Study:
    inputs: Inputs
    plan: Plan
    wants_model: bool


def read_study(path: Path) -> Study:
    """Read a study file and its data. The files that it names are found from its own folder."""
    file = _parsed(path)
    data, folder = file.data, path.parent
    given = dict(file) | dict(file.analysis) | dict(file.systems)
    plan = Plan(**{name: given[name] for name in SETTINGS})
    inputs = read_inputs(
        *_reading(data, path),
        [folder / Path(name).expanduser() for name in data.judge_runs],
        None if data.worksheet is None else folder / Path(data.worksheet).expanduser(),
    )
    if data.sha256 is not None and (found := ratings_hash(parts_of(inputs.ratings))) != data.sha256.lower():
        raise RatingsError(
            f"the ratings are not those that {path.name} was written for: their hash is {found}",
            "Restore the data, or if the change is meant, put this hash in data.sha256.",
        )
    return Study(replace(inputs, paths={path: "study file", **inputs.paths}), plan, file.analysis.model)


def reading_of(path: Path) -> tuple[list[Path], dict[str, Any]]:
    """Return a study file's ratings files, and the keywords that read them."""
    return _reading(_parsed(path).data, path)


def _reading(data: Any, path: Path) -> tuple[list[Path], dict[str, Any]]:
    """A file that only [[data.tables]] names is read too."""

    def given(table: Any) -> dict[str, Any]:
        values = {name: value for name, value in table if value is not None and name in (*_READING, "files")}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    keywords = given(data)
    files = [path.parent / Path(name).expanduser() for name in keywords.pop("files")]
    known = readers.paths_of(files) if files and data.tables else []
    for name in (name for table in data.tables or () for name in table.files):
        own = path.parent / Path(name).expanduser()
        if not any(
            file.match(name) or own.resolve() in (file.resolve(), *file.resolve().parents) for file in known
        ):
            found = sorted(own.parent.glob(own.name)) if "*" in own.name else [own]
            files, known = [*files, *found], [*known, *found]
    if not files:
        raise RatingsError(
            "this is missing", 'Add [data] with files = ["grades.csv"].', f"{path.name}, data.files"
        )
    if data.tables:
        keywords["tables"] = [
            given(table) | {"files": [_beside(path, name) for name in table.files]} for table in data.tables
        ]
    return files, keywords


def _beside(study: Path, name: str) -> str:
    """A bare name stands for the file of that name, wherever it is."""
    return name if Path(name).name == name else str(study.parent / Path(name).expanduser())


def study_text(
    files: Sequence[str], keywords: Mapping[str, Any], plan: Plan, ratings: RaterMatrix, wants_model: bool
) -> str:
    """Write the study file that reads these ratings from files beside it, and refuses any others."""
    data = {"files": list(files), **keywords, "sha256": ratings_hash(parts_of(ratings))}
    tables: dict[str, dict[str, Any]] = {"": {}, "data": data, "analysis": {"model": wants_model}}
    for name, about in SETTINGS.items():
        if (value := getattr(plan, name)) is not None:
            tables.setdefault(about.table, {})[name] = value
    how = "# To repeat the report, put this file beside the ratings and run: agreement report study.toml\n"
    return how + tomli_w.dumps({"version": Stored.STUDY.version, **tables.pop(""), **tables})


def refuse_beside_a_study(given: Sequence[str]) -> None:
    if given:
        raise RatingsError(f"{listed(given)} cannot change a study file's plan", "Declare it in the file.")


def _parsed(path: Path) -> Any:
    protect_input(path)
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise RatingsError(f"there is no file {path}", "Check the path.") from None
    except UnicodeDecodeError:
        raise RatingsError(f"{path} is not UTF-8 text", "Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        fix = "Put text in quotes, and write a path with / or in single quotes."
        raise RatingsError(f"{path} is not valid TOML: {error}", fix) from None
    content = Stored.STUDY.up_to_date(content, content.get("version", Stored.STUDY.version), path)
    try:
        return _TABLES[""].model_validate(content)
    except ValidationError as error:
        faults = {fault.place: fault for fault in (_fault(path, found) for found in reversed(error.errors()))}
        raise RatingsError(reversed(faults.values())) from None


def _fault(path: Path, error: Any) -> Fault:
    steps = [str(step) for step in error["loc"]]
    table = steps[0] if len(steps) > 1 and steps[0] in _TABLES else ""
    key = steps[1] if table else steps[0]
    place = f"{path.name}, {table}.{key}" if table else f"{path.name}, {key}"
    if steps[:2] == ["data", "tables"] and len(steps) > 3:
        place, key = f"{path.name}, table {int(steps[2]) + 1} of data.tables, {steps[3]}", steps[3]
        if error["type"] == "missing":
            return Fault("this is missing", 'Add files = "grades.csv".', place)
        if error["type"] == "extra_forbidden" and key not in _READING:
            return Fault("this setting is unknown", suggestion(key, _LAYOUT.model_fields), place)
    if error["type"] == "missing":
        example = {"version": f"version = {Stored.STUDY.version} as the first line"}.get(
            key, '[data] with files = ["grades.csv"]'
        )
        return Fault("this is missing", f"Add {example}.", place)
    if error["type"] != "extra_forbidden":
        fix = error["msg"].replace("Input", "It").replace("tuple", "list").replace("Tuple", "It")
        return Fault(f"{error['input']!r} does not fit", fix, place)
    for home, model in _TABLES.items():
        if key in model.model_fields:
            fix = f"Move it under [{home}]." if home else "Move it above the first table."
            return Fault("this setting is in the wrong place", fix, place)
    return Fault("this setting is unknown", suggestion(key, _TABLES[table].model_fields), place)
