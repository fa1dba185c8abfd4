"""How a verdict's cautions are shown: in full where there is room, and by their codes in tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from agreement.comparison import Comparison
from agreement.core import Note, with_code
from agreement.reporting.document import Strong, Text, joined, text
from agreement.reporting.sections import wording
from agreement.study import Results

_MOST_ON_THE_FIRST_SCREEN = 8
_ADVISE_A_FLAG = ("other-scale",)
_MEANINGS = {
    "other-scale": "the judge seems to use another scale",
    "weak-panel": "the physicians barely agree",
    "identical-raters": "two raters are so alike that they may not be independent",
    "outlying-physician": "one physician is at odds with the rest, or decides the verdict",
    "collapsed": "the judge gives one score to most items",
    "case-only": "the judge tells cases apart, but not responses to one case",
    "misses-extremes": "the judge seldom gives the lowest or highest scores",
    "biased": "the judge's scores are too high or too low, by more than the limit",
    "label-rate": "the judge gives a label much more or less often than physicians do",
    "fragile": "scores that the judge failed to give could change the verdict",
    "few-cases": "the pass rests on few cases",
}


def codes_of(one: Comparison) -> list[str]:
    return [note.code for note in one.cautions]


def fit_the_first_screen(results: Results) -> bool:
    """If they do not, the first screen names them, and each stands in full under its table of verdicts."""
    found = {
        (task, note)
        for task, analysis in results.analyses.items()
        for one in analysis.comparisons.values()
        for note in one.cautions
    }
    return len(found) <= _MOST_ON_THE_FIRST_SCREEN


def in_full(code: str, said: Text, where: str = "") -> Text:
    return (Strong(f"Caution ({code}){f' on {where}' * bool(where)}:"), " ", said)


def of_judge(judge: str, results: Results) -> list[Text]:
    """A judge's cautions on every task, for the first screen. One that an earlier judge shares is not repeated."""
    tasks_by_code: dict[str, list[str]] = {}
    lines = []
    for task, analysis in results.analyses.items():
        for note in analysis.comparisons[judge].cautions if judge in analysis.comparisons else ():
            first = sharing(analysis.comparisons)[note][0]
            advised_once = note.text if note.code in (*tasks_by_code, *_ADVISE_A_FLAG) else note
            said = advised_once if first == judge else f"As for {first}."
            tasks_by_code.setdefault(note.code, []).append(task)
            lines.append(in_full(note.code, said, task if results.split_by else ""))
    if fit_the_first_screen(results) or not lines:
        return [*unfinished(judge, results), *lines]
    named = (
        (code, (" on ", wording.on_tasks(tasks, results)) if results.split_by else "")
        for code, tasks in tasks_by_code.items()
    )
    return [*unfinished(judge, results), text("{} {}.", Strong("Caution:"), joined(named, "; "))]


def unfinished(judge: str, results: Results) -> list[Text]:
    recorded = results.provenance.judges.get(judge, {})
    if not recorded.get("unfinished"):
        return []
    made, planned = recorded.get("calls_made"), recorded.get("calls_planned")
    count = f" {made:,} of {planned:,} calls were made." if made and planned else ""
    said = (
        f" The run of {judge} is not complete.{count} The result is for the items that it has scored so far."
    )
    return [(Strong("Unfinished run:"), said)]


def terminal_advice(comparisons: Iterable[Comparison]) -> list[str]:
    notes = (note for one in comparisons for note in with_code(one.cautions, *_ADVISE_A_FLAG))
    return list(dict.fromkeys(note.advice for note in notes))


def sharing(comparisons: Mapping[str, Comparison]) -> dict[Note, list[str]]:
    """Each distinct caution, and the judges that it is about."""
    judges: dict[Note, list[str]] = {}
    for name, one in comparisons.items():
        for note in one.cautions:
            judges.setdefault(note, []).append(name)
    return judges


def listing(comparisons: Mapping[str, Comparison]) -> Iterator[Text]:
    """Each distinct caution after its judges' names, with each piece of advice once."""
    advised = set()
    for note, judges in sharing(comparisons).items():
        yield (
            wording.names(judges, 6),
            ". ",
            in_full(note.code, note.text if note.advice in advised or note.code in _ADVISE_A_FLAG else note),
        )
        advised.add(note.advice)


def verdict_cell(verdict: str | None, codes: Sequence[str]) -> Text:
    return (wording.verdict_badge(verdict, bool(codes)), f" caution: {', '.join(codes)}" if codes else "")


def meaning(code: str) -> str:
    return _MEANINGS.get(code, code)


def legend(codes: Iterable[str]) -> str:
    """Say what each code means."""
    meanings = [f"{code}: {_MEANINGS[code]}" for code in dict.fromkeys(codes) if code in _MEANINGS]
    return f"Cautions. {'; '.join(meanings)}." if meanings else ""
