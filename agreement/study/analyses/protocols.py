"""The benchmark protocols that a matrix calls for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from agreement import protocols
from agreement.core import Note, Notes, RatingsError, listed, with_code, without_code
from agreement.matrix import (
    Parts,
    RaterMatrix,
    id_text,
    parts_of,
    rater_indices,
    standard_raters,
    strata_names,
    subset,
    unit_column,
    unit_groups,
)
from agreement.protocols import PHYSICIANS, PreferenceScores, RubricScores, SelfPreference, SystemScores
from agreement.study.analysis import Context
from agreement.study.strata import group_name, split

SYSTEM = "system"
_MOST_GROUPS = 40
_RUBRIC_SPLITS = ("theme", "axis", "level")


@dataclass(frozen=True, kw_only=True)
class Rubric:
    """The leading grader's results in full, its scores on parts of the rubrics, and the other graders' scores."""

    main: RubricScores
    parts: Mapping[str, pd.DataFrame]
    other_graders: Mapping[str, pd.DataFrame]
    notes: Notes


def _varies(parts: Parts, name: str) -> bool:
    return name in parts.attributes and len(pd.unique(parts.attributes[name])) > 1


def benchmark_table(study: Context) -> protocols.BenchmarkTable | None:
    ratings, parts, plan = study.ratings, study.parts, study.plan
    is_suite = _varies(parts, "task") and ratings.judges and strata_names(parts) == ("task",)
    if not ratings.panel or not (is_suite or parts.source.get("format") == "GRAND-ROUNDS"):
        return None
    return protocols.benchmark_table(
        ratings,
        plan.in_order(ratings.judges),
        primary=plan.primary,
        margin=plan.margin if plan.metric in (None, "qwk") else None,  # else it is in another metric's units
        confidence_level=plan.level,
        rng=plan.seed,
    )


def meta_evaluations(study: Context) -> dict[str, protocols.MetaEvaluation]:
    ratings, parts, plan = study.ratings, study.parts, study.plan
    has_themes = "theme" in parts.attributes or parts.source.get("format") == "HealthBench meta-eval"
    if not (has_themes and len(ratings.panel) > 1 and all(scale.is_binary for scale in set(parts.scales))):
        return {}
    margin = (plan.margin or 0.0) if plan.metric == "macro_f1" else 0.0
    return {
        judge: protocols.meta_evaluation(
            ratings, judge, margin=margin, confidence_level=plan.level, rng=plan.seed
        )
        for judge in plan.in_order(ratings.judges)
    }


def findings(study: Context) -> dict[str, pd.DataFrame]:
    ratings, parts, plan = study.ratings, study.parts, study.plan
    by_finding = strata_names(parts) == ("criterion",) and len(parts.criteria) <= _MOST_GROUPS
    has_own_kinds = len({scale.kind for scale in parts.scales}) > 1
    if not (by_finding and len(ratings.panel) > 1 and (has_own_kinds or _varies(parts, protocols.CERTAINTY))):
        return {}
    tables = {
        judge: protocols.finding_table(parts, judge, plan.options())
        for judge in plan.in_order(ratings.judges)
    }
    return {judge: table for judge, table in tables.items() if len(table)}


def rubric(study: Context) -> Rubric | None:
    ratings, parts, plan = study.ratings, study.parts, study.plan
    if not protocols.is_rubric(parts) and plan.threshold is None:
        return None
    compared = SYSTEM if SYSTEM in parts.attributes else plan.by
    # Subsets are runs of their own over some of the same prompts, so they are never mixed.
    by = [name for name in (compared, "subset" if _varies(parts, "subset") else None) if name]
    graders: list[str | None] = [*plan.in_order(ratings.judges), *([None] if ratings.panel else [])]

    def scores(names: list[str], grader: str | None, **asked: Any) -> protocols.RubricScores:
        names = list(dict.fromkeys(names))
        return protocols.rubric_scores(
            ratings, by=names or None, grader=grader, confidence_level=plan.level, **asked
        )

    main = scores(by, graders[0], threshold=plan.threshold, control=plan.control)
    splits = [name for name in dict.fromkeys([*_RUBRIC_SPLITS, plan.by]) if name and name not in by]
    pieces = {name: scores([*by, name], graders[0], k=[]) for name in splits if _varies(parts, name)}
    extra = [note for found in pieces.values() for note in with_code(found.notes, "no-positive-points")]
    others = {}
    for grader in graders[1:]:
        try:
            others[grader or PHYSICIANS] = scores(by, grader, k=[])
        except RatingsError as error:  # such as physicians who graded only some criteria of each rubric
            extra.append(Note("not-run", error.problems))
    extra += [
        note
        for found in others.values()
        for note in without_code(found.notes, "unequal-graders")  # only their means are shown
        if note.is_warning or note.code == "missing-scores"
    ]
    return Rubric(
        main=main,
        parts={name: found.scores for name, found in pieces.items()},
        other_graders={name: found.scores for name, found in others.items()},
        notes=tuple(dict.fromkeys([*main.notes, *extra])),
    )


def _with_means(ratings: RaterMatrix) -> tuple[RaterMatrix | None, list[str], Notes]:
    """Return the ratings that have a mean, the names that split them, and a note on any left out."""
    parts = parts_of(ratings)
    if protocols.is_rubric(parts):
        return ratings, [name for name in ("task", "subset") if _varies(parts, name)], ()
    has_mean = np.array([scale.has_order for scale in parts.scales])
    if not has_mean.any():
        return None, [], (Note("no-order", "Unordered labels have no mean."),)
    if len(parts.criteria) > _MOST_GROUPS:
        said = f"The {len(parts.criteria):,} criteria are over {_MOST_GROUPS}, and have no points to sum by."
        return None, [], (Note("many-criteria", said),)
    if has_mean.all():
        return ratings, list(strata_names(parts)), ()
    kept = RaterMatrix(subset(parts, has_mean[parts.unit_criterion[parts.rating_unit]]))
    note = Note("no-order", f"Unordered labels have no mean: {listed(parts.criteria[~has_mean])}.")
    return kept, list(strata_names(parts)), (note,)


def systems(study: Context) -> dict[str, dict[str, SystemScores]]:
    ratings, parts, plan = study.ratings, study.parts, study.plan
    usable, strata, notes = _with_means(ratings)
    order, control = plan.order, plan.control
    names = [SYSTEM] if _varies(parts, SYSTEM) else []
    if plan.by is not None and plan.by not in (*names, *strata, protocols.CERTAINTY):
        names += [plan.by] if len(pd.unique(unit_column(parts, plan.by))) > 1 else []
    if protocols.is_rubric(parts):
        # The rubric's own section has one grader's scores; only a correction adds to it.
        names = [name for name in names if name not in _RUBRIC_SPLITS]
        if order is None and not (ratings.panel and ratings.judges):
            return {}
    if usable is None or not names:
        if order is not None or (control is not None and not protocols.is_rubric(parts)):
            raise RatingsError(
                "there are no groups with a mean score to compare", "Name their attribute as by."
            )
        if names:
            raise RatingsError(notes[0].text)
        return {}
    results: dict[str, dict[str, SystemScores]] = {name: {} for name in names}
    judges: list[str | None] = [*plan.in_order(usable.judges)]
    for name in names:
        for judge in judges or [None]:
            scores = protocols.system_scores(
                usable,
                by=[name, *strata],
                judge=judge,
                control=control if name == names[0] else None,
                order=order if name == names[-1] else None,
                confidence_level=plan.level,
            )
            results[name][judge or PHYSICIANS] = replace(scores, notes=(*scores.notes, *notes))
    return results


def self_preference(study: Context) -> dict[str, SelfPreference]:
    plan, own, (usable, strata, _) = study.plan, study.plan.own, _with_means(study.ratings)
    if own is not None:
        unit_column(study.parts, SYSTEM)
    if usable is None or SYSTEM not in usable.attributes or len(usable.raters) < 2:
        return {}
    parts, results = parts_of(usable), {}
    for key, units in unit_groups(parts, strata) if strata else [("all", None)]:
        piece = parts if units is None else subset(parts, units[parts.rating_unit])
        systems = set(map(id_text, piece.attributes[SYSTEM]))
        if own is None:
            links, present = None, bool(protocols.own_systems(piece, SYSTEM))
        else:  # a pair that one task lacks is no fault; one that all lack is
            known = set(map(id_text, parts.attributes[SYSTEM]))
            links = {
                judge: system
                for judge, system in own.items()
                if (judge in piece.raters and system in systems)
                or judge not in parts.raters
                or system not in known
            }
            present = bool(links)
        if present and len(systems) > 1:
            results[group_name(key)] = protocols.self_preference(
                RaterMatrix(piece), links, confidence_level=plan.level
            )
    return results


def leaderboards(study: Context) -> dict[str, dict[str, PreferenceScores]]:
    """Return each grader's leaderboard by task."""
    ratings, parts, plan, own = study.ratings, study.parts, study.plan, study.plan.own or {}
    if plan.order is not None or plan.control is not None:
        raise RatingsError(
            "votes have no mean score to order, or to set against a control", "Leave those out."
        )
    rater_indices(parts, own)
    boards: dict[str, dict[str, PreferenceScores]] = {}
    reasons = []
    for task, piece in split(parts, plan)[1].items():
        votes = ratings if piece is parts else RaterMatrix(piece)
        graders: list[str | None] = [None] if len(standard_raters(piece)) else []
        for judge in [*graders, *plan.in_order(votes.judges)]:
            try:
                found = protocols.preference_scores(votes, judge, own=own.get(judge or ""), **plan.shared())
            except RatingsError as error:
                if judge in own:
                    raise
                reasons.append(error.problems if piece is parts else f"On {task}, {error.problems}")
            else:
                boards.setdefault(task, {})[judge or PHYSICIANS] = found
    if reasons:
        study.not_run["leaderboard"] = " ".join(reasons)
    return boards
