"""What was found of each judge, over any number of tasks: the headlines, and the sentences that the drafts share."""

import math
from collections.abc import Iterable, Iterator, Mapping

from agreement.comparison import Comparison
from agreement.core import Bounded, Note, capitalised, noun, with_code
from agreement.reporting import numbers
from agreement.reporting.document import Badge, Finding, Strong, Text, Wording, if_any, joined, plain, text
from agreement.reporting.sections import verdicts, wording
from agreement.reporting.sections.analysis.accuracy import accuracy_sentences
from agreement.study import REFUSALS, Results

# A judge's comparisons, by task.
Own = Mapping[str, Comparison]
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
_MEETS = {"met": "meets", "missed": "misses", "inconclusive": "may or may not meet"}
_ORDER = ("non-inferior", "met", "inconclusive", "undecided", "inferior", "missed", "without a verdict")
_MOST_PASSES_NAMED = 4
_MOST_REVERSALS = 3


def headline(judge: str, results: Results) -> Finding:
    is_primary = judge == results.choices["primary"].value and len(results.judges) > 1
    subject = (Strong(judge), " (the primary judge)" if is_primary else "")
    if not (own := results.of_judge(judge)):
        return Finding(
            Badge("no verdict"), text("{} scored nothing that {} scored.", subject, noun.physicians)
        )
    # One comparison is stated in full, and several are summed up.
    sentence, *details = (
        _in_full(subject, own[""], results) if "" in own else _summed_up(subject, own, results)
    )
    notes = [note for comparison in own.values() for note in (*comparison.notes, *comparison.cautions)]
    needed = dict.fromkeys(note.advice for note in with_code(notes, *REFUSALS) if "" in own)
    cautions = [
        *needed,
        verdicts.unfinished(judge, results),
        *_cautions(judge, results),
        *reversals(own, results),
    ]
    flags = dict.fromkeys(note.advice for note in with_code(notes, *verdicts.ADVISE_A_FLAG))
    return Finding(_badge(own, results), sentence, joined(details, " "), [*filter(None, cautions)], [*flags])


def _badge(own: Own, results: Results) -> Badge:
    rows = own.values()
    if len(outcomes := set(map(verdicts.outcome, rows))) > 1:
        return Badge("mixed", "bad" if outcomes & {"inferior", "target missed"} else "unsure")
    measured = [row.judge for row in rows if row.judge.n_items]
    if outcomes == {None} and measured and not any(map(verdicts.is_withheld, rows)):
        return estimate_badge({row.metric_label for row in rows}, measured)
    return verdicts.badge(outcomes.pop(), any(verdicts.is_qualified(row, results) for row in rows))


def estimate_badge(labels: set[str], estimates: Iterable[Bounded]) -> Badge:
    shown = plain(numbers.spread(estimate.value for estimate in estimates))
    return Badge(f"{labels.pop()} {shown}" if len(labels) == 1 else "agreement")


def _cautions(judge: str, results: Results) -> Iterator[Text]:
    """A caution that an earlier judge shares is not repeated."""
    return verdicts.in_full(
        (note if judges[0] == judge else Note(note.code, f"As for {judges[0]}."), if_any(" on {}", name))
        for name, task in (results.tasks.items() if verdicts.cautions_fit(results) else ())
        for note, judges in verdicts.sharing(task).items()
        if judge in judges
        and (name or note.code != "biased")  # one comparison's headline has its bias and limit
    )


def _in_full(subject: Text, comparison: Comparison, results: Results) -> Iterator[Text]:
    label, is_measured = comparison.metric_label, comparison.judge.n_items > 0
    whom = f"the reference ({comparison.reference})" if comparison.reference else comparison.physicians
    agreement, target = verdicts.own_agreement(comparison), _against_target(comparison)
    has_agreement = text("has a {} of {} with {}{}", label, agreement, whom, target)
    if verdicts.is_withheld(comparison):
        yield text("{} has no verdict, because {}.", subject, comparison.reason)
        yield text("It {}.", has_agreement) if is_measured else ""
    elif is_measured:
        yield text("{} {}.", subject, _claim(comparison) if comparison.verdict else has_agreement)
    else:
        unshared = f"It shares no item with {wording.standard(results.designs)}."
        yield (subject, " has no verdict. ", with_code(comparison.notes, "all-failed")[:1] or unshared)
    if not is_measured:
        return
    if not comparison.verdict:
        yield text("That rests on {}.", wording.size_phrase(comparison.judge))
    elif not math.isnan(comparison.judge.value):
        yield _side_by_side(comparison)
        graded = numbers.count(verdicts.held_to_target(comparison)[0].n_items, "item")
        yield if_any(
            "On all {} that {} graded, its {} is {}{}.", graded, noun.a_physician, label, agreement, target
        )
    yield from biases({"": comparison}, results)
    if comparison.passes_if_recalibrated:
        yield f"It would probably pass if its scores were recalibrated to the {noun.physicians}'."
    else:
        yield from (note.advice for note in with_code(comparison.cautions, "biased"))
    yield from (note.text for note in with_code(comparison.notes, "futility", "items-needed"))
    if comparison.items_needed and comparison.difference.value < -comparison.margin:
        yield "Its agreement would then be inferior."
    yield "" if comparison.verdict else accuracy_sentences(comparison.name, results)
    yield "" if verdicts.cautions_fit(results) else _concerns({"": comparison}, results)


def _rests_on_agreement(comparison: Comparison) -> bool:
    return set(comparison.decided_by) <= {"agreement", "above-chance"}


def _side_by_side(comparison: Comparison) -> Text:
    digits, label, gap = verdicts.verdict_digits(comparison), comparison.metric_label, comparison.difference
    alone = f"Its agreement alone is {comparison.agreement_verdict}: {label}"
    return text(
        "{} {} with {} and {} between them (difference {}, {}); {}.",
        capitalised(label) if _rests_on_agreement(comparison) else alone,
        numbers.number(comparison.judge.value, digits),
        noun.physicians,
        numbers.number(comparison.panel.value, digits),
        numbers.number(gap.value, digits, signed=True),
        numbers.interval(gap, digits, simultaneous=comparison.simultaneous, signed=True),
        numbers.count(comparison.judge.n_items, "item"),
    )


def _meets(comparison: Comparison) -> Text:
    verdict, target = comparison.target_verdict, comparison.target
    return (
        (_MEETS[verdict], " the target of ", numbers.exact(target)) if verdict and target is not None else ""
    )


def _against_target(comparison: Comparison) -> Text:
    """Say why a target is not met, unless that is just the interval of the agreement."""
    reason = comparison.target_reason
    if (
        any(check.code == "target" and check.reason == reason for check in comparison.conditions)
        or not reason
    ):
        return if_any(", which {}", _meets(comparison))
    return text("; it {}, because {}", _meets(comparison), reason)


def _claim(comparison: Comparison) -> Text:
    """Lead with what decided the verdict."""
    verdict, gap = str(comparison.verdict), comparison.difference
    if not _rests_on_agreement(comparison):
        deciding = set(comparison.decided_by) - {"agreement"}
        reasons = "; ".join(check.reason for check in comparison.conditions if check.code in deciding)
        return f"{_STANDS_IN[verdict]} {comparison.physicians}: {reasons}"
    claim = (_CLAIMS_OF_ORDER if comparison.order_only else _CLAIMS)[verdict]
    if verdict == "inconclusive" and math.isnan(gap.low):
        claim = "cannot be assessed, because these ratings give the difference no interval"
    elif verdict == "inconclusive" and not comparison.beats_chance:
        claim = "is not shown to agree with {whom} better than chance"
    elif verdict == "inconclusive" and gap.high < 0:
        less = "orders {what} less well than {whom} do" if comparison.order_only else _LESS
        claim = f"{less}, though perhaps within the margin"
    target = (", but it " if verdict == "non-inferior" else ", and it ", _meets(comparison))
    claim = claim.format(what=comparison.orders, whom=comparison.physicians)
    return (claim, "" if verdicts.outcome(comparison) == verdict else target)


def biases(own: Own, results: Results) -> Iterator[Text]:
    """State the bias with its limit, in a sentence for each of its units."""

    def cite(task: str) -> Text:
        comparison, unit = own[task], "" if results.tasks[task].design.is_yes_no else " points"
        bias, digits, limit = (
            comparison.bias,
            verdicts.bias_digits(comparison),
            verdicts.bias_limit(comparison),
        )
        # A direction is stated only if the interval shows it. That of a 0 or 1 is plain from the sign.
        is_shown = comparison.bias_flagged and (bias.low > 0 or bias.high < 0)
        leaning = comparison.leaning if comparison.bias_flag == "biased" else f"is {comparison.bias_flag}"
        return Wording(
            (
                numbers.cited(bias, digits, unit=unit, signed=True),
                if_any(", {} the limit of {}", "beyond" if comparison.bias_flagged else "within", limit),
                f": it {leaning}" if is_shown and not comparison.leaning.startswith("flags") else "",
            ),
            numbers.cited(bias, digits, unit=unit, more=if_any("limit ±{}", limit), signed=True),
        )

    designs = {
        task: results.tasks[task].design for task, row in own.items() if not math.isnan(row.bias.value)
    }
    for level, tasks in wording.split(
        designs, lambda design: design.top_level if design.is_yes_no else ""
    ).items():
        stated = wording.across({task: own[task].bias for task in tasks}, cite)
        yield text("Its bias{} {}.", if_any(" in the proportion of items scored {}", level), stated)


def _concerns(own: Own, results: Results) -> Text:
    return if_any("{} {}.", Strong("Concerns:"), verdicts.concerns([own], results))


def _summed_up(subject: Text, own: Own, results: Results) -> Iterator[Text]:
    measured = {task: row for task, row in own.items() if row.judge.n_items}
    whom = wording.standard([results.tasks[task].design for task in own])
    first = next(iter(measured.values() or own.values()))
    if len({frozenset(row.judge.raters) for row in measured.values()}) == 1 and not first.reference:
        whom = first.physicians

    def omitted(values: Mapping[str, float]) -> Text:
        lacking = [task for task, value in values.items() if math.isnan(value)]
        return if_any(" (undefined{})", wording.where(lacking if len(lacking) < len(values) else (), results))

    def ranges(label: str, alike: Own) -> Text:
        judges = {task: row.judge.value for task, row in alike.items()}
        panels = {task: row.panel.value for task, row in alike.items()}
        between = text(", against {} between them{}", numbers.spread(panels.values()), omitted(panels))
        said = text("{} with {} {}{}", label, whom, numbers.ranging(judges.values()), omitted(judges))
        return (said, between if any(row.verdict for row in alike.values()) else "")

    by_metric = wording.split(measured, lambda row: row.metric_label)
    agreement = joined(map(ranges, by_metric, by_metric.values()), "; its ")
    if any(row.verdict for row in measured.values()):
        yield from (text("{} is {}.", subject, verdict_clauses(own, results)), text("Its {}.", agreement))
    else:
        yield if_any("For {}, {}.", subject, agreement) or text("{} has no verdict.", subject)
    yield from (*outcomes(own, results), _concerns(own, results), accuracy_sentences(first.name, results))


def _clauses(labels: Mapping[str, str], results: Results) -> Text:
    """Passes are what a reader looks for, so more of them are named."""
    tasks = wording.split(labels, str)
    said = (
        (label, wording.where(tasks[label], results, _MOST_PASSES_NAMED if label in _ORDER[:2] else None))
        for label in sorted(tasks, key=_ORDER.index)
    )
    return joined(said, ", ", ", and ")


def verdict_clauses(own: Own, results: Results) -> Text:
    """Say "non-inferior on accuracy, and inferior on 3 criteria"."""
    return _clauses({task: row.verdict or "without a verdict" for task, row in own.items()}, results)


def outcomes(own: Own, results: Results) -> Iterator[Text]:
    """Say where a judge met its target, and why a verdict is lacking."""
    met = {
        task: said.removeprefix("target ")
        for task, row in own.items()
        if (said := verdicts.target_outcome(row))
    }
    if met:
        target = numbers.exact(next(row.target for row in own.values() if row.target is not None))
        yield text("The target of {} [is|was] {}.", target, _clauses(met, results))
    lacking = {
        task: row.reason for task, row in own.items() if verdicts.is_withheld(row) or not row.judge.n_items
    }
    for reason, tasks in wording.split(lacking, str).items():
        yield text("There [is|was] no verdict{}, because {}.", wording.where(tasks, results), reason)


def reversals(own: Own, results: Results) -> Iterator[Text]:
    """Say where leaving out one physician turns non-inferior into inferior, or the reverse.

    Having fewer items can make a verdict inconclusive, and cannot do that.
    """
    found = [
        text(
            "Without {}, the verdict{} [is|was] {}.",
            Wording(physician, wording.numbered(physician, results)),
            if_any(" on {}", task),
            rest.verdict,
        )
        for task, row in own.items()
        for physician, rest in results.tasks[task].judges[row.name].without_each.items()
        if {row.verdict, rest.verdict} == {"non-inferior", "inferior"}
    ]
    more = (
        f" The supplement has {len(found) - _MOST_REVERSALS} more like this."
        if found[_MOST_REVERSALS:]
        else ""
    )
    if found:
        yield (Wording((Strong("Not robust:"), " ")), joined(found[:_MOST_REVERSALS], " "), more)
