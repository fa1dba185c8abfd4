"""Each system's score, and whether the study's conclusions survive a change of grader."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from agreement.comparison import JUDGE
from agreement.core import Bools, Ints, Note, Notes, RatingsError, counted, listed, noun, warning, with_code
from agreement.inference import Options, Sample, contrast, means_method
from agreement.matrix import (
    Parts,
    RaterMatrix,
    as_list,
    id_text,
    matching,
    parts_of,
    rater_indices,
    require_scores,
    subset,
    tuned_units,
    unit_column,
    unit_groups,
)
from agreement.protocols.averages import cluster_notes, scores_to_average
from agreement.protocols.differences import Difference, joint_level, ranking_survives
from agreement.protocols.graded_groups import GradedGroups, Grader
from agreement.protocols.scales import on_one_scale
from agreement.protocols.system_result import SystemScores
from agreement.protocols.tables import distinct, groups_or_whole, indexed, key_of
from agreement.protocols.totals import is_rubric, rubric_totals

MOST_GROUPS = 500
_MOST_PAIRED_GROUPS = 40


def system_scores(
    ratings: RaterMatrix,
    *,
    by: str | Sequence[str],
    judge: str | None = None,
    control: object = None,
    order: Sequence[object] | None = None,
    confidence_level: float = 0.95,
) -> SystemScores:
    r"""Estimate this panel's mean score for each system, and the differences between systems.

    With a judge the mean is prediction-powered: :math:`\bar y_L + \lambda (\bar f_U - \bar f_L)`, where y is an
    item's mean physician score and f the judge's. L is the items with a y, and U the rest. If the physician-graded
    items are a random subset, this holds however biased the judge is. Intervals are by case and cluster, and allow
    for the estimated weight. The judge's scores on cases that it was tuned on are left out. Criteria with
    ``points`` are scored as a rubric.

    With sampling weights, the physicians' means are weighted, and the subset need only be drawn as the weights say.
    A judge on a scale of its own corrects the means too. Rank 1 is the best, which ``higher="worse"`` makes the lowest.

    If which physician graded depends on the group (a Rao-Scott test at 5%), the physicians' scores are first adjusted
    for the physician, by regression. Groups that share no physician then have no difference and no rank.

    A difference or trend uses the cases that its groups share. If those are under half of the smallest group's
    cases, it uses all cases, unpaired, with a warning.

    Conclusions rest on intervals that hold for all pairs together. The judge's conclusion changes only if it is
    reversed, or if the judge is shown to distort that difference. So tied systems have no ranking to overturn.

    Parameters
    ----------
    ratings : RaterMatrix
    by : str or list of str
        The attribute whose groups are compared: a system, or a condition. Any further names split the analysis.
    judge : str, optional
        If there are no physicians at all, its raw scores are given, with a warning.
    control : optional
        One group, such as physicians who answered the same cases. The differences are then each other group
        minus this one, always on the cases that the two share.
    order : list, optional
        All the groups, in order. This adds ``.trend``: the least-squares slope of their means, per unit of a
        numeric attribute, or else per step.
    confidence_level : float, default 0.95

    Returns
    -------
    SystemScores
        ``value``, ``low``, ``high``, ``rank``, ``n_items`` and ``n_cases``. With a judge, ``judge`` and
        ``physicians`` too, each with its bounds and rank, and ``weight`` and ``n_graded``. If the scores were
        adjusted for the physician, ``unadjusted`` has them as graded. It has the attributes
        ``differences``, ``trend``, ``ranking_survives``, ``correction_made``, ``grader``, ``method`` and ``notes``,
        and ``cite()``.

    References
    ----------
    Angelopoulos, Duchi and Zrnic (2023), PPI++, arXiv:2311.01453.

    Examples
    --------
    >>> import agreement as ag
    >>> table = ag.simulate_panel(judges={"j": ag.SimulatedRater(bias=1.0)}).ratings.to_frame()
    >>> table["system"] = table["item"].str.endswith(("1", "2", "3")).map({True: "A", False: "B"})
    >>> graded = table["case"].isin(table["case"].unique()[:15])
    >>> ratings = ag.rater_matrix(table[graded | (table["rater"] == "j")], scale="0..5")
    >>> scores = ag.system_scores(ratings, by="system", judge="j")
    >>> bool((scores["judge"] > scores["high"]).all())
    True
    >>> scores.differences["conclusion"].tolist()
    ['undecided']
    """
    parts, names = require_scores(parts_of(ratings), "a mean by system"), group_names(by)
    level = Options(confidence_level=confidence_level).confidence_level
    raters: Ints = np.flatnonzero(parts.roles == "panel")
    if judge is not None:
        raters = rater_indices(parts, [judge, *parts.raters[raters]])
    if not len(raters):
        raise RatingsError(
            f"there are no {noun.physicians}' scores", f"Name a judge=, from: {listed(parts.raters)}."
        )
    notes: Notes = ()
    if is_rubric(parts) and "criterion" not in names:
        chosen = parts.raters[raters]
        parts, _ = on_one_scale(subset(parts, np.isin(parts.rating_rater, raters)), chosen)
        totals = rubric_totals(parts, names)
        unclipped = Note("unclipped", "The means of rubric scores are not clipped to 0..1 here.")
        parts, notes = totals.parts, (*totals.notes, unclipped)
        raters = rater_indices(
            parts, [name for name in chosen if name in parts.raters or name == id_text(judge)]
        )
    return compare_groups(parts, raters, judge is not None, names, level, control, order, notes)


def group_names(by: str | Sequence[str]) -> list[str]:
    names = [] if by is None else as_list(by)
    if not names or len(set(names)) < len(names):
        raise RatingsError(f"by={by!r} is not usable", 'Name each attribute once, such as by="system".')
    return names


def compare_groups(
    parts: Parts,
    raters: Ints,
    has_judge: bool,
    by: Sequence[str],
    level: float,
    control: object = None,
    order: Sequence[object] | None = None,
    notes: Notes = (),
) -> SystemScores:
    """Compare the groups of the first name within each stratum of the others. A judge is the first rater."""
    grader: Grader = "physicians" if not has_judge else "corrected" if len(raters) > 1 else "judge"
    for name in by:
        if (count := len(pd.unique(unit_column(parts, name)))) > MOST_GROUPS:
            raise RatingsError(f"{name} has {count:,} values, too many to compare", "Choose another by=.")
    keys, control = _ordered_groups(parts, by[0], order), _control_name(parts, by[0], control)
    rows: dict[tuple[Any, ...], dict[str, Any]] = {}
    gaps: dict[tuple[Any, ...], Difference] = {}
    trend, places = {}, defaultdict(list)
    strata = groups_or_whole(parts, by[1:], ())
    for stratum, units in ((key_of(key), units) for key, units in strata):
        sample = _sample(parts, raters, units, has_judge, by)
        masks = {key: mask[sample.unit_index] for key, mask in keys.items() if (mask & units).any()}
        own = list(sample.notes)
        if groups := {key: mask for key, mask in masks.items() if mask[sample.unit].any()}:
            graded = GradedGroups(sample, groups, grader)
            rows |= {(key, *stratum): row for key, row in graded.scores(level).items()}
            if order is not None and len(groups) > 1:
                x = np.array(
                    [key if isinstance(key, float) else list(keys).index(key) for key in groups], float
                )
                slope = (x - x.mean()) / ((x - x.mean()) ** 2).sum()
                for name, means in graded.paired("the trend", list(groups)).items():
                    trend[name or grader, *stratum] = contrast(means, slope, level).columns()
            pairs, why_none = _pairs(list(groups), control)
            gaps |= {(*pair, *stratum): graded.difference(pair, control is not None) for pair in pairs}
            own += [*why_none, *graded.notes(by[0]), *cluster_notes(parts.cluster, by[0], graded.main)]
        if absent := [id_text(key) for key in masks if key not in groups]:
            own.append(Note("empty-group", f"No item has a score for {listed(absent)}."))
        for note in own:
            places[note].append(listed(map(id_text, stratum)))
    found = [*notes, *(_placed(note, where, len(strata)) for note, where in places.items())]
    if not rows:
        raise RatingsError(f"{listed(parts.raters[raters])} gave no score that can be used", " ".join(found))

    scores = indexed(rows, by)
    n_tested = sum(gap.is_tested for gap in gaps.values())
    pair_rows = {pair: gap.row(level, joint_level(level, n_tested)) for pair, gap in gaps.items()}
    differences = indexed(pair_rows, ["first", "second", *by[1:]])
    survives = ranking_survives(differences) if "fate" in differences else None
    correction_made = grader == "corrected" and bool((scores["weight"] > 0).any())
    if grader == "corrected" and scores["value"].notna().any():
        found[:0] = _correction_notes(
            scores, correction_made, bool(with_code(found, "weighted", "selection-weights"))
        )
    if grader == "judge":
        text = f"no {noun.physician} graded these items, so these are the judge's uncorrected scores."
        found.append(warning("uncorrected", text))
    if n_tested > 1:
        text = (
            f"Conclusions rest on simultaneous intervals, for all {n_tested:,} pairs together (Bonferroni)."
        )
        found.append(Note("simultaneous", text))
    return SystemScores(
        scores=scores,
        grader=grader,
        differences=differences,
        ranking_survives=None if survives and scores["rank"].isna().any() else survives,
        correction_made=correction_made,
        trend=indexed(trend, ["grader", *by[1:]]),
        method=means_method(bool(with_code(found, "cluster"))),
        notes=distinct(found),
    )


def _pairs(keys: list[Any], control: str | None) -> tuple[list[tuple[Any, Any]], list[Note]]:
    """Return the pairs to compare, or a note on why there are none."""
    if control is None and len(keys) > _MOST_PAIRED_GROUPS:
        text = f"With over {_MOST_PAIRED_GROUPS} groups there are no pairwise differences."
        return [], [Note("no-differences", text, advice="Name a control= for some.")]
    if control is None:
        return list(combinations(keys, 2)), []
    if control not in map(id_text, keys):
        return [], [Note("no-control", f"The control, {control}, has no scores.")]
    return [(key, other) for other in keys if id_text(other) == control for key in keys if key != other], []


def _correction_notes(scores: pd.DataFrame, correction_made: bool, weighted: bool) -> Iterator[Note]:
    all_graded = (scores["n_graded"] == scores["n_items"]).all()
    if not all_graded:
        how = (
            "were drawn with the chances that their weights state"
            if weighted
            else "are a random subset of each group's items"
        )
        yield Note(
            "weighted-subset" if weighted else "random-subset",
            f"The corrected scores estimate this panel's mean. They assume that the {noun.physician}-graded items "
            f"{how}.",
        )
    if not correction_made:
        why = (
            f"{noun.Physicians} graded every item"
            if all_graded
            else f"The judge's scores add nothing to the {noun.physicians}'"
        )
        yield Note(
            "nothing-to-correct",
            f"{why}, so no correction was made: the scores are the {noun.physicians}' means.",
        )


def _placed(note: Note, places: Sequence[str], n_strata: int) -> Note:
    if len(places) == n_strata:
        return note
    return Note(
        note.code, f"{note.text.removesuffix('.')} (in {listed(places, 6)}).", note.is_warning, note.advice
    )


def _control_name(parts: Parts, by: str, control: object) -> str | None:
    if control is None:
        return None
    if len(as_list(control)) != 1:
        raise RatingsError(f"control={control!r} is not one group", f"Name one {by}.")
    matching(unit_column(parts, by), control, by)
    return id_text(as_list(control)[0])


def _ordered_groups(parts: Parts, by: str, order: Sequence[object] | None) -> dict[Any, Bools]:
    groups = dict(unit_groups(parts, [by]))
    if order is None:
        return groups
    matching(unit_column(parts, by), order, by)
    wanted, given = [id_text(key) for key in as_list(order)], [id_text(key) for key in groups]
    if sorted(wanted) != sorted(given):
        raise RatingsError(
            f"order= lists {listed(wanted)}, and the groups are {listed(given)}",
            "List each group once, or select some first.",
        )
    return dict(sorted(groups.items(), key=lambda group: wanted.index(id_text(group[0]))))


def _sample(parts: Parts, raters: Ints, units: Bools | None, has_judge: bool, by: Sequence[str]) -> Sample:
    split = [*by, "criterion" if len(parts.criteria) > 1 else "task"]
    if_mixed = f"Pass by={split!r}, select one, or use total_scores."
    sample = scores_to_average(parts, raters, units, if_mixed, int(has_judge))
    notes = list(sample.notes)
    if sample.scale.direction < 0:
        notes.append(Note("direction", "A high score is worse, so rank 1 is the lowest mean."))
    if sample.own_scales:
        text = (
            f"{sample.raters[JUDGE]}'s means are on its own scale, so only their order can be compared with the "
            f"{noun.physicians}', and its conclusion falls only if it is reversed."
        )
        notes.append(Note("own-scale", text))
    if has_judge:
        name = sample.raters[JUDGE]
        seen = (sample.rater == JUDGE) & tuned_units(parts, name)[sample.unit_index[sample.unit]]
        if seen.any():
            cases = counted(len(np.unique(sample.case[seen])), "case")
            text = f"{name} was tuned on {cases} here, so its scores for them are left out."
            notes.append(warning("tuned", text))
            sample = sample.keep(~seen)
    return replace(sample, notes=tuple(notes))
