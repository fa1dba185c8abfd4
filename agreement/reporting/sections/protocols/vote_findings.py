"""What the main text says of a study of votes: who leads, and whether a judge's leaderboard holds."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from agreement.core import counted, noun
from agreement.protocols import PreferenceScores
from agreement.reporting import numbers
from agreement.reporting.document import Badge, Block, Figure, Finding, Paragraph, Text, joined, plain, text
from agreement.reporting.figures.forest import Mark, Row, forest_figures
from agreement.reporting.sections import verdicts, wording
from agreement.reporting.sections.protocols.rankings import Pair, Ranking, of_other_judges, pairs_of
from agreement.reporting.sections.tables import rows_of
from agreement.study import Results

# One grader's leaderboards, by task.
Boards = Mapping[str, PreferenceScores]
_MOST_GRADERS_DRAWN, _MOST_TASKS_PRINTED, _MOST_PRINTED = 3, 6, 10
# What a positive and a negative estimate favour, and what it measures.
_BIASES = {
    "position_bias": (
        "the response shown first",
        "the response shown second",
        "the log odds in favour of the first",
    ),
    "length_bias": (
        "the longer response",
        "the shorter response",
        "the log odds in favour of one twice as long",
    ),
    "own_preference": (
        "its own model",
        "others over its own model",
        "that model's gain in wins minus losses",
    ),
}


def by_grader(results: Results) -> dict[str | None, Boards]:
    """The physicians, under None, come first."""
    found = wording.grouped(
        (board.judge, (results.analyses[task].name, board))
        for task, graders in results.protocols.get("votes", {}).items()
        for board in graders.values()
    )
    return {name: dict(found[name]) for name in (None, *results.judges) if name in found}


def all_pairs(boards: Boards) -> list[Pair]:
    return [pair for task, board in boards.items() for pair in pairs_of(board.differences, task)]


def _ranking(judge: str | None, boards: Boards, results: Results) -> Ranking:
    truth = f"the {noun.physicians}' votes"
    return Ranking(str(judge), truth, ("", "physicians"), all_pairs(boards), wording.ci(results))


def vote_conclusions(results: Results) -> Iterator[Block]:
    """The physicians and the leading judge in full, and the other judges' changes."""
    graders = by_grader(results)
    names, n_in_full = list(graders), 1 + (None in graders)
    yield from (headline(name, graders[name], results) for name in names[:n_in_full])
    yield Paragraph(of_other_judges([_ranking(name, graders[name], results) for name in names[n_in_full:]]))


def headline(judge: str | None, boards: Boards, results: Results) -> Finding:
    notes = {task: [note for note in board.notes if note.is_warning] for task, board in boards.items()}
    warnings, ranking = [*wording.once_each(notes, results)], _ranking(judge, boards, results)
    badge = Badge("leaderboard" if any(board.n_shown for board in boards.values()) else "no difference shown")
    if ranking.tested:
        badge = ranking.badge(bool(warnings or verdicts.unfinished(ranking.judge, results)))
    said = [
        *_leaders(ranking.truth if judge is None else f"the votes of {judge}", boards, results),
        *(ranking.summary(), ranking.changes(), ranking.doubts()),
        *_biases(
            text("The judge [favours|favoured]" if judge else "These votes [favour|favoured]"),
            boards,
            results,
        ),
    ]
    return Finding(badge, joined(said, " "), cautions=warnings, advice=[*_printed(boards, results)])


def _printed(boards: Boards, results: Results) -> Iterator[str]:
    """The leaderboard in the terminal, which has no figure."""
    for task, board in list(boards.items())[:_MOST_TASKS_PRINTED]:
        yield f"{task or 'Leaderboard'}: wins minus losses per vote ({wording.ci(results)})"
        rows = rows_of(board.strengths[:_MOST_PRINTED])
        width = max((len(str(system)) for (system,), _ in rows), default=0)
        for (system,), row in rows:
            wins = plain(numbers.cell(numbers.Bounds.of(row, "net_wins"), signed=True))
            yield f"  {'-' if pd.isna(row['rank']) else int(row['rank']):>2}  {system!s:{width}}  {wins}"


def _leaders(whose: str, boards: Boards, results: Results) -> Iterator[Text]:
    if not (n_tested := sum(board.n_tested for board in boards.values())):
        yield text("By {}, no difference between systems [can|could] be tested.", whose)
        return
    led = {task: board for task, board in boards.items() if board.leader}
    if not led:
        yield text("By {}, no system [is|was] shown to be the strongest.", whose)
    for leader, own in wording.split(led, lambda board: str(board.leader)).items():
        wins = {task: numbers.Bounds.of(board.strengths.iloc[0], "net_wins") for task, board in own.items()}
        yield text(
            "By {}, {} [is|was] stronger than every other system{}; its share of wins minus its share of losses {}.",
            whose,
            leader,
            wording.where(own, results),
            wording.across(wins, ci=wording.ci(results), signed=True),
        )
    n_shown = sum(board.n_shown for board in boards.values())
    yield text(
        "A difference [is|was] shown in {} of {}.", f"{n_shown:,}", counted(n_tested, "pairwise comparison")
    )


def _biases(favours: Text, boards: Boards, results: Results) -> Iterator[Text]:
    """Name those whose intervals exclude 0. The supplement has the rest."""
    for name, (positive, negative, measure) in _BIASES.items():
        known = {task: found for task, board in boards.items() if (found := getattr(board, name))}
        shown = {task: found for task, found in known.items() if found.low > 0 or found.high < 0}
        for side, own in wording.split(shown, lambda found: found.low > 0).items():
            where, stated = wording.where(own, results), wording.across(own, signed=True)
            yield text("{} {}{}; {} {}.", favours, positive if side else negative, where, measure, stated)
    shares = [
        found for board in boards.values() if (found := board.consistency) and not math.isnan(found.value)
    ]
    if shares:
        share = (
            numbers.cited(shares[0], percent=True)
            if "" in boards
            else numbers.spread((found.value for found in shares), percent=True)
        )
        yield text("The judge chose alike in both orders on {} of pairs.", share)


def leaderboard(results: Results) -> list[Figure]:
    """A panel for each grader, and a row for each system, in the first grader's order."""
    graders = {name or noun.Physicians: boards for name, boards in by_grader(results).items()}
    drawn = dict.fromkeys(list(graders)[:_MOST_GRADERS_DRAWN], "Strength")
    marks = wording.grouped(
        ((task, str(system)), (grader, [Mark(numbers.Bounds.of(row))]))
        for grader in drawn
        for task, board in graders[grader].items()
        for (system,), row in rows_of(board.strengths)
    )
    caption = (
        "Each system's strength by the votes, on the log odds scale of a Bradley-Terry model. Strengths sum to 0, and "
        "a system that leads another by 1 wins 73% of their votes, with ties as halves. "
        f"Lines are {wording.ci(results)}s.",
        " The tables have the other judges." if len(graders) > len(drawn) else "",
    )
    groups = wording.grouped((task, Row(system, dict(own))) for (task, system), own in marks.items())
    return forest_figures("leaderboard", caption, drawn, groups)
