"""Who rated what, and the flow from items graded to items compared."""

import math
from collections.abc import Iterable, Iterator, Sequence

from agreement.core import capitalised, listed, noun, with_code
from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Table, Text, if_any, joined, text
from agreement.reporting.sections import wording
from agreement.reporting.sections.tables import GROUP, NONE, table
from agreement.study import Design, RaterCounts, Results

_MOST_SCALES = 3


def who_rated_what(results: Results) -> Section:
    """Said once, however many tasks or criteria there are."""
    blocks: list[Block] = [Paragraph(study_flow(results))]
    for pools, tasks in wording.split(results.tasks, lambda task: task.design.pools).items():
        named = "; ".join(listed(pool, 6) for pool in pools[:6]) + ("; and more" if len(pools) > 6 else "")
        said = (
            if_any("On {} the panel", wording.on_tasks(tasks, results)) or "The panel",
            f" is disconnected: {len(pools)} pools of {noun.physicians} share no item ({named}). A difference in how "
            "high pools score cannot be told from a difference in their items.",
        )
        blocks.append(Paragraph(said if len(pools) > 1 else "", "warning"))
    return Section("Who rated what", [*blocks, _tasks(results), _raters(results), _flow(results)])


def _tasks(results: Results) -> Table:
    """This has no rows if the tasks are alike, since one sentence then says it all."""

    def facts(design: Design) -> tuple[object, ...]:
        sizes = design.n_items, design.n_cases, design.n_physicians, design.n_graded, design.n_doubly_graded
        return (*sizes, design.scale, design.maxima_differ, design.cluster, design.standard)

    differ = len(set(map(facts, results.designs))) > 1
    rows = (
        {
            capitalised(results.task_noun.singular): name,
            "Scale": (
                wording.scale_phrase(design, in_table=True),
                ", high is worse" if design.higher == "worse" else "",
            ),
            "Items": numbers.count(design.n_items),
            "Cases": numbers.count(design.n_cases),
            noun.Physicians: "unknown" if design.has_unnamed else numbers.count(design.n_physicians),
            "Graded": numbers.count(design.n_graded),
            "Doubly graded": numbers.count(design.n_doubly_graded),
        }
        for name, design in zip(results.tasks, results.designs, strict=True)
        if differ
    )
    return table(f"The {results.task_noun.plural}.", rows)


def _span(counts: Iterable[int], singular: str = "", plural: str | None = None) -> Text:
    """Say "20 cases", or where tasks differ, "10 to 20 cases"."""
    ordered = sorted(counts)
    fewest = (numbers.count(ordered[0]), " to ") if ordered[0] < ordered[-1] else ""
    return (fewest, numbers.count(ordered[-1] if fewest else ordered[0], singular, plural))


def study_flow(results: Results) -> Text:
    """Say in a few sentences how many items there were, and who graded them."""
    designs, first = results.designs, results.designs[0]
    has_cases = any(design.n_cases != design.n_items for design in designs)
    scales = list(dict.fromkeys(map(wording.scale_phrase, designs)))
    size = text(
        "{}{}{}{} had {} on {}.",
        if_any("On each of the {}, ", wording.all_tasks(results)),
        "Counting an item once for each of its criteria, " if first.n_items > results.n_items else "",
        _span((design.n_items for design in designs), "item"),
        (" in ", _span((design.n_cases for design in designs), "case")) if has_cases else "",
        "votes" if results.has_votes else "scores",
        f"{len(scales)} different scales" if len(scales) > _MOST_SCALES else joined(scales, last=" or "),
    )
    item = "An item is a question with two systems' responses." if results.has_votes else ""
    return joined([size, item, *_clusters(designs), _graded(designs, "item" if has_cases else "")], " ")


def _clusters(designs: Sequence[Design]) -> Iterator[Text]:
    if (cluster := designs[0].cluster) and all(design.cluster == cluster for design in designs):
        outside = numbers.count(cluster.n_items_outside, "item") if cluster.n_items_outside else ""
        size, rest = numbers.count(cluster.n_clusters, "cluster"), if_any(", apart from {} in none", outside)
        yield text("They came from {} ({}), {}{}.", size, cluster.name, cluster.layout, rest)


def _graded(designs: Sequence[Design], unit: str) -> Text:
    """`unit` is needed where a bare number could be one of cases."""

    def share(name: str, unit: str = "") -> Text:
        counts = [getattr(design, name) for design in designs]
        is_all = counts == [design.n_items for design in designs]
        return ("all " if is_all else "", _span(counts, unit)) if any(counts) else "none"

    graded, doubly = share("n_graded", unit), share("n_doubly_graded")
    if not (sizes := [design.n_physicians for design in designs if design.n_graded]):
        covered = [design.raters[design.standard].n_items for design in designs if design.standard]
        said = (
            text("The reference ({}) covered {}.", designs[0].standard or "", _span(covered))
            if covered
            else ""
        )
        return said or f"No {noun.physician} graded any."
    if any(design.has_unnamed for design in designs):
        return text("{} voted on {}, and {} had two or more of their votes.", noun.Physicians, graded, doubly)
    if max(sizes) == 1:
        return text("One {} graded {}.", noun.physician, graded)
    panel = _span(sizes, noun.physician, noun.physicians)
    return text(
        "The panel of {} graded {}, and {} had two or more {}' scores.",
        panel,
        graded,
        doubly,
        noun.physicians,
    )


def _raters(results: Results) -> Table:
    # Only on a single scale has a rater a mean score.
    raters = results.raters if results.designs[1:] else results.designs[0].raters
    busiest, cut = wording.busiest(
        {name: rater.n_items for name, rater in raters.items() if rater.role == "panel"}
    )
    has_runs = any(rater.n_runs > 1 for rater in raters.values())
    rows = [
        {
            "Rater": name,
            "Role": rater.role,
            "Items": numbers.count(rater.n_items),
            "Cases": numbers.count(rater.n_cases),
            "Runs": numbers.count(rater.n_runs) if has_runs else NONE,
            "Mean score": NONE if math.isnan(rater.mean) else numbers.number(rater.mean),
            "Missing scores": _missing(rater),
        }
        for name, rater in raters.items()
        if rater.role != "panel" or name in busiest
    ]
    notes = []
    if any(row["Mean score"] != NONE for row in rows):
        notes.append("Means are unweighted, and over each rater's own items, so they do not measure bias.")
    if results.task_noun.singular == "criterion":
        notes.append("An item counts once for each of its criteria.")
    if with_code(results.notes, "blank-scores"):
        notes.append(
            "Missing scores are those with a recorded reason. A blank cell is an item that was not rated."
        )
    if results.has_unnamed:
        notes.append(
            "An unnamed rater is no one person: the number counts the ratings of an item that name no rater."
        )
    return table("The raters.", rows, *notes, cut, left=["Missing scores"])


def _missing(counts: RaterCounts) -> Text:
    commonest = sorted(counts.reasons.items(), key=lambda pair: -pair[1])
    shown = [text("{} ({})", numbers.count(times), reason) for reason, times in commonest[:3]]
    return joined([*shown, "and other reasons" if len(commonest) > 3 else ""], "; ") or "none"


def _flow(results: Results) -> Table:
    has_tuned = any(judge.n_tuned for task in results.tasks.values() for judge in task.judges.values())
    rows = (
        {
            GROUP: task.name,
            "Judge": name,
            f"Graded by {noun.a_physician}": numbers.count(task.design.n_graded),
            "Doubly graded": numbers.count(task.design.n_doubly_graded),
            "Less: tuned on": numbers.count(judge.n_tuned) if has_tuned else NONE,
            "Less: no judge score": numbers.count(judge.n_unscored),
            "Compared": numbers.count(judge.n_compared),
        }
        for task in results.tasks.values()
        if any(judge.n_tuned or judge.n_unscored for judge in task.judges.values())
        for name, judge in task.judges.items()
    )
    return table("From items graded to items compared.", rows)
