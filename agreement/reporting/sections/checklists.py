"""Which items of GRRAS and TRIPOD-LLM a report covers, and what the author must add."""

from agreement.reporting import references
from agreement.reporting.document import Section, text
from agreement.reporting.sections.tables import Cells, table
from agreement.study import Results


def checklists_section(results: Results) -> Section:
    tables = [table(text("GRRAS ({}).", references.GRRAS), _grras(results))]
    if results.judges and ("LLM" in results.judge_name or any(results.provenance.judges.values())):
        caption = text(
            "TRIPOD-LLM ({}), with the judges as the models under evaluation.", references.TRIPOD_LLM
        )
        note = "Topics are paraphrased. Use the guidelines' own forms for a submission."
        tables.append(table(caption, _tripod(results), note))
    return Section("Reporting checklists", tables)


def _row(item: str, topic: str, covered: str = "", to_add: str = "") -> Cells:
    missing = (to_add or "Nothing") if covered else "All of it"
    return {"Item": item, "Topic": topic, "In this report": covered or "No", "You must add": missing}


def _grras(results: Results) -> list[Cells]:
    return [
        _row("1", "Title or abstract names agreement or reliability"),
        _row("2", "The instrument", "The scale", "The rubric"),
        _row("3-5", "Populations of subjects and raters; rationale"),
        _row("6", "Sample size", "The numbers reached", "How they were chosen"),
        _row("7", "Sampling method"),
        _row("8", "Rating process", "Who rated what", "Instructions, timing and blinding"),
        _row("9", "Independence of ratings"),
        _row("10", "Statistical analysis", "Draft Methods"),
        _row("11", "Numbers of raters, subjects and replicates", "Who rated what"),
        _row("12", "Characteristics of raters and subjects"),
        _row(
            "13",
            "Estimates with their uncertainty",
            ("Tables and draft Results" if results.has_estimates else ""),
        ),
        _row("14", "Practical relevance"),
        _row("15", "Detailed results", "This report and its JSON"),
    ]


def _tripod(results: Results) -> list[Cells]:
    def recorded(setting: str, place: str = "Provenance") -> str:
        models = (own for own in results.provenance.judges.values() if "ensemble_of" not in own)
        return place if all(own.get(setting) is not None for own in models) else ""

    has_panel, compared = bool(results.panels), bool(results.comparisons)
    return [
        _row("1-4", "Title, abstract, background and objectives"),
        _row(
            "5a-d", "Sources, dates and preparation of the data", "File hashes and reading notes", "The rest"
        ),
        _row("5e", "Missing and omitted data", "Who rated what; Provenance", "What was left out beforehand"),
        _row("6a", "Model name and version", recorded("model"), "The last date of training"),
        _row("6b, 6d-e", "Model development and output"),
        _row("6c", "Inference settings", recorded("scoring"), "The prompt and remaining settings"),
        _row(
            "7a-b",
            "Metrics and their relevance",
            "Draft Methods" if compared else "",
            "Why they suit the intended use",
        ),
        _row("7c", "Outcome, and the date of inference", recorded("date"), "What the score means"),
        _row(
            "7d",
            "Assessors and their agreement",
            ("Reliability of the panel" if has_panel else ""),
            "Qualifications and instructions",
        ),
        _row("7e", "Comparison with humans and other models", "Main text" if compared else ""),
        _row("8a, 8c", "Annotation guidelines; annotators' background"),
        _row(
            "8b",
            "Annotators, overlap and agreement",
            ("Who rated what; Reliability of the panel" if has_panel else ""),
        ),
        _row(
            "9a-b",
            "Prompt design and its data",
            recorded("prompt_hash", "The prompt's hash"),
            "How it was developed",
        ),
        _row("10-15", "Tuning, compute, ethics, open science and public involvement"),
        _row("16a-d", "Flow and characteristics of the data", "Who rated what", "Patients' characteristics"),
        _row("17", "Performance", "Main text" if compared else ""),
        _row("18-19", "Updating, interpretation, limits and use"),
    ]
