"""The headlines: for each judge its verdict, or else the estimate that the study can give."""

import math
from collections.abc import Iterable, Iterator, Mapping

from agreement.comparison import Comparison
from agreement.core import Estimate, counted, with_code
from agreement.reporting import numbers
from agreement.reporting.document import Badge, Finding, Paragraph, Strong, Text, joined, plain, text
from agreement.reporting.sections import cautions, wording
from agreement.reporting.sections.analysis.accuracy import accuracy_sentence, threshold_sentence
from agreement.reporting.sections.protocols.tables import rows_of
from agreement.reporting.sections.wording import tensed
from agreement.study import REFUSALS, Results, Task

_LESS = "agrees with {whom} less than they agree with each other"
_CLAIMS = {
    "non-inferior": "agrees with {whom} as well as they agree with each other, to within the margin",
    "inferior": f"{_LESS}, by more than the margin",
    "inconclusive": "may or may not agree with {whom} as well as they agree with each other",
}
_CLAIMS_OF_ORDER = {
    "non-inferior": "orders {what} as well as {whom} do, to within the margin",
    "inferior": "orders {what} less well than {whom} do, by more than the margin",
    "inconclusive": "may or may not order {what} as well as {whom} do",
}
_STANDS_IN = {"inferior": "cannot stand in for", "inconclusive": "is not shown to stand in for"}
_VERDICTS = ["non-inferior", "inconclusive", "inferior", "without a verdict"]
_TARGETS = {"met": "met", "inconclusive": "undecided", "missed": "missed"}
_MOST_WITH_ACCURACY = _MOST_PASSES_NAMED = 4


def findings(results: Results) -> list[Finding]:
    if not results.comparisons:
        return [_panel_finding(results) if results.panel else judges_finding(results)]
    judges = dict.fromkeys([*(comparison.name for comparison in results.comparisons), *results.judges])
    return [_finding(judge, results) for judge in judges]


def _finding(judge: str, results: Results) -> Finding:
    is_primary = judge == results.choices["primary"].value and len(results.judges) > 1
    subject = (Strong(judge), " (the primary judge)" if is_primary else "")
    own = wording.of_judge(judge, results)
    if not own:
        return Finding(Badge("no verdict"), text("{} scored nothing that physicians scored.", subject))
    if results.split_by:
        sentence, details = _over_tasks(subject, own, results)
    else:
        (analysis,) = results.analyses.values()
        sentence, details = _on_one_task(subject, own[""], analysis), [*_details(own[""], analysis, results)]
    notes = [note for comparison in own.values() for note in (*comparison.notes, *comparison.cautions)]
    needed = [note.advice for note in with_code(notes, *REFUSALS) if note.advice and not results.split_by]
    return Finding(
        _badge(list(own.values()), results),
        sentence,
        joined(details, " "),
        [*dict.fromkeys(needed), *cautions.of_judge(judge, results)],
        list(dict.fromkeys(note.advice for note in with_code(notes, *cautions.ADVISE_A_FLAG))),
    )


def _badge(own: list[Comparison], results: Results) -> Badge:
    outcomes = set(map(wording.outcome, own))
    if len(outcomes) > 1:
        return Badge("mixed", "bad" if outcomes & {"inferior", "target missed"} else "unsure")
    measured = [comparison.judge for comparison in own if comparison.judge.n_items]
    if outcomes == {None} and measured and not any(map(wording.is_withheld, own)):
        return _estimate_badge({comparison.metric_label for comparison in own}, measured)
    return wording.verdict_badge(outcomes.pop(), any(cautions.is_qualified(row, results) for row in own))


def _estimate_badge(labels: set[str], estimates: Iterable[numbers.Bounds | Estimate]) -> Badge:
    shown = plain(numbers.spread(estimate.value for estimate in estimates))
    return Badge(f"{labels.pop()} {shown}" if len(labels) == 1 else "agreement")


def _on_one_task(subject: Text, comparison: Comparison, analysis: Task) -> Text:
    if wording.is_withheld(comparison):
        return text("{} has no verdict, because {}.", subject, comparison.reason)
    if not comparison.judge.n_items:
        unshared = f"It shares no item with {wording.standard([analysis.design])}."
        return text(
            "{} has no verdict. {}", subject, next(iter(with_code(comparison.notes, "all-failed")), unshared)
        )
    return text("{} {}.", subject, _claim(comparison) if comparison.verdict else _own_agreement(comparison))


def _own_agreement(comparison: Comparison) -> Text:
    whom = f"the reference ({comparison.reference})" if comparison.reference else comparison.physicians
    said = text("has a {} of {} with {}", comparison.metric_label, wording.own_figure_cited(comparison), whom)
    return (said, _against_target(comparison))


def _against_target(comparison: Comparison) -> Text:
    if reason := wording.target_reason(comparison):
        return text("; it {}, because {}", wording.target_phrase(comparison), reason)
    return (", which ", wording.target_phrase(comparison)) if comparison.target_verdict else ""


def _claim(comparison: Comparison) -> Text:
    """Lead with what decided the verdict."""
    verdict, gap = str(comparison.verdict), comparison.difference
    if not wording.rests_on_agreement(comparison):
        deciding = (check for check in comparison.conditions if check.code in comparison.decided_by)
        reasons = "; ".join(check.reason for check in deciding if check.code != "agreement")
        return f"{_STANDS_IN[verdict]} {comparison.physicians}: {reasons}"
    claim = (_CLAIMS_OF_ORDER if comparison.order_only else _CLAIMS)[verdict]
    if verdict == "inconclusive" and math.isnan(gap.low):
        claim = "cannot be assessed, because these ratings give the difference no interval"
    elif verdict == "inconclusive" and not comparison.beats_chance:
        claim = "is not shown to agree with {whom} better than chance"
    elif verdict == "inconclusive" and gap.high < 0:
        less = "orders {what} less well than {whom} do" if comparison.order_only else _LESS
        claim = f"{less}, though perhaps within the margin"
    claim = claim.format(what=comparison.orders, whom=comparison.physicians)
    if wording.outcome(comparison) != verdict:
        return text(
            "{}, {} it {}",
            claim,
            "but" if verdict == "non-inferior" else "and",
            wording.target_phrase(comparison),
        )
    return claim


def _details(comparison: Comparison, analysis: Task, results: Results) -> Iterator[Text]:
    if not comparison.judge.n_items:
        return
    size, label = wording.size_phrase(comparison.judge), comparison.metric_label
    if not comparison.verdict:
        agreement = text("It {}. ", _own_agreement(comparison)) if wording.is_withheld(comparison) else ""
        yield text("{}That rests on {}.", agreement, size)
    elif not math.isnan(comparison.judge.value):
        digits = wording.verdict_digits(comparison)
        alone = f"Its agreement alone is {comparison.agreement_verdict}: {label}"
        yield text(
            "{} {} with physicians and {} between them ({}); {}.",
            wording.capitalised(label) if wording.rests_on_agreement(comparison) else alone,
            numbers.number(comparison.judge.value, digits),
            numbers.number(comparison.panel.value, digits),
            wording.gap_phrase(comparison, comparison.simultaneous),
            numbers.count(comparison.judge.n_items, "item"),
        )
        if comparison.target_verdict:
            graded = numbers.count(wording.own_figure(comparison)[0].n_items, "item")
            said = "On all {} that a physician graded, its {} is {}{}."
            yield text(said, graded, label, wording.own_figure_cited(comparison), _against_target(comparison))
    yield _bias_sentence(comparison, analysis)
    if analysis.judges[comparison.name].passes_if_recalibrated:
        yield "It would probably pass if its scores were recalibrated to the physicians'."
    elif comparison.bias_flagged:
        yield from (note.advice for note in with_code(comparison.cautions, "biased"))
    yield from (note.text for note in with_code(comparison.notes, "items-needed"))
    if comparison.items_needed and comparison.difference.value < -comparison.margin:
        yield "Its agreement would then be inferior."
    if not comparison.verdict:
        yield accuracy_sentences(comparison.name, results)
    if not cautions.fit_the_first_screen(results):
        yield _concerns({"": comparison}, results)


def _bias_sentence(comparison: Comparison, analysis: Task) -> Text:
    if math.isnan(comparison.bias.value):
        return ""
    said = [
        text(
            "{} is {}", wording.bias_subject(analysis.design), wording.bias_cited(comparison, analysis.design)
        )
    ]
    if not math.isnan(comparison.bias_limit):
        said.append(
            text(
                ", {} the limit of {}",
                "beyond" if comparison.bias_flagged else "within",
                wording.bias_limit(comparison),
            )
        )
    # A direction is stated only if the interval shows it. That of a 0 or 1 is plain from the sign.
    is_shown = comparison.bias.low > 0 or comparison.bias.high < 0
    if comparison.bias_flagged and is_shown and not comparison.leaning.startswith("flags"):
        said.append(
            f": it {comparison.leaning}"
            if comparison.bias_flag == "biased"
            else f": it is {comparison.bias_flag}"
        )
    return (*said, ".")


def _concerns(own: Mapping[str, Comparison], results: Results) -> Text:
    found = cautions.by_phrase(own.items(), results)
    return text("{} {}.", Strong("Concerns:"), found) if found else ""


def _over_tasks(subject: Text, own: Mapping[str, Comparison], results: Results) -> tuple[Text, list[Text]]:
    measured = [comparison for comparison in own.values() if comparison.judge.n_items]
    whom = wording.standard(results.analyses[task].design for task in own)
    if (
        len({frozenset(comparison.judge.raters) for comparison in measured}) == 1
        and not measured[0].reference
    ):
        whom = measured[0].physicians
    ranges: list[Text] = []
    for label in dict.fromkeys(comparison.metric_label for comparison in measured):
        alike = {task: row for task, row in own.items() if row.judge.n_items and row.metric_label == label}
        judges = {task: row.judge.value for task, row in alike.items()}
        panels = {task: row.panel.value for task, row in alike.items()}
        between = text(
            ", against {} between them{}", numbers.spread(panels.values()), _omitted(panels, results)
        )
        agreement = text(
            "{} with {} {}{}", label, whom, numbers.ranging(judges.values()), _omitted(judges, results)
        )
        ranges.append((agreement, between if any(row.verdict for row in alike.values()) else ""))
    agreement = joined(ranges, "; its ")
    judge = next(iter(own.values())).name
    details = [*outcomes(own, results), _concerns(own, results), accuracy_sentences(judge, results)]
    if any(comparison.verdict for comparison in measured):
        return text("{} is {}.", subject, verdicts(own, results)), [text("Its {}.", agreement), *details]
    return text("For {}, {}.", subject, agreement) if agreement else text(
        "{} has no verdict.", subject
    ), details


def _omitted(values: Mapping[str, float], results: Results) -> Text:
    """Name the tasks that a range leaves out."""
    lacking = [task for task, value in values.items() if math.isnan(value)]
    return text(" (undefined{})", wording.where(lacking, results)) if 0 < len(lacking) < len(values) else ""


def _clauses(labels: Mapping[str, str], order: Iterable[str], results: Results) -> Text:
    """Passes are what a reader looks for, so more of them are named."""
    found = {label: [task for task in labels if labels[task] == label] for label in order}
    clauses = (
        (
            label,
            wording.where(tasks, results, _MOST_PASSES_NAMED if label in ("non-inferior", "met") else None),
        )
        for label, tasks in found.items()
        if tasks
    )
    return joined(clauses, ", ", ", and ")


def verdicts(own: Mapping[str, Comparison], results: Results) -> Text:
    """Say "non-inferior on accuracy, and inferior on 3 criteria"."""
    return _clauses(
        {task: row.verdict or "without a verdict" for task, row in own.items()}, _VERDICTS, results
    )


def outcomes(own: Mapping[str, Comparison], results: Results, past: bool = False) -> Iterator[Text]:
    """Say where a judge met its target, and why a verdict is lacking."""
    if targets := {task: _TARGETS[row.target_verdict] for task, row in own.items() if row.target_verdict}:
        target = numbers.exact(next(row.target for row in own.values() if row.target is not None))
        yield tensed(
            past, "The target of {} [is|was] {}.", target, _clauses(targets, _TARGETS.values(), results)
        )
    lacking: dict[str, list[str]] = {}
    for task, comparison in own.items():
        if wording.is_withheld(comparison) or not comparison.judge.n_items:
            lacking.setdefault(comparison.reason, []).append(task)
    for reason, tasks in lacking.items():
        yield tensed(past, "There [is|was] no verdict{}, because {}.", wording.where(tasks, results), reason)


def accuracy_sentences(judge: str, results: Results, past: bool = False) -> Text:
    own = {
        task: found
        for task, analysis in wording.by_task(results).items()
        if (found := analysis.accuracy.get(judge))
    }
    if "" in own:
        return joined([accuracy_sentence(own[""], results), threshold_sentence(own[""])], " ")
    has_rates = any(found.counts for found in own.values())
    measures = {"sensitivity": "sensitivity", "specificity": "specificity"} if has_rates else {"auc": "AUC"}
    said = (
        (
            label,
            " ",
            wording.across(
                {task: getattr(found, key) for task, found in own.items()}, past, percent=has_rates
            ),
        )
        for key, label in measures.items()
    )
    n_ties = sum(found.n_ties for found in own.values())
    ties = text(" That omits the {} on which the physicians were evenly split.", counted(n_ties, "item"))
    return text("Its {}.{}", joined(said, "; its "), ties if n_ties else "") if own else ""


def accuracy_beside_verdicts(results: Results) -> Iterator[Paragraph]:
    """A judge with no verdict, or with several, has its accuracy in its headline."""
    for analysis in () if results.split_by else results.analyses.values():
        for name in list(analysis.accuracy)[:_MOST_WITH_ACCURACY]:
            if analysis.comparisons[name].verdict:
                yield Paragraph((Strong(f"{name}. "), accuracy_sentences(name, results)))


def panel_agreement(estimates: Mapping[str, tuple[str, Estimate]], past: bool = False) -> Text:
    """State each task's estimate, which comes with the name of its metric."""
    by_label: dict[str, dict[str, Estimate]] = {}
    for task, (label, estimate) in estimates.items():
        by_label.setdefault(label, {})[task] = estimate
    said = ((label, " ", wording.across(own, past)) for label, own in by_label.items())
    return text("Between physicians, {}.", joined(said, "; "))


def panel_estimates(results: Results) -> dict[str, tuple[str, Estimate]]:
    return {
        task: (panel.metrics[panel.main].label, panel.coefficients[panel.main])
        for task, analysis in wording.by_task(results).items()
        if (panel := analysis.panel)
    }


def _panel_finding(results: Results) -> Finding:
    if not (found := panel_estimates(results)):
        return Finding(
            Badge("no pairs"), "No item has two physicians' scores, so there is no agreement to measure."
        )
    labels, estimates = zip(*found.values(), strict=True)
    size = "" if results.split_by else text("That rests on {}.", wording.size_phrase(estimates[0]))
    return Finding(_estimate_badge(set(labels), estimates), panel_agreement(found), size)


def judges_finding(results: Results, past: bool = False) -> Finding:
    lacking = "These ratings have no physician's scores, so no judge can be compared with physicians."
    if rubric := results.protocols.get("rubric"):
        means = [numbers.Bounds.of(row) for _, row in rows_of(rubric.main.scores)]
        score = numbers.ranging((mean.value for mean in means), past)
        if len(means) == 1:
            score = tensed(past, "[is|was] {}", numbers.cited_at(means[0], wording.ci(results)))
        said = text("The mean rubric score {}, as graded by {}.", score, wording.names(rubric.main.graders))
        others = " The supplement has the other judges' scores." if rubric.other_graders else ""
        return Finding(_estimate_badge({"score"}, means), (said, others), lacking)
    pairs = [
        estimate
        for analysis in results.analyses.values()
        for own in analysis.judge_pairs.estimates.values()
        for estimate in own.values()
    ]
    if not pairs:
        return Finding(Badge("judges only"), lacking)
    label = " or ".join(dict.fromkeys(estimate.name for estimate in pairs))
    shown = (
        numbers.ranging((pair.value for pair in pairs), past)
        if pairs[1:]
        else wording.across({"": pairs[0]}, past)
    )
    said = text("Between judges, {} {}.", label, shown)
    return Finding(_estimate_badge({label}, pairs), said, f"{lacking} Judges can share errors.")
