"""How well the physicians agree with each other, together and one by one."""

from dataclasses import replace
from functools import partial

import numpy as np

from agreement.coefficients import CONGER, Metric, find_metric, single_score_icc, variance_components
from agreement.comparison import bias_statistic, recipe
from agreement.core import with_code, without_code
from agreement.inference import Options, Sample, attempt, has_pairs, take_sample, undefined, unweighted
from agreement.matrix import GRADED_VOTES, RaterMatrix, has_unnamed, parts_of
from agreement.study.analyses import measures
from agreement.study.analyses.disputes import find_disputes
from agreement.study.analyses.verification import verify
from agreement.study.plan import Plan
from agreement.study.results import CORRECTIONS, PLAIN_JACKKNIFE, UNWEIGHTED, Panel, Physician

_NOT_WITHIN_CRITERIA = "Pooled, it would count the differences between criteria as agreement."


def analyse_panel(ratings: RaterMatrix, metric: Metric, plan: Plan, has_outlier: bool) -> Panel | None:
    """Return None if no item has two physicians' scores."""
    parts, options = parts_of(ratings), plan.options()
    physicians = np.flatnonzero(parts.roles == "panel")
    sample = take_sample(parts, physicians, reads=2).stratified()
    if not len(sample.unit) or not has_pairs(sample):
        return None
    scale = sample.scale
    level = "nominal" if scale.is_binary else "interval" if scale == GRADED_VOTES else scale.kind
    metrics = _metrics(sample, level)
    main = next((key for key, one in metrics.items() if one.label == metric.label), None)
    if main is None:
        main = f"declared_{metric.key}" if metric.key in metrics else metric.key
        metrics = {main: metric} | metrics
    whole = Options(**plan.generalized())
    coefficients = {
        key: undefined(one.label, _NOT_WITHIN_CRITERIA, sample, whole)
        if sample.is_stratified and one.kappa_like and not one.stratified_kernel and key != main
        else attempt(one.recipe, sample, whole)
        for key, one in metrics.items()
    }
    if has_outlier:  # one physician explains a low kappa then, and a common score does not
        coefficients = {
            key: replace(one, notes=without_code(one.notes, "kappa-paradox"))
            for key, one in coefficients.items()
        }
    components = {}
    if measures.is_graded(sample) and not sample.is_stratified and not has_unnamed(parts, sample.raters):
        components = dict(variance_components(ratings, **plan.shared()))
    pair_metrics = ["qwk"] * measures.is_graded(sample) + ["cohen_kappa"] * measures.has_categories(sample)
    every_read = take_sample(parts, physicians, reads=None, adjudication=True)
    n_disputed, n_adjudicated, disputes = find_disputes(parts, every_read)
    variants = {}
    plain = attempt(metrics[main].recipe, sample, replace(whole, method="jackknife"))
    if plain.method != coefficients[main].method:
        variants[PLAIN_JACKKNIFE] = plain
    if with_code(sample.notes, *CORRECTIONS):
        as_graded = take_sample(unweighted(parts), physicians).stratified()
        variants[UNWEIGHTED] = attempt(metrics[main].recipe, as_graded, whole)
    return Panel(
        main=main,
        metrics=_named_in_full(metrics, len(sample.active_raters), has_unnamed(parts, sample.raters)),
        coefficients=coefficients,
        components=components,
        pairs=measures.rater_pairs(
            sample, {key: find_metric(key, sample.scale) for key in pair_metrics}, options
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
