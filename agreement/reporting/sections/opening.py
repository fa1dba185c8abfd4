"""The first screen: the headlines, and what they take for granted."""

import math
from collections.abc import Iterator

from agreement.core import Note, counted, warning, with_code, without_code
from agreement.reporting import document as doc
from agreement.reporting import numbers
from agreement.reporting.document import Block, Text, joined, text
from agreement.reporting.sections import cautions, wording
from agreement.reporting.sections.analysis.better_judge import better_judge
from agreement.reporting.sections.findings import findings
from agreement.reporting.sections.protocols.vote_findings import vote_findings
from agreement.study import REFUSALS, SETTINGS, Results

_GLOSSES = {"QWK": "the quadratic-weighted kappa (QWK)", "kappa": "Cohen's kappa"}
_ADJUSTED = "; tests of agreement, but not of bias, allow for the number of judges"
_MOST_WARNINGS = 6
_MOST_UNCOUNTED = 5


def opening(results: Results) -> list[Block]:
    blocks: list[Block] = [
        *(() if results.comparisons else vote_findings(results)),
        *_tally(results),
        *findings(results),
        *_better_judge(results),
    ]
    if rules := list(filter(None, [*_ground_rules(results), *_assumptions(results)])):
        blocks.append(doc.Paragraph(joined(rules, " "), "note"))
    blocks.append(doc.Paragraph(_panel_sentence(results), "note"))
    if results.guesses:
        blocks.append(doc.Paragraph(_guessed(results), "note"))
    if results.model_pending:
        said = "The rater model is not in this report, which was written before its fit ended. No verdict needs it."
        blocks.append(doc.Paragraph(said, "note"))
    if warnings := _warnings(results):
        if len(warnings) > _MOST_WARNINGS:
            warnings[_MOST_WARNINGS:] = [warning("more", "More warnings are in the supplement.")]
        blocks.append(
            doc.Bullets([one.text for one in warnings], "warning", [one.advice for one in warnings])
        )
    return blocks


def _tally(results: Results) -> Iterator[doc.Paragraph]:
    """Many judges' verdicts are counted before they are listed."""
    verdicts = [one.verdict for one in results.comparisons]
    if not results.split_by and len(verdicts) > _MOST_UNCOUNTED and all(verdicts):
        counts = (f"{verdicts.count(word)} {word}" for word in ("non-inferior", "inconclusive", "inferior"))
        yield doc.Paragraph(f"Verdicts on the {len(verdicts)} judges: {', '.join(counts)}.")


def _better_judge(results: Results) -> Iterator[doc.Paragraph]:
    """Where physicians give no yardstick, the judges are each other's."""
    if results.split_by or any(one.verdict for one in results.comparisons):
        return
    for analysis in results.analyses.values():
        if analysis.judge_differences:
            yield doc.Paragraph(better_judge(analysis))


def _ground_rules(results: Results) -> Iterator[Text]:
    """Say what the figures and verdicts mean, and which of their terms were defaults."""
    measured = [one for one in results.comparisons if one.judge.n_items]
    labels = dict.fromkeys(one.metric_label for one in measured)
    if labels := labels or dict.fromkeys(panel.metrics[panel.main].label for panel in results.panels):
        yield text(
            "Agreement is {}{}{}.",
            "measured as " if labels.keys() - _GLOSSES else "",
            joined((_GLOSSES.get(label, label) for label in labels), last=" or "),
            "" if labels.keys() - _GLOSSES else ": 0 is chance and 1 is perfect",
        )
    if not measured:
        yield "" if results.judges else "There is no judge in these ratings, and so no verdict."
        return
    judged = [one for one in measured if one.verdict]
    yield ("A correlation ignores bias." if any(one.order_only for one in measured) else "")
    if coarsened := dict.fromkeys(one.name for one in measured if with_code(one.notes, "coarsened")):
        yield text(
            "The finer scores of {} were first cut into the physicians' levels.", wording.names(coarsened)
        )
    if look := measured[0].look:
        yield f"This is {look}; the verdicts hold over all looks together."
    if judged:
        yield text(
            "A judge is non-inferior if any shortfall from the physicians' agreement with each other is shown to be "
            "under {}{}, and the supplement's checks of its scores and of the panel are passed. It is inferior if it "
            "is shown to fail, and otherwise inconclusive.",
            wording.margin_phrase(judged[0]),
            ", its bias is within the limit" if any(not math.isnan(one.bias_limit) for one in judged) else "",
        )
    elif not all(map(wording.is_withheld, measured)):
        if any(one.panel for one in results.analyses.values()):
            yield "No judge scored an item that has two physicians' scores, so none is set beside their agreement."
        else:
            yield "No item has two physicians' scores, so nothing is claimed about how well they agree with each other."
        tasks = wording.by_task(results).items()
        needs = [
            (one.items_to_grade_twice or 0, name) for name, task in tasks for one in task.comparisons.values()
        ]
        count, task = max(needs)
        if count:
            yield text(
                "To test non-inferiority at {}, have two physicians grade about {}{}.",
                wording.margin_phrase(measured[0]),
                numbers.count(count, "item"),
                f" on {task}, the {results.split_by} that needs the most" if task else "",
            )
        else:
            yield "For a verdict, have a second physician score some of the items that the judges scored."
    if any(not math.isnan(one.bias.value) for one in measured):
        whose = wording.whose_scores(one.design for one in results.analyses.values())
        items = wording.items_of_bias(measured, [one.design for one in results.analyses.values()])
        yield f"Bias is the judge's mean score minus {whose}{items}."
        if any(not math.isnan(one.bias_limit) for one in measured):
            yield f"Its limit is {wording.bias_limit_rule(results)}."
    if not cautions.fit_the_first_screen(results):
        yield "The supplement gives the evidence for each concern."
    if decided := [one for one in measured if wording.outcome(one) and one.exploratory]:
        whose = (
            "The other judges'"
            if results.choices["primary"].declared
            else "No judge was named as primary, so all"
        )
        together = _ADJUSTED if len({one.name for one in decided}) > 1 else ""
        yield f"{whose} verdicts are exploratory{together}."
    if results.split_by and any(map(wording.outcome, measured)):
        kinds = f"the {len(results.analyses)} {wording.kinds(results)}"
        yield (
            f"The verdicts hold over {kinds} together."
            if results.choices["simultaneous"].value
            else f"Verdicts are not adjusted for the number of {wording.kinds(results)}."
        )


def _assumptions(results: Results) -> Iterator[Text]:
    """What was declared of the sampling and the scales, and moves every number."""
    designs = {task: one.design for task, one in results.analyses.items()}
    if own := list(dict.fromkeys(name for one in designs.values() for name in one.judge_scales)):
        yield text(
            "The scores of {} are on another scale, so only their order is used: they have no bias in points, and no "
            "part in mean scores.",
            wording.names(own),
        )
    if worse := [task for task, one in designs.items() if one.higher == "worse"]:
        yield text("A high score is worse{}.", wording.where(worse, results, 3))
    if results.n_cases == results.n_items:
        yield "Items are taken as independent."
    if weight := next((one.weight for one in designs.values() if one.weight), None):
        yield text("Items count by their sampling weight ({}).", weight)
    corrections = [note for one in results.analyses.values() for note in one.corrections]
    if with_code(corrections, "selection-weights"):
        yield text(
            "The scores of {} influenced what was graded, so estimates are weighted for that.",
            wording.whose_scores_selected(results),
        )
    if with_code(corrections, "adjudication"):
        yield "Reads that settled a disagreement are no part of the physicians' agreement."
    clusters = {
        task: one.cluster for task, one in designs.items() if one.cluster and one.cluster.in_intervals
    }
    if clusters:
        where = (" on ", wording.on_tasks(list(clusters), results)) if len(clusters) < len(designs) else ""
        yield text("Intervals allow for clustering by {}{}.", next(iter(clusters.values())).name, where)
    if results.speaks_of_new_raters and results.has_estimates:
        yield "Intervals speak of new physicians as well as new cases."


def _panel_sentence(results: Results) -> Text:
    panel = ["physicians, some or all of them unnamed"] if results.has_unnamed else results.panel
    groups = {"Panel:": panel, "Reference:": results.reference}
    groups |= {"Judges:": () if results.comparisons else results.judges}
    named = (
        text("{} {}.", doc.Strong(role), wording.names(names)) for role, names in groups.items() if names
    )
    left_out = [(" ", note) for note in with_code(results.notes, "raters-left-out")]
    return (joined(named, " "), left_out)


def _guessed(results: Results) -> Text:
    """The panel's names stand just above."""
    claims = (
        "the raters on the panel are all physicians" if one.keyword == "panel" else one.claim
        for one in results.guesses
    )
    return text("{} {}.", doc.Strong("Guessed:"), "; ".join(claims))


def _warnings(results: Results) -> list[Note]:
    """What a reader must know before trusting anything below, the gravest first."""
    warnings = [*_failed_checks(results), *[warning("amended", results.amendment)] * bool(results.amendment)]
    warnings += (
        warning("unused", f'The setting "{SETTINGS[name].label}" was not used: {choice.why_unused}.')
        for name, choice in results.choices.items()
        if choice.why_unused and name != "seed"  # which misleads nobody, and so is left to Provenance
    )
    if skipped := results.provenance.n_skipped:
        entries = counted(skipped, "bad entry", "bad entries")
        said = f"Left out on request: {entries}."
        warnings.append(warning("skipped-rows", said, "`agreement check` lists them."))
    warnings += (note for note in results.notes if note.is_warning and note.code != "skipped-rows")
    for analysis in results.analyses.values():
        where = wording.prefix(analysis)
        own = [one.notes for one in analysis.comparisons.values()]
        own += [one.notes for one in analysis.accuracy.values()]
        if analysis.panel:
            own.append(with_code(analysis.panel.coefficients[analysis.panel.main].notes, *REFUSALS))
        # The headline of a single task gives these in full.
        said_above = REFUSALS if analysis.comparisons and not results.split_by else ()
        warnings += dict.fromkeys(
            warning(note.code, where + note.text, note.advice)
            for notes in own
            for note in without_code(notes, *said_above)
            if note.is_warning
        )
    return warnings


def _failed_checks(results: Results) -> Iterator[Note]:
    for analysis in results.analyses.values():
        where = wording.prefix(analysis)
        for check in analysis.panel.verification.values() if analysis.panel else ():
            if check.matches is False:
                said = f"{where}A coefficient differs from what {check.package} computes. Do not cite it."
                yield warning("check-differs", said)
        if analysis.model is not None and not analysis.model.converged:
            yield warning("unconverged", f"{where}{analysis.model.diagnostics}")
