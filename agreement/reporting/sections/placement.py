"""Each judge's place among the physicians, by the rater model: a figure, and a sentence for each judge."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from agreement.bayes import SURE, Placement
from agreement.core import capitalised, noun, with_code
from agreement.reporting import numbers, references
from agreement.reporting.document import Badge, Block, Figure, Paragraph, Section, Text, joined, text
from agreement.reporting.figures.forest import Mark, Row, forest_figures
from agreement.reporting.sections import wording
from agreement.study import Model, Results

PLACEMENT = "Bias and noise, by a model of the raters"
UNUSABLE = Badge("unusable", "bad")
_MOST_PHYSICIANS = 15


def placement_section(results: Results) -> Section:
    blocks: list[Block] = [*map(Paragraph, placements(results))]
    if fits := _informative(results):
        units = (
            f"Bias is how far a rater scores above the average {noun.physician}, and noise is the typical size of its "
            "errors apart from that. "
        )
        caption = text(
            "{} (squares) and judges (dots) in a Bayesian model of the ratings. {}Lines are {}s (CrIs).",
            noun.Physicians,
            "" if all(fit.is_nominal for fit in fits.values()) else units,
            numbers.level(next(iter(fits.values())).confidence_level, "credible interval"),
        )
        first, *others = placement_figures("placement", caption, fits, results)
        rest = f" The supplement has the other {results.task_noun.plural}." if others and any(fits) else ""
        blocks.append(replace(first, caption=(caption, rest)))
    methods = [
        text(
            "Each rater's {}{} came from a Bayesian rater model ({}; {}), in which {} alone defined the scale.",
            "error rate" if is_nominal else "bias and noise (the size of its errors apart from bias)",
            on_some(tasks, results),
            references.DAWID if is_nominal else references.SAMEJIMA,
            references.PYMC,
            noun.physicians,
        )
        for is_nominal, tasks in wording.split(results.models, lambda fit: fit.is_nominal).items()
    ]
    return Section(PLACEMENT, blocks, methods)


def on_some(fits: Mapping[str, Model], results: Results) -> Text:
    """Name the tasks of these fits, unless they are all of the fits."""
    return "" if len(fits) == len(results.models) else wording.where(fits, results, 6)


def _informative(results: Results) -> dict[str, Model]:
    return {
        task: fit
        for task, fit in results.models.items()
        if fit.population["usable"].all() and not with_code(fit.notes, "two-physicians")
    }


def placement_figures(
    name: str, caption: Text, fits: Mapping[str, Model], results: Results, with_range: bool = False
) -> list[Figure]:
    """A row for each judge, then for each physician. A large panel shares one row."""

    def rows(fit: Model) -> Iterator[Row]:
        for judge in filter(fit.placements.__contains__, results.judges):
            yield Row(
                judge, _marks(fit, [judge], with_range), None if fit.placements[judge].usable else UNUSABLE
            )
        panel = list(fit.noise.index[fit.noise["role"] == "panel"])
        for own in [panel] if len(panel) > _MOST_PHYSICIANS else ([name] for name in panel):
            label = f"{len(own)} {noun.physicians}" if own[1:] else own[0]
            yield Row(label, _marks(fit, own, with_range), is_physician=True)

    units = {
        "Proportion" if task.design.is_yes_no else capitalised(fit.unit)
        for task in results.tasks.values()
        for fit in fits.values()
        if fit is task.model and not fit.is_nominal
    }
    unit = units.pop() if len(units) == 1 else "Points or shares"
    axis_labels = {"Bias": unit, "Noise": unit, "Error rate": "Share of labels"}
    return forest_figures(name, caption, axis_labels, {task: [*rows(fit)] for task, fit in fits.items()})


def _marks(fit: Model, raters: list[str], with_range: bool) -> dict[str, list[Mark]]:
    def marks(key: str) -> list[Mark]:
        predicted: Any = fit.population.loc[key]
        band = (predicted.low, predicted.high) if with_range else (math.nan, math.nan)
        rows = (row for row in getattr(fit, key).loc[raters].itertuples() if row.usable)
        return [
            Mark(numbers.Bounds(row.value, math.nan, math.nan) if raters[1:] else row, band) for row in rows
        ]

    return (
        {"Error rate": marks("noise")} if fit.is_nominal else {"Bias": marks("bias"), "Noise": marks("noise")}
    )


def placements(results: Results) -> Iterator[Text]:
    fits, informative = results.models, _informative(results)
    if failed := [task for task, fit in fits.items() if not fit.population["usable"].all()]:
        yield text(
            "The rater model did not converge{}, and its results [are|were] unusable.",
            wording.where(failed, results),
        )
    if pairs := {task: fit for task, fit in fits.items() if task not in [*informative, *failed]}:
        said = "With only two {}{}, there [is|was] no variability among {} to place a judge in."
        yield text(said, noun.physicians, on_some(pairs, results), noun.physicians)
    lead = "In the rater model, "
    for judge in results.judges:
        placed = {task: fit.placements[judge] for task, fit in informative.items() if judge in fit.placements}
        if unusable := [task for task, placement in placed.items() if not placement.usable]:
            said = "The rater model did not converge for {}{}, so its placement [is|was] unusable."
            yield text(said, judge, wording.where(unusable, results))
        if usable := {task: placement for task, placement in placed.items() if placement.usable}:
            cautions = wording.once_each(
                {task: placement.cautions for task, placement in usable.items()}, results
            )
            yield joined([(lead, _sentence(judge, usable, results)), *cautions], " ")
            lead = ""


def _sentence(judge: str, placed: Mapping[str, Placement], results: Results) -> Text:
    ratios = wording.across({task: placement.noise_ratio for task, placement in placed.items()})
    noise = "error rate" if all(placement.unit == "error rate" for placement in placed.values()) else "noise"
    ratio = text("the ratio of its {} to the average {}'s {}", noise, noun.physician, ratios)
    if not (biases := {task: placement.bias for task, placement in placed.items() if placement.observed}):
        equated = f" (once equated to the {noun.physicians}' scale)" if noise == "noise" else ""
        return text("{}{} [is|was] placed by its {} alone: {}.", judge, equated, noise, ratio)

    def cite(task: str) -> Text:
        design, unit = (
            results.tasks[task].design,
            " points" if placed[task].unit == "points" else " of the maximum",
        )
        unit = f" in the proportion scored {design.top_level}" if design.is_yes_no else unit
        return numbers.cited(biases[task], unit=unit, signed=True)

    standings = wording.grouped(
        (_standing(placed[task], results.tasks[task].design.direction), task) for task in biases
    )
    return text(
        "{} {}: its bias {}, and {}.",
        judge,
        wording.clauses(standings, results),
        wording.across(biases, cite),
        ratio,
    )


def _standing(placement: Placement, direction: int) -> Text:
    """Among few physicians an estimate is often the most extreme by chance, so the probability qualifies it."""
    seen = placement.observed
    if seen is None or 0 < seen.n_lower < seen.n_physicians:
        return text("[is|was] estimated to lie within the {}' range of bias", noun.physicians)
    is_above = seen.n_lower > 0
    is_sure = (seen.chance_above_all if is_above else seen.chance_below_all) > SURE
    verb, side = (
        "[scores|scored]" if is_sure else "may [score|have scored]",
        "higher" if is_above else "lower",
    )
    if direction:
        verb = "[is|was]" if is_sure else "may [be|have been]"
        side = "more lenient" if is_above == (direction > 0) else "stricter"
    chance = f" (probability over {SURE:.0%})" if is_sure else ""
    return text(f"{verb} {side} than every {{}}{chance}", noun.physician)
