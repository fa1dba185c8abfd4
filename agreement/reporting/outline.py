"""Putting the sections in order."""

from collections.abc import Callable
from dataclasses import replace

from agreement.core import Reference
from agreement.reporting import document as doc
from agreement.reporting import numbers
from agreement.reporting.document import Block, Text, spans, text, texts_of
from agreement.reporting.keyed_numbers import keyed
from agreement.reporting.own_words import in_own_words
from agreement.reporting.sections import cautions, wording
from agreement.reporting.sections.analysis import scores
from agreement.reporting.sections.analysis.accuracy import accuracy_section
from agreement.reporting.sections.analysis.calibration import calibration_section
from agreement.reporting.sections.analysis.comparison import comparison_section
from agreement.reporting.sections.analysis.design import who_rated_what
from agreement.reporting.sections.analysis.judge_bias import length_section, probes_section
from agreement.reporting.sections.analysis.model import model_section
from agreement.reporting.sections.analysis.panel import panel_section
from agreement.reporting.sections.analysis.sensitivity import sensitivity_section
from agreement.reporting.sections.analysis.study_lead import study_lead_section
from agreement.reporting.sections.checklists import checklists_section
from agreement.reporting.sections.conclusions import conclusions_section
from agreement.reporting.sections.default import default_sections
from agreement.reporting.sections.drafts import drafts_section
from agreement.reporting.sections.findings import accuracy_beside_verdicts
from agreement.reporting.sections.opening import opening
from agreement.reporting.sections.overview import overview_figures, overview_section
from agreement.reporting.sections.placement import placement_section
from agreement.reporting.sections.protocols import protocol_sections
from agreement.reporting.sections.provenance import provenance_section
from agreement.study import Key, Results, Task

SIMULATED = "Simulated data"
# The renderers of each task's analyses, in the order of the supplement.
_TASK_SECTIONS: list[Callable[[Task, Results], doc.Section | None]] = [
    comparison_section,
    accuracy_section,
    sensitivity_section,
    length_section,
    calibration_section,
    panel_section,
    scores.among_judges_section,
    scores.repeats_section,
    scores.confusion_section,
    lambda task, results: model_section(task.name, task, results),
    study_lead_section,
]


def compose(results: Results) -> doc.Document:
    results = keyed(replace(results, key=Key()))
    main = [
        *filter(None, [overview_section(results), placement_section(results), conclusions_section(results)])
    ]
    sections = [*_supplement(results), *filter(None, [probes_section(results)])]
    sections = [
        drafts_section(results, main, sections),
        *sections,
        checklists_section(results),
        provenance_section(results),
    ]
    if any(cautions.unfinished(judge, results) for judge in results.judges):
        sections = cautions.with_no_green(sections)
    subtitle = text(
        "{} of {}{}", numbers.count(results.n_scores, "score"), wording.size_phrase(results), _scope(results)
    )
    about: list[Block] = [doc.Paragraph(results.description, "note")] if results.description else []
    document = doc.Document(
        results.title,
        subtitle,
        SIMULATED * results.simulated,
        [*about, *opening(results), *overview_figures(results), *accuracy_beside_verdicts(results)],
        main,
        sections,
    )
    cited = {
        span for block in document.blocks for span in spans(texts_of(block)) if isinstance(span, Reference)
    }
    references = sorted(cited, key=lambda one: (one.authors.casefold(), one.year))
    return in_own_words(replace(document, references=references), results)


def _supplement(results: Results) -> list[doc.Section]:
    sections = [who_rated_what(results), *protocol_sections(results)]
    sections += default_sections("study", {"": results.protocols}, results)
    for task in results.analyses.values():
        own = [section for render in _TASK_SECTIONS if (section := render(task, results))]
        own += default_sections("task", {"": vars(task)}, results, task.name)
        own += default_sections(
            "judge", {name: vars(own) for name, own in task.judges.items()}, results, task.name
        )
        sections += (
            [doc.Section(f"{results.split_by.capitalize()}: {task.name}", own)] if task.name and own else own
        )
    return sections


def _scope(results: Results) -> Text:
    if results.split_by:
        return f", on {len(results.analyses)} {wording.kinds(results)}"
    tasks = results.choices["tasks"].value
    return text(", on {}", wording.names(tasks)) if tasks else ""


def with_reference_list(document: doc.Document) -> doc.Document:
    """For the formats that have no bibliography of their own."""
    listing = doc.Section("References", [doc.Bullets([str(one) for one in document.references])])
    return replace(document, sections=[*document.sections, listing])
