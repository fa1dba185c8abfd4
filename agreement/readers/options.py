"""The reading options, checked and gathered by kind."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from itertools import chain
from typing import Any, get_args

from agreement.core import RatingsError, suggestion
from agreement.matrix import Scale, as_list, judge_scale
from agreement.readers.column import cell_text, trimmed
from agreement.readers.keywords import Duplicates, Higher, Names, ReadingOptions
from agreement.readers.option_names import option_name
from agreement.readers.patterns import field_names

_DECLARED = {setting.name: setting for setting in fields(ReadingOptions)}
# The keywords that name a column of a long table.
FIELDS = tuple(name for name, setting in _DECLARED.items() if setting.metadata["metavar"] == "COLUMN")
# Those that say whose score of what a cell holds.
KEYS = ("item", "rater", "case", "criterion", "run")
# Those that one of several files may lack.
OPTIONAL = ("case", "cluster", "weight", "run", "read_order", "max_score", "role", "reason", "abstained")
# The keywords that list the score columns of a wide table, and what those columns' headers are.
SPREADS = {"raters": "rater", "criteria": "criterion", "items": "item"}
PLURAL = {key: word for word, key in SPREADS.items()}
ROLE_KEYWORDS = {"panel": "panel", "judges": "judge", "reference": "reference"}
# Only one of each group may be given: each says where the scores are, or the raters, criteria or items.
EXCLUSIVE = (("score", *SPREADS, "columns", "categories", "counts"), *SPREADS.items())


@dataclass(frozen=True, kw_only=True)
class Options(ReadingOptions):
    """What the user said. In the mappings a keyword that was left out is absent, and one set to "" has no names."""

    # The headers that each keyword such as `item` names.
    jobs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    spreads: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    roles: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    scale: Scale | Mapping[str, Scale] | None = None
    # By criterion, with "*" for all.
    higher: Mapping[str, Higher] = field(default_factory=dict)
    positive: Mapping[str, str] = field(default_factory=dict)
    judge_scale: Mapping[str, Scale] = field(default_factory=dict)
    sheet: tuple[str, ...] = ()
    header_rows: tuple[str, ...] = ()
    totals: tuple[str, ...] | None = None
    missing: tuple[str, ...] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    split: Mapping[str, list[str]] = field(default_factory=dict)
    where: Mapping[str, list[str]] = field(default_factory=dict)
    recode: Mapping[str, str] = field(default_factory=dict)

    @property
    def names_scores(self) -> bool:
        return bool(self.jobs.get("score") or self.spreads or self.columns or self.categories)

    @property
    def scales(self) -> list[Scale]:
        if isinstance(self.scale, Mapping):
            return list(self.scale.values())
        return [self.scale] if self.scale else []

    @property
    def score_columns(self) -> list[str]:
        return list(chain(*self.spreads.values(), self.categories))

    @property
    def named_columns(self) -> list[str]:
        return list(chain(*self.jobs.values(), self.score_columns))

    @property
    def used_columns(self) -> list[str]:
        """The columns that have a job, or that rows are chosen or split by."""
        return [*self.named_columns, *self.where, *self.split]

    def uses(self, header: str) -> bool:
        """Tell whether a keyword names this column, such as ``file`` or ``sheet``."""
        return header in {name.strip().casefold() for names in self.used_columns for name in names.split(",")}

    @property
    def named_raters(self) -> list[str]:
        return list(chain(self.spreads.get("rater", ()), *self.roles.values(), self.judge_scale))

    def given(self) -> list[str]:
        """Name the keywords that say something."""
        return [
            name for name, option in _DECLARED.items() if getattr(self, name) not in (option.default, (), {})
        ]


def checked_options(keywords: ReadingOptions) -> Options:
    given = {name: _converted(name, value) for name, value in vars(keywords).items() if value is not None}
    jobs = {key: given[key] for key in FIELDS if key in given}
    for key, names in jobs.items():
        if len(names) > 1 and _DECLARED[key].type != Names:
            wide = f" For several score columns, use {option_name('raters')} or {option_name('criteria')}."
            raise RatingsError(
                f"{option_name(key)} names {len(names)} columns", f"Name one.{wide if key == 'score' else ''}"
            )
    for group in EXCLUSIVE:
        if len(both := [option_name(name) for name in group if given.get(name)]) > 1:
            raise RatingsError(
                f"both {' and '.join(both)} are given",
                "Give only one: name either the column that holds the values, or the columns that each stand for one.",
            )
    if keywords.duplicates not in get_args(Duplicates):
        raise RatingsError(
            f"duplicates={keywords.duplicates!r} is unknown",
            suggestion(keywords.duplicates, get_args(Duplicates)),
        )
    if unknown := [word for word in given.get("higher", {}).values() if word not in get_args(Higher)]:
        raise RatingsError(f"higher={unknown[0]!r} is unknown", 'Write "better" or "worse".')
    if not isinstance(given.get("multi_label", ""), str):
        raise RatingsError(f"multi_label={keywords.multi_label!r} is no separator", "Give one such as ';'.")
    if not all(given.get("rename", {}).values()):
        raise RatingsError(
            f"rename={keywords.rename!r} gives no new names", 'Write {"old": "new"}, or --rename old=new.'
        )
    field_names(chain(*given.get("split", {}).values()))  # refuses a pattern that cannot be read
    for pattern in given.get("columns", ()):
        if not (held := field_names([pattern])) or set(held) & set(FIELDS) - {*KEYS, "read_order"}:
            raise RatingsError(
                f"the pattern {pattern!r} of {option_name('columns')} does not say what its columns are",
                "Give it a field: {rater}, {criterion}, {item}, {case}, {run}, or one named after no keyword.",
            )
    return Options(
        **given,
        jobs=jobs,
        spreads={key: given[word] for word, key in SPREADS.items() if given.get(word)},
        roles={role: given[word] for word, role in ROLE_KEYWORDS.items() if given.get(word)},
    )


def _converted(name: str, value: Any) -> Any:
    """Give a keyword's value the type of its field in `Options`."""
    if name == "missing":
        return _names(chain(*map(_codes, _names(value))))
    if name in FIELDS or _DECLARED[name].type == Names:
        return _names(value)
    if name == "scale":
        return (
            {_text(key): Scale.parse(entry) for key, entry in value.items()}
            if isinstance(value, Mapping)
            else Scale.parse(value)
        )
    if not isinstance(getattr(Options(), name), Mapping):
        return value
    if name in ("higher", "positive") and not isinstance(value, Mapping):
        value = {"*": value}
    if not isinstance(value, Mapping) or (name != "recode" and not all(map(_text, value))):
        form = f"--{name.replace('_', '-')} {_DECLARED[name].metadata['metavar']}"
        raise RatingsError(f"{name}={value!r} is no mapping from names", f"Write a dict, or {form}.")
    if name == "judge_scale":
        return {_text(key): judge_scale(_text(key), entry) for key, entry in value.items()}
    are_lists = name in ("split", "where")
    return {
        _text(key): list(map(_text, as_list(entry))) if are_lists else _text(entry)
        for key, entry in value.items()
    }


def _codes(text: str) -> list[str]:
    """Split "-1,99", but not a phrase."""
    return [text] if any(map(str.isalpha, text)) and ", " in text else text.split(",")


def _text(value: object) -> str:
    return trimmed(cell_text(value))


def _names(given: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (_text(name) for name in as_list(given)))))
