"""Mapping a judge's scores onto the panel's scale, with no case in the fit of its own map."""

from agreement.comparison import count_folds, cross_fitted, deal_folds, pairs_by_stratum
from agreement.core import (
    Note,
    Rng,
    seed_from,
)
from agreement.matrix import (
    RaterMatrix,
    column_for_units,
    id_text,
    labels,
    parts_of,
    rater_indices,
    require_scores,
)


def recalibrate(ratings: RaterMatrix, judge: str, *, name: str, rng: Rng = None) -> RaterMatrix:
    """Add a copy of a judge whose scores are mapped onto the panel's scale.

    The map is equipercentile: a judge score goes to the mean of the physicians' scores at the same
    percentiles, and then to the nearest level. So it never reverses two scores, and it keeps the physicians'
    spread where regression would shrink to the mean. It removes bias and a squeezed scale, not noise.

    Cases are split into up to 20 folds, and each fold is mapped by a fit to the others, for each task and
    criterion apart. Keep the original judge in the matrix: `compare_judge` refits the map from it to widen its
    intervals. For later runs, see `ScoreMap`.

    Parameters
    ----------
    ratings : RaterMatrix
    judge : str
    name : str
        The new judge's name.
    rng : int or Generator, optional
        For the folds. None is a fixed seed.

    Returns
    -------
    RaterMatrix

    References
    ----------
    Kolen and Brennan (2014), Test Equating, Scaling, and Linking, 3rd ed., chapter 2.

    Examples
    --------
    >>> import agreement as ag
    >>> study = ag.simulate_panel(judges={"strict": ag.SimulatedRater(bias=-1.0)})
    >>> mapped = ag.recalibrate(study.ratings, "strict", name="mapped")
    >>> [ag.compare_judge(mapped, judge).bias_flagged for judge in mapped.judges]
    [True, False]
    """
    parts, judge, seed = require_scores(parts_of(ratings), "recalibration"), id_text(judge), seed_from(rng)
    pairs = pairs_by_stratum(parts, judge)
    folds = deal_folds(parts, pairs, seed)
    own = parts.rating_rater == rater_indices(parts, [judge])[0]
    column = column_for_units(
        parts,
        parts.rating_unit[own],
        cross_fitted(parts, pairs, folds)[own],
        reason=labels([*parts.reasons, ""])[parts.rating_reason[own]],
        run=parts.rating_run[own],
        provenance={
            **parts.provenance.get(judge, {}),
            "recalibrated_from": judge,
            "recalibration_seed": seed,
        },
        notes=[
            Note(
                "recalibrated",
                f"{name} is {judge} mapped to the panel's scale, cross-fitted in "
                f"{count_folds(folds)} folds of cases (seed {seed}).",
            )
        ],
    )
    return ratings.with_judge(column, name)
