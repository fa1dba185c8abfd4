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
    given = {name: value for name, value in vars(keywords).items() if value is not None}
    lists = {name: _names(given[name]) for name in given if name in FIELDS or _DECLARED[name].type == Names}
    columns = {key: lists[key] for key in FIELDS if key in lists}
    spreads = {key: lists[word] for word, key in SPREADS.items() if lists.get(word)}
    roles = {role: lists[word] for word, role in ROLE_KEYWORDS.items() if lists.get(word)}
    for key, names in columns.items():
        if len(names) > 1 and _DECLARED[key].type != Names:
            several = f" For several score columns, use {option_name('raters')} or {option_name('criteria')}."
            wide = several if key == "score" else ""
            raise RatingsError(f"{option_name(key)} names {len(names)} columns", f"Name one.{wide}")
    if (
        sum(bool(lists.get(key)) for key in ("score", *SPREADS, "columns", "categories")) + keywords.counts
        > 1
    ):
        ways = ", ".join(map(option_name, ["score", *SPREADS, "columns", "categories"]))
        raise RatingsError(
            "the scores are named in more than one way",
            f"Give only one of {ways} and {option_name('counts')}.",
        )
    for word, key in SPREADS.items():
        if key in spreads and columns.get(key):
            long, wide = option_name(key), option_name(word)
            raise RatingsError(
                f"both {long} and {wide} are given",
                f"Use {long} where one column holds the {word}, and {wide} where each has its own column.",
            )
    if keywords.duplicates not in get_args(Duplicates):
        raise RatingsError(
            f"duplicates={keywords.duplicates!r} is unknown",
            suggestion(keywords.duplicates, get_args(Duplicates)),
        )
    if not isinstance(given.get("multi_label", ""), str):
        raise RatingsError(f"multi_label={keywords.multi_label!r} is no separator", "Give one such as ';'.")
    given |= lists | _mappings(given)
    given["missing"] = _names([code for text in _names(given.get("missing", ())) for code in _codes(text)])
    field_names(chain(*given["split"].values()))  # refuses a pattern that cannot be read
    for pattern in lists.get("columns", ()):
        if not (held := field_names([pattern])) or set(held) & set(FIELDS) - {*KEYS, "read_order"}:
            raise RatingsError(
                f"the pattern {pattern!r} of {option_name('columns')} does not say what its columns are",
                "Give it a field: {rater}, {criterion}, {item}, {case}, {run}, or one named after no keyword.",
            )
    return Options(**given, jobs=columns, spreads=spreads, roles=roles)


def _text(value: object) -> str:
    return trimmed(cell_text(value))


def _mappings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Check the keywords that go by name. A lone ``higher`` or ``positive`` is for every criterion."""

    def entries(keyword: str) -> list[tuple[str, Any]]:
        value = given.get(keyword, {})
        if isinstance(value, Mapping) and (keyword == "recode" or all(map(_text, value))):
            return [(_text(name), entry) for name, entry in value.items()]
        if keyword in ("higher", "positive"):
            return [("*", value)]
        form = f"--{keyword.replace('_', '-')} {_DECLARED[keyword].metadata['metavar']}"
        raise RatingsError(f"{keyword}={value!r} is no mapping from names", f"Write a dict, or {form}.")

    if unknown := [word for _, word in entries("higher") if word not in get_args(Higher)]:
        raise RatingsError(f"higher={unknown[0]!r} is unknown", 'Write "better" or "worse".')
    if not all(_text(new) for _, new in entries("rename")):
        raise RatingsError(
            f"rename={given['rename']!r} gives no new names", 'Write {"old": "new"}, or --rename old=new.'
        )
    scale = given.get("scale")
    return {
        **{
            key: {name: _text(value) for name, value in entries(key)}
            for key in ("rename", "recode", "higher", "positive")
        },
        **{
            key: {name: list(map(_text, as_list(value))) for name, value in entries(key)}
            for key in ("split", "where")
        },
        "judge_scale": {name: judge_scale(name, value) for name, value in entries("judge_scale")},
        "scale": {_text(name): Scale.parse(value) for name, value in scale.items()}
        if isinstance(scale, Mapping)
        else None
        if scale is None
        else Scale.parse(scale),
    }


def _codes(text: str) -> list[str]:
    """Split "-1,99", but not a phrase."""
    return [text] if any(map(str.isalpha, text)) and ", " in text else text.split(",")


def _names(given: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (_text(name) for name in as_list(given)))))
