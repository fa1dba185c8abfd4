"""Each judge's place among the physicians, by the rater model: a figure, and a sentence for each judge."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from agreement.bayes import SURE, Placement
from agreement.core import with_code
from agreement.reporting import numbers
from agreement.reporting.document import Badge, Block, Figure, Paragraph, Section, Text, joined, text
from agreement.reporting.figures.forest import Mark, Row, forest_figures
from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis.model_methods import main_methods
from agreement.reporting.sections.wording import tensed
from agreement.study import Model, Results

PLACEMENT = "Bias and noise, by a model of the raters"
UNUSABLE = Badge("unusable", "bad")
_MOST_PHYSICIANS = 15


def placement_section(results: Results) -> Section | None:
    blocks: list[Block] = [*map(Paragraph, placements(results))]
    if fits := _informative(results):
        units = "Bias is how far a rater scores above the average physician, and noise is the typical size of its "
        units += "errors apart from that. "
        caption = text(
            "Physicians (squares) and judges (dots) in a Bayesian model of the ratings. {}Lines are {}s (CrIs).",
            "" if all(fit.is_nominal for fit in fits.values()) else units,
            numbers.level(next(iter(fits.values())).confidence_level, "credible interval"),
        )
        first, *others = placement_figures("placement", caption, fits, results)
        rest = (
            f" The supplement has the other {wording.kinds(results)}." if others and results.split_by else ""
        )
        blocks.append(replace(first, caption=(caption, rest)))
    return Section(PLACEMENT, blocks, list(main_methods(results))) if blocks else None


def _fits(results: Results) -> dict[str, Model]:
    return {task: analysis.model for task, analysis in wording.by_task(results).items() if analysis.model}


def _informative(results: Results) -> dict[str, Model]:
    return {
        task: fit
        for task, fit in _fits(results).items()
        if fit.population["usable"].all() and not with_code(fit.notes, "two-physicians")
    }


def placement_figures(
    name: str, caption: Text, fits: Mapping[str, Model], results: Results, with_range: bool = False
) -> list[Figure]:
    """A row for each judge, then for each physician. A large panel shares one row."""
    groups = {}
    for task, fit in fits.items():
        panel = list(fit.noise.index[fit.noise["role"] == "panel"])
        judges = [judge for judge in results.judges if judge in fit.placements]
        groups[task] = [
            Row(judge, _marks(fit, [judge], with_range), None if fit.placements[judge].usable else UNUSABLE)
            for judge in judges
        ]
        rows = (
            {f"{len(panel)} physicians": panel}
            if len(panel) > _MOST_PHYSICIANS
            else {name: [name] for name in panel}
        )
        groups[task] += (
            Row(label, _marks(fit, own, with_range), is_physician=True) for label, own in rows.items()
        )
    yes_no = [task.model for task in results.analyses.values() if task.design.is_yes_no]
    units = dict.fromkeys(
        "Proportion" if any(fit is model for model in yes_no) else wording.capitalised(fit.unit)
        for fit in fits.values()
        if not fit.is_nominal
    )
    unit = next(iter(units)) if len(units) == 1 else "Points or shares"
    return forest_figures(
        name, caption, {"Bias": unit, "Noise": unit, "Error rate": "Share of labels"}, groups
    )


def _marks(fit: Model, raters: list[str], with_range: bool) -> dict[str, list[Mark]]:
    marks = {}
    for title, key in (
        {"Error rate": "noise"}.items() if fit.is_nominal else {"Bias": "bias", "Noise": "noise"}.items()
    ):
        predicted: Any = fit.population.loc[key]
        band = (predicted.low, predicted.high) if with_range else (math.nan, math.nan)
        rows = getattr(fit, key).loc[raters].itertuples()
        marks[title] = [
            Mark(numbers.Bounds(row.value, math.nan, math.nan) if raters[1:] else row, band)
            for row in rows
            if row.usable
        ]
    return marks


def placements(results: Results, past: bool = False) -> Iterator[Text]:
    fits, informative = _fits(results), _informative(results)
    failed = [task for task, fit in fits.items() if not fit.population["usable"].all()]
    if failed:
        said = "The rater model did not converge{}, and its results [are|were] unusable."
        yield tensed(past, said, wording.where(failed, results))
    if pairs := [task for task in fits if task not in [*informative, *failed]]:
        said = (
            "With only two physicians{}, there [is|was] no variability among physicians to place a judge in."
        )
        yield tensed(past, said, "" if len(pairs) == len(fits) else wording.where(pairs, results))
    lead = "In the rater model, "
    for judge in results.judges:
        placed = {task: fit.placements[judge] for task, fit in informative.items() if judge in fit.placements}
        if unusable := [task for task, placement in placed.items() if not placement.usable]:
            said = "The rater model did not converge for {}{}, so its placement [is|was] unusable."
            yield tensed(past, said, judge, wording.where(unusable, results))
        if usable := {task: placement for task, placement in placed.items() if placement.usable}:
            notes = {task: placement.cautions for task, placement in usable.items()}
            yield joined(
                [(lead, _sentence(judge, usable, results, past)), *wording.once_each(notes, results)], " "
            )
            lead = ""


def _sentence(judge: str, placed: Mapping[str, Placement], results: Results, past: bool) -> Text:
    ratios = wording.across({task: placement.noise_ratio for task, placement in placed.items()}, past)
    noise = "error rate" if all(placement.unit == "error rate" for placement in placed.values()) else "noise"
    ratio = text("the ratio of its {} to the average physician's {}", noise, ratios)
    graded = {task: placement for task, placement in placed.items() if placement.observed}
    if not graded:
        equated = " (once equated to the physicians' scale)" if noise == "noise" else ""
        return tensed(past, "{}{} [is|was] placed by its {} alone: {}.", judge, equated, noise, ratio)
    standings: dict[str, list[str]] = {}
    for task, placement in graded.items():
        standings.setdefault(
            _standing(placement, wording.by_task(results)[task].design.direction), []
        ).append(task)
    clauses = ((tensed(past, said), wording.where(tasks, results)) for said, tasks in standings.items())

    def bias(task: str) -> Text:
        placement, design = graded[task], wording.by_task(results)[task].design
        unit = " points" if placement.unit == "points" else " of the maximum"
        digits = numbers.digits_for(placement.bias)
        return text(
            "{}{} ({})",
            numbers.number(placement.bias.value, digits, signed=True),
            f" in the proportion scored {design.top_level}" if design.is_yes_no else unit,
            numbers.interval(placement.bias, digits, signed=True),
        )

    biases = wording.across({task: placement.bias for task, placement in graded.items()}, past, bias)
    return text("{} {}: its bias {}, and {}.", judge, joined(clauses, ", ", ", and "), biases, ratio)


def _standing(placement: Placement, direction: int) -> str:
    """Among few physicians an estimate is often the most extreme by chance, so the probability qualifies it."""
    seen = placement.observed
    if seen is None or 0 < seen.n_lower < seen.n_physicians:
        return "[is|was] estimated to lie within the physicians' range of bias"
    is_above = seen.n_lower > 0
    is_sure = (seen.chance_above_all if is_above else seen.chance_below_all) > SURE
    verb, side = (
        "[scores|scored]" if is_sure else "may [score|have scored]",
        "higher" if is_above else "lower",
    )
    if direction:
        verb = "[is|was]" if is_sure else "may [be|have been]"
        side = "more lenient" if is_above == (direction > 0) else "stricter"
    return f"{verb} {side} than every physician" + (f" (probability over {SURE:.0%})" if is_sure else "")
