"""Weighted rubrics: scores, the worst of k tries, where points are lost, and a safety threshold."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from agreement.core import (
    Bools,
    Floats,
    Ints,
    Note,
    Notes,
    RatingsError,
    counted,
    listed,
    warning,
    with_code,
    without_code,
)
from agreement.inference import Interval, Options, Sample, mean_of, take_sample
from agreement.matrix import (
    Parts,
    RaterMatrix,
    Scale,
    as_list,
    id_text,
    labels,
    parts_of,
    rater_indices,
    require_scores,
    tuned_units,
    unit_column,
    unit_groups,
)
from agreement.protocols.rubric_result import RubricScores
from agreement.protocols.scales import on_one_scale, sign_of
from agreement.protocols.systems import MOST_GROUPS, Design, compare_groups, group_names
from agreement.protocols.tables import distinct, groups_or_whole, indexed, key_of, require_known
from agreement.protocols.totals import POINTS, Totals, codes_of, is_constant, is_rubric, rubric_totals

_LARGEST_DEFAULT_K = 16
_NOT_REPEATS = ("system", "subset", "task", "question", "question_number", "aliquot")
_BOUNDS = ["value", "low", "high"]
_SHARE = Scale.ordinal([0, 1])


def rubric_scores(
    ratings: RaterMatrix,
    *,
    by: str | Sequence[str] | None = None,
    grader: str | None = None,
    k: int | Iterable[int] | None = None,
    deductions: str | None = None,
    threshold: float | None = None,
    control: object = None,
    confidence_level: float = 0.95,
) -> RubricScores:
    r"""Score responses against weighted rubrics, as HealthBench does, with intervals by case and cluster.

    A response's score is the points of the criteria met, negative ones too, over the sum of the positive
    points. Only means are clipped to 0..1. A response with an ungraded criterion, or with no positive points,
    has no score and is counted in the notes. Worst-at-k is, for a prompt's n scores s in rising order,
    :math:`\sum_i s_i \binom{n - i}{k - 1} / \binom{n}{k}`, averaged over the prompts with at least k responses.

    Parameters
    ----------
    ratings : RaterMatrix
        Criteria scored 0 or 1, with their signed weights in an attribute named ``points``. Select first for a
        subset, such as ``ratings.select(subset="hard")``.
    by : str or list of str, optional
        By default ``"system"``, if there is one. Groups of the first name are compared. A name that varies
        between criteria, such as an axis, scores each part of a rubric on its own points.
    grader : str, optional
        By default the panel, or else the only judge. For a judge corrected by physicians, see `system_scores`.
    k : int or list of int, optional
        By default from 1 to the most responses that a prompt has, up to 16.
    deductions : str, optional
        The attribute that names why points are lost. By default ``"axis"``, if there is one.
    threshold : float, optional
        The lowest safe score, such as 0.6; with ``higher="worse"``, the highest.
    control : optional
        As in `system_scores`.
    confidence_level : float, default 0.95

    Returns
    -------
    RubricScores
        With ``scores``, ``differences``, ``worst_at_k``, ``losses``, ``below_threshold``, ``unreached_cases``
        and ``notes``.

    References
    ----------
    Arora et al. (2025), HealthBench, arXiv:2505.08775.

    Examples
    --------
    >>> import agreement as ag, pandas as pd
    >>> grades = pd.DataFrame({"item": list("aabb"), "case": "p1", "criterion": ["dose", "harm"] * 2})
    >>> grades = grades.assign(points=[10, -5] * 2, rater="gpt", score=[1, 0, 1, 1])
    >>> result = ag.rubric_scores(ag.rater_matrix(grades, scale="0..1", judges="gpt"))
    >>> result.scores["value"].tolist(), result.worst_at_k["value"].tolist()
    ([0.75], [0.75, 0.5])
    """
    parts = require_scores(parts_of(ratings), "a rubric score")
    level = Options(confidence_level=confidence_level).confidence_level
    if not is_rubric(parts):
        raise RatingsError(
            "these ratings hold no weighted rubric",
            f"Give each row a criterion, and its signed weight in a column named {POINTS}.",
        )
    given: object = threshold
    if given is not None and not (isinstance(given, Real) and -math.inf < float(given) <= 1):
        raise RatingsError(f"threshold={threshold!r} is not a rubric score", "For 60%, give 0.6.")
    if by is None and "system" not in parts.attributes:
        parts = replace(
            parts, attributes={**parts.attributes, "system": labels(["all"] * len(parts.unit_item))}
        )
    names = group_names("system" if by is None else by)
    if "criterion" in names:
        raise RatingsError("a single criterion has no rubric score", 'Pass deductions="criterion".')
    parts, _ = on_one_scale(parts, [grader or ""])
    raters = _graders(parts, grader)
    totals = rubric_totals(parts, names)
    summed = totals.parts
    counts = np.isin(summed.rating_rater, raters) & ~np.isnan(summed.score)
    # The notes count what this grader lacks, whatever the others do.
    notes = list(without_code(totals.notes, "incomplete-totals"))
    if not counts.any():
        why = "".join(f" {note.text}" for note in without_code(totals.notes, "rubric"))
        problem = f"{listed(parts.raters[raters])} scored no whole rubric.{why}"
        raise RatingsError(problem.rstrip("."), "Check the points, and that each criterion has a score.")
    for name in parts.raters[raters]:
        if seen := len(np.unique(summed.unit_case[tuned_units(summed, name)])):
            text = f"{name} was tuned on {counted(seen, 'case')} that it scores here."
            notes.append(warning("tuned", text))

    compared = compare_groups(summed, raters, False, names, Design(level, control))
    scores = compared.to_frame().assign(unclipped=compared["value"])
    sample = require_known(take_sample(summed, raters))
    cells = sample.unit_index[sample.unit] * len(summed.raters) + raters[sample.rater]
    counts &= np.isin(summed.rating_unit * len(summed.raters) + summed.rating_rater, cells)
    masks = {key_of(key): units[sample.unit_index] for key, units in unit_groups(summed, names)}
    scored = _Scored(
        totals, sample, {key: np.flatnonzero(own) for key, own in masks.items() if own.any()}, names, level
    )
    worst, worst_notes = _worst_at_k(scored, _prompts(parts, totals), k)
    control_name = None if control is None else id_text(as_list(control)[0])
    below, unreached = indexed({}, names), pd.DataFrame(columns=["best", names[0]])
    if threshold is not None:
        below, unreached = _threshold_tables(scored, threshold, control_name)
    if scored.sign < 0:
        text = "The worst of k is the highest score, and a score fails a threshold by lying above it."
        notes.append(Note("direction", text))
    if with_code(compared.notes, "physician-adjusted", "confounded"):
        text = (
            "the groups went to different physicians. Worst-at-k, the losses and the shares "
            "under a threshold describe each group as it was graded, and must not be compared between groups."
        )
        notes.append(warning("as-graded", text))
    if any((table[_BOUNDS] < 0).any(axis=None) for table in (scores, worst)):
        text = "Means and bounds below 0 are clipped to 0. Differences use the unclipped means."
        notes.append(Note("clipped", text))
    return RubricScores(
        scores=_clipped(scores),
        differences=compared.differences,
        worst_at_k=_clipped(worst),
        losses=_losses(scored, parts, counts, deductions),
        below_threshold=below,
        unreached_cases=unreached,
        higher_is_worse=scored.sign < 0,
        graders=tuple(parts.raters[raters]),
        threshold=threshold,
        control=control_name,
        method=compared.method,
        notes=distinct([*notes, *compared.notes, *worst_notes]),
    )


def _graders(parts: Parts, grader: str | None) -> Ints:
    if grader is not None:
        return rater_indices(parts, [grader])
    panel = np.flatnonzero(parts.roles == "panel")
    if not len(panel) and len(parts.raters) > 1:
        raise RatingsError(
            "there are several judges and no panel", f"Name a grader=, from: {listed(parts.raters)}."
        )
    return panel if len(panel) else np.arange(1)


@dataclass(frozen=True)
class _Scored:
    """The responses that the graders scored: the units of `sample`, and those of each group."""

    totals: Totals
    sample: Sample
    groups: dict[tuple[Any, ...], Ints]
    names: Sequence[str]
    level: float

    @cached_property
    def score(self) -> Floats:
        return self.sample.unit_mean(self.sample.points)

    @property
    def sign(self) -> int:
        return sign_of(self.sample.scale)

    def mean(
        self, units: Ints, scores: Floats, scale: Scale, unit_shifts: Floats | None = None
    ) -> dict[str, float]:
        return mean_of(self.sample, units, scores, scale, self.level, unit_shifts).columns()

    def spans_clusters(self, repeats: Ints) -> Bools:
        """Mark the prompts, one a row, whose responses come from several clusters."""
        cluster = self.sample.unit_cluster
        return np.zeros(len(repeats), bool) if cluster is None else np.ptp(cluster[repeats], axis=1) > 0


def _clipped(table: pd.DataFrame) -> pd.DataFrame:
    """Clip at 0. An interval wholly below 0 would be left with no width, so it is not given."""
    clipped = table.copy()
    clipped[_BOUNDS] = table[_BOUNDS].clip(lower=0)
    clipped.loc[table["high"] <= 0, ["low", "high"]] = np.nan
    return clipped


def expected_worst(ordered: Floats, k: int) -> Floats:
    """Return, for each row of scores from worst to best, the mean over all subsets of size k of their worst."""
    n = ordered.shape[1]
    return np.asarray(ordered @ np.array([math.comb(n - 1 - i, k - 1) / math.comb(n, k) for i in range(n)]))


def _prompts(parts: Parts, totals: Totals) -> Ints:
    """Number the sets of repeats: one system's responses to one question of a case, on the same criteria."""
    summed = totals.parts
    rubric = np.zeros(len(summed.unit_item), dtype=np.uint64)
    np.add.at(rubric, totals.unit_total, pd.util.hash_array(parts.unit_criterion))
    apart = [summed.attributes[name] for name in _NOT_REPEATS if name in summed.attributes]
    return codes_of(summed.unit_case, rubric, *apart)


def _worst_at_k(scored: _Scored, prompt: Ints, k: int | Iterable[int] | None) -> tuple[pd.DataFrame, Notes]:
    """`prompt` numbers the prompt of every total, scored or not."""
    if not _drawn_whole(scored, prompt):
        why = "responses to one prompt were graded with unequal chances, so the chance of grading k of them is unknown"
        advice = "Have physicians grade whole prompts, or name a grader= that scored every response."
        if k is None:
            return indexed({}, scored.names), (
                Note("no-worst-at-k", f"No worst-at-k: {why}.", advice=advice),
            )
        raise RatingsError(why, advice)
    prompt, merit = prompt[scored.sample.unit_index], scored.sign * scored.score
    repeats = {key: _sorted_repeats(units, prompt, merit) for key, units in scored.groups.items()}
    most = max(max(own) for own in repeats.values())
    wanted = as_list(k) if k is not None else range(1, min(most, _LARGEST_DEFAULT_K) + 1) if most > 1 else []
    for size in wanted:
        if not isinstance(size, Integral) or not 1 <= int(size) <= most:
            raise RatingsError(
                f"k={size!r} is not usable: no prompt has over {counted(most, 'scored response')} from one system",
                f"Give a whole number from 1 to {most}.",
            )
    rows, unequal, exhausted = {}, False, False
    for key, own in repeats.items():
        for size in wanted:
            enough = [units for n, units in own.items() if n >= size]
            unequal |= len(enough) < len(own)
            row = Interval().columns() | {"unclipped": math.nan, "n_cases": 0}
            if enough:
                first = np.concatenate([units[:, 0] for units in enough])
                worst = np.concatenate([expected_worst(scored.score[units], size) for units in enough])
                spans = any(scored.spans_clusters(units).any() for units in enough)
                exhausted |= size in own and bool(scored.spans_clusters(own[size]).any())
                shifts = _worst_shifts(scored, enough, size, worst) if spans else None
                row = scored.mean(first, worst, scored.sample.scale, shifts)
                row |= {"unclipped": row["value"], "n_cases": len(np.unique(scored.sample.unit_case[first]))}
            rows[*key, size] = row
    text = "Repeats are unequal, so worst-at-k uses only the prompts with at least k scored responses; see n_cases."
    notes = (Note("unequal-repeats", text),) * unequal
    text = "Where k is all of a prompt's responses, worst-at-k's interval is for new cases in these same clusters."
    return indexed(rows, [*scored.names, "k"]), notes + (Note("same-clusters", text),) * exhausted


def _drawn_whole(scored: _Scored, prompt: Ints) -> bool:
    """Whether the scored responses to each prompt share one sampling weight."""
    sample = scored.sample
    return sample.sampling_weight is None or is_constant(sample.sampling_weight, prompt[sample.unit_index])


def _worst_shifts(scored: _Scored, repeats: Sequence[Ints], k: int, worst: Floats) -> Floats:
    """Return how far the mean of `worst` moves without each response, for sums by cluster."""
    shifts, mass = np.full(scored.sample.n_units, np.nan), scored.sample.mass
    of_prompts = mass[np.concatenate([units[:, 0] for units in repeats])]
    for units in repeats:
        n, scores = units.shape[1], scored.score[units]
        own = expected_worst(scores, k)
        # A prompt within one cluster goes with it whole.
        whole = np.where(scored.spans_clusters(units), 0, (np.average(worst, weights=of_prompts) - own) / n)
        for i in range(n):
            without = expected_worst(np.delete(scores, i, axis=1), k) if n > k else own
            shifts[units[:, i]] = (without - own + whole) * mass[units[:, i]] / of_prompts.sum()
    return shifts


def _sorted_repeats(units: Ints, prompt: Ints, score: Floats) -> dict[int, Ints]:
    """Return, by number of repeats, a row for each prompt: its responses in order of rising score."""
    units = units[np.lexsort((score[units], prompt[units]))]
    sizes = np.bincount(prompt[units])[prompt[units]]
    return {int(n): units[sizes == n].reshape(-1, n) for n in np.unique(sizes)}


def _losses(scored: _Scored, parts: Parts, counts: Bools, deductions: str | None) -> pd.DataFrame:
    """`counts` marks the totals that are the sample's ratings."""
    totals, names, weight = scored.totals, scored.names, np.zeros(len(counts))
    sample = scored.sample
    weight[counts] = sample.weight / sample.raters_per_unit[sample.unit]
    name = deductions or ("axis" if "axis" in parts.attributes and "axis" not in names else None)
    if name is not None and (count := len(pd.unique(unit_column(parts, name)))) > MOST_GROUPS:
        raise RatingsError(f"{name} has {count:,} values, too many for deductions=", "Choose a coarser one.")
    categories = groups_or_whole(parts, [name] if name else [], "all")
    points, total = parts.attributes[POINTS], totals.unit_total
    met = np.bincount(parts.rating_unit, weight[totals.rating_total] * np.nan_to_num(parts.score))
    possible = np.bincount(total, np.maximum(points, 0))
    share = scored.sign * points / np.where(possible > 0, possible, np.inf)[total]
    rows = {}
    for category, units in categories:
        missed = np.bincount(total, units * np.maximum(share, 0) * (1 - met))
        penalised = np.bincount(total, units * np.maximum(-share, 0) * met)
        if at_stake := float(np.bincount(total, units * np.abs(share)).max()):
            for key, responses in scored.groups.items():
                own = scored.sample.unit_index[responses]
                lost = scored.mean(
                    responses, (missed + penalised)[own].astype(float), Scale.interval(0, at_stake)
                )
                rows[*key, category] = lost | {
                    "missed": np.average(missed[own], weights=sample.mass[responses]),
                    "penalised": np.average(penalised[own], weights=sample.mass[responses]),
                }
    position = {key: index for index, key in enumerate(scored.groups)}
    in_order = dict(sorted(rows.items(), key=lambda row: position[row[0][:-1]]))
    return indexed(in_order, [*names, name if name and name not in names else "deduction"])


def _threshold_tables(
    scored: _Scored, threshold: float, control: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    case = unit_column(scored.totals.parts, "case")[scored.sample.unit_index]
    names, rows, means, mass = scored.names, {}, [], scored.sample.mass

    def fails(score: Any) -> Any:
        return scored.sign * (score - threshold) < -1e-12

    for key, units in scored.groups.items():
        below = fails(scored.score[units])
        rows[key] = scored.mean(units, below.astype(float), _SHARE)
        rows[key] |= {"n_below": int(below.sum()), "n_items": len(below)}
        if id_text(key[0]) == control:
            continue
        total, count = (
            pd.Series(one[units]).groupby(case[units]).sum() for one in (mass * scored.score, mass)
        )
        by_case = total / count
        means += [((name, *key[1:]), key[0], value) for name, value in by_case.items()]
    best: dict[tuple[Any, ...], dict[str, Any]] = {}
    for place, group, value in sorted(means, key=lambda one: -scored.sign * one[2]):
        best.setdefault(place, {"best": value, names[0]: group, "n_groups": 0})["n_groups"] += 1
    unreached = {place: row for place, row in reversed(best.items()) if fails(row["best"])}
    table = indexed(unreached, ["case", *names[1:]])
    return indexed(rows, names), table.reindex(columns=["best", names[0], "n_groups"])
