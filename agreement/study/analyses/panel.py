"""How well the physicians agree with each other, together and one by one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from agreement.coefficients import CONGER, Metric, find_metric, single_score_icc, variance_components
from agreement.comparison import bias_statistic, recipe
from agreement.core import NOT_IN_JSON, Estimate, Floats, codes, with_code, without_code
from agreement.inference import (
    Options,
    Sample,
    attempt,
    has_pairs,
    score_text,
    take_sample,
    undefined,
    unweighted,
)
from agreement.matrix import GRADED_VOTES, Parts, has_unnamed
from agreement.study import measures
from agreement.study.analyses.verification import Verification, verify
from agreement.study.analysis import TaskContext
from agreement.study.measures import PLAIN_JACKKNIFE, UNWEIGHTED, Confusion, Pairs

_MOST_DISPUTES = 50
_NOT_WITHIN_CRITERIA = "Pooled, it would count the differences between criteria as agreement."


@dataclass(frozen=True, kw_only=True)
class Physician:
    """One physician against the others who scored the same items."""

    agreement: Estimate
    bias: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Dispute:
    """`gap` is the range of the physicians' scores, or for unordered labels the share of pairs who differ."""

    item: str
    case: str
    criterion: str
    scores: Mapping[str, str]
    max_score: float
    gap: float


@dataclass(frozen=True, kw_only=True)
class Panel:
    """`main` is the key of the study's own metric among the coefficients."""

    main: str
    metrics: Mapping[str, Metric] = field(metadata=NOT_IN_JSON)
    coefficients: Mapping[str, Estimate]
    components: Mapping[str, Estimate]
    pairs: Pairs
    confusion: Confusion | None
    verification: Mapping[str, Verification]
    physicians: Mapping[str, Physician]
    n_disputed: int
    n_adjudicated: int
    disputes: tuple[Dispute, ...]
    # The main coefficient by other methods, keyed as a judge's are.
    variants: Mapping[str, Estimate]


def analyse_panel(task: TaskContext) -> Panel | None:
    """Return None if no item has two physicians' scores."""
    parts, plan, metric, options = task.parts, task.plan, task.metric, task.plan.options()
    physicians = np.flatnonzero(parts.roles == "panel")
    sample = take_sample(parts, physicians, reads=2).stratified()
    if not len(sample.unit) or not has_pairs(sample):
        return None
    scale = sample.scale
    level = "nominal" if scale.is_binary else "interval" if scale == GRADED_VOTES else scale.kind
    metrics = suited = _metrics(sample, level)
    main = next((key for key, other in metrics.items() if other.label == metric.label), None)
    if main is None:
        main = f"declared_{metric.key}" if metric.key in metrics else metric.key
        metrics = {main: metric} | metrics
    whole = Options(**plan.generalized())
    coefficients = {
        key: undefined(other.label, _NOT_WITHIN_CRITERIA, sample, whole)
        if sample.is_stratified and other.kappa_like and not other.stratified_kernel and key != main
        else attempt(other.recipe, sample, whole)
        for key, other in metrics.items()
    }
    if any(with_code(pair.comparison.cautions, "outlying-physician") for pair in task.pairs.values()):
        # One physician explains a low kappa then, and a common score does not.
        coefficients = {
            key: replace(found, notes=without_code(found.notes, "kappa-paradox"))
            for key, found in coefficients.items()
        }
    components = {}
    if measures.is_graded(sample) and not sample.is_stratified and not has_unnamed(parts, sample.raters):
        components = dict(variance_components(task.ratings, **plan.shared()))
    every_read = take_sample(parts, physicians, reads=None, adjudication=True)
    n_disputed, n_adjudicated, disputes = _disputes(parts, every_read)
    variants = {}
    plain = attempt(metrics[main].recipe, sample, replace(whole, method="jackknife"))
    if plain.method != coefficients[main].method:
        variants[PLAIN_JACKKNIFE] = plain
    if with_code(sample.notes, *codes(shown="sensitivity")):
        as_graded = take_sample(unweighted(parts), physicians).stratified()
        variants[UNWEIGHTED] = attempt(metrics[main].recipe, as_graded, whole)
    return Panel(
        main=main,
        metrics=_named_in_full(metrics, len(sample.active_raters), has_unnamed(parts, sample.raters)),
        coefficients=coefficients,
        components=components,
        pairs=measures.rater_pairs(
            sample, {key: find_metric(key, scale) for key in ("qwk", "cohen_kappa") if key in suited}, options
        ),
        confusion=measures.cross_table(sample),
        verification={} if parts.pair or sample.unknown else verify(sample, coefficients, level),
        physicians={} if has_unnamed(parts, sample.raters) else _physicians(sample.paired(), metric, options),
        n_disputed=n_disputed,
        n_adjudicated=n_adjudicated,
        disputes=disputes,
        variants=variants,
    )


def _metrics(sample: Sample, alpha_level: str) -> dict[str, Metric]:
    scale, metrics = sample.scale, {}
    if measures.is_graded(sample):
        metrics = {key: find_metric(key, scale) for key in ("qwk", "icc")}
        metrics["icc_one_way"] = Metric(
            "ICC(1,1)", partial(single_score_icc, model="1"), "its one-way form", is_acronym=True
        )
    if measures.has_categories(sample):
        metrics |= {key: find_metric(key, scale) for key in ("cohen_kappa", "fleiss_kappa", "gwet_ac")}
    metrics["krippendorff_alpha"] = find_metric("krippendorff_alpha", scale, level=alpha_level)
    return metrics | measures.closeness_metrics(sample)


def _named_in_full(metrics: dict[str, Metric], n_physicians: int, is_anonymous: bool) -> dict[str, Metric]:
    """Beside other coefficients, a bare "kappa" or "alpha" needs its author."""
    alpha = metrics["krippendorff_alpha"]
    named = {"krippendorff_alpha": replace(alpha, label=f"Krippendorff's {alpha.label}")}
    if (kappa := metrics.get("cohen_kappa")) and is_anonymous:  # chance is then that of the pooled ratings
        fleiss = metrics.get("fleiss_kappa", kappa)
        named["cohen_kappa"] = replace(kappa, title=fleiss.title, references=fleiss.references)
    elif kappa and n_physicians == 2:
        named["cohen_kappa"] = replace(kappa, label="Cohen's kappa")
    elif kappa:
        title, sources = f"the form of {kappa.title} for several raters", (*kappa.references, CONGER)
        named["cohen_kappa"] = replace(kappa, label="Conger's kappa", title=title, references=sources)
    return metrics | named


def _physicians(paired: Sample, metric: Metric, options: Options) -> dict[str, Physician]:
    """Put each physician in the judge's place."""
    agreement = recipe(metric.label, metric.against_singles, 1)
    bias = recipe("bias", bias_statistic, 1)
    physicians = {}
    for index in paired.active_raters:
        theirs = paired.keep(paired.scored_by(index)[paired.unit])
        sample = theirs.only([index, *theirs.active_raters[theirs.active_raters != index]])
        physicians[paired.raters[index]] = Physician(
            agreement=attempt(agreement, sample, options),
            bias=attempt(bias, sample, options) if paired.scale.has_order else None,
        )
    return physicians


def _disputes(parts: Parts, panel: Sample) -> tuple[int, int, tuple[Dispute, ...]]:
    """Count the disputed items and those of them with a reference score, and list the worst of the rest."""
    gap = _gaps(panel)
    has_reference = (parts.roles == "reference")[parts.rating_rater] & ~np.isnan(parts.score)
    settled = np.isin(panel.unit_index, parts.rating_unit[has_reference])
    open_units = np.flatnonzero((gap > 0) & ~settled)
    worst = open_units[np.argsort(-gap[open_units], kind="stable")[:_MOST_DISPUTES]]
    disputes = tuple(_dispute(parts, panel, unit, gap[unit]) for unit in worst)
    return int((gap > 0).sum()), int(((gap > 0) & settled).sum()), disputes


def _gaps(panel: Sample) -> Floats:
    raters = panel.raters_per_unit
    if panel.scale.kind == "nominal":
        votes = (panel.per_unit((panel.points == level).astype(float)) for level in panel.scale.values)
        gap = (raters**2 - sum(count**2 for count in votes)) / np.maximum(raters * (raters - 1), 1)
    else:
        own_mean = np.bincount(panel.cell, panel.weight * panel.value)[panel.cell]
        highest, lowest = np.full(panel.n_units, -np.inf), np.full(panel.n_units, np.inf)
        np.maximum.at(highest, panel.unit, own_mean)
        np.minimum.at(lowest, panel.unit, own_mean)
        gap = highest - lowest
    return np.where(raters >= 2, np.round(gap, 9), 0.0)


def _dispute(parts: Parts, panel: Sample, unit: int, gap: float) -> Dispute:
    index, rows = panel.unit_index[unit], np.flatnonzero(panel.unit == unit)
    points, scale = panel.points[rows], panel.scale
    shown = [score_text(scale, score) if scale.has_words or scale.words else f"{score:g}" for score in points]
    scores: dict[str, list[str]] = {}
    for rater, score in sorted(zip(panel.rater[rows], shown, strict=True)):
        scores.setdefault(panel.raters[rater], []).append(score)
    return Dispute(
        item=parts.items[parts.unit_item[index]],
        case=parts.cases[parts.item_case[parts.unit_item[index]]] if len(parts.cases) else "",
        criterion=parts.criteria[parts.unit_criterion[index]] if len(parts.criteria) else "",
        scores={rater: ", ".join(runs) for rater, runs in scores.items()},
        max_score=math.nan if parts.max_score is None else float(parts.max_score[index]),
        gap=float(gap),
    )
