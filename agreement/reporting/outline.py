"""Putting the sections in order."""

from dataclasses import replace

from agreement.core import Reference
from agreement.reporting import document as doc
from agreement.reporting import numbers
from agreement.reporting.document import Block, Text, spans, text, texts_of
from agreement.reporting.keyed_numbers import keyed
from agreement.reporting.own_words import in_own_words
from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis import scores
from agreement.reporting.sections.analysis.accuracy import accuracy_section
from agreement.reporting.sections.analysis.comparison import comparison_section, unshown_comparisons
from agreement.reporting.sections.analysis.design import unshown_design, who_rated_what
from agreement.reporting.sections.analysis.judge_bias import length_section, probes_section
from agreement.reporting.sections.analysis.model import model_section
from agreement.reporting.sections.analysis.panel import panel_section
from agreement.reporting.sections.analysis.remedies import remedies_section
from agreement.reporting.sections.analysis.sensitivity import sensitivity_section
from agreement.reporting.sections.analysis.study_lead import study_lead_section
from agreement.reporting.sections.checklists import checklists_section
from agreement.reporting.sections.conclusions import conclusions_section, placement_section
from agreement.reporting.sections.drafts import drafts_section
from agreement.reporting.sections.findings import accuracy_beside_verdicts
from agreement.reporting.sections.opening import opening
from agreement.reporting.sections.overview import overview_figure, overview_section
from agreement.reporting.sections.protocols import protocol_sections, unshown_protocols
from agreement.reporting.sections.provenance import provenance_section
from agreement.study import Key, Results, Task

SIMULATED = "Simulated data"


def compose(results: Results) -> doc.Document:
    results = keyed(replace(results, key=Key()))
    main = [
        *filter(None, [overview_section(results), placement_section(results), conclusions_section(results)])
    ]
    sections = [*_supplement(results), *filter(None, [probes_section(results)])]
    sections = [
        drafts_section(results, [*main, *sections]),
        *sections,
        checklists_section(results),
        provenance_section(results),
    ]
    subtitle = text(
        "{} of {} in {}{}",
        numbers.count(results.n_scores, "score"),
        numbers.count(results.n_items, "item"),
        numbers.count(results.n_cases, "case"),
        _scope(results),
    )
    about: list[Block] = [doc.Paragraph(results.description, "note")] if results.description else []
    document = doc.Document(
        results.title,
        subtitle,
        SIMULATED * results.simulated,
        [*about, *opening(results), *overview_figure(results), *accuracy_beside_verdicts(results)],
        main,
        sections,
        _unshown(results),
    )
    cited = {
        span for block in document.blocks for span in spans(texts_of(block)) if isinstance(span, Reference)
    }
    references = sorted(cited, key=lambda one: (one.authors.casefold(), one.year))
    return in_own_words(replace(document, references=references), results)


def _supplement(results: Results) -> list[doc.Section]:
    details: list[doc.Section] = []
    for name, analysis in results.analyses.items():
        own = _analysis_sections(name if results.split_by else "", analysis, results)
        if own:
            details += (
                [doc.Section(f"{results.split_by.capitalize()}: {name}", own)] if results.split_by else own
            )
    # Across several tasks, the protocols' tables are an overview, and so come before the details.
    protocols = protocol_sections(results)
    return [
        who_rated_what(results),
        *([*protocols, *details] if results.split_by else [*details, *protocols]),
    ]


def _unshown(results: Results) -> list[Block]:
    blocks = unshown_protocols(results)
    for analysis in results.analyses.values():
        blocks += [*unshown_design(analysis), *unshown_comparisons(analysis)]
    return blocks


def _scope(results: Results) -> Text:
    if results.split_by:
        return f", on {len(results.analyses)} {wording.kinds(results)}"
    tasks = results.choices["tasks"].value
    return text(", on {}", wording.names(tasks)) if tasks else ""


def _analysis_sections(task: str, analysis: Task, results: Results) -> list[doc.Section]:
    sections = [
        comparison_section(analysis, results),
        accuracy_section(task, analysis, results),
        sensitivity_section(analysis, results),
        length_section(analysis, results),
        remedies_section(analysis, results),
        panel_section(analysis, results),
        scores.among_judges_section(analysis, results),
        scores.repeats_section(analysis, results),
        scores.confusion_section(task, analysis),
        model_section(task, analysis, results),
        study_lead_section(analysis, results),
    ]
    return [section for section in sections if section is not None]


def with_reference_list(document: doc.Document) -> doc.Document:
    """For the formats that have no bibliography of their own."""
    listing = doc.Section("References", [doc.Bullets([str(one) for one in document.references])])
    return replace(document, sections=[*document.sections, listing])
