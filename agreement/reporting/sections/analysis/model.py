"""The rater model: each judge's place among the physicians, and the checks of the fit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agreement.bayes import Placement
from agreement.core import noun, with_code
from agreement.reporting import numbers, references
from agreement.reporting.document import Block, Paragraph, Section, Strong, Table, Text, if_any, joined, text
from agreement.reporting.figures.protocols import label_of
from agreement.reporting.figures.style import short
from agreement.reporting.sections import wording
from agreement.reporting.sections.placement import UNUSABLE, on_some, placement_figures
from agreement.reporting.sections.tables import GROUP, NONE, Cells, Row, rows_of, table
from agreement.study import Design, Model, Results, Task

_TITLE = "The rater model"
_MOST_MISFITS, _MOST_ITEMS, _FEWEST_EACH = 12, 30, 5
_ALLOWANCES = {
    "cluster": "The model allowed for clusters as well as cases{}.",
    "weighted": "The model's likelihood counted items by their sampling weights{}.",
    "cluster-fixed": "The model's intervals speak of the study's own clusters, not of others{}.",
}


def model_cell(row: Row, name: str = "", signed: bool = False) -> Text:
    return numbers.cell(numbers.Bounds.of(row, name), signed=signed) if row["usable"] else UNUSABLE


def model_section(task: Task, results: Results) -> Section:
    if (model := task.model) is None:
        return Section(
            _TITLE, [Paragraph(if_any("The rater model could not be fitted: {}", task.why_no_model))]
        )
    credible = numbers.level(model.confidence_level, "CrI")
    placed = [model.placements[name] for name in results.judges if name in model.placements]
    is_usable = model.population["usable"].all()
    cautions = [note for placement in placed for note in placement.cautions]
    blocks: list[Block] = [
        Paragraph("" if model.converged else str(model.diagnostics), "warning"),
        *(_predicted_range(model, task, results, credible) if is_usable else ()),
        _placements(model, placed, credible, wording.direction(task.design)),
        *([_sensitivity(model, placed)] if is_usable else ()),
        Paragraph(_outside_ranges(model, task.design, placed)),
        _furthest(model, task.design, placed),
        *_extras(model, credible),
        *wording.note_lists({"": [*cautions, *model.notes]}, "unconverged"),
        *_checks(model),
    ]
    return Section(_TITLE, blocks, [*_methods(results)])


def _predicted_range(model: Model, task: Task, results: Results, credible: str) -> Iterator[Block]:
    population = {key: numbers.Bounds.of(row) for (key,), row in rows_of(model.population)}
    unit = "points" if model.unit == "points" else "of the maximum"
    spread = (
        text("an error rate of {}", numbers.bounds(population["noise"]))
        if model.is_nominal
        else text("a bias of {} {}", numbers.bounds(population["bias"], signed=True), unit)
    )
    caveat = f"; with so few {noun.physicians} this range is prior-dominated" if model.prior_dominated else ""
    said = [
        text("In the rater model, 95% of {} are predicted to have {}{}.", noun.physicians, spread, caveat)
    ]
    if seen := next(
        (judge.observed for judge in model.placements.values() if judge.usable and judge.observed), None
    ):
        ends = (numbers.number(end, signed=True) for end in (seen.lowest, seen.highest))
        said.append(
            text(
                "The {} {} observed ranged from {} to {}.",
                numbers.count(seen.n_physicians),
                noun.physicians,
                *ends,
            )
        )
    yield Paragraph(joined(said, " "))
    caption = (
        f"{noun.Physicians} (squares) and judges (dots), with {credible}s. The shaded range is predicted for 95% of "
        f"{noun.physicians}; judges have no part in setting it.",
        f" With so few {noun.physicians}, it depends mostly on the prior." if model.prior_dominated else "",
    )
    name = wording.figure_name("predicted-range", task.name)
    figures = placement_figures(name, caption, {"": model}, results, with_range=True)
    yield from (replace(figure, fits_phone=False) for figure in figures)


def _chance(share: float) -> Text:
    """Draws never show that something is certain."""
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else numbers.number(share, percent=True)


def _placements(model: Model, placed: Sequence[Placement], credible: str, direction: str) -> Table:
    def row(judge: Placement) -> Cells:
        cells = {
            "Bias": numbers.cell(judge.bias, signed=True)
            if judge.observed
            else NONE
            if model.is_nominal
            else "own scale",
            "Error rate" if model.is_nominal else "Noise": numbers.cell(judge.noise),
            "Noise ratio": numbers.cell(judge.noise_ratio),
        }
        if seen := judge.observed:
            cells |= {
                "Percentile": text(
                    "{} ({})", numbers.number(judge.percentile.value, 0), numbers.bounds(judge.percentile, 0)
                ),
                "Chance in the central 95%": _chance(judge.within),
                f"{noun.Physicians} below it": text(
                    "{} of {}", *map(numbers.count, (seen.n_lower, seen.n_physicians))
                ),
            }
        return {
            "Judge": judge.judge,
            **{key: said if judge.usable or said == NONE else UNUSABLE for key, said in cells.items()},
        }

    graded = [
        f"Bias and noise are in {'points' if model.unit == 'points' else 'shares of the maximum'}, over all items "
        f"that {noun.a_physician} scored, even those that a judge lacks. The percentile is that of the judge's bias "
        f"among {noun.physicians}; a bias above 0 is {direction}. The chance is that of a percentile between 2.5 and "
        "97.5.",
        "Both are prior-dominated." if model.prior_dominated else "",
        f"The last column counts the {noun.physicians} observed whose estimated bias is lower.",
    ]
    ratio = f"The noise ratio is to the average {noun.physician}."
    return table(
        f"Each judge's placement ({credible}).",
        map(row, placed),
        ratio,
        *([] if model.is_nominal else graded),
    )


def _sensitivity(model: Model, placed: Sequence[Placement]) -> Table:
    priors = {f"{prior.capitalize()} prior": row for (prior,), row in rows_of(model.prior_sensitivity)}
    ranges = {
        prior: numbers.bounds(numbers.Bounds(0, row["low"], row["high"]), signed=True)
        for prior, row in priors.items()
    }
    chances = (
        {
            "": text("Chance that {} is in the central 95%", judge.judge),
            **{
                prior: _chance(row[f"within: {judge.judge}"]) if judge.usable else UNUSABLE
                for prior, row in priors.items()
            },
        }
        for judge in placed
        if judge.observed
    )
    return table(
        "Sensitivity to the prior.",
        [{"": f"{noun.Physicians}' range of bias", **ranges}, *chances] if priors else [],
        f"The prior on the {noun.physicians}' spread is halved and doubled. What changes does not come from the data.",
    )


def _ranged(model: Model) -> list[Placement]:
    """The judges whose scores were set against each item's range."""
    is_informative = not with_code(model.notes, "wide-ranges")
    return [
        judge
        for judge in model.placements.values()
        if is_informative and judge.usable and judge.share_outside is not None
    ]


def _outside_ranges(model: Model, design: Design, placed: Sequence[Placement]) -> Text:
    if not (
        judges := [judge for judge in placed if judge.judge in {found.judge for found in _ranged(model)}]
    ):
        return ""

    def share(value: float | None) -> Text:
        return numbers.number(math.nan if value is None else value, 3, percent=True)

    return text(
        f"On each item, the model gives a {{}} for another {noun.physician}'s score{{}}. A held-out {noun.physician}'s "
        f"score lay outside the range from the item's other {noun.physicians} on {{}} of items; a judge's lay outside "
        f"on {{}}. A judge's range rests on all of an item's {noun.physicians}, so it tends to be narrower.",
        numbers.level(model.confidence_level, "range"),
        "; its ends are levels of the scale, so it tends to cover more than that"
        if design.scale.levels
        else "",
        share(judges[0].held_out_share_outside),
        joined(((share(judge.share_outside), " for ", judge.judge) for judge in judges), last=" and "),
    )


def _furthest(model: Model, design: Design, placed: Sequence[Placement]) -> Table:
    has_words = design.scale.has_words or design.scale.words
    words = dict(zip(design.scale.values, design.labels, strict=True)) if has_words else {}

    def score(value: float) -> Text:
        return words.get(value) or numbers.number(
            value, next((n for n in (0, 1) if round(value, n) == value), 2)
        )

    rows = (
        {
            GROUP: judge.judge,
            "Item": short(label_of(item), 60),
            "Judge's score": score(row["score"]),
            f"Another {noun.physician}'s": joined(
                map(score, dict.fromkeys([row["low"], row["high"]])), " to "
            ),
        }
        for judge in placed
        for item, row in rows_of(model.furthest_items.get(judge.judge))[
            : max(_MOST_ITEMS // len(placed), _FEWEST_EACH)
        ]
    )
    return table(
        f"The items on which each judge is furthest outside the {numbers.level(model.confidence_level, 'range')} of "
        f"another {noun.physician}'s score.",
        rows,
        "The furthest come first. A judge that was run more than once is shown by its first run.",
    )


def _extras(model: Model, credible: str) -> Iterator[Table]:
    parts = dict(rows_of(model.run_noise))
    runs = (
        {"Rater": rater, "Run to run": model_cell(row), "Persistent": model_cell(parts[rater, "persistent"])}
        for (rater, part), row in parts.items()
        if part == "run-to-run"
    )
    yield table(f"Noise that changes between runs, and noise that stays ({credible}).", runs)
    groups = (
        {
            "Judge": judge,
            "Group": group,
            "Items": numbers.count(row["n_items"]),
            "Bias": model_cell(row, signed=True) if row["n_items"] else "not scored",
            "Minus its bias on the rest": model_cell(row, "contrast", signed=True) if row["n_items"] else "",
        }
        for (judge, group), row in rows_of(model.group_bias)
        if model.placements[judge].observed  # and so is on the panel's scale
    )
    yield table(f"Each judge's bias by group ({credible}).", groups)
    labels = ({"Label": label, "Prevalence": model_cell(row)} for (label,), row in rows_of(model.prevalence))
    yield table(f"The share of items with each true label ({credible}).", labels)


def _checks(model: Model) -> Iterator[Block]:
    scores, pairs = (
        [(text(label, *key), row) for key, row in rows_of(frame) if row["usable"]]
        for label, frame in [
            ("{}: share of scores of {}", model.score_check),
            ("{} and {}: mean difference", model.agreement_check),
        ]
    )
    misfits = sorted(
        (check for check in scores + pairs if check[1]["outside"]), key=lambda check: -_overshoot(check[1])
    )
    simulated = (
        f"Studies simulated from the fit were compared with this one in {len(scores):,} shares of scores and "
        f"{len(pairs):,} differences between raters. Of these, {len(misfits):,} fell outside their "
        f"{numbers.level(model.confidence_level, 'range')}; chance alone puts up to "
        f"{1 - model.confidence_level:.0%} there."
    )
    said = joined([str(model.diagnostics) if model.converged else "", simulated if scores else ""], " ")
    yield Paragraph(if_any("{}{}", Strong("Checks. "), said), "note")
    rows = (
        {
            "Check": what,
            "Observed": numbers.number(row["observed"], 3),
            "Simulated range": numbers.bounds(numbers.Bounds(row["observed"], row["low"], row["high"]), 3),
        }
        for what, row in misfits[:_MOST_MISFITS]
    )
    note = (
        f"Shown are the worst {_MOST_MISFITS}; the JSON results hold all." if misfits[_MOST_MISFITS:] else ""
    )
    yield table("Where the model does not reproduce the ratings.", rows, note)


def _overshoot(row: Row) -> float:
    width = row["high"] - row["low"]
    return (
        float(max(row["low"] - row["observed"], row["observed"] - row["high"]) / width) if width else math.inf
    )


def _methods(results: Results) -> Iterator[Text]:
    """Every task gives the same sentences, so the Methods have each once."""
    models, physicians = results.models, noun.physicians
    for method, fits in wording.split(models, lambda fit: fit.method).items():
        yield text(
            "For the rater model{}, we used a {}", on_some(fits, results), method[:1].lower() + method[1:]
        )
    is_approximate = {
        name in fit.diagnostics.approximated for fit in models.values() for name in fit.placements
    }
    if True in is_approximate:
        yield text(
            "The importance sampling ({}) started from a Laplace approximation, and was kept only if its weights were "
            "even enough and the judge's scores would barely have moved the {}' posterior.",
            references.CORNUET,
            physicians,
        )
    if False in is_approximate:
        who = "Otherwise a judge" if True in is_approximate else "Each judge"
        yield f"{who} was sampled together with the {physicians}, in a run of its own."
    for code, said in _ALLOWANCES.items():
        if fits := {task: fit for task, fit in models.items() if with_code(fit.notes, code)}:
            yield text(said, on_some(fits, results))
    if not all(fit.is_nominal for fit in models.values()):
        yield (
            "Given 30 or more items and over two distinct scores, a Bayesian bootstrap of the residuals added any "
            "error that the fitted distributions missed."
        )
    yield text(
        "A fit was accepted only with R-hat of at most 1.01, effective sample sizes of at least 400 and no "
        "divergences ({}).",
        references.VEHTARI,
    )
    if any(judge.observed for fit in models.values() for judge in fit.placements.values()):
        yield f"A judge's bias was set against the range predicted for {physicians}, and against those observed."
    yield if_any(
        "The model gave no bias for {}, and only the noise that remained after equating to the {}' scale.",
        wording.names(
            name
            for fit in models.values()
            for name, judge in fit.placements.items()
            if not (judge.observed or fit.is_nominal)
        ),
        physicians,
    )
    if ranged := next(filter(_ranged, models.values()), None):
        yield (
            f"On each item, a judge's score was set against the {numbers.level(ranged.confidence_level, 'range')} "
            f"predicted for a new {noun.physician} from the {physicians}' scores alone, and each {noun.physician}'s "
            f"against that from the item's other {physicians}."
        )
