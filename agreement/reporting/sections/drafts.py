"""Draft Methods and Results, which name only what was computed."""

import math
from collections.abc import Iterable, Iterator

from agreement.coefficients import (
    BRENNAN,
    COHEN_1960,
    COHEN_1968,
    CONGER,
    FLEISS,
    GWET,
    HRIPCSAK,
    KRIPPENDORFF,
    LIN,
    MCGRAW,
)
from agreement.comparison import Comparison
from agreement.reporting import numbers, references
from agreement.reporting.document import Block, Paragraph, Section, Strong, Text, joined, plain, text, walk
from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis import design, model, panel
from agreement.study import Analysis, Results

_METHODS: dict[str, Text] = {
    "qwk": text("the quadratic-weighted kappa (QWK; {})", COHEN_1968),
    "concordance": text(
        "the quadratic-weighted kappa (QWK), which on continuous scores is the concordance correlation ({})",
        LIN,
    ),
    "cohen_kappa": text("Cohen's kappa ({})", COHEN_1960),
    "weighted_kappa": text("the weighted kappa ({})", COHEN_1968),
    "conger": text("Cohen's kappa and its form for several raters ({}; {})", COHEN_1960, CONGER),
    "fleiss_kappa": text("Fleiss's kappa ({})", FLEISS),
    "gwet_ac": text("Gwet's coefficient ({})", GWET),
    "brennan_prediger": text("the Brennan-Prediger coefficient ({})", BRENNAN),
    "krippendorff_alpha": text("Krippendorff's alpha ({})", KRIPPENDORFF),
    "icc": text(
        "the intraclass correlation for the absolute agreement of single scores (ICC(A,1); {})",
        MCGRAW,
    ),
    "macro_f1": text("macro-F1 ({})", HRIPCSAK),
    "mean_absolute_difference": "the mean absolute difference",
    "exact_agreement": "percentage agreement",
}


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


def _method_key(key: str, analysis: Analysis) -> str:
    return "concordance" if key == "qwk" and analysis.design.scale_kind == "interval" else key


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
    yield from (
        note.removeprefix("Warning: ")
        for note in results.notes
        if note.startswith("Warning: ") and "pooled" in note
    )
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
    described: dict[str, Text] = {}
    for one in compared:
        key = (
            "weighted_kappa"
            if one.metric == "cohen_kappa" and results.choices["weights"].declared
            else one.metric
        )
        key = _method_key(key, one)
        described[key] = _METHODS.get(key, one.metric_label)
    yield text(
        "A judge's agreement with a single physician was compared with the agreement between physicians, on the items "
        "that the judge and at least two physicians had scored, by {}.",
        joined(described.values(), last=" or "),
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
            adjusted if any(map(wording.is_simultaneous, judged)) else "",
        )
    if any(one.design.has_order for one in compared):
        yield "Bias was the judge's mean score minus the physicians', flagged above 0.15 SD of their scores."
    if any(detail.n_tuned for one in compared for detail in one.judges.values()):
        yield "Cases that a judge was tuned on were left out of its comparison."


def _reliability(results: Results) -> Iterator[Text]:
    keys = {}
    for one in results.analyses.values():
        for key in one.panel.coefficients if one.panel else ():
            keys["conger" if key == "cohen_kappa" and len(results.panel) > 2 else _method_key(key, one)] = (
                True
            )
    if used := [_METHODS[key] for key in keys if key in _METHODS]:
        yield text("The panel's reliability was described by {}.", joined(used, last=" and "))
    if used or any(one.comparisons or one.judge_pairs.estimates for one in results.analyses.values()):
        yield text(
            "Confidence intervals came from a jackknife over cases ({}), adjusted for unequal cases and rare "
            "disagreements, and refer to new cases graded by the same raters.",
            references.EFRON,
        )


def _results(name: str, analysis: Analysis, results: Results) -> Iterator[Paragraph]:
    said: list[Text] = [
        "These results are of simulated ratings." * results.simulated,
        design.flow_sentence(analysis.design),
    ]
    if analysis.panel is not None:
        coefficients = analysis.panel.coefficients
        keys = (
            ["qwk", "icc", "krippendorff_alpha"]
            if "qwk" in coefficients
            else ["fleiss_kappa", "krippendorff_alpha"]
        )
        stated = [
            text(
                "{} was {}",
                panel.coefficient_label(key, analysis.panel, analysis),
                numbers.cited(coefficients[key], panel.DIGITS),
            )
            for key in keys
            if key in coefficients
        ]
        said.append(text("Between physicians, {}.", joined(stated, last=" and ")))
    yield Paragraph((Strong(f"{name}. ") if results.split_by else "", joined(said, " ")))
    yield from (Paragraph(_judge_sentence(one, analysis)) for one in analysis.comparisons.values())
    if (fit := analysis.model) is not None:
        if not fit.population["usable"].all():
            yield Paragraph("The rater model did not converge, and its results are unusable.")
            return
        placements = (model.placement_sentence(one, fit) for one in fit.placements.values())
        yield Paragraph(joined([model.range_sentence(fit), *placements], " "))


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
    qualifiers = joined(["exploratory" * one.exploratory, "fragile to its missing scores" * one.fragile])
    return text(
        "{}, against {} between physicians ({}; {}), which was {} at {}{}{}.",
        agreement,
        numbers.number(one.panel.value, numbers.digits_for(one.panel)),
        wording.gap_phrase(one, wording.is_simultaneous(one)),
        wording.size_phrase(one.judge),
        one.verdict,
        wording.margin_phrase(one),
        text(" ({})", qualifiers) if qualifiers else "",
        bias,
    )
