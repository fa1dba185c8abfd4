"""What the estimates and verdicts mean, and what they take for granted.

The first screen and the draft Methods both say this, the Methods with their sources and details.
"""

import math
from collections.abc import Iterator, Sequence

from agreement.comparison import Comparison
from agreement.core import noun, with_code
from agreement.inference import nominal_level
from agreement.matrix import Look
from agreement.reporting import numbers, references
from agreement.reporting.document import Text, Wording, if_any, joined, text
from agreement.reporting.sections import verdicts, wording
from agreement.study import Results


def of_the_comparisons(results: Results) -> Iterator[Text]:
    measured, designs = results.measured, results.designs
    yield if_any(
        "The finer scores of {} were first cut into the {}' levels[|, in their proportions, since ties cap a "
        "correlation].",
        wording.names(row.name for row in measured if with_code(row.notes, "coarsened")),
        noun.physicians,
    )
    if look := next((row.look for row in measured if row.look), None):
        yield Wording(f"This is {look}; the verdicts hold over all looks together.", _rounds(look, measured))
    if judged := [row for row in measured if row.verdict]:
        yield _verdict_rule(judged)
    elif not all(map(verdicts.is_withheld, measured)):
        yield Wording(joined(_towards_a_verdict(results), " "))
    if verdicts.has_bias(measured):
        items = Wording(verdicts.items_of_bias(measured, designs), " on the same items")
        yield text("Bias [is|was] the judge's mean score minus {}{}.", wording.whose_scores(designs), items)
    if any(not math.isnan(row.bias_limit) for row in measured):
        largest = f"the largest bias among the {noun.physicians} (shrunk for sampling error) or, if more, "
        has_several = len(results.panel) > 1 or results.has_unnamed
        whose = "their" if has_several else wording.whose_scores(designs)
        yield text("Its limit [is|was] {}0.25 SD of {} scores.", largest if has_several else "", whose)
    if not verdicts.cautions_fit(results):
        yield Wording("The supplement gives the evidence for each concern.")
    yield from _multiplicity([row for row in measured if verdicts.outcome(row)], results)


def _rounds(look: Look, measured: Sequence[Comparison]) -> Text:
    def totals(counts: Sequence[int]) -> Text:
        return joined([f"{count:,}" for count in counts], last=" and ")

    level = measured[0].difference.confidence_level
    return text(
        "Items were graded in rounds, with analyses planned at {} graded items. This is {}{}. The study was to stop "
        "at the first verdict of non-inferior or inferior, and could stop as inconclusive at a non-binding "
        "futility boundary. The boundaries spent alpha, and a beta of 0.20, in proportion to the square of the "
        "share of items graded ({}); the intervals and p values behind verdicts are repeated ones ({}), at a nominal "
        "level of {} at this look. Estimates were not adjusted for stopping.{}",
        totals(look.planned),
        str(look),
        if_any("; it followed analyses at {} items", totals(look.items[:-1])),
        references.LAN,
        references.JENNISON,
        f"{nominal_level(look, level):.2%}",
        " The lower limit of the difference was lowered by the jackknife's estimate of the bias that a stratified "
        "draw gives it."
        if any(with_code(row.notes, "stratified-draw") for row in measured)
        else "",
    )


def _verdict_rule(judged: Sequence[Comparison]) -> Text:
    first = judged[0]
    brief = text(
        "A judge is non-inferior if any shortfall from the {}' agreement with each other is shown to be under {}{}, "
        "and the supplement's checks of its scores and of the panel are passed. It is inferior if it is shown to "
        "fail, and otherwise inconclusive.",
        noun.physicians,
        verdicts.margin_phrase(first),
        ", its bias is within the limit" if any(map(verdicts.bias_limit, judged)) else "",
    )
    method = text(
        "The non-inferiority margin was {}{}. Agreement was non-inferior if the lower limit of the {} of the "
        "difference exceeded {} and the judge agreed better than chance, and inferior if the upper limit was below {}; "
        "otherwise it was inconclusive. P values for non-inferiority were one-sided, at a significance level of {}.",
        numbers.exact(first.margin),
        "" if first.margin_declared else ", the software's default",
        numbers.level(first.difference.confidence_level),
        *[numbers.exact(first.checks["limit"]["agreement"])] * 2,
        f"{verdicts.alpha(first):g}",
    )
    return Wording(brief, method)


def _towards_a_verdict(results: Results) -> Iterator[Text]:
    two = f"two {noun.physicians}' scores"
    if results.panels:
        yield f"No judge scored an item that has {two}, so none is set beside their agreement."
    else:
        yield f"No item has {two}, so nothing is claimed about how well they agree with each other."
    count, task = max(
        (row.items_to_grade_twice or 0, name)
        for name, own in results.tasks.items()
        for row in own.comparisons.values()
    )
    if count:
        yield text(
            "To test non-inferiority at {}, have two {} grade about {}{}.",
            verdicts.margin_phrase(results.measured[0]),
            noun.physicians,
            numbers.count(count, "item"),
            if_any(" on {}, the {} that needs the most", task, results.task_noun.singular),
        )
    else:
        yield f"For a verdict, have a second {noun.physician} score some of the items that the judges scored."


def _multiplicity(decided: Sequence[Comparison], results: Results) -> Iterator[Text]:
    primary, exploratory = results.choices["primary"], [row for row in decided if row.exploratory]
    if primary.declared and results.measured:
        yield Wording(draft=text("The primary judge was {}.", primary.value))
    if exploratory:
        methods = [
            text("the max-t method ({})", references.HOTHORN)
            if any(row.verdict for row in exploratory)
            else "",
            "Bonferroni's rule for the target" if any(row.target_verdict for row in exploratory) else "",
        ]
        by = Wording(draft=(", by ", joined(methods, " and ")))
        adjusted = text(
            "; tests of agreement, but not of bias, [allow|allowed] for the number of judges{}", by
        )
        yield text(
            "{} verdicts [are|were] exploratory{}.",
            "The other judges'" if primary.declared else "No judge was named as primary, so all",
            adjusted if len({row.name for row in exploratory}) > 1 else "",
        )
    if decided and (tasks := wording.all_tasks(results)):
        together = text("The verdicts [hold|held] over the {} together[|, by Bonferroni's rule].", tasks)
        apart = text("Verdicts [are|were] not adjusted for the number of {}.", results.task_noun.plural)
        yield together if results.choices["simultaneous"].value else apart


def of_the_ratings(results: Results) -> Iterator[Text]:
    """What was declared or found of the scales and the sampling, and moves every number."""
    designs = {name: task.design for name, task in results.tasks.items()}
    yield if_any(
        "The scores of {} [are|were] on another scale, so only their order [is|was] used: they [have|had] no bias in "
        "points, and no part in mean scores.",
        wording.names(name for design in results.designs for name in design.judge_scales),
    )
    if worse := [task for task, design in designs.items() if design.higher == "worse"]:
        where = Wording(wording.where(worse, results, 3), wording.where(worse, results, len(worse)))
        yield text("A high score [is|was] worse{}.", where)
    if results.n_cases == results.n_items:
        yield text("Items [are|were] taken as independent.")
    if weight := results.designs[0].weight:
        method: Text = "Items were weighted by the inverse of their probability of being sampled."
        yield Wording(text("Items count by their sampling weight ({}).", weight), method)
    corrections = [note for task in results.tasks.values() for note in task.corrections]
    if with_code(corrections, "selection-weights"):
        # With no item read twice, only a judge can have influenced what was graded.
        judge = results.judges[0] if len(results.judges) == 1 else "a judge"
        method = text(
            "corrected for verification bias by inverse probability weighting ({})", references.BEGG
        )
        yield text(
            "The scores of {} influenced what was graded, so estimates [are|were] {}.",
            "a judge or first reader" if results.panels else judge,
            Wording("weighted for that", method),
        )
    if with_code(corrections, "adjudication"):
        yield text(
            "Reads that settled a disagreement [are|were] no part of the {}' agreement.", noun.physicians
        )


def of_the_intervals(results: Results) -> Iterator[Text]:
    clusters = {
        name: cluster.name
        for name, task in results.tasks.items()
        if (cluster := task.design.cluster) and cluster.in_intervals
    }
    if clusters:
        method = text(
            ", with a two-way jackknife variance ({}) and Satterthwaite's degrees of freedom, and so refer to new "
            "clusters too",
            references.CAMERON,
        )
        where = wording.where(clusters, results) if len(clusters) < len(results.tasks) else ""
        said = "Intervals [allow|also allowed] for clustering by {}{}{}."
        yield text(said, next(iter(clusters.values())), where, Wording(draft=method))
    is_asked = results.choices["generalize"].value == "cases+raters"
    if is_asked and results.has_estimates and any(design.can_generalize for design in results.designs):
        yield Wording(
            f"Intervals speak of new {noun.physicians} as well as new cases.",
            f"Those of the comparisons and of the panel's coefficients added a jackknife over {noun.physicians}, "
            f"and so refer to new {noun.physicians} too.",
        )
