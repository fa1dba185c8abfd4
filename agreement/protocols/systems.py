"""Each system's score, and whether the study's conclusions survive a change of grader."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from agreement.comparison import JUDGE
from agreement.core import Bools, Ints, Note, Notes, RatingsError, counted, listed, warning, with_code
from agreement.inference import Mean, Options, Sample, contrast, has_unequal_weights, means_method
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
from agreement.protocols.averages import Grader, Pairing, cluster_notes, scores_to_average
from agreement.protocols.differences import Difference, is_settled, joint_level, overturns_ranking
from agreement.protocols.sampling_checks import (
    subset_warning,
    ungraded_note,
    weights_warning,
)
from agreement.protocols.scales import on_one_scale
from agreement.protocols.system_result import SystemScores
from agreement.protocols.tables import distinct, groups_or_whole, indexed, key_of
from agreement.protocols.totals import is_rubric, rubric_totals

MOST_GROUPS = 500
_MOST_PAIRED_GROUPS = 40
_FEWEST_LABELS = 12
_RANDOM_SUBSET = Note(
    "random-subset",
    "The corrected scores estimate this panel's mean. They assume that the physician-graded items are a random "
    "subset of each group's items.",
)
_WEIGHTED_SUBSET = Note(
    "weighted-subset",
    "The corrected scores estimate this panel's mean. They assume that the physician-graded items were drawn with "
    "the chances that their weights state.",
)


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
    panel = np.flatnonzero(parts.roles == "panel")
    raters: Ints = panel
    if judge is not None:
        position = rater_indices(parts, [judge])
        raters = np.r_[position, panel[panel != position[0]]]
    if not len(raters):
        raise RatingsError("there are no physicians' scores", f"Name a judge=, from: {listed(parts.raters)}.")
    notes: Notes = ()
    if is_rubric(parts) and "criterion" not in names:
        chosen = parts.raters[raters]
        parts, _ = on_one_scale(subset(parts, np.isin(parts.rating_rater, raters)), chosen)
        totals = rubric_totals(parts, names)
        unclipped = Note("unclipped", "The means of rubric scores are not clipped to 0..1 here.")
        parts, notes = totals.parts, (*totals.notes, unclipped)
        raters = rater_indices(parts, [one for one in chosen if one in parts.raters or one == id_text(judge)])
    return compare_groups(parts, raters, judge is not None, names, Design(level, control, order), notes)


def group_names(by: str | Sequence[str]) -> list[str]:
    names = [] if by is None else as_list(by)
    if not names or len(set(names)) < len(names):
        raise RatingsError(f"by={by!r} is not usable", 'Name each attribute once, such as by="system".')
    return names


@dataclass(frozen=True)
class Design:
    """Which contrasts are wanted."""

    level: float
    control: object = None
    order: Sequence[object] | None = None


@dataclass
class _Rows:
    scores: dict[tuple[Any, ...], dict[str, Any]] = field(default_factory=dict)
    differences: dict[tuple[Any, ...], Difference] = field(default_factory=dict)
    trend: dict[tuple[Any, ...], dict[str, float]] = field(default_factory=dict)


def compare_groups(
    parts: Parts, raters: Ints, has_judge: bool, by: Sequence[str], design: Design, notes: Notes = ()
) -> SystemScores:
    """Compare the groups of the first name within each stratum of the others. A judge is the first rater."""
    grader: Grader = "physicians" if not has_judge else "corrected" if len(raters) > 1 else "judge"
    for name in by:
        if (count := len(pd.unique(unit_column(parts, name)))) > MOST_GROUPS:
            raise RatingsError(f"{name} has {count:,} values, too many to compare", "Choose another by=.")
    keys = _ordered_keys(parts, by[0], design)
    rows = _Rows()
    places: dict[Note, list[str]] = {}
    strata = groups_or_whole(parts, by[1:], ())
    for stratum, units in strata:
        sample = _sample(parts, raters, units, has_judge, by)
        groups = {key: mask[sample.unit_index] for key, mask in keys.items()}
        groups = {key: mask for key, mask in groups.items() if mask[sample.unit].any()}
        asked = [key for key, mask in keys.items() if (mask & units).any()]
        own = list(sample.notes)
        if groups:
            pairing = Pairing(sample, groups, grader)
            _add_scores(rows, key_of(stratum), pairing, design.level)
            own += [*_contrasts(rows, key_of(stratum), pairing, design), *_group_notes(pairing, by[0])]
            own += cluster_notes(parts.cluster, by[0], dict(zip(groups, pairing.means[""], strict=True)))
        if absent := [id_text(key) for key in asked if key not in groups]:
            own.append(Note("empty-group", f"No item has a score for {listed(absent)}."))
        for note in own:
            places.setdefault(note, []).append(listed(map(id_text, key_of(stratum))))
    found = [*notes, *(_placed(note, own, len(strata)) for note, own in places.items())]
    if not rows.scores:
        raise RatingsError(f"{listed(parts.raters[raters])} gave no score that can be used", " ".join(found))

    scores = indexed(rows.scores, by)
    n_tested = sum(one.is_tested() for one in rows.differences.values())
    each = joint_level(design.level, n_tested)
    differences = {pair: one.row(design.level, each) for pair, one in rows.differences.items()}
    ranking_survives, correction_made = None, False
    if grader == "corrected":
        overturned = any(map(overturns_ranking, differences.values()))
        settled = bool(differences) and all(map(is_settled, differences.values()))
        if overturned or (settled and scores["rank"].notna().all()):
            ranking_survives = not overturned
        correction_made = bool((scores["weight"] > 0).any())
        if scores["value"].notna().any():
            weighted = bool(with_code(found, "weighted", "selection-weights"))
            found[:0] = _correction_notes(scores, correction_made, weighted)
    if grader == "judge":
        text = "no physician graded these items, so these are the judge's uncorrected scores."
        found.append(warning("uncorrected", text))
    if n_tested > 1:
        text = (
            f"Conclusions rest on simultaneous intervals, for all {n_tested:,} pairs together (Bonferroni)."
        )
        found.append(Note("simultaneous", text))
    return SystemScores(
        scores=scores,
        grader=grader,
        differences=indexed(differences, ["first", "second", *by[1:]]),
        ranking_survives=ranking_survives,
        correction_made=correction_made,
        trend=indexed(rows.trend, ["grader", *by[1:]]),
        method=means_method(bool(with_code(found, "cluster"))),
        notes=distinct(found),
    )


def _correction_notes(scores: pd.DataFrame, correction_made: bool, weighted: bool) -> Iterator[Note]:
    all_graded = (scores["n_graded"] == scores["n_items"]).all()
    if not all_graded:
        yield _WEIGHTED_SUBSET if weighted else _RANDOM_SUBSET
    if not correction_made:
        why = (
            "Physicians graded every item"
            if all_graded
            else "The judge's scores add nothing to the physicians'"
        )
        yield Note(
            "nothing-to-correct", f"{why}, so no correction was made: the scores are the physicians' means."
        )


def _placed(note: Note, places: Sequence[str], n_strata: int) -> Note:
    if len(places) == n_strata:
        return note
    text = f"{note.text.removesuffix('.')} (in {listed(places, 6)})."
    return Note(note.code, text, note.is_warning, note.advice)


def _ordered_keys(parts: Parts, name: str, design: Design) -> dict[Any, Bools]:
    column = unit_column(parts, name)
    keys = dict(unit_groups(parts, [name]))
    if design.control is not None:
        if len(as_list(design.control)) != 1:
            raise RatingsError(f"control={design.control!r} is not one group", f"Name one {name}.")
        matching(column, design.control, name)
    if design.order is None:
        return keys
    matching(column, design.order, name)
    wanted, by_text = [id_text(key) for key in as_list(design.order)], {id_text(key): key for key in keys}
    if sorted(wanted) != sorted(by_text):
        raise RatingsError(
            f"order= lists {listed(wanted)}, and the groups are {listed(by_text)}",
            "List each group once, or select some first.",
        )
    return {by_text[text]: keys[by_text[text]] for text in wanted}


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
            "physicians', and its conclusion falls only if it is reversed."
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


def _add_scores(rows: _Rows, stratum: tuple[Any, ...], pairing: Pairing, level: float) -> None:
    means, grader = pairing.means, pairing.grader
    values = pd.DataFrame(
        {name: [pairing.sign(name) * mean.value for mean in own] for name, own in means.items()}
    )
    if not pairing.can_compare(list(pairing.groups)):
        values[values.columns.difference(["judge"])] = np.nan
    ranks = _ranks(values)
    for index, key in enumerate(pairing.groups):
        row: dict[str, Any] = {}
        for name, own in means.items():
            row |= contrast([own[index]], [1], level).columns(name)
            row[f"{name}_rank".lstrip("_")] = ranks[name][index]
        main = means[""][index]
        if grader == "corrected":
            row |= {"weight": main.weight, "n_graded": int(main.labelled.sum())}
        rows.scores[key, *stratum] = row | {
            "n_items": int(main.used.sum()),
            "n_cases": int(np.count_nonzero(main.used)),
        }


def _ranks(values: pd.DataFrame) -> pd.DataFrame:
    return values.round(10).rank(ascending=False, method="min")


def _contrasts(rows: _Rows, stratum: tuple[Any, ...], pairing: Pairing, design: Design) -> Iterator[Note]:
    """Add the trend and the differences, and yield their notes."""
    keys = list(pairing.groups)
    if design.order is not None and len(keys) > 1:
        steps = [id_text(key) for key in as_list(design.order)]
        x = np.array([key if isinstance(key, float) else steps.index(id_text(key)) for key in keys], float)
        slope = (x - x.mean()) / ((x - x.mean()) ** 2).sum()
        for name, own in pairing.means_for("the trend", keys).items():
            rows.trend[name or pairing.grader, *stratum] = contrast(own, slope, design.level).columns()

    pairs = list(combinations(keys, 2))
    if design.control is not None:
        name = id_text(as_list(design.control)[0])
        pairs = [(key, other) for other in keys if id_text(other) == name for key in keys if key != other]
        if name not in map(id_text, keys):
            yield Note("no-control", f"The control, {name}, has no scores.")
    elif len(keys) > _MOST_PAIRED_GROUPS:
        pairs = []
        text = f"With over {_MOST_PAIRED_GROUPS} groups there are no pairwise differences."
        yield Note("no-differences", text, advice="Name a control= for some.")
    for pair in pairs:
        sides = pairing.means_for(" against ".join(map(id_text, pair)), pair, design.control is not None)
        judge_sign = pairing.sign("judge") * pairing.sign("")
        rows.differences[*pair, *stratum] = Difference(sides, bool(pairing.judge_scale), judge_sign)
    yield from pairing.notes()


def _group_notes(pairing: Pairing, by: str) -> Iterator[Note]:
    grader, groups = pairing.grader, pairing.groups
    means = dict(zip(groups, pairing.means[""], strict=True))

    def where(condition: Callable[[Mean], object]) -> str:
        return listed(id_text(key) for key, mean in means.items() if condition(mean))

    if names := where(lambda mean: not mean.labelled.any()):
        text = f"No physician graded {names}, so there is nothing to correct the judge with."
        yield Note("no-correction", text)
    if names := where(lambda mean: np.count_nonzero(mean.labelled) == 1):
        yield Note("no-interval", f"One case gives no interval for new cases: {names}.")
    if grader == "corrected" and (names := where(lambda mean: 0 < mean.labelled.sum() < _FEWEST_LABELS)):
        text = f"Under {_FEWEST_LABELS} physician-graded items, where coverage has not been checked: {names}."
        yield Note("few-graded", text)
    if names := where(lambda mean: mean.overshoot):
        yield Note("clipped", f"The corrected mean fell off the scale, and is given as its end: {names}.")
    if pairing.effects:
        yield from pairing.effects.notes(by)
    if grader == "corrected" and not pairing.panel.unknown:
        check = weights_warning if has_unequal_weights(pairing.panel) else subset_warning
        yield from check(pairing.on_judges_scale, pairing.panel, pairing.judge, groups)
        yield from ungraded_note(pairing.panel)
