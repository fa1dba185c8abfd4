"""Running a plan on a rater matrix."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from agreement.bayes import RaterFit
from agreement.coefficients import find_metric
from agreement.comparison import RULES
from agreement.core import Progress, RatingsError, listed, noting_seeds, suggestion, with_code
from agreement.inference import take_sample
from agreement.matrix import (
    Parts,
    RaterMatrix,
    parts_of,
    standard_raters,
    strata_names,
    unit_groups,
    with_looks,
)
from agreement.study.analyses import accuracy, judge_bias, judges, measures, model
from agreement.study.analyses.design import describe_design, rater_counts
from agreement.study.analyses.panel import analyse_panel
from agreement.study.analyses.protocols import analyse_protocols
from agreement.study.analyses.remedies import before_and_after
from agreement.study.deidentify import deidentified
from agreement.study.inputs import Inputs, with_ensemble
from agreement.study.key import Key
from agreement.study.nouns import PHYSICIANS, Noun, own_words
from agreement.study.plan import Plan
from agreement.study.provenance import record_provenance, software_versions
from agreement.study.results import Design, Model, Pairs, Results, Task
from agreement.study.side_by_side import n_workers, side_by_side
from agreement.study.strata import chosen_tasks, on_the_panels_scale, split, without_raters
from agreement.study.unused import with_seed_use, with_unused

_MOST_SUBGROUPS = 30
_NAMING_RATERS = ("primary", "ensemble", "leave_out", "against", "own", "amendment")


@dataclass(frozen=True)
class Classical:
    """A study's results without the rater model, and what it takes to add that later."""

    results: Results
    plan: Plan
    pieces: Mapping[str, RaterMatrix]
    # The chosen ratings with their own ids and names, which are those of a fit that the user made.
    identified: Parts

    @property
    def awaiting_model(self) -> Results:
        """The results to publish while the model is fitted. They say so, since the fit may never end."""
        return replace(self.results, model_pending=True)

    def with_model(self, progress: Progress, fit: RaterFit | None = None) -> Results:
        """Fit the rater model to each task or criterion, or take the fit that is given."""
        results = self.results
        if fit is not None and len(self.pieces) > 1:
            raise RatingsError(
                f"one fit cannot stand for each {results.split_by} ({listed(self.pieces, 6)})",
                "Pass fit=True to fit the model to each, or select one first.",
            )
        if fit is not None:
            model.require_same_study(fit, RaterMatrix(self.identified))
        jobs = {
            name: partial(_model_of, piece, results.analyses[name].design, self.plan)
            if fit is None
            else partial(_given_model, fit, piece, results.key)
            for name, piece in self.pieces.items()
        }
        if n_workers(len(jobs)) > 1:
            found = side_by_side(list(jobs.values()), f"Fitting {len(jobs)} rater models", progress)
        else:
            found = [
                jobs[name](advance) for name, _, advance in _in_turn(self.pieces, results.split_by, progress)
            ]
        analyses = {
            name: replace(results.analyses[name], model=tables, why_no_model=why)
            for name, (tables, why) in zip(jobs, found, strict=True)
        }
        has_model = any(one.model for one in analyses.values())
        results = with_seed_use(results, results.used_seed or (has_model and fit is None))
        versions = software_versions(with_model=has_model)
        return replace(results, analyses=analyses, provenance=replace(results.provenance, versions=versions))


def run_plan(inputs: Inputs, plan: Plan, progress: Progress = lambda step, share: None) -> Classical:
    """Analyse each task or criterion. Every verdict is here, for none depends on the rater model."""
    given = with_ensemble(inputs.ratings, plan.ensemble)
    as_read = with_looks(parts_of(given), plan.looks)
    # Faults in the plan are worded with the user's own names.
    identified = chosen_tasks(without_raters(as_read, plan), plan)
    _check_plan(given if identified is as_read else RaterMatrix(identified), plan)
    probes = judge_bias.read_probes(inputs.probes, identified, plan)
    whole, key = deidentified(as_read, plan)
    plan = replace(plan, **{name: key.coded(getattr(plan, name)) for name in _NAMING_RATERS})
    probes = {key.coded(name): key.coded(probe) for name, probe in probes.items()}
    parts = chosen_tasks(without_raters(whole, plan), plan)
    ratings, strata = RaterMatrix(parts), split(parts, plan)
    seeds: set[int] = set()
    with noting_seeds(seeds):
        protocols = analyse_protocols(on_the_panels_scale(ratings), plan)
    if len(ratings.raters) < 2 and not (protocols and (ratings.judges or parts.pair)):
        raise RatingsError(
            f"all the scores are from one rater, {identified.raters[0]!r}, and agreement needs two",
            "Add another rater's scores, or check which column names the raters.",
        )

    pieces = {name: ratings if one is parts else RaterMatrix(one) for name, one in strata.parts.items()}
    accuracy.require_usable_cutoff(parts, plan)
    analyses = {}
    for name, piece, advance in _in_turn(pieces, strata.split_by, progress):
        advance("Measuring agreement", 0)
        with noting_seeds(seeds):
            analyses[name] = _analyse(piece, plan, len(pieces))
    judge_name = plan.judge_name or ("automated judge" if parts.judge_scales else "LLM judge")
    results = Results(
        title=plan.title or _title(ratings, judge_name, plan.panel_name or PHYSICIANS),
        panel_name=plan.panel_name or PHYSICIANS,
        judge_name=judge_name,
        description=plan.description or "",
        amendment=plan.amendment or "",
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
        notes=(*parts.notes, *strata.notes, *judge_bias.probe_notes(probes)),
        guesses=parts.guesses,
        provenance=key.coded(record_provenance(parts_of(inputs.ratings), inputs.paths, bool(plan.item_ids))),
        item_ids=bool(plan.item_ids),
        key=key,
    )
    results = with_unused(results, bool(strata_names(parts)))
    return Classical(with_seed_use(results, plan.options().seed in seeds), plan, pieces, identified)


def _in_turn(
    pieces: Mapping[str, RaterMatrix], split_by: str, progress: Progress
) -> Iterator[tuple[str, RaterMatrix, Progress]]:
    """Give each task or criterion with its own part of the progress."""

    def advance(name: str, done: int, label: str, share: float) -> None:
        progress(f"{name}: {label}" if split_by else label, (done + share) / len(pieces))

    for done, (name, piece) in enumerate(pieces.items()):
        yield name, piece, partial(advance, name, done)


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


def _analyse(ratings: RaterMatrix, plan: Plan, n_tasks: int) -> Task:
    parts = parts_of(ratings)
    raters = np.union1d(np.flatnonzero(parts.roles == "judge"), standard_raters(parts))
    on_scale = raters[~np.isin(parts.raters[raters], list(parts.judge_scales))]
    everyone = take_sample(parts, on_scale if len(on_scale) else raters[:1], reads=None, adjudication=True)
    usual = measures.suitable_metric(everyone)
    plan = replace(plan, metric=plan.metric or usual)
    metric = plan.question().metric_for(everyone)
    design = describe_design(parts, everyone)
    plan = plan if accuracy.divides(design.scale, plan.cutoff) else replace(plan, cutoff=None)
    plan = plan if design.can_generalize else replace(plan, generalize=None)
    pairs = judges.pair_all(ratings, design, plan, n_tasks)
    has_outlier = any(with_code(pair.comparison.cautions, "outlying-physician") for pair in pairs.values())
    left_out = judges.without_each_physician(pairs)
    accuracies = accuracy.of_each_judge(ratings, design, pairs, plan)
    return Task(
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
        judges_paired=judges.pairing_of(pairs, plan),
        accuracy=accuracies,
        unweighted_accuracy=accuracy.as_graded(ratings, design, pairs, plan, accuracies),
        length_bias=judge_bias.by_length(parts, pairs, plan),
        remedies=before_and_after(ratings, plan),
        panel=analyse_panel(ratings, metric, plan, has_outlier),
        judge_pairs=_judge_pairs(parts, design, usual, plan),
        self_agreement=judges.repeatability(ratings, design, usual, plan),
    )


def _judge_pairs(parts: Parts, design: Design, usual: str, plan: Plan) -> Pairs:
    sample = take_sample(parts, np.flatnonzero(parts.roles == "judge"), any_scale=True).stratified()
    key = "spearman" if design.judge_scales else usual
    return measures.rater_pairs(sample, {key: find_metric(key, design.scale)}, plan.options())


def _model_of(
    ratings: RaterMatrix, design: Design, plan: Plan, progress: Progress
) -> tuple[Model | None, str]:
    """Return the model's tables, or why there are none."""
    by, notes = model.breakdown(ratings, design, plan)
    try:
        fit = model.fit_for(ratings, by, plan, progress)
    except RatingsError as error:
        return None, error.problems
    return model.tables_of(fit, notes), ""


def _given_model(
    fit: RaterFit, ratings: RaterMatrix, key: Key, progress: Progress
) -> tuple[Model | None, str]:
    return model.deidentified_tables(fit, ratings, key), ""
