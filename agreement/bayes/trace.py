"""A fit's draws for ArviZ. The groups with a value for each item or score are computed when first read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr
from xarray.core import indexing

from agreement.bayes.study import MOST_FREE_LEVELS, Study
from agreement.core import Floats, ProgressBar


@dataclass(frozen=True)
class FitInputs:
    """All that decides a fit's draws. Sampling again from it gives the same ones, so the fit need not keep them."""

    study: Study
    draws: int
    exact: bool
    confidence_level: float
    seed: int
    pointwise: bool = False  # whether each draw also gives simulated scores, and the items' log likelihoods

    def pointwise_groups(self, posterior: xr.Dataset) -> dict[str, xr.Dataset]:
        """Return the observed data, the posterior predictive and the log likelihood."""
        study, sample = self.study, {name: posterior[name] for name in ("chain", "draw")}
        items = np.array([": ".join(ids) for ids in study.item_ids.to_frame().to_numpy(dtype=str)])
        ratings = {
            "rating": np.arange(len(study.score)),
            "rater": ("rating", np.array(study.raters)[study.rater]),
            "item": ("rating", items[study.item]),
        }

        def lazy(name: str, dim: str, size: int, dtype: Any) -> xr.Variable:
            shape = (*map(len, sample.values()), size)
            array = _LazyArray(partial(getattr, self, name), shape, np.dtype(dtype))
            return xr.Variable((*sample, dim), indexing.LazilyIndexedArray(array))

        observed = self._observed
        return {
            "observed_data": xr.Dataset({"score": ("rating", observed)}, ratings),
            "posterior_predictive": xr.Dataset(
                {"score": lazy("_predicted", "rating", len(observed), observed.dtype)}, sample | ratings
            ),
            "log_likelihood": xr.Dataset(
                {"physicians": lazy("_log_likelihood", "item", len(items), float)}, sample | {"item": items}
            ),
        }

    @property
    def _observed(self) -> Any:
        """ArviZ takes integers for discrete data. Many levels or several maxima give fractional simulated scores."""
        score = self.study.comparable_score
        is_whole = (score == score.astype(np.int32)).all() and self.study.max_score is None
        return score.astype(
            np.int32 if is_whole and len(np.unique(score)) <= MOST_FREE_LEVELS else np.float32
        )

    @cached_property
    def _log_likelihood(self) -> Floats:
        return self._sample_again(self.study.with_only(None))[0]["log_likelihood"]

    @cached_property
    def _predicted(self) -> Any:
        study, stages = self.study, self._sample_again(self.study)
        stage_of_score = np.maximum(study.rater - len(study.panel) + 1, 0)
        predicted = np.empty((*stages[0]["score"].shape[:2], len(study.score)), self._observed.dtype)
        for position, stage in enumerate(stages):
            predicted[..., stage_of_score == position] = stage["score"]
        return predicted

    def _sample_again(self, study: Study) -> list[dict[str, Floats]]:
        from agreement.bayes.stages import fit_stages

        with ProgressBar(None) as progress:
            return [
                stage.run.draws
                for stage in fit_stages(replace(self, study=study, pointwise=True), progress)[0]
            ]


@dataclass
class _LazyArray(xr.backends.BackendArray):
    compute: Callable[[], Any]
    shape: tuple[int, ...] = ()
    dtype: Any = None

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(
            key, self.shape, support, lambda at: self.compute()[at].copy()
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> "_LazyArray":
        return self  # a copy would sample again
