"""What the main text says of a study of votes: who leads, and whether a judge's leaderboard holds."""

import math
from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from agreement.core import Estimate, counted
from agreement.protocols import PreferenceScores
from agreement.reporting import numbers
from agreement.reporting.document import Badge, Block, Figure, Finding, Paragraph, Text, joined, plain, text
from agreement.reporting.figures.forest import Mark, Row, forest_figures
from agreement.reporting.sections import cautions, wording
from agreement.reporting.sections.protocols import rankings
from agreement.reporting.sections.protocols.tables import rows_of
from agreement.reporting.sections.wording import tensed
from agreement.study import Results

# One grader's leaderboards, by task.
Boards = Mapping[str, PreferenceScores]
_MOST_GRADERS_DRAWN, _MOST_TASKS_PRINTED, _MOST_PRINTED = 3, 6, 10
_PHYSICIANS = "the physicians' votes"
# What a positive and a negative estimate favour, and what it measures.
_HABITS = {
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
    """The physicians, under None, come first. The boards have the keys of `wording.by_task`."""
    found: dict[str | None, dict[str, PreferenceScores]] = {name: {} for name in (None, *results.judges)}
    for task, graders in results.protocols.get("votes", {}).items():
        for board in graders.values():
            found[board.judge][results.analyses[task].name] = board
    return {name: boards for name, boards in found.items() if boards}


def _in_full(results: Results) -> dict[str | None, Boards]:
    """The physicians and the leading judge."""
    graders = by_grader(results)
    return dict(list(graders.items())[: 1 + (None in graders)])


def vote_findings(results: Results) -> Iterator[Block]:
    yield from (headline(name, boards, results) for name, boards in _in_full(results).items())
    if others := _other_judges(results, past=False):
        yield Paragraph(others)


def draft_results(results: Results) -> Iterator[Text]:
    yield from (_sentences(name, boards, results, past=True) for name, boards in _in_full(results).items())
    yield _other_judges(results, past=True)


def _other_judges(results: Results, past: bool) -> Text:
    others = list(by_grader(results).items())[len(_in_full(results)) :]
    judges = {str(name): (_PHYSICIANS, _pairs(boards)) for name, boards in others}
    return rankings.of_other_judges(judges, wording.ci(results), past)


def _pairs(boards: Boards) -> list[rankings.Pair]:
    return [
        rankings.Pair(task, str(first), str(second), row, "", "physicians")
        for task, board in boards.items()
        for (first, second), row in rows_of(board.differences)
        if isinstance(row.get("fate"), str)
    ]


def headline(judge: str | None, boards: Boards, results: Results) -> Finding:
    notes = {task: [note for note in board.notes if note.is_warning] for task, board in boards.items()}
    warnings = list(wording.once_each(notes, results))
    badge = Badge("leaderboard" if any(board.n_shown for board in boards.values()) else "no difference shown")
    if pairs := _pairs(boards):
        badge = rankings.badge(pairs, bool(warnings or cautions.unfinished(str(judge), results)))
    said = _sentences(judge, boards, results, past=False)
    return Finding(badge, said, cautions=warnings, advice=list(_printed(boards, results)))


def _printed(boards: Boards, results: Results) -> Iterator[str]:
    """The leaderboard in the terminal, which has no figure."""
    for task, board in list(boards.items())[:_MOST_TASKS_PRINTED]:
        yield f"{task or 'Leaderboard'}: wins minus losses per vote ({wording.ci(results)})"
        rows = rows_of(board.strengths[:_MOST_PRINTED])
        width = max((len(str(system)) for (system,), _ in rows), default=0)
        for (system,), row in rows:
            wins = plain(numbers.cell(numbers.Bounds.of(row, "net_wins"), signed=True))
            yield f"  {'-' if pd.isna(row['rank']) else int(row['rank']):>2}  {system!s:{width}}  {wins}"


def _sentences(judge: str | None, boards: Boards, results: Results, past: bool) -> Text:
    said = list(_ranking(_PHYSICIANS if judge is None else f"the votes of {judge}", boards, results, past))
    if judge is not None and (pairs := _pairs(boards)):
        said.append(rankings.summary(judge, _PHYSICIANS, pairs, past))
        said += (
            say(judge, _PHYSICIANS, pairs, wording.ci(results), past)
            for say in (rankings.changes, rankings.doubts)
        )
    return joined([*said, *_habits(boards, results, past)], " ")


def _ranking(whose: str, boards: Boards, results: Results, past: bool) -> Iterator[Text]:
    if not (n_tested := sum(board.n_tested for board in boards.values())):
        yield tensed(past, "By {}, no difference between systems [can|could] be tested.", whose)
        return
    leads: dict[str, dict[str, numbers.Bounds]] = {}
    for task, board in boards.items():
        if board.leader:
            wins = numbers.Bounds.of(board.strengths.iloc[0], "net_wins")
            leads.setdefault(board.leader, {})[task] = wins
    if not leads:
        yield tensed(past, "By {}, no system [is|was] shown to be the strongest.", whose)
    for name, own in leads.items():
        cited = {task: numbers.cited_at(wins, wording.ci(results), signed=True) for task, wins in own.items()}
        said = "By {}, {} [is|was] stronger than every other system{}; its share of wins minus its share of losses {}."
        stated = wording.across(own, past, cited.__getitem__)
        yield tensed(past, said, whose, name, wording.where(list(own), results), stated)
    n_shown, tested = (
        sum(board.n_shown for board in boards.values()),
        counted(n_tested, "pairwise comparison"),
    )
    yield tensed(past, "A difference [is|was] shown in {} of {}.", f"{n_shown:,}", tested)


def _habits(boards: Boards, results: Results, past: bool) -> Iterator[Text]:
    """Name the leanings whose intervals exclude 0. The supplement has the rest."""
    tests: list[Callable[[Estimate], bool]] = [lambda one: one.low > 0, lambda one: one.high < 0]
    subject = (
        "The judge [favours|favoured]"
        if any(one.judge for one in boards.values())
        else "These votes [favour|favoured]"
    )
    for name, (*sides, measure) in _HABITS.items():
        known = {task: found for task, board in boards.items() if (found := getattr(board, name))}
        for side, test in zip(sides, tests, strict=True):
            if own := {task: estimate for task, estimate in known.items() if test(estimate)}:
                where, stated = wording.where(list(own), results), wording.across(own, past, signed=True)
                yield tensed(past, subject + " {}{}; {} {}.", side, where, measure, stated)
    steady = [one.consistency for one in boards.values() if one.consistency]
    if steady := [one for one in steady if not math.isnan(one.value)]:
        share = numbers.spread((one.value for one in steady), percent=True)
        share = share if results.split_by else numbers.cited(steady[0], percent=True)
        yield text("The judge chose alike in both orders on {} of pairs.", share)


def leaderboard(results: Results) -> list[Figure]:
    """A panel for each grader, and a row for each system, in the first grader's order."""
    graders = {"Physicians" if name is None else name: boards for name, boards in by_grader(results).items()}
    drawn = dict.fromkeys(list(graders)[:_MOST_GRADERS_DRAWN], "Strength")
    marks: dict[str, dict[str, dict[str, list[Mark]]]] = {}
    for grader in drawn:
        for task, board in graders[grader].items():
            for (system,), row in rows_of(board.strengths):
                own = marks.setdefault(task, {}).setdefault(str(system), {})
                own[grader] = [Mark(numbers.Bounds.of(row))]
    caption = (
        "Each system's strength by the votes, on the log odds scale of a Bradley-Terry model. Strengths sum to 0, and "
        f"a system that leads another by 1 wins 73% of their votes, with ties as halves. "
        f"Lines are {wording.ci(results)}s.",
        " The tables have the other judges." if len(graders) > len(drawn) else "",
    )
    groups = {task: [Row(system, own) for system, own in systems.items()] for task, systems in marks.items()}
    return forest_figures("leaderboard", caption, drawn, groups)
