"""Fitting the rater model for a report, and taking its tables."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from agreement.bayes import (
    Diagnostics,
    Placement,
    RaterFit,
    fingerprints_of,
    fit_rater_model,
    panel_notes,
    prepare,
)
from agreement.core import Note, Notes, Progress, RatingsError, calling_the_panel, listed, with_code
from agreement.matrix import RaterMatrix, parts_of
from agreement.study.deidentify import Key
from agreement.study.design import Design
from agreement.study.plan import Plan

_MOST_ITEMS = 10
_MANY_SCORES, _FEW_PHYSICIANS = 5_000, 20
_ABOUT_THE_FIT = ("unconverged", "wide-ranges", "cluster-fixed")
_REFIT = "Fit the model to the ratings that you report, or pass fit=True."


@dataclass(frozen=True, kw_only=True)
class Model:
    """The tables of a fitted rater model, as `RaterFit` gives them."""

    method: str
    unit: str
    is_nominal: bool
    confidence_level: float
    prior_dominated: bool
    converged: bool
    diagnostics: Diagnostics
    placements: Mapping[str, Placement]
    bias: pd.DataFrame
    noise: pd.DataFrame
    population: pd.DataFrame
    prior_sensitivity: pd.DataFrame | None
    run_noise: pd.DataFrame
    group_bias: pd.DataFrame | None
    prevalence: pd.DataFrame | None
    score_check: pd.DataFrame
    agreement_check: pd.DataFrame
    # For each judge with item ranges, the items furthest outside them: score, low, high.
    furthest_items: Mapping[str, pd.DataFrame]
    notes: Notes


def fitted_tables(
    ratings: RaterMatrix, design: Design, plan: Plan, progress: Progress
) -> tuple[Model | None, str]:
    """Return the model's tables, or why there are none. This may run in another process."""
    with calling_the_panel(plan.panel_name):
        by, notes = breakdown(ratings, design, plan)
        try:
            fit = fit_for(ratings, by, plan, progress)
        except RatingsError as error:
            return None, error.problems
        return tables_of(fit, notes), ""


def breakdown(ratings: RaterMatrix, design: Design, plan: Plan) -> tuple[str | None, Notes]:
    """Return the groups by which the model gives a judge's bias, or a note if it must not."""
    if plan.by is None or not (design.scale.has_order and ratings.judges):
        return None, ()
    try:
        notes = prepare(ratings, bias_by=plan.by, pool=True).notes
    except RatingsError:  # such as a task with one system, whose overall fit is still wanted
        return None, ()
    if not with_code(notes, "cluster-fixed"):
        return plan.by, ()
    text = (
        f"The model gives no bias by {plan.by}. Those groups are the study's clusters, and fixing them would "
        "make the overall intervals too narrow."
    )
    return None, (Note("no-group-bias", text),)


def fit_for(ratings: RaterMatrix, by: str | None, plan: Plan, progress: Progress) -> RaterFit:
    # A large study's posterior is near normal, so half the draws pass the checks, unless raters are many.
    parts = parts_of(ratings)
    n_scores = (parts.roles[parts.rating_rater] == "panel").sum()
    draws = 500 if n_scores >= _MANY_SCORES and len(ratings.panel) <= _FEW_PHYSICIANS else 1000
    return fit_rater_model(ratings, bias_by=by, draws=draws, progress=progress, **plan.shared())


def require_same_study(fit: RaterFit, ratings: RaterMatrix) -> None:
    """Refuse a fit whose raters, items or scores are not those of the ratings."""
    study = prepare(ratings, pool=True)
    if strangers := (set(fit.panel) ^ set(study.panel)) | (set(fit.judges) - set(study.judges)):
        raise RatingsError(
            f"the fit and the ratings differ in the raters {listed(sorted(strangers))}", _REFIT
        )
    if fit.n_items != study.n_items:
        raise RatingsError(
            f"the fit is of {fit.n_items:,} items, and the ratings have {study.n_items:,}", _REFIT
        )
    if changed := [
        name for name, hashed in fingerprints_of(fit).items() if hashed != study.fingerprints[name]
    ]:
        raise RatingsError(
            f"the fit was made from other scores, scales, items, cases, clusters or weights of {listed(changed)}",
            _REFIT,
        )


def tables_of(fit: RaterFit, notes: Notes) -> Model:
    try:
        group_bias = fit.group_bias()
    except RatingsError:
        group_bias = None
    placements, furthest = {judge: fit.placement(judge) for judge in fit.judges}, dict(_furthest_items(fit))
    if not furthest and any(judge.usable and judge.share_outside for judge in placements.values()):
        text = "The fit was saved without its items, so those furthest outside their ranges are not listed."
        notes += (Note("no-items", text, advice="Fit again, and save with items=True."),)
    return Model(
        method=fit.method,
        unit=fit.unit,
        is_nominal=fit.is_nominal,
        confidence_level=fit.confidence_level,
        prior_dominated=fit.prior_dominated,
        converged=fit.diagnostics.ok,
        diagnostics=fit.diagnostics,
        placements=placements,
        bias=fit.bias(),
        noise=fit.noise(),
        population=fit.population(),
        prior_sensitivity=fit.prior_sensitivity() if fit.prior_dominated and not fit.is_nominal else None,
        run_noise=fit.run_noise(),
        group_bias=group_bias,
        prevalence=fit.prevalence() if fit.is_nominal else None,
        score_check=fit.score_check(),
        agreement_check=fit.agreement_check(),
        furthest_items=furthest,
        notes=fit.notes + notes,
    )


def deidentified_tables(fit: RaterFit, ratings: RaterMatrix, key: Key) -> Model:
    """Take the tables of a fit that was made from the ratings with their own ids, reasons and raters' names."""
    # Its notes about the ratings are worded afresh, from the de-identified copy.
    notes = (*with_code(fit.notes, *_ABOUT_THE_FIT), *panel_notes(fit), *prepare(ratings, pool=True).notes)
    codes = [note.code for note in fit.notes]
    if "uncoded" not in codes:  # as they are in the first version of a saved fit
        notes = tuple(note for code in codes for note in with_code(notes, code))
    fit = copy.copy(fit)
    fit.notes = tuple(dict.fromkeys(notes))
    tables, positions = tables_of(fit, ()), {item: label for label, item in key.items.items()}
    furthest = {judge: table.rename(positions, level=0) for judge, table in tables.furthest_items.items()}
    return key.coded(replace(tables, furthest_items=furthest))


def _furthest_items(fit: RaterFit) -> Iterator[tuple[str, pd.DataFrame]]:
    for judge in (name for name in fit.judges if name not in fit.diagnostics.unusable):
        try:
            table = fit.item_placement(judge)
        except RatingsError:  # unordered labels, a scale of its own, or a fit saved without its items
            continue
        table = table.loc[table["outside"].fillna(False), ["score", "low", "high"]]
        from_middle = (table["score"] - (table["low"] + table["high"]) / 2).abs()
        ranks = pd.DataFrame(
            {"beyond": from_middle - (table["high"] - table["low"]) / 2, "middle": from_middle}
        )
        yield judge, table.loc[ranks.nlargest(_MOST_ITEMS, ["beyond", "middle"]).index]
