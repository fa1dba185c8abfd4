"""Each judge against the panel, in full."""

import math
from collections.abc import Iterator, Mapping, Sequence

from agreement.comparison import Comparison
from agreement.core import with_code
from agreement.reporting import numbers
from agreement.reporting.document import Block, Bullets, Paragraph, Section, Table, Text, joined, text
from agreement.reporting.sections import cautions, wording
from agreement.study import Analysis, Results

# The first screen and the tables say these already.
_SAID = (
    "exploratory",
    "default-margin",
    "smallest-margin",
    "not-compared",
    "missing-scores",
    "all-failed",
    "cluster",
)


def comparison_section(analysis: Analysis, results: Results) -> Section | None:
    if not analysis.comparisons:
        return None
    blocks: list[Block] = [_main_table(analysis, results)]
    shared = cautions.sharing(analysis.comparisons)
    if shared and not cautions.fit_the_first_screen(results):
        lines = [
            (wording.names(judges, 6), ". ", cautions.in_full(note.code, note))
            for note, judges in shared.items()
        ]
        blocks.append(Bullets(lines, "warning"))
    if judged := wording.judged(analysis):
        margins = [
            text("{} {}", one.name, "none" if math.isnan(smallest) else numbers.number(smallest, 3))
            for one in judged
            for smallest in [analysis.judges[one.name].smallest_margin]
        ]
        blocks.append(
            Paragraph(text("The smallest margin that the data supports: {}.", joined(margins, "; ")), "note")
        )
    notes = {
        name: (*one.notes, *one.bias.notes[:1] * (not analysis.design.scale.has_order))
        for name, one in analysis.comparisons.items()
    }
    misplaced = ["kappa-paradox"] if with_code(shared, "outlying-physician") else []
    blocks += wording.grouped_notes(notes, *_SAID, *misplaced, *(note.code for note in shared))
    for tables in (_without_each, _other_measures, _subgroups, _cutoff, _other_targets):
        blocks += tables(analysis, results)
    return Section("Judges against physicians", blocks)


def _row(name: str, one: Comparison, has_bias: bool) -> list[Text]:
    return [
        name,
        numbers.cell(one.judge),
        numbers.cell(one.panel),
        numbers.cell(one.difference, wording.gap_digits(one), signed=True),
        *([(numbers.cell(one.bias, signed=True), "†" * one.bias_flagged)] if has_bias else []),
        numbers.p_value(one.p_value),
        cautions.verdict_cell(one.verdict, cautions.codes_of(one)),
    ]


def _comparisons_table(
    caption: Text, first: str, groups: Mapping[str, Mapping[str, Comparison]], analysis: Analysis, note: Text
) -> Table:
    has_bias, rows = analysis.design.scale.has_order, list[Sequence[Text]]()
    for group, comparisons in groups.items():
        rows += [[group]] * bool(group) + [_row(name, one, has_bias) for name, one in comparisons.items()]
    shown = [one for group in groups.values() for one in group.values()]
    notes = [
        note,
        "p is one-sided, against a shortfall of the whole margin.",
        f"Bias is {wording.bias_unit(analysis.design)}, judge minus physicians." * has_bias,
        "† Flagged: over 0.15 SD of the physicians' scores." * any(one.bias_flagged for one in shown),
    ]
    header = [
        first,
        "With a physician",
        "Between physicians",
        "Difference",
        *["Bias"] * has_bias,
        "p",
        "Verdict",
    ]
    return Table(caption, header, rows, joined(notes, " "), "l" + "r" * (len(header) - 2) + "l")


def _main_table(analysis: Analysis, results: Results) -> Table:
    judged = wording.judged(analysis)
    note = [
        text("Verdicts are at {}; a positive difference favours the judge.", wording.margin_phrase(judged[0]))
        if judged
        else "",
        "Exploratory judges' intervals of the difference are simultaneous, and their p values adjusted alike."
        * any(one.simultaneous for one in judged),
    ]
    caption = f"{wording.capitalised(analysis.metric_label)} with a single physician, and bias ({wording.ci(results)})."
    return _comparisons_table(caption, "Judge", {"": analysis.comparisons}, analysis, joined(note, " "))


def _without_each(analysis: Analysis, results: Results) -> Iterator[Block]:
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
                    wording.verdict_badge(rest.verdict, bool(whole.cautions)),
                ]
            )
    is_cut = any(len(shown.get(one.name, ())) < one.panel.n_raters for one in wording.judged(analysis))
    note = (
        "An item that is left with one physician drops out, so an inconclusive verdict may only mean fewer items.",
        " Not every judge and physician is shown: the table is limited in size, and needs a pair of physicians to "
        "remain. For any other, run the report with --leave-out." * is_cut,
    )
    caption = f"The verdict with each physician left out ({wording.ci(results)})."
    yield Table(caption, ["Without", "Items", "Difference", "Verdict"], rows, note, "lrrl")


def _other_measures(analysis: Analysis, results: Results) -> Iterator[Block]:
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
            beside = numbers.number(panel.value, numbers.digits_for(panel), percent=percent)
            cells.append(
                (
                    numbers.cell(own[key].judge, percent=percent),
                    "" if math.isnan(panel.value) else (" [", beside, "]"),
                )
            )
        rows.append(cells)
    yield Table(
        f"Agreement with a single physician, with no correction for chance ({wording.ci(results)}).",
        ["Judge", *map(wording.capitalised, labels.values())],
        rows,
        "In square brackets: the same measure between physicians, on the same items."
        * bool(wording.judged(analysis)),
    )


def _subgroups(analysis: Analysis, results: Results) -> Iterator[Block]:
    if groups := {name: one.subgroups for name, one in analysis.judges.items() if one.subgroups}:
        by = results.choices["by"].value
        caption = text("The same comparison by {} ({}).", by, wording.ci(results))
        note = "Exploratory: these intervals are not adjusted for the number of subgroups or judges."
        if any(math.isnan(one.difference.value) for own in groups.values() for one in own.values()):
            note += " Agreement is undefined where the raters gave one and the same score throughout."
        yield _comparisons_table(caption, wording.capitalised(by), groups, analysis, note)
        codes = (code for own in groups.values() for one in own.values() for code in cautions.codes_of(one))
        if legend := cautions.legend(codes):
            yield Paragraph(legend, "note")


def _cutoff(analysis: Analysis, results: Results) -> Iterator[Block]:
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


def _other_targets(analysis: Analysis, results: Results) -> Iterator[Block]:
    reasons = dict.fromkeys(
        f" Undefined: {estimate.notes[0]}"
        for one in analysis.comparisons.values()
        for estimate in one.other_targets.values()
        if math.isnan(estimate.value)
    )
    targets = dict.fromkeys(target for one in analysis.comparisons.values() for target in one.other_targets)
    rows: list[list[Text]] = [
        [name, target, numbers.cell(estimate), numbers.count(estimate.n_items)]
        for target in targets
        for name, one in analysis.comparisons.items()
        if (estimate := one.other_targets.get(target)) is not None
    ]
    if rows:
        yield Table(
            f"{wording.capitalised(analysis.metric_label)} against a consensus or a reference ({wording.ci(results)}).",
            ["Judge", "Against the", wording.capitalised(analysis.metric_label), "Items"],
            rows,
            "A consensus is an easier target than one physician, so these figures must not be set beside the "
            "agreement between physicians."
            + " Items with no majority are not counted." * ("physicians' majority" in targets)
            + "".join(reasons),
            "llr",
        )
