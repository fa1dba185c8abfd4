"""Which judge agrees better with the physicians."""

from collections.abc import Iterator

from agreement.core import Estimate
from agreement.reporting import numbers
from agreement.reporting.document import Block, Table, Text, joined, text
from agreement.reporting.sections import wording
from agreement.study import Results, Task


def better_judge(analysis: Task, past: bool = False) -> Text:
    one, several = ("was", "were") if past else ("is", "are")
    gaps, beaten = analysis.judge_differences, dict[str, list[str]]()
    if len(gaps) == 1:
        return _one_pair(*next(iter(gaps.items())), one, _standard(analysis))
    for (first, second), gap in gaps.items():
        if gap.low > 0 or gap.high < 0:
            winner, loser = (first, second) if gap.low > 0 else (second, first)
            beaten.setdefault(winner, []).append(loser)
    winners: dict[tuple[str, ...], list[str]] = {}
    for winner, losers in beaten.items():
        winners.setdefault(tuple(losers), []).append(winner)
    claims = (
        text(
            "{} {} shown to agree better than {}",
            wording.names(who),
            several if who[1:] else one,
            wording.names(rest),
        )
        for rest, who in winners.items()
    )
    said = joined(claims, "; ") if beaten else f"no difference in agreement {one} shown"
    scope = {"all": "pair by pair", "primary": "with the primary one", "best": "with the best one"}
    return text("Comparing the judges {}, {}.", scope[analysis.judges_paired], said)


def _standard(analysis: Task) -> str:
    return "the reference" if analysis.design.standard else "a physician"


def _one_pair(judges: tuple[str, str], gap: Estimate, verb: str, standard: str) -> Text:
    """The sentence is about the first judge, as the difference is, so its words and its sign go together."""
    claim = "shown to agree better than" if gap.low > 0 else "shown to agree less well than"
    digits = numbers.digits_for(gap, apart_from=0)
    return text(
        "On the {} that both judges and {} scored, {} {} {} {} ({} {}, {}).",
        numbers.count(gap.n_items, "item"),
        standard,
        judges[0],
        verb,
        claim if gap.low > 0 or gap.high < 0 else "not shown to agree better or less well than",
        judges[1],
        gap.name.removesuffix(f" ({judges[0]} against {judges[1]})"),
        numbers.number(gap.value, digits, signed=True),
        numbers.interval(gap, digits, signed=True),
    )


def between_judges(analysis: Task, results: Results) -> Iterator[Block]:
    rows: list[list[Text]] = [
        [
            *pair,
            numbers.count(gap.n_items),
            numbers.cell(gap, numbers.digits_for(gap, apart_from=0), signed=True),
            pair[0] if gap.low > 0 else pair[1] if gap.high < 0 else "neither is shown to be",
        ]
        for pair, gap in analysis.judge_differences.items()
    ]
    if rows:
        yield Table(
            f"Which judge agrees better with {wording.standard([analysis.design])} ({wording.ci(results)}).",
            ["First", "Second", "Items", "Advantage of the first", "Better"],
            rows,
            f"On the items that both judges and {_standard(analysis)} scored."
            + (" The intervals hold together." if len(rows) > 1 else "")
            + f" {_chosen_pairs(analysis)}".rstrip()
            + (
                " A pair with a judge on its own scale is compared by correlation."
                if analysis.design.judge_scales
                else ""
            ),
            "llrrl",
        )


def _chosen_pairs(analysis: Task) -> str:
    return {
        "all": "",
        "primary": "Only the primary judge was set against the others.",
        "best": "Only the judge that agreed best was set against the others; the intervals allow for that choice.",
    }[analysis.judges_paired]


def between_judges_method(analysis: Task, results: Results) -> list[Text]:
    adjusted = (
        ", with Bonferroni's adjustment for the number of pairs"
        if len(analysis.judge_differences) > 1
        else ""
    )
    said = f"Judges were compared by paired differences in their agreement{adjusted}."
    return [f"{said} {_chosen_pairs(analysis)}".rstrip()]
