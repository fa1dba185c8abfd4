"""The end of the main text: whether the study's conclusions about systems hold."""

from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Text, joined, text
from agreement.reporting.sections import wording
from agreement.reporting.sections.protocols import systems
from agreement.reporting.sections.protocols.tables import rows_of
from agreement.reporting.sections.protocols.vote_findings import vote_findings
from agreement.reporting.sections.wording import tensed
from agreement.study import Results

CONCLUSIONS = ("Do the study's conclusions hold?", "The groups' scores")
_NOT_RUN = {
    "systems": "The systems' scores could not be compared.",
    "leaderboard": "A leaderboard could not be made.",
}


def conclusions_section(results: Results) -> Section | None:
    # With no judge to compare, the leaderboard is on the first screen.
    blocks: list[Block] = [
        *(vote_findings(results) if results.comparisons else ()),
        *systems.headlines(results),
    ]
    if favour := own_models(results):
        blocks.append(Paragraph(favour))
    for name, why in results.protocols.get("not_run", {}).items():
        if name in _NOT_RUN:
            blocks.append(Paragraph(text("{} {}", _NOT_RUN[name], wording.capitalised(why))))
    return Section(CONCLUSIONS[not results.comparisons], blocks) if blocks else None


def own_models(results: Results, past: bool = False) -> Text:
    """Name each judge that is shown to score its own model differently, and then the rest."""
    claims: dict[str, dict[str, tuple[str, numbers.Bounds]]] = {}
    # These tasks can differ from the study's: they stay apart where it pools them.
    tasks = results.protocols.get("self_preference", {})
    for task, found in tasks.items():
        name = "" if list(tasks) == ["all"] else task
        for (judge,), row in rows_of(found.table):
            estimate = numbers.Bounds.of(row, "adjusted")
            claims.setdefault(judge, {})[name] = (row["claim"], estimate)
    said, cleared, unknown = [], [], []
    for judge, own in claims.items():
        if shown := {
            task: gap for task, (claim, gap) in own.items() if claim not in ("not shown", "cannot tell")
        }:
            cited = {
                task: numbers.cited_at(gap, wording.ci(results), signed=True) for task, gap in shown.items()
            }
            template = "At equal quality, {} [scores|scored] its own model differently: the difference {}."
            said.append(tensed(past, template, judge, wording.across(shown, past, cited.__getitem__)))
        elif any(claim == "not shown" for claim, _ in own.values()):
            cleared.append(judge)
        else:
            unknown.append(judge)
    if cleared:
        template = (
            "No preference for a judge's own model [is|was] shown for {}; the supplement gives the intervals."
        )
        said.append(tensed(past, template, wording.names(cleared, last=" or ")))
    if unknown:
        template = (
            "For {}, a preference for its own model [cannot|could not] be told from its use of the scale."
        )
        said.append(tensed(past, template, wording.names(unknown)))
    return joined(said, " ")
