"""How well the physicians agree with each other."""

import math
from collections.abc import Mapping

from agreement.core import capitalised, noun
from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Table, Text, if_any, joined, text
from agreement.reporting.sections import wording
from agreement.reporting.sections.tables import NONE, table
from agreement.study import Pairs, Panel, Results, Task

# Published reliabilities are often given to three places.
DIGITS = 3
_MOST_PAIRS = 28


def panel_section(task: Task, results: Results) -> Section | None:
    if (panel := task.panel) is None:
        return None
    notes = {
        capitalised(panel.metrics[key].label): estimate.notes for key, estimate in panel.coefficients.items()
    }
    blocks: list[Block] = [
        # With no judge and no other task, this is the main text's table.
        *([coefficients_table({"": task}, results)] if task.comparisons or task.name else []),
        *wording.note_lists(notes, *wording.SAID_ELSEWHERE),
        Paragraph(_components(panel, task) if panel.components else "", "note"),
        _verification(panel),
        pairs_table(f"Each pair of {noun.physicians} ({wording.ci(results)}).", panel.pairs),
    ]
    by_pairs = (
        f"Agreement was also computed for pairs of {noun.physicians}, and for each {noun.physician} against the "
        "rest."
    )
    components = (
        f"The variance of their scores was split into components for items, {noun.physicians} and error."
    )
    methods = [by_pairs if panel.physicians else "", components if panel.components else ""]
    return Section("Reliability of the panel", blocks, methods)


def coefficients_table(tasks: Mapping[str, Task], results: Results) -> Table:
    """Show the main coefficient of each named task, or every coefficient of a task with no name."""
    rows = (
        {
            capitalised(results.task_noun.singular): name or NONE,
            "Measure": capitalised(panel.metrics[key].label),
            f"Estimate ({wording.ci(results)})": numbers.cell(
                estimate, DIGITS, percent=panel.metrics[key].is_share
            ),
            "Items": numbers.count(estimate.n_items),
            "Cases": numbers.count(estimate.n_cases),
        }
        for name, task in tasks.items()
        if (panel := task.panel)
        for key, estimate in panel.coefficients.items()
        if key == panel.main or not name
    )
    lacking = wording.where((name for name, task in tasks.items() if task.panel is None), results)
    note = if_any("No item has two {}' scores{}.", noun.physicians, lacking)
    return table(f"Agreement between {noun.physicians}.", rows, note)


def _components(panel: Panel, task: Task) -> Text:
    return text(
        f"The variances behind ICC(A,1) are {{}} between items, {{}} between {noun.physicians} and {{}} residual. "
        "The standard error of measurement of one score is {}, in {}.",
        *(numbers.number(panel.components[key].value, DIGITS) for key in ("item", "rater", "residual")),
        numbers.cited(panel.components["sem"], DIGITS),
        "shares of the maximum" if task.design.maxima_differ else "points",
    )


def _verification(panel: Panel) -> Paragraph:
    said = (
        text(
            "For {}, {} gives {}, {}.",
            panel.coefficients[key].name,
            check.package,
            numbers.number(check.value, DIGITS),
            "the same as here" if check.matches else "which DIFFERS from the value here",
        )
        for key, check in panel.verification.items()
        if not check.skipped
    )
    differs = any(check.matches is False for check in panel.verification.values())
    return Paragraph(if_any("Independent check. {}", joined(said, " ")), "warning" if differs else "note")


def pairs_table(caption: Text, pairs: Pairs) -> Table:
    sizes = {
        pair: max(estimate.n_items for estimate in own.values()) for pair, own in pairs.estimates.items()
    }
    largest = set(sorted(sizes, key=lambda pair: -sizes[pair])[:_MOST_PAIRS])
    rows = (
        {
            "First": pair[0],
            "Second": pair[1],
            "Items": numbers.count(sizes[pair]),
            **{
                "Cohen's kappa" if key == "cohen_kappa" else estimate.name: numbers.cell(estimate, DIGITS)
                for key, estimate in own.items()
            },
        }
        for pair, own in pairs.estimates.items()
        if pair in largest
    )
    cut = f"Shown are the {len(largest)} of {pairs.n_pairs:,} pairs who share the most items."
    undefined = "A pair's coefficient is undefined if both gave one and the same score throughout."
    has_undefined = any(
        math.isnan(estimate.value) for own in pairs.estimates.values() for estimate in own.values()
    )
    return table(
        caption, rows, cut if pairs.n_pairs > len(largest) else "", undefined if has_undefined else ""
    )
