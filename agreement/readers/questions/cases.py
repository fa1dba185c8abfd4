"""A column, or a part of the ids, that puts the items in groups."""

import pyarrow.compute as pc

from agreement.core import Answer, listed
from agreement.readers.column import by_group
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag, looks_like_case
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs
from agreement.readers.options import Options

_JOINTS = ("__", "::", "|", ":", "/", "_", "-", " ")
_MOST_PARTS = 50
_INDEPENDENT = Answer("No, the items are independent", {"case": ""})


def ask_about_cases(rows: LongRows, options: Options, findings: Findings) -> None:
    is_stated = any(table.format.columns or table.format.is_view for table in rows.tables)
    if is_stated or "case" in options.jobs or "pair" in rows.fields:
        return
    item, cluster = rows.fields["item"], set(map(bare, options.jobs.get("cluster", ())))
    found = [
        name
        for name, column in rows.others.items()
        if "case" not in rows.fields
        and looks_like_case(name)
        and bare(name) not in cluster
        and 1 < column.size < item.size
        and not len(by_group(column, item.codes, item.size)[1])
    ]
    if found:
        findings.ask(
            "case",
            f"is each {found[0]!r} a case? The {item.size:,} items have {rows.others[found[0]].size:,} of them, "
            "and intervals must allow for items that share one",
            f"If so, name it with {flag('case')}." + for_programs(" If not, give '' there."),
            [*(Answer(f"Yes, each {name} is a case", {"case": name}) for name in found), _INDEPENDENT],
        )
    elif "item" not in options.jobs and len(headers := rows.layouts[0].chosen.get("item", [])) == 1:
        _ask_about_id_parts(rows, headers[0], findings)


def _ask_about_id_parts(rows: LongRows, header: str, findings: Findings) -> None:
    """Ids such as img3__border cross many first parts with a few second ones, or the other way round."""
    item, case = rows.fields["item"], rows.fields.get("case")
    if item.size < 10 or (case is not None and "criterion" in rows.fields):
        return
    first_ids = item.values[:20].to_pylist()
    for joint in (joint for joint in _JOINTS if all(joint in text for text in first_ids)):
        # Beside a column of cases, numbers in an id only tell a case's responses apart.
        if (
            case is not None
            and joint != "__"
            and not all(text.rpartition(joint)[2].isalpha() for text in first_ids)
        ):
            continue
        for at_last in (False, True) if pc.all(pc.match_substring(item.values, joint)).as_py() else ():
            parts = pc.split_pattern(item.values, joint, max_splits=1, reverse=at_last)
            halves = [pc.list_element(parts, side).unique() for side in (0, 1)]
            sizes = list(map(len, halves))
            few, many = sorted(sizes)
            is_grid = 1 < few <= _MOST_PARTS and many >= 5 and item.size >= max(0.8 * few * many, 1.5 * many)
            if is_grid and (case is None or joint == "__" or many > case.size):
                # Letters or digits cannot hold a joint, so they make the last one count.
                kind = "" if not at_last else ":d" if pc.all(pc.utf8_is_digit(halves[1])).as_py() else ":l"
                first, second = ("few", "many") if sizes[0] < sizes[1] else ("many", "few")
                pattern = f"{{{first}}}{joint}{{{second}{kind}}}"
                findings.ask(
                    "id-parts",
                    f"what are the parts {listed(halves[sizes.index(few)].to_pylist(), 4)} of the ids in "
                    f"{header!r}? They recur across {many:,} other parts, so they may be criteria, or responses to "
                    "one case",
                    f"Give the pattern of the ids with {flag('split')}, or name their column with {flag('item')}.",
                    _readings(rows, header, pattern, criteria_first=joint == "__"),
                )
                return


def _readings(rows: LongRows, header: str, pattern: str, *, criteria_first: bool) -> list[Answer]:
    def split(many: str, few: str) -> dict[str, object]:
        return {"split": {header: pattern.replace("many", many).replace("few", few)}}

    if "case" in rows.fields:
        answers = [Answer("Each id is one item", {"item": header})]
    else:
        name = "id_part" if "system" in rows.others else "system"
        answers = [
            Answer("They are responses to one case", split("case", name) | {"item": header}),
            _INDEPENDENT,
        ]
    if "criterion" not in rows.fields:
        answers.insert(0 if criteria_first else 1, Answer("They are criteria", split("item", "criterion")))
    return answers
