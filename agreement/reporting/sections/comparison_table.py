"""The table of comparisons, for any number of judges, criteria or subgroups."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from agreement.comparison import Comparison
from agreement.core import noun
from agreement.reporting import numbers
from agreement.reporting.document import Table, Text, if_any, joined, text
from agreement.reporting.sections import verdicts, wording
from agreement.reporting.sections.tables import GROUP, NONE, Cells, cell, table
from agreement.study import Design, Results

# By the heading of a group of rows, which may be empty, and then by the label of a row.
Groups: TypeAlias = Mapping[str, Mapping[str, Comparison]]
# By the declared directions of the scales.
_ABOVE_ZERO: dict[tuple[int, ...], str] = {
    (1,): "; above 0 is lenient",
    (-1,): "; above 0 is strict",
    (-1, 1): "; above 0 is lenient, or strict where a high score is worse",
}


def comparison_table(
    caption: Text, corner: str, groups: Groups, results: Results, *notes: Text, method: Text = ""
) -> Table:
    shown = [comparison for group in groups.values() for comparison in group.values()]
    is_mixed = len({row.metric_label for row in shown}) > 1
    sizes_differ = len({row.judge.n_items for row in shown}) > 1
    has_verdict = any(row.verdict for row in shown)
    has_cautions = not has_verdict and any(verdicts.reasons(row, results) for row in shown)
    whom = "the reference" if all(row.reference for row in shown) else noun.a_physician

    def cells(row: Comparison) -> Cells:
        digits, reasons = verdicts.verdict_digits(row), verdicts.reasons(row, results)
        is_qualified, own = verdicts.is_qualified(row, results), numbers.cell(*verdicts.held_to_target(row))
        overall = (own, " on all graded items") if row.verdict and row.overall != row.judge else ""
        target = joined([overall, verdicts.badge(verdicts.target_outcome(row), is_qualified)], " ")
        return {
            "Items": numbers.count(row.judge.n_items) if sizes_differ else NONE,
            f"Judge with {whom}": numbers.cell(row.judge, digits) if row.verdict else own,
            f"Between {noun.physicians}": numbers.cell(row.panel, digits) if row.verdict else NONE,
            "Difference": numbers.cell(row.difference, digits, signed=True) if row.verdict else NONE,
            "Bias": cell(row.bias, verdicts.bias_digits(row), signed=True),
            "Bias limit": if_any("±{}", verdicts.bias_limit(row)) or NONE,
            "Verdict": (verdicts.badge(row.verdict, is_qualified), if_any(" ({})", reasons))
            if has_verdict
            else NONE,
            "Target": target if row.target_verdict else NONE,
            "Cautions": (reasons or "none") if has_cautions else NONE,
        }

    rows = (
        {GROUP: heading, (corner,): (label, f" ({row.metric_label})" if is_mixed else ""), **cells(row)}
        for heading, group in groups.items()
        for label, row in group.items()
    )
    sizes = (
        "" if sizes_differ else text("Each row rests on {}.", numbers.count(shown[0].judge.n_items, "item"))
    )
    explained = [sizes, *notes, _bias_note(shown, results.designs) if verdicts.has_bias(shown) else ""]
    if any(row.bias_flagged and row.checks["outcome"].get("bias") == "inconclusive" for row in shown):
        explained.append(
            "A bias marked “possibly” has its estimate beyond the limit, but not its whole interval."
        )
    if has_verdict:
        explained.append("Differences were taken before rounding.")
    if any(
        row.judge.n_items and math.isnan((row.difference if row.verdict else row.judge).value)
        for row in shown
    ):
        explained.append("Agreement is undefined where the raters gave one and the same score throughout.")
    return table(caption, rows, *explained, left=["Target"], method=method)


def _bias_note(shown: Sequence[Comparison], designs: Sequence[Design]) -> str:
    ordered = [design for design in designs if design.scale.has_order or design.is_yes_no]
    units = set(map(wording.bias_unit, ordered))
    unit = (
        units.pop()
        if len(units) == 1
        else "the mean difference in points, or in the proportion for a yes or no"
    )
    above = _ABOVE_ZERO.get(tuple(sorted({design.direction for design in ordered})), "")
    whose, items = wording.whose_scores(designs), verdicts.items_of_bias(shown, designs)
    return f"Bias is {unit}, the judge's minus {whose}{items}{above}."
