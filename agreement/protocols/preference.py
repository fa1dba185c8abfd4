"""Whether a judge favours the responses of its own model."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from agreement.comparison import adjusted_bias_between, held_out_units, with_physicians
from agreement.core import (
    NOT_IN_JSON,
    Bools,
    Note,
    NotedTable,
    RatingsError,
    describe_bounds,
    in_json,
    listed,
    noun,
    rounded,
    warning,
    with_code,
)
from agreement.inference import (
    Interval,
    Mean,
    Options,
    PhysicianEffects,
    Sample,
    as_judged,
    contrast,
    group_means,
    means_method,
    outside_the_sample,
)
from agreement.matrix import (
    Parts,
    RaterMatrix,
    as_list,
    id_text,
    matching,
    parts_of,
    rater_indices,
    require_scores,
    unit_column,
)
from agreement.protocols.averages import cluster_notes, scores_to_average
from agreement.protocols.differences import joint_level
from agreement.protocols.scales import on_one_scale
from agreement.protocols.tables import distinct, indexed
from agreement.protocols.totals import is_rubric, rubric_totals

_MOST_CASES_KEPT = 2_000_000
_CLAIMS = {
    "favours": "favours its own model",
    "disfavours": "is harder on its own model",
    "not shown": "is not shown to favour its own model",
    # With no declared direction, neither is favour.
    "higher": "scores its own model higher",
    "lower": "scores its own model lower",
}
_BY_DIRECTION = {
    "better": ("favours", "disfavours"),
    "worse": ("disfavours", "favours"),
    None: ("higher", "lower"),
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SelfPreference(NotedTable):
    """The result of `self_preference`. It is indexed as its `table` is, which has a row for each judge."""

    table: pd.DataFrame
    confidence_level: float = field(metadata=NOT_IN_JSON)
    method: str

    @property
    @in_json
    def conclusion(self) -> str:
        """The text of `cite`."""
        return self.cite()

    def cite(self) -> str:
        """Say what the adjusted estimate shows of each judge."""
        known = self["claim"] != "cannot tell"
        together = "simultaneous CI" if len(self) > 1 else "CI"
        sentences = [
            f"{judge} {_CLAIMS[row['claim']]}: among responses of equal quality, the difference is "
            f"{rounded(row['adjusted'])} "
            f"({describe_bounds(row['adjusted_low'], row['adjusted_high'], self.confidence_level, kind=together)})."
            for judge, row in self[known].iterrows()
        ]
        if not known.all():
            sentences.append(
                f"For {listed(self.index[~known])}, these ratings cannot tell favour from a different use of the "
                f"scale. That takes {noun.physicians}' scores of the judge's own model and of the rest, with items "
                f"that two {noun.physicians} graded and agree on beyond chance."
            )
        return " ".join(sentences)


def self_preference(
    ratings: RaterMatrix,
    own: Mapping[str, object] | None = None,
    *,
    by: str = "system",
    confidence_level: float = 0.95,
) -> SelfPreference:
    """Estimate how much each judge favours its own model, beyond its general bias.

    The preference is a difference of differences: ``(judge - others)`` on its own model's items, minus the same
    on all other items. The others are physicians, or the peer judges. Studies often report only the first
    term against peers; that is given too, though it mistakes a high-scoring judge for a partial one. Cases that
    any judge was tuned on are left out.

    Those accuse a blind judge that squeezes the scale, if its model is weaker than the rest. So the claim rests
    on ``adjusted``: the judge's gap between its own model and the rest, less its slope times the physicians' gap, as in
    `subgroup_difference`. That needs doubly graded items. Its intervals hold for all the judges together.

    Parameters
    ----------
    ratings : RaterMatrix
    own : mapping, optional
        Each judge's own system, or a list of them. By default, the systems that have the judge's name or the
        name of its model, ignoring case, punctuation, a provider's prefix and an effort such as ``-high``.
    by : str, default "system"
    confidence_level : float, default 0.95

    Returns
    -------
    SelfPreference
        By judge, in score points, each with its ``_low`` and ``_high``: ``adjusted``; ``against_physicians`` and
        ``against_peers``, the unadjusted preferences; ``lead_over_peers``, the first term alone; and ``leniency``,
        the judge minus physicians on all the items they share. ``claim`` is "favours", "disfavours", "not shown" or
        "cannot tell"; with ``higher="worse"`` a negative estimate favours, and without ``higher`` the
        first two are "higher" and "lower". It has ``method``, ``notes`` and ``cite()``.

    Examples
    --------
    >>> import agreement as ag
    >>> table = ag.simulate_panel(judges={"j": ag.SimulatedRater()}).ratings.to_frame()
    >>> table["system"] = table["item"].str.endswith(("1", "2")).map({True: "A", False: "B"})
    >>> table.loc[(table["rater"] == "j") & (table["system"] == "A"), "score"] = 5
    >>> result = ag.self_preference(ag.rater_matrix(table, scale="0..5", higher="better"), {"j": "A"})
    >>> result.loc["j", "claim"]
    'favours'
    """
    parts = require_scores(parts_of(ratings), "self_preference")
    options = Options(confidence_level=confidence_level)
    notes: list[Note] = []
    if own is None:
        own = own_systems(parts, by)
        own = {judge: names for judge, names in own.items() if judge not in parts.judge_scales} or own
        links = "; ".join(f"{judge}: {listed(as_list(system))}" for judge, system in own.items())
        notes.append(Note("own-by-name", f"By name, the judges' own models are {links}."))
    if not isinstance(own, Mapping) or not own:
        raise RatingsError(f"no judge is linked to a {by} of its own", 'Pass own={"judge": "its system"}.')
    parts, left_out = on_one_scale(parts, own)
    notes += left_out
    if is_rubric(parts):
        totals = rubric_totals(parts, [by])
        parts, notes = totals.parts, [*notes, *totals.notes]
    named = rater_indices(parts, list(own))
    judges = np.r_[named, np.setdiff1d(np.flatnonzero(parts.roles == "judge"), named)]
    units, tuned = held_out_units(parts, list(parts.raters[judges]), None)
    raters = np.r_[judges, np.setdiff1d(np.flatnonzero(parts.roles == "panel"), judges)]
    if_mixed = "Select one, or add them up with total_scores."
    sample = scores_to_average(parts, raters, units, if_mixed, len(judges), reads=None)
    if sample.scale.direction < 0:
        notes.append(
            Note("direction", "A high score is worse, so a negative difference is lenient, or favours.")
        )
    if parts.cluster == by:  # the systems compared are these very ones, not a sample
        sample = replace(sample, unit_cluster=None)
    every_read, sample = sample, sample.with_reads(1)

    written = np.zeros((len(judges), sample.n_units), dtype=bool)
    for index, systems in enumerate(own.values()):
        written[index] = matching(unit_column(parts, by), systems, by)[sample.unit_index]
    scores = _Judges(sample, written, options.confidence_level)
    models = [_model_of(parts, name) for name in parts.raters[judges]]
    rows, joint = {}, Options(confidence_level=joint_level(options.confidence_level, len(own)))
    for index, (judge, systems) in enumerate(own.items()):
        peers = [peer for peer, model in enumerate(models) if model != models[index]]
        groups = {f"{id_text(judge)}'s own model": written[index], "the other models": ~written[index]}
        against, overall, effects = scores.against_physicians(index, groups)
        rows[id_text(judge),] = {
            "own": listed(map(id_text, as_list(systems))),
            **against,
            **scores.against_peers(index, peers),
            **overall,
            **_adjusted(every_read.only([index, *range(len(judges), len(raters))]), written[index], joint),
        }
        sides = dict(zip(groups, scores.means(index, False, list(groups.values())), strict=True))
        notes += [*(effects.notes(by) if effects else ()), *cluster_notes(parts.cluster, by, sides)]
    if len(judges) > 1:
        text = (
            "Peers are the judges of other models. Each is compared on the items that both judges scored, "
            "apart from the peer's own model's."
        )
        notes.append(Note("peers", text))
    if len(own) > 1:
        text = f"The adjusted estimates' intervals hold for all {len(own):,} judges together (Bonferroni)."
        notes.append(Note("simultaneous", text))
    table = indexed(rows, ["judge"])
    if table[["against_physicians", "against_peers"]].isna().any(axis=None):
        text = "A preference is undefined without others' scores of both the judge's own items and the rest."
        notes.append(Note("undefined", text))
    return SelfPreference(
        table=table,
        confidence_level=confidence_level,
        method=means_method(bool(with_code(notes, "cluster"))),
        notes=distinct([*notes, *(warning(note.code, note.text) for note in tuned), *sample.notes]),
    )


def own_systems(parts: Parts, by: str) -> dict[str, list[Any]]:
    """Link each judge to the systems that have its name, or its model's."""

    def plain(name: object) -> str:
        return re.sub(r"[\W_](low|medium|high)$|[\W_]", "", id_text(name).rsplit("/", 1)[-1].casefold())

    systems = pd.unique(unit_column(parts, by))
    links = {}
    for judge in parts.raters[parts.roles == "judge"]:
        names = {plain(judge), plain(parts.provenance.get(judge, {}).get("model", judge))} - {""}
        if found := [system for system in systems if plain(system) in names]:
            links[judge] = found
    return links


def _model_of(parts: Parts, judge: str) -> str:
    """Name a judge's model, or else the judge that it is a copy of."""
    recorded = parts.provenance.get(judge, {})
    return str(recorded.get("model") or recorded.get("recalibrated_from") or judge)


def _adjusted(sample: Sample, inside: Bools, options: Options) -> dict[str, Any]:
    """The judge is the sample's first rater, and the rest are physicians."""
    found = adjusted_bias_between("adjusted preference", inside, sample, options)
    if math.isnan(found.low):
        return Interval().columns("adjusted") | {"claim": "cannot tell"}
    unit = with_physicians(sample, 1).mean_maximum  # it comes in points, and the other columns may be shares
    above, below = _BY_DIRECTION[sample.scale.higher]
    claim = above if found.low > 0 else below if found.high < 0 else "not shown"
    bounds = Interval(found.value / unit, found.low / unit, found.high / unit)
    return bounds.columns("adjusted") | {"claim": claim}


class _Judges:
    """The first raters of a sample. `written` has a row for each, marking the units of its own model."""

    def __init__(self, sample: Sample, written: Bools, level: float) -> None:
        self.sample, self.written, self.level = sample, written, level
        self.panel, self.outside = sample.keep(sample.rater >= len(written)), outside_the_sample(sample)
        self.each = [sample.keep(sample.rater == judge) for judge in range(len(written))]
        self.scored = [judge.raters_per_unit > 0 for judge in self.each]
        self._means: dict[tuple[int, bool, bytes], Mean] = {}

    def means(self, judge: int, weighted: bool, groups: Sequence[Bools]) -> list[Mean]:
        """Pairs of judges often need the same mean, so the latest are kept."""
        keys = [(judge, weighted, np.packbits(group).tobytes()) for group in groups]
        if len(self._means) * self.sample.n_cases > _MOST_CASES_KEPT:
            self._means.clear()
        if new := {key: group for key, group in zip(keys, groups, strict=True) if key not in self._means}:
            scores = self.each[judge] if weighted else as_judged(self.each[judge])
            self._means.update(zip(new, group_means(self.sample, scores, list(new.values())), strict=True))
        return [self._means[key] for key in keys]

    def against_physicians(
        self, judge: int, groups: Mapping[str, Bools]
    ) -> tuple[dict[str, float], dict[str, float], PhysicianEffects | None]:
        """Return the columns of the preference, those of the bias and the counts, and any physicians' effects."""
        sample, inside = self.sample, self.written[judge]
        shared = self.scored[judge] & (self.panel.raters_per_unit > 0)
        sides = [shared & inside, shared & ~inside, shared]
        # With no shared item, the judge may have none with a weight.
        mine, theirs = self.means(judge, bool(shared.any()), sides), group_means(sample, self.panel, sides)
        if effects := PhysicianEffects.if_needed(sample, self.panel.keep_units(shared), groups):
            effects = PhysicianEffects(sample, effects.panel, groups, self.each[judge])
            theirs[:2] = effects.means(sides[:2])
        preference = contrast([*mine[:2], *theirs[:2]], [1, -1, -1, 1], self.level)
        counts = {"n_own": int((self.scored[judge] & inside).sum()), "n_own_graded": int(sides[0].sum())}
        return (
            (Interval() if effects and not effects.adjusts else preference).columns("against_physicians"),
            contrast([mine[2], theirs[2]], [1, -1], self.level).columns("leniency") | counts,
            effects,
        )

    def against_peers(self, judge: int, peers: Sequence[int]) -> dict[str, float]:
        inside, leads = self.written[judge], []
        for peer in peers:
            # On its own model's items, a peer's partiality would pass for this judge's.
            both = self.scored[judge] & self.scored[peer] & (inside | ~self.written[peer])
            if (both & inside).any():
                # Both count the items alike if they share some outside the sample.
                weighted, sides = not (both & self.outside).any(), [both & inside, both & ~inside]
                leads.append([*self.means(judge, weighted, sides), *self.means(peer, weighted, sides)])
        preference = self._average([lead for lead in leads if lead[1].labelled.any()], [1, -1, -1, 1])
        return preference.columns("against_peers") | self._average(leads, [1, 0, -1, 0]).columns(
            "lead_over_peers"
        )

    def _average(self, leads: Sequence[Sequence[Mean]], signs: Sequence[int]) -> Interval:
        if not leads:
            return Interval()
        return contrast(
            [mean for lead in leads for mean in lead], np.tile(signs, len(leads)) / len(leads), self.level
        )
