"""The sections of the benchmark protocols."""

from collections.abc import Callable, Iterator
from typing import Any

from agreement.reporting.document import Section
from agreement.reporting.sections.protocols.judges import benchmark_section, findings_section, meta_section
from agreement.reporting.sections.protocols.rubrics import rubric_section
from agreement.reporting.sections.protocols.systems import preference_section, systems_sections
from agreement.reporting.sections.protocols.votes import votes_section
from agreement.study import Results

_RENDERERS: dict[str, Callable[[Any, Results], Iterator[Section]]] = {
    "benchmark_table": benchmark_section,
    "meta_evaluation": meta_section,
    "findings": findings_section,
    "rubric": rubric_section,
    "systems": systems_sections,
    "votes": votes_section,
    "self_preference": preference_section,
}


def protocol_sections(results: Results) -> list[Section]:
    """Return the sections of each protocol that the ratings called for."""
    found = results.protocols
    return [
        section
        for name, render in _RENDERERS.items()
        if name in found
        for section in render(found[name], results)
    ]
