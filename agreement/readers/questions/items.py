"""The items: which rows count, whether all raters of an item saw one response, and what groups the items."""

import re
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from agreement.core import counted, listed
from agreement.readers.column import Column, by_group, combined, stacked, varies
from agreement.readers.findings import YES, Answers, Findings, ask
from agreement.readers.headers import all_matching, bare, flag, last_name, looks_like_case
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs
from agreement.readers.options import Options
from agreement.readers.scores import as_flag
from agreement.readers.votes import sided_headers

_INDEPENDENT = {"No, the items are independent": {"case": ""}}
_UNFINISHED = re.compile(
    r"draft|discarded|rejected|pending|incomplete|unfinished|inprogress|started|superseded|skipped|cancell?ed"
    r"|deleted|invalid|withdrawn|void|excluded|test|practice"
)
# The value that a row to keep has in a column of this name.
_FINISHED_IF = {
    **dict.fromkeys(("valid", "submitted", "finished", "complete", "completed", "include", "latest"), 1),
    **dict.fromkeys(("superseded", "deleted", "draft", "discarded", "exclude", "excluded", "invalid"), 0),
}


def ask_about_items(rows: LongRows, options: Options, findings: Findings) -> None:
    """Ask whether a guessed id names one response."""
    if not any("item" in layout.guessed for layout in rows.layouts):
        return
    header = rows.headers.get("item", "item")
    claim = f"is it right that each {header!r} is one item?"
    of_response = (
        "(system|(response|subject|target)?model|arm|condition|participant|author)(id|name)?"
        "|(response|answer|output)(id|text)"
    )
    for name, column in rows.others.items():
        if re.fullmatch(of_response, bare(name)) and (count := _n_split_units(rows, column)):
            example = for_programs(f", as in --item '{header}' --item '{name}'")
            ask(
                "item",
                f"{claim} In {counted(count, 'item')}, raters scored more than one {name!r}",
                f"Name both columns with {flag('item')}{example}. "
                f"If {name!r} is about the rater, name {header!r} alone.",
                {f"No, each {name} is another item": {"item": [header, name]}, YES: {"item": header}},
            )
    # An id that is new in every row numbers the ratings, if raters meet on the values of another column.
    numbers_ratings = rows.fields["rater"].size > 1 and rows.fields["item"].size == len(rows)
    if found := [
        name
        for name, column in rows.others.items()
        if numbers_ratings
        and 1 < column.size < len(rows)
        and len(combined(column.codes, *rows.codes("rater", "criterion", "run"))[1]) == len(rows)
    ]:
        ask(
            "item",
            f"{claim} No two raters share one, and they do share {listed(map(repr, found))}",
            f"Name the items' column with {flag('item')}.",
            {f"No, each {name} is an item": {"item": name} for name in found[:6]} | {YES: {"item": header}},
        )


def _n_split_units(rows: LongRows, column: Column) -> int:
    """Count the units in which a column has several values. One that only tells raters apart does not count."""
    rater, unit, filled = rows.fields["rater"], rows.units[0], column.filled
    if not len(differing := by_group(column, unit, len(unit))[1]):
        return 0
    # A rating's own id or text leaves no item with two raters, and unlike a system it seldom recurs.
    response, first = combined(rows.fields["item"].codes[filled], column.codes[filled])
    if column.size > len(first) / 2 and not varies(rater.take(filled), response):
        return 0
    if varies(column, rater.codes):
        return len(np.unique(unit[differing]))
    is_shared = pd.Series(rater.codes[filled]).groupby([unit[filled], column.codes[filled]]).nunique() > 1
    return int((is_shared.groupby(level=0).sum() > 1).sum())


def ask_about_pairs(rows: LongRows, options: Options, findings: Findings) -> None:
    """Ask about two columns, such as model_a and model_b, that change places between the raters of an item."""
    score = rows.fields["score"]
    are_votes = score.size <= 3 and set(map(bare, score.texts())) - {"tie"} == {"a", "b"}
    for first, second in sorted(
        sided_headers(list(rows.others)), key=lambda pair: _are_numbers(rows.others[pair[0]])
    ):
        both = stacked([rows.others[first], rows.others[second]])
        sides, (unit, lead) = both.codes.reshape(2, -1), rows.units
        differs = (sides != sides[:, lead[unit]]).any(axis=0)
        n_swapped = int((differs & (sides[::-1] == sides[:, lead[unit]]).all(axis=0)).sum())
        # Scores that are those names do no harm, and two columns of ratings change places only by chance.
        if (
            n_swapped
            and not set(score.texts()) & set(both.texts())
            and not (_are_numbers(both) and n_swapped < differs.sum())
        ):
            ask(
                "pair",
                f"is it right that all raters of an item saw its two responses in one order? {first!r} and "
                f"{second!r} change places in {counted(n_swapped, 'row')}, so that one answer stands for "
                "different responses",
                f"If the scores are preferences between them, name both columns with {flag('pair')}"
                f"{for_programs(f', as in --pair {first},{second}')}. Or add both to "
                f"{flag('item')}, which compares only the raters who saw the same order.",
                {
                    "No, the scores are preferences between the two": {"pair": [first, second]},
                    YES: {"item": [rows.headers.get("item", "item"), first, second]},
                },
            )
        # With the systems in the item, no pair is seen to change places, and each order is an item apart.
        if (
            are_votes
            and len(np.intersect1d(sides[0][sides[0] >= 0], sides[1]))
            and not _are_numbers(rows.others[first])
        ):
            findings.warn(
                "votes-as-labels",
                f"The scores look like votes between {first!r} and {second!r}, and were read as plain labels.",
                f"Name both columns with {flag('pair')}, so that a pair is one item in either order.",
            )


def _are_numbers(column: Column) -> bool:
    return bool(column.matches(r"^[-\d.,]+$").all())


def ask_about_cases(rows: LongRows, options: Options, findings: Findings) -> None:
    if (
        "case" in options.jobs
        or "pair" in rows.fields
        or any(table.format.columns or table.format.is_view for table in rows.tables)
    ):
        return
    item, cluster = rows.fields["item"], set(map(bare, options.jobs.get("cluster", ())))
    if "case" not in rows.fields and (
        found := [
            name
            for name, column in rows.others.items()
            if looks_like_case(name)
            and bare(name) not in cluster
            and 1 < column.size < item.size
            and not varies(column, item.codes)
        ]
    ):
        ask(
            "case",
            f"is each {found[0]!r} a case? The {item.size:,} items have {rows.others[found[0]].size:,} of them, "
            "and intervals must allow for items that share one",
            f"If so, name it with {flag('case')}." + for_programs(" If not, give '' there."),
            {f"Yes, each {name} is a case": {"case": name} for name in found} | _INDEPENDENT,
        )
    headers, is_open = rows.layouts[0].chosen.get("item", []), not {"case", "criterion"} <= set(rows.fields)
    if "item" not in options.jobs and len(headers) == 1 and item.size >= 10 and is_open:
        _ask_about_id_parts(rows, headers[0])


def _ask_about_id_parts(rows: LongRows, header: str) -> None:
    """Ids such as img3__border cross many first parts with a few second ones, or the other way round."""
    item, case = rows.fields["item"], rows.fields.get("case")
    first_ids = item.values[:20].to_pylist()
    joints = [
        joint
        for joint in ("__", "::", "|", ":", "/", "_", "-", " ")
        if all(joint in text for text in first_ids)
        # Beside a column of cases, numbers in an id only tell a case's responses apart.
        and (case is None or joint == "__" or all(text.rpartition(joint)[2].isalpha() for text in first_ids))
        and pc.all(pc.match_substring(item.values, joint)).as_py()
    ]
    for joint, at_last in product(joints, (False, True)):
        parts = pc.split_pattern(item.values, joint, max_splits=1, reverse=at_last)
        halves = [pc.list_element(parts, side).unique() for side in (0, 1)]
        few, many = sorted(map(len, halves))
        is_grid = 1 < few <= 50 and many >= 5 and item.size >= max(0.8 * few * many, 1.5 * many)
        if is_grid and (case is None or joint == "__" or many > case.size):
            # Letters or digits cannot hold a joint, so they make the last one count.
            kind = "" if not at_last else ":d" if pc.all(pc.utf8_is_digit(halves[1])).as_py() else ":l"
            first, second = ("few", "many") if len(halves[0]) < many else ("many", "few")
            ask(
                "id-parts",
                f"what are the parts {listed(min(halves, key=len).to_pylist(), 4)} of the ids in {header!r}? "
                f"They recur across {many:,} other parts, so they may be criteria, or responses to one case",
                f"Give the pattern of the ids with {flag('split')}, or name their column with {flag('item')}.",
                _readings(rows, header, f"{{{first}}}{joint}{{{second}{kind}}}"),
            )


def _readings(rows: LongRows, header: str, pattern: str) -> Answers:
    def split(many: str, few: str) -> dict[str, Any]:
        return {"split": {header: pattern.replace("many", many).replace("few", few)}}

    criteria = {} if "criterion" in rows.fields else {"They are criteria": split("item", "criterion")}
    first = criteria if "__" in pattern else {}
    if "case" in rows.fields:
        return {**first, "Each id is one item": {"item": header}, **criteria}
    responses = split("case", "id_part" if "system" in rows.others else "system") | {"item": header}
    return {**first, "They are responses to one case": responses, **criteria, **_INDEPENDENT}


def ask_about_rows(rows: LongRows, options: Options) -> None:
    """Ask about a column that says how much each row counts: a status, or a frequency."""
    table, layout = rows.tables[0], rows.layouts[0]
    names = [*rows.others, *(() if options.names_scores else layout.wide)]
    for name in (
        () if table.format.name or table.format.is_view else filter(table.columns.__contains__, names)
    ):
        column = table.columns[name]
        if (kept := _finished_values(name, column.values[:11].to_pylist())) and not all_matching(
            options.where, [name]
        ):
            ask(
                "status",
                f"do all the rows count? The column {name!r} holds {listed(column.texts())}",
                f"Keep some with {flag('where')}, or all by naming the column in {flag('ignore')}.",
                {
                    f"Only where it is {listed(kept)}": {"where": {name: kept if kept[1:] else kept[0]}},
                    "All rows count": {"ignore": [name]},
                },
                table.origin,
            )
        # In a table of frequencies, no combination of scores has two rows.
        if (
            bare(name) in ("freq", "frequency", "count", "counts", "n", "nitems", "ncases")
            and "frequency" not in options.jobs
            and layout.labels("rater")
            and (scores := [table.columns[header].codes for header in layout.wide if header != name])
            and len(combined(*scores)[1]) == len(table)
            and column.matches(r"^\d+$").all()
        ):
            ask(
                "frequency",
                f"does {name!r} say how many items each row stands for?",
                f"If so, name it with {flag('frequency')}; if not, with {flag('ignore')}.",
                {"Yes": {"frequency": name}, "No, each row is one item": {"ignore": [name]}},
                table.origin,
            )


def _finished_values(header: str, values: list[str]) -> list[str]:
    """Return the values that mark finished rows, if the column is a status and has others too."""
    name, kept = bare(last_name(header)).removeprefix("is"), []
    if name in _FINISHED_IF and None not in map(as_flag, values):
        kept = [value for value in values if as_flag(value) == _FINISHED_IF[name]]
    elif name.endswith(("status", "state")) and len(values) <= 10:
        kept = [value for value in values if not _UNFINISHED.fullmatch(bare(value))]
    return kept if len(kept) < len(values) else []
