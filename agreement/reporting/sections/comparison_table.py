"""The table of comparisons, for any number of judges, criteria or subgroups."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from agreement.comparison import Comparison
from agreement.reporting import numbers
from agreement.reporting.document import Table, Text, joined, text
from agreement.reporting.sections import cautions, wording
from agreement.study import Design, Results

# By the heading of a group of rows, which may be empty, and then by the label of a row.
Groups: TypeAlias = Mapping[str, Mapping[str, Comparison]]
_NONE = "–"
# By the declared directions of the scales.
_ABOVE_ZERO: dict[tuple[int, ...], str] = {
    (1,): "; above 0 is lenient",
    (-1,): "; above 0 is strict",
    (-1, 1): "; above 0 is lenient, or strict where a high score is worse",
}


def comparison_table(caption: Text, corner: str, groups: Groups, results: Results, note: Text = "") -> Table:
    shown = [comparison for group in groups.values() for comparison in group.values()]
    columns, rows = _columns(shown, results), list[Sequence[Text]]()
    is_mixed = len({comparison.metric_label for comparison in shown}) > 1
    for heading, group in groups.items():
        rows += [[heading]] if heading else []
        for label, comparison in group.items():
            metric = f" ({comparison.metric_label})" if is_mixed else ""
            rows.append([(label, metric), *(cell(comparison) for cell in columns.values())])
    designs = [analysis.design for analysis in results.analyses.values()]
    notes = [_items_note(shown), note, _bias_note(shown, designs)]
    if any(row.bias_flagged and row.checks["outcome"].get("bias") == "inconclusive" for row in shown):
        notes.append(
            "A bias marked “possibly” has its estimate beyond the limit, but not its whole interval."
        )
    if any(row.verdict for row in shown):
        notes.append("Differences were taken before rounding.")
    if any(
        row.judge.n_items and math.isnan((row.difference if row.verdict else row.judge).value)
        for row in shown
    ):
        notes.append("Agreement is undefined where the raters gave one and the same score throughout.")
    align = "".join("l" if heading in ("Verdict", "Target", "Cautions") else "r" for heading in columns)
    return Table(caption, [corner, *columns], rows, joined(notes, " "), f"l{align}")


def _columns(shown: Sequence[Comparison], results: Results) -> dict[str, Callable[[Comparison], Text]]:
    """Return the heading and the cell of each column that has something to say."""

    def beside(side: str) -> Callable[[Comparison], Text]:
        def cell(comparison: Comparison) -> Text:
            if not comparison.verdict:
                return numbers.cell(*wording.own_figure(comparison)) if side == "judge" else _NONE
            digits = wording.verdict_digits(comparison)
            return numbers.cell(getattr(comparison, side), digits, signed=side == "difference")

        return cell

    def bias(comparison: Comparison) -> Text:
        if math.isnan(comparison.bias.value):
            return _NONE
        return numbers.cell(comparison.bias, wording.bias_digits(comparison), signed=True)

    def verdict(comparison: Comparison) -> Text:
        badge = wording.verdict_badge(comparison.verdict, cautions.is_qualified(comparison, results))
        reasons = cautions.reasons(comparison, results)
        return (badge, f" ({reasons})" if reasons else "")

    def target(comparison: Comparison) -> Text:
        is_apart = comparison.verdict and comparison.overall != comparison.judge
        estimate = (numbers.cell(*wording.own_figure(comparison)), " on all graded items") if is_apart else ""
        outcome = wording.target_outcome(comparison)
        return joined(
            [estimate, wording.verdict_badge(outcome, cautions.is_qualified(comparison, results))], " "
        )

    has_verdict = any(comparison.verdict for comparison in shown)
    has_reference = all(comparison.reference for comparison in shown)
    has_cautions = any(cautions.reasons(comparison, results) for comparison in shown)
    columns: list[tuple[str, Callable[[Comparison], Text], bool]] = [
        ("Items", lambda comparison: numbers.count(comparison.judge.n_items), not _items_note(shown)),
        (f"Judge with {'the reference' if has_reference else 'a physician'}", beside("judge"), True),
        ("Between physicians", beside("panel"), has_verdict),
        ("Difference", beside("difference"), has_verdict),
        ("Bias", bias, any(not math.isnan(comparison.bias.value) for comparison in shown)),
        ("Verdict", verdict, has_verdict),
        ("Target", target, any(comparison.target_verdict for comparison in shown)),
        ("Cautions", lambda row: cautions.reasons(row, results) or "none", has_cautions and not has_verdict),
    ]
    return {heading: cell for heading, cell, is_shown in columns if is_shown}


def _items_note(shown: Sequence[Comparison]) -> Text:
    """Empty if the rows differ in their number of items."""
    if len({comparison.judge.n_items for comparison in shown}) > 1:
        return ""
    return text("Each row rests on {}.", numbers.count(shown[0].judge.n_items, "item"))


def _bias_note(shown: Sequence[Comparison], designs: Sequence[Design]) -> str:
    if all(math.isnan(comparison.bias.value) for comparison in shown):
        return ""
    ordered = [design for design in designs if design.scale.has_order or design.is_yes_no]
    units = {wording.bias_unit(design) for design in ordered}
    unit = (
        units.pop()
        if len(units) == 1
        else "the mean difference in points, or in the proportion for a yes or no"
    )
    above = _ABOVE_ZERO.get(tuple(sorted({design.direction for design in ordered})), "")
    whose, items = wording.whose_scores(designs), wording.items_of_bias(shown, designs)
    return f"Bias is {unit}, the judge's minus {whose}{items}{above}."
