"""From ratings to the scores that the model uses, with a count of all that it leaves out."""

import hashlib
import json
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from agreement.bayes.study import NEARLY_ALL, Study, prior_scales
from agreement.core import (
    Bools,
    Floats,
    Ints,
    Note,
    RatingsError,
    counted,
    listed,
    noun,
    warning,
    with_code,
)
from agreement.inference import selection_of, take_sample
from agreement.matrix import (
    Parts,
    RaterMatrix,
    Scale,
    cluster_codes,
    id_text,
    on_scale,
    panel_pools,
    parts_of,
    require_named,
    require_scores,
    strata_names,
    subset,
    tuned_units,
    unit_groups,
    unseen_training_notes,
)


def prepare(
    ratings: RaterMatrix,
    *,
    bias_by: str | None = None,
    pool: bool = False,
    priors: Mapping[str, float] | None = None,
) -> Study:
    """Check that the ratings can be modelled, and keep what the model uses."""
    parts = require_scores(parts_of(ratings), "the rater model")
    require_named(parts, parts.raters, "the rater model")
    notes = _pooling_notes(parts, pool)
    scale = ratings.scale
    if bias_by is not None and not scale.has_order:
        raise RatingsError("labels with no order have no bias to split", "Leave out bias_by.")
    weight = _sampling_weights(parts, notes)
    usable = _usable_scores(parts, weight, notes)
    weight = weight[np.unique(parts.rating_unit[usable])]
    parts = subset(parts, usable)
    _require_a_baseline(parts)
    if absent := [name for name in ratings.panel + ratings.judges if name not in parts.raters]:
        notes.append(Note("no-scores", f"No usable score is left for {listed(absent)}."))

    order = np.argsort(parts.roles != "panel", kind="stable")
    names = tuple(parts.raters[order])
    rater = np.argsort(order)[parts.rating_rater]
    pools = panel_pools(parts)
    pool_of = {name: index for index, members in enumerate(pools) for name in members}
    physician_pool = np.array([pool_of[name] for name in names[: len(pool_of)]])
    by_physician = rater < len(pool_of)
    item_pool = np.zeros(len(parts.unit_item), dtype=np.intp)
    item_pool[parts.rating_unit[by_physician]] = physician_pool[rater[by_physician]]
    group, groups = _groups(parts, bias_by)
    n_cases = int(parts.unit_case.max()) + 1

    maxima = _differing_maxima(parts, scale)
    own_scale = np.isin(parts.raters, list(parts.judge_scales))[parts.rating_rater]
    score = np.minimum(
        parts.score, np.inf if maxima is None else np.where(own_scale, np.inf, maxima[parts.rating_unit])
    )
    if over := int((score < parts.score).sum()):
        text = f"Counted as the item's maximum: {counted(over, 'score')} above it."
        notes.append(Note("above-maximum", text))

    cluster, fingerprints = _clusters(parts, group, notes), _fingerprints(parts, maxima, weight)
    weight = _effective_weights(parts, weight, notes)
    rows = np.lexsort((parts.rating_run, rater, parts.rating_unit))
    return Study(
        item=parts.rating_unit[rows],
        rater=rater[rows],
        score=score[rows],
        case=parts.unit_case if n_cases < len(item_pool) else np.zeros_like(item_pool),
        cluster=cluster,
        pool=item_pool,
        group=group,
        max_score=maxima,
        weight=weight,
        item_ids=_item_ids(parts),
        physician_pool=physician_pool,
        panel=names[: len(pool_of)],
        judges=names[len(pool_of) :],
        groups=groups,
        scale=scale,
        judge_scales=parts.judge_scales,
        n_cases=n_cases,
        priors=prior_scales(scale, priors or {}),
        fingerprints=fingerprints,
        notes=(*notes, *_design_notes(parts, pools), *_score_notes(parts, scale, maxima is not None)),
    )


def _item_ids(parts: Parts) -> pd.Index:
    items = parts.items[parts.unit_item]
    if len(parts.criteria) < 2:
        return pd.Index(items, name="item")
    return pd.MultiIndex.from_arrays(
        [items, parts.criteria[parts.unit_criterion]], names=["item", "criterion"]
    )


def _clusters(parts: Parts, group: Ints, notes: list[Note]) -> Ints:
    """Number the clusters, unless cases or the `bias_by` groups already stand for them."""
    none = np.full(len(group), -1)
    if parts.cluster is None:
        return none
    cluster = cluster_codes(parts)
    inside, count = cluster >= 0, int(cluster.max()) + 1
    if count < 2 or len(set(zip(cluster[inside], parts.unit_case[inside], strict=True))) == count:
        return none
    if len(set(zip(cluster[inside], group[inside], strict=True))) == count == len(set(group[inside])):
        text = (
            f"A judge has a bias of its own for each {parts.cluster}, so the intervals speak of these same "
            f"{count:,}, and are too narrow for others."
        )
        notes.append(warning("cluster-fixed", text, "For the overall placement, fit without bias_by."))
        return none
    text = f"The model allows for {count:,} clusters ({parts.cluster}) as well as for cases."
    notes.append(Note("cluster", text))
    return cluster


def _sampling_weights(parts: Parts, notes: list[Note]) -> Floats:
    """Return each unit's declared or estimated weight, which is 0 for a unit that the model cannot use.

    The physicians are fitted without the judges, whose scores may have decided who got a second read. So that selection
    is not ignorable, and the doubly graded items then stand for all, by their weights.
    """
    sample = take_sample(parts, np.flatnonzero(parts.roles == "panel"), reads=2)
    if sample.unknown:
        raise RatingsError(
            f"the rater model cannot be fitted. {sample.unknown.text}".rstrip("."), sample.unknown.advice
        )
    if sample.sampling_weight is None:
        return np.ones(len(parts.unit_item))
    notes += with_code(sample.notes, "selection-weights")
    weight = np.zeros(len(parts.unit_item))
    weight[sample.unit_index] = sample.sampling_weight
    return weight


def _effective_weights(parts: Parts, weight: Floats, notes: list[Note]) -> Floats:
    if not np.ptp(weight):
        return np.ones(len(weight))
    text = (
        f"Items count by their sampling weight ({parts.weight or 'estimated'}), so the results speak of all the items "
        "that they were drawn from."
    )
    notes.append(Note("weighted", text))
    return np.asarray(weight * weight.sum() / (weight @ weight))


def _fingerprints(parts: Parts, maxima: Floats | None, weight: Floats) -> dict[str, str]:
    """Hash each rater's scores with their items and design, in any order, to tell a fit of other ratings."""
    items = parts.items[parts.unit_item]
    cases = parts.cases[parts.unit_case] if len(parts.cases) else items
    shares = parts.score + 0.0 if maxima is None else parts.score / maxima[parts.rating_unit]
    design = [
        parts.attributes[name].astype(str) for name in (parts.cluster, parts.weight) if name is not None
    ]
    if parts.weight is None and np.ptp(weight):
        design.append(weight.round(6).astype(str))
    hashes = {}
    for index, name in enumerate(parts.raters):
        own = parts.rating_rater == index
        unit = parts.rating_unit[own]
        columns = items[unit], cases[unit], shares[own].tolist(), *(column[unit] for column in design)
        rows: list[object] = [*sorted(zip(*columns, strict=True))]
        rows += ["on its own scale"] if name in parts.judge_scales else []
        hashes[name] = hashlib.sha256(json.dumps(rows).encode()).hexdigest()
    return hashes


def _pooling_notes(parts: Parts, pool: bool) -> list[Note]:
    if not (names := strata_names(parts)):
        return []
    if not pool:
        choice = ", ".join(f"{name}=..." for name in names)
        raise RatingsError(
            f"the ratings differ in {' and '.join(names)}, and pooling them inflates agreement",
            f"Fit one at a time with .select({choice}), or pass pool=True.",
        )
    return [Note("pooled", f"Scores are pooled over {' and '.join(names)}, which inflates agreement.")]


def _usable_scores(parts: Parts, weight: Floats, notes: list[Note]) -> Bools:
    role = parts.roles[parts.rating_rater]
    keep = np.ones(len(role), dtype=bool)

    def leave_out(unwanted: Bools, why: str) -> None:
        if (unwanted := unwanted & keep).any():
            whose = listed(parts.raters[np.unique(parts.rating_rater[unwanted])])
            text = f"Left out: {counted(int(unwanted.sum()), 'score')} of {whose}, {why}."
            notes.append(Note("left-out", text))
            keep[unwanted] = False

    leave_out(role == "reference", "because adjudicated scores are not independent of the panel's")
    if (later := selection_of(parts, np.flatnonzero(parts.roles == "panel"), None).adjudication) is not None:
        leave_out(later, "because they were third reads that settled a disagreement")
    unordered = [
        name
        for name, scale in parts.judge_scales.items()
        if not (scale.has_order and parts.scales[0].has_order)
    ]
    leave_out(
        np.isin(parts.raters, unordered)[parts.rating_rater],
        "because they are on another scale than the panel's, and one of the two has no order",
    )
    missing = np.isnan(parts.score)
    reasons = parts.reasons[np.unique(parts.rating_reason[missing & keep])]
    leave_out(missing, f"missing ({listed(reasons)})")
    for index in np.flatnonzero(parts.roles == "judge"):
        seen = tuned_units(parts, parts.raters[index])[parts.rating_unit]
        leave_out((parts.rating_rater == index) & seen, "on cases it was tuned on")
        notes += unseen_training_notes(parts, parts.raters[index])
    graded = np.zeros(len(parts.unit_item), dtype=bool)
    graded[parts.rating_unit[keep & (role == "panel")]] = True
    leave_out(~graded[parts.rating_unit], f"on items that no {noun.physician} scored")
    if parts.max_score is not None and parts.scales[0].kind != "nominal":
        blank = np.isnan(parts.max_score)
        if (parts.max_score[graded & ~blank] != parts.scales[0].high).any():
            leave_out(blank[parts.rating_unit], "on items with no maximum, when the others have their own")
    leave_out(weight[parts.rating_unit] == 0, "on items with no sampling weight, or one of 0")
    for index in np.flatnonzero(np.isin(parts.raters, list(parts.judge_scales))):
        own = keep & (parts.rating_rater == index)
        if len(np.unique(parts.score[own])) == 1:
            leave_out(own, "because they are on another scale and all alike, so they cannot be equated")
    return keep


def _require_a_baseline(parts: Parts) -> None:
    by_physician = parts.roles[parts.rating_rater] == "panel"
    pairs = np.unique(parts.rating_unit[by_physician] * len(parts.raters) + parts.rating_rater[by_physician])
    if len(pairs) <= len(parts.unit_item):
        raise RatingsError(
            f"no item has scores from two {noun.physicians}, so the rater model cannot tell their noise from the "
            "items' quality",
            f"Have a second {noun.physician} score some of the items.",
        )
    score = parts.score[by_physician]
    maxima = _differing_maxima(parts, parts.scales[0])
    if np.ptp(score if maxima is None else score / maxima[parts.rating_unit[by_physician]]) == 0:
        raise RatingsError(
            f"the {noun.physicians} gave every item the same score, so the rater model has no scale to work on",
            "Add items of other quality.",
        )


def _differing_maxima(parts: Parts, scale: Scale) -> Floats | None:
    if parts.max_score is None or scale.kind == "nominal":
        return None
    # Blanks are left only where all are blank, or the others are all the top of the scale.
    if np.isnan(parts.max_score).any() or np.ptp(parts.max_score) == 0:
        return None
    if not np.all(np.isfinite(parts.max_score) & (parts.max_score > 0)):
        raise RatingsError("some items have no maximum above 0", "Give each one, or leave those items out.")
    return parts.max_score


def _groups(parts: Parts, bias_by: str | None) -> tuple[Ints, tuple[str, ...]]:
    group = np.zeros(len(parts.unit_item), dtype=np.intp)
    if bias_by is None:
        return group, ()
    names = []
    for index, (name, members) in enumerate(unit_groups(parts, [bias_by])):
        group[members] = index
        names.append(id_text(name))
    if not 2 <= len(names) <= len(group) / 2:
        raise RatingsError(
            f"bias_by={bias_by!r} has {counted(len(names), 'value')} on the {counted(len(group), 'item')} "
            f"that {noun.physicians} scored",
            "Name an attribute that splits them into two or more groups of several items.",
        )
    return group, tuple(names)


def _design_notes(parts: Parts, pools: list[tuple[str, ...]]) -> Iterator[Note]:
    if not len(parts.cases):
        yield Note("no-cases", "No cases are declared, so each item counts as a case of its own.")
    elif len(parts.cases) == 1:
        text = "All items belong to one case, so the results speak of that case alone."
        yield Note("one-case", text)
    if len(pools) > 1:
        members = listed((f"({listed(pool, 4)})" for pool in pools), 6)
        text = (
            f"The panel falls into {len(pools)} pools that share no item: {members}. A gap between pools "
            f"cannot be told from a gap between their items, so each {noun.physician} is compared with their own "
            "pool, and a judge with the pool that scored each item."
        )
        yield Note("pools", text)
    if alone := [pool[0] for pool in pools if len(pool) == 1]:
        text = f"Bias is undefined for {noun.a_physician} who shares no item with another: {listed(alone)}."
        yield Note("unconnected", text)


def _score_notes(parts: Parts, scale: Scale, in_shares: bool) -> Iterator[Note]:
    if scale.has_words and (scale.kind == "ordinal" or scale.is_binary):
        text = f"Labels count as points: {listed(f'{k} {v}' for v, k in enumerate(scale.levels))}."
        yield Note("labels-as-points", text)
    if in_shares:
        text = "Items have different maxima, so results are shares of each item's maximum."
        yield Note("maxima-differ", text)
    repeated = []
    for index, (name, role) in enumerate(zip(parts.raters, parts.roles, strict=True)):
        own = parts.rating_rater == index
        values = parts.score[own]
        if name in parts.judge_scales:
            text = (
                f"{name} is on a scale of its own, so it has no bias. Its noise is what would be left if its scores "
                f"were as fine as the {noun.physicians}' and spread as theirs are."
            )
            yield Note("own-scale", text)
        elif between := int((~on_scale(scale, values)).sum()):
            text = f"{name} has {counted(between, 'score')} between the scale's levels, used unrounded."
            yield Note("between-levels", text)
        n_scored = len(np.unique(parts.rating_unit[own]))
        if role == "judge" and np.ptp(values) == 0 and n_scored >= NEARLY_ALL * len(parts.unit_item):
            text = f"{name} gave every item the same score, so its noise is the spread of the items."
            yield Note("constant-judge", text)
        if n_scored < len(values):
            repeated.append(name)
    if repeated:
        text = f"The runs of {listed(repeated)} share one weight an item: results describe a single run."
        yield Note("runs", text)
