"""Columns that were taken for scores, and that are named or vary unlike the others."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from agreement.core import Floats, listed
from agreement.readers.column import Column, varies
from agreement.readers.findings import YES, Findings, ask
from agreement.readers.headers import (
    all_matching,
    bare,
    describes,
    flag,
    folded,
    has_word,
    looks_adjudicated,
    looks_like_machine,
    name_pattern,
    usual_keyword,
)
from agreement.readers.long_rows import LongRows
from agreement.readers.options import PLURAL, Options
from agreement.readers.questions.grids import ask_about_grid
from agreement.readers.questions.items import ask_about_rows
from agreement.readers.scores import NO_SCORE, Form, score_texts

_MOST_LABELS = 30
# Raters who never differ, where chance alone would have them differ this often, did not rate.
_CHANCE_DIFFERENCES = 15
_MOST_ITEMS = 2000
_MOST_RATERS = 12
_MOST_COLUMNS = 100
_FEWEST_PAIRS = 20
# A column that stays within the others' range shows nothing until they differ on this many items for each of them.
_SPLITS_A_RATER = 6
_SUMMARY = "overall|combined|joint|both|settled|agreed|resolved|worst|best|max|min"
_TRAIT = (
    "quality|intended|target|level|seniority|severity|sure|votes|passes|checked|opened|second|again|repeat|retest"
    "|label|baseline"
)


def _styles(names: Sequence[str]) -> dict[str, str]:
    """Give rater1 and rater2 one style, and dr_ida and dr_omar another. Any other name is "Plain" or "plain"."""
    patterns = {name: name_pattern(name) for name in names}
    uses, whole = Counter(patterns.values()), set(map(folded, names))

    styles = {}
    for name, pattern in patterns.items():
        text = folded(name)
        extends_another = any(text[: cut.start()] in whole for cut in re.finditer(r"[\W_](?=[^\W\d])", text))
        is_evident = pattern and ("*" not in pattern or uses[pattern] > 1) and not extends_another
        styles[name] = pattern if is_evident else "Plain" if name[0].isupper() or "@" in name else "plain"
    return styles


def _odd_names(plain: list[str], styles: Mapping[str, str]) -> dict[str, str]:
    doubts = {name: "It is named like an adjudicated score" for name in plain if looks_adjudicated(name)}
    doubts |= {name: "It is named like no person" for name in plain if has_word(name, f"{_SUMMARY}|{_TRAIT}")}
    doubts |= {
        name: f"It is named after {other}"
        for name in plain[:_MOST_RATERS]
        for other in styles
        if re.fullmatch(re.escape(other) + r"[\W_]*\d+\)?", name)
    }
    uses = Counter(style for name, style in styles.items() if name not in doubts)
    usual = max(uses, key=lambda style: (uses[style], style.lower() != "plain", style == "Plain"), default="")
    alike = listed((name for name, style in styles.items() if style == usual and name not in doubts), 3)
    return {name: f"It is not named as {alike} are" for name in plain if styles[name] != usual} | doubts


def _lacks(column: Column, rows: LongRows) -> str:
    """Say in which way a column does not vary, if any."""
    if not varies(column, rows.units[0]):
        return "never varies within an item"
    return "" if varies(column, rows.fields["rater"].codes) else "never varies within a rater"


def ask_about_table(rows: LongRows, options: Options, findings: Findings) -> None:
    """Ask what one table's own layout leaves open."""
    ask_about_rows(rows, options)
    table, layout = rows.tables[0], rows.layouts[0]
    if "raters" in layout.guessed:
        _ask_about_rater_columns(rows, options, findings)
    elif "criteria" in layout.guessed and not table.paths:
        ask_about_grid(layout.wide, "criterion", {"criteria": layout.wide}, place=table.origin)
    elif "items" in layout.guessed:
        # Among numbered items such as q1 and q2, a column of another name may be about the rater.
        stems = {name: re.split(r"\d", bare(name))[0] for name in layout.wide}
        uses = Counter(stems.values())
        odd = {name: "It belongs to no numbered series" for name in stems if uses[stems[name]] == 1}
        _ask_about_doubts("item", layout.wide, odd if len(odd) < len(stems) / 2 else {}, table.origin)


def _ask_about_doubts(key: str, names: list[str], doubts: Mapping[str, str], place: str = "") -> None:
    """Ask whether all these columns are raters, criteria or items. `doubts` says what speaks against some."""
    if not doubts:
        return
    name, *others = (name for name in names if name in doubts)
    word, rest = PLURAL[key], [name for name in names if name not in doubts]
    answers: dict[str, Mapping[str, Any]] = {
        # The entries of a JSON list are numbered.
        **{
            f"Only {name[:-2]} holds scores, by unidentified raters": {"score": name[:-2], "anonymous": True}
            for name in names
            if key == "rater" and name.endswith(".2") and f"{name[:-1]}1" in names
        },
        **({f"No, the {word} are {listed(rest, 6)}": {word: rest}} if rest else {}),
        f"Yes, all are {word}": {word: names},
    }
    fix = f"Name the {word} with {flag(word)}: {listed(rest) or 'their columns'}, and this one only if it is one."
    if key == "rater":
        answers[f"{name} holds adjudicated scores"] = {word: [*rest, name], "reference": [name]}
        answers[f"{name} holds sampling weights"] = {word: rest, "weight": name}
        fix += f" Name an adjudicated score with {flag('reference')}."
    ask(
        f"doubtful-{key}",
        f"is it right that the column {name!r} is {'an' if key == 'item' else 'a'} {key}? {doubts[name]}."
        + (f" Also in doubt: {listed(others)}." if others else ""),
        fix,
        answers,
        place,
    )


def _ask_about_rater_columns(rows: LongRows, options: Options, findings: Findings) -> None:
    layout, origin = rows.layouts[0], rows.tables[0].origin
    raters = layout.labels("rater")
    with_role = all_matching(options.named_raters, raters)
    if raters == layout.wide:
        ask_about_grid(
            [name for name in raters if name not in with_role], "rater", {"raters": raters}, place=origin
        )
    off_panel = [*options.roles.get("judge", ()), *options.roles.get("reference", ()), *options.judge_scale]
    judges = all_matching(off_panel, raters) | set(filter(looks_like_machine, raters))
    panel = [name for name in raters if name not in judges]
    styles = _styles(panel)
    plain = [name for name in panel if styles[name] in ("Plain", "plain") and name not in with_role]
    doubts = _odd_names(plain, styles) if panel[1:] else {}
    if 1 < len(panel) <= _MOST_RATERS and len(raters) <= _MOST_COLUMNS and not layout.anonymous:
        doubts |= _odd_scores(rows, panel, [name for name in panel if name not in with_role], plain, doubts)
    _ask_about_doubts("rater", raters, doubts, origin)
    if plain:
        findings.warn(
            "guessed-raters",
            f"Read as raters, since they hold scores too: {listed(plain)}.",
            f"If one is no rater, name the raters with {flag('raters')}.",
        )


def _values(rows: LongRows) -> tuple[Floats, bool]:
    """Return each row's score as a number, and whether those only number the labels."""
    cells = rows.fields["score"]
    texts = score_texts(cells)
    are_labels = bool((texts.form == Form.WORD).sum() > np.isfinite(texts.number).sum())
    values = pd.factorize(pd.Series(texts.text).map(folded))[0] if are_labels else texts.number
    return cells.per_row(np.where(np.isin(texts.form, NO_SCORE), np.nan, values)), are_labels


def _at_chance(correlation: "pd.Series[float]", n: "pd.Series[int]") -> list[str]:
    """Name the columns whose correlation chance could give, while another's is clear."""
    best = correlation.max()
    return list(correlation.index[(best >= 0.5) & (correlation < best / 2) & (correlation * n**0.5 < 2.5)])


def _odd_scores(
    rows: LongRows, panel: list[str], asked: list[str], plain: list[str], known: Mapping[str, str]
) -> dict[str, str]:
    """Find the columns that follow no other, use other numbers than the rest, or never go their own way."""
    if not len(rows := rows.take((rows.row < _MOST_ITEMS) & rows.fields["item"].filled)):
        return {}
    values, are_labels = _values(rows)
    table = np.full((len(rows.units[1]), rows.fields["rater"].size), np.nan)
    table[rows.units[0], rows.fields["rater"].codes] = values
    scores = pd.DataFrame(table, columns=rows.fields["rater"].texts())
    closest = scores.corr(min_periods=_FEWEST_PAIRS).mask(np.eye(scores.shape[1], dtype=bool)).max()
    doubts = {
        name: "It follows the other raters no better than chance"
        for name in _at_chance(closest, scores.count())
        if name in plain and name not in known
    }
    # Such columns are usually added on the right.
    for name in sorted(asked, key=lambda name: name in known)[::-1]:
        peers = [other for other in panel if other != name and other not in doubts and other not in known]
        if len(peers) < 2:
            continue
        both = scores[scores[name].notna() & (scores[peers].count(axis="columns") > 1)]
        own, low, high = both[name], both[peers].min(axis="columns"), both[peers].max(axis="columns")
        follows = (
            both[peers].eq(own, axis="index").any(axis="columns") if are_labels else own.between(low, high)
        )
        n_split, n_outside = (low < high).sum(), (~own.between(low.min(), high.max())).sum()
        is_unlike = (
            n_outside >= max(3, len(own) / 10) or own.nunique() <= 2 < both[peers].stack().nunique() - 1
        )
        # A formula gets overtyped now and then.
        if n_split >= _SPLITS_A_RATER * len(peers) and (~follows).sum() <= n_split // 40:
            doubts[name] = f"It keeps within the scores of {listed(peers)}, so it may be made from them"
        elif is_unlike and name in plain and not are_labels and len(own) >= 10:
            doubts[name] = (
                f"Its numbers are {own.min():g}..{own.max():g}, and the other raters' {low.min():g}..{high.max():g}"
            )
    return doubts


def ask_about_scores(rows: LongRows, options: Options, findings: Findings) -> None:
    """A score varies between the raters of an item, and between the items of a rater. That takes all the tables."""
    guessed = {
        key: layout
        for layout in reversed(rows.layouts)
        for key in layout.guessed
        if key in ("score", "criteria")
    }
    # The other columns of numbers, or of a few labels, that vary as scores do.
    rivals = {
        name: column
        for name, column in (rows.others.items() if guessed else ())
        if not describes(name)
        and (column.size <= _MOST_LABELS or _holds_numbers(column))
        and not _lacks(column, rows)
    }
    if "score" in guessed:
        _ask_about_the_score(rows, guessed["score"].chosen["score"][0], list(rivals))
    elif guessed and rows.fields["criterion"].size <= _MOST_COLUMNS:
        names, doubts = list(rows.fields["criterion"].texts()), _odd_criteria(rows)
        _ask_about_doubts("criterion", names, doubts if len(doubts) < len(names) else {})
    # Columns that share their labels are scores as much as numbers are.
    labels = {name: set(map(folded, column.texts())) for name, column in rivals.items() if column.size <= 10}
    uses = Counter(label for own in labels.values() for label in own)
    worded = [name for name, own in labels.items() if all(uses[label] > 1 for label in own)]
    for taken in (layout.wide or layout.chosen["score"] for layout in guessed.values()):
        if worded and usual_keyword(taken[0]) != "score":
            ask(
                "score",
                f"which columns hold scores? {listed(taken)} would be read, and not {listed(worded)}",
                f"Name them with {flag('criteria')}, or a single one with {flag('score')}.",
                {
                    listed(names): {"criteria": names} if names[1:] else {"score": names[0]}
                    for names in ([*taken, *worded], worded, taken)
                },
            )


def _holds_numbers(column: Column) -> bool:
    return bool(np.isfinite(score_texts(column.take(slice(1000))).number).all())


def _ask_about_the_score(rows: LongRows, header: str, rivals: list[str]) -> None:
    if rows.fields["score"].size == 1 and not rivals and len(rows) >= 10:
        rivals = [
            name for name, column in rows.others.items() if 1 < column.size <= 10 and not describes(name)
        ]
        rivals.sort(key=lambda name: not re.search("value|score|label|rating|grade", bare(name)))
    if not (lack := rivals and _lacks(rows.fields["score"], rows)):
        rivals = [
            name for name in rivals if usual_keyword(header) != "score" and _holds_numbers(rows.others[name])
        ]
    if names := listed(map(repr, rivals)):
        ask(
            "score",
            f"is it right that the score is the column {header!r}? "
            + (
                f"It {lack}, and {names} does"
                if lack
                else f"{names} also holds numbers that differ between raters"
            ),
            f"Name the column of scores with {flag('score')}.",
            {**{f"No, it is {name}": {"score": name} for name in rivals}, YES: {"score": header}},
        )


def _odd_criteria(rows: LongRows) -> dict[str, str]:
    rows = rows.take(rows.fields["item"].codes < _MOST_ITEMS)
    doubts, correlation, n_pairs = {}, {}, {}
    for code, name in enumerate(rows.fields["criterion"].texts()):
        own = rows.take(rows.fields["criterion"].codes == code)
        values = pd.Series(_values(own)[0], own.fields["item"].codes).dropna()
        # Each score of an item is paired with the one before it.
        pairs = pd.DataFrame(np.c_[values, values.groupby(level=0).shift()]).dropna()
        correlation[name], n_pairs[name] = pairs.corr(min_periods=_FEWEST_PAIRS).to_numpy()[0, 1], len(pairs)
        by_chance = len(pairs) * (1 - (values.value_counts(normalize=True) ** 2).sum())
        if (lack := _lacks(own.fields["score"], own)) and by_chance >= _CHANCE_DIFFERENCES:
            doubts[name], correlation[name] = f"It {lack}", np.nan
        elif has_word(name, _SUMMARY):
            doubts[name] = "It is named like a summary of the others"
    unrelated = _at_chance(pd.Series(correlation), pd.Series(n_pairs))
    return dict.fromkeys(unrelated, "Unlike on the others, raters agree on it no better than chance") | doubts
