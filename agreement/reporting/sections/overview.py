"""The main text's one figure and one table, for each kind of study."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from agreement.comparison import Comparison
from agreement.core import Estimate
from agreement.reporting import numbers
from agreement.reporting.document import Block, Figure, Paragraph, Section, Table, Text, joined, text
from agreement.reporting.figures.forest import verdict_forest
from agreement.reporting.figures.overview import estimates_forest, grid_figure, judges_forest
from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis import comparison, panel
from agreement.reporting.sections.analysis.design import study_flow
from agreement.reporting.sections.protocols.vote_findings import leaderboard
from agreement.study import Panel, Results

_MOST_ROWS = 34
_MOST_COLUMNS = 6


@dataclass(frozen=True)
class _Grid:
    """Criteria by judges, or judges by criteria if only that fits a page."""

    corner: str
    rows: list[str]
    columns: list[str]
    cells: Mapping[tuple[str, str], Comparison]
    cut: str

    @classmethod
    def of(cls, results: Results) -> "_Grid":
        cells = {
            (task, judge): one
            for task, analysis in results.analyses.items()
            for judge, one in analysis.comparisons.items()
            if one.judge.n_items
        }
        tasks, judges = list(results.analyses), list(results.judges)
        if len(judges) > _MOST_COLUMNS >= len(tasks):
            return cls(
                "Judge", judges, tasks, {(judge, task): one for (task, judge), one in cells.items()}, ""
            )
        cut = f"Shown are the first {_MOST_COLUMNS} of {len(judges)} judges; the supplement has all."
        shown = judges[:_MOST_COLUMNS]
        cells = {key: one for key, one in cells.items() if key[1] in shown}
        return cls(results.split_by.capitalize(), tasks, shown, cells, cut * (len(judges) > len(shown)))


def overview_figure(results: Results) -> list[Figure]:
    measured, ci = [one for one in results.comparisons if one.judge.n_items], wording.ci(results)
    if not measured:
        return leaderboard(results) or _panel_figure(results)
    metric = wording.capitalised(wording.metric_names(measured))
    standard = wording.standard(one.design for one in results.analyses.values())
    if results.split_by:
        grid = _Grid.of(results)
        bias = " Beside each line is the bias, in bold where it is beyond its limit."
        caption = f"Each judge's agreement with {standard}, with its {ci}."
        caption += bias * any(not math.isnan(one.bias.value) for one in measured)
        draw = partial(grid_figure, grid.rows, grid.columns, grid.cells, metric)
        return [Figure("verdicts", joined([caption, grid.cut], " "), draw)] if grid.cells else []
    (analysis,) = results.analyses.values()
    judged = wording.judged(analysis)
    shown = (judged or measured)[:_MOST_ROWS]
    cut = f" Shown are the first {len(shown)} judges." * (len(judged or measured) > len(shown))
    if not judged:
        draw = partial(judges_forest, shown, metric, wording.direction(analysis.design))
        together = ", on the left simultaneous" * any(
            one.simultaneous and one.target_verdict for one in shown
        )
        return [Figure("verdicts", f"Each judge against {standard}. Lines are {ci}s{together}.{cut}", draw)]
    said = (
        "Left: agreement with a single physician, on the same items. Right: the difference. Agreement is "
        f"non-inferior if the whole line lies right of the dashed margin. Lines are {ci}s",
        ", on the right simultaneous over the exploratory judges" * any(one.simultaneous for one in shown),
        ".",
        " Brackets name the conditions that decided a verdict."
        if any(map(wording.decided_by, shown))
        else "",
        " A hollow mark has a caution, or an unmet target." if any(map(wording.is_qualified, shown)) else "",
        cut,
    )
    return [Figure("verdicts", said, partial(verdict_forest, shown, metric))]


def _panels(results: Results) -> dict[str, Panel]:
    return {name: one.panel for name, one in results.analyses.items() if one.panel}


def _panel_figure(results: Results) -> list[Figure]:
    estimates: dict[str, Estimate] = {}
    labels: dict[str, None] = {}
    for name, one in _panels(results).items():
        if results.split_by:
            estimates[name], labels[one.metrics[one.main].label] = one.coefficients[one.main], None
        else:
            keys = [
                key
                for key, metric in one.metrics.items()
                if metric.kappa_like and one.coefficients[key].n_items
            ]
            estimates = {wording.capitalised(one.metrics[key].label): one.coefficients[key] for key in keys}
    label = wording.capitalised(" or ".join(labels)) or "Agreement beyond chance"
    caption = f"Agreement between physicians. Lines are {wording.ci(results)}s."
    return [Figure("panel", caption, partial(estimates_forest, estimates, label))] if estimates else []


def overview_section(results: Results) -> Section:
    return Section("The ratings and their agreement", [Paragraph(study_flow(results)), *_table(results)])


def _table(results: Results) -> list[Block]:
    analyses, ci = results.analyses, wording.ci(results)
    if not results.split_by:
        (analysis,) = analyses.values()
        if analysis.comparisons:
            return [comparison.verdicts_table(analysis, results)]
        return [panel.coefficients_table(analysis.panel, results)] if analysis.panel else []
    if not (shown := results.comparisons):
        return [_panels_table(results)] if results.panels else []
    designs = [one.design for one in analyses.values()]
    about = f"{wording.capitalised(wording.metric_names(shown))} with {wording.standard(designs)}"
    if len(results.judges) == 1:
        rows = {task: one for task, analysis in analyses.items() for one in analysis.comparisons.values()}
        caption = text("{}, and bias, of {} ({}).", about, results.judges[0], ci)
        first, note = results.split_by.capitalize(), comparison.margin_note(shown)
        return [comparison.comparisons_table(caption, first, {"": rows}, designs, note)]
    grid = _Grid.of(results)
    cells = [[row, *(_cell(grid.cells.get((row, column))) for column in grid.columns)] for row in grid.rows]
    notes = [
        "In square brackets: the same between physicians, on the same items."
        * any(one.verdict for one in shown),
        comparison.bias_note(shown, designs),
        "* With a caution." * any(one.cautions for one in shown),
        grid.cut,
        "The supplement has the intervals.",
    ]
    return [Table(f"{about}, then bias.", [grid.corner, *grid.columns], cells, joined(notes, " "), "l")]


def _cell(one: Comparison | None) -> Text:
    if one is None:
        return comparison.NONE
    digits, outcome = numbers.shared_digits(one.judge, one.panel), wording.outcome(one)
    bias = text(
        "; {}{}",
        numbers.number(one.bias.value, numbers.digits_for(one.bias), signed=True),
        "†" * one.bias_flagged,
    )
    return (
        numbers.number(one.judge.value, digits),
        text(" [{}]", numbers.number(one.panel.value, digits)) if one.verdict else "",
        "" if math.isnan(one.bias.value) else bias,
        (" ", wording.verdict_badge(outcome, bool(one.cautions))) if outcome else "",
        "*" * bool(one.cautions),
    )


def _panels_table(results: Results) -> Table:
    rows: list[list[Text]] = [
        [
            name,
            wording.capitalised(one.metrics[one.main].label),
            numbers.cell(one.coefficients[one.main], panel.DIGITS, percent=one.metrics[one.main].is_share),
            numbers.count(one.coefficients[one.main].n_items),
        ]
        for name, one in _panels(results).items()
    ]
    header = [results.split_by.capitalize(), "Measure", f"Estimate ({wording.ci(results)})", "Items"]
    lacking = [name for name, one in results.analyses.items() if one.panel is None]
    note = (
        text("No item has two physicians' scores on {}.", wording.on_tasks(lacking, results))
        if lacking
        else ""
    )
    return Table("Agreement between physicians.", header, rows, note, "llr")
