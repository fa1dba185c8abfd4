"""The headlines: for each judge its verdict, or else the figure that the study can give."""

import math
from collections.abc import Iterable, Iterator, Mapping

from agreement.comparison import Comparison
from agreement.core import counted, with_code
from agreement.reporting import numbers
from agreement.reporting.document import Badge, Finding, Paragraph, Strong, Text, joined, plain, text
from agreement.reporting.sections import cautions, wording
from agreement.reporting.sections.analysis.accuracy import accuracy_sentence, threshold_sentence
from agreement.reporting.sections.analysis.panel import DIGITS
from agreement.reporting.sections.protocols.tables import rows_of
from agreement.study import Analysis, Results

_LESS = "agrees with physicians less than they agree with each other"
CLAIMS = {
    "non-inferior": "agrees with physicians as well as they agree with each other, to within the margin",
    "inferior": f"{_LESS}, by more than the margin",
    "inconclusive": "may or may not agree with physicians as well as they agree with each other",
}
CLAIMS_OF_ORDER = {
    "non-inferior": "orders {} as well as physicians do, to within the margin",
    "inferior": "orders {} less well than physicians do, by more than the margin",
    "inconclusive": "may or may not order {} as well as physicians do",
}
_VERDICTS = ["non-inferior", "inconclusive", "inferior", "without a verdict"]
_TARGETS = {"met": "met", "inconclusive": "undecided", "missed": "missed"}
_MOST_WITH_ACCURACY = 4


def findings(results: Results) -> list[Finding]:
    if not results.comparisons:
        return [_panel_finding(results) if results.panel else _judges_finding(results)]
    if results.split_by:
        return [_across_tasks(judge, results) for judge in results.judges]
    (analysis,) = results.analyses.values()
    return [_finding(one, analysis, results) for one in analysis.comparisons.values()]


def _subject(judge: str, results: Results) -> Text:
    is_primary = judge == results.choices["primary"].value and len(results.judges) > 1
    return (Strong(judge), " (the primary judge)" if is_primary else "")


def _figure_badge(label: str, figure: Text) -> Badge:
    return Badge(f"{label} {plain(figure)}")


def _finding(one: Comparison, analysis: Analysis, results: Results) -> Finding:
    subject, standard = _subject(one.name, results), wording.standard([analysis.design])
    if not one.judge.n_items:
        why = next(iter(with_code(one.notes, "all-failed")), f"It shares no item with {standard}.")
        return Finding(wording.verdict_badge(None), text("{} has no verdict. {}", subject, why))
    qualified, advice = cautions.of_judge(one.name, results), cautions.terminal_advice([one])
    badge = wording.verdict_badge(wording.outcome(one), bool(qualified))
    if one.verdict:
        claim: Text = _claim(one)
    else:
        figure, digits = wording.own_figure(one)
        target = text(", which {}", wording.target_phrase(one)) if one.target_verdict else ""
        claim = text("has {} {} with {}{}", one.metric_label, wording.own_figure_cited(one), standard, target)
        if not one.target_verdict:
            badge = _figure_badge(one.metric_label, numbers.number(figure.value, digits))
    bias = wording.bias_phrase(one, analysis.design)
    if one.bias_flagged:
        link = ", but" if wording.outcome(one) in ("non-inferior", "target met") else ", and"
        ending = text("{} it is flagged as {}: {}", link, Strong(wording.flag_words(one)), bias)
    else:
        ending = "" if math.isnan(one.bias.value) else text("; {}", bias)
    detail = joined(_details(one, analysis), " ")
    return Finding(badge, text("{} {}{}.", subject, claim, ending), detail, qualified, advice)


def _claim(one: Comparison) -> str:
    if one.verdict == "inconclusive" and math.isnan(one.difference.low):
        return "cannot be assessed, because these ratings give the difference no interval"
    if one.verdict == "inconclusive" and not one.beats_chance:
        return "is not shown to agree with physicians better than chance"
    if one.verdict == "inconclusive" and one.difference.high < 0:
        less = f"orders {one.orders} less well than physicians do" if one.order_only else _LESS
        return f"{less}, though perhaps within the margin"
    return (CLAIMS_OF_ORDER if one.order_only else CLAIMS)[str(one.verdict)].format(one.orders)


def _details(one: Comparison, analysis: Analysis) -> Iterator[Text]:
    if not one.verdict:
        yield text("{}.", wording.size_phrase(one.judge))
    elif not math.isnan(one.judge.value):
        digits = wording.verdict_digits(one)
        yield text(
            "{} {} with physicians and {} between them ({}); {}.",
            wording.capitalised(one.metric_label),
            numbers.number(one.judge.value, digits),
            numbers.number(one.panel.value, digits),
            wording.gap_phrase(one, simultaneous=False),
            numbers.count(one.judge.n_items, "item"),
        )
        yield target_sentence(one)
    if not one.verdict and (accuracy := analysis.accuracy.get(one.name)):
        yield from (accuracy_sentence(accuracy), threshold_sentence(accuracy))


def accuracy_beside_verdicts(results: Results) -> Iterator[Paragraph]:
    """A judge with no verdict has its accuracy in its headline."""
    for analysis in () if results.split_by else results.analyses.values():
        for name, one in list(analysis.accuracy.items())[:_MOST_WITH_ACCURACY]:
            if analysis.comparisons[name].verdict:
                said = [Strong(f"{name}."), accuracy_sentence(one), threshold_sentence(one)]
                yield Paragraph(joined(said, " "))


def target_sentence(one: Comparison, past: bool = False) -> Text:
    if not one.target_verdict:
        return ""
    return text(
        "On all {} that a physician graded, its {} {} {}, which {}.",
        numbers.count(wording.own_figure(one)[0].n_items, "item"),
        one.metric_label,
        "was" if past else "is",
        wording.own_figure_cited(one),
        wording.target_phrase(one, past),
    )


def of_judge(judge: str, results: Results) -> dict[str, Comparison]:
    return {
        task: one.comparisons[judge] for task, one in results.analyses.items() if judge in one.comparisons
    }


def _clauses(labels: Mapping[str, str], order: Iterable[str], results: Results, most: int | None) -> Text:
    found = {label: [task for task in labels if labels[task] == label] for label in order}
    said = (
        text("{} on {}", label, wording.on_tasks(tasks, results, most))
        for label, tasks in found.items()
        if tasks
    )
    return joined(said, ", ", ", and ")


def summary(
    judge: str, subject: Text, results: Results, most: int | None = None, past: bool = False
) -> tuple[Text, Text]:
    """Return what a judge is found to be over all tasks, and the lesser findings. `most` tasks are named."""
    own = of_judge(judge, results)
    be, have = ("was", "had") if past else ("is", "has")
    has_verdict = any(one.verdict for one in own.values())
    verdicts = {task: one.verdict or "without a verdict" for task, one in own.items()}
    targets = {task: _TARGETS[one.target_verdict] for task, one in own.items() if one.target_verdict}
    flagged = {task: wording.flag_words(one) for task, one in own.items() if one.bias_flagged}
    failed = [task for task, one in own.items() if with_code(one.notes, "all-failed")]
    agreement = joined(_ranges(own, results, past), ", ", "; its ")
    if has_verdict:
        first = text(
            "{} {} {}. Its {}.", subject, be, _clauses(verdicts, _VERDICTS, results, most), agreement
        )
    else:
        first = (
            text("For {}, {}.", subject, agreement) if agreement else text("{} {} no verdict.", subject, have)
        )
    bias: Text = f"It {have} no flagged bias." * any(not math.isnan(one.bias.value) for one in own.values())
    if flagged:
        bias = text(
            "It {} flagged as {}.", be, _clauses(flagged, sorted(set(flagged.values())), results, most)
        )
    target = (
        text("The target {} {}.", be, _clauses(targets, _TARGETS.values(), results, most)) if targets else ""
    )
    failure = (
        text("Every call to it failed on {}.", wording.on_tasks(failed, results, most)) if failed else ""
    )
    return joined([first, target, bias], " "), joined([_accuracy_ranges(judge, results, past), failure], " ")


def _ranges(own: Mapping[str, Comparison], results: Results, past: bool) -> Iterator[Text]:
    measured = [one for one in own.values() if one.judge.n_items]
    standard = wording.standard(results.analyses[task].design for task in own)
    for label in dict.fromkeys(one.metric_label for one in measured):
        alike = [one for one in measured if one.metric_label == label]
        between = text(", against {} between them", numbers.spread(one.panel.value for one in alike))
        agreement = text(
            "{} with {} {}", label, standard, numbers.ranging((one.judge.value for one in alike), past)
        )
        yield (agreement, between if any(one.verdict for one in alike) else "")


def _accuracy_ranges(judge: str, results: Results, past: bool) -> Text:
    own = [one.accuracy[judge] for one in results.analyses.values() if judge in one.accuracy]
    n_ties = sum(one.n_ties for one in own)
    if not any(one.counts for one in own):
        return text("Its AUC {}.", numbers.ranging((one.auc.value for one in own), past)) if own else ""
    return text(
        "Its sensitivity {}, and its specificity {}{}.",
        numbers.ranging((one.sensitivity.value for one in own), past, percent=True),
        numbers.ranging((one.specificity.value for one in own), past, percent=True),
        f", without the {counted(n_ties, 'item')} on which the physicians were evenly split"
        if n_ties
        else "",
    )


def _across_tasks(judge: str, results: Results) -> Finding:
    own = of_judge(judge, results)
    if not own:
        return Finding(Badge("no verdict"), text("{} scored nothing that physicians scored.", Strong(judge)))
    outcomes, qualified = set(map(wording.outcome, own.values())), cautions.of_judge(judge, results)
    labels = {one.metric_label for one in own.values() if one.judge.n_items}
    if len(outcomes) > 1:
        badge = Badge("mixed", "bad" if outcomes & {"inferior", "target missed"} else "unsure")
    elif outcomes == {None} and labels:
        figure = numbers.spread(one.judge.value for one in own.values())
        badge = _figure_badge(labels.pop(), figure) if len(labels) == 1 else Badge("agreement")
    else:
        badge = wording.verdict_badge(outcomes.pop(), bool(qualified))
    return Finding(
        badge,
        *summary(judge, _subject(judge, results), results),
        qualified,
        cautions.terminal_advice(own.values()),
    )


def _panel_finding(results: Results) -> Finding:
    found = {
        task: (panel.metrics[panel.main].label, panel.coefficients[panel.main])
        for task, one in results.analyses.items()
        if (panel := one.panel)
    }
    if not found:
        return Finding(
            Badge("no pairs"), "No item has two physicians' scores, so there is no agreement to measure."
        )
    if not results.split_by:
        ((label, main),) = found.values()
        return Finding(
            _figure_badge(label, numbers.number(main.value, DIGITS)),
            text("Between physicians, {} is {}.", label, numbers.cited(main, DIGITS)),
            text("{}.", wording.size_phrase(main)),
        )
    clauses = []
    for label in dict.fromkeys(label for label, _ in found.values()):
        own = {task: one for task, (its, one) in found.items() if its == label}
        figure = numbers.spread(one.value for one in own.values())
        where = wording.on_tasks(list(own), results)
        clauses.append(text("{} {} on {}", label, numbers.ranging(one.value for one in own.values()), where))
    badge = _figure_badge(label, figure) if len(clauses) == 1 else Badge("panel")
    return Finding(badge, text("Between physicians, {}.", joined(clauses, ", ", ", and ")))


def _judges_finding(results: Results) -> Finding:
    lacking = "These ratings have no physician's scores, so no judge can be compared with physicians."
    pairs = [
        one
        for analysis in results.analyses.values()
        for own in analysis.judge_pairs.estimates.values()
        for one in own.values()
    ]
    if rubric := results.protocols.get("rubric"):
        rows = [row for _, row in rows_of(rubric.main.scores)]
        figure = numbers.spread(row["value"] for row in rows)
        mean = numbers.Bounds.of(rows[0])
        digits = numbers.digits_for(mean)
        cited = text(
            "is {} ({} {})",
            numbers.number(mean.value, digits),
            wording.ci(results),
            numbers.bounds(mean, digits),
        )
        score = (
            cited
            if len(rows) == 1 and not math.isnan(mean.low)
            else numbers.ranging(row["value"] for row in rows)
        )
        said = text("The mean rubric score {}, as graded by {}.", score, wording.names(rubric.main.graders))
        others = " The supplement has the other judges' scores." * bool(rubric.other_graders)
        return Finding(_figure_badge("score", figure), (said, others), lacking)
    if pairs:
        label, figure = (
            " or ".join(dict.fromkeys(one.name for one in pairs)),
            numbers.spread(one.value for one in pairs),
        )
        said = text(
            "Between judges, {} is {}.", label, numbers.cited(pairs[0]) if len(pairs) == 1 else figure
        )
        return Finding(_figure_badge(label, figure), said, f"{lacking} Judges can share errors.")
    return Finding(Badge("judges only"), lacking)
