"""Who rated what, and the flow from items graded to items compared."""

import math
from collections.abc import Mapping, Sequence

from agreement.core import listed, with_code
from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Table, Text, joined, text
from agreement.reporting.sections import wording
from agreement.study import Design, RaterCounts, Results, Task

_MOST_SCALES = 3
_BLANKS = "Missing scores are those with a recorded reason. A blank cell is an item that was not rated."
_UNNAMED = "An unnamed rater is no one person: the number counts the ratings of an item that name no rater."


def who_rated_what(results: Results) -> Section:
    """Said once, however many tasks or criteria there are."""
    tasks = list(results.analyses.values())
    blocks: list[Block] = [Paragraph(study_flow(results))]
    for pools in dict.fromkeys(task.design.pools for task in tasks):
        names = [task.name for task in tasks if task.name and task.design.pools == pools]
        blocks += _pools(
            pools, text("On {} the panel", wording.on_tasks(names, results)) if names else "The panel"
        )
    if not _are_alike(results):
        blocks.append(_tasks(results))
    notes = [
        "An item counts once for each of its criteria." if results.split_by == "criterion" else "",
        _BLANKS if with_code(results.notes, "blank-scores") else "",
        _UNNAMED if results.has_unnamed else "",
    ]
    # Only on a single scale has a rater a mean score.
    blocks.append(_raters(results.raters if tasks[1:] else tasks[0].design.raters, joined(notes, " ")))
    incomplete = [
        task for task in tasks if any(judge.n_tuned or judge.n_unscored for judge in task.judges.values())
    ]
    return Section("Who rated what", [*blocks, _flow(incomplete)] if incomplete else blocks)


def _tasks(results: Results) -> Table:
    def row(name: str, design: Design) -> list[Text]:
        return [
            name,
            (
                wording.scale_phrase(design, in_table=True),
                ", high is worse" if design.higher == "worse" else "",
            ),
            *map(numbers.count, (design.n_items, design.n_cases)),
            "unknown" if design.has_unnamed else numbers.count(design.n_physicians),
            *map(numbers.count, (design.n_graded, design.n_doubly_graded)),
        ]

    header = [
        results.split_by.capitalize(),
        "Scale",
        "Items",
        "Cases",
        "Physicians",
        "Graded",
        "Doubly graded",
    ]
    rows = [row(name, task.design) for name, task in results.analyses.items()]
    return Table(f"The {wording.kinds(results)}.", header, rows, align="llr")


def _pools(pools: Sequence[Sequence[str]], subject: Text) -> list[Block]:
    named = "; ".join(listed(pool, 6) for pool in pools[:6]) + ("; and more" if len(pools) > 6 else "")
    said = (
        f" is disconnected: {len(pools)} pools of physicians share no item ({named}). "
        "A difference in how high pools score cannot be told from a difference in their items."
    )
    return [Paragraph((subject, said), "warning")] if len(pools) > 1 else []


def _are_alike(results: Results) -> bool:
    def facts(one: Design) -> tuple[object, ...]:
        sizes = one.n_items, one.n_cases, one.n_physicians, one.n_graded, one.n_doubly_graded
        return (*sizes, one.scale, one.maxima_differ, one.cluster, one.standard)

    return len({facts(one.design) for one in results.analyses.values()}) == 1


def study_flow(results: Results) -> Text:
    """Say in a sentence or two how many items there were, and who graded them."""
    designs = [one.design for one in results.analyses.values()]
    if not results.split_by:
        pooled = (
            "Counting an item once for each of its criteria, " if designs[0].n_items > results.n_items else ""
        )
        return (pooled, flow_sentence(designs[0]))
    each = f"On each of the {'two' if len(designs) == 2 else len(designs)} {wording.kinds(results)}"
    if _are_alike(results):
        return text("{}, {}", each, flow_sentence(designs[0]))

    def span(name: str) -> Text:
        counts = sorted(getattr(one, name) for one in designs)
        return joined(map(numbers.count, dict.fromkeys([counts[0], counts[-1]])), " to ")

    graded = text(
        " Physicians graded {}, and {} had two or more physicians' scores.",
        "them all" if all(one.n_graded == one.n_items for one in designs) else span("n_graded"),
        "all" if all(one.n_doubly_graded == one.n_items for one in designs) else span("n_doubly_graded"),
    )
    return text(
        "{}, {} items{} had scores{}.{}",
        each,
        span("n_items"),
        text(" in {} cases", span("n_cases")) if any(one.n_cases != one.n_items for one in designs) else "",
        _scales(designs),
        graded if results.panel else "",
    )


def _scales(designs: Sequence[Design]) -> Text:
    """A bias in points means nothing without its scale."""
    scales = list(dict.fromkeys(map(wording.scale_phrase, designs)))
    if len(scales) > _MOST_SCALES:
        return f", on {len(scales)} different scales"
    return (" on ", joined(scales, last=" or "))


def flow_sentence(design: Design) -> Text:
    size = text(
        "{} had {} on {}.",
        wording.size_phrase(design),
        "votes" if design.is_vote else "scores",
        wording.scale_phrase(design),
    )
    size = (size, (" An item is a question with two systems' responses." if design.is_vote else ""))
    if cluster := design.cluster:
        size = text(
            "{} They came from {} ({}), {}{}.",
            size,
            numbers.count(cluster.n_clusters, "cluster"),
            cluster.name,
            cluster.layout,
            text(", apart from {} in none", numbers.count(cluster.n_items_outside, "item"))
            if cluster.n_items_outside
            else "",
        )
    if not design.n_graded:
        if design.standard:
            n_items = numbers.count(design.raters[design.standard].n_items)
            return text("{} The reference ({}) covered {}.", size, design.standard, n_items)
        return (size, " No physician graded any.")
    graded, doubly = (
        (("all " if count == design.n_items else ""), numbers.count(count)) if count else "none"
        for count in (design.n_graded, design.n_doubly_graded)
    )
    if design.n_cases != design.n_items:  # a bare number could be one of cases
        graded = (
            ("all " if design.n_graded == design.n_items else ""),
            numbers.count(design.n_graded, "item"),
        )
    if design.has_unnamed:
        return text("{} Physicians voted on {}, and {} had two or more of their votes.", size, graded, doubly)
    if design.n_physicians == 1:
        return text("{} One physician graded {}.", size, graded)
    return text(
        "{} The panel of {} graded {}, and {} had two or more physicians' scores.",
        size,
        numbers.count(design.n_physicians, "physician"),
        graded,
        doubly,
    )


def _raters(raters: Mapping[str, RaterCounts], more: Text) -> Table:
    busiest, cut = wording.busiest({name: one.n_items for name, one in raters.items() if one.role == "panel"})
    shown = {name: one for name, one in raters.items() if one.role != "panel" or name in busiest}
    has_mean = any(not math.isnan(one.mean) for one in shown.values())
    has_runs = any(one.n_runs > 1 for one in shown.values())
    rows: list[list[Text]] = [
        [
            name,
            one.role,
            numbers.count(one.n_items),
            numbers.count(one.n_cases),
            *([numbers.count(one.n_runs)] if has_runs else []),
            *([numbers.number(one.mean)] if has_mean else []),
            _missing(one),
        ]
        for name, one in shown.items()
    ]
    optional = ["Runs"] * has_runs + ["Mean score"] * has_mean
    header = ["Rater", "Role", "Items", "Cases", *optional, "Missing scores"]
    note = [
        (
            "Means are unweighted, and over each rater's own items, so they do not measure bias."
            if has_mean
            else ""
        ),
        more,
        cut,
    ]
    return Table("The raters.", header, rows, joined(note, " "), "ll" + "r" * (len(header) - 3) + "l")


def _missing(counts: RaterCounts) -> Text:
    commonest = sorted(counts.reasons.items(), key=lambda pair: -pair[1])
    shown = [text("{} ({})", numbers.count(times), reason) for reason, times in commonest[:3]]
    return joined([*shown, ("and other reasons" if len(commonest) > 3 else "")], "; ") or "none"


def _flow(tasks: Sequence[Task]) -> Table:
    columns = {"n_tuned": "Less: tuned on", "n_unscored": "Less: no judge score", "n_compared": "Compared"}
    if not any(judge.n_tuned for task in tasks for judge in task.judges.values()):
        del columns["n_tuned"]
    rows: list[list[Text]] = []
    for task in tasks:
        rows += [[task.name]] if task.name else []
        for name, judge in task.judges.items():
            counts = [
                task.design.n_graded,
                task.design.n_doubly_graded,
                *(getattr(judge, key) for key in columns),
            ]
            rows.append([name, *map(numbers.count, counts)])
    header = ["Judge", "Graded by a physician", "Doubly graded", *columns.values()]
    return Table("From items graded to items compared.", header, rows)
