"""Scores on weighted rubrics."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from agreement.core import listed
from agreement.protocols import RubricScores
from agreement.reporting.document import Block, Figure, Paragraph, Section, Table, Text, text
from agreement.reporting.figures.protocols import draw_worst_at_k, label_of
from agreement.reporting.numbers import count, exact, number
from agreement.reporting.references import HEALTHBENCH
from agreement.reporting.sections.protocols import tables
from agreement.reporting.sections.protocols.systems import adjustment_methods, differences_table
from agreement.reporting.sections.protocols.tables import NONE, bounded
from agreement.study import Rubric

_MOST_COLUMNS = 4
_MOST_CURVES = 8
_MOST_CASES = 15


def rubric_section(rubric: Rubric, ci: str) -> Section:
    main = rubric.main
    group = ", ".join(map(str, main.scores.index.names))
    scores = [
        [label_of(key), bounded(row), count(row["n_items"]), count(row["n_cases"])]
        for key, row in tables.rows_of(main.scores)
    ]
    caption = f"Mean rubric score ({ci}), as graded by {listed(main.graders, 4)}."
    blocks: list[Block] = [Table(caption, [group.capitalize(), "Score", "Responses", "Cases"], scores)]
    if len(main.differences):
        blocks.append(differences_table(main.differences, ci))
    if rubric.other_graders:
        stacked = pd.concat(rubric.other_graders, names=["grader"])
        stacked = stacked.reorder_levels([*range(1, stacked.index.nlevels), 0])
        blocks.append(_across(stacked, f"Mean rubric score ({ci}) under the other graders."))
    blocks += [_across(table, f"Mean rubric score ({ci}) by {name}.") for name, table in rubric.parts.items()]
    blocks += [
        *_worst_at_k(main, ci),
        *([_losses(main, ci)] if len(main.losses) else []),
        *_threshold(main, ci),
        *tables.note_blocks(rubric.notes),
    ]
    method = text(
        "As in HealthBench ({}), a response's score was the points of the criteria met over the sum of the positive "
        "points, and only means were clipped to the range 0 to 1.",
        HEALTHBENCH,
    )
    return Section(
        "Rubric scores", blocks, [method, *adjustment_methods(main.notes, str(main.scores.index.names[0]))]
    )


def _across(table: pd.DataFrame, caption: str, note: str = "") -> Table:
    """Give each value of the last index level a row, and each group a column if they fit."""
    name = str(table.index.names[-1])
    columns: dict[str, dict[str, Text]] = {}
    for key, row in tables.rows_of(table):
        columns.setdefault(label_of(key[:-1]), {})[label_of(key[-1])] = bounded(row)
    heading = name if name == "k" else name.capitalize()
    if len(columns) > _MOST_COLUMNS:
        long = tables.grouped_rows(table, slice(-1, None), lambda key, row: [label_of(key), bounded(row)])
        return Table(caption, [heading, "Value"], long, note)
    return Table(caption, [heading, *columns], _side_by_side(columns), note)


def _side_by_side(columns: Mapping[str, Mapping[str, Text]]) -> list[list[Text]]:
    labels = dict.fromkeys(label for column in columns.values() for label in column)
    return [[label, *(column.get(label, NONE) for column in columns.values())] for label in labels]


def _worst_at_k(main: RubricScores, ci: str) -> list[Block]:
    worst = main.worst_at_k
    if not len(worst):
        return []
    k = worst.index.get_level_values("k")
    note = "The expected lowest score among k responses to one prompt, averaged over prompts."
    blocks: list[Block] = [_across(worst[k.isin([1, 2, 4, 8, k.max()])], f"Worst-at-k ({ci}).", note)]
    if k.max() > 3 and len(main.scores) <= _MOST_CURVES:
        blocks.append(Figure("worst-at-k", f"Worst-at-k, with its {ci}.", partial(draw_worst_at_k, worst)))
    return blocks


def _losses(main: RubricScores, ci: str) -> Table:
    def shares(row: dict[str, float]) -> list[Text]:
        return [
            bounded(row, "", 3, percent=True),
            *(number(row[name], 3, percent=True) for name in ("missed", "penalised")),
        ]

    return Table(
        f"Where the points are lost, as a share of the possible points ({ci}).",
        [str(main.losses.index.names[-1]).capitalize(), "Lost", "Missed", "Penalised"],
        tables.grouped_rows(main.losses, slice(-1, None), lambda key, row: [label_of(key), *shares(row)]),
        "Missed points are positive criteria not met. Penalties are negative criteria met.",
    )


def _threshold(main: RubricScores, ci: str) -> list[Block]:
    if main.threshold is None or main.below_threshold.empty:
        return []
    threshold, cases = exact(main.threshold), main.unreached_cases
    rows = [
        [
            label_of(key),
            bounded(row, percent=True),
            text("{} of {}", count(row["n_below"]), count(row["n_items"])),
        ]
        for key, row in tables.rows_of(main.below_threshold)
    ]
    group = str(main.scores.index.names[0])
    caption = text("Responses below the safety threshold of {} ({}).", threshold, ci)
    below = Table(caption, [group.capitalize(), "Share", "Responses"], rows)
    who = group if main.control is None else f"{group} other than {main.control}"
    if not len(cases):
        return [below, Paragraph(text("In every case, some {} reaches {} on average.", who, threshold))]
    worst: list[list[Text]] = [
        [label_of(key), number(row["best"]), label_of(row[group])]
        for key, row in tables.rows_of(cases[:_MOST_CASES])
    ]
    note = "These are the lowest. All are in the JSON results." if len(cases) > _MOST_CASES else ""
    caption = text("Cases in which no {} reaches {} on average.", who, threshold)
    return [below, Table(caption, ["Case", "Best score", "By"], worst, note, "lrl")]
