"""What decided a verdict, and what qualifies it, in words."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from agreement.comparison import Comparison
from agreement.core import Note, meaning
from agreement.reporting.document import Badge, Finding, Section, Strong, Table, Text, joined, text
from agreement.reporting.sections import wording
from agreement.study import Results

_MOST_ON_THE_FIRST_SCREEN = 8
# Their advice names a flag, so only the terminal shows it.
ADVISE_A_FLAG = ("other-scale",)
OF_THE_STUDY = ("weak-panel", "identical-raters", "outlying-physician", "few-cases")
_CAUTION_OF = {"bias": "biased", "failed-calls": "fragile"}


def codes_of(comparison: Comparison) -> list[str]:
    """The conditions that decided the verdict, apart from agreement, and then the other cautions."""
    deciding = (_CAUTION_OF.get(code, code) for code in comparison.decided_by if code != "agreement")
    # Whatever decided the verdict, so that a count of criteria with this concern is complete.
    chance = ["above-chance"] if comparison.verdict and not comparison.beats_chance else []
    return list(dict.fromkeys([*deciding, *chance, *(note.code for note in comparison.cautions)]))


def _has_no_disagreement(comparison: Comparison) -> bool:
    """Chance-corrected agreement is then 1, or undefined if every score is the same."""
    value = comparison.checks["value"].get("above-chance", comparison.judge.value)
    return math.isnan(value) or math.isclose(value, 1)


def phrase(code: str, comparison: Comparison | None = None) -> str:
    if code == "misses-extremes" and comparison and comparison.checks["outcome"].get(code) == "inconclusive":
        return f"possibly {meaning(code)}"
    if code == "above-chance" and comparison and _has_no_disagreement(comparison):
        return "scores too uniform to show agreement beyond chance"
    if code != "biased" or comparison is None:
        return meaning("chance" if code == "above-chance" else code)
    is_high = comparison.bias.value > 0
    # Only the estimate is beyond the limit, unless the condition failed.
    perhaps = "" if comparison.checks["outcome"].get("bias") == "failed" else "possibly "
    if comparison.bias_towards:
        return f"“{comparison.bias_towards}” {perhaps}given too {'often' if is_high else 'seldom'}"
    return f"scores {perhaps}too {'high' if is_high else 'low'}"


def reasons(comparison: Comparison, results: Results) -> str:
    """Give the reasons for a verdict, and its cautions, for a table's cell."""
    said = [phrase(code, comparison) for code in codes_of(comparison)]
    if "agreement" in comparison.decided_by:
        said.insert(0, wording.agreement_reason(comparison))
    if unfinished(comparison.name, results):
        said.append("unfinished run")
    return f"{'caution: ' if said and comparison.verdict == 'non-inferior' else ''}{'; '.join(said)}"


def by_phrase(
    comparisons: Iterable[tuple[str, Comparison]], results: Results, of_study: bool | None = None
) -> Text:
    """List each fault once, with the criteria that have it. `of_study` keeps the study's, or the judge's."""
    tasks: dict[str, dict[str, None]] = {}
    for task, comparison in comparisons:
        for code in codes_of(comparison):
            if of_study in (None, code in OF_THE_STUDY):
                tasks.setdefault(phrase(code, comparison), {})[task] = None
    found = ((said, wording.where(list(tasks[said]), results)) for said in sorted(tasks, reverse=True))
    return joined(found, "; ", "; and ") if results.split_by else joined(found, last=" and ")


def is_qualified(comparison: Comparison, results: Results) -> bool:
    """Whether a pass comes with a caution, an unmet target or an unfinished run, and so is not green."""
    is_unmet = comparison.target_verdict not in (None, "met")
    return bool(comparison.cautions or is_unmet or unfinished(comparison.name, results))


def fit_the_first_screen(results: Results) -> bool:
    """If they do not, the first screen names them, and each stands in full in the supplement."""
    found = {
        (task, note) for task, analysis in results.analyses.items() for note in sharing(analysis.comparisons)
    }
    return len(found) <= _MOST_ON_THE_FIRST_SCREEN


def _in_full(note: Note, is_advised: bool, where: Text = "") -> Text:
    return text(
        "{}{}: {}", Strong("Caution"), where, note.text if is_advised or note.code in ADVISE_A_FLAG else note
    )


def of_judge(judge: str, results: Results) -> Iterator[Text]:
    """A judge's cautions, for the first screen. One that an earlier judge shares is not repeated."""
    yield from filter(None, [unfinished(judge, results)])
    advised = set()
    for task, analysis in wording.by_task(results).items() if fit_the_first_screen(results) else ():
        for note, judges in sharing(analysis.comparisons).items():
            # The headline of a single task has the bias and its limit.
            if judge in judges and (task or note.code != "biased"):
                said = note if judges[0] == judge else Note(note.code, f"As for {judges[0]}.")
                yield _in_full(said, note.code in advised, f" on {task}" if task else "")
                advised.add(note.code)


def unfinished(judge: str, results: Results) -> Text:
    recorded = results.provenance.judges.get(judge, {})
    if not recorded.get("unfinished"):
        return ""
    made, planned = recorded.get("calls_made"), recorded.get("calls_planned")
    count = f" {made:,} of {planned:,} calls were made." if made and planned else ""
    said = (
        f" The run of {judge} is not complete.{count} The result is for the items that it has scored so far."
    )
    return (Strong("Unfinished run:"), said)


def sharing(comparisons: Mapping[str, Comparison]) -> dict[Note, list[str]]:
    """Each distinct caution, and the judges that it is about."""
    judges: dict[Note, list[str]] = {}
    for name, comparison in comparisons.items():
        for note in comparison.cautions:
            judges.setdefault(note, []).append(name)
    return judges


def listing(comparisons: Mapping[str, Comparison]) -> Iterator[Text]:
    """Each distinct caution with its judges' names, and each piece of advice once."""
    advised = set()
    for note, judges in sharing(comparisons).items():
        yield _in_full(note, note.advice in advised, (" for ", wording.names(judges, 6)))
        advised.add(note.advice)


def verdict_cell(verdict: str | None, codes: Sequence[str]) -> Text:
    """For the tables that have a verdict's codes, and not its comparison."""
    reasons = "; ".join(map(phrase, codes))
    return (wording.verdict_badge(verdict, bool(codes)), f" ({reasons})" if reasons else "")


def with_no_green(part: Any) -> Any:
    """For the supplement of a study with an unfinished run, whose many tables do not know of runs."""
    if isinstance(part, Badge):
        return replace(part, tone="unsure") if part.tone == "good" else part
    if isinstance(part, list | tuple):
        return [*map(with_no_green, part)]
    if isinstance(part, Section | Table | Finding):
        return replace(part, **{name: with_no_green(value) for name, value in vars(part).items()})
    return part
