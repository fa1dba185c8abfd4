"""A rubric's tables beside the mean: the worst of k tries, where points are lost, and a safety threshold."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from agreement.core import Bools, Floats, Ints, Note, RatingsError, counted, noun, sum_by
from agreement.inference import Interval, mean_of, take_sample
from agreement.matrix import Parts, Scale, as_list, id_text, unit_column, unit_groups
from agreement.protocols.systems import MOST_GROUPS
from agreement.protocols.tables import groups_or_whole, indexed, key_of, require_known
from agreement.protocols.totals import Totals, codes_of, is_constant

_LARGEST_DEFAULT_K = 16
_NOT_REPEATS = ("system", "subset", "task", "question", "question_number", "aliquot")


class Responses:
    """The responses that the graders scored, which are the units of `sample`. `parts` has their criteria."""

    def __init__(self, parts: Parts, totals: Totals, raters: Ints, by: Sequence[str], level: float) -> None:
        self.parts, self.totals, self.raters, self.by, self.level = parts, totals, raters, by, level
        self.sample = sample = require_known(take_sample(totals.parts, raters))
        self.score, self.sign = sample.unit_mean(sample.points), sample.scale.direction or 1
        self.groups = {
            key_of(key): units
            for key, marked in unit_groups(totals.parts, by)
            if len(units := np.flatnonzero(marked[sample.unit_index]))
        }

    def worst_at_k(self, k: int | Iterable[int] | None) -> tuple[pd.DataFrame, list[Note]]:
        sample, prompt = self.sample, self._prompts()
        if sample.sampling_weight is not None and not is_constant(sample.sampling_weight, prompt):
            why = "a prompt's responses were graded with unequal chances, so the chance of grading k of them is unknown"
            advice = (
                f"Have {noun.physicians} grade whole prompts, or name a grader= that scored every response."
            )
            if k is not None:
                raise RatingsError(why, advice)
            return indexed({}, self.by), [Note("no-worst-at-k", f"No worst-at-k: {why}.", advice=advice)]
        repeats = {key: self._repeats(units, prompt) for key, units in self.groups.items()}
        sizes = _checked_k(k, max(map(max, repeats.values())))
        rows, notes = {}, []
        for key, by_count in repeats.items():
            for size in sizes:
                rows[*key, size] = self._worst([units for n, units in by_count.items() if n >= size], size)
                if size > min(by_count):
                    text = "Repeats are unequal, so worst-at-k uses the prompts with k or more scores; see n_cases."
                    notes.append(Note("unequal-repeats", text))
                if size in by_count and self._spans_clusters(by_count[size]).any():
                    text = "Where k is all of a prompt's responses, the interval is for these same clusters."
                    notes.append(Note("same-clusters", text))
        return indexed(rows, [*self.by, "k"]), notes

    def _prompts(self) -> Ints:
        """Number the sets of repeats: one system's responses to one question of a case, on the same criteria."""
        summed = self.totals.parts
        rubric = np.zeros(len(summed.unit_item), dtype=np.uint64)
        np.add.at(rubric, self.totals.unit_total, pd.util.hash_array(self.parts.unit_criterion))
        apart = [summed.attributes[name] for name in _NOT_REPEATS if name in summed.attributes]
        return codes_of(summed.unit_case, rubric, *apart)[self.sample.unit_index]

    def _repeats(self, units: Ints, prompt: Ints) -> dict[int, Ints]:
        """Return, by number of repeats, a row for each prompt: its responses from worst to best."""
        units = units[np.lexsort((self.sign * self.score[units], prompt[units]))]
        sizes = np.bincount(prompt[units])[prompt[units]]
        return {int(n): units[sizes == n].reshape(-1, n) for n in np.unique(sizes)}

    def _spans_clusters(self, repeats: Ints) -> Bools:
        """Mark the prompts, one a row, whose responses come from several clusters."""
        cluster = self.sample.unit_cluster
        return np.zeros(len(repeats), bool) if cluster is None else np.ptp(cluster[repeats], axis=1) > 0

    def _worst(self, repeats: Sequence[Ints], k: int) -> dict[str, float]:
        if not repeats:
            return Interval().columns() | {"unclipped": math.nan, "n_cases": 0}
        sample, first = self.sample, np.concatenate([units[:, 0] for units in repeats])
        worst = np.concatenate([_expected_worst(self.score[units], k) for units in repeats])
        spans = any(self._spans_clusters(units).any() for units in repeats)
        shifts = self._shifts(repeats, k, worst, sample.mass[first]) if spans else None
        mean = mean_of(sample, first, worst, sample.scale, self.level, shifts)
        return mean.columns() | {"unclipped": mean.value, "n_cases": len(np.unique(sample.unit_case[first]))}

    def _shifts(self, repeats: Sequence[Ints], k: int, worst: Floats, weights: Floats) -> Floats:
        """Return how far the weighted mean of `worst` moves without each response, for sums by cluster."""
        shifts = np.full(self.sample.n_units, np.nan)
        for units in repeats:
            n, scores = units.shape[1], self.score[units]
            own = _expected_worst(scores, k)
            # A prompt within one cluster is deleted with it.
            whole = np.where(self._spans_clusters(units), 0, (np.average(worst, weights=weights) - own) / n)
            for i in range(n):
                without = _expected_worst(np.delete(scores, i, axis=1), k) if n > k else own
                shifts[units[:, i]] = without - own + whole
        return np.asarray(shifts * self.sample.mass / weights.sum())

    def losses(self, deductions: str | None) -> pd.DataFrame:
        parts, sample, total = self.parts, self.sample, self.totals.unit_total
        name = deductions or ("axis" if "axis" in parts.attributes and "axis" not in self.by else None)
        if name is not None and (count := len(pd.unique(unit_column(parts, name)))) > MOST_GROUPS:
            raise RatingsError(
                f"{name} has {count:,} values, too many for deductions=", "Choose a coarser one."
            )
        met, share = self._share_met(), self.sign * self.totals.unit_weight
        lost = np.maximum(share, 0) * (1 - met), np.maximum(-share, 0) * met, np.abs(share)
        categories = {
            category: [sum_by(total, units * values) for values in lost]
            for category, units in groups_or_whole(parts, [name] if name else [], "all")
            if share[units].any()
        }
        rows = {}
        for key, units in self.groups.items():
            index, weights = sample.unit_index[units], sample.mass[units]
            for category, (missed, penalised, at_stake) in categories.items():
                scale = Scale.interval(0, at_stake.max())
                rows[*key, category] = {
                    **mean_of(sample, units, missed[index] + penalised[index], scale, self.level).columns(),
                    "missed": np.average(missed[index], weights=weights),
                    "penalised": np.average(penalised[index], weights=weights),
                }
        return indexed(rows, [*self.by, name if name and name not in self.by else "deduction"])

    def _share_met(self) -> Floats:
        """For each criterion of each response, average the grades that went into the sample's totals."""
        sample, summed = self.sample, self.totals.parts
        cells = sample.unit_index[sample.unit] * len(summed.raters) + self.raters[sample.rater]
        in_sample = np.isin(summed.rating_unit * len(summed.raters) + summed.rating_rater, cells)
        weight = np.zeros(len(in_sample))
        weight[in_sample & ~np.isnan(summed.score)] = sample.weight / sample.raters_per_unit[sample.unit]
        graded = weight[self.totals.rating_total] * np.nan_to_num(self.parts.score)
        return sum_by(self.parts.rating_unit, graded)

    def _fails(self, score: Any, threshold: float) -> Any:
        return self.sign * (score - threshold) < -1e-12

    def below(self, threshold: float) -> pd.DataFrame:
        fails, share = self._fails(self.score, threshold), Scale.ordinal([0, 1])
        rows = {
            key: mean_of(self.sample, units, 1.0 * fails[units], share, self.level).columns()
            | {"n_below": int(fails[units].sum()), "n_items": len(units)}
            for key, units in self.groups.items()
        }
        return indexed(rows, self.by)

    def unreached(self, threshold: float, control: str | None) -> pd.DataFrame:
        """List the cases whose best group, the control aside, fails the threshold. The worst come first."""
        sample, group = self.sample, self.by[0]
        table, case = (
            pd.DataFrame({"sum": sample.mass * self.score, "mass": sample.mass}),
            sample.column("case"),
        )
        means = [
            ((name, *key[1:]), key[0], total / mass)
            for key, units in self.groups.items()
            if id_text(key[0]) != control
            for name, total, mass in table.iloc[units].groupby(case[units]).sum().itertuples()
        ]
        best: dict[tuple[Any, ...], dict[str, Any]] = {}
        for place, name, mean in sorted(means, key=lambda entry: -self.sign * entry[2]):
            best.setdefault(place, {"best": mean, group: name, "n_groups": 0})["n_groups"] += 1
        rows = {place: row for place, row in reversed(best.items()) if self._fails(row["best"], threshold)}
        return indexed(rows, ["case", *self.by[1:]]).reindex(columns=["best", group, "n_groups"])


def _checked_k(k: int | Iterable[int] | None, most: int) -> Sequence[int]:
    if k is None:
        return range(1, min(most, _LARGEST_DEFAULT_K) + 1) if most > 1 else []
    for size in (sizes := as_list(k)):
        if not isinstance(size, Integral) or not 1 <= int(size) <= most:
            raise RatingsError(
                f"k={size!r} is not usable: no prompt has over {counted(most, 'scored response')} from one system",
                f"Give a whole number from 1 to {most}.",
            )
    return sizes


def _expected_worst(ordered: Floats, k: int) -> Floats:
    """Return, for each row of scores from worst to best, the mean over all subsets of size k of their worst."""
    n = ordered.shape[1]
    return np.asarray(ordered @ np.array([math.comb(n - 1 - i, k - 1) / math.comb(n, k) for i in range(n)]))
