"""The first screen: the headlines, what they take for granted, and the warnings."""

from collections.abc import Iterator, Sequence

from agreement.core import Bounded, Estimate, Note, counted, noun, warning, with_code, without_code
from agreement.reporting import numbers
from agreement.reporting.document import (
    Badge,
    Block,
    Bullets,
    Finding,
    Paragraph,
    Strong,
    Text,
    if_any,
    joined,
    text,
)
from agreement.reporting.sections import assumptions, wording
from agreement.reporting.sections.analysis.accuracy import accuracy_sentences
from agreement.reporting.sections.analysis.better_judge import better_judge
from agreement.reporting.sections.findings import estimate_badge, headline
from agreement.reporting.sections.overview import overview_figures
from agreement.reporting.sections.protocols.vote_findings import vote_conclusions
from agreement.reporting.sections.tables import rows_of
from agreement.study import REFUSALS, SETTINGS, Results, Task

_GLOSSES = {"QWK": "the quadratic-weighted kappa (QWK)", "kappa": "Cohen's kappa"}
_MOST_WARNINGS, _MOST_UNCOUNTED, _MOST_WITH_ACCURACY = 6, 5, 4


def opening(results: Results) -> Iterator[Block]:
    # Of several tasks, the headlines count the verdicts and give the accuracy, and the supplement compares the judges.
    only = results.tasks.get("")
    yield Paragraph(results.description, "note")
    if results.comparisons:
        yield Paragraph(_tally(only) if only else "")
        judges = dict.fromkeys([*(comparison.name for comparison in results.comparisons), *results.judges])
        yield from (headline(judge, results) for judge in judges)
    else:
        yield from (*vote_conclusions(results), agreement_finding(results))
    if only and not only.judged:  # where physicians give no yardstick, the judges are each other's
        yield Paragraph(better_judge(only))
    rules = (assumptions.of_the_comparisons, assumptions.of_the_ratings, assumptions.of_the_intervals)
    yield Paragraph(
        joined([*_glossary(results), *(said for rule in rules for said in rule(results))], " "), "note"
    )
    yield Paragraph(joined(_raters(results), " "), "note")
    # The panel's names stand just above.
    panel = f"the raters on the panel are all {noun.physicians}"
    guesses = "; ".join(panel if guess.keyword == "panel" else guess.claim for guess in results.guesses)
    yield Paragraph(if_any("{} {}.", Strong("Guessed:"), guesses), "note")
    if results.model_pending:
        said = "The rater model is not in this report, which was written before its fit ended. No verdict needs it."
        yield Paragraph(said, "note")
    if len(warnings := list(_warnings(results))) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [warning("more", "More warnings are in the supplement.")]
    yield Bullets([note.text for note in warnings], "warning", [note.advice for note in warnings])
    yield from overview_figures(results)
    for name in list(only.accuracy)[:_MOST_WITH_ACCURACY] if only else ():
        if results.of_judge(name)[""].verdict:  # or else it is in the headline
            yield Paragraph((Strong(f"{name}. "), accuracy_sentences(name, results)))


def _tally(task: Task) -> str:
    """Many judges' verdicts are counted before they are listed."""
    found = [comparison.verdict for comparison in task.comparisons.values()]
    counts = ", ".join(f"{found.count(word)} {word}" for word in ("non-inferior", "inconclusive", "inferior"))
    return f"Verdicts on the {len(found)} judges: {counts}." if found[_MOST_UNCOUNTED:] and all(found) else ""


def baselines(results: Results) -> dict[str, tuple[str, Estimate]]:
    """One agreement between physicians for each task: that of the fullest comparison, or else the panel's own."""
    found = {
        task: (panel.metrics[panel.main].label, panel.coefficients[panel.main])
        for task, panel in results.panels.items()
    }
    for name, task in results.tasks.items():
        usual = [row for row in task.judged if row.metric_label == task.metric_label]
        if fullest := max(usual, key=lambda row: row.panel.n_items, default=None):
            found[name] = (fullest.metric_label, fullest.panel)
    return found


def agreement_finding(results: Results) -> Finding:
    """What can be said without comparing a judge: how the physicians agree, or else what the judges found."""
    if found := baselines(results):
        stated = (
            (label, " ", wording.across({task: estimate for task, (_, estimate) in own.items()}))
            for label, own in wording.split(found, lambda baseline: baseline[0]).items()
        )
        labels, estimates = zip(*found.values(), strict=True)
        size = text("That rests on {}.", wording.size_phrase(estimates[0])) if "" in found else ""
        said = text("Between {}, {}.", noun.physicians, joined(stated, "; "))
        return Finding(estimate_badge(set(labels), estimates), said, size)
    if results.panel:
        said = f"No item has two {noun.physicians}' scores, so there is no agreement to measure."
        return Finding(Badge("no pairs"), said)
    lacking = f"These ratings have no {noun.physician}'s scores, so no judge can be compared with {noun.physicians}."
    if rubric := results.protocols.get("rubric"):
        means = [numbers.Bounds.of(row) for _, row in rows_of(rubric.main.scores)]
        said = text(
            "The mean rubric score {}, as graded by {}.",
            _range(means, results),
            wording.names(rubric.main.graders),
        )
        others = " The supplement has the other judges' scores." if rubric.other_graders else ""
        return Finding(estimate_badge({"score"}, means), (said, others), lacking)
    pairs = [
        estimate
        for task in results.tasks.values()
        for own in task.judge_pairs.estimates.values()
        for estimate in own.values()
    ]
    if not pairs:
        return Finding(Badge("judges only"), lacking)
    label = wording.either(estimate.name for estimate in pairs)
    said = text("Between judges, {} {}.", label, _range(pairs, results))
    return Finding(estimate_badge({label}, pairs), said, f"{lacking} Judges can share errors.")


def _range(estimates: Sequence[Bounded], results: Results) -> Text:
    only = text("[is|was] {}", numbers.cited(estimates[0], 2, wording.ci(results)))
    return numbers.ranging(estimate.value for estimate in estimates) if estimates[1:] else only


def _glossary(results: Results) -> Iterator[Text]:
    labels = dict.fromkeys(row.metric_label for row in results.measured)
    labels = labels or dict.fromkeys(panel.metrics[panel.main].label for panel in results.panels.values())
    said = (
        "Agreement is measured as {}."
        if labels.keys() - _GLOSSES
        else "Agreement is {}: 0 is chance and 1 is perfect."
    )
    yield if_any(said, joined((_GLOSSES.get(label, label) for label in labels), last=" or "))
    if not results.judges:
        yield "There is no judge in these ratings, and so no verdict."
    if any(row.order_only for row in results.measured):
        yield "A correlation ignores bias."


def _raters(results: Results) -> Iterator[Text]:
    panel = [f"{noun.physicians}, some or all of them unnamed"] if results.has_unnamed else results.panel
    roles = {
        "Panel:": panel,
        "Reference:": results.reference,
        "Judges:": () if results.comparisons else results.judges,
    }
    yield from (if_any("{} {}.", Strong(role), wording.names(names)) for role, names in roles.items())
    yield from with_code(results.notes, "raters-left-out")


def _warnings(results: Results) -> Iterator[Note]:
    """What a reader must know before trusting anything below, the gravest first."""
    tasks = {f"{name}: " if name else "": task for name, task in results.tasks.items()}
    for where, task in tasks.items():
        yield from (
            warning(
                "check-differs",
                f"{where}A coefficient differs from what {check.package} computes. Do not cite it.",
            )
            for check in (task.panel.verification.values() if task.panel else ())
            if check.matches is False
        )
        if task.model and not task.model.converged:
            yield warning("unconverged", f"{where}{task.model.diagnostics}")
    if results.amendment:
        yield warning("amended", results.amendment)
    yield from (
        warning("unused", f'The setting "{SETTINGS[name].label}" was not used: {choice.why_unused}.')
        for name, choice in results.choices.items()
        if choice.why_unused and name != "seed"  # which misleads nobody, and so is left to Provenance
    )
    if skipped := results.provenance.n_skipped:
        said = f"Left out on request: {counted(skipped, 'bad entry', 'bad entries')}."
        yield warning("skipped-rows", said, "`agreement check` lists them.")
    yield from (note for note in results.notes if note.is_warning and note.code != "skipped-rows")
    for where, task in tasks.items():
        notes = [note for row in task.comparisons.values() for note in row.notes]
        notes += (note for accuracy in task.accuracy.values() for note in accuracy.notes)
        notes += with_code(task.panel.coefficients[task.panel.main].notes, *REFUSALS) if task.panel else ()
        # A headline that states one comparison has its refusal in full.
        yield from dict.fromkeys(
            warning(note.code, where + note.text, note.advice)
            for note in without_code(notes, *(REFUSALS if task.comparisons and not where else ()))
            if note.is_warning
        )
