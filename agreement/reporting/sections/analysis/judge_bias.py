"""What moves a judge's score that should not: a response's length, and the edits of a probe."""

import math

from agreement.comparison import LengthBias
from agreement.probing import Probe, Shift
from agreement.reporting import numbers
from agreement.reporting.document import Badge, Block, Code, Paragraph, Section, Table, Text, joined, text
from agreement.reporting.sections import wording
from agreement.study import Results, Task

_LENGTH_NOTE = (
    "Allows for the error in a physician's score, and for a judge that squeezes or stretches the scale. It is an "
    "association: longer responses may differ in other ways. A probe's padding tests length alone."
)
_LENGTH_METHOD = (
    "Each judge's score was regressed on the logarithm of response length and a physician's score, with a second "
    "physician's score as its instrument."
)
_PROBE_NOTE = (
    "A shift is the edited score minus the unedited one. Scores changed is how often the two differ. Findings allow "
    "for the number of edits that must not move the score, and the intervals do not."
)
_PROBE_METHOD = (
    "To test for bias, a random sample of responses was graded again after each of several edits to the text, and "
    "mean shifts were estimated with a jackknife over cases."
)


def length_section(analysis: Task, results: Results) -> Section | None:
    if not analysis.length_bias:
        return None
    lengths = analysis.length_bias
    rows = [
        [
            judge,
            numbers.count(one.per_doubling.n_items),
            numbers.cell(one.per_doubling, signed=True),
            _favour(one),
        ]
        for judge, one in lengths.items()
    ]
    caption = text("Each judge's reward for length, at equal physician scores ({}).", wording.ci(results))
    columns = joined([Code(name) for name in dict.fromkeys(one.column for one in lengths.values())], ", ")
    header = ["Judge", "Items", "Points for twice the length", "Against physicians"]
    table = Table(caption, header, rows, text("{} Lengths are from {}.", _LENGTH_NOTE, columns), "lrrl")
    notes = wording.grouped_notes({judge: one.per_doubling.notes for judge, one in lengths.items()})
    return Section("Response length", [table, *notes], [_LENGTH_METHOD])


def _favour(length: LengthBias) -> Text:
    if length.favours:
        return f"scores {length.favours} responses higher"
    return "cannot be told" if math.isnan(length.per_doubling.low) else "no difference shown"


def probes_section(results: Results) -> Section | None:
    blocks: list[Block] = []
    for judge, probe in results.probes.items():
        caption = text(
            "{} on {}: shifts in {} ({}).",
            judge,
            numbers.count(probe.n_responses, "response"),
            probe.unit,
            wording.ci(results),
        )
        header = ["Edit", "Should be", "Scored", "Mean shift", "Scores changed", "Finding"]
        rows = [_row(name, shift, shift is probe.repeat) for name, shift in probe.rows]
        blocks += [_summary(judge, probe), Table(caption, header, rows, _PROBE_NOTE, "llrrrl")]
        blocks += wording.grouped_notes({judge: probe.notes})
    return Section("Probes for bias", blocks, [_PROBE_METHOD]) if blocks else None


def _summary(judge: str, probe: Probe) -> Paragraph:
    if not probe.flagged and not probe.untested:
        return Paragraph(
            text("No edit is flagged for {}. Each interval shows how large a shift may remain.", judge)
        )
    said = [
        text(sentence, judge, wording.names(edits))
        for sentence, edits in [
            ("{} is flagged on {}.", probe.flagged),
            ("{} has too few scores to test {}.", probe.untested),
        ]
        if edits
    ]
    return Paragraph(joined(said, " "), "warning")


def _row(name: str, shift: Shift, is_noise: bool) -> list[Text]:
    failed = text(" ({} failed)", numbers.count(shift.n_failed)) if shift.n_failed else ""
    return [
        name,
        "the same" if shift.expect == "same" else shift.expect,
        (numbers.count(shift.mean.n_items), failed),
        numbers.cell(shift.mean, signed=True),
        numbers.number(shift.share_changed, percent=True),
        "" if is_noise else Badge(shift.finding, "bad") if shift.flagged else shift.finding,
    ]
