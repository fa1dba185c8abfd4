"""A rater's column behaves like the other raters', and is not derived from them."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from agreement.core import Floats, Guess, listed
from agreement.readers.column import stacked
from agreement.readers.findings import Findings
from agreement.readers.headers import (
    all_matching,
    expanded,
    flag,
    folded,
    looks_adjudicated,
    looks_like_machine,
    name_pattern,
)
from agreement.readers.options import Options
from agreement.readers.scores import Form, score_texts, without_codes
from agreement.readers.table import Table

_MOST_ROWS = 2000
_MOST_COLUMNS = 100
# Fewer items than this show nothing about how a column behaves.
_ENOUGH = 10
_COPY = 0.98


def try_rater_columns(table: Table, wide: list[str], options: Options, findings: Findings) -> None:
    """Ask about the columns that only hold scores. One that has a role, or a rater's name, may behave as it likes."""
    with_role = all_matching(expanded(options.named_raters, wide), wide)
    off_panel = [*options.roles.get("judge", ()), *options.roles.get("reference", ()), *options.judge_scale]
    judges = all_matching(expanded(off_panel, wide), wide) | set(filter(looks_like_machine, wide))
    evident = with_role | _named_as_raters(wide)
    unsure = [name for name in wide if name not in evident]
    # "attending" beside resident1 and resident2 is a rater, but may have settled their scores.
    patterns = Counter(map(name_pattern, wide))
    apart = [name for name in wide if name not in with_role | judges and patterns[name_pattern(name)] == 1]
    if not unsure and not (apart and wide[2:]):
        return
    panel = [name for name in wide if name not in judges]
    doubts = {
        name: "It is named like an adjudicated score"
        for name in unsure
        if looks_adjudicated(name) and panel[1:]
    }
    if len(wide) <= _MOST_COLUMNS:
        scores, are_labels = _scores(table, wide, options)
        likeness = _likeness(scores, are_labels)
        known = [name for name in panel if name in evident]
        for name in dict.fromkeys([*unsure, *apart]):
            # A judge that copies a physician is no evidence against the physician.
            aside = {name, *(judge for judge in judges if abs(likeness[name][judge]) > _COPY)}
            groups = [[one for one in group if one not in aside] for group in (known, panel, wide)]
            # The odd one out among evident raters needs less against it.
            enough = _ENOUGH / 2 if len(groups[0]) > 1 else _ENOUGH * 1.5
            doubt = doubts.get(name) or _derived(
                scores, name, groups if groups[1][1:] else [], are_labels, enough
            )
            if not doubt and name in unsure:
                doubt = _unrelated(scores, likeness, name, known, panel)
            if not doubt and name in unsure and not are_labels:
                doubt = _off_the_scale(scores, name, groups[0] or groups[1])
            if doubt:
                doubts[name] = doubt
    if doubts:
        name, doubt = next(iter(doubts.items()))
        others = f" Also in doubt: {listed(list(doubts)[1:])}." if len(doubts) > 1 else ""
        rest = listed(one for one in wide if one not in doubts)
        findings.guess(
            Guess(f"the column {name!r} is a rater", "it holds scores", "raters", wide),
            f"{doubt}.{others}",
            f"Name the raters with {flag('raters')}: {rest or 'their columns'}, and this one only if it is one. "
            f"Name an adjudicated score with {flag('reference')}.",
        )
    if not unsure:
        return
    findings.warn(
        "guessed-raters",
        f"Read as raters, since they hold scores too: {listed(unsure)}. "
        f"If one is no rater, name the raters with {flag('raters')}.",
    )


def _named_as_raters(names: Sequence[str]) -> set[str]:
    """Take rater1 and gpt-5, and dr_ida beside dr_omar; but not resident_year alone, nor rater1_sure."""
    patterns = {name: name_pattern(name) for name in names}
    uses = Counter(patterns.values())
    whole = set(map(folded, names))

    def extends_another(name: str) -> bool:
        text = folded(name)
        return any(text[: cut.start()] in whole for cut in re.finditer(r"[\W_](?=[^\W\d])", text))

    return {
        name
        for name, pattern in patterns.items()
        if (looks_like_machine(name) or (pattern and ("*" not in pattern or uses[pattern] > 1)))
        and not extends_another(name)
    }


def _scores(table: Table, wide: list[str], options: Options) -> tuple[pd.DataFrame, bool]:
    """Return an even sample of the rows as numbers, and whether those only stand for labels."""
    rows = np.arange(0, len(table), -(-len(table) // _MOST_ROWS))
    cells = without_codes(stacked([table.columns[name].take(rows) for name in wide]), options.missing)
    texts, counts = score_texts(cells), cells.counts()
    are_labels = bool(counts[texts.form == Form.WORD].sum() > counts[np.isfinite(texts.number)].sum())
    numbers = texts.number
    if are_labels:
        label = pd.factorize(np.array([folded(text) for text in texts.text]))[0]
        numbers = np.where((texts.form == Form.WORD) | np.isfinite(numbers), label, np.nan)
    numbers = np.append(np.clip(numbers, -1e15, 1e15), np.nan)
    return pd.DataFrame(numbers[cells.codes].reshape(len(wide), -1).T, columns=wide), are_labels


def _likeness(scores: pd.DataFrame, are_labels: bool) -> pd.DataFrame:
    """The rank correlation of each two columns, or for labels their kappa. NaN if too few items have both."""

    def kappa(first: Floats, second: Floats) -> float:
        chance = pd.Series(first).value_counts(True).mul(pd.Series(second).value_counts(True)).sum()
        return float(((first == second).mean() - chance) / max(1 - chance, 1e-9))

    filled = scores.notna().astype(float)
    likeness = scores.corr(kappa) if are_labels else scores.rank().corr()  # type: ignore[arg-type]
    return likeness.fillna(0).where((filled.T @ filled >= _ENOUGH) & ~np.eye(len(likeness), dtype=bool))


def _unrelated(
    scores: pd.DataFrame, likeness: pd.DataFrame, name: str, known: list[str], panel: list[str]
) -> str:
    """Beside two evident physicians a column must show that it follows them. Elsewhere it must not lag far."""
    others = likeness.drop(index=name, columns=name)
    theirs = others.loc[[one for one in panel if one != name]].max().max()
    error = 1 / np.sqrt(max(1, scores[name].count()))
    if len(known) > 1:
        own = np.nan_to_num(likeness.loc[name, known].max())
        fails = np.isfinite(theirs) and own < max(theirs / 2, min(3.5 * error, 0.75))
    else:
        own = likeness[name].max()
        fails = own < theirs / 2 and theirs - own > 3 * error
    if not fails:
        return ""
    return f"Its likeness to the raters' scores is at most {own:.2f}, and theirs to each other reaches {theirs:.2f}"


def _derived(
    scores: pd.DataFrame, name: str, groups: list[list[str]], are_labels: bool, enough: float
) -> str:
    """A mean, a count or a settled score never goes its own way, where a rater would do so `enough` times."""
    for group in (group for group in groups if len(group) > 1):
        rows = scores[scores[name].notna() & (scores[group].count(axis="columns") > 1)]
        own, theirs = rows[name], rows[group]
        split = int((theirs.max(axis="columns") > theirs.min(axis="columns")).sum())
        if split >= _ENOUGH / 2 and not are_labels:
            for word, summary in (("mean", theirs.mean(axis="columns")), ("sum", theirs.sum(axis="columns"))):
                if (own - summary).abs().max() < min(0.051, summary.std() / 10):
                    return f"On every item it is the {word} of {listed(group)}"
        # Where the others repeat their scores, a real rater differs about as often as they do from each other.
        alike = own.groupby([theirs[one] for one in group], dropna=False).nunique()
        is_function = own.nunique() > 1 and alike.max() == 1
        if is_function and (len(own) - len(alike)) * split / len(own) >= enough:
            return f"It follows without exception from the scores of {listed(group)}"
        # Of two raters who differ, either may be the one who is alone.
        usual = np.median([_times_alone(theirs, one, are_labels) for one in group]) / (
            2 if len(group) == 2 else 1
        )
        if usual >= enough and not _times_alone(rows[[*group, name]], name, are_labels):
            return f"It never departs from {listed(group)}, who differ on {split:,} items, so it may be made from them"
    return ""


def _times_alone(scores: pd.DataFrame, name: str, are_labels: bool) -> int:
    """Count the items on which a column lies outside the others' range, or has a label that no other has."""
    own, others = scores[name].to_numpy(), scores.drop(columns=name).to_numpy()
    if are_labels:
        return int((np.isfinite(own) & ~(others == own[:, None]).any(axis=1)).sum())
    low, high = np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1)
    return int(((own < low) | (own > high)).sum())


def _off_the_scale(scores: pd.DataFrame, name: str, peers: list[str]) -> str:
    own, theirs = scores[name].dropna(), scores[peers].to_numpy()
    if len(peers) < 2 or len(own) < _ENOUGH or np.isfinite(theirs).sum() < 2 * _ENOUGH:
        return ""
    low, high = np.nanmin(theirs), np.nanmax(theirs)
    outside = int(((own < low) | (own > high)).sum())
    if outside >= max(3, len(own) / 5):
        return f"{outside:,} of its {len(own):,} numbers lie outside the raters' {low:g}..{high:g}"
    if own.nunique() <= 2 < len(np.unique(theirs[np.isfinite(theirs)])) - 1:
        values = listed(f"{one:g}" for one in sorted(own.unique()))
        return f"It holds only {values}, where the raters use {low:g}..{high:g}"
    return ""
