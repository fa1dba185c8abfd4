"""Finding the recalibrated and tuned versions of each judge, to set them beside it."""

from collections import defaultdict

import pandas as pd

from agreement.calibration import calibration_table
from agreement.core import RatingsError
from agreement.matrix import RaterMatrix, parts_of
from agreement.study.plan import Plan
from agreement.study.results import Remedies


def before_and_after(ratings: RaterMatrix, plan: Plan) -> dict[str, Remedies]:
    if not ratings.panel:
        return {}
    results = {}
    asked = {name: getattr(plan, name) for name in ("metric", "margin", "weights", "tolerance")}
    asked["level"] = plan.metric_level
    for judge, remedies in _families(ratings).items():
        try:
            results[judge] = Remedies(
                calibration_table(ratings, judge, remedies, **asked, **plan.generalized()).table, ""
            )
        except RatingsError as error:  # such as versions that share no held-out case
            results[judge] = Remedies(pd.DataFrame(), error.problems)
    return results


def _families(ratings: RaterMatrix) -> dict[str, dict[str, list[str]]]:
    """A version names the judge it was recalibrated from, or was tuned from the one untuned judge of its model."""
    recorded = {judge: parts_of(ratings).provenance.get(judge, {}) for judge in ratings.judges}
    families: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for judge, own in recorded.items():
        untuned = [
            name
            for name, other in recorded.items()
            if other.get("model") == own.get("model", "")
            and not other.get("training_cases")
            and "recalibrated_from" not in other
        ]
        base = own.get("recalibrated_from") or (
            untuned[0] if own.get("training_cases") and len(untuned) == 1 else None
        )
        if base in recorded and base not in parts_of(ratings).judge_scales:
            # A run file records a tuning's seed but not its method, so only the name ties its seeds together.
            remedy = judge.removesuffix(f"-seed{own.get('tuning_seed')}")
            families[base][judge if remedy == base else remedy].append(judge)
    return {
        base: {seeds[0] if len(seeds) == 1 else remedy: seeds for remedy, seeds in remedies.items()}
        for base, remedies in families.items()
    }
