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
from agreement.study import REFUSALS, Design, Results, Task

_LESS = "agrees with {whom} less than they agree with each other"
CLAIMS = {
    "non-inferior": "agrees with {whom} as well as they agree with each other, to within the margin",
    "inferior": f"{_LESS}, by more than the margin",
    "inconclusive": "may or may not agree with {whom} as well as they agree with each other",
}
CLAIMS_OF_ORDER = {
    "non-inferior": "orders {what} as well as {whom} do, to within the margin",
    "inferior": "orders {what} less well than {whom} do, by more than the margin",
    "inconclusive": "may or may not order {what} as well as {whom} do",
}
_STANDS_IN = {"inferior": "cannot stand in for", "inconclusive": "is not shown to stand in for"}
_VERDICTS = ["non-inferior", "inconclusive", "inferior", "without a verdict"]
_TARGETS = {"met": "met", "inconclusive": "undecided", "missed": "missed"}
_MOST_WITH_ACCURACY = 4
_MOST_REASONS = 2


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


def _finding(one: Comparison, analysis: Task, results: Results) -> Finding:
    subject, standard = _subject(one.name, results), wording.standard([analysis.design])
    qualified, advice = cautions.of_judge(one.name, results), cautions.terminal_advice([one])
    if wording.is_withheld(one):
        needed = [note.advice for note in with_code(one.notes, *REFUSALS) if note.advice]
        agreement = _own_agreement(one, standard)
        detail = text("It {}; {}.", agreement, wording.size_phrase(one.judge)) if one.judge.n_items else ""
        detail = joined([detail, bias_sentence(one, analysis.design)], " ")
        said = text("{} has no verdict, because {}.", subject, one.reason)
        return Finding(
            wording.verdict_badge(None), said, detail, [*dict.fromkeys(needed), *qualified], advice
        )
    if not one.judge.n_items:
        why = next(iter(with_code(one.notes, "all-failed")), f"It shares no item with {standard}.")
        return Finding(wording.verdict_badge(None), text("{} has no verdict. {}", subject, why))
    badge = wording.verdict_badge(wording.outcome(one), bool(qualified))
    if not wording.outcome(one):
        estimate, digits = wording.own_figure(one)
        badge = _figure_badge(one.metric_label, numbers.number(estimate.value, digits))
    claim = _claim(one) if one.verdict else _own_agreement(one, standard)
    detail = joined(_details(one, analysis), " ")
    return Finding(badge, text("{} {}.", subject, claim), detail, qualified, advice)


def _own_agreement(one: Comparison, standard: str) -> Text:
    whom = standard if one.reference else one.physicians
    said = text("has {} {} with {}", one.metric_label, wording.own_figure_cited(one), whom)
    if reason := wording.target_reason(one):
        return text("{}, because {}. It {}", wording.target_phrase(one), reason, said)
    return text("{}, which {}", said, wording.target_phrase(one)) if one.target_verdict else said


def _claim(one: Comparison) -> Text:
    """Lead with what decided the verdict."""
    if not wording.rests_on_agreement(one):
        return f"{_STANDS_IN[str(one.verdict)]} {one.physicians}: {one.reason}"
    claim = (CLAIMS_OF_ORDER if one.order_only else CLAIMS)[str(one.verdict)]
    if one.verdict == "inconclusive" and math.isnan(one.difference.low):
        claim = "cannot be assessed, because these ratings give the difference no interval"
    elif one.verdict == "inconclusive" and not one.beats_chance:
        claim = "is not shown to agree with {whom} better than chance"
    elif one.verdict == "inconclusive" and one.difference.high < 0:
        less = "orders {what} less well than {whom} do" if one.order_only else _LESS
        claim = f"{less}, though perhaps within the margin"
    claim = claim.format(what=one.orders, whom=one.physicians)
    if wording.outcome(one) != one.verdict:
        link = "but" if one.verdict == "non-inferior" else "and"
        return text("{}, {} it {}", claim, link, wording.target_phrase(one))
    return claim


def _details(one: Comparison, analysis: Task) -> Iterator[Text]:
    if not one.verdict:
        yield text("{}.", wording.size_phrase(one.judge))
    elif not math.isnan(one.judge.value):
        digits = wording.verdict_digits(one)
        alone = f"Its agreement alone is {one.agreement_verdict}: {one.metric_label}"
        yield text(
            "{} {} with physicians and {} between them ({}); {}.",
            wording.capitalised(one.metric_label) if wording.rests_on_agreement(one) else alone,
            numbers.number(one.judge.value, digits),
            numbers.number(one.panel.value, digits),
            wording.gap_phrase(one, simultaneous=False),
            numbers.count(one.judge.n_items, "item"),
        )
        yield target_sentence(one)
    yield bias_sentence(one, analysis.design)
    if analysis.judges[one.name].passes_if_recalibrated:
        yield "Recalibration would probably pass it."
    yield from (note.text for note in with_code(one.notes, "items-needed"))
    if not one.verdict and (accuracy := analysis.accuracy.get(one.name)):
        yield from (accuracy_sentence(accuracy), threshold_sentence(accuracy))


def bias_sentence(one: Comparison, design: Design, past: bool = False) -> Text:
    if math.isnan(one.bias.value):
        return ""
    be = "was" if past else "is"
    said = [wording.bias_phrase(one, design, be)]
    if "bias" in one.checks.index:
        limit = numbers.number(one.checks["limit"]["bias"], wording.bias_digits(one))
        said.append(text(", {} the limit of {}", "beyond" if one.bias_flagged else "within", limit))
    if one.bias_flagged:
        said.append(f": it {one.leaning}" if one.bias_flag == "biased" else f": it {be} {one.bias_flag}")
    return (*said, ".")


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
    phrase, reason = wording.target_phrase(one, past), wording.target_reason(one)
    return text(
        "On all {} that a physician graded, its {} {} {}{}.",
        numbers.count(wording.own_figure(one)[0].n_items, "item"),
        one.metric_label,
        "was" if past else "is",
        wording.own_figure_cited(one),
        text("; it {}, because {}", phrase, reason) if reason else text(", which {}", phrase),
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
    has_limit = any(not math.isnan(one.bias_limit) for one in own.values())
    bias: Text = f"Its bias {be} within the limit." if has_limit else ""
    if flagged:
        bias = text(
            "Its bias {} beyond the limit: it {} {}.",
            be,
            be,
            _clauses(flagged, sorted(set(flagged.values())), results, most),
        )
    target = (
        text("The target {} {}.", be, _clauses(targets, _TARGETS.values(), results, most)) if targets else ""
    )
    failure = (
        text("Every call to it failed on {}.", wording.on_tasks(failed, results, most)) if failed else ""
    )
    lesser = [_accuracy_ranges(judge, results, past), failure]
    return joined([first, *_reasons(own, results, most), target, bias], " "), joined(lesser, " ")


def _reasons(own: Mapping[str, Comparison], results: Results, most: int | None) -> Iterator[Text]:
    """Say what other than agreement decided: for a few tasks in full, and for more by the condition's name."""
    decided = {
        task: one
        for task, one in own.items()
        if wording.is_withheld(one) or (one.verdict and not wording.rests_on_agreement(one))
    }
    if len(decided) <= _MOST_REASONS:
        yield from (text("On {}, {}.", task, one.reason) for task, one in decided.items())
        return
    tasks: dict[str, list[str]] = {}
    for task, one in decided.items():
        refusals = (note.code for note in with_code(one.notes, *REFUSALS, "other-scale"))
        for code in dict.fromkeys(one.decided_by or refusals):
            if code not in ("agreement", "bias"):  # which have sentences of their own
                tasks.setdefault(code, []).append(task)
    named = (text("{} on {}", code, wording.on_tasks(where, results, most)) for code, where in tasks.items())
    yield text("Conditions not met: {}.", joined(named, "; ")) if tasks else ""


def _ranges(own: Mapping[str, Comparison], results: Results, past: bool) -> Iterator[Text]:
    measured = [one for one in own.values() if one.judge.n_items]
    standard = wording.standard(results.analyses[task].design for task in own)
    if len({frozenset(one.judge.raters) for one in measured}) == 1 and not measured[0].reference:
        standard = measured[0].physicians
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
    elif outcomes == {None} and labels and not any(map(wording.is_withheld, own.values())):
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
