"""How judges agree with each other and with themselves, and the confusion matrices."""

from dataclasses import replace
from functools import partial

from agreement.core import capitalised, noun
from agreement.reporting import numbers
from agreement.reporting.document import Figure, Paragraph, Section, Table
from agreement.reporting.figures.heatmaps import confusion_figure
from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis.panel import pairs_table
from agreement.reporting.sections.tables import table
from agreement.study import Results, Task

_GRID_SIZES = range(5, 13)
_MOST_MATRICES, _MOST_LEVELS = 12, 40


def among_judges_section(task: Task, results: Results) -> Section | None:
    estimates = {
        frozenset(pair): found for pair, own in task.judge_pairs.estimates.items() for found in own.values()
    }
    if not estimates:
        return None
    judges = [name for name in results.judges if any(name in pair for pair in estimates)]
    label = next(iter(estimates.values())).name

    def grid() -> Table:
        rows = (
            {
                "Judge": f"({number}) {judge}",
                **{
                    f"({column})": numbers.number(found.value)
                    if column < number and (found := estimates.get(frozenset([judge, other])))
                    else ""
                    for column, other in enumerate(judges[:-1], 1)
                },
            }
            for number, judge in enumerate(judges, 1)
        )
        caption = f"{capitalised(label)} of each pair of judges, on all the items that both scored."
        return table(caption, rows, "The JSON results hold the intervals.")

    caption = f"Each pair of judges, on all the items that both scored ({wording.ci(results)})."
    said = "Judges can share errors, so their agreement with each other is no evidence that they are right."
    shown = grid() if len(judges) in _GRID_SIZES else pairs_table(caption, task.judge_pairs)
    # Elsewhere the Methods have named the metric already.
    metric = "" if results.comparisons or results.panels else f", as {label}"
    method = f"The judges' agreement with each other was computed pair by pair{metric}."
    return Section("Judges against each other", [Paragraph(said), shown], [method])


def repeats_section(task: Task, results: Results) -> Section:
    labels = dict.fromkeys(estimate.name for estimate in task.self_agreement.values())
    rows = (
        {
            "Rater": (name, f" ({estimate.name})" if len(labels) > 1 else ""),
            "Runs": numbers.count(task.design.raters[name].n_runs),
            "Items": numbers.count(estimate.n_items),
            f"{capitalised(wording.either(labels))} ({wording.ci(results)})": numbers.cell(estimate),
        }
        for name, estimate in task.self_agreement.items()
    )
    note = "Every other estimate describes a single run, never the mean of runs."
    method = "Where a rater scored items repeatedly, statistics of pairs of scores were averaged over runs."
    return Section("Repeated runs", [table("Each rater against its own repeats.", rows, note)], [method])


def confusion_section(task: Task, results: Results) -> Section:
    design, title = task.design, "Confusion matrices"
    found = [
        (f"Between {noun.physicians}", f"Another {noun.physician}'s", task.panel and task.panel.confusion)
    ]
    found += ((name, "Judge's score", judge.confusion) for name, judge in task.judges.items())
    words = dict(zip(design.levels, design.labels, strict=True))
    matrices = [
        (name, across, replace(matrix, levels=tuple(words.get(level, level) for level in matrix.levels)))
        for name, across, matrix in found
        if matrix
    ]
    if matrices and (n_levels := len(matrices[0][2].levels)) > _MOST_LEVELS:
        said = f"With {n_levels} labels the matrices are too large to draw. The JSON results hold them."
        return Section(title, [Paragraph(said)])
    caption = (
        "How often each pair of scores was given. The outlined cells agree",
        ""
        if design.scale.kind == "nominal"
        else f"; cells to their right are scores higher than the {noun.physician}'s",
        ". Each item counts once, ",
        "whatever its sampling weight, " if design.weight or task.corrections else "",
        "shared among its pairs of raters; counts are rounded, and exact in the JSON results.",
        " Either system could be called a, so each pair of votes counts half each way round."
        if design.is_vote
        else "",
    )
    figures = [
        Figure(
            wording.figure_name("confusion", task.name, number),
            caption,
            partial(confusion_figure, page, f"{noun.Physician}'s score"),
        )
        for number, page in wording.pages(matrices, _MOST_MATRICES)
    ]
    return Section(title, figures)
