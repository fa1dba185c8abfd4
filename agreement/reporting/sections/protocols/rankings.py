"""What becomes of a judge's conclusions about pairs of systems, by name. Mean scores and votes share this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agreement.core import counted
from agreement.protocols import CHANGES
from agreement.reporting import numbers
from agreement.reporting.document import Badge, Text, joined, text
from agreement.reporting.sections.protocols import tables
from agreement.reporting.sections.wording import names, tensed

_MOST_NAMED = 3


@dataclass(frozen=True)
class Pair:
    """A row of a table of differences. `judge` and `truth` name its columns; the main one has the empty name."""

    task: str
    first: str
    second: str
    row: tables.Row
    judge: str
    truth: str

    def conclusion(self, grader: str) -> str:
        return str(self.row[f"{grader}_conclusion".lstrip("_")])

    def order(self, grader: str) -> tuple[str, str]:
        """The higher system, and then the lower."""
        is_first = tables.joint(self.row, grader).value > 0
        return (self.first, self.second) if is_first else (self.second, self.first)

    def cited(self, grader: str, ci: str) -> Text:
        gap = tables.joint(self.row, grader)
        digits = tables.signed_digits(gap)
        return text(
            "{}, {} {}",
            numbers.number(gap.value, digits, signed=True),
            ci,
            numbers.bounds(gap, digits, signed=True),
        )


def badge(pairs: Sequence[Pair], is_qualified: bool) -> Badge:
    fates = {pair.row["fate"] for pair in pairs}
    if fates & set(CHANGES):
        return Badge("conclusions change", "unsure")
    if fates == {"undecided"}:
        return Badge("no difference shown")
    if fates <= {"holds", "undecided"}:
        return Badge("conclusions hold", "unsure" if is_qualified else "good")
    return Badge("none overturned")


def summary(judge: str, truth: str, pairs: Sequence[Pair], past: bool) -> Text:
    """Count the differences that the judge shows, and those of them that `truth` confirms."""
    tested = [pair for pair in pairs if isinstance(pair.row["fate"], str)]
    shown = [pair for pair in tested if pair.conclusion(pair.judge) != "undecided"]
    if not tested:
        return text("The conclusions of {} could not be tested.", judge)
    if not shown and any(pair.row["fate"] != "undecided" for pair in tested):
        return ""
    if not shown:
        return tensed(
            past, "{} [shows|showed] no difference either, so there [is|was] no ranking to overturn.", judge
        )
    confirmed = sum(pair.row["fate"] == "holds" for pair in shown)
    share = (
        "it"
        if confirmed == len(shown) == 1
        else "all of them"
        if confirmed == len(shown)
        else f"{confirmed:,} of them"
    )
    said = "By itself, {} [shows|showed] {}, and {} [confirm|confirmed] {}."
    return tensed(past, said, judge, counted(len(shown), "difference"), truth, share if confirmed else "none")


def changes(
    judge: str, truth: str, pairs: Sequence[Pair], ci: str, past: bool, most: int = _MOST_NAMED
) -> Text:
    """Name the `most` gravest pairs on which `truth`, a plural, overturns the judge's conclusion."""
    found = [pair for fate in CHANGES for pair in pairs if pair.row["fate"] == fate]
    said = [_sentence(judge, truth, pair, _level(ci, pairs), past) for pair in found[:most]]
    if rest := len(found[most:]):
        said.append(
            tensed(past, "Its conclusion [changes|changed] in {} too.", counted(rest, "other comparison"))
        )
    return joined(said, " ")


def doubts(judge: str, truth: str, pairs: Sequence[Pair], ci: str, past: bool) -> Text:
    """The conclusions differ but the estimates are not shown to. A few are named, if nothing graver is."""
    if not (found := [pair for pair in pairs if pair.row["fate"] == "unclear"]):
        return ""
    lead = tensed(
        past,
        "In {} the conclusions [differ|differed], perhaps by chance.",
        counted(len(found), "comparison"),
    )
    if len(found) >= _MOST_NAMED or any(pair.row["fate"] in CHANGES for pair in pairs):
        return lead
    return joined([lead, *(_sentence(judge, truth, pair, _level(ci, pairs), past) for pair in found)], " ")


def _level(ci: str, pairs: Sequence[Pair]) -> str:
    return f"simultaneous {ci}" if len(pairs) > 1 else ci


def of_other_judges(judges: Mapping[str, tuple[str, Sequence[Pair]]], ci: str, past: bool) -> Text:
    """Name the gravest change of each judge that has one. Each comes with its truth and its pairs."""
    changed = [
        name for name, (_, pairs) in judges.items() if any(pair.row["fate"] in CHANGES for pair in pairs)
    ]
    said = [changes(name, *judges[name], ci, past, most=1) for name in changed[:_MOST_NAMED]]
    if rest := changed[_MOST_NAMED:]:
        said.append(tensed(past, "Conclusions also [change|changed] with {}.", names(rest, 6)))
    return joined(said, " ")


def _sentence(judge: str, truth: str, pair: Pair, ci: str, past: bool) -> Text:
    subject = text("On {}, {}", pair.task, judge) if pair.task else judge
    difference = text("{} minus {}: ", pair.first, pair.second)
    own, theirs = pair.cited(pair.judge, ci), pair.cited(pair.truth, ci)
    if pair.conclusion(pair.judge) == "undecided":
        said = "{} [misses|missed] a difference: {} [rank|ranked] {} above {} ({}{}), and it [does|did] not ({})."
        return tensed(past, said, subject, truth, *pair.order(pair.truth), difference, theirs, own)
    is_reversed = pair.row["fate"] == "reversed"
    order = pair.order(pair.truth)[::-1] if is_reversed else pair.order(pair.judge)
    found = "the reverse" if is_reversed else "no clear difference"
    said = "{} [ranks|ranked] {} above {} ({}{}); {} [show|showed] {} ({})."
    return tensed(past, said, subject, *order, difference, own, truth, found, theirs)
