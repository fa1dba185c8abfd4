"""After an inconclusive agreement: how many more items would settle it, and whether grading on is futile."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from agreement.comparison import pairing
from agreement.comparison.paired_estimates import PairedEstimates
from agreement.core import Estimate, Note
from agreement.inference import critical_values, futility_bounds, nominal_level

_POWER = 0.8
# No number is given if it takes both this many times the present items, and this many items.
_MOST_TIMES, _MOST_ITEMS = 10, 2000


def items_needed(pair: PairedEstimates) -> int | None:
    """Return the further items that give 80% conditional power if the truth is as estimated, or None if too many."""
    graded = pairing.with_physicians(pair.sample, 1)
    n_items = len(np.unique(graded.parts.unit_item[graded.unit_index[graded.unit]]))
    growth = _growth(pair, pair.difference, -pair.margin, _lasting_share(pair))
    if pair.difference.value > -pair.margin and not pair.beats_chance:
        own = pair.chance_corrected.judge
        growth = max(growth, _growth(pair, own, 0.0, 0.0) if own.value > 0 else math.inf)
    more = max(n_items * (growth - 1), 1)
    if more > max(_MOST_TIMES * n_items, _MOST_ITEMS):
        return None
    step: int = 10 ** max(int(math.log10(more)) - 1, 1)
    return step * math.ceil(round(more, 6) / step)


def _lasting_share(pair: PairedEstimates) -> float:
    """Return the share of the variance that comes from clusters or physicians, which more items leave as it is."""
    if pair.sample.unit_cluster is None and pair.options.generalize == "cases":
        return 0.0
    of_cases = replace(pair.by_cases, options=replace(pair.options, generalize="cases")).difference
    total = pair.difference.standard_error
    return max(1 - (of_cases.standard_error / total) ** 2, 0.0) if total > 0 else 0.0


def _growth(pair: PairedEstimates, estimate: Estimate, limit: float, lasting: float) -> float:
    """Return by what factor the study must grow for the interval to clear the limit on the estimate's side."""
    reach = estimate.value - estimate.low if estimate.value > limit else estimate.high - estimate.value
    if not reach > 0:
        return math.inf
    level, look = pair.options.confidence_level, pair.look
    now = ndtri((1 + nominal_level(look, level)) / 2)
    kept = np.geomspace(1, 1e-4, 1000)  # the present items' share of the larger study
    then = np.full(len(kept), now)
    if look and not look.is_final:
        # A verdict can be read only at a look, each with its own boundary.
        later = np.array(look.completed().items[look.number :])
        bounds = critical_values(look.completed(), (1 - level) / 2)[look.number :]
        kept = np.r_[look.items[-1] / later, kept[kept < look.items[-1] / later[-1]]]
        then = np.pad(bounds, (0, len(kept) - len(bounds)), mode="edge")
    width = then * np.sqrt(lasting + (1 - lasting) * kept)
    drift = ndtri(_POWER) * np.sqrt((1 - lasting) * kept * (1 - kept))
    enough = np.flatnonzero(reach / now * (width + drift) < abs(estimate.value - limit))
    return float(1 / kept[enough[0]]) if len(enough) else math.inf


def futility(pair: PairedEstimates) -> Note | None:
    """Say so if z is under the futility boundary of an interim look. Other judges or criteria may still go on."""
    look = pair.look
    if not look or look.is_final:
        return None
    bound = futility_bounds(look.completed(), (1 - pair.options.confidence_level) / 2)[look.number - 1]
    if not (z := -ndtri(pair.nominal_p_value)) < bound:
        return None
    return Note(
        "futility",
        f"A pass is unlikely within the plan: z against the margin is {z:z.2f}, under the futility boundary of "
        f"{bound:z.2f}.",
    )


def outlook(pair: PairedEstimates, count: int | None) -> Note:
    """Say that `count` more items would settle the agreement."""
    look = pair.look
    if count is None:
        text = f"{_MOST_ITEMS:,} more items would be too few to settle its agreement"
    else:
        text = f"about {count:,} more items would settle its agreement, with 80% power"
        if look and (look.is_final or look.items[-1] + count >= look.planned[-1] + 10):
            text += ", which is more than the plan has left"
    advice = "A second analysis keeps its error rate only if it was planned (looks=)."
    return Note(
        "items-needed", f"If the estimates hold, {text}.", advice=advice if count and not look else ""
    )
