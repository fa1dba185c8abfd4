"""Who rated what, and the flow from items graded to items compared."""

from collections.abc import Mapping, Sequence

from agreement.core import listed, with_code
from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Table, Text, joined, text
from agreement.reporting.sections import wording
from agreement.study import Design, RaterCounts, Results, Task

_UNNAMED = "An unnamed rater is no one person: the number counts the ratings of an item that name no rater."


def who_rated_what(results: Results) -> Section:
    """Said once, however many tasks or criteria there are."""
    if not results.split_by:
        (analysis,) = results.analyses.values()
        return design_section(analysis, study_flow(results), _blanks(results))
    designs = {name: one.design for name, one in results.analyses.items()}
    blocks: list[Block] = [Paragraph(study_flow(results))]
    for pools in dict.fromkeys(one.pools for one in designs.values()):
        where = wording.on_tasks([name for name, one in designs.items() if one.pools == pools], results)
        blocks += _pools(pools, text("On {} the panel", where))
    if not _are_alike(results):
        rows: list[list[Text]] = [
            [
                name,
                wording.scale_phrase(one, in_table=True) + ", high is worse" * (one.higher == "worse"),
                *map(numbers.count, (one.n_items, one.n_cases)),
                "unknown" if one.has_unnamed else numbers.count(one.n_physicians),
                *map(numbers.count, (one.n_graded, one.n_doubly_graded)),
            ]
            for name, one in designs.items()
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
        blocks.append(Table(f"The {wording.kinds(results)}.", header, rows, align="llr"))
    once = "An item counts once for each of its criteria." * (results.split_by == "criterion")
    note = joined([once, _blanks(results), _UNNAMED * results.has_unnamed], " ")
    return Section("Who rated what", [*blocks, _raters(results.raters, False, note)])


def _blanks(results: Results) -> str:
    said = "Missing scores are those with a recorded reason. A blank cell is an item that was not rated."
    return said * bool(with_code(results.notes, "blank-scores"))


def design_section(analysis: Task, flow: Text, note: str = "") -> Section:
    design = analysis.design
    blocks: list[Block] = [Paragraph(flow), *_pools(design.pools, "The panel")]
    blocks.append(
        _raters(design.raters, design.scale.has_order, joined([note, _UNNAMED * design.has_unnamed], " "))
    )
    if any(one.n_tuned or one.n_unscored for one in analysis.judges.values()):
        blocks.append(_flow(analysis))
    return Section("Who rated what", blocks)


def unshown_design(analysis: Task) -> list[Block]:
    return [design_section(analysis, flow_sentence(analysis.design)), _flow(analysis)]


def _pools(pools: Sequence[Sequence[str]], subject: Text) -> list[Block]:
    named = "; ".join(listed(pool, 6) for pool in pools[:6]) + "; and more" * (len(pools) > 6)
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
        pooled = "Counting an item once for each of its criteria, " * (designs[0].n_items > results.n_items)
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
        "{}, {} items in {} cases had scores.{}",
        each,
        span("n_items"),
        span("n_cases"),
        graded if results.panel else "",
    )


def flow_sentence(design: Design) -> Text:
    size = text(
        "{} in {} had {} on {}.",
        numbers.count(design.n_items, "item"),
        numbers.count(design.n_cases, "case"),
        "votes" if design.is_vote else "scores",
        wording.scale_phrase(design),
    )
    size = (size, " An item is a question with two systems' responses." * design.is_vote)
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
        ("all " * (count == design.n_items), numbers.count(count)) if count else "none"
        for count in (design.n_graded, design.n_doubly_graded)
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


def _raters(raters: Mapping[str, RaterCounts], has_mean: bool, more: Text) -> Table:
    busiest, cut = wording.busiest({name: one.n_items for name, one in raters.items() if one.role == "panel"})
    shown = {name: one for name, one in raters.items() if one.role != "panel" or name in busiest}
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
        "Means are unweighted, and over each rater's own items, so they do not measure bias." * has_mean,
        more,
        cut,
    ]
    return Table("The raters.", header, rows, joined(note, " "), "ll" + "r" * (len(header) - 3) + "l")


def _missing(counts: RaterCounts) -> Text:
    commonest = sorted(counts.reasons.items(), key=lambda pair: -pair[1])
    shown = [text("{} ({})", numbers.count(times), reason) for reason, times in commonest[:3]]
    return joined([*shown, "and other reasons" * (len(commonest) > 3)], "; ") or "none"


def _flow(analysis: Task) -> Table:
    design, any_tuned = analysis.design, any(one.n_tuned for one in analysis.judges.values())
    rows = [
        [
            name,
            numbers.count(design.n_graded),
            numbers.count(design.n_doubly_graded),
            *([numbers.count(one.n_tuned)] if any_tuned else []),
            numbers.count(one.n_unscored),
            numbers.count(one.n_compared),
        ]
        for name, one in analysis.judges.items()
    ]
    header = ["Judge", "Graded by a physician", "Doubly graded", *["Less: tuned on"] * any_tuned]
    return Table("From items graded to items compared.", [*header, "Less: no judge score", "Compared"], rows)
