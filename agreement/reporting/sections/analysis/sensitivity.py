"""The same estimates by the plain case jackknife, and without the correction for selective grading."""

import math
from collections.abc import Iterator

from agreement.comparison import Comparison
from agreement.core import Estimate, with_code
from agreement.reporting import numbers, references
from agreement.reporting.document import Block, Bullets, Section, Table, Text, text
from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis.panel import DIGITS
from agreement.study import PLAIN_JACKKNIFE, UNWEIGHTED, Record, Results, Task

_REPORTED = "As reported"
_METHODS = {PLAIN_JACKKNIFE: "Plain jackknife", UNWEIGHTED: "Unweighted"}
_EXPLAINED = {
    PLAIN_JACKKNIFE: "The plain jackknife leaves out one case at a time, without the default interval's adjustments "
    "for unequal cases and rare disagreements, and can be too narrow in small studies.",
    UNWEIGHTED: "Unweighted estimates take every read as it was made, and describe the graded items only.",
}


def sensitivity_section(analysis: Task, results: Results) -> Section | None:
    ci = wording.ci(results)
    tables = [*_comparisons(analysis, ci), *_panel(analysis, ci), *_accuracy(analysis, ci)]
    if not tables and not analysis.corrections:
        return None
    used = {method for detail in analysis.judges.values() for method in detail.variants}
    used.update(analysis.panel.variants if analysis.panel else ())
    used.update([UNWEIGHTED] if analysis.unweighted_accuracy else ())
    explained = (_EXPLAINED[method] for method in _METHODS if method in used)
    notes = Bullets([*map(wording.stated, analysis.corrections), *explained])
    return Section("Sensitivity analyses", [*tables, notes], list(_methods(analysis, used)))


def _cell(estimate: Estimate, digits: int = 2, **style: bool) -> Text:
    return "–" if math.isnan(estimate.value) else numbers.cell(estimate, digits, **style)


def _comparisons(analysis: Task, ci: str) -> Iterator[Block]:
    shown = {name: analysis.comparisons[name] for name, detail in analysis.judges.items() if detail.variants}
    has_baseline = any(comparison.verdict for comparison in shown.values())
    has_bias = any(not math.isnan(comparison.bias.value) for comparison in shown.values())

    def row(method: str, found: Comparison | Record, reported: Comparison) -> list[Text]:
        digits = wording.verdict_digits(reported)
        gap_digits = numbers.digits_for(found.difference, digits, apart_from=-reported.margin)
        gap = _cell(found.difference, gap_digits, signed=True)
        baseline = [_cell(found.panel, digits), gap, found.agreement_verdict or "–"] if has_baseline else []
        bias = [_cell(found.bias, wording.bias_digits(reported), signed=True)] if has_bias else []
        return [method, _cell(found.judge, digits), *baseline, *bias]

    rows: list[list[Text]] = []
    for name, reported in shown.items():
        variants = analysis.judges[name].variants
        rows += [[name], row(_REPORTED, reported, reported)]
        rows += [row(_METHODS[method], found, reported) for method, found in variants.items()]
    if rows:
        baseline = ["Between physicians", "Difference", "Agreement alone"] if has_baseline else []
        yield Table(
            f"{wording.capitalised(wording.metric_names(shown.values()))} by other methods ({ci}).",
            ["Method", "The judge's", *baseline, *(["Bias"] if has_bias else ())],
            rows,
        )


def _panel(analysis: Task, ci: str) -> Iterator[Block]:
    """A comparison with a baseline has the physicians' agreement already."""
    panel = analysis.panel
    if panel and panel.variants and not wording.judged(analysis):
        metric, reported = panel.metrics[panel.main], panel.coefficients[panel.main]
        found = {_REPORTED: reported} | {_METHODS[method]: other for method, other in panel.variants.items()}
        rows = [[method, _cell(other, DIGITS, percent=metric.is_share)] for method, other in found.items()]
        caption = f"Agreement between physicians by other methods ({ci})."
        yield Table(caption, ["Method", wording.capitalised(metric.label)], rows)


def _accuracy(analysis: Task, ci: str) -> Iterator[Block]:
    rows: list[list[Text]] = []
    for name, unweighted in analysis.unweighted_accuracy.items():
        rows.append([name])
        for method, found in {_REPORTED: analysis.accuracy[name], _METHODS[UNWEIGHTED]: unweighted}.items():
            rates = (_cell(rate, percent=True) for rate in (found.sensitivity, found.specificity))
            rows.append([method, *rates, _cell(found.auc)])
    if rows:
        caption = f"Accuracy with and without the correction for selective grading ({ci})."
        yield Table(caption, ["Method", "Sensitivity", "Specificity", "AUC"], rows)


def _methods(analysis: Task, used: set[str]) -> Iterator[Text]:
    if with_code(analysis.corrections, "selection-weights"):
        yield text(
            "Where a test of independence showed that grading, or a second read, depended on earlier scores, items "
            "were weighted by the inverse of the observed rate in their stratum ({}), with strata from a conditional "
            "inference tree ({}).",
            references.BEGG,
            references.CONDITIONAL_TREES,
        )
    if with_code(analysis.corrections, "adjudication"):
        yield "Reads that were made only to settle a disagreement were left out of the physicians' agreement."
    if with_code(analysis.corrections, "first-reads"):
        yield "Where earlier scores decided who got a second read, estimates that need one read used the first."
    if UNWEIGHTED in used:
        yield "The supplement gives the unweighted estimates."
    if PLAIN_JACKKNIFE in used:
        yield text(
            "As a sensitivity analysis, intervals were also computed by the unadjusted delete-one-case jackknife ({}).",
            references.EFRON,
        )
