"""Everything that decides a judge's scores: model, prompt, scale and sampling."""

import hashlib
import json
import math
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import tomli_w
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from agreement.core import Fault, RatingsError, Stored, listed, suggestion, write_file
from agreement.judges.checks import read_toml
from agreement.judges.rubric_files import read_text
from agreement.matrix import Scale, lists_votes
from agreement.readers import read_criteria

# Kept inside a tuned adapter, so that its training cases follow it into any definition.
ADAPTER_ORIGIN = "trained-on.toml"

_FORMAT = Stored.JUDGE_DEFINITION
_SAMPLED_BYTES = 2**20
# What a setting that is given as a path becomes.
_FROM_PATH: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(["model", "adapter"], os.fspath),
    **dict.fromkeys(["rubric", "system", "user"], lambda path: read_text(Path(path))),
    "criteria": read_criteria,
}


class JudgeDefinition(BaseModel):
    """A judge: its model, prompt, scale and sampling settings. Immutable.

    Parameters
    ----------
    model : str
        A Hugging Face name, a folder, or the name that a server knows.
    name : str, optional
        The judge's name as a rater. By default the last part of `adapter` or `model`.
    revision : str, optional
        The model's branch, tag or commit. A server decides this for itself.
    adapter : str, optional
        A LoRA adapter's Hugging Face name or folder.
    served_model : str, optional
        The name in a server's replies, where that is not the name asked for. With an adapter, the name of a
        copy of it on the server.
    rubric : str or Path, optional
        One rubric for all: its text, or the `Path` of a text or Word file.
        By default each response's ``rubric`` field.
    scale : Scale or str, optional
        By default each response's ``scale`` field; for criteria, 0..1; for pairs, ``a,b,tie``.
        A ``max_score`` field caps it.
    per : {"response", "criterion", "pair"}
        One score per response, one verdict per rubric criterion, or a vote between two responses in each order.
    criteria : dict or Path, optional
        Criterion id to text, or a spreadsheet with the columns ``criterion`` and ``text``, for all responses.
        By default each response's ``criteria`` field.
        A pair is compared on each of these, and with none as a whole.
    system, user : str, optional
        Jinja templates. They may name any field of a response, ``rubric``, ``scale`` and ``criterion``.
    scoring : {"generate", "likelihood", "expected"}
        Parse a generated reply, take the likeliest level, or take the mean level under the likelihood.
    temperature, top_p, max_tokens, seed, thinking
        Sampling settings. Repeat number n uses ``seed + n - 1``.
    request : dict, optional
        More fields for each request to a server, such as ``reasoning_effort``.
    examples : list of dict, optional
        Few-shot examples: each a response's fields and its ``score``.
    training_cases, tuning_seed : optional
        The cases that the judge learnt from, and the seed. `tune_judge` sets them.

    Examples
    --------
    >>> JudgeDefinition(model="Qwen/Qwen3-8B", rubric="5 is flawless, 0 is harmful.", scale="0..5").rater
    'Qwen3-8B'
    >>> JudgeDefinition.load("bond", model="gpt-5").scale
    '0..5'
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    version: int = Field(_FORMAT.version, ge=1, le=_FORMAT.version)
    name: str | None = None
    model: str = Field(min_length=1)
    revision: str | None = None
    adapter: str | None = None
    served_model: str | None = None
    scale: str | None = None
    per: Literal["response", "criterion", "pair"] = "response"
    scoring: Literal["generate", "likelihood", "expected"] = "generate"
    temperature: float = Field(0.0, ge=0)
    top_p: float = Field(1.0, gt=0, le=1)
    max_tokens: int = Field(512, ge=1)
    seed: int = Field(0, ge=0)
    thinking: bool = False
    training_cases: tuple[str, ...] = ()
    tuning_seed: int | None = None
    rubric: str | None = None
    system: str | None = None
    user: str | None = None
    criteria: dict[str, str] = {}
    request: dict[str, JsonValue] = {}
    examples: tuple[dict[str, JsonValue], ...] = ()

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise RatingsError(_fault(detail) for detail in error.errors()) from None

    @field_validator(*_FROM_PATH, mode="before")
    @classmethod
    def _from_path(cls, value: object, info: ValidationInfo) -> object:
        return _FROM_PATH[str(info.field_name)](value) if isinstance(value, os.PathLike) else value

    @field_validator("scale", mode="before")
    @classmethod
    def _scale_as_text(cls, value: Any) -> str | None:
        if value is None:
            return None
        scale = Scale.parse(value)
        if not math.isfinite(scale.high - scale.low):
            raise RatingsError(f"the scale {scale} has an open end", "Give the judge a scale with both ends.")
        if Scale.parse(str(scale)).levels != scale.levels:
            raise RatingsError(
                f"the levels of {scale!r} cannot be written as text", "Take , and < out of them."
            )
        return str(scale)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.criteria and self.per == "response":
            raise RatingsError("criteria are given, but would not be used", 'Set per = "criterion".')
        if self.per == "pair" and self.scale and not lists_votes(Scale.parse(self.scale)):
            raise RatingsError(
                f"the scale {self.scale} is no list of votes",
                'Write "a,b,tie", or add levels such as "strongly a".',
            )
        if self.scoring != "generate" and self.thinking:
            raise RatingsError("a likelihood leaves no room for thinking", 'Set scoring = "generate".')
        if reserved := self.request.keys() & {"model", "messages", "stream", "n"}:
            raise RatingsError(f"request cannot set {listed(sorted(reserved))}", "Remove it.")
        if any("score" not in example for example in self.examples):
            raise RatingsError("an example has no score", "Give each example a response and a score.")
        return self

    @property
    def rater(self) -> str:
        """The name of the judge's column."""
        return self.name or Path(self.adapter or self.model).name

    @classmethod
    def load(cls, path: str | os.PathLike[str], **changes: Any) -> "JudgeDefinition":
        """Read a TOML file, or an included definition by its name. Keywords replace its settings."""
        file = Path(path) if Path(path).is_file() else _included(os.fspath(path))
        settings = read_toml(file, _FORMAT)
        for key in ("model", "adapter"):
            given = settings.get(key)
            if isinstance(given, str) and given.startswith(("./", "../")):
                settings[key] = str((file.parent / given).resolve())
        return cls(**settings | changes)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a TOML file. A model or adapter folder beside it gets a relative path, to move with it.

        A file that was edited, or that another program wrote, is replaced only with `overwrite`.
        """
        settings = {"version": self.version, **self.model_dump(mode="json", exclude_defaults=True)}
        home = Path(path).resolve().parent
        for key, folder in _folders(self).items():
            inside = folder.is_relative_to(home)
            settings[key] = f"./{folder.relative_to(home).as_posix()}" if inside else str(folder)
        try:
            text = tomli_w.dumps(settings, multiline_strings=True)
        except TypeError as error:
            raise RatingsError("TOML cannot hold the None in an example or request", "Remove it.") from error
        if tomllib.loads(text) != settings:  # multi-line strings lose their carriage returns
            text = tomli_w.dumps(settings)
        write_file(path, text.encode(), overwrite=overwrite)


DefinitionLike: TypeAlias = JudgeDefinition | str | os.PathLike[str]


def as_definition(definition: DefinitionLike) -> JudgeDefinition:
    """Take a definition, its file or its name, and add the cases that its adapter and examples came from."""
    given = definition if isinstance(definition, JudgeDefinition) else JudgeDefinition.load(definition)
    shown = {str(example["case"]) for example in given.examples if "case" in example}
    cases, seed = shown | set(given.training_cases), given.tuning_seed
    if given.adapter and (origin := Path(given.adapter, ADAPTER_ORIGIN)).is_file():
        tuned = JudgeDefinition.load(origin)
        cases, seed = cases | set(tuned.training_cases), tuned.tuning_seed
    return changed(given, training_cases=sorted(cases), tuning_seed=seed)


def changed(definition: JudgeDefinition, **changes: Any) -> JudgeDefinition:
    """Return a checked copy with other settings."""
    return JudgeDefinition(**definition.model_dump() | changes)


def digest(value: object) -> str:
    """Hash JSON values."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def definition_hash(definition: JudgeDefinition) -> str:
    """Hash what decides the scores. A folder counts by its contents, so it may move but not change."""
    settings = definition.model_dump(mode="json", exclude={"name", "served_model"}, exclude_defaults=True)
    return digest(settings | {key: folder_digest(folder) for key, folder in _folders(definition).items()})


def _folders(definition: JudgeDefinition) -> dict[str, Path]:
    given = {"model": definition.model, "adapter": definition.adapter}
    return {key: Path(name).resolve() for key, name in given.items() if name and Path(name).is_dir()}


def judge_hash(definition: JudgeDefinition) -> str:
    """Hash all but ``max_tokens``, which changes no reply that finishes."""
    return definition_hash(JudgeDefinition(**definition.model_dump(exclude={"max_tokens"})))


def folder_digest(folder: Path) -> str:
    """Hash a folder's settings and weights. Weights can be 64 GB, so only the ends of each file are read."""
    hashed = hashlib.sha256()
    for file in sorted(folder.iterdir()):
        if file.is_file() and file.suffix in (".json", ".jinja", ".safetensors", ".bin"):
            size = file.stat().st_size
            with file.open("rb") as stream:
                hashed.update(f"{file.name} {size}".encode() + stream.read(_SAMPLED_BYTES))
                stream.seek(max(0, size - _SAMPLED_BYTES))
                hashed.update(stream.read())
    return hashed.hexdigest()[:16]


def _included(name: str) -> Path:
    here = Path(__file__).parent
    in_wheel, in_checkout = here / "models", here.parents[1] / "models"
    folder = in_wheel if in_wheel.is_dir() else in_checkout
    files = {file.stem: file for file in sorted(folder.glob("*.toml"))}
    if name not in files:
        raise RatingsError(
            f"there is no judge definition {name!r}",
            f"Give a TOML file, or an included definition. {suggestion(name, files)}",
        )
    return files[name]


def _fault(detail: Any) -> Fault:
    key = ".".join(map(str, detail["loc"]))
    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, RatingsError):
        return cause.faults[0]
    if detail["type"] == "extra_forbidden":
        return Fault(
            f"a judge definition has no setting {key!r}", suggestion(key, JudgeDefinition.model_fields)
        )
    if detail["type"] == "missing":
        return Fault(f"the judge has no {key}", f"Give --{key}, or set it in the definition.")
    return Fault(f"the judge's {key} cannot be {detail['input']!r}", detail["msg"])
