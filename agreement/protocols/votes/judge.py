"""A judge's votes beside the physicians', and beside its own in the other order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from agreement.coefficients import find_metric
from agreement.core import Bools, Estimate, Floats, Note, listed, noun, sum_by, warning, with_code
from agreement.inference import (
    Options,
    Sample,
    Statistic,
    Vector,
    estimate,
    has_pairs,
    indicators,
    ratio,
    undefined,
)
from agreement.matrix import labels
from agreement.protocols.differences import fate_of, survives
from agreement.protocols.votes.ballot import UNSEEN_VOTES, Ballot
from agreement.protocols.votes.leaderboard import Leaderboard, Side, signs_shown

OWN_PREFERENCE = "preference for its own model, in wins minus losses"


def consistency(judge: Sample, options: Options) -> Estimate:
    """The share of pairs on which the judge picks the same system, or a tie, in both orders."""
    order = np.asarray(judge.order)
    name, known = "consistency across orders", order != 0
    judge, side = replace(judge.keep(known), notes=()), (order[known] < 0).astype(np.intp)
    cell, middle = 2 * judge.unit + side, judge.scale.high / 2
    orders = replace(
        judge,
        rater=side,
        raters=labels(["one order", "the other"]),
        weight=1 / sum_by(cell, None)[cell],
        points=np.sign(judge.points - middle) + middle,
    )
    if not has_pairs(orders):
        return undefined(name, "The judge saw no pair in both orders.", judge, options)
    found = estimate(
        replace(find_metric("percent_agreement", judge.scale).recipe, name=name), orders, options
    )
    return replace(found, n_raters=1, raters=(judge.raters[0],))


def beside_physicians(
    sample: Sample, ballot: Ballot, own: Sequence[str], options: Options
) -> tuple[Leaderboard | None, list[Note]]:
    """Set the two side by side on the items that both voted on. In `sample`, rater 0 is the judge."""
    if sample.unknown:
        return None, [sample.unknown]
    is_judge = sample.rater == 0
    n_physicians = sample.per_unit(1.0 * ~is_judge)
    shared: Bools = (sample.scored_by(0) & (n_physicians > 0))[sample.unit]
    if not shared.any():
        return None, [Note("not-compared", f"No {noun.physician} voted on an item that the judge voted on.")]
    # The judge's vote on an item counts as often as the physicians' do.
    judge = replace(ballot, mass=ballot.mass * n_physicians[ballot.unit]).keep(shared & is_judge)
    physicians = ballot.keep(shared & ~is_judge)
    if len(judge.pools) > 1:
        text = f"The shared items do not connect {listed(judge.pools[1], 3)} with {listed(judge.pools[0], 3)}"
        return None, [Note("not-compared", f"{text}, so the judge is not set against the {noun.physicians}.")]
    # That weighs its votes and adds none, so the penalty and the least width go by their true number.
    weighed = replace(judge, mass=judge.mass * ballot.mass[shared & is_judge].sum() / judge.mass.sum())
    sides = [Side(votes, sample.unit_case) for votes in (weighed, physicians)]
    more = [_own_preference(judge, physicians, own)] if own else []
    board = Leaderboard(sides, sample.keep(shared), options, more)
    how = with_code(sample.notes, "selection-weights", "adjudication", "first-reads")
    return board, [
        *how,
        *sides[1].notes(f"the {noun.physicians}'"),
        *(_unexplained_lead(board) if own else ()),
    ]


def _own_preference(judge: Ballot, physicians: Ballot, own: Sequence[str]) -> Vector:
    """The judge's mean vote for its own model, less `gain` times the physicians'.

    A decisive judge widens every lead, which is no favour. Both sides' votes are noisy, so the gain is only known to
    lie between the slopes of the two regressions (Frisch 1934). Three quantities take each end and their middle. Two
    more are the judge's mean vote, and its plain difference from the physicians'.
    """

    def towards_own(ballot: Ballot) -> Floats:
        is_own = np.isin(ballot.systems, own).astype(float)
        return np.asarray(is_own[ballot.first] - is_own[ballot.second])

    count = judge.per_unit(np.abs(towards_own(judge)))
    j, p = (votes.per_unit(votes.lean * towards_own(votes)) for votes in (judge, physicians))
    # Of each item's mean votes, which are less noisy than single ones and so narrow the gain.
    products = [np.nan_to_num(ratio(product, count)) for product in (j * j, p * p, j * p)]

    columns = np.column_stack([count, j, p, *products])

    def quantities(totals: Floats) -> Floats:
        j, p, jj, pp, jp = ratio(totals[:, 1:], totals[:, :1]).T
        jj, pp, jp = jj - j * j, pp - p * p, jp - j * p
        gains = ratio(jp, pp), np.sqrt(ratio(jj, pp)), ratio(jj, jp)
        return np.stack([j - gain * p for gain in (*gains, 0, 1)], axis=1)

    return Vector(
        build=lambda sample: Statistic(
            sample=sample, sums=indicators(sample.unit_case, sample.n_cases).T @ columns, evaluate=quantities
        ),
        bearing=sparse.csr_array(np.tile(count[:, None], 5)),
        unseen=np.eye(5) / (count.sum() + UNSEEN_VOTES),
    )


def own_preference(board: Leaderboard) -> Estimate:
    found = board.more()
    low, high = (ends[:3] for ends in found.bounds(board.options.confidence_level))
    if np.isnan(found.value).any():
        reason = f"The favour for its own model needs votes on it that vary, and that rise with the {noun.physicians}'."
        return undefined(OWN_PREFERENCE, reason, replace(board.sample, notes=()), board.options)
    value, error = float(found.value[1]), float(found.standard_error[1])
    result = board.as_estimate(OWN_PREFERENCE, value, max(low.min(), -2), min(high.max(), 2), error)
    return replace(result, method=f"{result.method}; spanning both regressions' gains")


def _unexplained_lead(board: Leaderboard) -> list[Note]:
    """A judge that votes for its own model whatever its merit leaves the gain unknown, and must not pass unremarked."""
    favour, found = own_preference(board), board.more()
    low, high = (ends[3:] for ends in found.bounds(board.options.confidence_level))
    judge, gap = found.value[3:]
    is_explained = favour.low <= 0 <= favour.high and judge * (judge - gap) > 0
    if favour.low > 0 or favour.high < 0 or is_explained or not ((low > 0).all() or (high < 0).all()):
        return []
    text = (
        f"The judge's own model has wins minus losses of {judge:+.2f} by its votes, and {judge - gap:+.2f} by the "
        f"{noun.physicians}'. Its votes follow theirs too little to say how much of that gap is favour."
    )
    return [warning("own-model-apart", text, "Do not let it judge its own model.")]


def with_fates(gaps: pd.DataFrame, board: Leaderboard) -> pd.DataFrame:
    """Say of each of the judge's differences whether the physicians' votes bear it out."""
    first, second = (board.systems.get_indexer(gaps.index.get_level_values(level)) for level in (0, 1))
    both = (first >= 0) & (second >= 0)
    theirs, distortion = (
        board.gaps(first[both], second[both], side).reindex(gaps.index) for side in (1, None)
    )
    fates = list(map(fate_of, *map(signs_shown, (gaps, theirs, distortion))))
    added = [
        table.add_prefix(f"{name}_").rename(columns={f"{name}_value": name})
        for name, table in [("physicians", theirs), ("distortion", distortion[["value", "low", "high"]])]
    ]
    return pd.concat([gaps, *added], axis=1).assign(
        fate=pd.Series(fates, gaps.index, dtype=object),
        survives=pd.Series(map(survives, fates), gaps.index, dtype=object),
    )
