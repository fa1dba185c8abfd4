"""The alternative annotator test of Calderon, Reichart and Dror."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from agreement.coefficients import Nominal, Quadratic, exact, require_order
from agreement.comparison import pairing
from agreement.comparison.pairing import JUDGE
from agreement.core import Floats, Note, Notes, RatingsError, Result, counted, listed, noun
from agreement.inference import Options, Sample, numbered, p_value_below
from agreement.matrix import RaterMatrix, id_text, parts_of, require_named

_FEWEST_ITEMS = 30
_FALSE_DISCOVERY_RATE = 0.05


@dataclass(frozen=True, repr=False)
class AltTest(Result):
    """The result of `alt_test`.

    Attributes
    ----------
    name : str
    epsilon : float
    winning_rate : float
        The share of physicians whose lead over the judge is shown to be under `epsilon`. It passes from 0.5.
    advantage_probability : float
        The chance that the judge is at least as close to the others as the physician left out.
    physicians : DataFrame
        Each one's test. ``beaten`` rests on ``p_value_by_case``; ``p_value`` ignores cases.
    notes : tuple of Note
    """

    name: str
    epsilon: float
    winning_rate: float
    advantage_probability: float
    notes: Notes
    physicians: pd.DataFrame

    def cite(self) -> str:
        """Return the result as a sentence."""
        return (
            f"{self.name} {'passes' if self.winning_rate >= 0.5 else 'does not pass'} the alternative annotator "
            f"test at epsilon {self.epsilon:g} (winning rate {self.winning_rate:.2f} over "
            f"{counted(len(self.physicians), 'physician')}, advantage probability {self.advantage_probability:.2f})."
        )


def alt_test(
    ratings: RaterMatrix,
    judge: str,
    *,
    epsilon: float,
    scoring: Literal["accuracy", "neg_rmse"],
    pool: bool = False,
) -> AltTest:
    """Run the alternative annotator test.

    Each physician is left out in turn. On each item, that physician and the judge are scored against the
    remaining physicians, and a tie counts for both. A one-sided t test asks whether the physician's share of
    wins exceeds the judge's by less than `epsilon`, with Benjamini-Yekutieli control at 0.05. Items need two
    physicians, and physicians 30 items. With independent items of equal weight, this is the published test. Otherwise
    the shares are weighted and their standard errors come from a jackknife over cases; a note then gives the winning
    rate that takes items to be independent.

    Parameters
    ----------
    ratings : RaterMatrix
    judge : str
    epsilon : float
        The lead that a physician may have, for the judge's lower cost. The authors suggest 0.2 for experts.
    scoring : {"accuracy", "neg_rmse"}
    pool : bool, default False
        Allow several criteria or tasks in one test.

    Returns
    -------
    AltTest
        With ``winning_rate``, ``advantage_probability``, ``notes``, ``cite()`` and ``to_frame()``.

    References
    ----------
    Calderon, Reichart and Dror (2025), Proceedings of ACL, arXiv:2501.10970.

    Examples
    --------
    >>> import agreement as ag
    >>> study = ag.simulate_panel(physicians=3, raters_per_item=3, judges={"j": ag.SimulatedRater(noise=0.2)})
    >>> ag.alt_test(study.ratings, "j", epsilon=0.2, scoring="neg_rmse").winning_rate
    1.0
    """
    if scoring not in ("accuracy", "neg_rmse"):
        raise RatingsError(f"scoring={scoring!r} is unknown", 'Give "accuracy" or "neg_rmse".')
    if not 0 <= epsilon < 1:
        raise RatingsError(f"epsilon={epsilon!r} is not a share", "Give a number from 0 to 1, such as 0.2.")
    whole = pairing.judge_sample(
        parts_of(ratings), [id_text(judge)], None, Options(pool=pool), refit_maps=False
    )
    require_named(whole.parts, whole.raters, "the test")
    sample = pairing.with_physicians(whole, 2)
    if sample.unknown:
        raise RatingsError(
            f"the test cannot be made. {sample.unknown.text}".rstrip("."), sample.unknown.advice
        )
    if pairing.panel_of(sample).has_repeats:
        raise RatingsError(
            f"{noun.a_physician} scored an item in several runs", "Choose one with .select(run=...)."
        )
    counts = np.bincount(sample.rater, minlength=len(sample.raters))
    tested = [rater for rater in range(1, len(counts)) if counts[rater] >= _FEWEST_ITEMS]
    if not tested:
        raise RatingsError(
            f"no {noun.physician} shares {_FEWEST_ITEMS} doubly graded items with {judge!r} (the most is "
            f"{counts[1:].max()})",
            "Grade more items, or use compare_judge.",
        )
    (exact if scoring == "accuracy" else require_order)(sample, f"scoring={scoring!r}")
    table = pd.DataFrame([_test_physician(sample, rater, epsilon, scoring) for rater in tested])
    table = table.assign(beaten=_discoveries(table["p_value_by_case"].to_numpy())).set_index("physician")

    notes = list(sample.notes)
    if unused := int(whole.case_sizes.sum() - sample.case_sizes.sum()):
        notes.append(
            Note(
                "not-compared",
                f"Not used: {counted(unused, 'item')} without the judge's score and two {noun.physicians}'.",
            )
        )
    if untested := [sample.raters[rater] for rater in range(1, len(counts)) if rater not in tested]:
        notes.append(Note("not-tested", f"Not tested, with under {_FEWEST_ITEMS} items: {listed(untested)}."))
    if sample.case_sizes.max() > 1 or sample.n_clusters:
        by_item = _discoveries(table["p_value"].to_numpy()).mean()
        text = (
            f"The test allows for cases. The published one does not, and has a winning rate of {by_item:.2f}."
        )
        notes.append(Note("by-case", text))
    rates = float(table["beaten"].mean()), float(table["advantage_probability"].mean())
    return AltTest(sample.raters[JUDGE], epsilon, *rates, tuple(notes), table)


def _test_physician(sample: Sample, rater: int, epsilon: float, scoring: str) -> dict[str, object]:
    sample = sample.keep(sample.scored_by(rater)[sample.unit])
    is_judge, is_own, units = sample.rater == JUDGE, sample.rater == rater, np.unique(sample.unit)
    distance = (Nominal if scoring == "accuracy" else Quadratic)(sample).to_other_raters(~is_judge & ~is_own)
    edge = np.round(sample.per_unit(distance * is_own)[sample.unit] - distance, 13)
    judge_wins, physician_wins = (
        sample.per_unit(1.0 * is_judge * won)[units] for won in (edge >= 0, edge <= 0)
    )
    lead, mass = physician_wins - judge_wins, sample.mass[units]
    groupings = [sample, sample.by_cluster] if sample.n_clusters > 1 else [sample]
    return {
        "physician": sample.raters[rater],
        "n_items": len(units),
        "advantage_probability": np.average(judge_wins, weights=mass),
        "p_value": p_value_below(lead, np.arange(len(units)), epsilon, mass),
        "p_value_by_case": max(
            p_value_below(lead, numbered(grouped.unit_case[units])[0], epsilon, mass) for grouped in groupings
        ),
    }


def _discoveries(p_values: Floats) -> Floats:
    from scipy.stats import false_discovery_control  # slow to import, and needed only here

    return np.asarray(false_discovery_control(p_values, method="by") <= _FALSE_DISCOVERY_RATE)
