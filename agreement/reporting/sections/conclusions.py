"""The end of the main text: whether the study's conclusions about systems hold."""

from collections.abc import Iterator

from agreement.core import capitalised
from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Text, if_any, joined, text
from agreement.reporting.sections import wording
from agreement.reporting.sections.protocols.systems import system_conclusions
from agreement.reporting.sections.protocols.vote_findings import vote_conclusions
from agreement.reporting.sections.tables import rows_of
from agreement.study import Results

CONCLUSIONS = ("Do the study's conclusions hold?", "The groups' scores")
_NOT_RUN = {
    "systems": "The systems' scores could not be compared.",
    "leaderboard": "A leaderboard could not be made.",
}


def conclusions(results: Results, with_votes: bool = True) -> list[Block]:
    votes = vote_conclusions(results) if with_votes else ()
    return [*votes, *system_conclusions(results), Paragraph(joined(_own_models(results), " "))]


def conclusions_section(results: Results) -> Section:
    # With no judge to compare, the leaderboard is on the first screen.
    blocks = conclusions(results, with_votes=bool(results.comparisons))
    for name, why in results.protocols.get("not_run", {}).items():
        blocks.append(Paragraph(if_any("{} {}", _NOT_RUN.get(name, ""), capitalised(why))))
    return Section(CONCLUSIONS[not results.comparisons], blocks)


def _own_models(results: Results) -> Iterator[Text]:
    """Name each judge that is shown to score its own model differently, and then the rest."""
    # These tasks can differ from the study's: they stay apart where it pools them.
    tasks = results.protocols.get("self_preference", {})
    rows = wording.grouped(
        (judge, ("" if list(tasks) == ["all"] else task, row))
        for task, found in tasks.items()
        for (judge,), row in rows_of(found.table)
    )
    cleared, unknown = list[str](), list[str]()
    for judge, own in rows.items():
        unproven = ("not shown", "cannot tell")
        if gaps := {
            task: numbers.Bounds.of(row, "adjusted") for task, row in own if row["claim"] not in unproven
        }:
            stated = wording.across(gaps, ci=wording.ci(results), signed=True)
            yield text(
                "At equal quality, {} [scores|scored] its own model differently: the difference {}.",
                judge,
                stated,
            )
        else:
            (cleared if any(row["claim"] == "not shown" for _, row in own) else unknown).append(judge)
    yield if_any(
        "No preference for a judge's own model [is|was] shown for {}; the supplement gives the intervals.",
        wording.names(cleared, last=" or "),
    )
    yield if_any(
        "For {}, a preference for its own model [cannot|could not] be told from its use of the scale.",
        wording.names(unknown),
    )
