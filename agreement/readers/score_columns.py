"""Telling the score columns of a wide table from the columns that describe its rows."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import chain

import numpy as np
import pandas as pd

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
from agreement.readers.scores import NO_SCORE, Form, score_texts, without_codes
from agreement.readers.table import UNNAMED, Table

_LONGEST_LABEL = 40
_MOST_LABELS = 30


def guess_score_columns(table: Table, chosen: Mapping[str, list[str]], options: Options) -> list[str]:
    """Return the columns that hold scores. If they do not look alike, ask."""
    taken = {
        *chain(*chosen.values()),
        *(name for name in all_matching(options.where, table.columns) if not looks_like_rater(name)),
    }
    wanted = set(
        map(bare, chain(*options.roles.values(), options.scale if isinstance(options.scale, Mapping) else ()))
    )
    named = {name for name in table.columns if bare(name) in wanted}
    raters = named | set(filter(looks_like_rater, table.columns))
    first = next(iter(table.columns), "")
    if first and first not in raters and table.columns[first].size == len(table) and "item" not in chosen:
        taken.add(first)  # it names the rows
    free = {
        name: column
        for name, column in table.columns.items()
        if name not in taken
        and not name.startswith(UNNAMED)
        and (name in named or not (describes(name) or (is_usual(name) and name not in raters)))
    }
    raters &= free.keys()
    shares = {name: _share_of_scores(column, options) for name, column in free.items()}
    numeric = {name for name in free if shares[name] > 0.5}
    if not numeric & raters:  # where judges answer in words, numbers are no scores
        worded = _sharing_labels(
            {name: free[name] for name in free if name not in numeric}, raters, options.multi_label
        )
        has_judge = any(name in named or looks_like_machine(name) for name in worded)
        if not numeric or (len(worded) > 1 and has_judge and "rater" not in chosen):
            return worded
    found = {name for name in free if name in numeric or name in named or (name in raters and shares[name])}
    # Beside rater1, rater2 is a rater whatever it holds.
    series = {pattern for pattern in map(name_pattern, found) if pattern and "*" not in pattern}
    found |= {name for name in free if free[name].size and name_pattern(name) in series}
    # A judge, or the one rater beside another, may answer in words of its own.
    if "rater" not in chosen and (beside := raters & found):
        found |= {
            name
            for name in raters
            if (looks_like_machine(name) or len(beside) == 1) and _holds_labels(name, free[name])
        }
    if options.scale is None and not found <= raters:
        _require_alike(
            table, [name for name in free if name in found and name not in named], "rater" in chosen, options
        )
    return [name for name in free if name in found]


def holds_scores(column: Column, options: Options) -> bool:
    return _share_of_scores(column, options) > 0.5


def _share_of_scores(column: Column, options: Options) -> float:
    """Return the share of numbers and declared levels among the cells that say anything."""
    texts, counts = score_texts(column), column.counts()
    if column.size and (texts.form == Form.DATE).all():
        return 0.1  # dates, unless the header says that they were a rater's scores
    declared = [
        *(str(level) for scale in options.scales for level in scale.levels),
        *chain(*options.recode.items()),
    ]
    is_level = pd.Index(map(folded, texts.text)).isin(map(folded, declared))
    is_score = is_level | ~np.isin(texts.form, [Form.WORD, *NO_SCORE])
    return float(counts[is_score].sum() / max(1, counts[is_score | (texts.form == Form.WORD)].sum()))


def _holds_labels(name: str, column: Column) -> bool:
    """A column headed llm may name the system, and gpt_reasoning holds remarks."""
    return (
        1 < column.size <= min(10, len(column) / 2)
        and not re.search(
            "name|version|model|reason|response|text|prompt|type|group|special|level|role", folded(name)
        )
        and not any(len(text) > _LONGEST_LABEL or looks_like_machine(text) for text in column.texts())
    )


def _sharing_labels(free: dict[str, Column], raters: set[str], separator: str | None) -> list[str]:
    """With words on no declared scale, the score columns are those that share their words."""
    words = {
        name: own
        for name, column in free.items()
        if (own := {folded(word) for text in column.texts()[:1000] for word in text.split(separator or ";")})
        and len(own) <= _MOST_LABELS
        and max(map(len, own)) <= _LONGEST_LABEL
    }
    used = {word for name in raters & set(words) for word in words[name]}
    used = used or {word for word, count in Counter(chain(*words.values())).items() if count > 1}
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
