"""Recomputing the panel's ICC and alpha with other packages, where the `verify` extra is installed."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import metadata

import numpy as np
import pandas as pd

from agreement.core import Estimate
from agreement.inference import Sample
from agreement.matrix import has_unnamed

_TOLERANCE = 1e-8
# krippendorff holds items x values x values numbers at once.
_MOST_NUMBERS = 20_000_000
_FEWEST_SCORES = 5


@dataclass(frozen=True, kw_only=True)
class Verification:
    """One coefficient as another package computes it, or the reason why it could not."""

    package: str
    value: float
    matches: bool | None
    skipped: str = ""


def verify(panel: Sample, coefficients: Mapping[str, Estimate], level: str) -> dict[str, Verification]:
    checks = {}
    if "icc" in coefficients:
        raters = panel.raters_per_unit
        complete = bool((raters == len(panel.active_raters)).all()) and not has_unnamed(
            panel.parts, panel.raters
        )
        key = "icc" if complete or np.ptp(raters) else "icc_one_way"
        obstacle = ""
        if np.ptp(raters):
            obstacle = "it needs the same number of scores for every item"
        elif len(panel.unit) < _FEWEST_SCORES:
            obstacle = f"it needs {_FEWEST_SCORES} or more scores"
        checks[key] = _check("pingouin", coefficients[key], panel, obstacle, lambda: _icc(panel, complete))
    paired, alpha = panel.paired(), coefficients["krippendorff_alpha"]
    n_numbers = paired.n_units * len(np.unique(paired.value)) ** 2
    obstacle = f"it would need {8 * n_numbers / 1e9:,.1f} GB or more" if n_numbers > _MOST_NUMBERS else ""
    checks["krippendorff_alpha"] = _check(
        "krippendorff", alpha, panel, obstacle, lambda: _alpha(paired, level)
    )
    return checks


def _check(
    package: str, ours: Estimate, panel: Sample, obstacle: str, run: Callable[[], float]
) -> Verification:
    try:
        package = f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        obstacle = f"it is not installed (pip install {package})"
    if math.isnan(ours.value):
        obstacle = obstacle or "the coefficient is undefined"
    if panel.has_repeats:
        obstacle = obstacle or "it takes no repeated runs"
    if panel.sampling_weight is not None:
        obstacle = obstacle or "it takes no sampling weights"
    if panel.is_stratified:
        obstacle = obstacle or "it cannot take chance agreement within criteria"
    if obstacle:
        return Verification(package=package, value=math.nan, matches=None, skipped=obstacle)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # about their intervals, which go unused
        theirs = run()
    return Verification(package=package, value=theirs, matches=abs(theirs - ours.value) < _TOLERANCE)


def _icc(panel: Sample, complete: bool) -> float:
    import pingouin

    table = pd.DataFrame({"item": panel.unit, "rater": panel.rater, "score": panel.value})
    if not complete:  # the one-way form does not ask who gave which score
        table["rater"] = table.groupby("item").cumcount()
    forms = pingouin.intraclass_corr(table, targets="item", raters="rater", ratings="score")
    return float(forms["ICC"].iloc[1 if complete else 0])


def _alpha(paired: Sample, level: str) -> float:
    import krippendorff

    values, code = np.unique(paired.value, return_inverse=True)
    counts = np.zeros((paired.n_units, len(values)), dtype=np.int64)
    np.add.at(counts, (paired.unit, code), 1)
    return float(krippendorff.alpha(value_counts=counts, value_domain=values, level_of_measurement=level))
