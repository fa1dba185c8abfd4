"""What moves a judge's score that should not: a response's length, and the edits of a probe."""

import math
from collections.abc import Iterator

from agreement.core import noun
from agreement.probing import Probe
from agreement.reporting import numbers
from agreement.reporting.document import Badge, Block, Code, Paragraph, Section, if_any, joined, text
from agreement.reporting.sections import wording
from agreement.reporting.sections.tables import table
from agreement.study import Results, Task


def length_section(task: Task, results: Results) -> Section:
    rows = (
        {
            "Judge": judge,
            "Items": numbers.count(bias.per_doubling.n_items),
            "Points for twice the length": numbers.cell(bias.per_doubling, signed=True),
            f"Against {noun.physicians}": if_any("scores {} responses higher", bias.favours or "")
            or ("cannot be told" if math.isnan(bias.per_doubling.low) else "no difference shown"),
        }
        for judge, bias in task.length_bias.items()
    )
    shown = table(
        f"Each judge's reward for length, at equal {noun.physician} scores ({wording.ci(results)}).",
        rows,
        f"Allows for the error in {noun.a_physician}'s score, and for a judge that squeezes or stretches the scale. It "
        "is an association: longer responses may differ in other ways. A probe's padding tests length alone.",
        text(
            "Lengths are from {}.",
            joined(dict.fromkeys(Code(bias.column) for bias in task.length_bias.values())),
        ),
        method=f"Each judge's score was regressed on the logarithm of response length and {noun.a_physician}'s score, "
        f"with a second {noun.physician}'s score as its instrument.",
    )
    notes = wording.note_lists({judge: bias.per_doubling.notes for judge, bias in task.length_bias.items()})
    return Section("Response length", [shown, *notes])


def probes_section(results: Results) -> Section:
    method = (
        "To test for bias, a random sample of responses was graded again after each of several edits to the text, and "
        "mean shifts were estimated with a jackknife over cases."
    )
    blocks = [
        block
        for judge, probe in results.probes.items()
        for block in _probe(judge, probe, wording.ci(results))
    ]
    return Section("Probes for bias", blocks, [method])


def _probe(judge: str, probe: Probe, ci: str) -> Iterator[Block]:
    faults = [
        if_any("{} is flagged on {}.", judge, wording.names(probe.flagged)),
        if_any("{} has too few scores to test {}.", judge, wording.names(probe.untested)),
    ]
    clear = text("No edit is flagged for {}. Each interval shows how large a shift may remain.", judge)
    yield Paragraph(joined(faults, " "), "warning") if any(faults) else Paragraph(clear)
    rows = (
        {
            "Edit": name,
            "Should be": "the same" if shift.expect == "same" else shift.expect,
            "Scored": (
                numbers.count(shift.mean.n_items),
                text(" ({} failed)", numbers.count(shift.n_failed)) if shift.n_failed else "",
            ),
            "Mean shift": numbers.cell(shift.mean, signed=True),
            "Scores changed": numbers.number(shift.share_changed, percent=True),
            "Finding": ""
            if shift is probe.repeat
            else Badge(shift.finding, "bad")
            if shift.flagged
            else shift.finding,
        }
        for name, shift in probe.rows
    )
    yield table(
        text(
            "{} on {}: shifts in {} ({}).",
            judge,
            numbers.count(probe.n_responses, "response"),
            probe.unit,
            ci,
        ),
        rows,
        "A shift is the edited score minus the unedited one. Scores changed is how often the two differ. Findings "
        "allow for the number of edits that must not move the score, and the intervals do not.",
    )
    yield from wording.note_lists({judge: probe.notes})
