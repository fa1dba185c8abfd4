"""Draft Methods, which name all that was computed and nothing else.

Each section that shows an analysis brings its own sentences: the main text's to the Methods, and the supplement's to
the supplementary Methods. Those here are about the study as a whole.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

from agreement.coefficients import Metric
from agreement.comparison import Comparison
from agreement.core import codes, with_code
from agreement.reporting import numbers, references
from agreement.reporting.document import Block, Paragraph, Section, Text, joined, plain, text, walk
from agreement.reporting.sections import wording
from agreement.reporting.sections.draft_results import draft_results
from agreement.reporting.sections.protocols.systems import systems_methods
from agreement.reporting.sections.protocols.votes import votes_methods
from agreement.study import Noun, Results

_MOST_NAMED = 6
_MOST_WORDS_SHARING = 70
# The metrics whose chance term is that of the raters who met. The panel's own ICC has none.
_KAPPAS = {"cohen_kappa", "qwk"}


def drafts_section(results: Results, main: Sequence[Block], supplement: Sequence[Block]) -> Section:
    seed = f" with the seed {results.choices['seed'].value}" if results.used_seed else ""
    software = f"Analyses used judge-agreement {results.provenance.versions['judge-agreement']}{seed}."
    protocols = [
        *(
            said
            for by, own in results.protocols.get("systems", {}).items()
            for said in systems_methods(by, own)
        ),
        *votes_methods(results),
    ]
    drafts: dict[str, Iterable[Iterable[Text]]] = {
        "Methods": [
            _data(results),
            _comparison(results),
            *_gathered(main),
            protocols,
            [*_intervals(results), software],
        ],
        "Results": [
            *([said] for said in draft_results(results)),
            *(one.results for one in _sections(supplement)),
        ],
        "Supplementary methods": [
            _details(results),
            _reliability(results),
            *_gathered(supplement),
            _checks(results),
        ],
    }
    advice = (
        "Check and edit these before use. They cannot know who the physicians are, or how cases were chosen."
    )
    if len(results.panel) > 1 and not results.has_unnamed:
        advice += " Physicians are numbered in the order in which the main text names them."
    sections = (
        Section(title, [Paragraph(said) for sentences in paragraphs if plain(said := joined(sentences, " "))])
        for title, paragraphs in drafts.items()
    )
    return Section(
        "Drafts for a manuscript", [Paragraph(advice, "note"), *(one for one in sections if one.blocks)]
    )


def _sections(blocks: Iterable[Block]) -> Iterator[Section]:
    return (block for block in walk(blocks) if isinstance(block, Section))


def _gathered(blocks: Iterable[Block]) -> Iterator[list[Text]]:
    """Each section's sentences, once however many tasks have it. Brief ones share a paragraph."""
    by_title: dict[str, list[Text]] = {}
    seen = set()
    for section in _sections(blocks):
        for sentence in section.methods:
            if plain(sentence) not in seen:
                by_title.setdefault(section.title, []).append(sentence)
                seen.add(plain(sentence))
    long = {title: own for title, own in by_title.items() if len(plain(own).split()) > _MOST_WORDS_SHARING}
    yield [sentence for title, own in by_title.items() if title not in long for sentence in own]
    yield from long.values()


def _checks(results: Results) -> Iterator[Text]:
    checks = dict.fromkeys(
        f"{panel.metrics[key].label} with {check.package}"
        for panel in results.panels
        for key, check in panel.verification.items()
        if not check.skipped
    )
    if checks:
        yield text("We recomputed, as a check, {}.", joined(checks, last=" and "))


def _described(metrics: Iterable[Metric]) -> list[Text]:
    """Name each metric once, as the registry does, with its sources."""
    described: dict[str, Text] = {}
    for one in metrics:
        title, sources = one.title or one.label, joined([one.label * one.is_acronym, *one.references], "; ")
        described[title] = text("{} ({})", title, sources) if sources else title
    return list(described.values())


def _data(results: Results) -> Iterator[Text]:
    if results.simulated:
        yield "All ratings were simulated."
    groups = {Noun.of("physician"): results.n_physicians, Noun.of(results.judge_name): results.n_judges}
    graders = [numbers.count(size, *noun) for noun, size in groups.items() if size]
    if results.has_unnamed:
        graders[0] = "physicians, some or all of them unidentified"
    designs = {task: one.design for task, one in results.analyses.items()}
    yield text(
        "We analysed {} of {}, from {}.",
        numbers.count(results.n_scores, "score"),
        wording.size_phrase(results),
        joined([*graders, ("a reference standard" if results.reference else "")], last=" and "),
    )
    if results.has_votes:
        yield "A score was a vote between two systems' responses to a question."
    if results.split_by:
        each = f"Each of the {len(results.analyses)} {wording.kinds(results)} was analysed on its own"
        if results.choices["simultaneous"].value and not results.choices["simultaneous"].why_unused:
            yield f"{each}; the intervals and p values behind verdicts were adjusted for their number (Bonferroni)."
        else:
            yield f"{each}, with no adjustment for their number."
    yield from (note.text for note in with_code(results.notes, "pooled") if note.is_warning)
    yield from _exclusions(results)
    if results.amendment:
        yield results.amendment
    if any(one.maxima_differ for one in designs.values()):
        yield "Where maxima differed between items, coefficients compared shares of each item's maximum."
    if worse := [task for task, one in designs.items() if one.higher == "worse"]:
        yield text("A higher score was worse{}.", wording.where(worse, results, len(worse)))
    if results.n_cases == results.n_items:
        yield "Items were taken as independent."
    if any(one.weight for one in designs.values()):
        yield "Items were weighted by the inverse of their probability of being sampled."
    if any(with_code(task.corrections, "selection-weights") for task in results.analyses.values()):
        yield text(
            "Because the scores of {} influenced what was graded, estimates were corrected for verification bias by "
            "inverse probability weighting ({}).",
            wording.whose_scores_selected(results),
            references.BEGG,
        )


def _exclusions(results: Results) -> Iterator[Text]:
    if skipped := results.provenance.n_skipped:
        yield text(
            "We excluded {} that could not be read as valid scores.",
            numbers.count(skipped, "entry", "entries"),
        )
    yield from (note.text for note in with_code(results.notes, *codes(shown="methods")))
    counts = {name: one.n_missing for name, one in results.raters.items() if one.n_missing}
    missing = [
        text("{} from {}", numbers.count(count), wording.numbered(name, results))
        for name, count in counts.items()
    ]
    if len(missing) > _MOST_NAMED:
        missing = [f"{sum(counts.values()):,} from {len(counts)} raters"]
    if missing:
        yield text(
            "Missing scores, such as failed calls and abstentions, were left out of the estimates ({}).",
            joined(missing),
        )
    if any(detail.n_unscored for task in results.analyses.values() for detail in task.judges.values()):
        yield "A judge's comparison left out the items on which it gave no score."


def _metrics(results: Results, has_verdict: bool) -> Text:
    """Name the metrics of the judges on the panel's scale, and where there are several, whose each was."""
    used: dict[str, tuple[Metric, dict[str, None]]] = {}
    for task, analysis in wording.by_task(results).items():
        for name, one in analysis.comparisons.items():
            if one.judge.n_items and bool(one.verdict) == has_verdict:
                metric = analysis.judges[name].definition
                is_apart = metric.label != analysis.metric_label
                used.setdefault(metric.title or metric.label, (metric, {}))[1][name if is_apart else task] = (
                    None
                )
    described = [(_described([metric]), [name for name in whose if name]) for metric, whose in used.values()]
    described.sort(key=lambda one: not one[1])
    return joined(
        (
            (
                said,
                (" for ", wording.names(whose, len(whose)) if whose else "the rest") if len(used) > 1 else "",
            )
            for said, whose in described
        ),
        "; ",
        ", and by ",
    )


def _comparison(results: Results) -> Iterator[Text]:
    measured = [one for one in results.comparisons if one.judge.n_items]
    designs = [one.design for one in results.analyses.values()]
    if judged := [one for one in measured if one.verdict]:
        yield text(
            "A judge's agreement with a single physician was compared with the agreement between physicians, on the "
            "items that the judge and at least two physicians had scored, by {}.",
            _metrics(results, True),
        )
        yield from _verdict_rule(judged, results)
    for reason in dict.fromkeys(one.reason for one in results.comparisons if wording.is_withheld(one)):
        yield f"No verdict was given where {reason}."
    if any(not one.verdict and not wording.is_withheld(one) for one in measured):
        yield text(
            "{} had two physicians' scores, so a judge's agreement with {} was measured, by {}, and not compared with "
            "agreement between physicians.",
            "In some comparisons no item" if judged else "No item",
            wording.standard(designs),
            _metrics(results, False),
        )
    if own := list(dict.fromkeys(name for one in designs for name in one.judge_scales)):
        yield text("Scores of {} were on another scale, so only their order was used.", wording.names(own))
    if any(with_code(one.notes, "coarsened") for one in measured):
        yield (
            "Since ties cap a correlation, a judge with finer scores was first cut into the physicians' levels, in "
            "their proportions."
        )
    if target := next((one.target for one in measured if one.target is not None), None):
        yield text(
            "Agreement met the target of {} if its whole {}, over all graded items, was better than that, and "
            "missed it if the whole interval was worse.",
            numbers.exact(target),
            wording.ci(results),
        )
    if look := next((one.look for one in measured if one.look), None):
        yield text(
            "Items were graded in rounds, with analyses planned at {} graded items. This is {}. The study was to stop "
            "at the first verdict of non-inferior or inferior. The error rate was held over all looks by alpha "
            "spending ({}), in proportion to the square of the share of items graded; the intervals and p values "
            "behind verdicts are repeated ones ({}). Estimates were not adjusted for stopping.",
            joined([f"{count:,}" for count in look.planned], last=" and "),
            str(look),
            references.LAN,
            references.JENNISON,
        )
    primary = results.choices["primary"]
    if primary.declared and measured:
        yield text("The primary judge was {}.", primary.value)
    if exploratory := [one for one in measured if one.exploratory and wording.outcome(one)]:
        adjustments = [
            text("the max-t method ({})", references.HOTHORN)
            if any(one.verdict for one in exploratory)
            else "",
            ("Bonferroni's rule for the target" if any(one.target_verdict for one in exploratory) else ""),
        ]
        adjusted = text(
            "; intervals{} for their tests of agreement, but not of bias, were made simultaneous by {}",
            " and p values" if any(one.verdict for one in exploratory) and not results.split_by else "",
            joined(adjustments, " and "),
        )
        yield text(
            "{} were exploratory{}.",
            "Comparisons of the other judges"
            if primary.declared
            else "With no primary judge, all comparisons",
            adjusted if len({one.name for one in exploratory}) > 1 else "",
        )
    if any(not math.isnan(one.bias.value) for one in measured):
        yield text(
            "Bias was the judge's mean score minus {} on the same items. Its limit was {}.",
            wording.whose_scores(designs),
            wording.bias_limit_rule(results),
        )
    if any(map(wording.outcome, measured)):
        yield from _conditions(measured)
    if any(with_code(one.notes, "tuned") for one in measured):
        yield "Cases that a judge was tuned on were left out of its comparison."
    tests = (found for task in results.analyses.values() for found in task.accuracy.values() if found.counts)
    if standards := dict.fromkeys(wording.numbered(found.standard, results) for found in tests):
        yield text("Sensitivity and specificity were estimated against {}.", joined(standards, " or "))
    if results.panels and not judged:
        main = _described(panel.metrics[panel.main] for panel in results.panels)
        yield text("Agreement between physicians was measured by {}.", joined(main, last=" or "))


def _conditions(measured: Sequence[Comparison]) -> Iterator[Text]:
    """Name the conditions that were tested beside agreement."""
    tested = [check for comparison in measured for check in comparison.conditions]
    if requirements := dict.fromkeys(check.requirement for check in tested if check.requirement):
        yield text(
            "To pass, a judge also had to {}; one that was shown to fail such a condition failed overall.",
            joined(requirements, ", ", ", and "),
        )
    if any(check.code in ("failed-calls", "target-failed-calls") for check in tested):
        yield "A pass had to hold with the judge's missing scores imputed from the distribution of its others."
    if faults := dict.fromkeys(check.panel_fault for check in tested if check.panel_fault):
        yield text(
            "A verdict was inconclusive if a test showed {} that could explain it.",
            joined(faults, last=" or "),
        )


def _verdict_rule(judged: Sequence[Comparison], results: Results) -> Iterator[Text]:
    first = judged[0]
    details = (one for analysis in results.analyses.values() for one in analysis.judges.values())
    if any(not one.definition.higher_is_better for one in details):
        yield (
            "Where less is better, the difference was the physicians' figure minus the judge's, so that above 0 "
            "favours the judge."
        )
    yield text(
        "The non-inferiority margin was {}{}. Agreement was non-inferior if the lower limit of the {} of the "
        "difference exceeded {} and the judge agreed better than chance, and inferior if the upper limit was below {}; "
        "otherwise it was inconclusive.",
        numbers.exact(first.margin),
        "" if first.margin_declared else ", the software's default",
        wording.ci(results),
        *[numbers.exact(first.checks["limit"]["agreement"])] * 2,
    )
    if not results.split_by:
        yield f"P values for non-inferiority were one-sided, at a significance level of {wording.alpha(first):g}."


def _details(results: Results) -> Iterator[Text]:
    """What a statistical reviewer will ask, and a reader of the main text need not know."""
    judged = [one for one in results.comparisons if one.verdict]
    if judged and not judged[0].margin_declared:
        yield text(
            "The default margin of {} is the largest shortfall in QWK accepted in automated essay scoring ({}). That "
            "framework tests the point estimate and also requires a QWK of at least 0.70; we tested the confidence "
            "limit, and set no such floor.",
            numbers.exact(judged[0].margin),
            references.WILLIAMSON,
        )
        if others := [one for one in judged if one.metric != "qwk"]:
            yield f"We applied that margin to {wording.metric_names(others)}, for which it was not set."
    if any(map(wording.outcome, results.comparisons)):
        yield "The thresholds of the conditions for a pass were the software's own; its manual defines them."
    if results.has_votes:
        yield (
            "Votes were compared by the system that they preferred, whatever the order shown; in chance agreement, "
            "votes on different pairs of systems were matched both ways round."
        )
    if results.has_unnamed:
        yield (
            "An item's ratings with no rater's id were taken to be by different, interchangeable physicians, so every "
            "kappa between physicians took chance agreement from their pooled ratings."
        )
    if results.has_estimates:
        yield "The jackknife had the software's own adjustments for unequal cases and rare disagreements."


def _reliability(results: Results) -> Iterator[Text]:
    metrics = [metric for one in results.panels for metric in one.metrics.values()]
    if used := _described(metrics):
        yield text("The panel's reliability was described by {}.", joined(used, last=" and "))
    compared = {one.metric for one in results.comparisons if one.judge.n_items}
    rotates = not results.has_unnamed and any(
        counts.role == "panel" and counts.n_items < one.design.n_graded
        for one in results.analyses.values()
        for counts in one.design.raters.values()
    )
    if rotates and (_KAPPAS & compared.union(*(one.metrics for one in results.panels)) or "icc" in compared):
        yield (
            f"In Cohen's and weighted kappas{', and in the ICCs of a comparison' if 'icc' in compared else ''}, chance "
            "agreement was that of the raters who shared items: it came from the pooled distribution of scores and "
            "each rater's effect on it, fitted by least squares within items."
        )


def _intervals(results: Results) -> Iterator[Text]:
    if not results.has_estimates:
        return
    clusters = {
        task: cluster.name
        for task, one in results.analyses.items()
        if (cluster := one.design.cluster) and cluster.in_intervals
    }
    yield text(
        "Confidence intervals (CIs) came from a modified jackknife over {} ({}), and apply to new ones graded by the "
        "same raters.",
        "items" if results.n_cases == results.n_items else "cases",
        references.EFRON,
    )
    if results.speaks_of_new_raters:
        yield (
            "Those of the comparisons and of the panel's coefficients added a jackknife over physicians, and so refer "
            "to new physicians too."
        )
    if (
        results.choices["metric_level"].value not in (None, "item", "within-case")
        and "krippendorff_alpha" not in results.choices["metric"].value
    ):
        yield "The interval of a correlation of means was a percentile bootstrap of cases."
    if clusters:
        yield text(
            "{} also allowed for clustering by {}, with a two-way jackknife variance ({}) and Satterthwaite's "
            "degrees of freedom, and so refer to new clusters too.",
            "Intervals"
            if len(clusters) == len(results.analyses)
            else ("On ", wording.names(clusters), " they"),
            next(iter(clusters.values())),
            references.CAMERON,
        )
