"""Running a plan on a rater matrix."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from agreement.bayes import RaterFit
from agreement.comparison import RULES
from agreement.core import (
    Noun,
    Progress,
    RatingsError,
    calling_the_panel,
    listed,
    noting_seeds,
    noun,
    suggestion,
    warning,
)
from agreement.matrix import (
    Parts,
    RaterMatrix,
    parts_of,
    strata_names,
    unit_column,
    with_looks,
)
from agreement.study.analyses import ANALYSES, accuracy, judges, model
from agreement.study.analysis import Context, Record, TaskContext, is_empty, run_analyses
from agreement.study.deidentify import deidentified
from agreement.study.design import rater_counts
from agreement.study.inputs import Inputs, read_probes, with_ensemble
from agreement.study.measures import divides
from agreement.study.parallel import in_parallel, share_of
from agreement.study.plan import Plan
from agreement.study.provenance import record_provenance, software_versions
from agreement.study.results import Results, Task
from agreement.study.strata import WHOLE, chosen_tasks, split, without_raters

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
                f"one fit cannot stand for each {results.task_noun.singular} ({listed(self.pieces, 6)})",
                "Pass fit=True to fit the model to each, or select one first.",
            )
        if fit is None:
            jobs = {
                name: partial(model.fitted_tables, piece, results.analyses[name].design, self.plan)
                for name, piece in self.pieces.items()
            }
            found = in_parallel(jobs, f"Fitting {len(jobs)} rater models", progress)
        else:
            model.require_same_study(fit, RaterMatrix(self.identified))
            with calling_the_panel(self.plan.panel_name):
                found = [
                    (model.deidentified_tables(fit, piece, results.key), "") for piece in self.pieces.values()
                ]
        analyses = {
            name: Task(**vars(results.analyses[name]) | {"model": tables, "why_no_model": why})
            for name, (tables, why) in zip(self.pieces, found, strict=True)
        }
        has_model = any(task.model for task in analyses.values())
        if has_model and fit is None:
            seed = replace(results.choices["seed"], why_unused="")
            results = replace(results, used_seed=True, choices={**results.choices, "seed": seed})
        versions = software_versions(with_model=has_model)
        return replace(results, analyses=analyses, provenance=replace(results.provenance, versions=versions))


def run_plan(inputs: Inputs, plan: Plan, progress: Progress = lambda step, share: None) -> Classical:
    """Analyse each task or criterion. Every verdict is here, for none depends on the rater model."""
    with calling_the_panel(plan.panel_name):
        return _run(inputs, plan, progress)


def _run(inputs: Inputs, plan: Plan, progress: Progress) -> Classical:
    given = with_ensemble(inputs.ratings, plan.ensemble)
    in_the_key = dict(parts_of(given).source.get("plan", {}))
    if in_the_key.get("primary") not in set(given.judges) - set(plan.leave_out or ()):
        in_the_key.pop("primary", None)
    plan = replace(plan, **{name: value for name, value in in_the_key.items() if getattr(plan, name) is None})
    as_read = with_looks(parts_of(given), plan.looks)
    # Faults in the plan are worded with the user's own names.
    identified = chosen_tasks(without_raters(as_read, plan), plan)
    _check_plan(given if identified is as_read else RaterMatrix(identified), plan)
    probes = read_probes(inputs, identified, plan)
    whole, key = deidentified(as_read, plan)
    plan = replace(plan, **{name: key.coded(getattr(plan, name)) for name in _NAMING_RATERS})
    probes = {key.coded(name): key.coded(probe) for name, probe in probes.items()}
    parts = chosen_tasks(without_raters(whole, plan), plan)
    ratings, (split_by, split_parts, pooled) = RaterMatrix(parts), split(parts, plan)
    seeds: set[int] = set()
    used = {"pool"} if strata_names(parts) else set()
    with noting_seeds(seeds):
        found = run_analyses(ANALYSES, "study", Context(ratings=ratings, plan=plan), used)
    protocols = {name: result for name, result in found.items() if not is_empty(result)}
    if len(ratings.raters) < 2 and not (protocols and (ratings.judges or parts.pair)):
        raise RatingsError(
            f"all the scores are from one rater, {identified.raters[0]!r}, and agreement needs two",
            "Add another rater's scores, or check which column names the raters.",
        )

    pieces = {name: ratings if piece is parts else RaterMatrix(piece) for name, piece in split_parts.items()}
    accuracy.require_usable_cutoff(parts, plan)
    analyses = {}
    for name, piece in pieces.items():
        share_of(progress, name, list(pieces))("Measuring agreement", 0)
        with noting_seeds(seeds):
            analyses[name] = _analyse(
                name if split_by else "", TaskContext.of(piece, plan, len(pieces)), used
            )
    used.update(["primary"] if protocols else [], ["seed"] if plan.options().seed in seeds else [])
    metrics = ", ".join(dict.fromkeys(task.metric for task in analyses.values()))
    flagged = (
        warning("probe-flagged", f"{name} failed a probe for bias: {listed(probe.flagged)}.")
        for name, probe in probes.items()
        if probe.flagged
    )
    judge_name = plan.judge_name or ("automated judge" if parts.judge_scales else "LLM judge")
    results = Results(
        title=plan.title or _title(ratings, Noun.of(judge_name).plural),
        panel_name=plan.panel_name or "physicians",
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
        choices=plan.choices(metrics, used, dict(_unsuited(plan, analyses.values()))),
        split_by=split_by,
        analyses=analyses,
        protocols=protocols,
        probes=probes,
        notes=(*parts.notes, *pooled, *flagged),
        guesses=parts.guesses,
        provenance=key.coded(
            record_provenance(parts_of(inputs.ratings), parts_of(given), inputs.paths, bool(plan.item_ids))
        ),
        item_ids=bool(plan.item_ids),
        key=key,
        used_seed="seed" in used,
    )
    return Classical(results, plan, pieces, identified)


def _title(ratings: RaterMatrix, judges: str) -> str:
    if not ratings.judges:
        return "Agreement of raters"
    if not ratings.panel:
        return f"Agreement of {judges} with {'a reference' if ratings.reference else 'each other'}"
    return f"Agreement of {judges} with {noun.physicians}"


def _check_plan(ratings: RaterMatrix, plan: Plan) -> None:
    if plan.primary is not None and plan.primary not in ratings.judges:
        raise RatingsError(
            f"the primary judge {plan.primary!r} is not among the judges",
            suggestion(plan.primary, ratings.judges),
        )
    if plan.against is not None and plan.against not in (standards := [*RULES, *ratings.raters]):
        raise RatingsError(f"against={plan.against!r} is unknown", suggestion(plan.against, standards))
    if plan.by is not None and len(pd.unique(unit_column(parts_of(ratings), plan.by))) > _MOST_SUBGROUPS:
        raise RatingsError(
            f"{plan.by!r} makes more than {_MOST_SUBGROUPS} subgroups",
            "Choose an attribute with a few values, such as the system.",
        )


def _analyse(name: str, task: TaskContext, used: set[str]) -> Task:
    found = run_analyses(ANALYSES, "task", task, used)
    of_judges = (replace(task, judge=judge) for judge in task.pairs)
    return Task(
        name=name,
        metric=task.metric.key,
        metric_label=task.metric.label,
        design=task.design,
        judges={
            own.judge: Record(**judges.summary(own), **run_analyses(ANALYSES, "judge", own, used))
            for own in of_judges
        },
        **found,
        model=None,
        why_no_model="",
    )


def _unsuited(plan: Plan, tasks: Collection[Task]) -> Iterator[tuple[str, str]]:
    """Say on which tasks `TaskContext` set a declared setting aside."""
    few = [task for task in tasks if not task.design.can_generalize]
    if few and plan.generalize == "cases+raters":
        where = f" on {listed([task.name for task in few], 6)}" if few[0].name else ""
        unnamed = any(task.design.has_unnamed for task in few)
        why = "some ratings name no rater" if unnamed else f"there are under three {noun.physicians}"
        yield "generalize", f"{why}{where}, so intervals speak of these raters alone"
    if undivided := [task.name or WHOLE for task in tasks if not divides(task.design.scale, plan.cutoff)]:
        yield "cutoff", f"it does not divide the scale of {listed(undivided, 6)}"
