"""The main figure and the main table."""

import math

from agreement.comparison import Comparison
from agreement.reporting import numbers
from agreement.reporting.document import Block, Figure, Paragraph, Section, Table, Text, joined, text
from agreement.reporting.figures.forest import Mark, Row, forest_figures
from agreement.reporting.sections import cautions, wording
from agreement.reporting.sections.analysis import panel
from agreement.reporting.sections.analysis.design import study_flow
from agreement.reporting.sections.comparison_table import Groups, comparison_table
from agreement.reporting.sections.protocols.vote_findings import leaderboard
from agreement.study import Results

_OWN, _DIFFERENCE, _BIAS = "Agreement", "Difference", "Bias"


def _groups(results: Results) -> Groups:
    """A row for each judge; or for each criterion, under its judge."""
    if not results.split_by:
        return {"": {comparison.name: comparison for comparison in results.comparisons}}
    return {judge: own for judge in results.judges if (own := wording.of_judge(judge, results))}


def overview_figures(results: Results) -> list[Figure]:
    measured = [comparison for comparison in results.comparisons if comparison.judge.n_items]
    if not measured:
        return leaderboard(results) or _panel_figures(results)
    metric, designs = wording.metric_names(measured), [task.design for task in results.analyses.values()]
    judged = [comparison for comparison in measured if comparison.verdict]
    alone = [comparison for comparison in measured if not comparison.verdict]
    caption: list[Text] = []
    if alone:
        target = "; the shaded range meets the target" if any(row.target_verdict for row in alone) else ""
        caption.append(f"Agreement: each judge's {metric} with {wording.standard(designs)}{target}.")
    if judged:
        said = "Difference: each judge's {} with a physician, against that between physicians; above 0 favours the "
        said += (
            "judge. Agreement is non-inferior if the whole line lies in the shaded range, which begins at {}."
        )
        caption.append(text(said, metric, numbers.exact(judged[0].checks["limit"]["agreement"])))
    if any(not math.isnan(comparison.bias.value) for comparison in measured):
        has_limit = any(not math.isnan(comparison.bias_limit) for comparison in measured)
        limit = "; a dot in the shaded range is within the limit" if has_limit else ""
        caption.append(f"Bias: the judge's mean score minus {wording.whose_scores(designs)}{limit}.")
    caption += [f"Lines are {wording.ci(results)}s.", _adjustments(results)]
    axis_labels = {
        _OWN: wording.capitalised(metric),
        _DIFFERENCE: wording.capitalised(metric),
        _BIAS: "Proportion" if all(design.is_yes_no for design in designs) else "Points",
    }
    groups = {
        heading: [_row(label, comparison, results) for label, comparison in group.items()]
        for heading, group in _groups(results).items()
    }
    return forest_figures("verdicts", joined(caption, " "), axis_labels, groups)


def _row(label: str, comparison: Comparison, results: Results) -> Row:
    marks = {_BIAS: [Mark(comparison.bias, (-comparison.bias_limit, comparison.bias_limit))]}
    if comparison.verdict:
        marks[_DIFFERENCE] = [Mark(comparison.difference, (-comparison.margin, math.inf))]
    elif comparison.target is None or not comparison.target_verdict:
        marks[_OWN] = [Mark(comparison.judge)]
    else:
        details = (
            task.judges[comparison.name]
            for task in results.analyses.values()
            if comparison.name in task.judges
        )
        is_rising = next(details).definition.higher_is_better
        met = (comparison.target, math.inf) if is_rising else (-math.inf, comparison.target)
        marks[_OWN] = [Mark(wording.own_figure(comparison)[0], met)]
    outcome = wording.outcome(comparison)
    badge = wording.verdict_badge(outcome, cautions.is_qualified(comparison, results))
    return Row(label, marks, badge if outcome or wording.is_withheld(comparison) else None)


def _adjustments(results: Results) -> str:
    """Say which intervals are wider than plain ones."""
    decided = [comparison for comparison in results.comparisons if wording.outcome(comparison)]
    over = []
    if len({row.name for row in decided if row.simultaneous and row.exploratory}) > 1:
        over.append("the other judges" if results.choices["primary"].declared else "judges")
    if results.split_by and results.choices["simultaneous"].value:
        over.append(wording.kinds(results))
    if any(row.look for row in decided):
        over.append("planned analyses")
    which = "of the differences" if any(row.verdict for row in decided) else "held against the target"
    return (
        f"The intervals {which} are adjusted for the number of {' and '.join(over)}."
        if decided and over
        else ""
    )


def _panel_figures(results: Results) -> list[Figure]:
    """A row for each criterion, or if there is only one, for each coefficient."""
    rows = []
    for task, analysis in wording.by_task(results).items():
        if found := analysis.panel:
            comparable = [key for key, metric in found.metrics.items() if metric.kappa_like]
            for key in [found.main] if task else comparable:
                label = task or wording.capitalised(found.metrics[key].label)
                rows += (
                    [Row(label, {_OWN: [Mark(found.coefficients[key])]})]
                    if found.coefficients[key].n_items
                    else []
                )
    labels = dict.fromkeys(found.metrics[found.main].label for found in results.panels)
    axis_label = wording.capitalised(" or ".join(labels)) if results.split_by else "Agreement beyond chance"
    caption = f"Agreement between physicians. Lines are {wording.ci(results)}s."
    return forest_figures("panel", caption, {_OWN: axis_label}, {"": rows})


def overview_section(results: Results) -> Section:
    blocks: list[Block] = [Paragraph(study_flow(results))]
    if results.comparisons:
        blocks.append(_verdicts_table(results))
    elif results.panels:
        blocks.append(
            _panels_table(results)
            if results.split_by
            else panel.coefficients_table(results.panels[0], results)
        )
    return Section("The ratings and their agreement", blocks)


def _verdicts_table(results: Results) -> Table:
    shown = results.comparisons
    whom = wording.standard(task.design for task in results.analyses.values())
    bias = ", and bias" if any(not math.isnan(comparison.bias.value) for comparison in shown) else ""
    caption = f"Agreement ({wording.metric_names(shown)}) with {whom}{bias}, with {wording.ci(results)}s."
    note: list[Text] = [_adjustments(results), wording.extreme_limits(results)]
    if judged := next((comparison for comparison in shown if comparison.verdict), None):
        said = (
            "Both agreements use the same items; a difference above 0 favours the judge. Verdicts are at {}."
        )
        note.insert(0, text(said, wording.margin_phrase(judged)))
    corner = (results.split_by or "judge").capitalize()
    return comparison_table(caption, corner, _groups(results), results, joined(note, " "))


def _panels_table(results: Results) -> Table:
    rows: list[list[Text]] = []
    for task, analysis in results.analyses.items():
        if found := analysis.panel:
            metric, estimate = found.metrics[found.main], found.coefficients[found.main]
            cell = numbers.cell(estimate, percent=metric.is_share)
            rows.append([task, wording.capitalised(metric.label), cell, numbers.count(estimate.n_items)])
    header = [results.split_by.capitalize(), "Measure", f"Estimate ({wording.ci(results)})", "Items"]
    lacking = [task for task, analysis in results.analyses.items() if analysis.panel is None]
    note = text("No item has two physicians' scores{}.", wording.where(lacking, results)) if lacking else ""
    return Table("Agreement between physicians.", header, rows, note, "llr")
