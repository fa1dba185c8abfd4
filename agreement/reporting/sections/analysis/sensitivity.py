"""The same estimates by the plain case jackknife, and without the correction for selective grading."""

from agreement.comparison import Comparison
from agreement.core import capitalised, noun, with_code
from agreement.reporting import numbers, references
from agreement.reporting.document import Bullets, Section, Table, Text, text
from agreement.reporting.sections import verdicts, wording
from agreement.reporting.sections.analysis.panel import DIGITS
from agreement.reporting.sections.tables import GROUP, NONE, Cells, cell, table
from agreement.study import PLAIN_JACKKNIFE, UNWEIGHTED, Record, Results, Task

_METHODS = {"": "As reported", PLAIN_JACKKNIFE: "Plain jackknife", UNWEIGHTED: "Unweighted"}
_EXPLAINED = {
    PLAIN_JACKKNIFE: "The plain jackknife leaves out one case at a time, without the default interval's adjustments "
    "for unequal cases and rare disagreements, and can be too narrow in small studies.",
    UNWEIGHTED: "Unweighted estimates take every read as it was made, and describe the graded items only.",
}


def sensitivity_section(task: Task, results: Results) -> Section:
    used = {method for judge in task.judges.values() for method in judge.variants}
    used.update(task.panel.variants if task.panel else (), [UNWEIGHTED] if task.unweighted_accuracy else ())
    notes = Bullets(
        [*map(wording.stated, task.corrections), *(_EXPLAINED[key] for key in _EXPLAINED if key in used)]
    )
    # By the code of a note, or by the method of a variant.
    methods: dict[str, Text] = {
        "selection-weights": text(
            "Where a test of independence showed that grading, or a second read, depended on earlier scores, items "
            "were weighted by the inverse of the observed rate in their stratum ({}), with strata from a conditional "
            "inference tree ({}).",
            references.BEGG,
            references.CONDITIONAL_TREES,
        ),
        "first-reads": "Where earlier scores decided who got a second read, estimates that need one read used "
        "the first.",
        UNWEIGHTED: "The supplement gives the unweighted estimates.",
        PLAIN_JACKKNIFE: text(
            "As a sensitivity analysis, intervals were also computed by the unadjusted delete-one-case jackknife ({}).",
            references.EFRON,
        ),
    }
    return Section(
        "Sensitivity analyses",
        [*(make(task, wording.ci(results)) for make in (_comparisons, _panel, _accuracy)), notes],
        [said for key, said in methods.items() if key in used or with_code(task.corrections, key)],
    )


def _comparisons(task: Task, ci: str) -> Table:
    def row(method: str, found: Comparison | Record, reported: Comparison) -> Cells:
        digits = verdicts.verdict_digits(reported)
        gap_digits = numbers.digits_for(found.difference, digits, apart_from=-reported.margin)
        baseline = {
            f"Between {noun.physicians}": cell(found.panel, digits),
            "Difference": cell(found.difference, gap_digits, signed=True),
            "Agreement alone": found.agreement_verdict or NONE,
        }
        return {
            GROUP: reported.name,
            "Method": _METHODS[method],
            "The judge's": cell(found.judge, digits),
            **(baseline if task.judged else {}),
            "Bias": cell(found.bias, verdicts.bias_digits(reported), signed=True),
        }

    shown = [reported for name, reported in task.comparisons.items() if task.judges[name].variants]
    rows = (
        row(method, found, reported)
        for reported in shown
        for method, found in ({"": reported} | task.judges[reported.name].variants).items()
    )
    return table(f"{capitalised(verdicts.metric_names(shown))} by other methods ({ci}).", rows)


def _panel(task: Task, ci: str) -> Table:
    """A comparison with a baseline has the physicians' agreement already."""
    rows = (
        {
            "Method": _METHODS[method],
            capitalised(panel.metrics[panel.main].label): cell(
                found, DIGITS, percent=panel.metrics[panel.main].is_share
            ),
        }
        for panel in filter(None, [task.panel])
        if panel.variants and not task.judged
        for method, found in {"": panel.coefficients[panel.main], **panel.variants}.items()
    )
    return table(f"Agreement between {noun.physicians} by other methods ({ci}).", rows)


def _accuracy(task: Task, ci: str) -> Table:
    rows = (
        {
            GROUP: name,
            "Method": _METHODS[method],
            "Sensitivity": cell(found.sensitivity, percent=True),
            "Specificity": cell(found.specificity, percent=True),
            "AUC": cell(found.auc),
        }
        for name, unweighted in task.unweighted_accuracy.items()
        for method, found in {"": task.accuracy[name], UNWEIGHTED: unweighted}.items()
    )
    return table(f"Accuracy with and without the correction for selective grading ({ci}).", rows)
