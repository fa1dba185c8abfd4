"""Draft Methods and Results, which name only what was computed."""

import math
from collections.abc import Iterable, Iterator

from agreement.coefficients import Metric
from agreement.comparison import Comparison
from agreement.core import with_code
from agreement.reporting import numbers, references
from agreement.reporting.document import Block, Paragraph, Section, Strong, Text, joined, plain, text, walk
from agreement.reporting.sections import cautions, wording
from agreement.reporting.sections.analysis import design, model, panel
from agreement.study import Analysis, Results

# The metrics whose chance term is that of the raters who met. The panel's own ICC has none.
_KAPPAS = {"cohen_kappa", "qwk"}


def drafts_section(results: Results, earlier: Iterable[Block]) -> Section:
    gathered = {
        plain(one): one for block in walk(earlier) if isinstance(block, Section) for one in block.methods
    }
    version = results.provenance.versions["judge-agreement"]
    software = f"Analyses used judge-agreement {version} with the seed {results.choices['seed'].value}."
    paragraphs = [_data(results), _comparison(results), _reliability(results), [*gathered.values(), software]]
    methods = [Paragraph(joined(sentences, " ")) for sentences in map(list, paragraphs) if sentences]
    found = [one for name, analysis in results.analyses.items() for one in _results(name, analysis, results)]
    advice = (
        "Check and edit these before use. They cannot know who the physicians are, or how cases were chosen."
    )
    return Section(
        "Drafts for a manuscript",
        [Paragraph(advice, "note"), Section("Methods", methods), Section("Results", found)],
    )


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
    groups = {"physician": results.n_physicians, "LLM judge": results.n_judges}
    yield text(
        "We analysed {} of {} in {}, from {}.",
        numbers.count(results.n_scores, "score"),
        numbers.count(results.n_items, "item"),
        numbers.count(results.n_cases, "case"),
        joined(
            [
                *(numbers.count(size, noun) for noun, size in groups.items() if size),
                "a reference standard" * bool(results.reference),
            ],
            last=" and ",
        ),
    )
    if results.split_by:
        each = f"Each of the {len(results.analyses)} {wording.kinds(results)}"
        yield f"{each} was analysed on its own, with no adjustment for their number."
    yield from (note.text for note in with_code(results.notes, "pooled") if note.is_warning)
    yield from with_code(results.notes, "raters-left-out")
    designs = [one.design for one in results.analyses.values()]
    if any(one.maxima_differ for one in designs):
        yield "Where maxima differed between items, coefficients compared shares of each item's maximum."
    if any(counts.n_missing for one in designs for counts in one.raters.values()):
        yield "Failed calls and abstentions were treated as missing, and no score was imputed."


def _comparison(results: Results) -> Iterator[Text]:
    compared = [one for one in results.analyses.values() if wording.judged(one)]
    if not compared:
        return
    judged = [one for analysis in compared for one in wording.judged(analysis)]
    yield text(
        "A judge's agreement with a single physician was compared with the agreement between physicians, on the items "
        "that the judge and at least two physicians had scored, by {}.",
        joined(_described(one.definition for one in compared), last=" or "),
    )
    margin = numbers.exact(judged[0].margin)
    yield text(
        "A judge was non-inferior if the {} of the difference lay wholly above minus the margin and it agreed better "
        "than chance, and inferior if it lay wholly below; otherwise the result was inconclusive.",
        wording.ci(results),
    )
    if judged[0].margin_declared:
        yield text("The margin was set at {}.", margin)
    else:
        yield text(
            "No margin was declared, so we used the default of {} from automated essay scoring ({}).",
            margin,
            references.WILLIAMSON,
        )
    if results.choices["primary"].declared:
        yield text("The primary judge was {}.", results.choices["primary"].value)
    if any(one.exploratory for one in judged):
        whose = "the other judges" if results.choices["primary"].declared else "all judges"
        adjusted = text(", with simultaneous max-t intervals ({})", references.HOTHORN)
        yield text(
            "Comparisons of {} were exploratory{}.",
            whose,
            adjusted if any(one.simultaneous for one in judged) else "",
        )
    if any(one.design.scale.has_order for one in compared):
        yield "Bias was the judge's mean score minus the physicians', flagged above 0.15 SD of their scores."
    yield "P values were one-sided, against a shortfall of the whole margin, and came from the same intervals."
    yield (
        "Each verdict was screened for faults of the judge, the panel and the sample, with the software's own "
        "thresholds; any caution is reported beside it."
    )
    if any(detail.without_each for one in compared for detail in one.judges.values()):
        yield "As a sensitivity analysis, comparisons were repeated with one physician left out at a time."
    if any(detail.n_tuned for one in compared for detail in one.judges.values()):
        yield "Cases that a judge was tuned on were left out of its comparison."


def _reliability(results: Results) -> Iterator[Text]:
    metrics = [metric for one in results.panels for metric in one.metrics.values()]
    if used := _described(metric for metric in metrics if metric.title or metric.references):
        yield text("The panel's reliability was described by {}.", joined(used, last=" and "))
    compared = {one.metric for one in results.analyses.values() if one.comparisons}
    if _KAPPAS & compared.union(*(one.metrics for one in results.panels)) or "icc" in compared:
        yield (
            f"In Cohen's and weighted kappas{', and in the ICCs of a comparison' * ('icc' in compared)}, chance "
            "agreement was that of the raters who shared items: it came from the pooled distribution of scores and "
            "each rater's effect on it, fitted by least squares within items. Where every rater scores every item, "
            "this is the usual chance term."
        )
    if results.has_estimates:
        yield from _intervals(results)


def _intervals(results: Results) -> Iterator[Text]:
    clusters = {
        task: cluster.name
        for task, one in results.analyses.items()
        if (cluster := one.design.cluster) and cluster.in_intervals
    }
    yield text(
        "Confidence intervals came from a jackknife over cases ({}), adjusted for unequal cases and rare "
        "disagreements, and refer to new cases graded by the same raters.",
        references.EFRON,
    )
    if clusters:
        yield text(
            "{} also allowed for clustering by {}, with a two-way jackknife variance ({}) and Satterthwaite's "
            "degrees of freedom, and so refer to new clusters too.",
            "They" if len(clusters) == len(results.analyses) else ("On ", wording.names(clusters), " they"),
            next(iter(clusters.values())),
            references.CAMERON,
        )


def _results(name: str, analysis: Analysis, results: Results) -> Iterator[Paragraph]:
    said: list[Text] = [
        "These results are of simulated ratings." * results.simulated,
        design.flow_sentence(analysis.design),
    ]
    if analysis.panel is not None:
        coefficients, metrics = analysis.panel.coefficients, analysis.panel.metrics
        keys = [*(["qwk", "icc"] if "qwk" in coefficients else ["fleiss_kappa"]), "krippendorff_alpha"]
        stated = [
            text("{} was {}", metrics[key].label, numbers.cited(coefficients[key], panel.DIGITS))
            for key in keys
            if key in coefficients
        ]
        said.append(text("Between physicians, {}.", joined(stated, last=" and ")))
    yield Paragraph((Strong(f"{name}. ") if results.split_by else "", joined(said, " ")))
    yield from (Paragraph(_judge_paragraph(one, analysis)) for one in analysis.comparisons.values())
    if (fit := analysis.model) is not None:
        if not fit.population["usable"].all():
            yield Paragraph("The rater model did not converge, and its results are unusable.")
            return
        placements = (model.placement_sentence(one, fit) for one in fit.placements.values())
        yield Paragraph(joined([model.range_sentence(fit), *placements], " "))


def _judge_paragraph(one: Comparison, analysis: Analysis) -> Text:
    if with_code(one.notes, "all-failed"):
        return text("Every call to {} failed, so there was no verdict.", one.name)
    changed = [
        text("{} without {} ({})", rest.verdict, physician, numbers.count(rest.difference.n_items, "item"))
        for physician, rest in analysis.judges[one.name].without_each.items()
        if rest.verdict != one.verdict
    ]
    return joined(
        [
            _judge_sentence(one, analysis),
            text("With one physician's scores removed, it was {}.", joined(changed, last=" and "))
            if changed
            else "",
            *(cautions.in_full(note.code, note) for note in one.cautions),
        ],
        " ",
    )


def _judge_sentence(one: Comparison, analysis: Analysis) -> Text:
    bias: Text = ""
    if not math.isnan(one.bias.value):
        flag = f", flagged as {one.bias_flag}" * one.bias_flagged
        bias = text("; {}{}", wording.bias_phrase(one.bias, analysis.design, "was"), flag)
    agreement = text(
        "For {}, {} with physicians was {}", one.name, analysis.metric_label, numbers.cited(one.judge)
    )
    if one.verdict is None:
        return text("{}{}. With no doubly graded item, there was no verdict.", agreement, bias)
    qualifiers = joined([wording.p_phrase(one), "exploratory" * one.exploratory], "; ")
    return text(
        "{}, against {} between physicians ({}; {}), which was {} at {}{}{}.",
        agreement,
        numbers.number(one.panel.value, numbers.digits_for(one.panel)),
        wording.gap_phrase(one, one.simultaneous),
        wording.size_phrase(one.judge),
        one.verdict,
        wording.margin_phrase(one),
        text(" ({})", qualifiers) if qualifiers else "",
        bias,
    )
