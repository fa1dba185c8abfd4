"""How well the physicians agree with each other, together and one by one."""

from functools import partial

import numpy as np

from agreement.coefficients import Metric, find_metric, single_score_icc, variance_components
from agreement.comparison import bias_statistic, recipe
from agreement.inference import Options, Recipe, Sample, attempt, has_pairs, take_sample
from agreement.matrix import RaterMatrix, parts_of
from agreement.study.analyses import measures
from agreement.study.analyses.disputes import find_disputes
from agreement.study.analyses.verification import verify
from agreement.study.results import Panel, Physician


def analyse_panel(ratings: RaterMatrix, metric: Metric, options: Options) -> Panel | None:
    """Return None if no item has two physicians' scores."""
    parts = parts_of(ratings)
    sample = take_sample(parts, np.flatnonzero(parts.roles == "panel"))
    if not len(sample.unit) or not has_pairs(sample):
        return None
    coefficients = {key: attempt(one, sample, options) for key, one in _recipes(sample).items()}
    components = {}
    if measures.is_graded(sample):
        level = options.confidence_level
        components = dict(variance_components(ratings, pool=True, confidence_level=level, rng=options.rng))
    pair_metrics = ["qwk"] * measures.is_graded(sample) + ["cohen_kappa"] * measures.has_categories(sample)
    n_disputed, n_adjudicated, disputes = find_disputes(parts, sample)
    return Panel(
        coefficients=coefficients,
        components=components,
        pairs=measures.rater_pairs(
            sample, {key: find_metric(key, sample.scale) for key in pair_metrics}, options
        ),
        confusion=measures.cross_table(sample),
        verification=verify(sample, coefficients),
        physicians=_physicians(sample.paired(), metric, options),
        n_disputed=n_disputed,
        n_adjudicated=n_adjudicated,
        disputes=disputes,
    )


def _recipes(sample: Sample) -> dict[str, Recipe]:
    scale, recipes = sample.scale, {}
    if measures.is_graded(sample):
        recipes["qwk"] = find_metric("qwk", scale).recipe
        recipes["icc"] = find_metric("icc", scale).recipe
        recipes["icc_one_way"] = Recipe("ICC(1,1)", partial(single_score_icc, model="1"))
    if measures.has_categories(sample):
        recipes |= {key: find_metric(key, scale).recipe for key in ("cohen_kappa", "fleiss_kappa", "gwet_ac")}
    level = "nominal" if scale.is_binary else scale.kind
    recipes["krippendorff_alpha"] = find_metric("krippendorff_alpha", scale, level=level).recipe
    return recipes | {key: metric.recipe for key, metric in measures.closeness_metrics(sample).items()}


def _physicians(paired: Sample, metric: Metric, options: Options) -> dict[str, Physician]:
    """Put each physician in the judge's place."""
    agreement = recipe(metric.label, metric.against_singles, 1)
    bias = recipe("bias", bias_statistic, 1)
    has_order = paired.scale.has_order
    physicians = {}
    for index in paired.active_raters:
        theirs = paired.keep(paired.scored_by(index)[paired.unit])
        sample = theirs.only([index, *theirs.active_raters[theirs.active_raters != index]])
        physicians[paired.raters[index]] = Physician(
            agreement=attempt(agreement, sample, options),
            bias=attempt(bias, sample, options) if has_order else None,
        )
    return physicians
