"""Each judge against the panel, in full."""

import math
from collections.abc import Callable, Iterator

from agreement.comparison import Comparison
from agreement.core import Note, with_code
from agreement.reporting import numbers
from agreement.reporting.document import Block, Bullets, Paragraph, Section, Table, Text, joined, text
from agreement.reporting.sections import cautions, wording
from agreement.reporting.sections.analysis.better_judge import between_judges, between_judges_method
from agreement.reporting.sections.analysis.checks import checks_table
from agreement.reporting.sections.comparison_table import comparison_table
from agreement.reporting.sections.protocols.tables import SAID_ELSEWHERE
from agreement.study import Design, Results, Task


def comparison_section(analysis: Task, results: Results) -> Section | None:
    if not analysis.comparisons:
        return None
    blocks: list[Block] = []
    shared = cautions.sharing(analysis.comparisons)
    if shared and not cautions.fit_the_first_screen(results):
        blocks.append(Bullets(list(cautions.listing(analysis.comparisons)), "warning"))
    if tests := [
        text("{} for {}", numbers.p_value(one.p_value, wording.alpha(one)), one.name)
        for one in wording.judged(analysis)
        if not math.isnan(one.p_value)
    ]:
        said_of = joined(tests, last=" and ")
        blocks.append(
            Paragraph(text("The one-sided p value for non-inferiority of agreement is {}.", said_of), "note")
        )
    margins = [
        text("{} for {}", numbers.number(one.smallest_margin, 3), name)
        for name, one in analysis.judges.items()
        if not math.isnan(one.smallest_margin)
    ]
    if margins:
        said_of = joined(margins, last=" and ")
        blocks.append(
            Paragraph(text("The smallest margin at which agreement is non-inferior is {}.", said_of), "note")
        )
    notes = {
        name: (
            *(one.notes if one.verdict or not one.judge.n_items else _without_the_lacking_baseline(one)),
            *one.bias.notes[:1] * (not analysis.design.scale.has_order),
        )
        for name, one in analysis.comparisons.items()
    }
    misplaced = ["kappa-paradox"] if with_code(shared, "outlying-physician") else []
    said = [
        *SAID_ELSEWHERE,
        *(() if analysis.name else ("not-compared", "items-needed")),
        *misplaced,
        *(note.code for note in shared),
    ]
    blocks += wording.grouped_notes(notes, *said, everyone="Every judge")
    methods = []
    for tables, method in _PARTS.items():
        if own := list(tables(analysis, results)):
            blocks += own
            methods += method(analysis, results)
    title = "Judges against the reference" if analysis.design.standard else "Judges against physicians"
    return Section(title, blocks, methods) if blocks else None


def _without_the_lacking_baseline(one: Comparison) -> list[Note]:
    """The first screen says why there is no difference."""
    return [note for note in one.notes if note not in with_code(one.difference.notes, "undefined")]


def _single(design: Design) -> str:
    return "the reference" if design.standard else "a single physician"


def _without_each(analysis: Task, results: Results) -> Iterator[Block]:
    shown = {name: one.without_each for name, one in analysis.judges.items() if one.without_each}
    if not shown:
        return
    rows: list[list[Text]] = []
    for name, own in shown.items():
        whole = analysis.comparisons[name]
        rows += [[name]] * (len(analysis.judges) > 1)
        for physician, rest in own.items():
            digits = numbers.digits_for(rest.difference, apart_from=-whole.margin)
            rows.append(
                [
                    physician,
                    numbers.count(rest.difference.n_items),
                    numbers.cell(rest.difference, digits, signed=True),
                    wording.verdict_badge(rest.verdict, cautions.is_qualified(whole, results)),
                ]
            )
    is_cut = any(len(shown.get(one.name, ())) < one.panel.n_raters for one in wording.judged(analysis))
    loses_items = any(
        rest.difference.n_items < analysis.comparisons[name].difference.n_items
        for name, own in shown.items()
        for rest in own.values()
    )
    note = [
        (
            "Intervals are simultaneous where the verdict's own is."
            if any(analysis.comparisons[name].simultaneous for name in shown)
            else ""
        ),
        "An item that is left with one physician drops out, so an inconclusive verdict may only mean fewer items."
        * loses_items,
        (
            "Where too few physicians or cases remain for an interval, the verdict can only be inconclusive."
            if any(math.isnan(rest.difference.low) for own in shown.values() for rest in own.values())
            else ""
        ),
        (
            "Not every judge and physician is shown: the table is limited in size, and needs a pair of physicians to "
            "remain."
            if is_cut
            else ""
        ),
    ]
    caption = f"The verdict with each physician left out ({wording.ci(results)})."
    yield Table(caption, ["Without", "Items", "Difference", "Verdict"], rows, joined(note, " "), "lrrl")


def _other_measures(analysis: Task, results: Results) -> Iterator[Block]:
    measured = {name: one.measures for name, one in analysis.judges.items() if one.measures}
    labels = {key: one.label for own in measured.values() for key, one in own.items()}
    if not labels:
        return
    rows: list[list[Text]] = []
    for name, own in measured.items():
        cells: list[Text] = [name]
        for key in labels:
            if key not in own:
                cells.append("not applicable")
                continue
            percent, panel = own[key].is_share, own[key].panel
            digits = numbers.shared_digits(own[key].judge, panel)
            beside = numbers.number(panel.value, digits, percent=percent)
            cells.append(
                (
                    numbers.cell(own[key].judge, digits, percent=percent),
                    "" if math.isnan(panel.value) else (" [", beside, "]"),
                )
            )
        rows.append(cells)
    yield Table(
        f"Agreement with {_single(analysis.design)}, with no correction for chance ({wording.ci(results)}).",
        ["Judge", *map(wording.capitalised, labels.values())],
        rows,
        (
            "In square brackets: the same measure between physicians, on the same items."
            if wording.judged(analysis)
            else ""
        ),
    )


def _subgroups(analysis: Task, results: Results) -> Iterator[Block]:
    if groups := {name: one.subgroups for name, one in analysis.judges.items() if one.subgroups}:
        by = results.choices["by"].value
        caption = text("The same comparison by {} ({}).", by, wording.ci(results))
        note = "Exploratory: these intervals are not adjusted for the number of subgroups or judges."
        yield comparison_table(caption, wording.capitalised(by), groups, results, note)


def _cutoff(analysis: Task, results: Results) -> Iterator[Block]:
    rows: list[list[Text]] = [
        [
            name,
            error,
            *(numbers.cell(one.cutoff_errors[error, side], percent=True) for side in ("judge", "panel")),
            numbers.cell(one.cutoff_errors[error, "difference"], percent=True, signed=True),
        ]
        for name, one in analysis.judges.items()
        for error in ("miss", "false alarm")
        if one.cutoff_errors
    ]
    if rows:
        cutoff = results.choices["cutoff"].value
        yield Table(
            text(
                "Errors when a score of {} or more is positive ({}).",
                cutoff if isinstance(cutoff, str) else f"{cutoff:g}",
                wording.ci(results),
            ),
            ["Judge", "Error", "Judge's rate", "Another physician's", "Difference"],
            rows,
            "A miss is a negative where a physician says positive. A positive difference favours the judge.",
            "llr",
        )


def _other_targets(analysis: Task, results: Results) -> Iterator[Block]:
    reasons = dict.fromkeys(
        f" Undefined: {estimate.notes[0]}"
        for one in analysis.comparisons.values()
        for estimate in one.other_targets.values()
        if math.isnan(estimate.value)
    )
    targets = dict.fromkeys(target for one in analysis.comparisons.values() for target in one.other_targets)
    shown = [one for one in analysis.comparisons.values() if one.other_targets]
    is_mixed, label = (
        len({one.metric_label for one in shown}) > 1,
        wording.capitalised(wording.metric_names(shown)),
    )
    rows: list[list[Text]] = [
        [
            (name, (f" ({one.metric_label})" if is_mixed else "")),
            target,
            numbers.cell(estimate),
            numbers.count(estimate.n_items),
        ]
        for target in targets
        for name, one in analysis.comparisons.items()
        if (estimate := one.other_targets.get(target)) is not None
    ]
    if rows:
        yield Table(
            f"{label} against a consensus or a reference ({wording.ci(results)}).",
            ["Judge", "Against the", label, "Items"],
            rows,
            "A consensus is an easier target than one physician, so these figures must not be set beside the "
            "agreement between physicians."
            + (" Items with no majority are not counted." if "physicians' majority" in targets else "")
            + "".join(reasons),
            "llr",
        )


def _saying(method: str) -> Callable[[Task, Results], list[Text]]:
    return lambda analysis, results: [method]


def _other_measures_method(analysis: Task, results: Results) -> list[Text]:
    """The same on every task, so that it is said once."""
    details = (one for each in results.analyses.values() for one in each.judges.values())
    named = {
        one.label: text("{} ({})", one.label, joined(one.references, "; ")) if one.references else one.label
        for detail in details
        for one in detail.measures.values()
    }
    said = "Each judge's agreement was also described with no correction for chance, by {}."
    return [text(said, joined(named.values(), last=" and "))]


def _subgroups_method(analysis: Task, results: Results) -> list[Text]:
    by = results.choices["by"].value
    return [
        text("Comparisons were repeated within each subgroup of {}, with no adjustment for their number.", by)
    ]


# Each part of the section, and what the draft Methods say of it if it is there.
_PARTS = {
    checks_table: lambda analysis, results: [],
    between_judges: between_judges_method,
    _without_each: _saying(
        "As a sensitivity analysis, comparisons were repeated with one physician left out at a time."
    ),
    _other_measures: _other_measures_method,
    _subgroups: _subgroups_method,
    _cutoff: _saying(
        "A judge's rates of misses and false alarms at the cut-off were set beside those of a second physician."
    ),
    _other_targets: _saying(
        "Agreement with a consensus or a reference, which is an easier target, was reported separately."
    ),
}
