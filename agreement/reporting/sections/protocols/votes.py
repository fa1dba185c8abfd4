"""The supplement's leaderboards, for a study of votes between systems."""

import math
from collections.abc import Iterator

from agreement.core import Estimate, noun, with_code
from agreement.reporting import references
from agreement.reporting.document import Block, Section, Table, Text, if_any, joined, text
from agreement.reporting.numbers import count
from agreement.reporting.sections import wording
from agreement.reporting.sections.protocols.rankings import differences_table
from agreement.reporting.sections.protocols.vote_findings import (
    Boards,
    all_pairs,
    by_grader,
    headline,
    leaderboard,
)
from agreement.reporting.sections.tables import GROUP, bounded, cell, rows_of, table
from agreement.study import Results

# A measure's title, and the names of the grader's own and of its difference from the physicians'.
_MEASURES = [
    ("Logit for the one shown first", "position_bias", "position_difference"),
    ("Logit for twice the length", "length_bias", "length_difference"),
    ("Share of ties", "ties", "ties_difference"),
    ("Share of pairs alike in both orders", "consistency", ""),
    ("Favour for its own model, in wins minus losses", "", "own_preference"),
]


def votes_section(_: object, results: Results) -> Iterator[Section]:
    graders, ci = by_grader(results), wording.ci(results)
    # With no judge to compare, the figure is the main text's.
    blocks: list[Block] = [*leaderboard(results)] if results.measured else []
    for judge, boards in graders.items():
        pairs = all_pairs(boards)
        sides = (
            {"": "Judge", "physicians": noun.Physicians}
            if any(pair.fate for pair in pairs)
            else {"": "Difference"}
        )
        own: list[Block] = [
            headline(judge, boards, results),
            _strengths(boards, ci),
            _against_physicians(boards, ci),
            differences_table("strength", pairs, sides, ci),
            _other_measures(boards, ci),
            *wording.note_lists({task: board.notes for task, board in boards.items()}),
        ]
        blocks += (
            [Section(f"By the votes of {judge or f'the {noun.physicians}'}", own)]
            if len(graders) > 1
            else own
        )
    yield Section("Leaderboard", blocks)


def _strengths(boards: Boards, ci: str) -> Table:
    rows = (
        {
            GROUP: task,
            "System": system,
            "Strength": bounded(row, signed=True),
            "At equal length": bounded(row, "at_equal_length", signed=True),
            "Rank": text(
                "{} ({})",
                count(row["rank"]),
                joined(map(count, dict.fromkeys([row["best_rank"], row["worst_rank"]])), " to "),
            ),
            "Wins minus losses": bounded(row, "net_wins", signed=True),
            "Votes": count(row["n_votes"]),
        }
        for task, board in boards.items()
        for (system,), row in rows_of(board.strengths)
    )
    return table(
        f"Each system's strength, in logits ({ci}).",
        rows,
        "The ranges of the ranks hold for all systems together. Wins minus losses is a share of the system's votes, "
        "and depends on which systems it met. A rater's repeats of a pair, in either order, count as one vote.",
    )


def _against_physicians(boards: Boards, ci: str) -> Table:
    headings = {
        "judge": "Judge",
        "physicians": noun.Physicians,
        "": "Difference",
        "net_wins": "Difference in wins minus losses",
    }
    rows = (
        {
            GROUP: task,
            "System": system,
            **{heading: bounded(row, name, signed=True) for name, heading in headings.items()},
        }
        for task, board in boards.items()
        for (system,), row in rows_of(board.against_physicians)
    )
    return table(
        f"The judge's strengths and the {noun.physicians}', on the items that both voted on ({ci}).",
        rows,
        f"A judge that is more decisive than {noun.physicians} widens every lead, so a difference need not be favour.",
    )


def _is_known(estimate: Estimate | None) -> bool:
    return estimate is not None and not math.isnan(estimate.value)


def _other_measures(boards: Boards, ci: str) -> Table:
    is_compared = any(board.against_physicians is not None for board in boards.values())
    headings = ["Judge", f"Judge minus {noun.physicians}"] if is_compared else ["Estimate"]
    rows = (
        {
            GROUP: task,
            "Measure": title,
            **{
                heading: cell(getattr(board, name, None), signed=name not in ("ties", "consistency"))
                for heading, name in zip(headings, names, strict=False)
            },
        }
        for task, board in boards.items()
        for title, *names in _MEASURES
        if any(_is_known(getattr(board, name, None)) for name in names[: len(headings)])
    )
    every = (
        getattr(board, name, None) for board in boards.values() for _, *names in _MEASURES for name in names
    )
    return table(
        f"What else bears on the votes ({ci}).",
        rows,
        if_any(
            "The judge's own model is {}.",
            wording.names(system for board in boards.values() for system in board.own),
        ),
        *dict.fromkeys(
            note.text for found in every if found and not _is_known(found) for note in found.notes
        ),
    )


def votes_methods(results: Results) -> Iterator[Text]:
    if not (boards := [board for own in by_grader(results).values() for board in own.values()]):
        return
    notes = [note for board in boards for note in board.notes]

    def has(measure: str) -> bool:
        return any(_is_known(getattr(board, measure)) for board in boards)

    yield text(
        "Systems were ranked by their wins minus losses, and by Bradley-Terry strengths ({}), with a tie as half a win "
        "and every other vote as a whole one.",
        references.BRADLEY,
    )
    if has("position_bias"):
        yield "Where the order varied, the model had a term for the response shown first."
    if has("length_bias"):
        yield "A second fit added the log ratio of the two responses' lengths."
    if with_code(notes, "never-loses"):
        yield text("Where the likelihood had no maximum, it was penalised ({}).", references.FIRTH)
    clusters = " and clusters" if with_code(notes, "cluster") else ""
    yield f"These estimates had t intervals from a one-step jackknife over cases{clusters}."
    if any(board.n_tested > 1 for board in boards):
        yield text(
            "Conclusions about pairs, and the ranges of ranks, rested on simultaneous intervals ({}) within each "
            "leaderboard.",
            references.HOTHORN,
        )
    if any(board.against_physicians is not None for board in boards):
        yield (
            f"A judge's leaderboard was set against the {noun.physicians}' on the items that both voted on; a "
            "conclusion changed only if it was reversed, or the two were shown to differ."
        )
    if has("consistency"):
        yield "A judge's consistency was the share of pairs with the same outcome in both orders."
    if has("own_preference"):
        yield "Its favour for its own model was adjusted for how decisive it was."
