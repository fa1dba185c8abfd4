"""A generalizability study, and the reliability that it predicts for other numbers of cases and raters."""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter

import numpy as np

from agreement.coefficients.kernels.distances import require_order
from agreement.coefficients.kernels.facets import Facets, Variances
from agreement.core import Estimate, Grouped, Note, RatingsError, counted, listed, without_code
from agreement.inference import (
    NO_VARIATION,
    Options,
    Recipe,
    Sample,
    estimate,
    has_unequal_weights,
    undefined,
)
from agreement.matrix import as_list

_REML = Note("reml", "Variances come from REML on every rating; none can be below 0.")
_NEEDS = {
    "case": "two or more cases, and a case with two or more items",
    "cluster": "two or more clusters that are not just the cases or the items",
    "item": "two or more items, and one with two or more raters",
    "rater": "a rater who scored two or more items",
    "rater-by-case": "a rater who scored two or more items of one case, and one who scored several cases",
}


@dataclass(frozen=True)
class DecisionStudy:
    """The designs to predict for. With `absolute`, what moves all scores alike is an error too."""

    absolute: bool
    n_cases: tuple[int, ...]
    n_raters: tuple[int, ...]

    @classmethod
    def checked(
        cls,
        model: str,
        n_cases: int | Iterable[int] | None,
        n_raters: int | Iterable[int] | None,
        options: Options,
    ) -> "DecisionStudy":
        if model == "1":
            raise RatingsError('form="1,1" has no rater facet', 'Give form="A,1" or "C,1".')
        if options.method not in ("auto", "jackknife"):
            raise RatingsError(f"facets=True has no {options.method} interval", 'Use method="auto".')
        return cls(model == "A", _counts("n_cases", n_cases), _counts("n_raters", n_raters) or (1,))

    def error(self, variances: Variances) -> float:
        """The error variance of one score."""
        return self.absolute * variances["rater"] + variances["rater-by-case"] + variances["residual"]

    def of_an_item(self, n_raters: int, variances: Variances) -> float:
        true = variances["case"] + variances["cluster"] + variances["item"]
        return _share(true, self.error(variances) / n_raters)

    def of_a_cluster(self, n_cases: int, n_raters: int, crossed: bool, variances: Variances) -> float:
        """Cases that all clusters share do not change their order."""
        of_cases = variances["case"] + variances["rater-by-case"] / n_raters
        each_case = (
            variances["item"] + variances["residual"] / n_raters + (self.absolute or not crossed) * of_cases
        )
        return _share(
            variances["cluster"], each_case / n_cases + self.absolute * variances["rater"] / n_raters
        )


def _counts(name: str, given: int | Iterable[int] | None) -> tuple[int, ...]:
    counts = [] if given is None else as_list(given)
    if any(not isinstance(count, int | np.integer) or count < 1 for count in counts):
        raise RatingsError(f"{name}={listed(counts)} is not a count", "Give whole numbers from 1 up.")
    return tuple(sorted(set(map(int, counts))))


def _share(true: float, error: float) -> float:
    return true / (true + error) if true + error else math.nan


def generalizability(sample: Sample, study: DecisionStudy, options: Options) -> Grouped[Estimate]:
    """Estimate each facet's variance, and each reliability, from the same refits."""
    require_order(sample, "variance components")
    if study.n_cases and sample.unit_cluster is None:
        raise RatingsError(
            "n_cases= is the number of cases behind a cluster's mean score, and these ratings have no cluster",
            "Read them with cluster=, naming who or what is scored on several cases: the clinician, or the system.",
        )
    # Effects that items share would need a weight for each case and cluster too.
    if has_unequal_weights(sample):
        raise RatingsError(
            "these items were graded with unequal chances, and a generalizability study cannot weight them",
            'Leave out facets=True for weighted variances. For the graded items only, read them with weight="".',
        )
    sample = replace(sample, sampling_weight=None, notes=without_code(sample.notes, "weighted"))
    facets = Facets(sample) if len(sample.unit) and np.ptp(sample.value) else None

    def measure(name: str, needs: str, of: Callable[[Variances], float], meaning: str = "") -> Estimate:
        if facets is None:
            return undefined(name, NO_VARIATION, sample, options)
        if lacking := [facet for facet in ("item", needs) if facet not in facets.levels]:
            reason = f"The {lacking[0]} variance cannot be told from the others, which hold it. It needs "
            return undefined(name, f"{reason}{_NEEDS[lacking[0]]}.", sample, options)
        result = estimate(
            Recipe(name, partial(facets.statistic, of=of, is_share=bool(meaning))), sample, options
        )
        return replace(
            result, notes=(*result.notes, _REML, *([Note("decision-study", meaning)] if meaning else []))
        )

    names = [name for name in _NEEDS if name != "cluster" or sample.unit_cluster is not None]
    results = {name: measure(f"{name} variance", name, itemgetter(name)) for name in names}
    results["residual"] = measure("residual variance", "item", itemgetter("residual"))
    results["sem"] = measure("standard error of measurement", "item", lambda found: study.error(found) ** 0.5)
    for n_raters in study.n_raters:
        key, meaning = (
            f"item reliability (raters={n_raters})",
            f"For the mean of {counted(n_raters, 'score')}.",
        )
        results[key] = measure(key, "item", partial(study.of_an_item, n_raters), meaning)
    if sample.unit_cluster is not None:
        typical, crossed = _cases_of_clusters(sample)
        for n_cases, n_raters in itertools.product(study.n_cases or [typical], study.n_raters):
            key = f"cluster reliability (cases={n_cases}, raters={n_raters})"
            meaning = (
                f"For a cluster's mean over one item on each of {counted(n_cases, 'case')}, "
                f"{'shared by all clusters' if crossed else 'its own'}, all scored by the same "
                f"{counted(n_raters, 'rater')}. It takes raters to have no lasting view of a cluster."
            )
            results[key] = measure(
                key, "cluster", partial(study.of_a_cluster, n_cases, n_raters, crossed), meaning
            )
    return Grouped(results, ("component",))


def _cases_of_clusters(sample: Sample) -> tuple[int, bool]:
    """Return the median number of cases of a cluster, and whether clusters share cases."""
    cells = np.unique([np.asarray(sample.unit_cluster)[sample.unit], sample.case], axis=1)
    cluster, case = cells[:, cells[0] >= 0]
    sizes = np.unique(cluster, return_counts=True)[1]
    return int(np.median(sizes)) if len(sizes) else 1, len(np.unique(case)) < len(case)
