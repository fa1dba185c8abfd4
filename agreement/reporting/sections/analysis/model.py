"""The rater model: each judge's place among the physicians, and the checks of the fit."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from agreement.core import without_code
from agreement.reporting import document as doc
from agreement.reporting import numbers
from agreement.reporting.document import Block, Text, joined, text
from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis.item_ranges import item_blocks
from agreement.reporting.sections.analysis.model_methods import model_methods
from agreement.reporting.sections.placement import UNUSABLE, placement_figures
from agreement.study import Model, Results, Task

_TITLE = "The rater model"
_MOST_MISFITS = 12
_OWN_SCALE = "own scale"


def rows_of(table: pd.DataFrame) -> dict[Any, Any]:
    return {row[0]: row for row in table.itertuples()}


def model_cell(row: Any, signed: bool = False) -> Text:
    return numbers.cell(row, signed=signed) if row.usable else UNUSABLE


def model_section(task: str, analysis: Task, results: Results) -> doc.Section | None:
    model = analysis.model
    if model is None:
        said = text("The rater model could not be fitted: {}", analysis.why_no_model)
        return doc.Section(_TITLE, [doc.Paragraph(said)]) if analysis.why_no_model else None
    credible = numbers.level(model.confidence_level, "CrI")
    direction = wording.direction(analysis.design)
    judges = [name for name in results.judges if name in model.placements]
    blocks: list[Block] = [] if model.converged else [doc.Paragraph(str(model.diagnostics), "warning")]
    if model.population["usable"].all():
        blocks.append(doc.Paragraph(_range_sentence(model)))
        caption = (
            f"Physicians (squares) and judges (dots), with {credible}s. The shaded range is predicted for 95% of "
            "physicians; judges have no part in setting it."
        ) + (" With so few physicians, it depends mostly on the prior." if model.prior_dominated else "")
        name = wording.figure_name("predicted-range", task)
        figures = placement_figures(name, caption, {"": model}, results, with_range=True)
        blocks += [replace(figure, fits_phone=False) for figure in figures]
    if judges:
        blocks.append(_placements(model, judges, credible, direction))
    blocks += [*_sensitivity(model, judges), *item_blocks(model, analysis.design, judges)]
    blocks += _extras(model, credible)
    cautions = [note for name in judges for note in model.placements[name].cautions]
    if notes := without_code([*cautions, *model.notes], "unconverged"):
        blocks.append(doc.Bullets([wording.stated(note) for note in notes]))
    return doc.Section(_TITLE, [*blocks, *_checks(model)], list(model_methods(results)))


def _unit(model: Model) -> str:
    return "points" if model.unit == "points" else "of the maximum"


def _range_sentence(model: Model) -> Text:
    population = rows_of(model.population)
    spread = text("a bias of {} {}", numbers.bounds(population["bias"], signed=True), _unit(model))
    if model.is_nominal:
        spread = text("an error rate of {}", numbers.bounds(population["noise"]))
    caveat = "; with so few physicians this range is prior-dominated" * model.prior_dominated
    said = text("In the rater model, 95% of physicians are predicted to have {}{}.", spread, caveat)
    if seen := next((one.observed for one in model.placements.values() if one.usable and one.observed), None):
        ends = (numbers.number(end, signed=True) for end in (seen.lowest, seen.highest))
        return text(
            "{} The {} physicians observed ranged from {} to {}.",
            said,
            numbers.count(seen.n_physicians),
            *ends,
        )
    return said


def _chance(share: float) -> Text:
    """Draws never show that something is certain."""
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else numbers.number(share, percent=True)


def _placements(model: Model, judges: list[str], credible: str, direction: str) -> doc.Table:
    graded = not model.is_nominal
    header = ["Judge", *["Bias"] * graded, "Noise" if graded else "Error rate", "Noise ratio"]
    header += ["Percentile", "Chance in the central 95%", "Physicians below it"] * graded
    rows: list[list[Text]] = []
    for one in map(model.placements.__getitem__, judges):
        cells = [numbers.cell(one.noise), numbers.cell(one.noise_ratio)]
        if graded and one.observed is None:
            cells = [_OWN_SCALE, *cells, *["–"] * 3]
        elif one.observed:
            below = text("{} of {}", *map(numbers.count, (one.observed.n_lower, one.observed.n_physicians)))
            percentile = one.percentile
            place = text("{} ({})", numbers.number(percentile.value, 0), numbers.bounds(percentile, 0))
            cells = [numbers.cell(one.bias, signed=True), *cells, place, _chance(one.within), below]
        rows.append([one.judge, *(cells if one.usable else [UNUSABLE] * len(cells))])
    note = (
        f"Bias and noise are in {'points' if model.unit == 'points' else 'shares of the maximum'}, over all items "
        "that a physician scored, even those that a judge lacks. The percentile is that of the "
        f"judge's bias among physicians; a bias above 0 is {direction}. "
        "The chance is that of a percentile between 2.5 and 97.5."
    )
    caveat = " Both are prior-dominated." * model.prior_dominated
    caveat += " The last column counts the physicians observed whose estimated bias is lower."
    return doc.Table(
        f"Each judge's placement ({credible}).",
        header,
        rows,
        "The noise ratio is to the average physician. " + (note + caveat) * graded,
    )


def _sensitivity(model: Model, judges: list[str]) -> Iterator[Block]:
    table = model.prior_sensitivity
    if table is None or not model.population["usable"].all():
        return
    priors = rows_of(table)
    rows: list[list[Text]] = [
        ["Physicians' range of bias", *(numbers.bounds(row, signed=True) for row in priors.values())]
    ]
    for judge in (one for one in judges if model.placements[one].observed):
        chances = (
            map(_chance, table[f"within: {judge}"])
            if model.placements[judge].usable
            else [UNUSABLE] * len(priors)
        )
        rows.append([text("Chance that {} is in the central 95%", judge), *chances])
    header = ["", *(f"{prior.capitalize()} prior" for prior in priors)]
    note = (
        "The prior on the physicians' spread is halved and doubled. What changes does not come from the data."
    )
    yield doc.Table("Sensitivity to the prior.", header, rows, note)


def _extras(model: Model, credible: str) -> Iterator[Block]:
    if len(model.run_noise):
        parts = rows_of(model.run_noise)
        rows: list[list[Text]] = [
            [rater, model_cell(row), model_cell(parts[rater, "persistent"])]
            for (rater, part), row in parts.items()
            if part == "run-to-run"
        ]
        yield doc.Table(
            f"Noise that changes between runs, and noise that stays ({credible}).",
            ["Rater", "Run to run", "Persistent"],
            rows,
        )
    if model.group_bias is not None:
        rows = []
        for (judge, group), row in rows_of(model.group_bias).items():
            if model.placements[judge].observed is None:  # on its own scale
                continue
            ends = numbers.Bounds.of(row._asdict(), "contrast")
            contrast = numbers.cell(ends, signed=True) if row.usable else UNUSABLE
            cells = [model_cell(row, signed=True), contrast] if row.n_items else ["not scored", ""]
            rows.append([judge, group, numbers.count(row.n_items), *cells])
        header = ["Judge", "Group", "Items", "Bias", "Minus its bias on the rest"]
        if rows:
            yield doc.Table(f"Each judge's bias by group ({credible}).", header, rows, align="llr")
    if model.prevalence is not None:
        rows = [[label, model_cell(row)] for label, row in rows_of(model.prevalence).items()]
        yield doc.Table(
            f"The share of items with each true label ({credible}).", ["Label", "Prevalence"], rows
        )


def _checks(model: Model) -> Iterator[Block]:
    scores, pairs = (
        [row for row in rows_of(table).values() if row.usable]
        for table in (model.score_check, model.agreement_check)
    )
    misfits = [(text("{}: share of scores of {}", *row[0]), row) for row in scores if row.outside]
    misfits += [(text("{} and {}: mean difference", *row[0]), row) for row in pairs if row.outside]
    said = [str(model.diagnostics)] * model.converged
    if scores:
        said.append(
            f"Studies simulated from the fit were compared with this one in {len(scores):,} shares of scores and "
            f"{len(pairs):,} differences between raters. Of these, {len(misfits):,} fell outside their "
            f"{100 * model.confidence_level:g}% range; chance alone puts up to {1 - model.confidence_level:.0%} there."
        )
    if said:
        yield doc.Paragraph((doc.Strong("Checks. "), joined(said, " ")), "note")
    if misfits:
        misfits.sort(key=lambda pair: -_overshoot(pair[1]))
        rows = [
            [what, numbers.number(row.observed, 3), numbers.bounds(row, 3)]
            for what, row in misfits[:_MOST_MISFITS]
        ]
        note = (
            f"Shown are the worst {len(rows)}; the JSON results hold all." if len(misfits) > len(rows) else ""
        )
        yield doc.Table(
            "Where the model does not reproduce the ratings.",
            ["Check", "Observed", "Simulated range"],
            rows,
            note,
        )


def _overshoot(row: Any) -> float:
    width = row.high - row.low
    return float(max(row.low - row.observed, row.observed - row.high) / width) if width else math.inf
