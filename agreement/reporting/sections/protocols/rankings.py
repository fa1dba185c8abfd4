"""Pairs of systems, and what becomes of a judge's conclusions about them. Mean scores and votes share this."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from agreement.core import counted
from agreement.protocols import CHANGES
from agreement.reporting import numbers
from agreement.reporting.document import Badge, Table, Text, if_any, joined, text
from agreement.reporting.figures.protocols import label_of
from agreement.reporting.sections.tables import GROUP, NONE, Cells, Row, cell, rows_of, signed_digits, table
from agreement.reporting.sections.wording import names

_MOST_NAMED, _MOST_SHOWN = 3, 45
# The badge of each fate, and what it means.
_FATES = {
    "holds": (Badge("holds", "good"), ""),
    "reversed": (Badge("reversed", "bad"), ""),
    "undecided": (Badge("undecided"), "Undecided: neither grading shows a difference."),
    "no longer shown": (Badge("lost", "unsure"), "Lost: only the judge by itself shows the difference."),
    "newly shown": (Badge("missed", "unsure"), "Missed: the judge by itself misses the difference."),
    "unclear": (
        Badge("unclear"),
        "Unclear: the conclusions differ, but the judge is not shown to distort the difference.",
    ),
}


@dataclass(frozen=True)
class Pair:
    """A row of a table of differences. A grader is the prefix of its columns, and the main one has none."""

    task: str
    first: str
    second: str
    row: Row

    @property
    def fate(self) -> str:
        return fate if isinstance(fate := self.row.get("fate"), str) else ""

    def gap(self, grader: str) -> numbers.Bounds:
        """The difference with its simultaneous interval."""
        columns = (grader or "value", *(f"{grader}_joint_{end}".lstrip("_") for end in ("low", "high")))
        return numbers.Bounds(*(self.row.get(column, math.nan) for column in columns))

    def is_shown(self, grader: str) -> bool:
        return self.gap(grader).low > 0 or self.gap(grader).high < 0

    def order(self, grader: str) -> tuple[str, str]:
        """The higher system, and then the lower."""
        return (self.first, self.second) if self.gap(grader).value > 0 else (self.second, self.first)


def pairs_of(differences: pd.DataFrame, task: str = "") -> list[Pair]:
    """The index holds the two systems, and then any task or criterion."""
    return [
        Pair(task or label_of(key[2:]), label_of(key[0]), label_of(key[1]), row)
        for key, row in rows_of(differences)
    ]


@dataclass(frozen=True)
class Ranking:
    """A judge's pairs that have a fate. `truth` is a plural, and `graders` are the judge's columns and the truth's."""

    judge: str
    truth: str
    graders: tuple[str, str]
    pairs: Sequence[Pair]
    ci: str

    @property
    def tested(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.fate]

    @property
    def changed(self) -> list[Pair]:
        """The gravest first."""
        return [pair for fate in CHANGES for pair in self.pairs if pair.fate == fate]

    def badge(self, is_qualified: bool) -> Badge:
        if self.changed:
            return Badge("conclusions change", "unsure")
        if (fates := {pair.fate for pair in self.tested}) == {"undecided"}:
            return Badge("no difference shown")
        holds = Badge("conclusions hold", "unsure" if is_qualified else "good")
        return holds if fates <= {"holds", "undecided"} else Badge("none overturned")

    def summary(self) -> Text:
        """Count the differences that the judge shows, and those of them that the truth confirms."""
        if not (shown := [pair for pair in self.tested if pair.is_shown(self.graders[0])]):
            said = text(
                "{} [shows|showed] no difference either, so there [is|was] no ranking to overturn.",
                self.judge,
            )
            return said if {pair.fate for pair in self.tested} == {"undecided"} else ""
        confirmed = sum(pair.fate == "holds" for pair in shown)
        share = {0: "none", len(shown): "all of them" if shown[1:] else "it"}.get(
            confirmed, f"{confirmed:,} of them"
        )
        said = "By itself, {} [shows|showed] {}, and {} [confirm|confirmed] {}."
        return text(said, self.judge, counted(len(shown), "difference"), self.truth, share)

    def changes(self, most: int = _MOST_NAMED) -> Text:
        """Name the gravest pairs on which the truth overturns the judge's conclusion."""
        rest = counted(len(self.changed[most:]), "other comparison") if self.changed[most:] else ""
        more = if_any("Its conclusion [changes|changed] in {} too.", rest)
        return joined([*map(self._sentence, self.changed[:most]), more], " ")

    def doubts(self) -> Text:
        """The conclusions differ but the estimates are not shown to. A few are named, if nothing graver is."""
        found = [pair for pair in self.pairs if pair.fate == "unclear"]
        lead = text(
            "In {} the conclusions [differ|differed], perhaps by chance.", counted(len(found), "comparison")
        )
        named = [] if len(found) >= _MOST_NAMED or self.changed else found
        return joined([lead, *map(self._sentence, named)], " ") if found else ""

    def _sentence(self, pair: Pair) -> Text:
        def cited(grader: str) -> Text:
            digits = signed_digits(gap := pair.gap(grader))
            interval = numbers.interval(gap, digits, self.ci, len(self.pairs) > 1, signed=True)
            return (numbers.number(gap.value, digits, signed=True), ", ", interval)

        (judge, truth), subject = self.graders, (if_any("On {}, ", pair.task), self.judge)
        difference, is_reversed = text("{} minus {}: ", pair.first, pair.second), pair.fate == "reversed"
        if not pair.is_shown(judge):
            said = "{} [misses|missed] a difference: {} [rank|ranked] {} above {} ({}{}), and it [does|did] not ({})."
            return text(said, subject, self.truth, *pair.order(truth), difference, cited(truth), cited(judge))
        return text(
            "{} [ranks|ranked] {} above {} ({}{}); {} [show|showed] {} ({}).",
            subject,
            *(pair.order(truth)[::-1] if is_reversed else pair.order(judge)),
            difference,
            cited(judge),
            self.truth,
            "the reverse" if is_reversed else "no clear difference",
            cited(truth),
        )


def of_other_judges(rankings: Sequence[Ranking]) -> Text:
    """Name the gravest change of each judge that has one."""
    changed = [ranking for ranking in rankings if ranking.changed]
    rest = names((ranking.judge for ranking in changed[_MOST_NAMED:]), 6)
    said = [ranking.changes(most=1) for ranking in changed[:_MOST_NAMED]]
    return joined([*said, if_any("Conclusions also [change|changed] with {}.", rest)], " ")


def differences_table(
    what: str, pairs: Sequence[Pair], graders: Mapping[str, Text], ci: str, note: str = ""
) -> Table:
    """Show each grader's differences, under its heading, with their simultaneous intervals."""

    def cells(pair: Pair) -> Cells:
        digits = max(signed_digits(pair.gap(grader)) for grader in graders)
        return {
            GROUP: pair.task,
            "Pair": f"{pair.first} − {pair.second}",
            **{
                heading: (cell(pair.gap(grader), digits, signed=True), "*" if pair.is_shown(grader) else "")
                for grader, heading in graders.items()
            },
            "Conclusion": _FATES[pair.fate][0] if pair.fate else NONE,
            "Shared cases": numbers.count(pair.row["shared_cases"])
            if "shared_cases" in pair.row and not fates
            else NONE,
        }

    def priority(index: int) -> tuple[bool, float]:
        value, low, high = pairs[index].gap("")
        return pairs[index].fate in CHANGES, abs(value) / (high - low) if high > low else 0

    fates = {pair.fate for pair in pairs if pair.fate}
    shown = sorted(sorted(range(len(pairs)), key=priority, reverse=True)[:_MOST_SHOWN])
    which = "those whose conclusion changes, then the clearest" if fates else "the clearest"
    is_joint = sum(not math.isnan(pair.gap("").low) for pair in pairs) > 1
    return table(
        f"Differences in {what} ({'simultaneous ' if is_joint else ''}{ci}).",
        (cells(pairs[index]) for index in shown),
        "* The interval excludes 0.",
        note,
        *(meaning for fate, (_, meaning) in _FATES.items() if fate in fates),
        f"Only some pairs are shown: {which}. All are in the JSON results."
        if len(shown) < len(pairs)
        else "",
    )
