"""Adding keywords to those that were given: the answer to a question, or the guesses that stand."""

from collections.abc import Iterable, Mapping
from typing import Any

from agreement.core import Guess
from agreement.matrix import as_list

# Each of these says where the scores are, so a new one replaces the others.
_SCORES = ("score", "raters", "criteria", "items", "columns", "categories", "counts")
_ONE_COLUMN_OR_MANY = {"raters": "rater", "criteria": "criterion", "items": "item"}
_GROWING = ("missing", "totals", "ignore", "judges", "reference")


def merged(keywords: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay `changes` over the keywords. Mappings merge, and None removes a keyword."""
    replaced = set(_SCORES) if any(changes.get(key) for key in _SCORES) else set()
    for many, single in _ONE_COLUMN_OR_MANY.items():
        replaced |= {single} if changes.get(many) else {many} if changes.get(single) else set()
    result = {key: value for key, value in keywords.items() if key not in replaced}
    for key, value in changes.items():
        before = result.get(key)
        result[key] = (
            {**before, **value} if isinstance(before, Mapping) and isinstance(value, Mapping) else value
        )
    return {key: value for key, value in result.items() if value is not None}


def with_answer(keywords: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the reading keywords with an answer's added. Lists of codes, ignored columns and judges grow."""
    changes = dict(changes)
    for key in _GROWING:
        if changes.get(key) and keywords.get(key):
            changes[key] = list(dict.fromkeys([*as_list(keywords[key]), *as_list(changes[key])]))
    if changes.get("tables"):
        entries = {_covered(entry): entry for entry in keywords.get("tables") or ()}
        for entry in changes["tables"]:
            entries[_covered(entry)] = with_answer(entries.get(_covered(entry), {}), entry)
        changes["tables"] = list(entries.values())
    return merged(keywords, changes)


def _covered(entry: Mapping[str, Any]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(map(str, as_list(entry.get(key, ())))) for key in ("files", "sheet"))


def declaring(guesses: Iterable[Guess], given: Mapping[str, Any]) -> dict[str, Any]:
    """Add each guess's keyword to those that were given."""
    keywords = dict(given)
    for guess in guesses:
        before, value = keywords.get(guess.keyword), guess.value
        if isinstance(before, Mapping) and isinstance(value, Mapping):
            value = {**before, **value}
        elif isinstance(before, list) and guess.keyword in ("missing", "totals"):
            value = list(dict.fromkeys([*before, *value]))
        keywords[guess.keyword] = value
    # Columns are renamed before they are looked for.
    renamed = keywords.get("rename", {})
    for key in {"raters", "criteria"} & set(keywords):
        keywords[key] = [renamed.get(name, name) for name in as_list(keywords[key])]
    return keywords
