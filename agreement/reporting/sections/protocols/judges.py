"""Judges under the benchmarks' own protocols, and a model against reference assessments."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby, starmap
from typing import Any

import pandas as pd

from agreement.core import Note, with_code, without_code
from agreement.protocols import ANY_CERTAINTY, LEAST_WEIGHT, PHYSICIANS, BenchmarkTable, MetaEvaluation
from agreement.reporting.document import Block, Figure, Finding, Paragraph, Section, Strong, Table, Text, text
from agreement.reporting.figures.protocols import draw_macro_f1, label_of
from agreement.reporting.numbers import Bounds, count, digits_for, exact, number
from agreement.reporting.references import GRAND_ROUNDS, HEALTHBENCH
from agreement.reporting.sections import cautions, wording
from agreement.reporting.sections.protocols import tables
from agreement.reporting.sections.protocols.tables import NONE, Row, bounded

_MOST_TASKS_ACROSS = 6
_MOST_DRAWN = 16


def benchmark_section(result: BenchmarkTable, ci: str) -> Section:
    entries = dict(tables.rows_of(result.table))

    def short(task: str, rater: str) -> Text:
        row = entries.get((task, rater))
        if row is None or pd.isna(row["accuracy"]):
            return NONE
        shown = text("{} ({})", number(row["accuracy"], percent=True), number(row["kappa_rounded"]))
        return (shown, " †" if row["opposite"] else "")

    def full(key: tuple[Any, ...], row: Row) -> list[Text]:
        rater, codes = key[1], list(filter(None, row["cautions"].split(", ")))
        kappa, gap = Bounds.of(row, "kappa"), Bounds.of(row, "difference")
        digits = max(digits_for(kappa), digits_for(gap, apart_from=-result.margin))
        return [
            _rater(rater),
            bounded(row, "accuracy", percent=True),
            tables.shown(kappa, digits),
            tables.shown(gap, digits, signed=True),
            bounded(row, "bias", signed=True),
            cautions.verdict_cell(row["verdict"], codes) if isinstance(row["verdict"], str) else NONE,
        ]

    in_full: list[Sequence[Text]] = []
    for task, own_rows in groupby(entries.items(), lambda entry: entry[0][0]):
        in_full += [[str(task)], *starmap(full, own_rows)]

    tasks, raters = list(map(str, result.cells.columns)), list(result.cells.index)
    header = ["Rater", *(task.replace("_", " ") for task in tasks)]
    rows = [[_rater(rater), *(short(task, rater) for task in tasks)] for rater in raters]
    if len(tasks) > max(_MOST_TASKS_ACROSS, len(raters)):
        header = ["Task", *map(_rater, raters)]
        rows = [[task, *(short(task, rater) for rater in raters)] for task in tasks]
    tolerances: dict[str, dict[str, None]] = {}
    for (task, _), row in entries.items():
        tolerances.setdefault(row["tolerance"], {})[task] = None
    counted_as = "; ".join(f"{tolerance} on {', '.join(own)}" for tolerance, own in tolerances.items())
    note = f"Accuracy is agreement with one physician, {counted_as}. "
    note += "Kappa is quadratic-weighted, and taken after rounding to whole points."
    if result.table["opposite"].any():
        note += " † One of the two is above the physicians' and the other below."
    caution_codes = ", ".join(result.table["cautions"]).split(", ")
    has_judges = raters != [PHYSICIANS]
    columns = [
        "Rater",
        "Accuracy",
        "Kappa",
        *["Kappa minus physicians'", "Bias, points", "Verdict"] * has_judges,
    ]
    verdicts = text(
        " Each difference is from the physicians' kappa on that judge's items. "
        "Verdicts use kappa, at a margin of {}, with the same further conditions as elsewhere.",
        exact(result.margin),
    )
    blocks = [
        Table("Accuracy (kappa) of each rater on each task.", header, rows, note),
        Table(
            f"The same with intervals by case ({ci}){', and verdicts' if has_judges else ''}.",
            columns,
            [row[: len(columns)] for row in in_full],
            ("Here scores are not rounded.", verdicts if has_judges else ""),
            "lrrrrl",
        ),
        # Each task's own section has these.
        *tables.note_blocks(without_code(result.notes, "not-compared", "missing-scores", *caution_codes)),
    ]
    method = text(
        "Following GRAND-ROUNDS ({}), each task also had an accuracy within a tolerance, and a "
        "quadratic-weighted kappa of scores rounded to whole points.",
        GRAND_ROUNDS,
    )
    return Section("Judges by task" if has_judges else "Physicians by task", blocks, [method])


def _rater(name: str) -> str:
    return "Physicians" if name == PHYSICIANS else name


def meta_section(judges: Mapping[str, MetaEvaluation], ci: str) -> Section:
    blocks: list[Block] = []
    for judge, result in judges.items():
        entries = tables.rows_of(result.table)
        overall = entries[-1][1]
        sentence = text(
            "On the {} doubly graded items, {} has a macro-F1 of {}, against a floor of {} between physicians; "
            "the difference is {}{}.",
            count(overall["n_floor_items"]),
            Strong(judge),
            number(overall["on_floor_items"], 3),
            number(overall["floor"], 3),
            bounded(overall, "difference", 3, signed=True),
            f", but {overall['reason']}" if overall["reason"] else "",
        )
        rows = [
            [
                label_of(key),
                bounded(row),
                (bounded(row, "percentile", 0), " of ", count(row["n_ranked"])) if row["n_ranked"] else NONE,
                bounded(row, "floor"),
                bounded(row, "difference", signed=True),
                tables.verdict_badge(row["verdict"]),
            ]
            for key, row in entries
        ]
        header = [
            str(result.table.index.name).capitalize(),
            "Macro-F1",
            "Percentile",
            "Floor",
            "Difference",
            "Verdict",
        ]
        note = text(
            "The percentile is among the physicians whose weight is above {}. The floor is the macro-F1 between "
            "physicians. It and the difference use doubly graded items alone. The judge clears it if the "
            "whole interval of the difference lies above {}, and it meets the other conditions of a verdict.",
            str(LEAST_WEIGHT),
            ("−", exact(result.margin)) if result.margin else "0",
        )
        if pd.isna(overall["verdict"]):
            blocks.append(
                Paragraph(text("No item has two physicians' labels and {}'s, so there is no floor.", judge))
            )
        else:
            blocks.append(Finding(wording.verdict_badge(overall["verdict"]), sentence))
        blocks.append(Table(f"Macro-F1 of {judge} among the physicians ({ci}).", header, rows, note))
    first = next(iter(judges.values()))
    if first.table["n_ranked"].any() and len(first.table) <= _MOST_DRAWN:
        caption = f"Macro-F1 of {first.judge}, with its {ci}, among that of each ranked physician."
        blocks.append(Figure("meta-evaluation", caption, partial(draw_macro_f1, first)))
    notes = [
        Note(note.code, f"{judge}: {note}")
        if any(note not in other.notes for other in judges.values())
        else note
        for judge, result in judges.items()
        for note in result.notes
    ]
    method = text(
        "As in HealthBench ({}), each rater's labels were paired with every other physician's to give a macro-F1, and "
        "the judge was ranked among the physicians. The percentile's interval is from a bootstrap of {}, widened "
        "for the sampling noise in each physician's own macro-F1.",
        HEALTHBENCH,
        "cases and of clusters" if with_code(first.notes, "cluster") else "cases",
    )
    return Section("Meta-evaluation", [*blocks, *tables.note_blocks(list(dict.fromkeys(notes)))], [method])


def findings_section(models: Mapping[str, pd.DataFrame], ci: str) -> Section:
    def cells(key: tuple[Any, ...], row: Row) -> list[Text]:
        digits = max(digits_for(Bounds.of(row, name), 1) for name in ("model", "physicians"))
        sides = [
            bounded(row, name, percent=True) if row["is_exact"] else (bounded(row, name, digits), " apart")
            for name in ("model", "physicians")
        ]
        counts = [count(row[name]) for name in ("n_items", "n_disputed", "n_adjudicated")]
        return ["All items" if key[0] == ANY_CERTAINTY else f"Certainty: {key[0]}", *sides, *counts]

    blocks: list[Block] = [
        Paragraph(
            "A reference assessment is not ground truth. The model is compared with single physicians, beside how "
            "well they agree with each other, and the items that they disputed stay in."
        )
    ]
    blocks += [
        Table(
            f"Agreement on each finding ({ci}): {model} with physicians, and physicians with each other.",
            ["Finding", model, "Physicians", "Items", "Disputed", "Adjudicated"],
            tables.grouped_rows(table, slice(1, None), cells),
            "Exact agreement, or on a continuous scale the mean absolute difference. Items are those that the model "
            "and two physicians assessed, without any case that the model was tuned on.",
        )
        for model, table in models.items()
    ]
    method = "Agreement on each finding was also described by the physicians' certainty, with disputed items kept in."
    return Section("Finding by finding", blocks, [method])
