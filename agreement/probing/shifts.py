"""How far each edit moved a judge's scores."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from agreement.coefficients import signed_difference
from agreement.core import (
    Estimate,
    Note,
    Notes,
    RatingsError,
    Result,
    describe_interval,
    in_json,
    listed,
    rounded,
)
from agreement.inference import Inference, Options, Recipe, Sample, infer, take_sample
from agreement.matrix import (
    NO_REASON,
    Expectation,
    Header,
    Outcome,
    Parts,
    RunLog,
    Scale,
    labels,
    numbers_of,
    read_shards,
    run_notes,
)
from agreement.probing.edits import INCLUDED

Direction = Literal["higher", "lower", "none shown", "not tested"]
_SHIFT = Recipe("mean shift", lambda sample: signed_difference(sample.paired()), fixed_raters=2)


@dataclass(frozen=True, kw_only=True)
class Shift:
    """What one edit did.

    Attributes
    ----------
    mean : Estimate
        The edited score minus the unedited one.
    expect : {"same", "lower", "higher"}
    direction : {"higher", "lower", "none shown", "not tested"}
        What the data show. Edits that must not move the score share one error rate (Bonferroni).
    flagged : bool
        Whether the score moved and should not have, or was not shown to move as it should.
    share_changed, mean_absolute : float
        How often and how far one edited score differs from one unedited score.
    n_failed : int
        Edited responses that got no score.
    """

    mean: Estimate
    expect: Expectation
    direction: Direction
    flagged: bool
    share_changed: float
    mean_absolute: float
    n_failed: int

    @property
    def finding(self) -> str:
        """The direction in words, against what was expected."""
        if self.direction == "not tested":
            return "too few scores"
        if self.direction == "none shown":
            return "no shift shown" if self.expect == "same" else f"not shown to be {self.expect}"
        return self.direction + (", as it should be" if self.direction == self.expect else "")


@dataclass(frozen=True, kw_only=True, repr=False)
class Probe(Result):
    """The results of `probe_judge`.

    Attributes
    ----------
    judge : str
    shifts : dict of str to Shift
        By edit.
    repeat : Shift or None
        The judge's run-to-run noise: a second grading of the unedited responses. A likelihood has none.
    unit : str
        ``"points"``, or ``"shares of each scale's range"`` where scales differ.
    n_responses : int
    definition_hash : str
    notes : tuple of Note
    """

    judge: str
    shifts: Mapping[str, Shift]
    repeat: Shift | None
    unit: str
    n_responses: int
    definition_hash: str
    notes: Notes

    @property
    @in_json
    def flagged(self) -> tuple[str, ...]:
        """The edits on which the judge failed."""
        return tuple(name for name, shift in self.shifts.items() if shift.flagged)

    @property
    def untested(self) -> tuple[str, ...]:
        """The edits with too few scores to tell."""
        return tuple(name for name, shift in self.shifts.items() if shift.direction == "not tested")

    @property
    def rows(self) -> list[tuple[str, Shift]]:
        """The noise, then each edit."""
        return [*([("no edit (noise)", self.repeat)] if self.repeat else []), *self.shifts.items()]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for the noise and one for each edit."""
        estimated = ("value", "low", "high", "n_items", "n_cases")
        table = pd.DataFrame(
            {key: getattr(shift.mean, key) for key in estimated} | vars(shift) for _, shift in self.rows
        )
        return table.drop(columns="mean").set_index(pd.Index([name for name, _ in self.rows], name="edit"))

    def cite(self) -> str:
        """Say which edits are flagged."""
        found = f"Flagged: {listed(self.flagged)}." if self.flagged else "No edit is flagged."
        if self.untested:
            found += f" Not tested, for lack of scores: {listed(self.untested)}."
        return f"{self.judge} on {self.n_responses:,} responses, with shifts in {self.unit}. {found}"

    def _shown_table(self) -> pd.DataFrame:
        rows = [
            {
                "n": shift.mean.n_items,
                "mean shift": f"{rounded(shift.mean.value)} ({describe_interval(shift.mean)})",
                "changed": "" if math.isnan(shift.share_changed) else f"{shift.share_changed:.0%}",
                "finding": ""
                if shift is self.repeat
                else ("FLAG: " if shift.flagged else "") + shift.finding,
            }
            for _, shift in self.rows
        ]
        return pd.DataFrame(rows, index=[name for name, _ in self.rows])


def read_probe(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], options: Options | None = None
) -> Probe:
    """Work out the shifts from a run file of `probe_judge`, or from several of one judge."""
    logs, header, outcomes = read_shards(paths)
    if not header.probe:
        raise RatingsError(
            f"{logs[0].path} is a judge's run, and no probe", "Give a file from `agreement probe`."
        )
    return probe_of(logs, header, outcomes, options or Options())


def probe_of(logs: Sequence[RunLog], header: Header, outcomes: Sequence[Outcome], options: Options) -> Probe:
    scores = _scores(outcomes)
    scale, unit = Scale.parse(scores["scale"].iloc[0]), "points"
    if scores["scale"].nunique() > 1:
        scores["points"], scale, unit = scores["share"], Scale.interval(0, 1), "shares of each scale's range"
    plain, edited = scores[scores["edit"].isna()], scores.dropna(subset="edit")
    expected = {
        outcome.probe.edit: outcome.probe.expect
        for log in logs
        for outcome in log.outcomes.values()
        if outcome.probe
    }
    expected.pop(None, None)
    n_invariant = max(list(expected.values()).count("same"), 1)
    place = {name: index for index, name in enumerate(INCLUDED)}
    shifts = {
        str(name): _shift(edited[edited["edit"] == name], plain, expect, scale, options, n_invariant)
        # Calls finish in any order, and the table's must not depend on it.
        for name, expect in sorted(
            expected.items(), key=lambda pair: (place.get(str(pair[0]), len(place)), str(pair[0]))
        )
    }
    first, second = (plain[plain["run"] == run] for run in (1, 2))
    notes = run_notes(logs, header, outcomes)
    if not scores["has_case"].any():
        notes += (Note("no-cases", "The responses name no cases, so each counts as an independent case."),)
    if header.definition.get("scoring", "generate") != "generate":
        notes += (
            Note("no-noise", "A likelihood is the same on every run, so there is no run-to-run noise."),
        )
    return Probe(
        judge=header.name,
        shifts=shifts,
        repeat=_shift(second, first, "same", scale, options, n_invariant) if len(second) else None,
        unit=unit,
        n_responses=plain["item"].nunique(),
        definition_hash=header.definition_hash,
        notes=notes,
    )


def _scores(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    table = pd.DataFrame(
        vars(outcome.probe)
        | {"unit": (outcome.probe.item, outcome.criterion), "run": outcome.run, "score": outcome.score}
        | {"case": outcome.case or outcome.probe.item, "has_case": bool(outcome.case)}
        for outcome in outcomes
        if outcome.probe
    )
    table["unit"] = pd.factorize(table["unit"])[0]
    for text, rows in table.groupby("scale"):
        scale = Scale.parse(str(text))
        scored = rows["score"].dropna()
        points = pd.Series(numbers_of(scale, scored), scored.index, dtype=float).reindex(rows.index)
        table.loc[rows.index, "points"] = points
        table.loc[rows.index, "share"] = (points - scale.low) / (scale.high - scale.low)
    return table


def _shift(
    edited: pd.DataFrame,
    plain: pd.DataFrame,
    expect: Expectation,
    scale: Scale,
    options: Options,
    n_invariant: int,
) -> Shift:
    after, before = (
        side.loc[side["points"].notna(), ["unit", "case", "run", "points"]] for side in (edited, plain)
    )
    pairs = after.merge(before, on="unit")
    gaps = (pairs["points_x"] - pairs["points_y"]).abs()
    inference = infer(_SHIFT, _as_sample(after, before, scale).paired(), options)
    level = options.confidence_level
    direction = _direction(inference, 1 - (1 - level) / n_invariant if expect == "same" else level)
    return Shift(
        mean=inference.estimate,
        expect=expect,
        direction=direction,
        flagged=direction not in ("not tested", "none shown" if expect == "same" else expect),
        share_changed=float((gaps > 0).groupby(pairs["unit"]).mean().mean()),
        mean_absolute=float(gaps.groupby(pairs["unit"]).mean().mean()),
        n_failed=len(edited) - len(after),
    )


def _direction(inference: Inference, level: float) -> Direction:
    if math.isnan(inference.estimate.low):
        return "not tested"
    if not inference.excludes(0, level):
        return "none shown"
    return "higher" if inference.estimate.value > 0 else "lower"


def _as_sample(after: pd.DataFrame, before: pd.DataFrame, scale: Scale) -> Sample:
    """The edited and the unedited scores are two raters, and repeats are runs."""
    both = pd.concat([after.assign(rater=0), before.assign(rater=1)], ignore_index=True)
    unit, units = pd.factorize(both["unit"])
    unit_case, cases = pd.factorize(both.drop_duplicates("unit")["case"])
    parts = Parts(
        rating_unit=unit,
        rating_rater=both["rater"].to_numpy(),
        rating_run=both["run"].to_numpy() - 1,
        rating_reason=np.full(len(both), NO_REASON),
        score=both["points"].to_numpy(float),
        unit_item=np.arange(len(units)),
        unit_criterion=np.zeros(len(units), dtype=np.intp),
        items=labels(map(str, units)),
        item_case=unit_case,
        raters=labels(["edited", "unedited"]),
        roles=labels(["judge", "judge"]),
        cases=labels(cases),
        runs=labels(["1", "2"]),
        scales=(scale,),
    )
    return take_sample(parts, np.arange(2))
