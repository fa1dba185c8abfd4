"""The reading keywords, checked once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from agreement.core import RatingsError, suggestion
from agreement.matrix import Scale, as_list
from agreement.readers.column import cell_text, trimmed

# The keywords that name a column of a long table.
FIELDS = ("item", "rater", "score", "case", "criterion", "run", "max_score", "role", "reason")
# The keywords that list the score columns of a wide table, and what those columns' headers are.
SPREADS = {"raters": "rater", "criteria": "criterion", "items": "item"}
ROLE_KEYWORDS = {"panel": "panel", "judges": "judge", "reference": "reference"}
DUPLICATE_POLICIES = ("error", "first", "last", "runs")
_JOINABLE = ("item", "rater", "case", "criterion", "run")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user said. A keyword that was left out is absent, and one set to "" has no names."""

    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    spreads: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    roles: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    scale: Scale | Mapping[str, Scale] | None = None
    counts: bool = False
    duplicates: str = "error"
    skip_bad_rows: bool = False
    sheet: tuple[str, ...] = ()
    encoding: str | None = None

    def given(self) -> list[str]:
        """Name the keywords that differ from their defaults."""
        default = Options()
        grouped = ("columns", "spreads", "roles")
        plain = [one.name for one in fields(self) if one.name not in grouped]
        return [
            *self.columns,
            *(keyword for keyword, key in SPREADS.items() if key in self.spreads),
            *(keyword for keyword, role in ROLE_KEYWORDS.items() if role in self.roles),
            *(name for name in plain if getattr(self, name) != getattr(default, name)),
        ]


def checked_options(keywords: Mapping[str, Any]) -> Options:
    """Turn the public keywords into options."""
    given = {name: value for name, value in keywords.items() if value is not None}
    columns = {key: _names(given[key]) for key in FIELDS if key in given}
    spreads = {key: names for word, key in SPREADS.items() if (names := _names(given.get(word, ())))}
    for key, names in columns.items():
        if len(names) > 1 and key not in _JOINABLE:
            wide = " For several score columns, use raters= or criteria=." if key == "score" else ""
            raise RatingsError(f"{key}= names {len(names)} columns", f"Name one.{wide}")
    if len(spreads) + bool(columns.get("score")) + bool(given.get("counts")) > 1:
        raise RatingsError(
            "the scores are named in more than one way",
            "Give only one of score=, raters=, criteria=, items= and counts=.",
        )
    for word, key in SPREADS.items():
        if key in spreads and columns.get(key):
            raise RatingsError(
                f"both {key}= and {word}= are given",
                f"Use {key}= where one column holds the {word}, and {word}= where each has its own column.",
            )
    if (duplicates := given.get("duplicates", "error")) not in DUPLICATE_POLICIES:
        raise RatingsError(
            f"duplicates={duplicates!r} is unknown", suggestion(duplicates, DUPLICATE_POLICIES)
        )
    return Options(
        columns=columns,
        spreads=spreads,
        roles={role: names for word, role in ROLE_KEYWORDS.items() if (names := _names(given.get(word, ())))},
        scale=_scales(given.get("scale")),
        counts=bool(given.get("counts")),
        duplicates=duplicates,
        skip_bad_rows=bool(given.get("skip_bad_rows")),
        sheet=_names(given.get("sheet", ())),
        encoding=given.get("encoding"),
    )


def _names(given: object | Iterable[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (trimmed(cell_text(name)) for name in as_list(given)))))


def _scales(scale: Any) -> Scale | dict[str, Scale] | None:
    if isinstance(scale, Mapping):
        return {trimmed(cell_text(criterion)): Scale.parse(one) for criterion, one in scale.items()}
    return None if scale is None else Scale.parse(scale)
