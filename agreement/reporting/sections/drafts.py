"""The drafts for a manuscript. The Methods name all that was computed and nothing else.

Each section and table that shows an analysis brings its own sentences: the main text's to the Methods, and the
supplement's to the supplementary Methods. Those here are about the study as a whole.
"""

from collections.abc import Iterable, Iterator, Sequence

from agreement.coefficients import Metric
from agreement.core import Noun, codes, noun, with_code
from agreement.reporting import numbers, references
from agreement.reporting.document import (
    Block,
    Paragraph,
    Section,
    Table,
    Text,
    drafted,
    if_any,
    joined,
    plain,
    text,
    walk,
)
from agreement.reporting.sections import assumptions, verdicts, wording
from agreement.reporting.sections.draft_results import draft_results
from agreement.reporting.sections.protocols.systems import systems_methods
from agreement.reporting.sections.protocols.votes import votes_methods
from agreement.study import Results

_MOST_NAMED = 6
_MOST_WORDS_SHARING = 70
# The metrics whose chance term is that of the raters who met. The panel's own ICC has none.
_KAPPAS = {"cohen_kappa", "qwk"}


def drafts_section(results: Results, main: Sequence[Block], supplement: Sequence[Block]) -> Section:
    drafts: dict[str, Iterable[Iterable[Text]]] = {
        "Methods": [
            [*_data(results), *_exclusions(results), *assumptions.of_the_ratings(results)],
            [*_metrics(results), *assumptions.of_the_comparisons(results), *_conditions(results)],
            *_gathered(main),
            [*systems_methods(results), *votes_methods(results)],
            _intervals(results),
        ],
        "Results": [
            *draft_results(results),
            *(part.results for part in walk(supplement) if isinstance(part, Section)),
        ],
        "Supplementary methods": [
            _details(results),
            _reliability(results),
            *_gathered(supplement),
            _checks(results),
        ],
    }
    advice = (
        "Check and edit these before use. "
        f"They cannot know who the {noun.physicians} are, or how cases were chosen."
    )
    if len(results.panel) > 1 and not results.has_unnamed:
        advice += f" {noun.Physicians} are numbered in the order in which the main text names them."
    parts = (
        Section(title, [*map(Paragraph, map(drafted, paragraphs))]) for title, paragraphs in drafts.items()
    )
    return Section("Drafts for a manuscript", [Paragraph(advice, "note"), *parts])


def _gathered(blocks: Iterable[Block]) -> Iterator[list[Text]]:
    """Each section's sentences, once however many tasks have it. Brief ones share a paragraph."""
    distinct = {
        plain(said): (section.title, said)
        for section in walk(blocks)
        if isinstance(section, Section)
        for said in (
            *section.methods,
            *(block.method for block in section.blocks if isinstance(block, Table)),
        )
    }
    paragraphs = wording.grouped(distinct.values()).values()
    long = [own for own in paragraphs if len(plain(own).split()) > _MOST_WORDS_SHARING]
    yield from ([said for own in paragraphs if own not in long for said in own], *long)


def _described(metrics: Iterable[Metric]) -> list[Text]:
    """Name each metric once, as the registry does, with its sources."""
    sources = {
        metric.title or metric.label: joined(
            [metric.label if metric.is_acronym else "", *metric.references], "; "
        )
        for metric in metrics
    }
    return [(title, if_any(" ({})", cited)) for title, cited in sources.items()]


def _data(results: Results) -> Iterator[Text]:
    if results.simulated:
        yield "All ratings were simulated."
    groups = [(results.n_physicians, results.panel_name), (results.n_judges, results.judge_name)]
    graders = [numbers.count(size, *Noun.of(name)) for size, name in groups if size]
    if results.has_unnamed:
        graders[0] = f"{noun.physicians}, some or all of them unidentified"
    yield text(
        "We analysed {} of {}, from {}.",
        numbers.count(results.n_scores, "score"),
        wording.size_phrase(results),
        joined([*graders, "a reference standard" if results.reference else ""], last=" and "),
    )
    if results.has_votes:
        yield "A score was a vote between two systems' responses to a question."
    yield if_any("Each of the {} was analysed on its own.", wording.all_tasks(results))
    yield from (note.text for note in with_code(results.notes, "pooled") if note.is_warning)
    if any(design.maxima_differ for design in results.designs):
        yield "Where maxima differed between items, coefficients compared shares of each item's maximum."


def _exclusions(results: Results) -> Iterator[Text]:
    if skipped := results.provenance.n_skipped:
        yield text(
            "We excluded {} that could not be read as valid scores.",
            numbers.count(skipped, "entry", "entries"),
        )
    yield from (note.text for note in with_code(results.notes, *codes(shown="methods")))
    counts = {name: rater.n_missing for name, rater in results.raters.items() if rater.n_missing}
    missing = joined(
        text("{} from {}", numbers.count(n), wording.numbered(name, results)) for name, n in counts.items()
    )
    yield if_any(
        "Missing scores, such as failed calls and abstentions, were left out of the estimates ({}).",
        f"{sum(counts.values()):,} from {len(counts)} raters" if len(counts) > _MOST_NAMED else missing,
    )
    if any(judge.n_unscored for task in results.tasks.values() for judge in task.judges.values()):
        yield "A judge's comparison left out the items on which it gave no score."
    if any(with_code(row.notes, "tuned") for row in results.measured):
        yield "Cases that a judge was tuned on were left out of its comparison."
    yield results.amendment


def _metrics(results: Results) -> Iterator[Text]:
    """Say what was compared, and by which metric."""

    def used(has_verdict: bool) -> Text:
        """Where there are several, say for which tasks or judges each was."""
        users = wording.grouped(
            (
                _described([task.judges[name].definition])[0],
                task.name if row.metric_label == task.metric_label else name,
            )
            for task in results.tasks.values()
            for name, row in task.comparisons.items()
            if row.judge.n_items and bool(row.verdict) == has_verdict
        )
        said = (
            (
                metric,
                (" for ", wording.names(filter(None, who), len(who)) or "the rest") if len(users) > 1 else "",
            )
            for metric, who in sorted(users.items(), key=lambda entry: not any(entry[1]))
        )
        return joined(said, "; ", ", and by ")

    judged, physicians = [row for row in results.measured if row.verdict], noun.physicians
    yield if_any(
        f"A judge's agreement with a single {noun.physician} was compared with the agreement between {physicians}, on "
        f"the items that the judge and at least two {physicians} had scored, by {{}}.",
        used(has_verdict=True),
    )
    definitions = (judge.definition for task in results.tasks.values() for judge in task.judges.values())
    if judged and not all(metric.higher_is_better for metric in definitions):
        yield (
            f"Where less is better, the difference was the {physicians}' estimate minus the judge's, so that above 0 "
            "favours the judge."
        )
    yield from dict.fromkeys(
        f"No verdict was given where {row.reason}."
        for row in results.comparisons
        if verdicts.is_withheld(row)
    )
    if any(not row.verdict and not verdicts.is_withheld(row) for row in results.measured):
        yield text(
            f"{{}} had two {physicians}' scores, so a judge's agreement with {{}} was measured, by {{}}, and not "
            f"compared with agreement between {physicians}.",
            "In some comparisons no item" if judged else "No item",
            wording.standard(results.designs),
            used(has_verdict=False),
        )
    main = _described(panel.metrics[panel.main] for panel in results.panels.values() if not judged)
    yield if_any("Agreement between {} was measured by {}.", physicians, joined(main, last=" or "))


def _conditions(results: Results) -> Iterator[Text]:
    """Name what was tested beside agreement."""
    measured = results.measured
    if target := next((row.target for row in measured if row.target is not None), None):
        yield text(
            "Agreement met the target of {} if its whole {}, over all graded items, was better than that, and "
            "missed it if the whole interval was worse.",
            numbers.exact(target),
            wording.ci(results),
        )
    tested = (
        [check for row in measured for check in row.conditions]
        if any(map(verdicts.outcome, measured))
        else []
    )
    yield if_any(
        "To pass, a judge also had to {}; one that was shown to fail such a condition failed overall.",
        joined(dict.fromkeys(check.requirement for check in tested), ", ", ", and "),
    )
    if any(check.code in ("failed-calls", "target-failed-calls") for check in tested):
        yield "A pass had to hold with the judge's missing scores imputed from the distribution of its others."
    yield if_any(
        "A verdict was inconclusive if a test showed {} that could explain it.",
        joined(dict.fromkeys(check.panel_fault for check in tested), last=" or "),
    )
    tests = (found for task in results.tasks.values() for found in task.accuracy.values() if found.counts)
    standards = wording.either(wording.numbered(found.standard, results) for found in tests)
    yield if_any("Sensitivity and specificity were estimated against {}.", standards)


def _intervals(results: Results) -> Iterator[Text]:
    if results.has_estimates:
        yield text(
            "Confidence intervals (CIs) came from a modified jackknife over {} ({}), and apply to new ones graded by "
            "the same raters.",
            "items" if results.n_cases == results.n_items else "cases",
            references.EFRON,
        )
        yield from assumptions.of_the_intervals(results)
        metric, level = (results.choices[name].value for name in ("metric", "metric_level"))
        if level not in (None, "item", "within-case") and "krippendorff_alpha" not in metric:
            yield "The interval of a correlation of means was a percentile bootstrap of cases."
    seed = f" with the seed {results.choices['seed'].value}" if results.used_seed else ""
    yield f"Analyses used judge-agreement {results.provenance.versions['judge-agreement']}{seed}."


def _details(results: Results) -> Iterator[Text]:
    """What a statistical reviewer will ask, and a reader of the main text need not know."""
    if by_default := [row for row in results.comparisons if row.verdict and not row.margin_declared]:
        yield text(
            "The default margin of {} is the largest shortfall in QWK accepted in automated essay scoring ({}). That "
            "framework tests the point estimate and also requires a QWK of at least 0.70; we tested the confidence "
            "limit, and set no such floor.",
            numbers.exact(by_default[0].margin),
            references.WILLIAMSON,
        )
        others = verdicts.metric_names(row for row in by_default if row.metric != "qwk")
        yield if_any("We applied that margin to {}, for which it was not set.", others)
    if any(map(verdicts.outcome, results.comparisons)):
        yield "The thresholds of the conditions for a pass were the software's own; its manual defines them."
    if results.has_votes:
        yield (
            "Votes were compared by the system that they preferred, whatever the order shown; in chance agreement, "
            "votes on different pairs of systems were matched both ways round."
        )
    if results.has_unnamed:
        yield (
            f"An item's ratings with no rater's id were taken to be by different, interchangeable {noun.physicians}, "
            f"so every kappa between {noun.physicians} took chance agreement from their pooled ratings."
        )
    if results.has_estimates:
        yield "The jackknife had the software's own adjustments for unequal cases and rare disagreements."


def _reliability(results: Results) -> Iterator[Text]:
    metrics = [entry for panel in results.panels.values() for entry in panel.metrics.items()]
    described = joined(_described(metric for _, metric in metrics), last=" and ")
    yield if_any("The panel's reliability was described by {}.", described)
    compared = {row.metric for row in results.measured}
    rotates = not results.has_unnamed and any(
        rater.role == "panel" and rater.n_items < design.n_graded
        for design in results.designs
        for rater in design.raters.values()
    )
    if rotates and (_KAPPAS & {*compared, *dict(metrics)} or "icc" in compared):
        yield (
            f"In Cohen's and weighted kappas{', and in the ICCs of a comparison' if 'icc' in compared else ''}, chance "
            "agreement was that of the raters who shared items: it came from the pooled distribution of scores and "
            "each rater's effect on it, fitted by least squares within items."
        )


def _checks(results: Results) -> list[Text]:
    checks = [
        f"{panel.metrics[key].label} with {check.package}"
        for panel in results.panels.values()
        for key, check in panel.verification.items()
        if not check.skipped
    ]
    return [if_any("We recomputed, as a check, {}.", wording.names(checks))]
