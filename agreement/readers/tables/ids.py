"""Making ids and names meet where they mean the same, and saying so where they only might."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow.compute as pc

from agreement.core import Guess, Ints, Labels, counted, listed
from agreement.readers.column import Column, may_hold
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, expanded, folded, matching_names
from agreement.readers.table import Table

# Three zeros could be a thousands group.
_WHOLE = r"^(-?[0-9]+)[.,]00?$"
_ROUNDED = r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]{2}$"
_GROUPED = r"^[0-9]{1,3}([,. '’][0-9]{3})+$"
_FULL_WIDTH = str.maketrans("０１２３４５６７８９", "0123456789")
_TITLE = re.compile(r"^(dr|prof|mr|ms|mrs)\b\.?|,? (md|do|phd)$")
_MOST_COMPARED = 2000


def as_ids(table: Table, header: str, findings: Findings) -> Column:
    """Read a column as text ids, in which 7.0 is 7."""
    column = table.columns[header]
    if not pc.all(pc.string_is_ascii(column.values)).as_py():
        composed = pc.utf8_normalize(column.values, "NFC")
        column = column.renamed(pc.replace_substring_regex(composed, "[\\xa0\\x{202f}]", " "))
        if column.matches("[０-９]").any():
            column = column.renamed([text.translate(_FULL_WIDTH) for text in column.texts()])
    if may_hold(column.values, b", '"):
        column = _without_thousands(column, header, findings)
    if not may_hold(column.values, b".,+") or not column.matches(r"[.,]00?$|[eE]\+[0-9]{2}$").any():
        return column
    if column.matches(_ROUNDED).any():
        column = column.renamed(list(map(_in_full, column.texts())))
    if (rounded := column.rows_with(column.matches(_ROUNDED))).any():
        row = int(rounded.argmax())
        findings.fault(
            f"the id {column.cell(row)} in {header!r} has lost digits by being stored as a number "
            f"({counted(int(rounded.sum()), 'row')} in all)",
            "Export the ids again from their source, with the column formatted as text.",
            table.place(row),
        )
    if (whole := column.matches(_WHOLE)).any():
        example = column.texts()[whole][0]
        findings.note(
            "whole-ids",
            f"{counted(int(whole.sum()), 'id')} in {header} lost a zero decimal: "
            f"{example} is {example.rstrip('0')[:-1]}.",
        )
    return column.renamed(pc.replace_substring_regex(column.values, _WHOLE, r"\1"))


def _in_full(text: str) -> str:
    """Write 1.001E+03 as 1001, if it shows every digit."""
    match = re.fullmatch(r"(\d)[.,](\d+)[eE]\+(0\d|1[0-4])", text)
    if not match or len(match[2]) < (power := int(match[3])) or match[2][power:].strip("0"):
        return text
    return match[1] + match[2][:power]


def _without_thousands(column: Column, header: str, findings: Findings) -> Column:
    """Undo a number format, if every id is a number. A point stays, since 1.001 may be a section."""
    if not column.matches(r"^([0-9]{1,3}|[1-9][0-9]{0,2}([, '][0-9]{3})+)$").all():
        return column
    findings.note("grouped-ids", f"The ids in {header} lost their thousands separators.")
    return column.renamed(pc.replace_substring_regex(column.values, r"\D", ""))


def one_spelling(column: Column, what: str, findings: Findings, *, is_guess: bool = False) -> Column:
    """Merge names that differ only in letter case, spaces or a final period, under the commonest spelling."""
    keys = pc.utf8_rtrim(pc.utf8_lower(column.values), ".")
    if column.matches(r"[^!-~]").any():
        keys = pc.replace_substring_regex(pc.utf8_normalize(keys, "NFKC"), r"\s+", " ")
    if len(keys.unique()) == column.size:
        return column
    texts, key = column.texts(), keys.to_pylist()
    best = {key[index]: texts[index] for index in np.argsort(-column.counts(), kind="stable")[::-1]}
    return _respelled(column, [best[name] for name in key], what, findings, is_guess)


def as_named(column: Column, wanted: Iterable[str], what: str, findings: Findings) -> Column:
    """Spell names as the user did, so that the name that read a judge also finds it later."""
    names = list(column.texts())
    spelling = {
        found[0]: name
        for name in expanded(wanted, names)
        if "*" not in name and len(found := matching_names(name, names)) == 1 and found != [name]
    }
    return (
        _respelled(column, [spelling.get(name, name) for name in names], what, findings, True)
        if spelling
        else column
    )


def _respelled(column: Column, texts: list[str], what: str, findings: Findings, is_guess: bool) -> Column:
    spelling = {old: new for old, new in zip(column.texts(), texts, strict=True) if old != new}
    shown = listed((f"{old!r} is {new!r}" for old, new in spelling.items()), 5)
    n_rows = int(column.counts()[column.texts() != texts].sum())
    findings.note("respelled", f"In {counted(n_rows, 'row')} the {what} was spelled another way: {shown}.")
    if is_guess:
        findings.guess(Guess(shown, "the same but for case, spaces or punctuation", "rename", spelling))
    return column.renamed(texts)


def warn_of_similar_values(column: Column, what: str, findings: Findings) -> None:
    """A stray comma or underscore makes one group two."""
    alike = defaultdict(list)
    for text in column.texts() if column.size <= _MOST_COMPARED else ():
        if len(text) <= 100:
            alike[re.sub(r"(?<=\w)[ _-](?=\w)|[.,;]$", "", text.casefold())].append(repr(text))
    if twins := [
        " and ".join(texts) for texts in alike.values() if len(texts) > 1 and not texts[0][1].isdigit()
    ]:
        findings.warn(
            "similar-values",
            f"In {what}, nearly the same values were read as different: {'; '.join(twins[:3])}.",
        )


def warn_of_twin_items(item: Column, rater: Ints, findings: Findings) -> None:
    """Ids are text, so 007 is not 7. If no rater scored both, though, they are probably one item."""
    keys = pc.ascii_ltrim(pc.ascii_lower(item.values), "0")
    if may_hold(item.values, b",. '\xe2") and (grouped := item.matches(_GROUPED)).any():
        keys = pc.if_else(grouped, pc.replace_substring_regex(keys, r"\D", ""), keys)
    changed = keys.filter(pc.not_equal(keys, item.values))
    if not len(changed) or len(changed.unique()) == pc.sum(pc.is_in(keys, changed)).as_py():
        return
    twin = np.asarray(keys.dictionary_encode().indices)
    n_raters = int(rater.max()) + 1
    items, raters = np.divmod(np.unique(item.codes.astype(np.int64) * n_raters + rater), n_raters)
    pairs, counts = np.unique(twin[items].astype(np.int64) * n_raters + raters, return_counts=True)
    suspects = np.setdiff1d(np.flatnonzero(np.bincount(twin) > 1), pairs[counts > 1] // n_raters)
    if len(suspects):
        examples = [" and ".join(map(repr, item.texts()[twin == suspect])) for suspect in suspects[:3]]
        findings.warn(
            "twin-items",
            f"{counted(len(suspects), 'item')} may stand under two ids that differ only in letter case, "
            f"leading zeros or thousands separators, and were read as different items: {'; '.join(examples)}.",
        )


def warn_of_lone_raters(names: Labels, rater: Ints, unit: Ints, findings: Findings) -> None:
    """A rater who shares no item with anyone most likely wrote the ids another way."""
    someone = np.zeros(int(unit.max()) + 1, dtype=rater.dtype)
    someone[unit] = rater
    shared = np.zeros(len(someone), dtype=bool)
    shared[unit[someone[unit] != rater]] = True
    lone = np.bincount(rater[shared[unit]], minlength=len(names)) == 0
    if len(names) > 1 and lone.any():
        who = (
            "No two raters share an item"
            if lone.all()
            else f"No one else scored any item of {listed(names[lone])}"
        )
        findings.warn("lone-raters", f"{who}.", "Check that all raters use the same item ids.")


def warn_of_similar_raters(names: Sequence[str], rater: Ints, unit: Ints, findings: Findings) -> None:
    """A misspelt name makes one rater two, who never score the same item."""
    if len(names) > _MOST_COMPARED:
        return
    alike = defaultdict(set)
    for index, name in enumerate(names):
        key = bare(_TITLE.sub("", folded(name)))
        digits = tuple(int(run[:18]) for run in re.findall(r"[0-9]+", key))
        letters = re.sub(r"[0-9]+", "", key)[:60]
        # Names one typo apart have a one-letter deletion in common. "Rater A" and "Rater B" are no typo.
        typos = len(letters) >= 5 and not re.search(r"[\W_]\w$", name)
        for form in [letters, *(letters[:i] + letters[i + 1 :] for i in range(len(letters)) if typos)]:
            alike[form, digits].add(index)
    pairs = {(a, b) for group in alike.values() if len(group) < 6 for a in group for b in group if a < b}
    for a, b in sorted(pairs)[:20]:
        if bare(names[a]) == bare(names[b]) or not np.isin(unit[rater == a], unit[rater == b]).any():
            findings.warn(
                "similar-raters",
                f"The raters {names[a]!r} and {names[b]!r} have nearly the same name and were read as two. "
                "If they are one, spell them alike.",
            )
