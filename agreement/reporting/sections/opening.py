"""The first screen: each judge's verdict in a sentence, the panel, and the figure."""

import math
from collections.abc import Iterator, Mapping
from functools import partial

from agreement.comparison import Comparison
from agreement.core import with_code
from agreement.reporting import document as doc
from agreement.reporting import numbers
from agreement.reporting.document import Block, Text, joined, text
from agreement.reporting.figures.forest import verdict_forest
from agreement.reporting.sections import cautions, wording
from agreement.study import Analysis, Results

_CLAIMS = {
    "non-inferior": "agrees with physicians as well as they agree with each other, to within the margin",
    "inferior": "agrees with physicians less than they agree with each other, by more than the margin",
    "inconclusive": "may or may not agree with physicians as well as they agree with each other",
    None: "has no verdict, because no item has its score and two physicians' scores",
}
_GLOSSES = {"QWK": "the quadratic-weighted kappa (QWK)", "kappa": "Cohen's kappa"}
_MOST_WITH_DETAIL = 4
_MOST_FIGURE_ROWS = 34
_MOST_WARNINGS = 6


def opening(results: Results) -> list[Block]:
    blocks: list[Block] = [
        *findings(results),
        *_named_cautions(results),
        *filter(None, [ground_rules(results)]),
    ]
    blocks.append(doc.Paragraph(panel_sentence(results), "note"))
    if results.guesses:
        blocks.append(doc.Paragraph(_guessed(results), "note"))
    if warnings := _warnings(results):
        more = ["More warnings are under Provenance."] * (len(warnings) > _MOST_WARNINGS)
        blocks.append(doc.Bullets([*warnings[:_MOST_WARNINGS], *more], "warning"))
    return [*blocks, *_figures(results)]


def findings(results: Results) -> list[doc.Finding]:
    if not results.panel:
        said = "These ratings have no physician's scores, so no judge can be compared with physicians."
        return [doc.Finding(doc.Badge("no verdict"), said)]
    if not results.judges:
        return [
            _panel_finding(name if results.split_by else "", one) for name, one in results.analyses.items()
        ]
    if len(results.analyses) > 1:
        return [_across_tasks(judge, results) for judge in results.judges]
    (analysis,) = results.analyses.values()
    return [_finding(one, analysis, results) for one in analysis.comparisons.values()]


def _named_cautions(results: Results) -> Iterator[doc.Paragraph]:
    if not cautions.fit_the_first_screen(results):
        compared = (one for analysis in results.analyses.values() for one in analysis.comparisons.values())
        legend = cautions.legend(code for one in compared for code in cautions.codes_of(one))
        yield doc.Paragraph(f"{legend} Each is given in full under Judges against physicians.", "warning")


def _subject(judge: str, results: Results) -> Text:
    is_primary = judge == results.choices["primary"].value and len(results.judges) > 1
    return (doc.Strong(judge), " (the primary judge)" if is_primary else "")


def _finding(one: Comparison, analysis: Analysis, results: Results) -> doc.Finding:
    if failed := with_code(one.notes, "all-failed"):
        return doc.Finding(
            wording.verdict_badge(None), text("{} has no verdict. {}", _subject(one.name, results), failed[0])
        )
    claim, bias = _CLAIMS[one.verdict], wording.bias_phrase(one.bias, analysis.design)
    if one.verdict == "inconclusive" and not one.beats_chance:
        claim = "is not shown to agree with physicians better than chance"
    if one.verdict == "inconclusive" and math.isnan(one.difference.low):
        claim = "cannot be assessed, because these ratings give the difference no interval"
    ending: Text = ""
    if one.bias_flag:
        link = ", but" if one.verdict == "non-inferior" else ", and"
        ending = text("{} it is flagged as {}: {}", link, doc.Strong(one.bias_flag), bias)
    elif not math.isnan(one.bias.value):
        ending = text("; {}", bias)
    sentence = text("{} {}{}.", _subject(one.name, results), claim, ending)
    brief = len(results.judges) > _MOST_WITH_DETAIL or math.isnan(one.judge.value)
    return doc.Finding(
        wording.verdict_badge(one.verdict, bool(one.cautions)),
        sentence,
        "" if brief else _detail(one, analysis),
        cautions.of_judge(one.name, results),
    )


def _detail(one: Comparison, analysis: Analysis) -> Text:
    judge, panel = (numbers.number(side.value, numbers.digits_for(side)) for side in (one.judge, one.panel))
    gap = joined([wording.gap_phrase(one, simultaneous=False), wording.p_phrase(one)], "; ")
    against = text(" and {} between them ({})", panel, gap)
    return text(
        "{} {} with physicians{}; {}.",
        wording.capitalised(analysis.metric_label),
        judge,
        "" if one.verdict is None else against,
        numbers.count(one.judge.n_items, "item"),
    )


def _across_tasks(judge: str, results: Results) -> doc.Finding:
    own = {name: one.comparisons[judge] for name, one in results.analyses.items() if judge in one.comparisons}
    if not own:
        return doc.Finding(
            doc.Badge("no verdict"), text("{} scored nothing that physicians scored.", doc.Strong(judge))
        )

    def on(tasks: list[str]) -> Text:
        return wording.on_tasks(tasks, results)

    def clauses(labels: Mapping[str, str]) -> Text:
        found = {label: [task for task in labels if labels[task] == label] for label in order}
        return joined(
            (text("{} on {}", label, on(tasks)) for label, tasks in found.items() if tasks), ", ", ", and "
        )

    order = ["non-inferior", "inconclusive", "inferior", "without a verdict", "lenient", "strict", "biased"]
    verdicts = {task: one.verdict or "without a verdict" for task, one in own.items()}
    flagged = {task: one.bias_flag for task, one in own.items() if one.bias_flagged}
    bias = text("it is flagged as {}", clauses(flagged)) if flagged else "it has no flagged bias"
    failed = [task for task, one in own.items() if with_code(one.notes, "all-failed")]
    qualified = cautions.of_judge(judge, results)
    badge = doc.Badge("mixed", "bad" if "inferior" in verdicts.values() else "unsure")
    return doc.Finding(
        wording.verdict_badge(next(iter(own.values())).verdict, bool(qualified))
        if len(set(verdicts.values())) == 1
        else badge,
        text("{} is {}; {}.", _subject(judge, results), clauses(verdicts), bias),
        text("Every call to it failed on {}.", on(failed)) if failed else "",
        qualified,
    )


def _panel_finding(task: str, analysis: Analysis) -> doc.Finding:
    where = (doc.Strong(task), ": ") if task else ""
    if analysis.panel is None:
        return doc.Finding(
            doc.Badge("no pairs"),
            (where, "No item has two physicians' scores, so there is no agreement to measure."),
        )
    coefficients = analysis.panel.coefficients
    main = coefficients.get(analysis.metric) or next(iter(coefficients.values()))
    return doc.Finding(
        doc.Badge("panel"),
        text("{}Between physicians, {} is {}.", where, main.name, numbers.cited(main, 3)),
        text("{}.", wording.size_phrase(main)),
    )


def ground_rules(results: Results) -> doc.Paragraph | None:
    """Say what the verdicts mean, and which of their terms were defaults."""
    judged = [one for analysis in results.analyses.values() for one in wording.judged(analysis)]
    if not judged:
        if not results.judges:
            return doc.Paragraph("There is no judge in these ratings, and so no verdict.", "note")
        compared = [one for analysis in results.analyses.values() for one in analysis.comparisons.values()]
        if not results.panel or (compared and all(with_code(one.notes, "all-failed") for one in compared)):
            return None
        return doc.Paragraph(
            "For a verdict, have a second physician score some of the items that the judges scored.", "note"
        )
    labels = dict.fromkeys(one.metric_label for one in results.analyses.values())
    glosses = [_GLOSSES.get(label, label) for label in labels]
    exploratory = ""
    if any(one.exploratory for one in judged):
        named = results.choices["primary"].declared
        exploratory = (
            " The other judges' verdicts" if named else " No judge was named as primary, so all verdicts"
        )
        exploratory += (
            " are exploratory"
            + ", and the differences' intervals simultaneous" * any(one.simultaneous for one in judged)
            + "."
        )
    return doc.Paragraph(
        text(
            "{}Agreement is {}{}. Verdicts use {}, and are about agreement alone.{}{}",
            f"A non-inferior judge {_CLAIMS['non-inferior']}. " * bool(results.split_by),
            joined(glosses, last=" or "),
            ": 0 is chance and 1 is perfect" * all(label in _GLOSSES for label in labels),
            wording.margin_phrase(judged[0]),
            " Bias is the judge's score minus the physicians'."
            * any(not math.isnan(one.bias.value) for one in judged),
            exploratory,
        ),
        "note",
    )


def panel_sentence(results: Results) -> Text:
    if not results.panel:
        return text("{} {}.", doc.Strong("Judges:"), wording.names(results.judges))
    reference = (
        text(" {} {}.", doc.Strong("Reference:"), wording.names(results.reference))
        if results.reference
        else ""
    )
    left_out = [(" ", note) for note in with_code(results.notes, "raters-left-out")]
    return text("{} {}.{}{}", doc.Strong("Panel:"), wording.names(results.panel), reference, left_out)


def _guessed(results: Results) -> Text:
    """The panel's names stand just above."""
    claims = ("who is on the panel" if one.keyword == "panel" else one.claim for one in results.guesses)
    return text("{} {}. To declare these, see agreement check.", doc.Strong("Guessed:"), "; ".join(claims))


def _warnings(results: Results) -> list[str]:
    """What a reader must know before trusting anything below."""
    warnings = [note.text for note in results.notes if note.is_warning]
    for name, analysis in results.analyses.items():
        where = f"{name}: " if results.split_by else ""
        if analysis.model is not None and not analysis.model.converged:
            warnings.insert(0, f"{where}{analysis.model.diagnostics}")
        for check in analysis.panel.verification.values() if analysis.panel else ():
            if check.matches is False:
                warnings.insert(
                    0, f"{where}A coefficient differs from what {check.package} computes. Do not cite it."
                )
    return warnings


def _figures(results: Results) -> Iterator[doc.Figure]:
    pages: list[dict[str, list[Comparison]]] = []
    for name, analysis in results.analyses.items():
        judged = wording.judged(analysis)
        for start in range(0, len(judged), _MOST_FIGURE_ROWS):
            rows = judged[start : start + _MOST_FIGURE_ROWS]
            if not pages or sum(len(one) + 1 for one in pages[-1].values()) + len(rows) > _MOST_FIGURE_ROWS:
                pages.append({})
            pages[-1][name if results.split_by else ""] = rows
    metric = wording.capitalised(
        " or ".join(dict.fromkeys(one.metric_label for one in results.analyses.values()))
    )
    for number, groups in enumerate(pages, 1):
        shown = [one for rows in groups.values() for one in rows]
        caption = (
            "Left: agreement with a single physician, on the same items. Right: the difference. A judge is "
            f"non-inferior if its whole line lies right of the dashed margin. Lines are {wording.ci(results)}s",
            ", on the right simultaneous over the exploratory judges"
            * any(one.simultaneous for one in shown),
            ".",
            " * The verdict comes with a caution, and its mark is hollow."
            * any(one.cautions for one in shown),
        )
        yield doc.Figure(
            "verdicts" + f"-{number}" * (number > 1), caption, partial(verdict_forest, groups, metric)
        )
