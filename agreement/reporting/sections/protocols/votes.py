"""The supplement's leaderboards, for a study of votes between systems."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from agreement.core import Estimate, with_code
from agreement.protocols import CHANGES, PreferenceScores
from agreement.reporting import references
from agreement.reporting.document import Block, Section, Table, Text, joined, text
from agreement.reporting.numbers import Bounds, count
from agreement.reporting.sections import wording
from agreement.reporting.sections.protocols import tables
from agreement.reporting.sections.protocols.systems import FATES, FATES_EXPLAINED
from agreement.reporting.sections.protocols.tables import NONE, Row, bounded, rows_of
from agreement.reporting.sections.protocols.vote_findings import Boards, by_grader, headline, leaderboard
from agreement.study import Results

_MOST_PAIRS = 45
# A figure's title, and the names of the grader's own and of its difference from the physicians'.
_HABITS = [
    ("Logit for the one shown first", "position_bias", "position_difference"),
    ("Logit for twice the length", "length_bias", "length_difference"),
    ("Share of ties", "ties", "ties_difference"),
    ("Share of pairs alike in both orders", "consistency", ""),
    ("Favour for its own model, in wins minus losses", "", "own_preference"),
]


def votes_section(results: Results) -> Section:
    graders, ci = by_grader(results), wording.ci(results)
    # With no judge to compare, the figure is the main text's.
    blocks: list[Block] = (
        [*leaderboard(results)] if any(one.judge.n_items for one in results.comparisons) else []
    )
    for judge, boards in graders.items():
        shown = [_strengths, _against_physicians, _differences, _habits]
        own = [
            headline(judge, boards, results),
            *(table for make in shown if (table := make(boards, ci)).rows),
            *tables.note_blocks([*dict.fromkeys(note for one in boards.values() for note in one.notes)]),
        ]
        blocks += [Section(f"By the votes of {judge or 'the physicians'}", own)] if len(graders) > 1 else own
    return Section("Leaderboard", blocks)


def votes_methods(results: Results) -> list[Text]:
    every = [board for boards in by_grader(results).values() for board in boards.values()]
    return list(_methods(every)) if every else []


def _by_task(
    boards: Boards, rows: Callable[[PreferenceScores], Iterable[Sequence[Text]]]
) -> list[Sequence[Text]]:
    groups = {task: list(rows(board)) for task, board in boards.items()}
    return [row for task, own in groups.items() if own for row in ([[task], *own] if task else own)]


def _strengths(boards: Boards, ci: str) -> Table:
    has_length = any("at_equal_length" in one.strengths for one in boards.values())

    def rows(board: PreferenceScores) -> Iterator[list[Text]]:
        for (system,), row in rows_of(board.strengths):
            ranks = joined(map(count, dict.fromkeys([row["best_rank"], row["worst_rank"]])), " to ")
            at_equal_length = (
                bounded(row, "at_equal_length", signed=True) if "at_equal_length" in row else NONE
            )
            yield [
                system,
                bounded(row, signed=True),
                *[at_equal_length] * has_length,
                text("{} ({})", count(row["rank"]), ranks),
                bounded(row, "net_wins", signed=True),
                count(row["n_votes"]),
            ]

    header = ["System", "Strength", *["At equal length"] * has_length, "Rank", "Wins minus losses", "Votes"]
    note = (
        "The ranges of the ranks hold for all systems together. Wins minus losses is a share of the system's votes, "
        "and depends on which systems it met. A rater's repeats of a pair, in either order, count as one vote."
    )
    return Table(f"Each system's strength, in logits ({ci}).", header, _by_task(boards, rows), note)


def _against_physicians(boards: Boards, ci: str) -> Table:
    def rows(board: PreferenceScores) -> Iterator[list[Text]]:
        for (system,), row in [] if board.against_physicians is None else rows_of(board.against_physicians):
            yield [
                system,
                *(bounded(row, name, signed=True) for name in ("judge", "physicians", "", "net_wins")),
            ]

    return Table(
        f"The judge's strengths and the physicians', on the items that both voted on ({ci}).",
        ["System", "Judge", "Physicians", "Difference", "Difference in wins minus losses"],
        _by_task(boards, rows),
        "A judge that is more decisive than physicians widens every lead, so a difference need not be favour.",
    )


def _gap(row: Row, name: str = "") -> Text:
    joint = Bounds(row[name or "value"], *(row[f"{name}_joint_{end}".lstrip("_")] for end in ("low", "high")))
    is_shown = joint.low > 0 or joint.high < 0
    return (tables.shown(joint, tables.signed_digits(joint), signed=True), ("*" if is_shown else ""))


def _differences(boards: Boards, ci: str) -> Table:
    fates = {fate for one in boards.values() for fate in one.fates}

    def rows(board: PreferenceScores) -> Iterator[list[Text]]:
        pairs = rows_of(board.differences)
        telling = sorted(range(len(pairs)), key=lambda index: pairs[index][1].get("fate") not in CHANGES)
        for (first, second), row in (pairs[index] for index in sorted(telling[:_MOST_PAIRS])):
            theirs = [
                _gap(row, "physicians") if "fate" in row else NONE,
                FATES.get(row.get("fate", ""), NONE),
            ]
            yield [f"{first} − {second}", _gap(row), *theirs * bool(fates)]

    note = "* The interval excludes 0." + "".join(
        said.replace("raw ", "") for fate, said in FATES_EXPLAINED.items() if fate in fates
    )
    if any(len(one.differences) > _MOST_PAIRS for one in boards.values()):
        which = "those whose conclusion changes, then those" if fates else "those"
        note += f" Only some pairs are shown: {which} of the strongest systems. All are in the JSON results."
    ci = f"simultaneous {ci}" if any(one.n_tested > 1 for one in boards.values()) else ci
    header = ["Pair", "Judge", "Physicians", "Conclusion"] if fates else ["Pair", "Difference"]
    return Table(f"Differences in strength ({ci}).", header, _by_task(boards, rows), note)


def _is_known(figure: Estimate | None) -> bool:
    return figure is not None and not math.isnan(figure.value)


def _habits(boards: Boards, ci: str) -> Table:
    is_compared = any(one.against_physicians is not None for one in boards.values())

    def rows(board: PreferenceScores) -> Iterator[list[Text]]:
        for title, *names in _HABITS:
            figures = [getattr(board, name, None) for name in names[: 1 + is_compared]]
            if any(map(_is_known, figures)):
                cells = [
                    tables.shown(
                        Bounds(one.value, one.low, one.high), 2, signed=name not in ("ties", "consistency")
                    )
                    if one
                    else NONE
                    for name, one in zip(names, figures, strict=False)
                ]
                yield [title, *cells]

    figures = (
        getattr(board, name, None) for board in boards.values() for _, *both in _HABITS for name in both
    )
    reasons = dict.fromkeys(note.text for one in figures if one and not _is_known(one) for note in one.notes)
    own = dict.fromkeys(system for one in boards.values() for system in one.own)
    note = joined([text("The judge's own model is {}.", wording.names(own)) if own else "", *reasons], " ")
    header = ["Figure", "Judge", "Judge minus physicians"] if is_compared else ["Figure", "Estimate"]
    return Table(f"What else bears on the votes ({ci}).", header, _by_task(boards, rows), note)


def _methods(boards: Sequence[PreferenceScores]) -> Iterator[Text]:
    def has(figure: str) -> bool:
        return any(_is_known(getattr(one, figure)) for one in boards)

    def noted(code: str) -> bool:
        return any(with_code(one.notes, code) for one in boards)

    yield text(
        "Systems were ranked by their wins minus losses, and by Bradley-Terry strengths ({}), with a tie as half a win "
        "and every other vote as a whole one.",
        references.BRADLEY,
    )
    if has("position_bias"):
        yield "Where the order varied, the model had a term for the response shown first."
    if has("length_bias"):
        yield "A second fit added the log ratio of the two responses' lengths."
    if noted("never-loses"):
        yield text("Where the likelihood had no maximum, it was penalised ({}).", references.FIRTH)
    yield f"These figures had t intervals from a one-step jackknife over cases{' and clusters' * noted('cluster')}."
    if any(one.n_tested > 1 for one in boards):
        yield text(
            "Conclusions about pairs, and the ranges of ranks, rested on simultaneous intervals ({}) within each "
            "leaderboard.",
            references.HOTHORN,
        )
    if any(one.against_physicians is not None for one in boards):
        yield (
            "A judge's leaderboard was set against the physicians' on the items that both voted on; a conclusion "
            "changed only if it was reversed, or the two were shown to differ."
        )
    if has("consistency"):
        yield "A judge's consistency was the share of pairs with the same outcome in both orders."
    if has("own_preference"):
        yield "Its favour for its own model was adjusted for how decisive it was."
