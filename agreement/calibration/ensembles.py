"""Several judges combined into one."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from agreement.comparison import majority
from agreement.core import Floats, Note, RatingsError, counted, listed
from agreement.inference import other_scale_error
from agreement.matrix import RaterMatrix, column_for_units, parts_of, rater_indices


def ensemble(
    ratings: RaterMatrix, judges: Iterable[str], *, name: str, rule: Literal["mean", "vote"] = "mean"
) -> RaterMatrix:
    """Add a judge that is the mean, or the majority vote, of other judges.

    Each member counts once, however many runs it has; a single member gives the mean or vote of its runs. An
    item takes the members that scored it. A tied vote is a missing score with the reason ``"tied vote"``.

    Parameters
    ----------
    ratings : RaterMatrix
    judges : list of str
    name : str
    rule : {"mean", "vote"}
        A mean may fall between the scale's levels, where only metrics such as QWK apply.

    Returns
    -------
    RaterMatrix

    Examples
    --------
    >>> import agreement as ag
    >>> judges = {name: ag.SimulatedRater(noise=0.8) for name in "abc"}
    >>> ag.ensemble(ag.simulate_panel(judges=judges).ratings, ["a", "b", "c"], name="jury").judges
    ('a', 'b', 'c', 'jury')
    """
    parts = parts_of(ratings)
    members = rater_indices(parts, judges)
    names = list(parts.raters[members])
    if rule not in ("mean", "vote"):
        raise RatingsError(f"rule={rule!r} is unknown", 'Give "mean" or "vote".')
    if not names or (parts.roles[members] != "judge").any():
        raise RatingsError(f"[{listed(names)}] are not all judges", f"Choose from: {listed(ratings.judges)}.")
    for member in set(names) & set(parts.judge_scales):
        raise other_scale_error(member)
    if rule == "mean" and any(scale.kind == "nominal" or scale.has_words for scale in parts.scales):
        raise RatingsError("labels have no mean", 'Give rule="vote".')

    table = pd.DataFrame({"unit": parts.rating_unit, "rater": parts.rating_rater, "score": parts.score})
    table = table[table["rater"].isin(members)]
    asked, scored = np.unique(table["unit"]), table.dropna()
    unit, score = scored["unit"].to_numpy(), scored["score"].to_numpy()
    weight = 1 / scored.groupby(["unit", "rater"])["score"].transform("size").to_numpy()
    voters = np.rint(np.bincount(unit, weight, len(parts.unit_item)))
    combined: Floats
    if rule == "mean":
        combined = np.bincount(unit, weight * score, len(voters)) / np.where(voters > 0, voters, np.nan)
    else:
        combined = majority(unit, score, weight, len(voters))
    reason = np.where(np.isnan(combined), np.where(voters > 0, "tied vote", "no member gave a score"), "")

    notes = [Note("ensemble", f"{name} is the {rule} of {listed(names)}.")]
    if short := int(((voters > 0) & (voters < len(members))).sum()):
        notes.append(
            Note(
                "ensemble-incomplete",
                f"On {counted(short, 'item')}, {name} rests on only some of its members.",
            )
        )
    recorded = [parts.provenance.get(member, {}) for member in names]
    if any("recalibrated_from" in facts for facts in recorded):
        notes.append(
            Note("map-held-fixed", f"Intervals for {name} do not allow for the fitting of its members' maps.")
        )
    trained = sorted({case for facts in recorded for case in facts.get("training_cases", ())})
    inherited = {"training_cases": trained, "unfinished": any(facts.get("unfinished") for facts in recorded)}
    provenance = {"ensemble_of": names, "rule": rule} | {
        key: value for key, value in inherited.items() if value
    }
    column = column_for_units(
        parts, asked, combined[asked], reason=reason[asked], provenance=provenance, notes=notes
    )
    return ratings.with_judge(column, name)
