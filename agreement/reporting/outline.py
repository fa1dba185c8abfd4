"""Putting the sections in order."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from agreement.core import Reference, calling_the_panel, capitalised
from agreement.reporting import numbers
from agreement.reporting.document import Bullets, Document, Section, if_any, pruned, spans, text, texts_of
from agreement.reporting.keyed_numbers import keyed
from agreement.reporting.sections import verdicts, wording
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
from agreement.reporting.sections.opening import opening
from agreement.reporting.sections.overview import overview_section
from agreement.reporting.sections.placement import placement_section
from agreement.reporting.sections.protocols import protocol_sections
from agreement.reporting.sections.provenance import provenance_section
from agreement.study import Key, Results, Task

# The renderers of each task's analyses, in the order of the supplement. An empty section is left out.
_TASK_SECTIONS: list[Callable[[Task, Results], Section | None]] = [
    comparison_section,
    accuracy_section,
    sensitivity_section,
    length_section,
    calibration_section,
    panel_section,
    scores.among_judges_section,
    scores.repeats_section,
    scores.confusion_section,
    model_section,
    study_lead_section,
]


def compose(results: Results) -> Document:
    with calling_the_panel(results.panel_name):
        results = keyed(replace(results, key=Key()))
        main = pruned([overview_section(results), placement_section(results), conclusions_section(results)])
        sections = pruned(_supplement(results))
        drafts = drafts_section(results, main, sections)
        sections = pruned([drafts, *sections, checklists_section(results), provenance_section(results)])
        first_screen = pruned(opening(results))
    if any(verdicts.unfinished(judge, results) for judge in results.judges):
        sections = verdicts.with_no_green(sections)
    scope = if_any(
        ", on {}", wording.all_tasks(results) or wording.names(results.choices["tasks"].value or ())
    )
    subtitle = text(
        "{} of {}{}", numbers.count(results.n_scores, "score"), wording.size_phrase(results), scope
    )
    label = "Simulated data" if results.simulated else ""
    document = Document(results.title, subtitle, label, first_screen, main, sections)
    cited = {
        span for block in document.blocks for span in spans(texts_of(block)) if isinstance(span, Reference)
    }
    return replace(
        document, references=sorted(cited, key=lambda source: (source.authors.casefold(), source.year))
    )


def _supplement(results: Results) -> Iterator[Section]:
    yield from (who_rated_what(results), *protocol_sections(results))
    yield from default_sections("study", {"": results.protocols}, results)
    for name, task in results.tasks.items():
        own = [
            *filter(None, (render(task, results) for render in _TASK_SECTIONS)),
            *default_sections("task", {"": vars(task)}, results, name),
            *default_sections(
                "judge", {judge: vars(found) for judge, found in task.judges.items()}, results, name
            ),
        ]
        yield from [Section(f"{capitalised(results.task_noun.singular)}: {name}", own)] if name else own
    yield probes_section(results)


def with_reference_list(document: Document) -> Document:
    """For the formats that have no bibliography of their own."""
    listing = Section("References", [Bullets([str(source) for source in document.references])])
    return replace(document, sections=[*document.sections, listing])
