"""Making ids and names meet where they mean the same, and saying so where they only might."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow.compute as pc

from agreement.core import Guess, Ints, counted, listed
from agreement.readers.column import Column, by_group, combined, may_hold, trimmed
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, deletions, expanded, folded, matching_names
from agreement.readers.table import Table

# Three zeros could be a thousands group.
_WHOLE = r"^(-?[0-9]+)[.,]00?$"
_ROUNDED = r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]{2}$"
_MOST_COMPARED = 2000


def as_ids(table: Table, header: str, findings: Findings) -> Column:
    """Read a column as text ids, in which 7.0 is 7 and, among numbers, 1,000 is 1000."""
    column = table.columns[header]
    if not pc.all(pc.string_is_ascii(column.values)).as_py():
        narrow = str.maketrans("０１２３４５６７８９\xa0\u202f", "0123456789  ")
        column = column.renamed([trimmed(text).translate(narrow) for text in column.texts()])
    # A point stays, since 1.001 may be a section.
    if (
        may_hold(column.values, b", '")
        and column.matches(r"^([0-9]{1,3}|[1-9][0-9]{0,2}([, '][0-9]{3})+)$").all()
    ):
        findings.note("grouped-ids", f"The ids in {header} lost their thousands separators.")
        column = column.replaced(r"\D", "")
    if not may_hold(column.values, b".,+") or not column.matches(f"{_WHOLE}|{_ROUNDED}").any():
        return column
    column = column.renamed(list(map(_in_full, column.texts())))
    if (rounded := column.rows_with(column.matches(_ROUNDED))).any():
        findings.fault(
            f"the id {column.cell(int(rounded.argmax()))} in {header!r} has lost digits by being stored as a number "
            f"({counted(int(rounded.sum()), 'row')} in all)",
            "Export the ids again from their source, with the column formatted as text.",
            table.place(int(rounded.argmax())),
        )
    if len(whole := column.texts()[column.matches(_WHOLE)]):
        findings.note(
            "whole-ids",
            f"{counted(len(whole), 'id')} in {header} lost a zero decimal: {whole[0]} is {whole[0].rstrip('0')[:-1]}.",
        )
    return column.replaced(_WHOLE, r"\1")


def _in_full(text: str) -> str:
    """Write 1.001E+03 as 1001, if it shows every digit."""
    match = re.fullmatch(r"(\d)[.,](\d+)[eE]\+(0\d|1[0-4])", text)
    if not match or len(match[2]) < (power := int(match[3])) or match[2][power:].strip("0"):
        return text
    return match[1] + match[2][:power]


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
    for text in column.texts()[column.matches("^.{0,100}$")] if column.size <= _MOST_COMPARED else ():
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
    if may_hold(item.values, b",. '\xe2"):
        grouped = item.matches(r"^[0-9]{1,3}([,. '’][0-9]{3})+$")
        keys = (
            pc.if_else(grouped, pc.replace_substring_regex(keys, r"\D", ""), keys) if grouped.any() else keys
        )
    changed = keys.filter(pc.not_equal(keys, item.values))
    if not len(changed) or len(changed.unique()) == pc.sum(pc.is_in(keys, changed)).as_py():
        return
    twin = np.asarray(keys.dictionary_encode().indices)
    cell = combined(twin[item.codes], rater)[0]
    scored_both = twin[item.codes[by_group(item, cell, len(cell))[1]]]
    if len(suspects := np.setdiff1d(np.flatnonzero(np.bincount(twin) > 1), scored_both)):
        examples = [" and ".join(map(repr, item.texts()[twin == suspect])) for suspect in suspects[:3]]
        findings.warn(
            "twin-items",
            f"{counted(len(suspects), 'item')} may stand under two ids that differ only in letter case, "
            f"leading zeros or thousands separators, and were read as different items: {'; '.join(examples)}.",
        )


def warn_of_lone_raters(rater: Column, unit: Ints, findings: Findings) -> None:
    """A rater who shares no item with anyone most likely wrote the ids another way."""
    is_shared = np.bincount(unit[by_group(rater, unit, len(unit))[1]], minlength=len(unit)) > 0
    lone = np.bincount(rater.codes[is_shared[unit]], minlength=rater.size) == 0
    if rater.size > 1 and lone.any():
        who = (
            "No two raters share an item"
            if lone.all()
            else f"No one else scored any item of {listed(rater.texts()[lone])}"
        )
        findings.warn("lone-raters", f"{who}.", "Check that all raters use the same item ids.")


def warn_of_similar_raters(rater: Column, unit: Ints, findings: Findings) -> None:
    """A misspelt name makes one rater two, who never score the same item."""
    names, alike = rater.texts(), defaultdict(set)
    for index, name in enumerate(names if len(names) <= _MOST_COMPARED else ()):
        key = bare(re.sub(r"^(dr|prof|mr|ms|mrs)\b\.?|,? (md|do|phd)$", "", folded(name)))
        digits, letters = (
            tuple(int(run[:18]) for run in re.findall(r"[0-9]+", key)),
            re.sub(r"[0-9]+", "", key),
        )
        # "Rater A" and "Rater B" are no typo.
        for form in (
            deletions(letters) if len(letters) >= 5 and not re.search(r"[\W_]\w$", name) else [letters]
        ):
            alike[form, digits].add(index)
    pairs = {(a, b) for group in alike.values() if len(group) < 6 for a in group for b in group if a < b}
    for a, b in sorted(pairs)[:20]:
        if (
            bare(names[a]) == bare(names[b])
            or not np.isin(unit[rater.codes == a], unit[rater.codes == b]).any()
        ):
            findings.warn(
                "similar-raters",
                f"The raters {names[a]!r} and {names[b]!r} have nearly the same name and were read as two. "
                "If they are one, spell them alike.",
            )
