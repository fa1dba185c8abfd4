"""How well the physicians agree with each other."""

import math
from collections.abc import Iterator

from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Table, Text, joined, text
from agreement.reporting.sections import wording
from agreement.reporting.sections.protocols.tables import SAID_ELSEWHERE
from agreement.study import Pairs, Panel, Results, Task

# Published reliabilities are often given to three places.
DIGITS = 3
_MOST_PAIRS = 28


def panel_section(analysis: Task, results: Results) -> Section | None:
    panel = analysis.panel
    if panel is None:
        return None
    labels = {key: wording.capitalised(metric.label) for key, metric in panel.metrics.items()}
    caption = f"Each pair of physicians ({wording.ci(results)})."
    blocks: list[Block] = [
        # With no judge, this is the main text's table.
        *[coefficients_table(panel, results)] * bool(analysis.comparisons or analysis.name),
        *wording.grouped_notes(
            {labels[key]: one.notes for key, one in panel.coefficients.items()}, *SAID_ELSEWHERE
        ),
        *_components(panel, analysis),
        *_verification(panel),
        *([pairs_table(caption, panel.pairs)] if panel.pairs.estimates else []),
    ]
    return Section("Reliability of the panel", blocks, list(_methods(panel)))


def coefficients_table(panel: Panel, results: Results) -> Table:
    rows = [
        [
            wording.capitalised(panel.metrics[key].label),
            numbers.cell(one, DIGITS, percent=panel.metrics[key].is_share),
            numbers.count(one.n_items),
            numbers.count(one.n_cases),
        ]
        for key, one in panel.coefficients.items()
    ]
    return Table(
        "Agreement between physicians.",
        ["Measure", f"Estimate ({wording.ci(results)})", "Items", "Cases"],
        rows,
    )


def _methods(panel: Panel) -> Iterator[Text]:
    if panel.physicians:
        yield "Agreement was also computed for pairs of physicians, and for each physician against the rest."
    if panel.components:
        yield "The variance of their scores was split into components for items, physicians and error."


def _components(panel: Panel, analysis: Task) -> Iterator[Block]:
    if panel.components:
        shown = (numbers.number(panel.components[key].value, DIGITS) for key in ("item", "rater", "residual"))
        yield Paragraph(
            text(
                "The variances behind ICC(A,1) are {} between items, {} between physicians and {} residual. "
                "The standard error of measurement of one score is {}, in {}.",
                *shown,
                numbers.cited(panel.components["sem"], DIGITS),
                "shares of the maximum" if analysis.design.maxima_differ else "points",
            ),
            "note",
        )


def _verification(panel: Panel) -> Iterator[Block]:
    said = [
        text(
            "For {}, {} gives {}, {}.",
            panel.coefficients[key].name,
            check.package,
            numbers.number(check.value, DIGITS),
            "the same as here" if check.matches else "which DIFFERS from the value here",
        )
        for key, check in panel.verification.items()
        if not check.skipped
    ]
    differs = any(check.matches is False for check in panel.verification.values())
    if said:
        yield Paragraph(("Independent check. ", joined(said, " ")), "warning" if differs else "note")


def pairs_table(caption: Text, pairs: Pairs) -> Table:
    sizes = {pair: max(one.n_items for one in own.values()) for pair, own in pairs.estimates.items()}
    largest = set(sorted(sizes, key=lambda pair: -sizes[pair])[:_MOST_PAIRS])
    rows: list[list[Text]] = [
        [*pair, numbers.count(sizes[pair]), *(numbers.cell(one, DIGITS) for one in own.values())]
        for pair, own in pairs.estimates.items()
        if pair in largest
    ]
    first = next(iter(pairs.estimates.values()))
    labels = ["Cohen's kappa" if key == "cohen_kappa" else one.name for key, one in first.items()]
    note = [
        (
            f"Shown are the {len(rows)} of {pairs.n_pairs:,} pairs who share the most items."
            if pairs.n_pairs > len(rows)
            else ""
        ),
        (
            "A pair's coefficient is undefined if both gave one and the same score throughout."
            if any(math.isnan(one.value) for own in pairs.estimates.values() for one in own.values())
            else ""
        ),
    ]
    return Table(caption, ["First", "Second", "Items", *labels], rows, joined(note, " "), "llr")
