"""Running a plan on a rater matrix."""

from dataclasses import replace
from functools import partial

import numpy as np

from agreement.bayes import RaterFit
from agreement.coefficients import find_metric
from agreement.comparison import RULES
from agreement.core import Progress, RatingsError, listed, suggestion, with_code
from agreement.inference import take_sample
from agreement.matrix import Parts, RaterMatrix, parts_of, standard_raters, strata_names, unit_groups
from agreement.study.analyses import accuracy, judge_bias, judges, measures, model
from agreement.study.analyses.design import describe_design, rater_counts
from agreement.study.analyses.panel import analyse_panel
from agreement.study.analyses.protocols import analyse_protocols
from agreement.study.analyses.remedies import before_and_after
from agreement.study.inputs import Inputs
from agreement.study.nouns import PHYSICIANS, Noun, own_words
from agreement.study.plan import Plan
from agreement.study.provenance import record_provenance
from agreement.study.results import Analysis, Design, Pairs, Results
from agreement.study.strata import chosen_tasks, on_the_panels_scale, split, without_raters
from agreement.study.unused import with_unused

_MOST_SUBGROUPS = 30


def run_plan(
    inputs: Inputs, plan: Plan, fit: RaterFit | bool = False, progress: Progress = lambda step, share: None
) -> Results:
    """Analyse each task or criterion. With ``fit=True`` the rater model is fitted to each."""
    whole = parts_of(inputs.ratings)
    parts = chosen_tasks(without_raters(whole, plan), plan)
    ratings = inputs.ratings if parts is whole else RaterMatrix(parts)
    _check_plan(ratings, plan)
    strata = split(parts, plan)
    if isinstance(fit, RaterFit) and len(strata.parts) > 1:
        raise RatingsError(
            f"one fit cannot stand for each {strata.split_by} ({listed(strata.parts, 6)})",
            "Pass fit=True to fit the model to each, or select one first.",
        )
    probes = judge_bias.read_probes(inputs.probes, plan)
    protocols = analyse_protocols(on_the_panels_scale(ratings), plan)
    if len(ratings.raters) < 2 and not (protocols and ratings.judges):
        raise RatingsError(
            f"all the scores are from one rater, {ratings.raters[0]!r}, and agreement needs two",
            "Add another rater's scores, or check which column names the raters.",
        )

    def advance(name: str, done: int, label: str, share: float) -> None:
        progress(f"{name}: {label}" if strata.split_by else label, (done + share) / len(strata.parts))

    # Every classical analysis comes first, so that a plan that does not suit one fails before any sampling.
    pieces = {name: ratings if one is parts else RaterMatrix(one) for name, one in strata.parts.items()}
    accuracy.require_usable_cutoff(parts, plan)
    analyses = {}
    for done, (name, piece) in enumerate(pieces.items()):
        advance(name, 0 if fit is True else done, "Measuring agreement", 0)
        analyses[name] = _analyse(piece, plan, len(pieces))
    if fit:
        for done, (name, piece) in enumerate(pieces.items()):
            modelled = on_the_panels_scale(piece)
            analyses[name] = _with_model(analyses[name], modelled, plan, fit, partial(advance, name, done))
    judge_name = plan.judge_name or ("automated judge" if parts.judge_scales else "LLM judge")
    results = Results(
        title=plan.title or _title(ratings, judge_name, plan.panel_name or PHYSICIANS),
        panel_name=plan.panel_name or PHYSICIANS,
        judge_name=judge_name,
        description=plan.description or "",
        simulated=bool(parts.source.get("simulated")),
        n_items=len(parts.items),
        n_cases=len(ratings.cases),
        n_scores=int(np.isfinite(parts.score).sum()),
        n_physicians=len(ratings.panel),
        n_judges=len(ratings.judges),
        panel=ratings.panel,
        judges=tuple(plan.in_order(ratings.judges)),
        reference=ratings.reference,
        raters=rater_counts(parts, has_mean=False),
        own_words=own_words(whole, inputs.paths, plan),
        choices=plan.choices(", ".join(dict.fromkeys(one.metric for one in analyses.values()))),
        split_by=strata.split_by,
        analyses=analyses,
        protocols=protocols,
        probes=probes,
        notes=(*parts.notes, *strata.notes, *judge_bias.probe_notes(probes, parts)),
        guesses=parts.guesses,
        provenance=record_provenance(whole, inputs.paths, any(one.model for one in analyses.values())),
    )
    return with_unused(results, bool(strata_names(parts)))


def _title(ratings: RaterMatrix, judge_name: str, panel_name: str) -> str:
    judges, panel = (Noun.of(name).plural for name in (judge_name, panel_name))
    if not ratings.judges:
        return "Agreement of raters"
    if not ratings.panel:
        return f"Agreement of {judges} with {'a reference' if ratings.reference else 'each other'}"
    return f"Agreement of {judges} with {panel}"


def _check_plan(ratings: RaterMatrix, plan: Plan) -> None:
    if plan.primary is not None and plan.primary not in ratings.judges:
        raise RatingsError(
            f"the primary judge {plan.primary!r} is not among the judges",
            suggestion(plan.primary, ratings.judges),
        )
    if plan.against is not None and plan.against not in (standards := [*RULES, *ratings.raters]):
        raise RatingsError(f"against={plan.against!r} is unknown", suggestion(plan.against, standards))
    if plan.by is not None:
        for number, _ in enumerate(unit_groups(parts_of(ratings), [plan.by])):
            if number == _MOST_SUBGROUPS:
                raise RatingsError(
                    f"{plan.by!r} makes more than {_MOST_SUBGROUPS} subgroups",
                    "Choose an attribute with a few values, such as the system.",
                )


def _analyse(ratings: RaterMatrix, plan: Plan, n_tasks: int) -> Analysis:
    parts = parts_of(ratings)
    raters = np.union1d(np.flatnonzero(parts.roles == "judge"), standard_raters(parts))
    on_scale = raters[~np.isin(parts.raters[raters], list(parts.judge_scales))]
    everyone = take_sample(parts, on_scale if len(on_scale) else raters[:1])
    usual = measures.suitable_metric(everyone)
    plan = replace(plan, metric=plan.metric or usual)
    metric = plan.question().metric_for(everyone)
    design = describe_design(parts, everyone)
    plan = plan if accuracy.divides(design.scale, plan.cutoff) else replace(plan, cutoff=None)
    plan = plan if design.can_generalize else replace(plan, generalize=None)
    pairs = judges.pair_all(ratings, design, plan, n_tasks)
    has_outlier = any(with_code(pair.comparison.cautions, "outlying-physician") for pair in pairs.values())
    left_out = judges.without_each_physician(pairs)
    return Analysis(
        metric=metric.key,
        metric_label=metric.label,
        definition=metric,
        design=design,
        comparisons={name: pair.comparison for name, pair in pairs.items()},
        judges={
            name: judges.judge_detail(parts, pair, plan, left_out.get(name, {}))
            for name, pair in pairs.items()
        },
        judge_differences=judges.between_judges(parts, pairs, plan),
        accuracy=accuracy.of_each_judge(ratings, design, pairs, plan),
        length_bias=judge_bias.by_length(parts, pairs, plan),
        remedies=before_and_after(ratings, plan),
        panel=analyse_panel(ratings, metric, plan, has_outlier),
        judge_pairs=_judge_pairs(parts, design, usual, plan),
        self_agreement=judges.repeatability(ratings, design, usual, plan),
    )


def _judge_pairs(parts: Parts, design: Design, usual: str, plan: Plan) -> Pairs:
    sample = take_sample(parts, np.flatnonzero(parts.roles == "judge"), any_scale=True)
    key = "spearman" if design.judge_scales else usual
    return measures.rater_pairs(sample, {key: find_metric(key, design.scale)}, plan.options())


def _with_model(
    analysis: Analysis, ratings: RaterMatrix, plan: Plan, fit: RaterFit | bool, progress: Progress
) -> Analysis:
    if isinstance(fit, RaterFit):
        model.require_same_study(fit, ratings)
    else:
        try:
            fit = model.fit_for(ratings, analysis.design, plan, progress)
        except RatingsError as error:
            return replace(analysis, why_no_model=str(error))
    return replace(analysis, model=model.tables_of(fit))
