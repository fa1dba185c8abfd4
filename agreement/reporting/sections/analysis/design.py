"""Who rated what, and the flow from items graded to items compared."""

from agreement.core import listed
from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Table, Text, joined, text
from agreement.reporting.sections import wording
from agreement.study import Analysis, Design, RaterCounts


def design_section(analysis: Analysis) -> Section:
    design = analysis.design
    blocks: list[Block] = [Paragraph(flow_sentence(design))]
    if len(design.pools) > 1:
        pools = "; ".join(listed(pool, 6) for pool in design.pools[:6]) + (
            "; and more" if len(design.pools) > 6 else ""
        )
        said = (
            f"The panel is disconnected: {len(design.pools)} pools of physicians share no item ({pools}). "
            "A gap in severity between pools cannot be told from a gap in their items."
        )
        blocks.append(Paragraph(said, "warning"))
    blocks.append(_raters(design))
    if analysis.judges:
        blocks.append(_flow(analysis))
    return Section("Who rated what", blocks)


def flow_sentence(design: Design) -> Text:
    size = text(
        "{} in {} had scores on {}.",
        numbers.count(design.n_items, "item"),
        numbers.count(design.n_cases, "case"),
        wording.scale_phrase(design),
    )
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
        return (size, " No physician graded any.")
    return text(
        "{} The panel of {} graded {}, and {} had two or more physicians' scores.",
        size,
        numbers.count(design.n_physicians, "physician"),
        numbers.count(design.n_graded),
        numbers.count(design.n_doubly_graded),
    )


def _raters(design: Design) -> Table:
    busiest, cut = wording.busiest(
        {name: one.n_items for name, one in design.raters.items() if one.role == "panel"}
    )
    shown = {name: one for name, one in design.raters.items() if one.role != "panel" or name in busiest}
    has_runs = any(one.n_runs > 1 for one in shown.values())
    rows: list[list[Text]] = [
        [
            name,
            one.role,
            numbers.count(one.n_items),
            numbers.count(one.n_cases),
            *([numbers.count(one.n_runs)] if has_runs else []),
            *([numbers.number(one.mean)] if design.scale.has_order else []),
            _missing(one),
        ]
        for name, one in shown.items()
    ]
    optional = ["Runs"] * has_runs + ["Mean score"] * design.scale.has_order
    header = ["Rater", "Role", "Items", "Cases", *optional, "Missing scores"]
    note = [
        "Means are over each rater's own items, so they do not measure bias." * design.scale.has_order,
        cut,
    ]
    return Table("The raters.", header, rows, joined(note, " "), "ll" + "r" * (len(header) - 3) + "l")


def _missing(counts: RaterCounts) -> Text:
    commonest = sorted(counts.reasons.items(), key=lambda pair: -pair[1])
    shown = [text("{} ({})", numbers.count(times), reason) for reason, times in commonest[:3]]
    return joined([*shown, "and other reasons" * (len(commonest) > 3)], "; ") or "none"


def _flow(analysis: Analysis) -> Table:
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
