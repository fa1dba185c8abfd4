"""Finding the recalibrated and tuned versions of each judge, to set them beside it."""

from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from agreement.calibration import calibration_table
from agreement.core import RatingsError
from agreement.matrix import RaterMatrix, parts_of
from agreement.study.analysis import TaskContext


@dataclass(frozen=True)
class Calibration:
    """`calibration_table` for one judge, or why there is none."""

    versions: pd.DataFrame
    skipped: str


def before_and_after(task: TaskContext) -> dict[str, Calibration]:
    ratings, plan, results = task.ratings, task.plan, {}
    asked = {name: getattr(plan, name) for name in ("metric", "margin", "weights", "tolerance")}
    asked["level"] = plan.metric_level
    for judge, versions in _families(ratings).items():
        try:
            results[judge] = Calibration(
                calibration_table(ratings, judge, versions, **asked, **plan.generalized()).table, ""
            )
        except RatingsError as error:  # such as versions that share no held-out case
            results[judge] = Calibration(pd.DataFrame(), error.problems)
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
        if base in recorded:
            # A run file records a tuning's seed but not its method, so only the name ties its seeds together.
            version = judge.removesuffix(f"-seed{own.get('tuning_seed')}")
            families[base][judge if version == base else version].append(judge)
    return {
        base: {seeds[0] if len(seeds) == 1 else version: seeds for version, seeds in versions.items()}
        for base, versions in families.items()
    }
