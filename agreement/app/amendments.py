"""What changed between the first report that was seen of a study and the present one."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from agreement.core import counted, listed
from agreement.matrix import RaterMatrix, as_list, parts_of
from agreement.study import Plan

_DECIDING = {
    "margin": "margin",
    "target": "target",
    "primary": "primary judge",
    "looks": "list of planned looks",
    "ensemble": "ensemble",
}
_NOUNS = {"panel": "physician", "judge": "judge", "reference": "reference rater"}
# A rater with this share of their scores unchanged is in the same study, corrected.
_SAME = 0.98


class Analysed:
    """A plan with the ratings that it analyses, however they came to be read."""

    def __init__(self, plan: Plan, ratings: RaterMatrix, paths: Sequence[Path]) -> None:
        self.plan, self.n_cases, parts = plan, len(ratings.cases), parts_of(ratings)
        self.file_hashes = {hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
        items = pd.util.hash_array(parts.items)[parts.unit_item[parts.rating_unit]]
        by_rater = pd.Series(items ^ pd.util.hash_array(parts.score)).groupby(
            parts.raters[parts.rating_rater]
        )
        # By rater, a sorted hash of each score with its item.
        self.scores = {
            str(name): np.sort(own) for name, own in by_rater if str(name) not in (plan.leave_out or ())
        }
        self.roles = {
            name: role for name, role in zip(parts.raters, parts.roles, strict=True) if name in self.scores
        }

    def is_same_study(self, other: "Analysed") -> bool:
        shared = [
            sorted([own, other.scores[name]], key=len)
            for name, own in self.scores.items()
            if name in other.scores
        ]
        return bool(self.file_hashes & other.file_hashes) or any(
            np.isin(fewer, more).mean() >= _SAME for fewer, more in shared
        )

    def amendment_since(self, first: "Analysed") -> str:
        """Raters are counted and not named, since a report cannot code the name of one who is gone."""
        return " ".join(f"{change} after a report had been seen." for change in self._changes(first))

    def _changes(self, first: "Analysed") -> Iterator[str]:
        for key, name in _DECIDING.items():
            if (before := getattr(first.plan, key)) != (after := getattr(self.plan, key)):
                how = "set" if before is None else f"changed from {listed(as_list(before))}"
                yield f"The {name} was {f'dropped, from {listed(as_list(before))},' if after is None else how}"
        for role, noun in _NOUNS.items():
            for count, verb in [
                (first._n_missing(role, self), "removed"),
                (self._n_missing(role, first), "added"),
            ]:
                if count:
                    yield f"{counted(count, noun)} {'was' if count == 1 else 'were'} {verb}"
        if self.n_cases != first.n_cases:
            yield f"The number of cases changed from {first.n_cases:,}"
        if any(not np.array_equal(own, first.scores.get(name, own)) for name, own in self.scores.items()):
            yield "Scores were changed, added or left out"

    def _n_missing(self, role: str, other: "Analysed") -> int:
        """Count the raters who have this role here and not there. One who was only renamed is still there."""
        there = [name for name in other.roles if other.roles[name] == role]
        renamed = {other.scores[name].tobytes() for name in there if name not in self.roles}
        here = {name for name in self.roles if self.roles[name] == role}
        return sum(self.scores[name].tobytes() not in renamed for name in here.difference(there))
