"""How judges agree with each other and with themselves, and the confusion matrices."""

from dataclasses import replace
from functools import partial

from agreement.reporting import numbers
from agreement.reporting.document import Block, Figure, Paragraph, Section, Table, Text
from agreement.reporting.figures.heatmaps import confusion_figure
from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis.panel import pairs_table
from agreement.study import Pairs, Results, Task

_GRID_SIZES = range(5, 13)
_MOST_MATRICES = 12
_MOST_LEVELS = 40


def among_judges_section(analysis: Task, results: Results) -> Section | None:
    pairs = analysis.judge_pairs
    if not pairs.estimates:
        return None
    judges = [name for name in results.judges if any(name in pair for pair in pairs.estimates)]
    caption = f"Each pair of judges, on all the items that both scored ({wording.ci(results)})."
    said = "Judges can share errors, so their agreement with each other is no evidence that they are right."
    table = _grid(judges, pairs) if len(judges) in _GRID_SIZES else pairs_table(caption, pairs)
    (first,) = next(iter(pairs.estimates.values())).values()
    # Elsewhere the Methods have named the metric already.
    metric = f", as {first.name}" if not results.comparisons and not results.panels else ""
    method = f"The judges' agreement with each other was computed pair by pair{metric}."
    return Section("Judges against each other", [Paragraph(said), table], [method])


def _grid(judges: list[str], pairs: Pairs) -> Table:
    estimates = {frozenset(pair): one for pair, own in pairs.estimates.items() for one in own.values()}
    rows: list[list[Text]] = []
    for index, judge in enumerate(judges):
        earlier = (estimates.get(frozenset([judge, other])) for other in judges[:index])
        cells = ["" if one is None else numbers.number(one.value) for one in earlier]
        rows.append([f"({index + 1}) {judge}", *cells, *[""] * (len(judges) - 1 - index)])
    label = wording.capitalised(next(iter(estimates.values())).name)
    header = ["Judge", *(f"({index + 1})" for index in range(len(judges) - 1))]
    caption = f"{label} of each pair of judges, on all the items that both scored."
    return Table(caption, header, rows, "The JSON results hold the intervals.")


def repeats_section(analysis: Task, results: Results) -> Section | None:
    if not analysis.self_agreement:
        return None
    rows = [
        [
            (name, (f" ({one.name})" if name in analysis.design.judge_scales else "")),
            numbers.count(analysis.design.raters[name].n_runs),
            numbers.count(one.n_items),
            numbers.cell(one),
        ]
        for name, one in analysis.self_agreement.items()
    ]
    label = wording.capitalised(
        " or ".join(dict.fromkeys(one.name for one in analysis.self_agreement.values()))
    )
    header = ["Rater", "Runs", "Items", f"{label} ({wording.ci(results)})"]
    note = "Every other figure describes a single run, never the mean of runs."
    method = "Where a rater scored items repeatedly, statistics of pairs of scores were averaged over runs."
    return Section(
        "Repeated runs", [Table("Each rater against its own repeats.", header, rows, note)], [method]
    )


def confusion_section(analysis: Task, results: Results) -> Section | None:
    tables = [(name, one.confusion) for name, one in analysis.judges.items() if one.confusion]
    if between := analysis.panel and analysis.panel.confusion:
        tables.insert(0, ("Between physicians", between))
    if not tables:
        return None
    words = dict(zip(analysis.design.levels, analysis.design.labels, strict=True))
    tables = [
        (name, replace(table, levels=tuple(words.get(level, level) for level in table.levels)))
        for name, table in tables
    ]
    if (n_levels := len(tables[0][1].levels)) > _MOST_LEVELS:
        said = f"With {n_levels} labels the matrices are too large to draw. The JSON results hold them."
        return Section("Confusion matrices", [Paragraph(said)])
    caption: tuple[str, ...] = (
        "How often each pair of scores was given. The outlined cells agree",
        (
            "; cells to their right are scores higher than the physician's"
            if analysis.design.scale_kind != "nominal"
            else ""
        ),
        ". Each item counts once, whatever its sampling weight, shared"
        if analysis.design.weight or analysis.corrections
        else ". Each item counts once, shared",
        " among its pairs of raters; counts are rounded, and exact in the JSON results.",
    )
    if analysis.design.is_vote:
        caption = (
            *caption,
            " Either system could be called a, so each pair of votes counts half each way round.",
        )
    blocks: list[Block] = []
    for start in range(0, len(tables), _MOST_MATRICES):
        name = wording.figure_name(
            "confusion" + (f"-{start // _MOST_MATRICES + 1}" if start > 0 else ""), analysis.name
        )
        page = tables[start : start + _MOST_MATRICES]
        blocks.append(Figure(name, caption, partial(confusion_figure, page, bool(between) and not start)))
    return Section("Confusion matrices", blocks)
