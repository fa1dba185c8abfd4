"""From votes to a leaderboard."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.comparison import held_out_units
from agreement.core import (
    Bools,
    Grouped,
    Ints,
    Note,
    RatingsError,
    Rng,
    by_group,
    listed,
    noun,
    sum_by,
    warning,
    without_code,
)
from agreement.inference import By, Options, Sample, for_units, unpooled_sample
from agreement.matrix import (
    Pair,
    Parts,
    RaterMatrix,
    as_list,
    id_text,
    length_attribute,
    matching,
    parts_of,
    rater_indices,
    scores_as_votes,
    standard_raters,
    unit_column,
    with_winning_end,
)
from agreement.protocols.differences import CONCLUSIONS
from agreement.protocols.preference import own_systems
from agreement.protocols.tables import distinct, require_known
from agreement.protocols.votes import judge as of_judge
from agreement.protocols.votes.ballot import Ballot
from agreement.protocols.votes.bradley_terry import BradleyTerry
from agreement.protocols.votes.leaderboard import Leaderboard, Side, signs_shown
from agreement.protocols.votes.result import PreferenceScores

_POSITION, _LENGTH, _TIES = "logit for the one shown first", "logit for twice the length", "share of ties"
_FIXED_ORDER = 0.9


@by_group(PreferenceScores)
def preference_scores(
    ratings: RaterMatrix,
    judge: str | None = None,
    *,
    own: str | Iterable[str] | None = None,
    by: By | None = None,
    pool: bool = False,
    confidence_level: float = 0.95,
    rng: Rng = None,
) -> PreferenceScores | Grouped[PreferenceScores]:
    """Rank the systems by the physicians' votes, or by a judge's.

    The model is ``logit P(i beats j) = strength[i] - strength[j] + position * order``, where a tie is half a
    win and ``order`` is 1 if ``i`` was shown first and -1 if second. Given lengths, a second fit adds
    ``length * log2(length[i] / length[j])``. Intervals come from a jackknife over cases.

    Parameters
    ----------
    ratings : RaterMatrix
        Votes, read with ``pair=``; or scores with the attribute ``system``, which are paired within each case.
    judge : str, optional
        Whose votes to use in place of the physicians'. It is also set against them, on the items that both voted on.
    own : str or list of str, optional
        The judge's own system. By default any that has the judge's name, or its model's.
    by : str or list of str, optional
        ``"criterion"`` or an item attribute. The result is then a mapping by group.
    pool : bool, default False
        Allow several criteria or tasks in one leaderboard.
    confidence_level : float, default 0.95
    rng : int or Generator, optional
        For the simultaneous intervals. None is a fixed seed.

    Returns
    -------
    PreferenceScores, or a mapping of them

    Raises
    ------
    RatingsError
        If no chain of votes connects two of the systems.

    References
    ----------
    Bradley and Terry (1952), Biometrika 39:324. Davidson and Beaver (1977), Biometrics 33:693.

    Examples
    --------
    >>> import agreement as ag, pandas as pd
    >>> votes = pd.DataFrame({"question": range(8), "a": "new", "b": "old", "vote": [*"aaaaab", "tie", "tie"]})
    >>> scores = ag.preference_scores(ag.rater_matrix(votes, pair=("a", "b")))
    >>> scores.strengths[["value", "net_wins"]].round(2)
            value  net_wins
    system
    new      0.55       0.5
    old     -0.55      -0.5
    """
    parts = _as_votes(parts_of(ratings))
    options = Options(by=by, pool=pool, confidence_level=confidence_level, rng=rng)
    name = None if judge is None else id_text(judge)
    if name is None and own is not None:
        raise RatingsError("own= is a judge's own system, and no judge is named", "Name one with judge=.")
    panel = standard_raters(parts)
    if name is None and not len(panel):
        raise RatingsError(f"no {noun.physician} voted", f"Name a judge, from: {listed(parts.raters)}.")
    assert parts.pair is not None
    pair, mine = parts.pair, _own(parts, parts.pair, name, own)
    return for_units(
        parts,
        options,
        lambda units: (
            _of_judge(parts, pair, name, mine, units, options)
            if name
            else _leaderboard(votes_of(parts, panel, units, options), pair, None, options)
        ),
    )


def _as_votes(parts: Parts) -> Parts:
    if parts.pair:
        return replace(parts, notes=())
    if "system" not in parts.attributes:
        raise RatingsError(
            "these ratings are neither votes nor scores with the attribute 'system'",
            "Read them with pair=, naming the two columns of systems that a vote is between, or the one of a score.",
        )
    parts, guess = with_winning_end(
        replace(parts, notes=()), parts.source.get("columns", {}).get("score", "")
    )
    if guess:
        advice = "If that is wrong, read the ratings with higher=."
        parts = replace(parts, notes=(Note("winning-end", f"Guessed: {guess}.", advice=advice),))
    return scores_as_votes(parts, "system", unit_column(parts, "case"), length_attribute(parts))


def _own(parts: Parts, pair: Pair, judge: str | None, own: str | Iterable[str] | None) -> tuple[str, ...]:
    if judge is None:
        return ()
    if own is not None:
        matching(np.concatenate([parts.attributes[side] for side in pair.systems]), own, "system")
        return tuple(map(id_text, as_list(own)))
    return tuple(sorted({name for side in pair.systems for name in own_systems(parts, side).get(judge, ())}))


def votes_of(parts: Parts, raters: Ints, units: Bools | None, options: Options) -> Sample:
    sample = unpooled_sample(parts, raters, units, options)
    return replace(sample, notes=(*parts.notes, *without_code(sample.notes, "runs")))


def _leaderboard(sample: Sample, pair: Pair, judge: str | None, options: Options) -> PreferenceScores:
    whose = f"{judge}'s" if judge else f"the {noun.physicians}'"
    if not len(sample.unit):
        raise RatingsError(
            f"none of {whose} votes is on these items", "Choose other items, or another grader."
        )
    ballot = Ballot.of(require_known(sample), pair)
    if len(ballot.pools) > 1:
        raise RatingsError(
            f"{whose} votes never compare {listed(ballot.pools[1], 5)} with {listed(ballot.pools[0], 5)}, even through "
            "other systems, so they have no common scale",
            "Collect votes between the two sets, or analyse each set alone.",
        )
    side = Side(ballot, sample.unit_case)
    board = Leaderboard([side], sample, options)
    table = pd.DataFrame(board.columns("strength"), board.systems)
    value = table["value"].round(9)
    ranked = np.argsort(-value.to_numpy(), kind="stable")
    first, second = ranked[np.array(np.triu_indices(len(ranked), 1))]
    gaps = board.gaps(first, second)
    shown = (gaps["joint_low"] > 0).to_numpy()
    table = table.assign(
        rank=value.rank(method="min", ascending=False).astype(int),
        best_rank=1 + np.bincount(second[shown], minlength=len(table)),
        worst_rank=len(table) - np.bincount(first[shown], minlength=len(table)),
        **board.columns("net_wins", "net_wins"),
        unadjusted=BradleyTerry(ballot).coefficients if side.main.terms else table["value"],
        **(board.columns("at_equal_length", "at_equal_length") if side.with_length else {}),
        n_votes=sum_by(np.r_[ballot.first, ballot.second], np.tile(sample.weight, 2)).round().astype(int),
    )
    notes = [*sample.notes, *side.notes(whose)]
    if board.jackknife.n_undefined or table["low"].isna().any():
        text = "Some systems are linked to the rest by a single case, so their differences from them have no interval."
        notes.append(warning("one-case-link", text, "Collect votes on more cases."))
    if side.main.terms and (unknown := int((ballot.order == 0).sum())):
        notes.append(
            Note(
                "order-unknown",
                f"The order shown is unknown for {unknown:,} votes, which get no position term.",
            )
        )
    # The share of the votes that have their pair's more usual order. An unknown order counts as half.
    usual = (1 + np.abs(sum_by(ballot.pair, ballot.mass * ballot.order)).sum() / ballot.mass.sum()) / 2
    if not side.main.terms and usual >= _FIXED_ORDER:
        text = (
            f"In {usual:.0%} of {whose} votes, each pair of systems stands in one order. If that is the "
            "order shown, a system's lead cannot be told from a taste for its place."
        )
        notes.append(warning("fixed-order", text, "Show the responses in both orders, or in a random one."))
    return PreferenceScores(
        judge=judge,
        strengths=table.iloc[ranked],
        differences=gaps.assign(
            conclusion=pd.Series(map(CONCLUSIONS.get, signs_shown(gaps)), gaps.index, dtype=object)
        ),
        position_bias=board.estimate("position", _POSITION),
        length_bias=board.estimate("length", _LENGTH),
        ties=board.estimate("ties", _TIES),
        n_votes=round(sample.weight.sum()),
        n_items=sample.n_units,
        n_cases=sample.n_cases,
        method=board.jackknife.method,
        notes=distinct(notes),
    )


def _of_judge(
    parts: Parts, pair: Pair, judge: str, own: tuple[str, ...], units: Bools | None, options: Options
) -> PreferenceScores:
    index, (units, tuned) = rater_indices(parts, [judge]), held_out_units(parts, [judge], units)
    alone = votes_of(parts, index, units, options)
    result = _leaderboard(alone, pair, judge, options)
    result = replace(result, consistency=of_judge.consistency(alone, options), own=own)
    notes = [*tuned, *result.notes]
    if len(panel := np.setdiff1d(standard_raters(parts), index)):
        both = votes_of(parts, np.r_[index, panel], units, options)
        board, more = of_judge.beside_physicians(both, Ballot.of(both, pair), own, options)
        notes += more
        if board:
            result = _with_physicians(result, board)
            if len(unseen := result.strengths.index.difference(board.systems)):
                text = (
                    f"No {noun.physician} voted on the judge's pairs with "
                    f"{listed(unseen, 5)}, so those are unchecked."
                )
                notes.append(warning("unchecked-systems", text))
    return replace(result, notes=distinct(notes))


def _with_physicians(result: PreferenceScores, board: Leaderboard) -> PreferenceScores:
    gaps = of_judge.with_fates(result.differences, board)
    fates = gaps["fate"][gaps["conclusion"] == "first higher"]
    overturned = fates.isin(["reversed", "no longer shown"]).any()
    is_confirmed = set(fates) == {"holds"} and gaps["fate"].notna().all()
    columns = {
        **board.columns("strength"),
        **board.columns("strength", "judge", 0),
        **board.columns("strength", "physicians", 1),
        **board.columns("net_wins", "net_wins"),
    }
    return replace(
        result,
        differences=gaps,
        against_physicians=pd.DataFrame(columns, board.systems).loc[
            result.strengths.index.intersection(board.systems, sort=False)
        ],
        position_difference=board.estimate("position", f"{_POSITION}, judge minus {noun.physicians}"),
        length_difference=board.estimate("length", f"{_LENGTH}, judge minus {noun.physicians}"),
        ties_difference=board.estimate("ties", f"{_TIES}, judge minus {noun.physicians}"),
        own_preference=of_judge.own_preference(board) if result.own else None,
        ranking_survives=False if overturned else True if is_confirmed else None,
    )
