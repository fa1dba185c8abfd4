"""The main figure and the main table."""

import math
from collections.abc import Iterable, Iterator

from agreement.comparison import Comparison
from agreement.core import capitalised, noun
from agreement.reporting import numbers
from agreement.reporting.document import Figure, Paragraph, Section, Table, Text, if_any, joined, text
from agreement.reporting.figures.forest import Mark, Row, forest_figures
from agreement.reporting.sections import verdicts, wording
from agreement.reporting.sections.analysis.design import study_flow
from agreement.reporting.sections.analysis.panel import coefficients_table
from agreement.reporting.sections.comparison_table import Groups, comparison_table
from agreement.reporting.sections.protocols.vote_findings import leaderboard
from agreement.study import Results

_OWN, _DIFFERENCE, _BIAS = "Agreement", "Difference", "Bias"


def _groups(results: Results) -> Groups:
    """A row for each task, under its judge. The row of a task with no name is the judge's."""
    if only := results.tasks.get(""):
        return {"": only.comparisons}
    return {judge: own for judge in results.judges if (own := results.of_judge(judge))}


def overview_figures(results: Results) -> list[Figure]:
    if not results.measured:
        return leaderboard(results) or _panel_figures(results)
    metric = capitalised(verdicts.metric_names(results.measured))
    unit = "Proportion" if all(design.is_yes_no for design in results.designs) else "Points"
    groups = {
        heading: [_row(label, comparison, results) for label, comparison in group.items()]
        for heading, group in _groups(results).items()
    }
    axis_labels = {_OWN: metric, _DIFFERENCE: metric, _BIAS: unit}
    return forest_figures("verdicts", joined(_caption(results), " "), axis_labels, groups)


def _caption(results: Results) -> Iterator[Text]:
    measured, metric = results.measured, verdicts.metric_names(results.measured)
    if alone := [row for row in measured if not row.verdict]:
        target = "; the shaded range meets the target" if any(row.target_verdict for row in alone) else ""
        yield f"Agreement: each judge's {metric} with {wording.standard(results.designs)}{target}."
    if judged := next((row for row in measured if row.verdict), None):
        yield text(
            "Difference: each judge's {} with {}, against that between {}; above 0 favours the judge. Agreement is "
            "non-inferior if the whole line lies in the shaded range, which begins at {}.",
            metric,
            noun.a_physician,
            noun.physicians,
            numbers.exact(judged.checks["limit"]["agreement"]),
        )
    if verdicts.has_bias(measured):
        limit = (
            "; a dot in the shaded range is within the limit"
            if any(map(verdicts.bias_limit, measured))
            else ""
        )
        yield f"Bias: the judge's mean score minus {wording.whose_scores(results.designs)}{limit}."
    yield from (f"Lines are {wording.ci(results)}s.", _adjustments(results, alone))


def _row(label: str, comparison: Comparison, results: Results) -> Row:
    marks = {_BIAS: [Mark(comparison.bias, (-comparison.bias_limit, comparison.bias_limit))]}
    if comparison.verdict:
        marks[_DIFFERENCE] = [Mark(comparison.difference, (-comparison.margin, math.inf))]
    elif comparison.target is None or not comparison.target_verdict:
        marks[_OWN] = [Mark(comparison.judge)]
    else:
        judge = next(
            task.judges[comparison.name] for task in results.tasks.values() if comparison.name in task.judges
        )
        met = (
            (comparison.target, math.inf)
            if judge.definition.higher_is_better
            else (-math.inf, comparison.target)
        )
        marks[_OWN] = [Mark(verdicts.held_to_target(comparison)[0], met)]
    outcome = verdicts.outcome(comparison)
    badge = verdicts.badge(outcome, verdicts.is_qualified(comparison, results))
    return Row(label, marks, badge if outcome or verdicts.is_withheld(comparison) else None)


def _adjustments(results: Results, with_target: Iterable[Comparison]) -> Text:
    """Say which intervals are wider than plain ones. `with_target` are the rows that would show a target's interval."""
    decided = [row for row in results.comparisons if verdicts.outcome(row)]
    judges = "the other judges" if results.choices["primary"].declared else "judges"
    is_over = {
        judges: len({row.name for row in decided if row.simultaneous and row.exploratory}) > 1,
        results.task_noun.plural: decided and any(results.tasks) and results.choices["simultaneous"].value,
    }
    adjusted = (
        "of the differences" if any(row.verdict for row in decided) else "",
        "held against the target" if any(row.target_verdict for row in with_target) else "",
    )
    simultaneous = if_any(
        "The intervals {} are adjusted for the number of {}.",
        joined(adjusted, " and those "),
        " and ".join(what for what, is_so in is_over.items() if is_so),
    )
    repeated = "The intervals are repeated CIs, which allow for the planned analyses."
    return joined([repeated if any(row.look for row in decided) else "", simultaneous], " ")


def _panel_figures(results: Results) -> list[Figure]:
    """A row for each task, or if there is only one, for each coefficient."""
    rows = [
        Row(task or capitalised(metric.label), {_OWN: [Mark(panel.coefficients[key])]})
        for task, panel in results.panels.items()
        for key, metric in panel.metrics.items()
        if (key == panel.main if task else metric.kappa_like) and panel.coefficients[key].n_items
    ]
    labels = wording.either(panel.metrics[panel.main].label for task, panel in results.panels.items() if task)
    caption = f"Agreement between {noun.physicians}. Lines are {wording.ci(results)}s."
    return forest_figures(
        "panel", caption, {_OWN: capitalised(labels) or "Agreement beyond chance"}, {"": rows}
    )


def overview_section(results: Results) -> Section:
    main = _verdicts_table(results) if results.comparisons else coefficients_table(results.tasks, results)
    return Section("The ratings and their agreement", [Paragraph(study_flow(results)), main])


def _verdicts_table(results: Results) -> Table:
    shown, whom = results.comparisons, wording.standard(results.designs)
    bias = ", and bias" if verdicts.has_bias(shown) else ""
    margin = next((verdicts.margin_phrase(row) for row in shown if row.verdict), "")
    return comparison_table(
        f"Agreement ({verdicts.metric_names(shown)}) with {whom}{bias}, with {wording.ci(results)}s.",
        capitalised(results.task_noun.singular) if any(results.tasks) else "Judge",
        _groups(results),
        results,
        if_any(
            "Both agreements use the same items; a difference above 0 favours the judge. Verdicts are at {}.",
            margin,
        ),
        _adjustments(results, shown),
        *verdicts.extreme_limits(results),
    )
