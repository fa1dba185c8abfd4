"""A monotone map from a judge's scores to the panel's, and its file."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agreement.comparison import Curve, pairs_by_stratum
from agreement.core import (
    RatingsError,
    Result,
    Stored,
    in_json,
    listed,
    protect_input,
    suggestion,
    write_file,
)
from agreement.matrix import (
    RaterMatrix,
    any_judge_column,
    id_text,
    labels_of,
    numbers_of,
    parts_of,
    require_scores,
    scale_from_json,
    scale_to_json,
)


@dataclass(frozen=True, repr=False)
class ScoreMap(Result):
    """The map of `recalibrate`, fitted on all cases, to keep and apply to a judge's later runs.

    Examples
    --------
    >>> import agreement as ag
    >>> study = ag.simulate_panel(judges={"strict": ag.SimulatedRater(bias=-1.0)})
    >>> ag.ScoreMap.fit(study.ratings, "strict").apply({"new-1": 1, "new-2": 3})["score"].tolist()
    [2.0, 4.0]
    """

    judge: str
    training_cases: tuple[str, ...]
    _curves: Mapping[str, Curve]

    @classmethod
    def fit(cls, ratings: RaterMatrix, judge: str) -> "ScoreMap":
        """Fit one map for each task and criterion that the judge scored."""
        parts, judge = require_scores(parts_of(ratings), "recalibration"), id_text(judge)
        pairs = pairs_by_stratum(parts, judge)
        cases = np.array(ratings.cases, dtype=object)[
            np.unique(np.concatenate([scores.cases for scores in pairs.values()]))
        ]
        tuned = parts.provenance.get(judge, {}).get("training_cases", ())
        curves = {name: scores.curve() for name, scores in pairs.items()}
        return cls(judge, (*tuned, *cases), curves)

    def apply(self, run_file_or_scores: Any) -> pd.DataFrame:
        """Map a run file, or scores as `RaterMatrix.with_judge` takes them, to a table that it takes too.

        The table remembers the cases that the map was fitted on, so `compare_judge` leaves them out.
        """
        column = any_judge_column(run_file_or_scores)
        table = column.scores.drop(columns="rater", errors="ignore")
        mapped = pd.Series(None, table.index, dtype=object)
        scored = table[table["score"].notna()]
        places = scored.reindex(columns=["task", "criterion"]).astype(object).fillna("").map(id_text)
        groups = scored.groupby([places["task"], places["criterion"]])
        for (task, criterion), rows in groups:
            mapped[rows.index] = _mapped(self._curve(str(task), str(criterion), groups.ngroups == 1), rows)
        result = table.assign(score=mapped.infer_objects())
        trained = [*self.training_cases, *column.provenance.get("training_cases", ())]
        result.attrs["provenance"] = {**column.provenance, "training_cases": list(dict.fromkeys(trained))}
        return result

    def _curve(self, task: str, criterion: str, is_alone: bool) -> Curve:
        for name in (f"{task}: {criterion}", criterion, task):
            if name and name in self._curves:
                return self._curves[name]
        if len(self._curves) == 1 and is_alone and ("" in self._curves or not (task or criterion)):
            return next(iter(self._curves.values()))
        if not (name := criterion or task):
            raise RatingsError(
                f"there is a map for each of {listed(self._curves)}",
                "Give a task or criterion beside each score.",
            )
        raise RatingsError(f"the map has no task or criterion {name!r}", suggestion(name, self._curves))

    def to_frame(self) -> pd.DataFrame:
        """Return the `points`."""
        return self.points

    @property
    @in_json
    def points(self) -> pd.DataFrame:
        """The points of each criterion's map, before rounding to a level."""
        return pd.concat(
            pd.DataFrame({"criterion": name, "judge": curve.judge, "panel": curve.panel})
            for name, curve in self._curves.items()
        ).reset_index(drop=True)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the map as versioned JSON.

        A file that was edited, or that another program wrote, is replaced only with ``overwrite=True``.
        """
        curves = {
            name: {
                "judge": curve.judge.tolist(),
                "panel": curve.panel.tolist(),
                "scale": scale_to_json(curve.scale),
                "in_shares": curve.in_shares,
                **({"judge_scale": scale_to_json(curve.judge_scale)} if curve.judge_scale else {}),
            }
            for name, curve in self._curves.items()
        }
        stored = {
            "format": Stored.SCORE_MAP.signature,
            "format_version": Stored.SCORE_MAP.version,
            "judge": self.judge,
        }
        text = json.dumps(stored | {"training_cases": self.training_cases, "curves": curves})
        write_file(path, text.encode(), overwrite=overwrite)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ScoreMap":
        """Read a map that `save` wrote."""
        protect_input(path)
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["format"] != Stored.SCORE_MAP.signature:
                raise ValueError(f"it holds {stored['format']}")
            stored = Stored.SCORE_MAP.up_to_date(stored, stored["format_version"], path)
            curves = {
                name: Curve(
                    np.array(curve["judge"]),
                    np.array(curve["panel"]),
                    scale_from_json(curve["scale"]),
                    curve["in_shares"],
                    scale_from_json(curve["judge_scale"]) if "judge_scale" in curve else None,
                )
                for name, curve in stored["curves"].items()
            }
            return cls(stored["judge"], tuple(stored["training_cases"]), curves)
        except RatingsError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise RatingsError(
                f"{path} is not a score map ({error})", "Give a file from ScoreMap.save."
            ) from error

    def cite(self) -> str:
        """Say what the map was fitted on."""
        return f"A monotone map of the scores of {self.judge}, fitted on {len(self.training_cases):,} cases."


def _mapped(curve: Curve, rows: pd.DataFrame) -> Any:
    given_on = curve.judge_scale or curve.scale
    scores = numbers_of(given_on, rows["score"])
    if (off := ~((scores >= given_on.low) & (scores <= given_on.high))).any():
        raise RatingsError(
            f"the scores {listed(rows['score'][off], 5)} of {listed(rows['item'][off], 5)} "
            f"are off the scale {given_on}",
            "Apply the map to runs on the scale that it was fitted on.",
        )
    maxima = rows["max_score"].to_numpy(float) if "max_score" in rows else np.full(len(rows), np.nan)
    if curve.in_shares and np.isnan(maxima).any():
        raise RatingsError(
            "this map works on shares of each item's maximum", "Give a max_score beside each score."
        )
    mapped = curve(scores, np.nan_to_num(maxima, nan=np.inf))
    return labels_of(curve.scale, mapped) if curve.scale.has_words else mapped
