"""Which judge agrees better with the physicians."""

from agreement.core import Estimate, noun
from agreement.reporting import numbers
from agreement.reporting.document import Table, Text, if_any, joined, text
from agreement.reporting.sections import wording
from agreement.reporting.sections.tables import table
from agreement.study import Results, Task

# How the pairs were chosen: in a sentence, and in a note.
_CHOSEN = {
    "all": ("pair by pair", ""),
    "primary": ("with the primary one", "Only the primary judge was set against the others."),
    "best": (
        "with the best one",
        "Only the judge that agreed best was set against the others; the intervals allow for that choice.",
    ),
}


def _ranked(pair: tuple[str, str], gap: Estimate) -> tuple[str, ...]:
    """The better judge and then the other, if the interval tells them apart."""
    return pair if gap.low > 0 else pair[::-1] if gap.high < 0 else ()


def _standard(task: Task) -> str:
    return "the reference" if task.design.standard else noun.a_physician


def better_judge(task: Task) -> Text:
    gaps = task.judge_differences
    if len(gaps) < 2:
        return [_one_pair(pair, gap, task) for pair, gap in gaps.items()]
    beaten = wording.grouped((found[0], found[1]) for found in map(_ranked, gaps, gaps.values()) if found)
    claims = (
        text(
            "{} {} shown to agree better than {}",
            wording.names(winners),
            text("[are|were]" if len(winners) > 1 else "[is|was]"),
            wording.names(losers),
        )
        for losers, winners in wording.split(beaten, tuple).items()
    )
    said = joined(claims, "; ") or text("no difference in agreement [is|was] shown")
    return text("Comparing the judges {}, {}.", _CHOSEN[task.judges_paired][0], said)


def _one_pair(judges: tuple[str, str], gap: Estimate, task: Task) -> Text:
    """The sentence is about the first judge, as the difference is, so its words and its sign go together."""
    claim = "shown to agree better than" if gap.low > 0 else "shown to agree less well than"
    digits = numbers.digits_for(gap, apart_from=0)
    return text(
        "On the {} that both judges and {} scored, {} [is|was] {} {} ({} {}, {}).",
        numbers.count(gap.n_items, "item"),
        _standard(task),
        judges[0],
        claim if _ranked(judges, gap) else "not shown to agree better or less well than",
        judges[1],
        gap.name.removesuffix(f" ({judges[0]} against {judges[1]})"),
        numbers.number(gap.value, digits, signed=True),
        numbers.interval(gap, digits, signed=True),
    )


def between_judges(task: Task, results: Results) -> Table:
    rows = [
        {
            "First": pair[0],
            "Second": pair[1],
            "Items": numbers.count(gap.n_items),
            "Advantage of the first": numbers.cell(gap, numbers.digits_for(gap, apart_from=0), signed=True),
            "Better": _ranked(pair, gap)[:1] or "neither is shown to be",
        }
        for pair, gap in task.judge_differences.items()
    ]
    chosen = _CHOSEN[task.judges_paired][1]
    adjusted = ", with Bonferroni's adjustment for the number of pairs" if rows[1:] else ""
    return table(
        f"Which judge agrees better with {wording.standard([task.design])} ({wording.ci(results)}).",
        rows,
        f"On the items that both judges and {_standard(task)} scored.",
        "The intervals hold together." if rows[1:] else "",
        chosen,
        "A pair with a judge on its own scale is compared by correlation."
        if task.design.judge_scales
        else "",
        method=(
            f"Judges were compared by paired differences in their agreement{adjusted}.",
            if_any(" {}", chosen),
        ),
    )
