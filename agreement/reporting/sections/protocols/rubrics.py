"""Scores on weighted rubrics."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from agreement.core import listed, noun
from agreement.protocols import PHYSICIANS, RubricScores
from agreement.reporting.document import Block, Figure, Paragraph, Section, Table, text
from agreement.reporting.figures.protocols import draw_worst_at_k, label_of
from agreement.reporting.numbers import count, exact, number
from agreement.reporting.references import HEALTHBENCH
from agreement.reporting.sections import wording
from agreement.reporting.sections.protocols.systems import adjustment_methods, mean_differences
from agreement.reporting.sections.tables import GROUP, Cells, bounded, rows_of, table
from agreement.study import Results, Rubric

_MOST_COLUMNS, _MOST_CURVES, _MOST_CASES = 4, 8, 15


def rubric_section(rubric: Rubric, results: Results) -> Iterator[Section]:
    main, ci = rubric.main, wording.ci(results)
    groups = list(map(str, main.scores.index.names))
    scores = (
        {
            (", ".join(groups).capitalize(),): label_of(key),
            "Score": bounded(row),
            "Responses": count(row["n_items"]),
            "Cases": count(row["n_cases"]),
        }
        for key, row in rows_of(main.scores)
    )
    blocks: list[Block] = [
        table(f"Mean rubric score ({ci}), as graded by {listed(main.graders, 4)}.", scores),
        mean_differences(main.differences, {"": "Difference"}, ci),
    ]
    if rubric.other_graders:
        stacked = pd.concat(rubric.other_graders, names=["grader"]).rename(
            {PHYSICIANS: f"({noun.physicians})"}, level=0
        )
        stacked = stacked.reorder_levels([*range(1, stacked.index.nlevels), 0])
        blocks.append(_across(stacked, f"Mean rubric score ({ci}) under the other graders."))
    blocks += (_across(frame, f"Mean rubric score ({ci}) by {name}.") for name, frame in rubric.parts.items())
    blocks += [*_worst_at_k(main, ci), _losses(main, ci), *_threshold(main, groups[0], ci)]
    method = text(
        "As in HealthBench ({}), a response's score was the points of the criteria met over the sum of the positive "
        "points, and only means were clipped to the range 0 to 1.",
        HEALTHBENCH,
    )
    notes = wording.note_lists({"": rubric.notes})
    yield Section("Rubric scores", [*blocks, *notes], [method, *adjustment_methods(main.notes, groups[0])])


def _across(frame: pd.DataFrame, caption: str, note: str = "") -> Table:
    """Give each value of the last index level a row, and each group a column if they fit."""
    name = str(frame.index.names[-1])
    heading = name if name == "k" else name.capitalize()
    entries = [(label_of(key[:-1]), label_of(key[-1]), bounded(row)) for key, row in rows_of(frame)]
    if len({group for group, _, _ in entries}) > _MOST_COLUMNS:
        return table(
            caption,
            ({GROUP: group, (heading,): label, "Value": said} for group, label, said in entries),
            note,
        )
    by_label = wording.grouped((label, ((group,), said)) for group, label, said in entries)
    rows: list[Cells] = [{heading: label, **dict(cells)} for label, cells in by_label.items()]
    return table(caption, rows, note)


def _worst_at_k(main: RubricScores, ci: str) -> Iterator[Block]:
    if len(worst := main.worst_at_k):
        k = worst.index.get_level_values("k")
        end = "highest" if main.higher_is_worse else "lowest"
        note = f"The expected {end} score among k responses to one prompt, averaged over prompts."
        yield _across(worst[k.isin([1, 2, 4, 8, k.max()])], f"Worst-at-k ({ci}).", note)
        if k.max() > 3 and len(main.scores) <= _MOST_CURVES:
            yield Figure("worst-at-k", f"Worst-at-k, with its {ci}.", partial(draw_worst_at_k, worst))


def _losses(main: RubricScores, ci: str) -> Table:
    rows = (
        {
            GROUP: label_of(key[:-1]),
            (str(main.losses.index.names[-1]).capitalize(),): label_of(key[-1]),
            "Lost": bounded(row, "", 3, percent=True),
            **{name.capitalize(): number(row[name], 3, percent=True) for name in ("missed", "penalised")},
        }
        for key, row in rows_of(main.losses)
    )
    good, bad = ("negative", "positive") if main.higher_is_worse else ("positive", "negative")
    note = f"Missed points are {good} criteria not met. Penalties are {bad} criteria met."
    return table(f"Where the points are lost, as a share of the possible points ({ci}).", rows, note)


def _threshold(main: RubricScores, group: str, ci: str) -> Iterator[Block]:
    if main.threshold is None or main.below_threshold.empty:
        return
    threshold, cases = exact(main.threshold), rows_of(main.unreached_cases)
    below = (
        {
            (group.capitalize(),): label_of(key),
            "Share": bounded(row, percent=True),
            "Responses": text("{} of {}", count(row["n_below"]), count(row["n_items"])),
        }
        for key, row in rows_of(main.below_threshold)
    )
    side, passes = ("above", "stays within") if main.higher_is_worse else ("below", "reaches")
    yield table(text("Responses {} the safety threshold of {} ({}).", side, threshold, ci), below)
    who = group if main.control is None else f"{group} other than {main.control}"
    yield Paragraph("" if cases else text("In every case, some {} {} {} on average.", who, passes, threshold))
    yield table(
        text("Cases in which no {} {} {} on average.", who, passes, threshold),
        (
            {"Case": label_of(key), "Best score": number(row["best"]), "By": label_of(row[group])}
            for key, row in cases[:_MOST_CASES]
        ),
        "These are the worst. All are in the JSON results." if cases[_MOST_CASES:] else "",
    )
