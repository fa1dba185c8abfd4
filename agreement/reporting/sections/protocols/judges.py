"""Judges under the benchmarks' own protocols, and a model against reference assessments."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from agreement.core import noun, with_code
from agreement.protocols import ANY_CERTAINTY, LEAST_WEIGHT, PHYSICIANS, BenchmarkTable, MetaEvaluation
from agreement.reporting.document import (
    Block,
    Figure,
    Finding,
    Paragraph,
    Section,
    Strong,
    Table,
    Text,
    if_any,
    text,
)
from agreement.reporting.figures.protocols import draw_macro_f1, label_of
from agreement.reporting.numbers import Bounds, count, digits_for, exact, number
from agreement.reporting.references import GRAND_ROUNDS, HEALTHBENCH
from agreement.reporting.sections import verdicts, wording
from agreement.reporting.sections.tables import GROUP, NONE, Cells, Row, bounded, cell, rows_of, table
from agreement.study import Results

_MOST_TASKS_ACROSS, _MOST_DRAWN = 6, 16


def grader_name(name: str) -> str:
    return noun.Physicians if name == PHYSICIANS else name


def benchmark_section(result: BenchmarkTable, results: Results) -> Iterator[Section]:
    def in_full(task: str, rater: str, row: Row) -> Cells:
        kappa, gap = Bounds.of(row, "kappa"), Bounds.of(row, "difference")
        digits = max(digits_for(kappa), digits_for(gap, apart_from=-result.margin))
        return {
            GROUP: str(task),
            "Rater": grader_name(rater),
            "Accuracy": bounded(row, "accuracy", percent=True),
            "Kappa": cell(kappa, digits),
            f"Kappa minus {noun.physicians}'": cell(gap, digits, signed=True),
            "Bias, points": bounded(row, "bias", signed=True),
            "Verdict": verdicts.verdict_cell(row),
        }

    has_judges = list(result.cells.index) != [PHYSICIANS]
    rule = text(
        "Each difference is from the {}' kappa on that judge's items. Verdicts use kappa, at a margin of {}, with the "
        "same further conditions as elsewhere.",
        noun.physicians,
        exact(result.margin),
    )
    with_intervals = table(
        f"The same with intervals by case ({wording.ci(results)}){', and verdicts' if has_judges else ''}.",
        (in_full(task, rater, row) for (task, rater), row in rows_of(result.table)),
        "Here scores are not rounded.",
        rule if has_judges else "",
    )
    # Each task's own section has these.
    said = ["not-compared", "missing-scores", *", ".join(result.table["cautions"]).split(", ")]
    method = text(
        "Following GRAND-ROUNDS ({}), each task also had an accuracy within a tolerance, and a quadratic-weighted "
        "kappa of scores rounded to whole points.",
        GRAND_ROUNDS,
    )
    blocks: list[Block] = [
        _as_published(result),
        with_intervals,
        *wording.note_lists({"": result.notes}, *said),
    ]
    yield Section(f"{'Judges' if has_judges else noun.Physicians} by task", blocks, [method])


def _as_published(result: BenchmarkTable) -> Table:
    entries = dict(rows_of(result.table))

    def brief(task: str, rater: str) -> Text:
        if (row := entries.get((task, rater))) is None or pd.isna(row["accuracy"]):
            return NONE
        mark = " †" if row["opposite"] else ""
        return text("{} ({}){}", number(row["accuracy"], percent=True), number(row["kappa_rounded"]), mark)

    tasks, raters = list(map(str, result.cells.columns)), list(result.cells.index)
    rows: list[Cells] = (
        [{"Task": task, **{(grader_name(rater),): brief(task, rater) for rater in raters}} for task in tasks]
        if len(tasks) > max(_MOST_TASKS_ACROSS, len(raters))
        else [
            {"Rater": grader_name(rater), **{(task.replace("_", " "),): brief(task, rater) for task in tasks}}
            for rater in raters
        ]
    )
    tolerances = wording.grouped(
        dict.fromkeys((row["tolerance"], task) for (task, _), row in entries.items())
    )
    counted_as = "; ".join(f"{tolerance} on {', '.join(own)}" for tolerance, own in tolerances.items())
    return table(
        "Accuracy (kappa) of each rater on each task.",
        rows,
        f"Accuracy is agreement with one {noun.physician}, {counted_as}.",
        "Kappa is quadratic-weighted, and taken after rounding to whole points.",
        f"† One of the two is above the {noun.physicians}' and the other below."
        if result.table["opposite"].any()
        else "",
    )


def meta_section(judges: Mapping[str, MetaEvaluation], results: Results) -> Iterator[Section]:
    first, ci = next(iter(judges.values())), wording.ci(results)
    blocks = [block for judge, result in judges.items() for block in _meta_evaluation(judge, result, ci)]
    if first.table["n_ranked"].any() and len(first.table) <= _MOST_DRAWN:
        caption = f"Macro-F1 of {first.judge}, with its {ci}, among that of each ranked {noun.physician}."
        labels = noun.A_physician, f"{noun.Physicians}' floor", f"Macro-F1 against {noun.physicians}"
        blocks.append(Figure("meta-evaluation", caption, partial(draw_macro_f1, first, *labels)))
    method = text(
        f"As in HealthBench ({{}}), each rater's labels were paired with every other {noun.physician}'s to give a "
        f"macro-F1, and the judge was ranked among the {noun.physicians}. The percentile's interval is from a "
        f"bootstrap of {{}}, widened for the sampling noise in each {noun.physician}'s own macro-F1.",
        HEALTHBENCH,
        "cases and of clusters" if with_code(first.notes, "cluster") else "cases",
    )
    notes = wording.note_lists({judge: result.notes for judge, result in judges.items()})
    yield Section("Meta-evaluation", [*blocks, *notes], [method])


def _meta_evaluation(judge: str, result: MetaEvaluation, ci: str) -> Iterator[Block]:
    entries = rows_of(result.table)
    if pd.isna((overall := entries[-1][1])["verdict"]):
        yield Paragraph(
            text("No item has two {}' labels and {}'s, so there is no floor.", noun.physicians, judge)
        )
    else:
        sentence = text(
            "On the {} doubly graded items, {} has a macro-F1 of {}, against a floor of {} between {}; the difference "
            "is {}{}.",
            count(overall["n_floor_items"]),
            Strong(judge),
            number(overall["on_floor_items"], 3),
            number(overall["floor"], 3),
            noun.physicians,
            bounded(overall, "difference", 3, signed=True),
            if_any(", but {}", overall["reason"] or ""),
        )
        yield Finding(verdicts.badge(overall["verdict"]), sentence)
    rows = (
        {
            str(result.table.index.name).capitalize(): label_of(key),
            "Macro-F1": bounded(row),
            "Percentile": (bounded(row, "percentile", 0), " of ", count(row["n_ranked"]))
            if row["n_ranked"]
            else NONE,
            "Floor": bounded(row, "floor"),
            "Difference": bounded(row, "difference", signed=True),
            "Verdict": verdicts.verdict_cell({"verdict": row["verdict"]}),
        }
        for key, row in entries
    )
    note = text(
        f"The percentile is among the {noun.physicians} whose weight is above {LEAST_WEIGHT}. The floor is the "
        f"macro-F1 between {noun.physicians}. It and the difference use doubly graded items alone. The judge clears it "
        "if the whole interval of the difference lies above {}, and it meets the other conditions of a verdict.",
        ("−", exact(result.margin)) if result.margin else "0",
    )
    yield table(f"Macro-F1 of {judge} among the {noun.physicians} ({ci}).", rows, note)


def findings_section(models: Mapping[str, pd.DataFrame], results: Results) -> Iterator[Section]:
    def cells(model: str, key: tuple[Any, ...], row: Row) -> Cells:
        sides = {(model,): "model", noun.Physicians: "physicians"}
        digits = max(digits_for(Bounds.of(row, name), 1) for name in sides.values())
        return {
            GROUP: label_of(key[0]),
            "Finding": "All items" if key[1] == ANY_CERTAINTY else f"Certainty: {key[1]}",
            **{
                heading: bounded(row, name, percent=True)
                if row["is_exact"]
                else (bounded(row, name, digits), " apart")
                for heading, name in sides.items()
            },
            **{name.capitalize(): count(row[f"n_{name}"]) for name in ("items", "disputed", "adjudicated")},
        }

    lead = Paragraph(
        f"A reference assessment is not ground truth. The model is compared with single {noun.physicians}, beside how "
        "well they agree with each other, and the items that they disputed stay in."
    )
    tables = (
        table(
            f"Agreement on each finding ({wording.ci(results)}): {model} with {noun.physicians}, and "
            f"{noun.physicians} with each other.",
            (cells(model, key, row) for key, row in rows_of(frame)),
            "Exact agreement, or on a continuous scale the mean absolute difference. Items are those that the model "
            f"and two {noun.physicians} assessed, without any case that the model was tuned on.",
        )
        for model, frame in models.items()
    )
    method = (
        f"Agreement on each finding was also described by the {noun.physicians}' certainty, with disputed items "
        "kept in."
    )
    # With no levels of certainty, the table repeats each criterion's own estimates.
    if any(set(frame.index.get_level_values(-1)) != {ANY_CERTAINTY} for frame in models.values()):
        yield Section("Finding by finding", [lead, *tables], [method])
