"""The sections of the benchmark protocols."""

from collections.abc import Callable
from typing import Any

from agreement.protocols import ANY_CERTAINTY
from agreement.reporting.document import Section
from agreement.reporting.numbers import level
from agreement.reporting.sections.protocols.judges import benchmark_section, findings_section, meta_section
from agreement.reporting.sections.protocols.rubrics import rubric_section
from agreement.reporting.sections.protocols.systems import preference_section, systems_section
from agreement.reporting.sections.protocols.votes import votes_section
from agreement.study import Results


def _findings_add_something(results: Results) -> bool:
    """With no levels of certainty, the table repeats each criterion's own figures."""
    tables = results.protocols.get("findings", {}).values()
    return any(set(table.index.get_level_values(-1)) != {ANY_CERTAINTY} for table in tables)


def protocol_sections(results: Results) -> list[Section]:
    """Return a section for each protocol that the ratings called for."""
    found, ci = results.protocols, level(results.choices["confidence_level"].value)
    builders: dict[str, Callable[[Any, str], Section]] = {
        "benchmark_table": benchmark_section,
        "meta_evaluation": meta_section,
        **({"findings": findings_section} if _findings_add_something(results) else {}),
        "rubric": rubric_section,
    }
    sections = [build(found[name], ci) for name, build in builders.items() if name in found]
    sections += [systems_section(by, graders, ci) for by, graders in found.get("systems", {}).items()]
    if "votes" in found:
        sections.append(votes_section(results))
    if "self_preference" in found:
        sections.append(preference_section(found["self_preference"], ci))
    return sections
