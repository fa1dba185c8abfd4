"""Telling the score columns of a wide table from the columns that describe its rows."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np

from agreement.core import listed
from agreement.readers.column import Column
from agreement.readers.findings import ask
from agreement.readers.headers import (
    all_matching,
    bare,
    describes,
    flag,
    folded,
    is_usual,
    looks_like_machine,
    looks_like_rater,
    name_pattern,
)
from agreement.readers.options import PLURAL, Options
from agreement.readers.scores import NUMERIC, Form, score_texts, without_codes
from agreement.readers.table import UNNAMED, Table

_LONGEST_LABEL = 40
_MOST_LABELS = 30
_ABOUT_A_RATER = re.compile("name|version|model|reason|response|text|prompt|type|group|special|level|role")


def guess_score_columns(table: Table, chosen: Mapping[str, list[str]], options: Options) -> list[str]:
    """Return the columns that hold scores. If they do not look alike, ask."""
    taken = {name for names in chosen.values() for name in names}
    taken |= {name for name in all_matching(options.where, table.columns) if not looks_like_rater(name)}
    has_items = "item" in chosen
    levels = _declared_levels(options)
    criteria = options.scale if isinstance(options.scale, Mapping) else ()
    named = {bare(name) for names in [*options.roles.values(), criteria] for name in names}
    free = {
        name: column
        for name, column in table.columns.items()
        if name not in taken
        and not name.startswith(UNNAMED)
        and (bare(name) in named or not _describes(name))
    }
    first = next(iter(table.columns), "")
    names_rows = first in free and table.columns[first].size == len(table) and not has_items
    if names_rows and not looks_like_rater(first) and bare(first) not in named:
        del free[first]
    shares = {name: _share_of_scores(column, levels) for name, column in free.items()}
    raters = {name for name in free if bare(name) in named or looks_like_rater(name)}
    found = [name for name in free if shares[name] > (0 if name in raters else 0.5) or bare(name) in named]
    if not any(shares[name] > 0.5 for name in found):
        return _sharing_labels(free, raters, options.multi_label)
    if not any(shares[name] > 0.5 for name in raters):  # where judges answer in words, numbers are no scores
        worded = _sharing_labels(
            {name: free[name] for name in free if shares[name] <= 0.5}, raters, options.multi_label
        )
        if (
            len(worded) > 1
            and any(bare(name) in named or looks_like_machine(name) for name in worded)
            and "rater" not in chosen
        ):
            return worded
    # Beside rater1, rater2 is a rater whatever it holds.
    series = {pattern for pattern in map(name_pattern, found) if pattern and "*" not in pattern}
    found = [name for name in free if name in found or (free[name].size and name_pattern(name) in series)]
    # A judge, or the one rater beside another, may answer in words of its own.
    if "rater" not in chosen and (beside := raters.intersection(found)):
        worded = [
            name
            for name in raters
            if (looks_like_machine(name) or len(beside) == 1) and _holds_labels(name, free[name])
        ]
        found = [name for name in free if name in found or name in worded]
    if options.scale is None and not set(found) <= raters:
        _require_alike(table, [name for name in found if bare(name) not in named], "rater" in chosen, options)
    return found


def holds_scores(column: Column, options: Options) -> bool:
    return _share_of_scores(column, _declared_levels(options)) > 0.5


def _declared_levels(options: Options) -> set[str]:
    levels = [str(level) for scale in options.scales for level in scale.levels]
    return set(map(folded, [*levels, *options.recode, *options.recode.values()]))


def _describes(name: str) -> bool:
    return (is_usual(name) and not looks_like_rater(name)) or describes(name)


def _share_of_scores(column: Column, levels: set[str]) -> float:
    texts = score_texts(column)
    is_level = np.array([folded(text) in levels for text in texts.text], dtype=bool)
    is_score = is_level | np.isin(texts.form, [*NUMERIC, Form.YES_NO, Form.DATE, Form.BROKEN, Form.FORMULA])
    is_word = ~is_level & (texts.form == Form.WORD)
    counts = column.counts()
    if column.size and (texts.form == Form.DATE).all():
        return 0.1  # dates, unless the header says that they were a rater's scores
    return float(counts[is_score].sum() / max(1, counts[is_score | is_word].sum()))


def _holds_labels(name: str, column: Column) -> bool:
    """A column headed llm may name the system, and gpt_reasoning holds remarks."""
    if not 1 < column.size <= min(10, len(column) / 2) or _ABOUT_A_RATER.search(folded(name)):
        return False
    return not any(len(text) > _LONGEST_LABEL or looks_like_machine(text) for text in column.texts())


def _sharing_labels(free: dict[str, Column], raters: set[str], separator: str | None) -> list[str]:
    """With words on no declared scale, the score columns are those that share their words."""
    words = {
        name: {folded(word) for text in column.texts()[:1000] for word in text.split(separator or ";")}
        for name, column in free.items()
    }
    words = {
        name: own
        for name, own in words.items()
        if 0 < len(own) <= _MOST_LABELS and max(map(len, own)) <= _LONGEST_LABEL
    }
    columns_with = Counter(word for own in words.values() for word in own)
    used = {word for name in raters & set(words) for word in words[name]}
    used = used or {word for word, count in columns_with.items() if count > 1}
    return [name for name in words if words[name] & used]


def _require_alike(table: Table, names: list[str], has_rater: bool, options: Options) -> None:
    """A column of ages or word counts must not pass for a rater."""
    numbers = {
        name: score_texts(without_codes(table.columns[name], options.missing)).number for name in names
    }
    sizes = {
        name: float(np.nanmedian(np.abs(own))) for name, own in numbers.items() if np.isfinite(own).any()
    }
    if sizes and max(sizes.values()) > 4 * max(min(sizes.values()), 2):
        odd = max(sizes, key=lambda name: sizes[name])
        groups = {f"All but {odd}": [name for name in names if name != odd], "All": names}
        ask(
            "unlike-columns",
            f"which of the columns {listed(names)} hold scores? The numbers in {odd!r} are unlike the others",
            f"Name them with {flag('raters')} or {flag('criteria')}.",
            {
                f"{which}, and each is one {key}": {PLURAL[key]: group}
                for which, group in groups.items()
                for key in (("criterion",) if has_rater else ("rater", "criterion"))
            },
            table.origin,
        )


def holds_lists(column: Column) -> bool:
    return bool(column.size and column.matches(r"^\[[^{]*\]$").all())
